//! Vectors. Each is one register of 128 bits, in which the first [`Translator::width`] lanes count.
//!
//! A mask fills its register, and each of its lanes is all ones or all zeros. An operation that has no
//! instruction on every processor runs lane by lane, as its scalar form.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self, Endianness, InstBuilder, MemFlagsData, Value, types};
use itir::{BinaryOp, Dtype, Scalar, UnaryOp};

use crate::function::{Translator, clif_type};

/// The bytes of a vector.
pub(crate) const REGISTER: usize = 16;

/// The vector that such lanes fill.
pub(crate) fn register_of(lane: ir::Type) -> ir::Type {
    lane.by(REGISTER as u32 / lane.bytes()).expect("a lane has 1 to 8 bytes")
}

pub(crate) fn integer_of(bytes: usize) -> ir::Type {
    ir::Type::int_with_byte_size(bytes as u16).expect("it has 1 to 8 bytes")
}

impl Translator<'_, '_> {
    /// The number of lanes, which is 1 in scalar code.
    pub(crate) fn width(&self) -> usize {
        REGISTER / self.lane_bytes
    }

    pub(crate) fn vector_type(&self, dtype: Dtype) -> ir::Type {
        let is_mask = dtype == Dtype::Bool;
        register_of(if is_mask { integer_of(self.lane_bytes) } else { clif_type(dtype) })
    }

    pub(crate) fn splat(&mut self, value: Value, dtype: Dtype) -> Value {
        let ty = self.vector_type(dtype);
        let value = match dtype {
            Dtype::Bool => self.builder.ins().bmask(ty.lane_type(), value),
            _ => value,
        };
        self.builder.ins().splat(ty, value)
    }

    pub(crate) fn splat_constant(&mut self, value: Scalar) -> Value {
        let bits = match value {
            Scalar::Bool(true) => u64::MAX,
            _ => value.to_bits(),
        };
        self.vector_constant(self.vector_type(value.dtype()), |_| bits)
    }

    fn vector_constant(&mut self, ty: ir::Type, lane: impl Fn(u64) -> u64) -> Value {
        let bytes =
            |n: u32| lane(n.into()).to_le_bytes().into_iter().take(ty.lane_bits() as usize / 8);
        let constant =
            self.builder.func.dfg.constants.insert((0..ty.lane_count()).flat_map(bytes).collect());
        self.builder.ins().vconst(ty, constant)
    }

    /// The `int32`s from an index on.
    pub(crate) fn iota(&mut self, first: Value) -> Value {
        let (first, steps) = (self.splat_index(first), self.vector_constant(types::I32X4, |n| n));
        self.builder.ins().iadd(first, steps)
    }

    fn splat_index(&mut self, index: Value) -> Value {
        let index = self.builder.ins().ireduce(types::I32, index);
        self.splat(index, Dtype::Int32)
    }

    /// The mask of the indices that a range holds.
    pub(crate) fn inside(&mut self, [start, stop]: [Value; 2], indices: Value) -> Value {
        let length = self.builder.ins().isub(stop, start);
        let [start, length] = [start, length].map(|it| self.splat_index(it));
        let places = self.builder.ins().isub(indices, start);
        let inside = self.builder.ins().icmp(IntCC::UnsignedLessThan, places, length);
        self.resized(inside, self.lane_bytes)
    }

    pub(crate) fn lane(&mut self, vector: Value, lane: usize) -> Value {
        self.builder.ins().extractlane(vector, lane as u8)
    }

    /// The vector of what `compute` gives for each lane's number.
    pub(crate) fn each(&mut self, mut compute: impl FnMut(&mut Self, usize) -> Value) -> Value {
        let first = compute(self, 0);
        let first = self.vector_from(register_of(self.type_of(first)), first);
        (1..self.width()).fold(first, |vector, lane| {
            let value = compute(self, lane);
            self.builder.ins().insertlane(vector, value, lane as u8)
        })
    }

    /// A vector that starts with the bits of a scalar, and goes on with zeros.
    pub(crate) fn vector_from(&mut self, ty: ir::Type, mut first: Value) -> Value {
        if self.type_of(first).bits() < 32 {
            first = self.builder.ins().uextend(types::I32, first);
        }
        let own = register_of(self.type_of(first));
        let vector = self.builder.ins().scalar_to_vector(own, first);
        self.bits_as(ty, vector)
    }

    /// The same bits as another type.
    pub(crate) fn bits_as(&mut self, ty: ir::Type, value: Value) -> Value {
        if self.type_of(value) == ty {
            return value;
        }
        self.builder.ins().bitcast(
            ty,
            MemFlagsData::new().with_endianness(Endianness::Little),
            value,
        )
    }

