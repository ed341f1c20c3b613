use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use crate::{DIFFERENCE, Folder, finish};

const ILL_TYPED: &str = "f = λ(x: float32) →\n  x + float64(1);";

#[test]
fn a_bare_expression_gives_its_type_alone() {
    let folder = Folder::with(&[]);
    assert_eq!(folder.pipe("float32(1) + 2", "itir-check -").ok(), "float32\n");
    let all = folder.pipe("float32(1) < 2", "itir-check - --all-nodes").ok();
    assert!(all.lines().count() >= 4 && all.contains("bool") && all.contains("float32"), "{all}");
}

#[test]
fn statuses() {
    let folder = Folder::with(&[
        ("bad.itir", ILL_TYPED),
        ("syntax.itir", "1 +"),
        ("empty.itir", "# Nothing."),
    ]);
    folder.write("latin.itir", b"1 +\n\xe9");
    folder.run("itir-check bad.itir").fails(1, "bad.itir:2:");
    folder.run("itir-check syntax.itir").fails(1, "error[E0101]");
    folder.run("itir-check empty.itir").fails(1, "error[E0109]");
    folder.run("itir-check latin.itir").fails(2, "line 2 is not UTF-8");
    folder.run("itir-check absent.itir bad.itir").fails(2, "bad.itir:2:");
    folder.run("itir-check .").fails(2, "cannot read .");
    folder.run("itir-check - --watch").fails(2, "standard input");
}

#[test]
fn a_bad_file_does_not_hide_the_next() {
    let ran = Folder::with(&[("bad.itir", ILL_TYPED), ("one.itir", "True")])
        .run("itir-check bad.itir one.itir");
    assert_eq!((ran.status, ran.stdout.as_str()), (Some(1), "# one.itir\nbool\n"));
}

#[test]
fn json_has_a_line_for_each_file() {
    let folder = Folder::with(&[("good.itir", DIFFERENCE), ("bad.itir", "\n  1 + )")]);
    let ran = folder.run("itir-check --format json good.itir bad.itir absent.itir");
    assert_eq!((ran.status, ran.stderr.as_str()), (Some(2), ""));
    let lines: Vec<Value> =
        ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let [good, bad, absent] = &lines[..] else { panic!("{lines:?}") };

    assert_eq!(
        [&good["file"], &good["ok"], &good["diagnostics"]],
        [&json!("good.itir"), &json!(true), &json!([])]
    );
    assert!(good["seconds"]["infer"].is_f64());
    assert_eq!(good["types"][1]["label"], "main");
    let error = &bad["diagnostics"][0];
    assert_eq!(
        json!([bad["ok"], error["code"], error["line"], error["column"]]),
        json!([false, "E0101", 2, 7])
    );
    assert_eq!(absent["diagnostics"][0]["code"], "E0108");
}

#[test]
fn no_color_wins() {
    let folder = Folder::with(&[("bad.itir", ILL_TYPED)]);
    let coloured = |variables: &[&str]| {
        let mut command = folder.command("itir-check bad.itir");
        finish(command.envs(variables.iter().map(|name| (name, "1"))), "").stderr.contains('\x1b')
    };
    assert_eq!(
        [&[][..], &["CLICOLOR_FORCE"], &["CLICOLOR_FORCE", "NO_COLOR"]].map(coloured),
        [false, true, false]
    );
}

#[test]
fn a_closed_pipe_is_no_error() {
    let folder = Folder::with(&[("good.itir", DIFFERENCE)]);
    for line in [
        "itir-check good.itir",
        "itir-check --watch good.itir",
        "itir fmt good.itir",
        "itir completions zsh",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(finish(folder.command(line).stdout(writer), "").ok(), "");
    }
}

#[test]
fn watching_retypes_what_changed() {
    let folder = Folder::with(&[("a.itir", DIFFERENCE)]);
    let mut child = folder.command("itir-check --watch --format json a.itir").spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut next = || {
        let line: Value = serde_json::from_str(&lines.next().unwrap().unwrap()).unwrap();
        json!([line["ok"], line["retyped"]])
    };
    let mut rounds = vec![next()];
    for text in [
        DIFFERENCE.replace("-1ₒ", "-10ₒ"),
        "(".into(),
        format!("\n\n{}", DIFFERENCE.replace("-1ₒ", "-10ₒ")),
    ] {
        folder.write("new", text);
        std::fs::rename(folder.path("new"), folder.path("a.itir")).unwrap();
        rounds.push(next());
    }
    child.kill().unwrap();
    child.wait().unwrap();
    let expected =
        json!([[true, ["difference", "main"]], [true, ["difference"]], [false, null], [true, []]]);
    assert_eq!(json!(rounds), expected);
}

#[test]
fn the_examples_in_the_manual_are_well_typed() {
    for (page, language, count) in [
        (include_str!("../../../../docs/text.md"), "itir", 2),
        (include_str!("../../../../docs/json.md"), "json", 1),
    ] {
        let blocks = page.split("```").filter_map(|block| block.strip_prefix(language));
        let file = format!("example.{language}");
        let check = |block| Folder::with(&[(&file, block)]).run(&format!("itir-check {file}")).ok();
        assert_eq!(blocks.map(check).filter(|report| report.contains("float64")).count(), count);
    }
}
