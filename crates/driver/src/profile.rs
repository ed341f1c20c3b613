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
    groups: IndexMap<Group, Totals>,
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
pub(crate) struct Span {
    pub(crate) start: Instant,
    pub(crate) time: Duration,
    pub(crate) bytes: u64,
}

/// Deferred calls that have run together, or one by one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Group {
    pub(crate) calls: Vec<String>,
    /// What they were cut into, if anything.
    pub(crate) tiles: Option<&'static str>,
    /// Why no more calls have joined them.
    pub(crate) ending: String,
}

impl Profiler {
    /// Starts to record.
    pub fn start() -> Self {
        let (programs, groups, events) = Default::default();
        let profile =
            Arc::new(Mutex::new(Profile { start: Instant::now(), programs, groups, events }));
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

/// Adds a call that has ended to all profiles, with the number and the span of each launch.
pub(crate) fn record(
    name: &str,
    tier: &'static str,
    passes: &Passes,
    (start, time): (Instant, Duration),
    launches: &[(usize, Span)],
) {
    static THREADS: AtomicUsize = AtomicUsize::new(0);
    thread_local! {
        static THREAD: u32 = THREADS.fetch_add(1, Relaxed) as u32;
    }
    let bytes = launches.iter().map(|(_, span)| span.bytes).sum();
    let (thread, whole) = (THREAD.with(|&it| it), Span { start, time, bytes });
    let spans = launches.iter().map(|&(pass, span)| (Some(pass), span));
    in_each_profile(|Profile { programs, events, .. }| {
        let entry = programs.entry((name.into(), tier, passes.summaries.clone()));
        let (index, program) = (entry.index(), entry.or_default());
        program.passes.resize(passes.summaries.len(), Totals::default());
        for (pass, span) in [(None, whole)].into_iter().chain(spans.clone()) {
            pass.map_or(&mut program.whole, |pass| &mut program.passes[pass]).add(span);
            let event = Event { program: index, pass, thread, span };
            events.extend((events.len() < MOST_EVENTS).then_some(event));
        }
    });
}

pub(crate) fn record_group(group: &Group, span: Span) {
    in_each_profile(|profile| profile.groups.entry(group.clone()).or_default().add(span));
}

fn in_each_profile(change: impl Fn(&mut Profile)) {
    let recording = RECORDING.lock().unwrap_or_else(PoisonError::into_inner);
    for profile in recording.iter().filter_map(Weak::upgrade) {
        change(&mut profile.lock().unwrap_or_else(PoisonError::into_inner));
    }
}

impl Totals {
    fn add(&mut self, Span { time, bytes, .. }: Span) {
        *self = Totals { calls: self.calls + 1, time: self.time + time, bytes: self.bytes + bytes };
    }
}
