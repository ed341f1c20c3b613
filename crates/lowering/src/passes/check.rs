//! Finds what types allow, but no arguments could make compile.

use itir::{Diagnostic, Module, Program, SymbolId};
use itir_infer::Typed;
use itir_infer::ty::Type;
use rustc_hash::FxHashSet;

use super::{overruns, specialise};

/// All that `itir-check` says of a well-typed module, in the order of their places: an error for
/// each program that cannot be compiled or that always overruns a temporary, and the
/// [warnings](Typed::warnings).
///
/// A program whose types are open is tried as [`specialise`] completes it. One that lacks the
/// declaration of an offset cannot be tried.
///
/// ```
/// let text = "p(a, out) { out @ c⟨ Iₕ: [0, ∞[ ⟩ ← a; }";
/// let typed = itir::text::parse("", text).and_then(itir_infer::infer).unwrap();
/// assert_eq!(itir_lowering::passes::check(&typed)[0].code, "E0304");
/// ```
pub fn check(typed: &Typed) -> Vec<Diagnostic> {
    let complete = specialise(typed);
    let complete = complete.as_ref().unwrap_or(typed);
    let names: FxHashSet<_> = typed.programs().map(|program| &program.name).collect();
    let programs = complete.programs().filter(|program| names.contains(&program.name));
    let mut found: Vec<_> = programs.filter_map(|program| refusal(complete, program)).collect();
    itir::silence(&mut found, typed.module().sources());
    found.extend(typed.warnings());
    found.sort_by_key(Diagnostic::span);
    found.dedup();
    found
}

fn refusal(typed: &Typed, program: &Program) -> Option<Diagnostic> {
    let is_impossible =
        |&symbol: &SymbolId| typed.type_of(symbol).is_some_and(|ty| !is_argument(&ty));
    if let Some(symbol) = program.parameters.iter().copied().find(is_impossible) {
        return Some(no_argument(typed.module(), symbol));
    }
    if let Err(error) = typed.signature(program) {
        // Its other errors are for want of a declaration, which a frontend can still supply.
        return (error.code == "E0214").then_some(error);
    }
    let mut error = match crate::inline(typed, program) {
        Ok(inlined) => return overruns::first(inlined),
        Err(error) => error,
    };
    if error.code == "E0218" {
        // A frontend, or GT4Py's offset provider, can still declare what is missing.
        error.code = "W0204";
    }
    Some(error)
}

/// Whether scalars and arrays can make up a value of this type.
fn is_argument(ty: &Type) -> bool {
    match ty {
        Type::Tuple(row) => row.members.iter().all(is_argument),
        Type::List { .. } => false,
        Type::Field { element, .. } if let Type::List { element, .. } = &**element => {
            !matches!(**element, Type::List { .. } | Type::Tuple(_))
        }
        _ => true,
    }
}

fn no_argument(module: &Module, symbol: SymbolId) -> Diagnostic {
    let symbol = &module[symbol];
    Diagnostic::new("E0218", format!("no argument can have the type of `{}`", symbol.name))
        .with_label(symbol.span, "")
        .with_help(
            "a list is passed as a sparse field of scalars, as in `Field[[Cell, C2E], float64]`",
        )
}
