//! Turns a group of stages into a kernel: its blocks, and each stage's loops.

use itir::Diagnostic;

use super::fuse::Stages;
use super::{Options, Target, expand, guards};
use crate::extents::{Region, hull};
use crate::graph::{DimId, DimSet, LoopKind};
use crate::layout::Layout;
use crate::loops::{ArrayId, Base, Element, Kernel, Nest, Op, Pattern, Storage};
use crate::program::Range;
use crate::temporaries::{Assignment, Plan, Reach, Stage};

pub(super) fn kernel(
    plan: &mut Plan,
    horizontal: DimSet,
    stages: &Stages<'_>,
    options: &Options,
    layout: &Layout,
) -> Result<Kernel, Diagnostic> {
    let is_buffer =
        |field| plan.temporaries.get(&field).is_some_and(|t| t.storage != Storage::Field);
    let written = || stages.iter().flat_map(|(_, stage)| &stage.writes).map(|write| write.field);
    let buffers: Vec<ArrayId> =
        written().filter(|&field| is_buffer(field)).map(ArrayId::Field).collect();
    let lasting: Vec<Region> = (stages.iter())
        .filter(|(_, stage)| !stage.writes.iter().all(|write| is_buffer(write.field)))
        .map(|(_, stage)| stage.domain.clone().projected(horizontal))
        .collect();
    let graph = &mut plan.program.graph;
    let whole = hull(&lasting, graph).unwrap_or_else(|| Region::nowhere(graph, horizontal));

    let all_dims = stages.iter().fold(DimSet::EMPTY, |dims, (_, stage)| dims | stage.domain.dims());
    let in_lanes = plan.order.innermost(all_dims).is_some_and(|dim| horizontal.contains(dim));
    let dims = plan.order.sorted(horizontal);
    let kind = match in_lanes {
        true => Block::InLanes { buffered: !buffers.is_empty() },
        false if stages.iter().any(|(_, stage)| stage.transposes) => Block::Transposed,
        false => Block::Columns,
    };
    // Only reads from other columns make it worth keeping several rows of them in cache.
    let tiled =
        stages.iter().any(|(_, stage)| stage.reads.values().any(|&reach| reach == Reach::Far));
    let length = |index: usize| block_length(dims.len() - 1 - index, dims.len() > 1 && tiled, kind);
    let blocks = dims
        .iter()
        .enumerate()
        .filter_map(|(index, &dim)| Some((whole.extent(dim)?.range, length(index))))
        .collect();

    let nests =
        stages.iter().map(|&(assignment, stage)| nest(plan, assignment, stage, options, layout));
    let nests = nests.collect::<Result<_, _>>()?;
    Ok(Kernel { live: whole.live, blocks, strip: None, buffers, nests })
}

/// How the points of a block lie in memory.
#[derive(Clone, Copy)]
enum Block {
    /// Each column is contiguous.
    Columns,
    /// Each level is contiguous in the arguments, and each column in their copies.
    Transposed,
    /// Each level is contiguous.
    InLanes { buffered: bool },
}

/// The length of a block along the horizontal dimension that is `depth` from the innermost. A
/// block's buffers should fit the second-level cache many times over, and its contiguous runs be
/// long enough for prefetchers.
fn block_length(depth: usize, tiled: bool, kind: Block) -> i64 {
    match (depth, tiled, kind) {
        (0, false, Block::InLanes { buffered: false }) => 1024,
        (0, _, Block::InLanes { .. }) => 256,
        (0, _, Block::Transposed) => 64,
        (0, ..) => 32,
        (1, true, _) => 8,
        _ => 1,
    }
}

