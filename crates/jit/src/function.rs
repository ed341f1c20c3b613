//! LIR's statements as Cranelift's blocks.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{
    self, Block, InstBuilder, MemFlagsData, StackSlot, StackSlotData, StackSlotKind, Value, types,
};
use cranelift_frontend::{FunctionBuilder, Variable};
use cranelift_module::FuncId;
use itir::limits::deep;
use itir::{Dtype, UnaryOp};
use itir_lir::{Definition, Expr, For, Function, Hint, Kind, Stmt, Type, VarId};

use crate::linker::Linker;

/// No access traps, since LIR's verifier holds each to its proof.
pub(crate) const TRUSTED: MemFlagsData = MemFlagsData::trusted();

/// Translates one function.
pub(crate) struct Translator<'a, 'p> {
    pub(crate) builder: FunctionBuilder<'a>,
    pub(crate) linker: &'a mut Linker<'p>,
    pub(crate) function: &'a Function,
    /// The call comes first. Then a nest has its block, and the host its processor and the arguments.
    pub(crate) parameters: Vec<Value>,
    pub(crate) places: Vec<Place>,
    /// Where lists of operands are handed to the runtime.
    pub(crate) words: StackSlot,
    /// What follows each enclosing loop.
    exits: Vec<Block>,
}

/// Where a variable of LIR is.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    Undefined,
    Value(Value),
    Range([Value; 2]),
    Variable(Variable),
    Array(StackSlot),
}

/// A condition is a byte that is 0 or 1.
pub(crate) fn clif_type(dtype: Dtype) -> ir::Type {
    match dtype {
        Dtype::Float32 => types::F32,
        Dtype::Float64 => types::F64,
        _ => ir::Type::int_with_byte_size(dtype.bytes() as u16).expect("it has 1 to 8 bytes"),
    }
}

/// Indices and addresses compute as `int64`.
pub(crate) fn dtype_of(ty: Type) -> Dtype {
    ty.dtype().unwrap_or(Dtype::Int64)
}

impl<'a, 'p> Translator<'a, 'p> {
    pub(crate) fn new(
        mut builder: FunctionBuilder<'a>,
        linker: &'a mut Linker<'p>,
        function: &'a Function,
    ) -> Self {
        let entry = builder.create_block();
        builder.append_block_params_for_function_params(entry);
        builder.switch_to_block(entry);
        builder.seal_block(entry);
        let parameters = builder.block_params(entry).into();
        let words = builder.create_sized_stack_slot(stack_slot(0));
        let places = vec![Place::Undefined; function.variables.len()];
        Translator { builder, linker, function, parameters, places, words, exits: Vec::new() }
    }

    /// A whole function without a result.
    pub(crate) fn body(&mut self, body: &[Stmt]) {
        self.block(body);
        self.builder.ins().return_(&[]);
    }

    /// A kernel's work on one block.
    pub(crate) fn kernel(&mut self, setup: &[Stmt], nests: &[FuncId]) {
        self.block(setup);
        for &nest in nests {
            let nest = self.linker.import(nest, self.builder.func);
            self.builder.ins().call(nest, &self.parameters);
        }
        self.builder.ins().return_(&[]);
    }

    pub(crate) fn maths(&mut self, Definition { function, parameters, result }: &Definition) {
        for (variable, &value) in parameters.iter().zip(&self.parameters) {
            self.places[variable.index()] = Place::Value(value);
        }
        self.block(&function.body);
        let result = self.value(&(*result).into());
        self.builder.ins().return_(&[result]);
    }

    fn block(&mut self, block: &[Stmt]) {
        block.iter().for_each(|stmt| deep(|| self.statement(stmt)));
    }

    fn statement(&mut self, stmt: &Stmt) {
        match stmt {
            Stmt::Let(variable, value) => {
                self.places[variable.index()] = match self.function[*variable].ty {
                    Type::Range => Place::Range(self.range(value)),
                    _ => Place::Value(self.value(value)),
                };
            }
            Stmt::Declare(variable, value) => self.declare(*variable, value.as_ref()),
            Stmt::Assign(target, value) | Stmt::Overwrite(target, value) => {
                let value = self.value(value);
                self.assign(target, value);
            }
            Stmt::Store(access, values) => {
                let store = |it: &mut Self| {
                    let (value, (base, offset)) = (it.value(&values[0]), it.address(&access.base));
                    it.builder.ins().store(TRUSTED, value, base, offset);
                };
                match &access.mask {
                    Some(mask) => self.when(mask, Hint::Likely, store),
                    None => store(self),
                }
            }
            Stmt::If(condition, hint, body) => self.when(condition, *hint, |it| it.block(body)),
            Stmt::For(repeat) => self.count(repeat),
            Stmt::Loop(body) => self.repeat(|it| it.block(body)),
            Stmt::Break | Stmt::Return => {
                match (stmt, self.exits.last()) {
                    (Stmt::Break, Some(&exit)) => self.builder.ins().jump(exit, &[]),
                    _ => self.builder.ins().return_(&[]),
                };
                let unreachable = self.builder.create_block();
                self.enter(unreachable);
            }
            Stmt::Do(effect, operands) => self.effect(effect, operands),
            Stmt::Advance { .. } | Stmt::Bail | Stmt::ByWidth(_) => {
                unreachable!("only vectors have versions")
            }
        }
    }

