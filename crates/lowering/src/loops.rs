//! The scheduled program: which loops there are, and where in them each value is computed.

use std::ops::Index;

use itir::arguments::Signature;
use itir::{BinaryOp, Dtype, Name, Source, UnaryOp, index_type};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

pub use crate::extents::{Access, Extent, Hop, Region, Route};
use crate::graph::{CounterId, DimId, DimSet, FieldId, Graph, NodeId};
pub use crate::position::Base;
pub use crate::program::ArrayId;
use crate::program::{Dimension, FaultSite, Range, Test};
pub use crate::temporaries::{Margins, Reason, Storage};

index_type! {
    /// A value in the body of a [`Nest`].
    pub struct ValueId;
}

/// An index into an array.
pub type Coordinate = crate::position::Coordinate<ValueId>;

#[derive(Debug)]
pub struct Loops {
    pub signature: Signature,
    pub dimensions: Vec<Dimension>,
    /// The dimensions that are vertical, or that a scan runs along.
    pub columns: DimSet,
    /// Holds the scalars, which are evaluated outside all kernels.
    pub graph: Graph,
    /// The tables, then the fields.
    pub arrays: Vec<Array>,
    pub tasks: Vec<Task>,
    pub faults: Vec<FaultSite>,
    pub sources: Vec<Source>,
}

#[derive(Debug)]
pub struct Array {
    pub name: Name,
    pub dtype: Dtype,
    /// Each axis's name, and its dimension unless it counts slots.
    pub axes: Vec<(Name, Option<DimId>)>,
    /// The axis whose stride is one element.
    pub unit_axis: Option<usize>,
    pub memory: Memory,
}

#[derive(Debug)]
pub enum Memory {
    /// The argument at this index of the signature.
    Argument { index: usize, written: bool },
    /// Scratch memory. Temporaries that are never live together have the same slot.
    Temporary { domain: Region, storage: Storage, slot: usize, reason: Option<Reason> },
}

/// A part of a call. All requirements, those in loops too, are checked before any kernel runs.
#[derive(Debug)]
pub enum Task {
    Require(Requirement),
    /// Gives a whole-field temporary its memory.
    Place(ArrayId),
    Run(Kernel),
    For {
        counter: CounterId,
        start: NodeId,
        stop: NodeId,
        forward: bool,
        body: Vec<Task>,
    },
    While {
        test: Test,
        body: Vec<Task>,
    },
}

/// If `live` holds, these axes of these arrays must hold the points of `extent`.
#[derive(Debug)]
pub struct Requirement {
    pub live: NodeId,
    pub extent: Extent,
    pub axes: Vec<(ArrayId, usize, Access)>,
}

/// One pass over memory: threads take blocks of horizontal points and run all nests on each.
#[derive(Debug)]
pub struct Kernel {
    pub live: NodeId,
    /// The range of each horizontal dimension and the length of its blocks, outermost first. The
    /// levels may follow, if they do not depend on each other.
    pub blocks: Vec<(Range, i64)>,
    /// On a GPU, where a thread takes one point of a block: how many levels of each nest's `lanes`
    /// it takes, unless all. A nest without levels runs in one of the threads of its point.
    pub strip: Option<i64>,
    /// The temporaries that hold one block.
    pub buffers: Vec<ArrayId>,
    pub nests: Vec<Nest>,
}

