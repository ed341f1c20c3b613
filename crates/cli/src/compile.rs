//! `itir compile`: prints a program as it is after one of the passes.

use std::path::PathBuf;

use clap::ValueEnum;
use itir::{Diagnostic, Program};
use itir_infer::Typed;
use itir_lowering::Inlined;

use crate::console::{self, Outcome};
use crate::files;
use crate::source::{self, Selection};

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
    tuning: Tuning,
}

#[derive(Clone, Copy, ValueEnum)]
enum Emit {
    /// ITIR text, with routines as pure stencil functions
    Pure,
    /// ITIR text after inlining
    Inlined,
    /// ITIR JSON of the whole file
    Json,
}

/// The arguments that change the generated code.
#[derive(clap::Args)]
pub(crate) struct Tuning {
    /// Which intermediate fields are stored instead of recomputed
    #[arg(long, value_enum, default_value_t)]
    temporaries: Temporaries,
    /// Reports a read outside an array or at a missing neighbour if it reaches an output
    #[arg(long)]
    pub(crate) checked: bool,
    /// Gives the interpreter's floats bit for bit
    #[arg(long)]
    pub(crate) strict_fp: bool,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Temporaries {
    #[default]
    Auto,
    None,
    All,
}

impl Tuning {
    pub(crate) fn temporaries(&self) -> itir_driver::Temporaries {
        match self.temporaries {
            Temporaries::Auto => itir_driver::Temporaries::Auto,
            Temporaries::None => itir_driver::Temporaries::None,
            Temporaries::All => itir_driver::Temporaries::All,
        }
    }

    fn inline(&self, typed: &Typed, program: &Program) -> Result<Inlined, Diagnostic> {
        let inline =
            if self.checked { itir_lowering::inline_checked } else { itir_lowering::inline };
        inline(typed, program)
    }
}

pub(crate) fn compile(Arguments { selection, emit, output, tuning }: &Arguments) -> Outcome {
    let typed = selection.typed()?;
    let text = match emit {
        Emit::Pure if selection.entry.is_none() => itir::text::print(typed.module()),
        Emit::Json if selection.entry.is_none() => itir::json::write(typed.module()),
        _ => selection.with_program(&typed, |program| emitted(&typed, program, *emit, tuning))?,
    };
    match output.as_deref().filter(|path| !source::is_stdin(path)) {
        Some(path) => Ok(files::write(path, &text)?),
        None => console::print(&text),
    }
}

fn emitted(
    typed: &Typed,
    program: &Program,
    emit: Emit,
    tuning: &Tuning,
) -> Result<String, Diagnostic> {
    Ok(match emit {
        Emit::Pure => {
            let mut module = typed.module().clone();
            module.programs = vec![program.clone()];
            itir::text::print(&module)
        }
        Emit::Json => itir::json::write(typed.module()),
        Emit::Inlined => itir::text::print(&tuning.inline(typed, program)?.to_module()?),
    })
}
