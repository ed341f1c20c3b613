//! Files in the stencil language.

use crate::Folder;

const GUIDE: &str = include_str!("../../../../docs/stencil-language.md");
const MODEL: &str = "\
@stencil
def lean(f, scale=2.0):
    rise = f[I + 1] - f + index(I)
    leaning = scale * rise
    return leaning
";

fn blocks(language: &'static str) -> impl Iterator<Item = &'static str> {
    GUIDE.split("```").filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

#[test]
fn the_guide_shows_what_the_commands_print() {
    let named = |block: &'static str| Some((block.lines().next()?.strip_prefix("# ")?, block));
    let folder = Folder::with(&blocks("python").filter_map(named).collect::<Vec<_>>());
    assert!(blocks("console").count() > 0);
    for block in blocks("console") {
        let (command, shown) = block.strip_prefix("$ ").unwrap().split_once('\n').unwrap();
        let ran = folder.run(command);
        assert_eq!((ran.stdout + &ran.stderr).trim_end(), shown.trim_end());
    }
}

#[test]
fn every_expression_has_a_type() {
    let report = Folder::with(&[("model.py", MODEL)]).run("itir-check model.py --all-nodes").ok();
    assert!(report.contains("3:27    index(I) :: Field[I, int64]"), "{report}");
}

#[test]
fn pure_functions_are_itir() {
    let folder = Folder::with(&[("model.py", MODEL)]);
    let pure = folder.run("itir compile model.py --emit pure").ok();
    assert!(pure.contains("rise = λ(") && pure.contains("λ(scale, rise)"), "{pure}");
    folder.pipe(&pure, "itir-check -").ok();
}

#[test]
fn a_run_finds_its_domain_and_allocates_its_results() {
    let folder = Folder::with(&[("model.py", MODEL)]);
    let run = "itir run model.py --backend interpreter";
    let summary = folder.run(&format!("{run} --arg f=zeros:5x1x1")).ok();
    let head =
        "leaning: float64 over I: [0, 4[, J: [0, 1[, K: [0, 1[\n  min 0.0, mean 3.0, max 6.0\n";
    assert!(summary.starts_with(head), "{summary}");
    folder.run(&format!("{run} --arg f=zeros:5x1x1 --domain 2,1,1 --out results")).ok();
    folder.run(&format!("{run} --arg f=results/leaning.npy --domain 2,1,1")).fails(1, "E0403");
    folder.run(run).fails(1, "model.py:2:10");
}

#[test]
fn a_module_of_gt4py_gets_one_error_that_names_the_way() {
    let body = "def f(a):\n    for x in y: pass\n    return [a]\n";
    for (head, place) in [
        ("from gt4py import next as gtx\n@gtx.field_operator\n", "a.py:1:19"),
        ("import gt4py\n@gt4py.next.program(grid_type=None)\n", "a.py:2:1"),
        ("from ndsl.dsl.gt4py import PARALLEL\n", "a.py:1:28"),
        ("from gt4py.cartesian import gtscript\n@gtscript.stencil(externals={})\n", "a.py:2:1"),
    ] {
        let ran = Folder::with(&[("a.py", &format!("{head}{body}"))]).run("itir-check a.py");
        assert_eq!(ran.stderr.matches("error").count(), 1, "{}", ran.stderr);
        assert!(ran.stderr.contains(place), "{}", ran.stderr);
        ran.fails(1, "python -m itir check");
    }
    // The stencil language may import from GT4Py, and then has errors of its own.
    let own = format!("from gt4py.cartesian import gtscript\n@gtscript.stencil\n{body}");
    Folder::with(&[("a.py", &own)]).run("itir-check a.py").fails(1, "a `for` loop");
}

#[test]
fn likely_mistakes_get_warnings_that_a_comment_silences() {
    let recurrence = "@stencil(order=FORWARD)\ndef f(a):\n    with interval(0, 1): t = a\n    \
        with interval(1, None): t = t[K + 1] + a\n    return t\n";
    for (code, source) in [
        ("W0601", "@fencil\ndef f(a: InField, out: OutField):\n    ot = a\n"),
        ("W0602", "@stencil\ndef f(a):\n    b = a[I + 1] - a\n"),
        ("W0603", recurrence),
    ] {
        let allowed = format!("# itir: allow-file {code}\n{source}");
        let folder = Folder::with(&[("model.py", source), ("allowed.py", &allowed)]);
        let ran = folder.run("itir-check model.py");
        assert!(ran.status == Some(0) && ran.stderr.starts_with(&format!("warning[{code}]")));
        folder.run("itir-check allowed.py").ok();
    }
    Folder::with(&[("model.py", &recurrence.replace("K + 1", "K - 1"))])
        .run("itir-check model.py")
        .ok();
}
