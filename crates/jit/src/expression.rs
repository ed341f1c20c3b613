//! LIR's expressions as Cranelift's values.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData, Value, types};
use itir::{BinaryOp, Dtype, Scalar};
use itir_lir::{Access, Expr, Intrinsic, Type};
use itir_runtime::linked::Service;

use crate::function::{Place, TRUSTED, Translator, clif_type, dtype_of};

impl Translator<'_, '_> {
    pub(crate) fn dtype(&self, expr: &Expr) -> Dtype {
        dtype_of(expr.ty(&self.function.variables))
    }

    /// An expression that is no range.
    pub(crate) fn value(&mut self, expr: &Expr) -> Value {
        match expr {
            Expr::Const(value) => self.constant(*value),
            Expr::Index(value) => self.word(*value),
            Expr::Var(id) => match self.places[id.index()] {
                Place::Value(value) => value,
                Place::Variable(variable) => self.builder.use_var(variable),
                _ => unreachable!("it is defined, and holds one value"),
            },
            Expr::Element(id, index) => {
                let (index, ty) = (self.value(index), clif_type(self.dtype(expr)));
                let address = self.element(*id, index);
                self.builder.ins().load(ty, TRUSTED, address, 0)
            }
            Expr::Scalar(id, dtype) => {
                self.of_call(clif_type(*dtype), self.linker.layout.scalar(*id))
            }
            Expr::Unary(op, a) => {
                let value = self.value(a);
                self.unary(*op, value, self.dtype(a))
            }
            Expr::Binary(op, both) => {
                let [a, b] = both.each_ref().map(|side| (self.value(side), self.dtype(side)));
                self.binary(*op, a, b)
            }
            Expr::Cast(to, a) => {
                let value = self.value(a);
                self.cast(value, self.dtype(a), dtype_of(*to))
            }
            Expr::Select(all) => {
                let [condition, a, b] = all.each_ref().map(|part| self.value(part));
                self.select(condition, a, b)
            }
            Expr::Call(intrinsic, operands) => self.intrinsic(*intrinsic, operands),
            Expr::Load(access) => self.load(access),
        }
    }

    /// The start and the stop of a range.
    pub(crate) fn range(&mut self, expr: &Expr) -> [Value; 2] {
        let (intrinsic, operands) = match expr {
            Expr::Var(id) if let Place::Range(ends) = self.places[id.index()] => return ends,
            Expr::Call(intrinsic, operands) => (*intrinsic, &operands[..]),
            _ => unreachable!("only a GPU's code selects among ranges"),
        };
        match (intrinsic, operands) {
            (Intrinsic::Range, [start, stop]) => [start, stop].map(|end| self.value(end)),
            (Intrinsic::Meet, [a, b]) => {
                let (a, b) = (self.range(a), self.range(b));
                let (start, stop) =
                    (self.builder.ins().smax(a[0], b[0]), self.builder.ins().smin(a[1], b[1]));
                [start, self.builder.ins().smax(start, stop)]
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
                [start, stop].map(|end| self.of_call(types::I64, end))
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
                    &[self.parameters[0], table, skip, words],
                    None,
                );
                [0, 8].map(|end| self.builder.ins().load(types::I64, TRUSTED, words, end))
            }
            _ => unreachable!("scalar code for a CPU has no {intrinsic:?}"),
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
                let function = self.linker.own(maths, self.dtype(&operands[0]), all.len());
                self.call(function, &all)
            }
            (Intrinsic::MultiplyAdd, &[a, b, c]) => self.builder.ins().fma(a, b, c),
            (Intrinsic::Reinterpret, &[value]) => self.reinterpret(value),
            (Intrinsic::ShiftLeft, &[value, bits]) => self.builder.ins().ishl(value, bits),
            (Intrinsic::ShiftRight, &[value, bits]) => self.builder.ins().ushr(value, bits),
            (Intrinsic::LookUp(table, dtype), &[row]) => {
                let entries = self.linker.table(table, dtype);
                let (first, last) = (entries.as_ptr().expose_provenance(), entries.len() - 1);
                let row = self.cast(row, self.dtype(&operands[0]), Dtype::UInt64);
                let row = self.builder.ins().band_imm_u(row, last as i64);
                let (first, offset) = (self.word(first as i64), self.scaled(row, 8));
                let address = self.builder.ins().iadd(first, offset);
                self.builder.ins().load(clif_type(dtype), TRUSTED, address, 0)
            }
            (Intrinsic::Origin(array), []) => self.of_call(types::I64, layout.origin(array)),
            (Intrinsic::Offset(array, axis), &[index]) => {
                let stride = self.of_call(types::I64, layout.axis(array, axis)[2]);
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
            (Intrinsic::HasFailed, []) => self.ask(Service::HasFailed, &[self.parameters[1]]),
            (Intrinsic::ShouldStop, &[steps]) => {
                let low = self.builder.ins().band_imm_u(steps, 255);
                let is_due = self.builder.ins().icmp_imm_u(IntCC::Equal, low, 255);
                let no = self.constant(false.into());
                self.only_if(is_due, no, |it| {
                    it.builder.set_cold_block(it.builder.current_block().expect("it is in one"));
                    it.ask(Service::Poll, &[it.parameters[0]])
                })
            }
            _ => unreachable!("scalar code for a CPU has no {intrinsic:?}"),
        }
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

