//! Calls of the runtime, and of other functions. `linked.cpp` has the runtime's side.

use cranelift_codegen::ir::{self, Block, InstBuilder, Value, types};
use cranelift_module::FuncId;
use itir::{BinaryOp, Dtype};
use itir_lir::{Effect, Expr, Hint, Hop, Intrinsic, Need, Target};
use itir_runtime::linked::Service;

use crate::function::{TRUSTED, Translator};

impl Translator<'_, '_> {
    pub(crate) fn effect(&mut self, effect: &Effect, operands: &[Expr]) {
        let (call, processor) = (self.parameters[0], self.parameters[1]);
        if *effect == Effect::NoteFault {
            return self.note_faults(operands);
        }
        let values = self.flattened(operands);
        let (service, arguments) = match *effect {
            Effect::Require(ref needs, ref hops) => {
                let (mut words, kept) = (values[..2].to_vec(), values[2..].chunks(2));
                for &Need { array, axis, write } in needs {
                    words
                        .extend([array.index(), axis, write.into()].map(|it| self.word(it as i64)));
                }
                for (&Hop { table, skip, slots }, kept) in hops.iter().zip(kept) {
                    words.extend(
                        [table.index() as i64, skip.into(), slots as i64].map(|it| self.word(it)),
                    );
                    words.extend(kept);
                }
                let [needs, hops] = [needs.len(), hops.len()].map(|it| self.word(it as i64));
                (Service::Require, vec![call, processor, self.stored(&words), needs, hops])
            }
            Effect::Reserve(array) | Effect::LayOut(array) => {
                let reserves = matches!(effect, Effect::Reserve(_));
                let [array, reserves, rank] = [array.index(), reserves.into(), operands.len() - 1]
                    .map(|it| self.word(it as i64));
                let live = self.cast(values[0], Dtype::Bool, Dtype::Int64);
                (Service::Place, vec![call, array, reserves, live, self.stored(&values[1..]), rank])
            }
            Effect::Run(number) if self.linker.program.target == Target::Cuda => {
                let (kernel, mut words) = (&self.linker.program.kernels[number], Vec::new());
                for (range, length) in kernel.tilings() {
                    words.extend(self.range(&range));
                    words.push(self.word(length));
                }
                words.push(self.word(0));
                words.extend(self.flattened(&Vec::from_iter(kernel.operands())));
                let [number, count] = [number, words.len()].map(|it| self.word(it as i64));
                (Service::LaunchOnGpu, vec![call, processor, number, self.stored(&words), count])
            }
            Effect::Run(number) => {
                let (kernel, mut words) = (&self.linker.program.kernels[number], Vec::new());
                for (range, length) in &kernel.grid {
                    words.extend(self.range(range));
                    words.push(self.word(*length));
                }
                words.extend(self.flattened(&kernel.levels));
                let code = self.linker.import(self.linker.kernels[number], self.builder.func);
                let code = self.builder.ins().func_addr(types::I64, code);
                let has_buffers = !kernel.setup.is_empty();
                let [number, has_buffers, rank, levels] =
                    [number, has_buffers.into(), kernel.grid.len(), kernel.levels.len()]
                        .map(|it| self.word(it as i64));
                let words = self.stored(&words);
                (
                    Service::Launch,
                    vec![call, processor, code, number, has_buffers, words, rank, levels],
                )
            }
            Effect::GiveUp(site) => {
                (Service::GiveUp, vec![call, processor, self.word(site as i64)])
            }
            _ => unreachable!("code for the JIT has no {effect:?}"),
        };
        self.service(service, &arguments, None);
    }

