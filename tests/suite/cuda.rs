//! The file tests and some generated programs as CUDA: on the emulator, or with `NVCC` on a GPU.
//! Each call takes one of the variants in turn, or all with `ITIR_ALL_VARIANTS`.

use std::collections::BTreeSet;
use std::path::Path;

use itir::arguments::{Argument, Array, Axis, View};
use itir::{Dtype, Scalar};
use itir_driver::{Backend, Kernel, Options, Temporaries};
use itir_generate::Generated;
use itir_lowering::loops::{Base, Op};
use itir_lowering::{Layout, Schedule, Target};
use itir_tests::{Checked, File, Variant, check_generated};
use libtest_mimic::{Arguments, Trial};

fn main() -> std::io::Result<std::process::ExitCode> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let cache = tempfile::tempdir()?;
    if std::env::var_os("NVCC").is_none() {
        // SAFETY: there is no other thread yet, and the library is the emulator.
        unsafe {
            std::env::set_var("NVCC", root.join("cuda/nvcc"));
            std::env::set_var("ITIR_CACHE_DIR", cache.path());
            let driver = std::process::Command::new(root.join("cuda/nvcc")).output()?.stdout;
            let driver = libloading::Library::new(String::from_utf8_lossy(&driver).trim());
            std::mem::forget(driver.map_err(std::io::Error::other)?);
        }
    }
    let test = |name: &str, test: fn()| {
        Trial::test(name, move || {
            test();
            Ok(())
        })
    };
    let mut trials = vec![
        test("more_points_than_a_grid_holds", more_points_than_a_grid_holds),
        test("device_arrays_need_a_launch", device_arrays_need_a_launch),
        test("accesses_coalesce", accesses_coalesce),
        test("levels_share_tables_and_coefficients", levels_share_tables_and_coefficients),
        test("both_sweeps_are_one_launch", both_sweeps_are_one_launch),
    ];
    for entry in root.join("files").read_dir()? {
        let (name, text) = entry.map(|e| (e.file_name(), std::fs::read_to_string(e.path())))?;
        let (name, text) = (name.to_string_lossy().into_owned(), text?);
        if text.contains("#: run") {
            trials.push(Trial::test(name.clone(), move || Ok(check_file(&name, &text)?)));
        }
    }
    for seed in 100..106 {
        trials.push(Trial::test(format!("generated_{seed}"), move || {
            Ok(check_generated(&Generated::from_seed(seed), &variants(seed as usize)).map(drop)?)
        }));
    }
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}

fn variants(turn: usize) -> Vec<Variant> {
    let all = Variant::all();
    let count = if std::env::var_os("ITIR_ALL_VARIANTS").is_some() { all.len() } else { 1 };
    all.iter().cycle().skip(turn).take(count).cloned().map(Variant::on_gpu).collect()
}

fn check_file(name: &str, text: &str) -> Checked {
    let file = File::read(name, text)?;
    // The calls of one program share their builds.
    let first_call = |name| file.cases().iter().position(|case| case.name() == name);
    file.cases().iter().enumerate().try_for_each(|(index, case)| {
        let variants = variants(first_call(case.name()).unwrap_or(index));
        let outcome = variants.iter().try_for_each(|variant| case.check_compiled(variant));
        outcome.map_err(|fault| format!("run {} ({}): {fault}", index + 1, case.name()))
    })
}

fn typed(text: &str) -> itir_infer::Typed {
    itir::text::parse("test.itir", text).and_then(itir_infer::infer).unwrap()
}

fn schedule(text: &str, temporaries: Temporaries) -> Schedule {
    let typed = typed(text);
    let inlined = itir_lowering::inline(&typed, typed.entry(None).unwrap()).unwrap();
    let options = itir_lowering::Options::default().with_target(Target::Cuda);
    let layout = Layout::column_major(&inlined);
    itir_lowering::lower(&inlined, &options.with_temporaries(temporaries), &layout).unwrap()
}

