//! The kernels of one routine for arguments that share memory.
//!
//! ITIR's statements read all before they write, but a routine fuses many of its own into one. So
//! each pattern of overlaps needs another program, and not only another schedule.

use std::sync::{Arc, PoisonError, RwLock};

use indexmap::IndexMap;
use itir::Diagnostic;
use itir::arguments::Alias;
use itir_lowering::routine::{self, Library, Specialisation};
use rustc_hash::FxBuildHasher;

use crate::{Kernel, Options};

#[derive(Debug)]
pub(crate) struct Aliased {
    library: Arc<Library>,
    entry: String,
    specialisation: Specialisation,
    options: Options,
    built: RwLock<IndexMap<Vec<Alias>, Arc<Kernel>, FxBuildHasher>>,
}

impl Aliased {
    pub(crate) fn new(
        library: Arc<Library>,
        entry: &str,
        specialisation: Specialisation,
        options: &Options,
    ) -> Self {
        let (entry, options, built) = (entry.into(), options.clone(), RwLock::default());
        Aliased { library, entry, specialisation, options, built }
    }

    pub(crate) fn kernels(&self) -> Vec<Arc<Kernel>> {
        self.built.read().unwrap_or_else(PoisonError::into_inner).values().cloned().collect()
    }

    pub(crate) fn kernel(&self, aliases: Vec<Alias>) -> Result<Arc<Kernel>, Diagnostic> {
        let known =
            self.built.read().unwrap_or_else(PoisonError::into_inner).get(&aliases).cloned();
        if let Some(kernel) = known {
            return Ok(kernel);
        }
        let mut specialisation = self.specialisation.clone();
        specialisation.aliases.clone_from(&aliases);
        let typed = routine::purify_for(&self.library, &self.entry, &specialisation)
            .and_then(|pure| itir_infer::infer(pure.module))
            .map_err(|mut errors| errors.swap_remove(0))?;
        let kernel = Arc::new(Kernel::new(&typed, typed.entry(None)?, &self.options)?);
        self.built.write().unwrap_or_else(PoisonError::into_inner).insert(aliases, kernel.clone());
        Ok(kernel)
    }
}
