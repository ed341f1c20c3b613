//! Calls that are queued, and later run together, tile by tile.
//!
//! A queued call binds and checks its arguments at once, and the runtime hands us each launch that
//! it would have made. A plan orders parts of those launches so that each finds its inputs in cache.

mod footprints;
mod plan;
mod record;
mod run;
mod shapes;
mod stamps;
mod tables;
mod watch;

use std::any::Any;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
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

/// The calls that wait. It is not locked while they run, since a signal handler may make calls of its own.
#[derive(Default)]
pub struct Queue(Mutex<Waiting>);

/// Where a call may wait.
#[derive(Clone)]
pub struct Deferral<'a> {
    /// The queue that it joins.
    pub queue: &'a Queue,
    /// What keeps its arrays alive until then.
    pub owner: Owner,
}

#[derive(Default)]
struct Waiting {
    calls: Vec<Queued>,
    launches: Vec<Launch>,
    /// The bytes of the calls' temporaries.
    scratch: usize,
    /// In checked mode, the arrays that would be queued.
    watch: Watch,
}

// SAFETY: its pointers lead to memory that it owns or keeps alive, and that belongs to no thread.
unsafe impl Send for Waiting {}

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

impl Queue {
    /// Runs the calls. `reason` says why, for a profile.
    ///
    /// # Errors
    ///
    /// If it is interrupted or finds no memory for buffers, or if checked mode finds an outside write.
    /// The queue is empty afterwards in any case.
    pub fn flush(&self, reason: impl FnOnce() -> String) -> Result<(), Diagnostic> {
        let Waiting { calls, launches, watch, .. } = std::mem::take(&mut *self.lock());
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
        &self,
        call: Call<'_>,
        enter: impl FnOnce(&Native, Watcher<'_, '_>) -> Result<(), Diagnostic>,
    ) -> Result<Duration, Diagnostic> {
        let (variant, name) = (call.variant, &call.signature.name);
        let passes = variant.passes(&variant.code()?)?;
        if let Some(obstacle) = passes.footprints.obstacle {
            self.flush(|| format!("`{name}` {obstacle}"))?;
            return variant.run(enter);
        } else if self.lock().must_precede(&call) {
            let obstacle = if call.is_checked {
                "is checked"
            } else {
                "needs a table that a queued call writes"
            };
            self.flush(|| format!("`{name}` {obstacle}"))?;
        }
        if call.is_checked {
            let mut watch = std::mem::take(&mut self.lock().watch);
            // SAFETY: the caller vouches for the arrays.
            let outcome = unsafe { watch.around(&call, || variant.run(enter)) };
            self.lock().watch = watch;
            return outcome;
        }
        let mut is_full = false;
        variant.with_best_code(|code| {
            let (passes, number) = (variant.passes(code)?, self.lock().calls.len());
            let mut recorder = Recorder::new(passes, number);
            enter(code, Watcher::Queue(&mut recorder))?;
            let (launches, scratch) = recorder.finish();
            let (variant, code, passes) = (variant.clone(), code.clone(), passes.clone());
            let mut queue = self.lock();
            queue.launches.extend(launches);
            queue.scratch += scratch.bytes();
            queue.calls.push(Queued { variant, code, passes, scratch, _owner: call.owner });
            is_full = queue.calls.len() >= MOST_CALLS || queue.scratch >= MOST_SCRATCH;
            Ok(Duration::ZERO)
        })?;
        if is_full {
            self.flush(|| "the queue was full".into())?;
        }
        Ok(Duration::ZERO)
    }

    fn lock(&self) -> MutexGuard<'_, Waiting> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Waiting {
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
