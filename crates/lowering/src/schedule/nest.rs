//! Turns a group of stages into a kernel: its buffers, and each stage's loops.

use indexmap::IndexSet;
use itir::Diagnostic;

use super::blocks::{self, Pass};
use super::expand::{self, EdgeTests, Known};
use super::fuse::Stages;
use super::{edges, guards};
use crate::graph::{DimId, DimSet, LoopKind};
use crate::layout::Layout;
use crate::loops::{ArrayId, Base, Bounds, Element, Kernel, Nest, Op, Storage, ValueId};
use crate::program::Range;
use crate::temporaries::{Assignment, Plan, Stage};
use crate::{Options, Target};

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
    let buffers = written().filter(|&field| is_buffer(field)).map(ArrayId::Field);
    let buffers = Vec::from_iter(IndexSet::<_>::from_iter(buffers));
    let expand = |plan: &mut Plan, single: DimSet| {
        let mut nests = Vec::new();
        for &(assignment, stage) in stages {
            let nest = |plan: &mut Plan, stage: &Stage, known| {
                nest(plan, assignment, stage, known, single, options, layout)
            };
            nests.extend(edges::nests(plan, stage, options, nest)?);
        }
        nests.retain(|nest| nest.writes().next().is_some() || !nest.faults.is_empty());
        Ok::<_, Diagnostic>(nests)
    };
    let mut nests = expand(plan, DimSet::EMPTY)?;
    let pass = Pass { horizontal, stages, buffers: &buffers, nests: &nests };
    let (live, blocks) = blocks::of(plan, &pass, options, layout);
    // The blocks follow from the nests, and may then call for another order of their loops.
    let single: DimSet =
        blocks.iter().filter(|block| block.1 == 1).map(|block| block.0.dim).collect();
    let is_ordered = |nest: &Nest| nest.outer.is_sorted_by_key(|it| !single.contains(it.dim));
    if options.target == Target::Cpu && !nests.iter().all(is_ordered) {
        nests = expand(plan, single)?;
    }
    Ok(Kernel { live, blocks, strip: None, buffers, nests })
}

/// The loops along which a block has a `single` index go outermost.
fn nest(
    plan: &mut Plan,
    assignment: &Assignment,
    stage: &Stage,
    known: Known,
    single: DimSet,
    options: &Options,
    layout: &Layout,
) -> Result<(Nest, EdgeTests), Diagnostic> {
    let scan = stage.scan.and_then(|id| match plan.program.graph[id].kind {
        LoopKind::Scan { axis, forward, .. } => Some((axis, forward)),
        LoopKind::While { .. } => None,
    });
    let mut axis = scan.map(|(axis, _)| axis);
    let mut dims = plan.order.sorted(stage.domain.dims() - axis.into_iter().collect());
    let range = |dim: DimId| stage.domain.extent(dim).map(|extent| extent.range);
    let lanes = axis.take_if(|_| options.target == Target::Cuda).or_else(|| dims.pop());
    let lanes = lanes.and_then(range);
    dims.sort_by_key(|&dim| !single.contains(dim));
    let outer: Vec<Range> = dims.into_iter().chain(axis).filter_map(range).collect();
    let mut nest = Nest {
        live: stage.domain.live,
        margins: stage.margins.clone(),
        span: stage.writes.iter().find_map(|write| write.span),
        outer,
        lanes,
        scan: scan.map(|(_, forward)| forward),
        values: Vec::new(),
        interior: None,
        most_lanes: known.edge_width.or_else(|| plan.program.graph.width(lanes?)),
        edge_operations: 0,
        transposes: stage.transposes,
        depths: Vec::new(),
        whiles: Vec::new(),
        carries: Vec::new(),
        stores: Vec::new(),
        versions: Vec::new(),
        faults: Vec::new(),
    };
    let tests = expand::values(&mut nest, plan, assignment, stage, known, options, layout)?;
    if !layout.has_overlaps() {
        drop_idle_stores(&mut nest);
    }
    let proven = guards::place(&mut nest, stage.inferred, &options.machine);
    for (index, proven) in proven.into_iter().enumerate() {
        let (Op::Load(element) | Op::Update(element, ..)) = &nest.values[index].op else {
            continue;
        };
        // Extent inference does not count the accesses to an array in the state of a loop.
        let proven = if element.version.is_some() { DimSet::EMPTY } else { proven };
        let axes = 0..element.index.len();
        let found = axes.map(|axis| bounds(plan, &nest, element, axis, proven)).collect();
        if let Op::Load(element) | Op::Update(element, ..) = &mut nest.values[index].op {
            element.bounds = found;
        }
    }
    Ok((nest, tests))
}

/// Removes the only store to an array if it puts back what was loaded from the same element.
fn drop_idle_stores(nest: &mut Nest) {
    let is_idle = |(target, value): &(Element, ValueId)| {
        matches!(&nest[*value].op, Op::Load(source) if source == target)
            && nest.writes().filter(|other| other.array == target.array).count() == 1
    };
    nest.stores = nest.stores.iter().filter(|store| !is_idle(store)).cloned().collect();
}

/// What is known of a load along an axis, given the loops along which extent inference counted it.
fn bounds(plan: &Plan, nest: &Nest, element: &Element, axis: usize, proven: DimSet) -> Bounds {
    let (dim, temporary) = match element.array {
        ArrayId::Table(table) => ((axis == 0).then(|| plan.program.graph[table].source), None),
        ArrayId::Field(field) => {
            (plan.program[field].axes[axis].dim(), plan.temporaries.get(&field))
        }
    };
    let is_partial = temporary.is_some_and(|temporary| temporary.partial);
    match (dim, element.index[axis].base, temporary) {
        // Slots are checked before the call, and a buffer holds its block and margins.
        (None, ..) => Bounds::Always,
        (Some(dim), _, Some(buffer))
            if buffer.storage != Storage::Field && !plan.order.columns.contains(dim) =>
        {
            Bounds::Always
        }
        (_, Base::Loop(dim), _) if proven.contains(dim) && !is_partial => Bounds::Inferred,
        (_, Base::Computed(index), _)
            if let Op::Clamp(_, field, along) = nest[index].op
                && (ArrayId::Field(field), along) == (element.array, axis)
                && element.index[axis].offset == 0 =>
        {
            Bounds::Clamped
        }
        _ => Bounds::Unknown,
    }
}
