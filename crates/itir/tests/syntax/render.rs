use itir::{Diagnostic, Module, Source, Span};

fn render(text: Option<&str>, spans: &[[u32; 4]], colour: bool) -> String {
    let mut module = Module::default();
    let source = module.add_source(Source::new("a.itir", text));
    let mut error = Diagnostic::new("E0000", "it is wrong").with_help("mend it");
    for (&[line, column, end_line, end_column], label) in spans.iter().zip(["here", "there"]) {
        error = error
            .with_label(Some(Span::new(source, (line, column), (end_line, end_column))), label);
    }
    error.render(module.sources(), colour)
}

#[test]
fn both_places_are_marked() {
    let expected = "\
error[E0000]: it is wrong
 --> a.itir:2:3
  |
1 | λ(x) →
  |   - there
2 |   ·x × 2
  |   ^^ here
  |
  = help: mend it";
    for text in ["λ(x) →\n  ·x × 2\n", "\u{feff}λ(x) →\r\n  ·x × 2"] {
        assert_eq!(render(Some(text), &[[2, 3, 2, 5], [1, 3, 1, 4]], false), expected);
    }
}

#[test]
fn a_place_is_shown_without_its_text() {
    for text in [None, Some("too short")] {
        let report = render(text, &[[7, 3, 7, 5], [9, 1, 9, 2]], false);
        for part in ["a.itir:7:3", "here", "a.itir:9:1", "there", "mend it"] {
            assert!(report.contains(part), "{report}");
        }
    }
}

#[test]
fn long_lines_and_long_spans_are_cut() {
    let line = "λ ".repeat(100_000);
    for span in [[1, 100_001, 1, 100_002], [1, 1, 1, 200_000]] {
        let report = render(Some(&line), &[span], false);
        assert!(
            report.len() < 1000 && report.contains(&format!("a.itir:1:{}", span[1])),
            "{}",
            report.len()
        );
    }
    let longer = render(Some(&line.repeat(2)), &[[1, 9, 1, 10]], false);
    assert!(longer.contains("a.itir:1:9") && !longer.contains('λ'));
    assert!(render(Some(&"x\n".repeat(1000)), &[[1, 1, 1000, 2]], false).lines().count() < 10);
}

#[test]
fn any_span_renders() {
    for text in ["", "\n", "λ\r\n\tb", "a\n\n"] {
        for code in 0..256 {
            let span = [0, 2, 4, 6].map(|shift| code >> shift & 3);
            assert!(render(Some(text), &[span], false).contains("a.itir:"), "{text:?} {span:?}");
        }
    }
}

#[test]
fn only_colour_brings_escapes() {
    assert!(!render(Some("\x1b[2J"), &[[1, 1, 1, 2]], false).contains('\x1b'));
    assert!(render(Some("x"), &[[1, 1, 1, 2]], true).contains('\x1b'));
}

#[test]
fn a_comment_silences_the_warnings_that_it_names() {
    let text = "\u{feff}# itir: allow W0001: on purpose\r\n\r\n# more\r\na\r\nb  # noqa # itir: allow W0002,E0001\r\n\
                c  # itir: allow-file W0003\r\n";
    let mut module = Module::default();
    let source = module.add_source(Source::new("a.py", Some(text)));
    let at = |line| Some(Span::new(source, (line, 1), (line, 2)));
    let all = |line| {
        let codes = ["E0001", "W0001", "W0002", "W0003"];
        codes.map(|code| Diagnostic::new(code, "it is odd").with_label(at(line), ""))
    };
    let mut found: Vec<Diagnostic> = (4..=6).flat_map(all).collect();
    itir::silence(&mut found, module.sources());
    let left =
        ["E0001 4:1", "W0002 4:1", "E0001 5:1", "W0001 5:1", "E0001 6:1", "W0001 6:1", "W0002 6:1"];
    assert_eq!(crate::places(&found), left);
    assert_eq!(found[1].to_string(), "warning[W0002]: it is odd");
    assert!(found[1].render(module.sources(), false).starts_with("warning[W0002]: it is odd\n"));
}
