//! Inference part by part.

use itir::Diagnostic;
use itir_infer::parts::{self, Checked, Part, Places};

use crate::{errors, parse, typed};

const SOURCE: &str = "
    around = λ(a, b) → (⇑(λ(x, y) → sum(neighbors(V2Eₒ, x)) * ·y))(a, b);
    sum = reduce(plus, 0.0);
    apply = λ(stencil, a) → (⇑stencil)(a);
    p(e: Field[[Edge, K], float32], v: Field[[Vertex, K], float32]) {
        sum = λ(a) → apply(scan(λ(s, x) → s + ·x, True, 0), a);
        v @ u⟨Vertex: [0, 9[, K: [0, 9[⟩ ← sum(around(e, 2));
    }";

fn split(source: &str) -> Vec<(Part, Places)> {
    parts::split(&parse(source)).unwrap()
}

fn check(all: &[(Part, Places)], part: &Part) -> Checked {
    let find = |key| &all.iter().find(|(part, _)| part.key() == key).unwrap().0;
    part.check(&part.uses().iter().map(|key| check(all, find(key)).scheme).collect::<Vec<_>>())
}

#[test]
fn the_parts_give_the_report_of_the_whole() {
    let all = split(SOURCE);
    let report: String = all.iter().map(|(part, _)| check(&all, part).report).collect();
    assert_eq!(report, typed(SOURCE).report());
}

#[test]
fn the_parts_give_the_errors_of_the_whole() {
    let gist = |error: Diagnostic| (error.code, error.message, error.labels[0].span, error.help);
    for (old, new) in [("around(e, 2)", "around(v, 2)"), ("around(e", "arond(e"), ("0.0", "True")] {
        let (source, mut found) = (SOURCE.replace(old, new), Vec::new());
        let all = split(&source);
        for (part, places) in &all {
            found.extend(
                check(&all, part).diagnostics.iter().map(|error| gist(places.restore(error))),
            );
        }
        assert_eq!(found, errors(&source).into_iter().map(gist).collect::<Vec<_>>());
    }
}

#[test]
fn a_part_does_not_depend_on_its_place() {
    let moved = split(&format!("first = λ(x) → x;\n\n{}", SOURCE.replace("    ", "\t")));
    for ((part, places), (same, other_places)) in split(SOURCE).iter().zip(&moved[1..]) {
        assert_eq!(part, same);
        assert_ne!(places, other_places);
    }
}

#[test]
fn a_scheme_depends_only_on_the_type() {
    let scheme = |body: &str| {
        let all = split(&format!(
            "add = ⇑(λ(x, y) → ·x + ·y); v = ⇑(λ(x) → ·⟪V2Vₒ, 0⟫(x)); λ(a, b) → {body}"
        ));
        check(&all, &all[2].0).scheme
    };
    assert_eq!(scheme("add(v(a), v(b))"), scheme("let c = v(b) in add(v(c), add(c, v(a)))"));
    assert_ne!(scheme("add(v(a), v(b))"), scheme("add(v(a), b)"));
}
