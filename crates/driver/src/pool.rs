//! The threads that run kernels in this process.
//!
//! Each calling thread has its own team of workers, as under OpenMP. Unlike OpenMP's, a team is
//! rebuilt after `fork`, and does without a worker that cannot be started. The caller takes back any
//! share that its worker has not begun, so a worker that sleeps or has no core holds nothing up.

use std::cell::Cell;
use std::ffi::c_void;
use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicI32, AtomicPtr, AtomicU8};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use itir_runtime::abi::Work;

use crate::fork;

/// How long a worker stays awake for its next share. Waking it takes tens of microseconds.
const WAKEFULNESS: Duration = Duration::from_millis(2);
/// A waiting thread spins this often before it lets others have its core.
const SPINS: u32 = 400;
const MOST_THREADS: usize = 4096;
/// Scans keep their state on the stack.
const STACK_BYTES: usize = 8 << 20;

/// How many threads a call may use; zero until that is known.
static THREADS: AtomicI32 = AtomicI32::new(0);

/// `OMP_NUM_THREADS`, or else the processors that this process may use.
pub(crate) fn threads() -> i32 {
    if THREADS.load(Relaxed) == 0 {
        let stated = std::env::var("OMP_NUM_THREADS").unwrap_or_default();
        let outermost = stated.split(',').next().and_then(|number| number.trim().parse().ok());
        let available = || thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN);
        set_threads(outermost.unwrap_or_else(available));
    }
    THREADS.load(Relaxed)
}

/// Sets how many threads each later call may use, in the place of `OMP_NUM_THREADS`.
pub fn set_threads(count: NonZero<usize>) {
    THREADS.store(count.get().min(MOST_THREADS) as i32, Relaxed);
}

/// The share that does no work, and only asks whether the call has been interrupted.
const POLL: i32 = -1;

/// Calls `work` for each share, and returns when all have ended. Only the calling thread can see an
/// interrupt, so it polls while it waits.
///
/// # Safety
///
/// `work` may be called with `data` and each number from [`POLL`] up to `shares`, from any threads at once.
pub(crate) unsafe extern "C" fn share_out(work: Work, data: *mut c_void, shares: i32) {
    thread_local! {
        static TEAM: Cell<Option<Team>> = const { Cell::new(None) };
    }
    // While it is taken out, a call from a signal handler gets a team of its own.
    let mut team =
        TEAM.try_with(Cell::take).ok().flatten().filter(Team::is_alive).unwrap_or_else(Team::new);
    team.grow(shares as usize - 1);
    let job = Job { work, data };
    let workers = &team.workers[..team.workers.len().min(shares as usize - 1)];
    for (desk, thread) in workers {
        desk.job.store(std::ptr::from_ref(&job).cast_mut(), Relaxed);
        desk.state.store(POSTED, Release);
        thread.unpark();
    }
    // SAFETY: the caller vouches for each share, and a share is either taken back or left to its worker.
    let run = |share: usize| unsafe { work(data, share as i32) };
    [0].into_iter().chain(workers.len() + 1..shares as usize).for_each(run);
    for (share, (desk, _)) in (1..).zip(workers) {
        if desk.change(POSTED, IDLE) {
            run(share);
        }
    }
    for (desk, _) in workers {
        let mut waits = 0_u32;
        while desk.state.load(Acquire) != IDLE {
            pause(waits);
            waits = waits.saturating_add(1);
            if waits > SPINS {
                // SAFETY: the caller vouches for this share too.
                unsafe { work(data, POLL) };
            }
        }
    }
    TEAM.try_with(|own| own.set(Some(team))).ok();
}

struct Job {
    work: Work,
    data: *mut c_void,
}

const IDLE: u8 = 0;
const POSTED: u8 = 1;
const RUNNING: u8 = 2;
const DISMISSED: u8 = 3;

/// Where a worker gets its shares. Each lies in cache lines of its own.
#[derive(Default)]
#[repr(align(128))]
struct Desk {
    state: AtomicU8,
    job: AtomicPtr<Job>,
}

impl Desk {
    fn change(&self, from: u8, to: u8) -> bool {
        self.state.compare_exchange(from, to, AcqRel, Relaxed).is_ok()
    }

    fn serve(&self, share: i32) {
        let (mut waits, mut since) = (0, Instant::now());
        loop {
            match self.state.load(Relaxed) {
                DISMISSED => return,
                POSTED if self.change(POSTED, RUNNING) => {
                    // SAFETY: the job outlives the state `RUNNING`, and its owner vouches for the call.
                    unsafe {
                        let Job { work, data } = *self.job.load(Relaxed);
                        work(data, share);
                    }
                    self.state.store(IDLE, Release);
                    (waits, since) = (0, Instant::now());
                }
                _ if waits > SPINS && since.elapsed() > WAKEFULNESS => {
                    thread::park();
                    (waits, since) = (0, Instant::now());
                }
                _ => {
                    pause(waits);
                    waits += 1;
                }
            }
        }
    }
}

fn pause(waits: u32) {
    if waits < SPINS { std::hint::spin_loop() } else { thread::yield_now() }
}

struct Team {
    workers: Vec<(Arc<Desk>, Thread)>,
    generation: usize,
}

impl Team {
    fn new() -> Team {
        Team { workers: Vec::new(), generation: fork::generation() }
    }

    /// A forked child has none of its parent's threads.
    fn is_alive(&self) -> bool {
        self.generation == fork::generation()
    }

    fn grow(&mut self, workers: usize) {
        while self.workers.len() < workers {
            let (desk, share) = (Arc::<Desk>::default(), self.workers.len() as i32 + 1);
            let (own, builder) = (desk.clone(), thread::Builder::new().name("itir".into()));
            let Ok(worker) = builder.stack_size(STACK_BYTES).spawn(move || own.serve(share)) else {
                return;
            };
            self.workers.push((desk, worker.thread().clone()));
        }
    }
}

impl Drop for Team {
    fn drop(&mut self) {
        for (desk, thread) in self.workers.iter().filter(|_| self.is_alive()) {
            desk.state.store(DISMISSED, Release);
            thread.unpark();
        }
    }
}
