//! Annotations, and the rules by which mixed operands get one type.

use std::fmt;

use itir::{BinaryOp, Class, Dtype, Name, UnaryOp};

use super::{Axes, Axis};

/// What a parameter, a local or a result is declared as.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Type {
    /// A scalar as a parameter of the entry, and anywhere else any value with these elements.
    Scalar(Element),
    /// A field that varies along no other axes.
    Field(Axes, Element),
    /// A field with data dimensions of these lengths.
    Array(Axes, Element, Vec<u32>),
    /// A field for each of these components.
    Vector(Element, Vec<Name>),
    /// A tuple.
    Tuple(Vec<Type>),
    /// An axis, or a distance along one.
    Offset,
}

impl Type {
    /// What an argument with this many axes is taken for, where no annotation says: a scalar, a
    /// column, a plane or a whole field.
    pub fn of_rank(rank: usize, element: Element) -> Type {
        match rank {
            0 => Type::Scalar(element),
            1 => Type::Field(Axis::K.into(), element),
            2 => Type::Field(Axes::IJ, element),
            _ => Type::Field(Axes::IJK, element),
        }
    }
}

/// The dtype in a [`Type`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Element {
    /// Whatever the value has.
    Any,
    /// This one.
    Dtype(Dtype),
    /// The one that [`Routine::dtypes`](super::Routine::dtypes) gives this name, in the routine or
    /// in its nearest caller that has the name.
    Named(Name),
}

impl From<Dtype> for Element {
    fn from(dtype: Dtype) -> Self {
        Element::Dtype(dtype)
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Element::Any => f.write_str("_"),
            Element::Dtype(dtype) => dtype.fmt(f),
            Element::Named(name) => name.fmt(f),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Scalar(element) => element.fmt(f),
            Type::Field(axes, element) => write!(f, "Field[{axes}, {element}]"),
            Type::Array(axes, element, shape) => write!(f, "Field[{axes}, ({element}, {shape:?})]"),
            Type::Vector(Element::Any, names) if names.is_empty() => f.write_str("Vector"),
            Type::Vector(element, names) if names.is_empty() => write!(f, "Vector[{element}]"),
            Type::Vector(element, names) => write!(f, "Vector[{element}, {}]", listed(names)),
            Type::Tuple(members) => write!(f, "tuple[{}]", listed(members)),
            Type::Offset => f.write_str("Axis"),
        }
    }
}

pub(super) fn listed(items: impl IntoIterator<Item = impl fmt::Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// Sorts truth values before integers, and those before floats.
pub(super) fn kind(dtype: Dtype) -> u8 {
    u8::from(dtype != Dtype::Bool) + u8::from(dtype.is_float())
}

/// The promoted type of two operands: that of the higher kind, and within a kind the wider.
pub(super) fn promote(a: Dtype, b: Dtype) -> Dtype {
    std::cmp::max_by_key(a, b, |&dtype| (kind(dtype), dtype.bytes(), dtype))
}

/// The type that an operation of this class computes in, given the promoted type of its operands.
/// As in GTScript, an operation on floats takes integers as `float32`.
pub(super) fn operand(class: Class, promoted: Dtype) -> Option<Dtype> {
    match class {
        Class::Float if promoted.is_integer() => Some(Dtype::Float32),
        _ => class.contains(promoted).then_some(promoted),
    }
}

/// The class of a binary operation in a routine, where `/` never truncates.
pub(super) fn class(op: BinaryOp) -> Class {
    if op == BinaryOp::Divides { Class::Float } else { op.class() }
}

/// Whether an operation leaves every value of this type as it is.
pub(super) fn is_identity(op: UnaryOp, dtype: Dtype) -> bool {
    use UnaryOp::{Abs, Ceil, Floor, Round, RoundAway, Trunc};
    match op {
        Floor | Ceil | Trunc | Round | RoundAway => !dtype.is_float(),
        Abs => dtype == Dtype::Bool,
        _ => false,
    }
}
