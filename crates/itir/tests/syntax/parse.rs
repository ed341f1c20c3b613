use itir::{Annotation, Connectivity, DimensionKind, Dtype, OffsetMeaning};

use crate::shape::{expr, shape};
use crate::{parsed, places};

#[track_caller]
fn check(text: &str, expected: &str) {
    let module = parsed(text);
    assert_eq!(expr(&module, module.expression.unwrap()), expected);
}

#[track_caller]
fn same(text: &str, other: &str) {
    assert_eq!(shape(&parsed(text)), shape(&parsed(other)));
}

#[track_caller]
fn refused(text: &str, expected: &[&str]) {
    assert_eq!(places(&itir::text::parse("test.itir", text).unwrap_err()), expected);
}

#[test]
fn precedence() {
    check("a - b - c × ·d", "minus(minus(a, b), multiplies(c, deref(d)))");
    check("a ∨ b ∧ ¬c == d", "or_(a, and_(b, eq(not_(c), d)))");
    check("not a != b and c", "and_(not_(not_eq(a, b)), c)");
    check("·f(x)[0]", "deref(tuple_get(#0, f(x)))");
    check("if a then b else c + d", "if_(a, b, plus(c, d))");
    check("let a = x, b = y in a", "[a, b | a](x, y)");
}

#[test]
fn numbers() {
    check(
        "{1e-05, -3, - 3, n -3, n - -3}",
        "make_tuple(#1e-05, #-3, neg(#3), minus(n, #3), minus(n, #-3))",
    );
    check("{inf, -inf, nan, True}", "make_tuple(#inf, #-inf, #nan, #True:bool)");
    check(
        "{float32(4.5), float64(-0), float32((4.5))}",
        "make_tuple(#4.5:float32, #-0.0:float64, float32(#4.5))",
    );
    check("{-∞, -2ₒ}", "make_tuple(<NegativeInfinity>, <OffsetIndex(-2)>)");
}

#[test]
fn our_keywords_are_names_where_gt4py_has_them() {
    check(
        "λ(let, then, offset) → if let then then else offset",
        "[let, then, offset | if_(let, then, offset)]",
    );
    check("{λ(inf) → inf, inf}", "make_tuple([inf | inf], #inf)");
    check(r"tᐞ0 + `if` + `a\`\\\u{41}`", r"plus(plus(tᐞ0, if), a`\\A)");
}

#[test]
fn a_bracket_indexes_or_ends_a_range() {
    check("Kᵥ: [t[0], t[1][", r#"named_range(<Axis("K")>, tuple_get(#0, t), tuple_get(#1, t))"#);
    same("c⟨ Iₕ: [0, n[, Kᵥ: [-1, m[ ⟩", "c⟨ I: [0, n), K: [-1, m) ⟩");
}

#[test]
fn every_symbol_has_an_ascii_spelling() {
    same(
        "p(a) { a @ u⟨ Iₕ: [-∞, ∞[, Lₗ: [0, 2[ ⟩ ∧ c⟨⟩ ← ⇑↑(λ(x) → ¬·⟪Kᵥ→Kᵥ, 1ₒ, Cₒ, 0⟫(x) × 2 ∨ x); }",
        r"p(a) { a @ u<| I'h: [-'inf, 'inf[, L'l: [0, 2[ |> && c<||>
            <- ^^ ^(\(x) -> !*<<K'v->K'v, 1'o, C'o, 0>>(x) * 2 || x); }",
    );
}

