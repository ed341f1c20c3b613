//! The compiled forms of one program: one for each layout of its arrays.

use std::sync::{PoisonError, RwLock};

use itir::Diagnostic;
use itir::arguments::Argument;
pub use itir_lowering::Temporaries;
use itir_lowering::{Inlined, Layout};
use rustc_hash::FxHashMap;

use crate::Options;
use crate::native::Native;

#[derive(Debug)]
pub(crate) struct Variants {
    inlined: Inlined,
    options: itir_lowering::Options,
    built: RwLock<FxHashMap<Layout, Native>>,
}

impl Variants {
    pub(crate) fn new(inlined: Inlined, options: &Options) -> Self {
        let options = itir_lowering::Options::default()
            .with_strict_fp(options.strict_fp)
            .with_temporaries(options.temporaries.clone());
        Variants { inlined, options, built: RwLock::default() }
    }

    pub(crate) fn preferred(&self) -> Result<Native, Diagnostic> {
        self.get(Layout::preferred(&self.inlined))
    }

    pub(crate) fn fitting(&self, arguments: &[Argument<'_>]) -> Result<Native, Diagnostic> {
        self.get(Layout::of(&self.inlined, arguments))
    }

    /// No lock is held during a build, so other variants stay callable; the cache has its own.
    fn get(&self, layout: Layout) -> Result<Native, Diagnostic> {
        let known = self.built.read().unwrap_or_else(PoisonError::into_inner).get(&layout).copied();
        if let Some(native) = known {
            return Ok(native);
        }
        let schedule = itir_lowering::lower(&self.inlined, &self.options, &layout)?;
        let native = Native::build(
            &itir_codegen_cpp::entry_name(&schedule),
            &itir_codegen_cpp::source(&schedule),
            &itir_codegen_cpp::flags(&schedule),
        )?;
        self.built.write().unwrap_or_else(PoisonError::into_inner).insert(layout, native);
        Ok(native)
    }
}