    fn declare(&mut self, id: VarId, value: Option<&Expr>) {
        let dtype = dtype_of(self.function[id].ty);
        let value = value.map(|value| self.value(value));
        let Kind::Array(length) = self.function[id].kind else {
            let variable = self.builder.declare_var(clif_type(dtype));
            value.into_iter().for_each(|value| self.builder.def_var(variable, value));
            return self.places[id.index()] = Place::Variable(variable);
        };
        let slot =
            self.builder.create_sized_stack_slot(stack_slot(length as usize * dtype.bytes()));
        self.places[id.index()] = Place::Array(slot);
        let Some(value) = value else { return };
        let [start, stop, step] = [0, length, 1].map(|it| self.word(it));
        self.step(start, step, (IntCC::SignedLessThan, stop), |it, index| {
            let address = it.element(id, index);
            it.builder.ins().store(TRUSTED, value, address, 0);
        });
    }

    fn assign(&mut self, target: &Expr, value: Value) {
        let (base, offset) = match *target {
            Expr::Var(id) if let Place::Variable(variable) = self.places[id.index()] => {
                return self.builder.def_var(variable, value);
            }
            Expr::Element(id, ref index) => {
                let index = self.value(index);
                (self.element(id, index), 0)
            }
            Expr::Scalar(id, _) => (self.parameters[0], self.linker.layout.scalar(id) as i32),
            _ => unreachable!("nothing else is assigned"),
        };
        self.builder.ins().store(TRUSTED, value, base, offset);
    }

    /// The address of an element of a variable that is an array.
    pub(crate) fn element(&mut self, id: VarId, index: Value) -> Value {
        let Place::Array(slot) = self.places[id.index()] else { unreachable!("it is declared") };
        let first = self.builder.ins().stack_addr(types::I64, slot, 0);
        let offset = self.scaled(index, dtype_of(self.function[id].ty).bytes() as i64);
        self.builder.ins().iadd(first, offset)
    }

    /// Goes on in a block whose predecessors are all known.
    pub(crate) fn enter(&mut self, block: Block) {
        self.builder.switch_to_block(block);
        self.builder.seal_block(block);
    }

    fn when(&mut self, condition: &Expr, hint: Hint, body: impl FnOnce(&mut Self)) {
        let [inside, after] = [(); 2].map(|()| self.builder.create_block());
        let (condition, [yes, no]) = match condition {
            Expr::Unary(UnaryOp::Not, opposite) => (self.value(opposite), [after, inside]),
            _ => (self.value(condition), [inside, after]),
        };
        if hint == Hint::Rare {
            self.builder.set_cold_block(inside);
        }
        self.builder.ins().brif(condition, yes, &[], no, &[]);
        self.enter(inside);
        body(self);
        self.builder.ins().jump(after, &[]);
        self.enter(after);
    }

    /// `compute` where a condition holds, without running it elsewhere.
    pub(crate) fn only_if(
        &mut self,
        condition: Value,
        otherwise: Value,
        compute: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let [inside, after] = [(); 2].map(|()| self.builder.create_block());
        let ty = self.builder.func.dfg.value_type(otherwise);
        let result = self.builder.append_block_param(after, ty);
        self.builder.ins().brif(condition, inside, &[], after, &[otherwise.into()]);
        self.enter(inside);
        let computed = compute(self);
        self.builder.ins().jump(after, &[computed.into()]);
        self.enter(after);
        result
    }

    fn repeat(&mut self, body: impl FnOnce(&mut Self)) {
        let [head, exit] = [(); 2].map(|()| self.builder.create_block());
        self.builder.ins().jump(head, &[]);
        self.builder.switch_to_block(head);
        self.exits.push(exit);
        body(self);
        self.exits.pop();
        self.builder.ins().jump(head, &[]);
        self.builder.seal_block(head);
        self.enter(exit);
    }

    fn count(&mut self, For { index, range, pieces, forward, body, .. }: &For) {
        let [start, stop] = self.range(range);
        let first = if *forward { start } else { self.builder.ins().iadd_imm_s(stop, -1) };
        let (first, step) = match pieces {
            Some([step, alignment]) => {
                let alignment = self.value(alignment);
                let mask = self.builder.ins().ineg(alignment);
                (self.builder.ins().band(first, mask), self.value(step))
            }
            None => (first, self.word(1)),
        };
        let (step, test) = match forward {
            true => (step, (IntCC::SignedLessThan, stop)),
            false => {
                let before = self.builder.ins().isub(start, step);
                (self.builder.ins().ineg(step), (IntCC::SignedGreaterThan, before))
            }
        };
        self.step(first, step, test, |it, value| {
            it.places[index.index()] = Place::Value(value);
            it.block(body);
        });
    }

    /// Counts from `first` while the index compares with a bound in this way.
    fn step(
        &mut self,
        first: Value,
        step: Value,
        (how, bound): (IntCC, Value),
        body: impl FnOnce(&mut Self, Value),
    ) {
        let [head, exit] = [(); 2].map(|()| self.builder.create_block());
        let index = self.builder.append_block_param(head, types::I64);
        let branch = |it: &mut Self, next: Value| {
            let goes_on = it.builder.ins().icmp(how, next, bound);
            it.builder.ins().brif(goes_on, head, &[next.into()], exit, &[]);
        };
        branch(self, first);
        self.builder.switch_to_block(head);
        self.exits.push(exit);
        body(self, index);
        self.exits.pop();
        let next = self.builder.ins().iadd(index, step);
        branch(self, next);
        self.builder.seal_block(head);
        self.enter(exit);
    }
}

fn stack_slot(bytes: usize) -> StackSlotData {
    StackSlotData::new(StackSlotKind::ExplicitSlot, bytes as u32, 3)
}