#[test]
fn bare_axes_and_offsets() {
    check("broadcast(x, {E2V})", r#"broadcast(x, make_tuple(<Axis("E2V")>))"#);
    check("λ(d) → index(d)", "[d | index(d)]");
    check(
        "connectivity C: A -> B [2]; {shift(C, 0, A, 1), C < 1, B}",
        r#"make_tuple(shift(<Offset("C")>, #0, <Offset("A")>, #1), less(<Axis("C")>, #1), <Axis("B")>)"#,
    );
}

#[test]
fn a_closure_is_a_field_operator() {
    same(
        "f(a, b) { s = λ(x) → ·x; {b, a} ← (s)(a, b) @ c⟨ I: [0, 3) ⟩; }",
        "f(a, b) { s = λ(x) → ·x; {b, a} @ c⟨ Iₕ: [0, 3[ ⟩ ← (⇑s)(a, b); }",
    );
}

#[test]
fn declarations() {
    let grid =
        parsed("connectivity V2E: V -> E [N: 6, skip]; offset Koff: K; dimension Z: vertical;")
            .grid;
    let table = Connectivity::new("V", "E", "N", 6).with_skip(true);
    assert_eq!(grid.offset("V2E"), Some(&OffsetMeaning::Connectivity(table)));
    assert_eq!(grid.offset("Koff"), Some(&OffsetMeaning::Along("K".into())));
    assert_eq!(grid.kind("Z"), DimensionKind::Vertical);
}

#[test]
fn suffixes_declare_kinds_and_the_first_vertical_axis_is_the_column() {
    let module = parsed("p(a) { a @ c⟨ Kᵥ: [0, 1[ ⟩ ← index(Halfᵥ); }");
    assert_eq!(module.grid.kind("Half"), DimensionKind::Vertical);
    assert_eq!(module.column_axis(&module.programs[0]), "K");
    assert_eq!(parsed("index(Kₕ)").grid.kind("K"), DimensionKind::Horizontal);
}

#[test]
fn a_temporary_of_lists_as_gt4py_prints_it() {
    let module = parsed(
        "p(a) { t = temporary(domain=d, dtype=tuple[bool, ListType(element_type=ScalarType(\
         kind=<ScalarKind.FLOAT64: 11>, shape=None), offset_type=Dimension(value='V2E', \
         kind=<DimensionKind.LOCAL: 'local'>))]); }",
    );
    let list = Annotation::List(Annotation::Scalar(Dtype::Float64).into(), Some("V2E".into()));
    let expected = Annotation::Tuple(vec![Annotation::Scalar(Dtype::Bool), list]);
    assert_eq!(module.programs[0].temporaries[0].element, expected);
}

#[test]
fn line_endings_and_marks_do_not_move_spans() {
    let clean = "# λ\nf = λ(x) →\n x;\n\nf";
    let messy = format!("\u{feff}{}", clean.replace('\n', "\r\n").replace(' ', "\t"));
    let spans = |text| {
        let module = parsed(text);
        module
            .expr_ids()
            .filter_map(|id| module.span(id))
            .map(|s| (s.start, s.end))
            .collect::<Vec<_>>()
    };
    assert_eq!(spans(clean), [((3, 2), (3, 3)), ((2, 5), (3, 3)), ((5, 1), (5, 2))]);
    assert_eq!(spans(&messy), spans(clean));
    same(&clean.replace('\n', "\r"), clean);
}

#[test]
fn each_statement_reports_its_own_error() {
    let text = "\
f = λ(x → x;
p(a: flot, b) {
  a @ d ← {1, 2;
  if (a +) {
    a @ $ ← 1;
  }
  a @ d ← int8(300)
}
q(a) {
  a @ d ← 1
  a @ d ← 1x;
";
    let expected = [
        "E0101 1:9",
        "E0103 2:6",
        "E0101 3:16",
        "E0101 4:10",
        "E0100 5:9",
        "E0102 7:11",
        "E0101 10:12",
        "E0100 11:11",
        "E0101 9:6",
    ];
    refused(text, &expected);
}

#[test]
fn other_errors() {
    refused("a +", &["E0101 1:4"]);
    refused("p() { if ({ @ { } } }", &["E0101 1:13", "E0101 1:21"]);
    refused("a b", &["E0101 1:3"]);
    refused("f(x<-1)", &["E0101 1:4"]);
    refused("`a", &["E0100 1:1"]);
    refused("3000000000ₒ", &["E0102 1:1"]);
    refused("{Kᵥ, Kₕ}", &["E0104 1:6"]);
    refused("offset a: K; offset a: K;", &["E0104 1:21"]);
    refused("connectivity c: A -> B [0];", &["E0101 1:25"]);
    refused("p() {} 1", &["E0105 1:8"]);
    refused("p() { if (c) { f = 1; } }", &["E0105 1:16"]);
}

#[test]
fn a_dimension_in_a_type_needs_no_suffix() {
    let module = itir::text::parse("", "λ(f: Field[[Level], bool]) → Level < 1").unwrap();
    assert!(module.expr_ids().any(|id| module[id] == itir::Expr::Axis("Level".into())));
}

#[test]
fn two_stars_are_no_power() {
    for source in ["a ** 2", "a**2", "a ** b"] {
        assert_eq!(itir::text::parse("", source).unwrap_err()[0].message, "`**` is no operator");
    }
    assert!(itir::text::parse("", "*a**b").is_ok());
}

#[test]
fn a_name_that_needs_backquotes_needs_no_suffix() {
    let declared = "dimension `my dim`: horizontal; dimension I: horizontal;";
    check(&format!("{declared} index(`my dim`)"), &expr_of("index(`my dim`ₕ)"));
    for reference in ["index((`my dim`))", "index(`I`)"] {
        let module = parsed(&format!("{declared} {reference}"));
        assert!(module.expr_ids().all(|id| !matches!(module[id], itir::Expr::Axis(_))));
        assert!(module.to_string().contains(reference));
    }
}

fn expr_of(text: &str) -> String {
    let module = parsed(text);
    expr(&module, module.expression.unwrap())
}

#[test]
fn a_stray_character_is_named() {
    let [error] = &itir::text::parse("", "2.0 − 1.0").unwrap_err()[..] else { panic!() };
    assert!(error.message.ends_with("(U+2212)"), "{error}");
    assert_eq!(error.help.as_deref(), Some("it looks like `-`; write that instead"));
}
