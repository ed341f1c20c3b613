//! Conditions, and the other operations that reach every number in a value.

use itir::Scalar;
use itir::limits::deep;

use super::{Array, Machine};
use crate::Outcome;
use crate::trace::Trace;
use crate::value::{Element, List, Number, Value};

impl Machine<'_, '_> {
    /// What `condition` selects, where `arm` evaluates the branch for either truth value.
    pub(super) fn branch(
        &mut self,
        condition: Number,
        mut arm: impl FnMut(&mut Self, bool) -> Outcome<Value>,
    ) -> Outcome<Value> {
        let holds = condition.is_true();
        let taken = deep(|| arm(self, holds))?;
        let needs_both = match condition.trace {
            Trace::Scalar => false,
            Trace::Point => self.traces.surveying,
            Trace::Event(_) => true,
        };
        if needs_both {
            let other = deep(|| arm(self, !holds))?;
            self.merge(condition, &taken, &other)
        } else {
            self.lengthened(taken, |machine| deep(|| arm(machine, !holds)))
        }
    }

    /// `taken`, with each list of any length at the length of its counterpart in the other branch.
    pub(super) fn lengthened(
        &mut self,
        taken: Value,
        other: impl FnOnce(&mut Self) -> Outcome<Value>,
    ) -> Outcome<Value> {
        if !has_repeated_list(&taken) {
            return Ok(taken);
        }
        let other = other(self)?;
        self.merge(Number::new(true, Trace::Scalar), &taken, &other)
    }

    /// `taken`, traced to the condition that selected it, and in the survey to `other` as well.
    pub(super) fn merge(
        &mut self,
        condition: Number,
        taken: &Value,
        other: &Value,
    ) -> Outcome<Value> {
        deep(|| {
            Ok(match (taken, other) {
                (Value::Number(a), Value::Number(b)) => {
                    Value::Number(self.merge_numbers(condition, *a, *b))
                }
                (Value::Tuple(a), Value::Tuple(b)) => {
                    let members = a.iter().zip(b.iter()).map(|(a, b)| self.merge(condition, a, b));
                    Value::tuple(members.collect::<Outcome<_>>()?)
                }
                (Value::List(a), Value::List(b)) => self.merge_lists(condition, a, b)?,
                (Value::Array(a), Value::Array(b)) => {
                    let mut array = Array::clone(a);
                    array.whole = self.merge_numbers(condition, a.whole, b.whole);
                    Value::Array(array.into())
                }
                _ if condition.trace == Trace::Scalar => taken.clone(),
                _ => {
                    let condition = Number::new(true, condition.trace);
                    Value::Choice((condition, taken.clone(), other.clone()).into())
                }
            })
        })
    }

    /// `taken`, traced as it is, and to `other` as something that may be read.
    pub(super) fn with_possible(&mut self, taken: &Value, other: &Value) -> Value {
        if let (Value::Tuple(a), Value::Tuple(b)) = (taken, other) {
            let members = a.iter().zip(b.iter()).map(|(a, b)| deep(|| self.with_possible(a, b)));
            return Value::tuple(members.collect());
        }
        let whole = self.whole_trace(other);
        let possible = self.traces.uncertain(whole);
        self.traced(taken, possible)
    }

    fn merge_numbers(&mut self, condition: Number, taken: Number, other: Number) -> Number {
        let mut trace = taken.trace;
        if self.traces.surveying && condition.trace != Trace::Scalar {
            let [first, second] = if condition.is_true() { [taken, other] } else { [other, taken] };
            trace = if condition.from_tables {
                first.trace
            } else {
                self.traces.uncertain(first.trace)
            };
            let second = self.traces.uncertain(second.trace);
            trace = self.traces.join(trace, second);
        }
        Number::new(taken.value, self.traces.join(condition.trace, trace))
    }

    /// Whether a neighbour exists. For the survey it does if it may.
    pub(super) fn merge_marks(
        &mut self,
        condition: Number,
        taken: Number,
        other: Number,
    ) -> Number {
        let either = self.traces.surveying && condition.trace != Trace::Scalar;
        let value = Scalar::Bool(taken.is_true() || either && other.is_true());
        Number { value, ..self.merge_numbers(condition, taken, other) }
    }

