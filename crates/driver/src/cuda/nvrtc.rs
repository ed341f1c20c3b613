//! NVRTC, the library that compiles CUDA C++ without a toolkit or a C++ compiler.

use std::ffi::{CStr, CString, c_char};
use std::path::PathBuf;
use std::sync::OnceLock;

use itir::Diagnostic;

use super::functions;
use crate::compiler::Job;

type Program = usize;

functions! {
    /// Each returns an `nvrtcResult`.
    Nvrtc {
        nvrtcCreateProgram(&mut Program, *const c_char, *const c_char, i32, *const *const c_char, *const *const c_char);
        nvrtcCompileProgram(Program, i32, *const *const c_char);
        nvrtcGetProgramLogSize(Program, &mut usize);
        nvrtcGetProgramLog(Program, *mut u8);
        nvrtcGetCUBINSize(Program, &mut usize);
        nvrtcGetCUBIN(Program, *mut u8);
        nvrtcDestroyProgram(&mut Program);
    }
}

static OFFERED: OnceLock<PathBuf> = OnceLock::new();

/// Names a copy of NVRTC that the dynamic loader would not find, such as that of a Python package.
#[doc(hidden)]
pub fn offer_nvrtc(library: PathBuf) {
    OFFERED.get_or_init(|| library);
}

impl Nvrtc {
    pub(crate) fn get() -> Option<&'static Nvrtc> {
        static FOUND: OnceLock<Nvrtc> = OnceLock::new();
        FOUND.get().or_else(|| {
            let usual = ["libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so"].map(PathBuf::from);
            let found =
                OFFERED.get().into_iter().chain(&usual).find_map(|path| Nvrtc::load(path).ok())?;
            Some(FOUND.get_or_init(|| found))
        })
    }

    /// The machine code of some kernels.
    pub(crate) fn compile(&self, job: &Job) -> Result<Vec<u8>, Diagnostic> {
        let text = |text: &str| CString::new(text).expect("generated text escapes each NUL");
        let (source, flags) =
            (text(&job.source), Vec::from_iter(job.flags.iter().map(|it| text(it))));
        let (flags, none) = (Vec::from_iter(flags.iter().map(|it| it.as_ptr())), std::ptr::null());
        let mut program = 0;
        // SAFETY: the strings outlive the program, and each buffer has the size that NVRTC has asked for.
        unsafe {
            let mut error = (self.nvrtcCreateProgram)(
                &mut program,
                source.as_ptr(),
                c"kernel.cu".as_ptr(),
                0,
                none,
                none,
            );
            if error == 0 {
                error = (self.nvrtcCompileProgram)(program, flags.len() as i32, flags.as_ptr());
            }
            let (size_of, fetch) = match error {
                0 => (self.nvrtcGetCUBINSize, self.nvrtcGetCUBIN),
                _ => (self.nvrtcGetProgramLogSize, self.nvrtcGetProgramLog),
            };
            let mut size = 0;
            size_of(program, &mut size);
            let mut bytes = vec![0; size.max(1)];
            fetch(program, bytes.as_mut_ptr());
            (self.nvrtcDestroyProgram)(&mut program);
            if error == 0 {
                return Ok(bytes);
            }
            let log = CStr::from_bytes_until_nul(&bytes).unwrap_or_default().to_string_lossy();
            let said = Vec::from_iter(log.lines().take(30)).join("\n");
            Err(Diagnostic::new("E0501", format!("NVRTC failed under `{}`", job.flags.join(" ")))
                .with_help(format!("it said:\n{said}")))
        }
    }
}
