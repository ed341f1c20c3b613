//! A program's code for one layout of its arrays, and when that changes from one tier to the other.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock, PoisonError, RwLock};
use std::time::{Duration, Instant};

use itir::Diagnostic;

use crate::background::{Order, report_failure};
use crate::build::{Build, Built, Recipe, warn_once};
use crate::native::{Native, Watcher};
use crate::process::Priority;
use crate::profile::{self, Observer, Passes};
use crate::{Listing, Tier};

/// A kernel whose JIT code has run for this long is worth a compiler.
const HOT: Duration = Duration::from_millis(50);
const IS_HOT: &str = "because its calls have taken 50 ms";
/// A kernel that is compiled ahead is built after this long, unless it is called first. A frontend
/// that compiles on demand calls at once.
const AHEAD: Duration = Duration::from_secs(1);
/// If this many processes have run a kernel and ended without its C++, it is built before its call.
const MOST_RUNS: u64 = 3;
/// A process starts no such build once it has waited this long for them.
const MOST_WAIT: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub(crate) struct Variant {
    pub(crate) recipe: Recipe,
    /// Why it is needed, for the log.
    reason: &'static str,
    /// C++ or CUDA, which stays once it is there.
    fast: OnceLock<Native>,
    /// The JIT's code, until then.
    quick: RwLock<Option<Native>>,
    /// The build that would bring the fast code.
    order: Option<Arc<Order>>,
    has_run: AtomicBool,
    /// What a profile and a queue need to know of the fast code and of the JIT's.
    passes: [OnceLock<Arc<Passes>>; 2],
}

impl Variant {
    /// Waits for a compiler unless the JIT can stand in for it. A GPU has no tier.
    pub(crate) fn new(
        recipe: Recipe,
        tier: Option<Tier>,
        reason: &'static str,
    ) -> Result<Self, Diagnostic> {
        let (fast, quick, has_run, passes) = Default::default();
        let mut variant =
            Variant { recipe: recipe.clone(), reason, fast, quick, order: None, has_run, passes };
        let build = match tier {
            Some(Tier::Jit) => return Ok(variant),
            Some(_) => Build::for_cpu(recipe)?,
            None => Build::for_cuda(recipe)?,
        };
        let built = match tier {
            Some(Tier::Auto) => build.best_cached(),
            _ => Some(build.fetch(Priority::Alone, reason)?),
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
                let fast = self.fast.get_or_init(|| fast.clone());
                // The JIT's code is freed when its last call ends.
                *self.quick.write().unwrap_or_else(PoisonError::into_inner) = None;
                return Ok(fast.clone());
            }
        }
        let known = self.quick.read().unwrap_or_else(PoisonError::into_inner).clone();
        known.map(Ok).unwrap_or_else(|| {
            let quick = self.recipe.jit(self.reason)?;
            let mut own = self.quick.write().unwrap_or_else(PoisonError::into_inner);
            *own = self.fast.get().is_none().then(|| quick.clone());
            Ok(quick)
        })
    }

    /// Waits for the C++, if there can be any.
    pub(crate) fn finish(&self) -> Result<(), Diagnostic> {
        self.pending().map_or(Ok(()), |order| order.carry_out(Priority::Alone, self.reason))?;
        self.code().map(drop)
    }

    /// Has the C++ built soon, without waiting for it.
    pub(crate) fn order_ahead(&self) {
        self.pending().inspect(|order| order.want(AHEAD, self.reason));
    }

    /// Undoes that, if the build is not yet due.
    pub(crate) fn withdraw(&self) {
        self.pending().inspect(|order| order.withdraw());
    }

    /// Makes a call, and returns its time without that of any build.
    pub(crate) fn run(
        &self,
        call: impl FnOnce(&Native, Watcher<'_, '_>) -> Result<(), Diagnostic>,
    ) -> Result<Duration, Diagnostic> {
        self.with_best_code(|code| {
            let is_observed = profile::is_on() && !matches!(code, Native::Cuda(_));
            let passes = is_observed.then(|| self.passes(code)).transpose()?;
            let mut observer = passes.map(|passes| Observer::new(passes));
            let start = Instant::now();
            call(code, observer.as_mut().map_or(Watcher::None, Watcher::Profile))?;
            let time = start.elapsed();
            observer.inspect(|it| it.record(self.recipe.name(), code.tier()));
            Ok(time)
        })
    }

    /// Gives `call` the best code, and counts the time that it returns.
    pub(crate) fn with_best_code(
        &self,
        call: impl FnOnce(&Native) -> Result<Duration, Diagnostic>,
    ) -> Result<Duration, Diagnostic> {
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
        is_first.then(|| order.want(HOT, IS_HOT));
        let time = call(&code);
        is_first.then(|| order.withdraw());
        time.inspect(|&time| self.charge(time))
    }

    /// Counts the time of a call, and orders better code once the calls are worth it.
    pub(crate) fn charge(&self, time: Duration) {
        let Some(order) = self.order.as_ref().filter(|_| self.fast.get().is_none()) else { return };
        let (took, hot) = (time.as_nanos() as u64, HOT.as_nanos() as u64);
        let before = order.spent.fetch_add(took, Relaxed);
        // The wish is renewed now and then, for the sake of a forked child.
        if before / hot != (before + took) / hot && order.outcome().is_none() {
            order.want(Duration::ZERO, IS_HOT);
        }
        report_failure();
    }

    pub(crate) fn passes(&self, code: &Native) -> Result<&Arc<Passes>, Diagnostic> {
        let is_jit = matches!(code, Native::Jit(_));
        let passes = &self.passes[usize::from(is_jit)];
        passes.get().map(Ok).unwrap_or_else(|| {
            let schedule = self.recipe.lower(is_jit)?;
            Ok(passes.get_or_init(|| Passes::of(&schedule).into()))
        })
    }

    pub(crate) fn listing(&self, itir: String) -> Result<Listing, Diagnostic> {
        let code = self.code()?;
        let own = self.recipe.lower(matches!(code, Native::Jit(_)))?;
        let (explanation, lir) = (own.explain().to_string(), own.lir().to_string());
        let cpp = itir_codegen_cpp::source(&self.recipe.lower(false)?);
        Ok(Listing { tier: code.tier(), itir, explanation, lir, cpp })
    }

    fn pending(&self) -> Option<&Order> {
        self.order.as_deref().filter(|order| order.outcome().is_none())
    }
}

/// Sees to the C++ of a script that is run again and again, but always ends before a build would.
fn catch_up(order: &Order) -> Result<(), Diagnostic> {
    static WAITED: AtomicU64 = AtomicU64::new(0);
    let reason = "because earlier processes have run it too";
    if order.build.count_run() < MOST_RUNS {
        return Ok(());
    }
    if Duration::from_nanos(WAITED.load(Relaxed)) >= MOST_WAIT {
        order.want(Duration::ZERO, reason);
        return Ok(());
    }
    let start = Instant::now();
    order.carry_out(Priority::Alone, reason)?;
    WAITED.fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
    Ok(())
}
