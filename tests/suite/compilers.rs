//! Generated source as a model builds it: under g++ and clang++, for processors old and new, with
//! warnings as errors. Each call of the file tests gets one of these builds, in turns, under
//! each compiler. Only a few run without `--include-ignored`.

use std::path::Path;
use std::process::Command;

use itir_lowering::{Layout, Options, Schedule, Temporaries};
use itir_tests::{File, Variant};
use libtest_mimic::{Arguments, Failed, Trial};

const PROCESSORS: &[&str] = if cfg!(target_arch = "x86_64") {
    &["-march=native", "-march=haswell", "-march=x86-64"]
} else {
    &["-march=native"]
};
/// The files whose first call is not ignored.
const SPREAD: [&str; 4] = ["lists.itir", "scans.itir", "search.itir", "while.itir"];
const WARNINGS: [&str; 3] = ["-Wall", "-Wextra", "-Werror"];

/// g++, clang++, and the further one that `OTHER_CXX` may name.
fn compilers() -> impl Iterator<Item = String> {
    ["g++".into(), "clang++".into()].into_iter().chain(std::env::var("OTHER_CXX"))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut trials = vec![
        Trial::test("a header with odd names is clean C and C++", header),
        Trial::test("a C caller's short table is refused", short_table),
        Trial::test("a host's own flags fuse no multiplication", unfused),
        Trial::test("all maths builds for each processor", maths),
        Trial::test("a picture with odd names is XML", picture),
    ];
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("files");
    let mut paths = folder
        .read_dir()?
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>, std::io::Error>>()?;
    paths.sort();
    let builds: Vec<(Variant, &str)> = (Variant::all().into_iter())
        .flat_map(|variant| PROCESSORS.iter().map(move |&processor| (variant.clone(), processor)))
        .collect();
    // The step is prime to the number of builds, so that all get their turn.
    let mut turns = builds.into_iter().cycle().step_by(7);
    for path in paths {
        let name = path.file_name().unwrap_or_default().display().to_string();
        let text = std::fs::read_to_string(&path)?;
        let runs = 0..File::read(&name, &text)?.cases().len();
        for (run, (variant, processor)) in runs.zip(&mut turns) {
            for compiler in compilers() {
                let title =
                    format!("{name} run {}, {compiler} {processor}, {}", run + 1, variant.name);
                let ignored = run > 0 || !SPREAD.contains(&name.as_str());
                let (name, text, variant) = (name.clone(), text.clone(), variant.clone());
                let flags = [&WARNINGS[..], &[processor]].concat();
                let trial = Trial::test(title, move || {
                    let file = File::read(&name, &text)?;
                    Ok(file.cases()[run].check_standalone(&variant, &compiler, &flags)?)
                });
                trials.push(trial.with_ignored_flag(ignored));
            }
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}

fn header() -> Result<(), Failed> {
    let schedule = oddly_named()?;
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("user");
    let user = format!(
        "int main(void) {{ return {}(0, 0, 0); }}",
        itir_codegen_cpp::entry_name(&schedule)
    );
    std::fs::write(&path, itir_codegen_cpp::header(&schedule).repeat(2) + &user + "\n")?;
    for compiler in compilers() {
        for language in [["-xc", "-std=c99"], ["-xc++", "-std=c++17"]] {
            let mut command = Command::new(&compiler);
            command.args(language).args(WARNINGS).args(["-pedantic", "-fsyntax-only"]).arg(&path);
            assert!(command.status()?.success(), "{command:?}");
        }
    }
    Ok(())
}

/// Rust callers never get this far with one.
fn short_table() -> Result<(), Failed> {
    const CALLER: &str = "int main() {
        double field[2] = {};
        int32_t zeros[2] = {};
        const itir_axis empty[] = {{0, 0, 2}, {0, 2, 1}}, narrow[] = {{0, 1, 1}, {0, 1, 1}};
        const itir_argument none{field, empty}, zero{zeros, nullptr};
        const itir_argument arguments[] = {none, none, none, zero, zero, {zeros, narrow}};
        char message[99];
        const int status = ENTRY(arguments, message, sizeof message);
        __builtin_printf(\"%d %s\", status, message);
    }";
    let schedule = oddly_named()?;
    let folder = tempfile::tempdir()?;
    let (source, executable) = (folder.path().join("main.cpp"), folder.path().join("main"));
    let caller = CALLER.replace("ENTRY", &itir_codegen_cpp::entry_name(&schedule));
    std::fs::write(&source, itir_codegen_cpp::source(&schedule) + &caller)?;
    // Without OpenMP or any other flag, which must work too.
    assert!(
        Command::new("g++")
            .args(WARNINGS)
            .arg(source)
            .arg("-o")
            .arg(&executable)
            .status()?
            .success()
    );
    let said = String::from_utf8(Command::new(executable).output()?.stdout)?;
    assert_eq!(said, "400 the rows of `\"T\"*/%s` must have the indices [0, 2), but have [0, 1)");
    Ok(())
}

/// Only the source itself forbids it here, on a processor that could.
fn unfused() -> Result<(), Failed> {
    const FUSED: [&str; 6] = ["vfmadd", "vfmsub", "vfnm", "\tfmla", "\tfmadd", "\tfmsub"];
    let schedule = lowered("products.itir", include_str!("../files/products.itir"))?;
    let folder = tempfile::tempdir()?;
    let source = folder.path().join("kernel.cpp");
    std::fs::write(&source, itir_codegen_cpp::source(&schedule))?;
    for compiler in compilers() {
        let mut command = Command::new(&compiler);
        command.args(["-std=gnu++17", "-O3", "-S", "-o-"]).arg(&source);
        let output =
            command.args(cfg!(target_arch = "x86_64").then_some("-march=haswell")).output()?;
        let assembly = String::from_utf8(output.stdout)?;
        assert!(output.status.success() && assembly.contains("mul"), "{command:?}");
        assert!(!FUSED.iter().any(|name| assembly.contains(name)), "{command:?}");
    }
    Ok(())
}

/// Compilers come and go with their builtins, which the runtime uses for these.
fn maths() -> Result<(), Failed> {
    let text = "p(a: Field[[I], float64], b: Field[[I], float32]) {
        a @ c⟨ I: [0, 9[ ⟩ ← (⇑(λ(a) → sqrt(·a) + exp(·a) + log(·a) + power(·a, ·a)))(a);
        b @ c⟨ I: [0, 9[ ⟩ ← (⇑(λ(b) → sqrt(·b) + exp(·b) + log(·b) + sin(·b)))(b);
    }";
    let folder = tempfile::tempdir()?;
    let source = folder.path().join("kernel.cpp");
    std::fs::write(&source, itir_codegen_cpp::source(&lowered("maths.itir", text)?))?;
    let avx512 = cfg!(target_arch = "x86_64").then_some(&"-march=skylake-avx512");
    for compiler in compilers() {
        for processor in PROCESSORS.iter().chain(avx512) {
            let mut command = Command::new(&compiler);
            command
                .args(WARNINGS)
                .args(["-std=c++17", "-O1", "-S", "-o/dev/null", processor])
                .arg(&source);
            assert!(command.status()?.success(), "{command:?}");
        }
    }
    Ok(())
}

fn picture() -> Result<(), Failed> {
    let svg = oddly_named()?.explain().to_svg();
    let document = roxmltree::Document::parse(&svg)?;
    let texts: Vec<&str> = document.descendants().filter_map(|node| node.text()).collect();
    for name in ["int*/\"%s%n", "%s%d\"\\", "??/<!--]]>"] {
        assert!(texts.contains(&name), "{name} is not among {texts:?}");
    }
    Ok(())
}

fn oddly_named() -> Result<Schedule, Failed> {
    lowered("*/ names.itir", include_str!("../files/names.itir"))
}

fn lowered(name: &str, text: &str) -> Result<Schedule, Failed> {
    let module = itir::text::parse(name, text);
    let typed = module.and_then(itir_infer::infer).map_err(|mut errors| errors.remove(0))?;
    let inlined = itir_lowering::inline(&typed, typed.entry(None)?)?;
    let options = Options::default().with_temporaries(Temporaries::All);
    Ok(itir_lowering::lower(&inlined, &options, &Layout::preferred(&inlined))?)
}
