//! Owned expressions, their variables and their operators.

use std::sync::Arc;
use std::{fmt, ops};

use crate::limits::deep;
use crate::{Annotation, BinaryOp, Builtin, Expr, Literal, Name, Scalar, Span, UnaryOp};

/// An expression that belongs to no module yet.
///
/// A clone is cheap, but each use of it becomes nodes of its own, so bind what is used twice with
/// [`let_`](super::let_). A term that would pass the [limits](crate::limits) is refused before it
/// is expanded.
///
/// Rust's numbers become bare literals, which take their type from their use; a [`Scalar`] becomes
/// a typed one. `%` is `mod`, and `&`, `|`, `^` and `!` are the logical builtins.
#[derive(Clone)]
#[must_use]
pub struct Term {
    pub(super) node: Arc<Node>,
    pub(super) span: Option<Span>,
    /// The nodes that it expands to, saturating.
    pub(super) size: usize,
    /// The edges on its longest path.
    pub(super) depth: usize,
}

pub(super) enum Node {
    /// An expression without operands. A reference is looked up by name.
    Leaf(Expr),
    Builtin(Builtin),
    Var(Var),
    /// The body is the one operand.
    Lambda(Vec<Var>, Vec<Term>),
    /// The function is the first operand.
    Call(Vec<Term>),
}

impl Node {
    fn operands(&mut self) -> Option<&mut Vec<Term>> {
        match self {
            Node::Lambda(_, operands) | Node::Call(operands) => Some(operands),
            Node::Leaf(_) | Node::Builtin(_) | Node::Var(_) => None,
        }
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        if let Some(operands) = self.operands() {
            deep(|| operands.clear());
        }
    }
}

impl Term {
    pub(super) fn new(mut node: Node) -> Self {
        let operands = node.operands().map_or(&[][..], |operands| operands);
        let size = operands.iter().fold(1, |size, operand| operand.size.saturating_add(size));
        let depth = operands.iter().map(|operand| operand.depth + 1).max().unwrap_or(0);
        Term { node: Arc::new(node), span: None, size, depth }
    }

    /// Says where it is written.
    pub fn at(self, span: impl Into<Option<Span>>) -> Self {
        Term { span: span.into(), ..self }
    }

    /// Says where it is written, unless that is known.
    pub fn or_at(self, span: impl Into<Option<Span>>) -> Self {
        Term { span: self.span.or(span.into()), ..self }
    }

    /// This function applied to `arguments`.
    pub fn call(&self, arguments: impl IntoIterator<Item = impl Into<Term>>) -> Term {
        super::call(self, arguments)
    }

    /// A member of this tuple.
    pub fn get(&self, index: usize) -> Term {
        super::call(Builtin::TupleGet, [bare(&index.to_string()), self.clone()])
    }
}

/// Shows its size, since its text may be exponentially long.
impl fmt::Debug for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Term").field("size", &self.size).finish_non_exhaustive()
    }
}

/// A variable: a parameter, a definition, a temporary or a loop counter.
///
/// A term made from it refers to it, whatever else has its name. A name, or a name with an
/// [`Annotation`], converts into a new one.
#[derive(Clone, Debug)]
#[must_use]
pub struct Var {
    /// Its address is the variable's identity.
    pub(super) name: Arc<Name>,
    pub(super) annotation: Option<Annotation>,
    pub(super) span: Option<Span>,
    /// Whether [`name`](super::name) finds it. The variables of closures are anonymous.
    pub(super) by_name: bool,
}

impl Var {
    /// A variable that differs from all others.
    pub fn new(name: &str) -> Self {
        Var { name: Arc::new(name.into()), annotation: None, span: None, by_name: true }
    }

    /// Declares its type.
    pub fn typed(self, annotation: impl Into<Option<Annotation>>) -> Self {
        Var { annotation: annotation.into(), ..self }
    }

    /// Says where it is bound.
    pub fn at(self, span: impl Into<Option<Span>>) -> Self {
        Var { span: span.into(), ..self }
    }

    pub(super) fn anonymous(self) -> Self {
        Var { by_name: false, ..self }
    }
}

impl From<&str> for Var {
    fn from(name: &str) -> Self {
        Var::new(name)
    }
}

impl From<(&str, Annotation)> for Var {
    fn from((name, annotation): (&str, Annotation)) -> Self {
        Var::new(name).typed(annotation)
    }
}

impl From<&Var> for Var {
    fn from(var: &Var) -> Self {
        var.clone()
    }
}

fn bare(number: &str) -> Term {
    Literal::bare(number).expect("Rust prints numbers as it parses them").into()
}

macro_rules! conversions {
    ($($from:ty => |$value:ident| $term:expr,)*) => {$(
        impl From<$from> for Term {
            fn from($value: $from) -> Self {
                $term
            }
        }
    )*};
}

conversions! {
    &Term => |term| term.clone(),
    &Var => |var| Term::new(Node::Var(var.clone().typed(None))),
    Builtin => |builtin| Term::new(Node::Builtin(builtin)),
    UnaryOp => |op| Builtin::Unary(op).into(),
    BinaryOp => |op| Builtin::Binary(op).into(),
    Literal => |literal| Term::new(Node::Leaf(Expr::Literal(literal))),
    Scalar => |value| Literal::from(value).into(),
    bool => |value| Scalar::from(value).into(),
    i32 => |value| bare(&value.to_string()),
    f64 => |value| bare(&Scalar::from(value).to_string()),
}

macro_rules! operators {
    ($($trait:ident::$method:ident => $op:ident,)*) => {$(
        operators!(@binary $trait::$method => $op, <R: Into<Term>> Term, R);
        operators!(@binary $trait::$method => $op, <R: Into<Term>> &Term, R);
        operators!(@binary $trait::$method => $op, <> i32, Term);
        operators!(@binary $trait::$method => $op, <> i32, &Term);
        operators!(@binary $trait::$method => $op, <> f64, Term);
        operators!(@binary $trait::$method => $op, <> f64, &Term);
    )*};
    (@binary $trait:ident::$method:ident => $op:ident,
     <$($generic:ident: $bound:path)?> $left:ty, $right:ty) => {
        impl<$($generic: $bound)?> ops::$trait<$right> for $left {
            type Output = Term;

            fn $method(self, right: $right) -> Term {
                super::call(BinaryOp::$op, [Term::from(self), right.into()])
            }
        }
    };
    (@unary $trait:ident::$method:ident, $($operand:ty),*) => {$(
        impl ops::$trait for $operand {
            type Output = Term;

            fn $method(self) -> Term {
                super::call(UnaryOp::$trait, [self])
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
    BitAnd::bitand => And,
    BitOr::bitor => Or,
    BitXor::bitxor => Xor,
}
operators!(@unary Neg::neg, Term, &Term);
operators!(@unary Not::not, Term, &Term);

macro_rules! comparisons {
    ($($method:ident => $op:ident, $symbol:literal,)*) => {
        impl Term {$(
            #[doc = concat!("`self ", $symbol, " other`")]
            pub fn $method(&self, other: impl Into<Term>) -> Term {
                super::call(BinaryOp::$op, [self.clone(), other.into()])
            }
        )*}
    };
}

comparisons! {
    equals => Eq, "==",
    not_equals => NotEq, "!=",
    lt => Less, "<",
    le => LessEqual, "<=",
    gt => Greater, ">",
    ge => GreaterEqual, ">=",
}