const DIVERGENCE: &str = include_str!("../../examples/divergence.itir");
const TRANSPORT: &str = include_str!("../../examples/mpi/transport.itir");
const TRIDIAGONAL: &str = include_str!("../../examples/tridiagonal.itir");

/// Adjacent threads touch adjacent elements, in temporaries too, unless a table leads elsewhere.
fn accesses_coalesce() {
    for text in [DIVERGENCE, TRANSPORT, TRIDIAGONAL] {
        let schedule = schedule(text, Temporaries::All);
        let loops = schedule.loops();
        for kernel in loops.kernels() {
            let &(along, threads) = kernel.blocks.last().unwrap();
            assert_eq!(threads % 32, 0);
            for element in kernel.nests.iter().flat_map(|nest| nest.elements()) {
                let base = element.index[loops[element.array].unit_axis.unwrap()].base;
                assert!(base == Base::Loop(along.dim) || matches!(base, Base::Computed(_)));
            }
        }
    }
}

fn levels_share_tables_and_coefficients() {
    let schedule = schedule(DIVERGENCE, Temporaries::None);
    let loops = schedule.loops();
    let [kernel] = loops.kernels().collect::<Vec<_>>()[..] else { panic!("several launches") };
    let [nest] = &kernel.nests[..] else { panic!("several loops") };
    let at_each_level = nest.computed().filter_map(|value| match &nest[value].op {
        Op::Load(element) if nest[value].depth == nest.innermost() => {
            Some(loops[element.array].name.as_str())
        }
        _ => None,
    });
    assert_eq!(BTreeSet::from_iter(at_each_level), ["density", "velocity"].into());
    assert_eq!(kernel.strip, Some(4));
}

fn both_sweeps_are_one_launch() {
    let schedule = schedule(TRIDIAGONAL, Temporaries::Auto);
    let [kernel] = schedule.loops().kernels().collect::<Vec<_>>()[..] else { panic!("several") };
    let sweeps: Vec<bool> = kernel.nests.iter().filter_map(|nest| nest.scan).collect();
    assert_eq!((sweeps, kernel.strip), (vec![true, false], None));
}

fn kernel(text: &str, backend: Backend) -> Kernel {
    let typed = typed(text);
    let options = Options::default().with_backend(backend);
    Kernel::new(&typed, typed.entry(None).unwrap(), &options).unwrap()
}

const COUNT: &str = "count(p: Field[[I, J], int8], m: int32, n: int32) {
    p @ c⟨ Iₕ: [-3, m[, Jₕ: [-3, n[ ⟩ ← as_fieldop(λ(p) → ·p + 1)(p);
}";

/// Each point is visited once, although it takes two launches along either axis.
fn more_points_than_a_grid_holds() {
    let kernel = kernel(COUNT, Backend::Cuda);
    for (m, n) in [(65535 * 4 + 1, -1), (-2, 65535 * 32 + 1)] {
        let p = Array::zeros(Dtype::Int8, &[-3..m.into(), -3..n.into()]).unwrap();
        let [m, n] = [m, n].map(|end| Argument::Scalar(Scalar::Int32(end)));
        kernel.call(&[Argument::Array(p.view()), m, n]).unwrap();
        assert!(p.values().all(|value| value == Scalar::Int8(1)));
    }
}

fn device_arrays_need_a_launch() {
    let p =
        View::on_device(4096, Dtype::Int8, &[Axis::new(-3..0, 3), Axis::new(-3..0, 1)]).unwrap();
    assert_eq!(p.get(&[-1, -1]), None);
    let end = Argument::Scalar(Scalar::Int32(0));
    let arguments = [Argument::Array(p), end.clone(), end];
    for backend in [Backend::Cpu, Backend::Interpreter, Backend::Cuda] {
        assert_eq!(kernel(COUNT, backend).call(&arguments).unwrap_err().code, "E0407");
    }
}
