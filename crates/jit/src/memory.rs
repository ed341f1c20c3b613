//! Loads, stores and their addresses.
//!
//! Cranelift has no masked access. A lane that is masked out goes to a word on the stack instead,
//! which takes no branch.

use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Value, types};
use itir::{BinaryOp, Dtype, Scalar};
use itir_lir::{Access, Expr, Form, Hint, Intrinsic};

use crate::function::{TRUSTED, Translator, clif_type};
use crate::lanes::{REGISTER, integer_of, register_of};

/// A vector in an array is aligned only to its elements.
const UNALIGNED: MemFlagsData = MemFlagsData::new().with_notrap();

/// The offsets of the spare words that masked lanes load from and store to.
pub(crate) const ZERO: i32 = 0;
const SINK: i32 = 8;

/// An address as a value and a constant, in the shape that an instruction can take as its operand.
type Address = (Value, i32);

/// Whether one instruction serves all lanes of an access.
enum Touched<'e> {
    All,
    /// It does, under a scalar condition.
    AllIf(&'e Expr),
    Lanes,
}

impl Translator<'_, '_> {
    pub(crate) fn load(&mut self, access: &Access) -> Value {
        let (element, bytes) = (clif_type(access.element), access.element.bytes() * self.width());
        let load = |it: &mut Self, ty, (base, offset): Address| {
            it.builder.ins().load(ty, UNALIGNED, base, offset)
        };
        let whole = |it: &mut Self| {
            let address = it.address(&access.base);
            match access.form {
                Form::Scalar => load(it, element, address),
                _ if bytes == REGISTER => load(it, register_of(element), address),
                _ => {
                    let bits = load(it, integer_of(bytes), address);
                    it.vector_from(register_of(element), bits)
                }
            }
        };
        match self.touched(access) {
            Touched::All => whole(self),
            Touched::AllIf(condition) => {
                let zero = Scalar::zero(access.element);
                let zero = if access.form == Form::Scalar {
                    self.constant(zero)
                } else {
                    self.splat_constant(zero)
                };
                self.only_if(condition, zero, whole)
            }
            Touched::Lanes => {
                let addresses = self.lane_addresses(access, ZERO);
                self.each(|it, lane| load(it, element, addresses[lane]))
            }
        }
    }

    pub(crate) fn store(&mut self, access: &Access, value: &Expr) {
        let store = |it: &mut Self, value, (base, offset): Address| {
            it.builder.ins().store(UNALIGNED, value, base, offset);
        };
        let whole = |it: &mut Self| {
            let (mut value, address) = (it.value(value), it.address(&access.base));
            let bytes = access.element.bytes() * it.width();
            if access.form != Form::Scalar && bytes < REGISTER {
                let bits = it.bits_as(register_of(integer_of(bytes)), value);
                value = it.lane(bits, 0);
            }
            store(it, value, address);
        };
        match self.touched(access) {
            Touched::All => whole(self),
            Touched::AllIf(condition) => self.when(condition, Hint::Likely, whole),
            Touched::Lanes => {
                let value = self.value(value);
                for (lane, address) in self.lane_addresses(access, SINK).into_iter().enumerate() {
                    let value = self.lane(value, lane);
                    store(self, value, address);
                }
            }
        }
    }

    fn touched<'e>(&self, access: &'e Access) -> Touched<'e> {
        match (access.form, access.mask.as_ref().filter(|mask| !self.has_all_lanes(mask))) {
            (Form::Scalar | Form::Contiguous, None) => Touched::All,
            (Form::Scalar, Some(condition)) => Touched::AllIf(condition),
            (Form::Contiguous, Some(Expr::Call(Intrinsic::Splat, all))) => Touched::AllIf(&all[0]),
            _ => Touched::Lanes,
        }
    }

    /// The address of each lane's element, or else that of the stack's word at this offset.
    fn lane_addresses(&mut self, access: &Access, spare: i32) -> Vec<Address> {
        let ((base, offset), bytes) = (self.address(&access.base), access.element.bytes() as i64);
        let is_in_base = matches!(access.form, Form::Contiguous | Form::Rows { .. });
        let unit = self.linker.program[access.array].unit_axis;
        let axes = Vec::from_iter(access.indices().map(|(axis, index)| {
            let (array, like) = access.stride_from(axis);
            let stride =
                (unit != Some(axis)).then(|| self.value(&Intrinsic::Stride(array, like).of([])));
            (self.value(index), stride)
        }));
        let mask = access.mask.as_ref().filter(|mask| !self.has_all_lanes(mask));
        let mask = mask.map(|mask| self.value(mask));
        let width = self.width();
        let address = |lane: usize| {
            let mut base = base;
            for &(indices, stride) in &axes {
                let index = self.lane(indices, lane);
                let index = self.cast(index, Dtype::Int32, Dtype::Int64);
                let step = match stride {
                    Some(stride) => self.builder.ins().imul(index, stride),
                    None => self.scaled(index, bytes),
                };
                base = self.builder.ins().iadd(base, step);
            }
            let offset = i64::from(offset) + if is_in_base { lane as i64 * bytes } else { 0 };
            let Some(mask) = mask else { return self.displaced(base, offset) };
            let own = self.builder.ins().iadd_imm_s(base, offset);
            let (is_active, spare) = (
                self.lane(mask, lane),
                self.builder.ins().stack_addr(types::I64, self.spare, spare),
            );
            (self.builder.ins().select(is_active, own, spare), 0)
        };
        (0..width).map(address).collect()
    }

    fn address(&mut self, expr: &Expr) -> Address {
        let (base, offset) = self.affine(expr);
        let base = base.unwrap_or_else(|| self.word(0));
        self.displaced(base, offset)
    }

    fn displaced(&mut self, base: Value, offset: i64) -> Address {
        match i32::try_from(offset) {
            Ok(offset) => (base, offset),
            Err(_) => (self.builder.ins().iadd_imm_s(base, offset), 0),
        }
    }

    fn affine(&mut self, expr: &Expr) -> (Option<Value>, i64) {
        match expr {
            Expr::Index(constant) => (None, *constant),
            Expr::Call(Intrinsic::Width, _) => (None, self.width() as i64),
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

    /// A member of the runtime's `Call`.
    pub(crate) fn of_call(&mut self, dtype: Dtype, offset: usize) -> Value {
        self.builder.ins().load(clif_type(dtype), TRUSTED, self.parameters[0], offset as i32)
    }
}