/// Nested loops over the points of a block.
///
/// Each value has a *depth*: 0 before all loops, `n` inside the first `n` of `outer`, and the last
/// one inside the loop over `lanes`.
#[derive(Debug)]
pub struct Nest {
    pub live: NodeId,
    pub margins: Margins,
    /// Where the first thing that it stores is written in the source.
    pub span: Option<itir::Span>,
    pub outer: Vec<Range>,
    /// The innermost loop, unless that would be a CPU's scan.
    pub lanes: Option<Range>,
    /// If this steps a scan along the last of `outer`, or on a GPU along `lanes`, whether it goes
    /// forward.
    pub scan: Option<bool>,
    /// Whether it only copies an argument to a temporary that lies the other way round, or back.
    pub transposes: bool,
    pub values: Vec<Value>,
    /// The condition that the point is at no edge, if the values have a version for that.
    pub interior: Option<ValueId>,
    /// How many steps the loop over lanes is expected to have at most. Only tuning depends on it.
    pub most_lanes: Option<i64>,
    /// How many of its values only the points at edges need.
    pub edge_operations: usize,
    /// The instructions at each depth.
    pub depths: Vec<Vec<Instruction>>,
    pub whiles: Vec<While>,
    /// The values that [`Op::Carry`] has at the next level.
    pub carries: Vec<ValueId>,
    /// They happen after all instructions.
    pub stores: Vec<(Element, ValueId)>,
    /// The last versions of the arrays that it updates.
    pub versions: Vec<ValueId>,
    /// A site and its details for each store that a fault can reach.
    pub faults: Vec<(ValueId, Vec<ValueId>)>,
}

#[derive(Clone, Debug)]
pub struct Value {
    pub op: Op,
    pub dtype: Dtype,
    pub depth: usize,
    /// What the source calls it.
    pub name: Option<Name>,
    /// Whether it is used outside the [`Instruction::If`] or `While` that computes it.
    pub escapes: bool,
    /// For a load with [`Bounds::Inferred`]: the conditions that this rests on, with their values.
    pub guards: Vec<(ValueId, bool)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Scalar(NodeId),
    /// A loop's index, as an `int32`.
    Index(DimId),
    /// Outside its array, a field gives 0 and a table -1.
    Load(Element),
    /// Stores a value at once, unless that is outside the array, and is the next version of the
    /// array. It comes after the listed values, which read the version before.
    Update(Element, ValueId, Vec<ValueId>),
    Unary(UnaryOp, ValueId),
    Binary(BinaryOp, ValueId, ValueId),
    Cast(ValueId),
    /// The index along this axis of a field that is nearest to an `int32`.
    Clamp(ValueId, FieldId, usize),
    Select(Guard, ValueId, ValueId, ValueId),
    /// Its operand, whose reads are not certain.
    Uncertain(ValueId),
    /// A member of the scan's state after the level before; zero at the first.
    Carry(usize),
    /// A member of the state of one of the nest's `whiles`, during the loop.
    State(usize, usize),
    /// The same after the loop.
    Final(usize, usize),
}

/// What the condition of an [`Op::Select`] says about the reads of its branches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Guard {
    /// It asks whether neighbours exist. Both may be evaluated, and the first one's reads are as
    /// certain as the selection's.
    Neither,
    /// Their reads are uncertain.
    PerPoint,
    /// Their reads were checked where they are selected, by the indices of these loops.
    Region(DimSet),
}

/// An element of an array.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Element {
    pub array: ArrayId,
    /// One for each axis.
    pub index: SmallVec<[Coordinate; 3]>,
    /// For a load, what is known about each of those.
    pub bounds: SmallVec<[Bounds; 3]>,
    /// The condition of an update, or of a store in a scan.
    pub condition: Option<ValueId>,
    /// The version that is read or overwritten, if the array is in the state of a loop.
    pub version: Option<ValueId>,
}

/// Whether an index of an [`Element`] lies inside its array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bounds {
    /// It does wherever it is computed, as a slot does, or a point within a buffer's margins.
    Always,
    /// It does under the load's [`Value::guards`], by extent inference.
    Inferred,
    /// It does unless the array is empty.
    Clamped,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Instruction {
    Compute(ValueId),
    /// Runs in the lanes where the condition has this value, and not at all if there are none.
    If(ValueId, bool, Vec<Instruction>),
    /// Runs one of the nest's `whiles`: the instructions of its condition, then of its step.
    While(usize, Vec<Instruction>, Vec<Instruction>),
}

