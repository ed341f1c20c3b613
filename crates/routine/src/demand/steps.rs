//! The columns where each assignment of a flat routine has to run.
//!
//! The steps become a dependence graph, whose nodes are the assignments and the values that
//! variables hold between them. Its extents are horizontal, and take the domain to be large.
//!
//! In a sweep, a read at another level may see an assignment that is written further down. These
//! loop-carried reads would close cycles, so they are kept apart from the graph, and the analysis
//! is repeated until their extents stop growing.

use std::collections::BTreeMap;

use itir::{Diagnostic, Span, index_type};
use rustc_hash::FxHashMap;

use super::{Need, propagate, widen};
use crate::extent::{Extent, Size, domain};
use crate::flat::{
    Assign, Flat, FormulaId, Guard, Read, Step, Sweep, VariableId, While, assignments, formulas,
};
use crate::{Axis, Conventions, Region};

/// Fills in the extent of each assignment.
///
/// # Errors
///
/// If a recurrence reads its own neighbours, so that no halo is wide enough.
pub(crate) fn infer_extents(flat: &mut Flat) -> Result<(), Diagnostic> {
    let mut graph = Dependences::new(flat);
    graph.add_steps(&flat.steps);
    let extents = graph.solve()?;
    let found = Vec::from_iter(graph.assignments.iter().map(|node| extents.get(node).copied()));
    record(&mut flat.steps, &mut found.into_iter());
    Ok(())
}

index_type! {
    /// A node comes after those that it reads.
    struct NodeId;
}

struct Dependences<'a> {
    flat: &'a Flat,
    /// For each node, what it reads.
    nodes: Vec<Vec<Edge<'a>>>,
    /// The nodes that run on the whole domain, whether or not anything reads them.
    roots: Vec<NodeId>,
    /// The node of each assignment, in the order of the text.
    assignments: Vec<NodeId>,
    /// The node of each local's current value. An argument has none, because it is assigned on
    /// the domain wherever it is read.
    values: FxHashMap<VariableId, NodeId>,
    /// The sweep whose steps are being added.
    sweep: Option<OpenSweep<'a>>,
    recurrences: Vec<Recurrence<'a>>,
}

/// A read of a node, and how its extent follows from that of the reader.
struct Edge<'a>(NodeId, Access<'a>);

/// A read at an offset, by a statement that runs only inside some regions.
#[derive(Clone, Default)]
struct Access<'a> {
    regions: Vec<&'a Region>,
    offset: [i32; 3],
}

struct OpenSweep<'a> {
    depth: usize,
    /// Whether even a read at the current level may see what was assigned at another.
    carries_all: bool,
    /// The loop-carried reads so far, each with its reader.
    carried: Vec<(NodeId, VariableId, Access<'a>)>,
}

/// The loop-carried reads of one sweep, which lead to the values at the end of its body.
struct Recurrence<'a> {
    edges: Vec<(NodeId, Edge<'a>)>,
    /// Extents that still grow after this many rounds grow without end.
    rounds: usize,
    span: Option<Span>,
}

impl<'a> Dependences<'a> {
    fn new(flat: &'a Flat) -> Self {
        let (nodes, roots, assignments, values, sweep, recurrences) = Default::default();
        Dependences { flat, nodes, roots, assignments, values, sweep, recurrences }
    }

    fn add_steps(&mut self, steps: impl IntoIterator<Item = &'a Step>) {
        for step in steps {
            match step {
                Step::Assign(assign) => self.add_assignment(assign),
                Step::While(repeat) => self.add_while(repeat),
                Step::Sweep(sweep) => self.add_sweep(sweep),
            }
        }
    }

    fn add_assignment(&mut self, assign: &'a Assign) {
        let node = self.add_reader(assign.formulas(), &assign.guards);
        self.assignments.push(node);
        self.roots.extend(self.always_runs(assign).then_some(node));
        let variable = assign.target.variable;
        if self.flat[variable].home.is_none() {
            // The old value stays needed, since an assignment may leave some points alone.
            let old = self.values.insert(variable, NodeId::new(self.nodes.len()));
            self.nodes.push(old.into_iter().chain([node]).map(Edge::pointwise).collect());
        }
    }

    /// Any variable of a `while` may feed any other at the same point, so one node stands for all
    /// of their values after the loop.
    fn add_while(&mut self, repeat: &'a While) {
        self.add_steps(&repeat.body);
        let conditions = repeat.guards.iter().map(|guard| guard.condition);
        let node = self.add_reader(conditions.chain([repeat.condition]), &repeat.guards);
        let body = assignments(&repeat.body);
        self.roots.extend(body.iter().any(|assign| self.always_runs(assign)).then_some(node));
        for assign in body {
            if let Some(value) = self.values.get_mut(&assign.target.variable)
                && *value != node
            {
                self.nodes[node.index()].push(Edge::pointwise(std::mem::replace(value, node)));
            }
        }
    }

