//! The sizes that `docs/limits.md` promises, and refusals past its limits.

use itir::limits;

use crate::Folder;

const LEVELS: usize = 10_000;

/// Parses, checks, prints and goes through JSON, and gives the report.
#[track_caller]
fn passes(text: &str) -> String {
    let module = itir::text::parse("", text).unwrap();
    let printed = itir::text::print(&module);
    assert!(printed.len() < 100 * module.expr_ids().len(), "{} bytes", printed.len());
    assert_eq!(itir::text::parse("", &printed).unwrap().expr_ids().len(), module.expr_ids().len());
    assert!(itir::json::read("", &itir::json::write(&module)).unwrap() == module);
    itir_infer::infer(module).unwrap().report()
}

fn nested(open: &str, core: &str, close: &str, levels: usize) -> String {
    open.repeat(levels) + core + &close.repeat(levels)
}

#[test]
fn ten_thousand_levels() {
    for (open, close) in [
        ("sin(", ")"),
        ("-", ""),
        ("(", ")"),
        ("", " + x"),
        ("x × (", ")"),
        ("let x = x + x in ", ""),
        ("let y = ", " in y"),
        ("if True then x else ", ""),
        ("if True then ", " else x"),
        ("{", "}[0]"),
        ("(λ() → ", ")()"),
    ] {
        assert_eq!(
            passes(&format!("let x = 1.0 in {}", nested(open, "x", close, LEVELS))),
            "float64\n"
        );
    }
    for open in ["if (True) {", "for (i in 0, 1) {"] {
        let body = nested(open, "a @ c⟨ Iₕ: [0, 1[ ⟩ ← a;", "}", LEVELS);
        assert!(passes(&format!("p(a: Field[[I], bool]) {{ {body} }}")).contains("bool"));
    }
}

#[test]
fn a_million_nodes() {
    // Each level doubles the sum, of three nodes an addition.
    let sum = (0..16).fold("x".to_owned(), |sum, _| format!("({sum} + {sum})"));
    let text = format!("let x = 1.0 in {}", [sum.as_str(); 6].join(" - "));
    assert!(3 * text.matches('+').count() > 1_000_000);
    assert_eq!(passes(&text), "float64\n");
}

#[test]
fn past_a_limit_the_refusal_is_clear() {
    let folder = Folder::with(&[]);
    for (text, cause) in [
        ("(".repeat(3 * limits::DEPTH), "nests deeper"),
        (nested("", "1", "+1", limits::DEPTH + 1), "nests deeper"),
        (format!("λ(x: {}) → x", nested("tuple[", "_", "]", LEVELS)), "type nests deeper"),
        (format!("f{}", "()".repeat(limits::NODES)), "nodes"),
    ] {
        folder.write("a.itir", text);
        folder.run("itir-check a.itir").fails(1, cause);
    }
    std::fs::File::create(folder.path("a.itir")).unwrap().set_len(1 << 36).unwrap();
    folder.run("itir-check a.itir").fails(1, "larger than 256 MiB");
}
