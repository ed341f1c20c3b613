//! Checks the routines of a library before any of them has arguments.

use std::rc::Rc;

use indexmap::IndexSet;
use itir::{Diagnostic, Name, limits};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Expander;
use super::guesses::Guesses;
use crate::flat::Flat;
use crate::{Kind, Library, Report, Routine, Type, execute, extent};

/// Reports the types of each routine, or whatever is wrong for all arguments.
pub(crate) fn definitions(library: &Library) -> Result<Vec<Report>, Vec<Diagnostic>> {
    let (targets, called) = Default::default();
    let mut checker = Checker { library, fuel: limits::NODES, targets, called };
    let mut generic = Vec::new();
    for routine in library.routines() {
        generic
            .extend((checker.fuel > 0).then(|| checker.expand(routine, None, Guesses::default())));
    }
    // A fault in a routine shows in its own check and again in each caller's.
    let mut seen = IndexSet::new();
    let mut errors = Vec::from_iter(generic.iter().flat_map(|one| one.errors.clone()));
    errors.retain(|error| seen.insert((error.message.clone(), error.span())));
    let mut places = FxHashSet::from_iter(errors.iter().map(|error| (error.code, error.span())));
    let mut is_new =
        |one: &Diagnostic| places.insert((one.code, one.span())) || one.span().is_none();

    let mut reports = Vec::new();
    checker.fuel = if checker.fuel > 0 { limits::NODES } else { 0 };
    for (routine, generic) in library.routines().zip(generic) {
        if generic.errors.is_empty() {
            let (mut report, found) = checker.with_arguments(routine, generic.report);
            errors.extend(found.into_iter().filter(&mut is_new));
            report.warnings.retain(&mut is_new);
            itir::silence(&mut report.warnings, library.sources());
            reports.push(report);
        }
    }
    errors.sort_by_key(Diagnostic::span);
    if errors.is_empty() { Ok(reports) } else { Err(errors) }
}

struct Checker<'a> {
    library: &'a Library,
    fuel: usize,
    targets: FxHashMap<Name, Rc<FxHashMap<Name, usize>>>,
    /// The routines that others call. Their callers decide what they are passed.
    called: FxHashSet<Name>,
}

struct Expansion {
    report: Report,
    errors: Vec<Diagnostic>,
    guesses: Guesses,
    flat: Flat,
}

impl Checker<'_> {
    fn expand(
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

    /// Tries arguments on a routine whose annotations have shown no error.
    fn with_arguments(
        &mut self,
        routine: &Routine,
        mut generic: Report,
    ) -> (Report, Vec<Diagnostic>) {
        if routine.kind != Kind::Function && self.fuel > 0 {
            let default = self.expand(routine, Some(&[]), Guesses::default());
            if default.errors.is_empty() {
                let Expansion { mut report, flat, .. } = default;
                if report.signature == generic.signature {
                    return (generic, loop_errors(routine, flat));
                }
                report.by_default =
                    Some(std::mem::replace(&mut report.signature, generic.signature));
                return (report, loop_errors(routine, flat));
            }
        }
        let mut guesses = Guesses::widest(routine);
        while self.fuel > 0 && !self.called.contains(&routine.name) {
            let mut found = self.expand(routine, None, guesses);
            if self.fuel > 0 && !found.guesses.narrow() {
                generic.warnings = found.report.warnings;
                let is_whole = found.errors.is_empty() && routine.kind != Kind::Function;
                return (
                    generic,
                    if is_whole { loop_errors(routine, found.flat) } else { found.errors },
                );
            }
            guesses = found.guesses;
        }
        (generic, Vec::new())
    }
}

/// What is wrong with a loop shows only when it is lowered. Errors that other arguments may mend are
/// left out.
fn loop_errors(routine: &Routine, mut flat: Flat) -> Vec<Diagnostic> {
    if !routine.has_loops() {
        return Vec::new();
    }
    let is_annotated = routine.parameters.iter().all(|one| one.annotation.is_some());
    let error = extent::infer(&mut flat).and_then(|()| execute::execute(&flat)).err();
    Vec::from_iter(error.filter(|error| error.code == "E0610" || is_annotated))
}
