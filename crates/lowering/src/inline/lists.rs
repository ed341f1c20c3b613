//! Lists, which unroll into their elements.

use itir::{BinaryOp, Builtin, Scalar};
use smallvec::SmallVec;

use super::value::{Element, Form, Value, Values};
use super::{Inliner, Outcome};
use crate::graph::{Graph, NodeId};

/// The elements at one index of several lists.
type Row = SmallVec<[Element; 4]>;

impl Inliner<'_> {
    pub(super) fn fold(&mut self, function: Value, init: Value, lists: &[Value]) -> Outcome {
        let Some(rows) = self.rows(lists)? else {
            return self.refuse("every list of this fold is constant, so none has a length");
        };
        rows.iter().try_fold(init, |accumulator, row| {
            let values = row.iter().map(|element| element.value);
            let arguments: Values = [accumulator].into_iter().chain(values).collect();
            let next = self.apply(function, &arguments)?;
            match self.presence(row) {
                Some(present) => self.select(present, next, accumulator),
                None => Ok(next),
            }
        })
    }

    pub(super) fn map_list(&mut self, function: Value, lists: &[Value]) -> Outcome {
        let list = match self.rows(lists)? {
            Some(rows) => {
                let elements = rows.iter().map(|row| self.map_row(function, row));
                Form::List(elements.collect::<Outcome<_>>()?)
            }
            None => Form::ConstList(self.map_row(function, &self.row(lists, 0)?)?.value),
        };
        Ok(self.intern(list))
    }

    pub(super) fn list_get(&mut self, index: NodeId, list: Value) -> Outcome {
        match (self.form(list), self.integer(index)) {
            (Form::ConstList(value), _) => Ok(value),
            (Form::List(elements), _) => {
                let Some(first) = elements.first() else {
                    return self.refuse("`list_get` is applied to an empty list");
                };
                let zero =
                    |graph: &mut Graph, node| graph.constant(Scalar::zero(graph.dtype(node)));
                let zeros = self.map_nodes(first.value, zero)?;
                self.switch(index, elements.len(), zeros, |_, index| elements[index].value)
            }
            (Form::Moved(list, trail), Some(_)) => {
                let element = self.builtin(Builtin::ListGet, &[index.into(), list])?;
                self.moved(element, trail)
            }
            (Form::Slots(field), Some(slot)) => Ok(match u32::try_from(slot) {
                Ok(slot) => self.read(field, Some(slot)),
                Err(_) => {
                    self.graph.constant(Scalar::zero(self.fields[field.index()].dtype)).into()
                }
            }),
            _ => self.unexpected("a list", list),
        }
    }

    /// Case number `index` of `count`, or else `otherwise`.
    pub(super) fn switch(
        &mut self,
        index: NodeId,
        count: usize,
        otherwise: Value,
        case: impl Fn(&mut Self, usize) -> Value,
    ) -> Outcome {
        if let Some(index) = self.integer(index) {
            let index = usize::try_from(index).ok().filter(|&index| index < count);
            return Ok(index.map_or(otherwise, |index| case(self, index)));
        }
        let index = self.int64(index);
        (0..count).rev().try_fold(otherwise, |rest, number| {
            let constant = self.graph.constant(number as i64);
            let hit = self.graph.binary(BinaryOp::Eq, index, constant);
            let value = case(self, number);
            self.select(hit, value, rest)
        })
    }

    /// The lists side by side; `None` if all are constant.
    pub(super) fn rows(&mut self, lists: &[Value]) -> Outcome<Option<Vec<Row>>> {
        let mut lengths = lists.iter().filter_map(|&list| match self.form(list) {
            Form::List(elements) => Some(elements.len()),
            _ => None,
        });
        let Some(length) = lengths.next() else { return self.row(lists, 0).map(|_| None) };
        if let Some(other) = lengths.find(|&other| other != length) {
            return self.refuse(format!("a list of {length} elements meets one of {other}"));
        }
        self.spend(length * lists.len())?;
        (0..length).map(|index| self.row(lists, index)).collect::<Outcome<_>>().map(Some)
    }

    fn row(&self, lists: &[Value], index: usize) -> Outcome<Row> {
        let element = |&list| match self.form(list) {
            Form::List(elements) => Ok(elements[index]),
            Form::ConstList(value) => Ok(value.into()),
            _ => self.unexpected("a list", list),
        };
        lists.iter().map(element).collect()
    }

    fn map_row(&mut self, function: Value, row: &[Element]) -> Outcome<Element> {
        let arguments: Values = row.iter().map(|element| element.value).collect();
        Ok(Element { value: self.apply(function, &arguments)?, present: self.presence(row) })
    }

    fn presence(&mut self, row: &[Element]) -> Option<NodeId> {
        row.iter().fold(None, |all, element| self.both(all, element.present))
    }
}
