//! The options that change the generated code, which several commands share.

use clap::ValueEnum;
use itir::{Diagnostic, Program};
use itir_infer::Typed;
use itir_lowering::{Inlined, Schedule, Target};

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
    pub(crate) fn temporaries(&self) -> itir_lowering::Temporaries {
        match self.temporaries {
            Temporaries::Auto => itir_lowering::Temporaries::Auto,
            Temporaries::None => itir_lowering::Temporaries::None,
            Temporaries::All => itir_lowering::Temporaries::All,
        }
    }

    pub(crate) fn inline(&self, typed: &Typed, program: &Program) -> Result<Inlined, Diagnostic> {
        let inline =
            if self.checked { itir_lowering::inline_checked } else { itir_lowering::inline };
        inline(typed, program)
    }
}

/// For the commands that have no arrays to take the layout from.
#[derive(clap::Args)]
pub(crate) struct Scheduling {
    #[command(flatten)]
    pub(crate) tuning: Tuning,
    /// How the caller's arrays lie in memory
    #[arg(long, value_enum, default_value_t)]
    layout: Layout,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Layout {
    /// The fastest: levels, or else the last dimension, are contiguous; for CUDA, the first axis
    #[default]
    Preferred,
    /// The first axis is contiguous, as in Fortran
    ColumnMajor,
    /// Any strides
    Any,
}

impl Scheduling {
    pub(crate) fn schedule(
        &self,
        typed: &Typed,
        program: &Program,
        target: Target,
    ) -> Result<Schedule, Diagnostic> {
        let Scheduling { tuning, layout } = self;
        let inlined = tuning.inline(typed, program)?;
        let layout = match layout {
            Layout::Preferred if target == Target::Cuda => {
                itir_lowering::Layout::column_major(&inlined)
            }
            Layout::Preferred => itir_lowering::Layout::preferred(&inlined),
            Layout::ColumnMajor => itir_lowering::Layout::column_major(&inlined),
            Layout::Any => itir_lowering::Layout::any(&inlined),
        };
        let options = itir_lowering::Options::default()
            .with_target(target)
            .with_machine(itir_driver::machine()?)
            .with_temporaries(tuning.temporaries())
            .with_strict_fp(tuning.strict_fp);
        itir_lowering::lower(&inlined, &options, &layout)
    }
}
