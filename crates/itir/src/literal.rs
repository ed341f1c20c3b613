//! Literals, which keep their text until their type is known.

use crate::{Class, Dtype, Name, Scalar};

/// A number or a truth value as it was written, with or without a type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Literal {
    text: Name,
    dtype: Option<Dtype>,
}

impl Literal {
    /// A literal of the given type; `None` if `text` is no value of that type.
    pub fn typed(text: &str, dtype: Dtype) -> Option<Literal> {
        Scalar::parse(text, dtype).map(Literal::from)
    }

    /// A literal that takes its type from its use; `None` if `text` is no literal.
    /// `True` and `False` are always of type `bool`.
    pub fn bare(text: &str) -> Option<Literal> {
        Literal::typed(text, Dtype::Bool).or_else(|| {
            let value = Scalar::parse(text, Dtype::Float64)?;
            // Text has no `+1`, `NaN` or `Infinity`.
            let text = if text.ends_with(char::is_alphabetic) {
                Literal::from(value).text
            } else {
                text.trim_start_matches('+').into()
            };
            Some(Literal { text, dtype: None })
        })
    }

    /// The text, without the type.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The stated type.
    pub fn dtype(&self) -> Option<Dtype> {
        self.dtype
    }

    /// The types that a bare literal may take: `1` any number, `1.0` any float.
    pub fn class(&self) -> Class {
        let digits = self.text.strip_prefix('-').unwrap_or(&self.text);
        if digits.bytes().all(|byte| byte.is_ascii_digit()) { Class::Number } else { Class::Float }
    }

    /// The value at the width of `dtype`; `None` if it does not fit.
    pub fn value(&self, dtype: Dtype) -> Option<Scalar> {
        Scalar::parse(&self.text, dtype)
    }
}

impl From<Scalar> for Literal {
    fn from(value: Scalar) -> Self {
        Literal { text: smol_str::format_smolstr!("{value}"), dtype: Some(value.dtype()) }
    }
}
