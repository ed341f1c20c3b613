//! The expressions of a routine.

use std::ops;
use std::sync::Arc;

use itir::limits::deep;
use itir::{BinaryOp, Name, Scalar, Span, UnaryOp};

use super::{Axis, Element, Type};

/// A value at every point, an offset, or a tuple or vector of them.
///
/// Rust's numbers become literals of the routine's default types, and a [`Scalar`] a typed one.
/// Operands of different types are promoted, `/` never truncates, and `%` rounds down.
#[derive(Clone, Debug)]
#[must_use]
pub struct Expr {
    pub(super) node: Arc<Node>,
    pub(super) span: Option<Span>,
}

#[derive(Debug)]
pub(super) struct Node {
    pub(super) form: Form,
    pub(super) operands: Vec<Expr>,
    /// Whether evaluating it calls a routine.
    pub(super) calls: bool,
    /// How many levels of operands it has.
    pub(super) depth: usize,
}

/// What an expression does with its operands, which are in the order of its constructor's.
#[derive(Debug)]
pub(super) enum Form {
    /// An `int64` or a `float64` that stands for a number of any width.
    Literal(Scalar),
    Typed(Scalar),
    Name(Name),
    Axis(Axis),
    Position,
    Unary(UnaryOp),
    Binary(BinaryOp),
    /// Each operand is compared with the next.
    Comparisons(Vec<BinaryOp>),
    /// The operand, which must be a `bool`.
    Truth,
    Select,
    Cast(Element),
    Annotated(Name, Type),
    Index,
    Level,
    Element,
    Member(Name),
    Tuple,
    /// The last operands are passed by these names.
    Call(Name, Vec<Name>),
}

impl Drop for Node {
    fn drop(&mut self) {
        deep(|| self.operands.clear());
    }
}

impl Expr {
    /// A parameter or a local.
    pub fn name(name: &str) -> Expr {
        Expr::new(Form::Name(name.into()), [])
    }

    /// Each point's index along an axis, counted from the start of the domain.
    pub fn position(axis: impl Into<Expr>) -> Expr {
        Expr::new(Form::Position, [axis.into()])
    }

    /// An operation on one value.
    pub fn unary(op: UnaryOp, a: impl Into<Expr>) -> Expr {
        Expr::new(Form::Unary(op), [a.into()])
    }

    /// An operation on two values, or the sum or difference of an offset and an integer.
    pub fn binary(op: BinaryOp, a: impl Into<Expr>, b: impl Into<Expr>) -> Expr {
        Expr::new(Form::Binary(op), [a.into(), b.into()])
    }

    /// `self < a <= b` and its like, as in Python: each operand is evaluated once, and only where
    /// the comparisons before it hold.
    pub fn compare(&self, rest: impl IntoIterator<Item = (BinaryOp, Expr)>) -> Expr {
        let (ops, operands): (Vec<BinaryOp>, Vec<Expr>) = rest.into_iter().unzip();
        self.with(Form::Comparisons(ops), operands)
    }

    /// `a if condition else b`
    pub fn select(condition: impl Into<Expr>, a: impl Into<Expr>, b: impl Into<Expr>) -> Expr {
        Expr::new(Form::Select, [condition.into(), a.into(), b.into()])
    }

    /// A tuple.
    pub fn tuple(members: impl IntoIterator<Item = Expr>) -> Expr {
        Expr::new(Form::Tuple, members)
    }

    /// What a routine of the library returns for these arguments, given by position and by name.
    /// Its assignments to its parameters are assignments to the variables that are passed.
    pub fn call(
        routine: &str,
        positional: impl IntoIterator<Item = Expr>,
        named: impl IntoIterator<Item = (Name, Expr)>,
    ) -> Expr {
        let (names, values): (Vec<Name>, Vec<Expr>) = named.into_iter().unzip();
        Expr::new(Form::Call(routine.into(), names), positional.into_iter().chain(values))
    }

