//! The C++ for each operation, on scalars and on vectors.

use indexmap::IndexMap;
use itir::{BinaryOp, Dtype, Scalar, UnaryOp};
use itir_lowering::Target;

use crate::names::scalar_type;
use crate::text::{Code, list};

/// An operand: a name or a literal.
#[derive(Clone)]
pub(crate) struct Operand {
    pub(crate) text: String,
    pub(crate) dtype: Dtype,
    pub(crate) vector: bool,
}

/// Prints operations, and remembers which of the C library's functions they call.
pub(crate) struct Expressions {
    target: Target,
    /// Each function's number of operands, and whether it is called on vectors.
    functions: IndexMap<&'static str, (usize, bool)>,
}

/// The functions that glibc has for vectors.
const VECTORISED: &[&str] = &[
    "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh",
    "cbrt", "exp", "log", "log10", "erf", "erfc", "pow",
];

impl Expressions {
    pub(crate) fn new(target: Target) -> Self {
        Expressions { target, functions: IndexMap::new() }
    }

    /// `mask` names the lanes that matter.
    pub(crate) fn unary(&mut self, op: UnaryOp, a: &Operand, mask: &str) -> String {
        let x = &a.text;
        let function = match op {
            UnaryOp::Not => return format!("{}{x}", if a.vector { '~' } else { '!' }),
            UnaryOp::Neg if a.dtype.is_float() => return format!("-{x}"),
            UnaryOp::Neg => return wrapping("-", &a.like(Scalar::zero(a.dtype)), a),
            UnaryOp::Abs => return a.magnitude().text,
            UnaryOp::IsNan => return comparison(BinaryOp::NotEq, a, a),
            UnaryOp::IsInf | UnaryOp::IsFinite => {
                let infinity = Scalar::parse("inf", a.dtype).expect("only floats are classified");
                let how = if op == UnaryOp::IsInf { BinaryOp::Eq } else { BinaryOp::Less };
                return comparison(how, &a.magnitude(), &a.like(infinity));
            }
            UnaryOp::Sqrt if a.vector => return format!("square_root({x})"),
            UnaryOp::Arcsin => "asin",
            UnaryOp::Arccos => "acos",
            UnaryOp::Arctan => "atan",
            UnaryOp::Arcsinh => "asinh",
            UnaryOp::Arccosh => "acosh",
            UnaryOp::Arctanh => "atanh",
            UnaryOp::Gamma => "tgamma",
            UnaryOp::Round => "nearbyint",
            UnaryOp::RoundAway => "round",
            _ => op.name(),
        };
        self.library_call(function, &[a], mask)
    }

    pub(crate) fn binary(&mut self, op: BinaryOp, a: &Operand, b: &Operand, mask: &str) -> String {
        let vector = a.vector || b.vector;
        let (a, b) = (&a.widened(vector), &b.widened(vector));
        let (x, y, float) = (&a.text, &b.text, a.dtype.is_float());
        let lanewise = |function: &str, types: String| match vector {
            true => format!("each<{function}<{types}>>({x}, {y})"),
            false => format!("{function}({x}, {y})"),
        };
        let dtype = scalar_type(a.dtype);
        let arithmetic =
            |symbol: &str| if float { format!("{x} {symbol} {y}") } else { wrapping(symbol, a, b) };
        let bitwise = |symbol: &str| format!("{}({x} {symbol} {y})", a.cpp_type());
        match op {
            _ if op.is_predicate() => comparison(op, a, b),
            BinaryOp::Plus => arithmetic("+"),
            BinaryOp::Minus => arithmetic("-"),
            BinaryOp::Multiplies if float && self.target == Target::Cuda => {
                format!("rounded_product({x}, {y})")
            }
            BinaryOp::Multiplies => arithmetic("*"),
            BinaryOp::Divides if float => arithmetic("/"),
            BinaryOp::Divides => lanewise("quotient", dtype),
            BinaryOp::FloorDiv => lanewise("floored_quotient", dtype),
            BinaryOp::Mod => lanewise("floored_remainder", dtype),
            BinaryOp::Fmod => lanewise("truncated_remainder", dtype),
            BinaryOp::Power if float => self.library_call("pow", &[a, b], mask),
            BinaryOp::Power => {
                lanewise("integer_power", format!("{dtype}, {}", scalar_type(b.dtype)))
            }
            BinaryOp::And => bitwise("&"),
            BinaryOp::Or => bitwise("|"),
            BinaryOp::Xor => bitwise("^"),
            _ => format!("{}({x}, {y})", op.name()),
        }
    }

