//! A compiled kernel in memory, and calls through its C interface.

use std::ffi::CStr;
use std::sync::Arc;
use std::sync::atomic::AtomicPtr;

use itir::Diagnostic;
use itir::arguments::Argument;
use itir_runtime::abi::{self, Host, Report};
use smallvec::SmallVec;

use crate::cuda::{self, OnGpu};
use crate::deferred::Recorder;
use crate::failure::Failure;
use crate::interrupt::is_interrupted;
use crate::pool;
use crate::profile::Observer;

/// Code that can be called. Libraries stay loaded.
#[derive(Clone, Debug)]
pub(crate) enum Native {
    Jit(Arc<itir_jit::Code>),
    Cpu(Entry),
    Cuda(Arc<cuda::Code>),
}

/// Who is told of each launch of a call on a CPU.
pub(crate) enum Watcher<'a, 'p> {
    None,
    Profile(&'a mut Observer<'p>),
    /// It takes the launches, and none of them runs.
    Queue(&'a mut Recorder<'p>),
}

pub(crate) type Entry = unsafe extern "C" fn(*const abi::Argument, *mut Report, *const Host);

impl Native {
    pub(crate) fn tier(&self) -> &'static str {
        match self {
            Native::Jit(_) => "jit",
            Native::Cpu(_) => "cpp",
            Native::Cuda(_) => "cuda",
        }
    }

    /// Runs the kernel, which checks extents and strides itself. Returns what that has reported.
    ///
    /// # Safety
    ///
    /// The arguments fit its signature and its layout, all arrays are aligned,
    /// and those that it writes are writable. Arrays lie where the kernel runs, and on a GPU they
    /// outlive its work in its stream, which exists.
    pub(crate) unsafe fn call(
        &self,
        arguments: &[Argument<'_>],
        gpu: OnGpu<'_>,
        watcher: Watcher<'_, '_>,
    ) -> Result<Option<Box<Failure>>, Diagnostic> {
        let mut scalars: SmallVec<[u64; 64]> = SmallVec::new();
        let mut axes: SmallVec<[abi::Axis; 128]> = SmallVec::new();
        for argument in arguments {
            match argument {
                // In little-endian memory a narrow value is at the start of its 64 bits.
                Argument::Scalar(value) => scalars.push(value.to_bits().to_le()),
                Argument::Array(view) => axes.extend(view.axes().iter().map(|axis| abi::Axis {
                    start: axis.start,
                    stop: axis.stop,
                    stride: (axis.stride / view.dtype().bytes() as isize) as i64,
                })),
                _ => unreachable!("the signature admits only scalars and arrays"),
            }
        }
        let (mut scalar, mut axis) = (scalars.as_mut_ptr(), axes.as_ptr());
        let mut raw: SmallVec<[abi::Argument; 64]> = SmallVec::new();
        for argument in arguments {
            if let Argument::Array(view) = argument {
                raw.push(abi::Argument { data: view.as_ptr().cast(), axes: axis });
                axis = axis.wrapping_add(view.axes().len());
            } else {
                raw.push(abi::Argument { data: scalar.cast(), axes: std::ptr::null() });
                scalar = scalar.wrapping_add(1);
            }
        }
        let mut message = [0u8; 1024];
        let (capacity, text) = (message.len(), message.as_mut_ptr().cast());
        let mut report = Report {
            message: text,
            capacity,
            status: 0,
            fault: 0,
            arguments: [-1; 2],
            axis: -1,
            details: [0; 16],
        };
        static SPARE_SCRATCH: AtomicPtr<usize> = AtomicPtr::new(std::ptr::null_mut());
        let (threads, share_out) = (pool::threads(), pool::share_out);
        let (notify, reserve, observer) = match watcher {
            Watcher::None => (None, None, std::ptr::null_mut()),
            Watcher::Profile(it) => {
                (Some(Observer::notify as _), None, std::ptr::from_mut(it).cast())
            }
            Watcher::Queue(it) => (
                Some(Recorder::notify as _),
                Some(Recorder::reserve as _),
                std::ptr::from_mut(it).cast(),
            ),
        };
        let host = Host {
            threads,
            share_out,
            is_interrupted,
            spare_scratch: &SPARE_SCRATCH,
            notify,
            observer,
            reserve,
        };
        // SAFETY: every element of a view lies inside its memory, and the caller vouches for the rest.
        unsafe {
            match self {
                Native::Jit(code) => code.tables().enter(&raw, &mut report, &host),
                Native::Cpu(entry) => entry(raw.as_ptr(), &mut report, &host),
                Native::Cuda(code) => code.call(&raw, &mut report, gpu)?,
            }
        }
        if report.status == 0 {
            return Ok(None);
        }
        let message = CStr::from_bytes_until_nul(&message).unwrap_or_default().to_string_lossy();
        Ok(Some(Failure { report, message: message.into() }.into()))
    }
}
