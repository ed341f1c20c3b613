//! Lists, whose elements know whether their neighbours are missing.

use itir::Diagnostic;

use super::Machine;
use super::select::zeros;
use crate::memory::Table;
use crate::scope::{Caller, Link};
use crate::trace::Trace;
use crate::value::{Element, List, Number, Step, Value, Way};
use crate::{Outcome, ill_typed};

impl Machine<'_, '_> {
    pub(super) fn neighbors(&mut self, table: Table, iterator: &Value) -> Outcome<Value> {
        let element = |by| {
            let step = Step { way: Way::Neighbor(table), by, trace: Trace::Scalar };
            let neighbor = self.shift(iterator, &[step])?;
            let present = if table.skip { Some(self.validity(&neighbor)?.valid) } else { None };
            Ok(Element { value: self.deref(&neighbor)?, present })
        };
        Ok(Value::list((0..table.length).map(element).collect::<Outcome<_>>()?))
    }

    pub(super) fn map_list(
        &mut self,
        function: &Value,
        lists: &[Value],
        caller: &Caller,
    ) -> Outcome<Value> {
        let lists = as_lists(lists)?;
        let mut element = |index| {
            let (values, present) = self.across(&lists, index);
            let caller = self.linked(caller, Link::Turn(index));
            Ok(Element { value: self.apply(function, values, &caller)?, present })
        };
        Ok(match List::common_length(&lists)? {
            Some(length) => Value::list((0..length).map(element).collect::<Outcome<_>>()?),
            None => Value::List(List::Repeated(element(0)?.value).into()),
        })
    }

    pub(super) fn fold(
        &mut self,
        function: &Value,
        init: &Value,
        lists: &[Value],
        caller: &Caller,
    ) -> Outcome<Value> {
        let lists = as_lists(lists)?;
        let Some(length) = List::common_length(&lists)? else {
            let message = "every list of this fold is constant, so none has a length";
            return Err(Diagnostic::new("E0304", message).into());
        };
        let mut state = init.clone();
        for index in 0..length {
            let (mut arguments, present) = self.across(&lists, index);
            arguments.insert(0, state.clone());
            let caller = self.linked(caller, Link::Turn(index));
            let present = present.unwrap_or(Number::new(true, Trace::Scalar));
            state = self.branch(present, |machine, is_present| match is_present {
                true => machine.apply(function, std::mem::take(&mut arguments), &caller),
                false => Ok(state.clone()),
            })?;
        }
        Ok(state)
    }

    pub(super) fn list_get(&mut self, index: &Value, list: &List) -> Outcome<Value> {
        let index = self.number(index)?;
        let elements = match list {
            List::Repeated(value) => return Ok(value.clone()),
            List::Elements(elements) => elements,
        };
        let Some(first) = elements.first() else { return ill_typed("a list with elements") };
        let found = usize::try_from(index.index()?).ok().and_then(|index| elements.get(index));
        let mut taken = match found {
            Some(element) => element.value.clone(),
            None => zeros(&first.value, |_| Trace::Scalar, Number::new(false, Trace::Scalar)),
        };
        if index.trace != Trace::Scalar {
            for other in elements {
                taken = self.merge(index, &taken, &other.value)?;
            }
        }
        Ok(taken)
    }

    /// The element at `index` of each list, and whether all their neighbours exist.
    fn across(&mut self, lists: &[&List], index: usize) -> (Vec<Value>, Option<Number>) {
        let elements: Vec<Element> = lists.iter().map(|list| list.element(index)).collect();
        let marks = elements.iter().filter_map(|element| element.present);
        let present = marks.reduce(|a, b| self.both(a, b));
        (elements.into_iter().map(|element| element.value).collect(), present)
    }
}

fn as_lists(values: &[Value]) -> Outcome<Vec<&List>> {
    let lists = values.iter().map(|value| match value {
        Value::List(list) => Ok(&**list),
        _ => ill_typed("a list"),
    });
    lists.collect()
}