/// A loop at one point. Each lane leaves it when its condition fails.
#[derive(Clone, Debug)]
pub struct While {
    pub init: Vec<ValueId>,
    pub condition: ValueId,
    pub next: Vec<ValueId>,
    /// The values that it comes after, because they read arrays that it updates.
    pub readers: Vec<ValueId>,
    /// On a CPU: a limit that all lanes share and the condition leaves out, with the member that
    /// counts steps. That member keeps its first value in the lanes that stay within the limit.
    pub limit: Option<(ValueId, usize)>,
    /// On a CPU: values that every test computes. As the last test leaves them, they are further
    /// members of the result.
    pub kept: Vec<ValueId>,
}

impl Loops {
    /// An array's place in [`Loops::arrays`].
    pub fn position(&self, array: ArrayId) -> usize {
        match array {
            ArrayId::Table(table) => table.index(),
            ArrayId::Field(field) => self.graph.tables().count() + field.index(),
        }
    }

    /// The most indices along a dimension that the loops of a kernel cover, if their bounds show that.
    pub fn most_indices(&self, kernel: &Kernel, dim: DimId) -> Option<i64> {
        let ranges = kernel.nests.iter().flat_map(|nest| nest.outer.iter().chain(&nest.lanes));
        let ranges: FxHashSet<Range> = ranges.copied().filter(|range| range.dim == dim).collect();
        let widths = ranges.iter().map(|&range| self.graph.width(range));
        widths.reduce(|a, b| Some(a?.saturating_add(b?)))?
    }

    /// Every task, those in loops included, in the order of the text.
    pub fn all_tasks(&self) -> impl Iterator<Item = &Task> {
        let mut pending: Vec<&Task> = self.tasks.iter().rev().collect();
        std::iter::from_fn(move || {
            let task = pending.pop()?;
            if let Task::For { body, .. } | Task::While { body, .. } = task {
                pending.extend(body.iter().rev());
            }
            Some(task)
        })
    }

    pub fn kernels(&self) -> impl Iterator<Item = &Kernel> {
        self.all_tasks().filter_map(|task| match task {
            Task::Run(kernel) => Some(kernel),
            _ => None,
        })
    }
}

impl Nest {
    /// The depth inside all loops.
    pub fn innermost(&self) -> usize {
        self.outer.len() + 1
    }

    /// The depth at which a coordinate is known.
    pub fn depth(&self, coordinate: Coordinate) -> usize {
        match coordinate.base {
            Base::Zero => 0,
            Base::Loop(dim) => self
                .outer
                .iter()
                .position(|range| range.dim == dim)
                .map_or(self.innermost(), |n| n + 1),
            Base::Computed(value) => self[value].depth,
        }
    }

    /// The values that are really computed, in order.
    pub fn computed(&self) -> impl Iterator<Item = ValueId> {
        let mut pending: Vec<&Instruction> = self.depths.iter().flatten().rev().collect();
        std::iter::from_fn(move || {
            loop {
                match pending.pop()? {
                    Instruction::Compute(value) => return Some(*value),
                    Instruction::If(_, _, body) => pending.extend(body.iter().rev()),
                    Instruction::While(_, test, step) => {
                        pending.extend(test.iter().chain(step).rev())
                    }
                }
            }
        })
    }

    /// The members of a scan's state that record whether a `while` has reached its limit.
    pub fn overrun_carries(&self) -> Vec<usize> {
        let (mut records, mut read) = (vec![false; self.values.len()], Vec::new());
        for value in self.computed() {
            records[value.index()] = match self[value].op {
                Op::Final(instance, member) => {
                    self.whiles[instance].limit.is_some_and(|(_, count)| count == member)
                }
                Op::Carry(member) => {
                    read.push(member);
                    false
                }
                ref op => op.operands().iter().any(|a| records[a.index()]),
            };
        }
        let is_site = |next: ValueId| records[next.index()] && self[next].dtype == Dtype::Int32;
        read.into_iter().filter(|&member| is_site(self.carries[member])).collect()
    }

