//! Code grows linearly with its program, and the work of a call linearly with its job.
//!
//! Each test makes something ten times as large, and compares two exact counts: the words of the
//! LIR, or the basic blocks that the kernel executes. `--nocapture` shows each factor.

mod itir_text;
mod routines;
mod work;

use itir::Module;
use itir_lowering::routine::Conventions;
use itir_lowering::{Layout, Options, lower};

/// The copies in a base program, in one with two more, and in one with twenty more.
const COPIES: [usize; 3] = [2, 4, 22];
/// How many times as much code the twenty may add as the two. Linear growth gives 10, and quadratic
/// growth 40.
const LINEAR: f64 = 20.0;
/// The pairs, and the constructs alone or in any pair, whose code grows faster, and today's bound on
/// their factor.
const KNOWN_EXCEPTIONS: &[(&str, f64)] = &[
    // Each copy cuts the boxes in which the earlier ones are needed, and each box has its own bounds.
    // Hulls replace the boxes beyond some tens of copies, and the growth is linear from there.
    ("scalar if_", 26.0),
    ("stages + intervals", 30.0),
    ("offsets in regions", 48.0),
    ("nested ifs + offsets in regions", 100.0),
    // A sweep that reads its own results in other columns.
    ("planes", 40.0),
    ("regions + planes", 60.0),
    ("stores at run-time levels + planes", 400.0),
    // Run-time reads of what a sweep has scattered, in checked mode.
    ("stages + scatters", 100.0),
    // Outside loops, each read compares its index with those of all earlier stores.
    ("per-point components", 32.0),
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mode {
    Default,
    Strict,
    Checked,
}

/// A name, and a piece of a program that changes the field `t`. `#` stands for the number of the
/// copy. If it has an `@`, the later copies go there, and otherwise after it.
type Construct = (&'static str, &'static str);

/// Constructs that can be mixed, and what makes a program of some copies of them.
struct Family {
    name: &'static str,
    constructs: Vec<Construct>,
    program: Box<Frontend>,
}

type Frontend = dyn Fn(&[String], Mode, Conventions) -> Module;

/// A mode, and conventions for routines.
const SETTINGS: [(Mode, Conventions); 6] = [
    (Mode::Default, Conventions::Itir),
    (Mode::Checked, Conventions::Gtscript),
    (Mode::Strict, Conventions::Itir),
    (Mode::Default, Conventions::Gtscript),
    (Mode::Checked, Conventions::Itir),
    (Mode::Strict, Conventions::Gtscript),
];

#[test]
fn each_construct_of_itir() {
    check(itir_text::families(), singles, 1, 2);
}

#[test]
fn each_construct_of_routines() {
    check(routines::families(), singles, 1, 1);
}

#[test]
fn some_pairs() {
    check(all_families(), pairs, 11, 1);
}

#[test]
#[ignore = "takes minutes"]
fn all_pairs() {
    check(all_families(), pairs, 1, 1);
}

#[test]
#[ignore = "takes minutes"]
fn each_construct_in_all_settings() {
    check(all_families(), singles, 1, SETTINGS.len());
}

fn all_families() -> Vec<Family> {
    itir_text::families().into_iter().chain(routines::families()).collect()
}

fn singles(constructs: &[Construct]) -> Vec<Vec<Construct>> {
    constructs.iter().map(|&construct| vec![construct]).collect()
}

fn pairs(constructs: &[Construct]) -> Vec<Vec<Construct>> {
    let with_earlier = |(index, &second)| {
        constructs[..index].iter().map(move |&first: &Construct| vec![first, second])
    };
    constructs.iter().enumerate().flat_map(with_earlier).collect()
}

/// Grows one in `stride` of the mixes of each family. Each gets the next `turns` of the settings.
fn check(
    families: Vec<Family>,
    mixes: fn(&[Construct]) -> Vec<Vec<Construct>>,
    stride: usize,
    turns: usize,
) {
    let (mut settings, mut faults) = (SETTINGS.into_iter().cycle(), Vec::new());
    for family in families {
        for mix in mixes(&family.constructs).into_iter().step_by(stride) {
            let name = Vec::from_iter(mix.iter().map(|construct| construct.0)).join(" + ");
            let known = KNOWN_EXCEPTIONS
                .iter()
                .filter(|it| it.0 == name || mix.iter().any(|own| own.0 == it.0));
            let bound = known.fold(LINEAR, |most, known| most.max(known.1));
            for (mode, conventions) in settings.by_ref().take(turns) {
                let [base, few, many] = COPIES.map(|count| {
                    let copies = (1..=count).zip(mix.iter().cycle());
                    let copies = copies.map(|(n, (_, text))| text.replace('#', &n.to_string()));
                    code_size(&(family.program)(&Vec::from_iter(copies), mode, conventions), mode)
                });
                // Two copies may add nothing, if they pass a threshold such as that for unrolling.
                let factor = (many - base) / (few - base).max(few / 8.0);
                let line = format!(
                    "{name} in {}, {mode:?}, {conventions:?}: {base}, {few} and {many} words, × {factor:.1}",
                    family.name
                );
                println!("{line}");
                faults.extend((factor > bound).then_some(line));
            }
        }
    }
    assert!(faults.is_empty(), "the code grows too fast:\n{}", faults.join("\n"));
}

/// The words of a program's LIR, or infinity if it is refused as too large.
fn code_size(module: &Module, mode: Mode) -> f64 {
    let typed = itir_infer::infer(module.clone()).unwrap();
    let inline =
        if mode == Mode::Checked { itir_lowering::inline_checked } else { itir_lowering::inline };
    let inlined = inline(&typed, typed.entry(None).unwrap()).unwrap();
    let options = Options::default().with_strict_fp(mode == Mode::Strict);
    match lower(&inlined, &options, &Layout::preferred(&inlined)) {
        Ok(schedule) => schedule.lir().to_string().split_whitespace().count() as f64,
        Err(error) if error.code == "E0310" => f64::INFINITY,
        Err(error) => panic!("{error}"),
    }
}
