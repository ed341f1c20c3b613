//! Text, JSON, the builder and rendered diagnostics.

mod build;
mod format;
mod json;
mod parse;
mod render;
mod rewrite;
mod round_trip;
mod shape;

use itir::{Diagnostic, Module};

#[track_caller]
fn parsed(text: &str) -> Module {
    itir::text::parse("test.itir", text).unwrap_or_else(|errors| panic!("{errors:#?} in\n{text}"))
}

/// Each error as `code line:column`.
fn places(errors: &[Diagnostic]) -> Vec<String> {
    let place = |error: &Diagnostic| {
        let (line, column) = error.labels[0].span.start;
        format!("{} {line}:{column}", error.code)
    };
    errors.iter().map(place).collect()
}
