//! The system's C++ compiler, and what tells its output from another compiler's or processor's.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::hash::{Hash, Hasher};
use std::io::{BufRead, BufReader};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::thread;

use itir::Diagnostic;
use sha2::{Digest, Sha256};

use crate::cache::Key;
use crate::process::Process;

/// Our choice of processor, which gives way to the user's.
const NATIVE: &str = "-march=native";

/// The versions of all our code between an inlined program and its library.
const GENERATOR: [&str; 5] = [
    itir::SOURCE_DIGEST,
    itir_lir::SOURCE_DIGEST,
    itir_lowering::SOURCE_DIGEST,
    itir_codegen_cpp::SOURCE_DIGEST,
    env!("ITIR_SOURCE_DIGEST"),
];

/// A command that compiles C++.
pub(crate) struct Compiler {
    program: PathBuf,
    arguments: Vec<OsString>,
    /// Whether it is nvcc, and its input CUDA C++.
    cuda: bool,
}

impl Compiler {
    /// The command in `cxx`, or else the first usual compiler on the path.
    pub(crate) fn find(cxx: Option<&OsStr>) -> Result<Self, Diagnostic> {
        let plain = |name: &OsStr| {
            which::which(name).ok().map(|program| Compiler {
                program,
                arguments: Vec::new(),
                cuda: false,
            })
        };
        let with_arguments = |command: &OsStr| {
            let mut words = shlex::bytes::split(command.as_bytes())?.into_iter();
            let compiler = plain(OsStr::from_bytes(&words.next()?))?;
            Some(Compiler { arguments: words.map(OsString::from_vec).collect(), ..compiler })
        };
        match cxx.filter(|cxx| !cxx.is_empty()) {
            Some(cxx) => plain(cxx).or_else(|| with_arguments(cxx)).ok_or_else(|| {
                missing(format!("`CXX` is `{}`, and there is no such program", cxx.display()))
            }),
            None => ["c++", "g++", "clang++"]
                .into_iter()
                .find_map(|name| plain(name.as_ref()))
                .ok_or_else(|| missing("there is no C++ compiler on the path".into())),
        }
    }

    /// The command in `nvcc`, or else the one of that name on the path.
    pub(crate) fn find_cuda(nvcc: Option<&OsStr>) -> Result<Self, Diagnostic> {
        let nvcc = nvcc.filter(|nvcc| !nvcc.is_empty());
        let found = Compiler::find(nvcc.or(Some("nvcc".as_ref()))).map_err(|_| {
            let message = match nvcc {
                Some(nvcc) => {
                    format!("`NVCC` is `{}`, and there is no such program", nvcc.display())
                }
                None => "the cuda backend needs nvcc, and there is none on the path".into(),
            };
            Diagnostic::new("E0505", message).with_help(
                "install the CUDA toolkit and name its nvcc in `NVCC`, or use the cpu backend",
            )
        })?;
        Ok(Compiler { cuda: true, ..found })
    }

    /// Identifies the library that it would build from all that `inputs` determine, without
    /// starting a process.
    pub(crate) fn key(&self, inputs: impl Hash) -> Key {
        let mut hash = Fingerprint::default();
        // An argument may be the real compiler, as in `ccache g++`.
        let wrapped = self.arguments.iter().filter_map(|argument| which::which(argument).ok());
        for program in std::iter::once(self.program.clone()).chain(wrapped) {
            let stamp = fs::metadata(&program).map(|m| (m.size(), m.mtime(), m.mtime_nsec()));
            (fs::canonicalize(program).ok(), stamp.ok()).hash(&mut hash);
        }
        (&self.arguments, &*PROCESSOR, GENERATOR, inputs).hash(&mut hash);
        Sha256::digest(hash.0).into()
    }

