//! Gives a nest a second version of its values, for the points away from its edges.
//!
//! A model treats the first and last few points of an axis apart, often with one formula for both
//! ends. No single branch then holds that formula, so it would be computed at every point. In the
//! *interior* all tests for edges have known outcomes, and only the ordinary formula is left. The two
//! versions share what they have in common.

use indexmap::IndexSet;
use itir::{BinaryOp, Dtype, UnaryOp};

use super::{Expander, Position};
use crate::edges::WIDEST;
use crate::graph::{DimId, DimSet, End, NodeId};
use crate::loops::{Base, Coordinate, Guard, Op, ValueId};
use crate::program::Range;
use crate::temporaries::WriteKind;

/// The tests for edges in a nest.
#[derive(Default)]
pub(super) struct Tests {
    /// Each compares a loop's index with an `int64` near one end of its range.
    tests: IndexSet<(DimId, End, NodeId)>,
    /// Scalar conditions that fail only in a degenerate domain.
    usual: IndexSet<NodeId>,
    /// Whether the interior is being expanded.
    is_interior: bool,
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
        (self.instances, self.edges.is_interior) = (instances, false);

        let graph = &mut self.plan.program.graph;
        let usual =
            self.edges.usual.iter().fold(graph.constant(true), |all, &it| graph.both(all, it));
        let (mut is_interior, mut dims) = (self.scalar(usual), DimSet::EMPTY);
        for (dim, end) in IndexSet::<_>::from_iter(self.edges.tests.iter().map(|it| (it.0, it.1))) {
            let graph = &mut self.plan.program.graph;
            let bounds = self.edges.tests.iter().filter(|it| (it.0, it.1) == (dim, end));
            let innermost = bounds.map(|it| it.2).reduce(|a, b| match end {
                End::Start => graph.greatest(a, b),
                End::Stop => graph.least(a, b),
            });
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
        // A stage that is all edge has no interior.
        if graph.width(range).is_some_and(|width| width <= WIDEST) {
            return None;
        }
        let bound = graph.clamped(bound);
        self.edges.tests.insert((range.dim, end, graph.moved(bound, (-offset).into())));
        self.edges.is_interior.then_some(end == End::Stop)
    }
}
