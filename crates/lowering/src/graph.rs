//! The hash-consed graph of pure stencil functions that inlining leaves.
//!
//! Every node is a function from positions to one scalar of a concrete type. Equal nodes are one
//! node, operands have lower ids than their users, and no node knows the guards it is used under.

mod arrays;
mod dims;
mod fold;
mod inspect;
mod simplify;

use std::hash::{Hash, Hasher};
use std::ops::Index;

use indexmap::IndexSet;
use itir::{BinaryOp, Dtype, Name, Scalar, Span, UnaryOp, index_type};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

pub use arrays::{ArrayOp, StateArray};
pub use dims::{DimId, DimSet};
pub(crate) use inspect::StepLimit;

index_type! {
    /// A node of a [`Graph`].
    pub struct NodeId;
    /// An argument's or a temporary's array.
    pub struct FieldId;
    /// A neighbour table.
    pub struct TableId;
    /// One application of a scan or of `while_`.
    pub struct LoopId;
    /// The counter of a `for` statement.
    pub struct CounterId;
    /// An array in the state of a loop.
    pub struct StateArrayId;
}

/// A scalar function of the position.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Const(Scalar),
    /// The scalar argument at this index of the signature.
    Parameter(usize),
    /// An `int32`.
    Counter(CounterId),
    /// One end of a field's range, as an `int64`.
    FieldBound(FieldId, DimId, End),
    /// One end of the range of a table's rows, as an `int64`.
    TableBound(TableId, End),
    /// One end of `neighbor_range` over the rows between two `int64` scalars, as an `int64`: of
    /// one column of the table, or of all.
    Reach {
        table: TableId,
        slot: Option<u32>,
        start: NodeId,
        stop: NodeId,
        end: End,
    },
    /// The position's index, as an `int32`.
    Index(DimId),
    /// Whether the position's index is less than an `int64` scalar.
    Below(DimId, NodeId),
    /// The field's element, in this slot if it is sparse; zero outside the array.
    Read(FieldId, Option<u32>),
    /// Whether the position's row of a table has a neighbour in this slot.
    HasNeighbor(TableId, u32),
    Unary(UnaryOp, NodeId),
    /// Both operands have one type, except for an integer power.
    Binary(BinaryOp, NodeId, NodeId),
    Cast(Dtype, NodeId),
    /// A choice by a per-point condition.
    Select(NodeId, NodeId, NodeId),
    /// A choice that extents see through. The condition is a region: scalars and `Below`, joined
    /// by `and_`, `or_` and `not_`.
    Concat(NodeId, NodeId, NodeId),
    /// A node at the position that the steps lead to, and zero past a missing neighbour. The node
    /// depends on no open loop's state.
    At(NodeId, Path),
    /// A member of a loop's state before the current step.
    State(LoopId, u32),
    /// A member of a scan's state after the position's level, or of a `while_`'s last state.
    Result(LoopId, u32),
    /// An operation on an array in the state of a loop.
    Array(ArrayOp, StateArrayId, SmallVec<[NodeId; 4]>),
    /// An `int32` zero with the fault at this site, which is that of a store outside its array.
    BadStore(usize),
}

/// Either end of a half-open range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum End {
    Start,
    Stop,
}

/// Steps, taken from first to last.
pub type Path = SmallVec<[Step; 2]>;

/// A change of position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// `to` becomes `from` plus a distance.
    Move { from: DimId, to: DimId, by: Distance },
    /// The table's target becomes a neighbour of its source.
    Neighbor { table: TableId, slot: u32 },
    /// `to` becomes an `int64`, evaluated where the whole path starts.
    Jump { to: DimId, index: NodeId },
}

/// How far a [`Step::Move`] goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Distance {
    Static(i32),
    /// An `int64`, evaluated where the whole path starts.
    Dynamic(NodeId),
}

/// A connectivity that a program uses.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Table {
    pub name: Name,
    /// Its index in the signature.
    pub argument: usize,
    pub source: DimId,
    pub target: DimId,
    pub length: u32,
    pub skip: bool,
}

/// A recurrence over a state of several scalars.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Loop {
    pub kind: LoopKind,
    /// The first state. A scan evaluates it at the first level of its column.
    pub init: Vec<NodeId>,
    /// The state after a step, in terms of [`Node::State`].
    pub next: Vec<NodeId>,
}

