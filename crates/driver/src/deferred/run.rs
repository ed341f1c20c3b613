//! Runs a queue by its plan, and accounts for the time.

use std::ffi::c_void;
use std::ops::Range;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use itir::Diagnostic;
use itir_runtime::abi::{List, Part};
use itir_runtime::linked::with_floats_for_kernels;

use super::Queued;
use super::footprints::Cut;
use super::plan::{self, CACHED_BYTES, Group, Slice, Tiles};
use super::record::{self, Launch, Memory};
use crate::interrupt::{self, is_interrupted};
use crate::pool;
use crate::profile::{self, Span};

pub(super) fn all(
    calls: &[Queued],
    launches: &[Launch],
    reason: impl FnOnce() -> String,
) -> Result<(), Diagnostic> {
    let (start, threads) = (Instant::now(), pool::threads() as usize);
    let bytes: u64 = launches.iter().map(|launch| launch.bytes).sum();
    let groups = match launches.len() > 1
        && bytes / launches.len() as u64 * 16 > CACHED_BYTES * threads as u64
    {
        // SAFETY: the calls keep the arrays alive.
        true => unsafe { plan::cached(launches, threads) },
        false => Rc::from([Group { launches: 0..launches.len(), tiles: None }]),
    };
    let buffer_bytes = launches.iter().map(|launch| launch.buffer_bytes).max().unwrap_or(0);
    let mut buffers = buffer_bytes.checked_mul(threads).and_then(Memory::new).ok_or_else(|| {
        Diagnostic::new(
            "E0408",
            format!("there is no memory for {buffer_bytes} bytes of temporaries on each thread"),
        )
    })?;
    let runner = Runner {
        launches,
        threads,
        buffers: buffers.address(),
        buffer_bytes,
        is_stopped: false.into(),
        nanoseconds: launches.iter().map(|_| AtomicU64::new(0)).collect(),
    };
    with_floats_for_kernels(&|| groups.iter().for_each(|group| runner.group(group)));
    record::recycle([buffers].into_iter());
    if runner.is_stopped.load(Relaxed) {
        let message =
            "the deferred calls were interrupted; their outputs hold no meaningful values";
        return Err(Diagnostic::new(interrupt::CODE, message));
    }
    let mut clock = start;
    let spans = Vec::from_iter(launches.iter().zip(&runner.nanoseconds).map(|(launch, time)| {
        let span = Span {
            start: clock,
            time: Duration::from_nanos(time.load(Relaxed)),
            bytes: launch.bytes,
        };
        clock += span.time;
        (launch.number, span)
    }));
    account(calls, launches, &spans, start);
    if profile::is_on() {
        describe(calls, launches, &spans, &groups, reason());
    }
    Ok(())
}

struct Runner<'a> {
    launches: &'a [Launch],
    threads: usize,
    buffers: *mut u8,
    buffer_bytes: usize,
    is_stopped: AtomicBool,
    /// The time of each launch, as if all threads had shared it evenly.
    nanoseconds: Vec<AtomicU64>,
}

