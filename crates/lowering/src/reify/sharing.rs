//! Which parts of a graph get a name when it is written as a tree.

use indexmap::IndexMap;
use itir::limits::deep;
use itir::{BinaryOp, Dtype, UnaryOp};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::graph::{ArrayOp, Graph, LoopId, LoopKind, Node, NodeId, distances};

/// A longer chain of operations is cut by a let, to keep the tree shallow.
const TALLEST_TERM: usize = 100;
/// A read at the end of a longer path is not repeated.
const LONGEST_REPEATED_PATH: usize = 4;

/// Something that a let can bind.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Item {
    Node(NodeId),
    /// The whole result of a loop.
    Loop(LoopId),
    /// The domain where a region has this truth value.
    Region(NodeId, bool),
}

/// Where an item is bound.
#[derive(Clone, Copy)]
pub(super) struct Binding {
    /// It uses only items of lower levels.
    pub(super) level: usize,
    /// Whether one stencil has all its uses, so that it need not be a field.
    pub(super) local: bool,
}

/// The items to bind.
pub(super) fn bindings(graph: &Graph, roots: &[NodeId]) -> FxHashMap<Item, Binding> {
    let mut plan = Plan { graph, uses: FxHashMap::default(), places: IndexMap::default() };
    let mut pending: Vec<Item> = roots.iter().map(|&root| Item::Node(root)).collect();
    while let Some(item) = pending.pop() {
        let uses = plan.uses.entry(item).or_default();
        *uses += 1;
        // A repeated term repeats its operands, and a shifted field is an argument with a name.
        if *uses == 1 || *uses == 2 && is_repeated(graph, item) {
            pending.extend(operands(graph, item));
            if let Item::Node(node) = item
                && let Node::At(of, _) = graph[node]
            {
                pending.push(Item::Node(of));
            }
        }
    }
    roots.iter().for_each(|&root| _ = plan.place(Item::Node(root)));
    let stencils = plan.stencils(roots);
    let bound = plan.places.into_iter().filter(|(_, place)| place.height == 0);
    let binding = |item, level| Binding { level, local: stencils[&item] != item };
    bound.map(|(item, place)| (item, binding(item, place.level))).collect()
}

/// Whether a node is a `concat_where` of fields, and no choice within a stencil.
pub(super) fn is_concat_where(graph: &Graph, node: NodeId) -> bool {
    matches!(graph[node], Node::Concat(region, ..) if !graph.facts(region).scalar)
        && graph.facts(node).open.is_empty()
}

/// The members of a loop's state that are written: all but the count of a `while_`.
pub(super) fn members(graph: &Graph, id: LoopId) -> impl Iterator<Item = usize> + Clone + use<> {
    let count = graph.step_limit(id).map(|limit| limit.count as usize);
    (0..graph[id].init.len()).filter(move |&member| Some(member) != count)
}

struct Plan<'a> {
    graph: &'a Graph,
    uses: FxHashMap<Item, usize>,
    /// Operands come before their users.
    places: IndexMap<Item, Place, FxBuildHasher>,
}

#[derive(Clone, Copy, Default)]
struct Place {
    /// The highest level of a let in its term, or its own if it is bound.
    level: usize,
    /// The height of its term; zero if it is bound.
    height: usize,
}

impl Plan<'_> {
    fn place(&mut self, item: Item) -> Place {
        if let Some(&known) = self.places.get(&item) {
            return known;
        }
        let mut place = Place::default();
        for operand in operands(self.graph, item) {
            let Place { level, height } = deep(|| self.place(operand));
            place = Place { level: place.level.max(level), height: place.height.max(height) };
        }
        let shared = self.uses[&item] > 1 || place.height > TALLEST_TERM;
        if matches!(item, Item::Loop(_)) || shared && !is_repeated(self.graph, item) {
            place = Place { level: place.level + 1, height: 0 };
        } else {
            place.height += 1;
        }
        *self.places.entry(item).or_insert(place)
    }

    /// For each item, the field in whose stencil it is written. That is itself if it is a field.
    fn stencils(&self, roots: &[NodeId]) -> FxHashMap<Item, Item> {
        let graph = self.graph;
        let as_field = |&node: &NodeId| (Item::Node(node), Item::Node(node));
        let mut stencils: FxHashMap<Item, Item> = roots.iter().map(as_field).collect();
        for &item in self.places.keys().rev() {
            let (is_field, fields) = match item {
                Item::Region(..) => (true, &[][..]),
                Item::Loop(id) => {
                    let is_closed = graph.facts(graph.result(id, 0)).open.is_empty();
                    let is_scan = matches!(graph[id].kind, LoopKind::Scan { .. });
                    (is_closed, if is_scan { &graph[id].init[..] } else { &[] })
                }
                Item::Node(node) => match &graph[node] {
                    Node::At(of, _) => (false, std::slice::from_ref(of)),
                    Node::Array(ArrayOp::Initial, _, operands) => (false, &operands[..1]),
                    Node::Concat(_, a, b) if is_concat_where(graph, node) => (true, &[*a, *b][..]),
                    _ => (graph.facts(node).scalar, &[][..]),
                },
            };
            let stencil = if is_field { item } else { stencils[&item] };
            stencils.insert(item, stencil);
            stencils.extend(fields.iter().map(as_field));
            for operand in operands(graph, item) {
                let known = stencils.entry(operand).or_insert(stencil);
                if *known != stencil {
                    *known = operand;
                }
            }
        }
        stencils
    }
}

/// Whether an item is so short that each use writes it again.
fn is_repeated(graph: &Graph, item: Item) -> bool {
    let Item::Node(node) = item else { return false };
    match &graph[node] {
        Node::At(of, path) => {
            path.len() <= LONGEST_REPEATED_PATH
                && distances(path).next().is_none()
                && !matches!(graph[*of], Node::At(..))
        }
        Node::Cast(Dtype::Int32 | Dtype::Int64, operand) => {
            graph.is_leaf(*operand) && graph.facts(*operand).scalar
        }
        Node::Result(..) => true,
        _ => graph.is_leaf(node),
    }
}

fn operands(graph: &Graph, item: Item) -> Vec<Item> {
    let region = |node: NodeId, holds| match graph.facts(node).scalar {
        true => Item::Node(node),
        false => Item::Region(node, holds),
    };
    let nodes = match item {
        Item::Region(node, holds) => match graph[node] {
            Node::Unary(UnaryOp::Not, a) => return vec![region(a, !holds)],
            Node::Binary(BinaryOp::And | BinaryOp::Or, a, b) => {
                return vec![region(a, holds), region(b, holds)];
            }
            _ => graph.operands(node),
        },
        Item::Node(node) => match graph[node] {
            Node::Result(id, _) => return vec![Item::Loop(id)],
            Node::Concat(condition, a, b) if is_concat_where(graph, node) => {
                return vec![region(condition, true), Item::Node(a), Item::Node(b)];
            }
            _ => graph.operands(node),
        },
        Item::Loop(id) => {
            let state = members(graph, id).flat_map(|m| [graph[id].init[m], graph[id].next[m]]);
            let control = match (&graph[id].kind, graph.step_limit(id)) {
                (LoopKind::Scan { column, .. }, _) => [column.map(|c| c.0), column.map(|c| c.1)],
                (_, Some(limit)) => [limit.holds, Some(limit.limit)],
                (LoopKind::While { condition }, None) => [Some(*condition), None],
            };
            state.chain(control.into_iter().flatten()).collect()
        }
    };
    nodes.into_iter().map(Item::Node).collect()
}
