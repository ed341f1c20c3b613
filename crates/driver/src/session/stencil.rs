//! Checks files in the stencil language, and reports in its own terms.
//!
//! A routine is typed anew for each call, so there is no type to keep, and a file is checked whole.

use std::ops::RangeInclusive;
use std::sync::{Arc, OnceLock};

use itir::{Diagnostic, Span};
use itir_gtscript::Names;
use itir_infer::NodeType;
use itir_lowering::routine::{self, Report};
use rustc_hash::FxHashSet;

use super::nodes::{Position, innermost};
use super::{Findings, Types, Verdict, timed};
use crate::SourceFile;

/// The most characters of an expression that a row quotes.
const QUOTED: usize = 60;

pub(super) fn check(file: &SourceFile) -> Verdict {
    let ((reports, errors), inferring) = timed(|| analyse(file));
    let sources = vec![file.source()];
    let size = reports.iter().map(|report| report.types.len()).sum();
    let warnings = reports.iter().flat_map(|report| report.warnings.clone()).collect();
    let routines = Routines { text: file.text().into(), reports, names: OnceLock::new() };
    let (report, diagnostics) = if errors.is_empty() {
        (routines.report(false), warnings)
    } else {
        (String::new(), errors)
    };
    let findings = Findings { report, diagnostics, ..Findings::default() };
    let types = Types::Routines(routines);
    Verdict { findings, sources, size, inferring, types, ..Verdict::default() }
}

/// The reports of the routines that could be read, and the errors of [`SourceFile::library`].
fn analyse(file: &SourceFile) -> (Vec<Report>, Vec<Diagnostic>) {
    let (library, refusals) = itir_gtscript::parse_partly(file.name(), file.text());
    let (reports, errors) = routine::analyse(&library);
    if !refusals.is_empty() {
        // The other errors may only follow from what was left out.
        (reports, refusals)
    } else if reports.is_empty() && errors.is_empty() {
        (reports, file.library().err().unwrap_or_default())
    } else {
        (reports, errors)
    }
}

pub(super) struct Routines {
    text: Arc<str>,
    reports: Vec<Report>,
    /// Only an editor asks for them.
    names: OnceLock<Names>,
}

impl Routines {
    /// Whether any routine could be read. Names are found even if none could.
    pub(super) fn has_types(&self) -> bool {
        !self.reports.is_empty()
    }

    /// The signatures and the locals, and with `all` the type of each expression.
    pub(super) fn report(&self, all: bool) -> String {
        let (mut text, lines) = (String::new(), self.lines(all));
        for report in &self.reports {
            text += &signature(report);
            text.extend(report.locals.iter().map(|(name, ty)| format!("    {name}: {ty}\n")));
            for (span, ty) in report.types.iter().filter(|_| all) {
                let place = format!("{}:{}", span.start.0, span.start.1);
                text += &format!("{place:<8}{} :: {ty}\n", quote(&lines, *span));
            }
        }
        text
    }

    pub(super) fn rows(&self, all: bool) -> Vec<NodeType> {
        let (mut rows, lines) = (Vec::new(), self.lines(all));
        for Report { name, span, signature, types, .. } in &self.reports {
            rows.push(NodeType::new("definition", name.to_string(), 0, *span, signature.clone()));
            rows.extend(types.iter().filter(|_| all).map(|(span, ty)| {
                NodeType::new("expression", quote(&lines, *span), 1, Some(*span), ty.clone())
            }));
        }
        rows
    }

    pub(super) fn type_at(&self, position: Position) -> Option<(Span, String)> {
        if let Some((name, defined)) = self.name_at(position)
            && let Some(routine) = self.reports.iter().find(|report| report.span == Some(defined))
        {
            return Some((name, signature(routine).trim_end().into()));
        }
        innermost(self.types(), position).map(|(span, ty)| (span, ty.clone()))
    }

    pub(super) fn inferred_types(&self, lines: RangeInclusive<u32>) -> Vec<(Span, String)> {
        let names = self.names().unannotated.iter();
        let names: FxHashSet<&Span> = names.filter(|span| lines.contains(&span.end.0)).collect();
        let known = self.types().filter(|(span, ty)| names.contains(span) && *ty != "_");
        known.map(|(span, ty)| (span, ty.clone())).collect()
    }

    pub(super) fn definition_at(&self, position: Position) -> Option<Span> {
        self.name_at(position).map(|(_, defined)| defined)
    }

    fn name_at(&self, position: Position) -> Option<(Span, Span)> {
        innermost(self.names().uses.iter().copied(), position)
    }

    fn names(&self) -> &Names {
        self.names.get_or_init(|| Names::of(&self.text))
    }

    fn types(&self) -> impl Iterator<Item = (Span, &String)> {
        self.reports.iter().flat_map(|report| &report.types).map(|(span, ty)| (*span, ty))
    }

    /// The lines to [`quote`] from, if they are `needed`.
    fn lines(&self, needed: bool) -> Vec<Vec<char>> {
        let lines = self.text.trim_start_matches('\u{feff}').lines().take_while(|_| needed);
        lines.map(|line| line.chars().collect()).collect()
    }
}

fn signature(Report { name, signature, by_default, .. }: &Report) -> String {
    let by_default = by_default.as_ref().map(|signature| format!("  by default {signature}\n"));
    format!("{name}{signature}\n{}", by_default.unwrap_or_default())
}

/// The text of a span, cut short if it is long or has several lines.
fn quote(lines: &[Vec<char>], Span { start, end, .. }: Span) -> String {
    let line = lines.get(start.0 as usize - 1).map_or(&[][..], Vec::as_slice);
    let rest = line.get(start.1 as usize - 1..).unwrap_or_default();
    let length = if end.0 == start.0 { (end.1 - start.1) as usize } else { usize::MAX };
    let more = (length > QUOTED).then_some(&'…');
    rest.iter().take(length.min(QUOTED)).chain(more).collect()
}
