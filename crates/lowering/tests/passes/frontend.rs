//! The passes that take and give typed ITIR, and the checker's findings beyond types.

use itir::{Diagnostic, Expr, Module};
use itir_infer::Typed;
use itir_lowering::{Temporaries, passes};

const GRID: &str =
    "connectivity V2E: Vertex -> Edge [6, skip]; connectivity E2V: Edge -> Vertex [2];";
const LAP: &str = "lap = λ(f) → ·⟪Iₕ→Iₕ, -1⟫(f) - 2.0 × ·f + ·⟪Iₕ→Iₕ, 1⟫(f);";

#[track_caller]
fn typed(text: &str) -> Typed {
    let typed = itir::text::parse("test.itir", text).and_then(itir_infer::infer);
    typed.unwrap_or_else(|errors| panic!("{text}\n{errors:?}"))
}

#[track_caller]
fn inlined(text: &str) -> String {
    let before = typed(&format!("{GRID}{text}"));
    let after = passes::inline(&before).unwrap();
    assert_eq!(after.report().lines().last(), before.report().lines().last());
    after.display(after.module().expression.unwrap()).to_string()
}

fn codes(found: &[Diagnostic]) -> String {
    found.iter().map(|finding| finding.code).collect::<Vec<_>>().join(" ")
}

/// The source text under each node that refers to `name`, or under the call of it.
fn places(module: &Module, name: &str) -> Vec<String> {
    let is_call = |id| matches!(&module[id], Expr::Call(f, _) if module.name(*f) == Some(name));
    let text = |id| {
        let span = module.span(id).expect("a place");
        let source = module.sources()[span.source.index()].text.as_deref().unwrap();
        let line = source.lines().nth(span.start.0 as usize - 1).unwrap();
        line.chars().take(span.end.1 as usize - 1).skip(span.start.1 as usize - 1).collect()
    };
    module.expr_ids().filter(|&id| is_call(id)).map(text).collect()
}

#[test]
fn inlining_keeps_a_stencil_generic() {
    for (text, due) in [
        ("twice = λ(f, x) → f(f(x)); λ(a) → twice(sqrt, ·a)", "λ(a) → let x = ·a in sqrt(sqrt(x))"),
        ("λ(a) → ·⟪Kₒ, 1⟫((↑(λ(x) → -·x))(a))", "λ(a) → let x = ⟪Kₒ, 1⟫(a) in -·x"),
        (
            "inc = λ(x) → x + 1; λ(a: int8, b: float32) → {inc(a), inc(b)}",
            "λ(a: int8, b: float32) → {a + int8(1), b + float32(1.0)}",
        ),
        // The inner `b` must not capture the outer one.
        ("add = λ(a) → λ(b) → a + b; λ(b) → add(b)", "λ(b) → λ(b_1) → b + b_1"),
        // A missing neighbour gives zero, and not the stencil's value at zero.
        ("λ(a) → ·⟪V2Eₒ, 0⟫((↑(λ(x) → exp(·x)))(a))", "λ(a) → ·⟪V2Eₒ, 0⟫((↑(λ(x) → exp(·x)))(a))"),
    ] {
        assert_eq!(inlined(text), due);
    }
}

#[test]
fn lifts_that_would_multiply_stay() {
    let nested = (0..30).fold("a".to_owned(), |inner, _| format!("(↑lap)({inner})"));
    assert_eq!(inlined(&format!("{LAP} λ(a) → ·{nested}")).matches('↑').count(), 30);
}

#[test]
fn every_pass_keeps_places() {
    let stencil = "grow = λ(f) → exp(·f + 1.0);\n{LAP}\n".replace("{LAP}", LAP);
    let bare = typed(&format!("{stencil}λ(a) → lap((↑grow)(a))"));
    let program = passes::to_program(&bare).unwrap();
    for result in [
        passes::inline(&bare),
        passes::specialise(&program),
        passes::fuse(&program),
        passes::extract_temporaries(&bare, &Temporaries::All),
    ] {
        let mut places = places(result.unwrap().module(), "exp");
        places.dedup();
        assert_eq!(places, ["exp(·f + 1.0)"]);
    }
}

#[test]
fn generic_code_gets_temporaries() {
    let edges = "(⇑(λ(v) → reduce(plus, 0.0)(neighbors(E2Vₒ, v))))(v)";
    for (text, due) in [
        (
            format!("{LAP} λ(a) → lap((↑lap)(a))"),
            "a: Field[[I], float64], out: Field[[I], float64], I_start: int32, I_stop: int32",
        ),
        (
            format!("{GRID} λ(v) → (⇑(λ(e) → ·⟪V2Eₒ, 0⟫(e) - ·⟪V2Eₒ, 1⟫(e)))({edges})"),
            "v: Field[[Vertex], float64], out: Field[[Vertex], float64]",
        ),
        (
            format!("{LAP} p(a, o, n) {{ o @ c⟨ Iₕ: [0, n[, Kᵥ: [0, 2[ ⟩ ← (⇑lap)((⇑lap)(a)); }}"),
            "a: Field[[I, K], float64], o: Field[[I, K], float64], n: int32",
        ),
    ] {
        let result = passes::extract_temporaries(&typed(&text), &Temporaries::All).unwrap();
        assert!(result.items()[0].ty.contains(due), "{}", result.module());
        assert!(!result.module().programs[0].temporaries.is_empty(), "{}", result.module());
    }
}

#[test]
fn the_checker_reports_what_no_arguments_mend() {
    let (field, all) = ("Field[[Cell, K], float64]", "u⟨ Cellₕ: [0, n[, Kᵥ: [0, 4[ ⟩");
    let loops = "while_(9, λ(i) → i < n, λ(i) → i + 1, 0)";
    for (parameters, statement, due) in [
        ("", format!("o @ {all} ← a;"), ""),
        ("", "o @ u⟨ Cellₕ: [0, ∞[, Kᵥ: [0, 4[ ⟩ ← a;".into(), "E0304"),
        ("", format!("o @ {all} ∧ (Kᵥ == 0 ∨ Kᵥ == 3) ← a;"), "E0304"),
        ("", format!("o @ u⟨ Cellₕ: [0, {loops}[, Kᵥ: [0, 4[ ⟩ ← a;"), "E0302"),
        (", w: List[float64]", format!("o @ {all} ← a;"), "E0218"),
        ("", format!("o @ {all} ← (⇑(λ(a) → fold(plus, 0.0, make_const_list(·a))))(a);"), "E0304"),
    ] {
        for annotation in [format!(": {field}"), String::new()] {
            let text = format!("p(a{annotation}, o{annotation}, n{parameters}) {{ {statement} }}");
            assert_eq!(codes(&passes::check(&typed(&text))), due, "{text}");
        }
    }
}

#[test]
fn a_parameter_may_not_have_the_name_of_a_table_in_use() {
    let text = "connectivity Next: Cell -> Cell [1];
        p(a, o, Next: int32) { o @ u⟨ Cellₕ: [0, Next[ ⟩ ← (⇑(λ(a) → ·⟪Nextₒ, 0ₒ⟫(a)))(a); }";
    assert_eq!(codes(&passes::check(&typed(text))), "E0214");
}
