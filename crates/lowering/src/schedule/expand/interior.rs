//! Gives a nest a second version of its values, for the points away from its edges.
//!
//! A model treats the first and last few points of an axis apart, often with one formula for both
//! ends. No single branch then holds that formula, so it would be computed at every point. In the
//! *interior* all tests for edges have known outcomes, and only the ordinary formula is left. The two
//! versions share what they have in common.

use indexmap::IndexSet;
use itir::{BinaryOp, Dtype, UnaryOp};
use rustc_hash::FxHashSet;

use super::{Expander, Position};
use crate::edges::WIDEST;
use crate::graph::{DimId, DimSet, End, Graph, NodeId};
use crate::loops::{Base, Coordinate, Guard, Op, ValueId};
use crate::program::Range;
use crate::temporaries::WriteKind;

/// Each compares a loop's index with an `int64` near one end of its range.
pub(in crate::schedule) type EdgeTests = IndexSet<(DimId, End, NodeId)>;

/// What an earlier expansion of a stage has found out about its edges.
#[derive(Clone, Default)]
pub(in crate::schedule) struct Known {
    /// The tests whose outcome is that of the interior, since their edges have been peeled off.
    pub(in crate::schedule) peeled: EdgeTests,
    /// If all special points lie in corners, one dimension is enough to tell the interior.
    pub(in crate::schedule) only: Option<DimId>,
    /// If the stage is an edge that has been peeled off, how many points a row has in a large domain.
    pub(in crate::schedule) edge_width: Option<i64>,
}

/// The tests for edges in a nest.
#[derive(Default)]
pub(super) struct Tests {
    pub(super) tests: EdgeTests,
    known: Known,
    /// Scalar conditions that fail only in a degenerate domain.
    usual: IndexSet<NodeId>,
    /// Whether the interior is being expanded.
    is_interior: bool,
}

impl Tests {
    pub(super) fn new(known: Known) -> Tests {
        Tests { known, ..Tests::default() }
    }
}

/// The bound at which the interior starts or stops, if some of these tests are for that edge.
pub(in crate::schedule) fn interior_bound(
    tests: &EdgeTests,
    dim: DimId,
    end: End,
    graph: &mut Graph,
) -> Option<NodeId> {
    let bounds = tests.iter().filter(|it| (it.0, it.1) == (dim, end));
    bounds.map(|it| it.2).reduce(|a, b| match end {
        End::Start => graph.greatest(a, b),
        End::Stop => graph.least(a, b),
    })
}

impl Expander<'_> {
    /// Makes each of a step's results a choice between its two versions, if there are enough tests
    /// for edges.
    pub(super) fn with_interior(&mut self, general: Vec<ValueId>, here: &Position) -> Vec<ValueId> {
        let updates = self.stage.writes.iter().any(|write| write.kind == WriteKind::Updates);
        if updates || self.edges.tests.len() < self.fewest_edges.max(1) {
            return general;
        }
        let instances = std::mem::take(&mut self.instances);
        self.edges.is_interior = true;
        let special = self.results(here);
        let inside = std::mem::replace(&mut self.instances, instances);
        self.edges.is_interior = false;
        if special == general {
            return general;
        }
        let inside = FxHashSet::from_iter(inside.into_values());
        let outside = self.instances.values().filter(|value| !inside.contains(value));
        self.nest.edge_operations = FxHashSet::from_iter(outside).len();

        let graph = &mut self.plan.program.graph;
        let usual =
            self.edges.usual.iter().fold(graph.constant(true), |all, &it| graph.both(all, it));
        let (mut is_interior, mut dims) = (self.scalar(usual), DimSet::EMPTY);
        for (dim, end) in IndexSet::<_>::from_iter(self.edges.tests.iter().map(|it| (it.0, it.1))) {
            let innermost =
                interior_bound(&self.edges.tests, dim, end, &mut self.plan.program.graph);
            let mut test =
                self.below(Coordinate::at(Base::Loop(dim)), innermost.expect("it has a test"));
            if end == End::Start {
                test = self.unary(UnaryOp::Not, test, Dtype::Bool);
            }
            is_interior = self.binary(BinaryOp::And, is_interior, test);
            dims |= DimSet::of(dim);
        }
        self.nest.interior = Some(is_interior);
        let choose = |(general, special): (ValueId, ValueId)| match special == general {
            true => general,
            false => self.add(
                Op::Select(Guard::Region(dims), is_interior, special, general),
                self.nest[general].dtype,
            ),
        };
        general.into_iter().zip(special).map(choose).collect()
    }

    /// The condition that a region has points, which the interior takes for granted.
    pub(super) fn is_live(&mut self, live: NodeId) -> ValueId {
        self.edges.usual.insert(live);
        if self.edges.is_interior { self.constant(true) } else { self.scalar(live) }
    }

    /// Whether a loop's index plus an offset is below a bound, if that is known in the version that
    /// is being expanded. It notes the test if it is one for an edge.
    pub(super) fn at_edge(&mut self, range: Range, bound: NodeId, offset: i32) -> Option<bool> {
        let graph = &mut self.plan.program.graph;
        let end = self.assignment.edges.end(graph, range.dim, bound)?;
        let bound = graph.clamped(bound);
        let test = (range.dim, end, graph.moved(bound, (-offset).into()));
        if self.edges.known.peeled.contains(&test) {
            return Some(end == End::Stop);
        }
        // A stage that is all edge has no interior.
        let width = self.edges.known.edge_width.or(graph.width(range));
        let is_narrow = width.is_some_and(|width| width <= WIDEST);
        if is_narrow || self.edges.known.only.is_some_and(|dim| dim != range.dim) {
            return None;
        }
        self.edges.tests.insert(test);
        self.edges.is_interior.then_some(end == End::Stop)
    }
}
