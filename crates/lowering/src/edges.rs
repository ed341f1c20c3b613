//! Tells the tests for the edges of a domain from other conditions.
//!
//! `K < 2` and `K >= nz - 1` hold at a few points, however large the domain is. In the *interior*,
//! which is all the rest, their outcomes are known. Nothing here can change a result: it only says
//! which branches are rare.

use itir::{BinaryOp, UnaryOp};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::graph::{DimId, DimSet, End, Graph, Node, NodeId};
use crate::live::Live;
use crate::program::{Inlined, Range};

/// How far from an end of the domain a bound still belongs to an edge.
pub(crate) const WIDEST: i64 = 8;

/// How deeply the minima and maxima in a bound are followed.
pub(crate) const DEPTH: u32 = 6;

/// The edges in one statement.
pub(crate) struct Edges {
    /// What the program's domains start and stop at: each a base, if any, plus a constant.
    ends: FxHashSet<(DimId, End, Option<NodeId>, i64)>,
    /// The conditions whose values in the interior are known.
    known: FxHashMap<NodeId, bool>,
}

impl Edges {
    /// Only those along `dims` count.
    pub(crate) fn of(program: &Inlined, live: &Live, dims: DimSet) -> Edges {
        let (graph, mut ends) = (&program.graph, FxHashSet::default());
        let ranges = program.stores().flat_map(|store| &store.domain);
        let is_wide = |range: &&Range| {
            let [start, stop] = [range.start, range.stop].map(|it| graph.when_large(it, DEPTH));
            start.0 != stop.0 || stop.1.saturating_sub(start.1) > 4 * WIDEST
        };
        for &Range { dim, start, stop } in ranges.filter(is_wide).filter(|it| dims.contains(it.dim))
        {
            for (end, bound) in [(End::Start, start), (End::Stop, stop)] {
                let (base, offset) = graph.when_large(bound, DEPTH);
                ends.insert((dim, end, base, offset));
            }
        }
        let mut edges = Edges { ends, known: FxHashMap::default() };
        for &node in live.order.iter().rev() {
            let value = edges.evaluate(graph, node);
            edges.known.extend(value.map(|value| (node, value)));
        }
        edges
    }

    /// The end of the domain that a bound is near.
    pub(crate) fn end(&self, graph: &Graph, dim: DimId, bound: NodeId) -> Option<End> {
        let (base, offset) = graph.when_large(bound, DEPTH);
        [End::Start, End::Stop].into_iter().find(|&end| {
            let near = -WIDEST..=WIDEST;
            near.into_iter()
                .any(|by| self.ends.contains(&(dim, end, base, offset.saturating_add(by))))
        })
    }

    /// The branch of a selection that is taken only at edges.
    pub(crate) fn rare_branch(&self, graph: &Graph, node: NodeId) -> Option<NodeId> {
        let (Node::Select(condition, a, b) | Node::Concat(condition, a, b)) = graph[node] else {
            return None;
        };
        self.known.get(&condition).map(|&holds| if holds { b } else { a }).filter(|_| a != b)
    }

    fn evaluate(&self, graph: &Graph, node: NodeId) -> Option<bool> {
        let known = |operand| self.known.get(&operand).copied();
        let below = |dim, bound| self.end(graph, dim, bound).map(|end| end == End::Stop);
        match graph[node] {
            Node::Below(dim, bound) => below(dim, bound),
            Node::Binary(op @ (BinaryOp::Less | BinaryOp::GreaterEqual), index, bound) => {
                let Node::Index(dim) = graph[index] else { return None };
                below(dim, bound).map(|below| below == (op == BinaryOp::Less))
            }
            Node::Unary(UnaryOp::Not, a) => known(a).map(|holds| !holds),
            Node::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) => {
                let (decisive, both) = (op == BinaryOp::Or, [known(a), known(b)]);
                if both.contains(&Some(decisive)) { Some(decisive) } else { both[0].and(both[1]) }
            }
            _ => None,
        }
    }
}
