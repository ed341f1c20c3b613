//! Where the arrays in a loop's state are needed, and what their operations read.

use super::Pass;
use crate::extents::halo::Halos;
use crate::extents::{Demand, Extent, Region, Route};
use crate::graph::{ArrayOp, DimSet, LoopId, LoopKind, Node, NodeId};
use crate::program::Range;

impl Pass<'_> {
    pub(super) fn array(
        &mut self,
        op: ArrayOp,
        operands: &[NodeId],
        demand: &Demand,
        halos: &Option<Halos>,
    ) {
        let regions = || demand.regions().iter().cloned();
        let certain = match op {
            // Its loop has passed on what is needed.
            ArrayOp::Initial => return,
            ArrayOp::Contents => {
                let mut regions = Vec::from_iter(regions());
                if let Node::Result(id, _) = self.graph()[operands[0]]
                    && let LoopKind::Scan { axis, column: Some((start, stop)), .. } =
                        self.graph()[id].kind
                {
                    let column =
                        Extent { range: Range { dim: axis, start, stop }, route: Route::Direct };
                    regions.iter_mut().for_each(|region| region.set(column.clone()));
                }
                return self.read_inside(operands[0], regions, halos);
            }
            ArrayOp::Update if !self.graph().is(operands[1], true) => 2,
            ArrayOp::Update | ArrayOp::Element => operands.len(),
        };
        let (certain, guarded) = operands.split_at(certain);
        certain.iter().for_each(|&operand| self.read(operand, regions(), halos));
        guarded.iter().for_each(|&it| self.read(it, regions().map(Region::uncertain), halos));
    }

    /// Needs all initial elements of a loop's own arrays, wherever a result of the loop is read. For
    /// a `while_` that has such arrays, returns where it runs.
    pub(super) fn initial_elements(
        &mut self,
        id: LoopId,
        demand: &Demand,
        halos: &Option<Halos>,
    ) -> Option<Demand> {
        let (arrays, axis) = (self.graph().own_arrays(id), self.graph()[id].axis());
        if arrays.is_empty() {
            return None;
        }
        let along: DimSet = axis.into_iter().collect();
        let (points, windows) = self.within_windows(demand, along);
        for (_, array, operands) in arrays {
            let (graph, mut elements) = (&mut self.program.graph, Demand::default());
            let ranges = graph[array].ranges.clone();
            for region in &points {
                let all = Region::of(graph, &ranges, region.live);
                let mut region =
                    Region { live: all.live, ..region.clone().projected(region.dims() - along) };
                all.extents.into_iter().for_each(|extent| region.set(extent));
                elements.add(region, graph);
            }
            let mut halos = halos.clone();
            for halos in halos.iter_mut() {
                ranges.iter().for_each(|range| halos.set_dynamic(range.dim));
            }
            operands.iter().for_each(|&it| self.read(it, elements.regions().to_vec(), &halos));
            self.found.elements.insert(array, elements);
        }
        axis.is_none().then(|| {
            let mut bounded = Demand::default();
            points.into_iter().for_each(|region| bounded.add(region, self.graph()));
            self.found.partial.extend((!windows.is_empty()).then_some((id, windows)));
            self.found.scans.insert(id, bounded.clone());
            bounded
        })
    }
}
