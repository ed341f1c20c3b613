//! Large programs. Inference gives up after work in proportion to a program's size, so that it
//! succeeds shows that it did not take more.

use crate::{errors, generated, type_of, typed};

/// `f0`, then `levels` definitions in which `$` is the one before.
fn tower(first: &str, body: &str, levels: usize) -> String {
    let level =
        |n: usize| format!("f{} = λ(x) → {};\n", n + 1, body.replace('$', &format!("f{n}")));
    format!(
        "add = ⇑(λ(a, b) → ·a + ·b);\nf0 = λ(x) → {first};\n{}",
        (0..levels).map(level).collect::<String>()
    )
}

#[test]
fn schemes_do_not_grow_with_the_levels_of_calls() {
    let shifted = "(⇑(λ(a) → ·⟪V2Vₒ, 0⟫(a)))(x)";
    for (first, body) in [
        ("x + 1.0", "$(x) + $(x)"),
        ("x + 1.0", "$($(x))"),
        ("add(x, 1.0)", "add($(x), $(x))"),
        ("add(x, 1.0)", "$($(x))"),
        ("(⇑(λ(a) → ·⟪Undeclaredₒ, 0⟫(a)))(x)", "add($($(x)), $(x))"),
        (shifted, "add($($(x)), $(x))"),
        ("{add(x[0], x[1]), x[0]}", "if True then $(x) else $($(x))"),
        ("concat_where(K < get_domain_range(x, K)[1], x, 0)", "add($(x), $(x))"),
        ("(⇑(λ(a) → ·⟪Kᵥ, 0⟫(a)))(x)", "add($($(x)), x)"),
    ] {
        assert_eq!(type_of(&tower(first, body, 40)), type_of(&tower(first, body, 3)), "{body}");
    }
}

#[test]
fn a_type_that_doubles_is_answered_or_refused() {
    let shared =
        format!("λ(a, b) → {}if True then a else b", "let a = {a, a}, b = {b, b} in ".repeat(200));
    assert!(type_of(&shared).len() < 30_000);
    let refused = errors(&tower("{x, x}", "$($(x))", 40));
    assert_eq!(refused.iter().map(|error| error.code).collect::<Vec<_>>(), ["E0217"]);
}

#[test]
fn deep_nests_are_typed() {
    let lets = format!("λ(a) → {}a", "let a = (⇑deref)(a) in ".repeat(10_000));
    assert_eq!(type_of(&lets), "Field[T₀, T₁] → Field[T₀, T₁]");
    let ifs = "let t = if c then t else {t[1], t[0]} in ".repeat(30);
    let pair = "(Field[[I, K], int32], Field[[I, K], int32])";
    assert_eq!(
        type_of(&format!("λ(c) → let t = {{index(I), index(K)}} in {ifs}t")),
        format!("bool → {pair}")
    );
    let unions = (1..1000).map(|bound| format!(" ∨ K == {bound}")).collect::<String>();
    assert_eq!(type_of(&format!("K == 0{unions}")), "Domain[K]");
    let wrapped =
        format!("let w = λ(x) → {{x}} in λ(a) → {}a{}", "w(".repeat(10_000), ")".repeat(10_000));
    assert!(type_of(&wrapped).starts_with("T₀ → (((("));
}

#[test]
fn long_programs_have_a_type_on_every_node() {
    for (_, generate) in generated::KINDS {
        let typed = itir_infer::infer(itir::text::parse("", &generate(500)).unwrap()).unwrap();
        let nodes = typed.nodes();
        assert!(nodes.len() > typed.module().expr_ids().len());
        assert!(nodes.iter().all(|node| node.ty != "()"));
    }
    assert!(
        typed(&format!("λ(a) → {}a", "-".repeat(3000)))
            .annotated()
            .lines()
            .all(|line| line.len() < 200)
    );
}

#[test]
fn a_long_tuple_is_walked_once() {
    let members: Vec<String> = (0..20_000).map(|index| format!("t[{index}]")).collect();
    let (tuple, members) = (vec!["1.0"; members.len()].join(", "), members.join(", "));
    assert_eq!(type_of(&format!("let t = {{{tuple}}} in {{{members}}}[19999]")), "float64");
}
