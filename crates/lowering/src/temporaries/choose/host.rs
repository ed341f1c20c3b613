//! Lets a stage of outputs step the scan that it reads, so that the results need no buffer.

use super::{Chooser, Use, Uses};
use crate::Target;
use crate::extents::Region;
use crate::graph::{DimId, LoopId, LoopKind, NodeId};
use crate::position::{Base, Coordinate, Jump};
use crate::temporaries::{Inferred, Temporaries};

impl Chooser<'_, '_> {
    /// Makes a reader the stage of a scan that steps on `domain`, if one can be.
    pub(super) fn host(&mut self, id: LoopId, domain: &Region, uses: &Uses) -> Option<usize> {
        let LoopKind::Scan { axis, .. } = self.graph()[id].kind else { return None };
        let planner = &self.planner;
        // With levels contiguous, a CPU's vectors run along them in the outputs' own loop, and not in a scan.
        if *planner.policy != Temporaries::Auto
            || planner.target == Target::Cpu && planner.order.innermost(domain.dims()) == Some(axis)
            || self.outputs_collide()
        {
            return None;
        }
        let readers = || uses.all.iter().map(|at| at.stage);
        let index = readers().find(|&index| self.can_host(index, id, axis, domain, uses))?;
        let others = readers().filter(|&other| other != index);
        let rank = others.map(|other| self.stages[other].rank + 1).max().unwrap_or(0);
        self.stages[index].rank = rank;

        let (stage, graph) = (&mut self.stages[index].stage, &mut self.planner.program.graph);
        let own = stage.domain.clone();
        stage.scan = Some(id);
        let is_checked = |read: &Region| {
            (read.certain && read.direct() == own.dims())
                && read.ranges().eq(own.ranges())
                && graph.entail([own.live], read.live)
        };
        if own.ranges().eq(domain.ranges())
            && self.demands.scans[&id].regions().iter().any(is_checked)
        {
            return Some(index);
        }
        stage.inferred = Inferred::default();
        stage.column = Some(domain.clone());
        stage.domain = own.hull(domain, graph);
        stage.writes.iter_mut().for_each(|write| write.domain = Some(own.clone()));
        Some(index)
    }

    /// Whether a stage writes outputs in a scan's own columns, and needs nothing from the stages
    /// that may come after a scan.
    fn can_host(
        &mut self,
        index: usize,
        id: LoopId,
        axis: DimId,
        domain: &Region,
        uses: &Uses,
    ) -> bool {
        let (host, dims) = (&self.stages[index], domain.dims());
        let own = &host.stage.domain;
        let is_here = |at: &Use| at.stage != index || at.position.is_here(dims);
        let fits = (host.rank, host.stage.scan, own.dims()) == (0, None, dims)
            && own.ranges().zip(domain.ranges()).all(|(a, b)| a == b || a.dim == axis)
            && uses.all.iter().all(is_here)
            && !host.stage.reads.keys().any(|field| self.planner.temporaries.contains_key(field));
        let Some(steps) = self.demands.scans.get(&id).filter(|_| fits) else { return false };

        // Wherever the scan is needed and the stage's ranges hold points, the stage must run.
        let graph = &mut self.planner.program.graph;
        let always = graph.constant(true);
        let nonempty = Region::of(graph, &Vec::from_iter(own.ranges()), always).live;
        steps.regions().iter().all(|read| graph.entail([read.live, nonempty], own.live))
    }

    /// The one level at which other stages read a member of their host's scan, if there is one.
    pub(super) fn only_level<'u>(
        &self,
        host: usize,
        uses: impl IntoIterator<Item = &'u Use>,
    ) -> Option<NodeId> {
        let graph = self.graph();
        let LoopKind::Scan { axis, .. } = graph[self.stages[host].stage.scan?].kind else {
            return None;
        };
        let level = |at: &Use| match at.position.coordinate(axis) {
            Coordinate { base: Base::Computed(jump), offset: 0 } => match self.jumps[jump] {
                (Jump::By(level), from, _) if from == Coordinate::at(Base::Zero) => Some(level),
                _ => None,
            },
            _ => None,
        };
        let mut levels = uses.into_iter().filter(|at| at.stage != host).map(level);
        let first = levels.next()??;
        (graph.facts(first).scalar && levels.all(|level| level == Some(first))).then_some(first)
    }

    /// Whether two of the statement's writes may hit one element, so that their order matters.
    fn outputs_collide(&self) -> bool {
        let planner = &self.planner;
        let writes = self.stages.iter().flat_map(|ranked| &ranked.stage.writes);
        let outputs = writes.filter(|write| !planner.temporaries.contains_key(&write.field));
        let mut fields: Vec<_> = outputs
            .flat_map(|write| planner.layout.aliases(&planner.program, write.field))
            .map(|(field, _)| field)
            .collect();
        fields.sort_unstable();
        fields.windows(2).any(|pair| pair[0] == pair[1])
    }
}
