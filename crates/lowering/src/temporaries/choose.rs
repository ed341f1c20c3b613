//! Walks a statement from its outputs to its inputs, and decides for each function whether its
//! readers evaluate it or a stage stores it. By then all its readers are settled, so the number
//! of its evaluations is exact.

use indexmap::IndexSet;
use itir::Diagnostic;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::cost::{Costs, Reason, Usage};
use super::hazards::Ranked;
use super::{Margins, Planner, Reach, Stage, Storage, Temporaries, Temporary, Trust, Write};
use crate::extents::{Demands, Region, Route, hull};
use crate::graph::{DimSet, FieldId, Graph, LoopKind, Node, NodeId, distances};
use crate::live::{Live, roots};
use crate::position::{Base, Coordinate, Jump, Position};
use crate::program::Store;

/// The most evaluations of nodes, at different positions, in one statement.
const EVALUATIONS: usize = 4_000_000;
/// The widest margin, on both sides together, that is worth recomputing around each block.
const MARGIN: i64 = 8;
/// A stage is cut when it has this many nodes, which keeps C++ compilers linear.
const STAGE_NODES: usize = 3000;

/// The stages of a statement, outputs first, and what an [`Assignment`](super::Assignment) keeps.
pub(super) struct Choice {
    pub(super) stages: Vec<Ranked>,
    pub(super) stored: FxHashMap<NodeId, FieldId>,
    pub(super) evaluated: IndexSet<NodeId, FxBuildHasher>,
}

pub(super) fn stages(
    planner: &mut Planner<'_>,
    stores: &[Store],
    live: &Live,
    demands: &Demands,
) -> Result<Choice, Diagnostic> {
    let mut chooser = Chooser {
        reading: reading(&planner.program.graph, live),
        planner,
        demands,
        stages: Vec::new(),
        sizes: Vec::new(),
        shared: FxHashMap::default(),
        uses: FxHashMap::default(),
        jumps: IndexSet::default(),
        stored: FxHashMap::default(),
        evaluated: IndexSet::default(),
        costs: Costs::default(),
    };
    stores.iter().enumerate().for_each(|(order, store)| chooser.output(order, store));
    let mut evaluations = 0;
    for group in live.groups(&chooser.planner.program.graph) {
        evaluations += chooser.visit(group);
        if evaluations > EVALUATIONS {
            let message = format!(
                "following the shifts of this statement takes over {EVALUATIONS} evaluations"
            );
            return Err(Diagnostic::new("E0310", message)
                .with_label(stores[0].span, "")
                .with_help("let the compiler choose the temporaries, or split the statement"));
        }
    }
    let Chooser { stages, stored, evaluated, .. } = chooser;
    Ok(Choice { stages, stored, evaluated })
}

/// An evaluation of a node by a stage.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Use {
    stage: usize,
    position: Position<usize>,
}

#[derive(Default)]
struct Uses {
    all: IndexSet<Use, FxBuildHasher>,
    /// Whether some are behind a per-point offset.
    anywhere: bool,
    /// Whether some are behind a shift.
    shifted: bool,
}

/// What stages must have in common to be one loop nest.
type Shape = (usize, usize, Region, Margins, Trust);

struct Chooser<'a, 'p> {
    planner: &'a mut Planner<'p>,
    demands: &'a Demands,
    /// The nodes that read an array; the others are never worth storing.
    reading: FxHashSet<NodeId>,
    stages: Vec<Ranked>,
    /// The nodes that each stage evaluates so far.
    sizes: Vec<usize>,
    shared: FxHashMap<Shape, usize>,
    uses: FxHashMap<NodeId, Uses>,
    jumps: IndexSet<(Jump, Coordinate<usize>, Option<Position<usize>>), FxBuildHasher>,
    stored: FxHashMap<NodeId, FieldId>,
    evaluated: IndexSet<NodeId, FxBuildHasher>,
    costs: Costs,
}