    fn add_sweep(&mut self, sweep: &'a Sweep) {
        let (flat, body) = (self.flat, assignments(sweep.steps()));
        // A callee's locals are whole fields, so they pass on what they read at any level.
        let is_indirect = |read: &Read| flat[read.variable].depth > sweep.depth;
        let carries_all = body.iter().any(|assign| assign.target.is_vertical())
            || (flat.reads(formulas(sweep.steps())).iter())
                .any(|read| is_indirect(read) && read.is_vertical());
        self.sweep = Some(OpenSweep { depth: sweep.depth, carries_all, carried: Vec::new() });
        self.add_steps(sweep.steps());
        let carried = self.sweep.take().into_iter().flat_map(|sweep| sweep.carried);
        // GTScript runs a statement only where those written after it read its target.
        if flat.conventions != Conventions::Gtscript {
            let edges = carried.filter_map(|(reader, variable, access)| {
                Some((reader, Edge(*self.values.get(&variable)?, access)))
            });
            let (edges, rounds) = (edges.collect(), body.len() + 2);
            self.recurrences.push(Recurrence { edges, rounds, span: sweep.span });
        }
    }

    /// Adds a node that evaluates some formulas under some guards.
    fn add_reader(
        &mut self,
        formulas: impl IntoIterator<Item = FormulaId>,
        guards: &'a [Guard],
    ) -> NodeId {
        let (flat, node, mut edges) = (self.flat, NodeId::new(self.nodes.len()), Vec::new());
        let regions = Vec::from_iter(flat.regions(guards));
        for read in flat.reads(formulas) {
            let access = Access { regions: regions.clone(), offset: read.offset };
            let has_levels = flat[read.variable].axes.contains(Axis::K);
            if let Some(sweep) = &mut self.sweep
                && (sweep.carries_all || read.is_vertical() || !has_levels)
            {
                sweep.carried.push((node, read.variable, access.clone()));
            }
            edges.extend(self.values.get(&read.variable).map(|&value| Edge(value, access)));
        }
        self.nodes.push(edges);
        node
    }

    /// Whether an assignment is to an argument, or to a variable that a sweep assigns level by
    /// level.
    fn always_runs(&self, assign: &Assign) -> bool {
        let variable = &self.flat[assign.target.variable];
        variable.home.is_some()
            || self.sweep.as_ref().is_some_and(|sweep| variable.depth <= sweep.depth)
    }

    fn solve(&self) -> Result<FxHashMap<NodeId, Extent>, Diagnostic> {
        let columns = domain(Size::Large).with(Axis::K, Extent::EVERYWHERE);
        let mut carried = vec![BTreeMap::new(); self.recurrences.len()];
        let mut rounds = vec![0; self.recurrences.len()];
        loop {
            let assumed = carried.iter().flatten().map(|(&node, &extent)| (node, Some(extent)));
            let roots = self.roots.iter().map(|&root| (root, Some(columns))).chain(assumed);
            let extents = propagate(roots, |node, extent| {
                self.nodes[node.index()].iter().map(|edge| edge.need(extent)).collect()
            });
            let mut last_grown = None;
            for (index, recurrence) in self.recurrences.iter().enumerate() {
                let edges = recurrence.edges.iter();
                let needs =
                    edges.filter_map(|(reader, edge)| Some(edge.need(*extents.get(reader)?)));
                let before = carried[index].clone();
                widen(&mut carried[index], needs);
                last_grown = last_grown.max((carried[index] != before).then_some(index));
            }
            // A sweep also grows with those after it, so only the last one can be to blame.
            let Some(index) = last_grown else { return Ok(extents) };
            rounds[index] += 1;
            if rounds[index] == self.recurrences[index].rounds {
                return Err(unbounded_halo(self.recurrences[index].span));
            }
        }
    }
}

impl Edge<'_> {
    fn pointwise(node: NodeId) -> Self {
        Edge(node, Access::default())
    }

    /// Where the node is read, if its reader runs on `extent`.
    fn need(&self, extent: Extent) -> Need<NodeId> {
        let Edge(node, Access { regions, offset }) = self;
        let inside =
            regions.iter().try_fold(extent, |extent, region| extent.within(region, Size::Large));
        (*node, inside.map(|extent| extent.shifted(*offset).with(Axis::K, Extent::EVERYWHERE)))
    }
}

/// Hands out extents to the assignments, in the order of the text.
fn record(steps: &mut [Step], extents: &mut impl Iterator<Item = Option<Extent>>) {
    for step in steps {
        match step {
            Step::Assign(assign) => assign.extent = extents.next().flatten(),
            Step::While(repeat) => record(&mut repeat.body, extents),
            Step::Sweep(sweep) => {
                sweep.sections.iter_mut().for_each(|(_, steps)| record(steps, extents))
            }
        }
    }
}

fn unbounded_halo(span: Option<Span>) -> Diagnostic {
    Diagnostic::new("E0610", "this recurrence needs a wider halo with every level")
        .with_label(span, "a local here depends on its own neighbours at an earlier level")
        .with_help("keep it in a field that is passed in, whose halo holds the boundary values")
}
