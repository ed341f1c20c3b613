//! What each builtin does, or where to read that.

use itir::limits::deep;
use itir::{BinaryOp, Builtin, Diagnostic, Dtype, Scalar, Span, UnaryOp};

use super::Machine;
use crate::memory::Table;
use crate::region::{Dim, Position, Region, hull};
use crate::scope::{Caller, Link};
use crate::trace::{Event, Trace};
use crate::value::{self, Application, Cursor, Field, Function, List, Number, Steps, Value};
use crate::{Outcome, arithmetic, ill_typed};

impl Machine<'_, '_> {
    pub(super) fn builtin(
        &mut self,
        builtin: Builtin,
        arguments: Vec<Value>,
        caller: &Caller,
    ) -> Outcome<Value> {
        use Builtin::*;
        match (builtin, &arguments[..]) {
            (Unary(op), [a]) => self.unary(op, a),
            (Binary(op), [a, b]) => self.binary(op, a, b),
            (Dtype(to), [a]) => self.cast(a, to),
            (Cast, [a, Value::Function(Function::Builtin(Dtype(to)))]) => self.cast(a, *to),
            (If, [condition, a, b]) => {
                let condition = self.number(condition)?;
                self.branch(condition, |_, holds| Ok(if holds { a } else { b }.clone()))
            }
            (While, [limit, condition, step, init]) => {
                self.repeat(limit, condition, step, init, caller)
            }
            (Unassigned | OutOfRange, [like]) => self.stated_fault(builtin, like, None, None),
            (Deref, [iterator]) => self.deref(iterator),
            (CanDeref, [iterator]) => self.can_deref(iterator, caller),
            (Neighbors, [Value::Table(table), iterator]) => self.neighbors(*table, iterator),
            (NeighborShift, [_]) => {
                let stencil = Function::Curried(DerefedNeighborShift, arguments.into());
                Ok(Value::Function(Function::Curried(Lift, vec![Value::Function(stencil)].into())))
            }
            (Shift | Lift | Scan | DerefedNeighborShift | Reduce | MapList, _)
            | (MapTuple | TreeMapTuple | AsFieldop, _) => {
                Ok(Value::Function(Function::Curried(builtin, arguments.into())))
            }
            (Fold, [function, init, lists @ ..]) => self.fold(function, init, lists, caller),
            (Zip, lists) => {
                self.map_list(&Value::Function(Function::Builtin(MakeTuple)), lists, caller)
            }
            (MakeList, _) => {
                let element = |value| value::Element { value, present: None };
                Ok(Value::list(arguments.into_iter().map(element).collect()))
            }
            (MakeConstList, [value]) => Ok(Value::List(List::Repeated(value.clone()).into())),
            (ListGet, [index, Value::List(list)]) => self.list_get(index, list),
            (Array, [iterator, ranges @ ..]) => self.array(iterator, ranges),
            (Element, _) => self.element(&arguments, None),
            (Update, _) => self.update(&arguments, None),
            (MakeTuple, _) => Ok(Value::tuple(arguments)),
            (TupleGet, [index, tuple]) => tuple.member(self.number(index)?.index()? as usize),
            (Broadcast, [field, _]) => Ok(field.clone()),
            (ConcatWhere, [Value::Domain(region), a, b]) => {
                Ok(Value::field(Field::Concat(region.clone(), a.clone(), b.clone())))
            }
            (Index, [Value::Axis(dim)]) => Ok(Value::field(Field::Index(*dim))),
            (NamedRange, [Value::Axis(dim), start, stop]) => {
                let range = self.bound(start)?..self.bound(stop)?;
                Ok(Value::Domain(Region::Product(vec![(*dim, range)]).into()))
            }
            (CartesianDomain | UnstructuredDomain, ranges) => {
                let everywhere = Value::Domain(Region::Product(Vec::new()).into());
                ranges
                    .iter()
                    .try_fold(everywhere, |all, next| self.binary(BinaryOp::And, &all, next))
            }
            (GetDomainRange, [field, Value::Axis(dim)]) => self.domain_range(field, *dim),
            (NeighborRange, [Value::Table(table), start, stop]) => {
                self.neighbor_range(*table, start, stop)
            }
            _ => ill_typed(&format!("other operands of `{}`", builtin.name())),
        }
    }

