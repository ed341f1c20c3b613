//! Keeps the order of evaluation.
//!
//! A formula reads its variables when the statement that uses it runs. In `a + f(a)`, where `f`
//! assigns `a`, that would be too late for the left operand, which is therefore copied first.

use itir::{Name, Span};
use rustc_hash::FxHashSet;

use super::value::{Offset, Point, Value};
use super::{Checked, Expander, Role};
use crate::Axes;
use crate::flat::{Formula, Read, Variable, VariableId, assignments};

impl Expander<'_> {
    /// Copies a value into a new variable at all points, whatever guards enclose the statement.
    pub(super) fn copy(
        &mut self,
        name: Option<&Name>,
        value: Point,
        role: Role,
        span: Option<Span>,
    ) -> VariableId {
        let axes = if role == Role::Snapshot { value.axes } else { Axes::IJK };
        let (name, dtype, depth) = (name.cloned(), value.dtype, self.context.len());
        let variable = self.variable(Variable { name, dtype, axes, home: None, depth, span }, role);
        let open_axes = self.open_axes((role == Role::Snapshot).then_some(value.formula));
        let state = &mut self.states[variable.index()];
        (state.assigned, state.open, state.open_axes) = (true, value.open, open_axes);
        state.gaps.clear();
        self.emit(Read::centre(variable), Vec::new(), value.formula, span);
        variable
    }

    /// A value as it is now, which no later assignment changes.
    pub(super) fn snapshot(&mut self, value: Point) -> Point {
        let is_fixed = |variable: VariableId| self.states[variable.index()].role == Role::Snapshot;
        if matches!(self.flat[value.formula], Formula::Const(_))
            || self.as_variable(value).is_some_and(is_fixed)
        {
            return value;
        }
        let variable = self.copy(None, value, Role::Snapshot, None);
        Point { strong: value.strong, ..self.read(Read::centre(variable)) }
    }

    /// Evaluates a later operand, and preserves the values of the `earlier` ones if its calls
    /// assign variables that they read.
    pub(super) fn preserving<T>(
        &mut self,
        earlier: &mut [Value],
        later: impl FnOnce(&mut Self) -> Checked<T>,
    ) -> Checked<T> {
        let (effects, mark) = (self.effects, self.flat.steps.len());
        let result = later(self)?;
        if self.effects != effects && !earlier.is_empty() {
            let steps = self.flat.steps.split_off(mark);
            let changed = assignments(&steps).iter().map(|assign| assign.target.variable).collect();
            for value in earlier {
                *value = value.clone().replace(|leaf| self.snapshot_if_changed(leaf, &changed));
            }
            self.flat.steps.extend(steps);
        }
        Ok(result)
    }

    /// Takes a snapshot of a value without members, if it reads one of the `changed` variables or
    /// an alias of one.
    pub(super) fn snapshot_if_changed(
        &mut self,
        leaf: Value,
        changed: &FxHashSet<VariableId>,
    ) -> Value {
        let point = match leaf {
            Value::Point(point) => Some(point),
            Value::Offset(offset) => offset.variable_k,
            _ => None,
        };
        let reads = self.flat.reads(point.map(|point| point.formula));
        let changes = |variable: VariableId| {
            changed.contains(&variable)
                || !self.flat.aliases.is_empty()
                    && changed.iter().any(|&other| self.flat.overlap(variable, other))
        };
        if reads.iter().any(|read| changes(read.variable)) { self.snapshot_all(leaf) } else { leaf }
    }

    /// Takes a snapshot of everything in a value.
    pub(super) fn snapshot_all(&mut self, value: Value) -> Value {
        value.replace(|leaf| match leaf {
            Value::Point(point) => Value::Point(self.snapshot(point)),
            Value::Offset(offset) => Value::Offset(Offset {
                variable_k: offset.variable_k.map(|variable_k| self.snapshot(variable_k)),
                ..offset
            }),
            other => other,
        })
    }
}
