//! `itir-check`: reports types and errors, once or after every edit.

mod json;
mod stencil;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use clap::{Parser, ValueEnum};
use itir::{Diagnostic, Module, Source};
use itir_driver::{Language, Session};
use itir_infer::NodeType;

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
  itir-check --format json programs/*.itir
  echo '\\(it) -> *it + 1.0' | itir-check -"
)]
pub(crate) struct Arguments {
    /// ITIR text (.itir, or - for standard input), ITIR JSON (.json) or the stencil language (.py)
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

/// All that is known of one file.
#[derive(Default)]
struct Verdict {
    file: String,
    sources: Vec<Source>,
    diagnostics: Vec<Diagnostic>,
    report: String,
    /// For JSON, unless a session did the checking.
    types: Option<Vec<NodeType>>,
    /// For JSON with `--all-nodes`.
    nodes: Option<Vec<NodeType>>,
    /// If a session did the checking.
    retyped: Option<Vec<String>>,
    size: usize,
    reading: Duration,
    inferring: Duration,
}

pub(crate) fn check(arguments: &Arguments) -> Outcome {
    Given::new(&arguments.files)?;
    if arguments.watch {
        return watch(arguments);
    }
    console::batch(
        &arguments.files,
        |path| arguments.judge(path, None),
        |verdict| arguments.show(&verdict),
    )
}

/// Polls, since the file systems of clusters send no notifications.
fn watch(arguments: &Arguments) -> Outcome {
    if arguments.files.iter().any(|path| source::is_stdin(path)) {
        return Err(console::usage("`--watch` needs files, and cannot watch standard input"));
    }
    let mut watched: Vec<_> =
        arguments.files.iter().map(|path| (path, Session::default(), None)).collect();
    loop {
        for (path, session, seen) in &mut watched {
            let stamp =
                path.metadata().ok().map(|metadata| (metadata.modified().ok(), metadata.len()));
            if seen.replace(stamp) == Some(stamp) {
                continue;
            }
            // A session remembers no types of single nodes.
            let verdict = arguments.judge(path, Some(session).filter(|_| !arguments.all_nodes));
            if arguments.show(&verdict) == Err(Failure::ClosedPipe) {
                return Ok(());
            }
            if arguments.format == Format::Human {
                console::remark(&verdict.status());
            }
        }
        std::thread::sleep(Duration::from_millis(100));
    }
}

impl Arguments {
    fn judge(&self, path: &Path, session: Option<&mut Session>) -> Verdict {
        let mut verdict = Verdict { file: path.display().to_string(), ..Verdict::default() };
        let start = Instant::now();
        let file = source::open(path);
        if let Ok(file) = &file
            && file.language() == Language::Stencil
        {
            return stencil::judge(file, self.all_nodes, self.format);
        }
        let module = file
            .map_err(|error| vec![error])
            .and_then(|file| file.module().inspect_err(|_| verdict.sources = vec![file.source()]));
        verdict.reading = start.elapsed();
        match module {
            Ok(module) => self.infer(module, session, &mut verdict),
            Err(errors) => verdict.diagnostics = errors,
        }
        verdict
    }

    fn infer(&self, module: Module, session: Option<&mut Session>, verdict: &mut Verdict) {
        verdict.sources = module.sources().into();
        verdict.size = module.expr_ids().len();
        let start = Instant::now();
        if let Some(session) = session {
            let findings = session.check(&module);
            verdict.inferring = start.elapsed();
            verdict.retyped = Some(findings.retyped);
            verdict.diagnostics = findings.diagnostics;
            verdict.report =
                if verdict.diagnostics.is_empty() { findings.report } else { String::new() };
            return;
        }
        let typed = itir_infer::infer(Arc::new(module));
        verdict.inferring = start.elapsed();
        match (typed, self.format) {
            (Err(errors), _) => verdict.diagnostics = errors,
            (Ok(typed), Format::Human) if self.all_nodes => verdict.report = typed.annotated(),
            (Ok(typed), Format::Human) => verdict.report = typed.report(),
            (Ok(typed), Format::Json) => {
                verdict.report = typed.report();
                verdict.types = Some(typed.items());
                verdict.nodes = self.all_nodes.then(|| typed.nodes());
            }
        }
    }

    fn show(&self, verdict: &Verdict) -> Outcome {
        let Verdict { file, diagnostics, sources, report, .. } = verdict;
        match self.format {
            Format::Json => {
                let printed = console::print(&(json::line(verdict) + "\n"));
                let fault = (!diagnostics.is_empty()).then(|| Failure::of(diagnostics));
                fault.max(printed.err()).map_or(Ok(()), Err)
            }
            Format::Human if !diagnostics.is_empty() => Err(console::report(diagnostics, sources)),
            Format::Human if self.files.len() > 1 => console::print(&format!("# {file}\n{report}")),
            Format::Human => console::print(report),
        }
    }
}

impl Verdict {
    /// The line that ends each round of `--watch`.
    fn status(&self) -> String {
        let errors = match self.diagnostics.len() {
            0 => "no errors".into(),
            1 => "1 error".into(),
            count => format!("{count} errors"),
        };
        let retyped = match self.retyped.as_deref() {
            None => String::new(),
            Some([]) => ", retyped nothing".into(),
            Some(names) if names.len() > 8 => format!(", retyped {} items", names.len()),
            Some(names) => format!(", retyped {}", names.join(", ")),
        };
        format!("[{}: {errors}{retyped}; watching]", self.file)
    }
}