    /// The second call of a curried builtin.
    pub(super) fn curried(
        &mut self,
        builtin: Builtin,
        first: &[Value],
        arguments: Vec<Value>,
        caller: &Caller,
    ) -> Outcome<Value> {
        use Builtin::*;
        match (builtin, first, &arguments[..]) {
            (Shift, offsets, [iterator]) => {
                let steps = self.steps(offsets)?;
                self.shift(iterator, &steps)
            }
            (Lift, [stencil], iterators) => {
                let caller = Caller { lifted: true, ..caller.clone() };
                let application = Application::new(stencil, iterators, &caller);
                let lift = value::Lift { application, validities: Default::default() };
                Ok(Value::Iterator(Cursor::Lifted(lift.into(), Steps::new()).into()))
            }
            (AsFieldop, [stencil, domain @ ..], fields) => {
                let column = match domain {
                    [Value::Domain(domain)] => domain.range(self.world.column_axis),
                    _ => None,
                };
                Ok(Value::field(Field::Stencil(Application::new(stencil, fields, caller), column)))
            }
            (Scan, _, _) => {
                let column = self.column(first, arguments, caller.clone(), None)?;
                self.level(&column, caller.position.index(self.world.column_axis))
            }
            (DerefedNeighborShift, [Value::Table(table)], [iterator]) => {
                self.neighbors(*table, iterator)
            }
            (Reduce, [function, init], lists) => self.fold(function, init, lists, caller),
            (MapList, [function], lists) => self.map_list(function, lists, caller),
            (MapTuple | TreeMapTuple, [function], [tuple]) => {
                self.map_tuple(function, tuple, builtin == TreeMapTuple, caller)
            }
            _ => ill_typed(&format!("other operands of `{}`", builtin.name())),
        }
    }

    /// The zero that a builtin gives in place of `like`, which is the value of `variable`.
    pub(super) fn stated_fault(
        &mut self,
        builtin: Builtin,
        like: &Value,
        variable: Option<&str>,
        span: Option<Span>,
    ) -> Outcome<Value> {
        let value = Scalar::zero(self.number(like)?.value.dtype());
        let trace = match builtin.fault(variable).filter(|_| self.world.options.checked) {
            Some(cause) => self.traces.record(Event::Stated(cause.into(), span)),
            None => Trace::Point,
        };
        Ok(Value::Number(Number::new(value, trace)))
    }

    fn unary(&mut self, op: UnaryOp, a: &Value) -> Outcome<Value> {
        if let (UnaryOp::Not, Value::Domain(region)) = (op, a) {
            return Ok(Value::Domain(Region::Complement(region.clone()).into()));
        }
        let a = self.number(a)?;
        match (self.world.options.maths)(op, a.value).or_else(|| arithmetic::unary(op, a.value)) {
            Some(value) => Ok(Value::Number(Number::new(value, a.trace))),
            None => ill_typed(&format!("another operand of `{}`", op.name())),
        }
    }

    fn binary(&mut self, op: BinaryOp, a: &Value, b: &Value) -> Outcome<Value> {
        let domain = |region: Region| Value::Domain(region.into());
        let result = match (op, a, b) {
            (BinaryOp::And, Value::Domain(a), Value::Domain(b)) => {
                Some(domain(Region::intersection(a.clone(), b.clone())))
            }
            (BinaryOp::Or, Value::Domain(a), Value::Domain(b)) => {
                Some(domain(Region::Union(a.clone(), b.clone())))
            }
            (_, Value::Axis(dim), bound) => {
                Region::comparison(op, *dim, self.bound(bound)?).map(domain)
            }
            (_, bound, Value::Axis(dim)) => {
                Region::comparison(mirrored(op), *dim, self.bound(bound)?).map(domain)
            }
            _ => {
                let (a, b) = (self.number(a)?, self.number(b)?);
                let trace = self.traces.join(a.trace, b.trace);
                let value = arithmetic::binary(op, a.value, b.value);
                let from_tables = op == BinaryOp::And && a.from_tables && b.from_tables;
                value.map(|value| Value::Number(Number { value, trace, from_tables }))
            }
        };
        result.map_or_else(|| ill_typed(&format!("other operands of `{}`", op.name())), Ok)
    }

