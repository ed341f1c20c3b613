//! Keeps temporaries small behind table rows that may go unread, and so may hold anything.
//!
//! Beyond all arrays and all bounds of `concat_where`, a function has one value at each end of a
//! dimension. So its temporary ends one point after those, and a neighbour farther out is read at
//! that point. With 10 vertices and an entry of 50,000, vertex 10 is computed and read for it.

use rustc_hash::FxHashSet;

use super::Chooser;
use crate::extents::{Demands, Extent, Region, Route};
use crate::graph::{DimId, DimSet, Graph, Node, NodeId, Step};
use crate::live::Live;
use crate::program::{Range, Store};
use crate::temporaries::Planner;

/// The dimensions along which a statement's temporaries are cut short.
pub(super) struct Windows(Vec<Window>);

struct Window {
    range: Range,
    /// The nodes that use the index itself, and so keep changing. All of them describe faults.
    indexed: FxHashSet<NodeId>,
}

impl Windows {
    pub(super) fn of(
        planner: &mut Planner<'_>,
        stores: &[Store],
        live: &Live,
        demands: &Demands,
    ) -> Windows {
        let graph = &planner.program.graph;
        let (mut unchecked, mut shifted) = (DimSet::EMPTY, DimSet::EMPTY);
        for &node in &live.order {
            match graph[node] {
                Node::Read(field, _) if !planner.order.transposes(field) => continue,
                Node::At(_, ref path) => shifted |= shifted_dims(graph, path),
                _ => {}
            }
            for region in demands.regions(node) {
                let extents = region.extents.iter().filter(|extent| !is_checked(region, extent));
                unchecked |= extents.map(|extent| extent.range.dim).collect();
            }
        }
        let dims = planner.horizontal(unchecked - shifted);
        let window = |dim: DimId| {
            let graph = &planner.program.graph;
            let indexed = live.dependants(graph, |graph, node| graph[node] == Node::Index(dim));
            let levels_off = !stores.iter().any(|store| indexed.contains(&store.value))
                && !indexed.iter().any(|&node| graph.is_scan(node));
            levels_off.then(|| Window { range: planner.program.window(dim, live), indexed })
        };
        Windows(dims.iter().filter_map(window).collect())
    }

    fn along(&self, dim: DimId) -> Option<&Window> {
        self.0.iter().find(|window| window.range.dim == dim)
    }
}

impl Chooser<'_, '_> {
    /// Whether a temporary of a reasonable size serves all reads of a node.
    pub(super) fn is_bounded(&self, node: NodeId) -> bool {
        let is_bounded = |region: &Region, extent: &Extent| match extent.route {
            Route::Direct => true,
            Route::Anywhere => false,
            _ => match self.windows.along(extent.range.dim) {
                Some(window) => !window.indexed.contains(&node),
                None => region.certain,
            },
        };
        let regions = self.demands.regions(node);
        regions.iter().all(|region| region.extents.iter().all(|extent| is_bounded(region, extent)))
    }

    /// Moves the points that tables lead to into their windows, and returns the windows in use.
    pub(super) fn clamp(&mut self, regions: &mut [Region]) -> Vec<Range> {
        let (graph, mut used) = (&mut self.planner.program.graph, Vec::new());
        for extent in regions.iter_mut().flat_map(|region| &mut region.extents) {
            let applies = self.planner.clamps && extent.route != Route::Direct;
            let Some(window) = self.windows.along(extent.range.dim).filter(|_| applies) else {
                continue;
            };
            let (Range { start, stop, .. }, range) = (window.range, &mut extent.range);
            let (second, last) = (graph.moved(start, 1), graph.moved(stop, -1));
            let (first, end) = (graph.least(range.start, last), graph.greatest(range.stop, second));
            (range.start, range.stop) = (graph.greatest(first, start), graph.least(end, stop));
            if !used.contains(&window.range) {
                used.push(window.range);
            }
        }
        used
    }
}

/// Whether every entry that an extent's range comes from is in use.
fn is_checked(region: &Region, extent: &Extent) -> bool {
    match &extent.route {
        Route::Direct => true,
        Route::Via(hop) => region.certain && hop.rows.route == Route::Direct,
        Route::Unknown | Route::Anywhere => false,
    }
}

/// The dimensions that a path leaves or enters other than through a table.
fn shifted_dims(graph: &Graph, path: &[Step]) -> DimSet {
    let shifts = path.iter().filter(|step| !matches!(step, Step::Neighbor { .. }));
    let ends = shifts.map(|&step| graph.ends(step));
    ends.flat_map(|(from, to)| from.into_iter().chain([to])).collect()
}
