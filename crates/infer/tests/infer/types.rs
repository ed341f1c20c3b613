//! The types of expressions. The manual's examples cover each builtin on its own.

use crate::{check, type_of, typed};

#[test]
fn operands_of_special_forms_have_types() {
    check(&[
        ("power(3.0, 2)", "float64"),
        ("power(float32(3), 0.5)", "float32"),
        ("2.0 < {1.0, 3.0}", "E0205"),
        ("(λ(t) → {t[0], t[1]})({4, 5, 6})", "(int32, int32)"),
    ]);
    let source =
        "λ(p: It[I, I, float64], n: It[I, I, int64]) → cast_(·p * ·⟪Koffₒ, ·n + 1⟫(p), float32)";
    let nodes = typed(source).nodes();
    let type_of = |label| nodes.iter().find(|node| node.label == label).unwrap().ty.as_str();
    assert_eq!(
        ["multiplies(…)", "plus(…)", "1", "float32", "plus", "cast_(…)"].map(type_of),
        ["float64", "int64", "int64", "Dtype[float32]", "(int64, int64) → int64", "float32"]
    );
    let module = crate::parse(source);
    assert_eq!(nodes.len(), 1 + module.expr_ids().len() + module.symbol_ids().len());
}

#[test]
fn literals_fit_their_types() {
    check(&[
        ("{1, 1.0, 1 + 1.0, 3000000000, ∞}", "(int32, float64, float64, int64, int32)"),
        ("uint8(1) + 255", "uint8"),
        ("uint8(1) + 256", "E0211"),
        ("uint8(1) + -1", "E0211"),
        ("int32(1) + 1.0", "E0211"),
        ("float32(1) * 1e300", "E0211"),
        ("float32(1) * inf", "float32"),
        ("f = λ(x) → x + 300; g = λ(x) → f(x); g(int8(1))", "E0211"),
    ]);
}

#[test]
fn functions_generalise_and_values_do_not() {
    check(&[
        ("let f = λ(x) → x + 1 in {f(float32(1)), f(int64(1))}", "(float32, int64)"),
        (
            "let sum = reduce(plus, 0) in {sum(make_list(1.0)), sum(make_list(int8(1), 2))}",
            "(float64, int8)",
        ),
        ("let one = 1 in {one + float32(1), one + int64(1)}", "E0201"),
        ("one = 1.0; one + float32(1)", "E0201"),
        ("λ(f) → {f(True), f(int8(1))}", "E0201"),
        ("λ(x) → let f = λ(y) → x + y in {f(int8(1)), f(int16(1))}", "E0201"),
        (
            "let c = make_const_list(1) in {zip(c, make_list(True)), zip(c, make_list(True, False))}",
            "([(int32, bool); 1], [(int32, bool); 2])",
        ),
        (
            "let k = Koffₒ in λ(v: It[Vertex, Vertex, bool], e: It[Edge, Edge, bool]) → ·shift(k, 1)(v) ∧ ·shift(k, 1)(e)",
            "(It[Vertex, Vertex, bool⁰], It[Edge, Edge, bool⁰]) → bool",
        ),
    ]);
}

#[test]
fn variadic_builtins_are_values() {
    check(&[
        (
            "let z = zip, a = make_list(True) in {z(a), z(a, a)}",
            "([(bool,); 1], [(bool, bool); 1])",
        ),
        (
            "let f = fold, a = make_list(1.0) in {f(plus, 0, a), f(λ(s, x, y) → s ∧ x < y, True, a, a)}",
            "(float64, bool)",
        ),
        ("let m = make_list in {m(True), m(1, 2.0)}", "([bool; 1], [float64; 2])"),
        ("let m = map_, a = make_list(1) in {m(neg)(a), m(less)(a, a)}", "([int32; 1], [bool; 1])"),
        (
            "let up = lift in λ(a) → ·up(deref)(a) + ·up(λ() → int8(1))()",
            "It[T₀, T₀, int8¹] → int8",
        ),
        (
            "let s = scan in λ(a) → s(λ(c) → c, True, int8(0))() + s(λ(c, x) → ·x, True, 0)(a)",
            "It[T₀, T₀, int8ᶜ] → int8ᶜ",
        ),
        (
            "let op = as_fieldop in {op(deref)(index(K)), op(λ(a, b) → ·a < ·b, c⟨I: [0, 2[⟩)(1, index(K))}",
            "(Field[[K], int32], Field[[I, K], bool])",
        ),
        (
            "let s = shift in λ(a) → ·s(V2Eₒ, 0, E2Vₒ, 1)(a) + ·s()(a)",
            "It[Vertex, Vertex, T₀¹] → T₀ where T₀: number",
        ),
        ("(λ(f) → f(1, True))(make_tuple)", "(int32, bool)"),
        ("zip()", "E0203"),
    ]);
}

