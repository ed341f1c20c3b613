//! Scalar types and values.

use std::fmt;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

/// Declares [`Dtype`] and [`Scalar`] from one list.
macro_rules! dtypes {
    ($($variant:ident($rust:ty) = $name:literal,)*) => {
        /// The type of a scalar.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Dtype {
            $(#[doc = concat!("`", $name, "`")] #[serde(rename = $name)] $variant,)*
        }

        /// A scalar value. Equality compares type and bits, so a NaN equals itself.
        #[derive(Clone, Copy, Debug)]
        #[non_exhaustive]
        pub enum Scalar {
            $(#[doc = concat!("A value of type `", $name, "`.")] $variant($rust),)*
        }

        impl Dtype {
            /// Every scalar type.
            pub const ALL: &[Dtype] = &[$(Dtype::$variant),*];

            /// The name in ITIR, which is NumPy's too.
            pub fn name(self) -> &'static str {
                match self { $(Dtype::$variant => $name,)* }
            }

            /// The bytes that a value takes in an array.
            pub fn bytes(self) -> usize {
                match self { $(Dtype::$variant => size_of::<$rust>(),)* }
            }
        }

        impl Scalar {
            /// The type of this value.
            pub fn dtype(self) -> Dtype {
                match self { $(Scalar::$variant(_) => Dtype::$variant,)* }
            }
        }

        $(impl From<$rust> for Scalar {
            fn from(value: $rust) -> Self {
                Scalar::$variant(value)
            }
        })*
    };
}

dtypes! {
    Bool(bool) = "bool",
    Int8(i8) = "int8",
    Int16(i16) = "int16",
    Int32(i32) = "int32",
    Int64(i64) = "int64",
    UInt8(u8) = "uint8",
    UInt16(u16) = "uint16",
    UInt32(u32) = "uint32",
    UInt64(u64) = "uint64",
    Float32(f32) = "float32",
    Float64(f64) = "float64",
}

impl Dtype {
    /// The type with this name.
    pub fn from_name(name: &str) -> Option<Dtype> {
        Dtype::ALL.iter().copied().find(|dtype| dtype.name() == name)
    }

    /// Whether this is `float32` or `float64`.
    pub fn is_float(self) -> bool {
        matches!(self, Dtype::Float32 | Dtype::Float64)
    }

    /// Whether this is a signed or an unsigned integer type.
    pub fn is_integer(self) -> bool {
        !self.is_float() && self != Dtype::Bool
    }

    /// Whether this is an unsigned integer type.
    pub fn is_unsigned(self) -> bool {
        matches!(self, Dtype::UInt8 | Dtype::UInt16 | Dtype::UInt32 | Dtype::UInt64)
    }
}

impl Scalar {
    /// Zero, or `False`.
    pub fn zero(dtype: Dtype) -> Scalar {
        Scalar::from_bits(dtype, 0)
    }

    /// The value whose representation is the low [`Dtype::bytes`] bytes of `bits`.
    pub fn from_bits(dtype: Dtype, bits: u64) -> Scalar {
        match dtype {
            Dtype::Bool => Scalar::Bool(bits as u8 != 0),
            Dtype::Int8 => Scalar::Int8(bits as i8),
            Dtype::Int16 => Scalar::Int16(bits as i16),
            Dtype::Int32 => Scalar::Int32(bits as i32),
            Dtype::Int64 => Scalar::Int64(bits as i64),
            Dtype::UInt8 => Scalar::UInt8(bits as u8),
            Dtype::UInt16 => Scalar::UInt16(bits as u16),
            Dtype::UInt32 => Scalar::UInt32(bits as u32),
            Dtype::UInt64 => Scalar::UInt64(bits),
            Dtype::Float32 => Scalar::Float32(f32::from_bits(bits as u32)),
            Dtype::Float64 => Scalar::Float64(f64::from_bits(bits)),
        }
    }

    /// The representation, in the low [`Dtype::bytes`] bytes.
    pub fn to_bits(self) -> u64 {
        match self {
            Scalar::Bool(value) => value.into(),
            Scalar::Float32(value) => value.to_bits().into(),
            Scalar::Float64(value) => value.to_bits(),
            integer => integer.as_integer().unwrap_or_default() as u64,
        }
    }

    /// The value, if it is of an integer type.
    pub fn as_integer(self) -> Option<i128> {
        Some(match self {
            Scalar::Int8(value) => value.into(),
            Scalar::Int16(value) => value.into(),
            Scalar::Int32(value) => value.into(),
            Scalar::Int64(value) => value.into(),
            Scalar::UInt8(value) => value.into(),
            Scalar::UInt16(value) => value.into(),
            Scalar::UInt32(value) => value.into(),
            Scalar::UInt64(value) => value.into(),
            Scalar::Bool(_) | Scalar::Float32(_) | Scalar::Float64(_) => return None,
        })
    }

    /// The value, if it is of a floating-point type.
    pub fn as_float(self) -> Option<f64> {
        match self {
            Scalar::Float32(value) => Some(value.into()),
            Scalar::Float64(value) => Some(value),
            _ => None,
        }
    }

    /// Reads `text` at the width of `dtype`; `None` if it is no such value or does not fit.
    pub fn parse(text: &str, dtype: Dtype) -> Option<Scalar> {
        match dtype {
            Dtype::Bool => match text {
                "True" | "true" => Some(true.into()),
                "False" | "false" => Some(false.into()),
                _ => None,
            },
            Dtype::Float32 => text.parse().ok().map(Scalar::Float32),
            Dtype::Float64 => text.parse().ok().map(Scalar::Float64),
            _ => {
                let value: i128 = text.parse().ok()?;
                let scalar = Scalar::from_bits(dtype, value as u64);
                (scalar.as_integer() == Some(value)).then_some(scalar)
            }
        }
    }
}

impl PartialEq for Scalar {
    fn eq(&self, other: &Self) -> bool {
        self.dtype() == other.dtype() && self.to_bits() == other.to_bits()
    }
}

impl Eq for Scalar {}

impl Hash for Scalar {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.dtype(), self.to_bits()).hash(state);
    }
}

impl fmt::Display for Dtype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The shortest text that [`Scalar::parse`] reads back as the same value.
impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Scalar::Bool(value) => f.write_str(if value { "True" } else { "False" }),
            _ if self.as_float().is_some_and(f64::is_nan) => f.write_str("nan"),
            Scalar::Float32(value) => write!(f, "{value:?}"),
            Scalar::Float64(value) => write!(f, "{value:?}"),
            integer => write!(f, "{}", integer.as_integer().unwrap_or_default()),
        }
    }
}
