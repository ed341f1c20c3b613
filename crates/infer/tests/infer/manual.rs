//! The examples of docs/types.md.

use std::collections::HashSet;

use itir::{Builtin, Expr};

const MANUAL: &str = include_str!("../../../../docs/types.md");

/// The code in the first two cells of each row of the tables under `heading`.
fn rows(heading: &str) -> Vec<(&'static str, &'static str)> {
    let section = MANUAL.split("\n## ").find(|section| section.starts_with(heading)).unwrap();
    let cells = section.lines().filter_map(|line| line.strip_prefix("| `")?.split_once("` | `"));
    cells.map(|(first, rest)| (first, rest.split('`').next().unwrap())).collect()
}

#[test]
fn each_block_gives_the_output_after_it() {
    let blocks: Vec<&str> = MANUAL.split("```").skip(1).step_by(2).collect();
    let examples = blocks
        .windows(2)
        .filter_map(|pair| pair[0].strip_prefix("itir\n").zip(pair[1].strip_prefix("text\n")));
    let checked = examples.inspect(|(source, due)| {
        let module = itir::text::parse("example.itir", source).unwrap();
        let output = match itir_infer::infer(module.clone()) {
            Ok(typed) => typed.report(),
            Err(errors) => {
                errors.iter().map(|error| error.render(module.sources(), false)).collect()
            }
        };
        assert_eq!(output.trim_end(), due.trim_end(), "\n{output}");
    });
    assert_eq!(checked.count(), MANUAL.matches("```itir").count());
}

#[test]
fn each_builtin_has_the_type_shown() {
    let rows = rows("Builtins");
    crate::check(&rows);
    let mut shown = HashSet::new();
    for (source, _) in &rows {
        let module = crate::parse(source);
        shown.extend(module.expr_ids().filter_map(|id| match &module[id] {
            Expr::Ref(name) => Builtin::from_name(name),
            _ => None,
        }));
    }
    // The others are listed in the row of one that has their type.
    for builtin in Builtin::all().filter(|builtin| !shown.contains(builtin)) {
        let name = builtin.name();
        let ty = crate::type_of(name);
        let is_listed =
            |line: &str| line.contains(&format!("`{name}`")) && line.contains(&format!("`{ty}`"));
        assert!(
            matches!(builtin, Builtin::Dtype(_)) || MANUAL.lines().any(is_listed),
            "{name} :: {ty}"
        );
    }
}

#[test]
fn each_code_has_an_example_that_gives_it() {
    let examples: Vec<_> =
        rows("Errors").into_iter().map(|(code, source)| (source, code)).collect();
    let (checked, at_run): (Vec<_>, Vec<_>) =
        examples.iter().partition(|(_, code)| !["E0218", "E0219"].contains(code));
    crate::check(&checked);
    for (source, code) in at_run {
        let typed = crate::typed(source);
        assert_eq!(
            typed.entry(None).and_then(|program| typed.signature(program)).unwrap_err().code,
            code
        );
    }
    let listed =
        include_str!("../../../../docs/errors.md").lines().filter_map(|line| line.get(2..7));
    // The example of E0217 is too long for a table, and is among the tests of growth.
    for code in listed.filter(|code| code.starts_with("E02") && *code != "E0217") {
        assert!(examples.iter().any(|(_, shown)| *shown == code), "{code}");
    }
}
