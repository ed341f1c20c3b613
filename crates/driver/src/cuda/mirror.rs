//! Copies of the host's arrays on the GPU. They keep their strides, alignment and overlaps.

use std::ops::Range;

use itir::Diagnostic;
use itir::arguments::{Argument, Axis, View};

use super::Stream;
use super::api::{Api, outcome};

/// What allocations on a GPU are aligned to.
const ALIGNMENT: usize = 256;

/// Calls `run` with a copy on the GPU for each array of the host's, and fetches those written.
///
/// # Safety
///
/// The stream exists, and the written arrays are writable.
pub(crate) unsafe fn mirrored(
    arguments: &[Argument<'_>],
    written: &[usize],
    stream: Stream,
    run: impl FnOnce(&[Argument<'_>]) -> Result<(), Diagnostic>,
) -> Result<(), Diagnostic> {
    let hosted: Vec<(usize, &View<'_>)> = (arguments.iter().enumerate())
        .filter_map(|(index, argument)| match argument {
            Argument::Array(view) if !view.is_on_device() && !view.addresses().is_empty() => {
                Some((index, view))
            }
            _ => None,
        })
        .collect();
    if hosted.is_empty() {
        return run(arguments);
    }
    let api = Api::get()?;
    api.context()?;
    // SAFETY: each use below vouches for its ranges, and the caller for the stream.
    let copy = |to, from, bytes, step| unsafe {
        outcome((api.cuMemcpyAsync)(to, from, bytes, stream.0), step)?;
        outcome((api.cuStreamSynchronize)(stream.0), step)
    };
    let mut mirrors = Vec::new();
    for host in merged(hosted.iter().map(|(_, view)| view.addresses()).collect()) {
        let mirror = Mirror::new(api, host)?;
        // The range is a union of views' memory, and the mirror has room for it.
        let host = &mirror.host;
        copy(mirror.address(host.start), host.start, host.len(), "copy an array to the GPU")?;
        mirrors.push(mirror);
    }
    let moved =
        |host: usize| mirrors[mirrors.partition_point(|m| m.host.end <= host)].address(host);

    let mut copies = arguments.to_vec();
    for &(index, view) in &hosted {
        copies[index] = Argument::Array(View::on_device(
            moved(view.as_ptr().addr()),
            view.dtype(),
            view.axes(),
        )?);
    }
    run(&copies)?;
    for (_, view) in hosted.iter().filter(|(index, _)| written.contains(index)) {
        let host = view.addresses();
        let mut bytes = vec![0_u8; host.len()];
        // Both sides are as long as the view's memory.
        copy(
            bytes.as_mut_ptr().expose_provenance(),
            moved(host.start),
            host.len(),
            "copy an array from the GPU",
        )?;
        let first = bytes.as_ptr().wrapping_add(view.as_ptr().addr() - host.start);
        // SAFETY: the view is writable, and `bytes` is laid out as its memory is.
        unsafe { copy_elements(first, view.as_ptr(), view.axes(), view.dtype().bytes()) };
    }
    Ok(())
}

/// Memory on the GPU for a range of the host's addresses.
struct Mirror {
    api: &'static Api,
    host: Range<usize>,
    allocation: usize,
}

impl Mirror {
    fn new(api: &'static Api, host: Range<usize>) -> Result<Self, Diagnostic> {
        let (mut allocation, bytes) = (0, host.start % ALIGNMENT + host.len());
        // SAFETY: the address is that of a variable.
        outcome(unsafe { (api.cuMemAlloc_v2)(&mut allocation, bytes) }, "allocate an array")?;
        Ok(Mirror { api, host, allocation })
    }

    fn address(&self, host: usize) -> usize {
        self.allocation + self.host.start % ALIGNMENT + (host - self.host.start)
    }
}

impl Drop for Mirror {
    fn drop(&mut self) {
        // SAFETY: the allocation is ours, and CUDA waits for the work that uses it.
        unsafe { (self.api.cuMemFree_v2)(self.allocation) };
    }
}

/// The union of some ranges, sorted.
fn merged(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    ranges
}

/// Copies an array but not the gaps between its elements, which others may be writing to.
///
/// # Safety
///
/// Both pointers are the first elements of arrays with these axes, and `to` is writable.
unsafe fn copy_elements(from: *const u8, to: *mut u8, axes: &[Axis], bytes: usize) {
    // SAFETY: each step stays at an element of both arrays.
    unsafe {
        match axes {
            [] => to.copy_from_nonoverlapping(from, bytes),
            [axis] if axis.stride == bytes as isize => {
                to.copy_from_nonoverlapping(from, bytes * axis.length());
            }
            [axis, rest @ ..] => {
                let length = if axis.stride == 0 { 1 } else { axis.length() as isize };
                for step in (0..length).map(|index| index * axis.stride) {
                    copy_elements(from.offset(step), to.offset(step), rest, bytes);
                }
            }
        }
    }
}
