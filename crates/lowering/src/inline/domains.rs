//! Domains: products of ranges for statements and columns, and regions for `concat_where`.

use std::rc::Rc;

use itir::{BinaryOp, Dtype, UnaryOp};

use super::value::{Form, Leaf, Value};
use super::{Inliner, Outcome};
use crate::graph::{DimId, End, Node, NodeId};
use crate::program::{Home, Range};

impl Inliner<'_> {
    pub(super) fn named_range(&mut self, axis: Value, start: Value, stop: Value) -> Outcome {
        let range =
            Range { dim: self.axis(axis)?, start: self.bound(start)?, stop: self.bound(stop)? };
        Ok(self.intern(Form::Ranges([range].into())))
    }

    /// The points that lie in all of these products of ranges.
    pub(super) fn product(&mut self, factors: &[Value]) -> Outcome {
        let mut product: Vec<Range> = Vec::new();
        for &factor in factors {
            for &range in self.ranges(factor)?.iter() {
                match product.iter_mut().find(|known| known.dim == range.dim) {
                    None => product.push(range),
                    Some(known) => {
                        known.start = self.tighter(End::Start, known.start, range.start);
                        known.stop = self.tighter(End::Stop, known.stop, range.stop);
                    }
                }
            }
        }
        Ok(self.intern(Form::Ranges(product.into())))
    }

    /// `and_` or `or_` of two domains.
    pub(super) fn join(&mut self, op: BinaryOp, a: Value, b: Value) -> Outcome {
        if let (BinaryOp::And, Form::Ranges(_), Form::Ranges(_)) = (op, self.form(a), self.form(b))
        {
            return self.product(&[a, b]);
        }
        let (a, b) = (self.region(a)?, self.region(b)?);
        let region = self.graph.binary(op, a, b);
        Ok(self.intern(Form::Region(region)))
    }

    pub(super) fn complement(&mut self, domain: Value) -> Outcome {
        let region = self.region(domain)?;
        let region = self.graph.unary(UnaryOp::Not, region);
        Ok(self.intern(Form::Region(region)))
    }

    /// A binary operation of which one operand is no number.
    pub(super) fn with_axis_or_infinity(&mut self, op: BinaryOp, a: Value, b: Value) -> Outcome {
        use BinaryOp::*;
        match (op, self.form(a), self.form(b)) {
            (_, Form::Axis(_), _) => self.comparison(op, a, b),
            (Less, _, Form::Axis(_)) => self.comparison(Greater, b, a),
            (LessEqual, _, Form::Axis(_)) => self.comparison(GreaterEqual, b, a),
            (Greater, _, Form::Axis(_)) => self.comparison(Less, b, a),
            (GreaterEqual, _, Form::Axis(_)) => self.comparison(LessEqual, b, a),
            (_, _, Form::Axis(_)) => self.comparison(op, b, a),
            (Minimum, Form::Infinity(End::Stop), _) | (Maximum, Form::Infinity(End::Start), _) => {
                Ok(b)
            }
            (Minimum, _, Form::Infinity(End::Stop)) | (Maximum, _, Form::Infinity(End::Start)) => {
                Ok(a)
            }
            (Minimum | Maximum | Plus | Minus, Form::Infinity(_), _) => Ok(a),
            (Minimum | Maximum | Plus, _, Form::Infinity(_)) => Ok(b),
            (_, Form::Node(_), _) => self.unexpected("a scalar", b),
            _ => self.unexpected("a scalar", a),
        }
    }

    pub(super) fn select_domain(&mut self, condition: NodeId, a: Value, b: Value) -> Outcome {
        let condition = self.scalar(condition, "the choice of a domain")?;
        if let (Form::Ranges(a), Form::Ranges(b)) = (self.form(a), self.form(b))
            && a.len() == b.len()
            && let Some(pairs) = a
                .iter()
                .map(|a| Some((a, b.iter().find(|b| b.dim == a.dim)?)))
                .collect::<Option<Vec<_>>>()
        {
            let ranges = pairs.into_iter().map(|(a, b)| Range {
                dim: a.dim,
                start: self.graph.concat(condition, a.start, b.start),
                stop: self.graph.concat(condition, a.stop, b.stop),
            });
            let ranges = Form::Ranges(ranges.collect());
            return Ok(self.intern(ranges));
        }
        let otherwise = self.graph.unary(UnaryOp::Not, condition);
        let a = self.join(BinaryOp::And, condition.into(), a)?;
        let b = self.join(BinaryOp::And, otherwise.into(), b)?;
        self.join(BinaryOp::Or, a, b)
    }

    pub(super) fn concat_where(&mut self, domain: Value, a: Value, b: Value) -> Outcome {
        let region = self.region(domain)?;
        self.zip(a, b, &mut |this, leaf, a, b| {
            if leaf == Leaf::Presence && a == b {
                return Ok(a);
            } else if let Form::Array(..) | Form::Version(..) = this.form(a) {
                return this.select_array(region, [a, b], crate::graph::Graph::concat);
            }
            let (a, b) = (this.node(a)?, this.node(b)?);
            Ok(this.graph.concat(region, a, b).into())
        })
    }

    /// Evaluates `get_domain_range`. For a tuple, it is the range of the first member that has the
    /// axis.
    pub(super) fn domain_range(&mut self, field: Value, axis: Value) -> Outcome {
        let dim = self.axis(axis)?;
        let mut found = None;
        self.zip(field, field, &mut |this, _, leaf, _| {
            let field = match this.form(leaf) {
                Form::Slots(field) => Some(field),
                Form::Node(node) if let Node::Read(field, _) = this.graph[node] => Some(field),
                _ => None,
            };
            found = found.or(field.filter(|field| this.fields[field.index()].dims().contains(dim)));
            Ok(leaf)
        })?;
        let Some(field) = found else {
            return self
                .refuse("`get_domain_range` needs an argument or a temporary with that axis");
        };
        let ends = match &self.fields[field.index()].home {
            Home::Declared(ranges) if let Some(range) = ranges.iter().find(|r| r.dim == dim) => {
                [range.start, self.graph.binary(BinaryOp::Maximum, range.start, range.stop)]
            }
            _ => [End::Start, End::Stop].map(|end| self.graph.field_bound(field, dim, end)),
        };
        Ok(self.index_pair(ends))
    }

    pub(super) fn neighbor_range(&mut self, offset: Value, start: Value, stop: Value) -> Outcome {
        let (table, rows) = (self.table(offset)?, (self.bound(start)?, self.bound(stop)?));
        let ends = [End::Start, End::Stop].map(|end| self.graph.reach(table, None, rows, end));
        Ok(self.index_pair(ends))
    }

    pub(super) fn axis(&mut self, axis: Value) -> Outcome<DimId> {
        match self.form(axis) {
            Form::Axis(name) => self.dim(&name),
            _ => self.unexpected("an axis", axis),
        }
    }

    pub(super) fn ranges(&self, domain: Value) -> Outcome<Rc<[Range]>> {
        match self.form(domain) {
            Form::Ranges(ranges) => Ok(ranges),
            Form::Region(_) => self.refuse("this domain must be a product of ranges"),
            _ => self.unexpected("a domain", domain),
        }
    }

    pub(super) fn is_finite(&self, range: Range) -> bool {
        !self.is_infinite(End::Start, range.start) && !self.is_infinite(End::Stop, range.stop)
    }

    /// An end of a range, as an `int64` scalar.
    pub(super) fn bound(&mut self, value: Value) -> Outcome<NodeId> {
        if let Form::Infinity(end) = self.form(value) {
            return Ok(self.graph.constant(infinity(end)));
        }
        let bound = self.scalar(self.node(value)?, "a bound")?;
        Ok(self.int64(bound))
    }

    /// An integer as an `int64`, saturated.
    pub(super) fn int64(&mut self, mut integer: NodeId) -> NodeId {
        if self.graph.dtype(integer) == Dtype::UInt64 {
            let greatest = self.graph.constant(i64::MAX as u64);
            integer = self.graph.binary(BinaryOp::Minimum, integer, greatest);
        }
        self.graph.cast(Dtype::Int64, integer)
    }

    /// Checks that `node` is known before any loop over points starts.
    pub(super) fn scalar(&self, node: NodeId, role: &str) -> Outcome<NodeId> {
        if self.graph.facts(node).scalar {
            return Ok(node);
        }
        let error = self.error("E0302", format!("{role} depends on a field or on a `while_`"));
        Err(error.with_help("compute it from scalar arguments, literals and ranges alone").into())
    }

    /// The domain where the index along `axis` compares to `bound` by `op`.
    fn comparison(&mut self, op: BinaryOp, axis: Value, bound: Value) -> Outcome {
        let (dim, at) = (self.axis(axis)?, self.bound(bound)?);
        let after = self.successor(at);
        let [least, greatest] =
            [End::Start, End::Stop].map(|end| self.graph.constant(infinity(end)));
        let (start, stop) = match op {
            BinaryOp::Less => (least, at),
            BinaryOp::LessEqual => (least, after),
            BinaryOp::Greater => (after, greatest),
            BinaryOp::GreaterEqual => (at, greatest),
            BinaryOp::Eq | BinaryOp::NotEq => (at, after),
            _ => return self.unexpected("a scalar", axis),
        };
        let domain = self.intern(Form::Ranges([Range { dim, start, stop }].into()));
        if op == BinaryOp::NotEq { self.complement(domain) } else { Ok(domain) }
    }

    /// One more than a bound, saturated.
    fn successor(&mut self, mut bound: NodeId) -> NodeId {
        if self.is_infinite(End::Start, bound) {
            return bound;
        }
        if !matches!(self.graph[bound], Node::Cast(_, narrow) if self.graph.dtype(narrow).bytes() < 8)
        {
            let last = self.graph.constant(i64::MAX - 1);
            bound = self.graph.binary(BinaryOp::Minimum, bound, last);
        }
        let one = self.graph.constant(1_i64);
        self.graph.binary(BinaryOp::Plus, bound, one)
    }

    /// Whether the position is in a domain, or a scalar condition holds.
    fn region(&mut self, domain: Value) -> Outcome<NodeId> {
        let ranges = match self.form(domain) {
            Form::Region(region) => return Ok(region),
            Form::Node(condition) => return self.scalar(condition, "a domain"),
            _ => self.ranges(domain)?,
        };
        let mut region = self.graph.constant(true);
        for &Range { dim, start, stop } in ranges.iter() {
            let (before_start, before_stop) = (self.below(dim, start), self.below(dim, stop));
            let from_start = self.graph.unary(UnaryOp::Not, before_start);
            let inside = self.graph.binary(BinaryOp::And, from_start, before_stop);
            region = self.graph.binary(BinaryOp::And, region, inside);
        }
        Ok(region)
    }

    fn below(&mut self, dim: DimId, bound: NodeId) -> NodeId {
        match [End::Start, End::Stop].into_iter().find(|&end| self.is_infinite(end, bound)) {
            Some(end) => self.graph.constant(end == End::Stop),
            None => self.graph.below(dim, bound),
        }
    }

    /// The tighter of two bounds: the greater of two starts, or the lesser of two stops.
    fn tighter(&mut self, end: End, a: NodeId, b: NodeId) -> NodeId {
        match end {
            _ if self.is_infinite(end, a) => b,
            _ if self.is_infinite(end, b) => a,
            End::Start => self.graph.binary(BinaryOp::Maximum, a, b),
            End::Stop => self.graph.binary(BinaryOp::Minimum, a, b),
        }
    }

    fn is_infinite(&self, end: End, bound: NodeId) -> bool {
        self.graph.as_const(bound) == Some(infinity(end).into())
    }

    fn index_pair(&mut self, ends: [NodeId; 2]) -> Value {
        let ends = ends.map(|end| self.graph.cast(Dtype::Int32, end).into());
        self.tuple(&ends)
    }
}

fn infinity(end: End) -> i64 {
    match end {
        End::Start => i64::MIN,
        End::Stop => i64::MAX,
    }
}
