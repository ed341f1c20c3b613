//! Assignments: which variable a target means, its type, and the guards that apply to it.

use itir::{BinaryOp, Diagnostic, Dtype, Name, Span};
use rustc_hash::FxHashSet;

use super::guesses::Demand;
use super::index::component;
use super::value::{Offset, Point, Value};
use super::{Checked, Context, Expander, Role, State, error};
use crate::expr::Form;
use crate::flat::{
    Assign, Formula, FormulaId, Guard, Read, Step, Variable, VariableId, assignments,
};
use crate::types::{kind, promote};
use crate::{Axes, Axis, Conventions, Expr};

impl Expander<'_> {
    /// `target = value`
    pub(super) fn assign(&mut self, target: &Expr, value: Value) -> Checked<()> {
        let (operands, span) = (&target.node.operands[..], target.span);
        match (&target.node.form, value) {
            (Form::Tuple, Value::Tuple(members)) if members.len() == operands.len() => {
                let members =
                    members.into_iter().map(|member| self.frozen(member)).collect::<Vec<_>>();
                operands.iter().zip(members).try_for_each(|(one, member)| self.assign(one, member))
            }
            (Form::Tuple, Value::Unknown) => {
                operands.iter().try_for_each(|one| self.assign(one, Value::Unknown))
            }
            (Form::Tuple, value) => {
                let message = format!("{value} cannot be unpacked into {}", operands.len());
                let single = Some(&value).filter(|value| matches!(value, Value::Point(_)));
                Err(self.demanding(single, Demand::Passed, error("E0609", span, message)))
            }
            (Form::Name(name), value) => {
                self.check_writable(target)?;
                let bound = self.bind(self.frame.names.get(name).cloned(), name, value, span)?;
                self.note(span, &bound);
                self.frame.names.insert(name.clone(), bound);
                Ok(())
            }
            (Form::Member(member), value) => self.assign_member(&operands[0], member, value, span),
            (Form::Element, Value::Point(value)) => {
                self.check_writable(target)?;
                self.assign_element(operands, value, span)
            }
            (Form::Index, value) => {
                self.check_writable(target)?;
                self.assign_at_offset(target, value)
            }
            (_, Value::Unknown) => Ok(()),
            (_, value) => Err(error("E0609", span, format!("this cannot be assigned {value}"))),
        }
    }

    /// `target op= value`
    pub(super) fn update(&mut self, target: &Expr, op: BinaryOp, value: &Expr) -> Checked<()> {
        let mut old = [self.value(target)?];
        let change = self.after(&mut old, |this| this.value(value))?;
        let [old] = old;
        let new = self.combine(op, old, change, value.span)?;
        self.assign(target, new)
    }

    fn check_writable(&self, target: &Expr) -> Checked<()> {
        let name = root(target);
        match self.frame.inputs.iter().find(|(input, _)| Some(input) == name) {
            Some((name, span)) => Err(read_only(name, target.span, *span)),
            None => Ok(()),
        }
    }

    fn assign_member(
        &mut self,
        base: &Expr,
        member: &Name,
        value: Value,
        span: Option<Span>,
    ) -> Checked<()> {
        self.check_writable(base)?;
        let Form::Name(name) = &base.node.form else {
            return Err(error("E0609", span, "only a component of a named vector can be assigned"));
        };
        let mut members = match self.frame.names.get(name) {
            None => Vec::new(),
            Some(Value::Vector(members)) => members.clone(),
            Some(other) => return self.component(&other.clone(), member, span).map(drop),
        };
        let at = members.iter().position(|(other, _)| other == member);
        let old = at.map(|at| members[at].1.clone());
        let new =
            self.store(old, &format!("{name}.{member}").into(), value, Role::Inferred, span)?;
        self.note(span, &new);
        match at {
            Some(at) => members[at].1 = new,
            None => members.push((member.clone(), new)),
        }
        let vector = Value::Vector(members);
        self.admit(&vector, span)?;
        self.frame.names.insert(name.clone(), vector);
        Ok(())
    }

    fn assign_element(
        &mut self,
        operands: &[Expr],
        value: Point,
        span: Option<Span>,
    ) -> Checked<()> {
        let Some((array, indices)) = self.array(&operands[0], &operands[1..], span)? else {
            return Ok(());
        };
        let value = self.snapshot(value);
        let indices: Vec<Point> = indices.into_iter().map(|index| self.snapshot(index)).collect();
        let candidates = self.candidates(&array, &indices, span)?;
        let mut hit = self.constant(false.into());
        for (target, condition) in candidates.iter().cloned() {
            let condition = condition.unwrap_or_else(|| self.constant(true.into()));
            let guard = Context::Guard { condition, holds: true };
            self.inside(guard, |this| this.write(target, value, span))?;
            hit = self.binary(BinaryOp::Or, hit, condition, span)?;
        }
        // Checked mode reports only values, so a store outside the array leaves a fault in it.
        if let (true, Some((first, Some(_)))) = (self.flat.checked, candidates.into_iter().next()) {
            let (missed, fault) =
                (Context::Guard { condition: hit, holds: false }, self.outside(&array));
            self.inside(missed, |this| this.write(first, fault, span))?;
        }
        Ok(())
    }

    /// `field[offsets] = value`, which with no offset may also be a local's first assignment.
    fn assign_at_offset(&mut self, target: &Expr, value: Value) -> Checked<()> {
        if let (Form::Name(name), Value::Point(point)) =
            (&target.node.operands[0].node.form, &value)
            && !self.frame.names.contains_key(name)
        {
            let variable = self.local(name, (point.dtype, Axes::IJK), Role::Inferred, target.span);
            let local = Value::Point(self.read(Read::centre(variable)));
            self.frame.names.insert(name.clone(), local);
        }
        if value == Value::Unknown {
            return self.assign(&target.node.operands[0], value);
        }
        match (self.place(target)?, value) {
            (Value::Unknown, _) => Ok(()),
            (Value::Point(place), Value::Point(value))
                if let Formula::Read(read) = &self.flat[place.formula] =>
            {
                self.write(read.clone(), value, target.span)
            }
            (_, value) => {
                Err(error("E0609", target.span, format!("this cannot be assigned {value}")))
            }
        }
    }

    /// What a name stands for once it is assigned. A literal that is a name's only value, and under
    /// no condition, stays a literal, which a horizontal offset can be.
    fn bind(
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
        let value = if value.members().is_empty() { value } else { self.frozen(value) };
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
                if let Some(slide) = &mut offset.slide {
                    let variable = self.local(name, (slide.dtype, Axes::IJK), role, span);
                    self.write(Read::centre(variable), *slide, span)?;
                    *slide = self.read(Read::centre(variable));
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
        self.demanding_alike([old, new], error)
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
            kind(value.dtype) == kind(dtype) && value.firm.is_none_or(|firm| firm == dtype);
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

    /// Assigns a variable at the points that get here.
    pub(super) fn write(&mut self, target: Read, value: Point, span: Option<Span>) -> Checked<()> {
        // A local that is returned as it stands is zero at the levels that it lacks.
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
            // A caller may be in such a computation.
            let field = self.read(Read::centre(target.variable));
            self.demand(field, Demand::Passed);
            format!("only a FORWARD or BACKWARD computation can assign `{name}` at another level")
        } else if let Some(axis) = (value.axes | guard_axes).without(allowed).iter().next() {
            let conditions = self.context.iter().filter_map(|context| match context {
                Context::Guard { condition, .. } => Some(condition.formula),
                _ => None,
            });
            self.demand_axes(Vec::from_iter(conditions.chain([source])), allowed);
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
            || value.firm.is_some_and(|firm| promote(firm, dtype) != dtype);
        match self.states[variable.index()].role {
            Role::Input => Err(read_only(&name, span, origin)),
            Role::Snapshot => Err(error("E0609", span, "this is a value, and cannot be assigned")),
            Role::Declared if value.firm.is_some() || value_kind >= kind(dtype) => {
                let agreed = self.agree(value, dtype, &format!("`{name}`"), span);
                agreed.map_err(|error| error.with_label(origin, "declared here"))
            }
            Role::Inferred | Role::Result if is_wider => {
                self.demand(value, Demand::AtMost(dtype));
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
        // Only neighbours can see a first value outside its branch, and it serves them best.
        let holds_everywhere = state.writes == 0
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
            let changed =
                self.housed.iter().filter(|&&one| self.flat.overlap(one, target.variable));
            changed.for_each(|variable| self.states[variable.index()].writes += 1);
        }
        self.effects += usize::from(target.variable.index() < self.frame.first_local);
        self.flat.steps.push(Step::Assign(Assign { target, guards, value, extent: None, span }));
    }

    /// A new variable that holds a value at all points, whatever encloses the statement.
    pub(super) fn copy(
        &mut self,
        name: Option<&Name>,
        value: Point,
        role: Role,
        span: Option<Span>,
    ) -> VariableId {
        let axes = if role == Role::Snapshot { value.axes } else { Axes::IJK };
        let (name, dtype, depth) = (name.cloned(), value.dtype, self.context.len());
        let variable = self.variable(Variable { name, dtype, axes, home: None, depth, span }, role);
        let open_axes = self.open_axes((role == Role::Snapshot).then_some(value.formula));
        let state = &mut self.states[variable.index()];
        (state.assigned, state.open, state.open_axes) = (true, value.open, open_axes);
        state.gaps.clear();
        self.emit(Read::centre(variable), Vec::new(), value.formula, span);
        variable
    }

    /// A value as it is now, which no later assignment changes.
    pub(super) fn snapshot(&mut self, value: Point) -> Point {
        let is_fixed = |variable: VariableId| self.states[variable.index()].role == Role::Snapshot;
        if matches!(self.flat[value.formula], Formula::Const(_))
            || self.as_variable(value).is_some_and(is_fixed)
        {
            return value;
        }
        let variable = self.copy(None, value, Role::Snapshot, None);
        Point { firm: value.firm, ..self.read(Read::centre(variable)) }
    }

    /// Evaluates a later operand. Earlier ones keep their values, whatever its calls assign.
    pub(super) fn after<T>(
        &mut self,
        earlier: &mut [Value],
        later: impl FnOnce(&mut Self) -> Checked<T>,
    ) -> Checked<T> {
        let (effects, mark) = (self.effects, self.flat.steps.len());
        let result = later(self)?;
        if self.effects != effects && !earlier.is_empty() {
            let steps = self.flat.steps.split_off(mark);
            let changed = assignments(&steps).iter().map(|assign| assign.target.variable).collect();
            for value in earlier {
                *value = value.clone().replace(|leaf| self.shielded(leaf, &changed));
            }
            self.flat.steps.extend(steps);
        }
        Ok(result)
    }

    /// A value without members as it is now, whatever is assigned to these variables.
    pub(super) fn shielded(&mut self, leaf: Value, changed: &FxHashSet<VariableId>) -> Value {
        let point = match leaf {
            Value::Point(point) => Some(point),
            Value::Offset(offset) => offset.slide,
            _ => None,
        };
        let reads = self.flat.reads(point.map(|point| point.formula));
        let changes = |variable: VariableId| {
            changed.contains(&variable)
                || !self.flat.aliases.is_empty()
                    && changed.iter().any(|&other| self.flat.overlap(variable, other))
        };
        if reads.iter().any(|read| changes(read.variable)) { self.frozen(leaf) } else { leaf }
    }

    /// Takes a snapshot of everything in a value.
    pub(super) fn frozen(&mut self, value: Value) -> Value {
        value.replace(|leaf| match leaf {
            Value::Point(point) => Value::Point(self.snapshot(point)),
            Value::Offset(offset) => Value::Offset(Offset {
                slide: offset.slide.map(|slide| self.snapshot(slide)),
                ..offset
            }),
            other => other,
        })
    }
}

/// The name whose variables a target assigns.
pub(super) fn root(mut target: &Expr) -> Option<&Name> {
    loop {
        match &target.node.form {
            Form::Name(name) => return Some(name),
            Form::Index | Form::Element | Form::Member(_) => target = &target.node.operands[0],
            _ => return None,
        }
    }
}

fn read_only(name: &Name, span: Option<Span>, declared: Option<Span>) -> Diagnostic {
    error("E0609", span, format!("`{name}` is an input, and cannot be assigned"))
        .with_label(declared, "declared here")
}
