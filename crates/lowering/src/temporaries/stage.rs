//! What temporary extraction hands to scheduling.

use indexmap::{IndexMap, IndexSet};
use itir::Span;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Reason;
use crate::edges::Edges;
use crate::extents::{Demands, Region};
use crate::graph::{CounterId, DimId, DimSet, FieldId, LoopId, NodeId, StateArrayId};
use crate::in_place::Order;
use crate::layout::LoopOrder;
use crate::live::Live;
use crate::program::{Fault, Inlined, Range, Test};

/// A program as stages.
pub(crate) struct Plan {
    /// Its fields include the temporaries.
    pub(crate) program: Inlined,
    pub(crate) temporaries: IndexMap<FieldId, Temporary>,
    /// The named functions that are evaluated more than once a point.
    pub(crate) recomputed: Vec<(NodeId, Reason)>,
    pub(crate) order: LoopOrder,
    pub(crate) steps: Vec<Step>,
}

pub(crate) enum Step {
    Assign(Box<Assignment>),
    For { counter: CounterId, start: NodeId, stop: NodeId, forward: bool, body: Vec<Step> },
    While { test: Test, body: Vec<Step> },
}

/// One statement as stages.
pub(crate) struct Assignment {
    pub(crate) clusters: Vec<Cluster>,
    /// The temporary that holds each stored function.
    pub(crate) stored: FxHashMap<NodeId, FieldId>,
    /// The temporary or the output that holds each array in the state of a loop.
    pub(crate) arrays: FxHashMap<StateArrayId, FieldId>,
    /// The nodes that some stage evaluates. No point selects any of the others.
    pub(crate) evaluated: IndexSet<NodeId, FxBuildHasher>,
    pub(crate) live: Live,
    pub(crate) demands: Demands,
    pub(crate) order: Order,
    pub(crate) edges: Edges,
}

/// Stages that may run one block of horizontal points at a time, and must if they share a buffer.
pub(crate) struct Cluster {
    pub(crate) dims: DimSet,
    pub(crate) stages: Vec<Stage>,
}

/// One loop nest. At each point it reads all it needs before it writes.
#[derive(Clone, Debug)]
pub(crate) struct Stage {
    pub(crate) domain: Region,
    pub(crate) margins: Margins,
    pub(crate) inferred: Inferred,
    /// The scan that it steps.
    pub(crate) scan: Option<LoopId>,
    /// Where the scan steps, if that may be on fewer levels than the stage has.
    pub(crate) column: Option<Region>,
    /// Whether all it does is copy one field to one that lies the other way round.
    pub(crate) transposes: bool,
    pub(crate) writes: Vec<Write>,
    /// The fields that it reads, each with the farthest of its reads.
    pub(crate) reads: IndexMap<FieldId, Reach>,
    /// Those of them that it may read at a point of its own domain. A stage over a single row does
    /// not, if it reads only the next row.
    pub(crate) reads_inside: IndexSet<FieldId>,
}

#[derive(Clone, Debug)]
pub(crate) struct Write {
    pub(crate) field: FieldId,
    pub(crate) slot: Option<u32>,
    /// Its `int64` index along each of the field's [component](Inlined::components) dimensions.
    pub(crate) component: Vec<(DimId, NodeId)>,
    pub(crate) value: NodeId,
    pub(crate) fault: Option<Fault>,
    /// Where it happens, if that may be on fewer levels than its stage has.
    pub(crate) domain: Option<Region>,
    pub(crate) span: Option<Span>,
    /// Its place among the statement's stores.
    pub(crate) order: usize,
    /// If it keeps a member of its stage's scan that is read at one level alone, that `int64`.
    pub(crate) only_level: Option<NodeId>,
    pub(crate) kind: WriteKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum WriteKind {
    /// It stores its value.
    Store,
    /// Its value is the last version of an array, whose updates go to the field.
    Updates,
    /// A loop has updated the field in place, so only the fault is left to report.
    FaultOnly,
}

impl Write {
    /// A plain store of a temporary.
    pub(crate) fn new(field: FieldId, value: NodeId, span: Option<Span>) -> Write {
        let (slot, component, fault, domain, order, only_level) = Default::default();
        Write {
            field,
            slot,
            component,
            value,
            fault,
            domain,
            span,
            order,
            only_level,
            kind: WriteKind::Store,
        }
    }
}

/// How far a read is from the point, or the block, that a stage is at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reach {
    Point,
    Column,
    /// Possibly in another block.
    Far,
}

/// What the checks before a call prove about the points of a stage's loops.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Inferred {
    /// Along these dimensions, a read under no guard is inside its array.
    pub(crate) inside: DimSet,
    /// Along these, every point counted, so that it holds under a `concat_where` on them too.
    pub(crate) dense: DimSet,
}

/// How far beyond its block a stage computes: for each dimension that has a margin, what is
/// added to the block's start and to its stop.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Margins(Vec<(DimId, i64, i64)>);

/// A stored function, or an output on its way.
#[derive(Clone, Debug)]
pub(crate) struct Temporary {
    pub(crate) domain: Region,
    pub(crate) storage: Storage,
    pub(crate) reason: Reason,
    /// Whether reads may fall outside it, as with a scan whose column is stated.
    pub(crate) partial: bool,
    /// Beyond each of these ranges its function no longer changes, and it is read at the nearer end.
    pub(crate) windows: Vec<Range>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub enum Storage {
    /// Each thread holds its current block, with these margins.
    Block(Margins),
    Field,
}

impl Stage {
    pub(crate) fn new(domain: Region, inferred: Inferred) -> Stage {
        Stage {
            domain,
            inferred,
            margins: Margins::default(),
            scan: None,
            column: None,
            transposes: false,
            writes: Vec::new(),
            reads: IndexMap::new(),
            reads_inside: IndexSet::new(),
        }
    }

    /// A stage all of whose points are written to a checked field.
    pub(crate) fn exact(domain: Region) -> Stage {
        let dims = domain.dims();
        Stage::new(domain, Inferred { inside: dims, dense: dims })
    }

    pub(crate) fn note_read(&mut self, field: FieldId, reach: Reach) {
        self.reads_inside.insert(field);
        self.note_read_outside(field, reach);
    }

    /// Notes a read that is known to fall outside the domain.
    pub(crate) fn note_read_outside(&mut self, field: FieldId, reach: Reach) {
        self.reads.entry(field).and_modify(|known| *known = reach.max(*known)).or_insert(reach);
    }
}

#[doc(hidden)]
impl Margins {
    pub(crate) fn new(margins: impl IntoIterator<Item = (DimId, i64, i64)>) -> Margins {
        Margins(margins.into_iter().filter(|&(_, low, high)| (low, high) != (0, 0)).collect())
    }

    pub fn along(&self, dim: DimId) -> (i64, i64) {
        self.0.iter().find(|margin| margin.0 == dim).map_or((0, 0), |&(_, low, high)| (low, high))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
