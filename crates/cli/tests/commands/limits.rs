//! The sizes that `docs/limits.md` promises, and refusals past its limits. The ignored tests need
//! a minute in a release build.

use std::process::Command;

use itir::limits;

use crate::{Folder, Ran};

const LEVELS: usize = 10_000;
/// Adds `a` to `out`, in 24 nodes.
const STATEMENT: &str = "out @ c⟨ Kᵥ: [0, 2[ ⟩ ← (⇑(λ(a, b) → ·a + ·b))(a, out);\n";

fn nested(open: &str, core: &str, close: &str, levels: usize) -> String {
    open.repeat(levels) + core + &close.repeat(levels)
}

fn program(body: &str) -> String {
    format!("p(a: Field[[K], float64], out: Field[[K], float64], c: bool) {{ {body} }}")
}

fn field(value: &str) -> String {
    program(&format!("out @ c⟨ Kᵥ: [0, 2[ ⟩ ← {value};"))
}

/// `x` is the element of `a`, and `it` its iterator.
fn stencil(value: &str) -> String {
    field(&format!("(⇑(λ(it) → let x = ·it in {value}))(a)"))
}

/// A folder with a program, and ones for `a`.
fn prepared(text: &str) -> Folder {
    let folder = Folder::with(&[("a.itir", text)]);
    folder.array("a.npy", "<f8", false, &[LEVELS as u64 + 2], &vec![1.0; LEVELS + 2]);
    folder
}

#[track_caller]
fn assert_gives(folder: &Folder, file: &str, value: usize) {
    let arguments = "--backend interpreter --arg a=a.npy --arg out=zeros:2 --arg c=True";
    let summary = folder.run(&format!("itir run {file} {arguments}")).ok();
    assert!(summary.ends_with(&format!("[{value}.0, {value}.0]\n")), "{summary}");
}

/// Takes a program through every command, and runs each form of it that is ITIR.
#[track_caller]
fn every_stage(text: &str, value: usize) {
    let folder = prepared(text);
    folder.run("itir-check a.itir").ok();
    folder.run("itir explain a.itir").ok();
    folder.run("itir fmt --write a.itir").ok();
    assert_gives(&folder, "a.itir", value);
    for (emit, file) in [("json", "b.json"), ("inlined", "b.itir"), ("temporaries", "b.itir")] {
        folder.run(&format!("itir compile a.itir --emit {emit} -o {file}")).ok();
        assert_gives(&folder, file, value);
    }
    for emit in ["cpp", "cuda"] {
        assert!(
            folder
                .run(&format!("itir compile a.itir --emit {emit}"))
                .ok()
                .contains("int32_t itir_p")
        );
    }
}

#[test]
fn ten_thousand_levels_become_cpp() {
    let folder = prepared(&stencil(&nested("if x > 0.0 then x + (", "x", ") else x", LEVELS / 2)));
    assert_gives(&folder, "a.itir", LEVELS / 2 + 1);
    assert!(folder.run("itir compile a.itir --emit cpp").ok().lines().count() > LEVELS / 2);
}

#[test]
#[ignore = "slow"]
fn ten_thousand_levels_of_each_kind_pass_every_stage() {
    let deep = |open, core, close| nested(open, core, close, LEVELS);
    let (shift, lift) = ("⟪Kₒ, 1ₒ⟫(", "(↑(λ(it) → ·it + 1.0))(");
    for (text, value) in [
        (stencil(&deep("sqrt(", "x", ")")), 1),
        (stencil(&deep("", "x", " + x")), LEVELS + 1),
        (stencil(&deep("x + (", "x", ")")), LEVELS + 1),
        (stencil(&deep("let x = x × x in ", "x", "")), 1),
        (stencil(&deep("let y = ", "x", " in y + x")), LEVELS + 1),
        (stencil(&deep("if x < 0.0 then 0.0 else ", "x", "")), 1),
        (stencil(&(deep("{", "x", "}") + &"[0]".repeat(LEVELS))), 1),
        (stencil(&deep("(λ() → ", "x", ")()")), 1),
        (stencil(&format!("·{}", deep(shift, "it", ")"))), 1),
        (stencil(&format!("·{}", deep(lift, "it", ")"))), LEVELS + 1),
        (field(&deep("(⇑(λ(it) → ·⟪Kₒ, 1ₒ⟫(it) + 1.0))(", "a", ")")), LEVELS + 1),
        (field(&deep("(⇑scan(λ(s, it) → maximum(s, ·it), True, 0.0))(", "a", ")")), 1),
        (program(&deep("if (c) {", STATEMENT, "}")), 1),
        (program(&deep("for (i in 0, 1) {", STATEMENT, "}")), 1),
    ] {
        every_stage(&text, value);
    }
}

