//! The functions of one program, their memory, and how they find each other.

use std::error::Error;
use std::mem::ManuallyDrop;

use cranelift_codegen::ir::{self, AbiParam, Signature, types};
use cranelift_codegen::isa::CallConv;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Linkage, Module};
use indexmap::IndexMap;
use itir::Dtype;
use itir_lir::{Function, Maths, Program, Stmt, Table, Type, statements};
use itir_runtime::linked::CallLayout;

use crate::debugger::Registration;
use crate::function::{Translator, clif_type, dtype_of};

type Outcome<T> = Result<T, Box<dyn Error>>;

pub(crate) struct Linker<'a> {
    pub(crate) program: &'a Program,
    pub(crate) layout: CallLayout,
    pub(crate) kernels: Vec<FuncId>,
    /// The maths functions that code has called so far.
    maths: IndexMap<(Maths, Type), FuncId>,
    relay: Option<FuncId>,
    /// The bytes of each function so far.
    sizes: Vec<(FuncId, u32)>,
    memory: Memory,
}

/// Code, and the constant tables that it reads.
pub(crate) struct Memory {
    module: ManuallyDrop<JITModule>,
    tables: IndexMap<(Table, Dtype), Box<[u64]>>,
}

// SAFETY: nothing can be done with a shared reference to it.
unsafe impl Sync for Memory {}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: each call borrows the `Code` that owns this, so none is under way.
        unsafe { ManuallyDrop::take(&mut self.module).free_memory() }
    }
}

impl<'a> Linker<'a> {
    pub(crate) fn new(program: &'a Program) -> Outcome<Self> {
        let mut flags = settings::builder();
        // LIR has already shared and hoisted its values, in an order that keeps few of them live.
        // Cranelift's optimiser would lose that order, and gains only in the short steps of a `while`.
        let mut statements = program.nests().flat_map(|nest| statements(&nest.function.body));
        let has_while = statements.any(|stmt| matches!(stmt, Stmt::Loop(_)));
        flags.set("opt_level", if has_while { "speed" } else { "none" })?;
        flags.set("enable_verifier", "false")?;
        flags.set("unwind_info", "false")?;
        flags.set("enable_probestack", "true")?;
        flags.set("probestack_strategy", "inline")?;
        let isa = cranelift_native::builder()?.finish(settings::Flags::new(flags))?;
        let builder = JITBuilder::with_isa(isa, cranelift_module::default_libcall_names());
        let module = ManuallyDrop::new(JITModule::new(builder));
        let (kernels, maths, sizes, tables) = Default::default();
        let (layout, memory) = (CallLayout::of(program), Memory { module, tables });
        Ok(Linker { program, layout, kernels, maths, relay: None, sizes, memory })
    }

    /// Compiles everything, and returns the addresses of `check` and `run` too.
    pub(crate) fn link(mut self) -> Outcome<(Registration, Memory, [*const u8; 2])> {
        let (program, word) = (self.program, types::I64);
        for (number, kernel) in program.kernels.iter().enumerate() {
            let mut nests = Vec::new();
            for (index, nest) in kernel.nests.iter().enumerate() {
                let id = self.declare(&format!("nest_{number}_{index}"), &[word; 2], None);
                self.define(id, &nest.function, |it| it.body(&nest.function.body))?;
                nests.push(id);
            }
            let id = self.declare(&format!("kernel_{number}"), &[word; 2], None);
            self.define(id, &program.run, |it| it.kernel(&kernel.setup, &nests))?;
            self.kernels.push(id);
        }
        let walks = ["check", "run"].map(|name| self.declare(name, &[word; 3], None));
        for (id, function) in walks.into_iter().zip([&program.check, &program.run]) {
            self.define(id, function, |it| it.body(&function.body))?;
        }
        if let Some(id) = self.relay {
            self.define(id, &Function::default(), |it| it.relay())?;
        }
        for ((maths, ty), id) in std::mem::take(&mut self.maths) {
            let mut definition = maths.definition(ty);
            definition.function.lane_bytes = ty.is_vector().then(|| dtype_of(ty).bytes());
            self.define(id, &definition.function, |it| it.maths(&definition))?;
        }
        self.memory.module.finalize_definitions()?;
        let module = &self.memory.module;
        let symbols = Vec::from_iter(self.sizes.iter().map(|&(id, size)| {
            let name = module.declarations().get_function_decl(id).linkage_name(id);
            (name.into(), module.get_finalized_function(id).addr() as u64, size.into())
        }));
        let walks = walks.map(|id| module.get_finalized_function(id));
        Ok((Registration::new(&symbols), self.memory, walks))
    }

