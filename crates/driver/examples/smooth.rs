//! From source text to a running kernel: parse, infer, make a `Kernel`, call it.

use std::process::ExitCode;

use itir::arguments::{Argument, Array};
use itir::{Diagnostic, Dtype, Scalar, Source};
use itir_driver::{Kernel, Options};

const NAME: &str = "smooth.itir";
const TEXT: &str = "
smooth(rough: Field[[K], float64], out: Field[[K], float64], levels: int32) {
  out @ c⟨ K: [0, levels[ ⟩ ← (⇑(λ(it) → (·⟪Kₒ, -1ₒ⟫(it) + ·⟪Kₒ, 1ₒ⟫(it)) / 2.0))(rough);
}";

fn main() -> ExitCode {
    let typed = itir::text::parse(NAME, TEXT).and_then(itir_infer::infer);
    let Err(errors) = typed.and_then(|typed| run(&typed).map_err(|error| vec![error])) else {
        return ExitCode::SUCCESS;
    };
    for error in errors {
        eprintln!("{}", error.render(&[Source::new(NAME, Some(TEXT))], false));
    }
    ExitCode::FAILURE
}

fn run(typed: &itir_infer::Typed) -> Result<(), Diagnostic> {
    let kernel = Kernel::new(typed, typed.entry(None)?, &Options::default())?;

    // The input has a halo of one level at each end.
    let (levels, with_halo) = (0..4, -1..5);
    let rough = Array::from_values(Dtype::Float64, &[with_halo], [1.0, 0.0, 1.0, 4.0, 9.0, 16.0])?;
    let out = Array::zeros(Dtype::Float64, &[levels])?;
    kernel.call(&[
        Argument::Array(rough.view()),
        Argument::Array(out.view()),
        Argument::Scalar(Scalar::Int32(4)),
    ])?;

    assert!(out.values().eq([1.0, 2.0, 5.0, 10.0].map(Scalar::Float64)));
    out.values().for_each(|value| println!("{value}"));
    Ok(())
}
