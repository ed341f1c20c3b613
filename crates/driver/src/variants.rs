//! The compiled forms of one program: one for each layout of its arrays.

use std::sync::{PoisonError, RwLock};

use itir::Diagnostic;
use itir::arguments::{Alias, Argument};
pub use itir_lowering::Temporaries;
use itir_lowering::{Inlined, Layout, Target};
use rustc_hash::FxHashMap;

use crate::native::{Native, Recipe};
use crate::{Backend, Options};

#[derive(Debug)]
pub(crate) struct Variants {
    pub(crate) inlined: Inlined,
    options: itir_lowering::Options,
    pub(crate) cuda: bool,
    preferred: Layout,
    built: RwLock<FxHashMap<Layout, Native>>,
}

impl Variants {
    pub(crate) fn new(inlined: Inlined, options: &Options) -> Result<Self, Diagnostic> {
        let cuda = options.backend == Backend::Cuda;
        let options = itir_lowering::Options::default()
            .with_target(if cuda { Target::Cuda } else { Target::Cpu })
            .with_machine(options.machine.clone().map_or_else(crate::machine, Ok)?)
            .with_strict_fp(options.strict_fp)
            .with_temporaries(options.temporaries.clone());
        let preferred = Layout::preferred(&inlined);
        Ok(Variants { inlined, options, cuda, preferred, built: RwLock::default() })
    }

    pub(crate) fn expected(&self, column_major: bool) -> Result<Native, Diagnostic> {
        let layout =
            if column_major || self.cuda { Layout::column_major } else { Layout::preferred };
        self.get(layout(&self.inlined))
    }

    pub(crate) fn fitting(
        &self,
        arguments: &[Argument<'_>],
        aliases: Vec<Alias>,
    ) -> Result<Native, Diagnostic> {
        self.get(self.preferred.fitted(&self.inlined, arguments, aliases))
    }

    /// No lock is held during a build, so other variants stay callable; the cache has its own.
    fn get(&self, layout: Layout) -> Result<Native, Diagnostic> {
        let known = self.built.read().unwrap_or_else(PoisonError::into_inner).get(&layout).copied();
        if let Some(native) = known {
            return Ok(native);
        }
        let recipe = Recipe { program: &self.inlined, options: &self.options, layout: &layout };
        let native = if self.cuda { Native::for_cuda(recipe)? } else { Native::for_cpu(recipe)? };
        self.built.write().unwrap_or_else(PoisonError::into_inner).insert(layout, native);
        Ok(native)
    }
}
