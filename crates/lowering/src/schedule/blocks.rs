//! The blocks that a pass is cut into.

use rustc_hash::FxHashSet;

use super::fuse::Stages;
use crate::extents::{Region, hull};
use crate::graph::{DimId, DimSet, FieldId, NodeId};
use crate::layout::{Layout, Overlap};
use crate::loops::{ArrayId, Base, Coordinate, Element, Nest};
use crate::program::{Axis, Range};
use crate::temporaries::{Plan, Reach, Write};
use crate::{Options, Target};

/// A kernel before it has blocks.
pub(super) struct Pass<'a> {
    pub(super) horizontal: DimSet,
    pub(super) stages: &'a Stages<'a>,
    pub(super) buffers: &'a [ArrayId],
    pub(super) nests: &'a [Nest],
}

/// How the points of a block lie in memory.
#[derive(Clone, Copy)]
enum Shape {
    /// Each column is contiguous.
    Columns,
    /// Each level is contiguous in the arguments, and each column in their copies.
    Transposed,
    /// Each level is contiguous.
    InLanes,
    /// The same, and a block is rows of one level along this dimension.
    Plane(DimId),
}

/// Whether a pass has a point, and the range and the length of its blocks along each dimension.
pub(super) fn of(
    plan: &mut Plan,
    pass: &Pass<'_>,
    options: &Options,
    layout: &Layout,
) -> (NodeId, Vec<(Range, i64)>) {
    let stages = || pass.stages.iter().map(|(_, stage)| stage);
    let all = stages().fold(DimSet::EMPTY, |dims, stage| dims | stage.domain.dims());
    let mut dims = plan.order.sorted(pass.horizontal);
    let shape = match (plan.order.innermost(all), &plan.order.sorted(all - pass.horizontal)[..]) {
        (Some(lanes), columns) if pass.horizontal.contains(lanes) => match *columns {
            [levels] if options.target == Target::Cpu && pass.splits(levels, plan, layout) => {
                Shape::Plane(levels)
            }
            _ => Shape::InLanes,
        },
        _ if stages().any(|stage| stage.transposes) => Shape::Transposed,
        _ => Shape::Columns,
    };
    // Only reads from other columns make it worth keeping several rows of them in cache.
    let tiled = dims.len() > 1 && stages().any(|s| s.reads.values().any(|&r| r == Reach::Far));
    let sizes = options.machine.blocks;
    let length = |depth| match (depth, shape) {
        (0, Shape::InLanes) if !tiled && pass.buffers.is_empty() => sizes.streamed_lanes,
        (0, Shape::InLanes | Shape::Plane(_)) => sizes.lanes,
        (0, Shape::Transposed) => sizes.transposed,
        (0, Shape::Columns) => sizes.columns,
        (1, Shape::Plane(_)) => {
            let halvings = match pass.buffers.len() {
                0..=1 => 0,
                2..=3 => 1,
                4..=8 => 2,
                _ => 3,
            };
            sizes.rows.max(sizes.plane_rows >> halvings)
        }
        (1, _) if tiled => sizes.rows,
        _ => 1,
    };
    let mut lengths: Vec<i64> = (0..dims.len()).rev().map(length).collect();
    // Levels come last, so that fields without any stay in cache from one block to the next.
    if let Shape::Plane(levels) = shape {
        dims.push(levels);
        lengths.push(1);
    }

    let cut: DimSet = dims.iter().copied().collect();
    let lasts = |write: &Write| !pass.buffers.contains(&ArrayId::Field(write.field));
    let lasting: Vec<Region> = (stages().filter(|stage| stage.writes.iter().any(lasts)))
        .map(|stage| stage.domain.clone().projected(cut))
        .collect();
    let graph = &mut plan.program.graph;
    let whole = hull(&lasting, graph).unwrap_or_else(|| Region::nowhere(graph, cut));
    let block = |(dim, length)| Some((whole.extent(dim)?.range, length));
    (whole.live, dims.into_iter().zip(lengths).filter_map(block).collect())
}

impl Pass<'_> {
    /// Whether it is a pass over planes, none of which reads what another writes.
    fn splits(&self, levels: DimId, plan: &Plan, layout: &Layout) -> bool {
        self.horizontal.iter().count() > 1
            && self.nests.iter().all(|nest| nest.scan.is_none())
            && keep_to_their_level(self.nests.iter(), levels, plan, layout)
    }
}

/// Whether some nests touch all that any of them writes only at the level where they are.
pub(super) fn keep_to_their_level<'n>(
    mut nests: impl Iterator<Item = &'n Nest> + Clone,
    levels: DimId,
    plan: &Plan,
    layout: &Layout,
) -> bool {
    let field = |element: &Element| match element.array {
        ArrayId::Field(field) => Some(field),
        ArrayId::Table(_) => None,
    };
    let written = nests.clone().flat_map(Nest::writes).filter_map(field);
    let changed: FxHashSet<(FieldId, Overlap)> =
        written.flat_map(|it| layout.aliases(&plan.program, it)).collect();
    let level = (&Axis::Dim(levels), &Coordinate::at(Base::Loop(levels)));
    let stays = |element: &Element| match field(element) {
        Some(field) if changed.contains(&(field, Overlap::Partial)) => false,
        Some(field) if changed.contains(&(field, Overlap::Identical)) => {
            plan.program[field].axes.iter().zip(&element.index).any(|axis| axis == level)
        }
        _ => true,
    };
    nests.all(|nest| nest.elements().all(stays))
}
