//! Arrays in the state of loops.
//!
//! Every node is a scalar, so the array itself is none. A node stands for each of its *versions*
//! instead: the initial one, the one after each update, and the members of loops that carry it. A
//! version has the dtype `bool`, and its value means nothing. It only tells reads and updates apart,
//! so that they can be [ordered](crate::in_place) on one piece of memory.

use std::ops::Index;

use itir::{BinaryOp, Dtype};

use super::{DimSet, Facts, Graph, LoopId, Node, NodeId, StateArrayId};
use crate::program::Range;

/// An array that a loop, and the loops inside it, update at each of their positions.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StateArray {
    pub dtype: Dtype,
    /// In the order of the indices.
    pub ranges: Vec<Range>,
}

/// What a [`Node::Array`] does. Each names its operands in order, and indices are `int64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ArrayOp {
    /// The first version. It takes a function that varies along the array's axes, and then the site
    /// and the details of that function's fault, if it has one.
    Initial,
    /// The element of a version at some indices, or zero outside the array.
    Element,
    /// The next version, from a version, a condition, a value and its indices. Nothing changes
    /// where the condition fails, or outside the array.
    Update,
    /// The version that the outermost loop leaves, as a function that varies along the array's axes
    /// and is zero outside it. For a scan it is the version after the last level.
    Contents,
}

impl StateArray {
    pub(crate) fn axes(&self) -> DimSet {
        self.ranges.iter().map(|range| range.dim).collect()
    }
}

impl Graph {
    pub(crate) fn add_array(&mut self, array: StateArray) -> StateArrayId {
        self.arrays.push(array);
        StateArrayId::new(self.arrays.len() - 1)
    }

    /// The axes of all arrays.
    pub(crate) fn array_axes(&self) -> DimSet {
        self.arrays.iter().fold(DimSet::EMPTY, |all, array| all | array.axes())
    }

    pub(crate) fn array(&mut self, op: ArrayOp, id: StateArrayId, operands: &[NodeId]) -> NodeId {
        let is_version = matches!(op, ArrayOp::Initial | ArrayOp::Update);
        let facts = self.joined(if is_version { Dtype::Bool } else { self[id].dtype }, operands);
        let dims = match (op, &self[operands[0]]) {
            (ArrayOp::Initial, _) => facts.dims - self[id].axes(),
            (ArrayOp::Contents, &Node::Result(owner, _)) => {
                (facts.dims - self[owner].axis().into_iter().collect()) | self[id].axes()
            }
            _ => facts.dims,
        };
        let facts = Facts { dims, scalar: false, array: is_version.then_some(id), ..facts };
        self.insert(Node::Array(op, id, operands.into()), facts)
    }

    pub(crate) fn bad_store(&mut self, site: usize) -> NodeId {
        self.leaf(Node::BadStore(site), Dtype::Int32, Some(DimSet::EMPTY))
    }

    /// Whether some `int64` indices lie in these ranges.
    pub(crate) fn holds(&mut self, ranges: &[Range], indices: &[NodeId]) -> NodeId {
        let mut all = self.constant(true);
        for (range, &index) in ranges.iter().zip(indices) {
            // Both comparisons stay in 32 bits, if the index was that narrow.
            let (index, [start, stop]) = match self[index] {
                Node::Cast(_, narrow) if self.dtype(narrow) == Dtype::Int32 => {
                    (narrow, [range.start, range.stop].map(|end| self.narrowed(end)))
                }
                _ => (index, [range.start, range.stop]),
            };
            for (op, end) in [(BinaryOp::GreaterEqual, start), (BinaryOp::Less, stop)] {
                let test = self.binary(op, index, end);
                all = self.binary(BinaryOp::And, all, test);
            }
        }
        all
    }

    /// The arrays of which a loop is the outermost, each with its member of the state and the
    /// operands of its initial version.
    pub(crate) fn own_arrays(&self, id: LoopId) -> Vec<(u32, StateArrayId, Vec<NodeId>)> {
        let own = |(member, &init): (u32, &NodeId)| match &self[init] {
            Node::Array(ArrayOp::Initial, array, operands) => {
                Some((member, *array, operands.to_vec()))
            }
            _ => None,
        };
        (0..).zip(&self[id].init).filter_map(own).collect()
    }

    /// Whether a node is a result of the outermost loop of some array.
    pub(crate) fn owns_arrays(&self, node: NodeId) -> bool {
        !self.arrays.is_empty()
            && matches!(self[node], Node::Result(id, _) if !self.own_arrays(id).is_empty())
    }
}

impl Index<StateArrayId> for Graph {
    type Output = StateArray;

    fn index(&self, id: StateArrayId) -> &StateArray {
        &self.arrays[id.index()]
    }
}