impl Chooser<'_, '_> {
    fn output(&mut self, order: usize, store: &Store) {
        let domain = Region::of(&mut self.planner.program.graph, &store.domain, store.condition);
        if self.graph().is(domain.live, false) {
            return;
        }
        let aliases = self.planner.layout.aliases(&self.planner.program, store.field);
        let collides = |write: &Write| {
            aliases.iter().any(|&(field, _)| {
                field == write.field && (field != store.field || write.slot == store.slot)
            })
        };
        let after = self.stages.iter().rposition(|ranked| ranked.stage.writes.iter().any(collides));
        let fits = |&index: &usize| self.stages[index].stage.domain == domain;
        let index = (after.map_or(0, |index| index + 1)..self.stages.len()).find(fits);
        let index = index.unwrap_or_else(|| self.add_stage(0, 0, Stage::exact(domain)));
        let Store { field, slot, value, ref fault, span, .. } = *store;
        self.stages[index].stage.writes.push(Write {
            field,
            slot,
            value,
            fault: fault.clone(),
            span,
            order,
        });
        let here = self.here(index);
        roots(store).for_each(|root| self.pass_on(root, &here));
    }

    /// Settles a node, or all the results of a loop, and returns how often it is evaluated.
    fn visit(&mut self, group: &[NodeId]) -> usize {
        let mut uses = Uses::default();
        let mut members = Vec::new();
        for &node in group {
            let Some(own) = self.uses.remove(&node) else { continue };
            // Behind a per-point offset, even a branch that no region selects may be selected.
            if self.demands.regions(node).is_empty()
                && (!own.anywhere || is_scan(self.graph(), node))
            {
                continue;
            }
            self.evaluated.insert(node);
            members.push((node, own.all.clone()));
            uses.all.extend(own.all);
            uses.anywhere |= own.anywhere;
            uses.shifted |= own.shifted;
        }
        let Some(&(node, _)) = members.first() else { return 0 };
        if let Some((storage, reason)) = self.decide(node, &uses) {
            let index = self.store(&members, &uses, storage, reason);
            uses = self.here(index);
        }
        self.evaluate(node, &uses);
        uses.all.len()
    }

    fn evaluate(&mut self, node: NodeId, uses: &Uses) {
        uses.all.iter().for_each(|at| self.sizes[at.stage] += 1);
        match self.graph()[node].clone() {
            Node::Read(field, _) => self.note_reads(field, &uses.all),
            Node::At(of, path) => {
                distances(&path).for_each(|distance| self.pass_on(distance, uses));
                let anywhere = uses.anywhere
                    || distances(&path).any(|distance| !self.graph().facts(distance).scalar);
                let moved = |at: &Use| {
                    let position = at.position.follow(&path, self, |this, jump, from| {
                        let origin = matches!(jump, Jump::By(_)).then(|| at.position.clone());
                        this.jumps.insert_full((jump, from, origin)).0
                    });
                    Use { stage: at.stage, position }
                };
                let all = uses.all.iter().map(moved).collect();
                self.pass_on(of, &Uses { all, anywhere, shifted: true });
            }
            _ => {
                let uses = Uses { all: uses.all.clone(), anywhere: uses.anywhere, shifted: false };
                self.graph()
                    .operands(node)
                    .into_iter()
                    .for_each(|operand| self.pass_on(operand, &uses));
            }
        }
    }

