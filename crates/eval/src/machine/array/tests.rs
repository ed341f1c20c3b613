use itir::arguments::{Argument, Array};
use itir::{Diagnostic, Dtype, Scalar};

use crate::Options;

/// Runs `body` on the arguments below, and returns `out`.
fn run(body: &str, checked: bool) -> Result<Vec<i128>, Diagnostic> {
    let source = format!(
        "dimension K: vertical; dimension D: horizontal;
         p(q: Field[[K], int32], to: Field[[K], int32], w: Field[[D], int32], n: int32,
           out: Field[[K], int32]) {{ out @ c⟨ Kᵥ: [0, n[ ⟩ ← {body}; }}"
    );
    let field = |values: &[i32]| {
        let indices = 0..values.len() as i64;
        Array::from_values(Dtype::Int32, &[indices], values.iter().copied()).unwrap()
    };
    let [q, to, w, out] = [&[1, 2, 3, 4][..], &[3, 0, 0, 1], &[10, 20, 30], &[0; 4]].map(field);
    let [q, to, w, written] = [&q, &to, &w, &out].map(|array| Argument::Array(array.view()));
    call(&source, &[q, to, w, Argument::Scalar(4.into()), written], checked)?;
    Ok(out.values().filter_map(Scalar::as_integer).collect())
}

fn call(source: &str, arguments: &[Argument<'_>], checked: bool) -> Result<(), Diagnostic> {
    let typed = itir::text::parse("test.itir", source)
        .and_then(itir_infer::infer)
        .unwrap_or_else(|errors| panic!("{source}\n{errors:#?}"));
    crate::run(&typed, typed.entry(None)?, arguments, &Options::default().with_checked(checked))
}

/// Checks `out`, or else the error's code, in the default mode and in checked mode.
#[track_caller]
fn check(body: &str, due: [&str; 2]) {
    let shown = |checked| match run(body, checked) {
        Ok(values) => values.iter().map(i128::to_string).collect::<Vec<_>>().join(" "),
        Err(error) => error.code.to_string(),
    };
    assert_eq!([false, true].map(shown), due, "{body}");
}

/// The field of the elements of the array `a`, in which `q`, `to` and `n` are iterators.
fn elements(a: &str) -> String {
    format!("(⇑(λ(r, k) → element(·r, ·k)))((⇑(λ(q, to, n) → {a}))(q, to, n), index(Kᵥ))")
}

const Q: &str = "array(q, named_range(Kᵥ, 0, ·n))";
const TO: &str = "array(to, named_range(Kᵥ, 0, ·n))";

#[test]
fn an_update_changes_one_element_and_leaves_the_old_version() {
    check(&elements(Q), ["1 2 3 4"; 2]);
    check(&elements(&format!("update({Q}, int64(2), 9)")), ["1 2 9 4"; 2]);
    let both = format!("(λ(a) → update(update(a, 0, 7), 1, element(a, uint8(0))))({Q})");
    check(&elements(&both), ["7 1 3 4"; 2]);
    check(&elements(&format!("(λ(f) → f({Q}, 1, 0))(update)")), ["1 0 3 4"; 2]);
}

#[test]
fn indices_are_absolute_and_the_field_may_lack_the_axes() {
    check(&elements("array(n, named_range(Kᵥ, -2, 9))"), ["4 4 4 4"; 2]);
    check(&elements("array(q, named_range(Kᵥ, 1, 3))"), ["0 2 3 0", "E0405"]);
    let table =
        "(⇑(λ(f) → update(array(f, named_range(Dₕ, 1, 3), named_range(Kᵥ, 0, 4)), 2, 0, 5)))
                 ((⇑(λ(q, w) → ·q + ·w))(q, w))";
    let rows =
        format!("(⇑(λ(a, k) → element(·a, 1, ·k) × element(·a, 2, ·k)))({table}, index(Kᵥ))");
    check(&rows, ["105 704 759 816"; 2]);
}

#[test]
fn the_reads_of_an_array_are_as_certain_as_its_call() {
    let long = "array(q, named_range(Kᵥ, 0, 5))";
    check(&elements(long), ["E0403"; 2]);
    let chosen = format!("if_(element({TO}, 0) > 0, {long}, {Q})");
    check(&elements(&chosen), ["1 2 3 4"; 2]);
    let shifted = format!("(λ(a) → update(a, 1, element(a, 4)))({chosen})");
    check(&elements(&shifted), ["1 0 3 4", "E0405"]);
    check(&elements(&format!("update({shifted}, 1, 8)")), ["1 8 3 4"; 2]);
    for range in ["7, 7", "9, 5"] {
        check(&elements(&format!("array(q, named_range(Kᵥ, {range}))")), ["0 0 0 0", "E0405"]);
    }
}

#[test]
fn bounds_are_finite_scalars() {
    check(&elements("array(q, named_range(Kᵥ, 0, ∞))"), ["E0304"; 2]);
    check(&elements("array(q, named_range(Kᵥ, 0, ·to))"), ["E0302"; 2]);
    check(&elements("array(n, named_range(Kᵥ, 0, 2000000000))"), ["E0408"; 2]);
}

#[test]
fn a_store_outside_spoils_the_whole_array() {
    let spoilt = format!("update({Q}, 4, 0)");
    check(&elements(&spoilt), ["E0412"; 2]);
    check(&elements(&format!("update(update({Q}, -1, 0), 0, 0)")), ["E0412"; 2]);
    check(&elements(&format!("if_(element({TO}, 1) > 0, {spoilt}, {Q})")), ["1 2 3 4"; 2]);
    let error = run(&elements(&spoilt), false).unwrap_err();
    assert_eq!(
        error.message,
        "a store lies outside its array: [K = 4] is not in [0, 4), \
         and the value reaches `out` at [K = 0]"
    );
}

#[test]
fn an_error_in_a_value_stays_in_its_element_and_one_in_an_index_does_not() {
    let endless = "while_(2, λ(i) → True, λ(i) → i, 0)";
    check(&elements(&format!("update({Q}, 0, {endless})")), ["E0406"; 2]);
    check(&elements(&format!("update(update({Q}, 0, {endless}), 0, 5)")), ["5 2 3 4"; 2]);
    check(&elements(&format!("update(update({Q}, {endless}, 1), 0, 5)")), ["E0406"; 2]);
}

#[test]
fn an_array_may_vary_along_its_own_axis() {
    let marked = "(⇑(λ(q, k) → update(array(q, named_range(Kᵥ, 0, 4)), ·k, 0)))";
    let sum = "⇑(λ(a) → element(·a, 0) + element(·a, 1) + element(·a, 2) + element(·a, 3))";
    check(&format!("({sum})({marked}(q, index(Kᵥ)))"), ["9 8 7 6"; 2]);
    check(&format!("({sum})({marked}(q, to))"), ["6 9 9 8"; 2]);
    check(&format!("({sum})({marked}(q, concat_where(Kᵥ < 2, 0, 3)))"), ["9 9 6 6"; 2]);
    let counted = "(⇑(scan(λ(s) → s + 1, True, -1)))()";
    check(&format!("({sum})({marked}(q, {counted}))"), ["9 8 7 6"; 2]);
    let [a, b] = ["q", "to"].map(|f| format!("(⇑(λ(f) → array(f, named_range(Kᵥ, 0, 4))))({f})"));
    check(&format!("({sum})(concat_where(Kᵥ < 3, {a}, {b}))"), ["10 10 10 4"; 2]);
}

/// At each level, adds the element there to the next one, then counts a visit at level `to`.
fn sweep(forward: bool, column: &str, result: &str) -> String {
    let forward = if forward { "True" } else { "False" };
    format!(
        "(λ(r) → {result})(as_fieldop(
             scan(λ(s, k, to) →
                    (λ(a) → {{s[0] + 1, update(a, ·to, element(a, ·to) + 100)}})(
                       update(s[1], ·k + 1, element(s[1], ·k + 1) + element(s[1], ·k))),
                  {forward},
                  {{0, (⇑(λ(q) → array(q, named_range(Kᵥ, 0, n))))(q)}}),
             c⟨ Kᵥ: {column} ⟩)(index(Kᵥ), to))"
    )
}

#[test]
fn a_scan_gives_its_last_array_at_every_level() {
    let array = "(⇑(λ(r, k) → element(·r, ·k)))(r[1], index(Kᵥ))";
    check(&sweep(true, "[0, 3[", array), ["201 3 6 110"; 2]);
    check(&sweep(false, "[0, 3[", array), ["201 203 5 107"; 2]);
    check(&sweep(true, "[1, 2[", array), ["101 2 5 4"; 2]);
    check(&sweep(true, "[2, 2[", array), ["1 2 3 4"; 2]);
    check(&sweep(false, "[3, 1[", array), ["1 2 3 4"; 2]);
    check(&sweep(true, "[0, 4[", array), ["E0412"; 2]);
    check(&sweep(true, "[0, 5[", array), ["E0403"; 2]);
}

#[test]
fn the_example_of_the_manual_gives_its_values() {
    let manual = include_str!("../../../../../docs/semantics.md");
    let example = manual.split("## Arrays").nth(1).and_then(|rest| rest.split("```").nth(1));
    check(example.and_then(|block| block.strip_prefix("text")).unwrap(), ["1 3 6 10"; 2]);
}

#[test]
fn the_scalars_of_such_a_scan_keep_their_levels() {
    check(&sweep(true, "[0, 4[", "r[0]"), ["1 2 3 4"; 2]);
    check(&sweep(true, "[0, 3[", "r[0]"), ["E0410"; 2]);
}

#[test]
fn a_scan_may_vary_along_the_axis_of_its_array() {
    let scan = "as_fieldop(
        scan(λ(a, w, k) → if_(·k == 2, update(a, 0, ·w), a),
             True, (⇑(λ(zero) → array(zero, named_range(Dₕ, 0, 1))))(0)),
        c⟨ Kᵥ: [0, n[ ⟩)(w, index(Kᵥ))";
    let sum = "⇑(λ(a, d) → (λ(at) → at(0) + at(1) + at(·d))(λ(d) → element(·⟪Dₕ, d⟫(a), 0)))";
    check(&format!("({sum})({scan}, 2)"), ["60 60 60 60"; 2]);
    check(&format!("({sum})({scan}, 3)"), ["30 30 30 30", "E0405"]);
}

#[test]
fn a_while_runs_over_a_data_dimension() {
    let sums = "(⇑(λ(w) → while_(9, λ(s) → s[0] < 3,
        λ(s) → {s[0] + 1, update(s[1], s[0], element(s[1], s[0] - 1) + element(s[1], s[0]))},
        {1, array(w, named_range(Dₕ, 0, 3))})[1]))(w)";
    check(
        &format!("(⇑(λ(a, k) → element(·a, mod(·k, 3))))({sums}, index(Kᵥ))"),
        ["10 30 60 10"; 2],
    );
}

