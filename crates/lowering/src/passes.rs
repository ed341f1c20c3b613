//! Passes that take and give typed ITIR, for frontends.
//!
//! Each keeps the module's grid, its sources and the places of its nodes, so an error in the result
//! still points into the frontend's files.
//!
//! ```
//! use itir_lowering::passes;
//!
//! let text = "slope = λ(f) → ·⟪Iₕ→Iₕ, 1⟫(f) - ·f;  λ(a) → 2 × slope(a)";
//! let typed = itir_infer::infer(itir::text::parse("slope.itir", text)?)?;
//! let inlined = passes::inline(&typed)?;
//! assert!(itir::text::print(inlined.module()).ends_with("λ(a) → 2 × (·⟪Iₕ→Iₕ, 1⟫(a) - ·a)\n"));
//! # Ok::<(), itir::Report>(())
//! ```

mod check;
mod entry;
mod inline;
mod overruns;
mod specialise;

use itir::build::ModuleBuilder;
use itir::{Diagnostic, Module, Report};
use itir_infer::Typed;

pub use check::check;
pub use entry::to_program;
pub use inline::inline;
pub use specialise::specialise;

use crate::{Inlined, Temporaries};

/// Inlines each program as the compiler does: its field operators fuse into one stencil for each
/// statement, and a value that is used twice or read at an offset becomes a `let`.
///
/// Programs are [specialised](specialise) first, and their tuple parameters are split into leaves.
/// A module without programs is just [inlined](inline()).
///
/// # Errors
///
/// If a program cannot be compiled.
pub fn fuse(typed: &Typed) -> Result<Typed, Report> {
    on_graphs(typed, Ok)
}

/// As [`fuse`], and the functions that `policy` chooses go into declared temporaries.
/// A bare stencil or field operator [becomes a program](to_program) first.
///
/// # Errors
///
/// As [`fuse`] and [`extract_temporaries`](crate::extract_temporaries).
pub fn extract_temporaries(typed: &Typed, policy: &Temporaries) -> Result<Typed, Report> {
    on_graphs(&to_program(typed)?, |program| crate::extract_temporaries(&program, policy))
}

fn on_graphs(
    typed: &Typed,
    pass: impl Fn(Inlined) -> Result<Inlined, Diagnostic>,
) -> Result<Typed, Report> {
    if typed.module().programs.is_empty() {
        return inline(typed);
    }
    let typed = specialise(typed)?;
    let mut builder = ModuleBuilder::like(typed.module());
    let added = typed.module().programs.iter().try_for_each(|program| {
        let result = pass(crate::inline(&typed, program)?)?;
        let result = result.to_program(builder.grid());
        builder.program(result.at(program.span));
        Ok(())
    });
    retyped(&typed, added.and_then(|()| builder.finish()))
}

/// The result of a pass over `original`, with its types.
fn retyped(original: &Typed, result: Result<Module, Diagnostic>) -> Result<Typed, Report> {
    let typed = result.map_err(|error| vec![error]).and_then(itir_infer::infer);
    typed.map_err(|errors| Report::from(errors).quoting(original.module().sources()))
}
