//! The C++ for ITIR's operations, on scalars and on vectors.

use itir::{BinaryOp, Dtype, Scalar, UnaryOp};
use itir_lir::{Maths, Target, Type};

use crate::names::{cpp_type, scalar_type};

/// C++ that needs no parentheses around it, and its type.
pub(crate) struct Operand {
    pub(crate) text: String,
    pub(crate) ty: Type,
}

pub(crate) fn unary(op: UnaryOp, a: &Operand) -> String {
    let (x, vector) = (&a.text, a.ty.is_vector());
    match op {
        UnaryOp::Not => format!("{}{x}", if vector { '~' } else { '!' }),
        UnaryOp::Neg if a.dtype().is_float() => format!("-{x}"),
        UnaryOp::Neg => wrapping("-", &a.like("0"), a),
        UnaryOp::Abs => a.magnitude().text,
        UnaryOp::IsNan => comparison(BinaryOp::NotEq, a, a),
        UnaryOp::IsInf => comparison(BinaryOp::Eq, &a.magnitude(), &a.like("inf")),
        UnaryOp::IsFinite => comparison(BinaryOp::Less, &a.magnitude(), &a.like("inf")),
        UnaryOp::Sqrt if vector => format!("square_root({x})"),
        _ => format!("{}_{}({x})", a.shape(), Maths::Unary(op).name()),
    }
}

pub(crate) fn binary(op: BinaryOp, a: &Operand, b: &Operand, target: Target) -> String {
    let (x, y) = (&a.text, &b.text);
    let Some(dtype) = a.ty.dtype() else { return on_indices(op, x, y) };
    let (float, kind) = (dtype.is_float(), scalar_type(dtype));
    let lanewise = |function: &str, types: String| match a.ty.is_vector() {
        true => format!("each<{function}<{types}>>({x}, {y})"),
        false => format!("{function}({x}, {y})"),
    };
    let arithmetic =
        |symbol| if float { format!("{x} {symbol} {y}") } else { wrapping(symbol, a, b) };
    let bitwise = |symbol| format!("{}({x} {symbol} {y})", cpp_type(a.ty));
    match op {
        _ if op.is_predicate() => comparison(op, a, b),
        BinaryOp::Plus => arithmetic("+"),
        BinaryOp::Minus => arithmetic("-"),
        BinaryOp::Multiplies if float && target == Target::Cuda => {
            format!("rounded_product({x}, {y})")
        }
        BinaryOp::Multiplies => arithmetic("*"),
        BinaryOp::Divides if float => arithmetic("/"),
        BinaryOp::Divides => lanewise("quotient", kind),
        BinaryOp::FloorDiv => lanewise("floored_quotient", kind),
        BinaryOp::Mod => lanewise("floored_remainder", kind),
        BinaryOp::Fmod => lanewise("truncated_remainder", kind),
        BinaryOp::Power if float => format!("{}_pow({x}, {y})", a.shape()),
        BinaryOp::Power => lanewise("integer_power", format!("{kind}, {}", scalar_type(b.dtype()))),
        BinaryOp::And => bitwise("&"),
        BinaryOp::Or => bitwise("|"),
        BinaryOp::Xor => bitwise("^"),
        _ => format!("{}({x}, {y})", op.name()),
    }
}

/// Indices and addresses have C++'s own arithmetic.
fn on_indices(op: BinaryOp, x: &str, y: &str) -> String {
    let symbol = match op {
        BinaryOp::Minimum => return format!("least({x}, {y})"),
        BinaryOp::Maximum => return format!("greatest({x}, {y})"),
        BinaryOp::Plus => "+",
        BinaryOp::Minus => "-",
        BinaryOp::Multiplies => "*",
        BinaryOp::Fmod => "%",
        BinaryOp::And => "&",
        BinaryOp::Eq => "==",
        BinaryOp::Less => "<",
        BinaryOp::LessEqual => "<=",
        _ => unreachable!("no pass applies {} to indices", op.name()),
    };
    format!("{x} {symbol} {y}")
}

