//! Turns LIR into machine code in this process, with Cranelift.
//!
//! The code runs on the same runtime as emitted C++, and gives the same bits. It is ready in
//! milliseconds, and a few times slower, since its vectors have only 128 bits.
//!
//! This crate is how our other crates talk to each other. It is no part of the released interface.

mod arithmetic;
mod debugger;
mod effect;
mod expression;
mod function;
mod lanes;
mod linker;
mod memory;

use std::error::Error;
use std::fmt;
use std::mem::ManuallyDrop;

use cranelift_codegen::settings::{self, Configurable, Flags};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Module};
use itir::Diagnostic;
use itir_lir::{Machine, Program, Stmt, statements};
use itir_runtime::linked::{Service, Tables};

use crate::debugger::Registration;
use crate::linker::Linker;

type Outcome<T> = Result<T, Box<dyn Error>>;

/// The machine to lower for. Its vectors are too narrow for a transposed copy to gain anything.
pub fn narrowed(machine: Machine) -> Machine {
    let vector_bits = machine.vector_bits.min(128);
    Machine { vector_bits, steers_cache: false, gathers_to_transpose: 1 << 24, ..machine }
}

/// Compiles a program that has been lowered for a [`narrowed`] machine, or the host's part of one for a GPU.
///
/// # Errors
///
/// If Cranelift does not know this processor, or the system refuses memory for code.
pub fn compile(program: &Program) -> Result<Code, Diagnostic> {
    in_memory(program).map_err(|error| {
        let name = &program.signature.name;
        Diagnostic::new("E0508", format!("cannot make machine code for `{name}`: {error}"))
            .with_help("set `ITIR_TIER=cpp` to compile it as C++")
    })
}

fn in_memory(program: &Program) -> Outcome<Code> {
    let isa = cranelift_native::builder()?.finish(flags(program))?;
    let mut builder = JITBuilder::with_isa(isa, cranelift_module::default_libcall_names());
    builder.symbols(Service::ALL.iter().map(|service| (service.symbol(), service.address())));
    let mut memory = Memory(ManuallyDrop::new(JITModule::new(builder)));
    let module = &mut *memory.0;
    let Defined { walks, sizes } = define(program, module)?;
    module.finalize_definitions()?;
    let symbols = Vec::from_iter(sizes.into_iter().map(|(id, size)| {
        let name = module.declarations().get_function_decl(id).linkage_name(id);
        (name.into(), module.get_finalized_function(id).addr() as u64, size.into())
    }));
    let tables = Tables::new(program, walks.map(|id| module.get_finalized_function(id)));
    Ok(Code { tables, _symbols: Registration::new(&symbols), _memory: memory })
}

/// Cranelift's settings for a program, on any processor.
pub fn flags(program: &Program) -> Flags {
    // LIR has already shared and hoisted its values, in an order that keeps few of them live.
    // Cranelift's optimiser would lose that order, and gains only in the short steps of a `while`.
    let mut statements = program.nests().flat_map(|nest| statements(&nest.function.body));
    let has_while = statements.any(|stmt| matches!(stmt, Stmt::Loop(_)));
    let mut flags = settings::builder();
    for (name, value) in [
        ("opt_level", if has_while { "speed" } else { "none" }),
        ("enable_verifier", "false"),
        ("unwind_info", "false"),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
    ] {
        flags.set(name, value).expect("Cranelift has this setting");
    }
    Flags::new(flags)
}

/// Compiles a program into any module, such as an object file for another processor. The code calls
/// the runtime's [`Service`]s and the C library by name.
///
/// # Errors
///
/// If the module's processor lacks an instruction, or the module cannot hold the code.
pub fn define(program: &Program, module: &mut dyn Module) -> Outcome<Defined> {
    Linker::new(program, module).define_all()
}

/// The functions that [`define`] has added to a module.
#[derive(Debug)]
pub struct Defined {
    /// [`Program::check`] and [`Program::run`].
    pub walks: [FuncId; 2],
    /// All of them, with their bytes.
    pub sizes: Vec<(FuncId, u32)>,
}

/// Code, and the constant tables that it reads.
struct Memory(ManuallyDrop<JITModule>);

// SAFETY: nothing can be done with a shared reference to it.
unsafe impl Sync for Memory {}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: each call borrows the `Code` that owns this, so none is under way.
        unsafe { ManuallyDrop::take(&mut self.0).free_memory() }
    }
}

/// A program's machine code, which is freed when this is dropped.
pub struct Code {
    tables: Tables,
    _symbols: Registration,
    _memory: Memory,
}

impl Code {
    /// What runs the program on this code, for as long as it is borrowed.
    pub fn tables(&self) -> &Tables {
        &self.tables
    }
}

impl fmt::Debug for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Code").finish_non_exhaustive()
    }
}
