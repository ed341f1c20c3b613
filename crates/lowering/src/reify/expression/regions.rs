//! Regions as domains. Negations move to the comparisons, as in GT4Py's own programs.

use itir::build::{self, Term, call};
use itir::{BinaryOp, UnaryOp};

use super::Writer;
use crate::graph::{Node, NodeId};
use crate::reify::sharing::Item;

impl Writer<'_> {
    /// The domain where a region that is no scalar has the value `holds`.
    pub(super) fn region(&mut self, node: NodeId, holds: bool) -> Term {
        self.shared(Item::Region(node, holds), |this| match this.graph[node] {
            Node::Below(dim, bound) if holds => this.axis(dim).lt(this.bound(bound)),
            Node::Below(dim, bound) => this.axis(dim).ge(this.bound(bound)),
            Node::Unary(UnaryOp::Not, a) => this.region(a, !holds),
            Node::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) => {
                let op = if (op == BinaryOp::And) == holds { BinaryOp::And } else { BinaryOp::Or };
                call(op, [a, b].map(|operand| this.operand_region(node, operand, holds)))
            }
            ref other => unreachable!("{other:?} is no region"),
        })
    }

    /// A scalar among regions is a domain that holds everything or nothing.
    fn operand_region(&mut self, parent: NodeId, node: NodeId, holds: bool) -> Term {
        let Some(dim) =
            self.graph.facts(parent).dims.iter().next().filter(|_| self.graph.facts(node).scalar)
        else {
            return self.region(node, holds);
        };
        let [nothing, everything] =
            [build::negative_infinity(), build::infinity()].map(|end| self.axis(dim).lt(end));
        let (a, b) = if holds { (everything, nothing) } else { (nothing, everything) };
        build::if_(self.field(node), a, b)
    }
}
