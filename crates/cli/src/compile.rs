//! `itir compile`: prints a program as it is after one of the passes.

use std::path::PathBuf;

use clap::ValueEnum;
use itir::{Diagnostic, Program, Report};
use itir_infer::Typed;
use itir_lowering::{Target, passes};

use crate::console::{self, Outcome};
use crate::files;
use crate::given::Given;
use crate::source::{self, Selection};
use crate::tuning::Scheduling;

/// Prints a program as ITIR after a pass, as JSON or as C++
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  itir compile diffusion.itir --emit cpp -o diffusion.cpp
  itir compile diffusion.itir --emit header -o diffusion.h
  itir compile model.py --entry step --emit inlined | itir-check -")]
pub(crate) struct Arguments {
    #[command(flatten)]
    selection: Selection,
    /// What to print
    #[arg(long, value_enum)]
    emit: Emit,
    /// Writes to this file instead of standard output
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    #[command(flatten)]
    scheduling: Scheduling,
}

#[derive(Clone, Copy, ValueEnum)]
enum Emit {
    /// ITIR text, with routines as pure stencil functions
    Pure,
    /// ITIR text after inlining
    Inlined,
    /// ITIR text after the extraction of temporaries
    Temporaries,
    /// ITIR JSON of the whole file
    Json,
    /// The low-level IR, from which C++ is printed
    Lir,
    /// Self-contained C++
    Cpp,
    /// The C header of its entry point
    Header,
    /// Self-contained CUDA C++ (experimental)
    Cuda,
    /// The C header of its entry point
    CudaHeader,
}

pub(crate) fn compile(Arguments { selection, emit, output, scheduling }: &Arguments) -> Outcome {
    let given = Given::new([&selection.file])?;
    let typed = selection.typed(scheduling.tuning.checked)?;
    let text = match emit {
        Emit::Pure if selection.entry.is_none() => itir::text::print(typed.module()),
        Emit::Json if selection.entry.is_none() => itir::json::write(typed.module()),
        Emit::Inlined | Emit::Temporaries if let Some(generic) = generic(&typed, selection)? => {
            let result = match emit {
                Emit::Inlined => passes::inline(&generic),
                _ => passes::extract_temporaries(&generic, &scheduling.tuning.temporaries()),
            };
            let report = |report: Report| console::report(&report.diagnostics, &report.sources);
            result.map_err(report)?.module().to_string()
        }
        _ => {
            selection.with_program(&typed, |program| emitted(&typed, program, *emit, scheduling))?
        }
    };
    match output.as_deref().filter(|path| !source::is_stdin(path)) {
        Some(path) => Ok(files::write(path, &text, &given)?),
        None => console::print(&text),
    }
}

/// The module with only the chosen program, unless that has all the types that it needs to run.
fn generic(typed: &Typed, selection: &Selection) -> Outcome<Option<Typed>> {
    if typed.module().programs.is_empty() && selection.entry.is_none() {
        return Ok(Some(typed.clone()));
    }
    selection.with_program(typed, |program| {
        if typed.signature(program).is_ok() {
            return Ok(None);
        }
        let mut module = typed.module().clone();
        module.programs = vec![program.clone()];
        itir_infer::infer(module).map(Some).map_err(|mut errors| errors.swap_remove(0))
    })
}

fn emitted(
    typed: &Typed,
    program: &Program,
    emit: Emit,
    scheduling: &Scheduling,
) -> Result<String, Diagnostic> {
    let tuning = &scheduling.tuning;
    Ok(match emit {
        Emit::Pure => {
            let mut module = typed.module().clone();
            module.programs = vec![program.clone()];
            itir::text::print(&module)
        }
        Emit::Json => itir::json::write(typed.module()),
        Emit::Inlined => itir::text::print(&tuning.inline(typed, program)?.to_module()?),
        Emit::Temporaries => {
            let inlined = tuning.inline(typed, program)?;
            let extracted = itir_lowering::extract_temporaries(&inlined, &tuning.temporaries())?;
            itir::text::print(&extracted.to_module()?)
        }
        Emit::Lir => scheduling.schedule(typed, program, Target::Cpu)?.lir().to_string(),
        Emit::Cpp => itir_codegen_cpp::source(&scheduling.schedule(typed, program, Target::Cpu)?),
        Emit::Cuda => {
            itir_codegen_cpp::source(&scheduling.schedule(typed, program, Target::Cuda)?)
        }
        Emit::CudaHeader => {
            itir_codegen_cpp::header(&scheduling.schedule(typed, program, Target::Cuda)?)
        }
        Emit::Header => {
            itir_codegen_cpp::header(&scheduling.schedule(typed, program, Target::Cpu)?)
        }
    })
}
