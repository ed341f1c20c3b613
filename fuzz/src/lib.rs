//! What the fuzz targets assert of their inputs.

mod nodes;
#[path = "../../crates/itir/tests/syntax/shape.rs"]
mod shape;
mod types;

use std::collections::HashMap;

use itir::{Diagnostic, Module, Source};
use itir_infer::parts::{self, Key, Part, Scheme};

/// Text is refused with a reason, or survives printing, formatting and JSON.
pub fn parser(text: &str) {
    match itir::text::parse("", text) {
        Ok(module) => {
            round_trips(&module);
            reads_as(&itir::text::format("", text).unwrap(), &module);
        }
        Err(errors) => explained(&errors, &[Source::new("", Some(text))]),
    }
}

/// JSON is refused with a reason, or survives JSON, text and inference.
pub fn json(text: &str) {
    match itir::json::read("", text) {
        Ok(module) => {
            round_trips(&module);
            types_consistently(module);
        }
        Err(errors) => explained(&errors, &[Source::new("", Some(text))]),
    }
}

/// A module gets types or reasons. Bytes that are no UTF-8 choose a tree of nodes, so that little
/// input is lost to syntax errors and unknown names.
pub fn inference(bytes: &[u8]) {
    let module = match str::from_utf8(bytes) {
        Ok(text) => itir::text::parse("", text).ok(),
        Err(_) => nodes::module(bytes).ok(),
    };
    if let Some(module) = module {
        types_consistently(module);
    }
}

/// A module reads back from JSON exactly, and from text but for its spans.
fn round_trips(module: &Module) {
    assert_eq!(itir::json::read("", &itir::json::write(module)).as_ref(), Ok(module));
    reads_as(&itir::text::print(module), module);
}

/// `text` holds `module`, but for its spans.
fn reads_as(text: &str, module: &Module) {
    let read = itir::text::parse("", text).unwrap_or_else(|errors| panic!("{errors:?} in\n{text}"));
    assert_eq!(shape::shape(&read), shape::shape(module), "{text}");
}

/// A refusal has a reason that can be shown.
fn explained(errors: &[Diagnostic], sources: &[Source]) {
    assert!(!errors.is_empty());
    for error in errors.iter().take(4) {
        assert!(error.render(sources, false).contains(error.code));
    }
}

/// Inference gives types or reasons, and the same again for the module's printed text, part by part.
fn types_consistently(module: Module) {
    let text = itir::text::print(&module);
    let printed = itir::text::parse("", &text).expect("printed text parses");
    let sources = module.sources().to_vec();
    let analysis = itir_infer::analyse(module).inspect(types::convert);
    let report = match analysis.map_err(|error| vec![error]).and_then(|it| it.typed()) {
        Ok(typed) => {
            types::declare(&typed);
            assert!(typed.nodes().iter().all(|node| !node.ty.is_empty()));
            let signatures = typed.module().programs.iter().map(|program| typed.signature(program));
            signatures.filter_map(Result::err).for_each(|error| explained(&[error], &sources));
            Some(typed.report())
        }
        Err(errors) => {
            explained(&errors, &sources);
            None
        }
    };
    assert_eq!(report, report_by_parts(&printed), "{text}");
}

/// The report that an incremental session gives, unless there is an error.
fn report_by_parts(module: &Module) -> Option<String> {
    let parts: Vec<Part> = parts::split(module).ok()?.into_iter().map(|(part, _)| part).collect();
    let mut done = HashMap::<&Key, (Scheme, String)>::new();
    while done.len() < parts.len() {
        for part in &parts {
            let used = part.uses().iter().map(|key| Some(done.get(key)?.0.clone()));
            if let (false, Some(used)) =
                (done.contains_key(part.key()), Option::<Vec<_>>::from_iter(used))
            {
                let checked = Some(part.check(&used)).filter(|it| it.diagnostics.is_empty())?;
                done.insert(part.key(), (checked.scheme, checked.report));
            }
        }
    }
    Some(parts.iter().map(|part| done[part.key()].1.as_str()).collect())
}