    fn library_call(
        &mut self,
        function: &'static str,
        operands: &[&Operand],
        mask: &str,
    ) -> String {
        let vector = operands[0].vector;
        self.functions.entry(function).or_insert((operands.len(), false)).1 |= vector;
        if !vector {
            return format!("scalar_{function}({})", list(operands.iter().map(|a| &a.text)));
        }
        // Idle lanes get a harmless operand, or they would send the library down its slow paths.
        let tamed =
            |a: &&Operand| format!("select({mask}, {}, {})", a.text, a.like(one(a.dtype)).text);
        format!("vector_{function}({})", list(operands.iter().map(tamed)))
    }

    /// Whether a function is called that the C library has for vectors.
    pub(crate) fn has_vector_math(&self) -> bool {
        self.functions.iter().any(|(name, &(_, vector))| vector && VECTORISED.contains(name))
    }

    /// Defines the functions that were called.
    pub(crate) fn definitions(&self, code: &mut Code, strict: bool) {
        for (&name, &(arity, vector)) in &self.functions {
            let names = &["a", "b"][..arity];
            let parameters = |kind: &str| list(names.iter().map(|name| format!("{kind} {name}")));
            let arguments = list(names.iter().map(|name| format!("opaque({name})")));
            code.open(format!(
                "template <class T> ITIR_INLINE T scalar_{name}({})",
                parameters("T")
            ));
            code.line(format!(
                "if constexpr (sizeof(T) == 4) return ITIR_MATH({name}f)({arguments});"
            ));
            code.line(format!("else return ITIR_MATH({name})({arguments});"));
            code.close();
            if vector {
                let (parameters, arguments) = (parameters("V"), list(names));
                code.line(format!(
                    "template <class V> ITIR_INLINE V vector_{name}({parameters}) {{ return each<scalar_{name}<Lane<V>>>({arguments}); }}"
                ));
                if !strict && name == "exp" {
                    code.line(include_str!("runtime/exp.hpp"));
                    code.line("ITIR_FLOAT_MATH(exp, v)");
                } else if !strict && VECTORISED.contains(&name) {
                    code.line(format!("ITIR_VECTOR_MATH({name}, {})", "v".repeat(arity)));
                }
            }
        }
    }
}

pub(crate) fn cast(to: Dtype, a: &Operand) -> String {
    let (x, target) = (&a.text, scalar_type(to));
    match (a.dtype, a.vector) {
        _ if to == Dtype::Bool => comparison(BinaryOp::NotEq, a, &a.like(Scalar::zero(a.dtype))),
        (Dtype::Bool, true) => {
            format!("select({x}, {}, {})", a.like(one(to)).text, a.like(Scalar::zero(to)).text)
        }
        (from, true) if from.is_float() && !to.is_float() => {
            format!("each<saturated<{target}, {}>>({x})", scalar_type(from))
        }
        (from, false) if from.is_float() && !to.is_float() => format!("saturated<{target}>({x})"),
        (_, true) => format!("__builtin_convertvector({x}, {})", cpp_type(to, true)),
        (_, false) => format!("{target}({x})"),
    }
}

pub(crate) fn select(condition: &Operand, a: &Operand, b: &Operand) -> String {
    let vector = condition.vector || a.vector || b.vector;
    let (c, x, y) = (&condition.text, a.widened(vector).text, b.widened(vector).text);
    match (condition.vector, a.dtype) {
        (false, _) => format!("{c} ? {x} : {y}"),
        (true, Dtype::Bool) => format!("({c} & {x}) | (~{c} & {y})"),
        (true, _) => format!("select({c}, {x}, {y})"),
    }
}

