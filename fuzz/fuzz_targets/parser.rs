//! Any text is refused with a reason, or survives printing, formatting and JSON.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    match itir::text::parse("", text) {
        Ok(module) => {
            itir_fuzz::round_trips(&module);
            itir_fuzz::reads_as(&itir::text::format("", text).unwrap(), &module);
        }
        Err(errors) => itir_fuzz::explained(&errors, &[itir::Source::new("", Some(text))]),
    }
});
