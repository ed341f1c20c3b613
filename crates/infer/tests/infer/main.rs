//! Tests of type inference, through its public interface.

mod arrays;
mod equations;
mod errors;
mod generated;
mod growth;
mod laws;
mod manual;
mod parts;
mod programs;
mod types;
mod warnings;

use itir::{Diagnostic, Module};
use itir_infer::Typed;

/// What the tests' sources may use. It takes one line.
const GRID: &str = "connectivity V2E: Vertex -> Edge [6, skip]; connectivity E2V: Edge -> Vertex [2]; \
    connectivity V2V: Vertex -> Vertex [6]; dimension I: horizontal; offset Koff: K;\n";

fn parse(source: &str) -> Module {
    itir::text::parse("test.itir", &format!("{GRID}{source}"))
        .unwrap_or_else(|errors| panic!("{errors:?}"))
}

#[track_caller]
fn typed(source: &str) -> Typed {
    itir_infer::infer(parse(source)).unwrap_or_else(|errors| panic!("{source:.300}\n{errors:?}"))
}

#[track_caller]
fn errors(source: &str) -> Vec<Diagnostic> {
    itir_infer::infer(parse(source)).expect_err(source)
}

/// The type of the last item of `source`.
#[track_caller]
fn type_of(source: &str) -> String {
    typed(source).items().pop().expect("an item").ty
}

/// Checks each source's type, or else the codes of its errors, and reports all that differ.
#[track_caller]
fn check(cases: &[(&str, &str)]) {
    let verdict = |source| match itir_infer::infer(parse(source)) {
        Ok(typed) if !typed.module().programs.is_empty() => "ok".to_owned(),
        Ok(typed) => typed.items().pop().expect("an item").ty,
        Err(errors) => errors.iter().map(|error| error.code).collect::<Vec<_>>().join(" "),
    };
    let wrong = cases
        .iter()
        .map(|&(source, due)| (source, due, verdict(source)))
        .filter(|(_, due, found)| due != found);
    let wrong: Vec<String> = wrong
        .map(|(source, due, found)| format!("{source}\n  due: {due}\n  found: {found}"))
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
