//! Walks a statement from its outputs to its inputs, and decides for each function whether its
//! readers evaluate it or a stage stores it. By then all its readers are settled, so the number
//! of its evaluations is exact.

mod arrays;
mod decide;
mod host;
mod store;
mod windows;

use indexmap::IndexSet;
use itir::Diagnostic;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::cost::Costs;
use super::hazards::Ranked;
use super::{Inferred, Margins, Planner, Reach, Stage, Write, WriteKind, donate};
use crate::edges::Edges;
use crate::extents::{Demands, Region};
use crate::graph::{ArrayOp, DimSet, FieldId, Graph, Node, NodeId, StateArrayId, distances};
use crate::live::{Live, roots};
use crate::position::{Base, Coordinate, Jump, Position};
use crate::program::{Range, Store};
use windows::Windows;

/// The most evaluations of nodes, at different positions, in one statement.
const EVALUATIONS: usize = 4_000_000;

/// The stages of a statement, outputs first, and what an [`Assignment`](super::Assignment) keeps.
pub(super) struct Choice {
    pub(super) stages: Vec<Ranked>,
    pub(super) stored: FxHashMap<NodeId, FieldId>,
    pub(super) arrays: FxHashMap<StateArrayId, FieldId>,
    pub(super) evaluated: IndexSet<NodeId, FxBuildHasher>,
}

pub(super) fn stages(
    planner: &mut Planner<'_>,
    stores: &[Store],
    live: &Live,
    demands: &Demands,
    edges: &Edges,
) -> Result<Choice, Diagnostic> {
    let mut chooser = Chooser {
        reading: live.dependants(&planner.program.graph, |graph, node| {
            matches!(graph[node], Node::Read(..) | Node::Result(..) | Node::At(..))
        }),
        shifting: live.dependants(&planner.program.graph, |graph, node| matches!(graph[node], Node::At(..))),
        jumping: live.dependants(&planner.program.graph, |graph, node| {
            matches!(&graph[node], Node::At(_, path) if distances(path).any(|by| !graph.facts(by).scalar))
        }),
        arrays: donate::outputs(planner, stores, live, demands),
        windows: Windows::of(planner, stores, live, demands),
        costs: Costs::new(planner.machine.cycles, edges),
        edges,
        planner,
        demands,
        stages: Vec::new(),
        sizes: Vec::new(),
        shared: FxHashMap::default(),
        uses: FxHashMap::default(),
        jumps: IndexSet::default(),
        stored: FxHashMap::default(),
        evaluated: IndexSet::default(),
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
    let Chooser { stages, stored, arrays, evaluated, .. } = chooser;
    Ok(Choice { stages, stored, arrays, evaluated })
}

/// An evaluation of a node by a stage.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Use {
    stage: usize,
    position: Position<usize>,
    /// Whether it happens only at the edges of the stage.
    is_rare: bool,
}

#[derive(Default)]
struct Uses {
    all: IndexSet<Use, FxBuildHasher>,
    /// Whether some are behind a per-point offset.
    anywhere: bool,
    /// Whether some are behind a shift.
    shifted: bool,
}

/// What tells the end of one jump from another: its start, and where its distance is evaluated.
type Landing = (Jump, Coordinate<usize>, Option<Position<usize>>);

/// What stages must have in common to be one loop nest.
type Shape = (usize, usize, Region, Margins, Inferred);

struct Chooser<'a, 'p> {
    planner: &'a mut Planner<'p>,
    demands: &'a Demands,
    /// The nodes that read an array or a shifted value; the others are never worth storing.
    reading: FxHashSet<NodeId>,
    /// The nodes that read a shifted value, and those that do so at a run-time offset. Each copy of
    /// one copies that value at yet another position.
    shifting: FxHashSet<NodeId>,
    jumping: FxHashSet<NodeId>,
    windows: Windows,
    stages: Vec<Ranked>,
    /// The nodes that each stage evaluates so far.
    sizes: Vec<usize>,
    shared: FxHashMap<Shape, usize>,
    uses: FxHashMap<NodeId, Uses>,
    jumps: IndexSet<Landing, FxBuildHasher>,
    stored: FxHashMap<NodeId, FieldId>,
    /// The memory of each array so far. At first it has the donated outputs.
    arrays: FxHashMap<StateArrayId, FieldId>,
    evaluated: IndexSet<NodeId, FxBuildHasher>,
    edges: &'a Edges,
    costs: Costs<'a>,
}

impl Chooser<'_, '_> {
    fn output(&mut self, order: usize, store: &Store) {
        let mut domain =
            Region::of(&mut self.planner.program.graph, &store.domain, store.condition);
        if self.graph().is(domain.live, false) {
            return;
        }
        let components = self.planner.order.components;
        let ranges = store.domain.iter().filter(|range| components.contains(range.dim));
        let component = Vec::from_iter(ranges.map(|range| (range.dim, range.start)));
        domain = domain.clone().projected(domain.dims() - components);
        let mut kind = WriteKind::Store;
        if let Node::Array(_, array, _) = self.graph()[store.value]
            && self.arrays.get(&array) == Some(&store.field)
        {
            let dims = domain.dims() - self.graph()[array].axes();
            (domain, kind) = (domain.projected(dims), WriteKind::FaultOnly);
        }
        let aliases = self.planner.layout.aliases(&self.planner.program, store.field);
        let collides = |write: &Write| {
            aliases.iter().any(|&(field, _)| {
                field == write.field && (field != store.field || write.slot == store.slot)
            })
        };
        let after = self.stages.iter().rposition(|ranked| ranked.stage.writes.iter().any(collides));
        let fits = |&index: &usize| self.stages[index].stage.domain == domain;
        // A nest stores in order, so the components of one field can share it.
        let first =
            after.map_or(0, |index| index + usize::from(component.is_empty() || aliases.len() > 1));
        let index = (first..self.stages.len()).find(fits);
        let index = index.unwrap_or_else(|| self.add_stage(0, 0, Stage::exact(domain)));
        let Store { field, slot, value, ref fault, span, .. } = *store;
        let write = Write {
            slot,
            component,
            fault: fault.clone(),
            order,
            kind,
            ..Write::new(field, value, span)
        };
        self.stages[index].stage.writes.push(write);
        let here = self.here(index);
        roots(store).for_each(|root| self.pass_on(root, &here));
    }