pub(crate) fn cast(to: Type, a: &Operand) -> String {
    let (x, target) = (&a.text, cpp_type(to));
    let (Some(from), Some(into)) = (a.ty.dtype(), to.dtype()) else {
        return format!("{target}({x})");
    };
    let saturates = from.is_float() && !into.is_float();
    match to {
        _ if into == Dtype::Bool => comparison(BinaryOp::NotEq, a, &a.like("0")),
        Type::Vector(_) if from == Dtype::Bool => {
            format!("select({x}, splat<W>({0}(1)), splat<W>({0}(0)))", scalar_type(into))
        }
        Type::Vector(_) if saturates => format!("saturated_lanes<{}>({x})", scalar_type(into)),
        Type::Vector(_) => format!("__builtin_convertvector({x}, {target})"),
        _ if saturates => format!("saturated<{target}>({x})"),
        _ => format!("{target}({x})"),
    }
}

pub(crate) fn select(condition: &Operand, a: &Operand, b: &Operand) -> String {
    let (c, x, y) = (&condition.text, &a.text, &b.text);
    match (condition.ty, a.ty) {
        (Type::MASK, Type::MASK) => format!("({c} & {x}) | (~{c} & {y})"),
        (Type::MASK, _) => format!("select({c}, {x}, {y})"),
        _ => format!("{c} ? {x} : {y}"),
    }
}

pub(crate) fn literal(value: Scalar) -> String {
    let dtype = scalar_type(value.dtype());
    let suffix = if value.dtype() == Dtype::Float32 { "f" } else { "" };
    match (value, value.as_float()) {
        (Scalar::Bool(value), _) => value.to_string(),
        (_, Some(x)) if x.is_nan() => format!("__builtin_nan{suffix}(\"\")"),
        (_, Some(x)) if x.is_infinite() => {
            format!("({}__builtin_inf{suffix}())", if x < 0.0 { "-" } else { "" })
        }
        (_, Some(x)) if x.is_sign_negative() => format!("({value}{suffix})"),
        (_, Some(_)) => format!("{value}{suffix}"),
        (Scalar::Int64(i64::MIN), _) => "INT64_MIN".into(),
        (Scalar::Int32(0..), _) => value.to_string(),
        _ => format!("{dtype}({value}{})", if value.dtype().is_unsigned() { "u" } else { "" }),
    }
}

impl Operand {
    fn dtype(&self) -> Dtype {
        self.ty.dtype().expect("ITIR's operations take scalars and vectors")
    }

    fn shape(&self) -> &'static str {
        if self.ty.is_vector() { "vector" } else { "scalar" }
    }

    /// A constant of this one's type.
    fn like(&self, number: &str) -> Operand {
        let text =
            literal(Scalar::parse(number, self.dtype()).unwrap_or(Scalar::zero(self.dtype())));
        Operand {
            text: if self.ty.is_vector() { format!("splat<W>({text})") } else { text },
            ty: self.ty,
        }
    }

    fn magnitude(&self) -> Operand {
        let function = if self.ty.is_vector() { "magnitudes" } else { "magnitude" };
        Operand { text: format!("{function}({})", self.text), ty: self.ty }
    }
}

/// Integer arithmetic by way of an unsigned type, whose overflow C++ defines.
fn wrapping(symbol: &str, a: &Operand, b: &Operand) -> String {
    let bytes = if a.ty.is_vector() { a.dtype().bytes() } else { a.dtype().bytes().max(4) };
    let unsigned = Dtype::ALL.iter().find(|dtype| dtype.is_unsigned() && dtype.bytes() == bytes);
    let unsigned = cpp_type(a.ty.of(*unsigned.expect("each width has an unsigned type")));
    format!("{}({unsigned}({}) {symbol} {unsigned}({}))", cpp_type(a.ty), a.text, b.text)
}

fn comparison(op: BinaryOp, a: &Operand, b: &Operand) -> String {
    let (x, y) = (&a.text, &b.text);
    let how = match (op, a.ty) {
        (BinaryOp::Greater, _) => return comparison(BinaryOp::Less, b, a),
        (BinaryOp::GreaterEqual, _) => return comparison(BinaryOp::LessEqual, b, a),
        (BinaryOp::Eq, Type::MASK) => return format!("~({x} ^ {y})"),
        (BinaryOp::NotEq, Type::MASK) => return format!("{x} ^ {y}"),
        (BinaryOp::Less, Type::MASK) => return format!("~{x} & {y}"),
        (_, Type::MASK) => return format!("~{x} | {y}"),
        (BinaryOp::Eq, _) => "equal",
        (BinaryOp::NotEq, _) => "not_equal",
        (BinaryOp::Less, _) => "less",
        _ => "less_equal",
    };
    format!("{}<{how}>({x}, {y})", if a.ty.is_vector() { "compare" } else { "is" })
}
