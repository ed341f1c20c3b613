//! Arrays: values that loops read and update element by element.

use std::ops::Range;

use itir::limits::deep;
use itir::{Builtin, Diagnostic, Scalar, Span};

use super::Machine;
use crate::region::{ANY, Dim, Position, Ranges, Region, positions};
use crate::shared::Shared;
use crate::trace::{Event, Trace};
use crate::value::{Application, Element, Function, List, Number, Step, Steps, Value, Way};
use crate::{Outcome, ill_typed};

/// The most elements in an array.
const ELEMENTS: u64 = 1 << 24;

/// One version of an array. It shares all but O(log n) of its memory with the one before.
#[derive(Clone)]
pub(crate) struct Array {
    ranges: Shared<Ranges>,
    /// A zero of its dtype, with the trace that every element has beside its own. The survey
    /// keeps no elements, so there this is the trace of all that has entered the array.
    pub(super) whole: Number,
    /// By their place in row-major order. Those that are missing are zero.
    pub(super) elements: im::OrdMap<u64, Number>,
}

impl Array {
    /// The place of the element at `indices`, if they lie in the ranges.
    fn place(&self, indices: &[i64]) -> Option<u64> {
        let mut pairs = self.ranges.iter().zip(indices);
        pairs.clone().all(|((_, range), index)| range.contains(index)).then(|| {
            pairs.by_ref().fold(0, |outer, ((_, range), index)| {
                outer * length(range) + index.abs_diff(range.start)
            })
        })
    }
}

impl Machine<'_, '_> {
    /// `array(iterator, ranges…)`
    pub(super) fn array(&mut self, iterator: &Value, ranges: &[Value]) -> Outcome<Value> {
        let ranges: Ranges = ranges.iter().map(finite_range).collect::<Outcome<_>>()?;
        let size = ranges.iter().map(|(_, range)| length(range)).fold(1, u64::saturating_mul);
        if size > ELEMENTS {
            let message = format!("an array has over {ELEMENTS} elements");
            return Err(Diagnostic::new("E0408", message).into());
        }
        // Any index will do to learn the dtype, and what is read there does not count.
        let sample = self.read_at(iterator, &ranges, &Position::default())?;
        let mut whole = Number::new(Scalar::zero(sample.value.dtype()), Trace::Point);
        let mut elements = im::OrdMap::new();
        let all = if size == 0 { Vec::new() } else { positions(&ranges) };
        for (place, position) in (0..).zip(all) {
            let element = self.read_at(iterator, &ranges, &position)?;
            if self.traces.surveying {
                whole.trace = self.traces.join(whole.trace, element.trace);
            } else {
                elements.insert(place, element);
            }
        }
        Ok(Value::Array(Array { ranges: ranges.into(), whole, elements }.into()))
    }

    /// What `iterator` gives after absolute shifts to `position`, along the axes of `ranges`.
    fn read_at(
        &mut self,
        iterator: &Value,
        ranges: &Ranges,
        position: &Position,
    ) -> Outcome<Number> {
        let step = |&(dim, _): &(Dim, _)| Step {
            way: Way::To(dim),
            by: position.index(dim),
            trace: Trace::Scalar,
        };
        let shifted = self.shift(iterator, &ranges.iter().map(step).collect::<Steps>())?;
        let value = self.deref(&shifted)?;
        self.number(&value)
    }

    /// `element(array, indices…)`, called at `span`.
    pub(super) fn element(&mut self, operands: &[Value], span: Option<Span>) -> Outcome<Value> {
        let (array, indices, trace) = self.indexed(operands)?;
        let element = match array.place(&indices) {
            Some(place) => array.elements.get(&place).copied().unwrap_or(array.whole),
            None if self.world.options.checked && !self.traces.surveying => {
                let cause = self.outside("an element is read", &array, &indices);
                Number {
                    trace: self.traces.record(Event::Stated(cause.into(), span)),
                    ..array.whole
                }
            }
            None => array.whole,
        };
        Ok(Value::Number(Number::new(element.value, self.traces.join(trace, element.trace))))
    }

    /// `update(array, indices…, value)`, called at `span`.
    pub(super) fn update(&mut self, operands: &[Value], span: Option<Span>) -> Outcome<Value> {
        let Some((value, operands)) = operands.split_last() else { return ill_typed("a value") };
        let (mut array, indices, mut trace) = self.indexed(operands)?;
        let value = self.number(value)?;
        if self.traces.surveying {
            trace = self.traces.join(trace, value.trace);
        } else if let Some(place) = array.place(&indices) {
            array.elements.insert(place, value);
        } else if trace <= Trace::Point {
            let cause = self.outside("a store lies", &array, &indices);
            trace = self.traces.record(Event::Store(cause.into(), span));
        }
        array.whole.trace = trace;
        Ok(Value::Array(array.into()))
    }

    /// An array and its indices, with the trace of them all.
    fn indexed(&mut self, operands: &[Value]) -> Outcome<(Array, Vec<i64>, Trace)> {
        let Some((array, operands)) = operands.split_first() else { return ill_typed("an array") };
        let array = match self.at(array, &Position::default())? {
            Value::Array(array) if array.ranges.len() == operands.len() => Array::clone(&array),
            _ => return ill_typed("an array with a range for each index"),
        };
        let (mut indices, mut trace) = (Vec::new(), array.whole.trace.max(Trace::Point));
        for operand in operands {
            let index = self.number(operand)?;
            indices.push(index.index()?);
            trace = self.traces.join(trace, index.trace);
        }
        Ok((array, indices, trace))
    }

