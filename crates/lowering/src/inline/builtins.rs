//! What each builtin does to values.

use itir::limits::deep;
use itir::{BinaryOp, Builtin, Dtype, UnaryOp};

use super::value::{Form, Value, Values};
use super::{Inliner, Outcome};
use crate::program::FaultSite;

impl Inliner<'_> {
    pub(super) fn builtin(&mut self, builtin: Builtin, arguments: &[Value]) -> Outcome {
        if inspects_arguments(builtin) && arguments.iter().any(|a| matches!(a, Value::Interned(_)))
        {
            let function = self.intern(Form::Builtin(builtin));
            if let Some(distributed) = self.distribute(function, arguments)? {
                return Ok(distributed);
            }
        }
        match (builtin, arguments) {
            (Builtin::Unary(op), &[Value::Node(a)]) => Ok(self.graph.unary(op, a).into()),
            (Builtin::Unary(UnaryOp::Not), &[domain]) => self.complement(domain),
            (Builtin::Binary(op), &[Value::Node(a), Value::Node(b)]) => {
                Ok(self.graph.binary(op, a, b).into())
            }
            (Builtin::Binary(op @ (BinaryOp::And | BinaryOp::Or)), &[a, b]) => self.join(op, a, b),
            (Builtin::Binary(op), &[a, b]) => self.with_axis_or_infinity(op, a, b),
            (Builtin::Dtype(dtype), &[value]) => self.cast(dtype, value),
            (Builtin::Cast, &[value, dtype]) => match self.form(dtype) {
                Form::Builtin(Builtin::Dtype(dtype)) => self.cast(dtype, value),
                _ => self.unexpected("the name of a type", dtype),
            },
            (Builtin::If, &[condition, a, b]) => self.select(self.node(condition)?, a, b),
            (Builtin::While, &[limit, condition, step, init]) => {
                self.while_loop(self.node(limit)?, condition, step, init)
            }
            (Builtin::Unassigned | Builtin::OutOfRange, &[like]) => {
                self.stated_fault(builtin, like, None)
            }

            (Builtin::Deref, &[iterator]) => self.deref(iterator),
            (Builtin::CanDeref, &[iterator]) => self.can_deref(iterator),
            (Builtin::Neighbors, &[offset, iterator]) => self.neighbors(offset, iterator),

            (Builtin::MakeList, _) => {
                Ok(self.intern(Form::List(arguments.iter().map(|&value| value.into()).collect())))
            }
            (Builtin::MakeConstList, &[value]) => Ok(self.intern(Form::ConstList(value))),
            (Builtin::ListGet, &[index, list]) => self.list_get(self.node(index)?, list),
            (Builtin::Fold, &[function, init, ref lists @ ..]) => self.fold(function, init, lists),
            (Builtin::Zip, _) => {
                let make_tuple = self.intern(Form::Builtin(Builtin::MakeTuple));
                self.map_list(make_tuple, arguments)
            }

            (Builtin::Array, &[iterator, ref ranges @ ..]) => self.array(iterator, ranges),
            (Builtin::Element, &[array, ref indices @ ..]) => self.element(array, indices),
            (Builtin::Update, &[array, ref indices @ .., value]) => {
                self.update(array, indices, self.node(value)?)
            }

            (Builtin::MakeTuple, _) => Ok(self.tuple(arguments)),
            (Builtin::TupleGet, &[index, tuple]) => self.tuple_get(index, tuple),

            (Builtin::Broadcast, &[field, ..]) => Ok(field),
            (Builtin::ConcatWhere, &[domain, a, b]) => self.concat_where(domain, a, b),
            (Builtin::Index, &[axis]) => {
                let dim = self.axis(axis)?;
                Ok(self.graph.position(dim).into())
            }
            (Builtin::NamedRange, &[axis, start, stop]) => self.named_range(axis, start, stop),
            (Builtin::CartesianDomain | Builtin::UnstructuredDomain, _) => self.product(arguments),
            (Builtin::GetDomainRange, &[field, axis]) => self.domain_range(field, axis),
            (Builtin::NeighborRange, &[offset, start, stop]) => {
                self.neighbor_range(offset, start, stop)
            }

            (Builtin::Unary(_), &[value]) => self.unexpected("a scalar", value),
            _ => Ok(self.intern(Form::Partial(builtin, arguments.into()))),
        }
    }

    /// The second application of a curried builtin.
    pub(super) fn curried(
        &mut self,
        builtin: Builtin,
        first: &[Value],
        second: &[Value],
    ) -> Outcome {
        match (builtin, first, second) {
            (Builtin::AsFieldop, &[stencil, ref domain @ ..], fields) => {
                let iterators: Values = fields.iter().map(|&field| self.iterate(field)).collect();
                match self.form(stencil) {
                    Form::Partial(Builtin::Scan, scan) => {
                        self.scan(&scan, &iterators, domain.first().copied())
                    }
                    _ => self.apply(stencil, &iterators),
                }
            }
            (Builtin::Shift, offsets, &[iterator]) => self.shift(offsets, iterator),
            (Builtin::Lift, &[stencil], iterators) => self.lift(stencil, iterators),
            (Builtin::Scan, scan, iterators) => self.scan_in_stencil(scan, iterators),
            (Builtin::DerefedNeighborShift, &[offset], &[iterator]) => {
                self.neighbors(offset, iterator)
            }
            (Builtin::NeighborShift, _, iterators) => {
                let stencil = self.builtin(Builtin::DerefedNeighborShift, first)?;
                self.lift(stencil, iterators)
            }
            (Builtin::Reduce, &[function, init], lists) => self.fold(function, init, lists),
            (Builtin::MapList, &[function], lists) => self.map_list(function, lists),
            (Builtin::MapTuple, &[function], tuples) => self.map_tuple(function, tuples, 1),
            (Builtin::TreeMapTuple, &[function], tuples) => {
                self.map_tuple(function, tuples, usize::MAX)
            }
            _ => self.refuse(format!("this use of `{}` cannot be compiled", builtin.name())),
        }
    }

    /// Evaluates a builtin that states a fault about `variable`. The result is a zero of the type
    /// of `like`, which checked mode reports.
    pub(super) fn stated_fault(
        &mut self,
        builtin: Builtin,
        like: Value,
        variable: Option<&str>,
    ) -> Outcome {
        let dtype = self.graph.dtype(self.node(like)?);
        let Some(cause) = builtin.fault(variable).filter(|_| self.checked) else {
            return Ok(self.graph.missing(dtype).into());
        };
        self.faults.push(FaultSite::new("E0405", vec![cause], self.span));
        let zero = self.graph.faulty_zero(self.faults.len());
        Ok(self.graph.cast(dtype, zero).into())
    }

    fn cast(&mut self, dtype: Dtype, value: Value) -> Outcome {
        match self.form(value) {
            Form::Infinity(_) => Ok(value),
            _ => self.map_nodes(value, |graph, node| graph.cast(dtype, node)),
        }
    }

    fn tuple_get(&self, index: Value, tuple: Value) -> Outcome {
        let Form::Tuple(members) = self.form(tuple) else {
            return self.unexpected("a tuple", tuple);
        };
        let index = self.integer(self.node(index)?).and_then(|index| usize::try_from(index).ok());
        match index.and_then(|index| members.get(index)) {
            Some(&member) => Ok(member),
            None => self.refuse("the index of `tuple_get` must be a constant within the tuple"),
        }
    }

    /// Applies `function` to the corresponding members, `depth` levels down or at the leaves.
    fn map_tuple(&mut self, function: Value, values: &[Value], depth: usize) -> Outcome {
        let members = |&value| match self.form(value) {
            Form::Tuple(members) if depth > 0 => Some(members),
            _ => None,
        };
        let tuples: Option<Vec<_>> = values.iter().map(members).collect();
        let Some(tuples) = tuples else { return self.apply(function, values) };
        let length = tuples.iter().map(|tuple| tuple.len()).min().unwrap_or(0);
        self.spend(length)?;
        let results = (0..length).map(|index| {
            let row: Values = tuples.iter().map(|tuple| tuple[index]).collect();
            deep(|| self.map_tuple(function, &row, depth - 1))
        });
        let results = results.collect::<Outcome<Values>>()?;
        Ok(self.tuple(&results))
    }
}

/// Whether a builtin must be applied to each alternative of a [choice](Form::Choice) among its
/// arguments. The others only pass their arguments on, and applying them twice would copy loops.
fn inspects_arguments(builtin: Builtin) -> bool {
    use Builtin::*;
    !matches!(
        builtin,
        If | While
            | Fold
            | Reduce
            | Scan
            | Lift
            | MapList
            | MapTuple
            | TreeMapTuple
            | MakeTuple
            | MakeList
            | MakeConstList
    )
}
