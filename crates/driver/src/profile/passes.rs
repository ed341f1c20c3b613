//! What each pass of a kernel touches, and the runtime's calls around each launch.

use std::ffi::c_void;
use std::sync::Arc;
use std::time::Instant;

use itir_lir::{Kernel, Memory};
use itir_lowering::Schedule;
use itir_runtime::abi::Pass;
use itir_runtime::linked::CallLayout;

use super::Span;
use crate::deferred::Footprints;

/// The passes of one variant on one tier.
#[derive(Debug)]
pub(crate) struct Passes {
    pub(super) summaries: Arc<[String]>,
    touched: Vec<Vec<Touched>>,
    pub(crate) layout: CallLayout,
    pub(crate) footprints: Footprints,
}

/// An argument or a whole-field temporary that a pass reads or writes.
#[derive(Debug)]
struct Touched {
    array: itir_lir::ArrayId,
    /// Those of an element, twice if it is both read and written.
    bytes: u64,
    axes: Vec<Along>,
}

/// What limits the indices that a pass touches along an axis.
#[derive(Clone, Copy, Debug)]
enum Along {
    Grid(usize),
    Levels,
    Most(i64),
}

impl Passes {
    pub(crate) fn of(schedule: &Schedule) -> Self {
        let (program, loops) = (schedule.lir(), schedule.loops());
        let summary = |kernel: &Kernel| {
            let mut summaries =
                Vec::from_iter(kernel.nests.iter().map(|nest| nest.target.as_str()));
            summaries.dedup();
            summaries.join("; ")
        };
        let touched = program.kernels.iter().zip(loops.kernels()).map(|(kernel, own)| {
            let along = |&(_, dim): &(_, Option<_>)| match own
                .blocks
                .iter()
                .position(|(it, _)| Some(it.dim) == dim)
            {
                Some(axis) => Along::Grid(axis),
                None if dim
                    .is_some_and(|dim| own.levels(loops.columns).any(|it| it.dim == dim)) =>
                {
                    Along::Levels
                }
                None => Along::Most(
                    dim.and_then(|dim| loops.most_indices(own, dim)).unwrap_or(i64::MAX),
                ),
            };
            let arrays = kernel
                .read
                .union(&kernel.written)
                .filter(|&&it| !matches!(program[it].memory, Memory::Buffer(_)));
            Vec::from_iter(arrays.map(|&array| {
                let trips =
                    [&kernel.read, &kernel.written].iter().filter(|it| it.contains(&array)).count();
                let bytes = (trips * program[array].element.bytes()) as u64;
                Touched {
                    array,
                    bytes,
                    axes: loops.arrays[array.index()].axes.iter().map(along).collect(),
                }
            }))
        });
        let summaries = program.kernels.iter().map(summary).collect();
        Passes {
            summaries,
            touched: touched.collect(),
            layout: CallLayout::of(program),
            footprints: Footprints::of(schedule),
        }
    }

    /// The bytes that a launch must move at least, if it keeps all that it uses again in cache.
    ///
    /// # Safety
    ///
    /// The runtime has made `pass` for a kernel of these passes.
    pub(crate) unsafe fn bytes(&self, pass: &Pass) -> u64 {
        // SAFETY: both lists are as long as the runtime says.
        let (grid, levels) = unsafe { (pass.grid.as_slice(), pass.levels.as_slice()) };
        let levels = levels.iter().filter(|[start, stop]| start < stop);
        let hull =
            levels.copied().reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or_default();
        let bytes = |Touched { array, bytes, axes }: &Touched| {
            // SAFETY: the arrays of a call lie alike on both tiers.
            let (_, extents) = unsafe { self.layout.array(pass.arrays, *array, axes.len()) };
            axes.iter().zip(extents).fold(*bytes, |bytes, (along, [start, stop, _])| {
                let most = match *along {
                    Along::Grid(axis) => grid[axis][1] - grid[axis][0],
                    Along::Levels => hull[1] - hull[0],
                    Along::Most(count) => count,
                };
                bytes.saturating_mul(most.min(stop - start).max(0) as u64)
            })
        };
        self.touched[pass.number as usize].iter().map(bytes).sum()
    }
}

/// Times the launches of one call.
pub(crate) struct Observer<'a> {
    passes: &'a Passes,
    start: Instant,
    latest: Instant,
    launches: Vec<(usize, Span)>,
}

impl<'a> Observer<'a> {
    pub(crate) fn new(passes: &'a Passes) -> Self {
        Observer { passes, start: Instant::now(), latest: Instant::now(), launches: Vec::new() }
    }

    /// The runtime calls this without a pass before each launch, and with one after it.
    ///
    /// # Safety
    ///
    /// `observer` is an `Observer` for the kernel that runs.
    pub(crate) unsafe extern "C" fn notify(observer: *mut c_void, pass: Option<&Pass>) {
        // SAFETY: the caller vouches for both.
        unsafe {
            let observer = &mut *observer.cast::<Self>();
            let start = std::mem::replace(&mut observer.latest, Instant::now());
            if let Some(pass) = pass {
                let span = Span {
                    start,
                    time: observer.latest - start,
                    bytes: observer.passes.bytes(pass),
                };
                observer.launches.push((pass.number as usize, span));
            }
        }
    }

    /// Adds the call, which has ended, to all profiles.
    pub(crate) fn record(&self, name: &str, tier: &'static str) {
        super::record(name, tier, self.passes, (self.start, self.start.elapsed()), &self.launches);
    }
}
