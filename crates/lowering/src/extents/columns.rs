//! States the columns that extent inference finds for scans.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::{Demands, Region};
use crate::graph::{LoopId, Node};
use crate::live::Live;
use crate::program::Inlined;
use crate::rewrite::{Rewrite, for_each_assignment};

/// The same program with the column of each scan stated, so that it no longer depends on who
/// reads the scan.
pub fn fix_columns(program: &Inlined) -> Inlined {
    let mut fixed = program.clone();
    for_each_assignment(&mut fixed, |program, stores| {
        let live = Live::of(&program.graph, stores);
        let demands = Demands::of(program, stores, &live);
        let mut rewrite = Rewrite::new(&demands.columns);
        stores.iter_mut().for_each(|store| rewrite.store(&mut program.graph, store));
    });
    fixed
}

/// States one column for all copies of a scan's application, around all that is read from any of them.
/// `originals` leads from each copy to the first. Returns each loop that was rebuilt, and the new one.
///
/// The inliner makes such copies when it evaluates a lifted stencil for each neighbour. If one
/// neighbour is then read a level higher, the others must start their sums at that level too.
pub(crate) fn share_columns(
    program: &mut Inlined,
    originals: &FxHashMap<LoopId, LoopId>,
) -> Vec<(LoopId, LoopId)> {
    let mut rebuilt = Vec::new();
    for_each_assignment(program, |program, stores| {
        let live = Live::of(&program.graph, stores);
        let mut applications = IndexMap::<LoopId, Vec<LoopId>>::new();
        for &node in live.order.iter().filter(|&&node| program.graph.is_unstated_scan(node)) {
            let Node::Result(id, _) = program.graph[node] else { continue };
            let copies = applications.entry(*originals.get(&id).unwrap_or(&id)).or_default();
            copies.extend(Some(id).filter(|id| !copies.contains(id)));
        }
        applications.retain(|_, copies| copies.len() > 1);
        if applications.is_empty() {
            return;
        }
        // A wider column reads more of the scans before it, so each round settles one application.
        let mut demands = Demands::of(program, stores, &live);
        for _ in 0..applications.len() {
            let mut shared = FxHashMap::<LoopId, Region>::default();
            for copies in applications.values() {
                let levels = copies.iter().filter_map(|id| demands.levels.get(id));
                if let Some(all) = super::hull(levels, &mut program.graph) {
                    shared.extend(copies.iter().map(|&id| (id, all.clone())));
                }
            }
            let last = std::mem::take(&mut demands.columns);
            demands = Demands::with_levels(program, stores, &live, shared);
            if demands.columns == last {
                break;
            }
        }
        demands.columns.retain(|id, _| applications.contains_key(originals.get(id).unwrap_or(id)));
        let mut rewrite = Rewrite::new(&demands.columns);
        stores.iter_mut().for_each(|store| rewrite.store(&mut program.graph, store));
        rebuilt.extend(rewrite.rebuilt_loops());
    });
    rebuilt
}