pub(crate) fn literal(value: Scalar) -> Operand {
    let dtype = scalar_type(value.dtype());
    let suffix = if value.dtype() == Dtype::Float32 { "f" } else { "" };
    let text = match (value, value.as_float(), value.as_integer()) {
        (Scalar::Bool(value), ..) => value.to_string(),
        (_, Some(x), _) if x.is_nan() => format!("__builtin_nan{suffix}(\"\")"),
        (_, Some(x), _) if x.is_infinite() => {
            format!("({}__builtin_inf{suffix}())", if x < 0.0 { "-" } else { "" })
        }
        (_, Some(x), _) if x.is_sign_negative() => format!("({value}{suffix})"),
        (_, Some(_), _) => format!("{value}{suffix}"),
        (Scalar::Int64(i64::MIN), ..) => "INT64_MIN".into(),
        (Scalar::Int32(0..), ..) => value.to_string(),
        _ => format!("{dtype}({value}{})", if value.dtype().is_unsigned() { "u" } else { "" }),
    };
    Operand { text, dtype: value.dtype(), vector: false }
}

pub(crate) fn cpp_type(dtype: Dtype, vector: bool) -> String {
    match (dtype, vector) {
        (_, false) => scalar_type(dtype),
        (Dtype::Bool, true) => "Mask<W>".into(),
        (_, true) => format!("Vec<{}, W>", scalar_type(dtype)),
    }
}

impl Operand {
    /// The same value, in every lane if `vector` is set.
    pub(crate) fn widened(&self, vector: bool) -> Operand {
        match vector && !self.vector {
            true => Operand { text: format!("splat<W>({})", self.text), dtype: self.dtype, vector },
            false => self.clone(),
        }
    }

    pub(crate) fn cpp_type(&self) -> String {
        cpp_type(self.dtype, self.vector)
    }

    /// A constant of this one's shape.
    fn like(&self, value: Scalar) -> Operand {
        literal(value).widened(self.vector)
    }

    fn magnitude(&self) -> Operand {
        Operand {
            text: format!("magnitude{}({})", if self.vector { "s" } else { "" }, self.text),
            ..self.clone()
        }
    }
}

fn one(dtype: Dtype) -> Scalar {
    Scalar::parse("1", dtype).unwrap_or(Scalar::Bool(true))
}

/// Integer arithmetic by way of an unsigned type, whose overflow C++ defines.
fn wrapping(symbol: &str, a: &Operand, b: &Operand) -> String {
    let bytes = if a.vector { a.dtype.bytes() } else { a.dtype.bytes().max(4) };
    let unsigned = Dtype::ALL.iter().find(|dtype| dtype.is_unsigned() && dtype.bytes() == bytes);
    let unsigned = cpp_type(*unsigned.expect("each width has an unsigned type"), a.vector);
    format!("{}({unsigned}({}) {symbol} {unsigned}({}))", a.cpp_type(), a.text, b.text)
}

fn comparison(op: BinaryOp, a: &Operand, b: &Operand) -> String {
    let (x, y) = (&a.text, &b.text);
    match (op, a.vector, a.dtype == Dtype::Bool) {
        (BinaryOp::Greater, ..) => comparison(BinaryOp::Less, b, a),
        (BinaryOp::GreaterEqual, ..) => comparison(BinaryOp::LessEqual, b, a),
        (BinaryOp::Eq, true, true) => format!("~({x} ^ {y})"),
        (BinaryOp::NotEq, true, true) => format!("{x} ^ {y}"),
        (BinaryOp::Less, true, true) => format!("~{x} & {y}"),
        (_, true, true) => format!("~{x} | {y}"),
        _ => {
            let how = match op {
                BinaryOp::Eq => "equal",
                BinaryOp::NotEq => "not_equal",
                BinaryOp::Less => "less",
                _ => "less_equal",
            };
            format!("{}<{how}>({x}, {y})", if a.vector { "compare" } else { "is" })
        }
    }
}
