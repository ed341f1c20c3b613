//! Finds the outputs that a loop can update in place.
//!
//! An array in a loop's state is copied into a temporary first, and out of it afterwards. If it
//! starts as an output that the statement does not otherwise read, and ends in the same output, then
//! that output is *donated*: it is the loop's memory, and both copies are saved. A loop that changes
//! one of 23 tracers then touches only that one.

use rustc_hash::FxHashMap;

use super::Planner;
use crate::extents::{Demands, Region, Route};
use crate::graph::{ArrayOp, DimSet, FieldId, Graph, Node, StateArrayId};
use crate::live::{Live, roots};
use crate::program::Store;

/// The donated output of each array that has one.
pub(super) fn outputs(
    planner: &mut Planner<'_>,
    stores: &[Store],
    live: &Live,
    demands: &Demands,
) -> FxHashMap<StateArrayId, FieldId> {
    let graph = &planner.program.graph;
    if graph.array_axes().is_empty() {
        return FxHashMap::default();
    }
    let (mut reads, mut writes) =
        (FxHashMap::<_, usize>::default(), FxHashMap::<_, usize>::default());
    let operands = live.groups(graph).into_iter().flat_map(|group| graph.operands(group[0]));
    for operand in operands.chain(stores.iter().flat_map(roots)) {
        if let Node::Read(field, _) = graph[operand] {
            *reads.entry(field).or_default() += 1;
        }
    }
    stores.iter().for_each(|store| *writes.entry(store.field).or_default() += 1);
    let is_alone = |&&Store { field, .. }: &&Store| {
        (reads.get(&field), writes[&field]) == (Some(&1), 1)
            && planner.layout.aliases(&planner.program, field).len() == 1
            && !planner.order.transposes(field)
    };
    let candidates = Vec::from_iter(stores.iter().filter(is_alone));
    let graph = &mut planner.program.graph;
    let donated = |store: &Store| Some((array_of(graph, store, demands)?, store.field));
    candidates.into_iter().filter_map(donated).collect()
}

/// The array that starts as a store's field and ends as its value, if that is needed only where the
/// store writes.
fn array_of(graph: &mut Graph, store: &Store, demands: &Demands) -> Option<StateArrayId> {
    let Node::Array(ArrayOp::Contents, array, ref last) = graph[store.value] else { return None };
    let Node::Result(id, member) = graph[last[0]] else { return None };
    let [init] = graph.operands(graph[id].init[member as usize])[..] else { return None };
    // The fault of a donated output is evaluated once for the whole array.
    let mut faults = store.fault.iter().map(|fault| graph.facts(fault.site).dims);
    if faults.any(|dims| graph[array].axes().iter().any(|axis| dims.contains(axis))) {
        return None;
    }
    let written = Region::of(graph, &store.domain, store.condition);
    let is_written = |region: &Region, dims: DimSet| {
        let is_inside = |dim| match (region.extent(dim), written.extent(dim)) {
            (Some(read), Some(all)) if read.route == Route::Direct => {
                graph.at_most(all.range.start, read.range.start)
                    && graph.at_most(read.range.stop, all.range.stop)
            }
            _ => false,
        };
        dims.iter().all(is_inside) && graph.entail([region.live], store.condition)
    };
    let mut regions =
        demands.elements.get(&array)?.regions().iter().chain(demands.regions(store.value));
    (graph[init] == Node::Read(store.field, None)
        && graph[array].ranges.iter().all(|range| store.domain.contains(range))
        && regions.all(|region| is_written(region, region.dims() | written.dims())))
    .then_some(array)
}
