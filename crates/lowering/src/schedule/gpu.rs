//! The schedule for a GPU, where a kernel is one launch and a thread owns one horizontal point.
//!
//! Loops run in the order of a CPU with contiguous levels, so what does not vary along a column
//! stays in registers. Memory is laid out the other way round, so that a warp's accesses coalesce.

use itir::Diagnostic;
use rustc_hash::FxHashSet;

use super::fuse::{Group, Stages};
use super::nest;
use crate::Options;
use crate::graph::FieldId;
use crate::layout::Layout;
use crate::loops::{Kernel, Storage};
use crate::program::Home;
use crate::temporaries::{Plan, Reach, Stage, Write};

/// The threads of a block along one horizontal dimension, or along two.
const THREADS: [&[i64]; 2] = [&[128], &[4, 32]];

/// The launches of a group: one if it has a scan, and otherwise as few as let columns be cut.
pub(super) fn kernels(
    plan: &mut Plan,
    group: &Group<'_>,
    options: &Options,
    layout: &Layout,
) -> Result<Vec<Kernel>, Diagnostic> {
    let scans = group.stages.iter().any(|(_, stage)| stage.scan.is_some());
    let launches = if scans { vec![&group.stages[..]] } else { cut(plan, &group.stages, layout) };
    let launch = |stages| {
        let mut kernel = nest::kernel(plan, group.dims, stages, options, layout)?;
        // A thread loops over any further horizontal dimensions.
        kernel.blocks.drain(..kernel.blocks.len().saturating_sub(THREADS.len()));
        let threads = THREADS[kernel.blocks.len().saturating_sub(1)];
        kernel.blocks.iter_mut().zip(threads).for_each(|(block, &length)| block.1 = length);
        let has_levels = (kernel.nests.iter().filter_map(|nest| nest.lanes))
            .any(|range| plan.order.columns.contains(range.dim));
        kernel.strip = (has_levels && !scans).then_some(options.machine.gpu_strip);
        Ok(kernel)
    };
    launches.into_iter().map(launch).collect()
}

/// Makes every temporary a whole field whose contiguous axis is the one that threads run along.
/// A buffer has no margins on a GPU, so its stages already cover the same points as a field's.
pub(super) fn place_temporaries(plan: &mut Plan) {
    plan.temporaries.values_mut().for_each(|temporary| temporary.storage = Storage::Field);
    let columns = plan.order.columns;
    for field in &mut plan.program.fields {
        if !matches!(field.home, Home::Argument(_)) {
            field.axes.sort_by_key(|axis| !axis.dim().is_some_and(|dim| columns.contains(dim)));
        }
    }
}

/// Cuts stages into runs in which nothing is both written and read at another point.
fn cut<'s, 'a>(plan: &Plan, mut stages: &'s Stages<'a>, layout: &Layout) -> Vec<&'s Stages<'a>> {
    let mut runs = Vec::new();
    while !stages.is_empty() {
        let mut written = FxHashSet::<FieldId>::default();
        let mut shifted = FxHashSet::<FieldId>::default();
        let mut collides = |stage: &Stage| {
            let aliases = |write: &Write| layout.aliases(&plan.program, write.field);
            let writes = || stage.writes.iter().flat_map(aliases).map(|(field, _)| field);
            let reads = || {
                let far = stage.reads.iter().filter(|&(_, &reach)| reach > Reach::Point);
                far.map(|(&field, _)| field)
            };
            let collides = writes().any(|field| shifted.contains(&field))
                || reads().any(|field| written.contains(&field));
            written.extend(writes());
            shifted.extend(reads());
            collides
        };
        let length = stages.iter().position(|(_, stage)| collides(stage)).unwrap_or(stages.len());
        let (run, rest) = stages.split_at(length);
        runs.push(run);
        stages = rest;
    }
    runs
}
