//! The results of the routine that is run, which become further arguments of its program.

use itir::{Name, Span};

use super::value::Value;
use super::{Checked, Expander, error};
use crate::expr::Form;
use crate::flat::Read;
use crate::stmt::Action;
use crate::{Access, Axes, Routine};

impl Expander<'_> {
    /// Adds the arguments for each result, named after the local that is returned where it can be.
    pub(super) fn outputs(&mut self, routine: &Routine, result: &Value) -> Checked<()> {
        let (results, names) = (results(result), returned_names(routine));
        for (index, &result) in results.iter().enumerate() {
            let mut name = match names.get(index).filter(|_| names.len() == results.len()) {
                _ if results.len() == 1 && matches!(result, Value::Vector(_)) => {
                    "result".to_owned()
                }
                Some(name) => name.to_string(),
                None if results.len() == 1 => "result".to_owned(),
                None => format!("result_{index}"),
            };
            while self.flat.arguments.iter().any(|one| one.name.split('.').next() == Some(&name)) {
                name += "_out";
            }
            match result {
                Value::Vector(members) => members.iter().try_for_each(|(member, value)| {
                    self.output(format!("{name}.{member}").into(), value, routine.span)
                })?,
                _ => self.output(name.into(), result, routine.span)?,
            }
        }
        Ok(())
    }

    fn output(&mut self, name: Name, value: &Value, span: Option<Span>) -> Checked<()> {
        let point = match value {
            Value::Point(point) => *point,
            Value::Nothing | Value::Unknown => return Ok(()),
            _ => return Err(error("E0612", span, format!("{value} cannot be stored in an array"))),
        };
        let argument = self.argument_named(name, point.dtype, Some(Axes::IJK), Access::Out, span);
        let variable = self.argument_variable(argument, Access::Out);
        self.write(Read::centre(variable), point, span)
    }
}

/// The fields and the vectors of fields in a value.
fn results(value: &Value) -> Vec<&Value> {
    let members = value.members();
    match value {
        Value::Vector(_) if members.iter().all(|member| member.members().is_empty()) => vec![value],
        Value::Tuple(_) | Value::Vector(_) => members.into_iter().flat_map(results).collect(),
        _ => vec![value],
    }
}

/// The names in a routine's final `return`, if it returns nothing but names.
fn returned_names(routine: &Routine) -> Vec<&Name> {
    let Some(Action::Return(Some(value))) = routine.body.last().map(|stmt| &*stmt.action) else {
        return Vec::new();
    };
    let members = match value.node.form {
        Form::Tuple => &value.node.operands,
        _ => std::slice::from_ref(value),
    };
    let names = members.iter().map(|member| match &member.node.form {
        Form::Name(name) => Some(name),
        _ => None,
    });
    names.collect::<Option<_>>().unwrap_or_default()
}