    fn define(
        &mut self,
        id: FuncId,
        function: &Function,
        translate: impl FnOnce(&mut Translator<'_, '_>),
    ) -> Outcome<()> {
        let module = &self.memory.module;
        let (mut context, target) = (module.make_context(), module.target_config());
        context.func.signature = module.declarations().get_function_decl(id).signature.clone();
        let mut variables = FunctionBuilderContext::new();
        let builder = FunctionBuilder::new(&mut context.func, &mut variables);
        let mut translator = Translator::new(builder, self, function);
        translate(&mut translator);
        translator.builder.seal_all_blocks();
        translator.builder.finalize(target);
        self.memory.module.define_function(id, &mut context)?;
        self.sizes.extend(context.compiled_code().map(|code| (id, code.code_info().total_size)));
        Ok(())
    }

    pub(crate) fn signature(&self, parameters: &[ir::Type], result: Option<ir::Type>) -> Signature {
        let mut signature = self.memory.module.make_signature();
        signature.params.extend(parameters.iter().copied().map(AbiParam::new));
        signature.returns.extend(result.map(AbiParam::new));
        signature
    }

    fn declare(&mut self, name: &str, parameters: &[ir::Type], result: Option<ir::Type>) -> FuncId {
        let name = format!("itir_{}_{name}", self.program.signature.name.escape_debug());
        let signature = self.signature(parameters, result);
        self.memory.module.declare_function(&name, Linkage::Local, &signature).expect("it is new")
    }

    /// One of our own functions of this many floats, which are held as `held`.
    pub(crate) fn own(&mut self, maths: Maths, ty: Type, held: ir::Type, arity: usize) -> FuncId {
        if let Some(&id) = self.maths.get(&(maths, ty)) {
            return id;
        }
        let id = self.declare(&format!("{}_{held}", maths.name()), &vec![held; arity], Some(held));
        self.maths.insert((maths, ty), id);
        id
    }

    /// A function that calls its first argument on three others, and changes no register.
    pub(crate) fn relay(&mut self) -> FuncId {
        let call_conv = CallConv::PreserveAll;
        let signature = Signature { call_conv, ..self.signature(&[types::I64; 4], None) };
        let id = self.memory.module.declare_function("itir_relay", Linkage::Local, &signature);
        *self.relay.insert(id.expect("a name always has one signature"))
    }

    /// The C library's function of this many floats, by the name of its `double` version.
    pub(crate) fn library(&mut self, name: &str, dtype: Dtype, arity: usize) -> FuncId {
        let (ty, suffix) = (clif_type(dtype), if dtype == Dtype::Float32 { "f" } else { "" });
        let (name, signature) =
            (format!("{name}{suffix}"), self.signature(&vec![ty; arity], Some(ty)));
        let id = self.memory.module.declare_function(&name, Linkage::Import, &signature);
        id.expect("a name always has one signature")
    }

    /// Lets a function call another, which may lie anywhere in memory.
    pub(crate) fn import(&mut self, id: FuncId, into: &mut ir::Function) -> ir::FuncRef {
        let reference = self.memory.module.declare_func_in_func(id, into);
        into.dfg.ext_funcs[reference].colocated = false;
        reference
    }

    /// A table with each entry at the start of a word.
    pub(crate) fn table(&mut self, table: Table, dtype: Dtype) -> &[u64] {
        let words = || table.entries(dtype).iter().map(|entry| entry.to_bits().to_le()).collect();
        self.memory.tables.entry((table, dtype)).or_insert_with(words)
    }
}
