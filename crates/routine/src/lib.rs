//! Routines: stencils written as statements, and the pass that turns them into pure ITIR.
//!
//! A routine assigns to fields over the axes `I`, `J` and `K`, one statement after another, each
//! at all points at once. [`purify`] makes a stencil function of each of its locals, so that the
//! scheduler can still choose between recomputing and storing them.
//!
//! ```
//! use itir_routine::*;
//!
//! let [height, slope, out] = ["height", "slope", "out"].map(Expr::name);
//! let i = Expr::from(Axis::I);
//! let body = [
//!     Stmt::assign(&slope, height.index([&i + 1]) - &height),
//!     Stmt::assign(&out, &slope - slope.index([&i - 1])),
//! ];
//! let mut library = Library::default();
//! let parameters = ["height", "out"].map(Parameter::new);
//! library.add(Routine::new("curvature", Kind::Stencil, parameters, body)).unwrap();
//!
//! let pure = purify(&library, "curvature", &[]).unwrap();
//! assert_eq!(pure.module.programs[0].definitions.len(), 2);
//! assert_eq!(pure.arguments[0].halo, [(1, 1), (0, 0), (0, 0)]);
//! ```
//!
//! # Passes
//!
//! [`purify_for`] runs these in order:
//!
//! 1. `expand` checks types, inlines calls and turns branches into guards, which gives a flat list
//!    of assignments and loops.
//! 2. `unassigned` adds checked mode's tests for reads of unassigned temporaries.
//! 3. `components` splits the variables whose data indices are all constants.
//! 4. `demand::steps` finds the columns where each assignment has to run.
//! 5. `execute` runs the assignments symbolically, which gives pure fields and their stores.
//! 6. `demand::fields` measures the halos of the arguments.
//! 7. `snapshots` copies the arguments whose old values are read after a store.
//! 8. `emit` writes the stores as an ITIR program.

#![forbid(unsafe_code)]

mod aliases;
#[doc(hidden)]
pub mod cartesian;
mod check;
mod components;
mod demand;
mod emit;
mod execute;
mod expand;
mod expr;
mod extent;
mod fields;
mod flat;
mod fuse;
mod library;
mod place;
mod program;
mod pure;
mod report;
mod snapshots;
mod space;
mod stmt;
mod types;
mod unassigned;

use itir::Diagnostic;

pub use expr::Expr;
pub use fuse::{Fusion, fuse};
pub use library::{Access, Conventions, Kind, Library, Parameter, Routine};
pub use place::{Given, Placement};
pub use pure::{Argument, Pure, Specialisation};
pub use report::Report;
pub use space::{Axes, Axis, Bound, Range, Region};
pub use stmt::{Order, Section, Stmt};
pub use types::{Element, Type};

/// Turns the routine `entry`, with all that it calls, into a program.
///
/// `given` has the types of the first arguments, where the caller knows them. They decide what the
/// annotations leave open; what is still open then is a field of floats over all three axes.
///
/// The program is for arrays that share no memory with those that it assigns. For others there is
/// [`purify_for`], which `itir_driver::Kernel::for_routine` calls as each call needs it.
///
/// # Errors
///
/// If the routine is ill-formed for these types.
pub fn purify(
    library: &Library,
    entry: &str,
    given: &[Option<Type>],
) -> Result<Pure, Vec<Diagnostic>> {
    purify_for(library, entry, &Specialisation::new(given))
}

/// As [`purify`], but also for checked mode and for aliased arguments. The program has the same
/// parameters in every case.
///
/// # Errors
///
/// If the routine is ill-formed for these arguments.
pub fn purify_for(
    library: &Library,
    entry: &str,
    specialisation: &Specialisation,
) -> Result<Pure, Vec<Diagnostic>> {
    let routine = library.entry(Some(entry)).map_err(|error| vec![error])?;
    let mut flat = expand::entry(library, routine, specialisation)?;
    let mut lower = || {
        unassigned::track_assignments(&mut flat);
        components::split(&mut flat);
        demand::steps::infer_extents(&mut flat)?;
        let mut program = execute::execute(&flat)?;
        let mut arguments = flat.arguments.clone();
        demand::fields::measure_halos(&program, &mut arguments);
        snapshots::insert(&mut program, &arguments);
        let module = emit::emit(library, routine, &arguments, &program)?;
        Ok(Pure { module, arguments })
    };
    lower().map_err(|error| vec![error])
}

/// Checks every routine of a library, and reports the types and the warnings found.
///
/// # Errors
///
/// Whatever is wrong for all arguments that a routine may be given.
pub fn check(library: &Library) -> Result<Vec<Report>, Vec<Diagnostic>> {
    let (reports, errors) = analyse(library);
    if errors.is_empty() { Ok(reports) } else { Err(errors) }
}

/// As [`check`], but keeps the reports beside the errors. The report of a routine with an error
/// shows `_` for the types that the error affects.
pub fn analyse(library: &Library) -> (Vec<Report>, Vec<Diagnostic>) {
    check::library(library)
}