#[test]
#[ignore = "slow"]
fn a_million_nodes_pass_every_stage() {
    // No two terms are the same, so nothing is shared. Each takes six nodes with its addition.
    let mut sums: Vec<String> = (1..=170_000).map(|n| format!("minimum(x, {n}.0)")).collect();
    while sums.len() > 1 {
        sums = sums.chunks(2).map(|pair| format!("({})", pair.join(" + "))).collect();
    }
    for (text, value) in
        [(stencil(&sums[0]), 170_000), (program(&STATEMENT.repeat(55_000)), 55_000)]
    {
        assert!(itir::text::parse("", &text).unwrap().expr_ids().len() > 1_000_000);
        every_stage(&text, value);
    }
}

#[test]
fn past_a_limit_the_refusal_is_clear() {
    let folder = Folder::with(&[]);
    for (text, cause) in [
        ("(".repeat(3 * limits::DEPTH), "nests deeper"),
        (nested("", "1", "+1", limits::DEPTH + 1), "nests deeper"),
        (format!("λ(x: {}) → x", nested("tuple[", "_", "]", LEVELS)), "type nests deeper"),
    ] {
        folder.write("a.itir", text);
        folder.run("itir-check a.itir").fails(1, cause);
    }
    std::fs::File::create(folder.path("a.itir")).unwrap().set_len(1 << 36).unwrap();
    folder.run("itir-check a.itir").fails(1, "larger than 256 MiB");
}

#[test]
#[ignore = "slow"]
fn too_many_nodes_are_refused() {
    let text = format!("f{}", "()".repeat(limits::NODES));
    Folder::with(&[("a.itir", &text)]).run("itir-check a.itir").fails(1, "nodes");
}

/// Checks a stencil with this body in 2 GiB of address space.
fn checked_within_two_gibibytes(body: &str) -> Ran {
    let folder = Folder::with(&[("a.py", &format!("@stencil\ndef f(a: Field[float64]):\n{body}"))]);
    let mut shell = Command::new("sh");
    shell.args(["-c", "ulimit -v 2097152; exec \"$0\" a.py", env!("CARGO_BIN_EXE_itir-check")]);
    shell.current_dir(folder.path("")).output().unwrap().into()
}

#[test]
fn the_stencil_language_pays_only_for_the_nesting_that_it_allows() {
    let returned = |open, close, levels| {
        checked_within_two_gibibytes(&format!(" return {}", nested(open, "a", close, levels)))
    };
    returned("(", ")", LEVELS).ok();
    for (open, close) in [("(", ")"), ("-", ""), ("", "+a"), ("lambda:", "")] {
        returned(open, close, 3 * limits::DEPTH).fails(1, "nests deeper");
    }
    checked_within_two_gibibytes(&format!(" a = -a # {}", "long ".repeat(3 << 20))).ok();
    let (uses, alias) = (" b: T\n".repeat(LEVELS), "int8,".repeat(LEVELS));
    checked_within_two_gibibytes(&format!("{uses}T = tuple[{alias}]")).fails(1, "aliases");
}

#[test]
#[ignore = "slow"]
fn a_large_file_of_the_stencil_language_fits_in_memory() {
    checked_within_two_gibibytes(&" a=a+a\n".repeat(300_000)).ok();
    checked_within_two_gibibytes(&" a=a+a\n".repeat(660_000)).fails(1, "parts");
    checked_within_two_gibibytes(&" a=a+a\n".repeat(2_000_000)).fails(1, "tokens");
}
