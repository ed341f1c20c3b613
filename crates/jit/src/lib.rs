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

use std::fmt;

use itir::Diagnostic;
use itir_lir::{Machine, Program};
use itir_runtime::abi::{Argument, Host, Report};
use itir_runtime::linked::Tables;

use crate::debugger::Registration;
use crate::linker::{Linker, Memory};

/// The machine to lower for. Its vectors are too narrow for a transposed copy to gain anything.
pub fn narrowed(machine: Machine) -> Machine {
    let vector_bits = machine.vector_bits.min(128);
    Machine { vector_bits, steers_cache: false, gathers_to_transpose: 1 << 24, ..machine }
}

/// Compiles a program that has been lowered for a [`narrowed`] machine.
///
/// # Errors
///
/// If Cranelift does not know this processor, or the system refuses memory for code.
pub fn compile(program: &Program) -> Result<Code, Diagnostic> {
    let link = || Linker::new(program)?.link();
    let (symbols, memory, walks) = link().map_err(|error| {
        let name = &program.signature.name;
        Diagnostic::new("E0508", format!("cannot make machine code for `{name}`: {error}"))
            .with_help("set `ITIR_TIER=cpp` to compile it as C++")
    })?;
    Ok(Code { tables: Tables::new(program, walks), _symbols: symbols, _memory: memory })
}

/// A program's machine code, which is freed when this is dropped.
pub struct Code {
    tables: Tables,
    _symbols: Registration,
    _memory: Memory,
}

impl Code {
    /// Runs the program, which checks extents and strides itself.
    ///
    /// # Safety
    ///
    /// The arguments fit the program's signature and the layout that it was lowered for. Each element
    /// of an array is aligned and valid, and writable if the program writes to that array.
    pub unsafe fn call(&self, arguments: &[Argument], report: &mut Report, host: &Host) {
        // SAFETY: the code lives as long as `self`, and the caller vouches for the arguments.
        unsafe { self.tables.enter(arguments, report, host) }
    }
}

impl fmt::Debug for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Code").finish_non_exhaustive()
    }
}
