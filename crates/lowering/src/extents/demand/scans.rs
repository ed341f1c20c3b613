//! Finds where a scan has to run, given where it is read.

use rustc_hash::FxHashSet;

use super::Pass;
use crate::extents::{Demand, Extent, Region, Route, hull};
use crate::graph::{DimId, DimSet, Graph, LoopId, NodeId};
use crate::live::Live;
use crate::program::Range;

/// The scans of a statement that state no column, and the nodes that depend on them.
pub(super) fn readers_of_unstated(graph: &Graph, live: &Live) -> FxHashSet<NodeId> {
    let mut found = FxHashSet::default();
    for &node in live.order.iter().rev() {
        let reads_one = || graph.operands(node).iter().any(|it| found.contains(it));
        if graph.is_unstated_scan(node) || !found.is_empty() && reads_one() {
            found.insert(node);
        }
    }
    found
}

impl Pass<'_> {
    /// Decides a scan's column. Returns where its initial state is evaluated, and where its body
    /// is.
    pub(super) fn scan(
        &mut self,
        id: LoopId,
        axis: DimId,
        forward: bool,
        stated: Option<(NodeId, NodeId)>,
        demand: &Demand,
    ) -> [Demand; 2] {
        let reads = demand.regions();
        let unbounded = reads.iter().fold(DimSet::EMPTY, |dims, read| dims | read.unbounded());
        let column = match stated {
            Some((start, stop)) => Range { dim: axis, start, stop },
            None => self.column(id, axis, reads),
        };
        let (bounded, mut partial) = self.within_windows(demand, DimSet::of(axis));

        let graph = &mut self.program.graph;
        let is_inside = |levels: &Extent| {
            graph.at_most(column.start, levels.range.start)
                && graph.at_most(levels.range.stop, column.stop)
        };
        let may_leave = unbounded.contains(axis)
            || stated.is_some()
                && !reads.iter().filter_map(|read| read.extent(axis)).all(is_inside);
        partial.extend((may_leave && self.unpadded.contains(&id)).then_some(column));
        if !partial.is_empty() {
            self.found.partial.insert(id, partial);
        }
        self.found.columns.insert(id, column);

        let nonempty = match stated.is_some() || unbounded.contains(axis) {
            true => graph.nonempty(column.start, column.stop),
            false => graph.constant(true),
        };
        let first_level = match forward {
            true => Range { stop: graph.moved(column.start, 1), ..column },
            false => Range { start: graph.moved(column.stop, -1), ..column },
        };
        [first_level, column].map(|range| {
            let mut levels = Demand::default();
            for read in &bounded {
                let mut region = Region { live: graph.both(read.live, nonempty), ..read.clone() };
                region.set(Extent { range, route: Route::Direct });
                levels.add(region, graph);
            }
            levels
        })
    }

    /// The regions of a demand, with a [window](crate::Inlined::window) along each dimension but
    /// `except` where they are unbounded. Also returns those windows.
    pub(super) fn within_windows(
        &mut self,
        demand: &Demand,
        except: DimSet,
    ) -> (Vec<Region>, Vec<Range>) {
        let mut regions = demand.regions().to_vec();
        let unbounded = regions.iter().fold(DimSet::EMPTY, |dims, read| dims | read.unbounded());
        let windows = (unbounded - except).iter().map(|dim| self.program.window(dim, self.live));
        let windows = Vec::from_iter(windows);
        for &range in &windows {
            let regions = regions.iter_mut().filter(|it| it.unbounded().contains(range.dim));
            regions.for_each(|region| region.set(Extent { range, route: Route::Anywhere }));
        }
        (regions, windows)
    }

    /// The least range that holds the levels of these reads. A read at a variable K offset counts
    /// as a read of all the levels that the statement writes.
    fn column(&mut self, id: LoopId, axis: DimId, reads: &[Region]) -> Range {
        let (graph, along) = (&mut self.program.graph, DimSet::of(axis));
        let written = (self.stores.iter())
            .map(|store| Region::of(graph, &store.domain, store.condition).projected(along));
        let written: Vec<Region> = written.filter(|region| region.dims() == along).collect();
        let is_anywhere = |read: &Region| read.unbounded().contains(axis);
        let shared = self.found.levels.remove(&id);
        let mut levels = Vec::from_iter(shared.clone());
        for read in reads {
            if !is_anywhere(read) {
                levels.push(read.clone().projected(along));
            } else if let Some(all) = hull(&written, graph) {
                levels.push(Region { live: graph.both(read.live, all.live), ..all });
            }
        }
        let all = hull(&levels, graph).unwrap_or_else(|| Region::nowhere(graph, along));
        self.found.levels.insert(id, all.clone());
        // A read at a run-time offset may happen though no level is written.
        match shared.is_some() || reads.iter().any(is_anywhere) {
            true => all.settled(graph)[0],
            false => all.extents[0].range,
        }
    }
}