/// When a [`Loop`] steps.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum LoopKind {
    /// Once for each level of a column, whose `int64` bounds extent inference finds unless they
    /// are stated. A scan depends on no outer loop's state.
    Scan { axis: DimId, forward: bool, column: Option<(NodeId, NodeId)> },
    /// While a condition holds of the state. The condition includes the step limit.
    While { condition: NodeId },
}

impl Loop {
    /// The dimension that it runs along, if it is a scan.
    pub(crate) fn axis(&self) -> Option<DimId> {
        match self.kind {
            LoopKind::Scan { axis, .. } => Some(axis),
            LoopKind::While { .. } => None,
        }
    }
}

/// What is known of a node when it is made.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Facts {
    pub dtype: Dtype,
    /// The dimensions that it varies along, apart from those of open loops.
    pub dims: DimSet,
    /// Whether it has one value for a whole statement, which no field enters.
    pub scalar: bool,
    /// The loops whose state it depends on from inside, sorted.
    pub open: SmallVec<[LoopId; 2]>,
    /// The array of which it is a version.
    pub array: Option<StateArrayId>,
}

/// Where a node came from, for reports, comments and the choice of temporaries by name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Origin {
    /// The names that it was bound to and the functions that returned it, innermost first.
    pub names: SmallVec<[Name; 1]>,
    pub span: Option<Span>,
}

/// The nodes of one program. Its constructors fold constants and simplify; none of them turns a
/// per-point value into a scalar, since scans' columns depend on the difference.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    nodes: IndexSet<Node, FxBuildHasher>,
    facts: Vec<Facts>,
    origins: Vec<Origin>,
    loops: Vec<Option<Loop>>,
    tables: Vec<Table>,
    arrays: Vec<StateArray>,
}

impl Graph {
    /// The number of nodes.
    pub fn size(&self) -> usize {
        self.nodes.len()
    }

    pub fn facts(&self, node: NodeId) -> &Facts {
        &self.facts[node.index()]
    }

    pub fn dtype(&self, node: NodeId) -> Dtype {
        self.facts(node).dtype
    }

    pub fn origin(&self, node: NodeId) -> &Origin {
        &self.origins[node.index()]
    }

    pub(crate) fn origin_mut(&mut self, node: NodeId) -> &mut Origin {
        &mut self.origins[node.index()]
    }

    /// Gives a node that stands for `old` the origin of `old`, unless it has its own.
    pub(crate) fn inherit_origin(&mut self, new: NodeId, old: NodeId) {
        if *self.origin(new) == Origin::default() && !self.is_leaf(new) {
            *self.origin_mut(new) = self.origin(old).clone();
        }
    }

    pub fn tables(&self) -> impl Iterator<Item = (TableId, &Table)> {
        self.tables.iter().enumerate().map(|(index, table)| (TableId::new(index), table))
    }

    pub(crate) fn add_table(&mut self, table: Table) -> TableId {
        self.tables.push(table);
        TableId::new(self.tables.len() - 1)
    }

    /// The value of a constant.
    pub fn as_const(&self, node: NodeId) -> Option<Scalar> {
        match self[node] {
            Node::Const(value) => Some(value),
            _ => None,
        }
    }

    /// The nodes that a node is computed from; for a loop's result, those of the whole loop.
    pub fn operands(&self, node: NodeId) -> SmallVec<[NodeId; 4]> {
        self.operands_of(&self[node])
    }

    /// The dimensions that scans run along.
    pub(crate) fn scan_axes(&self) -> DimSet {
        self.loops.iter().flatten().filter_map(Loop::axis).collect()
    }

    /// Starts a loop, so that its body can refer to [`Graph::state`].
    pub(crate) fn open_loop(&mut self) -> LoopId {
        self.loops.push(None);
        LoopId::new(self.loops.len() - 1)
    }

    /// A member of a loop's state, with the type of `like`.
    pub(crate) fn state(&mut self, id: LoopId, member: u32, like: NodeId) -> NodeId {
        let (dims, open) = (DimSet::EMPTY, [id][..].into());
        let facts = Facts { dims, scalar: false, open, ..*self.facts(like) };
        self.insert(Node::State(id, member), facts)
    }

    /// Ends a loop, and returns the members of its result.
    pub(crate) fn close_loop(&mut self, id: LoopId, body: Loop) -> Vec<NodeId> {
        let (init, axis) = (body.init.clone(), body.axis());
        self.loops[id.index()] = Some(body);
        let mut facts = self.joined(Dtype::Bool, &self.operands_of(&Node::Result(id, 0)));
        facts.open.retain(|open| *open != id);
        facts.dims |= axis.into_iter().collect();
        facts.scalar = false;
        let result = |(member, init)| {
            let Facts { dtype, array, .. } = *self.facts(init);
            self.insert(Node::Result(id, member), Facts { dtype, array, ..facts.clone() })
        };
        (0..).zip(init).map(result).collect()
    }