#[test]
fn a_while_in_a_scan_updates_the_array_of_the_scan() {
    let spread = "(⇑(λ(r, k) → element(·r, ·k)))(
        as_fieldop(
            scan(λ(a, k, q) → while_(9, λ(s) → s[0] <= ·k,
                     λ(s) → {s[0] + 1, update(s[1], s[0], element(s[1], s[0]) + ·q)}, {0, a})[1],
                 True, (⇑(λ(zero) → array(zero, named_range(Kᵥ, 0, n))))(0)),
            c⟨ Kᵥ: [0, n[ ⟩)(index(Kᵥ), q),
        index(Kᵥ))";
    check(spread, ["10 9 7 4"; 2]);
}

#[test]
fn a_loop_does_not_run_again_for_each_element() {
    thread_local!(static CALLS: std::cell::Cell<usize> = const { std::cell::Cell::new(0) });
    let zeros = "array(zero, named_range(Dₕ, 0, 100))";
    let step = "update(s[1], s[0], sqrt(4.0))";
    let loops = [
        format!(
            "(⇑(λ(zero) → while_(100, λ(s) → s[0] < 100, λ(s) → {{s[0] + 1, {step}}}, {{0, {zeros}}})))
             (0.0)"
        ),
        format!(
            "as_fieldop(scan(λ(s) → {{s[0] + 1, {step}}}, True, {{0, (⇑(λ(zero) → {zeros}))(0.0)}}),
                        c⟨ Kᵥ: [0, 100[ ⟩)()"
        ),
    ];
    for result in loops {
        let source = format!(
            "p(out: Field[[D, K], float64]) {{
                 out @ c⟨ Dₕ: [0, 100[, Kᵥ: [0, 1[ ⟩ ←
                     (⇑(λ(a, d) → element(·a, ·d)))(({result})[1], index(Dₕ));
             }}"
        );
        let typed = itir::text::parse("test.itir", &source).and_then(itir_infer::infer).unwrap();
        let out = Array::zeros(Dtype::Float64, &[0..100, 0..1]).unwrap();
        let options = Options::default().with_maths(|_, _| {
            CALLS.set(CALLS.get() + 1);
            None
        });
        let arguments = [Argument::Array(out.view())];
        crate::run(&typed, typed.entry(None).unwrap(), &arguments, &options).unwrap();
        assert!(out.values().all(|value| value == 2.0.into()));
        let calls = CALLS.take();
        // The survey and the probes repeat the loop a few times, but not for all 100 elements.
        assert!(calls < 1000, "{calls} steps of {result}");
    }
}
