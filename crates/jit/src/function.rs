//! LIR's statements as Cranelift's blocks.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{
    self, Block, InstBuilder, MemFlagsData, StackSlot, StackSlotData, StackSlotKind, Value, types,
};
use cranelift_frontend::{FunctionBuilder, Variable};
use cranelift_module::FuncId;
use itir::limits::deep;
use itir::{BinaryOp, Dtype, UnaryOp};
use itir_lir::{Definition, Expr, For, Function, Hint, Intrinsic, Kind, Stmt, Type, VarId};

use crate::lanes::{REGISTER, integer_of};
use crate::linker::Linker;
use crate::memory::ZERO;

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
    /// Two words for the accesses of lanes that are masked out.
    pub(crate) spare: StackSlot,
    /// As [`Function::lane_bytes`]. Scalar code has one lane, of a whole register.
    pub(crate) lane_bytes: usize,
    /// What follows each enclosing `For` and `Loop`.
    exits: Vec<Block>,
    /// What follows the enclosing `Advance`.
    bail: Option<Block>,
}

/// Where a variable of LIR is.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    Undefined,
    Value(Value),
    Range([Value; 2]),
    /// A mask that is true everywhere.
    AllLanes,
    Variable(Variable),
    /// A range that may change.
    Ends([Variable; 2]),
    Array(StackSlot),
}

