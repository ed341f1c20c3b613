//! Calls of the runtime, and of other functions. `linked.cpp` has the runtime's side.

use cranelift_codegen::ir::{self, InstBuilder, Value, types};
use cranelift_module::FuncId;
use itir::Dtype;
use itir_lir::{Effect, Expr, Hop, Need};
use itir_runtime::linked::Service;

use crate::function::{TRUSTED, Translator};

impl Translator<'_, '_> {
    pub(crate) fn effect(&mut self, effect: &Effect, operands: &[Expr]) {
        let (call, processor) = (self.parameters[0], self.parameters[1]);
        let values = self.flattened(operands);
        let (service, arguments) = match *effect {
            Effect::NoteFault => {
                let site = values[0];
                self.only_if(site, site, |it| {
                    it.builder.set_cold_block(it.builder.current_block().expect("it is in one"));
                    let widen = |(&value, expr)| it.cast(value, it.dtype(expr), Dtype::Int64);
                    let words = Vec::from_iter(values.iter().zip(operands).map(widen));
                    let arguments = [call, it.stored(&words), it.word(words.len() as i64)];
                    it.service(Service::NoteFault, &arguments, None);
                    site
                });
                return;
            }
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
            Effect::Prefetch | Effect::CopyTile { .. } | Effect::CopyTransposed { .. } => {
                unreachable!("only vector code has {effect:?}")
            }
        };
        self.service(service, &arguments, None);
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
        let types =
            Vec::from_iter(arguments.iter().map(|&it| self.builder.func.dfg.value_type(it)));
        let signature = self.builder.import_signature(self.linker.signature(&types, result));
        let address = self.word(service.address().expose_provenance() as i64);
        let call = self.builder.ins().call_indirect(signature, address, arguments);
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
