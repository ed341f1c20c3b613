//! Fields: their values at a position.

use std::hash::Hash;
use std::ops::Range;

use itir::limits::deep;
use itir::{Builtin, Scalar};

use super::Machine;
use crate::Outcome;
use crate::memory::{BufferId, Index};
use crate::region::{ANY, Position};
use crate::scope::Caller;
use crate::trace::{Event, Trace};
use crate::value::{Application, Element, Field, Function, Number, Value};

/// How to call a stencil somewhere: its iterators, and who calls it.
pub(super) type Call = (Vec<Value>, Caller);

impl Machine<'_, '_> {
    /// The data that `field` holds at `position`.
    pub(super) fn at(&mut self, field: &Value, position: &Position) -> Outcome<Value> {
        match field {
            Value::Field(field) => deep(|| self.field_at(field, position)),
            Value::Tuple(members) => deep(|| {
                let members = members.iter().map(|member| self.at(member, position));
                Ok(Value::tuple(members.collect::<Outcome<_>>()?))
            }),
            Value::Choice(choice) => self.branch(choice.0, |machine, holds| {
                machine.at(if holds { &choice.1 } else { &choice.2 }, position)
            }),
            _ => Ok(field.clone()),
        }
    }

    fn field_at(&mut self, field: &Field, position: &Position) -> Outcome<Value> {
        self.asks_for_any(|| match field {
            Field::Array(buffer) => {
                self.world.memory[*buffer].dims.iter().any(|&dim| position.index(dim) == ANY)
            }
            Field::Index(dim) => position.index(*dim) == ANY,
            Field::Concat(region, ..) => region.bounds_any(position),
            Field::Member(..) | Field::Stencil(..) => false,
        })?;
        match field {
            Field::Array(buffer) => Ok(self.array_at(*buffer, position)),
            Field::Index(dim) => {
                Ok(Value::Number(Number::new(position.index(*dim) as i32, Trace::Point)))
            }
            Field::Member(tuples, index) => self.at(tuples, position)?.member(*index),
            Field::Concat(region, a, b) => {
                let holds = region.contains(position);
                let may_differ = |position: &_| region.may_answer(position, !holds);
                let undecided = self.traces.surveying && may_differ(position);
                let trace = if undecided { Trace::Point } else { Trace::Scalar };
                let mut taken = self.branch(Number::new(holds, trace), |machine, holds| {
                    machine.at(if holds { a } else { b }, position)
                })?;
                // A scan's column does not depend on where a table leads, but what is certain does.
                if self.traces.surveying && !undecided && may_differ(&position.without_tables()) {
                    let other = deep(|| self.at(if holds { b } else { a }, position))?;
                    taken = self.with_possible(&taken, &other);
                }
                Ok(self.traced(&taken, Trace::Point))
            }
            Field::Stencil(application, stated) => {
                self.once_for_all_elements(application, position, |machine, position| {
                    machine.stencil_at(application, stated, position)
                })
            }
        }
    }

    fn stencil_at(
        &mut self,
        application: &Application<Position>,
        stated: &Option<Range<i64>>,
        position: &Position,
    ) -> Outcome<Value> {
        let axis = self.world.column_axis;
        let split = || (position.clone().without(axis), position.index(axis));
        self.result(application, position, stated, split, |_, position| {
            let iterator = |field: &Value| Value::iterator(field.clone(), position.clone());
            let iterators = application.arguments.iter().map(iterator).collect();
            Ok((iterators, application.caller.at(position.clone())))
        })
    }

    /// The result of a stencil at `place`, computed once. A scan is computed once for each column:
    /// `split` gives where that stands, and how many levels from there `place` is.
    pub(super) fn result<Where: Clone + Eq + Hash>(
        &mut self,
        application: &Application<Where>,
        place: &Where,
        stated: &Option<Range<i64>>,
        split: impl FnOnce() -> (Where, i64),
        call: impl FnOnce(&mut Self, &Where) -> Outcome<Call>,
    ) -> Outcome<Value> {
        if let Some(known) = application.results.borrow().get(place) {
            return Ok(known.clone());
        }
        let result = match &application.stencil {
            Value::Function(Function::Curried(Builtin::Scan, scan)) => {
                let (foot, rise) = split();
                let known = application.columns.borrow().get(&foot).cloned();
                let column = match known {
                    Some(column) => column,
                    None => {
                        let (iterators, caller) = call(self, &foot)?;
                        self.column(scan, iterators, caller, stated.clone())?
                    }
                };
                application.columns.borrow_mut().insert(foot, column.clone());
                let level = column.caller.position.index(self.world.column_axis);
                self.level(&column, level.saturating_add(rise))?
            }
            stencil => {
                let (iterators, caller) = call(self, place)?;
                self.apply(stencil, iterators, &caller)?
            }
        };
        application.results.borrow_mut().insert(place.clone(), result.clone());
        Ok(result)
    }

    fn array_at(&mut self, id: BufferId, position: &Position) -> Value {
        let memory = &self.world.memory;
        let Some((local, slots)) = memory[id].local.zip(self.slots(id)) else {
            return Value::Number(self.read(id, memory[id].index(position, 0)));
        };
        let connectivity = self.world.typed.module().grid.connectivity_of(memory.name(local));
        let table = connectivity.and_then(|(tag, _)| memory.tables.get(tag).copied());
        let element = |slot| {
            let value = Value::Number(self.read(id, self.world.memory[id].index(position, slot)));
            let present = table.filter(|table| table.skip).map(|table| {
                let (entry, trace) = self.entry(table, position.index(table.source), slot);
                Number { from_tables: true, ..Number::new(entry != -1, trace) }
            });
            Element { value, present }
        };
        Value::list((0..slots).map(element).collect())
    }

    /// The length of the lists in a sparse field: its connectivity's, or else its array's.
    pub(super) fn slots(&self, id: BufferId) -> Option<i64> {
        let memory = &self.world.memory;
        let local = memory[id].local?;
        match self.world.typed.module().grid.connectivity_of(memory.name(local)) {
            Some((_, connectivity)) => Some(connectivity.length as i64),
            None => memory[id].range(local).map(|range| range.end),
        }
    }

    fn read(&mut self, id: BufferId, index: Index) -> Number {
        let (found, dtype) =
            self.world.memory[id].with_view(|view| (view.get(&index), view.dtype()));
        let trace = self.access(id, found.is_some(), || index);
        // The survey must not depend on data, which earlier statements have yet to write.
        let value = found.filter(|_| !self.traces.surveying);
        Number::new(value.unwrap_or(Scalar::zero(dtype)), trace)
    }

    /// The trace of a read from an array.
    pub(super) fn access(
        &mut self,
        id: BufferId,
        inside: bool,
        index: impl FnOnce() -> Index,
    ) -> Trace {
        let reported = self.traces.surveying || self.world.options.checked;
        if !inside && reported || self.watched == Some(id) {
            self.traces.record(Event::Read(id, index()))
        } else {
            Trace::Point
        }
    }
}