    /// Builds a shared library in `folder`, and returns its path.
    pub(crate) fn build(&self, job: &Job, folder: &Path) -> Result<PathBuf, Diagnostic> {
        let source = folder.join(if self.cuda { "kernel.cu" } else { "kernel.cpp" });
        fs::write(&source, &job.source).map_err(|error| {
            Diagnostic::new("E0502", format!("cannot write `{}`: {error}", source.display()))
        })?;
        let names_processor = |argument: &OsString| {
            ["-march=", "-mcpu="].iter().any(|it| argument.as_bytes().starts_with(it.as_bytes()))
        };
        let all = Vec::from_iter(job.flags.iter().map(String::as_str));
        let portable = Vec::from_iter(all.iter().copied().filter(|flag| *flag != NATIVE));
        if self.arguments.iter().any(names_processor) {
            return self.link(&source, &portable, job.parts);
        }
        // Some compilers lack the option, as g++ on POWER does, and say so.
        self.link(&source, &all, job.parts).or_else(|error| match &error.help {
            Some(said) if said.contains(NATIVE) => self.link(&source, &portable, job.parts),
            _ => Err(error),
        })
    }

    /// Builds a library beside its source, with a compiler for each of some parts.
    fn link(&self, source: &Path, flags: &[&str], parts: usize) -> Result<PathBuf, Diagnostic> {
        let (words, options) = self.command_and_options();
        let start = |kind: &str, output: &Path, inputs: &[PathBuf], macros: &[String]| {
            let relocatable =
                if self.cuda { &["-Xcompiler=-fPIC"][..] } else { &["-fPIC", "-pipe"] };
            let flags = flags.iter().filter(|flag| kind != "-c" || !flag.starts_with("-l"));
            let mut command = Command::new(&self.program);
            command.args(words).args(relocatable).args([kind, "-o"]).arg(output);
            command.args(inputs).args(flags).args(macros).args(options);
            Process::start(&command, &output.with_extension("log")).map_err(|error| {
                missing(format!("cannot start `{}`: {error}", self.program.display()))
            })
        };
        let shares = parts.min(thread::available_parallelism().map_or(1, usize::from));
        let (mut inputs, library) = (vec![source.into()], source.with_extension("so"));
        if shares > 1 {
            let objects = Vec::from_iter(
                (0..shares).map(|share| source.with_file_name(format!("{share}.o"))),
            );
            let compile = |(share, object): (usize, &PathBuf)| {
                start(
                    "-c",
                    object,
                    &inputs,
                    &[format!("-DITIR_SHARES={shares}"), format!("-DITIR_SHARE={share}")],
                )
            };
            let compilers: Vec<Process> =
                objects.iter().enumerate().map(compile).collect::<Result<_, _>>()?;
            compilers.into_iter().try_for_each(|compiler| self.finish(compiler))?;
            inputs = objects;
        }
        self.finish(start("-shared", &library, &inputs, &[])?).map(|()| library)
    }

    /// Splits the arguments where our flags go: after the real compiler, as in `nice -n5 g++ -O1`,
    /// and before its options, which then win.
    fn command_and_options(&self) -> (&[OsString], &[OsString]) {
        let is_option = |word: &OsString| word.as_bytes().starts_with(b"-");
        let programs = self.arguments.iter().rposition(|word| which::which(word).is_ok());
        let rest = programs.map_or(0, |last| last + 1);
        let words = self.arguments[rest..].iter().take_while(|word| !is_option(word)).count();
        self.arguments.split_at(rest + words)
    }

    fn finish(&self, process: Process) -> Result<(), Diagnostic> {
        let (exit, program) = (process.finish()?, self.program.display());
        let said = Vec::from_iter(exit.output.lines().take(30)).join("\n");
        let how = match exit.status {
            Some(0) => return Ok(()),
            Some(126 | 127) => return Err(missing(format!("cannot start `{program}`: {said}"))),
            Some(status) => format!("exit status: {status}"),
            None => "it was killed".into(),
        };
        Err(Diagnostic::new("E0501", format!("`{program}` failed ({how})"))
            .with_help(format!("it said:\n{said}")))
    }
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
        "install g++ or clang++ and name it in `CXX`, or use the interpreter, which needs no \
         compiler: `--backend interpreter`, or `itir.gt4py.interpreter`",
    )
}
