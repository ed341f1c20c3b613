//! Any JSON is refused with a reason, or survives JSON, text and inference.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    match itir::json::read("", text) {
        Ok(module) => {
            itir_fuzz::round_trips(&module);
            itir_fuzz::types_consistently(module);
        }
        Err(errors) => itir_fuzz::explained(&errors, &[itir::Source::new("", Some(text))]),
    }
});
