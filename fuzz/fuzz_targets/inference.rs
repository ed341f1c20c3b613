//! Any module gets types or reasons.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| itir_fuzz::inference(bytes));
