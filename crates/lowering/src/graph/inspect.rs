//! Questions about nodes and steps that several passes ask.

use itir::{BinaryOp, Scalar, UnaryOp};

use super::{DimId, Distance, Graph, LoopId, LoopKind, Node, NodeId, Origin, Step};

/// The parts of a `while_`'s condition, which is `holds ∧ allowed`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StepLimit {
    /// The condition as it was written.
    pub(crate) holds: Option<NodeId>,
    /// `count <= limit`. The step that a count equal to the limit allows is the fault.
    pub(crate) allowed: NodeId,
    /// The member of the state that counts steps.
    pub(crate) count: u32,
    pub(crate) limit: NodeId,
}

impl Graph {
    /// Whether a node computes nothing from others.
    pub(crate) fn is_leaf(&self, node: NodeId) -> bool {
        !matches!(self[node], Node::Result(..)) && self.operands(node).is_empty()
    }

    /// Whether a node is a member of a scan's result.
    pub(crate) fn is_scan(&self, node: NodeId) -> bool {
        matches!(self[node], Node::Result(..)) && !self.is_while(node)
    }

    /// Whether a node is a member of the result of a scan that states no column.
    pub(crate) fn is_unstated_scan(&self, node: NodeId) -> bool {
        matches!(self[node], Node::Result(id, _) if matches!(self[id].kind, LoopKind::Scan { column: None, .. }))
    }

    /// The member of a scan that a node selects exactly on its stated column, with zeros around it.
    /// That is how a program reads beyond a column without a fault.
    pub(crate) fn padded_scan(&self, node: NodeId) -> Option<NodeId> {
        if let Node::Concat(region, member, padding) = self[node]
            && let Node::Result(id, _) = self[member]
            && let LoopKind::Scan { axis, column: Some((start, stop)), .. } = self[id].kind
            && let Node::Binary(BinaryOp::And, started, below) = self[region]
            && let Node::Unary(UnaryOp::Not, early) = self[started]
            && [&self[early], &self[below]] == [&Node::Below(axis, start), &Node::Below(axis, stop)]
            && self.as_const(padding) == Some(Scalar::zero(self.dtype(node)))
        {
            return Some(member);
        }
        None
    }

    /// Whether a node is a member of the last state of a `while_`.
    pub(crate) fn is_while(&self, node: NodeId) -> bool {
        matches!(self[node], Node::Result(id, _) if matches!(self[id].kind, LoopKind::While { .. }))
    }

    /// Whether a node is from [`Graph::missing`] or [`Graph::faulty_zero`].
    pub(crate) fn is_missing(&self, node: NodeId) -> bool {
        matches!(self[node], Node::Select(never, ..) if self.as_const(never) == Some(false.into()))
    }

    /// The dimension that a step leaves, if any, and the one that it enters.
    pub(crate) fn ends(&self, step: Step) -> (Option<DimId>, DimId) {
        match step {
            Step::Move { from, to, .. } => (Some(from), to),
            Step::Neighbor { table, .. } => (Some(self[table].source), self[table].target),
            Step::Jump { to, .. } => (None, to),
        }
    }

    /// Where each node came from.
    pub(crate) fn origins(&self) -> impl Iterator<Item = &Origin> {
        self.origins.iter()
    }

    /// For each scalar, by index, the innermost `for` counter that it depends on.
    pub fn counted(&self) -> Vec<Option<super::CounterId>> {
        let mut counted: Vec<Option<super::CounterId>> = Vec::with_capacity(self.size());
        for (node, facts) in self.nodes.iter().zip(&self.facts) {
            counted.push(match node {
                Node::Counter(counter) => Some(*counter),
                _ if facts.scalar => {
                    self.operands_of(node).iter().filter_map(|a| counted[a.index()]).max()
                }
                _ => None,
            });
        }
        counted
    }

    /// How a `while_` counts its steps; `None` for a scan.
    pub(crate) fn step_limit(&self, id: LoopId) -> Option<StepLimit> {
        let LoopKind::While { condition } = self[id].kind else { return None };
        let (holds, allowed) = match self[condition] {
            Node::Binary(BinaryOp::And, holds, allowed) => (Some(holds), allowed),
            _ => (None, condition),
        };
        let Node::Binary(BinaryOp::LessEqual, count, limit) = self[allowed] else { return None };
        let Node::State(_, count) = self[count] else { return None };
        Some(StepLimit { holds, allowed, count, limit })
    }
}

impl Origin {
    /// The name that a user knows best.
    pub(crate) fn label(&self) -> Option<&str> {
        self.stems().next()
    }

    /// The names that no frontend made up, without the version that GT4Py appends.
    pub(crate) fn stems(&self) -> impl Iterator<Item = &str> {
        let stems = self.names.iter().filter_map(|name| name.split('ᐞ').next());
        stems.filter(|stem| !stem.is_empty() && !stem.starts_with("__"))
    }

    /// Whether it has this name, with or without a version.
    pub(crate) fn is_called(&self, name: &itir::Name) -> bool {
        self.names.contains(name) || self.stems().any(|stem| *name == stem)
    }
}

impl Step {
    /// A constant distance along one dimension.
    pub(crate) fn translation(dim: DimId, by: i32) -> Step {
        Step::Move { from: dim, to: dim, by: Distance::Static(by) }
    }

    /// The inverse of [`Step::translation`].
    pub(crate) fn as_translation(self) -> Option<(DimId, i32)> {
        match self {
            Step::Move { from, to, by: Distance::Static(by) } if from == to => Some((to, by)),
            _ => None,
        }
    }
}
