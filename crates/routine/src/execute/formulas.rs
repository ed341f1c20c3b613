//! Evaluates a formula to a pure field, given what the variables hold now.

use itir::limits::deep;
use itir::{BinaryOp, Builtin, Dtype};

use super::Executor;
use crate::extent::{Extent, Size, domain};
use crate::fields::{Dimension, Field, FieldId, Test};
use crate::flat::{Formula, FormulaId, Read, VariableId};
use crate::{Axes, Axis, Conventions};

impl Executor<'_> {
    /// The field of a formula, which need only be right where the tests pass.
    pub(super) fn evaluate(&mut self, formula: FormulaId, tests: &[Test]) -> FieldId {
        let flat = self.flat;
        let mut operand = |operand| deep(|| self.evaluate(operand, tests));
        match flat[formula] {
            Formula::Const(value) => self.fields.constant(value),
            Formula::Read(ref read) => deep(|| self.read(read, tests)),
            Formula::Position(axis) => self.fields.integer(Field::Position(axis)),
            Formula::Inside(ref region) => self.fields.region(region),
            Formula::Fault(builtin, variable) => self.fault(builtin, variable),
            Formula::Unary(op, a) => {
                let a = operand(a);
                self.fields.unary(op, a)
            }
            Formula::Binary(op, a, b) => {
                let (a, b) = (operand(a), operand(b));
                self.fields.binary(op, a, b)
            }
            Formula::IntegerPower(a, b, span) => {
                let (a, b) = (operand(a), operand(b));
                self.fields.integer_power(a, b, span)
            }
            Formula::Cast(dtype, a) => {
                let a = operand(a);
                self.fields.cast(dtype, a)
            }
            Formula::Select(condition, a, b) => {
                let (condition, a, b) = (operand(condition), operand(a), operand(b));
                self.fields.select(condition, a, b)
            }
        }
    }

    pub(super) fn read(&mut self, read: &Read, tests: &[Test]) -> FieldId {
        let own = self.values[read.variable.index()];
        let seen = self.before_loop.get(&read.variable).copied().unwrap_or(own);
        self.read_array(read, tests)
            .or_else(|| self.read_in_column(read, own, seen, tests))
            .unwrap_or_else(|| self.read_field(read, own, seen, tests))
    }

    /// Reads a variable whose value is `own` at this point, and `seen` at the others.
    pub(super) fn read_field(
        &mut self,
        read: &Read,
        own: FieldId,
        seen: FieldId,
        tests: &[Test],
    ) -> FieldId {
        let (variable, [i, j, k]) = (read.variable, read.offset);
        let element = self.data_indices(read, tests);
        let mut indices = Vec::from_iter((0..).map(Dimension::Data).zip(element.iter().copied()));
        let Some(variable_k) = read.variable_k else {
            let value = if read.offset == [0; 3] {
                self.fields.given(own, tests)
            } else {
                // The test for the current plane also holds in the neighbouring columns.
                let also_there = tests.iter().copied().filter(|test| {
                    let facts = self.fields.facts(test.0);
                    facts.is_region && facts.axes.iter().all(|axis| read.offset[axis as usize] == 0)
                });
                let also_there = Vec::from_iter(also_there);
                let seen = self.fields.given(seen, &also_there);
                self.fields.shift(seen, read.offset)
            };
            return self.fields.jump(value, indices, Extent::EVERYWHERE);
        };
        let (wanted, here) = self.level(variable_k, k, tests);
        let (level, levels) = match self.flat.conventions {
            Conventions::Gtscript => self.nearest_level(variable, wanted),
            Conventions::Itir => (wanted, Extent::EVERYWHERE),
        };
        indices.push((Dimension::K, level));
        let beside = self.fields.shift(seen, [i, j, 0]);
        let mut value = self.fields.jump(beside, indices, levels);
        if own != seen && [i, j] == [0, 0] {
            let stays = self.fields.binary(BinaryOp::Eq, level, here);
            let own = if element.is_empty() { own } else { self.fields.element(own, element) };
            value = self.fields.select(stays, own, value);
        }
        self.fault_if_clamped(variable, [wanted, level], value)
    }

    /// Clamps `level` to the levels that a variable has. Also returns a box around those.
    pub(super) fn nearest_level(
        &mut self,
        variable: VariableId,
        mut level: FieldId,
    ) -> (FieldId, Extent) {
        let levels =
            if self.flat[variable].home.is_some() { Extent::EVERYWHERE } else { domain(Size::Any) };
        let (_, start, stop) = self.ranges(variable, Axis::K.into(), levels)[0];
        let last = self.fields.plus(stop, -1);
        for (op, end) in [(BinaryOp::Minimum, last), (BinaryOp::Maximum, start)] {
            let end = self.fields.cast(self.fields.facts(level).dtype, end);
            level = self.fields.binary(op, level, end);
        }
        (level, levels)
    }

    /// In checked mode, replaces `value` with a fault where the wanted level lay outside the array.
    pub(super) fn fault_if_clamped(
        &mut self,
        variable: VariableId,
        [wanted, nearest]: [FieldId; 2],
        value: FieldId,
    ) -> FieldId {
        if !self.flat.checked || wanted == nearest {
            return value;
        }
        let is_inside = self.fields.binary(BinaryOp::Eq, wanted, nearest);
        let fault = self.fault(Builtin::OutOfRange, variable);
        self.fields.select(is_inside, value, fault)
    }

    fn fault(&mut self, builtin: Builtin, variable: VariableId) -> FieldId {
        let (name, dtype) = (self.flat[variable].name.clone(), self.flat[variable].dtype);
        let name = name.unwrap_or("temporary".into());
        self.fields.leaf(Field::Fault(builtin, name, dtype), dtype, Axes::default())
    }

    /// The level that a variable K offset leads to, and the current level in the same dtype.
    pub(super) fn level(
        &mut self,
        variable_k: FormulaId,
        offset: i32,
        tests: &[Test],
    ) -> (FieldId, FieldId) {
        let position = self.fields.integer(Field::Position(Axis::K));
        let (here, variable_k) =
            (self.fields.cast(Dtype::Int64, position), self.evaluate(variable_k, tests));
        let mut level = match self.fields[variable_k] {
            Field::Binary(BinaryOp::Minus, absolute, from) if from == here => absolute,
            _ => self.fields.binary(BinaryOp::Plus, here, variable_k),
        };
        if offset != 0 {
            let offset = self.fields.constant(i64::from(offset));
            level = self.fields.binary(BinaryOp::Plus, level, offset);
        }
        let level = self.fields.narrow_level(level);
        (level, self.fields.cast(self.fields.facts(level).dtype, position))
    }
}
