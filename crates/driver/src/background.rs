//! Builds C++ behind the JIT's code, for the kernels that take most time first.
//!
//! The builder is a detached thread that lives while there is work. It never logs and never waits for a
//! caller, and its compilers end with the process, so nothing has to wait for it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use itir::Diagnostic;

use crate::build::{Build, Built, warn_once};
use crate::process::Priority;
use crate::{fork, interrupt};

/// A kernel's C++ that has not been built yet, or that has been since this was placed.
#[derive(Debug)]
pub(crate) struct Order {
    pub(crate) build: Build,
    /// The nanoseconds that the JIT's code has run for.
    pub(crate) spent: AtomicU64,
    outcome: OnceLock<Result<Built, Diagnostic>>,
}

struct Entry {
    order: Arc<Order>,
    /// When the builder may take it, and why it is wanted, if it is.
    wish: Option<(Instant, &'static str)>,
    has_run: bool,
    is_taken: bool,
}

struct Queue {
    entries: Vec<Entry>,
    has_builder: bool,
    generation: usize,
}

/// The queue forgets the oldest orders of kernels that are gone once it is this long.
const MOST_ORDERS: usize = 2048;

/// The first error of a compiler, for whichever kernel is called next.
static FAILURE: OnceLock<Diagnostic> = OnceLock::new();

fn with_queue<R>(step: impl FnOnce(&mut Queue) -> R) -> R {
    static QUEUE: Mutex<Queue> =
        Mutex::new(Queue { entries: Vec::new(), has_builder: false, generation: 0 });
    fork::undisturbed(|| {
        let mut queue = QUEUE.lock().unwrap_or_else(PoisonError::into_inner);
        if queue.generation != fork::generation() {
            // A forked child has no builder, and wants only what its own calls make worth building.
            (queue.has_builder, queue.generation) = (false, fork::generation());
            queue.entries.iter_mut().for_each(|entry| (entry.wish, entry.is_taken) = (None, false));
        }
        step(&mut queue)
    })
}

impl Order {
    /// Lists a build, without starting it. Kernels with one key share their order.
    pub(crate) fn place(build: Build) -> Arc<Order> {
        with_queue(|queue| {
            let known = queue.entries.iter().find(|entry| entry.order.build.is_same(&build));
            known.map(|entry| entry.order.clone()).unwrap_or_else(|| {
                let (spent, outcome) = Default::default();
                let order = Arc::new(Order { build, spent, outcome });
                let entry =
                    Entry { order: order.clone(), wish: None, has_run: false, is_taken: false };
                if queue.entries.len() >= MOST_ORDERS {
                    let is_orphan = |entry: &Entry| Arc::strong_count(&entry.order) == 1;
                    queue
                        .entries
                        .iter()
                        .position(is_orphan)
                        .map(|oldest| queue.entries.remove(oldest));
                }
                queue.entries.push(entry);
                order
            })
        })
    }

    pub(crate) fn outcome(&self) -> Option<&Result<Built, Diagnostic>> {
        self.outcome.get()
    }

    /// Lets the builder take it after a delay.
    pub(crate) fn want(&self, delay: Duration, reason: &'static str) {
        let wish = (Instant::now() + delay, reason);
        if self
            .change(|entry| entry.wish = Some(entry.wish.map_or(wish, |it| it.min(wish))))
            .is_some()
        {
            start_builder();
        }
    }

    /// Takes back a wish that is not yet due.
    pub(crate) fn withdraw(&self) {
        self.change(|entry| entry.wish.take_if(|(due, _)| *due > Instant::now()));
    }

    /// Notes that the kernel runs, and says whether that is news.
    pub(crate) fn note_run(&self) -> bool {
        self.change(|entry| !std::mem::replace(&mut entry.has_run, true)).unwrap_or(false)
    }