    fn load(&mut self, access: &Access) -> Value {
        let load = |it: &mut Self| {
            let (base, offset) = it.address(&access.base);
            it.builder.ins().load(clif_type(access.element), TRUSTED, base, offset)
        };
        let Some(mask) = &access.mask else { return load(self) };
        let (mask, zero) = (self.value(mask), self.constant(Scalar::zero(access.element)));
        self.only_if(mask, zero, load)
    }

    /// An address as a value and a constant, in the shape that an instruction can take as its operand.
    pub(crate) fn address(&mut self, expr: &Expr) -> (Value, i32) {
        let (base, offset) = self.affine(expr);
        let base = base.unwrap_or_else(|| self.word(0));
        match i32::try_from(offset) {
            Ok(offset) => (base, offset),
            Err(_) => (self.builder.ins().iadd_imm_s(base, offset), 0),
        }
    }

    fn affine(&mut self, expr: &Expr) -> (Option<Value>, i64) {
        match expr {
            Expr::Index(constant) => (None, *constant),
            Expr::Binary(BinaryOp::Plus, both) => {
                let [(a, first), (b, second)] = both.each_ref().map(|side| self.affine(side));
                let sum = a.into_iter().chain(b).reduce(|a, b| self.builder.ins().iadd(a, b));
                (sum, first.wrapping_add(second))
            }
            Expr::Binary(BinaryOp::Multiplies, both)
                if let [Expr::Index(factor), rest] = &**both =>
            {
                let (value, constant) = self.affine(rest);
                (value.map(|value| self.scaled(value, *factor)), constant.wrapping_mul(*factor))
            }
            _ => (Some(self.value(expr)), 0),
        }
    }

    pub(crate) fn scaled(&mut self, index: Value, factor: i64) -> Value {
        match factor.cast_unsigned() {
            1 => index,
            it if it.is_power_of_two() => {
                self.builder.ins().ishl_imm_u(index, i64::from(it.ilog2()))
            }
            _ => self.builder.ins().imul_imm_s(index, factor),
        }
    }

    fn of_call(&mut self, ty: ir::Type, offset: usize) -> Value {
        self.builder.ins().load(ty, TRUSTED, self.parameters[0], offset as i32)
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
        let bytes = u128::from(bits).to_le_bytes();
        let constant = self.builder.func.dfg.constants.insert(bytes[..].into());
        let vector = ty.by(16 / ty.bytes()).expect("floats fill a vector");
        let vector = self.builder.ins().vconst(vector, constant);
        self.builder.ins().extractlane(vector, 0)
    }

    /// The bits of a float, or the float of some bits.
    pub(crate) fn reinterpret(&mut self, value: Value) -> Value {
        let to = match self.builder.func.dfg.value_type(value) {
            types::I32 => types::F32,
            types::I64 => types::F64,
            float => float.as_int(),
        };
        self.builder.ins().bitcast(to, MemFlagsData::new(), value)
    }

    /// On x86, Cranelift selects among floats by a branch, which limiters and upwind schemes would
    /// mispredict. So floats are selected as integers.
    fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        if self.builder.func.dfg.value_type(a).is_int() || !cfg!(target_arch = "x86_64") {
            return self.builder.ins().select(condition, a, b);
        }
        let [a, b] = [a, b].map(|float| self.reinterpret(float));
        let bits = self.builder.ins().select(condition, a, b);
        self.reinterpret(bits)
    }
}