#[test]
fn lists_go_together_by_length() {
    check(&[
        (
            "λ(a, b) → zip(neighbors(V2Vₒ, a), neighbors(V2Eₒ, b))",
            "(It[Vertex, Vertex, T₀¹], It[Vertex, Edge, T₂¹]) → [(T₀, T₂); 6, skip]",
        ),
        ("λ(a) → zip(neighbors(V2Eₒ, a), make_list(1, 2))", "E0207"),
        ("fold(λ(s, x, y) → s, 0, make_list(1), make_list(1, 2))", "E0207"),
        ("map_list(plus)(make_list(1), make_list(1, 2))", "E0207"),
        ("λ(a) → neighbors(Koffₒ, a)", "E0201"),
    ]);
}

#[test]
fn iterators_know_their_locations() {
    for tag in ["V2Eₒ", "Undeclaredₒ"] {
        let lifted = type_of(&format!("lift(derefed_neighbor_shift({tag}))"));
        assert_eq!(type_of(&format!("neighbor_shift({tag})")), lifted);
    }
    check(&[
        ("derefed_neighbor_shift(Undeclaredₒ)", "It[T₀, T₁, T₂³] → [T₂]"),
        ("λ(a) → ·⟪Iₒ, 1⟫(a)", "It[T₀, T₀, T₁²] → T₁"),
        ("λ(a) → ·a + ·⟪V2Eₒ, 0⟫(a)", "E0206"),
        ("λ(a) → ⟪V2Eₒ, 0, V2Eₒ, 0⟫(a)", "E0206"),
        ("λ(a) → {(↑(λ(x) → 1))(a), ··a}", "E0205"),
        (
            "λ(c, a) → ·(if ·c then ⟪V2Eₒ, 0⟫ else ⟪V2Eₒ, 1⟫)(a)",
            "(It[T₀, T₀, bool¹], It[Vertex, Edge, T₂³]) → T₂",
        ),
        ("λ(a) → ·a + ·⟪Iₕ→Hₕ, 0, Hₕ→Iₕ, 1⟫(a)", "It[T₀, T₀, T₁²] → T₁ where T₁: number"),
        (
            "λ(a) → ·⟪Iₕ→Hₕ, 0, Kᵥ→Lᵥ, 0⟫(a) == ·⟪Kᵥ→Lᵥ, 1, Iₕ→Hₕ, 1⟫(a)",
            "It[T₀, T₀⟪I→H⟫⟪K→L⟫, T₁²] → bool where T₁: scalar",
        ),
        ("λ(a) → ·a + ·⟪Iₕ→Hₕ, 0⟫(a)", "E0206"),
    ]);
}

#[test]
fn a_pass_sees_one_level() {
    check(&[
        ("λ(a) → scan(λ(s, x) → s + ·a, True, 0.0)(a)", "E0212"),
        ("λ(a) → scan(λ(s, x) → s + ·x, True, ·a)(a)", "E0212"),
        (
            "λ(a) → let h = 0.5 * 2 in h * scan(λ(s, x) → s + h * ·x, True, h)(a)",
            "It[T₀, T₀, T₁ᶜ] → T₁ᶜ where T₁: float",
        ),
        (
            "λ(h: float64, a: Field[[I], float64]) → {(⇑(λ(x) → h * scan(λ(s, y) → h * ·y, True, 0)(x)))(a), (⇑(λ(x) → h * ·x))(a)}",
            "(float64, Field[[I], float64]) → (Field[[I, K], float64], Field[[I], float64])",
        ),
    ]);
}