    /// Builds it on this thread. An interrupted build stays in the list.
    pub(crate) fn carry_out(
        &self,
        priority: Priority,
        reason: &'static str,
    ) -> Result<(), Diagnostic> {
        let fetched = catch_unwind(AssertUnwindSafe(|| self.build.fetch(priority, reason)));
        let panicked = |_| Err(Diagnostic::new("E0599", "the build of C++ panicked"));
        let outcome = match fetched.unwrap_or_else(panicked) {
            Err(error) if error.code == interrupt::CODE => return Err(error),
            outcome => outcome,
        };
        with_queue(|queue| {
            if let Some(error) =
                outcome.as_ref().err().filter(|error| error.code.starts_with("E05"))
            {
                FAILURE.get_or_init(|| error.clone());
            }
            self.outcome.set(outcome).ok();
            queue.entries.retain(|entry| !std::ptr::eq(&*entry.order, self));
        });
        Ok(())
    }

    fn change<R>(&self, change: impl FnOnce(&mut Entry) -> R) -> Option<R> {
        with_queue(|queue| {
            queue.entries.iter_mut().find(|it| std::ptr::eq(&*it.order, self)).map(change)
        })
    }
}

/// Warns if a build has failed, since the builder cannot.
pub(crate) fn report_failure() {
    FAILURE.get().inspect(|error| warn_once(error));
}

/// Without a thread to spare, the JIT's code stays.
fn start_builder() {
    if !with_queue(|queue| std::mem::replace(&mut queue.has_builder, true))
        && thread::Builder::new().name("itir-build".into()).spawn(build_all).is_err()
    {
        with_queue(|queue| queue.has_builder = false);
    }
}

fn build_all() {
    loop {
        let next = with_queue(|queue| {
            let open = queue.entries.iter_mut().rev().filter(|entry| !entry.is_taken);
            let mut wanted = open.filter_map(|entry| Some((entry.wish?, entry))).peekable();
            queue.has_builder = wanted.peek().is_some();
            let due = wanted.filter(|((due, _), _)| *due <= Instant::now());
            let hottest = due.max_by_key(|(_, entry)| entry.order.spent.load(Relaxed));
            queue.has_builder.then_some(hottest.map(|((_, reason), entry)| {
                entry.is_taken = true;
                (entry.order.clone(), reason)
            }))
        });
        match next {
            Some(Some((order, reason))) => drop(order.carry_out(Priority::Low, reason)),
            Some(None) => thread::sleep(interrupt::PATIENCE),
            None => return,
        }
    }
}

/// Builds the C++ of each kernel that has run or has been ordered ahead, on all processors, and waits.
/// Their next calls run it. A compiler that fails costs a warning, as at any other time.
///
/// # Errors
///
/// If the wait is [interrupted](crate::interruptible), which ends its compilers, or if a program
/// cannot be lowered.
pub fn finish_builds() -> Result<(), Diagnostic> {
    let orders: Vec<Arc<Order>> = with_queue(|queue| {
        // What the builder is at comes last, and it takes nothing new meanwhile.
        queue.entries.sort_by_key(|entry| entry.is_taken);
        let wanted = queue.entries.iter_mut().filter(|entry| entry.has_run || entry.wish.is_some());
        let take = |entry: &mut Entry| {
            (entry.has_run, entry.wish) = (true, None);
            entry.order.clone()
        };
        wanted.map(take).collect()
    });
    let threads = orders.len().min(thread::available_parallelism().map_or(1, usize::from));
    let priority = if threads > 1 { Priority::Shared } else { Priority::Alone };
    let next = AtomicUsize::new(0);
    interrupt::in_parallel(threads, || {
        let mut own = std::iter::from_fn(|| orders.get(next.fetch_add(1, Relaxed)));
        own.try_for_each(|order| {
            order.carry_out(priority, "because a caller waited for all builds")
        })
    })?;
    orders.iter().try_for_each(|order| order.outcome().map_or(Ok(()), |it| order.build.report(it)))
}
