//! Each file in `files/` is a test of the interpreter, of the passes and of each variant of both tiers.
//!
//! If `ITIR_BITS` names a folder, each test of the default mode leaves its results there.

use std::io::Write;
use std::path::Path;

use itir_tests::{Case, Checked, File, Variant};
use libtest_mimic::{Arguments, Trial};

fn main() -> std::io::Result<()> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("files");
    let mut names = Vec::new();
    for entry in folder.read_dir()? {
        names.push(entry?.file_name().to_string_lossy().into_owned());
    }
    names.sort();
    let mut trials = Vec::new();
    for name in &names {
        let text = std::fs::read_to_string(folder.join(name))?;
        trials.push(trial("interpreter", name, &text, Case::check_expectations));
        if !text.contains("#: run") {
            continue;
        }
        trials.push(trial("passes", name, &text, |case| case.check_passes().map(drop)));
        for variant in Variant::all() {
            let cpp = ("cpp", variant.clone().in_cpp(), !variant.is_wanted_by(&text));
            for (tier, variant, ignored) in [("jit", variant, false), cpp] {
                let stage = format!("{tier}::{}", variant.name.replace(", ", "_"));
                let record = std::env::var_os("ITIR_BITS").filter(|_| variant.name == "default");
                let record = record.map(|folder| Path::new(&folder).join(format!("{tier}-{name}")));
                let check = move |case: &Case| {
                    case.check_compiled(&variant)?;
                    record.iter().try_for_each(|path| append(path, &case.bits(&variant)?))
                };
                trials.push(trial(&stage, name, &text, check).with_ignored_flag(ignored));
            }
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}

/// Checks every call in a file.
fn trial(
    stage: &str,
    name: &str,
    text: &str,
    check: impl Fn(&Case) -> Checked + Send + 'static,
) -> Trial {
    let (name, text) = (name.to_owned(), text.to_owned());
    Trial::test(format!("{stage}::{name}"), move || {
        let file = File::read(&name, &text)?;
        let faults = file.cases().iter().enumerate().filter_map(|(index, case)| {
            Some(format!("run {} ({}): {}", index + 1, case.name(), check(case).err()?))
        });
        let faults: Vec<String> = faults.collect();
        if faults.is_empty() { Ok(()) } else { Err(faults.join("\n").into()) }
    })
}

fn append(path: &Path, line: &str) -> Checked {
    let file = std::fs::File::options().append(true).create(true).open(path);
    file.and_then(|mut file| file.write_all(line.as_bytes())).map_err(|error| error.to_string())
}
