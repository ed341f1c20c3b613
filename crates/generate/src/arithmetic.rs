//! Literals, and operations on numbers.

use itir::{BinaryOp, Dtype, Scalar, UnaryOp};

use crate::generator::Generator;
use crate::inputs::sample;
use crate::types::{Data, Type};

/// Functions of `%` that turn a small error in it into a small error.
const SMOOTH: [&str; 10] = [
    "neg(%)",
    "abs(%)",
    "tanh(%)",
    "arctan(%)",
    "sin(arctan(%))",
    "exp(tanh(%))",
    "log(abs(%) + 1)",
    "sqrt(abs(%) + 1)",
    "power(tanh(%), 3)",
    "power(abs(%) + 1, -0.5)",
];

impl Generator<'_> {
    pub(crate) fn literal(&mut self, dtype: Dtype) -> String {
        let mut random = fastrand::Rng::with_seed(self.byte().into());
        typed(sample(&mut random, dtype, self.smooth))
    }

    pub(crate) fn unary(&mut self, dtype: Dtype) -> String {
        let operand = self.number(dtype);
        if self.smooth && dtype.is_float() {
            return self.one_of(&SMOOTH).replace('%', &operand);
        }
        let suits = |op: &&UnaryOp| !op.is_predicate() && op.class().contains(dtype);
        let op = self.one_of(&UnaryOp::ALL.iter().filter(suits).collect::<Vec<_>>());
        format!("{}({operand})", op.name())
    }

    pub(crate) fn binary(&mut self, dtype: Dtype) -> String {
        use BinaryOp::*;
        let suits = |op: &BinaryOp| !op.is_predicate() && op.class().contains(dtype);
        let rare = match self.smooth && dtype.is_float() {
            true => self.one_of(&[Minimum, Maximum, Divides]),
            false => self.one_of(&BinaryOp::ALL.iter().copied().filter(suits).collect::<Vec<_>>()),
        };
        let op = self.weighted(&[(4, Plus), (2, Minus), (2, Multiplies), (4, rare)]);
        let op = if suits(&op) { op } else { rare };
        let left = self.number(dtype);
        let right = match op {
            Power => {
                let other = Some(self.dtype()).filter(|&other| other != Dtype::Bool);
                self.number(other.unwrap_or(dtype))
            }
            Divides if self.smooth && dtype.is_float() => {
                format!("abs({}) + 1", self.number(dtype))
            }
            _ if dtype != Dtype::Bool && self.one_in(8) => self.within(1..=4).to_string(),
            _ => self.number(dtype),
        };
        format!("{}({left}, {right})", op.name())
    }

    /// A `bool` from numbers.
    pub(crate) fn predicate(&mut self) -> String {
        let dtype = Some(self.dtype()).filter(|dtype| !(self.smooth && dtype.is_float()));
        let dtype = dtype.unwrap_or(Dtype::Int32);
        if dtype.is_float() && self.one_in(10) {
            return format!(
                "{}({})",
                self.one_of(&["isnan", "isinf", "isfinite"]),
                self.number(dtype)
            );
        }
        let op = self.one_of(&["<", "<=", ">", ">=", "==", "!="]);
        format!("({} {op} {})", self.number(dtype), self.number(dtype))
    }

    /// `text`, which is a `from`, as a `to`. In a smooth program no float becomes anything else.
    pub(crate) fn converted(&mut self, text: String, from: Dtype, to: Dtype) -> String {
        if from == to {
            return text;
        }
        self.note("mixed dtypes");
        match to {
            _ if self.smooth && from.is_float() && !to.is_float() => {
                format!("cast_(isfinite({text}), {to})")
            }
            Dtype::Bool if from != Dtype::Bool && !self.smooth => format!("({text} > 1)"),
            // An integer that has wrapped would swamp the other terms.
            _ if self.smooth && to.is_float() && from.is_integer() => {
                format!("cast_(fmod({text}, 8), {to})")
            }
            _ => format!("cast_({text}, {to})"),
        }
    }

    /// A function of two numbers of any one type, with literals that take that type.
    pub(crate) fn generic_function(&mut self) -> String {
        self.note("let-polymorphism");
        let inner = self.name(|of| (*of == Type::Generic).then_some(()));
        let (op, constant) = (self.one_of(&["plus", "minus", "multiplies"]), self.within(1..=7));
        let second = self.one_of(&["plus", "maximum", "minus"]);
        let (names, body) = self.binding(vec![Type::Hidden; 2], |_, names| {
            let outer = inner.map(|(name, ())| name).filter(|name| !names.contains(name));
            let outer = outer.as_deref().unwrap_or(second);
            format!("{outer}({op}({}, {constant}), {})", names[0], names[1])
        });
        format!("(λ({names}) → {body})")
    }

    /// The simplest data of this type.
    pub(crate) fn constant(&mut self, data: &Data) -> String {
        match data {
            Data::Scalar(dtype) => typed(Scalar::parse("1", *dtype).unwrap_or(Scalar::Bool(true))),
            Data::Tuple(members) => tuple(members.iter().map(|member| self.constant(member))),
            Data::List(_, dtype) => {
                format!("make_const_list({})", self.constant(&Data::Scalar(*dtype)))
            }
        }
    }
}

fn typed(value: Scalar) -> String {
    match value.dtype() {
        Dtype::Bool => value.to_string(),
        dtype => format!("{dtype}({value})"),
    }
}

pub(crate) fn tuple(members: impl Iterator<Item = String>) -> String {
    format!("{{{}}}", members.collect::<Vec<_>>().join(", "))
}
