//! A compiled kernel in memory, and calls through its C interface.

use std::ffi::{CStr, c_char, c_void};
use std::hash::Hash;
use std::path::Path;

use itir::Diagnostic;
use itir::arguments::Argument;
use itir_codegen_cpp::{entry_name_for, flags, parts, source};
use itir_lowering::{Inlined, Layout, Options, Target, lower};
use libloading::Library;
use smallvec::SmallVec;

use crate::compiler::{Compiler, Job};
use crate::cuda::{Stream, Toolkit};
use crate::interrupt::is_interrupted;
use crate::{Cache, pool};

/// The entry point of a library that stays loaded.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Native {
    /// Its last argument is a [`Host`].
    Cpu(Entry),
    /// Its last argument is a stream.
    Cuda(Entry),
}

type Entry = unsafe extern "C" fn(*const RawArgument, *mut Report, *const c_void);

/// All that a kernel's source depends on.
#[derive(Clone, Copy, Hash)]
pub(crate) struct Recipe<'a> {
    pub(crate) program: &'a Inlined,
    pub(crate) options: &'a Options,
    pub(crate) layout: &'a Layout,
}

impl Recipe<'_> {
    fn job(self, architecture: Option<&str>) -> Result<Job, Diagnostic> {
        let schedule = lower(self.program, self.options, self.layout)?;
        let flags = flags(&schedule)
            .into_iter()
            .filter(|&flag| flag != "-fopenmp")
            .chain(["-DITIR_HOSTED"]);
        let flags = flags.chain(architecture).map(String::from).collect();
        Ok(Job { source: source(&schedule), flags, parts: parts(&schedule) })
    }
}

/// The runtime's `Host`. A kernel gets our threads through it, and so needs no OpenMP.
#[repr(C)]
pub(crate) struct Host {
    threads: i32,
    share_out: unsafe extern "C" fn(pool::Work, *mut c_void, i32),
    is_interrupted: extern "C" fn() -> bool,
}

/// The runtime's `Report`.
#[repr(C)]
pub(crate) struct Report {
    message: *mut c_char,
    capacity: usize,
    status: i32,
    fault: i32,
    arguments: [i32; 2],
}

impl Report {
    /// The error, with labels in the source of `program`.
    fn diagnostic(&self, message: &[u8], program: &Inlined) -> Diagnostic {
        let message = CStr::from_bytes_until_nul(message).unwrap_or_default().to_string_lossy();
        let code = CODES.iter().find(|code| code[1..].parse() == Ok(self.status));
        let error = Diagnostic::new(code.unwrap_or(&"E0599"), message)
            .with_label(program.place_of_fault(self.fault as usize), "");
        let parameters = &program.signature().parameters;
        let arguments =
            self.arguments.iter().filter_map(|&it| parameters.get(usize::try_from(it).ok()?));
        arguments.fold(error, |error, parameter| error.with_label(parameter.span, "declared here"))
    }
}

/// `itir_axis`
#[repr(C)]
pub(crate) struct RawAxis {
    start: i64,
    stop: i64,
    stride: i64,
}

/// `itir_argument`
#[repr(C)]
pub(crate) struct RawArgument {
    data: *mut c_void,
    axes: *const RawAxis,
}

/// The symbol `name` of our own source, from the cache or newly compiled. It stays loaded.
/// `job` depends on `inputs` alone, and is called only if the cache lacks its library.
///
/// # Safety
///
/// The symbol's address is a `T`.
pub(crate) unsafe fn symbol<T: Copy>(
    compiler: &Compiler,
    name: &str,
    inputs: impl Hash,
    job: impl FnOnce() -> Result<Job, Diagnostic>,
) -> Result<T, Diagnostic> {
    let failed = |error: libloading::Error| {
        let cause = std::error::Error::source(&error).unwrap_or(&error);
        Diagnostic::new("E0504", format!("cannot load the compiled kernel: {cause}"))
    };
    let load = |path: &Path| {
        // SAFETY: the library was compiled from our own source, and the caller knows its types.
        let library = unsafe { Library::new(path) }.map_err(failed)?;
        let entry = *unsafe { library.get::<T>(name) }.map_err(failed)?;
        // Its entry point may be called at any later time, and it may own the spare scratch memory.
        std::mem::forget(library);
        Ok(entry)
    };
    let build = |scratch: &Path| compiler.build(&job()?, scratch);
    Cache::from_environment().fetch(name, &compiler.key(inputs), build, load)
}

