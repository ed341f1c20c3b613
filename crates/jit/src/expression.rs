//! LIR's expressions as Cranelift's values.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value, types};
use itir::{BinaryOp, Dtype, Scalar};
use itir_lir::{Expr, Intrinsic, Type};
use itir_runtime::linked::Service;

use crate::function::{Place, TRUSTED, Translator, clif_type, dtype_of};
use crate::lanes::register_of;

impl Translator<'_, '_> {
    pub(crate) fn ty(&self, expr: &Expr) -> Type {
        expr.ty(&self.function.variables)
    }

    pub(crate) fn dtype(&self, expr: &Expr) -> Dtype {
        dtype_of(self.ty(expr))
    }

    /// Whether a mask is known to be true in all lanes.
    pub(crate) fn has_all_lanes(&self, mask: &Expr) -> bool {
        match mask {
            Expr::Var(id) => matches!(self.places[id.index()], Place::AllLanes),
            Expr::Call(Intrinsic::Splat, value) => value[0] == Expr::Const(true.into()),
            _ => false,
        }
    }

    /// An expression that is no range.
    pub(crate) fn value(&mut self, expr: &Expr) -> Value {
        match expr {
            Expr::Const(value) => self.constant(*value),
            Expr::Index(value) => self.word(*value),
            Expr::Var(id) => match self.places[id.index()] {
                Place::Value(value) => value,
                Place::Variable(variable) => self.builder.use_var(variable),
                Place::AllLanes => self.splat_constant(true.into()),
                _ => unreachable!("it is defined, and holds one value"),
            },
            Expr::Element(id, index) => {
                let (index, ty) = (self.value(index), self.held_as(self.ty(expr)));
                let address = self.element(*id, index);
                self.builder.ins().load(ty, TRUSTED, address, 0)
            }
            Expr::Scalar(id, dtype) => self.of_call(*dtype, self.linker.layout.scalar(*id)),
            Expr::Unary(op, a) => match (self.value(a), self.ty(a)) {
                (a, Type::Vector(dtype)) => self.unary_lanes(*op, a, dtype),
                (a, ty) => self.unary(*op, a, dtype_of(ty)),
            },
            Expr::Binary(BinaryOp::And, both) if self.has_all_lanes(&both[0]) => {
                self.value(&both[1])
            }
            Expr::Binary(op, both) => {
                let [a, b] = both.each_ref().map(|side| (self.value(side), self.dtype(side)));
                match self.type_of(a.0).is_vector() {
                    true => self.binary_lanes(*op, a, b),
                    false => self.binary(*op, a, b),
                }
            }
            Expr::Cast(to, a) => match (self.value(a), self.ty(a)) {
                (a, Type::Vector(from)) => self.cast_lanes(a, from, dtype_of(*to)),
                (a, from) => self.cast(a, dtype_of(from), dtype_of(*to)),
            },
            Expr::Select(all) if self.has_all_lanes(&all[0]) => self.value(&all[1]),
            // It skips the bounds checks of a mask.
            Expr::Select(all)
                if [self.ty(&all[0]), self.ty(&all[1])] == [Type::BOOL, Type::MASK] =>
            {
                let usual = self.value(&all[1]);
                self.only_if(&!all[0].clone(), usual, |it| it.value(&all[2]))
            }
            Expr::Select(all) => {
                let [condition, a, b] = all.each_ref().map(|part| self.value(part));
                self.select(condition, a, b)
            }
            Expr::Call(Intrinsic::Splat, all) if let Expr::Const(value) = all[0] => {
                self.splat_constant(value)
            }
            Expr::Call(shift @ (Intrinsic::ShiftLeft | Intrinsic::ShiftRight), all) => {
                match &all[1] {
                    Expr::Call(Intrinsic::Splat, bits) => self.shift(*shift, &all[0], &bits[0]),
                    bits => self.shift(*shift, &all[0], bits),
                }
            }
            Expr::Call(intrinsic, operands) => self.intrinsic(*intrinsic, operands),
            Expr::Load(access) => self.load(access),
        }
    }

