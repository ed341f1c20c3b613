//! Iterators: shifting and reading them.

use itir::limits::deep;
use smallvec::smallvec;

use super::Machine;
use super::select::zeros;
use crate::memory::{BufferId, Table};
use crate::region::{ANY, Position, UNKNOWN, is_unknown};
use crate::scope::Caller;
use crate::trace::{Event, Trace};
use crate::value::{Application, Cursor, Lift, Number, Place, Step, Steps, Validity, Value, Way};
use crate::{Outcome, ill_typed};

impl Machine<'_, '_> {
    /// The steps that the operands of `shift` stand for.
    pub(super) fn steps(&mut self, offsets: &[Value]) -> Outcome<Steps> {
        let step = |pair: &[Value]| {
            let (way, by) = match pair {
                [Value::Along(from, to), by] => (Way::Along(*from, *to), by),
                [Value::Axis(dim), by] => (Way::To(*dim), by),
                [Value::Table(table), by] => (Way::Neighbor(*table), by),
                _ => return ill_typed("an offset and a distance"),
            };
            let by = self.number(by)?;
            let unknown = self.traces.surveying && by.trace != Trace::Scalar;
            Ok(Step { way, by: if unknown { UNKNOWN } else { by.index()? }, trace: by.trace })
        };
        offsets.chunks(2).map(step).collect()
    }

    pub(super) fn shift(&mut self, iterator: &Value, steps: &[Step]) -> Outcome<Value> {
        match iterator {
            _ if steps.is_empty() => Ok(iterator.clone()),
            Value::Iterator(cursor) => {
                let mut cursor = Cursor::clone(cursor);
                for &step in steps {
                    match &mut cursor {
                        Cursor::Field(_, place) => self.step(place, step),
                        Cursor::Lifted(_, pending) => append(pending, step),
                    }
                }
                Ok(Value::Iterator(cursor.into()))
            }
            Value::Choice(choice) => self.branch(choice.0, |machine, holds| {
                machine.shift(if holds { &choice.1 } else { &choice.2 }, steps)
            }),
            _ => ill_typed("an iterator"),
        }
    }

    fn step(&mut self, place: &mut Place, Step { way, by, trace }: Step) {
        place.wandering |= trace != Trace::Scalar;
        place.route = self.traces.join(place.route, trace);
        if trace != Trace::Scalar {
            let valid = place.validity.valid;
            place.validity.valid = Number::new(valid.value, self.traces.join(valid.trace, trace));
        }
        let (from, to, index) = match way {
            Way::Along(from, to) if self.probing && place.position.index(from) == ANY => {
                (from, to, ANY)
            }
            Way::Along(from, to) => (from, to, place.position.index(from).saturating_add(by)),
            Way::To(dim) => (dim, dim, by),
            Way::Neighbor(_) if !place.validity.valid.is_true() => return,
            Way::Neighbor(table) => (table.source, table.target, self.follow(place, table, by)),
        };
        let is_from_table = match way {
            Way::Along(..) => place.position.is_from_table(from),
            Way::To(_) => false,
            Way::Neighbor(_) => self.traces.surveying,
        };
        let rest = std::mem::take(&mut place.position).without(from);
        place.position = rest.with_source(to, index, is_from_table);
    }

    /// The index of the neighbour in a slot. `place` learns if it exists.
    fn follow(&mut self, place: &mut Place, table: Table, slot: i64) -> i64 {
        let row = place.position.index(table.source);
        let in_row = (0..table.length).contains(&slot);
        let (entry, trace) = if in_row { self.entry(table, row, slot) } else { (-1, Trace::Point) };
        let trace = self.located(place, trace);
        place.route = self.traces.join(place.route, trace);
        place.table = Some(table);
        // Behind a step that depends on data, the survey cannot tell which neighbour this is.
        let unknown = self.traces.surveying && (is_unknown(row) || is_unknown(slot));
        let known = !(unknown || self.traces.surveying && place.wandering);
        let missing = known && (!in_row || table.skip && entry == -1);
        if missing || table.skip {
            let from_tables = !place.wandering;
            place.validity.valid = Number { from_tables, ..Number::new(!missing, place.route) };
        }
        if missing && self.world.options.checked && !self.traces.surveying {
            place.validity.fault = self.traces.record(Event::Missing(table, row, slot));
        }
        if unknown { UNKNOWN } else { entry }
    }

    /// An entry of a table, which is -1 in a row outside it.
    pub(super) fn entry(&mut self, table: Table, row: i64, slot: i64) -> (i64, Trace) {
        let entry = self.world.memory[table.buffer].entry(row, slot);
        (entry.unwrap_or(-1), self.access(table.buffer, entry.is_some(), || smallvec![row, slot]))
    }

    /// The trace of something read at `place`, with how the iterator came there.
    fn located(&mut self, place: &Place, mut trace: Trace) -> Trace {
        if let Some(table) = place.table {
            trace = self.traces.through(table, trace);
        }
        if place.wandering { self.traces.uncertain(trace) } else { trace }
    }

    /// It is a per-point condition even where it always holds.
    pub(super) fn can_deref(&mut self, iterator: &Value, caller: &Caller) -> Outcome<Value> {
        let valid = self.validity(iterator)?.valid;
        let from_tables = valid.from_tables && valid.trace != Trace::Scalar && !caller.lifted;
        Ok(Value::Number(Number { trace: valid.trace.max(Trace::Point), from_tables, ..valid }))
    }

