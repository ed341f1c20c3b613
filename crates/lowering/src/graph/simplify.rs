//! The constructors of nodes, each of which returns the simplest node with that meaning.

use itir::{BinaryOp, Dtype, Scalar, UnaryOp};

use super::{
    CounterId, DimId, DimSet, End, Facts, FieldId, Graph, Node, NodeId, Path, Step, TableId,
    distances, fold, with_distances,
};

/// Paths are joined only up to this length, so that a long chain of shifts stays linear in size.
const LONGEST_JOINED_PATH: usize = 16;

impl Graph {
    pub(crate) fn constant(&mut self, value: impl Into<Scalar>) -> NodeId {
        let value = value.into();
        self.leaf(Node::Const(value), value.dtype(), None)
    }

    /// A constant that stands for something per-point, and so selects nothing ahead of time.
    pub(crate) fn per_point(&mut self, value: impl Into<Scalar>) -> NodeId {
        self.unfolded(true, value.into())
    }

    /// The per-point zero that an invalid iterator gives. Checked mode reports it.
    pub(crate) fn missing(&mut self, dtype: Dtype) -> NodeId {
        self.unfolded(false, Scalar::zero(dtype))
    }

    /// Stands for an `int32` zero with the fault at this site, until faults are tracked.
    pub(crate) fn faulty_zero(&mut self, site: usize) -> NodeId {
        self.unfolded(false, (site as i32).into())
    }

    fn unfolded(&mut self, condition: bool, value: Scalar) -> NodeId {
        let (condition, value) = (self.constant(condition), self.constant(value));
        let facts = Facts { scalar: false, ..self.facts(value).clone() };
        self.insert(Node::Select(condition, value, value), facts)
    }

    /// The same operation on other operands, in the order of [`Graph::operands`]. A loop's result
    /// is rebuilt with its loop instead.
    pub(crate) fn with_operands(&mut self, node: NodeId, operands: &[NodeId]) -> NodeId {
        if self.operands(node)[..] == *operands {
            return node;
        }
        match (self[node].clone(), operands) {
            (Node::Reach { table, slot, end, .. }, &[a, b]) => self.reach(table, slot, (a, b), end),
            (Node::Below(dim, _), &[bound]) => self.below(dim, bound),
            (Node::Unary(op, _), &[a]) => self.unary(op, a),
            (Node::Binary(op, ..), &[a, b]) => self.binary(op, a, b),
            (Node::Cast(to, _), &[a]) => self.cast(to, a),
            (Node::Select(..), &[condition, a, b]) => self.select(condition, a, b),
            (Node::Concat(..), &[region, a, b]) => self.concat(region, a, b),
            (Node::At(_, path), [of, rest @ ..]) => self.at(*of, &with_distances(&path, rest)),
            (Node::Array(op, array, _), _) => self.array(op, array, operands),
            (other, _) => unreachable!("{other:?} does not take these operands"),
        }
    }

    pub(crate) fn parameter(&mut self, argument: usize, dtype: Dtype) -> NodeId {
        self.leaf(Node::Parameter(argument), dtype, None)
    }

    pub(crate) fn counter(&mut self, counter: CounterId) -> NodeId {
        self.leaf(Node::Counter(counter), Dtype::Int32, None)
    }

    pub(crate) fn field_bound(&mut self, field: FieldId, dim: DimId, end: End) -> NodeId {
        self.leaf(Node::FieldBound(field, dim, end), Dtype::Int64, None)
    }

    pub(crate) fn table_bound(&mut self, table: TableId, end: End) -> NodeId {
        self.leaf(Node::TableBound(table, end), Dtype::Int64, None)
    }

    pub(crate) fn reach(
        &mut self,
        table: TableId,
        slot: Option<u32>,
        (start, stop): (NodeId, NodeId),
        end: End,
    ) -> NodeId {
        self.pointwise(Node::Reach { table, slot, start, stop, end }, Dtype::Int64)
    }

    pub(crate) fn position(&mut self, dim: DimId) -> NodeId {
        self.leaf(Node::Index(dim), Dtype::Int32, Some(DimSet::of(dim)))
    }

    pub(crate) fn below(&mut self, dim: DimId, bound: NodeId) -> NodeId {
        let bound = self.cast(Dtype::Int64, bound);
        self.leaf(Node::Below(dim, bound), Dtype::Bool, Some(DimSet::of(dim)))
    }

    /// The region between two bounds.
    pub(crate) fn within(&mut self, dim: DimId, ends: [NodeId; 2]) -> NodeId {
        let [before_start, before_stop] = ends.map(|end| self.below(dim, end));
        let from_start = self.unary(UnaryOp::Not, before_start);
        self.binary(BinaryOp::And, from_start, before_stop)
    }

    pub(crate) fn read(
        &mut self,
        field: FieldId,
        slot: Option<u32>,
        dtype: Dtype,
        dims: DimSet,
    ) -> NodeId {
        self.leaf(Node::Read(field, slot), dtype, Some(dims))
    }

    pub(crate) fn has_neighbor(&mut self, table: TableId, slot: u32) -> NodeId {
        let dims = DimSet::of(self[table].source);
        self.leaf(Node::HasNeighbor(table, slot), Dtype::Bool, Some(dims))
    }

