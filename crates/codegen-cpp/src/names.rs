//! C++ identifiers. One made from a user's name ends in a tag and a number, as no keyword, macro
//! or name of the runtime does, so it neither collides nor needs escaping.

use itir::Dtype;
use itir::arguments::Signature;
use itir_lir::{ArrayId, Expr, Function, Intrinsic, Program, ScalarId, Table, Target, Type, VarId};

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
pub(crate) fn array(program: &Program, array: ArrayId) -> String {
    tagged(&program[array].name, 'a', array.index())
}

pub(crate) fn scalar(program: &Program, scalar: ScalarId) -> String {
    tagged(&program.scalars[scalar.index()].0, 's', scalar.index())
}

/// The member that holds one of [`Kernel::operands`](itir_lir::Kernel::operands).
pub(crate) fn operand(program: &Program, operand: &Expr) -> String {
    match *operand {
        Expr::Scalar(id, _) => scalar(program, id),
        Expr::Call(Intrinsic::Origin(id), _) => array(program, id),
        Expr::Call(Intrinsic::Extent(id, axis), _) => {
            format!("{}_extent{axis}", array(program, id))
        }
        Expr::Call(Intrinsic::Stride(id, axis), _) => {
            format!("{}_stride{axis}", array(program, id))
        }
        _ => unreachable!("a kernel has no such operand"),
    }
}

pub(crate) fn variable(function: &Function, variable: VarId) -> String {
    tagged(&function[variable].name, 'v', variable.index())
}

pub(crate) fn table(table: Table, dtype: Dtype) -> String {
    format!("{table:?}_{dtype}").to_ascii_lowercase()
}

fn tagged(name: &str, tag: char, number: usize) -> String {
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

pub(crate) fn cpp_type(ty: Type) -> String {
    match ty {
        Type::Scalar(dtype) => scalar_type(dtype),
        Type::Vector(Dtype::Bool) => "Mask<W>".into(),
        Type::Vector(dtype) => format!("Vec<{}, W>", scalar_type(dtype)),
        Type::Index => "Index".into(),
        Type::Address => "Address".into(),
        Type::Range => "Range".into(),
    }
}
