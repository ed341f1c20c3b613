//! ITIR's operations and conversions. None of them traps.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{InstBuilder, Value, types};
use itir::{BinaryOp, Dtype, Scalar, UnaryOp};
use itir_lir::Maths;
use itir_runtime::linked::Service;

use crate::function::{Translator, clif_type};

fn is_signed(dtype: Dtype) -> bool {
    dtype.is_integer() && !dtype.is_unsigned()
}

/// The conditions of a comparison for floats and for signed integers.
fn conditions(op: BinaryOp) -> Option<(FloatCC, IntCC)> {
    Some(match op {
        BinaryOp::Eq => (FloatCC::Equal, IntCC::Equal),
        BinaryOp::NotEq => (FloatCC::NotEqual, IntCC::NotEqual),
        BinaryOp::Less => (FloatCC::LessThan, IntCC::SignedLessThan),
        BinaryOp::LessEqual => (FloatCC::LessThanOrEqual, IntCC::SignedLessThanOrEqual),
        BinaryOp::Greater => (FloatCC::GreaterThan, IntCC::SignedGreaterThan),
        BinaryOp::GreaterEqual => (FloatCC::GreaterThanOrEqual, IntCC::SignedGreaterThanOrEqual),
        _ => return None,
    })
}

impl Translator<'_, '_> {
    pub(crate) fn unary(&mut self, op: UnaryOp, a: Value, dtype: Dtype) -> Value {
        let ins = self.builder.ins();
        match op {
            UnaryOp::Not => ins.bxor_imm_u(a, 1),
            UnaryOp::Neg if dtype.is_float() => ins.fneg(a),
            UnaryOp::Neg => ins.ineg(a),
            UnaryOp::Abs if dtype.is_float() => ins.fabs(a),
            UnaryOp::Abs if is_signed(dtype) => ins.iabs(a),
            UnaryOp::Abs => a,
            UnaryOp::Sqrt => ins.sqrt(a),
            UnaryOp::Floor => ins.floor(a),
            UnaryOp::Ceil => ins.ceil(a),
            UnaryOp::Trunc => ins.trunc(a),
            UnaryOp::Round => ins.nearest(a),
            UnaryOp::IsNan => ins.fcmp(FloatCC::Unordered, a, a),
            UnaryOp::IsInf | UnaryOp::IsFinite => {
                let size = ins.fabs(a);
                let infinity = self.constant(Scalar::parse("inf", dtype).expect("it is a float"));
                let how = if op == UnaryOp::IsInf { FloatCC::Equal } else { FloatCC::LessThan };
                self.builder.ins().fcmp(how, size, infinity)
            }
            _ => self.library(Maths::Unary(op).name(), dtype, &[a]),
        }
    }

    /// Only a power's operands may differ in dtype.
    pub(crate) fn binary(
        &mut self,
        op: BinaryOp,
        (a, dtype): (Value, Dtype),
        (b, second): (Value, Dtype),
    ) -> Value {
        match (conditions(op), dtype.is_float()) {
            (Some((how, _)), true) => self.builder.ins().fcmp(how, a, b),
            (Some((_, how)), false) if is_signed(dtype) => self.builder.ins().icmp(how, a, b),
            (Some((_, how)), false) => self.builder.ins().icmp(how.unsigned(), a, b),
            (None, true) => {
                let b = self.cast(b, second, dtype);
                self.on_floats(op, a, b, dtype)
            }
            (None, false) if op == BinaryOp::Power => {
                let operands = [
                    self.cast(a, dtype, Dtype::Int64),
                    self.cast(b, second, Dtype::Int64),
                    self.word(is_signed(dtype).into()),
                    self.word(is_signed(second).into()),
                ];
                let power = self.service(Service::IntegerPower, &operands, Some(types::I64))[0];
                self.cast(power, Dtype::Int64, dtype)
            }
            (None, false) => self.on_integers(op, a, b, dtype),
        }
    }

    fn on_floats(&mut self, op: BinaryOp, a: Value, b: Value, dtype: Dtype) -> Value {
        let ins = self.builder.ins();
        let service = match (op, dtype) {
            (BinaryOp::Plus, _) => return ins.fadd(a, b),
            (BinaryOp::Minus, _) => return ins.fsub(a, b),
            (BinaryOp::Multiplies, _) => return ins.fmul(a, b),
            (BinaryOp::Divides, _) => return ins.fdiv(a, b),
            (BinaryOp::Minimum | BinaryOp::Maximum, _) => {
                let (low, high) = if op == BinaryOp::Minimum { (b, a) } else { (a, b) };
                let takes_b = ins.fcmp(FloatCC::LessThan, low, high);
                let extreme = self.builder.ins().select(takes_b, b, a);
                let is_nan = self.builder.ins().fcmp(FloatCC::Unordered, b, b);
                return self.builder.ins().select(is_nan, b, extreme);
            }
            (BinaryOp::Power, _) => return self.library(Maths::Power.name(), dtype, &[a, b]),
            (BinaryOp::Fmod, _) => return self.library("fmod", dtype, &[a, b]),
            (BinaryOp::FloorDiv, Dtype::Float32) => Service::FlooredQuotient32,
            (BinaryOp::FloorDiv, _) => Service::FlooredQuotient64,
            (BinaryOp::Mod, Dtype::Float32) => Service::FlooredRemainder32,
            (BinaryOp::Mod, _) => Service::FlooredRemainder64,
            _ => unreachable!("{} takes no floats", op.name()),
        };
        self.service(service, &[a, b], Some(clif_type(dtype)))[0]
    }

