//! Simplifications of integers: sums that fit in 32 bits, and tests of the region ids of fused
//! fencils.

use itir::limits::deep;
use itir::{BinaryOp, Dtype, Scalar};
use rustc_hash::FxHashMap;

use super::{Field, FieldId, Fields};

/// The deepest sum that is narrowed.
const SUM_DEPTH: u32 = 4;
/// The largest constant in such a sum.
const SUMMAND: i64 = 1 << 20;

impl Fields {
    /// Converts a field to another dtype.
    ///
    /// Literals have 64 bits, so `n = n + 1` widens an `int32` counter and narrows the sum again.
    /// Integers wrap, so the sum is computed in 32 bits instead, with the same result.
    pub(crate) fn cast(&mut self, dtype: Dtype, a: FieldId) -> FieldId {
        match self[a] {
            _ if self.facts(a).dtype == dtype => a,
            _ if dtype.is_float() && self.facts(a).is_fractional => {
                let exact = self.as_float(a);
                self.cast(dtype, exact)
            }
            Field::Const(value)
                if let Some(value) = value.as_integer().filter(|_| dtype.is_integer()) =>
            {
                self.constant(Scalar::from_bits(dtype, value as u64))
            }
            _ if dtype != Dtype::Int32 || self.data_in_sum(a, SUM_DEPTH).is_none() => {
                self.pointwise(Field::Cast(dtype, a), dtype)
            }
            Field::Binary(op, a, b) => {
                let (a, b) = (self.cast(dtype, a), self.cast(dtype, b));
                self.binary(op, a, b)
            }
            _ => self.operands(a)[0],
        }
    }

    /// Narrows an `int64` level to an `int32` if at most one term of its sum depends on data. The
    /// sum can then wrap only to a level that is far outside any array.
    pub(crate) fn narrow_level(&mut self, level: FieldId) -> FieldId {
        match self.data_in_sum(level, SUM_DEPTH) {
            Some(..=1) => self.cast(Dtype::Int32, level),
            _ => level,
        }
    }

    /// If an `int64` is a sum of `int32`s and small constants, how many of them depend on data.
    fn data_in_sum(&self, sum: FieldId, depth: u32) -> Option<u32> {
        match self[sum] {
            _ if self.facts(sum).dtype != Dtype::Int64 => None,
            Field::Const(Scalar::Int64(value)) => {
                (-SUMMAND..=SUMMAND).contains(&value).then_some(0)
            }
            Field::Cast(_, a) if self.facts(a).dtype == Dtype::Int32 => {
                Some(u32::from(!matches!(self[a], Field::Position(_))))
            }
            Field::Binary(BinaryOp::Plus | BinaryOp::Minus, a, b) if depth > 0 => {
                Some(self.data_in_sum(a, depth - 1)? + self.data_in_sum(b, depth - 1)?)
            }
            _ => None,
        }
    }

    /// Turns `id & bit == bit` into a region, if that bit of `id` depends only on regions. `a` and
    /// `b` are the two sides of the comparison.
    pub(super) fn bit_test(&mut self, a: FieldId, b: FieldId) -> Option<FieldId> {
        match (&self[a], &self[b]) {
            (&Field::Binary(BinaryOp::And, id, mask), &Field::Const(Scalar::Int64(bit)))
                if mask == b && bit.count_ones() == 1 =>
            {
                self.where_set(id, bit, &mut FxHashMap::default())
            }
            _ => None,
        }
    }

    fn where_set(
        &mut self,
        id: FieldId,
        bit: i64,
        known: &mut FxHashMap<FieldId, FieldId>,
    ) -> Option<FieldId> {
        if let Some(&region) = known.get(&id) {
            return Some(region);
        }
        let field = self[id].clone();
        let mut of = |this: &mut Self, operand| deep(|| this.where_set(operand, bit, known));
        let region = match field {
            Field::Const(Scalar::Int64(value)) => self.constant(value & bit != 0),
            Field::Binary(BinaryOp::Or, a, b) => {
                let (a, b) = (of(self, a)?, of(self, b)?);
                self.binary(BinaryOp::Or, a, b)
            }
            Field::Select(condition, a, b) if self.facts(condition).is_region => {
                let (a, b) = (of(self, a)?, of(self, b)?);
                self.select(condition, a, b)
            }
            _ => return None,
        };
        known.insert(id, region);
        Some(region)
    }
}
