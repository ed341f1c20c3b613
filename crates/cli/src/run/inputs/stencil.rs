//! Arguments for the stencil language: their types choose the program, and their shapes the domain.

use std::path::Path;

use itir::arguments::Signature;
use itir::{Diagnostic, Dtype, Name, Scalar};
use itir_lowering::routine::{Element, Given, Parameter, Pure, Routine, Type};
use npyz::Order;

use super::{Inputs, Value, hint, lookup, value};
use crate::npy::Npy;

impl Inputs {
    /// The types of the arguments for the parameters whose annotations leave them open.
    pub(crate) fn types(&self, routine: &Routine) -> Result<Vec<Option<Type>>, Diagnostic> {
        routine.parameters.iter().map(|parameter| self.type_of(parameter)).collect()
    }

    fn type_of(&self, parameter: &Parameter) -> Result<Option<Type>, Diagnostic> {
        if let Some(Type::Scalar(Element::Dtype(_)) | Type::Field(_, Element::Dtype(_))) =
            parameter.annotation
        {
            return Ok(None);
        }
        let prefix = format!("{}.", parameter.name);
        let components = self
            .values
            .iter()
            .filter_map(|(name, text)| Some((Name::from(name.strip_prefix(&prefix)?), text)));
        let (components, texts): (Vec<Name>, Vec<&String>) = components.unzip();
        let Some(text) = lookup(&self.values, &parameter.name).or(texts.first().copied()) else {
            return Ok(None);
        };
        let is = |dtype| Scalar::parse(text, dtype).is_some();
        let (rank, element) = match text.strip_prefix("zeros:") {
            Some(shape) if !text.ends_with(".npy") => {
                (shape.split_terminator('x').count(), Element::Any)
            }
            _ if is(Dtype::Bool) => (0, Dtype::Bool.into()),
            _ if is(Dtype::Int64) => (0, Element::Named("int".into())),
            _ if is(Dtype::Float64) => (0, Element::Named("float".into())),
            _ => Npy::read(Path::new(text))
                .map(|array| (array.shape().len(), array.dtype().into()))?,
        };
        Ok(Some(if components.is_empty() {
            Type::of_rank(rank, element)
        } else {
            Type::Vector(element, components)
        }))
    }

    /// A value for each parameter of a routine's program, which get the routine's names for them.
    /// Outputs that are not given are allocated.
    pub(crate) fn placed(
        &self,
        pure: &Pure,
        signature: &mut Signature,
    ) -> Result<Vec<Value>, Diagnostic> {
        let names: Vec<&str> =
            pure.arguments.iter().map(|argument| argument.name.as_str()).collect();
        self.check_names(signature, &names, |name| names.contains(&name))?;
        signature
            .parameters
            .iter_mut()
            .zip(&names)
            .for_each(|(parameter, name)| parameter.name = Name::from(*name));
        let (mut values, mut given) = (Vec::new(), Vec::new());
        for (argument, parameter) in pure.arguments.iter().zip(&signature.parameters) {
            let origin = lookup(&self.origins, &argument.name);
            let read = match (lookup(&self.values, &argument.name), argument.default) {
                (Some(text), _) => Some(value(parameter, text, origin)?),
                (None, Some(default)) => Some(Value::Scalar(default)),
                (None, None) if argument.is_output => None,
                (None, None) => {
                    return Err(signature.missing(parameter).with_help(hint(parameter)));
                }
            };
            let shape = match &read {
                Some(Value::Array(array, _)) => {
                    Some(array.shape().iter().map(|&length| length as usize).collect())
                }
                _ => None,
            };
            given.push(Given { shape, origin: origin.cloned() });
            values.push(read);
        }
        let placement = pure.place(&given, self.domain)?;
        let places = pure.arguments.iter().zip(placement.origins.into_iter().zip(placement.shapes));
        let values =
            values.into_iter().zip(places).map(
                |(value, (argument, (origin, shape)))| match value {
                    Some(Value::Scalar(scalar)) => Ok(Value::Scalar(scalar)),
                    Some(Value::Array(array, _)) => Ok(Value::Array(array, origin)),
                    None => {
                        let shape: Vec<u64> =
                            shape.into_iter().map(|length| length as u64).collect();
                        Ok(Value::Array(Npy::zeros(argument.dtype, &shape, Order::C)?, origin))
                    }
                },
            );
        values.chain(placement.domain.map(|size| Ok(Value::Scalar(size.into())))).collect()
    }
}

pub(super) fn sizes(text: &str) -> Result<[i32; 3], &'static str> {
    let sizes = text.split(',').map(|size| size.trim().parse().ok().filter(|size| *size >= 0));
    let sizes = sizes.collect::<Option<Vec<i32>>>().and_then(|sizes| sizes.try_into().ok());
    sizes.ok_or("it needs three sizes, as in 64,64,10")
}