    /// Where to store a function, if at all.
    fn decide(&mut self, node: NodeId, uses: &Uses) -> Option<(Storage, Reason)> {
        let graph = &self.planner.program.graph;
        let storage = match self.planner.policy {
            Temporaries::All => Storage::Field,
            _ => self.margins(node, uses).map_or(Storage::Field, Storage::Block),
        };
        if is_scan(graph, node) {
            return Some((storage, Reason::Scan));
        }
        let copy = match graph[node] {
            Node::At(of, _) => {
                !uses.all.iter().any(|at| self.crosses_columns(at))
                    || self.is_translated_load(node, of)
            }
            Node::Read(..) => true,
            _ => false,
        };
        if copy || !graph.facts(node).open.is_empty() || !self.reading.contains(&node) {
            return None;
        }
        let names = &graph.origin(node).names;
        let (stored, reason) = match self.planner.policy {
            _ if uses.anywhere => (false, Reason::RunTimeOffset),
            Temporaries::None => (false, Reason::Policy),
            Temporaries::All => (uses.shifted || !names.is_empty(), Reason::Policy),
            Temporaries::Named(wanted) => {
                (names.iter().any(|name| wanted.contains(name)), Reason::Policy)
            }
            Temporaries::Auto => self.weigh(node, uses, &storage),
        };
        if !stored && uses.all.len() > 1 && !self.graph().origin(node).names.is_empty() {
            self.planner.recomputed.push((node, reason));
        }
        stored.then_some((storage, reason))
    }

    fn weigh(&mut self, node: NodeId, uses: &Uses, storage: &Storage) -> (bool, Reason) {
        let (graph, order) = (&self.planner.program.graph, &self.planner.order);
        let dims = graph.facts(node).dims;
        let loops = |at: &Use| self.stages[at.stage].stage.domain.dims();
        let lanes = order
            .innermost(uses.all.iter().fold(dims, |dims, at| dims | (loops(at) & order.columns)));
        let small = uses.all.iter().all(|at| dims.iter().count() < loops(at).iter().count());
        if !small && matches!(storage, Storage::Block(_)) {
            let work = self.costs.work(graph, node, lanes);
            if uses.all.iter().any(|at| self.crosses_columns(at))
                && (work.loads > 1 || matches!(graph[node], Node::At(..)))
            {
                return (true, Reason::FeedsScan);
            } else if uses.all.iter().any(|at| self.sizes[at.stage] > STAGE_NODES) && work.loads > 2
            {
                return (true, Reason::Size);
            }
        }
        let base = |at: &Use| {
            lanes
                .filter(|&lanes| dims.contains(lanes))
                .map(|lanes| at.position.coordinate(lanes).base)
        };
        let innermost = |at: &Use| order.innermost(loops(at));
        let varies = |at: &&Use| {
            let depends = |(dim, coordinate): (_, Coordinate<usize>)| match coordinate.base {
                Base::Loop(dim) => Some(dim) == innermost(at),
                Base::Computed(_) => innermost(at).is_some_and(|lanes| {
                    order.columns.contains(lanes) == order.columns.contains(dim)
                }),
                Base::Zero => false,
            };
            at.position.coordinates().any(depends)
        };
        let passes: FxHashSet<_> = uses.all.iter().map(|at| self.cluster(at)).collect();
        let usage = Usage {
            evaluations: uses.all.len(),
            scattered: uses
                .all
                .iter()
                .filter(|at| matches!(base(at), Some(Base::Computed(_))))
                .count(),
            hoisted: uses.all.len() - uses.all.iter().filter(varies).count(),
            passes: passes.len(),
            small,
        };
        if usage.evaluations == 1 && usage.scattered == 0 && (usage.hoisted == 1 || !small) {
            return (false, Reason::Policy);
        }
        let (recompute, store) = self.costs.compare(graph, node, lanes, &usage, storage);
        (recompute > store, Reason::Cost { evaluations: usage.evaluations, recompute, store })
    }

