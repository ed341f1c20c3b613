//! The types of arrays.

use itir_infer::ty::Type;

use crate::{check, errors, typed};

const FIELD: &str = "(⇑(λ(q) → array(q, named_range(Kᵥ, 0, 4))))";

#[test]
fn the_operands_give_the_rank() {
    check(&[
        (
            "λ(q: Field[[Edge, I, K], bool]) →
                (⇑(λ(q) → array(q, named_range(Kᵥ, 0, 4), named_range(Iₕ, 0, 2))))(q)",
            "Field[[Edge, I, K], bool] → Field[[Edge], Array[2, bool]]",
        ),
        ("λ(a: Array[2, int8]) → element(a, int64(0), uint8(1))", "Array[2, int8] → int8"),
        ("λ(a: Array[1, _]) → (λ(f) → f(a, 0, True))(update)", "Array[1, bool] → Array[1, bool]"),
        ("λ(a) → element(a, 0) + element(a, 0, 0)", "E0201"),
        ("λ(a: Array[1, int8]) → update(a, 0, int16(1))", "E0201"),
        ("λ(a) → element(a, 0.5)", "E0205"),
        ("λ(a) → element(a)", "E0203"),
        ("λ(a) → update(a, 1)", "E0203"),
        ("λ(it) → array(it)", "E0203"),
        ("λ(it) → array(it, 3)", "E0205"),
        ("λ(it) → array(it, named_range(Kᵥ, 0, 1), named_range(Kᵥ, 0, 1))", "E0214"),
        ("λ(it: It[_, _, tuple[bool]]) → array(it, named_range(Kᵥ, 0, 1))", "E0205"),
        ("λ(a: Array[0, bool]) → a", "E0215"),
        ("λ(a: Array[1, tuple[bool]]) → a", "E0215"),
    ]);
}

#[test]
fn a_caller_may_give_the_range() {
    check(&[(
        "along = λ(it, range) → array(it, range);
         λ(q: Field[[I, K], bool]) → (⇑(λ(q) → along(q, named_range(Kᵥ, 0, 4))))(q)",
        "Field[[I, K], bool] → Field[[I], Array[1, bool]]",
    )]);
}

#[test]
fn memory_holds_no_arrays() {
    let domain = "c⟨ Iₕ: [0, 1[ ⟩";
    for source in [
        "p(a: Array[1, bool]) {}".into(),
        "p(a: Field[[I], tuple[bool, Array[1, bool]]]) {}".into(),
        format!("p(a, out) {{ out @ {domain} ← (⇑(λ(a) → element(·a, 0)))(a); }}"),
        format!("p(q, out) {{ out @ {domain} ← {FIELD}(q); }}"),
        format!("p() {{ t = temporary(domain={domain}, dtype=Array[1, bool]); }}"),
        format!("p(q) {{ t = temporary(domain={domain}, dtype=_); t @ {domain} ← {FIELD}(q); }}"),
    ] {
        let messages: Vec<String> = errors(&source).into_iter().map(|one| one.message).collect();
        assert_eq!(
            messages,
            ["a program's parameter or temporary cannot hold an array"],
            "{source}"
        );
    }
}

#[test]
fn the_type_is_data() {
    let typed = typed("λ(a: Array[2, float32]) → a");
    let ty = typed.type_of(typed.module().symbol_ids().next().unwrap()).unwrap();
    let element = Type::Scalar(itir::Dtype::Float32).into();
    assert_eq!(ty, Type::Array { rank: 2, element });
    assert_eq!(ty.annotation().unwrap().to_string(), "Array[2, float32]");
    let json = serde_json::json!({"array": {"rank": 2, "element": {"scalar": "float32"}}});
    assert_eq!(serde_json::to_value(&ty).unwrap(), json);
}
