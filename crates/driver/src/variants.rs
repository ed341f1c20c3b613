//! The compiled forms of one program: one for each layout of its arrays.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, PoisonError, RwLock};

use itir::Diagnostic;
use itir::arguments::{Alias, Argument};
pub use itir_lowering::Temporaries;
use itir_lowering::{Inlined, Layout, Target};
use rustc_hash::FxHashMap;

use crate::build::{Build, Recipe};
use crate::process::Priority;
use crate::variant::Variant;
use crate::{Backend, Options, Tier};

#[derive(Debug)]
pub(crate) struct Variants {
    pub(crate) inlined: Arc<Inlined>,
    options: itir_lowering::Options,
    /// A GPU has none.
    pub(crate) tier: Option<Tier>,
    preferred: Layout,
    built: RwLock<FxHashMap<Layout, Arc<Variant>>>,
    /// Whether a variant has been ordered ahead, and no call has come since.
    is_ordered: AtomicBool,
}

impl Variants {
    pub(crate) fn new(inlined: Inlined, options: &Options) -> Result<Self, Diagnostic> {
        let (target, tier) = match options.backend {
            Backend::Cuda => (Target::Cuda, None),
            _ => (Target::Cpu, Some(options.tier.map_or_else(Tier::from_environment, Ok)?)),
        };
        let options = itir_lowering::Options::default()
            .with_target(target)
            .with_machine(options.machine.clone().map_or_else(crate::machine, Ok)?)
            .with_strict_fp(options.strict_fp)
            .with_temporaries(options.temporaries.clone());
        let (preferred, (built, is_ordered)) = (Layout::preferred(&inlined), Default::default());
        Ok(Variants { inlined: inlined.into(), options, tier, preferred, built, is_ordered })
    }

    pub(crate) fn expected(&self, column_major: bool) -> Result<Arc<Variant>, Diagnostic> {
        self.get(self.expected_layout(column_major))
    }

    fn expected_layout(&self, column_major: bool) -> Layout {
        match column_major || self.tier.is_none() {
            true => Layout::column_major(&self.inlined),
            false => self.preferred.clone(),
        }
    }

    /// Starts what can be built without waiting.
    pub(crate) fn order(&self, column_major: bool) -> Result<(), Diagnostic> {
        if self.tier == Some(Tier::Auto) {
            self.expected(column_major)?.order_ahead();
            self.is_ordered.store(true, Relaxed);
        }
        Ok(())
    }

    /// Builds what a first call would wait for, if the cache can pass that on to another process.
    pub(crate) fn fill_cache(&self, column_major: bool) -> Result<(), Diagnostic> {
        let recipe = self.recipe(self.expected_layout(column_major));
        let build = match self.tier {
            Some(Tier::Auto | Tier::Jit) => return Ok(()),
            Some(Tier::Cpp) => Build::for_cpu(recipe)?,
            None => Build::for_cuda(recipe)?,
        };
        if build.can_keep() { build.fetch(Priority::Normal).map(drop) } else { Ok(()) }
    }

    pub(crate) fn fitting(
        &self,
        arguments: &[Argument<'_>],
        aliases: Vec<Alias>,
    ) -> Result<Arc<Variant>, Diagnostic> {
        // From the first call on, the time that calls take decides what is built.
        if self.is_ordered.load(Relaxed) && self.is_ordered.swap(false, Relaxed) {
            let built = self.built.read().unwrap_or_else(PoisonError::into_inner);
            built.values().for_each(|variant| variant.withdraw());
        }
        self.get(self.preferred.fitted(&self.inlined, arguments, aliases))
    }

    fn recipe(&self, layout: Layout) -> Recipe {
        Recipe { program: self.inlined.clone(), options: self.options.clone(), layout }
    }

    /// No lock is held during a build, so other variants stay callable; the cache has its own.
    fn get(&self, layout: Layout) -> Result<Arc<Variant>, Diagnostic> {
        let known = self.built.read().unwrap_or_else(PoisonError::into_inner).get(&layout).cloned();
        if let Some(variant) = known {
            return Ok(variant);
        }
        let variant = Variant::new(self.recipe(layout.clone()), self.tier)?;
        let mut built = self.built.write().unwrap_or_else(PoisonError::into_inner);
        Ok(built.entry(layout).or_insert(variant.into()).clone())
    }
}
