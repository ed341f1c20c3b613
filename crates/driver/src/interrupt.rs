//! Lets a host end a build or a call early, as Python does for Ctrl-C.

use std::cell::{Cell, OnceCell};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use itir::Diagnostic;

/// How long work runs before the host is asked, and asked again.
pub(crate) const PATIENCE: Duration = Duration::from_millis(50);

/// The error of work that has been interrupted.
pub(crate) const CODE: &str = "E0411";

thread_local! {
    static WATCH: Cell<Option<Watch>> = const { Cell::new(None) };
}

#[derive(Clone, Copy)]
struct Watch {
    should_stop: fn() -> bool,
    /// When to ask next. Short calls never read the clock twice.
    due: Option<Instant>,
}

/// Runs `work`, in which this thread's builds and compiled calls ask `should_stop` about every 50 ms.
///
/// If it says yes, they end with error E0411: a build at once, with its compilers stopped, and a call
/// after the blocks of points that are under way.
pub fn interruptible<R>(should_stop: fn() -> bool, work: impl FnOnce() -> R) -> R {
    struct Restore(Option<Watch>);

    impl Drop for Restore {
        fn drop(&mut self) {
            WATCH.set(self.0);
        }
    }

    let _outer = Restore(WATCH.replace(Some(Watch { should_stop, due: None })));
    work()
}

/// Whether this thread's work should end.
pub(crate) extern "C" fn is_interrupted() -> bool {
    let Some(Watch { should_stop, due }) = WATCH.get() else { return false };
    let now = Instant::now();
    if due.is_some_and(|due| now < due) {
        return false;
    }
    WATCH.set(Some(Watch { should_stop, due: Some(now + PATIENCE) }));
    due.is_some() && should_stop()
}

/// Ends a build, if it should.
pub(crate) fn check() -> Result<(), Diagnostic> {
    if is_interrupted() { Err(Diagnostic::new(CODE, "the build was interrupted")) } else { Ok(()) }
}

/// Runs `work` on this thread and on others, up to `threads` in all. An interrupt of this one ends all.
pub(crate) fn in_parallel(
    threads: usize,
    work: impl Fn() -> Result<(), Diagnostic> + Sync,
) -> Result<(), Diagnostic> {
    thread_local! {
        static STOPS: OnceCell<Arc<AtomicBool>> = const { OnceCell::new() };
    }
    let stops = Arc::new(AtomicBool::new(false));
    let help = || {
        STOPS.with(|own| own.set(stops.clone()).ok());
        interruptible(|| STOPS.with(|own| own.get().is_some_and(|it| it.load(Relaxed))), &work)
    };
    thread::scope(|scope| {
        let helpers = Vec::from_iter(
            (1..threads).map_while(|_| thread::Builder::new().spawn_scoped(scope, help).ok()),
        );
        let mut outcome = work();
        while outcome.is_ok() && !helpers.iter().all(|helper| helper.is_finished()) {
            thread::sleep(PATIENCE / 10);
            outcome = check();
        }
        stops.store(true, Relaxed);
        outcome
    })
}
