//! Each use of arrays that `docs/semantics.md` says compiled code refuses.

use itir_lowering::{Layout, Options, inline, lower};

/// Asserts that a stencil is well typed, and is refused with these words. In `body`, `a` and `b` are
/// arrays along `D`, and `·here` varies along it. `repeat` runs a step on a counter and a state.
#[track_caller]
fn refuses(body: &str, words: &str) {
    let text = format!(
        "repeat = λ(step, state) →
          while_(9, λ(s) → s[0] < 3, λ(s) → {{s[0] + 1, step(s[0], s[1])}}, {{0, state}})[1];
        main(v: Field[[I, D], int32], w: Field[[I, D], int32], out: Field[[I, D], int32]) {{
          out @ c⟨ Iₕ: [0, 2[, Dₕ: [0, 3[ ⟩ ← (⇑(λ(v, w, here) →
            let a = array(v, Dₕ: [0, 3[), b = array(w, Dₕ: [0, 3[) in ·here + ({body})))(v, w, w);
        }}"
    );
    let typed = itir::text::parse("arrays.itir", &text).and_then(itir_infer::infer).unwrap();
    let lowered = inline(&typed, typed.entry(None).unwrap())
        .and_then(|program| lower(&program, &Options::default(), &Layout::preferred(&program)));
    let error = lowered.expect_err("a refusal");
    assert!(error.code == "E0305" && error.message.contains(words), "{error}");
}

#[test]
fn one_version_is_updated_twice() {
    let step = "λ(n, s) → {update(s[0], n, 1), update(s[0], n, 2)}";
    let body = format!("let r = repeat({step}, {{a, b}}) in element(r[0], 0) + element(r[1], 0)");
    refuses(&body, "array");
}

#[test]
fn two_arrays_are_swapped() {
    refuses("element(repeat(λ(n, s) → {update(s[1], n, 1), s[0]}, {a, b})[0], 0)", "array");
}

#[test]
fn an_old_version_is_read_at_an_index_from_a_newer_one() {
    let step = "λ(n, a) → let c = update(a, n, 1) in update(c, 0, element(a, element(c, 2)))";
    refuses(&format!("element(repeat({step}, a), 0)"), "two versions");
}

#[test]
fn an_if_chooses_the_result_of_an_inner_loop() {
    let step = "λ(n, a) → if n > 1 then repeat(λ(m, a) → update(a, m, n), a) else a";
    refuses(&format!("element(repeat({step}, a), 0)"), "chooses whether a loop updates");
}

#[test]
fn the_array_of_an_inner_loop_is_not_in_the_outer_state() {
    let step = "λ(n, sum) → sum + element(repeat(λ(m, a) → update(a, m, n), a), 0)";
    refuses(&format!("repeat({step}, 0)"), "state of the loops around it");
}

#[test]
fn an_update_outside_loops_varies_along_its_array() {
    refuses("element(update(a, ·here, 1), 0)", "this varies along `D`");
    refuses("element(update(a, 0, ·here), 0)", "this varies along `D`");
}

#[test]
fn a_while_varies_along_its_array() {
    refuses("element(repeat(λ(n, a) → update(a, n, ·here), a), 0)", "this loop varies along `D`");
}
