//! Trial expansions, with which the routines of a library are checked before any has arguments.

use std::rc::Rc;

use itir::{Diagnostic, Name, limits};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Expander;
use super::guesses::Guesses;
use crate::flat::Flat;
use crate::{Library, Report, Routine, Type};

/// What the expansions of one library share, which includes one limit on their total size.
pub(crate) struct Trials<'a> {
    library: &'a Library,
    fuel: usize,
    targets: FxHashMap<Name, Rc<FxHashMap<Name, usize>>>,
    called: FxHashSet<Name>,
}

/// The outcome of one trial.
pub(crate) struct Expansion {
    pub(crate) report: Report,
    pub(crate) errors: Vec<Diagnostic>,
    /// The guesses that it was given, with the constraints that its errors put on them.
    pub(crate) guesses: Guesses,
    pub(crate) flat: Flat,
}

impl<'a> Trials<'a> {
    pub(crate) fn new(library: &'a Library) -> Self {
        let (targets, called) = Default::default();
        Trials { library, fuel: limits::NODES, targets, called }
    }

    /// Whether the expansions so far are within the limit on their size.
    pub(crate) fn has_fuel(&self) -> bool {
        self.fuel > 0
    }

    /// Starts to count towards the limit anew, unless it has been reached.
    pub(crate) fn refuel(&mut self) {
        if self.has_fuel() {
            self.fuel = limits::NODES;
        }
    }

    /// Whether any expansion so far has called this routine.
    pub(crate) fn is_called(&self, routine: &Routine) -> bool {
        self.called.contains(&routine.name)
    }

    /// Expands a routine for the `given` arguments, or without them for the guessed ones.
    pub(crate) fn expand(
        &mut self,
        routine: &Routine,
        given: Option<&[Option<Type>]>,
        guesses: Guesses,
    ) -> Expansion {
        let (targets, fuel) = (std::mem::take(&mut self.targets), self.fuel);
        let mut expander =
            Expander { fuel, targets, guesses, ..Expander::new(self.library, routine) };
        let report = expander.describe(routine, given);
        let Expander { fuel, targets, called, errors, guesses, flat, .. } = expander;
        (self.fuel, self.targets) = (fuel, targets);
        self.called.extend(called);
        Expansion { report, errors, guesses, flat }
    }
}
