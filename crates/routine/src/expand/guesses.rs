//! Looks for arguments that a routine without annotations accepts.
//!
//! Each parameter with an open type starts as the widest argument, a `float64` field over all three
//! axes. An error that a narrower value would avoid puts a [`Constraint`] on the parameters that
//! the value gets its type from, and the routine is expanded again with those narrowed.
//!
//! Promotion is monotone, so the guesses stay the widest that can work, and an error that remains
//! at the end holds for all arguments. In `if n: x = a[K + n]`, the condition narrows `n` to a
//! `bool`, and the error that remains is that a `bool` is no offset.

use std::ops::BitOr;

use indexmap::IndexSet;
use itir::{Diagnostic, Dtype, Name};

use super::value::{Point, Value};
use super::{Expander, Role};
use crate::flat::FormulaId;
use crate::types::promote;
use crate::{Axes, Kind, Routine};

/// A set of the entry's open parameters. Those after the 64th get no guess.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Open(u64);

impl Open {
    pub(super) fn of(parameter: usize) -> Open {
        Open(1 << parameter)
    }

    fn contains(self, parameter: usize) -> bool {
        self.0 >> parameter & 1 == 1
    }
}

impl BitOr for Open {
    type Output = Open;

    fn bitor(self, other: Open) -> Open {
        Open(self.0 | other.0)
    }
}

/// What a value would have to be for an error not to arise.
#[derive(Clone, Copy)]
pub(super) enum Constraint {
    /// A dtype that is no wider than this.
    AtMost(Dtype),
    /// No axes but these.
    Within(Axes),
    /// An array of lower rank. It has these axes, unless another routine passes it.
    Rank(Axes),
    /// A vector or data dimensions, of which nothing more is known.
    Shaped,
    /// What only another routine can pass, such as an axis, a tuple or a literal.
    Passed,
}

/// The argument that is assumed for each parameter; `None` where it may be anything.
#[derive(Default)]
pub(crate) struct Guesses {
    types: Vec<Option<(Dtype, Axes)>>,
    /// Whether the routine is written to be called, and not to be run.
    is_function: bool,
    constraints: Vec<(Open, Constraint)>,
    /// The components that are asked of parameters, which makes those vectors.
    components: IndexSet<(Open, Name)>,
    /// The number of components that were known when the current expansion began.
    known: usize,
}

impl Guesses {
    pub(crate) fn widest(routine: &Routine) -> Guesses {
        let types = vec![Some((Dtype::Float64, Axes::IJK)); routine.parameters.len().min(64)];
        Guesses { types, is_function: routine.kind == Kind::Function, ..Guesses::default() }
    }

    pub(super) fn get(&self, parameter: usize) -> Option<(Dtype, Axes)> {
        self.types.get(parameter).copied().flatten()
    }

    /// The components of a parameter that is taken for a vector.
    pub(super) fn components(&self, parameter: usize) -> Vec<Name> {
        let own = self.components.iter().filter(|(open, _)| open.contains(parameter));
        own.map(|(_, name)| name.clone()).collect()
    }

    /// Whether the routine is checked as one that is run.
    pub(super) fn is_run(&self) -> bool {
        !self.types.is_empty() && !self.is_function
    }

    /// A point to [rewind](Guesses::rewind) to, after an expansion whose errors are dropped.
    pub(super) fn mark(&self) -> usize {
        self.constraints.len()
    }

    pub(super) fn rewind(&mut self, mark: usize) {
        self.constraints.truncate(mark);
    }

    /// Narrows the guesses by the constraints from one expansion, and returns whether any has
    /// changed.
    pub(crate) fn narrow(&mut self) -> bool {
        let before = self.types.clone();
        for (open, constraint) in std::mem::take(&mut self.constraints) {
            for (_, guess) in self.types.iter_mut().enumerate().filter(|one| open.contains(one.0)) {
                *guess = guess.and_then(|(dtype, axes)| match constraint {
                    Constraint::AtMost(most) if promote(dtype, most) == dtype => Some((most, axes)),
                    Constraint::Shaped => None,
                    Constraint::Passed | Constraint::Rank(_) if self.is_function => None,
                    Constraint::Within(allowed) | Constraint::Rank(allowed) => {
                        Some((dtype, axes.without(axes.without(allowed))))
                    }
                    Constraint::AtMost(_) | Constraint::Passed => Some((dtype, axes)),
                });
            }
        }
        let known = std::mem::replace(&mut self.known, self.components.len());
        self.types != before || known != self.known
    }
}

impl Expander<'_> {
    /// Puts a constraint on the parameters that a value gets its type from.
    pub(super) fn constrain(&mut self, point: Point, constraint: Constraint) {
        let open = match constraint {
            Constraint::Within(_) | Constraint::Rank(_) => self.open_axes([point.formula]),
            _ => point.open,
        };
        self.guesses.constraints.push((open, constraint));
    }

    /// Constrains each point in some values, and returns `error` unchanged.
    pub(super) fn constraining<'v>(
        &mut self,
        values: impl IntoIterator<Item = &'v Value>,
        constraint: Constraint,
        error: Diagnostic,
    ) -> Diagnostic {
        for leaf in values.into_iter().flat_map(Value::leaves) {
            if let &Value::Point(point) = leaf {
                self.constrain(point, constraint);
            }
        }
        error
    }

    /// Constrains two values that differ in structure: if one is a point, it would need the
    /// structure of the other. Returns `error` unchanged.
    pub(super) fn constraining_alike(
        &mut self,
        pair: [&Value; 2],
        error: Diagnostic,
    ) -> Diagnostic {
        let is_vector = pair.iter().any(|value| matches!(value, Value::Vector(_)));
        let points = pair.into_iter().filter(|value| matches!(value, Value::Point(_)));
        self.constraining(
            points,
            if is_vector { Constraint::Shaped } else { Constraint::Passed },
            error,
        )
    }

    /// Notes that a value lacks this component.
    pub(super) fn constrain_component(&mut self, value: &Value, name: &Name) {
        let Some(&&Value::Point(point)) = value.leaves().first() else { return };
        let is_parameter = self.as_read(&Value::Point(point)).is_some_and(|read| {
            matches!(self.states[read.variable.index()].role, Role::Argument | Role::Input)
        });
        if is_parameter && point.open != Open::default() {
            self.guesses.components.insert((point.open, name.clone()));
        } else {
            // A local may be a copy of a parameter.
            let is_copy = |open| self.guesses.components.iter().any(|one| one.0 == open);
            if matches!(value, Value::Point(_)) || is_copy(point.open) {
                self.constrain(point, Constraint::Shaped);
            }
        }
    }

    /// Requires that some formulas vary along no other axes.
    pub(super) fn constrain_axes(
        &mut self,
        formulas: impl IntoIterator<Item = FormulaId>,
        axes: Axes,
    ) {
        let open = self.open_axes(formulas);
        self.guesses.constraints.push((open, Constraint::Within(axes)));
    }

    /// The parameters whose axes are among those of some formulas.
    pub(super) fn open_axes(&self, formulas: impl IntoIterator<Item = FormulaId>) -> Open {
        if self.guesses.types.is_empty() {
            return Open::default();
        }
        let reads = self.flat.reads(formulas).into_iter();
        reads
            .map(|read| self.states[read.variable.index()].open_axes)
            .fold(Open::default(), Open::bitor)
    }
}