    /// The runtime passes over a site of zero.
    fn note_faults(&mut self, operands: &[Expr]) {
        let is_vector = self.ty(&operands[0]).is_vector();
        let (mask, words) = operands.split_at(is_vector.into());
        let has_fault = words[0].clone().cast(self.ty(&words[0]).of(Dtype::Bool));
        let test = match mask {
            [mask] => Intrinsic::Any.of([mask.clone().binary(BinaryOp::And, has_fault)]),
            _ => has_fault,
        };
        self.when(&test, Hint::Rare, |it| {
            let [mask, values] = [mask, words].map(|exprs| it.flattened(exprs));
            for lane in 0..if is_vector { it.width() } else { 1 } {
                let word = |(&value, expr)| {
                    let value = if is_vector { it.lane(value, lane) } else { value };
                    it.cast(value, it.dtype(expr), Dtype::Int64)
                };
                let mut words = Vec::from_iter(values.iter().zip(words).map(word));
                if let [mask] = mask[..] {
                    let (is_active, zero) = (it.lane(mask, lane), it.word(0));
                    words[0] = it.builder.ins().select(is_active, words[0], zero);
                }
                it.rarely(Service::NoteFault, &words);
            }
        });
    }

    /// Branches on [`Intrinsic::ShouldStop`].
    pub(crate) fn poll(&mut self, steps: &Expr, [yes, no]: [Block; 2]) {
        let (steps, due) = (self.value(steps), self.builder.create_block());
        let next = self.builder.ins().iadd_imm_u(steps, 1);
        let low = self.builder.ins().ireduce(types::I8, next);
        self.builder.ins().brif(low, no, &[], due, &[]);
        self.builder.set_cold_block(due);
        self.enter(due);
        let answer = self.rarely(Service::Poll, &[steps]);
        let answer = self.builder.ins().load(types::I64, TRUSTED, answer, 0);
        self.builder.ins().brif(answer, yes, &[], no, &[]);
    }

    /// Hands some words to a service, and returns their address. The call keeps all registers, so
    /// the loop around it spills nothing for its sake.
    fn rarely(&mut self, service: Service, words: &[Value]) -> Value {
        let function = self.linker.foreign(service.symbol(), &[types::I64; 3], None);
        let function = self.linker.import(function, self.builder.func);
        let (code, count) =
            (self.builder.ins().func_addr(types::I64, function), words.len() as i64);
        let arguments = [code, self.parameters[0], self.stored(words), self.word(count)];
        let relay = self.linker.relay();
        let relay = self.linker.import(relay, self.builder.func);
        self.builder.ins().call(relay, &arguments);
        arguments[2]
    }

    /// The body of [`Linker::relay`](crate::linker::Linker::relay).
    pub(crate) fn relay(&mut self) {
        let signature =
            self.builder.import_signature(self.linker.signature(&[types::I64; 3], None));
        self.builder.ins().call_indirect(signature, self.parameters[0], &self.parameters[1..]);
        self.builder.ins().return_(&[]);
    }

    /// The address of some words on the stack, which stay there until this is next used.
    pub(crate) fn stored(&mut self, words: &[Value]) -> Value {
        let size = &mut self.builder.func.sized_stack_slots[self.words].size;
        *size = (*size).max(8 * words.len() as u32);
        let first = self.builder.ins().stack_addr(types::I64, self.words, 0);
        for (offset, &word) in (0..).step_by(8).zip(words) {
            self.builder.ins().store(TRUSTED, word, first, offset);
        }
        first
    }

    pub(crate) fn service(
        &mut self,
        service: Service,
        arguments: &[Value],
        result: Option<ir::Type>,
    ) -> &[Value] {
        let types = Vec::from_iter(arguments.iter().map(|&it| self.type_of(it)));
        let function = self.linker.foreign(service.symbol(), &types, result);
        let function = self.linker.import(function, self.builder.func);
        let call = self.builder.ins().call(function, arguments);
        self.builder.inst_results(call)
    }

    /// A service that answers yes or no.
    pub(crate) fn ask(&mut self, service: Service, arguments: &[Value]) -> Value {
        let answer = self.service(service, arguments, Some(types::I64))[0];
        self.builder.ins().ireduce(types::I8, answer)
    }

    pub(crate) fn call(&mut self, function: FuncId, operands: &[Value]) -> Value {
        let function = self.linker.import(function, self.builder.func);
        let call = self.builder.ins().call(function, operands);
        self.builder.inst_results(call)[0]
    }
}