impl Native {
    /// The entry point of a recipe for the CPU.
    pub(crate) fn for_cpu(recipe: Recipe<'_>) -> Result<Self, Diagnostic> {
        let compiler = Compiler::find(std::env::var_os("CXX").as_deref())?;
        let name = entry_name_for(recipe.program.signature(), Target::Cpu);
        // SAFETY: this is the type of a CPU's entry point.
        unsafe { symbol(&compiler, &name, recipe, || recipe.job(None)) }.map(Native::Cpu)
    }

    /// The entry point of a recipe for the current GPU.
    pub(crate) fn for_cuda(recipe: Recipe<'_>) -> Result<Self, Diagnostic> {
        let toolkit = Toolkit::get()?;
        let architecture = toolkit.architecture()?;
        let name = entry_name_for(recipe.program.signature(), Target::Cuda);
        let job = || recipe.job(Some(&architecture));
        // SAFETY: this is the type of a GPU's entry point.
        unsafe { symbol(&toolkit.nvcc, &name, (recipe, &architecture), job) }.map(Native::Cuda)
    }

    /// Runs the kernel, which checks extents and strides itself.
    ///
    /// # Safety
    ///
    /// It was generated for `program`, whose signature the arguments fit, all arrays are aligned,
    /// and those that it writes are writable. Arrays lie where the kernel runs, and on a GPU they
    /// outlive its work in `stream`, which exists.
    pub(crate) unsafe fn call(
        self,
        program: &Inlined,
        arguments: &[Argument<'_>],
        stream: Stream,
    ) -> Result<(), Diagnostic> {
        let mut scalars: SmallVec<[u64; 64]> = SmallVec::new();
        let mut axes: SmallVec<[RawAxis; 128]> = SmallVec::new();
        for argument in arguments {
            match argument {
                // In little-endian memory a narrow value is at the start of its 64 bits.
                Argument::Scalar(value) => scalars.push(value.to_bits().to_le()),
                Argument::Array(view) => axes.extend(view.axes().iter().map(|axis| RawAxis {
                    start: axis.start,
                    stop: axis.stop,
                    stride: (axis.stride / view.dtype().bytes() as isize) as i64,
                })),
                _ => unreachable!("the signature admits only scalars and arrays"),
            }
        }
        let (mut scalar, mut axis) = (scalars.as_mut_ptr(), axes.as_ptr());
        let mut raw: SmallVec<[RawArgument; 64]> = SmallVec::new();
        for argument in arguments {
            if let Argument::Array(view) = argument {
                raw.push(RawArgument { data: view.as_ptr().cast(), axes: axis });
                axis = axis.wrapping_add(view.axes().len());
            } else {
                raw.push(RawArgument { data: scalar.cast(), axes: std::ptr::null() });
                scalar = scalar.wrapping_add(1);
            }
        }
        let mut message = [0u8; 1024];
        let (capacity, text) = (message.len(), message.as_mut_ptr().cast());
        let mut report =
            Report { message: text, capacity, status: 0, fault: 0, arguments: [-1; 2] };
        let host = Host { threads: pool::threads(), share_out: pool::share_out, is_interrupted };
        let (entry, context) = match self {
            Native::Cpu(entry) => (entry, (&raw const host).cast()),
            Native::Cuda(entry) => (entry, std::ptr::without_provenance(stream.0)),
        };
        // SAFETY: every element of a view lies inside its memory, and the caller vouches for the rest.
        unsafe { entry(raw.as_ptr(), &mut report, context) };
        if report.status == 0 { Ok(()) } else { Err(report.diagnostic(&message, program)) }
    }
}

/// The errors that a kernel can return, each as its number.
const CODES: [&str; 11] = [
    "E0400", "E0403", "E0404", "E0405", "E0406", "E0407", "E0408", "E0409", "E0410", "E0411",
    "E0412",
];
