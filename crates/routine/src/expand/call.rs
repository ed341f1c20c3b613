//! Calls: arguments are matched and checked, and the callee's body is expanded in their place.

use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use itir::limits::deep;
use itir::{Diagnostic, Dtype, Name, Scalar, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::assign::root;
use super::outputs::open_axes;
use super::value::{Point, Value};
use super::{Checked, Expander, Role, error};
use crate::expr::Form;
use crate::flat::{Formula, Read, VariableId};
use crate::stmt::Action;
use crate::{Access, Axes, Expr, Kind, Parameter, Routine, fuse};

/// All that the result of a call depends on.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Key {
    routine: Name,
    arguments: Vec<Option<Value>>,
    /// How often each variable in the arguments has been assigned.
    writes: Vec<usize>,
    dtypes: Vec<(Name, Dtype)>,
    while_limit: Option<u32>,
}

/// For each parameter, the argument that a call gives and where that is written.
pub(super) type Arguments = Vec<Option<(Value, Option<Span>)>>;

impl Expander<'_> {
    pub(super) fn call(
        &mut self,
        name: &Name,
        operands: &[Expr],
        keywords: &[Name],
        span: Option<Span>,
    ) -> Checked<Value> {
        let Some(routine) = self.library.get(name) else {
            return Err(self.unknown_routine(name, span));
        };
        self.called.insert(name.clone());
        let mut arguments = self.operands(routine, operands, keywords, span)?;
        let mut pairs = routine.parameters.iter().zip(&arguments);
        let lacks_output = pairs
            .any(|(parameter, argument)| parameter.access == Access::Out && argument.is_none());
        if routine.kind != Kind::Fencil || !lacks_output {
            return self.invoke(routine, arguments, span);
        }
        let fusion =
            fuse(routine).map_err(|error| error.with_label(span, "fused for this call"))?;
        let region = self.invoke(&fusion.region, Vec::new(), span)?;
        arguments.insert(0, Some((region, span)));
        self.invoke(&fusion.stencil, arguments, span)
    }

    fn unknown_routine(&self, name: &Name, span: Option<Span>) -> Diagnostic {
        error("E0602", span, format!("there is no function or stencil `{name}`"))
            .with_suggestion(name, self.library.routines().map(|one| one.name.as_str()))
    }

    /// Evaluates the operands of a call in the order in which they are written.
    fn operands(
        &mut self,
        routine: &Routine,
        operands: &[Expr],
        keywords: &[Name],
        span: Option<Span>,
    ) -> Checked<Arguments> {
        let (indices, targets) =
            (matched(routine, operands, keywords, span)?, self.targets_of(routine));
        let mut arguments = vec![None; routine.parameters.len()];
        let (mut places, mut values) = (Vec::new(), Vec::new());
        for (index, operand) in indices.into_iter().zip(operands) {
            // A local that is declared but not assigned may be passed to a routine that assigns it.
            let is_target =
                targets.contains_key(&routine.parameters[index].name) && root(operand).is_some();
            let value = self.preserving(&mut values, |this| {
                if is_target { this.place(operand) } else { this.value(operand) }
            })?;
            let value = self.as_known(value);
            if is_target && !matches!(operand.node.form, Form::Index) {
                arguments[index] = Some((value, operand.span));
            } else {
                places.push((index, operand.span));
                values.push(value);
            }
        }
        for ((index, span), value) in places.into_iter().zip(values) {
            arguments[index] = Some((value, span));
        }
        Ok(arguments)
    }

    /// Gives zeros to the outputs of a fused fencil that are left out and have no declared dtype.
    fn supply_outputs(&mut self, routine: &Routine, arguments: &mut Arguments) {
        let is_open = |&index: &usize| {
            let parameter = &routine.parameters[index];
            parameter.by_value && arguments[index].is_none() && open_axes(parameter).is_some()
        };
        let open = Vec::from_iter((0..arguments.len()).filter(is_open));
        for (&index, dtype) in open.iter().zip(self.output_dtypes(routine, arguments, &open)) {
            let zero = dtype.map(|dtype| self.constant(Scalar::zero(dtype)));
            arguments[index] = zero.map(|zero| (Value::Point(zero), None));
        }
    }

    pub(super) fn invoke(
        &mut self,
        routine: &Routine,
        mut arguments: Arguments,
        span: Option<Span>,
    ) -> Checked<Value> {
        let name = &routine.name;
        if self.callers.contains_key(name) {
            return Err(error("E0608", span, format!("`{name}` calls itself"))
                .with_help("a stencil cannot recurse; use `while`, or a FORWARD computation"));
        }
        self.supply_outputs(routine, &mut arguments);
        let key = self.key(routine, &arguments);
        if let Some(result) = key.as_ref().and_then(|key| self.results.get(key)) {
            return Ok(result.clone());
        }
        let callee = self.frame_for(routine);
        let caller = std::mem::replace(&mut self.frame, callee);
        let result = self.pass(routine, &arguments, span).map(|known| {
            if !known {
                return self.skip(routine, &arguments);
            }
            self.callers.insert(name.clone(), span);
            let result = deep(|| self.body(routine));
            self.callers.pop();
            result
        });
        self.frame = caller;
        if let (Some(key), Ok(result)) = (key, &result)
            && self.key(routine, &arguments).as_ref() == Some(&key)
        {
            self.results.insert(key, result.clone());
        }
        result
    }

    /// Binds the parameters in the callee's frame, and says whether all arguments are known.
    fn pass(
        &mut self,
        routine: &Routine,
        arguments: &Arguments,
        span: Option<Span>,
    ) -> Checked<bool> {
        let changed = self.changed_by(routine, arguments);
        for (parameter, argument) in routine.parameters.iter().zip(arguments) {
            let subject = format!("the parameter `{}` of `{}`", parameter.name, routine.name);
            let (mut value, span) = match (argument, &parameter.default) {
                (Some(argument), _) => argument.clone(),
                (None, Some(default)) => (self.value(default)?, default.span),
                (None, None) => {
                    return Err(error(
                        "E0608",
                        span,
                        format!("this call gives nothing for {subject}"),
                    )
                    .with_label(parameter.span, "declared here"));
                }
            };
            if let Some(annotation) = &parameter.annotation {
                let conformed = self.conform(value, annotation, &subject, span);
                value =
                    conformed.map_err(|error| error.with_label(parameter.span, "declared here"))?;
            }
            let value = value.replace(|leaf| match leaf {
                Value::Point(point) if self.as_variable(point).is_none() && !changed.is_empty() => {
                    self.snapshot_if_changed(leaf, &changed)
                }
                _ => leaf,
            });
            self.receive(parameter, value)?;
        }
        Ok(self.frame.names.values().flat_map(Value::leaves).all(|leaf| *leaf != Value::Unknown))
    }

    /// The variables that are passed to parameters which the routine of the current frame assigns.
    fn changed_by(&self, routine: &Routine, arguments: &Arguments) -> FxHashSet<VariableId> {
        let pairs = routine.parameters.iter().zip(arguments);
        let assigned =
            pairs.filter(|(parameter, _)| self.frame.targets.contains_key(&parameter.name));
        let leaves =
            assigned.flat_map(|(_, argument)| argument).flat_map(|(value, _)| value.leaves());
        let variable = |leaf: &Value| match *leaf {
            Value::Point(point) => self.as_variable(point),
            _ => None,
        };
        leaves.filter_map(variable).collect()
    }

    /// Binds a parameter. A variable is passed by reference. Any other value is copied, if the
    /// callee could change it or see it change.
    pub(super) fn receive(&mut self, parameter: &Parameter, value: Value) -> Checked<()> {
        let is_assigned = self.frame.targets.contains_key(&parameter.name);
        let value = value.map(&mut |leaf| -> Checked<Value> {
            let Value::Point(point) = leaf else { return Ok(self.snapshot_all(leaf)) };
            let is_field = |&variable: &VariableId| self.flat[variable].axes != Axes::default();
            let variable = self.as_variable(point).filter(is_field);
            let role = match (&self.flat[point.formula], variable) {
                (_, Some(variable)) if self.watched.contains_key(&variable) => return Ok(leaf),
                _ if parameter.by_value => Role::Argument,
                (_, Some(variable)) if self.states[variable.index()].role != Role::Snapshot => {
                    return Ok(leaf);
                }
                _ if is_assigned => Role::Inferred,
                (Formula::Const(_) | Formula::Read(_), _) => return Ok(leaf),
                _ => Role::Snapshot,
            };
            let copy = self.copy(Some(&parameter.name), point, role, parameter.span);
            Ok(Value::Point(self.read(Read::centre(copy))))
        })?;
        self.note(parameter.span, &value);
        if self.frame.names.insert(parameter.name.clone(), value).is_some() {
            return Err(error(
                "E0602",
                parameter.span,
                format!("there are two parameters `{}`", parameter.name),
            ));
        }
        Ok(())
    }

    /// Expands the body of the routine whose frame is current, and returns its result.
    pub(super) fn body(&mut self, routine: &Routine) -> Value {
        let always_returns = self.block(&routine.body);
        let result = self.frame.result.take().unwrap_or(Value::Nothing);
        if !always_returns && (result != Value::Nothing || routine.returns.is_some()) {
            let message = format!("`{}` can reach its end without returning a value", routine.name);
            self.report(error("E0611", routine.span, message));
            return Value::Unknown;
        }
        for leaf in result.leaves() {
            if let &Value::Point(point) = leaf
                && let Some(variable) = self.as_variable(point)
            {
                let original = self.states[variable.index()].original;
                self.states[original.index()].assigned = true;
                self.states[variable.index()].role = Role::Snapshot;
            }
        }
        self.as_known(result)
    }

    /// Stands in for a call with unknown arguments. The callee has a check of its own.
    fn skip(&mut self, routine: &Routine, arguments: &Arguments) -> Value {
        for (parameter, argument) in routine.parameters.iter().zip(arguments) {
            if let (Some((value, _)), true) =
                (argument, self.frame.targets.contains_key(&parameter.name))
            {
                self.forget(value);
            }
        }
        let declared = routine
            .returns
            .as_ref()
            .map(|returns| self.declared(&routine.name, returns, Role::Snapshot, None));
        let result = declared.and_then(Result::ok).flatten().unwrap_or(Value::Unknown);
        self.forget(&result);
        // Which axes it has depends on the arguments.
        if let Value::Point(point) = result {
            Value::Point(Point { axes: Axes::default(), ..point })
        } else {
            result
        }
    }

    /// The key under which the result of a call is cached; `None` if an argument is unknown or has
    /// data dimensions.
    fn key(&self, routine: &Routine, arguments: &Arguments) -> Option<Key> {
        let arguments: Vec<_> =
            arguments.iter().map(|argument| argument.clone().map(|(value, _)| value)).collect();
        let mut writes = Vec::new();
        for leaf in arguments.iter().flatten().flat_map(Value::leaves) {
            let formula = match leaf {
                Value::Point(point) => Some(point.formula),
                Value::Offset(offset) => offset.variable_k.map(|variable_k| variable_k.formula),
                _ => return None,
            };
            writes.extend(
                self.flat
                    .reads(formula)
                    .iter()
                    .map(|read| self.states[read.variable.index()].writes),
            );
        }
        let dtypes = IndexMap::clone(&self.frame.dtypes).into_iter().collect();
        Some(Key {
            routine: routine.name.clone(),
            arguments,
            writes,
            dtypes,
            while_limit: self.frame.while_limit,
        })
    }

    /// How often a routine assigns each name, itself or by passing it to another.
    pub(super) fn targets_of(&mut self, routine: &Routine) -> Rc<FxHashMap<Name, usize>> {
        if let Some(targets) = self.targets.get(&routine.name) {
            return targets.clone();
        }
        // The empty entry ends the recursion for a routine that calls itself.
        self.targets.insert(routine.name.clone(), Rc::default());
        let (mut assigned, mut evaluated, mut counts) =
            (Vec::new(), Vec::new(), FxHashMap::default());
        for stmt in &routine.body {
            stmt.walk(&mut |action| match action {
                Action::Assign(target, value) | Action::Update(target, _, value) => {
                    assigned.push(target);
                    evaluated.extend([target, value]);
                }
                Action::Declare(name, _, value) => {
                    *counts.entry(name.clone()).or_default() += 1;
                    evaluated.extend(value);
                }
                Action::Return(value) => evaluated.extend(value),
                Action::Evaluate(value) | Action::If(value, ..) | Action::While(value, _) => {
                    evaluated.push(value)
                }
                Action::Within(..) | Action::Scope(_) | Action::Computation(..) => {}
            });
        }
        while let Some(expr) = evaluated.pop().filter(|_| self.spend(1, None).is_ok()) {
            evaluated.extend(expr.node.operands.iter().filter(|operand| operand.node.calls));
            if let Form::Call(name, keywords) = &expr.node.form
                && let Some(callee) = self.library.get(name)
                && let Ok(indices) = matched(callee, &expr.node.operands, keywords, None)
            {
                let inner = deep(|| self.targets_of(callee));
                let pairs = indices.into_iter().zip(&expr.node.operands);
                let pairs =
                    pairs.filter(|&(index, _)| inner.contains_key(&callee.parameters[index].name));
                assigned.extend(pairs.map(|(_, operand)| operand));
            }
        }
        while let Some(target) = assigned.pop() {
            match (&target.node.form, root(target)) {
                (Form::Tuple, _) => assigned.extend(&target.node.operands),
                (_, Some(name)) => *counts.entry(name.clone()).or_default() += 1,
                (_, None) => {}
            }
        }
        let counts = Rc::new(counts);
        self.targets.insert(routine.name.clone(), Rc::clone(&counts));
        counts
    }
}

/// The index of each operand's parameter.
fn matched(
    routine: &Routine,
    operands: &[Expr],
    keywords: &[Name],
    span: Option<Span>,
) -> Checked<IndexSet<usize>> {
    let (name, parameters) = (&routine.name, &routine.parameters);
    let fault = |span, message: String| {
        error("E0608", span, message).with_label(routine.span, "defined here")
    };
    let (positional, named) = operands.split_at(operands.len() - keywords.len());
    if positional.len() > parameters.len() {
        let (wanted, given) = (parameters.len(), positional.len());
        return Err(fault(span, format!("`{name}` takes {wanted} arguments, but gets {given}")));
    }
    let mut indices = IndexSet::<usize>::from_iter(0..positional.len());
    for (keyword, operand) in keywords.iter().zip(named) {
        let Some(index) = parameters.iter().position(|parameter| parameter.name == *keyword) else {
            return Err(fault(operand.span, format!("`{name}` has no parameter `{keyword}`"))
                .with_suggestion(keyword, parameters.iter().map(|one| one.name.as_str())));
        };
        if !indices.insert(index) {
            return Err(fault(operand.span, format!("`{name}` gets two values for `{keyword}`")));
        }
    }
    Ok(indices)
}
