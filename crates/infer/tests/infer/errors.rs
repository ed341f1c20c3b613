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
            "f: ",
            "a: required here",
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
    assert_eq!(told("{λ(flux) → 1, flxu}").len(), 2);
    assert_eq!(told("λ(a: It[_, _, int8]) → a + 1").last().unwrap(), "read its value with `deref`");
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
