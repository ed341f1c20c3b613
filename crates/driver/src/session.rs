//! Checks files. `itir-check`, with or without `--watch`, and the language server all come here.

mod incremental;
mod nodes;
mod stencil;

use std::sync::Arc;
use std::time::{Duration, Instant};

use itir::{Diagnostic, Module, Source};
use itir_infer::parts::{self, Key};
use itir_infer::{Analysis, NodeType};
use itir_lowering::passes;

use self::incremental::{Memory, TypedPart};
use self::stencil::Routines;
use crate::{Language, SourceFile};

/// Checks the successive versions of one file, and retypes only what an edit can have changed: the
/// edited definition, and its users if its type is another. Moving text changes nothing.
///
/// ```
/// let mut session = itir_driver::Session::default();
/// let mut retyped = |text| session.check(&itir::text::parse("", text).unwrap()).retyped;
/// assert_eq!(retyped("f = λ(x) → x + 1; g = λ(x) → f(x);"), ["f", "g"]);
/// assert_eq!(retyped("f = λ(x) → x + 2; g = λ(x) → f(x);"), ["f"]);
/// ```
///
/// Some findings need more than the types of the definitions used: an error points into them, and a
/// program is compiled with them. So the items that have errors, or else those that the edit
/// affects, are then [reviewed](Findings::reviewed) together with all that they use.
pub struct Session {
    /// `None` in a session that sees a single version.
    memory: Option<Memory>,
}

/// What a [`Session`] found in one version of its file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Findings {
    /// If there are no errors, the same as [`Typed::report`](itir_infer::Typed::report).
    pub report: String,
    /// The errors and warnings, with their places in this version.
    pub diagnostics: Vec<Diagnostic>,
    /// The definitions and programs that were typed again, each after those that it uses.
    pub retyped: Vec<String>,
    /// The definitions and programs that were analysed together with all that they use.
    pub reviewed: Vec<String>,
}

/// [`Findings`], with the types of single nodes and what it took to find them.
#[derive(Default)]
#[non_exhaustive]
pub struct Verdict {
    /// The report and the diagnostics.
    pub findings: Findings,
    /// The files that the diagnostics point into.
    pub sources: Vec<Source>,
    /// The number of expressions.
    pub size: usize,
    /// The time to parse the file.
    pub reading: Duration,
    /// The time to type it.
    pub inferring: Duration,
    /// The time to explain its errors, or to look for further faults.
    pub reviewing: Duration,
    types: Types,
}

#[derive(Default)]
enum Types {
    /// The file could not be read.
    #[default]
    None,
    Whole(Analysis),
    Parts(Arc<Module>, Vec<TypedPart>),
    Routines(Routines),
}

impl Default for Session {
    fn default() -> Self {
        Session { memory: Some(Memory::default()) }
    }
}

impl Session {
    /// A session that keeps nothing for a next version. It finds the same, and sooner, since it
    /// types a module in one piece.
    pub fn once() -> Self {
        Session { memory: None }
    }

    /// Checks the newest version of a module.
    pub fn check(&mut self, module: &Module) -> Findings {
        self.check_module(module.clone()).findings
    }

    /// Checks the newest version of the file, in the language that its name gives.
    ///
    /// ```
    /// use itir_driver::{Session, SourceFile};
    ///
    /// let file = SourceFile::new("half.itir", "λ(x) → x / float32(2)");
    /// let verdict = Session::default().check_file(&file);
    /// assert_eq!(verdict.type_at((1, 3)).unwrap().1, "x :: float32");
    /// ```
    pub fn check_file(&mut self, file: &SourceFile) -> Verdict {
        if file.language() == Language::Stencil {
            return stencil::check(file);
        }
        let (module, reading) = timed(|| file.module());
        match module {
            Ok(module) => Verdict { reading, ..self.check_module(module) },
            Err(errors) => Verdict { reading, ..Verdict::refusal(errors, vec![file.source()]) },
        }
    }

    /// As [`check_file`](Self::check_file), for a module that a frontend has made.
    pub fn check_module(&mut self, module: impl Into<Arc<Module>>) -> Verdict {
        let module = module.into();
        let start = Instant::now();
        // A module with recursive or repeated definitions has no parts.
        let verdict = match self.memory.as_mut().map(|memory| (memory, parts::split(&module))) {
            Some((memory, Ok(parts))) => memory.check(&module, parts, start),
            _ => whole(&module),
        };
        Verdict { sources: module.sources().into(), size: module.expr_ids().len(), ..verdict }
    }
}

fn whole(module: &Arc<Module>) -> Verdict {
    let (analysis, inferring) = timed(|| itir_infer::analyse(module.clone()));
    let analysis = match analysis {
        Ok(analysis) => analysis,
        Err(error) => return Verdict::refusal(vec![error], Vec::new()),
    };
    let (diagnostics, reviewing) = timed(|| review(&analysis));
    let findings = Findings { report: analysis.report(), diagnostics, ..Findings::default() };
    Verdict { findings, inferring, reviewing, types: Types::Whole(analysis), ..Verdict::default() }
}

/// All that there is to say of some parts of a module, among which are all that those use.
fn review_parts(module: &Arc<Module>, wanted: &dyn Fn(&Key) -> bool) -> Vec<Diagnostic> {
    parts::analyse_only(module.clone(), wanted).map_or_else(|error| vec![error], |it| review(&it))
}

fn review(analysis: &Analysis) -> Vec<Diagnostic> {
    analysis.typed().map_or_else(|errors| errors, |typed| passes::check(&typed))
}

fn timed<R>(work: impl FnOnce() -> R) -> (R, Duration) {
    let start = Instant::now();
    (work(), start.elapsed())
}

impl Verdict {
    /// That of a file that has no types.
    pub fn refusal(diagnostics: Vec<Diagnostic>, sources: Vec<Source>) -> Self {
        let findings = Findings { diagnostics, ..Findings::default() };
        Verdict { findings, sources, ..Verdict::default() }
    }

    /// Whether there are no errors. There may be warnings.
    pub fn is_ok(&self) -> bool {
        !self.findings.diagnostics.iter().any(Diagnostic::is_error)
    }

    /// Whether the file is a module of GT4Py, which only `python -m itir check` can check.
    pub fn is_module_of_gt4py(&self) -> bool {
        self.findings.diagnostics.iter().any(|error| error.code == itir_gtscript::MODULE_OF_GT4PY)
    }

    /// Whether the session used its memory, so that [`Findings::retyped`] tells what it did.
    pub fn is_incremental(&self) -> bool {
        matches!(self.types, Types::Parts(..))
    }

    /// The type of each definition, program or routine; with `all`, also that of each node.
    ///
    /// `None` if the file has no types, or if it was [typed in parts](Self::is_incremental).
    pub fn rows(&self, all: bool) -> Option<Vec<NodeType>> {
        match &self.types {
            Types::Whole(analysis) => Some(if all { analysis.nodes() } else { analysis.items() }),
            Types::Routines(routines) => routines.has_types().then(|| routines.rows(all)),
            Types::None | Types::Parts(..) => None,
        }
    }

    /// The [rows](Self::rows) of all nodes as text.
    pub fn annotated(&self) -> Option<String> {
        match &self.types {
            Types::Whole(analysis) => Some(analysis.annotated()),
            Types::Routines(routines) => routines.has_types().then(|| routines.report(true)),
            Types::None | Types::Parts(..) => None,
        }
    }
}

#[cfg(test)]
mod tests;
