//! `itir-check`: reports types and errors, once or after every edit.

mod folders;
mod json;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Parser, ValueEnum};
use itir::Diagnostic;
use itir_driver::{Session, Verdict};

use self::folders::Entry;
use crate::console::{self, Failure, Outcome};
use crate::given::Given;
use crate::source;

/// Reports the types in programs of GT4Py's Iterator IR, or explains why they have none.
///
/// The exit status is 1 if a program has errors, and 2 for wrong usage or an unreadable file.
#[derive(Parser)]
#[command(
    name = "itir-check",
    version,
    after_help = "\
Examples:
  itir-check diffusion.itir
  itir-check --all-nodes model.py
  itir-check --format json programs/
  echo '\\(it) -> *it + 1.0' | itir-check -"
)]
pub(crate) struct Arguments {
    /// ITIR text (.itir, or - for standard input), ITIR JSON (.json), the stencil language (.py),
    /// or a folder of such files
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Gives the type of every node, and not only of definitions and programs
    #[arg(long)]
    all_nodes: bool,
    /// Who the report is for
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Checks again whenever a file changes, retyping only what the change affects
    #[arg(long)]
    watch: bool,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum Format {
    /// Types on standard output, errors on standard error
    #[default]
    Human,
    /// One line of JSON for each file
    Json,
}

pub(crate) fn check(arguments: &Arguments) -> Outcome {
    let entries = folders::entries(&arguments.files);
    Given::new(entries.iter().map(|entry| &entry.path))?;
    if arguments.watch {
        return watch(arguments);
    }
    let mut reporter = Reporter::new(arguments);
    let mut checked = vec![false; arguments.files.len()];
    let work = |entry: &Entry| {
        let verdict = entry.judge(&mut Session::once())?;
        checked[entry.argument] = true;
        Some((entry.path.clone(), verdict))
    };
    let show = |judged: Option<(PathBuf, Verdict)>| {
        judged.map_or(Ok(()), |(path, verdict)| reporter.show(&path, &verdict))
    };
    let mut worst = console::batch(&entries, work, show).err();
    for (folder, _) in arguments.files.iter().zip(checked).filter(|(_, checked)| !checked) {
        let message =
            format!("{} has no file of ITIR or of the stencil language", folder.display());
        let verdict = Verdict::refusal(vec![Diagnostic::new("E0109", message)], Vec::new());
        worst = worst.max(reporter.show(folder, &verdict).err());
    }
    reporter.finish();
    worst.map_or(Ok(()), Err)
}

/// Polls, since the file systems of clusters send no notifications.
fn watch(arguments: &Arguments) -> Outcome {
    if arguments.files.iter().any(|path| source::is_stdin(path)) {
        return Err(console::usage("`--watch` needs files, and cannot watch standard input"));
    }
    // Only a session that types a module whole has rows for all nodes.
    let session = if arguments.all_nodes { Session::once } else { Session::default };
    let mut watched = HashMap::new();
    loop {
        let mut reporter = Reporter::new(arguments);
        for entry in folders::entries(&arguments.files) {
            let path = &entry.path;
            let (session, seen) = watched.entry(path.clone()).or_insert_with(|| (session(), None));
            let stamp =
                path.metadata().ok().map(|metadata| (metadata.modified().ok(), metadata.len()));
            if seen.replace(stamp) == Some(stamp) {
                continue;
            }
            let Some(verdict) = entry.judge(session) else { continue };
            if reporter.show(path, &verdict) == Err(Failure::ClosedPipe) {
                return Ok(());
            }
            if arguments.format == Format::Human && !verdict.is_module_of_gt4py() {
                console::remark(&status(path, &verdict));
            }
        }
        reporter.finish();
        std::thread::sleep(Duration::from_millis(100));
    }
}

struct Reporter<'a> {
    arguments: &'a Arguments,
    /// Whether each report comes after the name of its file.
    names_files: bool,
    /// A model has hundreds of these, and the error is the same for all.
    modules_of_gt4py: usize,
}

impl<'a> Reporter<'a> {
    fn new(arguments: &'a Arguments) -> Self {
        let names_files = arguments.files.len() > 1 || arguments.files[0].is_dir();
        Reporter { arguments, names_files, modules_of_gt4py: 0 }
    }

    fn show(&mut self, path: &Path, verdict: &Verdict) -> Outcome {
        let (all_nodes, diagnostics) = (self.arguments.all_nodes, &verdict.findings.diagnostics);
        let fault = (!verdict.is_ok()).then(|| Failure::of(diagnostics));
        if self.arguments.format == Format::Json {
            let printed = console::print(&(json::line(path, verdict, all_nodes) + "\n"));
            return fault.max(printed.err()).map_or(Ok(()), Err);
        }
        self.modules_of_gt4py += usize::from(verdict.is_module_of_gt4py());
        if !verdict.is_module_of_gt4py() || self.modules_of_gt4py == 1 {
            console::report(diagnostics, &verdict.sources);
        }
        fault.map_or(Ok(()), Err)?;
        let annotated = all_nodes.then(|| verdict.annotated()).flatten();
        let report = annotated.as_ref().unwrap_or(&verdict.findings.report);
        match self.names_files {
            true => console::print(&format!("# {}\n{report}", path.display())),
            false => console::print(report),
        }
    }

    fn finish(self) {
        if let count @ 2.. = self.modules_of_gt4py {
            console::remark(&format!("In all, {count} files are modules of GT4Py (E0121)."));
        }
    }
}

/// The line that ends each round of `--watch`.
fn status(path: &Path, verdict: &Verdict) -> String {
    let diagnostics = &verdict.findings.diagnostics;
    let errors = diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count();
    let counted = |count, noun| match count {
        0 => format!("no {noun}s"),
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    };
    let mut status = counted(errors, "error");
    if diagnostics.len() > errors {
        status += &format!(", {}", counted(diagnostics.len() - errors, "warning"));
    }
    status += &match &verdict.findings.retyped[..] {
        _ if !verdict.is_incremental() => String::new(),
        [] => ", retyped nothing".into(),
        names if names.len() > 8 => format!(", retyped {} items", names.len()),
        names => format!(", retyped {}", names.join(", ")),
    };
    format!("[{}: {status}; watching]", path.display())
}