impl Runner<'_> {
    fn group(&self, Group { launches, tiles }: &Group) {
        let Some(Tiles { cut, shares, late, .. }) = tiles else {
            return launches.clone().for_each(|launch| self.alone(launch, None));
        };
        self.launches[launches.clone()].iter().for_each(Launch::keep_in_cache);
        self.share_out(shares.len(), &|thread| {
            let mut start = Instant::now();
            for Slice { launch, indices } in &shares[thread] {
                self.part(*launch, Some((*cut, indices)), (0, 1), thread);
                let time = std::mem::replace(&mut start, Instant::now());
                self.nanoseconds[*launch]
                    .fetch_add((start - time).as_nanos() as u64 / shares.len() as u64, Relaxed);
            }
        });
        late.iter().for_each(|slice| self.alone(slice.launch, Some((*cut, &slice.indices))));
    }

    /// Shares a launch, or a slice of it, among the threads.
    fn alone(&self, launch: usize, slice: Option<(Cut, &Range<i64>)>) {
        let (start, shares) =
            (Instant::now(), self.threads.min(self.launches[launch].shares as usize));
        self.share_out(shares, &|thread| self.part(launch, slice, (thread, shares), thread));
        self.nanoseconds[launch].fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
    }

    fn part(
        &self,
        launch: usize,
        slice: Option<(Cut, &Range<i64>)>,
        (share, shares): (usize, usize),
        thread: usize,
    ) {
        if self.is_stopped.load(Relaxed) || thread == 0 && is_interrupted() {
            return self.is_stopped.store(true, Relaxed);
        }
        let launch = &self.launches[launch];
        let mut grid = launch.grid.clone();
        if let Some((cut, indices)) = slice {
            let (axis, _) =
                launch.footprint().cuts[cut as usize].expect("the plan has sliced it there");
            grid[axis] = [indices.start, indices.end, grid[axis][2]];
        }
        let part = Part {
            call: launch.state,
            kernel: launch.kernel,
            grid: List::of(&grid),
            share: share as i32,
            shares: shares as i32,
            buffers: match launch.buffer_bytes {
                0 => std::ptr::null_mut(),
                _ => self.buffers.wrapping_add(thread * self.buffer_bytes),
            },
        };
        // SAFETY: the queue keeps the code and the arrays alive, each thread has its own buffers,
        // and the plan lets no two threads touch a byte that one of them writes.
        unsafe { (launch.resume)(&part) }
    }

    fn share_out(&self, shares: usize, work: &dyn Fn(usize)) {
        type Job<'a> = (&'a dyn Fn(usize), &'a AtomicBool);

        unsafe extern "C" fn enter(job: *mut c_void, share: i32) {
            // SAFETY: it is the job below.
            let (work, is_stopped) = unsafe { *job.cast::<Job<'_>>() };
            match usize::try_from(share) {
                Ok(share) => with_floats_for_kernels(&|| work(share)),
                Err(_) if is_interrupted() => is_stopped.store(true, Relaxed),
                Err(_) => {}
            }
        }

        if shares == 1 {
            return work(0);
        }
        let job: Job<'_> = (work, &self.is_stopped);
        // SAFETY: the threads only read what they share, apart from atomics.
        unsafe { pool::share_out(enter, (&raw const job).cast_mut().cast(), shares as i32) }
    }
}

/// Gives each call its time, for the choice of its tier and for profiles.
fn account(calls: &[Queued], launches: &[Launch], mut spans: &[(usize, Span)], start: Instant) {
    for (number, Queued { variant, code, passes, .. }) in calls.iter().enumerate() {
        let count = launches[launches.len() - spans.len()..]
            .iter()
            .take_while(|it| it.call == number)
            .count();
        let own = spans.split_off(..count).unwrap_or_default();
        let time = own.iter().map(|(_, span)| span.time).sum();
        variant.charge(time);
        if profile::is_on() {
            let start = own.first().map_or(start, |(_, span)| span.start);
            profile::record(variant.recipe.name(), code.tier(), passes, (start, time), own);
        }
    }
}

fn describe(
    calls: &[Queued],
    launches: &[Launch],
    spans: &[(usize, Span)],
    groups: &[Group],
    reason: String,
) {
    let name = |launch: &Launch| calls[launch.call].variant.recipe.name();
    for Group { launches: own, tiles } in groups.iter().filter(|group| !group.launches.is_empty()) {
        let cut = tiles.as_ref().map(|tiles| tiles.cut);
        let ending = match (launches.get(own.end), cut) {
            (None, _) => reason.clone(),
            (Some(next), None) => format!("tiles would gain from `{}` on", name(next)),
            (Some(next), Some(cut)) if next.footprint().cuts[cut as usize].is_none() => {
                format!("`{}` cannot be cut into {}", name(next), cut.name())
            }
            (Some(next), _) => format!("`{}` depends on too many other tiles", name(next)),
        };
        let calls =
            launches[own.clone()].chunk_by(|a, b| a.call == b.call).map(|it| name(&it[0]).into());
        let group = profile::Group { calls: calls.collect(), tiles: cut.map(Cut::name), ending };
        let time = spans[own.clone()].iter().map(|(_, span)| span.time).sum();
        profile::record_group(&group, Span { time, ..spans[own.start].1 });
    }
}
