//! The part of the graph that one statement needs.

use itir::BinaryOp;
use rustc_hash::FxHashSet;

use crate::graph::{Graph, LoopKind, Node, NodeId};
use crate::program::Store;

/// The nodes that a statement's stores depend on, apart from scalars, which read nothing.
pub(crate) struct Live {
    /// Users before their operands. The results of one loop are adjacent.
    pub(crate) order: Vec<NodeId>,
    /// Conditions that only ask whether neighbours exist.
    presence: FxHashSet<NodeId>,
}

impl Live {
    pub(crate) fn of(graph: &Graph, stores: &[Store]) -> Live {
        let mut seen = FxHashSet::default();
        let mut loops = FxHashSet::default();
        let mut pending: Vec<NodeId> = stores.iter().flat_map(roots).collect();
        while let Some(node) = pending.pop() {
            if graph.facts(node).scalar || !seen.insert(node) {
                continue;
            }
            if !matches!(graph[node], Node::Result(id, _) if !loops.insert(id)) {
                pending.extend(graph.operands(node));
            }
        }
        let mut order: Vec<NodeId> = seen.into_iter().collect();
        order.sort_unstable_by(|a, b| b.cmp(a));

        let mut presence = FxHashSet::default();
        for &node in order.iter().rev() {
            if match graph[node] {
                Node::HasNeighbor(..) => true,
                Node::At(of, _) => presence.contains(&of) || graph.is(of, true),
                Node::Binary(BinaryOp::And, a, b) => presence.contains(&a) && presence.contains(&b),
                _ => false,
            } {
                presence.insert(node);
            }
        }
        Live { order, presence }
    }

    /// The nodes in order, with all the results of a loop as one group and any other node alone.
    pub(crate) fn groups<'a>(&'a self, graph: &Graph) -> Vec<&'a [NodeId]> {
        let same_loop = |a: &NodeId, b: &NodeId| matches!((&graph[*a], &graph[*b]), (Node::Result(a, _), Node::Result(b, _)) if a == b);
        self.order.chunk_by(same_loop).collect()
    }

    /// The nodes that pass a test, and those that are computed from them.
    pub(crate) fn dependants(
        &self,
        graph: &Graph,
        is_source: impl Fn(&Graph, NodeId) -> bool,
    ) -> FxHashSet<NodeId> {
        let mut found = FxHashSet::default();
        for group in self.groups(graph).into_iter().rev() {
            let operands = graph.operands(group[0]);
            if is_source(graph, group[0]) || operands.iter().any(|a| found.contains(a)) {
                found.extend(group);
            }
        }
        found
    }

    /// Whether a condition only asks whether neighbours exist. Reads in its first branch
    /// stay certain, since reads through a table count its present entries alone.
    pub(crate) fn is_presence(&self, condition: NodeId) -> bool {
        self.presence.contains(&condition)
    }
}

/// The nodes that a store evaluates at each point.
pub(crate) fn roots(store: &Store) -> impl Iterator<Item = NodeId> {
    let faults = store.fault.iter().flat_map(|fault| fault.details.iter().chain([&fault.site]));
    [store.value].into_iter().chain(faults.copied())
}

/// The nodes that decide what is stored and whether that is an error. The others, which may be members
/// of the same loops, only give details for messages.
pub(crate) fn essential(graph: &Graph, stores: &[Store]) -> FxHashSet<NodeId> {
    let sites = stores.iter().filter_map(|store| Some(store.fault.as_ref()?.site));
    let mut pending = Vec::from_iter(stores.iter().map(|store| store.value).chain(sites));
    let mut seen = FxHashSet::default();
    while let Some(node) = pending.pop() {
        match graph[node] {
            _ if graph.facts(node).scalar || !seen.insert(node) => {}
            Node::Result(id, member) | Node::State(id, member) => {
                let body = &graph[id];
                pending.extend([body.init[member as usize], body.next[member as usize]]);
                if let LoopKind::While { condition } = body.kind {
                    pending.push(condition);
                }
            }
            _ => pending.extend(graph.operands(node)),
        }
    }
    seen
}
