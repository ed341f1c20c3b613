//! From a program and a layout to a loaded library, by way of the cache and a compiler.

use std::path::Path;
use std::sync::Arc;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use itir::Diagnostic;
use itir_codegen_cpp::{device_source, entry_name_for, flags, parts, source};
use itir_lir::Program;
use itir_lowering::{Inlined, Layout, Options, Schedule, Target, lower};
use libloading::Library;

use crate::cache::Slot;
use crate::compiler::{Compiler, Job, write};
use crate::cuda::{self, Nvrtc};
use crate::environment::variable;
use crate::isa::Isa;
use crate::native::{Entry, Native};
use crate::process::Priority;
use crate::{Cache, fork};

/// All that a kernel's code depends on.
#[derive(Clone, Debug, Hash)]
pub(crate) struct Recipe {
    pub(crate) program: Arc<Inlined>,
    pub(crate) options: Options,
    pub(crate) layout: Layout,
}

impl Recipe {
    pub(crate) fn name(&self) -> &str {
        &self.program.signature().name
    }

    pub(crate) fn with_program(&self, program: Inlined) -> Recipe {
        Recipe { program: program.into(), ..self.clone() }
    }

    /// The schedule for the JIT, or else that for a compiler.
    pub(crate) fn lower(&self, for_jit: bool) -> Result<Schedule, Diagnostic> {
        let machine = self.options.machine().clone();
        let machine = if for_jit { itir_jit::narrowed(machine) } else { machine };
        lower(&self.program, &self.options.clone().with_machine(machine), &self.layout)
    }

    /// The JIT's code.
    pub(crate) fn jit(&self, reason: &str) -> Result<Native, Diagnostic> {
        let start = Instant::now();
        let code = itir_jit::compile(self.lower(true)?.lir())?;
        log::info!("{}: jit, compiled in {:.1?} {reason}", self.name(), start.elapsed());
        Ok(Native::Jit(code.into()))
    }

    /// Whether a CPU's code for it is also that for another, on both tiers.
    pub(crate) fn has_the_code_of(&self, other: &Recipe) -> bool {
        [true, false].into_iter().all(|for_jit| match (self.lower(for_jit), other.lower(for_jit)) {
            (Ok(own), Ok(other)) => {
                Program { disjoint: own.lir().disjoint, ..other.lir().clone() } == *own.lir()
            }
            _ => false,
        })
    }
}

/// A recipe with its compiler and its place in the cache.
#[derive(Debug)]
pub(crate) struct Build {
    recipe: Recipe,
    compiler: Compiler,
    /// The compiler's option for the GPU, if it is for one.
    architecture: Option<String>,
    symbol: String,
    slot: Slot,
    is_reported: AtomicBool,
    /// When and why any thread of this process started the compiler, if one did.
    begun: OnceLock<(Instant, &'static str)>,
}

/// A library that is in the cache, or loaded, or both.
#[derive(Debug)]
pub(crate) struct Built {
    /// Its entry point, unless it is for another kind of processor.
    pub(crate) native: Option<Native>,
    /// What getting it took and why it was needed, unless the cache had it.
    took: Option<(Duration, &'static str)>,
}

impl Built {
    pub(crate) fn is_new(&self) -> bool {
        self.took.is_some()
    }
}

impl Build {
    pub(crate) fn for_cpu(recipe: Recipe) -> Result<Self, Diagnostic> {
        Ok(Build::new(recipe, Compiler::cpp(variable("CXX"), Isa::from_environment()?), None))
    }

    pub(crate) fn for_cuda(recipe: Recipe) -> Result<Self, Diagnostic> {
        Ok(Build::new(recipe, Compiler::cuda(variable("NVCC")), Some(cuda::architecture()?)))
    }

    fn new(recipe: Recipe, compiler: Compiler, architecture: Option<String>) -> Self {
        let target = if architecture.is_some() { Target::Cuda } else { Target::Cpu };
        let symbol = entry_name_for(recipe.program.signature(), target);
        let slot = Cache::from_environment().slot(&symbol, compiler.key((&recipe, &architecture)));
        Build {
            recipe,
            compiler,
            architecture,
            symbol,
            slot,
            is_reported: false.into(),
            begun: OnceLock::new(),
        }
    }

    pub(crate) fn is_same(&self, other: &Build) -> bool {
        self.slot == other.slot
    }

    /// The library, if the cache has it.
    pub(crate) fn cached(&self) -> Option<Built> {
        Some(Built { native: self.slot.cached(|path| self.load(path))?, took: None })
    }

    /// The same. Without a compiler, one that an older processor has built will do.
    pub(crate) fn best_cached(&self) -> Option<Built> {
        self.cached().or_else(|| {
            let mut lesser = self.compiler.isa.filter(|_| self.absence().is_some())?.lesser();
            lesser.find_map(|isa| {
                Build::new(self.recipe.clone(), self.compiler.with_isa(isa), None).cached()
            })
        })
    }

