//! Builds C++ behind the JIT's code, for the kernels that take most time first.
//!
//! A builder is a detached thread that lives while there is work. It never logs and never waits for a
//! caller, and its compilers end with the process, so nothing has to wait for it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use itir::Diagnostic;

use crate::build::{Build, Built};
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
    /// When a builder may take it, if it is wanted at all.
    due: Option<Instant>,
    has_run: bool,
    is_taken: bool,
}

struct Queue {
    entries: Vec<Entry>,
    builders: usize,
    /// Whether a caller waits, so that builds need not yield to it.
    is_awaited: bool,
    generation: usize,
}

fn with_queue<R>(step: impl FnOnce(&mut Queue) -> R) -> R {
    static QUEUE: Mutex<Queue> =
        Mutex::new(Queue { entries: Vec::new(), builders: 0, is_awaited: false, generation: 0 });
    fork::undisturbed(|| {
        let mut queue = QUEUE.lock().unwrap_or_else(PoisonError::into_inner);
        if queue.generation != fork::generation() {
            // A forked child has no builders, and wants only what it finds hot itself.
            (queue.builders, queue.is_awaited, queue.generation) = (0, false, fork::generation());
            queue.entries.iter_mut().for_each(|entry| (entry.due, entry.is_taken) = (None, false));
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
                    Entry { order: order.clone(), due: None, has_run: false, is_taken: false };
                queue.entries.push(entry);
                order
            })
        })
    }

    pub(crate) fn outcome(&self) -> Option<&Result<Built, Diagnostic>> {
        self.outcome.get()
    }

    /// Lets a builder take it after a delay.
    pub(crate) fn want(&self, delay: Duration) {
        let due = Instant::now() + delay;
        if self.change(|entry| entry.due = Some(entry.due.map_or(due, |it| it.min(due)))).is_some()
        {
            hire(1);
        }
    }

    /// Takes back a wish that is not yet due.
    pub(crate) fn withdraw(&self) {
        self.change(|entry| entry.due = entry.due.filter(|&due| due <= Instant::now()));
    }

    /// Notes that the kernel runs, and says whether that is news.
    pub(crate) fn note_run(&self) -> bool {
        self.change(|entry| !std::mem::replace(&mut entry.has_run, true)).unwrap_or(false)
    }

    /// Builds it on this thread. An interrupted build stays in the list.
    pub(crate) fn carry_out(&self, priority: Priority) -> Result<(), Diagnostic> {
        let fetched = catch_unwind(AssertUnwindSafe(|| self.build.fetch(priority)));
        let panicked = |_| Err(Diagnostic::new("E0599", "the build of C++ panicked"));
        let outcome = match fetched.unwrap_or_else(panicked) {
            Err(error) if error.code == interrupt::CODE => return Err(error),
            outcome => outcome,
        };
        with_queue(|queue| {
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

/// Starts builders until there are this many. Without a thread to spare, the JIT's code stays.
fn hire(count: usize) {
    let missing = with_queue(|queue| {
        let missing = count.saturating_sub(queue.builders);
        queue.builders += missing;
        missing
    });
    for _ in 0..missing {
        if thread::Builder::new().name("itir-build".into()).spawn(build_all).is_err() {
            with_queue(|queue| queue.builders -= 1);
        }
    }
}

fn build_all() {
    loop {
        let next = with_queue(|queue| {
            let is_open = |entry: &&mut Entry| entry.due.is_some() && !entry.is_taken;
            let mut open = queue.entries.iter_mut().rev().filter(is_open).peekable();
            if open.peek().is_none() {
                queue.builders -= 1;
                return None;
            }
            let due = open.filter(|entry| entry.due <= Some(Instant::now()));
            let hottest = due.max_by_key(|entry| entry.order.spent.load(Relaxed));
            let priority = if queue.is_awaited { Priority::Normal } else { Priority::Low };
            Some(hottest.map(|entry| {
                entry.is_taken = true;
                (entry.order.clone(), priority)
            }))
        });
        match next {
            Some(Some((order, priority))) => drop(order.carry_out(priority)),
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
/// If the wait is [interrupted](crate::interruptible), or a program cannot be lowered.
pub fn finish_builds() -> Result<(), Diagnostic> {
    let orders: Vec<Arc<Order>> = with_queue(|queue| {
        queue.is_awaited = true;
        let wanted = queue.entries.iter_mut().filter(|entry| entry.has_run || entry.due.is_some());
        let hasten = |entry: &mut Entry| {
            entry.due = Some(Instant::now());
            entry.order.clone()
        };
        wanted.map(hasten).collect()
    });
    hire(orders.len().min(thread::available_parallelism().map_or(1, usize::from)));
    let waited = orders.iter().try_for_each(|order| {
        while order.outcome().is_none() {
            match with_queue(|queue| queue.builders) {
                0 => order.carry_out(Priority::Normal)?,
                _ => thread::sleep(interrupt::PATIENCE / 10),
            }
            interrupt::check()?;
        }
        order.outcome().into_iter().try_for_each(|outcome| order.build.report(outcome))
    });
    with_queue(|queue| queue.is_awaited = false);
    waited
}