    /// The margins of a buffer that would serve all uses, if one would.
    fn margins(&self, node: NodeId, uses: &Uses) -> Option<Margins> {
        let dims = self.planner.horizontal(self.graph().facts(node).dims);
        let cluster = (self.cluster(uses.all.first()?).0, dims);
        if dims.is_empty() || uses.all.iter().any(|at| self.cluster(at) != cluster) {
            return None;
        }
        let margin = |dim| {
            uses.all.iter().try_fold((dim, 0, 0), |(_, low, high): (_, i64, i64), at| {
                let Coordinate { base, offset } = at.position.coordinate(dim);
                let (before, after) = self.stages[at.stage].stage.margins.along(dim);
                let (low, high) =
                    (low.min(before + i64::from(offset)), high.max(after + i64::from(offset)));
                (base == Base::Loop(dim) && high - low <= MARGIN).then_some((dim, low, high))
            })
        };
        dims.iter().map(margin).collect::<Option<Vec<_>>>().map(Margins::new)
    }

    /// Gives functions a temporary each and a stage that writes them, and returns the stage.
    fn store(
        &mut self,
        members: &[(NodeId, IndexSet<Use, FxBuildHasher>)],
        uses: &Uses,
        storage: Storage,
        reason: Reason,
    ) -> usize {
        let first = members[0].0;
        let (scan, stated) = match self.graph()[first] {
            Node::Result(id, _) => match self.graph()[id].kind {
                LoopKind::Scan { column, .. } => (Some(id), column.is_some()),
                LoopKind::While { .. } => (None, false),
            },
            _ => (None, false),
        };
        let regions: Vec<Region> = match scan {
            Some(id) => {
                self.demands.scans.get(&id).map_or(&[][..], |steps| steps.regions()).to_vec()
            }
            None => {
                members.iter().flat_map(|(node, _)| self.demands.regions(*node)).cloned().collect()
            }
        };
        let (domain, trust) = self.cover(regions, first);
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
            let joins = scan.is_none()
                && reason != Reason::Size
                && stage.scan.is_none()
                && at.position.is_here(dims)
                && (&stage.domain, &stage.margins, stage.trust) == (&domain, &margins, trust)
                && self.shared.get(&(level, *rank, domain.clone(), margins.clone(), trust))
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

        let stage = Stage { margins: margins.clone(), scan, ..Stage::new(domain.clone(), trust) };
        let shape = (level, rank, domain.clone(), margins, trust);
        let index = match self.shared.get(&shape).filter(|_| scan.is_none()) {
            Some(&index) => index,
            None => self.add_stage(level, rank, stage),
        };
        if scan.is_none() {
            self.shared.insert(shape, index);
        }
        for (value, uses) in members {
            let origin = self.graph().origin(*value).clone();
            let name = origin
                .names
                .first()
                .map_or(if scan.is_some() { "scan" } else { "tmp" }, |name| name);
            let temporary = Temporary {
                domain: domain.clone(),
                storage: storage.clone(),
                reason,
                partial: stated,
            };
            let field = self.planner.add_temporary(name, self.graph().dtype(*value), temporary);
            self.stored.insert(*value, field);
            self.stages[index].stage.writes.push(Write {
                field,
                slot: None,
                value: *value,
                fault: None,
                span: origin.span,
                order: 0,
            });
            self.note_reads(field, uses.iter().filter(|at| at.stage != index));
        }
        index
    }

    /// The box that a stage loops over to cover some regions, and what is proved about it.
    fn cover(&mut self, mut regions: Vec<Region>, node: NodeId) -> (Region, Trust) {
        let dims = self.graph().facts(node).dims;
        for region in &mut regions {
            let certain = region.certain;
            for extent in region
                .extents
                .iter_mut()
                .filter(|e| !self.planner.order.columns.contains(e.range.dim))
            {
                // Rows that nobody reads may hold anything, and must not size a temporary.
                let checked = match &extent.route {
                    Route::Direct => true,
                    Route::Via(hop) => certain && hop.rows.route == Route::Direct,
                    Route::Unknown => false,
                };
                if !checked && let Some(all) = self.planner.program.span(extent.range.dim) {
                    extent.range.start =
                        self.planner.program.graph.greatest(extent.range.start, all.start);
                    extent.range.stop =
                        self.planner.program.graph.least(extent.range.stop, all.stop);
                }
            }
        }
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
        (domain, Trust { inside, dense })
    }

