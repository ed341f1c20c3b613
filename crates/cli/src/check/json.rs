//! The line that `itir-check --format json` prints for a file. Tools depend on its keys.

use std::path::Path;

use itir::{Diagnostic, Source, Span};
use itir_driver::Verdict;
use itir_infer::{Node, NodeType, ty};
use serde::Serialize;

pub(super) fn line(path: &Path, verdict: &Verdict, all_nodes: bool) -> String {
    let Verdict { findings, sources, .. } = verdict;
    let (items, nodes) = (verdict.rows(false), all_nodes.then(|| verdict.rows(true)).flatten());
    let [types, nodes] = [&items, &nodes]
        .map(|rows| Some(rows.as_ref()?.iter().map(|row| Type::new(row, sources)).collect()));
    let line = Line {
        file: &path.to_string_lossy(),
        ok: verdict.is_ok(),
        diagnostics: findings.diagnostics.iter().map(|error| Error::new(error, sources)).collect(),
        report: if verdict.is_ok() { &findings.report } else { "" },
        types,
        nodes,
        retyped: verdict.is_incremental().then_some(&findings.retyped),
        size: verdict.size,
        seconds: Seconds {
            read: verdict.reading.as_secs_f64(),
            infer: verdict.inferring.as_secs_f64(),
            review: verdict.reviewing.as_secs_f64(),
        },
    };
    serde_json::to_string(&line).expect("strings and finite numbers serialise")
}

#[derive(Serialize)]
struct Line<'a> {
    file: &'a str,
    ok: bool,
    diagnostics: Vec<Error<'a>>,
    report: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    types: Option<Vec<Type<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    nodes: Option<Vec<Type<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    retyped: Option<&'a [String]>,
    size: usize,
    seconds: Seconds,
}

#[derive(Serialize)]
struct Seconds {
    read: f64,
    infer: f64,
    review: f64,
}

#[derive(Serialize)]
struct Error<'a> {
    code: &'a str,
    severity: &'a str,
    message: &'a str,
    #[serde(flatten)]
    place: Place<'a>,
    labels: Vec<Label<'a>>,
    help: Option<&'a str>,
}

#[derive(Serialize)]
struct Label<'a> {
    message: &'a str,
    #[serde(flatten)]
    place: Place<'a>,
}

impl<'a> Error<'a> {
    fn new(error: &'a Diagnostic, sources: &'a [Source]) -> Self {
        let label = |label: &'a itir::Label| Label {
            message: &label.message,
            place: Place::new(Some(label.span), sources),
        };
        Error {
            code: error.code,
            severity: error.severity().name(),
            message: &error.message,
            place: Place::new(error.span(), sources),
            labels: error.labels.iter().map(label).collect(),
            help: error.help.as_deref(),
        }
    }
}

#[derive(Serialize)]
struct Type<'a> {
    kind: &'a str,
    label: &'a str,
    #[serde(rename = "type")]
    ty: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<&'a ty::Type>,
    /// Its index among the `nodes` of the module's JSON.
    #[serde(skip_serializing_if = "Option::is_none")]
    node: Option<usize>,
    /// Its index among the `symbols`.
    #[serde(skip_serializing_if = "Option::is_none")]
    symbol: Option<usize>,
    depth: usize,
    #[serde(flatten)]
    place: Place<'a>,
}

impl<'a> Type<'a> {
    fn new(row: &'a NodeType, sources: &'a [Source]) -> Self {
        let (node, symbol) = match row.node {
            Some(Node::Expr(id)) => (Some(id.index()), None),
            Some(Node::Symbol(id)) => (None, Some(id.index())),
            None => (None, None),
        };
        Type {
            kind: row.kind,
            label: &row.label,
            ty: &row.ty,
            data: row.data.as_ref(),
            node,
            symbol,
            depth: row.depth,
            place: Place::new(row.span, sources),
        }
    }
}

/// All `null` where there is no span.
#[derive(Serialize)]
struct Place<'a> {
    source: Option<&'a str>,
    line: Option<u32>,
    column: Option<u32>,
    end_line: Option<u32>,
    end_column: Option<u32>,
}

impl<'a> Place<'a> {
    fn new(span: Option<Span>, sources: &'a [Source]) -> Self {
        let source = span.and_then(|span| sources.get(span.source.index()));
        let (line, column) = span.map(|span| span.start).unzip();
        let (end_line, end_column) = span.map(|span| span.end).unzip();
        Place {
            source: source.map(|source| source.name.as_str()),
            line,
            column,
            end_line,
            end_column,
        }
    }
}
