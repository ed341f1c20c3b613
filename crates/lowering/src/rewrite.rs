//! Rebuilds a statement's nodes with columns stated and stored functions replaced by reads.

use itir::limits::deep;
use rustc_hash::FxHashMap;

use crate::graph::{Distance, Graph, Loop, LoopId, LoopKind, Node, NodeId, Path, Step};
use crate::program::{Range, Store};

pub(crate) struct Rewrite<'a> {
    columns: &'a FxHashMap<LoopId, Range>,
    nodes: FxHashMap<NodeId, NodeId>,
    loops: FxHashMap<LoopId, (LoopId, Vec<NodeId>)>,
}

impl<'a> Rewrite<'a> {
    pub(crate) fn new(columns: &'a FxHashMap<LoopId, Range>) -> Self {
        Rewrite { columns, nodes: FxHashMap::default(), loops: FxHashMap::default() }
    }

    /// Makes every later use of `node` a use of `by`.
    pub(crate) fn replace(&mut self, node: NodeId, by: NodeId) {
        self.nodes.insert(node, by);
    }

    pub(crate) fn store(&mut self, graph: &mut Graph, store: &mut Store) {
        let faults = store.fault.iter_mut().flat_map(|f| f.details.iter_mut().chain([&mut f.site]));
        for node in faults.chain([&mut store.value]) {
            *node = self.node(graph, *node);
        }
    }

    pub(crate) fn node(&mut self, graph: &mut Graph, node: NodeId) -> NodeId {
        if graph.facts(node).scalar {
            return node;
        } else if let Some(&done) = self.nodes.get(&node) {
            return done;
        }
        let rebuilt = deep(|| self.rebuild(graph, node));
        if rebuilt != node && *graph.origin(rebuilt) == Default::default() {
            *graph.origin_mut(rebuilt) = graph.origin(node).clone();
        }
        self.nodes.insert(node, rebuilt);
        rebuilt
    }

    fn rebuild(&mut self, graph: &mut Graph, node: NodeId) -> NodeId {
        if let Node::Result(id, member) = graph[node] {
            if !self.loops.contains_key(&id) {
                self.recurrence(graph, id);
            }
            return self.loops[&id].1[member as usize];
        }
        let operands: Vec<NodeId> =
            graph.operands(node).into_iter().map(|a| self.node(graph, a)).collect();
        match (graph[node].clone(), operands.as_slice()) {
            (Node::State(id, member), _) => {
                graph.state(self.loops[&id].0, member, graph.dtype(node))
            }
            (Node::Unary(op, _), &[a]) => graph.unary(op, a),
            (Node::Cast(to, _), &[a]) => graph.cast(to, a),
            (Node::Binary(op, ..), &[a, b]) => graph.binary(op, a, b),
            (Node::Select(..), &[condition, a, b]) => graph.select(condition, a, b),
            (Node::Concat(..), &[region, a, b]) => graph.concat(region, a, b),
            (Node::At(_, path), &[of, ..]) => {
                let step = |step| match step {
                    Step::Move { from, to, by: Distance::Dynamic(by) } => {
                        Step::Move { from, to, by: Distance::Dynamic(self.node(graph, by)) }
                    }
                    Step::Jump { to, index } => Step::Jump { to, index: self.node(graph, index) },
                    step => step,
                };
                let path: Path = path.into_iter().map(step).collect();
                graph.at(of, &path)
            }
            _ => node,
        }
    }

    fn recurrence(&mut self, graph: &mut Graph, id: LoopId) {
        let new = graph.open_loop();
        self.loops.insert(id, (new, Vec::new()));
        let old = graph[id].clone();
        let [init, next] = [&old.init, &old.next]
            .map(|nodes| nodes.iter().map(|&node| self.node(graph, node)).collect());
        let kind = match old.kind {
            LoopKind::While { condition } => {
                LoopKind::While { condition: self.node(graph, condition) }
            }
            LoopKind::Scan { axis, forward, column } => {
                let column =
                    self.columns.get(&id).map(|range| (range.start, range.stop)).or(column);
                LoopKind::Scan { axis, forward, column }
            }
        };
        let results = graph.close_loop(new, Loop { kind, init, next });
        self.loops.insert(id, (new, results));
    }
}
