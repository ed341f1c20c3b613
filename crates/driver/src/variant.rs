//! A program's code for one layout of its arrays, and when that changes from one tier to the other.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock, PoisonError, RwLock};
use std::time::{Duration, Instant};

use itir::Diagnostic;

use crate::Tier;
use crate::background::Order;
use crate::build::{Build, Built, Recipe, warn_once};
use crate::native::Native;
use crate::process::Priority;

/// A kernel whose JIT code has run for this long is worth a compiler.
const HOT: Duration = Duration::from_millis(50);
/// A kernel that is compiled ahead is built after this long, unless it is called first. A frontend
/// that compiles on demand calls at once.
const AHEAD: Duration = Duration::from_secs(1);
/// If this many processes have run a kernel and ended without its C++, it is built before its call.
const MOST_RUNS: u64 = 3;
/// A process starts no such build once it has waited this long for them.
const MOST_WAIT: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub(crate) struct Variant {
    recipe: Recipe,
    /// C++ or CUDA, which stays once it is there.
    fast: OnceLock<Native>,
    /// The JIT's code, until then.
    quick: RwLock<Option<Native>>,
    /// The build that would bring the fast code.
    order: Option<Arc<Order>>,
    has_run: AtomicBool,
}

impl Variant {
    /// Waits for a compiler unless the JIT can stand in for it. A GPU has no tier.
    pub(crate) fn new(recipe: Recipe, tier: Option<Tier>) -> Result<Self, Diagnostic> {
        let (fast, quick, has_run) = Default::default();
        let mut variant = Variant { recipe: recipe.clone(), fast, quick, order: None, has_run };
        let build = match tier {
            Some(Tier::Jit) => return Ok(variant),
            Some(_) => Build::for_cpu(recipe)?,
            None => Build::for_cuda(recipe)?,
        };
        let built = match tier {
            Some(Tier::Auto) => build.best_cached(),
            _ => Some(build.fetch(Priority::Normal)?),
        };
        match (built, build.absence()) {
            (Some(built), _) => {
                variant.fast = built.native.clone().map_or_else(OnceLock::new, OnceLock::from);
                build.report(&Ok(built))?;
            }
            (None, Some(error)) => warn_once(error),
            (None, None) => variant.order = Some(Order::place(build)),
        }
        Ok(variant)
    }

    /// The fastest code that there is without a compiler.
    pub(crate) fn code(&self) -> Result<Native, Diagnostic> {
        if let Some(fast) = self.fast.get() {
            return Ok(fast.clone());
        }
        if let Some((order, outcome)) = self.order.as_ref().and_then(|it| Some((it, it.outcome()?)))
        {
            order.build.report(outcome)?;
            if let Ok(Built { native: Some(fast), .. }) = outcome {
                // The JIT's code is freed when its last call ends.
                *self.quick.write().unwrap_or_else(PoisonError::into_inner) = None;
                return Ok(self.fast.get_or_init(|| fast.clone()).clone());
            }
        }
        let known = self.quick.read().unwrap_or_else(PoisonError::into_inner).clone();
        known.map(Ok).unwrap_or_else(|| {
            let quick = self.recipe.jit()?;
            *self.quick.write().unwrap_or_else(PoisonError::into_inner) = Some(quick.clone());
            Ok(quick)
        })
    }

    /// Waits for the C++, if there can be any.
    pub(crate) fn finish(&self) -> Result<(), Diagnostic> {
        self.pending().map_or(Ok(()), |order| order.carry_out(Priority::Normal))?;
        self.code().map(drop)
    }

    /// Has the C++ built soon, without waiting for it.
    pub(crate) fn order_ahead(&self) {
        self.pending().inspect(|order| order.want(AHEAD));
    }

    /// Undoes that, if the build is not yet due.
    pub(crate) fn withdraw(&self) {
        self.pending().inspect(|order| order.withdraw());
    }

    /// Makes a call with the best code, and orders better code once the calls are worth it. Returns
    /// the time of the call alone.
    pub(crate) fn run(
        &self,
        call: impl FnOnce(&Native) -> Result<(), Diagnostic>,
    ) -> Result<Duration, Diagnostic> {
        let call = |code: &Native| {
            let start = Instant::now();
            call(code).map(|()| start.elapsed())
        };
        if let Some(fast) = self.fast.get() {
            return call(fast);
        }
        let Some(order) = self.pending() else { return call(&self.code()?) };
        let is_first = !self.has_run.swap(true, Relaxed) && order.note_run();
        if is_first {
            catch_up(order)?;
        }
        let code = self.code()?;
        // A first call may be the only one, and long enough to leave C++ for the next process.
        is_first.then(|| order.want(HOT));
        let time = call(&code);
        is_first.then(|| order.withdraw());
        let time = time?;
        let (took, hot) = (time.as_nanos() as u64, HOT.as_nanos() as u64);
        let before = order.spent.fetch_add(took, Relaxed);
        // The wish is renewed now and then, for the sake of a forked child.
        if before / hot != (before + took) / hot {
            order.want(Duration::ZERO);
        }
        Ok(time)
    }

    fn pending(&self) -> Option<&Order> {
        self.order.as_deref().filter(|order| order.outcome().is_none())
    }
}

/// Sees to the C++ of a script that is run again and again, but always ends before a build would.
fn catch_up(order: &Order) -> Result<(), Diagnostic> {
    static WAITED: AtomicU64 = AtomicU64::new(0);
    if order.build.count_run() < MOST_RUNS {
        return Ok(());
    }
    if Duration::from_nanos(WAITED.load(Relaxed)) >= MOST_WAIT {
        order.want(Duration::ZERO);
        return Ok(());
    }
    let start = Instant::now();
    order.carry_out(Priority::Normal)?;
    WAITED.fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
    Ok(())
}
