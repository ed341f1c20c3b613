//! From a FILE on the command line to a typed program.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itir::{Diagnostic, Program};
use itir_driver::{Language, SourceFile};
use itir_infer::Typed;
use itir_lowering::routine::{self, Pure, Routine, Specialisation, Type};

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
    pub(crate) file: PathBuf,
    /// The program, if the file holds several
    #[arg(long, value_name = "NAME")]
    pub(crate) entry: Option<String>,
}

impl Selection {
    pub(crate) fn typed(&self, checked: bool) -> Outcome<Typed> {
        Ok(self.specialised(checked, |_| Ok(Vec::new()))?.0)
    }

    /// In the stencil language, the program is that of the entry for the argument types `given`.
    pub(crate) fn specialised(
        &self,
        checked: bool,
        given: impl FnOnce(&Routine) -> Result<Vec<Option<Type>>, Diagnostic>,
    ) -> Outcome<(Typed, Option<Pure>)> {
        let file = open(&self.file)?;
        let report = |errors: Vec<Diagnostic>| console::report(&errors, &[file.source()]);
        let (module, pure) = if file.language() == Language::Stencil {
            let (library, _) = file.library().map_err(report)?;
            let entry = library.entry(self.entry.as_deref());
            let entry = entry.map_err(|error| report(vec![error]).max(Failure::Usage))?;
            let given = given(entry).map_err(|error| report(vec![error]))?;
            let mut specialisation = Specialisation::new(&given);
            specialisation.checked = checked;
            let pure =
                routine::purify_for(&library, &entry.name, &specialisation).map_err(report)?;
            (pure.module.clone(), Some(pure))
        } else {
            (file.module().map_err(report)?, None)
        };
        let module = Arc::new(module);
        let typed = itir_infer::infer(module.clone());
        Ok((typed.map_err(|errors| console::report(&errors, module.sources()))?, pure))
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
