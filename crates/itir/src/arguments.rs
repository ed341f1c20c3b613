//! What a program is called with. The interpreter and compiled kernels take the same arguments.

mod array;
mod overlap;
mod signature;

pub use array::{Array, Axis, View};
pub use overlap::{Alias, Overlap};
pub use signature::{Parameter, ParameterKind, Signature};

use crate::Scalar;

/// The value of one [`Parameter`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Argument<'a> {
    /// A scalar.
    Scalar(Scalar),
    /// A field or a neighbour table.
    Array(View<'a>),
}
