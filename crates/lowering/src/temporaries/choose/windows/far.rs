//! Finds the functions that stop changing far from all arrays along a dimension.
//!
//! There a field is zero. So an offset that is read from a field is a constant, and `x[K + k + 1]`
//! stops changing one level after `x` does.

use itir::{BinaryOp, Dtype};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::graph::{DimId, Distance, Graph, Node, NodeId, Step};
use crate::live::Live;

/// The longest offset that widens a window.
const LONGEST: i64 = 1 << 10;

/// What a function is, far out at either end of a dimension.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Far {
    /// It does not change, and may be known to be this integer.
    Constant(Option<i64>),
    /// The index plus this.
    Index(i64),
    Changing,
}

/// The nodes that may keep changing, and how much farther out run-time offsets let the others do so.
pub(super) fn changing(graph: &Graph, live: &Live, dim: DimId) -> (FxHashSet<NodeId>, i64) {
    let mut analysis = Analysis { graph, dim, found: FxHashMap::default(), margin: 0 };
    for &node in live.order.iter().rev() {
        let far = analysis.visit(node);
        analysis.found.insert(node, far);
    }
    let changing = live.order.iter().filter(|&&node| !analysis.is_constant(node));
    (changing.copied().collect(), analysis.margin)
}

struct Analysis<'a> {
    graph: &'a Graph,
    dim: DimId,
    found: FxHashMap<NodeId, Far>,
    margin: i64,
}

impl Analysis<'_> {
    fn of(&self, node: NodeId) -> Far {
        let integer =
            self.graph.as_const(node).and_then(|value| i64::try_from(value.as_integer()?).ok());
        let short = integer.filter(|value| (-LONGEST..=LONGEST).contains(value));
        self.found.get(&node).copied().unwrap_or(Far::Constant(short))
    }

    fn is_constant(&self, node: NodeId) -> bool {
        matches!(self.of(node), Far::Constant(_))
    }

    fn visit(&mut self, node: NodeId) -> Far {
        let (graph, facts) = (self.graph, self.graph.facts(node));
        let is_index = matches!(facts.dtype, Dtype::Int32 | Dtype::Int64);
        match graph[node] {
            _ if !facts.open.is_empty() => Far::Changing,
            _ if !facts.dims.contains(self.dim) => Far::Constant(None),
            Node::Read(..) => Far::Constant(Some(0)),
            Node::Index(_) => Far::Index(0),
            Node::Cast(_, a) if is_index && graph.dtype(a).is_integer() => self.of(a),
            Node::Binary(op @ (BinaryOp::Plus | BinaryOp::Minus), a, b) if is_index => {
                let sign = if op == BinaryOp::Plus { 1 } else { -1 };
                let sum = |a: i64, b: i64| Some(a + sign * b).filter(|sum| sum.abs() <= LONGEST);
                match (self.of(a), self.of(b)) {
                    (Far::Constant(a), Far::Constant(b)) => {
                        Far::Constant(a.zip(b).and_then(|(a, b)| sum(a, b)))
                    }
                    (Far::Index(a), Far::Constant(Some(b))) => {
                        sum(a, b).map_or(Far::Changing, Far::Index)
                    }
                    (Far::Constant(Some(a)), Far::Index(b)) if sign > 0 => {
                        sum(a, b).map_or(Far::Changing, Far::Index)
                    }
                    _ => Far::Changing,
                }
            }
            Node::At(of, ref path)
                if path.iter().all(|&step| self.stays_far(step)) && self.is_constant(of) =>
            {
                Far::Constant(None)
            }
            Node::At(..) | Node::Result(..) | Node::Array(..) => Far::Changing,
            _ if graph.operands(node).into_iter().all(|a| self.is_constant(a)) => {
                Far::Constant(None)
            }
            _ => Far::Changing,
        }
    }

    /// Whether a step from far out leads far out too, or always to the same point.
    fn stays_far(&mut self, step: Step) -> bool {
        let along = Some(self.dim);
        let (from, to) = self.graph.ends(step);
        let by = match step {
            Step::Move { by: Distance::Static(_), .. } => {
                return (from == along) == (to == self.dim);
            }
            Step::Neighbor { .. } => return from != along && to != self.dim,
            Step::Move { by: Distance::Dynamic(by), .. } => self.of(by),
            Step::Jump { index, .. } => self.of(index),
        };
        match (by, from == along, to == self.dim) {
            (Far::Constant(Some(by)), true, true) => self.margin += by.abs(),
            (Far::Index(by), false, true) if from.is_none() => self.margin += by.abs(),
            (Far::Constant(_), false, _) => {}
            _ => return false,
        }
        true
    }
}