    pub(super) fn validity(&mut self, iterator: &Value) -> Outcome<Validity> {
        deep(|| match iterator {
            Value::Iterator(cursor) => match &**cursor {
                Cursor::Field(_, place) => Ok(place.validity),
                Cursor::Lifted(lift, steps) => self.lifted_validity(lift, steps),
            },
            Value::Choice(choice) => {
                let (taken, other) = (self.validity(&choice.1)?, self.validity(&choice.2)?);
                Ok(Validity {
                    valid: self.merge_marks(choice.0, taken.valid, other.valid),
                    ..taken
                })
            }
            _ => ill_typed("an iterator"),
        })
    }

    fn lifted_validity(&mut self, lift: &Lift, steps: &Steps) -> Outcome<Validity> {
        if let Some(known) = lift.validities.borrow().get(steps) {
            return Ok(*known);
        }
        let Application { arguments, caller, .. } = &lift.application;
        let mut all = match arguments.is_empty() {
            true => self.walk(&caller.position, steps).validity,
            false => Validity::ALWAYS,
        };
        for iterator in arguments {
            let shifted = self.shift(iterator, steps)?;
            let next = self.validity(&shifted)?;
            let (valid, fault) = (self.both(all.valid, next.valid), all.fault.max(next.fault));
            all = Validity { valid, fault };
        }
        lift.validities.borrow_mut().insert(steps.clone(), all);
        Ok(all)
    }

    fn walk(&mut self, start: &Position, steps: &[Step]) -> Place {
        let mut place = Place::new(start.clone());
        steps.iter().for_each(|&step| self.step(&mut place, step));
        place
    }

    pub(super) fn deref(&mut self, iterator: &Value) -> Outcome<Value> {
        deep(|| match iterator {
            Value::Iterator(cursor) => match &**cursor {
                Cursor::Field(field, place) => self.deref_field(field, place),
                Cursor::Lifted(lift, steps) => self.deref_lifted(lift, steps),
            },
            Value::Choice(choice) => self.branch(choice.0, |machine, holds| {
                machine.deref(if holds { &choice.1 } else { &choice.2 })
            }),
            _ => ill_typed("an iterator"),
        })
    }

    fn deref_field(&mut self, field: &Value, place: &Place) -> Outcome<Value> {
        // After a missing neighbour, any position will do to learn the type of the zero.
        let matters = place.validity.valid.is_true() || self.traces.surveying;
        let nowhere = Position::default();
        let data = self.at(field, if matters { &place.position } else { &nowhere })?;
        Ok(self.received(data, place, field.buffer()))
    }

    fn deref_lifted(&mut self, lift: &Lift, steps: &Steps) -> Outcome<Value> {
        let application = &lift.application;
        let axis = self.world.column_axis;
        let split = || {
            let (mut others, mut rise) = (Steps::new(), 0_i64);
            for &step in steps {
                match step.way {
                    way if way == Way::Along(axis, axis) => rise = rise.saturating_add(step.by),
                    way => {
                        rise = if way == Way::To(axis) { 0 } else { rise };
                        others.push(step);
                    }
                }
            }
            (others, rise)
        };
        let data = self.result(application, steps, &None, split, |machine, steps| {
            let position = machine.walk(&application.caller.position, steps).position;
            let shifted = application.arguments.iter().map(|it| machine.shift(it, steps));
            Ok((shifted.collect::<Outcome<_>>()?, application.caller.at(position)))
        })?;
        // The iterators know their own routes, but a scan's level is no part of those.
        let mut place = Place::new(Position::default());
        for step in steps {
            place.wandering |= step.trace != Trace::Scalar;
            place.route = self.traces.join(place.route, step.trace);
        }
        place.validity = self.lifted_validity(lift, steps)?;
        place.wandering |= !place.validity.valid.from_tables;
        Ok(self.received(data, &place, None))
    }

    /// What an iterator at `place` gives, where `data` is what its field, maybe an `array`, holds.
    fn received(&mut self, data: Value, place: &Place, array: Option<BufferId>) -> Value {
        let Validity { valid, mut fault } = place.validity;
        if !valid.is_true() {
            if fault != Trace::Scalar {
                fault = self.traces.record(Event::Invalid(array, fault));
            }
            let (cause, traces) = (self.traces.join(valid.trace, fault), &mut self.traces);
            let trace = |own| match traces.surveying {
                // A scan's column does not depend on which neighbours are missing.
                true => {
                    let possible = traces.uncertain(own);
                    traces.join(cause, possible)
                }
                false => cause,
            };
            return zeros(&data, trace, valid);
        }
        let route = self.traces.join(place.route, valid.trace);
        if route == Trace::Scalar || route == Trace::Point && !self.traces.surveying {
            return data;
        }
        self.retraced(&data, |machine, trace| match trace {
            // A scalar is the same wherever the iterator stands, if only it stands somewhere.
            Trace::Scalar if machine.traces.surveying => valid.trace,
            _ => {
                let trace = machine.located(place, trace);
                machine.traces.join(route, trace)
            }
        })
    }
}

/// Adds a step. Translations along one dimension add up, so that equal places have equal steps.
fn append(steps: &mut Steps, step: Step) {
    let plain = |step: &Step| match step.way {
        Way::Along(from, to) if from == to && step.trace == Trace::Scalar => Some(to),
        _ => None,
    };
    let Some(dim) = plain(&step) else { return steps.push(step) };
    let later = steps.iter().rev().take_while(|last| plain(last).is_some_and(|own| own >= dim));
    let at = steps.len() - later.count();
    match steps.get_mut(at).filter(|same| same.way == step.way) {
        Some(same) => same.by = same.by.saturating_add(step.by),
        None => steps.insert(at, step),
    }
    if steps[at].by == 0 {
        steps.remove(at);
    }
}
