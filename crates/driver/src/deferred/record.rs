//! Takes a call's launches from the runtime, and gives it memory that outlives the call.

use std::cell::RefCell;
use std::ffi::c_void;
use std::ops::Range;
use std::sync::Arc;

use itir_runtime::abi::{Part, Pass};
use smallvec::SmallVec;

use super::footprints::{Footprint, Touch};
use crate::profile::Passes;

/// The start, the stop and the stride of each axis, or for a grid the length of its blocks.
pub(super) type Axes = SmallVec<[[i64; 3]; 3]>;

/// A launch that has not run yet.
pub(super) struct Launch {
    /// The place of its call in the queue.
    pub(super) call: usize,
    /// The number of its kernel.
    pub(super) number: usize,
    pub(super) passes: Arc<Passes>,
    /// The runtime's `Call`, which lies in the memory of the queued call.
    pub(super) state: *mut u8,
    /// Where its arrays start in that.
    first_array: usize,
    pub(super) kernel: *const c_void,
    pub(super) resume: unsafe extern "C" fn(&Part),
    pub(super) grid: Axes,
    pub(super) shares: i32,
    pub(super) buffer_bytes: usize,
    /// The least that it moves, if it runs by itself.
    pub(super) bytes: u64,
    /// One for each of its [`Footprint::touches`].
    pub(super) arrays: Vec<Array>,
}

/// Where an array lies.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Array {
    /// The address of index zero.
    pub(super) origin: i64,
    pub(super) axes: Axes,
    /// The addresses that it spans.
    pub(super) span: Range<i64>,
}

impl Launch {
    pub(super) fn footprint(&self) -> &Footprint {
        &self.passes.footprints.kernels[self.number]
    }

    /// Keeps it from storing past the cache, since other launches will read its outputs from there.
    pub(super) fn keep_in_cache(&self) {
        for touch in self.footprint().touches.iter().filter(|touch| touch.is_written) {
            // SAFETY: the flag lies in the call's state, and nothing runs on that now.
            unsafe {
                self.state.add(self.first_array + self.passes.layout.streams(touch.array)).write(0)
            };
        }
    }

    pub(super) fn writes_to(&self, addresses: Range<usize>) -> bool {
        let [start, end] = [addresses.start, addresses.end].map(|it| it as i64);
        let mut arrays = self.footprint().touches.iter().zip(&self.arrays);
        arrays.any(|(touch, Array { span, .. })| {
            touch.is_written && span.start < end && start < span.end
        })
    }
}

/// The addresses that a box of elements spans.
pub(super) fn span(
    origin: i64,
    axes: impl Iterator<Item = [i64; 3]>,
    element_bytes: i64,
) -> Range<i64> {
    let mut span = origin..origin.wrapping_add(element_bytes);
    for [start, stop, stride] in axes {
        if stop <= start {
            return 0..0;
        }
        let ends = [start, stop - 1].map(|index| index.wrapping_mul(stride));
        let [low, high] = if stride < 0 { [ends[1], ends[0]] } else { ends };
        span = span.start.wrapping_add(low)..span.end.wrapping_add(high);
    }
    span
}

/// Stands in for the threads during one call.
pub(crate) struct Recorder<'a> {
    passes: &'a Arc<Passes>,
    call: usize,
    launches: Vec<Launch>,
    scratch: Memory,
}

impl<'a> Recorder<'a> {
    pub(super) fn new(passes: &'a Arc<Passes>, call: usize) -> Self {
        Recorder { passes, call, launches: Vec::new(), scratch: Memory::default() }
    }

    pub(super) fn finish(self) -> (Vec<Launch>, Memory) {
        (self.launches, self.scratch)
    }

    /// The runtime's `Host::notify`.
    ///
    /// # Safety
    ///
    /// `recorder` is a `Recorder` for the program that is called.
    pub(crate) unsafe extern "C" fn notify(recorder: *mut c_void, pass: Option<&Pass>) {
        let Some(pass) = pass.filter(|pass| pass.shares > 0) else { return };
        // SAFETY: the caller vouches for the recorder, and the runtime for the pass.
        unsafe {
            let Recorder { passes, call, launches, scratch } = &mut *recorder.cast::<Self>();
            let array = |touch: &Touch| {
                let (origin, axes) = passes.layout.array(pass.arrays, touch.array, touch.rank);
                Array {
                    origin,
                    axes: axes.into(),
                    span: span(origin, axes.iter().copied(), touch.element_bytes),
                }
            };
            let number = pass.number as usize;
            launches.push(Launch {
                call: *call,
                number,
                passes: passes.clone(),
                state: scratch.address(),
                first_array: pass.first_array,
                kernel: pass.kernel,
                resume: pass.resume,
                grid: pass.grid.as_slice().into(),
                shares: pass.shares,
                buffer_bytes: pass.buffer_bytes,
                bytes: passes.bytes(pass),
                arrays: passes.footprints.kernels[number].touches.iter().map(array).collect(),
            });
        }
    }

    /// The runtime's `Host::reserve`.
    ///
    /// # Safety
    ///
    /// As [`Recorder::notify`].
    pub(crate) unsafe extern "C" fn reserve(recorder: *mut c_void, bytes: usize) -> *mut u8 {
        let Some(memory) = Memory::new(bytes) else { return std::ptr::null_mut() };
        // SAFETY: the caller vouches for the recorder.
        let recorder = unsafe { &mut *recorder.cast::<Self>() };
        recorder.scratch = memory;
        recorder.scratch.address()
    }
}

#[repr(align(64))]
struct Line(#[expect(dead_code, reason = "only kernels read it")] [u8; 64]);

/// Memory for temporaries, which is not initialised.
#[derive(Default)]
pub(super) struct Memory(Vec<Line>);

thread_local! {
    /// The memory of the last queue. Fresh pages would cost more than most kernels.
    static SPARE: RefCell<Vec<Memory>> = RefCell::default();
}

impl Memory {
    pub(super) fn new(bytes: usize) -> Option<Memory> {
        if bytes == 0 {
            return Some(Memory::default());
        }
        let fits = |memory: &Memory| (bytes..2 * bytes).contains(&memory.bytes());
        let spare =
            SPARE.with_borrow_mut(|spare| Some(spare.remove(spare.iter().rposition(fits)?)));
        spare.or_else(|| {
            let mut lines = Vec::new();
            lines.try_reserve_exact(bytes.div_ceil(size_of::<Line>())).ok().map(|()| Memory(lines))
        })
    }

    pub(super) fn bytes(&self) -> usize {
        self.0.capacity() * size_of::<Line>()
    }

    pub(super) fn address(&mut self) -> *mut u8 {
        self.0.as_mut_ptr().cast()
    }
}

/// Keeps memory for later queues, which get the first of it first. Beyond a limit, what has lain
/// unused the longest is freed.
pub(super) fn recycle(used: impl DoubleEndedIterator<Item = Memory>) {
    SPARE.with_borrow_mut(|spare| {
        spare.extend(used.rev().filter(|memory| memory.bytes() > 0));
        let mut bytes = 0;
        let fits = |memory: &&Memory| {
            bytes += memory.bytes();
            bytes - memory.bytes() < super::MOST_SCRATCH
        };
        let kept = spare.iter().rev().take(2 * super::MOST_CALLS).take_while(fits).count();
        spare.drain(..spare.len() - kept);
    });
}
