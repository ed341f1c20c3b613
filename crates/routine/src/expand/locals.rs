//! Binds a name to the variables that hold its value, and widens those that a new value outgrows.

use itir::{Diagnostic, Dtype, Name, Span};

use super::index::component;
use super::value::{Point, Value};
use super::{Checked, Context, Expander, Role, State, error};
use crate::Axes;
use crate::flat::{Read, Variable, VariableId};
use crate::types::{kind, promote};

impl Expander<'_> {
    /// Assigns a value to a name, and returns what the name then stands for.
    ///
    /// A name that is assigned only once, with a literal and under no condition, stands for that
    /// literal. It can then be a horizontal offset, which must be constant.
    pub(super) fn bind(
        &mut self,
        old: Option<Value>,
        name: &Name,
        value: Value,
        span: Option<Span>,
    ) -> Checked<Value> {
        let is_only =
            self.frame.targets.get(name) == Some(&1) && self.context.len() == self.frame.scope;
        match value {
            Value::Point(Point { literal: Some(_), .. }) if is_only && old.is_none() => Ok(value),
            _ => self.store(old, name, value, Role::Inferred, span),
        }
    }

    /// Stores a value in the variables of `old`, or in new ones, and returns them.
    pub(super) fn store(
        &mut self,
        old: Option<Value>,
        name: &Name,
        value: Value,
        role: Role,
        span: Option<Span>,
    ) -> Checked<Value> {
        let value = if value.members().is_empty() { value } else { self.snapshot_all(value) };
        match (old, value) {
            (Some(Value::Unknown), _) => Ok(Value::Unknown),
            (None, Value::Unknown) => {
                let variable = self.local(name, (Dtype::Bool, Axes::IJK), role, span);
                let old = Value::Point(self.read(Read::centre(variable)));
                self.store(Some(old), name, Value::Unknown, role, span)
            }
            (Some(old), Value::Unknown) => {
                self.forget(&old);
                Ok(old)
            }
            (None, Value::Point(point)) => {
                let variable = self.local(name, (point.dtype, Axes::IJK), role, span);
                self.store_point(variable, point, span)
            }
            (Some(Value::Point(old)), value) if let Some(variable) = self.as_variable(old) => {
                match value {
                    _ if self.states[variable.index()].unknown => {
                        self.mark_assigned(variable);
                        Ok(Value::Point(old))
                    }
                    Value::Point(point) => self.store_point(variable, point, span),
                    _ => Err(self.changes_type(name, &Value::Point(old), &value, span)),
                }
            }
            (Some(Value::Offset(_)), Value::Offset(_)) if self.context.len() > self.frame.scope => {
                Err(error(
                    "E0609",
                    span,
                    format!("the axis `{name}` cannot change under a condition"),
                ))
            }
            (None | Some(Value::Offset(_)), Value::Offset(mut offset)) => {
                if let Some(variable_k) = &mut offset.variable_k {
                    let variable = self.local(name, (variable_k.dtype, Axes::IJK), role, span);
                    self.write(Read::centre(variable), *variable_k, span)?;
                    *variable_k = self.read(Read::centre(variable));
                }
                Ok(Value::Offset(offset))
            }
            (old @ (None | Some(Value::Tuple(_))), Value::Tuple(members))
                if old.as_ref().is_none_or(|old| old.members().len() == members.len()) =>
            {
                let old = |at: usize| old.as_ref().map(|old| old.members()[at].clone());
                let store = |(at, member)| self.store(old(at), name, member, role, span);
                members.into_iter().enumerate().map(store).collect::<Checked<_>>().map(Value::Tuple)
            }
            (old @ (None | Some(Value::Vector(_))), Value::Vector(members))
                if old.as_ref().is_none_or(|old| old.members().len() == members.len()) =>
            {
                let store = |(member, value): (Name, Value)| {
                    let old = old.as_ref().map(|old| component(old, &member, span)).transpose()?;
                    let stored =
                        self.store(old, &format!("{name}.{member}").into(), value, role, span)?;
                    Ok((member, stored))
                };
                members.into_iter().map(store).collect::<Checked<_>>().map(Value::Vector)
            }
            (None | Some(Value::Nothing), Value::Nothing) if role == Role::Result => {
                Ok(Value::Nothing)
            }
            (None, value) => Err(error("E0609", span, format!("`{name}` cannot hold {value}"))),
            (Some(old), value) => Err(self.changes_type(name, &old, &value, span)),
        }
    }

    fn changes_type(
        &mut self,
        name: &Name,
        old: &Value,
        new: &Value,
        span: Option<Span>,
    ) -> Diagnostic {
        let error = error("E0609", span, format!("`{name}` is {old}, and cannot become {new}"));
        self.constraining_alike([old, new], error)
    }

    /// Notes that the variables of a value were assigned something unknown.
    pub(super) fn forget(&mut self, value: &Value) {
        for leaf in value.leaves() {
            if let &Value::Point(point) = leaf
                && let Some(variable) = self.as_variable(point)
            {
                let state = &mut self.states[variable.index()];
                state.unknown |= matches!(state.role, Role::Inferred | Role::Result);
                state.writes += 1;
                let original = state.original;
                self.states[original.index()].gaps.clear();
                self.mark_assigned(variable);
            }
        }
    }

    /// Assigns a variable, or one that replaces it if the value needs a wider type.
    fn store_point(
        &mut self,
        mut variable: VariableId,
        value: Point,
        span: Option<Span>,
    ) -> Checked<Value> {
        let Variable { ref name, dtype, axes, depth, span: origin, .. } = self.flat[variable];
        let (name, role) = (name.clone(), self.states[variable.index()].role);
        let enclosing = &self.context[depth.min(self.context.len())..];
        let in_loop =
            enclosing.iter().any(|context| matches!(context, Context::While | Context::Sweep(_)));
        let is_own = variable.index() >= self.frame.first_local;
        // A variable keeps its type for a value that only a literal makes wider.
        let agrees =
            kind(value.dtype) == kind(dtype) && value.strong.is_none_or(|strong| strong == dtype);
        let needed = if agrees { dtype } else { value.dtype };
        let wider = if enclosing.is_empty() { needed } else { promote(dtype, needed) };
        let State { writes, mut open, .. } = self.states[variable.index()];
        let is_inferred = matches!(role, Role::Inferred | Role::Result) && is_own;
        if is_inferred && (!in_loop || writes == 0) {
            open = if enclosing.is_empty() { value.open } else { open | value.open };
        }
        if is_inferred && !in_loop && wider != dtype {
            let old = self.read(Read::centre(variable));
            let old = self.convert(old, wider).formula;
            let new = self.variable(
                Variable { name, dtype: wider, axes, home: None, depth, span: origin },
                role,
            );
            self.states[new.index()].original = self.states[variable.index()].original;
            self.emit(Read::centre(new), Vec::new(), old, span);
            variable = new;
        }
        self.states[variable.index()].open = open;
        self.write(Read::centre(variable), value, span)?;
        Ok(Value::Point(self.read(Read::centre(variable))))
    }
}
