//! Which parts of a graph get a name when it is written as a tree.

use itir::limits::deep;
use itir::{BinaryOp, Dtype, UnaryOp};
use rustc_hash::FxHashMap;

use crate::graph::{Graph, LoopId, LoopKind, Node, NodeId, distances};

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

/// The items to bind, each with its level: it uses only items of lower levels.
pub(super) fn levels(graph: &Graph, roots: &[NodeId]) -> FxHashMap<Item, usize> {
    let mut plan = Plan { graph, uses: FxHashMap::default(), places: FxHashMap::default() };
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
    let bound = plan.places.into_iter().filter(|(_, place)| place.height == 0);
    bound.map(|(item, place)| (item, place.level)).collect()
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
    places: FxHashMap<Item, Place>,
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