#[test]
fn dimensions_are_traced_back() {
    let over = |expression: &str| {
        format!(
            "add = ⇑(λ(a, b) → ·a + ·b); twice = λ(f, x) → f(f(x));
            λ(e: Field[[Edge, K], int8], v: Field[[Vertex], int8], k: Field[[K], int8], z: Field[[], int8],
              w: Field[[Vertex, V2E], int8], i: Field[[I, K], int8]) → {expression}"
        )
    };
    for (expression, due) in [
        ("add(v, k)", "[Vertex, K]"),
        ("add(z, 1)", "[]"),
        ("(⇑(λ(t) → (·t)[0] + (·t)[1]))({v, k})", "[Vertex, K]"),
        ("(⇑(λ(a) → {·a, 1}))(k)[0]", "[K]"),
        ("(⇑(λ(a, b) → ·a))(k, v)", "[K]"),
        ("(⇑(λ(a) → neighbors(V2Eₒ, a)))(e)", "[Vertex, V2E, K]"),
        ("(⇑(λ(a) → list_get(0, ·a)))(w)", "[Vertex]"),
        ("(⇑(λ(a) → ·⟪V2Eₒ, 0⟫(a)))(k)", "[Vertex, K]"),
        ("(⇑(λ(a) → ·⟪Koffₒ, 1⟫(a)))(v)", "[Vertex]"),
        ("(⇑(λ(a, n) → ·⟪Kᵥ→Kᵥ, ·n⟫(a)))(k, v)", "[Vertex, K]"),
        ("(⇑(λ(a) → ·⟪Lᵥ→Kᵥ, 0⟫(a)))(i)", "[I, L]"),
        ("(⇑(λ(a) → ·⟪Kᵥ, 3⟫(a)))(i)", "[I]"),
        ("(⇑(scan(λ(s, a) → s + ·a, True, 0)))(v)", "[Vertex, K]"),
        ("(⇑(scan(λ(s) → s, True, v)))()", "[Vertex, K]"),
        ("as_fieldop(deref, c⟨I: [0, 1[⟩)(k)", "[I, K]"),
        ("concat_where(1 <= K ∧ K < int64(3), {v, 0}, {0, z})[0]", "[Vertex, K]"),
        ("concat_where(I == 0 ∨ K != 1, {v, 0}, {0, z})[1]", "[I, K]"),
        ("(if True then {v, 1} else {k, z})[1]", "[]"),
        ("broadcast(k, {Edge, K})", "[Edge, K]"),
        ("twice(λ(x) → add(x, k), e)", "[Edge, K]"),
        ("let apply = λ(s, x) → (⇑s)(x) in apply(λ(a) → ·⟪V2Eₒ, 0⟫(a), e)", "[Vertex, K]"),
        (
            "let via = λ(c, x) → (⇑(λ(a) → ·shift(c, 0)(a)))(x) in via(E2Vₒ, via(V2Eₒ, e))",
            "[Edge, K]",
        ),
        ("tree_map_tuple(λ(x) → (⇑deref)(x))({True, {v, k}})[1][1]", "[K]"),
    ] {
        let ty = type_of(&over(expression));
        assert_eq!(ty.rsplit(" → ").next().unwrap(), format!("Field[{due}, int8]"), "{expression}");
    }
    check(&[
        (&over("add(v, e)"), "E0206"),
        (&over("(⇑(λ(a, b) → ·a + ·b))(v, e)"), "E0206"),
        (&over("as_fieldop(deref, u⟨Vertex: [0, 1[⟩)(e)"), "E0206"),
        (&over("let f = λ(x) → (⇑(λ(a) → neighbors(V2Eₒ, a)))(add(x, k)) in f(v)"), "E0206"),
        (&over("(⇑(λ(a) → ·⟪Kᵥ→Lᵥ, 0⟫(a)))(i)"), "E0206"),
        (&over("twice(λ(x) → add(x, k), v)"), "E0201"),
        (&over("broadcast(e, {K})"), "E0210"),
        (&over("get_domain_range(v, K)"), "E0210"),
        (&over("v + 1"), "E0201"),
    ]);
}

#[test]
fn an_undeclared_offset_leaves_dimensions_unknown() {
    check(&[
        (
            "λ(e: Field[[I, K], int8]) → (⇑(λ(it) → ·⟪Ioffₒ, 1ₒ⟫(it)))(e)",
            "Field[[I, K], int8] → Field[T₀, int8]",
        ),
        (
            "λ(e) → (⇑(λ(it) → reduce(plus, int8(0))(neighbors(C2Eₒ, it))))(e)",
            "Field[T₀, int8] → Field[T₁, int8]",
        ),
    ]);
}

#[test]
fn only_a_stencil_has_a_position() {
    let count = "scan(λ(s) → s + 1, True, 0.0)()";
    let degree = "fold(plus, 0, neighbors(V2Eₒ, (↑(λ() → 1.0))()))";
    let write =
        |value: &str| format!("p(o: Field[[K], float64]) {{ o @ c⟨K: [0, 4[⟩ ← {value}; }}");
    check(&[
        (&write(count), "E0212"),
        (&write(&format!("let c = {count} in (⇑(λ() → c))()")), "E0212"),
        (&write(&format!("let f = λ() → {count} in f()")), "E0212"),
        (&write(&format!("(⇑(λ() → {count}))()")), "ok"),
        (&write(degree), "E0212"),
        (&format!("(⇑(λ() → {degree}))()"), "Field[[Vertex], float64]"),
        (&format!("λ(e: Field[[Edge], float64]) → (⇑(λ(x) → ·x + {degree}))(e)"), "E0206"),
    ]);
}

#[test]
fn a_list_with_gaps_lies_on_the_source_of_its_table() {
    check(&[
        ("λ(s: Field[[Edge, V2E], int8]) → 1", "E0215"),
        ("λ(s: Field[[Edge], List[int8, V2E]]) → 1", "E0215"),
        ("λ(s: Field[[V2E], int8]) → s", "Field[[V2E], int8] → Field[[V2E], int8]"),
    ]);
}
