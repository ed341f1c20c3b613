//! From a FILE on the command line to a typed program.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itir::{Diagnostic, Program};
use itir_driver::SourceFile;
use itir_infer::Typed;

use crate::console::{self, Failure, Outcome};

pub(crate) fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

pub(crate) fn open(path: &Path) -> Result<SourceFile, Diagnostic> {
    if is_stdin(path) {
        SourceFile::read("<stdin>", std::io::stdin())
    } else {
        SourceFile::open(path)
    }
}

/// The arguments that choose a program.
#[derive(clap::Args)]
pub(crate) struct Selection {
    /// ITIR text (.itir, or - for standard input), ITIR JSON (.json) or the stencil language (.py)
    file: PathBuf,
    /// The program, if the file holds several
    #[arg(long, value_name = "NAME")]
    pub(crate) entry: Option<String>,
}

impl Selection {
    pub(crate) fn typed(&self) -> Outcome<Typed> {
        let file = open(&self.file)?;
        let module = file.module().map_err(|errors| console::report(&errors, &[file.source()]))?;
        let module = Arc::new(module);
        itir_infer::infer(module.clone())
            .map_err(|errors| console::report(&errors, module.sources()))
    }

    /// Does `work` on the chosen program, and reports its error against the program's sources.
    pub(crate) fn with_program<T>(
        &self,
        typed: &Typed,
        work: impl FnOnce(&Program) -> Result<T, Diagnostic>,
    ) -> Outcome<T> {
        let report = |error| console::report(&[error], typed.module().sources());
        let program = typed.entry(self.entry.as_deref()).map_err(|error| {
            let failure = report(error);
            if typed.module().programs.is_empty() { failure } else { Failure::Usage }
        })?;
        work(program).map_err(report)
    }
}
