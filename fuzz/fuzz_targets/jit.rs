//! Any well-typed program runs as machine code between guard pages, and gives the interpreter's values.

#![no_main]

use itir_tests::{Variant, run_generated};

libfuzzer_sys::fuzz_target!(|input: (u8, itir_generate::Generated)| {
    let ((turn, generated), variants) = (input, Variant::all());
    let variant = &variants[usize::from(turn) % variants.len()];
    if let Err(fault) = run_generated(&generated, std::slice::from_ref(variant)) {
        panic!("{fault}");
    }
});