    /// A member of a closed loop's result.
    pub(crate) fn result(&self, id: LoopId, member: u32) -> NodeId {
        let index = self.nodes.get_index_of(&Node::Result(id, member));
        NodeId::new(index.expect("closing a loop makes all its members"))
    }

    /// A node without operands, or one whose position-dependence is its own.
    fn leaf(&mut self, node: Node, dtype: Dtype, dims: Option<DimSet>) -> NodeId {
        let (scalar, dims) = (dims.is_none(), dims.unwrap_or_default());
        self.insert(node, Facts { dtype, dims, scalar, open: SmallVec::new(), array: None })
    }

    /// A node that reads its operands at its own position.
    fn pointwise(&mut self, node: Node, dtype: Dtype) -> NodeId {
        let facts = self.joined(dtype, &self.operands_of(&node));
        self.insert(node, facts)
    }

    fn joined(&self, dtype: Dtype, operands: &[NodeId]) -> Facts {
        let (dims, open) = (DimSet::EMPTY, SmallVec::new());
        let mut facts = Facts { dtype, dims, scalar: true, open, array: None };
        for operand in operands.iter().map(|&operand| self.facts(operand)) {
            facts.dims |= operand.dims;
            facts.scalar &= operand.scalar;
            facts.open.extend_from_slice(&operand.open);
        }
        facts.open.sort_unstable();
        facts.open.dedup();
        facts
    }

    fn insert(&mut self, node: Node, facts: Facts) -> NodeId {
        let (index, new) = self.nodes.insert_full(node);
        if new {
            self.facts.push(facts);
            self.origins.push(Origin::default());
        }
        NodeId::new(index)
    }

    fn operands_of(&self, node: &Node) -> SmallVec<[NodeId; 4]> {
        match *node {
            Node::Below(_, a) | Node::Unary(_, a) | Node::Cast(_, a) => [a][..].into(),
            Node::Reach { start: a, stop: b, .. } | Node::Binary(_, a, b) => [a, b][..].into(),
            Node::Select(condition, a, b) | Node::Concat(condition, a, b) => {
                [condition, a, b][..].into()
            }
            Node::At(of, ref path) => [of].into_iter().chain(distances(path)).collect(),
            Node::Array(_, _, ref operands) => operands.clone(),
            Node::Result(id, _) => {
                let Loop { kind, init, next } = &self[id];
                let control = match *kind {
                    LoopKind::Scan { column, .. } => {
                        column.map_or(vec![], |(start, stop)| vec![start, stop])
                    }
                    LoopKind::While { condition } => vec![condition],
                };
                init.iter().chain(next).chain(&control).copied().collect()
            }
            _ => SmallVec::new(),
        }
    }
}

/// The run-time distances and indices in a path.
pub(crate) fn distances(path: &[Step]) -> impl Iterator<Item = NodeId> {
    path.iter().filter_map(|step| match step {
        Step::Move { by: Distance::Dynamic(distance), .. } => Some(*distance),
        Step::Jump { index, .. } => Some(*index),
        _ => None,
    })
}

/// A path with other run-time distances, in the order of [`distances`].
pub(crate) fn with_distances(path: &[Step], distances: &[NodeId]) -> Path {
    let (mut path, mut distances) = (Path::from(path), distances.iter());
    for step in &mut path {
        if let Step::Move { by: Distance::Dynamic(distance), .. }
        | Step::Jump { index: distance, .. } = step
        {
            *distance = *distances.next().expect("one for each run-time step");
        }
    }
    path
}

impl Hash for Graph {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Graph { nodes, facts, origins, loops, tables, arrays } = self;
        (nodes.as_slice(), facts, origins, loops, tables, arrays).hash(state);
    }
}

impl Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }
}

impl Index<LoopId> for Graph {
    type Output = Loop;

    fn index(&self, id: LoopId) -> &Loop {
        self.loops[id.index()].as_ref().expect("a loop is closed before its result exists")
    }
}

impl Index<TableId> for Graph {
    type Output = Table;

    fn index(&self, id: TableId) -> &Table {
        &self.tables[id.index()]
    }
}
