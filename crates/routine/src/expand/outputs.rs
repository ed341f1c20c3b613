//! The dtypes of outputs that neither an annotation nor an array states.
//!
//! An output may be read, and may be assigned in loops and callees, so its dtype must be known
//! before its first use. The routine is therefore expanded in dry runs with ever wider outputs,
//! until each can hold all values that are assigned to it.

use itir::Dtype;

use super::arithmetic::narrowed;
use super::call::Arguments;
use super::value::{Point, Value};
use super::{Expander, Role};
use crate::flat::Read;
use crate::types::{kind, promote};
use crate::{Axes, Element, Parameter, Routine, Type};

impl Expander<'_> {
    /// The dtypes of the parameters at the indices `open`; `None` where nothing known is assigned.
    pub(super) fn output_dtypes(
        &mut self,
        routine: &Routine,
        arguments: &Arguments,
        open: &[usize],
    ) -> Vec<Option<Dtype>> {
        let mut dtypes = vec![None; open.len()];
        while !open.is_empty() {
            let found = self.dry_run(routine, arguments.clone(), open.iter().zip(&dtypes));
            let wider =
                |(old, new): (&Option<Dtype>, _)| old.iter().copied().chain(new).reduce(promote);
            let wider: Vec<_> = dtypes.iter().zip(found).map(wider).collect();
            if std::mem::replace(&mut dtypes, wider) == dtypes {
                break;
            }
        }
        dtypes
    }

    /// Expands a call only to see what it assigns to some outputs, and leaves no steps or errors.
    fn dry_run<'o>(
        &mut self,
        routine: &Routine,
        mut arguments: Arguments,
        outputs: impl Iterator<Item = (&'o usize, &'o Option<Dtype>)>,
    ) -> Vec<Option<Dtype>> {
        let (states, watched) = (self.states.clone(), self.watched.len());
        let (steps, errors, trail) = (self.flat.steps.len(), self.errors.len(), self.trail.len());
        let (constraints, warnings) = (self.guesses.mark(), self.warnings.len());
        let (results, types) = (std::mem::take(&mut self.results), self.types.take());
        for (&index, dtype) in outputs {
            let parameter = &routine.parameters[index];
            let like = (dtype.unwrap_or(Dtype::Bool), open_axes(parameter).unwrap_or(Axes::IJK));
            let variable = self.local(&parameter.name, like, Role::Argument, None);
            self.mark_assigned(variable);
            self.watched.insert(variable, Vec::new());
            arguments[index] = Some((Value::Point(self.read(Read::centre(variable))), None));
        }
        _ = self.invoke(routine, arguments, None);
        self.states[..states.len()].clone_from_slice(&states);
        self.flat.steps.truncate(steps);
        self.errors.truncate(errors);
        self.warnings.truncate(warnings);
        self.guesses.rewind(constraints);
        self.trail.truncate(trail);
        (self.results, self.types) = (results, types);
        self.watched.drain(watched..).map(|(_, values)| widest(&values)).collect()
    }
}

/// The axes of a field parameter whose annotation, if it has one, states no dtype.
pub(super) fn open_axes(parameter: &Parameter) -> Option<Axes> {
    match parameter.annotation {
        None => Some(Axes::IJK),
        Some(Type::Field(axes, Element::Any)) => Some(axes),
        Some(_) => None,
    }
}

/// The dtype that holds all these values. Literals count only where the others cannot hold them.
fn widest(values: &[Point]) -> Option<Dtype> {
    let strong = values.iter().filter(|value| value.strong.is_some()).map(|value| value.dtype);
    let strong = strong.reduce(promote);
    let adapts = |value: &Point, to: Dtype| {
        kind(value.dtype) <= kind(to) && value.literal.is_none_or(|one| narrowed(one, to).is_some())
    };
    let others = values.iter().filter(|value| !strong.is_some_and(|strong| adapts(value, strong)));
    others.map(|value| value.dtype).chain(strong).reduce(promote)
}
