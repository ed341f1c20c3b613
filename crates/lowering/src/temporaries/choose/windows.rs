//! Keeps temporaries small behind run-time offsets, and behind table rows that may go unread. Both
//! may lead anywhere.
//!
//! Beyond all arrays and all bounds of `concat_where`, a function has one value at each end of a
//! dimension. So its temporary ends one point after those, and an index farther out is read at that
//! point. With 10 vertices and an entry of 50,000, vertex 10 is computed and read for it.

mod far;

use rustc_hash::FxHashSet;

use super::Chooser;
use crate::extents::{Demands, Extent, Region, Route};
use crate::graph::{DimId, DimSet, Graph, Node, NodeId, Step};
use crate::live::{Live, essential};
use crate::program::{Range, Store};
use crate::temporaries::Planner;

/// The dimensions along which a statement's temporaries are cut short.
pub(super) struct Windows {
    /// Those that tables lead along, and those that run-time offsets do.
    tables: Vec<Window>,
    offsets: Vec<Window>,
    /// The statement's [`essential`] nodes.
    essential: FxHashSet<NodeId>,
}

struct Window {
    range: Range,
    /// The nodes that keep changing beyond it, as the index itself does.
    changing: FxHashSet<NodeId>,
}

impl Windows {
    pub(super) fn of(
        planner: &mut Planner<'_>,
        stores: &[Store],
        live: &Live,
        demands: &Demands,
    ) -> Windows {
        let graph = &planner.program.graph;
        let [mut unchecked, mut shifted, mut unbounded] = [DimSet::EMPTY; 3];
        for &node in &live.order {
            match graph[node] {
                Node::Read(field, _) if !planner.order.transposes(field) => continue,
                Node::At(_, ref path) => shifted |= shifted_dims(graph, path),
                _ => {}
            }
            for region in demands.regions(node) {
                let extents = region.extents.iter().filter(|extent| !is_checked(region, extent));
                unchecked |= extents.map(|extent| extent.range.dim).collect();
                unbounded |= region.unbounded();
            }
        }
        let (dims, essential) = (planner.horizontal(unchecked - shifted), essential(graph, stores));
        let window = |dim: DimId| {
            let graph = &planner.program.graph;
            let mut indexed = live.dependants(graph, |graph, node| graph[node] == Node::Index(dim));
            if !essential.iter().any(|&node| graph[node] == Node::Index(dim)) {
                indexed.retain(|node| !essential.contains(node));
            }
            let levels_off = !stores.iter().any(|store| indexed.contains(&store.value))
                && !indexed.iter().any(|&node| graph.is_scan(node) && essential.contains(&node));
            levels_off
                .then(|| Window { range: planner.program.window(dim, live), changing: indexed })
        };
        let tables = dims.iter().filter_map(window).collect();
        let window = |dim: DimId| {
            let (changing, margin) = far::changing(&planner.program.graph, live, dim);
            let Range { start, stop, .. } = planner.program.window(dim, live);
            let graph = &mut planner.program.graph;
            let range =
                Range { dim, start: graph.moved(start, -margin), stop: graph.moved(stop, margin) };
            Window { range, changing }
        };
        let offsets = (unbounded & shifted).iter().map(window).collect();
        Windows { tables, offsets, essential }
    }

    fn along(&self, extent: &Extent) -> Option<&Window> {
        let offsets = self.offsets.iter().filter(|_| extent.route == Route::Anywhere);
        self.tables.iter().chain(offsets).find(|window| window.range.dim == extent.range.dim)
    }
}

impl Chooser<'_, '_> {
    /// Whether a temporary of a reasonable size serves all reads of a node. If it `must` be stored,
    /// that may be on a whole window, and a message may name the end of that for an index beyond it.
    pub(super) fn is_bounded(&self, node: NodeId, must: bool) -> bool {
        let must = must && self.planner.clamps;
        let is_detail = must && !self.windows.essential.contains(&node);
        let is_bounded =
            |region: &Region, extent: &Extent| match (&extent.route, self.windows.along(extent)) {
                (Route::Direct, _) => true,
                (Route::Anywhere, _) if !must => false,
                (_, Some(window)) => is_detail || !window.changing.contains(&node),
                (route, None) => region.certain && *route != Route::Anywhere,
            };
        let regions = self.demands.regions(node);
        regions.iter().all(|region| region.extents.iter().all(|extent| is_bounded(region, extent)))
    }

    /// Moves the points that tables and offsets lead to into their windows, and returns the windows in use.
    /// Run-time offsets count if the function is `bounded`; otherwise it is a scan, whose regions
    /// have their ends already.
    pub(super) fn clamp(&mut self, regions: &mut [Region], bounded: bool) -> Vec<Range> {
        let (graph, mut used) = (&mut self.planner.program.graph, Vec::new());
        for extent in regions.iter_mut().flat_map(|region| &mut region.extents) {
            let applies = self.planner.clamps && extent.route != Route::Direct;
            let Some(window) = self.windows.along(extent).filter(|_| applies) else { continue };
            if extent.route == Route::Anywhere && bounded {
                *extent = Extent { range: window.range, route: Route::Unknown };
            } else if !self.windows.tables.iter().any(|it| it.range == window.range) {
                continue;
            }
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
