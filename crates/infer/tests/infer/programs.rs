//! Statements, signatures and what evaluators ask.

use itir::{Dtype, Expr};
use itir_infer::{DtypeSlot, Nesting};

use crate::{check, typed};

#[test]
fn statements_fit_their_targets() {
    let cases = [
        ("v @ $V ← 1;", "ok"),
        ("vk @ $VK ← v;", "ok"),
        ("{v, {vk, v}} @ {$V, {$VK, $V}} ← {v, {v, 0}};", "ok"),
        ("pair @ $V ← (⇑(λ(a) → {·a, True}))(v);", "ok"),
        ("pair[1] @ $V ← False;", "ok"),
        ("w @ $V ← (⇑(λ() → make_list(1, 2, 3, 4, 5, 6)))();", "ok"),
        ("w @ u⟨Vertex: [0, n[, V2E: [0, 6[⟩ ← w;", "ok"),
        (
            "t = temporary(domain=$VK, dtype=tuple[float32, bool]); t @ $VK ← pair; vk @ $VK ← t[0];",
            "ok",
        ),
        ("for (i in 0, n) { if (i < 2) { v @ $V ← cast_(i, float32); } }", "ok"),
        ("v @ $V ← vk;", "E0210"),
        ("v @ $VK ← v;", "E0210"),
        ("vk @ $V ← v;", "E0210"),
        ("{v, vk} @ $V ← {v, v};", "E0210"),
        ("{v, vk} @ {$V} ← {v, v};", "E0208"),
        ("v @ $V ← True;", "E0201"),
        ("w @ $V ← (⇑(λ() → make_list(1, 2)))();", "E0207"),
        ("n @ c⟨⟩ ← 1;", "E0216"),
        ("(⇑deref)(v) @ $V ← v;", "E0216"),
        ("if (pair[1]) {}", "E0201"),
        ("for (i in 0, 1.5) {}", "E0205"),
        ("v = temporary(domain=$V, dtype=float32);", "E0214"),
    ];
    let sources = cases.map(|(body, _)| {
        let body = body.replace("$VK", "u⟨Vertex: [0, n[, K: [0, 9[⟩").replace("$V", "u⟨Vertex: [0, n[⟩");
        format!(
            "p(v: Field[[Vertex], float32], vk: Field[[Vertex, K], float32], w: Field[[Vertex, V2E], int8],
               pair: tuple[Field[[Vertex], float32], Field[[Vertex], bool]], n: int64) {{ {body} }}"
        )
    });
    check(
        &sources
            .iter()
            .zip(cases)
            .map(|(source, (_, due))| (source.as_str(), due))
            .collect::<Vec<_>>(),
    );
}

#[test]
fn a_shared_scan_runs_along_each_programs_axis() {
    let program = |name, target, axis| {
        format!(
            "{name}(a: Field[[{target}], int32]) along {axis} {{ a @ c⟨{target}: [0, 4[⟩ ← sum(1); }}"
        )
    };
    let sum = "sum = ⇑(scan(λ(s, x) → s + ·x, True, 0));";
    check(&[
        (&format!("{sum} {} {}", program("p", "I", "I"), program("q", "K", "K")), "ok"),
        (&format!("{sum} {} {}", program("p", "I", "I"), program("q", "I", "K")), "E0210"),
    ]);
}

#[test]
fn a_signature_has_leaves_then_the_tables_in_use() {
    let typed = typed(
        "unused = λ(a) → neighbors(V2Vₒ, a); first = λ(a) → ·⟪E2Vₒ, 0⟫(a);
        p(q: tuple[int8, Field[[K, Edge], tuple[bool, float32]]], w: Field[[Vertex, V2E], float32], n) {
            q[1][1] @ u⟨Edge: [0, n[, K: [0, 1[⟩ ← (⇑first)((⇑(λ(a) → list_get(0, ·a)))(w));
        }",
    );
    let program = typed.entry(None).unwrap();
    let parameters = typed.signature(program).unwrap().parameters;
    assert_eq!(
        parameters.iter().map(|p| format!("{}: {}", p.name, p.kind)).collect::<Vec<_>>(),
        [
            "q.0: a scalar of type int8",
            "q.1.0: an array of bool over [K, Edge]",
            "q.1.1: an array of float32 over [K, Edge]",
            "w: an array of float32 over [Vertex, V2E]",
            "n: a scalar of type int32",
            "V2E: a table of int32 or int64 with 6 neighbours for each Vertex",
            "E2V: a table of int32 or int64 with 2 neighbours for each Edge",
        ]
    );
    let pair = |second| Nesting::Tuple(vec![Nesting::Leaf, second]);
    assert_eq!(typed.nesting(program.parameters[0]), pair(pair(Nesting::Leaf)));
    assert_eq!(typed.entry(Some("q")).unwrap_err().code, "E0219");
}

#[test]
fn a_program_checks_without_the_types_that_it_needs_to_run() {
    let body = "{ out @ u⟨Cellₕ: [0, n[⟩ ← (⇑(λ(x) → 2 * ·⟪C2Eₒ, 0ₒ⟫(x)))(a); }";
    let bare = typed(&format!("p(a, out, n) {body}"));
    assert_eq!(
        bare.items()[0].ty,
        "program(a: Field[T₀, T₁], out: Field[[Cell], T₁], n: T₂) where T₁: number, T₂: integer"
    );
    let declared = typed(&format!("p(a: Field[[Edge], int8], out: Field[[Cell], int8], n) {body}"));
    for (typed, culprit) in [(bare, "`a`"), (declared, "`C2E`")] {
        let error = typed.signature(typed.entry(None).unwrap()).unwrap_err();
        assert!(error.code == "E0218" && error.message.contains(culprit), "{error}");
    }
}

#[test]
fn each_use_sets_the_dtypes_of_a_functions_literals() {
    let typed = typed("f = λ(x) → power(x + 7, 8); g = λ(x) → f(x); g(float32(1))");
    let module = typed.module();
    let find = |text: &str| {
        let is = |id: &_| match &module[*id] {
            Expr::Literal(literal) => literal.text() == text,
            expr => *expr == Expr::Ref(text.into()),
        };
        module.expr_ids().find(is).unwrap()
    };
    assert_eq!(typed.literal_dtype(find("8")), DtypeSlot::Known(Dtype::Int32));
    let &[(of_f, DtypeSlot::Generic(of_g))] = typed.instantiation(find("f")) else { panic!() };
    assert_eq!(typed.literal_dtype(find("7")), DtypeSlot::Generic(of_f));
    assert_eq!(typed.instantiation(find("g")), [(of_g, DtypeSlot::Known(Dtype::Float32))]);
}