    /// The start and the stop of a range.
    pub(crate) fn range(&mut self, expr: &Expr) -> [Value; 2] {
        let (intrinsic, operands) = match expr {
            Expr::Var(id) if let Place::Range(ends) = self.places[id.index()] => return ends,
            Expr::Var(id) if let Place::Ends(ends) = self.places[id.index()] => {
                return ends.map(|end| self.builder.use_var(end));
            }
            Expr::Call(intrinsic, operands) => (*intrinsic, &operands[..]),
            Expr::Select(all) => {
                let (condition, [a, b]) =
                    (self.value(&all[0]), [1, 2].map(|it| self.range(&all[it])));
                return [0, 1].map(|end| self.builder.ins().select(condition, a[end], b[end]));
            }
            _ => unreachable!("nothing else is a range"),
        };
        match (intrinsic, operands) {
            (Intrinsic::Range, [start, stop]) => [start, stop].map(|end| self.value(end)),
            (Intrinsic::Meet, [a, b]) => {
                let (a, b) = (self.range(a), self.range(b));
                let (start, stop) =
                    (self.builder.ins().smax(a[0], b[0]), self.builder.ins().smin(a[1], b[1]));
                [start, self.builder.ins().smax(start, stop)]
            }
            (Intrinsic::Hull, ranges) => {
                let mut hull = [i64::MAX, i64::MIN].map(|it| self.word(it));
                for [start, stop] in Vec::from_iter(ranges.iter().map(|range| self.range(range))) {
                    let counts = self.builder.ins().icmp(IntCC::SignedLessThan, start, stop);
                    let wider = [
                        self.builder.ins().smin(hull[0], start),
                        self.builder.ins().smax(hull[1], stop),
                    ];
                    hull =
                        [0, 1].map(|end| self.builder.ins().select(counts, wider[end], hull[end]));
                }
                let (counts, zero) = (
                    self.builder.ins().icmp(IntCC::SignedLessThan, hull[0], hull[1]),
                    self.word(0),
                );
                hull.map(|end| self.builder.ins().select(counts, end, zero))
            }
            (Intrinsic::Moved, [range, by @ ..]) => {
                let ends = self.range(range);
                [0, 1].map(|end| {
                    let by = self.value(&by[end]);
                    self.builder.ins().iadd(ends[end], by)
                })
            }
            (Intrinsic::Extent(array, axis), []) => {
                let [start, stop, _] = self.linker.layout.axis(array, axis);
                [start, stop].map(|end| self.of_call(Dtype::Int64, end))
            }
            (Intrinsic::VectorStarts, [range]) => {
                let ([start, stop], others) = (self.range(range), self.width() as i64 - 1);
                let stop = self.builder.ins().iadd_imm_s(stop, -others);
                [start, self.builder.ins().smax(start, stop)]
            }
            (Intrinsic::Block(axis), []) => [0, 8].map(|end| {
                self.builder.ins().load(
                    types::I64,
                    TRUSTED,
                    self.parameters[1],
                    16 * axis as i32 + end,
                )
            }),
            (Intrinsic::NeighborRange(table, skip), _) => {
                let [table, skip] = [table.index() as i64, skip.into()].map(|it| self.word(it));
                let ends = self.flattened(operands);
                let words = self.stored(&ends);
                self.service(
                    Service::NeighbourRange,
                    &[self.parameters[0], self.parameters[1], table, skip, words],
                    None,
                );
                [0, 8].map(|end| self.builder.ins().load(types::I64, TRUSTED, words, end))
            }
            _ => unreachable!("code for the JIT has no {intrinsic:?}"),
        }
    }

