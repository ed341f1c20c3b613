//! The system's C++ compiler, and what tells its output from another compiler's.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::hash::{Hash, Hasher};
use std::io::{BufRead, BufReader};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::thread;

use itir::Diagnostic;
use sha2::{Digest, Sha256};

use crate::cache::Key;
use crate::environment::Environment;
use crate::isa::Isa;
use crate::process::{Priority, Process};

/// The versions of all our code between an inlined program and its library.
static GENERATOR: LazyLock<Key> = LazyLock::new(|| {
    let crates = [
        itir::SOURCE_DIGEST,
        itir_lir::SOURCE_DIGEST,
        itir_lowering::SOURCE_DIGEST,
        itir_codegen_cpp::SOURCE_DIGEST,
        env!("ITIR_SOURCE_DIGEST"),
    ];
    Fingerprint::of((crates, itir_runtime::text::ALL))
});

/// A way to compile C++. Its libraries can be found in the cache even where it is not installed.
#[derive(Clone, Debug)]
pub(crate) struct Compiler {
    /// What the user has set, if anything.
    setting: Option<OsString>,
    command: Result<Command, Diagnostic>,
    /// What it builds for. It is `None` for nvcc, whose input is CUDA C++.
    pub(crate) isa: Option<Isa>,
    pub(crate) environment: Environment,
}

/// The words before our flags, as in `nice -n5 g++`, and the options after them, which win.
#[derive(Clone, Debug)]
struct Command {
    words: Vec<OsString>,
    options: Vec<OsString>,
}

impl Command {
    /// A setting is a program's name or path, or a command as a shell would split it.
    fn find(setting: &OsStr) -> Option<Command> {
        let mut words: Vec<OsString> = match which::which(setting) {
            Ok(_) => vec![setting.into()],
            Err(_) => shlex::bytes::split(setting.as_bytes())?
                .into_iter()
                .map(OsString::from_vec)
                .collect(),
        };
        *words.first_mut()? = which::which(words.first()?).ok()?.into();
        let rest = words.iter().rposition(|word| which::which(word).is_ok())? + 1;
        let plain = words[rest..].iter().take_while(|word| !word.as_bytes().starts_with(b"-"));
        let options = words.split_off(rest + plain.count());
        Some(Command { words, options })
    }
}

impl Compiler {
    /// The command in `cxx`, or else the first usual compiler on the path.
    pub(crate) fn cpp(cxx: Option<OsString>, isa: Isa) -> Self {
        let command = match &cxx {
            Some(cxx) => Command::find(cxx).ok_or_else(|| {
                missing(format!("`CXX` is `{}`, and there is no such program", cxx.display()))
            }),
            None => {
                (["c++", "g++", "clang++"].iter().find_map(|name| Command::find(name.as_ref())))
                    .ok_or_else(|| missing("there is no C++ compiler on the path".into()))
            }
        };
        Compiler { setting: cxx, command, isa: Some(isa), environment: Environment::now() }
    }

    /// The command in `nvcc`, or else the one of that name on the path.
    pub(crate) fn cuda(nvcc: Option<OsString>) -> Self {
        let command = Command::find(nvcc.as_deref().unwrap_or("nvcc".as_ref())).ok_or_else(|| {
            let message = match &nvcc {
                Some(nvcc) => {
                    format!("`NVCC` is `{}`, and there is no such program", nvcc.display())
                }
                None => "the cuda backend needs NVRTC or nvcc, and finds neither".into(),
            };
            Diagnostic::new("E0505", message).with_help(
                "install the Python package `nvidia-cuda-nvrtc`, or the CUDA toolkit and name its nvcc in `NVCC`",
            )
        });
        Compiler { setting: nvcc, command, isa: None, environment: Environment::now() }
    }

    /// The same for another instruction set.
    pub(crate) fn with_isa(&self, isa: Isa) -> Self {
        Compiler { isa: Some(isa), ..self.clone() }
    }

    /// Why it cannot be started, if it cannot.
    pub(crate) fn absence(&self) -> Option<&Diagnostic> {
        self.command.as_ref().err()
    }

    /// Whether the user has chosen it.
    pub(crate) fn is_named(&self) -> bool {
        self.setting.is_some()
    }

    fn mentions(&self, text: &str) -> bool {
        self.setting.as_ref().is_some_and(|setting| setting.to_string_lossy().contains(text))
    }

    /// The instruction set, unless the user's options name a processor.
    fn own_choice(&self) -> Option<Isa> {
        self.isa.filter(|_| !self.mentions("-march=") && !self.mentions("-mcpu="))
    }

    /// Identifies the library that it would build from all that `inputs` determine.
    pub(crate) fn key(&self, inputs: impl Hash) -> Key {
        let is_native = self.mentions("-march=native") || self.mentions("-mcpu=native");
        let processor = (self.own_choice().map(Isa::name), is_native.then(|| &*PROCESSOR));
        Fingerprint::of((&self.setting, std::env::consts::ARCH, processor, &*GENERATOR, inputs))
    }

