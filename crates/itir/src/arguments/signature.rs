//! The flat list of a program's parameters, and the check of arguments against it.

use std::fmt;

use super::Argument;
use crate::{Connectivity, Diagnostic, Dtype, Name, Span};

/// What a program must be called with: the leaves of its parameters in order, then the neighbour
/// tables that it may use, in the order of their declarations.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Signature {
    /// The program's name.
    pub name: Name,
    /// One for each argument.
    pub parameters: Vec<Parameter>,
}

/// A scalar, a field or a neighbour table that a program takes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name. The members of a tuple `q` are `q.0`, `q.1` and so on.
    pub name: Name,
    /// What it takes.
    pub kind: ParameterKind,
    /// Where it is declared.
    pub span: Option<Span>,
}

impl Parameter {
    /// A parameter declared at `span`.
    pub fn new(name: &str, kind: ParameterKind, span: Option<Span>) -> Self {
        Parameter { name: name.into(), kind, span }
    }
}

/// What a [`Parameter`] takes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ParameterKind {
    /// A scalar.
    Scalar(Dtype),
    /// An array with an axis for each of these dimensions, a local one included.
    Field(Dtype, Vec<Name>),
    /// An array of `int32` or `int64` with a row for each source element.
    Table(Connectivity),
}

impl Signature {
    /// The signature of the program `name`.
    pub fn new(name: &str, parameters: Vec<Parameter>) -> Self {
        Signature { name: name.into(), parameters }
    }

    /// Checks the number, dtypes and ranks of `arguments`. Their extents depend on the program.
    ///
    /// # Errors
    ///
    /// Names the first argument that is missing or does not fit.
    pub fn check(&self, arguments: &[Argument<'_>]) -> Result<(), Diagnostic> {
        if let Some(missing) = self.parameters.get(arguments.len()) {
            return Err(self.missing(missing));
        }
        if arguments.len() > self.parameters.len() {
            let (name, wanted, given) = (&self.name, self.parameters.len(), arguments.len());
            let message = format!("`{name}` takes {wanted} arguments, but got {given}");
            return Err(Diagnostic::new("E0401", message));
        }
        let mut pairs = self.parameters.iter().zip(arguments);
        match pairs.find(|(parameter, argument)| !parameter.kind.accepts(argument)) {
            None => Ok(()),
            Some((Parameter { name, kind, span }, argument)) => {
                let message = format!("`{name}` must be {kind}, but is {}", describe(argument));
                Err(Diagnostic::new("E0402", message).with_label(*span, "declared here"))
            }
        }
    }

    /// The error for a call that gives nothing for `parameter`.
    pub fn missing(&self, parameter: &Parameter) -> Diagnostic {
        let Parameter { name, kind, span } = parameter;
        Diagnostic::new("E0401", format!("`{}` needs the argument `{name}`, {kind}", self.name))
            .with_label(*span, "declared here")
    }
}

impl ParameterKind {
    fn accepts(&self, argument: &Argument<'_>) -> bool {
        match (self, argument) {
            (ParameterKind::Scalar(dtype), Argument::Scalar(value)) => value.dtype() == *dtype,
            (ParameterKind::Field(dtype, dims), Argument::Array(view)) => {
                view.dtype() == *dtype && view.axes().len() == dims.len()
            }
            (ParameterKind::Table(connectivity), Argument::Array(view)) => {
                matches!(view.dtype(), Dtype::Int32 | Dtype::Int64)
                    && matches!(view.axes(), [_, row] if row.start == 0 && row.length() == connectivity.length)
            }
            _ => false,
        }
    }
}

impl fmt::Display for ParameterKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ParameterKind::Scalar(dtype) => write!(f, "a scalar of type {dtype}"),
            ParameterKind::Field(dtype, dims) => {
                write!(f, "an array of {dtype} over [{}]", dims.join(", "))
            }
            ParameterKind::Table(Connectivity { source, length, .. }) => {
                write!(f, "a table of int32 or int64 with {length} neighbours for each {source}")
            }
        }
    }
}

fn describe(argument: &Argument<'_>) -> String {
    match argument {
        Argument::Scalar(value) => format!("the {} {value}", value.dtype()),
        Argument::Array(view) => {
            let shape: Vec<usize> = view.axes().iter().map(|axis| axis.length()).collect();
            format!("an array of {} with shape {shape:?}", view.dtype())
        }
    }
}
