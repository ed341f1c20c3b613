//! The types through which a program of either tier is called.

use std::ffi::{c_char, c_void};
use std::sync::atomic::AtomicPtr;

/// `itir_axis`: the indices from `start` up to `stop`, `stride` elements apart.
#[repr(C)]
#[allow(missing_docs)]
pub struct Axis {
    pub start: i64,
    pub stop: i64,
    pub stride: i64,
}

/// `itir_argument`
#[repr(C)]
pub struct Argument {
    /// A scalar, or an array's element at the start of every axis.
    pub data: *mut c_void,
    /// Null for a scalar.
    pub axes: *const Axis,
}

/// The outcome of a call.
#[repr(C)]
pub struct Report {
    /// Where the text of an error goes.
    pub message: *mut c_char,
    /// The bytes there.
    pub capacity: usize,
    /// Zero, or the number of an error code.
    pub status: i32,
    /// The number of the fault that it is about, or zero.
    pub fault: i32,
    /// The arguments that it is about, or -1.
    pub arguments: [i32; 2],
    /// The axis along which a read leaves the last of those, or -1.
    pub axis: i32,
    /// The first details of the fault, or whether that read lies beyond the end.
    pub details: [i32; 16],
}

/// Values from one address up to another.
#[repr(C)]
pub struct List<T>(*const T, *const T);

impl<T> List<T> {
    /// The values of a slice.
    pub fn of(values: &[T]) -> Self {
        List(values.as_ptr_range().start, values.as_ptr_range().end)
    }

    /// # Safety
    ///
    /// The values are alive.
    pub unsafe fn as_slice(&self) -> &[T] {
        if self.0 == self.1 {
            return &[];
        }
        // SAFETY: both lie in one array, for which the caller vouches.
        unsafe { std::slice::from_raw_parts(self.0, self.1.offset_from_unsigned(self.0)) }
    }
}

/// One launch of a kernel.
#[repr(C)]
pub struct Pass {
    /// The kernel's index.
    pub number: i64,
    /// The start, the stop and the length of the blocks along each axis.
    pub grid: List<[i64; 3]>,
    /// The start and the stop of each range of levels.
    pub levels: List<[i64; 2]>,
    /// The arrays of the call.
    pub arrays: *const u8,
    /// How many bytes of the call come before those.
    pub first_array: usize,
    /// The memory that a share needs for its buffers.
    pub buffer_bytes: usize,
    /// How many threads it is worth, which is zero if it has no point.
    pub shares: i32,
    /// Its code for one block.
    pub kernel: *const c_void,
    /// Runs a part of it, if it has been queued.
    pub resume: unsafe extern "C" fn(&Part),
}

/// Some points of a launch that has been queued. `launch.hpp` describes each member.
#[repr(C)]
#[allow(missing_docs)]
pub struct Part {
    pub call: *mut u8,
    pub kernel: *const c_void,
    pub grid: List<[i64; 3]>,
    pub share: i32,
    pub shares: i32,
    pub buffers: *mut u8,
}

/// A function of a job and a share's number.
pub type Work = unsafe extern "C" fn(*mut c_void, i32);

/// What the process around a call provides. `launch.hpp` describes each member.
#[repr(C)]
#[allow(missing_docs)]
pub struct Host {
    pub threads: i32,
    pub share_out: unsafe extern "C" fn(Work, *mut c_void, i32),
    pub is_interrupted: extern "C" fn() -> bool,
    pub spare_scratch: &'static AtomicPtr<usize>,
    pub notify: Option<unsafe extern "C" fn(*mut c_void, Option<&Pass>)>,
    pub observer: *mut c_void,
    pub reserve: Option<unsafe extern "C" fn(*mut c_void, usize) -> *mut u8>,
}

/// What a call needs of CUDA. `cuda/device.hpp` describes each member. Streams and kernels are handles.
#[repr(C)]
#[allow(missing_docs)]
pub struct Gpu {
    pub describe: extern "C" fn(i32) -> *const c_char,
    pub current: extern "C" fn(&mut i32) -> i32,
    pub reaches: extern "C" fn(i32, usize, &mut bool) -> i32,
    pub allocate: unsafe extern "C" fn(i32, &mut usize, usize, usize) -> i32,
    pub release: unsafe extern "C" fn(usize, usize) -> i32,
    pub copy: unsafe extern "C" fn(usize, usize, usize, usize) -> i32,
    pub wait: unsafe extern "C" fn(usize) -> i32,
    pub launch: unsafe extern "C" fn(usize, &[u32; 5], *mut c_void, usize) -> i32,
}

/// Where a call on a GPU runs.
#[repr(C)]
pub struct Site {
    /// CUDA's functions.
    pub gpu: &'static Gpu,
    /// The stream.
    pub stream: usize,
    /// The program's kernels.
    pub kernels: *const usize,
    /// The kernel that looks at its tables, if it has any.
    pub survey: usize,
}
