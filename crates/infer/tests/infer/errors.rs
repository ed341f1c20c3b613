//! What errors say and where they point.

use crate::{check, errors};

/// The message, each label as the text under it and its remark, then the hint.
#[track_caller]
fn told(source: &str) -> Vec<String> {
    let [error] = &errors(source)[..] else { panic!("not one error: {:?}", errors(source)) };
    let labels = error.labels.iter().map(|label| {
        let (start, end) = (label.span.start.1 as usize, label.span.end.1 as usize);
        let text: String = source.chars().skip(start - 1).take(end - start).collect();
        format!("{text}: {}", label.message)
    });
    [error.message.clone()].into_iter().chain(labels).chain(error.help.clone()).collect()
}

#[test]
fn both_places_and_a_hint() {
    assert_eq!(
        told("λ(a: float32, b: float64) → a + b"),
        [
            "operand 2 of `plus` must be float32, but is float64",
            "b: this is float64",
            "a: float32 comes from here",
            "b: float64 comes from here",
            "convert it with `cast_(…, float32)`",
        ]
    );
    assert_eq!(
        told("f = λ(a) → (⇑(λ(x) → neighbors(V2Eₒ, x)))(a); λ(v: Field[[Vertex], bool]) → f(v)"),
        [
            "this iterator stands on Edge, but the field is defined on Vertex",
            "f: in this call",
            "a: this is over Vertex",
            "V2Eₒ: Edge comes from here",
            "v: Vertex comes from here",
            "a shift through `E2V` leads from Edge to Vertex",
        ]
    );
    assert_eq!(
        told("λ(a: Field[[K], float64]) → (⇑(scan(λ(s, x) → ·x, True, float32(0))))(a)")[..4],
        [
            "the scan's next carry must be float32, but is float64",
            "·x: this is float64",
            "float32(0): float32 comes from here",
            "a: float64 comes from here",
        ]
    );
    assert_eq!(told("λ(flux) → flxu"), ["`flxu` is not defined", "flxu: ", "did you mean `flux`?"]);
    assert_eq!(
        told("λ(t) → t[5000]")[0],
        "the index of a tuple of unknown length must be below 4096, but is 5000"
    );
    assert_eq!(told("{1}[100000000]")[0], "a tuple with 1 member has no member 100000000");
    assert_eq!(told("{λ(flux) → 1, flxu}").len(), 2);
    assert_eq!(told("λ(a: It[_, _, int8]) → a + 1").last().unwrap(), "read its value with `deref`");
}

#[test]
fn a_mesh_location_is_traced_to_its_connectivity() {
    let write = "v @ u⟨Vertex: [0, 1[, K: [0, 1[⟩ ← (⇑(λ(x) → ·⟪E2Vₒ, 0⟫(x)))(v)";
    assert_eq!(
        told(&format!("p(v: Field[[Vertex, K], int8]) {{ {write}; }}"))[2..],
        ["v: [Vertex, K] comes from here", "E2Vₒ: Edge comes from here"]
    );
}

