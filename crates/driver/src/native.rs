//! A compiled kernel in memory, and calls through its C interface.

use std::ffi::{CStr, c_char, c_void};
use std::path::Path;

use itir::Diagnostic;
use itir::arguments::Argument;
use libloading::Library;
use smallvec::SmallVec;

use crate::Cache;
use crate::compiler::Compiler;

/// The entry point of a library that stays loaded.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Native(unsafe extern "C" fn(*const RawArgument, *mut c_char, usize) -> i32);

/// `itir_axis`
#[repr(C)]
struct RawAxis {
    start: i64,
    stop: i64,
    stride: i64,
}

/// `itir_argument`
#[repr(C)]
struct RawArgument {
    data: *mut c_void,
    axes: *const RawAxis,
}

impl Native {
    /// The function `name` of generated `source`, from the cache or newly compiled.
    pub(crate) fn build(name: &str, source: &str, flags: &[&str]) -> Result<Self, Diagnostic> {
        let compiler = Compiler::find(std::env::var_os("CXX").as_deref())?;
        Cache::from_environment().fetch(
            name,
            &compiler.key(source, flags),
            |scratch| compiler.build(source, flags, scratch),
            |library| Native::load(library, name),
        )
    }

    fn load(path: &Path, name: &str) -> Result<Self, Diagnostic> {
        let failed = |error: libloading::Error| {
            let cause = std::error::Error::source(&error).unwrap_or(&error);
            Diagnostic::new("E0504", format!("cannot load the compiled kernel: {cause}"))
        };
        // SAFETY: the library was compiled from our own source, where `name` has this type.
        let library = unsafe { Library::new(path) }.map_err(failed)?;
        let entry = *unsafe { library.get(name) }.map_err(failed)?;
        // Unloading the last kernel would unload OpenMP under its own idle threads.
        std::mem::forget(library);
        Ok(Native(entry))
    }

    /// Runs the kernel, which checks extents and strides itself.
    ///
    /// # Safety
    ///
    /// The arguments fit the signature that the kernel was generated for, all arrays are aligned,
    /// and those that it writes are writable.
    pub(crate) unsafe fn call(self, arguments: &[Argument<'_>]) -> Result<(), Diagnostic> {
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
        // SAFETY: every element of a view lies inside its memory, and the caller vouches for the rest.
        let status = unsafe { self.0(raw.as_ptr(), message.as_mut_ptr().cast(), message.len()) };
        if status == 0 {
            return Ok(());
        }
        let message = CStr::from_bytes_until_nul(&message).unwrap_or_default().to_string_lossy();
        let code = CODES.iter().find(|code| code[1..].parse() == Ok(status));
        Err(Diagnostic::new(code.unwrap_or(&"E0599"), message))
    }
}

/// The errors that a kernel can return, each as its number.
const CODES: [&str; 9] =
    ["E0400", "E0401", "E0402", "E0403", "E0404", "E0405", "E0406", "E0407", "E0408"];
