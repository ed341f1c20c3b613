//! The forms of expression, and shorthands for the commonest builtins. [`call`] reaches the rest.

use super::term::{Node, Term, Var};
use crate::{Builtin, Dtype, Expr};

/// `function(arguments…)`. A [`Builtin`] or a scalar operation converts into a function.
pub fn call(
    function: impl Into<Term>,
    arguments: impl IntoIterator<Item = impl Into<Term>>,
) -> Term {
    let operands = std::iter::once(function.into()).chain(arguments.into_iter().map(Into::into));
    Term::new(Node::Call(operands.collect()))
}

/// A lambda whose body a closure makes from its parameters.
pub fn lambda<const N: usize>(
    parameters: [impl Into<Var>; N],
    body: impl FnOnce([Term; N]) -> Term,
) -> Term {
    let parameters = parameters.map(|parameter| parameter.into().anonymous());
    let body = body(parameters.each_ref().map(Term::from));
    function(parameters, body)
}

/// A lambda of any number of parameters, which `body` refers to as [`Var`]s or by [`name`].
pub fn function(
    parameters: impl IntoIterator<Item = impl Into<Var>>,
    body: impl Into<Term>,
) -> Term {
    Term::new(Node::Lambda(parameters.into_iter().map(Into::into).collect(), vec![body.into()]))
}

/// `let variable = value in body`
pub fn let_(
    variable: impl Into<Var>,
    value: impl Into<Term>,
    body: impl FnOnce(Term) -> Term,
) -> Term {
    lambda([variable], |[variable]| body(variable)).call([value])
}

/// `let a = x, b = y in body`, where `body` refers to the variables as [`Var`]s or by [`name`].
pub fn bind(
    bindings: impl IntoIterator<Item = (impl Into<Var>, impl Into<Term>)>,
    body: impl Into<Term>,
) -> Term {
    let (variables, values): (Vec<_>, Vec<_>) = bindings.into_iter().unzip();
    function(variables, body).call(values)
}

/// The innermost variable with this name, or else the builtin, as in text. It never means the
/// parameter of a closure.
pub fn name(name: &str) -> Term {
    leaf(Expr::Ref(name.into()))
}

/// `Kᵥ`: a dimension.
pub fn axis(name: &str) -> Term {
    leaf(Expr::Axis(name.into()))
}

/// `V2Eₒ`: a connectivity, a cartesian offset or a dimension to move along.
pub fn offset(tag: &str) -> Term {
    leaf(Expr::Offset(tag.into()))
}

/// `1ₒ`: a distance or a neighbour's number.
pub fn offset_index(index: i32) -> Term {
    leaf(Expr::OffsetIndex(index))
}

/// `Kᵥ→Kᵥ`: a translation.
pub fn cartesian_offset(from: &str, to: &str) -> Term {
    leaf(Expr::CartesianOffset(from.into(), to.into()))
}

/// `∞`
pub fn infinity() -> Term {
    leaf(Expr::Infinity)
}

/// `-∞`
pub fn negative_infinity() -> Term {
    leaf(Expr::NegativeInfinity)
}

/// `·it`
pub fn deref(it: impl Into<Term>) -> Term {
    call(Builtin::Deref, [it])
}

/// `⟪offset, n⟫(it)`
pub fn shift(offset: impl Into<Term>, n: impl Into<Term>, it: impl Into<Term>) -> Term {
    call(Builtin::Shift, [offset.into(), n.into()]).call([it])
}

/// `neighbors(connectivityₒ, it)`
pub fn neighbors(connectivity: &str, it: impl Into<Term>) -> Term {
    call(Builtin::Neighbors, [offset(connectivity), it.into()])
}

/// `fold(function, init, lists…)`
pub fn fold(
    function: impl Into<Term>,
    init: impl Into<Term>,
    lists: impl IntoIterator<Item = impl Into<Term>>,
) -> Term {
    let lists = lists.into_iter().map(Into::into);
    call(Builtin::Fold, [function.into(), init.into()].into_iter().chain(lists))
}

/// `scan(pass, forward, init)`: a stencil.
pub fn scan(pass: impl Into<Term>, forward: bool, init: impl Into<Term>) -> Term {
    call(Builtin::Scan, [pass.into(), forward.into(), init.into()])
}

/// `(↑stencil)(its…)`
pub fn lift(stencil: impl Into<Term>, its: impl IntoIterator<Item = impl Into<Term>>) -> Term {
    call(Builtin::Lift, [stencil]).call(its)
}

/// `(⇑stencil)(fields…)`
pub fn as_fieldop(
    stencil: impl Into<Term>,
    fields: impl IntoIterator<Item = impl Into<Term>>,
) -> Term {
    call(Builtin::AsFieldop, [stencil]).call(fields)
}

/// `if condition then a else b`
pub fn if_(condition: impl Into<Term>, a: impl Into<Term>, b: impl Into<Term>) -> Term {
    call(Builtin::If, [condition.into(), a.into(), b.into()])
}

/// `cast_(value, dtype)`
pub fn cast(value: impl Into<Term>, dtype: Dtype) -> Term {
    call(Builtin::Cast, [value.into(), Builtin::Dtype(dtype).into()])
}

/// `{members…}`
pub fn tuple(members: impl IntoIterator<Item = impl Into<Term>>) -> Term {
    call(Builtin::MakeTuple, members)
}

/// `dimension: [start, stop[`
pub fn range(dimension: &str, start: impl Into<Term>, stop: impl Into<Term>) -> Term {
    call(Builtin::NamedRange, [axis(dimension), start.into(), stop.into()])
}

/// `c⟨ ranges… ⟩`
pub fn domain(ranges: impl IntoIterator<Item = impl Into<Term>>) -> Term {
    call(Builtin::CartesianDomain, ranges)
}

pub(crate) fn leaf(expr: Expr) -> Term {
    Term::new(Node::Leaf(expr))
}