    fn cast(&mut self, a: &Value, to: Dtype) -> Outcome<Value> {
        let a = self.number(a)?;
        let value = arithmetic::cast(a.value, to);
        value.map_or_else(
            || ill_typed("a number"),
            |value| Ok(Value::Number(Number::new(value, a.trace))),
        )
    }

    fn map_tuple(
        &mut self,
        function: &Value,
        tuple: &Value,
        nested: bool,
        caller: &Caller,
    ) -> Outcome<Value> {
        // A field shows whether it holds tuples only when it is read.
        let sample = match tuple {
            Value::Field(_) => self.at(tuple, &Position::default())?,
            _ => tuple.clone(),
        };
        let Value::Tuple(members) = sample else {
            return self.apply(function, vec![tuple.clone()], caller);
        };
        let mapped = (0..members.len()).map(|index| {
            let (member, caller) = (tuple.member(index)?, self.linked(caller, Link::Turn(index)));
            match nested {
                true => deep(|| self.map_tuple(function, &member, nested, &caller)),
                false => self.apply(function, vec![member], &caller),
            }
        });
        Ok(Value::tuple(mapped.collect::<Outcome<_>>()?))
    }

    /// One end of a range.
    pub(super) fn bound(&mut self, value: &Value) -> Outcome<i64> {
        match value {
            Value::Infinity(end) => Ok(*end),
            _ => self.control(value)?.index(),
        }
    }

    /// A number that decides which points are computed, and so must be known to the survey.
    pub(super) fn control(&mut self, value: &Value) -> Outcome<Number> {
        let number = self.number(value)?;
        if self.traces.surveying && number.trace != Trace::Scalar {
            let message = "a field enters a bound, a scan's direction or a statement's condition";
            return Err(Diagnostic::new("E0302", message).into());
        }
        Ok(number)
    }

    fn domain_range(&mut self, field: &Value, dim: Dim) -> Outcome<Value> {
        let range = match field {
            Value::Tuple(members) if !members.is_empty() => {
                return deep(|| self.domain_range(&members[0], dim));
            }
            _ => field.buffer().and_then(|buffer| self.world.memory[buffer].range(dim)),
        };
        let message = "`get_domain_range` needs an argument or a temporary with this dimension";
        Ok(pair(range.ok_or_else(|| Diagnostic::new("E0304", message))?))
    }

    fn neighbor_range(&mut self, table: Table, start: &Value, stop: &Value) -> Outcome<Value> {
        let (start, stop) = (self.bound(start)?, self.bound(stop)?);
        let buffer = &self.world.memory[table.buffer];
        let held = buffer.range(table.source).unwrap_or_default();
        let entries = (start.max(held.start)..stop.min(held.end))
            .flat_map(|row| (0..table.length).filter_map(move |slot| buffer.entry(row, slot)))
            .filter(|&entry| !(table.skip && entry == -1));
        Ok(pair(entries.map(|entry| entry..entry.saturating_add(1)).fold(0..0, hull)))
    }
}

/// `{start, stop}`, as `int32`s.
fn pair(range: std::ops::Range<i64>) -> Value {
    Value::tuple(vec![Value::scalar(range.start as i32), Value::scalar(range.end as i32)])
}

/// The comparison with its operands swapped.
fn mirrored(op: BinaryOp) -> BinaryOp {
    match op {
        BinaryOp::Less => BinaryOp::Greater,
        BinaryOp::LessEqual => BinaryOp::GreaterEqual,
        BinaryOp::Greater => BinaryOp::Less,
        BinaryOp::GreaterEqual => BinaryOp::LessEqual,
        _ => op,
    }
}
