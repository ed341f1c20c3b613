//! The compiled forms of one program: one for each layout of its arrays.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use indexmap::IndexMap;
use itir::Diagnostic;
use itir::arguments::{Alias, Argument};
pub use itir_lowering::Temporaries;
use itir_lowering::{Inlined, Layout, Target};
use rustc_hash::FxBuildHasher;

use crate::build::{Build, Built, Recipe};
use crate::process::Priority;
use crate::variant::Variant;
use crate::{Backend, Options, Tier};

// Why a variant is needed, as the log says it.
const AHEAD: &str = "for the expected arrays";
const FIRST_CALL: &str = "for a first call";
const OTHER_LAYOUT: &str = "for arrays that lie otherwise in memory";
const OVERLAPS: &str = "for arguments that share memory";

#[derive(Debug)]
pub(crate) struct Variants {
    pub(crate) inlined: Arc<Inlined>,
    options: itir_lowering::Options,
    /// A GPU has none.
    pub(crate) tier: Option<Tier>,
    preferred: Layout,
    /// The layout that is compiled ahead, if a frontend has foreseen one.
    pub(crate) foreseen: OnceLock<Layout>,
    built: RwLock<IndexMap<Layout, Arc<Variant>, FxBuildHasher>>,
    /// Whether a variant has been ordered ahead, and no call has come since.
    is_ordered: AtomicBool,
}

impl Variants {
    pub(crate) fn new(inlined: Inlined, options: &Options) -> Result<Self, Diagnostic> {
        let (target, tier) = match options.backend {
            Backend::Cuda => (Target::Cuda, None),
            _ => (Target::Cpu, Some(options.tier.map_or_else(Tier::from_environment, Ok)?)),
        };
        let mut machine = options.machine.clone().map_or_else(crate::machine, Ok)?;
        if !cfg!(target_arch = "x86_64") {
            machine.vector_bits = machine.vector_bits.min(128);
        }
        let options = itir_lowering::Options::default()
            .with_target(target)
            .with_machine(machine)
            .with_strict_fp(options.strict_fp)
            .with_temporaries(options.temporaries.clone());
        let (preferred, (foreseen, built, is_ordered)) =
            (Layout::preferred(&inlined), Default::default());
        Ok(Variants {
            inlined: inlined.into(),
            options,
            tier,
            preferred,
            foreseen,
            built,
            is_ordered,
        })
    }

    pub(crate) fn expected(&self) -> Result<Arc<Variant>, Diagnostic> {
        self.get(self.expected_layout(), AHEAD)
    }

    fn expected_layout(&self) -> Layout {
        self.foreseen.get().cloned().unwrap_or_else(|| match self.tier {
            Some(_) => self.preferred.clone(),
            None => Layout::column_major(&self.inlined),
        })
    }

    /// Starts what can be built without waiting.
    pub(crate) fn order(&self) -> Result<(), Diagnostic> {
        if self.tier == Some(Tier::Auto) {
            self.expected()?.order_ahead();
            self.is_ordered.store(true, Relaxed);
        }
        Ok(())
    }

    /// The build that a first call would wait for.
    fn awaited(&self) -> Result<Option<Build>, Diagnostic> {
        let recipe = self.recipe(self.expected_layout());
        match self.tier {
            Some(Tier::Auto | Tier::Jit) => Ok(None),
            Some(Tier::Cpp) => Build::for_cpu(recipe).map(Some),
            None => Build::for_cuda(recipe).map(Some),
        }
    }

    /// Does that build, if the cache can pass it on to another process.
    pub(crate) fn fill_cache(&self) -> Result<(), Diagnostic> {
        let Some(build) = self.awaited()?.filter(Build::can_keep) else { return Ok(()) };
        Some(build.fetch(Priority::Alone, AHEAD)?)
            .filter(Built::is_new)
            .map_or(Ok(()), |new| build.report(&Ok(new)))
    }

    /// Whether a first call would have to wait for a compiler.
    pub(crate) fn lacks_library(&self) -> Result<bool, Diagnostic> {
        Ok(self.awaited()?.is_some_and(|build| build.best_cached().is_none()))
    }

    pub(crate) fn fitting(
        &self,
        arguments: &[Argument<'_>],
        aliases: Vec<Alias>,
    ) -> Result<Arc<Variant>, Diagnostic> {
        // From the first call on, the time that calls take decides what is built.
        if self.is_ordered.load(Relaxed) && self.is_ordered.swap(false, Relaxed) {
            self.all().iter().for_each(|variant| variant.withdraw());
        }
        let fitted = self.preferred.fitted(&self.inlined, arguments, aliases);
        if let Some(variant) = self.known(&fitted) {
            return Ok(variant);
        }
        let Some(foreseen) = self.foreseen.get() else {
            let reason = if self.all().is_empty() { FIRST_CALL } else { OTHER_LAYOUT };
            return self.get(fitted, reason);
        };
        match foreseen.in_place_of(&fitted, arguments) {
            None => self.get(fitted, OTHER_LAYOUT),
            Some(layout) if !layout.has_overlaps() => self.get(layout, FIRST_CALL),
            Some(layout) => {
                self.known(&layout).map(Ok).unwrap_or_else(|| self.overlapping(layout, foreseen))
            }
        }
    }

    /// Many overlaps, such as an output that is also an input at the same point, change no code.
    fn overlapping(&self, layout: Layout, apart: &Layout) -> Result<Arc<Variant>, Diagnostic> {
        if self.tier.is_some()
            && self.recipe(apart.clone()).has_the_code_of(&self.recipe(layout.clone()))
        {
            return Ok(self.keep(layout, self.get(apart.clone(), FIRST_CALL)?));
        }
        self.get(layout, OVERLAPS)
    }

    /// Each variant so far, once.
    pub(crate) fn all(&self) -> Vec<Arc<Variant>> {
        let built = self.built.read().unwrap_or_else(PoisonError::into_inner);
        let own = built.iter().filter(|(layout, variant)| variant.recipe.layout == **layout);
        own.map(|(_, variant)| variant.clone()).collect()
    }

    fn recipe(&self, layout: Layout) -> Recipe {
        Recipe { program: self.inlined.clone(), options: self.options.clone(), layout }
    }

    fn known(&self, layout: &Layout) -> Option<Arc<Variant>> {
        self.built.read().unwrap_or_else(PoisonError::into_inner).get(layout).cloned()
    }

    fn keep(&self, layout: Layout, variant: Arc<Variant>) -> Arc<Variant> {
        self.built
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(layout)
            .or_insert(variant)
            .clone()
    }

    /// No lock is held during a build, so other variants stay callable; the cache has its own.
    fn get(&self, layout: Layout, reason: &'static str) -> Result<Arc<Variant>, Diagnostic> {
        self.known(&layout).map(Ok).unwrap_or_else(|| {
            let variant = Variant::new(self.recipe(layout.clone()), self.tier, reason)?;
            Ok(self.keep(layout, variant.into()))
        })
    }
}
