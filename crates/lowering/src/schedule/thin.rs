//! Joins passes over corners and edges into one.
//!
//! A halo's corner is filled by dozens of statements of a few columns each, and each reads what the
//! one before has written in other columns. Blocks of columns would need a barrier between any two.
//! Blocks of levels need none, and there are enough of those for the threads.

use super::blocks::keep_to_their_level;
use crate::Options;
use crate::extents::{Region, hull};
use crate::layout::Layout;
use crate::loops::Kernel;
use crate::program::Range;
use crate::temporaries::Plan;

/// Consecutive kernels, with each run of thin ones as one.
pub(super) fn joined(
    plan: &mut Plan,
    kernels: Vec<Kernel>,
    options: &Options,
    layout: &Layout,
) -> Vec<Kernel> {
    let mut runs = Vec::<Vec<Kernel>>::new();
    for kernel in kernels {
        let levels = |kernel: &Kernel| thin_levels(plan, kernel, options).map(|range| range.dim);
        let joins = |run: &&mut Vec<Kernel>| {
            let nests = run.iter().chain([&kernel]).flat_map(|kernel| &kernel.nests);
            let is_shared = |&dim: &_| {
                levels(&run[0]) == Some(dim) && run.len() < options.machine.most_thin_passes
            };
            levels(&kernel)
                .filter(is_shared)
                .is_some_and(|dim| keep_to_their_level(nests, dim, plan, layout))
        };
        match runs.last_mut().filter(joins) {
            Some(run) => run.push(kernel),
            None => runs.push(vec![kernel]),
        }
    }
    runs.into_iter().map(|run| join(plan, run, options)).collect()
}

/// The levels of a pass over planes that is narrow along some dimension, and has no buffers.
fn thin_levels(plan: &Plan, kernel: &Kernel, options: &Options) -> Option<Range> {
    let (&(levels, _), horizontal) = kernel.blocks.split_last()?;
    let is_narrow = |&(range, _): &(Range, i64)| {
        plan.program.graph.width(range).is_some_and(|width| width <= options.machine.widest_margin)
    };
    let is_thin = kernel.buffers.is_empty() && horizontal.iter().any(is_narrow);
    (is_thin && plan.order.columns.contains(levels.dim)).then_some(levels)
}

fn join(plan: &mut Plan, mut run: Vec<Kernel>, options: &Options) -> Kernel {
    if run.len() == 1 {
        return run.remove(0);
    }
    let graph = &mut plan.program.graph;
    let levels = |kernel: &Kernel| {
        Region::of(graph, &[kernel.blocks[kernel.blocks.len() - 1].0], kernel.live)
    };
    let all = hull(&Vec::from_iter(run.iter().map(levels)), graph);
    let blocks = all
        .iter()
        .flat_map(Region::ranges)
        .map(|range| (range, options.machine.blocks.rows))
        .collect();
    let live = all.map_or_else(|| graph.constant(false), |all| all.live);
    Kernel {
        live,
        blocks,
        strip: None,
        buffers: Vec::new(),
        nests: run.into_iter().flat_map(|it| it.nests).collect(),
    }
}