fn nest(
    plan: &mut Plan,
    assignment: &Assignment,
    stage: &Stage,
    options: &Options,
    layout: &Layout,
) -> Result<Nest, Diagnostic> {
    let scan = stage.scan.and_then(|id| match plan.program.graph[id].kind {
        LoopKind::Scan { axis, forward, .. } => Some((axis, forward)),
        LoopKind::While { .. } => None,
    });
    let mut axis = scan.map(|(axis, _)| axis);
    let mut dims = plan.order.sorted(stage.domain.dims() - axis.into_iter().collect());
    let range = |dim: DimId| stage.domain.extent(dim).map(|extent| extent.range);
    let lanes = axis.take_if(|_| options.target == Target::Cuda).or_else(|| dims.pop());
    let lanes = lanes.and_then(range);
    let outer: Vec<Range> = dims.into_iter().chain(axis).filter_map(range).collect();
    let mut nest = Nest {
        live: stage.domain.live,
        margins: stage.margins.clone(),
        span: stage.writes.iter().find_map(|write| write.span),
        outer,
        lanes,
        scan: scan.map(|(_, forward)| forward),
        values: Vec::new(),
        levels: Vec::new(),
        whiles: Vec::new(),
        carries: Vec::new(),
        stores: Vec::new(),
        faults: Vec::new(),
    };
    expand::values(&mut nest, plan, assignment, stage, options.strict_fp, layout)?;
    let trusted = guards::place(&mut nest, stage.trust);

    for (index, trusted) in trusted.into_iter().enumerate() {
        if let Op::Load(element) = &nest.values[index].op {
            let unsure = (0..element.index.len())
                .filter(|&axis| !is_inside(plan, element, axis, trusted))
                .collect();
            let element = Element {
                unsure,
                pattern: pattern(plan, stage, &nest, element, layout),
                ..element.clone()
            };
            nest.values[index].op = Op::Load(element);
        }
    }
    for index in 0..nest.stores.len() {
        nest.stores[index].0.pattern =
            match pattern(plan, stage, &nest, &nest.stores[index].0, layout) {
                Pattern::Uniform => Pattern::Scattered,
                pattern => pattern,
            };
    }
    Ok(nest)
}

/// Whether a load needs no test along an axis, given the loops that are trusted where it runs.
fn is_inside(plan: &Plan, element: &Element, axis: usize, trusted: DimSet) -> bool {
    let (dim, temporary) = match element.array {
        ArrayId::Table(table) => ((axis == 0).then(|| plan.program.graph[table].source), None),
        ArrayId::Field(field) => {
            (plan.program[field].axes[axis].dim(), plan.temporaries.get(&field))
        }
    };
    match (dim, element.index[axis].base, temporary) {
        // Slots are checked before the call, and a buffer holds its block and margins.
        (None, ..) => true,
        (Some(dim), _, Some(buffer))
            if buffer.storage != Storage::Field && !plan.order.columns.contains(dim) =>
        {
            true
        }
        (_, _, Some(temporary)) if temporary.partial => false,
        (_, Base::Loop(dim), _) => trusted.contains(dim),
        _ => false,
    }
}

fn pattern(plan: &Plan, stage: &Stage, nest: &Nest, element: &Element, layout: &Layout) -> Pattern {
    let unit = super::storage::unit_axis(plan, element.array, layout);
    let axes_at = |level| {
        (0..element.index.len()).filter(move |&axis| nest.level(element.index[axis]) == level)
    };
    // The one axis that a level's loop moves along, if it moves by single steps.
    let stepped = |level| match axes_at(level).collect::<Vec<_>>()[..] {
        [axis] if matches!(element.index[axis].base, Base::Loop(_)) => Some(axis),
        _ => None,
    };
    match stepped(nest.innermost()) {
        None if axes_at(nest.innermost()).next().is_none() => Pattern::Uniform,
        Some(axis) if Some(axis) == unit => Pattern::Contiguous,
        Some(_)
            if (nest.scan.is_some() || stage.transposes)
                && unit.is_some()
                && stepped(nest.outer.len()) == unit =>
        {
            Pattern::Columns
        }
        _ => Pattern::Scattered,
    }
}
