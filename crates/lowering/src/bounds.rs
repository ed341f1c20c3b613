//! Arithmetic on index bounds, which are `int64` scalars of the graph.
//!
//! A bound is kept as a base plus a constant, so that ranges that differ by a shift can be compared
//! at compile time. This assumes that the sums do not wrap. That holds for every range that is
//! used, because a statement whose domain leaves the `int32` indices of its arrays is refused
//! before it runs.

use itir::{BinaryOp, Dtype, Scalar, UnaryOp};
use rustc_hash::FxHashSet;

use crate::graph::{Graph, Node, NodeId};
use crate::program::Range;

impl Graph {
    /// `bound + by`
    pub(crate) fn moved(&mut self, bound: NodeId, by: i64) -> NodeId {
        let (base, offset) = self.affine(bound);
        let offset = self.constant(offset.saturating_add(by));
        base.map_or(offset, |base| self.binary(BinaryOp::Plus, base, offset))
    }

    /// `bound + by`, for a distance that is known only at run time.
    pub(crate) fn moved_by(&mut self, bound: NodeId, by: NodeId) -> NodeId {
        let by = self.clamped(by);
        let (base, offset) = self.affine(bound);
        let base = base.map_or(by, |base| self.binary(BinaryOp::Plus, base, by));
        self.moved(base, offset)
    }

    /// The nearest value that fits an `int32`.
    pub(crate) fn clamped(&mut self, bound: NodeId) -> NodeId {
        let narrow = self.narrowed(bound);
        self.cast(Dtype::Int64, narrow)
    }

    /// `a - b`, if that is known.
    pub(crate) fn difference(&self, a: NodeId, b: NodeId) -> Option<i64> {
        let ((base_a, a), (base_b, b)) = (self.affine(a), self.affine(b));
        (base_a == base_b).then(|| a.saturating_sub(b))
    }

    /// The most points that a range can have, if its bounds show that: 1 for `max(n - 2, 0)..n - 1`.
    pub(crate) fn width(&self, range: Range) -> Option<i64> {
        let (starts, stops) = (
            self.terms(range.start, Some(BinaryOp::Maximum)),
            self.terms(range.stop, Some(BinaryOp::Minimum)),
        );
        let pairs = starts.iter().flat_map(|start| stops.iter().map(move |stop| (start, stop)));
        let comparable = pairs.filter(|(start, stop)| start.0 == stop.0);
        comparable.map(|(start, stop)| stop.1.saturating_sub(start.1)).min()
    }

