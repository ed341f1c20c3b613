//! Turns `--arg` and `--origin` into the values of a program's parameters.

mod stencil;

use std::collections::HashSet;
use std::path::Path;

use itir::arguments::{Argument, Parameter, ParameterKind, Signature};
use itir::{Diagnostic, Dtype, Grid, Scalar};
use npyz::Order;

use crate::console::{self, Outcome};
use crate::npy::Npy;

#[derive(clap::Args)]
pub(super) struct Inputs {
    /// A scalar, a field or a neighbour table. `zeros:4x3` makes a field of that shape, and the
    /// members of a tuple q are q.0, q.1 and so on
    #[arg(long = "arg", value_name = "NAME=VALUE|ARRAY.npy", value_parser = assignment)]
    values: Vec<(String, String)>,
    /// Where index 0 lies in an array, on each axis: the width of its lower halo
    #[arg(long = "origin", value_name = "NAME=I,J,...", value_parser = origin)]
    origins: Vec<(String, Vec<i32>)>,
    /// For the stencil language, the sizes of the domain; by default the largest that fits
    #[arg(long, value_name = "NX,NY,NZ", value_parser = stencil::sizes)]
    domain: Option<[i32; 3]>,
}

pub(super) enum Value {
    Scalar(Scalar),
    /// With its origin.
    Array(Npy, Vec<i32>),
}

impl Value {
    pub(super) fn argument(&mut self) -> Result<Argument<'_>, Diagnostic> {
        match self {
            Value::Scalar(value) => Ok(Argument::Scalar(*value)),
            Value::Array(array, origin) => array.view(origin).map(Argument::Array),
        }
    }
}

impl Inputs {
    pub(super) fn check_usage(&self) -> Outcome {
        let (mut given, mut placed) = (HashSet::new(), HashSet::new());
        if let Some((name, _)) = self.values.iter().find(|(name, _)| !given.insert(name)) {
            return Err(console::usage(&format!("`--arg {name}` is given twice")));
        }
        match self.origins.iter().find(|(name, _)| !given.contains(name) || !placed.insert(name)) {
            Some((name, _)) => Err(console::usage(&format!(
                "`--origin {name}` needs an `--arg {name}` of its own"
            ))),
            None => Ok(()),
        }
    }

    /// Every value as a path, whether or not it names a file.
    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.values.iter().map(|(_, text)| Path::new(text))
    }

    /// A value for each parameter. Tables that the program does not use may be given too.
    pub(super) fn values(
        &self,
        signature: &Signature,
        grid: &Grid,
    ) -> Result<Vec<Value>, Diagnostic> {
        let names: Vec<&str> =
            signature.parameters.iter().map(|parameter| parameter.name.as_str()).collect();
        let known = |name: &str| names.contains(&name) || grid.offset(name).is_some();
        self.check_names(signature, &names, known)?;
        if self.domain.is_some() {
            return Err(Diagnostic::new("E0401", "`--domain` is only for the stencil language"));
        }
        let value = |parameter: &Parameter| {
            let Some(text) = lookup(&self.values, &parameter.name) else {
                return Err(signature.missing(parameter).with_help(hint(parameter)));
            };
            value(parameter, text, lookup(&self.origins, &parameter.name))
        };
        signature.parameters.iter().map(value).collect()
    }

    fn check_names(
        &self,
        signature: &Signature,
        names: &[&str],
        known: impl Fn(&str) -> bool,
    ) -> Result<(), Diagnostic> {
        let Some((name, _)) = self.values.iter().find(|(name, _)| !known(name)) else {
            return Ok(());
        };
        let message = format!("`{}` has no parameter `{name}`", signature.name);
        Err(Diagnostic::new("E0401", message).with_help(format!("it takes {}", names.join(", "))))
    }
}

fn value(
    parameter: &Parameter,
    text: &str,
    origin: Option<&Vec<i32>>,
) -> Result<Value, Diagnostic> {
    let Parameter { name, kind, span, .. } = parameter;
    let wrong = |message| Diagnostic::new("E0402", message).with_label(*span, "declared here");
    let misfit =
        || wrong(format!("`{name}` must be {kind}, but is `{text}`")).with_help(hint(parameter));

    let is_file = text.ends_with(".npy");
    let mut array = match (kind, text.strip_prefix("zeros:")) {
        (ParameterKind::Scalar(dtype), _) if !is_file => {
            let scalar = Scalar::parse(text, *dtype).filter(|_| origin.is_none());
            return scalar.map(Value::Scalar).ok_or_else(misfit);
        }
        (ParameterKind::Field(dtype, _), Some(shape)) if !is_file => {
            let lengths =
                shape.split_terminator('x').map(str::parse).collect::<Result<Vec<u64>, _>>();
            Npy::zeros(*dtype, &lengths.map_err(|_| misfit())?, Order::C)?
        }
        _ if Scalar::parse(text, Dtype::Float64).is_some() => return Err(misfit()),
        _ => Npy::read(Path::new(text))
            .map_err(|error| error.with_label(*span, format!("for `{name}`")))?,
    };

    let (origin, rank) = (origin.cloned(), array.shape().len());
    if let Some(entries) = origin.as_ref().map(Vec::len).filter(|entries| *entries != rank) {
        return Err(wrong(format!("the origin of `{name}` has {entries} entries for {rank} axes")));
    }
    // NumPy saves a scalar as an array without axes.
    if matches!(kind, ParameterKind::Scalar(_))
        && let Some(scalar) = array.view(&[])?.get(&[])
    {
        return Ok(Value::Scalar(scalar));
    }
    Ok(Value::Array(array, origin.unwrap_or_default()))
}

fn hint(Parameter { name, kind, .. }: &Parameter) -> String {
    match kind {
        ParameterKind::Scalar(dtype) => {
            format!("give it as in `--arg {name}={}`", Scalar::zero(*dtype))
        }
        ParameterKind::Field(_, dims) => {
            let shape = vec!["8"; dims.len()].join("x");
            format!("give it as in `--arg {name}=ARRAY.npy` or `--arg {name}=zeros:{shape}`")
        }
        _ => format!("give it as in `--arg {name}=ARRAY.npy`"),
    }
}

fn lookup<'a, T>(pairs: &'a [(String, T)], name: &str) -> Option<&'a T> {
    pairs.iter().find(|(key, _)| key == name).map(|(_, value)| value)
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("it needs the form NAME=VALUE")?;
    Ok((name.into(), value.into()))
}

fn origin(text: &str) -> Result<(String, Vec<i32>), &'static str> {
    let (name, entries) = assignment(text)?;
    let entries = entries.split(',').map(|entry| entry.trim().parse()).collect::<Result<_, _>>();
    Ok((name, entries.map_err(|_| "it needs an integer for each axis, as in NAME=1,1,0")?))
}
