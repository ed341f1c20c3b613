//! Programs whose trees, unshared, would be exponentially large or very deep. These tests end only
//! if every stage keeps the sharing.

use itir_lowering::{Inlined, Layout, Options, lower};
use itir_tests::{File, Variant};

/// A program that writes `value`, and its call with `p` = 1 2 3.
fn program(definitions: &str, value: &str, expected: &str) -> String {
    format!(
        "{definitions}
        main(p: Field[[K], float64], out: Field[[K], float64], n: int32) {{
          out @ c⟨ K: [0, 3[ ⟩ ← {value};
        }}
        #: run main
        #: p = 1 2 3
        #: out[0:3]
        #: n = 2
        #: -> out = {expected}"
    )
}

fn check(text: &str) {
    let file = File::read("growth.itir", text).unwrap();
    let case = &file.cases()[0];
    case.check_expectations().unwrap();
    case.check_passes().unwrap();
    case.check_compiled(&Variant::named("strict, auto")).unwrap();
}

/// `f0` to `f40`, where `@` in `step` stands for the one before.
fn tower(base: &str, step: &str) -> String {
    let level = |n| format!("f{n} = λ(x) → {};\n", step.replace('@', &format!("f{}", n - 1)));
    format!("f0 = λ(x) → {base};\n{}", (1..=40).map(level).collect::<String>())
}

/// The interpreter would take 2⁴⁰ steps, but not on what inlining makes of it.
#[test]
fn forty_doublings_inline_to_forty_sums() {
    let on_scalars = (tower("x + 2.0", "@(x) + @(x)"), "(⇑(λ(it) → f40(·it)))(p)");
    let sum = "(⇑(λ(a, b) → ·a + ·b))(@(x), @(x))";
    let on_fields = (tower("(⇑(λ(it) → ·it + 2.0))(x)", sum), "f40(p)");
    let expected = [3, 4, 5].map(|n| (n * (1_u64 << 40)).to_string()).join(" ");
    for (definitions, value) in [on_scalars, on_fields] {
        let inlined = inline(&program(&definitions, value, "")).unwrap();
        assert!(inlined.len() < 10_000, "{inlined}");
        let call = program("", "", &expected);
        check(&format!("{inlined}{}", &call[call.find("#: run").unwrap()..]));
    }
}

#[test]
fn a_trillion_distinct_sums_are_typed_and_refused() {
    let text = program(&tower("x + 2.0", "@(@(x))"), "(⇑(λ(it) → f40(·it)))(p)", "");
    assert_eq!(inline(&text).unwrap_err().code, "E0301");
}

#[test]
fn two_hundred_lets_of_fields_each_used_twice() {
    let lets = "let t = (⇑(λ(a, b) → (·a + ·b) / 2.0 + 1.0))(t, t) in ".repeat(200);
    check(&program("", &format!("let t = p in {lets} t"), "201 202 203"));
}

#[test]
fn lifts_that_are_read_at_two_offsets() {
    let lets = "let t = (↑(λ(a) → maximum(·⟪Kₒ, 1ₒ⟫(a), ·⟪Kₒ, -1ₒ⟫(a))))(t) in ".repeat(40);
    let value = format!("(⇑(λ(t) → {lets} cast_(·t, float64)))(index(K))");
    check(&program("", &value, "40 41 42"));
}

#[test]
fn tuples_through_thirty_conditions() {
    let lets = "let t = if t[0] < 20.0 then {t[1] + 1.0, t[0] + 1.0} else t in ".repeat(30);
    let value = format!("(⇑(λ(it) → let t = {{·it, ·it}} in {lets} t[0] + t[1] + ·it))(p)");
    check(&program("", &value, "41 42 43"));
}

#[test]
fn a_hundred_ranges_of_one_producer() {
    let branch = |i| format!("concat_where(Kᵥ == n + {i}, t, ");
    let branches: String = (-1..99).map(branch).collect();
    let value = format!("let t = (⇑(λ(it) → 2.0 × ·it))(p) in {branches}p{}", ")".repeat(100));
    let text = program("", &value, "1 4 6");
    check(&text);

    // Each hole doubles the pieces of the rest, until their hull takes their place for good.
    let program = inlined(&text).unwrap();
    let schedule = lower(&program, &Options::default(), &Layout::preferred(&program)).unwrap();
    let lines = itir_codegen_cpp::source(&schedule).lines().count();
    assert!(lines < 20_000, "{lines} lines");
}

#[test]
fn ten_thousand_levels_are_interpreted() {
    let nest =
        |open: &str, core: &str| format!("{}{core}{}", open.repeat(3_400), ")".repeat(3_400));
    let stencils = nest("(⇑next)(", "p");
    let lifts = format!("(⇑(λ(it) → ·{}))({stencils})", nest("(↑next)(", "it"));
    let lets = "let x = x + ·it / ·it in ".repeat(3_400);
    let value = format!("(⇑(λ(it) → let x = ·it in {lets} x))({lifts})");
    let text = program("next = λ(it) → ·it + 1.0;", &value, "10201 10202 10203");
    File::read("deep.itir", &text).unwrap().cases()[0].check_expectations().unwrap();
}

fn inlined(text: &str) -> Result<Inlined, itir::Diagnostic> {
    let typed = itir::text::parse("growth.itir", text).and_then(itir_infer::infer).unwrap();
    itir_lowering::inline(&typed, typed.entry(None)?)
}

fn inline(text: &str) -> Result<String, itir::Diagnostic> {
    Ok(itir::text::print(&inlined(text)?.to_module()?))
}
