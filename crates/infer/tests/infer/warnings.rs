//! What is warned of, and what is not.

use crate::typed;

#[track_caller]
fn warned(cases: &[(&str, &str)]) {
    for (source, due) in cases {
        let found = typed(source).warnings();
        let told = found.iter().map(|warning| match &warning.help {
            Some(help) if help.starts_with("did you") => format!("{} {help}", warning.code),
            _ => warning.code.into(),
        });
        assert_eq!(told.collect::<Vec<_>>().join(", "), *due, "{source}");
    }
}

fn program(parameters: &str, body: &str) -> String {
    let text = format!("p(a: F, o: F{parameters}) {{ {body} }}");
    text.replace('F', "Field[[K], float64]").replace('D', "c⟨ K: [0, 4[ ⟩")
}

#[test]
fn a_constant_past_its_row() {
    warned(&[
        ("λ(x) → ·⟪E2Vₒ, 1ₒ⟫(x)", ""),
        ("λ(x) → ·⟪E2Vₒ, 2ₒ⟫(x)", "W0203"),
        ("λ(x) → ·⟪Koff, 7, E2Vₒ, -1⟫(x)", "W0203"),
        ("λ(x) → list_get(5, neighbors(V2Eₒ, x))", ""),
        ("λ(x) → list_get(6, neighbors(V2Eₒ, x))", "W0203"),
        ("λ(x) → list_get(6, make_const_list(x))", ""),
        ("λ(x) → ·⟪E2Vₒ, 2ₒ⟫(x)  # itir: allow W0203", ""),
        ("λ(shift, x) → shift(E2Vₒ, 2ₒ)", ""),
    ]);
}

#[test]
fn unknown_offsets_and_axes() {
    let shifted = |by: &str| program("", &format!("o @ D ← (⇑(λ(x) → ·⟪{by}, 1⟫(x)))(a);"));
    warned(&[
        ("λ(x) → neighbors(V2eₒ, x)", "W0204 did you mean `V2E`?"),
        ("λ(x) → neighbors(Aroundₒ, x)", ""),
        ("λ(x) → ·⟪Jₕ→Jₕ, 1⟫(x)", ""),
        (&shifted("Aroundₒ"), "W0204"),
        (&shifted("Koff"), ""),
        (&shifted("k→k"), "W0205 did you mean `K`?"),
        (&shifted("Iₒ"), "W0205"),
    ]);
}

#[test]
fn what_is_never_assigned() {
    let t = "t = temporary(domain=D, dtype=float64);";
    warned(&[
        (&program("", "o @ D ← a;"), ""),
        (&program(", unused: F", "o @ D ← a;"), ""),
        (&program("", ""), "W0202"),
        (&program("", "o @ D ← o;"), "W0202"),
        (&program("", &format!("{t} t @ D ← a;")), "W0202"),
        (&program("", &format!("{t} o @ D ← t;")), "W0201"),
        (&program(", flux_out: F", "o @ D ← a;"), "W0201"),
        (&program(", flux: F", &format!("{t} t @ D ← a; o @ D ← a;")), "W0201"),
    ]);
}
