//! The result of executing a routine symbolically: statements that store pure fields in arguments
//! and buffers.

use itir::{Dtype, Name, Span};
use rustc_hash::FxHashMap;

use super::Axis;
use super::extent::Extent;
use super::fields::{FieldId, Fields, Memory, Side, Version};

pub(super) struct Program {
    pub(super) fields: Fields,
    pub(super) buffers: Vec<Buffer>,
    pub(super) body: Vec<Statement>,
    /// The buffer that keeps each version which is read after it has been overwritten.
    pub(super) snapshots: FxHashMap<Version, usize>,
}

/// An array that the program declares.
pub(super) struct Buffer {
    pub(super) name: Name,
    pub(super) dtype: Dtype,
    pub(super) ranges: Ranges,
    /// The indices of its data dimensions.
    pub(super) elements: Vec<Side>,
}

/// For each axis of an array, a first index and the one after the last.
pub(super) type Ranges = Vec<(Axis, FieldId, FieldId)>;

pub(super) enum Statement {
    Assign(Vec<Store>),
    /// An assignment that overwrites these versions of arguments. It has no stores if it only
    /// announces the stores of the loop that follows. It is never inside a loop.
    Overwrite(Vec<Store>, Vec<Version>),
    /// A loop over levels, whose counter is [`Field::Plane`](super::fields::Field::Plane).
    For {
        start: FieldId,
        stop: FieldId,
        forward: bool,
        body: Vec<Statement>,
    },
    /// It runs until all elements of the buffer `running` are false.
    While {
        running: usize,
        limit: FieldId,
        body: Vec<Statement>,
        span: Option<Span>,
    },
}

impl Statement {
    /// The stores of each assignment that it is or holds.
    pub(super) fn assignments(&self) -> Vec<&[Store]> {
        match self {
            Statement::Assign(stores) | Statement::Overwrite(stores, _) => vec![stores],
            Statement::For { body, .. } | Statement::While { body, .. } => {
                body.iter().flat_map(Statement::assignments).collect()
            }
        }
    }
}

#[derive(Clone)]
pub(super) struct Store {
    pub(super) target: Memory,
    /// Indices of the target's data dimensions.
    pub(super) elements: Vec<Side>,
    pub(super) ranges: Ranges,
    /// A box that contains the ranges.
    pub(super) extent: Extent,
    pub(super) value: FieldId,
}