/// A condition is a byte that is 0 or 1.
pub(crate) fn clif_type(dtype: Dtype) -> ir::Type {
    match dtype {
        Dtype::Float32 => types::F32,
        Dtype::Float64 => types::F64,
        _ => integer_of(dtype.bytes()),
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
        let [words, spare] =
            [0, 16].map(|bytes| builder.create_sized_stack_slot(stack_slot(bytes)));
        let places = vec![Place::Undefined; function.variables.len()];
        let (lane_bytes, exits) = (function.lane_bytes.unwrap_or(REGISTER), Vec::new());
        Translator {
            builder,
            linker,
            function,
            parameters,
            places,
            words,
            spare,
            lane_bytes,
            exits,
            bail: None,
        }
    }

    pub(crate) fn type_of(&self, value: Value) -> ir::Type {
        self.builder.func.dfg.value_type(value)
    }

    /// What holds a value that is no range.
    pub(crate) fn held_as(&self, ty: Type) -> ir::Type {
        match ty {
            Type::Vector(dtype) => self.vector_type(dtype),
            _ => clif_type(dtype_of(ty)),
        }
    }

    /// A whole function without a result.
    pub(crate) fn body(&mut self, body: &[Stmt]) {
        let (zero, word) =
            (self.word(0), self.builder.ins().stack_addr(types::I64, self.spare, ZERO));
        self.builder.ins().store(TRUSTED, zero, word, 0);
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
                    _ if self.has_all_lanes(value) => Place::AllLanes,
                    _ => Place::Value(self.value(value)),
                };
            }
            Stmt::Declare(variable, value) => self.declare(*variable, value.as_ref()),
            Stmt::Assign(target, value) | Stmt::Overwrite(target, value) => {
                self.assign(target, value)
            }
            Stmt::Store(access, values) => self.store(access, &values[0]),
            Stmt::If(condition, hint, body) => self.when(condition, *hint, |it| it.block(body)),
            Stmt::For(repeat) => self.count(repeat),
            Stmt::Loop(body) => self.repeat(|it| it.block(body)),
            Stmt::Break => self.leave(self.exits.last().copied()),
            Stmt::Bail => self.leave(self.bail),
            Stmt::Return => self.leave(None),
            Stmt::Advance { index, stop, vectors, body } => {
                let Place::Variable(index) = self.places[index.index()] else {
                    unreachable!("it is a loop's")
                };
                let (step, stop) =
                    (self.word(vectors * self.width() as i64), self.value(&(*stop).into()));
                self.step(index, step, (IntCC::SignedLessThan, stop), |it, exit| {
                    it.bail = Some(exit);
                    it.block(body);
                });
            }
            Stmt::ByWidth([_, narrow]) => self.block(narrow),
            Stmt::Do(effect, operands) => self.effect(effect, operands),
        }
    }

    /// Jumps to a block, or else returns.
    fn leave(&mut self, to: Option<Block>) {
        match to {
            Some(to) => self.builder.ins().jump(to, &[]),
            None => self.builder.ins().return_(&[]),
        };
        let unreachable = self.builder.create_block();
        self.enter(unreachable);
    }

    fn declare(&mut self, id: VarId, value: Option<&Expr>) {
        let ty = self.function[id].ty;
        self.places[id.index()] = match self.function[id].kind {
            Kind::Array(length) => {
                let bytes = (length as usize * self.element_bytes(id)).next_multiple_of(8);
                let slot = self.builder.create_sized_stack_slot(stack_slot(bytes));
                value.inspect(|_| self.clear(slot, bytes as i64));
                return self.places[id.index()] = Place::Array(slot);
            }
            _ if ty == Type::Range => {
                Place::Ends([(); 2].map(|()| self.builder.declare_var(types::I64)))
            }
            _ => Place::Variable(self.builder.declare_var(self.held_as(ty))),
        };
        value.inspect(|value| self.assign(&id.into(), value));
    }

    fn clear(&mut self, slot: StackSlot, bytes: i64) {
        let ([zero, step, stop], offset) =
            ([0, 8, bytes].map(|it| self.word(it)), self.builder.declare_var(types::I64));
        self.builder.def_var(offset, zero);
        self.step(offset, step, (IntCC::SignedLessThan, stop), |it, _| {
            let (first, offset) =
                (it.builder.ins().stack_addr(types::I64, slot, 0), it.builder.use_var(offset));
            let address = it.builder.ins().iadd(first, offset);
            it.builder.ins().store(TRUSTED, zero, address, 0);
        });
    }

    fn assign(&mut self, target: &Expr, value: &Expr) {
        let values = self.flattened(std::slice::from_ref(value));
        let (base, offset) = match *target {
            Expr::Var(id) if let Place::Variable(variable) = self.places[id.index()] => {
                return self.builder.def_var(variable, values[0]);
            }
            Expr::Var(id) if let Place::Ends(ends) = self.places[id.index()] => {
                return ends
                    .into_iter()
                    .zip(values)
                    .for_each(|(end, value)| self.builder.def_var(end, value));
            }
            Expr::Element(id, ref index) => {
                let index = self.value(index);
                (self.element(id, index), 0)
            }
            Expr::Scalar(id, _) => (self.parameters[0], self.linker.layout.scalar(id) as i32),
            _ => unreachable!("nothing else is assigned"),
        };
        self.builder.ins().store(TRUSTED, values[0], base, offset);
    }

    /// The address of an element of a variable that is an array.
    pub(crate) fn element(&mut self, id: VarId, index: Value) -> Value {
        let Place::Array(slot) = self.places[id.index()] else { unreachable!("it is declared") };
        let first = self.builder.ins().stack_addr(types::I64, slot, 0);
        let offset = self.scaled(index, self.element_bytes(id) as i64);
        self.builder.ins().iadd(first, offset)
    }

    /// The index of an array of vectors counts lanes.
    fn element_bytes(&self, id: VarId) -> usize {
        match self.function[id].ty {
            Type::Vector(_) => self.lane_bytes,
            ty => dtype_of(ty).bytes(),
        }
    }

    /// Goes on in a block whose predecessors are all known.
    pub(crate) fn enter(&mut self, block: Block) {
        self.builder.switch_to_block(block);
        self.builder.seal_block(block);
    }

    /// Ends the block with a jump to one of two others. Each comparison gets a branch of its own,
    /// which takes fewer instructions than its value would.
    fn branch(&mut self, condition: &Expr, [yes, no]: [Block; 2]) {
        let (parts, is_conjunction) = match condition {
            Expr::Unary(UnaryOp::Not, opposite) => return self.branch(opposite, [no, yes]),
            Expr::Call(Intrinsic::ShouldStop, steps) => return self.poll(&steps[0], [yes, no]),
            Expr::Call(Intrinsic::All, all) if !all.is_empty() => (&all[..], true),
            Expr::Binary(op @ (BinaryOp::And | BinaryOp::Or), both) => {
                (&both[..], *op == BinaryOp::And)
            }
            _ => {
                let condition = self.value(condition);
                self.builder.ins().brif(condition, yes, &[], no, &[]);
                return;
            }
        };
        let (last, others) = parts.split_last().expect("it has parts");
        for part in others {
            let next = self.builder.create_block();
            self.branch(part, if is_conjunction { [next, no] } else { [yes, next] });
            self.enter(next);
        }
        self.branch(last, [yes, no]);
    }

    pub(crate) fn when(&mut self, condition: &Expr, hint: Hint, body: impl FnOnce(&mut Self)) {
        let [inside, after] = [(); 2].map(|()| self.builder.create_block());
        if hint == Hint::Rare {
            self.builder.set_cold_block(inside);
        }
        self.branch(condition, [inside, after]);
        self.enter(inside);
        body(self);
        self.builder.ins().jump(after, &[]);
        self.enter(after);
    }

    /// `compute` where a condition holds, without running it elsewhere.
    pub(crate) fn only_if(
        &mut self,
        condition: &Expr,
        otherwise: Value,
        compute: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let result = self.builder.declare_var(self.type_of(otherwise));
        self.builder.def_var(result, otherwise);
        self.when(condition, Hint::None, |it| {
            let computed = compute(it);
            it.builder.def_var(result, computed);
        });
        self.builder.use_var(result)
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
        let variable = self.builder.declare_var(types::I64);
        self.builder.def_var(variable, first);
        self.places[index.index()] = Place::Variable(variable);
        self.step(variable, step, test, |it, exit| {
            it.exits.push(exit);
            it.block(body);
            it.exits.pop();
        });
    }

    /// Counts while the index compares with a bound in this way. The body gets the block that follows.
    fn step(
        &mut self,
        index: Variable,
        step: Value,
        (how, bound): (IntCC, Value),
        body: impl FnOnce(&mut Self, Block),
    ) {
        let [head, exit] = [(); 2].map(|()| self.builder.create_block());
        let branch = |it: &mut Self| {
            let index = it.builder.use_var(index);
            let goes_on = it.builder.ins().icmp(how, index, bound);
            it.builder.ins().brif(goes_on, head, &[], exit, &[]);
        };
        branch(self);
        self.builder.switch_to_block(head);
        body(self, exit);
        let current = self.builder.use_var(index);
        let next = self.builder.ins().iadd(current, step);
        self.builder.def_var(index, next);
        branch(self);
        self.builder.seal_block(head);
        self.enter(exit);
    }
}

fn stack_slot(bytes: usize) -> StackSlotData {
    StackSlotData::new(StackSlotKind::ExplicitSlot, bytes as u32, REGISTER.ilog2() as u8)
}
