//! Regions as fields: comparisons of the index with limits, joined by logic.

use itir::{BinaryOp, Dtype, Scalar, UnaryOp};

use super::{Field, FieldId, Fields, Limit, Test};
use crate::extent::Extent;
use crate::{Axes, Axis, Bound, Region};

impl Fields {
    pub(crate) fn below(&mut self, axis: Axis, limit: Limit) -> FieldId {
        self.leaf(Field::Below(axis, limit), Dtype::Bool, axis.into())
    }

    /// The region of the indices that are at least all of `lower`, and below all of `upper`.
    pub(crate) fn between(
        &mut self,
        axis: Axis,
        lower: impl IntoIterator<Item = Limit>,
        upper: impl IntoIterator<Item = Limit>,
    ) -> FieldId {
        let limits = lower
            .into_iter()
            .map(|limit| (limit, false))
            .chain(upper.into_iter().map(|limit| (limit, true)));
        let tests: Vec<Test> =
            limits.map(|(limit, holds)| (self.below(axis, limit), holds)).collect();
        self.all(&tests)
    }

    /// The condition that all tests pass.
    pub(crate) fn all(&mut self, tests: &[Test]) -> FieldId {
        tests.iter().fold(self.constant(true), |all, &(condition, holds)| {
            let passes = if holds { condition } else { self.unary(UnaryOp::Not, condition) };
            self.binary(BinaryOp::And, all, passes)
        })
    }

    /// The same, where each test counts only if those before it pass.
    pub(crate) fn all_in_turn(&mut self, tests: &[Test]) -> FieldId {
        let [no, yes] = [false, true].map(|value| self.constant(value));
        self.update(no, tests, yes)
    }

    pub(crate) fn region(&mut self, region: &Region) -> FieldId {
        region.0.iter().fold(self.constant(false), |union, ranges| {
            let sides = Axis::ALL.map(|axis| {
                let range = ranges[axis as usize];
                (
                    self.between(
                        axis,
                        range.start.map(Limit::Domain),
                        range.stop.map(Limit::Domain),
                    ),
                    true,
                )
            });
            let part = self.all(&sides);
            self.binary(BinaryOp::Or, union, part)
        })
    }

    /// The region of a box, along these axes.
    pub(crate) fn inside(&mut self, extent: Extent, axes: Axes) -> FieldId {
        let side = |axis| {
            let (lower, upper) = extent.bounds(axis);
            (
                self.between(
                    axis,
                    lower.into_iter().map(Limit::Domain),
                    upper.into_iter().map(Limit::Domain),
                ),
                true,
            )
        };
        let sides: Vec<Test> = axes.iter().map(side).collect();
        self.all(&sides)
    }

    /// The region of some boxes, along these axes.
    pub(crate) fn union(&mut self, boxes: &[Extent], axes: Axes) -> FieldId {
        boxes.iter().fold(self.constant(false), |union, &part| {
            let part = self.inside(part, axes);
            self.binary(BinaryOp::Or, union, part)
        })
    }

    /// The least or the greatest of one bound or more.
    pub(crate) fn outermost(
        &mut self,
        op: BinaryOp,
        bounds: impl IntoIterator<Item = FieldId>,
    ) -> FieldId {
        let (mut constants, mut others) = (Vec::new(), Vec::new());
        for bound in bounds {
            match self[bound] {
                Field::Const(Scalar::Int32(index)) => constants.push(index),
                _ => others.push(bound),
            }
        }
        constants.sort_unstable();
        let constant = if op == BinaryOp::Minimum { constants.first() } else { constants.last() };
        others.extend(constant.map(|&index| self.constant(index)));
        others.into_iter().reduce(|a, b| self.binary(op, a, b)).expect("there is a bound")
    }

    /// The first index of a box along an axis, and the one after its last; `None` if it has no ends.
    pub(crate) fn range(&mut self, extent: Extent, axis: Axis) -> Option<(FieldId, FieldId)> {
        let (lower, upper) = extent.bounds(axis);
        let mut tightest = |bounds: Vec<Bound>, op| {
            let bounds: Vec<FieldId> = bounds
                .into_iter()
                .map(|bound| match bound {
                    Bound::Start(index) => self.constant(index),
                    Bound::End(offset) => {
                        let size = self.integer(Field::Size(axis));
                        self.plus(size, offset)
                    }
                })
                .collect();
            bounds.into_iter().reduce(|a, b| self.binary(op, a, b))
        };
        tightest(lower, BinaryOp::Maximum).zip(tightest(upper, BinaryOp::Minimum))
    }
}