    /// Words for an access at `indices`, which `array` does not hold.
    fn outside(&self, access: &str, array: &Array, indices: &[i64]) -> String {
        let along = |((dim, range), index): (&(Dim, Range<i64>), &i64)| {
            let at = format!("{} = {index}", self.world.memory.name(*dim));
            (at, format!("[{}, {})", range.start, range.end))
        };
        let (at, held): (Vec<_>, Vec<_>) = array.ranges.iter().zip(indices).map(along).unzip();
        format!("{access} outside its array: [{}] is not in {}", at.join(", "), held.join(" × "))
    }

    /// Calls `compute` for a stencil's result at `position`, or at one that stands for many.
    ///
    /// A stencil that returns arrays mostly does not vary along their axes, but its result is read
    /// at each index of those, to take one element. So once the axes are known, the stencil is
    /// *probed* with the index [`ANY`] along them. If nothing asks for that index, the result is
    /// remembered for all indices. If something does, the probe fails and is not tried again.
    pub(super) fn once_for_all_elements(
        &mut self,
        application: &Application<Position>,
        position: &Position,
        compute: impl Fn(&mut Self, &Position) -> Outcome<Value>,
    ) -> Outcome<Value> {
        let is_scan =
            matches!(application.stencil, Value::Function(Function::Curried(Builtin::Scan, _)));
        let is_nested = self.probing && position.has_any();
        let run = |machine: &mut Self, position: &Position, probing| {
            let outer = std::mem::replace(&mut machine.probing, probing);
            let result = compute(machine, position);
            machine.probing = outer;
            result
        };
        let axes = application.ignored.borrow().clone();
        if let Some(axes @ [_, ..]) = axes.as_deref() {
            let anywhere = axes.iter().fold(position.clone(), |all, &axis| all.with(axis, ANY));
            let result = run(self, &anywhere, true);
            if result.is_ok() || is_nested {
                return result;
            }
            application.ignored.replace(Some(Vec::new()));
        }
        let result = run(self, position, is_nested)?;
        if axes.is_none() {
            let mut axes = Vec::new();
            for_each_array(&result, &mut |array| {
                axes.extend(array.ranges.iter().map(|&(dim, _)| dim));
            });
            // Tables read their rows without asking.
            let tables = &self.world.memory.tables;
            axes.retain(|&axis| tables.values().all(|table| table.source != axis));
            axes.retain(|&axis| !(is_scan && axis == self.world.column_axis));
            application.ignored.replace(Some(axes));
        }
        Ok(result)
    }

    /// Fails the probe, if there is one and `depends` says that a result depends on [`ANY`].
    pub(super) fn asks_for_any(&self, depends: impl FnOnce() -> bool) -> Outcome<()> {
        if self.probing && depends() { ill_typed("a known index") } else { Ok(()) }
    }
}

fn length(range: &Range<i64>) -> u64 {
    if range.is_empty() { 0 } else { range.end.abs_diff(range.start) }
}

fn finite_range(range: &Value) -> Outcome<(Dim, Range<i64>)> {
    let Value::Domain(region) = range else { return ill_typed("a named range") };
    match &**region {
        Region::Product(ranges) if let [(dim, range)] = &ranges[..] => {
            if [range.start, range.end].iter().any(|&end| end == i64::MIN || end == i64::MAX) {
                return Err(
                    Diagnostic::new("E0304", "the ranges of an array must be finite").into()
                );
            }
            Ok((*dim, range.clone()))
        }
        _ => ill_typed("a named range"),
    }
}

pub(super) fn has_array(data: &Value) -> bool {
    let mut found = false;
    for_each_array(data, &mut |_| found = true);
    found
}

fn for_each_array(data: &Value, visit: &mut dyn FnMut(&Array)) {
    match data {
        Value::Array(array) => visit(array),
        Value::Tuple(members) => deep(|| members.iter().for_each(|one| for_each_array(one, visit))),
        Value::List(list) => deep(|| match &**list {
            List::Repeated(value) => for_each_array(value, visit),
            List::Elements(all) => all.iter().for_each(|one| for_each_array(&one.value, visit)),
        }),
        _ => {}
    }
}

/// `data`, with each array replaced by its counterpart in `source`, which has the same type.
pub(super) fn with_arrays_of(data: &Value, source: &Value) -> Outcome<Value> {
    deep(|| {
        Ok(match (data, source) {
            (Value::Array(_), _) => source.clone(),
            (Value::Tuple(a), Value::Tuple(b)) => {
                let members = a.iter().zip(b.iter()).map(|(a, b)| with_arrays_of(a, b));
                Value::tuple(members.collect::<Outcome<_>>()?)
            }
            (Value::List(a), Value::List(b)) if has_array(data) => {
                let element = |index| {
                    let own = a.element(index);
                    let value = with_arrays_of(&own.value, &b.element(index).value)?;
                    Ok(Element { value, ..own })
                };
                match List::common_length(&[a, b])? {
                    Some(length) => Value::list((0..length).map(element).collect::<Outcome<_>>()?),
                    None => Value::List(List::Repeated(element(0)?.value).into()),
                }
            }
            _ => data.clone(),
        })
    })
}

#[cfg(test)]
mod tests;
