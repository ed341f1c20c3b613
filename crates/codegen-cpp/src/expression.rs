//! LIR's expressions as C++.

use itir::BinaryOp;
use itir_lir::{ArrayId, Expr, Intrinsic, Type};

use crate::function::Printer;
use crate::names::{self, cpp_type, scalar_type};
use crate::operation::{self, Operand};
use crate::text::list;

impl Printer<'_> {
    pub(crate) fn expr(&self, expr: &Expr) -> String {
        if let Some(operand) = self.is_on_device.then(|| expr.operand_of_kernel()).flatten() {
            let member = format!("call.{}", names::operand(self.program, &operand));
            return match expr {
                Expr::Call(Intrinsic::Offset(..), index) => {
                    format!("Address({}) * Address({member})", self.exprs(index))
                }
                _ => member,
            };
        }
        match expr {
            Expr::Const(value) => operation::literal(*value),
            Expr::Index(i64::MIN) => "INT64_MIN".into(),
            Expr::Index(value) => value.to_string(),
            Expr::Var(variable) => names::variable(self.function, *variable),
            Expr::Element(array, index) => {
                match (names::variable(self.function, *array), self.expr(index)) {
                    (array, index) if self.ty(expr).is_vector() => {
                        format!("vector_at<W>({array}, {index})")
                    }
                    (array, index) => format!("{array}[{index}]"),
                }
            }
            Expr::Scalar(scalar, _) => format!("call.{}", names::scalar(self.program, *scalar)),
            Expr::Unary(op, a) => operation::unary(*op, &self.operand(a)),
            Expr::Binary(op, both) => {
                // A sum of indices needs no parentheses around its first terms.
                let a = match (op, &both[0], self.ty(&both[0])) {
                    (BinaryOp::Plus, a @ Expr::Binary(BinaryOp::Plus, _), ty)
                        if ty.dtype().is_none() =>
                    {
                        Operand { text: self.expr(a), ty }
                    }
                    (_, a, _) => self.operand(a),
                };
                let b = self.operand(&both[1]);
                operation::binary(*op, &a, &b, self.program.target)
            }
            Expr::Cast(to, a) => operation::cast(*to, &self.operand(a)),
            Expr::Select(all) => {
                let [condition, a, b] = all.each_ref().map(|part| self.operand(part));
                operation::select(&condition, &a, &b)
            }
            Expr::Call(intrinsic, operands) => self.call(*intrinsic, operands),
            Expr::Load(access) => self.load(access),
        }
    }

    pub(crate) fn operand(&self, expr: &Expr) -> Operand {
        let text = match expr {
            Expr::Unary(..)
            | Expr::Binary(..)
            | Expr::Select(_)
            | Expr::Call(Intrinsic::All, _) => {
                format!("({})", self.expr(expr))
            }
            _ => self.expr(expr),
        };
        Operand { text, ty: self.ty(expr) }
    }

    pub(crate) fn exprs(&self, all: &[Expr]) -> String {
        list(all.iter().map(|expr| self.expr(expr)))
    }

    pub(crate) fn ty(&self, expr: &Expr) -> Type {
        expr.ty(&self.function.variables)
    }

    /// The runtime's `Array`.
    pub(crate) fn array(&self, array: ArrayId) -> String {
        format!("call.arrays[{}]", names::array(self.program, array))
    }

    fn call(&self, intrinsic: Intrinsic, operands: &[Expr]) -> String {
        let all = || self.exprs(operands);
        let function = match intrinsic {
            Intrinsic::Range => return format!("Range{{{}}}", all()),
            Intrinsic::Start => return format!("{}.start", self.operand(&operands[0]).text),
            Intrinsic::Stop => return format!("{}.stop", self.operand(&operands[0]).text),
            Intrinsic::All if operands.is_empty() => return "true".into(),
            Intrinsic::All => {
                return Vec::from_iter(operands.iter().map(|it| self.operand(it).text))
                    .join(" && ");
            }
            Intrinsic::Extent(array, axis) => {
                return format!("{}.axes[{axis}].range", self.array(array));
            }
            Intrinsic::Origin(array) => return format!("{}.origin", self.array(array)),
            Intrinsic::Stride(array, axis) => {
                return format!("{}.axes[{axis}].stride", self.array(array));
            }
            Intrinsic::Streams(array) => return format!("{}.streams", self.array(array)),
            Intrinsic::Offset(array, axis) => {
                return format!("offset({}, {axis}, {})", self.array(array), all());
            }
            Intrinsic::HasShortOffsets(array, axis) => {
                return format!("has_short_offsets({}, {axis})", self.array(array));
            }
            Intrinsic::Width => return "W".into(),
            Intrinsic::FirstLane => return format!("{}[0]", self.operand(&operands[0]).text),
            Intrinsic::Block(axis) => return format!("block[{axis}]"),
            Intrinsic::ThreadIndex(axis, length) => {
                return format!("point_{}(corner, {length})", ["x", "y"][axis]);
            }
            Intrinsic::ThreadStrip(length) => return format!("own_strip(corner, {length})"),
            Intrinsic::Argument(index, dtype) => {
                return format!(
                    "at<const {}>(Address(arguments[{index}].data))",
                    scalar_type(dtype)
                );
            }
            Intrinsic::NeighborRange(table, skip) => {
                let entry = scalar_type(self.program[table].element);
                return format!(
                    "neighbour_range<{entry}>({}, {}, {skip})",
                    self.array(table),
                    all()
                );
            }
            Intrinsic::HasTrue(flags) => {
                return format!(
                    "any_true({}, descriptions[{}])",
                    self.array(flags),
                    names::array(self.program, flags)
                );
            }
            Intrinsic::ShouldStop => return format!("should_stop(*call.interrupt, {})", all()),
            Intrinsic::NextRow => unreachable!("the pass `look_ahead` computes it"),
            Intrinsic::Maths(maths) if self.ty(&operands[0]).is_vector() => {
                return format!("own_{}<W>({})", maths.name(), all());
            }
            Intrinsic::Maths(maths) => return format!("own_{}({})", maths.name(), all()),
            Intrinsic::Reinterpret => {
                let to = cpp_type(self.ty(&intrinsic.of(operands.iter().cloned())));
                return format!("reinterpreted<{to}>({})", all());
            }
            Intrinsic::ShiftLeft | Intrinsic::ShiftRight => {
                let symbol = if intrinsic == Intrinsic::ShiftLeft { "<<" } else { ">>" };
                let [value, bits] = [0, 1].map(|it| self.operand(&operands[it]).text);
                return format!("({value} {symbol} {bits})");
            }
            Intrinsic::LookUp(table, dtype) => {
                let lanes = if self.ty(&operands[0]).is_vector() { ", Count<W>{}" } else { "" };
                return format!("look_up({}, {}{lanes})", names::table(table, dtype), all());
            }
            Intrinsic::MultiplyAdd => "multiply_add",
            Intrinsic::Meet => "meet",
            Intrinsic::Hull => "hull",
            Intrinsic::Moved => "moved",
            Intrinsic::IsEmpty => "is_empty",
            Intrinsic::Holds => "holds",
            Intrinsic::Splat => "splat<W>",
            Intrinsic::Iota => "iota<W>",
            Intrinsic::Any => "has_lanes",
            Intrinsic::IsZero => "is_zero",
            Intrinsic::Within => "mask_within<W>",
            Intrinsic::Inside => "inside",
            Intrinsic::VectorStarts => "vector_starts<W>",
            Intrinsic::IsFirstStrip => "is_first_strip",
            Intrinsic::HasFailed => "has_failed",
        };
        format!("{function}({})", all())
    }
}
