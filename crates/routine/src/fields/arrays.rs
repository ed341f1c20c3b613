//! Arrays at each point, through which a field is assigned at computed indices.
//!
//! A variable with data dimensions is a field that varies along those too. An array has the dtype
//! of its elements.

use itir::{BinaryOp, Dtype, Scalar, Span};

use super::{Dimension, Facts, Field, FieldId, Fields, Side};
use crate::extent::Extent;
use crate::{Axes, Axis};

impl Fields {
    /// The sides of an array over all data dimensions.
    pub(crate) fn data_sides(&mut self, shape: &[u32]) -> Vec<Side> {
        let side = |(dimension, &length): (usize, &u32)| {
            (Dimension::Data(dimension), self.constant(0), self.constant(length as i32))
        };
        shape.iter().enumerate().map(side).collect()
    }

    /// The sides of an array of the one component at these scalar indices. An index outside its
    /// dimension gives the nearest component, so that a store at it is outside the array.
    pub(crate) fn component_sides(&mut self, indices: &[FieldId], shape: &[u32]) -> Vec<Side> {
        let side = |(dimension, (&index, &length)): (usize, (&FieldId, &u32))| {
            let ends = [(BinaryOp::Maximum, 0), (BinaryOp::Minimum, i64::from(length) - 1)];
            let nearest = match self[index] {
                Field::Const(_) => index,
                _ => ends.into_iter().fold(index, |index, (op, end)| {
                    let end = self.constant(end);
                    self.binary(op, index, end)
                }),
            };
            let start = self.cast(Dtype::Int32, nearest);
            (Dimension::Data(dimension), start, self.plus(start, 1))
        };
        indices.iter().zip(shape).enumerate().map(side).collect()
    }

    /// The array of a field's values. `levels` bounds its side along `K`, if it has one.
    pub(crate) fn array(&mut self, of: FieldId, sides: Vec<Side>, levels: Extent) -> FieldId {
        let mut facts = self.joined(self.facts(of).dtype, [of]);
        if sides.iter().any(|side| side.0 == Dimension::K) {
            facts.axes = facts.axes.without(Axis::K.into());
        }
        self.insert(Field::Array(of, sides, levels.into()), facts)
    }

    pub(crate) fn element(&mut self, array: FieldId, indices: Vec<FieldId>) -> FieldId {
        self.pointwise(Field::Element(array, indices), self.facts(array).dtype)
    }

    /// An array after `value` has been stored at some indices, where a condition holds.
    pub(crate) fn updated(
        &mut self,
        array: FieldId,
        condition: FieldId,
        indices: Vec<FieldId>,
        value: FieldId,
    ) -> FieldId {
        self.pointwise(Field::Update([array, condition, value], indices), self.facts(array).dtype)
    }

    /// The inverse of [`Fields::array`]: the field of an array's elements.
    pub(crate) fn elements(&mut self, array: FieldId, sides: &[Side]) -> FieldId {
        let index = |side: &Side| match side.0 {
            Dimension::K => self.integer(Field::Position(Axis::K)),
            Dimension::Data(dimension) => self.integer(Field::DataIndex(dimension)),
        };
        let indices = sides.iter().map(index).collect();
        self.element(array, indices)
    }

    /// The error value of a store outside its array, as an update beyond an array of one element
    /// gives it.
    pub(crate) fn bad_store(&mut self, dtype: Dtype, span: Option<Span>) -> FieldId {
        let (zero, sides) = (self.constant(Scalar::zero(dtype)), self.data_sides(&[1]));
        let (always, (_, first, beyond)) = (self.constant(true), sides[0]);
        let array = self.array(zero, sides, Extent::EVERYWHERE);
        let updated = self.updated(array, always, vec![beyond], zero);
        self.name(updated, &"outside".into(), span, false);
        self.element(updated, vec![first])
    }

    /// Whether a short expression follows from scalar arguments alone, so that it can be a bound.
    pub(crate) fn is_scalar(&self, id: FieldId) -> bool {
        let Facts { axes, parts, .. } = *self.facts(id);
        let is_plain = matches!(
            self[id],
            Field::Const(_)
                | Field::Memory(_)
                | Field::Unary(..)
                | Field::Binary(..)
                | Field::Cast(..)
                | Field::Select(..)
        );
        is_plain
            && axes == Axes::default()
            && parts <= SCALAR_PARTS
            && self.operands(id).into_iter().all(|operand| self.is_scalar(operand))
    }
}

/// The largest bound, in nodes.
const SCALAR_PARTS: u32 = 64;
