use super::{Findings, Session};

const FILE: &str = "\
user = λ(it) → scale(·it);
scale = λ(x) → x × 2.0;
other = λ(x) → ¬x;
p(a: Field[[I], float64]) { a @ c⟨ Iₕ: [0, 1[ ⟩ ← (⇑user)(a); }
";

/// Checks each version in turn against a fresh check, and gives the findings in the last.
#[track_caller]
fn findings(versions: &[&str]) -> Findings {
    let mut session = Session::default();
    let check = |text: &&str| {
        let module = itir::text::parse("test.itir", text).unwrap();
        let (found, fresh) = (session.check(&module), Session::once().check(&module));
        assert_eq!(found.diagnostics, fresh.diagnostics);
        if let Ok(typed) = itir_infer::infer(module) {
            assert_eq!(found.report, typed.report());
        }
        found
    };
    Vec::from_iter(versions.iter().map(check)).pop().unwrap()
}

#[track_caller]
fn retyped(versions: &[&str]) -> Vec<String> {
    findings(versions).retyped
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

#[test]
fn only_the_programs_that_an_edit_reaches_are_compiled_again() {
    let file = format!("{FILE}q(b: Field[[I], bool]) {{ b @ c⟨ Iₕ: [0, 1[ ⟩ ← True; }}");
    assert_eq!(findings(&[&file, &file.replace("2.0", "3.0")]).reviewed, ["scale", "p"]);
    assert_eq!(findings(&[&file, &format!("\n{file}")]).reviewed, [""; 0]);
}

#[test]
fn an_error_keeps_its_labels_in_other_definitions() {
    let broken = FILE.replace("2.0", "float32(2)");
    let [error] = &findings(&[FILE, &broken]).diagnostics[..] else { panic!() };
    assert!(error.labels.iter().any(|label| label.span.start.0 == 2), "{error:?}");
}

#[test]
fn a_warning_can_come_from_an_edit_elsewhere() {
    let file = format!("{FILE}next = λ(x) → ·⟪Iₕ→Iₕ, 1⟫(x);");
    let renamed = file.replace("[[I]", "[[J]").replace("⟨ Iₕ", "⟨ Jₕ");
    assert_eq!(findings(&[&file, &renamed]).diagnostics[0].code, "W0205");
}
