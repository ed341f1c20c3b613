//! Runs many generated programs, and reports what they held and what came of them.

use std::collections::BTreeMap;
use std::panic::catch_unwind;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use clap::builder::RangedU64ValueParser;
use indicatif::ProgressIterator;
use itir_generate::Generated;
use itir_tests::{Checked, Variant, check_generated, random_machine, run_generated};

/// Runs generated programs through inference, the interpreter, every pass and the JIT.
#[derive(Parser)]
struct Arguments {
    /// How many programs to run
    count: u64,
    /// The number of the first
    #[arg(long, default_value_t = 0)]
    first: u64,
    /// Skip the programs that lack this feature, as the report names it; may be repeated
    #[arg(long, value_name = "FEATURE")]
    with: Vec<String>,
    /// In how many of the six variants to compile each, taking turns
    #[arg(long, default_value_t = 1, value_parser = RangedU64ValueParser::<usize>::new().range(..=6))]
    variants: usize,
    /// Compile as C++, which must give the JIT's bits
    #[arg(long)]
    cpp: bool,
    /// Compile in this variant alone, such as "default"
    #[arg(long, value_name = "NAME", value_parser = Vec::from_iter(Variant::all().iter().map(|it| it.name)))]
    only: Option<String>,
    /// Leave out the passes, which take most of the time
    #[arg(long)]
    no_passes: bool,
    /// Compile to executables under AddressSanitizer and UBSan
    #[arg(long)]
    sanitize: bool,
    /// Tune each program for a random machine
    #[arg(long)]
    machines: bool,
    /// Stop after this many seconds
    #[arg(long, default_value_t = u64::MAX, hide_default_value = true)]
    seconds: u64,
    /// Compile as CUDA, with the command in NVCC
    #[arg(long)]
    cuda: bool,
    /// Where to write each failure, shrunk, as a file test
    #[arg(long, default_value = "target/generated")]
    out: PathBuf,
    /// The most attempts to shrink a failure
    #[arg(long, default_value_t = 500)]
    shrink: usize,
    /// Stop after this many failures
    #[arg(long, default_value_t = 10)]
    failures: usize,
}

#[derive(Default)]
struct Report {
    programs: u64,
    failures: usize,
    features: BTreeMap<&'static str, u64>,
    outcomes: BTreeMap<String, u64>,
}

fn main() -> std::io::Result<ExitCode> {
    let arguments = Arguments::parse();
    let (mut report, start) = (Report::default(), std::time::Instant::now());
    for seed in (0..arguments.count as usize).progress().map(|n| arguments.first + n as u64) {
        let generated = Generated::from_seed(seed);
        if !arguments.with.iter().all(|feature| generated.features.contains(feature.as_str())) {
            continue;
        }
        let turn = Variant::all().into_iter().cycle().skip(seed as usize % Variant::all().len());
        let variants: Vec<Variant> = turn
            .filter(|v| arguments.only.as_ref().is_none_or(|name| name == v.name))
            .take(arguments.variants)
            .map(|v| if arguments.cpp { v.in_cpp() } else { v })
            .map(|variant| variant.with_sanitizers(arguments.sanitize))
            .map(|v| if arguments.machines { v.with_machine(random_machine(seed)) } else { v })
            .map(|v| if arguments.cuda { v.on_gpu() } else { v })
            .collect();
        match check(&arguments, &generated, &variants) {
            Ok(remarks) => report.add(&generated, remarks),
            Err(fault) => {
                report.failures += 1;
                keep(&arguments, seed, generated, &variants, &fault)?;
            }
        }
        if report.failures >= arguments.failures || start.elapsed().as_secs() >= arguments.seconds {
            break;
        }
    }
    report.print();
    Ok(ExitCode::from(u8::from(report.failures > 0 || report.programs == 0)))
}

/// Shrinks a program while it fails in the same stage, and writes it with its fault.
fn keep(
    arguments: &Arguments,
    seed: u64,
    generated: Generated,
    variants: &[Variant],
    fault: &str,
) -> std::io::Result<()> {
    let stage = |fault: &str| fault.split(':').next().map(String::from);
    let mut last = fault.to_owned();
    let smallest = generated.shrink(arguments.shrink, |smaller| {
        let same =
            check(arguments, smaller, variants).err().filter(|own| stage(own) == stage(fault));
        same.map(|own| last = own).is_some()
    });
    let path = arguments.out.join(format!("{seed}.itir"));
    println!("{}: {}", path.display(), last.lines().next().unwrap_or_default());
    let comment: String = last.lines().map(|line| format!("# {line}\n")).collect();
    std::fs::create_dir_all(&arguments.out)?;
    std::fs::write(path, smallest.text + &comment)
}

fn check(
    arguments: &Arguments,
    generated: &Generated,
    variants: &[Variant],
) -> Checked<Vec<String>> {
    let check = if arguments.no_passes { run_generated } else { check_generated };
    let outcome = catch_unwind(|| check(generated, variants));
    outcome.unwrap_or_else(|_| Err("panic: see above".into()))
}

impl Report {
    fn add(&mut self, generated: &Generated, remarks: Vec<String>) {
        self.programs += 1;
        generated.features.iter().for_each(|name| *self.features.entry(name).or_default() += 1);
        remarks.into_iter().for_each(|remark| *self.outcomes.entry(remark).or_default() += 1);
    }

    fn print(&self) {
        let row = |name: &str, count: u64| {
            println!("{count:>8} {:>6.1}%  {name}", 100.0 * count as f64 / self.programs as f64);
        };
        println!("Features");
        self.features.iter().for_each(|(name, count)| row(name, *count));
        println!("Outcomes");
        self.outcomes.iter().for_each(|(name, count)| row(name, *count));
        println!("{} programs passed, {} failed", self.programs, self.failures);
    }
}
