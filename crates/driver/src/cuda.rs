//! The CUDA toolkit and the current GPU. Both are looked for when a kernel first needs them.

mod mirror;

use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::Path;
use std::sync::OnceLock;

use itir::Diagnostic;

pub(crate) use mirror::mirrored;

use crate::Cache;
use crate::build::symbol;
use crate::compiler::{Compiler, Job};
use crate::environment::variable;
use crate::process::Priority;

/// A `cudaStream_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Stream(pub(crate) usize);

impl Stream {
    /// The legacy default stream.
    pub const DEFAULT: Stream = Stream(1);

    /// The stream with this handle, which is also its number in `__cuda_array_interface__`.
    pub fn from_handle(handle: usize) -> Self {
        Stream(handle)
    }
}

/// nvcc, and a few functions of CUDA's runtime that it has built for us.
pub(crate) struct Toolkit {
    pub(crate) nvcc: Compiler,
    runtime: Runtime,
}

/// `Runtime` in `runtime.cu`. Results are `cudaError_t`s.
#[derive(Clone, Copy)]
#[repr(C)]
struct Runtime {
    describe: extern "C" fn(c_int) -> *const c_char,
    capability: extern "C" fn(&mut c_int) -> c_int,
    allocate: extern "C" fn(&mut usize, usize) -> c_int,
    release: unsafe extern "C" fn(usize) -> c_int,
    copy: unsafe extern "C" fn(*mut c_void, *const c_void, usize, Stream) -> c_int,
}

impl Toolkit {
    pub(crate) fn get() -> Result<&'static Toolkit, Diagnostic> {
        static FOUND: OnceLock<Toolkit> = OnceLock::new();
        if let Some(toolkit) = FOUND.get() {
            return Ok(toolkit);
        }
        let nvcc = Compiler::cuda(variable("NVCC"));
        let source = include_str!("cuda/runtime.cu");
        let job = Job { source: source.into(), flags: Vec::new(), parts: 1 };
        let build = |scratch: &Path| nvcc.build(&job, scratch, Priority::Alone);
        // SAFETY: the symbol is a `Runtime`, in a library that stays loaded.
        let load = |path: &Path| unsafe { Ok(*symbol::<*const Runtime>(path, "cuda_runtime")?) };
        let slot = Cache::from_environment().slot("cuda_runtime", nvcc.key(source));
        let runtime = slot.fetch(&nvcc.environment, build, load)?;
        Ok(FOUND.get_or_init(|| Toolkit { nvcc, runtime }))
    }

    /// The option of nvcc that builds for the current GPU.
    pub(crate) fn architecture(&self) -> Result<String, Diagnostic> {
        let mut capability = 0;
        match (self.runtime.capability)(&mut capability) {
            0 => Ok(format!("-arch=sm_{capability}")),
            error => {
                let message = format!("the cuda backend finds no GPU: {}", self.describe(error));
                Err(Diagnostic::new("E0506", message).with_help(
                    "it needs an NVIDIA GPU and a driver as new as nvcc; the cpu backend needs neither",
                ))
            }
        }
    }

    /// The outcome of a step that returned `error`.
    fn outcome(&self, error: c_int, step: &str) -> Result<(), Diagnostic> {
        if error == 0 {
            return Ok(());
        }
        Err(Diagnostic::new("E0409", format!("CUDA could not {step}: {}", self.describe(error))))
    }

    fn describe(&self, error: c_int) -> String {
        // SAFETY: CUDA has a static string for every number.
        unsafe { CStr::from_ptr((self.runtime.describe)(error)) }.to_string_lossy().into_owned()
    }
}
