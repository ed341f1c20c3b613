//! The functions and tables of one program, and how they find each other.

use cranelift_codegen::ir::{self, AbiParam, Signature, types};
use cranelift_codegen::isa::CallConv;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_module::{DataDescription, DataId, FuncId, Linkage, Module};
use indexmap::IndexMap;
use itir::Dtype;
use itir_lir::{Function, Maths, Program, Table, Target, Type};
use itir_runtime::linked::CallLayout;

use crate::function::{Translator, clif_type, dtype_of};
use crate::{Defined, Outcome};

pub(crate) struct Linker<'a> {
    pub(crate) program: &'a Program,
    pub(crate) layout: CallLayout,
    pub(crate) kernels: Vec<FuncId>,
    pub(crate) module: &'a mut dyn Module,
    /// The maths functions that code has called so far.
    maths: IndexMap<(Maths, Type), FuncId>,
    /// The tables that those have read so far.
    tables: IndexMap<(Table, Dtype), DataId>,
    relay: Option<FuncId>,
    /// The bytes of each function so far.
    sizes: Vec<(FuncId, u32)>,
}

impl<'a> Linker<'a> {
    pub(crate) fn new(program: &'a Program, module: &'a mut dyn Module) -> Self {
        let (kernels, maths, sizes, tables) = Default::default();
        let layout = CallLayout::of(program);
        Linker { program, layout, kernels, module, maths, tables, relay: None, sizes }
    }

    pub(crate) fn define_all(mut self) -> Outcome<Defined> {
        let (program, word) = (self.program, types::I64);
        for (number, kernel) in
            program.kernels.iter().enumerate().filter(|_| program.target == Target::Cpu)
        {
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
        for ((table, dtype), id) in self.tables {
            let words = table.entries(dtype).into_iter().map(|entry| entry.to_bits().to_le_bytes());
            let mut data = DataDescription::new();
            data.define(words.flatten().collect());
            data.set_align(8);
            self.module.define_data(id, &data)?;
        }
        Ok(Defined { walks, sizes: self.sizes })
    }

    fn define(
        &mut self,
        id: FuncId,
        function: &Function,
        translate: impl FnOnce(&mut Translator<'_, '_>),
    ) -> Outcome<()> {
        let module = &*self.module;
        let (mut context, target) = (module.make_context(), module.target_config());
        context.func.signature = module.declarations().get_function_decl(id).signature.clone();
        let mut variables = FunctionBuilderContext::new();
        let builder = FunctionBuilder::new(&mut context.func, &mut variables);
        let mut translator = Translator::new(builder, self, function);
        translate(&mut translator);
        translator.builder.seal_all_blocks();
        translator.builder.finalize(target);
        self.module.define_function(id, &mut context)?;
        self.sizes.extend(context.compiled_code().map(|code| (id, code.code_info().total_size)));
        Ok(())
    }

    pub(crate) fn signature(&self, parameters: &[ir::Type], result: Option<ir::Type>) -> Signature {
        let mut signature = self.module.make_signature();
        signature.params.extend(parameters.iter().copied().map(AbiParam::new));
        signature.returns.extend(result.map(AbiParam::new));
        signature
    }

    fn declare(&mut self, name: &str, parameters: &[ir::Type], result: Option<ir::Type>) -> FuncId {
        let name = format!("itir_{}_{name}", self.program.signature.name.escape_debug());
        let signature = self.signature(parameters, result);
        self.module.declare_function(&name, Linkage::Local, &signature).expect("it is new")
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
        let id = self.module.declare_function("itir_relay", Linkage::Local, &signature);
        *self.relay.insert(id.expect("a name always has one signature"))
    }

    /// The C library's function of this many floats, by the name of its `double` version.
    pub(crate) fn library(&mut self, name: &str, dtype: Dtype, arity: usize) -> FuncId {
        let (ty, suffix) = (clif_type(dtype), if dtype == Dtype::Float32 { "f" } else { "" });
        self.foreign(&format!("{name}{suffix}"), &vec![ty; arity], Some(ty))
    }

    /// A function of the runtime or of the C library.
    pub(crate) fn foreign(
        &mut self,
        name: &str,
        parameters: &[ir::Type],
        result: Option<ir::Type>,
    ) -> FuncId {
        let signature = self.signature(parameters, result);
        let id = self.module.declare_function(name, Linkage::Import, &signature);
        id.expect("a name always has one signature")
    }

    /// Lets a function call another, which may lie anywhere in memory.
    pub(crate) fn import(&mut self, id: FuncId, into: &mut ir::Function) -> ir::FuncRef {
        let reference = self.module.declare_func_in_func(id, into);
        into.dfg.ext_funcs[reference].colocated = false;
        reference
    }

    /// Lets a function read a table, which has each entry at the start of a word.
    pub(crate) fn table(
        &mut self,
        table: Table,
        dtype: Dtype,
        into: &mut ir::Function,
    ) -> ir::GlobalValue {
        let declare = || self.module.declare_anonymous_data(false, false).expect("it has no name");
        let id = *self.tables.entry((table, dtype)).or_insert_with(declare);
        let address = self.module.declare_data_in_func(id, into);
        if let ir::GlobalValueData::Symbol { colocated, .. } = &mut into.global_values[address] {
            *colocated = false;
        }
        address
    }
}