    /// Settles a node, or all the results of a loop, and returns how often it is evaluated.
    fn visit(&mut self, group: &[NodeId]) -> usize {
        let mut uses = Uses::default();
        let mut members = Vec::new();
        for &node in group {
            let Some(own) = self.uses.remove(&node) else { continue };
            if self.demands.regions(node).is_empty() {
                continue;
            }
            self.evaluated.insert(node);
            members.push((node, own.all.clone()));
            uses.all.extend(own.all);
            uses.anywhere |= own.anywhere;
            uses.shifted |= own.shifted;
        }
        let Some(&(node, _)) = members.first() else { return 0 };
        let usual = FxHashSet::from_iter(uses.all.iter().filter(|at| !at.is_rare).cloned());
        uses.all.retain(|at| !at.is_rare || !usual.contains(&Use { is_rare: false, ..at.clone() }));
        // Storing behind a run-time offset computes far more points than are read, so it serves only
        // to stop copies from multiplying.
        let multiplies = uses.all.len() > self.planner.machine.most_copies
            || uses.all.len() > 1 && self.jumping.contains(&node) && !self.graph().is_scan(node);
        let unbounded = uses.anywhere && !multiplies
            || members.iter().any(|&(member, _)| !self.is_bounded(member, multiplies));
        if let Some((storage, reason)) = self.decide(node, &uses, unbounded) {
            let index = self.store(&members, &uses, unbounded, storage, reason);
            uses = self.here(index);
        }
        self.evaluate(node, &uses);
        uses.all.len()
    }

    fn evaluate(&mut self, node: NodeId, uses: &Uses) {
        uses.all.iter().for_each(|at| self.sizes[at.stage] += 1);
        match self.graph()[node].clone() {
            Node::Read(field, _) => self.note_reads(field, &uses.all),
            // The stage that fills its array evaluates its operands.
            Node::Array(ArrayOp::Initial, ..) => {}
            Node::At(of, path) => {
                distances(&path).for_each(|distance| self.pass_on(distance, uses));
                let anywhere = uses.anywhere
                    || distances(&path).any(|distance| !self.graph().facts(distance).scalar);
                let moved = |at: &Use| {
                    let position = at.position.follow(&path, self, |this, jump, from| {
                        let origin = matches!(jump, Jump::By(_)).then(|| at.position.clone());
                        this.jumps.insert_full((jump, from, origin)).0
                    });
                    Use { position, ..*at }
                };
                let all = uses.all.iter().map(moved).collect();
                self.pass_on(of, &Uses { all, anywhere, shifted: true });
            }
            _ => {
                let rare = self.edges.rare_branch(self.graph(), node);
                for operand in self.graph().operands(node) {
                    let all = uses.all.iter().map(|at| Use {
                        is_rare: at.is_rare || Some(operand) == rare,
                        ..at.clone()
                    });
                    self.pass_on(
                        operand,
                        &Uses { all: all.collect(), anywhere: uses.anywhere, shifted: false },
                    );
                }
            }
        }
    }

    fn note_reads<'u>(&mut self, field: FieldId, uses: impl IntoIterator<Item = &'u Use>) {
        for at in uses {
            let reach = self.reach(at, self.planner.program[field].dims());
            if self.is_outside(at) {
                self.stages[at.stage].stage.note_read_outside(field, reach);
            } else {
                self.stages[at.stage].stage.note_read(field, reach);
            }
        }
    }

    /// Whether a use is shifted along some dimension by at least the width of its stage.
    fn is_outside(&self, at: &Use) -> bool {
        let stage = &self.stages[at.stage].stage;
        let is_past = |range: Range| {
            let Coordinate { base, offset } = at.position.coordinate(range.dim);
            let width = self.graph().width(range);
            base == Base::Loop(range.dim) && width.is_some_and(|w| w <= i64::from(offset).abs())
        };
        stage.margins.is_empty() && stage.domain.ranges().any(is_past)
    }

    /// How far a use of a function over `dims` is from where its stage is.
    fn reach(&self, at: &Use, dims: DimSet) -> Reach {
        let (stage, dims) = (&self.stages[at.stage].stage, dims - self.planner.order.components);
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
        Uses {
            all: [Use { stage, position, is_rare: false }].into_iter().collect(),
            ..Uses::default()
        }
    }

    fn pass_on(&mut self, node: NodeId, uses: &Uses) {
        let facts = self.planner.program.graph.facts(node);
        if !facts.scalar {
            let known = self.uses.entry(node).or_default();
            known.all.extend(
                uses.all
                    .iter()
                    .map(|at| Use { position: at.position.restricted(facts.dims), ..*at }),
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
