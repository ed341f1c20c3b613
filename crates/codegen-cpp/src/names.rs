//! C++ identifiers. One made from a user's name ends in a tag and a number, as no keyword, macro
//! or name of the runtime does, so it neither collides nor needs escaping.

use itir::Dtype;
use itir::arguments::Signature;
use itir_lowering::Target;
use itir_lowering::graph::DimId;
use itir_lowering::loops::{ArrayId, Element, Loops, Nest, Op, ValueId};

pub(crate) fn entry(signature: &Signature, target: Target) -> String {
    let spelled = |c: char| match c.is_ascii_alphanumeric() || c == '_' {
        true => c.to_string(),
        false => format!("_u{:04x}", u32::from(c)),
    };
    let name: String = signature.name.chars().map(spelled).collect();
    let suffix = match name.as_str() {
        _ if target == Target::Cuda => "_cuda",
        // The interface and the runtime use these.
        "axis" | "argument" | "spare_scratch" | "device_pools" => "_",
        _ => "",
    };
    format!("itir_{name}{suffix}")
}

/// The constant that holds an array's place among all arrays.
pub(crate) fn array(loops: &Loops, array: ArrayId) -> String {
    tagged(&loops[array].name, 'a', loops.position(array))
}

/// The variable that holds a value.
pub(crate) fn value(loops: &Loops, nest: &Nest, value: ValueId) -> String {
    let name = match &nest[value].op {
        Op::Load(Element { array, .. }) => Some(&loops[*array].name),
        _ => nest[value].name.as_ref(),
    };
    tagged(name.map_or("", |name| name), 'v', value.index())
}

/// The index of the loop over a dimension with the tag `i`, or its range with `r`.
pub(crate) fn loop_name(loops: &Loops, dim: DimId, tag: char) -> String {
    tagged(&loops.dimensions[dim.index()].name, tag, dim.index())
}

pub(crate) fn tagged(name: &str, tag: char, number: usize) -> String {
    let words: Vec<&str> =
        name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let mut stem = words.join("_").to_ascii_lowercase();
    stem.truncate(40);
    match stem.trim_start_matches(|c: char| !c.is_ascii_alphabetic()).trim_end_matches('_') {
        "" => format!("{tag}{number}"),
        stem => format!("{stem}_{tag}{number}"),
    }
}

pub(crate) fn scalar_type(dtype: Dtype) -> String {
    match dtype {
        Dtype::Bool => "bool".into(),
        Dtype::Float32 => "float".into(),
        Dtype::Float64 => "double".into(),
        _ => format!("{dtype}_t"),
    }
}

/// The type of an element in memory, where any byte but zero is true.
pub(crate) fn element_type(dtype: Dtype) -> String {
    scalar_type(if dtype == Dtype::Bool { Dtype::UInt8 } else { dtype })
}
