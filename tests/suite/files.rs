//! Each file in `files/` is three tests: the interpreter, the passes and compiled C++.

use std::path::Path;

use itir_tests::{Case, Checked, File, Variant};
use libtest_mimic::{Arguments, Trial};

type Check = fn(&Case) -> Checked;

const CHECKS: [(&str, Check); 3] = [
    ("interpreter", Case::check_expectations),
    ("passes", |case| case.check_passes().map(drop)),
    ("compiled", |case| Variant::all().iter().try_for_each(|variant| case.check_compiled(variant))),
];

fn main() -> std::io::Result<()> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("files");
    let mut names = Vec::new();
    for entry in folder.read_dir()? {
        names.push(entry?.file_name().to_string_lossy().into_owned());
    }
    names.sort();
    let mut trials = Vec::new();
    for name in names {
        let text = std::fs::read_to_string(folder.join(&name))?;
        let checks = if text.contains("#: run") { &CHECKS[..] } else { &CHECKS[..1] };
        for &(stage, check) in checks {
            let (title, name, text) = (format!("{stage}::{name}"), name.clone(), text.clone());
            trials.push(Trial::test(title, move || Ok(check_file(&name, &text, check)?)));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}

fn check_file(name: &str, text: &str, check: Check) -> Checked {
    let file = File::read(name, text)?;
    let faults = file.cases().iter().enumerate().filter_map(|(index, case)| {
        Some(format!("run {} ({}): {}", index + 1, case.name(), check(case).err()?))
    });
    let faults: Vec<String> = faults.collect();
    if faults.is_empty() { Ok(()) } else { Err(faults.join("\n")) }
}