    /// Builds a shared library or a cubin in `folder`, and returns its path. If it runs alone, it
    /// starts a compiler for each of some parts.
    pub(crate) fn build(
        &self,
        job: &Job,
        folder: &Path,
        priority: Priority,
    ) -> Result<PathBuf, Diagnostic> {
        let Command { words, options } = self.command.as_ref().map_err(Clone::clone)?;
        let source = folder.join(if self.isa.is_some() { "kernel.cpp" } else { "kernel.cu" });
        write(&source, job.source.as_bytes())?;
        let (relocatable, product) = if self.isa.is_some() {
            (&["-fPIC", "-pipe"][..], "-shared")
        } else {
            (&[][..], "-cubin")
        };
        let start = |kind: &str, output: &Path, inputs: &[PathBuf], macros: &[String]| {
            let flags = job.flags.iter().filter(|flag| kind != "-c" || !flag.starts_with("-l"));
            let mut all = words.clone();
            all.extend(relocatable.iter().chain(&[kind, "-o"]).map(OsString::from));
            all.push(output.into());
            all.extend(inputs.iter().map(OsString::from));
            all.extend(flags.chain(macros).map(OsString::from));
            all.extend(self.own_choice().into_iter().flat_map(Isa::flags).map(OsString::from));
            all.extend_from_slice(options);
            Process::start(&all, &output.with_extension("log"), &self.environment, priority)
                .map_err(|error| missing(format!("cannot start `{}`: {error}", words[0].display())))
        };
        let shares = match priority {
            Priority::Alone => {
                job.parts.min(thread::available_parallelism().map_or(1, usize::from))
            }
            Priority::Shared | Priority::Low => 1,
        };
        let (mut inputs, library) = (vec![source.clone()], source.with_extension("so"));
        if shares > 1 {
            let objects =
                Vec::from_iter((0..shares).map(|share| folder.join(format!("{share}.o"))));
            let compile = |(share, object): (usize, &PathBuf)| {
                let macros = [format!("-DITIR_SHARES={shares}"), format!("-DITIR_SHARE={share}")];
                start("-c", object, &inputs, &macros)
            };
            let compilers: Vec<Process> =
                objects.iter().enumerate().map(compile).collect::<Result<_, _>>()?;
            compilers.into_iter().try_for_each(|compiler| finish(compiler, &words[0]))?;
            inputs = objects;
        }
        finish(start(product, &library, &inputs, &[])?, &words[0]).map(|()| library)
    }
}

pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<(), Diagnostic> {
    fs::write(path, bytes).map_err(|error| {
        Diagnostic::new("E0502", format!("cannot write `{}`: {error}", path.display()))
    })
}

fn finish(process: Process, program: &OsStr) -> Result<(), Diagnostic> {
    let (exit, program) = (process.finish()?, program.display());
    let said = Vec::from_iter(exit.output.lines().take(30)).join("\n");
    let how = match exit.status {
        Some(0) => return Ok(()),
        Some(126 | 127) => return Err(missing(format!("cannot start `{program}`: {said}"))),
        Some(status) => format!("exit status: {status}"),
        None => "it was killed".into(),
    };
    let error = Diagnostic::new("E0501", format!("`{program}` failed ({how})"));
    Err(if said.is_empty() { error } else { error.with_help(format!("it said:\n{said}")) })
}

/// What to compile.
pub(crate) struct Job {
    pub(crate) source: String,
    pub(crate) flags: Vec<String>,
    /// How many compilers could share the work.
    pub(crate) parts: usize,
}

/// Collects the bytes of values, for a hash that is wide enough to stand for them.
#[derive(Default)]
struct Fingerprint(Vec<u8>);

impl Fingerprint {
    fn of(value: impl Hash) -> Key {
        let mut bytes = Fingerprint::default();
        value.hash(&mut bytes);
        Sha256::digest(bytes.0).into()
    }
}

impl Hasher for Fingerprint {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        Sha256::digest(&self.0).iter().fold(0, |word, &byte| word << 8 | u64::from(byte))
    }
}

/// The model and features of the first processor, on which `-march=native` depends.
static PROCESSOR: LazyLock<String> = LazyLock::new(|| {
    const TRAITS: &[&str] =
        &["vendor_id", "cpu family", "model", "flags", "Features", "CPU ", "isa", "cpu\t"];
    let lines = File::open("/proc/cpuinfo").into_iter().flat_map(|f| BufReader::new(f).lines());
    let first = lines.map_while(Result::ok).take_while(|line| !line.is_empty());
    let traits = first.filter(|line| TRAITS.iter().any(|name| line.starts_with(name)));
    traits.fold(std::env::consts::ARCH.into(), |all, line| all + &line)
});

fn missing(message: String) -> Diagnostic {
    Diagnostic::new("E0500", message).with_help(
        "install g++ or clang++ and name it in `CXX`, or set `ITIR_TIER=jit`, which needs no compiler",
    )
}
