//! Any well-typed program is accepted, runs, and keeps its meaning through every pass.

#![no_main]

libfuzzer_sys::fuzz_target!(|generated: itir_generate::Generated| {
    if let Err(fault) = itir_tests::check_generated(&generated, &[]) {
        panic!("{fault}");
    }
});
