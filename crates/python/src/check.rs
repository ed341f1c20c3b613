//! Reports for `python -m itir check`, whose places are lines of Python.

use itir::{Diagnostic, Span};
use itir_driver::Session;
use itir_infer::NodeType;
use pyo3::prelude::*;

use crate::error::boundary;
use crate::module::Module;
use crate::transcribe::Spans;

/// A file, then a line and a column for the start and for the end.
type Place = (String, u32, u32, u32, u32);
/// The kind and the type of a node.
type Row = (&'static str, String, Option<Place>);
/// A severity and a report.
type Rendered = (&'static str, String);

/// The types of a module's items or of all its nodes, and its errors and warnings, except for
/// those with the `skipped` codes.
#[pyfunction]
pub(crate) fn check(
    module: &Module,
    all_nodes: bool,
    skipped: Vec<String>,
) -> PyResult<(Vec<Row>, Vec<Rendered>)> {
    let sources = module.sources();
    let place = |Span { source, start, end, .. }| {
        (sources[source.index()].name.clone(), start.0, start.1, end.0, end.1)
    };
    let row = |NodeType { kind, ty, span, .. }| (kind, ty, span.map(place));
    let rendered = |found: &Diagnostic| (found.severity().name(), found.render(sources, false));
    boundary(sources, || {
        let verdict = Session::once().check_module(module.shared());
        let rows = verdict.rows(all_nodes).into_iter().flatten().map(row);
        let found = verdict.findings.diagnostics.iter();
        let found = found.filter(|one| !skipped.iter().any(|code| code == one.code));
        Ok((rows.collect(), found.map(rendered).collect()))
    })
}

/// The report of a finding that Python made, in the layout of our own. Its columns count bytes.
#[pyfunction]
pub(crate) fn render(
    py: Python<'_>,
    code: &str,
    message: &str,
    labels: Vec<(Place, String)>,
    help: Option<String>,
) -> PyResult<String> {
    let known = ["E0122", "E0600", "W0120"].into_iter().find(|known| *known == code);
    let (mut found, mut spans) =
        (Diagnostic::new(known.unwrap_or("E0599"), message), Spans::default());
    let mut files = itir::Module::default();
    for ((path, line, column, end_line, end_column), remark) in labels {
        let span =
            spans.between(py, &path, [(line, column), (end_line, end_column)], &mut files)?;
        found = found.with_label(Some(span), remark);
    }
    found.help = help;
    Ok(found.render(files.sources(), false))
}
