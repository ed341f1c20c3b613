//! `scan` and `while_`. To the survey, a loop reads all that any member of its state does.

use std::cell::{Cell, OnceCell};
use std::ops::Range;

use itir::Span;

use super::Machine;
use super::array::{has_array, with_arrays_of};
use super::select::zeros;
use crate::region::ANY;
use crate::scope::{Caller, Link};
use crate::shared::Shared;
use crate::trace::{Event, Trace};
use crate::value::{Column, Function, Number, Step, Value, Way};
use crate::{Outcome, ill_typed};

impl Machine<'_, '_> {
    /// `scan(operands…)(iterators…)`, of which nothing is computed yet.
    pub(super) fn column(
        &mut self,
        operands: &[Value],
        iterators: Vec<Value>,
        caller: Caller,
        stated: Option<Range<i64>>,
    ) -> Outcome<Shared<Column>> {
        let [pass, forward, init] = operands else { return ill_typed("three operands of `scan`") };
        let forward = self.control(forward)?.is_true();
        let (pass, init, states) = (pass.clone(), init.clone(), OnceCell::new());
        let stated = stated.filter(|levels| levels.start > i64::MIN && levels.end < i64::MAX);
        let probed = Cell::new(false);
        Ok(Column { pass, forward, init, iterators, caller, stated, states, probed }.into())
    }

    /// A scan's result at a level. Its arrays are those after the last level, wherever it is read.
    pub(super) fn level(&mut self, column: &Shared<Column>, level: i64) -> Outcome<Value> {
        let foot = column.caller.position.index(self.world.column_axis);
        self.asks_for_any(|| level == ANY || foot == ANY)?;
        if self.probing && self.traces.surveying {
            self.probe_column(column)?;
        }
        let state = self.state(column, level)?;
        if !has_array(&state) {
            return Ok(state);
        }
        let found = self.columns.get(&column.caller.chain).filter(|_| !self.traces.surveying);
        let last = match column.stated.as_ref().or(found).cloned() {
            Some(levels) if levels.is_empty() => {
                let first =
                    if column.forward { levels.start } else { levels.end.saturating_sub(1) };
                self.first_state(column, first)?
            }
            Some(levels) if found.is_some() => {
                self.state(column, if column.forward { levels.end - 1 } else { levels.start })?
            }
            // No output needs it, or this is the survey, to which any level reads the column.
            _ => return Ok(state),
        };
        with_arrays_of(&state, &last)
    }

    /// A scan's state after a level.
    fn state(&mut self, column: &Shared<Column>, level: i64) -> Outcome<Value> {
        let found = self.columns.get(&column.caller.chain).filter(|_| !self.traces.surveying);
        let Some(levels) = found.filter(|levels| levels.contains(&level)).cloned() else {
            let read = match self.traces.surveying {
                true => self.traces.record(Event::Level(column.clone(), level)),
                false => {
                    let (axis, span) = (self.world.column_axis, self.span_of(&column.pass));
                    let levels = found.cloned().unwrap_or_default();
                    self.traces.record(Event::Beyond { axis, level, levels, span })
                }
            };
            let sample = self.first_state(column, level)?;
            let sample =
                self.lengthened(sample.clone(), |machine| machine.pass(column, sample, level))?;
            return Ok(zeros(&sample, |_| read, Number::new(false, read)));
        };
        if column.states.get().is_none() {
            let states = self.sweep(column, levels.clone())?;
            column.states.get_or_init(|| states);
        }
        let state =
            column.states.get().and_then(|states| states.get((level - levels.start) as usize));
        state.cloned().map_or_else(|| ill_typed("a state for each level"), Ok)
    }

    /// Where a function is written.
    fn span_of(&self, function: &Value) -> Option<Span> {
        match function {
            Value::Function(Function::Closure(lambda, _)) => {
                self.world.typed.module().span(*lambda)
            }
            _ => None,
        }
    }

    fn sweep(&mut self, column: &Column, levels: Range<i64>) -> Outcome<Vec<Value>> {
        let mut order: Vec<i64> = levels.collect();
        if !column.forward {
            order.reverse();
        }
        let mut states: Vec<Value> = Vec::with_capacity(order.len());
        for level in order {
            let carry = match states.last() {
                Some(state) => state.clone(),
                None => self.first_state(column, level)?,
            };
            states.push(self.pass(column, carry, level)?);
        }
        if !column.forward {
            states.reverse();
        }
        Ok(states)
    }

    /// `init`, which may be a field, at the level where the scan starts.
    pub(super) fn first_state(&mut self, column: &Column, level: i64) -> Outcome<Value> {
        let position = (*column.caller.position).clone().with(self.world.column_axis, level);
        self.at(&column.init, &position)
    }

    /// The state after a level.
    pub(super) fn pass(&mut self, column: &Column, carry: Value, level: i64) -> Outcome<Value> {
        let axis = self.world.column_axis;
        let by = level.saturating_sub(column.caller.position.index(axis));
        let step = Step { way: Way::Along(axis, axis), by, trace: Trace::Scalar };
        let mut arguments = vec![carry];
        for iterator in &column.iterators {
            arguments.push(self.shift(iterator, &[step])?);
        }
        let position = (*column.caller.position).clone().with(axis, level);
        let caller = self.linked(&column.caller, Link::Turn(0)).at(position);
        self.apply(&column.pass, arguments, &caller)
    }

    /// `while_(limit, condition, step, init)`
    pub(super) fn repeat(
        &mut self,
        limit: &Value,
        condition: &Value,
        step: &Value,
        init: &Value,
        caller: &Caller,
    ) -> Outcome<Value> {
        let limit = self.number(limit)?;
        let [testing, stepping] = [0, 1].map(|turn| self.linked(caller, Link::Turn(turn)));
        let test = |machine: &mut Self, state: &Value| {
            let holds = machine.apply(condition, vec![state.clone()], &testing)?;
            machine.number(&holds)
        };
        // A constant list takes the length of the lists that the steps make.
        let init = &self.lengthened(init.clone(), |machine| {
            machine.apply(step, vec![init.clone()], &stepping)
        })?;
        if self.traces.surveying {
            let state = self.retraced(init, |_, _| Trace::Point);
            let holds = test(self, &state)?;
            let next = self.apply(step, vec![state], &stepping)?;
            let inside = self.whole_trace(&Value::tuple(vec![Value::Number(holds), next]));
            let inside = self.traces.uncertain(inside.max(Trace::Point));
            let before = self.whole_trace(&Value::tuple(vec![Value::Number(limit), init.clone()]));
            let whole = self.traces.join(before, inside);
            return Ok(self.retraced(init, |_, _| whole));
        }
        let (mut state, mut cause, mut steps) = (init.clone(), limit.trace, 0);
        loop {
            let holds = test(self, &state)?;
            cause = self.traces.join(cause, holds.trace);
            if !holds.is_true() {
                return Ok(self.traced(&state, cause));
            }
            if steps >= limit.index()? {
                let span = self.span_of(condition);
                let fault = self.traces.record(Event::Limit(steps, span));
                let cause = self.traces.join(cause, fault);
                return Ok(self.traced(&state, cause));
            }
            let next = self.apply(step, vec![state.clone()], &stepping)?;
            state = self.lengthened(next, |_| Ok(state))?;
            steps += 1;
        }
    }
}
