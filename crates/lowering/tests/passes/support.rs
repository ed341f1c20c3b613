//! Small programs over one grid, and arguments to run them on.

use std::ops::Range;

use itir::arguments::{Argument, Array, Parameter, ParameterKind};
use itir::{Diagnostic, Dtype, Module, Scalar};
use itir_infer::Typed;

/// Each dimension has the indices `0..4`, apart from these.
const WIDE: [&str; 3] = ["I", "J", "K"];
const GRID: &str = "
    connectivity V2E: Vertex -> Edge [3, skip];
    connectivity E2V: Edge -> Vertex [2];
    connectivity V2V: Vertex -> Vertex [2, skip];
    dimension K: vertical;
    dimension Slot: local;";

pub(crate) fn typed(source: &str) -> Typed {
    check(itir::text::parse("test.itir", &format!("{GRID}\n{source}")).unwrap())
}

pub(crate) fn check(module: Module) -> Typed {
    let module = std::sync::Arc::new(module);
    itir_infer::infer(module.clone())
        .unwrap_or_else(|errors| panic!("{errors:#?}\n{}", itir::text::print(&module)))
}

/// What the only program leaves in its fields, from contents that depend on their names alone.
pub(crate) fn interpret(typed: &Typed) -> Result<Vec<Vec<Scalar>>, Diagnostic> {
    let program = typed.entry(None)?;
    let parameters = typed.signature(program)?.parameters;
    let arrays: Vec<Option<Array>> = parameters.iter().map(array).collect();
    let argument = |(parameter, array): (&Parameter, _)| match (&parameter.kind, array) {
        (ParameterKind::Scalar(dtype), _) => Argument::Scalar(number(*dtype, 2)),
        (_, array) => Argument::Array(Option::map(array, Array::view).unwrap()),
    };
    let arguments: Vec<_> =
        parameters.iter().zip(arrays.iter().map(Option::as_ref)).map(argument).collect();
    itir_eval::run(typed, program, &arguments, &Default::default())?;
    let fields =
        parameters.iter().zip(&arrays).filter(|(p, _)| matches!(p.kind, ParameterKind::Field(..)));
    Ok(fields.map(|(_, array)| array.iter().flat_map(Array::values).collect()).collect())
}

fn array(parameter: &Parameter) -> Option<Array> {
    let array = match &parameter.kind {
        ParameterKind::Field(dtype, dimensions) => {
            let axes: Vec<_> = dimensions.iter().map(|name| indices(name)).collect();
            let seed: usize = parameter.name.bytes().map(usize::from).sum();
            let count: i64 = axes.iter().map(|axis| axis.end - axis.start).product();
            let values = (0..count as usize).map(|i| number(*dtype, (seed + i * i + 5 * i) % 7));
            Array::from_values(*dtype, &axes, values)
        }
        ParameterKind::Table(connectivity) => {
            let entries: &[i32] = match &*parameter.name {
                "V2E" => &[0, 2, -1, 1, 3, 0, -1, -1, -1, 3, -1, 2],
                "E2V" => &[0, 1, 1, 2, 3, 0, 2, 3],
                _ => &[1, -1, 2, 0, -1, 3, 0, 1],
            };
            let axes = [0..4, 0..connectivity.length as i64];
            Array::from_values(Dtype::Int32, &axes, entries.iter().copied())
        }
        _ => return None,
    };
    Some(array.unwrap())
}

fn indices(dimension: &str) -> Range<i64> {
    match dimension {
        "V2E" | "Slot" => 0..3,
        "E2V" => 0..2,
        _ if WIDE.contains(&dimension) => -4..8,
        _ => 0..4,
    }
}

fn number(dtype: Dtype, value: usize) -> Scalar {
    match dtype {
        Dtype::Bool => Scalar::Bool(value.is_multiple_of(2)),
        _ => Scalar::parse(&value.to_string(), dtype).unwrap(),
    }
}