    fn intrinsic(&mut self, intrinsic: Intrinsic, operands: &[Expr]) -> Value {
        let (all, layout) = (self.flattened(operands), self.linker.layout);
        match (intrinsic, &all[..]) {
            (Intrinsic::Start, &[end, _]) | (Intrinsic::Stop, &[_, end]) => end,
            (Intrinsic::IsEmpty, &[start, stop]) => {
                self.builder.ins().icmp(IntCC::SignedLessThanOrEqual, stop, start)
            }
            (Intrinsic::Holds, &[start, stop, index]) => {
                let [place, length] = [index, stop].map(|it| self.builder.ins().isub(it, start));
                self.builder.ins().icmp(IntCC::UnsignedLessThan, place, length)
            }
            (Intrinsic::All, []) => self.constant(true.into()),
            (Intrinsic::All, [first, rest @ ..]) => {
                rest.iter().fold(*first, |all, &next| self.builder.ins().band(all, next))
            }
            (Intrinsic::Maths(maths), _) => {
                let function =
                    self.linker.own(maths, self.ty(&operands[0]), self.type_of(all[0]), all.len());
                self.call(function, &all)
            }
            (Intrinsic::MultiplyAdd, &[a, b, c]) => self.builder.ins().fma(a, b, c),
            (Intrinsic::Reinterpret, &[value]) => self.reinterpret(value),
            (Intrinsic::LookUp(table, dtype), &[row]) => {
                let entries = self.linker.table(table, dtype, self.builder.func);
                let first = self.builder.ins().symbol_value(types::I64, entries);
                let (last, kind) = (table.entries(dtype).len() - 1, self.dtype(&operands[0]));
                let entry = |it: &mut Self, row| {
                    let row = it.cast(row, kind, Dtype::UInt64);
                    let row = it.builder.ins().band_imm_u(row, last as i64);
                    let offset = it.scaled(row, 8);
                    let address = it.builder.ins().iadd(first, offset);
                    it.builder.ins().load(clif_type(dtype), TRUSTED, address, 0)
                };
                if !self.type_of(row).is_vector() {
                    return entry(self, row);
                }
                self.each(|it, lane| {
                    let row = it.lane(row, lane);
                    entry(it, row)
                })
            }
            (Intrinsic::Width, []) => self.word(self.width() as i64),
            (Intrinsic::Splat, &[value]) => self.splat(value, self.dtype(&operands[0])),
            (Intrinsic::Iota, &[first]) => self.iota(first),
            (Intrinsic::Any, &[mask]) => self.builder.ins().vany_true(mask),
            (Intrinsic::IsZero, &[vector]) => {
                let mask = self.cast_lanes(vector, self.dtype(&operands[0]), Dtype::Bool);
                let any = self.builder.ins().vany_true(mask);
                self.builder.ins().bxor_imm_u(any, 1)
            }
            (Intrinsic::Within, &[start, stop, first]) => {
                let indices = self.iota(first);
                self.inside([start, stop], indices)
            }
            (Intrinsic::Inside, &[start, stop, indices]) => self.inside([start, stop], indices),
            // Each lane's offset is computed in 64 bits.
            (Intrinsic::HasShortOffsets(..), []) => self.constant(true.into()),
            (Intrinsic::Stride(array, axis), []) => {
                self.of_call(Dtype::Int64, layout.axis(array, axis)[2])
            }
            (Intrinsic::Origin(array), []) => self.of_call(Dtype::Int64, layout.origin(array)),
            (Intrinsic::Offset(array, axis), &[index]) => {
                let stride = self.of_call(Dtype::Int64, layout.axis(array, axis)[2]);
                self.builder.ins().imul(index, stride)
            }
            (Intrinsic::Argument(index, dtype), []) => {
                let place = (index * size_of::<itir_runtime::abi::Argument>()) as i32;
                let data = self.builder.ins().load(types::I64, TRUSTED, self.parameters[2], place);
                self.builder.ins().load(clif_type(dtype), TRUSTED, data, 0)
            }
            (Intrinsic::HasTrue(flags), []) => {
                let flags = self.word(flags.index() as i64);
                self.ask(Service::HasTrue, &[self.parameters[0], self.parameters[1], flags])
            }
            (Intrinsic::HasFailed, []) => {
                self.ask(Service::HasFailed, &[self.parameters[0], self.parameters[1]])
            }
            _ => unreachable!("code for the JIT has no {intrinsic:?}"),
        }
    }

    /// A vector's instruction takes one distance for all lanes.
    fn shift(&mut self, how: Intrinsic, value: &Expr, bits: &Expr) -> Value {
        let shift = |it: &mut Self, value, bits| match how {
            Intrinsic::ShiftLeft => it.builder.ins().ishl(value, bits),
            _ => it.builder.ins().ushr(value, bits),
        };
        let (value, bits) = (self.value(value), self.value(bits));
        if !self.type_of(bits).is_vector() {
            return shift(self, value, bits);
        }
        self.each(|it, lane| {
            let [value, bits] = [value, bits].map(|vector| it.lane(vector, lane));
            shift(it, value, bits)
        })
    }

    /// The values of some expressions, with two for each range.
    pub(crate) fn flattened(&mut self, exprs: &[Expr]) -> Vec<Value> {
        let mut values = Vec::new();
        for expr in exprs {
            match expr.ty(&self.function.variables) {
                Type::Range => values.extend(self.range(expr)),
                _ => values.push(self.value(expr)),
            }
        }
        values
    }

    pub(crate) fn word(&mut self, value: i64) -> Value {
        self.builder.ins().iconst(types::I64, value)
    }

    pub(crate) fn constant(&mut self, value: Scalar) -> Value {
        let (ty, bits) = (clif_type(value.dtype()), value.to_bits());
        if ty.is_int() {
            return self.builder.ins().iconst(ty, (bits & (u64::MAX >> (64 - ty.bits()))) as i64);
        }
        // Cranelift loads a vector from beside the code, but builds a float in an integer register.
        let vector = self.splat_constant(value);
        self.builder.ins().extractlane(vector, 0)
    }

    /// The bits of floats, or the floats of some bits.
    fn reinterpret(&mut self, value: Value) -> Value {
        let ty = self.type_of(value);
        let lane = match ty.lane_type() {
            types::I32 => types::F32,
            types::I64 => types::F64,
            float => float.as_int(),
        };
        self.bits_as(if ty.is_vector() { register_of(lane) } else { lane }, value)
    }

    /// On x86, Cranelift selects among floats by a branch, which limiters and upwind schemes would
    /// mispredict. So floats are selected as integers.
    fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        if self.type_of(condition).is_vector() {
            return self.select_lanes(condition, a, b);
        } else if !self.type_of(a).is_float() || self.linker.module.isa().name() != "x64" {
            return self.builder.ins().select(condition, a, b);
        }
        let [a, b] = [a, b].map(|float| self.reinterpret(float));
        let bits = self.builder.ins().select(condition, a, b);
        self.reinterpret(bits)
    }
}