    pub(super) fn both(&mut self, a: Number, b: Number) -> Number {
        let both = Number::new(a.is_true() && b.is_true(), self.traces.join(a.trace, b.trace));
        Number { from_tables: a.from_tables && b.from_tables, ..both }
    }

    fn merge_lists(&mut self, condition: Number, taken: &List, other: &List) -> Outcome<Value> {
        let Some(length) = List::common_length(&[taken, other])? else {
            let value = self.merge(condition, &taken.element(0).value, &other.element(0).value)?;
            return Ok(Value::List(List::Repeated(value).into()));
        };
        let element = |index| {
            let (a, b) = (taken.element(index), other.element(index));
            let present = a.present.or(b.present).map(|_| {
                let always = Number::new(true, Trace::Scalar);
                self.merge_marks(
                    condition,
                    a.present.unwrap_or(always),
                    b.present.unwrap_or(always),
                )
            });
            Ok(Element { value: self.merge(condition, &a.value, &b.value)?, present })
        };
        Ok(Value::list((0..length).map(element).collect::<Outcome<_>>()?))
    }

    /// `data`, also traced to `cause`.
    pub(super) fn traced(&mut self, data: &Value, cause: Trace) -> Value {
        if cause == Trace::Scalar || cause == Trace::Point && !self.traces.surveying {
            return data.clone();
        }
        self.retraced(data, |machine, trace| machine.traces.join(cause, trace))
    }

    pub(super) fn retraced(
        &mut self,
        data: &Value,
        mut change: impl FnMut(&mut Self, Trace) -> Trace,
    ) -> Value {
        let mut change = |number: Number, _| Number { trace: change(self, number.trace), ..number };
        map_numbers(data, Elements::Kept, &mut change)
    }

    /// What all the numbers in `data` were computed from.
    pub(super) fn whole_trace(&mut self, data: &Value) -> Trace {
        let mut whole = Trace::Scalar;
        self.retraced(data, |machine, trace| {
            whole = machine.traces.join(whole, trace);
            trace
        });
        whole
    }
}

/// Zeros in the shape and types of `data`. Every neighbour that could be missing is, by the false
/// condition `marks`.
pub(super) fn zeros(data: &Value, mut values: impl FnMut(Trace) -> Trace, marks: Number) -> Value {
    map_numbers(data, Elements::Zeroed, &mut |number, is_mark| match is_mark {
        true => Number { from_tables: marks.from_tables && number.from_tables, ..marks },
        false => Number::new(Scalar::zero(number.value.dtype()), values(number.trace)),
    })
}

/// What becomes of the elements of an array.
#[derive(Clone, Copy, PartialEq)]
enum Elements {
    Kept,
    Zeroed,
}

/// Changes each number in `data`; `change` also learns whether it is the mark of a list's element.
/// An array counts as one number, whose trace all its elements share.
fn map_numbers(
    data: &Value,
    arrays: Elements,
    change: &mut dyn FnMut(Number, bool) -> Number,
) -> Value {
    match data {
        Value::Number(number) => Value::Number(change(*number, false)),
        Value::Tuple(members) => deep(|| {
            Value::tuple(members.iter().map(|member| map_numbers(member, arrays, change)).collect())
        }),
        Value::List(list) => deep(|| match &**list {
            List::Repeated(value) => {
                Value::List(List::Repeated(map_numbers(value, arrays, change)).into())
            }
            List::Elements(elements) => {
                let element = |Element { value, present }: &Element| Element {
                    value: map_numbers(value, arrays, change),
                    present: present.map(|mark| change(mark, true)),
                };
                Value::list(elements.iter().map(element).collect())
            }
        }),
        Value::Array(array) => {
            let mut array = Array::clone(array);
            array.whole = change(array.whole, false);
            if arrays == Elements::Zeroed {
                array.elements.clear();
            }
            Value::Array(array.into())
        }
        _ => data.clone(),
    }
}

fn has_repeated_list(data: &Value) -> bool {
    match data {
        Value::Tuple(members) => deep(|| members.iter().any(has_repeated_list)),
        Value::List(list) => matches!(**list, List::Repeated(_)),
        _ => false,
    }
}
