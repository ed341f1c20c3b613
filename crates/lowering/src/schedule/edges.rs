//! Keeps the special points at edges and corners from slowing down the loop over all the others.
//!
//! Where the lanes run across an edge, a vector that holds one point of it computes the formulas of
//! all its points. A row of 50 points with three special ones at each end has four such vectors out of
//! eight. With the edges *peeled* off into loops of their own, the six points are scalar code that
//! takes one formula each, and the loop over the rest has no tests.

use itir::Diagnostic;
use itir_lir::Machine;

use super::expand::{EdgeTests, Known, interior_bound};
use crate::edges::{DEPTH, WIDEST};
use crate::extents::Extent;
use crate::graph::{DimId, End};
use crate::loops::Nest;
use crate::program::Range;
use crate::temporaries::{Plan, Stage};
use crate::{Options, Target};

/// The nests of a stage. `expand` makes one, and returns its tests for edges too.
pub(super) fn nests(
    plan: &mut Plan,
    stage: &Stage,
    options: &Options,
    expand: impl Fn(&mut Plan, &Stage, Known) -> Result<(Nest, EdgeTests), Diagnostic>,
) -> Result<Vec<Nest>, Diagnostic> {
    let (whole, tests) = expand(plan, stage, Known::default())?;
    for Range { dim, .. } in whole.outer.iter().copied().filter(|_| whole.interior.is_some()) {
        let peeled = along(&tests, dim);
        if peeled.is_empty() || tests.len() - peeled.len() < options.machine.fewest_edges {
            continue;
        }
        // If the rows between this dimension's edges have no special point, there are only corners.
        if expand(plan, stage, Known { peeled, ..Known::default() })?.0.interior.is_none() {
            let known = Known { only: Some(dim), ..Known::default() };
            return Ok(vec![expand(plan, stage, known)?.0]);
        }
    }
    let Some(parts) = parts(plan, stage, &whole, &tests, options) else { return Ok(vec![whole]) };
    parts.into_iter().map(|(part, known)| Ok(expand(plan, &part, known)?.0)).collect()
}

fn along(tests: &EdgeTests, dim: DimId) -> EdgeTests {
    tests.iter().copied().filter(|test| test.0 == dim).collect()
}

/// The parts of a stage along its lanes, if it is worth peeling. `whole`
/// is the stage's nest, which has these `tests` for edges.
fn parts(
    plan: &mut Plan,
    stage: &Stage,
    whole: &Nest,
    tests: &EdgeTests,
    options: &Options,
) -> Option<Vec<(Stage, Known)>> {
    let Range { dim, start, stop } = whole.lanes?;
    let peeled = along(tests, dim);
    let is_plain = options.target == Target::Cpu && whole.scan.is_none() && !whole.transposes;
    // The edges' own loops repeat the ordinary work too, a point at a time.
    let Machine { worth_peeling, peeled_percent, .. } = options.machine;
    let least = worth_peeling.max(whole.values.len() * peeled_percent / 100);
    if !is_plain || peeled.is_empty() || whole.edge_operations < least {
        return None;
    }
    let graph = &mut plan.program.graph;
    // The three ranges are disjoint and cover the row, however short it is.
    let [first, last] = [End::Start, End::Stop].map(|end| interior_bound(&peeled, dim, end, graph));
    let first = first.map_or(start, |first| graph.greatest(first, start));
    let last = last.map_or(stop, |last| graph.greatest(last, first));
    let mut parts = vec![(first, graph.least(last, stop), Known { peeled, ..Known::default() })];
    for (start, stop) in [(start, graph.least(first, stop)), (last, stop)] {
        let [from, to] = [start, stop].map(|bound| graph.when_large(bound, 2 * DEPTH));
        let width =
            Some(to.1.saturating_sub(from.1)).filter(|&it| from.0 == to.0 && it <= WIDEST)?;
        if !graph.at_most(stop, start) {
            parts.push((start, stop, Known { edge_width: Some(width), ..Known::default() }));
        }
    }
    let route = stage.domain.extent(dim)?.route.clone();
    let part = |(start, stop, known)| {
        let mut part = stage.clone();
        part.domain.set(Extent { range: Range { dim, start, stop }, route: route.clone() });
        (part, known)
    };
    Some(parts.into_iter().map(part).collect())
}
