use super::Session;

const FILE: &str = "\
user = λ(it) → scale(·it);
scale = λ(x) → x × 2.0;
other = λ(x) → ¬x;
p(a: Field[[I], float64]) { a @ c⟨ Iₕ: [0, 1[ ⟩ ← (⇑user)(a); }
";

/// Checks each version in turn against inference from scratch, and gives what the last retyped.
#[track_caller]
fn retyped(versions: &[&str]) -> Vec<String> {
    let mut session = Session::default();
    let mut retyped = Vec::new();
    for text in versions {
        let module = itir::text::parse("test.itir", text).unwrap();
        let findings = session.check(&module);
        match itir_infer::infer(module) {
            Ok(typed) => {
                assert_eq!((findings.report, findings.diagnostics), (typed.report(), vec![]))
            }
            Err(errors) => assert_eq!(findings.diagnostics, errors),
        }
        retyped = findings.retyped;
    }
    retyped
}

#[test]
fn the_first_check_types_everything() {
    assert_eq!(retyped(&[FILE]), ["scale", "user", "other", "p"]);
}

#[test]
fn an_edit_that_keeps_the_type_spares_the_users() {
    assert_eq!(retyped(&[FILE, &FILE.replace("x × 2.0", "3.0 + x × x")]), ["scale"]);
}

#[test]
fn a_new_type_reaches_the_users_and_nothing_else() {
    assert_eq!(retyped(&[FILE, &FILE.replace("2.0", "float64(2)")]), ["scale", "user", "p"]);
}

#[test]
fn moving_text_retypes_nothing() {
    let mut lines: Vec<&str> = FILE.lines().collect();
    lines.swap(0, 2);
    let moved = format!("# A comment.\n\n{}", lines.join("\n\n").replace('→', "→\n    "));
    assert_eq!(retyped(&[FILE, &moved]), [""; 0]);
}

#[test]
fn a_remembered_error_moves_with_its_text() {
    let broken = FILE.replace("¬x", "¬1.5");
    assert_eq!(retyped(&[FILE, &broken, &format!("\n\n{broken}")]), [""; 0]);
}

#[test]
fn definitions_come_and_go() {
    let without = FILE.replace("scale = λ(x) → x × 2.0;", "");
    assert!(retyped(&[FILE, &without, FILE]).contains(&"user".into()));
    let shadowing = format!("not_ = λ(x) → 1;\n{FILE}");
    assert_eq!(retyped(&[FILE, &shadowing]), ["not_", "other"]);
}

#[test]
fn a_dependency_can_turn_round() {
    let versions = [
        "f = λ(x) → g(x); g = λ(x) → x;",
        "f = λ(x) → g(x); g = λ(x) → f(x);",
        "f = λ(x) → x; g = λ(x) → f(x);",
    ];
    assert_eq!(retyped(&versions), ["f", "g"]);
}

#[test]
fn a_declaration_reaches_what_names_it() {
    let file = "connectivity C: A -> B [2]; f = λ(it) → neighbors(Cₒ, it);";
    assert_eq!(retyped(&[file, &file.replace("[2]", "[3]")]), ["f"]);
}

#[test]
fn a_long_chain_does_not_overflow_the_stack() {
    let chain: String = (0..10_000).map(|n| format!("f{n} = λ(x) → f{}(x);\n", n + 1)).collect();
    let last = |body| format!("{chain}f10000 = λ(x) → {body};");
    assert_eq!(retyped(&[&last("x + 1"), &last("x + 2")]), ["f10000"]);
}
