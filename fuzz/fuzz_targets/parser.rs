//! Any text is refused with a reason, or makes a sound module.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| itir_fuzz::parser(text));
