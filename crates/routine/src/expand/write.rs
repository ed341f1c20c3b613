//! Assigns one variable: checks the value's dtype and axes, and emits a step under its guards.

use itir::{Diagnostic, Name, Span};

use super::guesses::Constraint;
use super::value::Point;
use super::{Checked, Context, Expander, Role, error};
use crate::flat::{Assign, Formula, FormulaId, Guard, Read, Step, Variable, VariableId};
use crate::types::{kind, promote};
use crate::{Axes, Axis, Conventions};

impl Expander<'_> {
    /// Assigns a variable at the points where the enclosing guards hold.
    pub(super) fn write(&mut self, target: Read, value: Point, span: Option<Span>) -> Checked<()> {
        // Returning a local is no error if some of its levels are unassigned: the result is zero
        // there.
        let is_result = self.states[target.variable.index()].role == Role::Result;
        if !is_result || self.as_variable(value).is_none() {
            self.check_levels(value, span)?;
        }
        if let Some(values) = self.watched.get_mut(&target.variable) {
            values.push(value);
        }
        let (source, value) = (value.formula, self.converted_for(target.variable, value, span)?);
        let (guards, guard_axes) = self.guards(&target);
        self.spend(1 + guards.len(), span)?;
        let variable = &self.flat[target.variable];
        let (name, swept) =
            (variable.name.clone().unwrap_or_default(), self.is_swept(target.variable));
        let allowed = if swept { variable.axes | Axis::K.into() } else { variable.axes };
        let message = if target.offset[..2] != [0, 0] {
            format!("`{name}` cannot be assigned at a horizontal offset")
        } else if target.is_vertical() && !swept {
            // A caller may run this routine inside such a computation.
            let field = self.read(Read::centre(target.variable));
            self.constrain(field, Constraint::Passed);
            format!("only a FORWARD or BACKWARD computation can assign `{name}` at another level")
        } else if let Some(axis) = (value.axes | guard_axes).without(allowed).iter().next() {
            let conditions = self.context.iter().filter_map(|context| match context {
                Context::Guard { condition, .. } => Some(condition.formula),
                _ => None,
            });
            self.constrain_axes(Vec::from_iter(conditions.chain([source])), allowed);
            let message = format!("`{name}` has no axis {}, but this varies along it", axis.name());
            let help = "a FORWARD or BACKWARD computation can assign it level by level";
            let error = error("E0609", span, message);
            return Err(if axis == Axis::K { error.with_help(help) } else { error });
        } else {
            self.mark_assigned(target.variable);
            self.cover(&target);
            self.emit(target, guards, value.formula, span);
            return Ok(());
        };
        Err(error("E0609", span, message))
    }

    fn converted_for(
        &mut self,
        variable: VariableId,
        value: Point,
        span: Option<Span>,
    ) -> Checked<Point> {
        let Variable { ref name, dtype, span: origin, .. } = self.flat[variable];
        let name = name.clone().unwrap_or_default();
        let value_kind = kind(value.dtype);
        let is_wider = value_kind > kind(dtype)
            || value.strong.is_some_and(|strong| promote(strong, dtype) != dtype);
        match self.states[variable.index()].role {
            Role::Input => Err(read_only(&name, span, origin)),
            Role::Snapshot => Err(error("E0609", span, "this is a value, and cannot be assigned")),
            Role::Declared if value.strong.is_some() || value_kind >= kind(dtype) => {
                let agreed = self.agree(value, dtype, &format!("`{name}`"), span);
                agreed.map_err(|error| error.with_label(origin, "declared here"))
            }
            Role::Inferred | Role::Result if is_wider => {
                self.constrain(value, Constraint::AtMost(dtype));
                Err(error("E0604", span, format!("`{name}` is {dtype}, but gets {}", value.dtype))
                    .with_label(origin, format!("its first value is {dtype}"))
                    .with_help(format!("convert the first value with `{}(…)`", value.dtype)))
            }
            _ => Ok(self.convert(value, dtype)),
        }
    }

    /// The guards of an assignment here, and the axes that they vary along.
    fn guards(&self, target: &Read) -> (Vec<Guard>, Axes) {
        let (variable, state) =
            (&self.flat[target.variable], &self.states[target.variable.index()]);
        let is_local =
            variable.home.is_none() && !matches!(state.role, Role::Result | Role::Returned);
        // The first assignment of a local ignores the conditions around it, though not the regions.
        // Outside the branch only a read from a neighbour can see the value, and that read needs
        // it.
        let holds_everywhere = state.writes == 0
            && target.element.is_empty()
            && matches!(state.role, Role::Inferred | Role::Declared | Role::Result)
            && self.flat.conventions == Conventions::Itir
            && !self.is_swept(target.variable);
        let (mut guards, mut axes) = (Vec::new(), Axes::default());
        for (depth, context) in self.context.iter().enumerate().skip(variable.depth) {
            let (condition, holds) = match *context {
                Context::Running { first_local, .. }
                    if is_local && target.variable.index() >= first_local =>
                {
                    continue;
                }
                Context::Running { returned, .. } => (returned, false),
                Context::Guard { condition, holds } => (condition, holds),
                Context::While | Context::Sweep(_) => continue,
            };
            axes = axes | condition.axes;
            if !holds_everywhere || matches!(self.flat[condition.formula], Formula::Inside(_)) {
                guards.push(Guard { condition: condition.formula, holds, depth });
            }
        }
        (guards, axes)
    }

    pub(super) fn mark_assigned(&mut self, variable: VariableId) {
        let original = self.states[variable.index()].original;
        if !std::mem::replace(&mut self.states[original.index()].assigned, true) {
            self.trail.push(original);
        }
    }

    pub(super) fn emit(
        &mut self,
        target: Read,
        guards: Vec<Guard>,
        value: FormulaId,
        span: Option<Span>,
    ) {
        self.states[target.variable.index()].writes += 1;
        if !self.flat.aliases.is_empty() {
            let changed = self
                .argument_variables
                .iter()
                .filter(|&&one| self.flat.overlap(one, target.variable));
            changed.for_each(|variable| self.states[variable.index()].writes += 1);
        }
        self.effects += usize::from(target.variable.index() < self.frame.first_local);
        let assign = Assign { target, guards, assumptions: Vec::new(), value, extent: None, span };
        self.flat.steps.push(Step::Assign(assign));
    }
}

pub(super) fn read_only(name: &Name, span: Option<Span>, declared: Option<Span>) -> Diagnostic {
    error("E0609", span, format!("`{name}` is an input, and cannot be assigned"))
        .with_label(declared, "declared here")
}
