//! Gives a stored function its temporary, and the stage that computes it.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::{Chooser, Use, Uses};
use crate::extents::{Region, Route, hull};
use crate::graph::{DimSet, LoopKind, Node, NodeId};
use crate::temporaries::hazards::Ranked;
use crate::temporaries::{Inferred, Margins, Reach, Reason, Stage, Storage, Temporary, Write};

impl Chooser<'_, '_> {
    /// Gives functions a temporary each and a stage that writes them, and returns the stage.
    pub(super) fn store(
        &mut self,
        members: &[(NodeId, IndexSet<Use, FxBuildHasher>)],
        uses: &Uses,
        unbounded: bool,
        storage: Storage,
        reason: Reason,
    ) -> usize {
        let first = members[0].0;
        let owner = match self.graph()[first] {
            Node::Result(id, _)
                if self.graph().is_scan(first) || self.graph().owns_arrays(first) =>
            {
                Some(id)
            }
            _ => None,
        };
        let scan = owner.filter(|&id| self.graph()[id].axis().is_some());
        let is_partial = owner.is_some_and(|id| match self.graph()[id].kind {
            LoopKind::Scan { column, .. } => column.is_some(),
            LoopKind::While { .. } => self.demands.partial.contains_key(&id),
        });
        let copied = match self.graph()[first] {
            Node::Read(field, _) => Some(field),
            _ => None,
        };
        let whole = copied.filter(|_| unbounded).map(|field| self.planner.program.bounds(field));
        let alone = owner.is_some() || copied.is_some();
        let mut regions: Vec<Region> = match owner {
            None if whole.is_some() => whole.iter().cloned().collect(),
            Some(id) => {
                self.demands.scans.get(&id).map_or(&[][..], |steps| steps.regions()).to_vec()
            }
            None => {
                members.iter().flat_map(|(node, _)| self.demands.regions(*node)).cloned().collect()
            }
        };
        let has_arrays = self.graph().owns_arrays(first);
        let windows = if has_arrays {
            Vec::new()
        } else {
            self.clamp(&mut regions, owner.is_none() && !unbounded)
        };
        let (domain, mut inferred) = self.cover(&regions, self.graph().facts(first).dims);
        if whole.is_some() {
            // The call checks no range of a field that is read only at run-time offsets.
            inferred.inside = DimSet::EMPTY;
        }
        let margins = match &storage {
            Storage::Block(margins) => margins.clone(),
            Storage::Field => Margins::default(),
        };

        let dims = domain.dims();
        let horizontal = self.planner.horizontal(dims);
        let level = |at: &Use| {
            let near = self.cluster(at).1 == horizontal && self.reach(at, dims) != Reach::Far;
            self.stages[at.stage].level + usize::from(storage == Storage::Field && !near)
        };
        let level = uses.all.iter().map(level).max().unwrap_or_default();
        let rank = |at: &Use| {
            let Ranked { rank, stage, .. } = &self.stages[at.stage];
            let joins = !alone
                && reason != Reason::Size
                && stage.scan.is_none()
                && at.position.is_here(dims)
                && (&stage.domain, &stage.margins, stage.inferred) == (&domain, &margins, inferred)
                && self.shared.get(&(level, *rank, domain.clone(), margins.clone(), inferred))
                    == Some(&at.stage);
            rank + usize::from(!joins)
        };
        let rank = uses
            .all
            .iter()
            .filter(|at| self.stages[at.stage].level == level)
            .map(rank)
            .max()
            .unwrap_or(1);

        let stage = Stage {
            margins: margins.clone(),
            scan,
            transposes: copied.is_some(),
            ..Stage::new(domain.clone(), inferred)
        };
        let shape = (level, rank, domain.clone(), margins, inferred);
        let may_share = level == 0 && stage.margins.is_empty() && !uses.anywhere && !has_arrays;
        let host = scan.filter(|_| may_share).and_then(|id| self.host(id, &domain, uses));
        let index = match host.or(self.shared.get(&shape).copied().filter(|_| !alone)) {
            Some(index) => index,
            None => self.add_stage(level, rank, stage),
        };
        if !alone {
            self.shared.insert(shape, index);
        }
        if let Some(id) = owner {
            let readers = |version| {
                let own = members.iter().filter(|member| member.0 == version);
                own.flat_map(|(_, uses)| uses).cloned().collect()
            };
            self.store_arrays(id, index, &storage, readers);
        }
        for (value, uses) in members {
            let is_version = self.graph().facts(*value).array.is_some();
            if is_version || uses.iter().all(|at| Some(at.stage) == host) {
                continue;
            }
            let origin = self.graph().origin(*value).clone();
            let name = copied
                .map(|field| &self.planner.program[field].name)
                .or(origin.names.first())
                .cloned();
            let name = name.as_deref().unwrap_or(if scan.is_some() { "scan" } else { "tmp" });
            let temporary = Temporary {
                domain: domain.clone(),
                storage: storage.clone(),
                reason,
                partial: is_partial || whole.is_some(),
                windows: windows.clone(),
            };
            let field = self.planner.add_temporary(name, self.graph().dtype(*value), temporary);
            self.stored.insert(*value, field);
            let column = self.stages[index].stage.column.clone();
            let only_level = host.and_then(|host| self.only_level(host, uses));
            let write =
                Write { only_level, domain: column, ..Write::new(field, *value, origin.span) };
            self.stages[index].stage.writes.push(write);
            self.note_reads(field, uses.iter().filter(|at| at.stage != index));
        }
        index
    }

    /// The box that a stage loops over to cover some regions, and what is proved about it.
    pub(super) fn cover(&mut self, regions: &[Region], dims: DimSet) -> (Region, Inferred) {
        let graph = &mut self.planner.program.graph;
        let (certain, possible): (Vec<&Region>, Vec<&Region>) =
            regions.iter().partition(|region| region.certain);
        let checked = hull(certain.iter().copied(), graph);
        let mut domain = hull(checked.iter().chain(possible), graph)
            .unwrap_or_else(|| Region::nowhere(graph, dims));
        let inside: DimSet =
            match checked.filter(|checked| graph.implies(domain.live, checked.live)) {
                Some(checked) => checked
                    .direct()
                    .iter()
                    .filter(|&dim| checked.extent(dim) == domain.extent(dim))
                    .collect(),
                None => DimSet::EMPTY,
            };
        let dense = inside
            .iter()
            .filter(|&dim| certain.iter().all(|region| region.extent(dim) == domain.extent(dim)))
            .collect();
        domain.certain = false;
        domain.extents.iter_mut().for_each(|extent| extent.route = Route::Unknown);
        (domain, Inferred { inside, dense })
    }
}
