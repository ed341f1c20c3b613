//! Each file in `lir/` states what LIR's text holds after some passes. The verifier is tested on
//! programs from there that are broken on purpose.

use std::path::Path;

use itir_lir::{Effect, Expr, Form, PASSES, Program, Proof, Stmt, verify};
use itir_lowering::{Layout, Options, Target};

/// The first program of a file as plain scalar loops.
fn scalar(text: &str) -> Program {
    let typed = itir::text::parse("test.itir", text).and_then(itir_infer::infer).unwrap();
    let inlined = itir_lowering::inline(&typed, typed.entry(None).unwrap()).unwrap();
    let has = |line| text.lines().any(|own| own == line);
    let layout = if has("#: column-major") { Layout::column_major } else { Layout::preferred };
    let options =
        Options::default().with_target(if has("#: cuda") { Target::Cuda } else { Target::Cpu });
    itir_lowering::lower_to_scalar_loops(&inlined, &options, &layout(&inlined))
        .unwrap()
        .lir()
        .clone()
}

fn after(text: &str, last: &str) -> Program {
    let mut program = scalar(text);
    if last == "all" {
        itir_lir::optimise(&mut program).unwrap();
        return program;
    }
    let count = PASSES.iter().position(|pass| pass.name == last).map(|index| index + 1);
    let count = count.or((last == "lower").then_some(0)).expect("the name of a pass");
    PASSES[..count].iter().for_each(|pass| pass.run(&mut program));
    assert_eq!(verify(&program), Ok(()));
    program
}

/// The text without the numbers of its variables.
fn unnumbered(program: &Program) -> String {
    let text = program.to_string();
    text.split('%').map(|piece| piece.trim_start_matches(|c: char| c.is_ascii_digit())).collect()
}

#[test]
fn files() {
    let mut checks = 0;
    for entry in Path::new(env!("CARGO_MANIFEST_DIR")).join("lir").read_dir().unwrap() {
        let path = entry.unwrap().path();
        let (text, mut lir, mut from) = (std::fs::read_to_string(&path).unwrap(), String::new(), 0);
        for (verb, rest) in
            text.lines().filter_map(|line| line.strip_prefix("#: ")?.split_once(' '))
        {
            let fault = || format!("{}: {verb} {rest}\n{lir}", path.display());
            match verb {
                "after" => (lir, from) = (unnumbered(&after(&text, rest)), 0),
                "then" => {
                    from +=
                        lir[from..].find(rest).unwrap_or_else(|| panic!("{}", fault())) + rest.len()
                }
                "never" => assert!(!lir.contains(rest), "{}", fault()),
                _ => panic!("{}", fault()),
            }
            checks += 1;
        }
    }
    assert!(checks > 30);
}

const GUARDED: &str = include_str!("../lir/guarded_shift.itir");
const NEIGHBOURS: &str = include_str!("../lir/neighbours.itir");

/// Asserts that the verifier refuses a program once `edit` has changed each of its statements.
#[track_caller]
fn refuses(mut program: Program, fault: &str, mut edit: impl FnMut(&mut Stmt)) {
    let nests = program.kernels.iter_mut().flat_map(|kernel| &mut kernel.nests);
    let functions = nests.map(|nest| &mut nest.function).chain([&mut program.check]);
    functions.flat_map(|function| &mut function.body).for_each(|stmt| stmt.walk(&mut edit));
    let found = verify(&program).expect_err("it is broken");
    assert!(found.contains(fault), "{found}");
}

fn on_loads(mut edit: impl FnMut(&mut itir_lir::Access)) -> impl FnMut(&mut Stmt) {
    move |stmt| {
        if let Stmt::Let(_, Expr::Load(access)) | Stmt::Overwrite(_, Expr::Load(access)) = stmt {
            edit(access);
        }
    }
}

#[test]
fn a_load_may_not_leave_the_branch_that_its_proof_needs() {
    refuses(after(GUARDED, "lower"), "`a` may be out of bounds", |stmt| {
        if let Stmt::If(condition, ..) = stmt {
            *condition = Expr::Const(true.into());
        }
    });
}

#[test]
fn a_load_may_not_lose_its_mask() {
    for (text, pass) in [(GUARDED, "vectorise"), (GUARDED, "look_ahead"), (NEIGHBOURS, "guard")] {
        refuses(after(text, pass), "out of bounds", on_loads(|access| access.mask = None));
    }
}

#[test]
fn an_unmasked_load_needs_its_own_window() {
    let shift = |access: &mut itir_lir::Access| {
        for subscript in &mut access.subscripts {
            if let (Proof::Window(offset), Form::Contiguous) = (&mut subscript.proof, access.form) {
                *offset += 1;
            }
        }
    };
    refuses(after(NEIGHBOURS, "version"), "out of bounds along K", on_loads(shift));
}

#[test]
fn the_call_must_check_what_a_proof_relies_on() {
    refuses(after(GUARDED, "lower"), "out of bounds", |stmt| {
        if let Stmt::Do(Effect::Require(needs, _), _) = stmt {
            needs.retain(|need| need.write);
        }
    });
}

#[test]
fn types_and_scopes_are_checked() {
    refuses(
        after(GUARDED, "vectorise"),
        "wrong type",
        on_loads(|access| access.form = Form::Scalar),
    );
    refuses(after(GUARDED, "lower"), "outside its scope", |stmt| {
        if let Stmt::For(repeat) = stmt {
            repeat.body.reverse();
        }
    });
}
