//! The properties that several fuzz targets check.

#[path = "../../crates/itir/tests/syntax/shape.rs"]
mod shape;

use itir::{Diagnostic, Module, Source};

/// A module reads back from JSON exactly, and from text but for its spans.
pub fn round_trips(module: &Module) {
    assert_eq!(itir::json::read("", &itir::json::write(module)).as_ref(), Ok(module));
    reads_as(&itir::text::print(module), module);
}

/// `text` holds `module`, but for its spans.
pub fn reads_as(text: &str, module: &Module) -> Module {
    let read = itir::text::parse("", text).unwrap_or_else(|errors| panic!("{errors:?} in\n{text}"));
    assert_eq!(shape::shape(&read), shape::shape(module), "{text}");
    read
}

/// A refusal has a reason that can be shown.
pub fn explained(errors: &[Diagnostic], sources: &[Source]) {
    assert!(!errors.is_empty());
    for error in errors.iter().take(4) {
        assert!(error.render(sources, false).contains(error.code));
    }
}

/// Inference gives types or reasons, and the same again for the module's printed text.
pub fn types_consistently(module: Module) {
    let printed = itir::text::parse("", &itir::text::print(&module)).expect("printed text parses");
    let sources = module.sources().to_vec();
    match (itir_infer::infer(module), itir_infer::infer(printed)) {
        (Ok(typed), Ok(again)) => {
            assert_eq!(typed.report(), again.report());
            assert_eq!(typed.nodes().len(), again.nodes().len());
            for program in &typed.module().programs {
                if let Err(error) = typed.signature(program) {
                    explained(&[error], &sources);
                }
            }
        }
        (Err(errors), Err(_)) => explained(&errors, &sources),
        (Err(errors), Ok(_)) | (Ok(_), Err(errors)) => panic!("only one form has {errors:?}"),
    }
}
