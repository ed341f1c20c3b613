//! Translates the parts of `gt4py.cartesian`'s typed tree that have no direct counterpart in a
//! routine.
//!
//! A binding copies that tree into an [`Expression`] for each expression and an [`Interval`] for
//! each vertical loop. Its other statements map one to one onto [`Stmt`](crate::Stmt)s.

mod expression;
mod intervals;

pub use expression::{Expression, Operation};
pub use intervals::{Interval, IntervalBound, computations};
