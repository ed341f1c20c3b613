//! Orders the reads and updates of the [arrays in a loop's state](crate::graph::StateArray), so
//! that all versions of one can share its memory.
//!
//! The versions that lead from the start of a step to its end form a chain. Each is *overwritten* by
//! the next, which is an update or an inner loop, so its reads must come before that. In
//! `{update(a, i, 0), element(a, j)}` the read is therefore computed first. A version outside the
//! chain is never stored, and a read of it compares indices instead.

use itir::Diagnostic;
use itir::limits::deep;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::graph::{ArrayOp, Graph, LoopId, LoopKind, Node, NodeId};
use crate::live::Live;

/// The order of one statement's reads and updates.
#[derive(Default)]
pub(crate) struct Order {
    /// The versions that memory holds at some time.
    stored: FxHashSet<NodeId>,
    /// For each update or inner loop, the reads and the loops with reads that it waits for.
    waits: FxHashMap<Task, Vec<NodeId>>,
}

/// A node, or all the results of a loop.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Task {
    Node(NodeId),
    Loop(LoopId),
}

impl Task {
    fn of(graph: &Graph, node: NodeId) -> Task {
        if let Node::Result(id, _) = graph[node] { Task::Loop(id) } else { Task::Node(node) }
    }
}

impl Order {
    /// # Errors
    ///
    /// If two versions of an array are needed at the same time.
    pub(crate) fn of(graph: &Graph, live: &Live) -> Result<Order, Diagnostic> {
        let mut order = Order::default();
        if graph.array_axes().is_empty() {
            return Ok(order);
        }
        let (mut results, mut successors) = (FxHashMap::default(), FxHashMap::default());
        for &node in &live.order {
            if let Node::Result(id, _) = graph[node]
                && results.insert(id, node).is_none()
            {
                order.follow_chains(graph, id, &mut successors)?;
            }
        }
        for &node in live.order.iter().rev() {
            let Node::Array(ArrayOp::Element, _, operands) = &graph[node] else { continue };
            let (mut version, mut reader) = (operands[0], node);
            while !order.is_stored(version) {
                let Node::Array(ArrayOp::Update, _, operands) = &graph[version] else {
                    return Err(two_versions(graph, node));
                };
                version = operands[0];
            }
            // An inner loop is opened after those around it, so it has a greater id.
            let own = graph.facts(version).open.last();
            while let Some(inner) = graph.facts(reader).open.iter().find(|&id| Some(id) > own) {
                reader = results[inner];
            }
            if let Some(&successor) = successors.get(&version) {
                order.waits.entry(Task::of(graph, successor)).or_default().push(reader);
            }
        }
        let mut finished = FxHashMap::default();
        live.order.iter().rev().try_for_each(|&node| order.visit(graph, node, &mut finished))?;
        Ok(order)
    }

    pub(crate) fn is_stored(&self, version: NodeId) -> bool {
        self.stored.contains(&version)
    }

    /// What must be computed before an update or a loop, besides its operands.
    pub(crate) fn waits(&self, graph: &Graph, node: NodeId) -> &[NodeId] {
        self.waits.get(&Task::of(graph, node)).map_or(&[], Vec::as_slice)
    }

    /// Follows each array of a loop from the end of a step back to its start, and notes which
    /// version overwrites which.
    fn follow_chains(
        &mut self,
        graph: &Graph,
        id: LoopId,
        successors: &mut FxHashMap<NodeId, NodeId>,
    ) -> Result<(), Diagnostic> {
        let members = (0..).zip(&graph[id].next);
        for (member, &last) in members.filter(|(_, next)| graph.facts(**next).array.is_some()) {
            let mut version = last;
            self.stored.insert(version);
            while graph[version] != Node::State(id, member) {
                let previous = match &graph[version] {
                    Node::Array(ArrayOp::Update, _, operands) => operands[0],
                    &Node::Result(inner, member) => graph[inner].init[member as usize],
                    _ => return Err(two_versions(graph, last)),
                };
                if successors.insert(previous, version).is_some() {
                    return Err(two_versions(graph, version));
                }
                self.stored.insert(previous);
                version = previous;
            }
        }
        // The test that ends a `while_` must change nothing.
        let LoopKind::While { condition } = graph[id].kind else { return Ok(()) };
        let (mut pending, mut seen) = (vec![condition], FxHashSet::default());
        while let Some(node) = pending.pop() {
            if !graph.facts(node).open.contains(&id) || !seen.insert(node) {
                continue;
            } else if self.is_stored(node) && !matches!(graph[node], Node::State(..)) {
                return Err(two_versions(graph, node));
            }
            pending.extend(graph.operands(node));
        }
        Ok(())
    }

    /// Fails if a node waits for something that needs it.
    fn visit(
        &self,
        graph: &Graph,
        node: NodeId,
        finished: &mut FxHashMap<Task, bool>,
    ) -> Result<(), Diagnostic> {
        let task = Task::of(graph, node);
        match finished.get(&task) {
            Some(true) => return Ok(()),
            Some(false) => return Err(two_versions(graph, node)),
            None => finished.insert(task, false),
        };
        for &needed in graph.operands(node).iter().chain(self.waits(graph, node)) {
            deep(|| self.visit(graph, needed, finished))?;
        }
        finished.insert(task, true);
        Ok(())
    }
}

fn two_versions(graph: &Graph, node: NodeId) -> Diagnostic {
    Diagnostic::new("E0305", "a loop needs two versions of an array at the same time")
        .with_label(graph.origin(node).span, "")
        .with_help("compiled code updates arrays in place; read what is needed before the update")
}