    /// Whether a bound is a short distance from zero, from an end of an argument, or from an end of
    /// one of these ranges.
    pub(crate) fn is_near<'r>(
        &self,
        bound: NodeId,
        ranges: impl Iterator<Item = &'r Range>,
    ) -> bool {
        let [(base, offset)] = self.terms(bound, Some(BinaryOp::Maximum))[..] else { return false };
        let is_known = |base: NodeId| {
            let mut ends = ranges.flat_map(|range| [range.start, range.stop]);
            matches!(self[base], Node::Cast(_, end) if matches!(self[end], Node::FieldBound(..)))
                || ends.any(|end| {
                    self.terms(end, Some(BinaryOp::Maximum)).iter().any(|term| term.0 == Some(base))
                })
        };
        offset.unsigned_abs() <= 1 << 10 && base.is_none_or(is_known)
    }

    /// What a bound is in a large domain, as a base and a constant: `nz - 1` for
    /// `maximum(nz - 1, 0)`, and 2 for `minimum(nz, 2)`.
    pub(crate) fn when_large(&self, bound: NodeId, depth: u32) -> (Option<NodeId>, i64) {
        let [(base, offset)] = self.terms(bound, None)[..] else { return (Some(bound), 0) };
        let of = |operand| self.when_large(operand, depth - 1);
        let size = |term: &(Option<NodeId>, i64)| (term.0.is_some(), term.1);
        let (base, inner) = match base.map(|base| &self[base]).filter(|_| depth > 0) {
            Some(&Node::Binary(BinaryOp::Minimum, a, b)) => {
                std::cmp::min_by_key(of(a), of(b), size)
            }
            Some(&Node::Binary(BinaryOp::Maximum, a, b)) => {
                std::cmp::max_by_key(of(a), of(b), size)
            }
            Some(&Node::Concat(_, live, _)) => of(live),
            _ => (base, 0),
        };
        (base, offset.saturating_add(inner))
    }

    /// The first few terms of a bound that is a minimum or a maximum, as `op` says, each as a base
    /// and a constant. It also looks into the `int32` arithmetic of the program.
    fn terms(&self, bound: NodeId, op: Option<BinaryOp>) -> Vec<(Option<NodeId>, i64)> {
        let constant = |node| i64::try_from(self.as_const(node)?.as_integer()?).ok();
        let (mut pending, mut terms) = (vec![(bound, 0_i64)], Vec::new());
        for _ in 0..16 {
            let Some((node, sum)) = pending.pop() else { break };
            match self[node] {
                _ if let Some(value) = constant(node) => {
                    terms.push((None, sum.saturating_add(value)))
                }
                Node::Cast(Dtype::Int64, a) if self.dtype(a) == Dtype::Int32 => {
                    pending.push((a, sum))
                }
                Node::Binary(own, a, b) if Some(own) == op => pending.extend([(a, sum), (b, sum)]),
                Node::Binary(BinaryOp::Plus, a, b) if let Some(by) = constant(b) => {
                    pending.push((a, sum.saturating_add(by)));
                }
                Node::Binary(BinaryOp::Minus, a, b) if let Some(by) = constant(b) => {
                    pending.push((a, sum.saturating_sub(by)));
                }
                _ => terms.push((Some(node), sum)),
            }
        }
        terms
    }

    /// Whether `a <= b` is known.
    pub(crate) fn at_most(&self, a: NodeId, b: NodeId) -> bool {
        let near = |a, b| self.difference(a, b).is_some_and(|difference| difference <= 0);
        near(a, b)
            || matches!(self[a], Node::Binary(BinaryOp::Minimum, x, y) if near(x, b) || near(y, b))
            || matches!(self[b], Node::Binary(BinaryOp::Maximum, x, y) if near(a, x) || near(a, y))
    }

    pub(crate) fn least(&mut self, a: NodeId, b: NodeId) -> NodeId {
        match self.ordered(a, b) {
            Some((low, _)) => low,
            None => self.binary(BinaryOp::Minimum, a.min(b), a.max(b)),
        }
    }

    pub(crate) fn greatest(&mut self, a: NodeId, b: NodeId) -> NodeId {
        match self.ordered(a, b) {
            Some((_, high)) => high,
            None => self.binary(BinaryOp::Maximum, a.min(b), a.max(b)),
        }
    }

    /// Whether the range from `start` to `stop` has a point.
    pub(crate) fn nonempty(&mut self, start: NodeId, stop: NodeId) -> NodeId {
        match self.difference(stop, start) {
            Some(length) => self.constant(length > 0),
            None if self.at_most(stop, start) => self.constant(false),
            None => self.binary(BinaryOp::Less, start, stop),
        }
    }

    /// The conjunction of two scalar conditions.
    pub(crate) fn both(&mut self, a: NodeId, b: NodeId) -> NodeId {
        if self.implies(a, b) {
            a
        } else if self.implies(b, a) {
            b
        } else if self.excludes(a, b) || self.excludes(b, a) {
            self.constant(false)
        } else {
            self.binary(BinaryOp::And, a, b)
        }
    }

    /// The disjunction of two scalar conditions.
    pub(crate) fn either(&mut self, a: NodeId, b: NodeId) -> NodeId {
        if self.implies(a, b) {
            b
        } else if self.implies(b, a) {
            a
        } else {
            self.binary(BinaryOp::Or, a.min(b), a.max(b))
        }
    }

    /// Whether `b` is known to hold where `a` does.
    pub(crate) fn implies(&self, a: NodeId, b: NodeId) -> bool {
        self.is(a, false) || self.is(b, true) || self.conjuncts(a).any(|conjunct| conjunct == b)
    }

    /// Whether each conjunct of `goal` is a conjunct of one of the `given` conditions. It proves
    /// more than [`Graph::implies`], at a cost that grows with the conditions.
    pub(crate) fn entail(&self, given: impl Into<Vec<NodeId>>, goal: NodeId) -> bool {
        let factors = |mut pending: Vec<NodeId>| {
            let (mut seen, mut factors) = (FxHashSet::default(), FxHashSet::default());
            while let Some(node) = pending.pop() {
                match self[node] {
                    _ if !seen.insert(node) || self.is(node, true) => {}
                    Node::Binary(BinaryOp::And, a, b) => pending.extend([a, b]),
                    _ => factors.extend([node]),
                }
            }
            factors
        };
        factors(vec![goal]).is_subset(&factors(given.into()))
    }

    /// Whether a condition is the constant `value`.
    pub fn is(&self, condition: NodeId, value: bool) -> bool {
        self.as_const(condition) == Some(Scalar::Bool(value))
    }

    /// Saturates a bound to an `int32`, which compares with every index as the bound does.
    pub(crate) fn narrowed(&mut self, bound: NodeId) -> NodeId {
        if let Node::Cast(_, narrow) = self[bound]
            && self.dtype(narrow) == Dtype::Int32
        {
            return narrow;
        }
        let (low, high) = (self.constant(i64::from(i32::MIN)), self.constant(i64::from(i32::MAX)));
        let above = self.binary(BinaryOp::Maximum, bound, low);
        let within = self.binary(BinaryOp::Minimum, above, high);
        self.cast(Dtype::Int32, within)
    }

    fn ordered(&self, a: NodeId, b: NodeId) -> Option<(NodeId, NodeId)> {
        [(a, b), (b, a)].into_iter().find(|&(low, high)| self.at_most(low, high))
    }

    fn excludes(&self, a: NodeId, b: NodeId) -> bool {
        self.conjuncts(a).any(|conjunct| self[conjunct] == Node::Unary(UnaryOp::Not, b))
    }

    /// The condition, and the last few of those that [`Graph::both`] joined it from.
    fn conjuncts(&self, condition: NodeId) -> impl Iterator<Item = NodeId> {
        let split = |node: NodeId| match self[node] {
            Node::Binary(BinaryOp::And, left, right) => Some((left, right)),
            _ => None,
        };
        std::iter::successors(Some(condition), move |&node| split(node).map(|(left, _)| left))
            .take(8)
            .flat_map(move |node| [node, split(node).map_or(node, |(_, right)| right)])
    }

    fn affine(&self, bound: NodeId) -> (Option<NodeId>, i64) {
        let constant = |node| match self.as_const(node) {
            Some(Scalar::Int64(value)) => Some(value),
            _ => None,
        };
        match self[bound] {
            Node::Binary(BinaryOp::Plus, base, offset) => match constant(offset) {
                Some(offset) => (Some(base), offset),
                None => (Some(bound), 0),
            },
            _ => constant(bound).map_or((Some(bound), 0), |value| (None, value)),
        }
    }
}
