//! Inlining, seen through the ITIR that its result is written as.

use itir::Diagnostic;
use itir_lowering::{Inlined, inline, inline_checked};

use crate::support::{check, interpret, typed};

/// A program that writes `value` to a field over `I` and `K`.
fn cartesian(value: &str) -> String {
    format!(
        "p(a: Field[[I, K], float64], b: Field[[I, K], float64], s: Field[[I], float64],
           m: Field[[I, K], int32], n: int32, flag: bool, out: Field[[I, K], float64]) {{
           out @ c⟨ Iₕ: [0, 3[, Kᵥ: [0, 4[ ⟩ ← {value};
         }}"
    )
}

/// A program that writes a stencil of its fields to a field over `Vertex` and `K`.
fn unstructured(body: &str) -> String {
    format!(
        "p(v: Field[[Vertex, K], float64], e: Field[[Edge, K], float64],
           w: Field[[Vertex, V2E], float64], m: Field[[Vertex, K], int32], n: int32,
           out: Field[[Vertex, K], float64]) {{
           out @ u⟨ Vertexₕ: [0, 4[, Kᵥ: [0, 3[ ⟩ ← (⇑(λ(v, e, w, m) → {body}))(v, e, w, m);
         }}"
    )
}

fn stencil(body: &str) -> String {
    cartesian(&format!("(⇑(λ(a, b, s, m) → {body}))(a, b, s, m)"))
}

fn inlined(source: &str) -> Result<Inlined, Diagnostic> {
    let typed = typed(source);
    inline(&typed, typed.entry(None).unwrap())
}

/// The inlined program, without its declarations and parameters.
fn printed(source: &str) -> String {
    let text = itir::text::print(&inlined(source).unwrap().to_module().unwrap());
    text.split_once(") {\n").or(text.split_once(" K {\n")).unwrap().1.into()
}

/// Checks that inlining keeps the values, in both modes, and again after printing and parsing.
#[track_caller]
fn agrees(source: &str) {
    let typed = typed(source);
    let expected = interpret(&typed).unwrap_or_else(|error| panic!("{error}\n{source}"));
    for pass in [inline, inline_checked] {
        let inlined = pass(&typed, typed.entry(None).unwrap());
        let inlined = inlined.unwrap_or_else(|error| panic!("{error}\n{source}"));
        let text = itir::text::print(&inlined.to_module().unwrap());
        let again = check(itir::text::parse("inlined.itir", &text).unwrap());
        assert_eq!(interpret(&again).as_ref(), Ok(&expected), "{source}\n{text}");
    }
}

#[track_caller]
fn refused(source: &str, code: &str, words: &str) {
    let error = inlined(source).unwrap_err();
    assert!(error.code == code && error.message.contains(words), "{error}");
    assert!(!error.labels.is_empty(), "{error} has no place");
}

#[test]
fn operators_fuse_and_shared_values_keep_their_names() {
    let source = cartesian(
        "let growth = (⇑(λ(x) → exp(·x)))(a) in
         let square = (⇑(λ(x, y) → ·x * ·y))(growth, growth) in
         (⇑(λ(x, y) → ·x + ·y))(square, b)",
    );
    insta::assert_snapshot!(printed(&source), @"
      out @ c⟨ Iₕ: [0, 3[, Kᵥ: [0, 4[ ⟩
        ← (⇑(λ(a, b) → let growth = exp(·a) in growth × growth + ·b))(a, b);
    }
    ");
}

#[test]
fn a_lifted_stencil_is_evaluated_once_for_all_its_shifts() {
    let source = format!(
        "laplacian = λ(f) → ·⟪Iₒ, -1⟫(f) - 2.0 * ·f + ·⟪Iₒ, 1⟫(f); {}",
        stencil("laplacian((↑laplacian)(⟪Kₒ, 1⟫(a)))")
    );
    insta::assert_snapshot!(printed(&source), @"
      out @ c⟨ Iₕ: [0, 3[, Kᵥ: [0, 4[ ⟩
        ← let laplacian = (⇑(λ(a) → ·⟪Iₒ, -1ₒ⟫(a) - 2.0 × ·a + ·⟪Iₒ, 1ₒ⟫(a)))(a) in
        (⇑(λ(laplacian) →
          ·⟪Iₒ, -1ₒ, Kₒ, 1ₒ⟫(laplacian) - 2.0 × ·⟪Kₒ, 1ₒ⟫(laplacian) + ·⟪Iₒ, 1ₒ, Kₒ, 1ₒ⟫(laplacian)))(
          laplacian
        );
    }
    ");
    agrees(&source);
}

#[test]
fn a_fold_unrolls_and_skips_missing_neighbours() {
    let source = unstructured("fold(λ(sum, x, y) → sum + x * y, 0.0, neighbors(V2E, e), ·w)");
    insta::assert_snapshot!(printed(&source), @"
      out @ c⟨ Vertexₕ: [0, 4[, Kᵥ: [0, 3[ ⟩
        ← (⇑(λ(edge, e, w) →
          let t =
            if can_deref(⟪V2Eₒ, 0ₒ⟫(edge)) then 0.0 + ·⟪V2Eₒ, 0ₒ⟫(e) × list_get(0, ·w)
            else float64(0.0) in
          let t = if can_deref(⟪V2Eₒ, 1ₒ⟫(edge)) then t + ·⟪V2Eₒ, 1ₒ⟫(e) × list_get(1, ·w) else t in
          if can_deref(⟪V2Eₒ, 2ₒ⟫(edge)) then t + ·⟪V2Eₒ, 2ₒ⟫(e) × list_get(2, ·w) else t))(
          index(Edgeₕ),
          e,
          w
        );
    }
    ");
    agrees(&source);
}

#[test]
fn a_scan_keeps_its_stated_column() {
    let source = cartesian(
        "let sums = as_fieldop(scan(λ(sum, x) → sum + ·x, False, 0.0), c⟨ Kᵥ: [1, n + 3[ ⟩)(a) in
         concat_where(Kᵥ == 0, 1.0, sums)",
    );
    insta::assert_snapshot!(printed(&source), @"
      out @ c⟨ Iₕ: [0, 3[, Kᵥ: [0, 4[ ⟩
        ← let sums = as_fieldop(
          scan(λ(carry, a) → carry + ·a, False, float64(0.0)),
          c⟨ Kᵥ: [1, n + 3[ ⟩
        )(a) in
        concat_where(Kᵥ >= 0 ∧ Kᵥ < 1, float64(1.0), sums);
    }
    ");
    agrees(&source);
}

#[test]
fn names_are_never_captured() {
    [
        "let p = ·a, r = ·b in (λ(p, q) → p * p + q)(r + 2.0, p)",
        "let x = ·a + 1.0 in let f = λ() → x * x, g = λ() → x * x in let x = ·b in f() + g() + x",
        "let plus = λ(x, y) → x - y in let exp = ·a * ·b in plus(exp, exp * exp) * sqrt(exp)",
    ]
    .into_iter()
    .for_each(|body| agrees(&stencil(body)));
}

#[test]
fn a_lifted_stencil_sees_what_it_captures_unshifted() {
    [
        "let x = ·b in ·⟪Kₒ, 1⟫((↑(λ(i) → ·i * 10.0 + x))(a))",
        "·⟪Iₒ, 1, Kₒ, -1⟫((↑(λ(i) → ·i * 10.0 + ·⟪Kₒ, 1⟫(b)))(a))",
        "let l = (↑(λ(i) → ·i + ·b))(a) in ·⟪Iₒ, 1⟫((↑(λ(i, j) → ·⟪Kₒ, 2⟫(i) * ·j))(l, a))",
        "·⟪Iₒ, 1⟫((↑(λ(i, j) → ·i * 10.0 + ·j))(⟪Kₒ, ·m - 3⟫(a), b))",
        "·⟪Kₒ, ·m - 3⟫((↑(λ(i, j) → ·i * 10.0 + ·⟪Iₒ, 1⟫(j)))(⟪Kₒ, 1⟫(a), b))",
        "·⟪Kₒ, 1⟫((↑(λ(i) → ·i))(if ·m > 2 then a else ⟪Iₒ, 1⟫(b)))",
        "·a + ·⟪Iₒ, n⟫((↑(λ() → 1.0))())",
    ]
    .into_iter()
    .for_each(|body| agrees(&stencil(body)));
}

#[test]
fn steps_that_do_not_commute_keep_their_order() {
    [
        "·⟪V2V, 0⟫((↑(λ(i, j) → ·i * 10.0 + ·j + 1.0))(⟪V2V, 1⟫(v), v))",
        "·⟪V2V, 1, Kₒ, 1⟫((↑(λ(i, j) → ·i * 10.0 + ·j + 1.0))(⟪V2V, 0, V2V, 1⟫(v), ⟪V2V, 0⟫(v)))",
        "let l = (↑(λ(i, j) → ·i + ·j + 1.0))(⟪V2V, 1⟫(v), v) in
         if can_deref(⟪V2V, 0⟫(l)) then ·⟪Kₒ, 1⟫(l) else -1.0",
        "let x = ·v in reduce(plus, 0.0)(neighbors(V2E, (↑(λ(i) → ·i * x + 1.0))(e)))",
        "reduce(plus, 0.0)(neighbors(V2E, (↑(λ(i) → reduce(plus, 1.0)(neighbors(E2V, i))))(v)))",
        "·⟪V2E, 1⟫((↑(λ(i) → ·⟪E2V, 0⟫(i) + 1.0))(⟪Kₒ, 1⟫(v)))",
    ]
    .into_iter()
    .for_each(|body| agrees(&unstructured(body)));
}

#[test]
fn an_absolute_shift_overrides_earlier_ones() {
    [
        "(⇑(λ(a, b) → ·⟪Kᵥ, n⟫((↑(λ(i, j) → ·i * 10.0 + ·⟪Kₒ, 2⟫(j)))(a, ⟪Kₒ, 1⟫(b)))))(a, b)",
        "(⇑(λ(a, b, m) → ·a * 10.0 + ·⟪Kᵥ, ·m, Kₒ, -1⟫(b)))(a, a, m)",
    ]
    .into_iter()
    .for_each(|value| agrees(&cartesian(value)));
}

#[test]
fn lists_know_their_missing_neighbours() {
    [
        "reduce(λ(sum, x) → sum + x + 10.0, 0.0)(neighbors(V2E, e))",
        "reduce(λ(sum, x) → sum + x + 10.0, 0.0)(·w)",
        "reduce(λ(sum, x) → sum + x + 10.0, 0.0)(·⟪V2V, 0⟫(w))",
        "reduce(plus, 0.0)(map_list(plus)(·w, make_const_list(·v)))",
        "fold(λ(sum, t) → sum + t[0] * t[1], 1.0, zip(·w, derefed_neighbor_shift(V2E)(e)))",
        "reduce(plus, 0.0)(·⟪Kₒ, 1⟫(neighbor_shift(V2E)(e)))",
        "reduce(λ(s, x) → s + x + 1.0, 0.0)(if ·m > 2 then ·w else make_const_list(2.0))",
        "list_get(2, map_list(λ(x) → x + 1.0)(neighbors(V2E, e))) + list_get(n, ·w)",
        "list_get(·m - 2, make_list(·v, 2.0, ·v * 3.0))",
        "·⟪V2E, ·m - 2, E2V, n - 1⟫(v) + ·⟪V2E, n⟫(e)",
        "if can_deref(⟪V2E, 5⟫(e)) then 1.0 else ·⟪V2E, -1⟫(e) + 2.0",
    ]
    .into_iter()
    .for_each(|body| agrees(&unstructured(body)));
}

#[test]
fn a_choice_distributes_over_everything() {
    [
        "(if ·m > 2 then {·a, {·b, 1.0}} else {·b, {2.0, ·s}})[1][0]",
        "·(if ·m > 2 then ⟪Iₒ, -1⟫ else ⟪Iₒ, 1⟫)(a)",
        "(if flag then λ(x) → x * 2.0 else neg)(·a)",
        "let it = if ·m > 2 then a else b in if can_deref(it) then ·⟪Kₒ, 1⟫(it) else 0.0",
    ]
    .into_iter()
    .for_each(|body| agrees(&stencil(body)));
}

#[test]
fn domains_become_regions() {
    [
        "concat_where(Kᵥ != 1, 7.0, a)",
        "concat_where(n <= Kᵥ ∧ Iₕ > 0 ∨ Kᵥ == 0, a, s)",
        "concat_where(c⟨ Iₕ: [1, ∞[, Kᵥ: [-∞, n[ ⟩, {a, b}, {b, s})[1]",
        "concat_where(Kᵥ <= int64(9223372036854775807), a, b)",
        "concat_where(Kᵥ > 2147483645 + n, a, b)",
        "concat_where(if flag then Kᵥ < 2 else Kᵥ != 1, a, b)",
        "concat_where(if ¬flag then Kᵥ < 2 else Kᵥ >= n, a, b)",
        "concat_where(Kᵥ < get_domain_range(a, Kᵥ)[1] - 6, a, broadcast(2.0, {Iₕ, Kᵥ}))",
        "(⇑(λ(k, x) → float64(·k) + ·⟪Kₒ, 1⟫(x)))(index(Kᵥ), concat_where(Kᵥ < 2, a, b))",
    ]
    .into_iter()
    .for_each(|value| agrees(&cartesian(value)));
}

#[test]
fn each_application_of_a_scan_has_its_own_column() {
    [
        "concat_where(Kᵥ < 2, sums(a), sums(a))",
        "let t = sums(a) in concat_where(Kᵥ < 2, t, (⇑(λ(t) → 10.0 * ·t))(t))",
        "(⇑(λ(x, y) → ·⟪Kₒ, -1⟫(x) + ·y))(sums(sums(a)), sums(a))",
        "as_fieldop(scan(λ(c, x) → c * 2.0 + ·⟪Kₒ, 1⟫(x), ¬flag, 1.0))(a)",
        "as_fieldop(scan(λ(c, x) → {c[0] + ·x, {c[1][0] * c[0]}}, True, {2.0, {2.0}}))(a)[1][0]",
        "(⇑(λ(a) → scan(λ(c, x) → c + ·x * ·x, True, 1.0)(⟪Kₒ, 1⟫(a))))(a)",
        "as_fieldop(scan(λ(c, x) → {c[0] + ·x, c[0] * c[1]}, False, {b, 1.0}))(a)[1]",
        "(⇑(λ(a) → let l = (↑(scan(λ(c, x) → c + ·x, True, 0.0)))(a) in ·l + ·⟪Kₒ, -2⟫(l)))(a)",
    ]
    .into_iter()
    .for_each(|value| {
        let sums = "sums = λ(f) → as_fieldop(scan(λ(sum, x) → sum + ·x, True, 0.0))(f);";
        agrees(&format!("{sums} {}", cartesian(value)));
    });
}

#[test]
fn while_loops_nest_and_share() {
    [
        "while_(10, λ(x) → x < 20.0, λ(x) → x * 2.0 + 1.0, ·a)",
        "while_(·m + 9, λ(x) → x[0] * x[0] < 30.0, λ(x) → {x[0] + 1.0, x[1] + x[0] * x[0]}, {·a, 0.0})[1]",
        "while_(9, λ(k) → k[0] < 3 ∧ ·⟪Kₒ, k[0]⟫(a) < 5.0, λ(k) → {k[0] + 1, k[1] + ·b}, {0, 0.0})[1]",
        "while_(30, λ(x) → x < 9.0, λ(x) → while_(9, λ(y) → y < x + 2.0, λ(y) → y + 1.5, x), ·a)",
        "scan(λ(c, x) → while_(50, λ(y) → y < c, λ(y) → y + 2.0, ·x), True, 3.0)(a)",
        "if ·m < 0 then while_(2, λ(x) → True, λ(x) → x, ·a) else ·b",
    ]
    .into_iter()
    .for_each(|body| agrees(&stencil(body)));
}

#[test]
fn a_printed_while_keeps_its_limit() {
    let source = stencil("while_(3, λ(x) → x < 9.0, λ(x) → x + 1.0, ·a)");
    let again = check(inlined(&source).unwrap().to_module().unwrap());
    assert_eq!(interpret(&again).unwrap_err().code, "E0406");
}

#[test]
fn literals_take_the_dtype_of_each_use() {
    agrees(&format!(
        "third = λ(x) → x / 3; total = reduce(plus, 0); {}",
        stencil(
            "let tenth = λ(x) → third(x) * 0.1 in
             tenth(·a) + float64(tenth(float32(·b))) + float64(third(·m) + total(make_list(·m, 1)))
               + total(make_list(·a, 0.5))"
        )
    ));
}

#[test]
fn statements_keep_their_meaning() {
    let source = "
        p(q: tuple[Field[[Vertex], float64], tuple[Field[[Edge, K], int32], float64]],
          w: Field[[Vertex, V2E], float64], z: Field[[Vertex, Slot], float64],
          point: Field[[], float64], unused: Field[[K], bool], n: int32) {
          t = temporary(domain=u⟨ Vertexₕ: [0, n + 2[ ⟩, dtype=tuple[float64, float64]);
          t @ u⟨ Vertexₕ: [1, 4[ ⟩ ← {q[0], q[1][1]};
          for backward (i in 0, n) {
            if (i == 1) {
              {q[0], q[1][0]} @ {u⟨ Vertexₕ: [0, 3[ ⟩, u⟨ Edgeₕ: [i, 4[, Kᵥ: [0, 2[ ⟩}
                ← {(⇑(λ(x, z) → ·x + list_get(1, ·⟪V2V, 0⟫(z))))(t[0], z), i + 7};
            } else {
              w @ u⟨ Vertexₕ: [0, 4[ ⟩ ← (⇑(λ(x) → make_const_list(·x)))(q[0]);
              z @ u⟨ Vertexₕ: [0, 2[ ⟩ ← (⇑(λ(x) → make_list(·x, 1.0, 2.0)))(t[1]);
            }
          }
          if (False) { unused @ c⟨ Kᵥ: [0, 1[ ⟩ ← True; }
          point @ c⟨ ⟩ ← (⇑(λ(x) → ·x + 1.0))(point);
        }";
    agrees(source);
    assert!(inlined(source).unwrap().written().eq([0, 1, 3, 4, 5]));
}

#[test]
fn what_is_not_selected_is_never_read() {
    let text = printed(&cartesian(
        "let t = concat_where(Kᵥ < 1, {a, b}, {s, b}) in if False ∧ True then b else t[0]",
    ));
    assert!(text.contains("concat_where") && !text.contains('b'), "{text}");
}

#[test]
fn repeated_calls_grow_linearly() {
    let tower = |first: &str, next: &str| {
        let next =
            (1..=40).map(|n| format!("f{n} = {};", next.replace('f', &format!("f{}", n - 1))));
        format!("f0 = {first}; {}", next.collect::<String>())
    };
    let on_scalars = tower("λ(x) → x + 1.0", "λ(x) → f(x) + f(x)") + &stencil("f40(·a)");
    let on_fields = tower("⇑(λ(x) → ·x + 1.0)", "λ(x) → (⇑(λ(a, b) → ·a + ·b))(f(x), f(x))")
        + &cartesian("f40(a)");
    let on_iterators =
        tower("λ(x) → x", "λ(x) → (↑(λ(a) → ·a + ·⟪Iₒ, 1⟫(a)))(f(x))") + &stencil("·f40(a)");
    for source in [on_scalars, on_fields, on_iterators] {
        assert!(printed(&source).matches('+').count() <= 41);
    }
}

#[test]
fn nested_choices_and_unions_grow_linearly() {
    let nest = |count: usize, first: &str, next: &str, last: &str| {
        let lets = (0..count).map(|n| format!("let t = {} in ", next.replace('#', &n.to_string())));
        format!("let t = {first} in {}{last}", lets.collect::<String>())
    };
    let sizes = [
        (30, stencil(&nest(30, "{·a, ·b}", "if ·m > # then {t[1], t[0]} else t", "t[0]"))),
        (
            30,
            stencil(&nest(30, "a", "if ·m > # then t else if flag then t else b", "·(↑deref)(t)")),
        ),
        (1000, cartesian(&nest(1000, "Kᵥ < 0", "t ∨ Kᵥ == 2 * #", "concat_where(t, a, b)"))),
    ];
    for (count, source) in sizes {
        let module = inlined(&source).unwrap().to_module().unwrap();
        assert!(module.expr_ids().len() < 60 * count);
    }
}

#[test]
fn ten_thousand_levels_work() {
    let levels =
        |open: &str, core: &str| format!("{}{core}{}", open.repeat(10_000), ")".repeat(10_000));
    for source in [
        stencil(&levels("sin(", "·a")),
        stencil(&format!("let x = ·a in {}x", "let x = x * x in ".repeat(10_000))),
        unstructured(&format!("·{}", levels("⟪V2V, 0⟫(", "v"))),
    ] {
        let module = inlined(&source).unwrap().to_module().unwrap();
        assert!((10_000..200_000).contains(&module.expr_ids().len()));
    }
}

#[test]
fn too_many_dimensions_are_refused() {
    let fields: Vec<_> = (0..65).map(|n| format!("f{n}: Field[[D{n}], bool]")).collect();
    refused(&format!("p({}) {{ }}", fields.join(", ")), "E0301", "64 dimensions");
}

#[test]
fn what_no_loop_nest_can_do_is_refused_by_name() {
    let bound = "concat_where(Kᵥ < while_(3, λ(k) → k < n, λ(k) → k + 1, 0), a, b)";
    refused(&cartesian(bound), "E0302", "a bound depends");
    let inner =
        "while_(3, λ(c) → True, λ(c) → scan(λ(d, y) → d + ·y, True, 0.0)((↑(λ() → c))()), ·a)";
    refused(&stencil(inner), "E0303", "state of the scan");
    refused(&stencil("scan(λ(c, x) → c + ·x, True, 0.0)(⟪Iₒ, ·m⟫(a))"), "E0303", "level to level");
    let sparse = "p(z: Field[[I, Slot], float64], out: Field[[I], float64]) {
        out @ c⟨ Iₕ: [0, 1[ ⟩ ← (⇑(λ(z) → reduce(plus, 0.0)(·z)))(z); }";
    refused(sparse, "E0218", "length of the sparse field `z`");
}
