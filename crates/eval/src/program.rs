//! A call of a program: its arguments and temporaries, then its statements, twice.

use std::collections::VecDeque;
use std::iter::Zip;
use std::slice::Iter;

use itir::arguments::{Argument, Array, Parameter, ParameterKind, Signature};
use itir::limits::deep;
use itir::{
    Annotation, Diagnostic, DimensionKind, Name, Program, Span, Statement, StatementKind, Temporary,
};
use itir_infer::{Nesting, Typed};

use crate::machine::{Assignment, Home, Machine, World};
use crate::memory::{Buffer, Memory, Storage};
use crate::region::Ranges;
use crate::scope::Chains;
use crate::value::{Field, Value};
use crate::{Options, Outcome, ill_typed};

pub(crate) fn run<'a>(
    typed: &'a Typed,
    program: &Program,
    signature: &Signature,
    arguments: &[Argument<'a>],
    options: &Options,
) -> Outcome<()> {
    let module = typed.module();
    let mut memory = Memory::default();
    let column_axis = memory.dim(&module.column_axis(program));
    let homes = vec![Home::Unbound; module.symbol_ids().len()];
    let chains = Chains::default();
    let mut world = World { typed, options: *options, memory, column_axis, homes, chains };
    world.bind(program, &mut signature.parameters.iter().zip(arguments))?;

    // No field steers a statement, so both walks meet the same assignments in the same order.
    let mut columns = VecDeque::new();
    world.walk(&program.body, &mut |world, assignment| {
        columns.push_back(assignment.survey(world)?);
        Ok(())
    })?;
    world.walk(&program.body, &mut |world, assignment| {
        assignment.run(world, columns.pop_front().unwrap_or_default())
    })
}

type Leaves<'i, 'a> = Zip<Iter<'i, Parameter>, Iter<'i, Argument<'a>>>;

impl<'a> World<'a> {
    fn bind(&mut self, program: &Program, leaves: &mut Leaves<'_, 'a>) -> Outcome<()> {
        let module = self.typed.module();
        for definition in module.definitions.iter().chain(&program.definitions) {
            self.homes[definition.symbol.index()] = Home::Definition(definition.value);
        }
        for &parameter in &program.parameters {
            let value = self.argument(&self.typed.nesting(parameter), leaves)?;
            self.homes[parameter.index()] = Home::Global(value);
        }
        for (Parameter { name, kind, span, .. }, argument) in leaves {
            if let (ParameterKind::Table(connectivity), Argument::Array(view)) = (kind, argument) {
                self.memory.add_table(name, *span, connectivity, view.clone());
            }
        }
        for Temporary { symbol, domain, element, .. } in &program.temporaries {
            let (name, span) = (&module[*symbol].name, module[*symbol].span);
            let ranges = Machine::surveying(self).ranges(*domain).map_err(placed(span))?;
            let value = self.temporary(name, span, &ranges, element).map_err(placed(span))?;
            self.homes[symbol.index()] = Home::Global(value);
        }
        Ok(())
    }

    fn argument(&mut self, nesting: &Nesting, leaves: &mut Leaves<'_, 'a>) -> Outcome<Value> {
        if let Nesting::Tuple(members) = nesting {
            let members = members.iter().map(|member| deep(|| self.argument(member, leaves)));
            return Ok(Value::tuple(members.collect::<Outcome<_>>()?));
        }
        match leaves.next() {
            Some((_, Argument::Scalar(value))) => Ok(Value::scalar(*value)),
            Some((
                Parameter { name, kind: ParameterKind::Field(_, dims), span, .. },
                Argument::Array(view),
            )) => Ok(self.array(name, *span, dims, Storage::Argument(view.clone()))),
            _ => ill_typed("a scalar or a field for each parameter"),
        }
    }

    fn temporary(
        &mut self,
        name: &Name,
        span: Option<Span>,
        ranges: &Ranges,
        element: &Annotation,
    ) -> Outcome<Value> {
        match element {
            Annotation::Tuple(members) => {
                let member = |(index, member)| {
                    deep(|| self.temporary(&format!("{name}.{index}").into(), span, ranges, member))
                };
                Ok(Value::tuple(members.iter().enumerate().map(member).collect::<Outcome<_>>()?))
            }
            Annotation::Scalar(dtype) => {
                let (dims, indices): (Vec<_>, Vec<_>) = ranges.iter().cloned().unzip();
                let dims: Vec<Name> =
                    dims.iter().map(|&dim| self.memory.name(dim).clone()).collect();
                let array = Array::zeros(*dtype, &indices).map_err(|error| {
                    Diagnostic::new("E0408", format!("the temporary `{name}`: {}", error.message))
                })?;
                Ok(self.array(name, span, &dims, Storage::Temporary(array)))
            }
            Annotation::List(scalar, Some(local))
                if matches!(**scalar, Annotation::Scalar(_))
                    && let Some((_, table)) = self.typed.module().grid.connectivity_of(local) =>
            {
                let (local, mut ranges) = (self.memory.dim(local), ranges.clone());
                ranges.retain(|(dim, _)| *dim != local);
                ranges.push((local, 0..table.length as i64));
                self.temporary(name, span, &ranges, scalar)
            }
            _ => {
                let message = format!(
                    "the temporary `{name}` must hold scalars, lists of them that a connectivity \
                     counts, or tuples of those"
                );
                Err(Diagnostic::new("E0304", message).into())
            }
        }
    }

    fn array(
        &mut self,
        name: &Name,
        span: Option<Span>,
        dims: &[Name],
        storage: Storage<'a>,
    ) -> Value {
        let grid = &self.typed.module().grid;
        let local = dims.iter().find(|dim| grid.kind(dim) == DimensionKind::Local);
        let local = local.map(|dim| self.memory.dim(dim));
        let dims = dims.iter().map(|dim| self.memory.dim(dim)).collect();
        let buffer = self.memory.add(Buffer { name: name.clone(), span, dims, local, storage });
        Value::field(Field::Array(buffer))
    }

    /// Calls `visit` on each assignment that runs.
    fn walk(&mut self, statements: &[Statement], visit: &mut Visit<'_, 'a>) -> Outcome<()> {
        statements.iter().try_for_each(|statement| {
            deep(|| self.statement(&statement.kind, visit)).map_err(placed(statement.span))
        })
    }

    fn statement(&mut self, kind: &StatementKind, visit: &mut Visit<'_, 'a>) -> Outcome<()> {
        match *kind {
            StatementKind::SetAt { target, domain, value } => {
                visit(self, Assignment { target, domain, value })
            }
            StatementKind::If { condition, ref then, ref otherwise } => {
                let holds = Machine::surveying(self).holds(condition)?;
                self.walk(if holds { then } else { otherwise }, visit)
            }
            StatementKind::For { counter, start, stop, forward, ref body } => {
                let mut values = Machine::surveying(self).range(start, stop)?;
                while let Some(value) = if forward { values.next() } else { values.next_back() } {
                    self.homes[counter.index()] = Home::Global(Value::scalar(value as i32));
                    self.walk(body, visit)?;
                }
                Ok(())
            }
            _ => ill_typed("a known kind of statement"),
        }
    }
}

type Visit<'v, 'a> = dyn FnMut(&mut World<'a>, Assignment) -> Outcome<()> + 'v;

/// Gives an error the place `span`, unless it has one.
pub(crate) fn placed(span: Option<Span>) -> impl FnOnce(Box<Diagnostic>) -> Box<Diagnostic> {
    move |error| if error.labels.is_empty() { error.with_label(span, "").into() } else { error }
}
