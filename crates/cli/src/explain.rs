//! `itir explain`: what the schedule of a program does, and why.

use std::path::PathBuf;

use itir_lowering::Target;

use crate::console::{self, Outcome};
use crate::files;
use crate::given::Given;
use crate::source::Selection;
use crate::tuning::Scheduling;

/// Says what is inlined, buffered or stored and why, with halos, bytes and operations
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  itir explain diffusion.itir
  itir explain diffusion.itir --temporaries all --picture dataflow.svg")]
pub(crate) struct Arguments {
    #[command(flatten)]
    selection: Selection,
    /// Also draws the dataflow with its loops
    #[arg(long, value_name = "PATH.svg")]
    picture: Option<PathBuf>,
    #[command(flatten)]
    scheduling: Scheduling,
}

pub(crate) fn explain(Arguments { selection, picture, scheduling }: &Arguments) -> Outcome {
    let given = Given::new([&selection.file])?;
    let typed = selection.typed(scheduling.tuning.checked)?;
    let schedule = selection
        .with_program(&typed, |program| scheduling.schedule(&typed, program, Target::Cpu))?;
    let explanation = schedule.explain();
    if let Some(path) = picture {
        files::write(path, &explanation.to_svg(), &given)?;
    }
    console::print(&explanation.to_string())
}
