//! `itir fmt`: lays out ITIR text.

use std::path::{Path, PathBuf};

use itir::Diagnostic;
use itir_driver::{Language, SourceFile};

use crate::console::{self, Failure, Outcome};
use crate::given::Given;
use crate::{files, source};

/// Prints ITIR text in the standard layout, with its comments
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  itir fmt diffusion.itir
  itir fmt --write examples/*.itir
  itir fmt --check examples/*.itir")]
pub(crate) struct Arguments {
    /// ITIR text (.itir, or - for standard input), or ITIR JSON (.json) to print as text
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Replaces each file instead
    #[arg(long, short)]
    write: bool,
    /// Lists the files that would change, and fails if there are any
    #[arg(long, conflicts_with = "write")]
    check: bool,
}

pub(crate) fn fmt(arguments: &Arguments) -> Outcome {
    Given::new(&arguments.files)?;
    let work = |path: &PathBuf| {
        (path.clone(), source::open(path).map(|file| (formatted(&file, arguments), file)))
    };
    console::batch(&arguments.files, work, |(path, opened)| {
        let (text, file) = opened?;
        let Some(text) = text else {
            return Err(console::usage(&format!("{} is not ITIR text", file.name())));
        };
        let text = text.map_err(|errors| console::report(&errors, &[file.source()]))?;
        deliver(&path, &file, &text, arguments)
    })
}

/// `None` if the file is in a language that cannot be formatted in the way asked for.
fn formatted(file: &SourceFile, arguments: &Arguments) -> Option<Result<String, Vec<Diagnostic>>> {
    match file.language() {
        Language::Text => Some(itir::text::format(file.name(), file.text())),
        Language::Json if !arguments.write && !arguments.check => {
            Some(file.module().map(|module| itir::text::print(&module)))
        }
        _ => None,
    }
}

fn deliver(path: &Path, file: &SourceFile, text: &str, arguments: &Arguments) -> Outcome {
    let in_place = arguments.write && !source::is_stdin(path);
    if !in_place && !arguments.check {
        console::print(text)
    } else if text == file.text() {
        Ok(())
    } else if in_place {
        Ok(files::rewrite(path, text)?)
    } else {
        let listed = console::print(&format!("{}\n", file.name()));
        Err(listed.err().map_or(Failure::Fault, |failure| failure.max(Failure::Fault)))
    }
}
