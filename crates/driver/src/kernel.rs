//! A program that is ready to be called, on either backend.

use itir::arguments::{Argument, Signature, View};
use itir::{Diagnostic, Program};
use itir_infer::Typed;

use crate::variants::Variants;
use crate::{Backend, Options, interpreter_options};

/// A program that can be called, from several threads at once.
#[derive(Debug)]
pub struct Kernel {
    signature: Signature,
    written: Vec<usize>,
    engine: Engine,
}

#[derive(Debug)]
enum Engine {
    Interpreted { typed: Typed, program: Program, checked: bool },
    Compiled(Variants),
}

impl Kernel {
    /// Readies a program of `typed`. C++ is compiled later, when the layout of the arrays is known.
    ///
    /// # Errors
    ///
    /// If the types of its parameters are not all known, or it cannot be inlined.
    pub fn new(typed: &Typed, program: &Program, options: &Options) -> Result<Self, Diagnostic> {
        let Options { backend, checked, .. } = *options;
        let signature = typed.signature(program)?;
        let (written, engine) = match backend {
            Backend::Interpreter => (
                itir_eval::written(typed, program),
                Engine::Interpreted { typed: typed.clone(), program: program.clone(), checked },
            ),
            Backend::Cpu => {
                let inline =
                    if checked { itir_lowering::inline_checked } else { itir_lowering::inline };
                let inlined = inline(typed, program)?;
                (inlined.written().collect(), Engine::Compiled(Variants::new(inlined, options)))
            }
        };
        Ok(Kernel { signature, written, engine })
    }

    /// What it must be called with.
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// The indices of the arguments that it writes to.
    pub fn written(&self) -> &[usize] {
        &self.written
    }

    /// Compiles for arrays in the preferred layout now, so that a call with such arrays need not.
    ///
    /// # Errors
    ///
    /// If the program cannot be lowered, or there is no working compiler.
    pub fn prepare(&self) -> Result<(), Diagnostic> {
        if let Engine::Compiled(variants) = &self.engine {
            variants.preferred()?;
        }
        Ok(())
    }

    /// Runs the program. The first call with each layout of the arrays compiles for that layout.
    ///
    /// # Errors
    ///
    /// As [`Kernel::prepare`], or if an argument does not fit, and then no array has changed.
    /// An error that only running can find says that outputs may be partly written.
    pub fn call(&self, arguments: &[Argument<'_>]) -> Result<(), Diagnostic> {
        self.signature.check(arguments)?;
        self.check_memory(arguments)?;
        match &self.engine {
            Engine::Interpreted { typed, program, checked } => itir_eval::run(
                typed,
                program,
                arguments,
                &interpreter_options().with_checked(*checked),
            ),
            Engine::Compiled(variants) => {
                let native = variants.fitting(arguments)?;
                // SAFETY: the arguments have passed both checks above.
                unsafe { native.call(arguments) }
            }
        }
    }

    fn check_memory(&self, arguments: &[Argument<'_>]) -> Result<(), Diagnostic> {
        for (index, argument) in arguments.iter().enumerate() {
            let Argument::Array(view) = argument else { continue };
            let fault = if !view.is_writable() && self.written.contains(&index) {
                "is read-only, and the program writes to it".into()
            } else if !is_aligned(view) {
                format!("is not aligned to the {} bytes of its elements", view.dtype().bytes())
            } else {
                continue;
            };
            let parameter = &self.signature.parameters[index];
            return Err(Diagnostic::new("E0407", format!("`{}` {fault}", parameter.name))
                .with_label(parameter.span, "declared here"));
        }
        Ok(())
    }
}

fn is_aligned(view: &View<'_>) -> bool {
    let steps = view.axes().iter().filter(|axis| axis.length() > 1);
    let offsets = steps.fold(view.as_ptr().addr(), |bits, axis| bits | axis.stride.unsigned_abs());
    offsets & (view.dtype().bytes() - 1) == 0 || view.axes().iter().any(|axis| axis.length() == 0)
}
