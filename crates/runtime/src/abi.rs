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
}