/// Each mistake is one error, at the text shown, whose last words have the given ones.
#[test]
fn common_mistakes_are_told_in_place() {
    let parameters = "e: It[Vertex, Edge, float64], v: It[Vertex, Vertex, float64], \
        n: int32, f: Field[[K], float64], mask: Field[[K], bool]";
    for (mistake, place, words) in [
        ("·e", "e", "a shift through `V2E`"),
        ("neighbors(V2Eₒ, e) × 2.0", "neighbors(V2Eₒ, e)", "`reduce` makes one value"),
        ("neighbors(V2Eₒ, e)[0]", "neighbors(V2Eₒ, e)", "`list_get`"),
        ("zip(neighbors(V2Eₒ, e), ·v)", "·v", "`make_const_list`"),
        ("fold(plus, 0.0, e)", "e", "`neighbors` gathers"),
        ("reduce(plus, 0.0, neighbors(V2Eₒ, e))", "reduce", "a second call"),
        ("map_list(neg)(make_list(1), make_list(2))", "map_list(neg)", "one element of each list"),
        ("reduce(λ(s, x) → s + ·x, 0.0)", "x", "needs no `deref`"),
        ("⟪Koffₒ, 1⟫(·v)", "·v", "without `deref`"),
        ("let up = λ(x) → ·⟪Koffₒ, 1⟫(x) in up(up(v))", "up(v)", "`lift`"),
        ("(↑(λ(x) → x))(v)", "x", "with `deref`"),
        ("(⇑(λ(x, y) → ·x))(f)", "λ(x, y) → ·x", "one iterator for each argument"),
        ("(⇑(scan(λ(x) → ·x, True, 0.0)))(f)", "λ(x) → ·x", "a pass takes the carry"),
        ("scan(λ(s) → {s, s}, True, 0.0)", "{s, s}", "0.0: a float comes from here"),
        ("(⇑(λ(x) → ·x + ·f))(f)", "f", "an argument of `as_fieldop`"),
        ("concat_where(mask, f, f)", "mask", "`if_` in a stencil"),
        ("if n then 1 else 2", "n", "compare it"),
        ("sqrt(n)", "n", "`cast_(…, float64)`"),
        ("·v + deref", "deref", "call the function"),
        ("let g = λ(a, b) → ·a ∧ ·b in (⇑g)(mask, f)", "f", ""),
        ("⇑(λ(x) → ·x)(f)", "x", "`(⇑f)(a)`"),
        ("fold(λ(i, d) → ⟪Kₒ, d⟫(i), v, make_list(1, 2))", "v", "`deref`"),
        ("index(V2Eₗ)", "index(V2Eₗ)", "`make_list"),
        ("broadcast(f, {Edge, E2V, K})", "broadcast(f, {Edge, E2V, K})", "`make_const_list`"),
        ("concat_where(K < 1, (⇑(λ() → make_list(1.0)))(), f)", "f", "`make_const_list`"),
        ("min(n, 0)", "min", "`minimum`"),
    ] {
        let told = told(&format!("λ({parameters}) → {mistake}"));
        let is_told =
            told[1].starts_with(&format!("{place}: ")) && told.last().unwrap().contains(words);
        assert!(is_told, "{mistake}: {told:#?}");
    }
}

#[test]
fn independent_errors_come_in_one_run() {
    check(&[
        ("{1 + True, nothing, {1}[1], 2(3)}", "E0205 E0202 E0208 E0204"),
        ("f = λ(x) → f(x); g = λ(x, x) → 1; sqrt(True)", "E0213 E0214 E0205"),
        ("sqrt(True) + sqrt(False)", "E0205 E0205"),
    ]);
}

#[test]
fn no_error_follows_from_another() {
    check(&[
        ("let x = nothing in {x + 1, x[0], x(1), x(1, 2), ·x, (⇑deref)(x)}", "E0202"),
        ("f = λ(x) → x + True; {f(1)[0], ¬f(2)}", "E0205"),
        ("concat_where(nothing < 3, 1, 2)", "E0202"),
        ("(⇑nothing)(1)[2]", "E0202"),
        ("p(a: Field[[I, I], bool]) { a @ c⟨K: [0, 1[⟩ ← 1; }", "E0215"),
        ("p(a: Field[[I], bool]) { a @ nothing ← (⇑deref)(index(K) + 1); }", "E0202 E0201"),
    ]);
}

#[test]
fn declarations_agree() {
    check(&[
        ("connectivity Other: Edge -> Edge [V2E: 6]; 1", "E0215"),
        ("λ(a: Field[[V2E, E2V], bool]) → a", "E0215"),
        ("λ(a: Field[[I], Field[[K], bool]]) → a", "E0215"),
        ("p(a: It[_, _, bool]) {}", "E0205"),
        ("p() {} p() {}", "E0214"),
        ("c⟨K: [0, 1[, K: [0, 2[⟩", "E0214"),
    ]);
}

#[test]
fn a_definition_is_told_that_it_cannot_see_a_parameter() {
    let told = told("p(dt: float64) { s = λ(x) → x × dt; }");
    assert_eq!(told[1..3], ["dt: ", "dt: only statements see this"]);
    assert!(told[3].contains("pass `dt` to it"));
}

#[test]
fn a_module_may_mention_126_dimensions_with_or_without_k() {
    let infer = |count: usize| {
        let names: String = (0..count).map(|n| format!("dimension D{n}: vertical;")).collect();
        let shifted = "λ(x: Field[[D99], bool]) → (⇑(λ(x) → ·⟪D99ᵥ, 0⟫(x)))(x)";
        itir::text::parse("", &format!("{names} {{{shifted}, index(D99)}}"))
            .and_then(itir_infer::infer)
    };
    assert_eq!(infer(126).unwrap().report(), infer(100).unwrap().report());
    assert_eq!(
        infer(127).unwrap_err()[0].message,
        "the module has 127 dimensions; the limit is 126"
    );
}
