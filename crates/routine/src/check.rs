//! Checks the routines of a library before any of them has arguments.

use indexmap::IndexSet;
use itir::{Diagnostic, Dtype};
use rustc_hash::FxHashSet;

use crate::demand::steps::infer_extents;
use crate::execute::execute;
use crate::expand::{Expansion, Guesses, Trials};
use crate::flat::Flat;
use crate::{Kind, Library, Report, Routine};

/// Reports the types of each routine, and whatever is wrong for all arguments.
pub(crate) fn library(library: &Library) -> (Vec<Report>, Vec<Diagnostic>) {
    let mut trials = Trials::new(library);
    let mut generic = Vec::new();
    for routine in library.routines() {
        generic.extend(trials.has_fuel().then(|| trials.expand(routine, None, Guesses::default())));
    }
    // A fault in a routine shows in its own check and again in each caller's.
    let mut seen = IndexSet::new();
    let mut errors = Vec::from_iter(generic.iter().flat_map(|one| one.errors.clone()));
    errors.retain(|error| seen.insert((error.message.clone(), error.span())));
    let mut places = FxHashSet::from_iter(errors.iter().map(|error| (error.code, error.span())));
    let mut is_new =
        |one: &Diagnostic| places.insert((one.code, one.span())) || one.span().is_none();

    let mut reports = Vec::new();
    trials.refuel();
    for (routine, generic) in library.routines().zip(generic) {
        if generic.errors.is_empty() {
            let (mut report, found) = with_arguments(&mut trials, routine, generic.report);
            errors.extend(found.into_iter().filter(&mut is_new));
            report.warnings.retain(&mut is_new);
            itir::silence(&mut report.warnings, library.sources());
            reports.push(report);
        } else {
            reports.push(Report { warnings: Vec::new(), ..generic.report });
        }
    }
    errors.sort_by_key(Diagnostic::span);
    (reports, errors)
}

/// Checks a routine whose annotations have shown no error on concrete arguments: first on the
/// default ones, and if those fail, on ever narrower [`Guesses`].
fn with_arguments(
    trials: &mut Trials<'_>,
    routine: &Routine,
    mut generic: Report,
) -> (Report, Vec<Diagnostic>) {
    if routine.kind != Kind::Function && trials.has_fuel() {
        let default = trials.expand(routine, Some(&[]), Guesses::default());
        if default.errors.is_empty() {
            let Expansion { mut report, flat, .. } = default;
            if report.signature == generic.signature {
                return (generic, loop_errors(routine, flat));
            }
            report.by_default = Some(std::mem::replace(&mut report.signature, generic.signature));
            return (report, loop_errors(routine, flat));
        }
    }
    let mut guesses = Guesses::widest(routine);
    while trials.has_fuel() && !trials.is_called(routine) {
        let mut found = trials.expand(routine, None, guesses);
        if trials.has_fuel() && !found.guesses.narrow() {
            generic.warnings = found.report.warnings;
            let is_runnable = found.errors.is_empty() && routine.kind != Kind::Function;
            let errors = if is_runnable { loop_errors(routine, found.flat) } else { found.errors };
            return (generic, errors.into_iter().map(|error| as_example(routine, error)).collect());
        }
        guesses = found.guesses;
    }
    (generic, Vec::new())
}

/// If an error shows a dtype that may come from a guess, says that the author did not write it.
fn as_example(routine: &Routine, error: Diagnostic) -> Diagnostic {
    let shows_dtype = Dtype::ALL.iter().any(|dtype| error.message.contains(dtype.name()));
    let is_open = routine.parameters.iter().any(|one| one.annotation.is_none());
    let remark = "without annotations, the types shown are examples: no arguments avoid the error";
    let is_placed = error.span().is_some();
    error.with_label(routine.span.filter(|_| shows_dtype && is_open && is_placed), remark)
}

/// The errors in a routine's loops, which only the passes after expansion find. An error that other
/// arguments might avoid is left out.
fn loop_errors(routine: &Routine, mut flat: Flat) -> Vec<Diagnostic> {
    if !routine.has_loops() {
        return Vec::new();
    }
    let is_annotated = routine.parameters.iter().all(|one| one.annotation.is_some());
    let error = infer_extents(&mut flat).and_then(|()| execute(&flat)).err();
    Vec::from_iter(error.filter(|error| error.code == "E0610" || is_annotated))
}