    /// Integers or a mask with lanes of another size. A shorter lane takes the low bytes, and a
    /// longer one repeats them. The lanes that do not count are zero.
    fn resized(&mut self, vector: Value, to: usize) -> Value {
        let (from, width) = (self.type_of(vector).lane_bits() as usize / 8, self.width());
        if from == to {
            return vector;
        }
        let source = |byte: usize| match byte / to {
            lane if lane < width => (lane * from + byte % to % from) as u8,
            _ => (REGISTER + byte % 4) as u8,
        };
        let pattern = self.builder.func.dfg.immediates.push((0..REGISTER).map(source).collect());
        let bytes = self.bits_as(types::I8X16, vector);
        let rest =
            if to * width < REGISTER { self.vector_constant(types::I8X16, |_| 0) } else { bytes };
        let moved = self.builder.ins().shuffle(bytes, rest, pattern);
        self.bits_as(register_of(integer_of(to)), moved)
    }

    pub(crate) fn select_lanes(&mut self, mask: Value, a: Value, b: Value) -> Value {
        let ty = self.type_of(a);
        let mask = self.resized(mask, ty.lane_bits() as usize / 8);
        let mask = self.bits_as(ty, mask);
        self.builder.ins().bitselect(mask, a, b)
    }

    pub(crate) fn unary_lanes(&mut self, op: UnaryOp, a: Value, dtype: Dtype) -> Value {
        use UnaryOp::{Abs, Ceil, Floor, IsFinite, IsInf, IsNan, Neg, Not, Round, Sqrt, Trunc};
        match op {
            Not => self.builder.ins().bnot(a),
            IsNan => self.binary_lanes(BinaryOp::NotEq, (a, dtype), (a, dtype)),
            IsInf | IsFinite => {
                let size = self.builder.ins().fabs(a);
                let infinity =
                    self.splat_constant(Scalar::parse("inf", dtype).expect("it is a float"));
                let op = if op == IsInf { BinaryOp::Eq } else { BinaryOp::Less };
                self.binary_lanes(op, (size, dtype), (infinity, dtype))
            }
            Neg | Abs | Sqrt | Floor | Ceil | Trunc | Round if dtype.is_float() => {
                self.unary(op, a, dtype)
            }
            _ => self.each(|it, lane| {
                let a = it.lane(a, lane);
                it.unary(op, a, dtype)
            }),
        }
    }

    pub(crate) fn binary_lanes(
        &mut self,
        op: BinaryOp,
        (a, dtype): (Value, Dtype),
        (b, second): (Value, Dtype),
    ) -> Value {
        use BinaryOp::{And, Divides, Maximum, Minimum, Minus, Multiplies, Or, Plus, Xor};
        let whole = |it: &mut Self, op, a, b| it.binary(op, (a, dtype), (b, second));
        match (op, dtype.is_float(), self.type_of(a).lane_bits()) {
            _ if op.is_predicate() => {
                let holds = whole(self, op, a, b);
                self.resized(holds, self.lane_bytes)
            }
            (Minimum | Maximum, true, _) | (Minimum | Maximum, _, 64) => {
                let (low, high) = if op == Minimum { (b, a) } else { (a, b) };
                let takes_b = whole(self, BinaryOp::Less, low, high);
                let extreme = self.select_lanes(takes_b, b, a);
                if !dtype.is_float() {
                    return extreme;
                }
                let is_nan = self.builder.ins().fcmp(FloatCC::Unordered, b, b);
                self.select_lanes(is_nan, b, extreme)
            }
            (Plus | Minus | And | Or | Xor | Minimum | Maximum, ..)
            | (Multiplies | Divides, true, _)
            | (Multiplies, _, 32) => whole(self, op, a, b),
            _ => self.each(|it, lane| {
                let [a, b] = [a, b].map(|vector| it.lane(vector, lane));
                whole(it, op, a, b)
            }),
        }
    }

    pub(crate) fn cast_lanes(&mut self, value: Value, from: Dtype, to: Dtype) -> Value {
        match (from, to) {
            _ if from == to => value,
            (_, Dtype::Bool) => {
                let zero = self.splat_constant(Scalar::zero(from));
                self.binary_lanes(BinaryOp::NotEq, (value, from), (zero, from))
            }
            (Dtype::Bool, _) => {
                let number = |text| Scalar::parse(text, to).expect("it is a number");
                let [one, zero] = ["1", "0"].map(|text| self.splat_constant(number(text)));
                self.select_lanes(value, one, zero)
            }
            (Dtype::Float32, Dtype::Float64) => self.builder.ins().fvpromote_low(value),
            (Dtype::Float64, Dtype::Float32) => self.builder.ins().fvdemote(value),
            (Dtype::Int32, Dtype::Int64) => self.builder.ins().swiden_low(value),
            (Dtype::Int32, Dtype::Float32) => {
                self.builder.ins().fcvt_from_sint(types::F32X4, value)
            }
            (Dtype::Int32, Dtype::Float64) => {
                let wide = self.builder.ins().swiden_low(value);
                self.builder.ins().fcvt_from_sint(types::F64X2, wide)
            }
            _ if from.is_integer() && to.is_integer() && to.bytes() <= from.bytes() => {
                self.resized(value, to.bytes())
            }
            _ => self.each(|it, lane| {
                let value = it.lane(value, lane);
                it.cast(value, from, to)
            }),
        }
    }
}