    fn note_reads<'u>(&mut self, field: FieldId, uses: impl IntoIterator<Item = &'u Use>) {
        for at in uses {
            let reach = self.reach(at, self.planner.program[field].dims());
            self.stages[at.stage].stage.note_read(field, reach);
        }
    }

    /// How far a use of a function over `dims` is from where its stage is.
    fn reach(&self, at: &Use, dims: DimSet) -> Reach {
        let stage = &self.stages[at.stage].stage;
        let (loops, horizontal) = (stage.domain.dims(), self.planner.horizontal(dims));
        if !stage.margins.is_empty()
            || self.planner.horizontal(loops) != horizontal
            || !at.position.is_here(horizontal)
        {
            Reach::Far
        } else if loops == dims && at.position.is_here(dims) {
            Reach::Point
        } else {
            Reach::Column
        }
    }

    /// Whether a use is in a scan whose lanes are columns, though levels are contiguous.
    fn crosses_columns(&self, at: &Use) -> bool {
        let stage = &self.stages[at.stage].stage;
        let lanes = self.planner.order.innermost(stage.domain.dims());
        stage.scan.is_some_and(|id| matches!(self.graph()[id].kind, LoopKind::Scan { axis, .. } if lanes == Some(axis)))
    }

    /// Whether a shifted node is a load that a scan can transpose as it is.
    fn is_translated_load(&self, node: NodeId, of: NodeId) -> bool {
        let graph = self.graph();
        let Node::At(_, path) = &graph[node] else { return false };
        let translates = |step| {
            matches!(step, &crate::graph::Step::Move { by: crate::graph::Distance::Static(_), .. })
        };
        path.iter().all(translates) && (matches!(graph[of], Node::Read(..)) || is_scan(graph, of))
    }

    fn cluster(&self, at: &Use) -> (usize, DimSet) {
        let Ranked { level, stage, .. } = &self.stages[at.stage];
        (*level, self.planner.horizontal(stage.domain.dims()))
    }

    fn add_stage(&mut self, level: usize, rank: usize, stage: Stage) -> usize {
        self.stages.push(Ranked { level, rank, stage });
        self.sizes.push(0);
        self.stages.len() - 1
    }

    fn here(&self, stage: usize) -> Uses {
        let position = Position::here(self.stages[stage].stage.domain.dims());
        Uses { all: [Use { stage, position }].into_iter().collect(), ..Uses::default() }
    }

    fn pass_on(&mut self, node: NodeId, uses: &Uses) {
        let facts = self.planner.program.graph.facts(node);
        if !facts.scalar {
            let known = self.uses.entry(node).or_default();
            known.all.extend(
                uses.all.iter().map(|at| Use {
                    stage: at.stage,
                    position: at.position.restricted(facts.dims),
                }),
            );
            known.anywhere |= uses.anywhere;
            known.shifted |= uses.shifted;
        }
    }

    fn graph(&self) -> &Graph {
        &self.planner.program.graph
    }
}

impl AsRef<Graph> for Chooser<'_, '_> {
    fn as_ref(&self) -> &Graph {
        self.graph()
    }
}

fn is_scan(graph: &Graph, node: NodeId) -> bool {
    matches!(graph[node], Node::Result(id, _) if matches!(graph[id].kind, LoopKind::Scan { .. }))
}

/// The nodes that a field or a scan enters.
fn reading(graph: &Graph, live: &Live) -> FxHashSet<NodeId> {
    let mut reading = FxHashSet::default();
    for &node in live.order.iter().rev() {
        if matches!(graph[node], Node::Read(..) | Node::Result(..))
            || graph.operands(node).iter().any(|a| reading.contains(a))
        {
            reading.insert(node);
        }
    }
    reading
}
