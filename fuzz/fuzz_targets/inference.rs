//! Any text that parses gets types or reasons.

#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};

fuzz_target!(|text: &str| -> Corpus {
    let Ok(module) = itir::text::parse("", text) else { return Corpus::Reject };
    itir_fuzz::types_consistently(module);
    Corpus::Keep
});