    fn on_integers(&mut self, op: BinaryOp, a: Value, b: Value, dtype: Dtype) -> Value {
        let ins = self.builder.ins();
        match (op, is_signed(dtype)) {
            (BinaryOp::Plus, _) => ins.iadd(a, b),
            (BinaryOp::Minus, _) => ins.isub(a, b),
            (BinaryOp::Multiplies, _) => ins.imul(a, b),
            (BinaryOp::And, _) => ins.band(a, b),
            (BinaryOp::Or, _) => ins.bor(a, b),
            (BinaryOp::Xor, _) => ins.bxor(a, b),
            (BinaryOp::Minimum, true) => ins.smin(a, b),
            (BinaryOp::Minimum, false) => ins.umin(a, b),
            (BinaryOp::Maximum, true) => ins.smax(a, b),
            (BinaryOp::Maximum, false) => ins.umax(a, b),
            _ => self.divide(op, a, b, dtype),
        }
    }

    /// A quotient or a remainder. The processor would trap on a divisor of 0, and may on one of -1.
    /// For both, the quotient is the product and the remainder is zero, so it divides that by 1.
    fn divide(&mut self, op: BinaryOp, a: Value, b: Value, dtype: Dtype) -> Value {
        let [zero, one] = [0, 1].map(|it| self.constant(Scalar::from_bits(dtype, it)));
        let raised = self.builder.ins().iadd_imm_u(b, i64::from(is_signed(dtype)));
        let is_odd_case = self.builder.ins().icmp_imm_u(
            IntCC::UnsignedLessThanOrEqual,
            raised,
            i64::from(is_signed(dtype)),
        );
        let product = self.builder.ins().imul(a, b);
        let (a, b) = (
            self.builder.ins().select(is_odd_case, product, a),
            self.builder.ins().select(is_odd_case, one, b),
        );
        let wants_quotient = matches!(op, BinaryOp::Divides | BinaryOp::FloorDiv);
        if !is_signed(dtype) {
            let ins = self.builder.ins();
            return if wants_quotient { ins.udiv(a, b) } else { ins.urem(a, b) };
        }
        let quotient = self.builder.ins().sdiv(a, b);
        let whole = self.builder.ins().imul(quotient, b);
        let rest = self.builder.ins().isub(a, whole);
        let signs = self.builder.ins().bxor(rest, b);
        let signs = self.builder.ins().select(rest, signs, zero);
        // All ones where the quotient was rounded up.
        let borrow = self.builder.ins().sshr_imm_u(signs, 8 * dtype.bytes() as i64 - 1);
        match op {
            BinaryOp::Divides => quotient,
            BinaryOp::Fmod => rest,
            BinaryOp::FloorDiv => self.builder.ins().iadd(quotient, borrow),
            _ => {
                let correction = self.builder.ins().band(b, borrow);
                self.builder.ins().iadd(rest, correction)
            }
        }
    }

    pub(crate) fn cast(&mut self, value: Value, from: Dtype, to: Dtype) -> Value {
        let (source, target) = (clif_type(from), clif_type(to));
        let widest = |dtype| if is_signed(dtype) { Dtype::Int64 } else { Dtype::UInt64 };
        if to == Dtype::Bool && from != to {
            let zero = self.constant(Scalar::zero(from));
            return self.binary(BinaryOp::NotEq, (value, from), (zero, from));
        }
        match (from.is_float(), to.is_float()) {
            _ if source == target => value,
            (true, true) if to == Dtype::Float64 => self.builder.ins().fpromote(target, value),
            (true, true) => self.builder.ins().fdemote(target, value),
            (false, true) if from == Dtype::UInt64 => {
                self.builder.ins().fcvt_from_uint(target, value)
            }
            (false, true) => {
                let wide = self.cast(value, from, widest(from));
                self.builder.ins().fcvt_from_sint(target, wide)
            }
            (true, false) => {
                let spare = 64 - target.bits();
                let wide = if is_signed(to) {
                    let wide = self.builder.ins().fcvt_to_sint_sat(types::I64, value);
                    let [least, most] = [i64::MIN, i64::MAX].map(|end| self.word(end >> spare));
                    let wide = self.builder.ins().smin(wide, most);
                    self.builder.ins().smax(wide, least)
                } else {
                    let wide = self.builder.ins().fcvt_to_uint_sat(types::I64, value);
                    let most = self.word((u64::MAX >> spare) as i64);
                    self.builder.ins().umin(wide, most)
                };
                self.cast(wide, widest(to), to)
            }
            _ if target.bits() < source.bits() => self.builder.ins().ireduce(target, value),
            _ if is_signed(from) => self.builder.ins().sextend(target, value),
            _ => self.builder.ins().uextend(target, value),
        }
    }

    fn library(&mut self, name: &str, dtype: Dtype, operands: &[Value]) -> Value {
        let function = self.linker.library(name, dtype, operands.len());
        self.call(function, operands)
    }
}
