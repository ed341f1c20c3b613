//! The values of expressions during expansion.

use std::fmt;

use itir::{Dtype, Name, Scalar, Span};

use super::guesses::Open;
use super::{Checked, error};
use crate::flat::{FormulaId, Read};
use crate::types::listed;
use crate::{Axes, Axis, Type};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Value {
    /// Stands for anything, so that it causes no error.
    Unknown,
    /// What a routine without a result returns.
    Nothing,
    Point(Point),
    Offset(Offset),
    Array(Array),
    Tuple(Vec<Value>),
    Vector(Vec<(Name, Value)>),
}

/// A number or a truth value at each point.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Point {
    pub(super) formula: FormulaId,
    pub(super) dtype: Dtype,
    /// The axes along which it may vary.
    pub(super) axes: Axes,
    /// Its dtype if literals are weakly typed, and so adapt to the other operands. For `x * 2.0`
    /// with a `float32` field `x`, that is `float32`, while `dtype` is `float64`. It is `None` for
    /// a value that is made of literals alone.
    pub(super) strong: Option<Dtype>,
    /// Its value in 64 bits, if it is a literal.
    pub(super) literal: Option<Scalar>,
    /// In a check, the parameters that its dtype is promoted from.
    pub(super) open: Open,
}

impl Point {
    pub(super) fn new(formula: FormulaId, dtype: Dtype, axes: Axes) -> Point {
        Point { formula, dtype, axes, strong: Some(dtype), literal: None, open: Open::default() }
    }
}

/// A distance along an axis.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Offset {
    pub(super) axis: Axis,
    pub(super) by: i32,
    /// The variable K offset: an `int64` that is added to `by` at run time.
    pub(super) variable_k: Option<Point>,
}

/// A field with data dimensions.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Array {
    pub(super) read: Read,
    pub(super) shape: Vec<u32>,
}

impl Value {
    /// The members of a tuple or a vector.
    pub(super) fn members(&self) -> Vec<&Value> {
        match self {
            Value::Tuple(members) => members.iter().collect(),
            Value::Vector(members) => members.iter().map(|(_, member)| member).collect(),
            _ => Vec::new(),
        }
    }

    /// The values in it that have no members.
    pub(super) fn leaves(&self) -> Vec<&Value> {
        match self {
            Value::Tuple(_) | Value::Vector(_) => {
                self.members().into_iter().flat_map(Value::leaves).collect()
            }
            leaf => vec![leaf],
        }
    }

    /// A value of the same structure, with each leaf replaced.
    pub(super) fn map<E>(
        self,
        leaf: &mut impl FnMut(Value) -> Result<Value, E>,
    ) -> Result<Value, E> {
        match self {
            Value::Tuple(members) => members
                .into_iter()
                .map(|one| one.map(leaf))
                .collect::<Result<_, _>>()
                .map(Value::Tuple),
            Value::Vector(members) => {
                let member = |(name, one): (Name, Value)| Ok((name, one.map(leaf)?));
                members.into_iter().map(member).collect::<Result<_, _>>().map(Value::Vector)
            }
            other => leaf(other),
        }
    }

    /// [`Value::map`], where nothing can fail.
    pub(super) fn replace(self, mut leaf: impl FnMut(Value) -> Value) -> Value {
        let Ok(value) = self.map::<std::convert::Infallible>(&mut |old| Ok(leaf(old)));
        value
    }

    /// How deeply its tuples and vectors nest, and the number of values in it.
    pub(super) fn measure(&self) -> (usize, usize) {
        let members = self.members().into_iter().map(Value::measure);
        members.fold((0, 1), |(depth, size), member| (depth.max(member.0 + 1), size + member.1))
    }
}

/// Its type, as an annotation would spell it.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Unknown => f.write_str("_"),
            Value::Nothing => f.write_str("None"),
            Value::Point(point) if point.axes == Axes::default() => point.dtype.fmt(f),
            Value::Point(point) => Type::Field(point.axes, point.dtype.into()).fmt(f),
            Value::Offset(_) => Type::Offset.fmt(f),
            Value::Array(array) => write!(f, "a field with data dimensions {:?}", array.shape),
            Value::Tuple(members) => write!(f, "tuple[{}]", listed(members)),
            Value::Vector(members) => {
                let members = members.iter().map(|(name, member)| format!("{name}: {member}"));
                write!(f, "Vector[{}]", listed(members))
            }
        }
    }
}

/// A value that must be a number or a truth value; `None` if it is unknown.
pub(super) fn as_point(value: &Value, span: Option<Span>) -> Checked<Option<Point>> {
    let error = || error("E0605", span, format!("expected a number or a bool, but found {value}"));
    match value {
        Value::Point(point) => Ok(Some(*point)),
        Value::Unknown => Ok(None),
        Value::Offset(_) => Err(error().with_help("`index(K)` is the number of the level")),
        _ => Err(error()),
    }
}
