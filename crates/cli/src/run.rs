//! `itir run`: calls a program on `.npy` arrays.

mod inputs;
mod summary;

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use itir::Diagnostic;
use itir::arguments::Argument;
use itir_driver::{Kernel, Options, Profiler};

use crate::console::{self, Outcome};
use crate::files::{Staged, cannot};
use crate::given::Given;
use crate::source::Selection;
use crate::tuning::Tuning;
use inputs::{Inputs, Value};

/// Runs a program on arrays in .npy files
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  itir run diffusion.itir --arg heat=heat.npy --arg rate=0.1 --arg steps=10
  itir run laplacian.itir --arg input=with_halo.npy --origin input=1,1 --arg output=zeros:64x64 --out results
  itir run model.py --entry step --arg heat=t.npy --arg rate=0.1 --out results
  itir run mesh.itir --entry divergence --arg V2E=v2e.npy --arg flux.0=u.npy --arg flux.1=v.npy ...")]
pub(crate) struct Arguments {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    inputs: Inputs,
    /// Writes each field that the program writes to DIR/NAME.npy, instead of summarising it
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// What runs the program
    #[arg(long, value_enum, default_value_t)]
    backend: Backend,
    /// Stops at the first NaN or infinity that reaches an output, and says what made it
    #[arg(long)]
    find_nans: bool,
    #[command(flatten)]
    tuning: Tuning,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Backend {
    /// Machine code from the JIT or from $CXX, as $ITIR_TIER says, on $OMP_NUM_THREADS threads
    #[default]
    Cpu,
    /// The reference interpreter, which needs no compiler
    Interpreter,
    /// CUDA C++, built with $NVCC and run on the first GPU (experimental)
    Cuda,
}

pub(crate) fn run(arguments: &Arguments) -> Outcome {
    let Arguments { selection, inputs, out, backend, find_nans, tuning } = arguments;
    console::show_log();
    inputs.check_usage()?;
    let files = Given::new(inputs.paths().chain([selection.file.as_path()]))?;
    let options = Options::default()
        .with_backend(match backend {
            Backend::Cpu => itir_driver::Backend::Cpu,
            Backend::Cuda => itir_driver::Backend::Cuda,
            Backend::Interpreter => itir_driver::Backend::Interpreter,
        })
        .with_checked(tuning.checked)
        .with_strict_fp(tuning.strict_fp)
        .with_temporaries(tuning.temporaries())
        .with_find_nans(*find_nans)
        .with_environment()?;

    let (typed, pure) =
        selection.specialised(options.is_checked(), |routine| inputs.types(routine))?;
    let results = selection.with_program(&typed, |program| {
        let kernel = Kernel::new(&typed, program, &options)?;
        let mut signature = kernel.signature().clone();
        let mut values = match &pure {
            Some(pure) => inputs.placed(pure, &mut signature)?,
            None => inputs.values(&signature, &typed.module().grid)?,
        };
        let parameters = &signature.parameters;
        let written = kernel.written().iter();
        if let Some(folder) = out {
            let mut paths = written.clone().map(|&at| destination(folder, &parameters[at].name));
            paths.try_for_each(|path| files.protect(&path))?;
        }
        let given: Vec<Argument<'_>> =
            values.iter_mut().map(Value::argument).collect::<Result<_, _>>()?;
        let profiler = itir_driver::is_switched_on("ITIR_PROFILE").then(Profiler::start);
        kernel.call(&given)?;
        if let Some(profile) = profiler.map(|profiler| profiler.profile()) {
            let path = format!("itir-profile-{}.json", std::process::id());
            crate::files::write(path.as_ref(), &profile.to_trace(), &files)?;
            console::remark(&format!("{profile}\nThe trace is in {path}."));
        }

        let Some(folder) = out else {
            return Ok(written
                .map(|&index| summary::of(&parameters[index], &given[index]))
                .collect());
        };
        drop(given);
        let fields = written.map(|&index| (parameters[index].name.as_str(), &values[index]));
        save(folder, fields, &files)
    })?;
    console::print(&results)
}

/// Writes every field before it puts any in place, and lists their paths.
fn save<'a>(
    folder: &Path,
    fields: impl Iterator<Item = (&'a str, &'a Value)>,
    given: &Given,
) -> Result<String, Diagnostic> {
    std::fs::create_dir_all(folder).map_err(|error| cannot("create", folder, &error))?;
    let mut staged = Vec::new();
    let mut listing = String::new();
    for (name, value) in fields {
        let Value::Array(array, _) = value else { continue };
        let path = destination(folder, name);
        staged.push(Staged::new(&path, given, |file| array.write(file))?);
        listing += &format!("{}\n", path.display());
    }
    staged.into_iter().try_for_each(Staged::commit)?;
    Ok(listing)
}

/// A name may be any text, and must not lead out of the folder.
fn destination(folder: &Path, name: &str) -> PathBuf {
    folder.join(name.replace('%', "%25").replace('/', "%2F").replace('\0', "%00") + ".npy")
}
