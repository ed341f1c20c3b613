//! The routine that is run or checked: its parameters and results become a program's arguments.

use indexmap::IndexMap;
use itir::{Dtype, Name, Span};

use super::guesses::Open;
use super::outputs::open_axes;
use super::value::{Point, Value};
use super::{Checked, Expander, Role, error};
use crate::flat::{Formula, Home, Read, Variable, VariableId};
use crate::types::listed;
use crate::{Access, Argument, Axes, Element, Kind, Parameter, Report, Routine, Type};

impl Expander<'_> {
    /// Expands a routine as [`Expander::program`] does, and reports its types.
    pub(super) fn describe(&mut self, routine: &Routine, given: Option<&[Option<Type>]>) -> Report {
        self.types = Some(IndexMap::new());
        let signature = self.program(routine, given);
        let mut types = Vec::from_iter(self.types.take().unwrap_or_default());
        types.sort();
        let locals = self.frame.names.iter().skip(routine.parameters.len());
        let locals = locals.map(|(name, value)| (name.clone(), self.shown(value))).collect();
        Report {
            name: routine.name.clone(),
            span: routine.span,
            signature,
            by_default: None,
            locals,
            types,
            warnings: std::mem::take(&mut self.warnings),
        }
    }

    /// Expands a routine for these arguments, or without them for any, and returns its signature.
    pub(super) fn program(&mut self, routine: &Routine, given: Option<&[Option<Type>]>) -> String {
        self.frame.open_dtypes = given.is_none() && routine.kind == Kind::Function;
        self.frame = self.frame_for(routine);
        let mut values = Vec::new();
        for (index, parameter) in routine.parameters.iter().enumerate() {
            let given = given.map(|given| given.get(index).and_then(Option::as_ref));
            let value = self.parameter(routine, parameter, given).and_then(|value| match value {
                Value::Unknown => self.guessed(routine, index),
                value => Ok(value),
            });
            values.push(value.unwrap_or_else(|error| {
                self.report(error);
                Value::Unknown
            }));
        }
        if let Some(given) = given {
            self.retype_outputs(routine, given, &mut values);
        }
        self.callers.insert(routine.name.clone(), None);
        let mut parameters = Vec::new();
        for (parameter, value) in routine.parameters.iter().zip(values) {
            parameters.push(match (&value, &parameter.annotation) {
                (Value::Unknown, Some(annotation)) => format!("{}: {annotation}", parameter.name),
                _ => format!("{}: {value}", parameter.name),
            });
            self.receive(parameter, value).unwrap_or_else(|error| self.report(error));
        }
        let result = self.body(routine);
        self.check_effects(routine, &result);
        if given.is_some() || self.guesses.is_run() {
            self.outputs(routine, &result).unwrap_or_else(|error| self.report(error));
        }
        match &routine.returns {
            Some(annotation) => format!("({}) -> {annotation}", listed(parameters)),
            None => format!("({}) -> {result}", listed(parameters)),
        }
    }

    /// Gives the outputs that are to be allocated the dtypes of what is assigned to them.
    fn retype_outputs(&mut self, routine: &Routine, given: &[Option<Type>], values: &mut [Value]) {
        let is_open = |&index: &usize| {
            let (parameter, is_given) =
                (&routine.parameters[index], matches!(given.get(index), Some(Some(_))));
            parameter.access == Access::Out && !is_given && open_axes(parameter).is_some()
        };
        let open = Vec::from_iter((0..values.len()).filter(is_open));
        let arguments = values.iter().map(|value| Some((value.clone(), None))).collect();
        for (&index, dtype) in open.iter().zip(self.output_dtypes(routine, &arguments, &open)) {
            if let (Some(dtype), &Value::Point(point)) = (dtype, &values[index])
                && let Some(variable) = self.as_variable(point)
                && let Some(home) = &self.flat.variables[variable.index()].home
            {
                self.flat.arguments[home.argument].dtype = dtype;
                self.flat.variables[variable.index()].dtype = dtype;
                values[index] = Value::Point(self.read(Read::centre(variable)));
            }
        }
    }

    /// The value of a parameter of the entry. `given` is `None` when a library is checked, and
    /// `Some(None)` for an argument whose type the caller does not state.
    fn parameter(
        &mut self,
        routine: &Routine,
        parameter: &Parameter,
        given: Option<Option<&Type>>,
    ) -> Checked<Value> {
        let Parameter { name, span, .. } = parameter;
        let mut default =
            parameter.default.as_ref().map(|default| self.value(default)).transpose()?;
        if let (Some(value), Some(annotation)) =
            (default.take_if(|_| parameter.annotation.is_some()), &parameter.annotation)
        {
            default = Some(self.conform(value, annotation, &format!("`{name}`"), *span)?);
        }
        let fallback = match default {
            _ if given.is_none() => return self.declared_parameter(routine, parameter),
            Some(offset @ Value::Offset(_)) => return Ok(offset),
            Some(Value::Point(point)) if parameter.access != Access::Out => {
                Type::Scalar(point.dtype.into())
            }
            _ => Type::Field(Axes::IJK, Element::Any),
        };
        let given = given.flatten();
        let is_complete =
            |annotation: &&Type| !matches!(annotation, Type::Vector(_, names) if names.is_empty());
        let annotation = parameter.annotation.as_ref().filter(is_complete).or(given);
        let annotation = annotation.or(parameter.annotation.as_ref()).unwrap_or(&fallback);
        let dtype = match [parameter.annotation.as_ref(), given, Some(annotation)]
            .into_iter()
            .flatten()
            .filter_map(element)
            .find(|one| **one != Element::Any)
        {
            Some(element) => self.element(element, *span)?,
            None => None,
        };
        let value =
            self.arguments(parameter, annotation, dtype.unwrap_or(self.default_dtype("float")))?;
        if let (Type::Scalar(_), Some(Value::Point(point))) = (annotation, default) {
            let argument = self.flat.arguments.len() - 1;
            let point = self.convert(point, self.flat.arguments[argument].dtype);
            if let Formula::Const(value) = self.flat[point.formula] {
                self.flat.arguments[argument].default = Some(value);
            }
        }
        Ok(value)
    }

    /// The value of a parameter from its annotation alone, which is unknown if that leaves the
    /// dtype open.
    fn declared_parameter(&mut self, routine: &Routine, parameter: &Parameter) -> Checked<Value> {
        let Some(annotation) = &parameter.annotation else { return Ok(Value::Unknown) };
        let dtype =
            element(annotation).map(|element| self.element(element, parameter.span)).transpose()?;
        match (annotation, dtype.flatten()) {
            (Type::Vector(_, names), _) if names.is_empty() => Ok(Value::Unknown),
            (Type::Scalar(_), Some(dtype)) if routine.kind == Kind::Function => {
                let variable = self.local(
                    &parameter.name,
                    (dtype, Axes::default()),
                    Role::Snapshot,
                    parameter.span,
                );
                self.mark_assigned(variable);
                Ok(Value::Point(self.read(Read::centre(variable))))
            }
            (_, Some(dtype)) => self.arguments(parameter, annotation, dtype),
            (_, None) => Ok(Value::Unknown),
        }
    }

    /// The value that is guessed for a parameter whose annotation leaves its type open.
    fn guessed(&mut self, routine: &Routine, index: usize) -> Checked<Value> {
        let parameter = &routine.parameters[index];
        let Some((dtype, axes)) = self.guesses.get(index) else { return Ok(Value::Unknown) };
        let default = parameter.default.as_ref().map(|default| self.value(default)).transpose()?;
        let (axes, axes_are_open) = match (&parameter.annotation, default) {
            (None, None | Some(Value::Point(_))) | (Some(Type::Scalar(_)), _) => (axes, true),
            (&Some(Type::Field(own, _)), _) if routine.kind == Kind::Function => {
                (own.without(own.without(axes)), true)
            }
            (&Some(Type::Field(own, _)), _) => (own, false),
            _ => return Ok(Value::Unknown),
        };
        let components = self.guesses.components(index);
        let annotation = match axes {
            _ if parameter.annotation.is_none() && !components.is_empty() => {
                Type::Vector(dtype.into(), components)
            }
            _ if axes == Axes::default() => Type::Scalar(dtype.into()),
            _ => Type::Field(axes, dtype.into()),
        };
        let (first, open) = (self.states.len(), Open::of(index));
        let value = self.arguments(parameter, &annotation, dtype)?;
        for state in &mut self.states[first..] {
            (state.open, state.open_axes) =
                (open, if axes_are_open { open } else { Open::default() });
        }
        value.map(&mut |leaf| match leaf {
            Value::Point(point) => Ok(Value::Point(Point { open, ..point })),
            other => Ok(other),
        })
    }

    /// Adds the arguments that hold a parameter.
    fn arguments(
        &mut self,
        parameter: &Parameter,
        annotation: &Type,
        dtype: Dtype,
    ) -> Checked<Value> {
        let Parameter { name, access, span, .. } = parameter;
        let field = |this: &mut Self, name: &Name, axes| {
            let argument = this.argument_named(name.clone(), dtype, axes, *access, *span);
            let variable = this.argument_variable(argument, *access);
            Value::Point(this.read(Read::centre(variable)))
        };
        match annotation {
            Type::Scalar(_) => Ok(field(self, name, None)),
            Type::Field(axes, _) => Ok(field(self, name, Some(*axes))),
            Type::Vector(_, names) if !names.is_empty() => {
                let member = |one: &Name| {
                    (one.clone(), field(self, &format!("{name}.{one}").into(), Some(Axes::IJK)))
                };
                Ok(Value::Vector(names.iter().map(member).collect()))
            }
            Type::Array(axes, _, shape) => {
                let argument =
                    self.argument_named(name.clone(), dtype, Some(*axes), *access, *span);
                self.flat.arguments[argument].shape = shape.clone();
                let variable = self.argument_variable(argument, *access);
                self.with_shape(variable, shape, *span)
            }
            _ => Err(error(
                "E0612",
                *span,
                format!("`{name}` is {annotation}, which only another stencil can pass"),
            )),
        }
    }

    pub(super) fn argument_named(
        &mut self,
        name: Name,
        dtype: Dtype,
        axes: Option<Axes>,
        access: Access,
        span: Option<Span>,
    ) -> usize {
        let (is_output, halo) = (access == Access::Out, [(0, 0); 3]);
        let (shape, default, certain_halo) = (Vec::new(), None, halo);
        self.flat.arguments.push(Argument {
            name,
            dtype,
            axes,
            shape,
            is_output,
            default,
            halo,
            certain_halo,
            span,
        });
        self.flat.arguments.len() - 1
    }

    /// The variable for an argument. A field that is passed for
    /// several parameters is one variable.
    pub(super) fn argument_variable(&mut self, argument: usize, access: Access) -> VariableId {
        let Argument { ref name, dtype, axes, ref shape, span, .. } = self.flat.arguments[argument];
        let role =
            if access == Access::In || axes.is_none() { Role::Input } else { Role::Argument };
        let first = self.flat.aliases.first(argument);
        if first != argument
            && shape.is_empty()
            && let Some(&same) =
                self.argument_variables.iter().find(|&&one| self.flat.argument(one) == Some(first))
        {
            if role == Role::Argument {
                self.states[same.index()].role = role;
            }
            return same;
        }
        let (name, home) = (Some(name.clone()), Some(Home { argument, element: Vec::new() }));
        let axes = axes.unwrap_or_default();
        let variable = self.variable(Variable { name, dtype, axes, home, depth: 0, span }, role);
        self.argument_variables.push(variable);
        variable
    }
}

fn element(annotation: &Type) -> Option<&Element> {
    match annotation {
        Type::Scalar(element)
        | Type::Field(_, element)
        | Type::Array(_, element, _)
        | Type::Vector(element, _) => Some(element),
        Type::Tuple(_) | Type::Offset => None,
    }
}
