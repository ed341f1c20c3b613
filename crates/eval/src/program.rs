//! A call of a program: its arguments and temporaries, then its statements, twice.

use std::iter::Zip;
use std::slice::Iter;

use itir::arguments::{Argument, Array, Parameter, ParameterKind, Signature};
use itir::limits::deep;
use itir::{
    Annotation, Diagnostic, DimensionKind, ExprId, Name, Program, Span, Statement, StatementKind,
    Temporary,
};
use itir_infer::{Nesting, Typed};

use crate::machine::{Assignment, Columns, Home, Machine, World};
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

    let mut surveyed = Vec::new();
    world.walk(&program.body, &mut Walk::Survey(&mut surveyed))?;
    world.walk(&program.body, &mut Walk::Run(surveyed.iter()))
}

/// A pass over the statements. Both meet the same assignments in the same order, except that the
/// survey meets those of a `while` once: all its steps access the same ranges.
enum Walk<'w> {
    /// Checks each assignment, and notes the columns of its scans.
    Survey(&'w mut Vec<Surveyed>),
    Run(Iter<'w, Surveyed>),
}

enum Surveyed {
    Assignment(Columns),
    While(Vec<Surveyed>),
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

    fn walk(&mut self, statements: &[Statement], walk: &mut Walk<'_>) -> Outcome<()> {
        statements.iter().try_for_each(|statement| {
            deep(|| self.statement(&statement.kind, walk)).map_err(placed(statement.span))
        })
    }

    fn statement(&mut self, kind: &StatementKind, walk: &mut Walk<'_>) -> Outcome<()> {
        match *kind {
            StatementKind::SetAt { target, domain, value } => {
                let assignment = Assignment { target, domain, value };
                match walk {
                    Walk::Survey(found) => {
                        found.push(Surveyed::Assignment(assignment.survey(self)?))
                    }
                    Walk::Run(found) => match found.next() {
                        Some(Surveyed::Assignment(columns)) => {
                            assignment.run(self, columns.clone())?
                        }
                        _ => unreachable!("the survey met this assignment"),
                    },
                }
                Ok(())
            }
            StatementKind::If { condition, ref then, ref otherwise } => {
                let holds = Machine::surveying(self).holds(condition)?;
                self.walk(if holds { then } else { otherwise }, walk)
            }
            StatementKind::For { counter, start, stop, forward, ref body } => {
                let mut values = Machine::surveying(self).range(start, stop)?;
                while let Some(value) = if forward { values.next() } else { values.next_back() } {
                    self.homes[counter.index()] = Home::Global(Value::scalar(value as i32));
                    self.walk(body, walk)?;
                }
                Ok(())
            }
            StatementKind::While { running, limit, ref body } => match walk {
                Walk::Survey(found) => {
                    let mut step = Vec::new();
                    self.walk(body, &mut Walk::Survey(&mut step))?;
                    found.push(Surveyed::While(step));
                    Ok(())
                }
                Walk::Run(found) => match found.next() {
                    Some(Surveyed::While(step)) => self.repeat(running, limit, body, step),
                    _ => unreachable!("the survey met this loop"),
                },
            },
            _ => ill_typed("a known kind of statement"),
        }
    }

    fn repeat(
        &mut self,
        running: ExprId,
        limit: ExprId,
        body: &[Statement],
        surveyed: &[Surveyed],
    ) -> Outcome<()> {
        let (limit, mut steps) = (Machine::surveying(self).limit(limit)?, 0);
        while Machine::surveying(self).any(running)? {
            if steps >= limit {
                let message = format!("a while loop goes on after {steps} steps");
                let help = "the outputs may be partly written";
                return Err(Diagnostic::new("E0406", message).with_help(help).into());
            }
            self.walk(body, &mut Walk::Run(surveyed.iter()))?;
            steps += 1;
        }
        Ok(())
    }
}

/// Gives an error the place `span`, unless it has one.
pub(crate) fn placed(span: Option<Span>) -> impl FnOnce(Box<Diagnostic>) -> Box<Diagnostic> {
    move |error| if error.labels.is_empty() { error.with_label(span, "").into() } else { error }
}