    /// `self and other`, which evaluates `other` only where `self` holds.
    pub fn and(&self, other: impl Into<Expr>) -> Expr {
        Expr::select(self, other.into().truth(), false)
    }

    /// `self or other`, which evaluates `other` only where `self` does not hold.
    pub fn or(&self, other: impl Into<Expr>) -> Expr {
        Expr::select(self, true, other.into().truth())
    }

    /// This value converted to another dtype.
    pub fn cast(&self, to: impl Into<Element>) -> Expr {
        Expr::new(Form::Cast(to.into()), [self.clone()])
    }

    /// This value, which must agree with the annotation of the constant `name`.
    pub fn annotated(&self, name: &str, annotation: Type) -> Expr {
        Expr::new(Form::Annotated(name.into(), annotation), [self.clone()])
    }

    /// This field at a distance: offsets along any of its axes, or an integer for each. Only the
    /// vertical distance may be computed at run time. Of a tuple, the member at a constant index.
    pub fn index(&self, offsets: impl IntoIterator<Item = impl Into<Expr>>) -> Expr {
        self.with(Form::Index, offsets)
    }

    /// This field at a level, counted from the start of the domain.
    pub fn level(&self, level: impl Into<Expr>) -> Expr {
        self.with(Form::Level, [level])
    }

    /// This field at an index for each of its data dimensions.
    pub fn element(&self, indices: impl IntoIterator<Item = impl Into<Expr>>) -> Expr {
        self.with(Form::Element, indices)
    }

    /// A component of this vector. Assigning to one of a new name makes the name a vector.
    pub fn member(&self, component: &str) -> Expr {
        Expr::new(Form::Member(component.into()), [self.clone()])
    }

    /// Says where it is written.
    pub fn at(self, span: impl Into<Option<Span>>) -> Expr {
        Expr { span: span.into(), ..self }
    }

    fn truth(self) -> Expr {
        let span = self.span;
        Expr::new(Form::Truth, [self]).at(span)
    }

    fn with(&self, form: Form, rest: impl IntoIterator<Item = impl Into<Expr>>) -> Expr {
        Expr::new(form, [self.clone()].into_iter().chain(rest.into_iter().map(Into::into)))
    }

    fn new(form: Form, operands: impl IntoIterator<Item = Expr>) -> Expr {
        let operands = Vec::from_iter(operands);
        let calls = matches!(form, Form::Call(..)) || operands.iter().any(|a| a.node.calls);
        let depth = operands.iter().map(|a| a.node.depth + 1).max().unwrap_or(0);
        Expr { node: Arc::new(Node { form, operands, calls, depth }), span: None }
    }
}

macro_rules! conversions {
    ($($from:ty => |$value:ident| $form:expr,)*) => {$(
        impl From<$from> for Expr {
            fn from($value: $from) -> Self {
                Expr::new($form, [])
            }
        }
    )*};
}

conversions! {
    Axis => |axis| Form::Axis(axis),
    Scalar => |value| Form::Typed(value),
    bool => |value| Form::Typed(value.into()),
    i32 => |value| Form::Literal(i64::from(value).into()),
    i64 => |value| Form::Literal(value.into()),
    f64 => |value| Form::Literal(value.into()),
}

impl From<&Expr> for Expr {
    fn from(expr: &Expr) -> Self {
        expr.clone()
    }
}

macro_rules! operators {
    ($($trait:ident::$method:ident => $op:ident,)*) => {$(
        impl<R: Into<Expr>> ops::$trait<R> for Expr {
            type Output = Expr;

            fn $method(self, right: R) -> Expr {
                Expr::binary(BinaryOp::$op, self, right)
            }
        }

        impl<R: Into<Expr>> ops::$trait<R> for &Expr {
            type Output = Expr;

            fn $method(self, right: R) -> Expr {
                Expr::binary(BinaryOp::$op, self, right)
            }
        }
    )*};
}

operators! {
    Add::add => Plus,
    Sub::sub => Minus,
    Mul::mul => Multiplies,
    Div::div => Divides,
    Rem::rem => Mod,
}
