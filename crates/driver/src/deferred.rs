//! Calls that are queued, and later run together, tile by tile.
//!
//! A queued call binds and checks its arguments at once, and the runtime hands us each launch that
//! it would have made. [`plan`] orders parts of those launches so that each finds its inputs in cache.

mod footprints;
mod plan;
mod record;
mod run;
mod shapes;
mod stamps;
mod tables;
mod watch;

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::Duration;

use itir::Diagnostic;
use itir::arguments::{Argument, ParameterKind, Signature};

pub(crate) use self::footprints::Footprints;
pub(crate) use self::record::Recorder;
use self::record::{Launch, Memory};
use self::watch::Watch;
use crate::native::{Native, Watcher};
use crate::profile::Passes;
use crate::variant::Variant;

/// What keeps the arrays of a call alive.
pub type Owner = Arc<dyn Any + Send + Sync>;

/// A queue runs when it has this many calls, or this many bytes of their temporaries.
const MOST_CALLS: usize = 256;
const MOST_SCRATCH: usize = 256 << 20;

thread_local! {
    /// How many blocks this thread is in.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
    /// It is taken out while it runs, since a signal handler may make calls of its own.
    static QUEUE: RefCell<Queue> = RefCell::default();
}

#[derive(Default)]
struct Queue {
    calls: Vec<Queued>,
    launches: Vec<Launch>,
    /// The bytes of the calls' temporaries.
    scratch: usize,
    /// In checked mode, the arrays that would be queued.
    watch: Watch,
}

/// A call, with all that its launches point to.
struct Queued {
    variant: Arc<Variant>,
    code: Native,
    passes: Arc<Passes>,
    scratch: Memory,
    _owner: Owner,
}

/// A call on a CPU whose arguments have passed their signature's check.
pub(crate) struct Call<'a> {
    pub(crate) variant: &'a Arc<Variant>,
    pub(crate) signature: &'a Signature,
    pub(crate) arguments: &'a [Argument<'a>],
    pub(crate) written: &'a [usize],
    pub(crate) is_checked: bool,
    pub(crate) owner: Owner,
}

/// Starts a block on this thread.
pub fn begin() {
    DEPTH.set(DEPTH.get() + 1);
}

/// Ends a block, and runs the queue.
///
/// # Errors
///
/// As [`flush`].
pub fn end() -> Result<(), Diagnostic> {
    DEPTH.set(DEPTH.get().saturating_sub(1));
    flush(|| "the block ended".into())
}

/// Whether this thread is in a block.
pub fn is_on() -> bool {
    DEPTH.get() > 0
}

/// Runs this thread's queue. `reason` says why, for a profile.
///
/// # Errors
///
/// If it is interrupted or finds no memory for buffers, or if checked mode finds an outside write.
/// The queue is empty afterwards in any case.
pub fn flush(reason: impl FnOnce() -> String) -> Result<(), Diagnostic> {
    let Queue { calls, launches, watch, .. } = QUEUE.take();
    if calls.is_empty() {
        return watch.verify();
    }
    let outcome = run::all(&calls, &launches, reason);
    record::recycle(calls.into_iter().map(|call| call.scratch));
    outcome
}

/// Queues a call, or else runs it after the queue. `enter` hands it to its code.
///
/// # Safety
///
/// Its arrays lie on the host, and its owner keeps them alive.
pub(crate) unsafe fn submit(
    call: Call<'_>,
    enter: impl FnOnce(&Native, Watcher<'_, '_>) -> Result<(), Diagnostic>,
) -> Result<Duration, Diagnostic> {
    let (variant, name) = (call.variant, &call.signature.name);
    let passes = variant.passes(&variant.code()?)?;
    if let Some(obstacle) = passes.footprints.obstacle {
        flush(|| format!("`{name}` {obstacle}"))?;
        return variant.run(enter);
    } else if QUEUE.with_borrow(|queue| queue.must_precede(&call)) {
        let obstacle =
            if call.is_checked { "is checked" } else { "needs a table that a queued call writes" };
        flush(|| format!("`{name}` {obstacle}"))?;
    }
    if call.is_checked {
        let mut watch = QUEUE.with_borrow_mut(|queue| std::mem::take(&mut queue.watch));
        // SAFETY: the caller vouches for the arrays.
        let outcome = unsafe { watch.around(&call, || variant.run(enter)) };
        QUEUE.with_borrow_mut(|queue| queue.watch = watch);
        return outcome;
    }
    let mut is_full = false;
    variant.with_best_code(|code| {
        let (passes, number) =
            (variant.passes(code)?, QUEUE.with_borrow(|queue| queue.calls.len()));
        let mut recorder = Recorder::new(passes, number);
        enter(code, Watcher::Queue(&mut recorder))?;
        let (launches, scratch) = recorder.finish();
        let (variant, code, passes) = (variant.clone(), code.clone(), passes.clone());
        QUEUE.with_borrow_mut(|queue| {
            queue.launches.extend(launches);
            queue.scratch += scratch.bytes();
            queue.calls.push(Queued { variant, code, passes, scratch, _owner: call.owner });
            is_full = queue.calls.len() >= MOST_CALLS || queue.scratch >= MOST_SCRATCH;
        });
        Ok(Duration::ZERO)
    })?;
    if is_full {
        flush(|| "the queue was full".into())?;
    }
    Ok(Duration::ZERO)
}

impl Queue {
    /// Whether it must run before a call is even checked. That check reads the call's tables.
    fn must_precede(&self, call: &Call<'_>) -> bool {
        if call.is_checked {
            return !self.calls.is_empty();
        }
        let is_stale = |(parameter, argument): (&itir::arguments::Parameter, &Argument<'_>)| {
            let (ParameterKind::Table(_), Argument::Array(table)) = (&parameter.kind, argument)
            else {
                return false;
            };
            self.launches.iter().any(|launch| launch.writes_to(table.addresses()))
        };
        !self.watch.is_empty() || call.signature.parameters.iter().zip(call.arguments).any(is_stale)
    }
}