    pub(crate) fn unary(&mut self, op: UnaryOp, a: NodeId) -> NodeId {
        if let Some(value) = self.as_const(a).and_then(|a| fold::unary(op, a)) {
            return self.constant(value);
        }
        match (op, &self[a]) {
            (UnaryOp::Not, &Node::Unary(UnaryOp::Not, inner)) => inner,
            _ if op.is_predicate() => self.pointwise(Node::Unary(op, a), Dtype::Bool),
            _ => self.pointwise(Node::Unary(op, a), self.dtype(a)),
        }
    }

    pub(crate) fn binary(&mut self, op: BinaryOp, a: NodeId, b: NodeId) -> NodeId {
        let dtype = self.dtype(a);
        if op == BinaryOp::Power && dtype != self.dtype(b) {
            if dtype.is_float() {
                let exponent = self.cast(dtype, b);
                return self.binary(op, a, exponent);
            } else if self.dtype(b).is_float() {
                let base = self.cast(Dtype::Float64, a);
                let power = self.binary(op, base, b);
                return self.cast(dtype, power);
            }
        }
        let (x, y) = (self.as_const(a), self.as_const(b));
        if let Some(value) = x.zip(y).and_then(|(x, y)| fold::binary(op, x, y)) {
            return self.constant(value);
        }
        let neutral = match op {
            BinaryOp::And if dtype == Dtype::Bool => Some(Scalar::Bool(true)),
            BinaryOp::Or => Some(Scalar::zero(dtype)),
            BinaryOp::Plus if dtype.is_integer() => Some(Scalar::zero(dtype)),
            _ => None,
        };
        match op {
            _ if neutral.is_some() && x == neutral => b,
            _ if neutral.is_some() && y == neutral => a,
            BinaryOp::And | BinaryOp::Or | BinaryOp::Minimum | BinaryOp::Maximum if a == b => a,
            _ if op.is_predicate() => self.pointwise(Node::Binary(op, a, b), Dtype::Bool),
            _ => self.pointwise(Node::Binary(op, a, b), dtype),
        }
    }

    pub(crate) fn cast(&mut self, to: Dtype, a: NodeId) -> NodeId {
        if self.dtype(a) == to {
            return a;
        }
        if let Node::Cast(Dtype::Int32, bound) = self[a]
            && matches!(self[bound], Node::FieldBound(..) | Node::TableBound(..))
        {
            // An array's indices fit in `int32`.
            return self.cast(to, bound);
        }
        match self.as_const(a).and_then(|a| fold::cast(to, a)) {
            Some(value) => self.constant(value),
            None => self.pointwise(Node::Cast(to, a), to),
        }
    }

    /// `if_`, whose condition may be scalar or per-point.
    pub(crate) fn select(&mut self, condition: NodeId, a: NodeId, b: NodeId) -> NodeId {
        if self.facts(condition).scalar {
            self.concat(condition, a, b)
        } else {
            self.pointwise(Node::Select(condition, a, b), self.dtype(a))
        }
    }

    /// `concat_where`; see [`Node::Concat`] for what `region` may be.
    pub(crate) fn concat(&mut self, region: NodeId, a: NodeId, b: NodeId) -> NodeId {
        match self.as_const(region) {
            Some(Scalar::Bool(true)) => a,
            Some(_) => b,
            None if a == b && (self.facts(region).scalar || !self.facts(a).scalar) => a,
            None => self.pointwise(Node::Concat(region, a, b), self.dtype(a)),
        }
    }

    /// `of` where `path` leads, without the steps that make no difference to it.
    pub(crate) fn at(&mut self, of: NodeId, path: &[Step]) -> NodeId {
        if let Node::At(inner, rest) = &self[of]
            && distances(rest).all(|distance| self.facts(distance).scalar)
            && path.len() + rest.len() <= LONGEST_JOINED_PATH
        {
            let whole: Path = path.iter().chain(rest).copied().collect();
            return self.at(*inner, &whole);
        }
        let mut dims = self.facts(of).dims;
        let mut reversed = Path::new();
        for &step in path.iter().rev() {
            let (from, to) = self.ends(step);
            let may_be_missing = matches!(step, Step::Neighbor { table, .. } if self[table].skip);
            if dims.contains(to) || may_be_missing {
                dims = (dims - DimSet::of(to)) | from.map_or(DimSet::EMPTY, DimSet::of);
                prepend(&mut reversed, step);
            }
        }
        if reversed.is_empty() {
            return of;
        }
        reversed.reverse();
        let mut facts = self.joined(self.dtype(of), &distances(&reversed).collect::<Vec<_>>());
        facts.dims |= dims;
        facts.scalar = false;
        self.insert(Node::At(of, reversed), facts)
    }
}

/// Puts `step` before the steps of a reversed path. Each run of translations is summed and sorted
/// by dimension, so that equal offsets are equal paths.
fn prepend(reversed: &mut Path, step: Step) {
    let Some((dim, mut by)) = step.as_translation() else { return reversed.push(step) };
    let earlier = |step: &&Step| step.as_translation().is_some_and(|(other, _)| other < dim);
    let mut place = reversed.len() - reversed.iter().rev().take_while(earlier).count();
    if let Some((next_dim, next_by)) = reversed[..place].last().and_then(|s| s.as_translation())
        && let Some(sum) = by.checked_add(next_by).filter(|_| next_dim == dim)
    {
        place -= 1;
        reversed.remove(place);
        by = sum;
    }
    if by != 0 {
        reversed.insert(place, Step::translation(dim, by));
    }
}
