//! Types as a [`Unifier`](super::Unifier) gives them back.

use std::fmt;

use itir::Name;

use crate::ty::variable_name;

/// A resolved type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    /// `T₀`
    Variable(usize),
    /// `name[operands…]`
    Constructor(Name, Vec<Term>),
    /// The known members, and the rest if there may be more.
    Tuple(Vec<Term>, Option<Tail>),
}

/// The members of a tuple whose number is not known.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Tail {
    /// Anything. It is numbered along with the other variables.
    Variable(usize),
    /// `name[member, shared…]` for each member of another tail.
    Each(Name, Box<Tail>, Vec<Term>),
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Term::Variable(number) => f.write_str(&variable_name(*number)),
            Term::Constructor(name, operands) if operands.is_empty() => f.write_str(name),
            Term::Constructor(name, operands) => {
                write!(f, "{name}[{}]", listed(None, operands, None))
            }
            Term::Tuple(members, rest) => {
                write!(
                    f,
                    "({})",
                    listed(None, members, rest.as_ref().map(|rest| format!("{rest}…")))
                )
            }
        }
    }
}

/// What each member looks like.
impl fmt::Display for Tail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Tail::Variable(number) => f.write_str(&variable_name(*number)),
            Tail::Each(name, inner, shared) => {
                write!(f, "{name}[{}]", listed(Some(inner.to_string()), shared, None))
            }
        }
    }
}

fn listed(first: Option<String>, terms: &[Term], last: Option<String>) -> String {
    let all = first.into_iter().chain(terms.iter().map(Term::to_string)).chain(last);
    all.collect::<Vec<_>>().join(", ")
}