    /// The elements that it loads.
    pub fn loads(&self) -> impl Iterator<Item = &Element> {
        self.computed().filter_map(|value| match &self[value].op {
            Op::Load(element) => Some(element),
            _ => None,
        })
    }

    /// The elements that it updates in the middle of a step.
    pub fn updates(&self) -> impl Iterator<Item = &Element> {
        self.computed().filter_map(|value| match &self[value].op {
            Op::Update(element, ..) => Some(element),
            _ => None,
        })
    }

    /// The elements that it updates or stores.
    pub fn writes(&self) -> impl Iterator<Item = &Element> {
        self.updates().chain(self.stores.iter().map(|(element, _)| element))
    }

    /// The elements that it loads, then those that it writes.
    pub fn elements(&self) -> impl Iterator<Item = &Element> {
        self.loads().chain(self.writes())
    }
}

impl Element {
    /// The values that its index is computed from, its condition and its version.
    pub fn operands(&self) -> impl Iterator<Item = ValueId> {
        let computed = self.index.iter().filter_map(|coordinate| match coordinate.base {
            Base::Computed(value) => Some(value),
            _ => None,
        });
        computed.chain(self.condition).chain(self.version)
    }
}

impl Op {
    /// The same arithmetic or load on other operands.
    pub(crate) fn with_operands(&self, mut other: impl FnMut(ValueId) -> ValueId) -> Option<Op> {
        Some(match *self {
            Op::Load(ref element) => {
                let mut element = element.clone();
                for coordinate in &mut element.index {
                    if let Base::Computed(value) = &mut coordinate.base {
                        *value = other(*value);
                    }
                }
                Op::Load(element)
            }
            Op::Unary(op, a) => Op::Unary(op, other(a)),
            Op::Binary(op, a, b) => Op::Binary(op, other(a), other(b)),
            Op::Cast(a) => Op::Cast(other(a)),
            Op::Clamp(a, field, axis) => Op::Clamp(other(a), field, axis),
            _ => return None,
        })
    }

    /// The values that it is computed from, apart from those of a `while`.
    pub fn operands(&self) -> SmallVec<[ValueId; 3]> {
        match *self {
            Op::Load(ref element) => element.operands().collect(),
            Op::Update(ref element, value, ref readers) => {
                element.operands().chain([value]).chain(readers.iter().copied()).collect()
            }
            Op::Unary(_, a) | Op::Cast(a) | Op::Clamp(a, ..) | Op::Uncertain(a) => [a][..].into(),
            Op::Binary(_, a, b) => [a, b][..].into(),
            Op::Select(_, condition, a, b) => [condition, a, b].into(),
            Op::Scalar(_) | Op::Index(_) | Op::Carry(_) | Op::State(..) | Op::Final(..) => {
                SmallVec::new()
            }
        }
    }
}

impl Index<ArrayId> for Loops {
    type Output = Array;

    fn index(&self, array: ArrayId) -> &Array {
        &self.arrays[self.position(array)]
    }
}

impl Index<ValueId> for Nest {
    type Output = Value;

    fn index(&self, value: ValueId) -> &Value {
        &self.values[value.index()]
    }
}

impl Kernel {
    /// The ranges of its nests along the first of the `columns` that no block divides.
    pub fn levels(&self, columns: DimSet) -> impl Iterator<Item = Range> {
        let ranges =
            self.nests.iter().flat_map(|nest| nest.outer.iter().chain(&nest.lanes)).copied();
        let is_whole = move |it: &Range| {
            columns.contains(it.dim) && self.blocks.iter().all(|(block, _)| block.dim != it.dim)
        };
        let dim = ranges.clone().find(is_whole).map(|range| range.dim);
        ranges.filter(move |range| Some(range.dim) == dim)
    }
}