    /// Why there is no compiler, if there is none.
    pub(crate) fn absence(&self) -> Option<&Diagnostic> {
        self.compiler.absence()
    }

    /// Whether another process would find the library.
    pub(crate) fn can_keep(&self) -> bool {
        self.slot.can_keep()
    }

    /// The library, from the cache or newly compiled.
    pub(crate) fn fetch(
        &self,
        priority: Priority,
        reason: &'static str,
    ) -> Result<Built, Diagnostic> {
        let build = |scratch: &Path| {
            self.begun.get_or_init(|| (Instant::now(), reason));
            let (job, cubin) = (self.job()?, scratch.join("kernel.cubin"));
            let may_use_nvrtc = self.architecture.is_some() && !self.compiler.is_named();
            match may_use_nvrtc.then(Nvrtc::get).flatten() {
                Some(nvrtc) => write(&cubin, &nvrtc.compile(&job)?).map(|()| cubin),
                None => self.compiler.build(&job, scratch, priority),
            }
        };
        let native = match self.best_cached() {
            Some(cached) => cached.native,
            None => self.slot.fetch(&self.compiler.environment, build, |path| self.load(path))?,
        };
        Ok(Built { native, took: self.begun.get().map(|&(start, why)| (start.elapsed(), why)) })
    }

    /// How many earlier processes have run the kernel without its library. This one now counts too.
    pub(crate) fn count_run(&self) -> u64 {
        self.slot.count_run()
    }

    /// Logs how it ended, once. Only an error of the program itself is passed on.
    pub(crate) fn report(&self, outcome: &Result<Built, Diagnostic>) -> Result<(), Diagnostic> {
        let (name, tier) =
            (self.recipe.name(), if self.architecture.is_some() { "cuda" } else { "cpp" });
        match outcome {
            Err(error) if !error.code.starts_with("E05") => return Err(error.clone()),
            _ if self.is_reported.swap(true, Relaxed) => {}
            Ok(Built { took: None, .. }) => log::info!("{name}: {tier}, from the cache"),
            Ok(Built { took: Some((took, reason)), .. }) => {
                log::info!("{name}: {tier}, built in {took:.1?} {reason}")
            }
            Err(error) => warn_once(error),
        }
        Ok(())
    }

    fn job(&self) -> Result<Job, Diagnostic> {
        let schedule = self.recipe.lower(false)?;
        if let Some(architecture) = &self.architecture {
            let flags = ["-std=c++17", "--fmad=false", architecture].map(String::from).into();
            return Ok(Job { source: device_source(&schedule), flags, parts: 1 });
        }
        let flags = flags(&schedule)
            .into_iter()
            .filter(|flag| !["-fopenmp", "-march=native"].contains(flag));
        let flags = flags.chain(["-DITIR_HOSTED"]);
        Ok(Job {
            source: source(&schedule),
            flags: flags.map(String::from).collect(),
            parts: parts(&schedule),
        })
    }

    fn load(&self, path: &Path) -> Result<Option<Native>, Diagnostic> {
        if self.compiler.isa > Some(Isa::here()) {
            return Ok(None);
        }
        let unloadable = |cause: String| {
            Diagnostic::new("E0504", format!("cannot load the compiled kernel: {cause}"))
        };
        if self.architecture.is_some() {
            let image = std::fs::read(path).map_err(|error| unloadable(error.to_string()))?;
            return Ok(Some(Native::Cuda(
                cuda::Code::new(self.recipe.lower(false)?.lir(), image)?.into(),
            )));
        }
        // SAFETY: this is the type of an entry point, and the library is from our own source.
        Ok(Some(Native::Cpu(unsafe { symbol::<Entry>(path, &self.symbol) }.map_err(unloadable)?)))
    }
}

/// Says that programs stay on the JIT's code, for the first such error of the process.
pub(crate) fn warn_once(error: &Diagnostic) {
    static HAS_WARNED: AtomicBool = AtomicBool::new(false);
    if !HAS_WARNED.swap(true, Relaxed) {
        let help = String::from_iter(error.help.iter().map(|help| format!("\n{help}")));
        log::warn!("{}, so programs run on the JIT's slower code{help}", error.message);
    }
}

/// A symbol of a library, which stays loaded.
///
/// # Safety
///
/// The library may be loaded, and the symbol's address is a `T`.
pub(crate) unsafe fn symbol<T: Copy>(path: &Path, name: &str) -> Result<T, String> {
    let load = || {
        // SAFETY: the caller vouches for the library and the type.
        let library = unsafe { Library::new(path) }?;
        // SAFETY: as above.
        let entry = *unsafe { library.get::<T>(name) }?;
        // Its entry point may be called at any later time.
        std::mem::forget(library);
        Ok(entry)
    };
    fork::undisturbed(load).map_err(|error: libloading::Error| {
        std::error::Error::source(&error).unwrap_or(&error).to_string()
    })
}
