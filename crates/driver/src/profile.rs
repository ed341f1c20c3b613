//! Times calls, and the passes over memory in them.

mod passes;
mod report;

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

use indexmap::IndexMap;

pub(crate) use self::passes::{Observer, Passes};

/// A trace keeps this many events. The table counts all.
const MOST_EVENTS: usize = 1 << 20;

static RECORDING: Mutex<Vec<Weak<Mutex<Profile>>>> = Mutex::new(Vec::new());
static RECORDERS: AtomicUsize = AtomicUsize::new(0);

/// Records the calls that all threads make on [`Backend::Cpu`](crate::Backend::Cpu) while it lives.
#[derive(Debug)]
pub struct Profiler(Arc<Mutex<Profile>>);

/// What a [`Profiler`] has recorded. It prints as a table.
#[derive(Clone, Debug)]
pub struct Profile {
    start: Instant,
    /// By name, tier and the descriptions of the passes.
    programs: IndexMap<(String, &'static str, Arc<[String]>), Program>,
    events: Vec<Event>,
}

#[derive(Clone, Debug, Default)]
struct Program {
    whole: Totals,
    passes: Vec<Totals>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Totals {
    calls: u64,
    time: Duration,
    bytes: u64,
}

/// A call, or one of its passes.
#[derive(Clone, Copy, Debug)]
struct Event {
    program: usize,
    pass: Option<usize>,
    thread: u32,
    span: Span,
}

#[derive(Clone, Copy, Debug)]
struct Span {
    start: Instant,
    time: Duration,
    bytes: u64,
}

impl Profiler {
    /// Starts to record.
    pub fn start() -> Self {
        let (programs, events) = Default::default();
        let profile = Arc::new(Mutex::new(Profile { start: Instant::now(), programs, events }));
        RECORDING.lock().unwrap_or_else(PoisonError::into_inner).push(Arc::downgrade(&profile));
        RECORDERS.fetch_add(1, Relaxed);
        Profiler(profile)
    }

    /// What it has recorded so far.
    pub fn profile(&self) -> Profile {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl Drop for Profiler {
    fn drop(&mut self) {
        RECORDERS.fetch_sub(1, Relaxed);
        let mut recording = RECORDING.lock().unwrap_or_else(PoisonError::into_inner);
        recording.retain(|profile| profile.as_ptr() != Arc::as_ptr(&self.0));
    }
}

pub(crate) fn is_on() -> bool {
    RECORDERS.load(Relaxed) > 0
}

/// Adds a call that has ended to all profiles.
pub(crate) fn record(name: &str, tier: &'static str, observer: &Observer<'_>) {
    static THREADS: AtomicUsize = AtomicUsize::new(0);
    thread_local! {
        static THREAD: u32 = THREADS.fetch_add(1, Relaxed) as u32;
    }
    let (thread, whole) = (THREAD.with(|&it| it), observer.whole());
    let spans = observer.launches.iter().map(|&(pass, span)| (Some(pass), span));
    for profile in
        RECORDING.lock().unwrap_or_else(PoisonError::into_inner).iter().filter_map(Weak::upgrade)
    {
        let Profile { programs, events, .. } =
            &mut *profile.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = programs.entry((name.into(), tier, observer.passes.summaries.clone()));
        let (index, program) = (entry.index(), entry.or_default());
        program.passes.resize(observer.passes.summaries.len(), Totals::default());
        for (pass, span) in [(None, whole)].into_iter().chain(spans.clone()) {
            let totals = pass.map_or(&mut program.whole, |pass| &mut program.passes[pass]);
            *totals = Totals {
                calls: totals.calls + 1,
                time: totals.time + span.time,
                bytes: totals.bytes + span.bytes,
            };
            events.extend((events.len() < MOST_EVENTS).then_some(Event {
                program: index,
                pass,
                thread,
                span,
            }));
        }
    }
}
