//! Rebuilds a statement's nodes with columns stated and stored functions replaced by reads.

use itir::limits::deep;
use rustc_hash::FxHashMap;

use crate::graph::{Graph, Loop, LoopId, LoopKind, Node, NodeId};
use crate::program::{Inlined, Range, Statement, Store};

/// The program with each [padded scan](Graph::padded_scan) in place of its `concat_where`. Once
/// faults are tracked the two are the same, since a scan's temporary reads as zero beyond its
/// column. Such a read makes the scan step, which could widen another's column unless all are stated.
pub(crate) fn without_padding(mut program: Inlined) -> Inlined {
    let graph = &program.graph;
    let mut nodes = (0..graph.size()).map(NodeId::new);
    if nodes.clone().any(|node| graph.is_unstated_scan(node))
        || nodes.all(|node| graph.padded_scan(node).is_none())
    {
        return program;
    }
    let columns = FxHashMap::default();
    let mut rewrite = Rewrite { unpads: true, ..Rewrite::new(&columns) };
    for_each_assignment(&mut program, |program, stores| {
        stores.iter_mut().for_each(|store| rewrite.store(&mut program.graph, store));
    });
    program
}

/// Lets `visit` change the stores of each statement, in order. Meanwhile the program has no body.
pub(crate) fn for_each_assignment(
    program: &mut Inlined,
    mut visit: impl FnMut(&mut Inlined, &mut [Store]),
) {
    let mut body = std::mem::take(&mut program.body);
    assignments(&mut body).for_each(|stores| visit(program, stores));
    program.body = body;
}

/// The stores of each assignment in order, those in loops included.
pub(crate) fn assignments(body: &mut [Statement]) -> impl Iterator<Item = &mut Vec<Store>> {
    let mut pending = Vec::from_iter(body.iter_mut().rev());
    std::iter::from_fn(move || {
        loop {
            match pending.pop()? {
                Statement::Assign(stores) => return Some(stores),
                Statement::For { body, .. } | Statement::While { body, .. } => {
                    pending.extend(body.iter_mut().rev());
                }
            }
        }
    })
}

pub(crate) struct Rewrite<'a> {
    columns: &'a FxHashMap<LoopId, Range>,
    unpads: bool,
    nodes: FxHashMap<NodeId, NodeId>,
    loops: FxHashMap<LoopId, (LoopId, Vec<NodeId>)>,
}

impl<'a> Rewrite<'a> {
    pub(crate) fn new(columns: &'a FxHashMap<LoopId, Range>) -> Self {
        Rewrite { columns, unpads: false, nodes: FxHashMap::default(), loops: FxHashMap::default() }
    }

    /// Makes every later use of `node` a use of `by`.
    pub(crate) fn replace(&mut self, node: NodeId, by: NodeId) {
        self.nodes.insert(node, by);
    }

    /// Each loop that it has rebuilt, and the new one.
    pub(crate) fn rebuilt_loops(&self) -> impl Iterator<Item = (LoopId, LoopId)> {
        self.loops.iter().map(|(&old, &(new, _))| (old, new))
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
        if let Some(member) = graph.padded_scan(node).filter(|_| self.unpads) {
            let (member, names) = (self.node(graph, member), graph.origin(node).names.clone());
            graph.origin_mut(member).names.extend(names);
            return member;
        }
        if let Node::State(id, member) = graph[node] {
            return graph.state(self.loops[&id].0, member, node);
        }
        let operands: Vec<NodeId> =
            graph.operands(node).into_iter().map(|a| self.node(graph, a)).collect();
        graph.with_operands(node, &operands)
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
