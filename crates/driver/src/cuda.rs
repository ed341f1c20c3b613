//! Programs on a GPU. NVRTC or nvcc compiles their kernels, and the JIT the host's part of a call.

mod api;
mod mirror;
mod nvrtc;

use std::ffi::CString;
use std::sync::{Arc, Mutex, PoisonError};

use itir::Diagnostic;
use itir_lir::Program;
use itir_runtime::abi::{Argument, Report, Site};
use itir_runtime::linked;

use self::api::{Api, outcome};
pub(crate) use self::mirror::mirrored;
pub(crate) use self::nvrtc::Nvrtc;
pub use self::nvrtc::offer_nvrtc;
use crate::environment::setting;

/// Defines a table of C functions that return an `int`, and `load`, which finds them in a library.
macro_rules! functions {
    ($(#[$about:meta])* $table:ident { $($name:ident($($operand:ty),* $(,)?);)* }) => {
        $(#[$about])*
        #[allow(non_snake_case)]
        pub(crate) struct $table {
            $(pub(super) $name: unsafe extern "C" fn($($operand),*) -> i32,)*
        }

        impl $table {
            fn load(library: &std::path::Path) -> Result<Self, String> {
                // SAFETY: these are the types that NVIDIA's headers declare.
                unsafe { Ok($table { $($name: crate::build::symbol(library, stringify!($name))?,)* }) }
            }
        }
    };
}
use functions;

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

/// What calls have found out about their neighbour tables. It is valid while those stay as they are.
#[doc(hidden)]
#[derive(Debug, Default)]
pub struct TableFindings(Mutex<linked::Findings>);

/// How a call runs on a GPU.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct OnGpu<'a> {
    /// Where its work goes.
    pub stream: Stream,
    /// Without them it looks at its tables anew, and waits for that.
    pub findings: Option<&'a TableFindings>,
}

impl From<Stream> for OnGpu<'_> {
    fn from(stream: Stream) -> Self {
        OnGpu { stream, findings: None }
    }
}

/// The compiler's option for the current GPU, or without one for the first in `CUDAARCHS`. GT4Py
/// hides the GPU from its build workers, and sets that variable for them.
pub(crate) fn architecture() -> Result<String, Diagnostic> {
    let first = |all: &str| all.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok();
    let capability = Api::get().and_then(Api::capability).or_else(|error| {
        setting("CUDAARCHS", "compute capability", "one such as 90", first)?.ok_or(error)
    });
    Ok(format!("-arch=sm_{}", capability?))
}

/// A program for a GPU.
#[derive(Debug)]
pub(crate) struct Code {
    host: itir_jit::Code,
    /// A cubin.
    image: Vec<u8>,
    /// The names of its kernels, and last that of the one for its tables.
    names: Vec<CString>,
    /// Their handles in each context that has loaded them.
    loaded: Mutex<Vec<(usize, Arc<[usize]>)>>,
}

impl Code {
    pub(crate) fn new(program: &Program, image: Vec<u8>) -> Result<Self, Diagnostic> {
        let kernels = (0..program.kernels.len()).map(|number| format!("kernel_{number}"));
        let names = kernels.chain(program.has_tables().then(|| "survey".into()));
        let names = names.map(|name| CString::new(name).expect("it has no NUL")).collect();
        Ok(Code { host: itir_jit::compile(program)?, image, names, loaded: Mutex::default() })
    }

    /// # Safety
    ///
    /// As [`Native::call`](crate::native::Native::call).
    pub(crate) unsafe fn call(
        &self,
        arguments: &[Argument],
        report: &mut Report,
        gpu: OnGpu<'_>,
    ) -> Result<(), Diagnostic> {
        let api = Api::get()?;
        let kernels = self.kernels(api)?;
        let survey = kernels.last().copied().unwrap_or_default();
        let site = Site {
            gpu: api.for_runtime(),
            stream: gpu.stream.0,
            kernels: kernels.as_ptr(),
            survey,
        };
        let (mut kept, mut fresh) =
            (gpu.findings.and_then(|it| it.0.try_lock().ok()), linked::Findings::default());
        // SAFETY: these are the program's kernels, and the caller vouches for the rest.
        unsafe {
            self.host.tables().enter_on_gpu(
                arguments,
                report,
                &site,
                kept.as_deref_mut().unwrap_or(&mut fresh),
            )
        };
        Ok(())
    }

    /// They stay loaded, as work in a stream may outlive this.
    fn kernels(&self, api: &Api) -> Result<Arc<[usize]>, Diagnostic> {
        let (context, mut loaded) =
            (api.context()?, self.loaded.lock().unwrap_or_else(PoisonError::into_inner));
        if let Some((_, kernels)) = loaded.iter().find(|it| it.0 == context) {
            return Ok(kernels.clone());
        }
        let (mut module, mut kernels) = (0, vec![0; self.names.len()]);
        // SAFETY: the image is a whole cubin, and each address is that of a variable.
        unsafe {
            outcome((api.cuModuleLoadData)(&mut module, self.image.as_ptr()), "load the kernels")?;
            for (kernel, name) in kernels.iter_mut().zip(&self.names) {
                outcome((api.cuModuleGetFunction)(kernel, module, name.as_ptr()), "find a kernel")?;
            }
        }
        let kernels = Arc::<[usize]>::from(kernels);
        loaded.push((context, kernels.clone()));
        Ok(kernels)
    }
}
