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

#![forbid(unsafe_code)]

mod aliases;
#[doc(hidden)]
pub mod cartesian;
mod checks;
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
mod reach;
mod snapshots;
mod space;
mod stmt;
mod types;

use itir::arguments::Alias;
use itir::{Diagnostic, Dtype, Module, Name, Scalar, Span};

pub use expr::Expr;
pub use fuse::{Fusion, fuse};
pub use library::{Access, Conventions, Kind, Library, Parameter, Routine};
pub use place::{Given, Placement};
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

/// As [`purify`], for more than the types of the arguments. The program has the same parameters.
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
        checks::track_assignments(&mut flat);
        extent::infer(&mut flat)?;
        let mut program = execute::execute(&flat)?;
        let mut arguments = flat.arguments.clone();
        demand::measure_halos(&program, &mut arguments);
        snapshots::insert(&mut program, &arguments);
        let module = emit::emit(library, routine, &arguments, &program)?;
        Ok(Pure { module, arguments })
    };
    lower().map_err(|error| vec![error])
}

/// What a routine's program depends on, besides the routine.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Specialisation {
    /// The types of the first arguments, as for [`purify`].
    pub given: Vec<Option<Type>>,
    /// Whether the program will run in checked mode. It then states the faults that only the
    /// routine shows, such as a store outside its array.
    pub checked: bool,
    /// The [arguments](Pure::arguments) that share memory. Each statement sees the writes of those
    /// before it, through whichever argument they were made.
    pub aliases: Vec<Alias>,
}

impl Specialisation {
    /// For arguments of these types that share no memory, in the default mode.
    pub fn new(given: &[Option<Type>]) -> Self {
        Specialisation { given: given.to_vec(), ..Specialisation::default() }
    }
}

/// Checks every routine of a library, and reports the types and the warnings found.
///
/// # Errors
///
/// Whatever is wrong for all arguments that a routine may be given.
pub fn check(library: &Library) -> Result<Vec<Report>, Vec<Diagnostic>> {
    expand::definitions(library)
}

/// A routine as ITIR.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Pure {
    /// Holds one program. It takes the [`arguments`](Pure::arguments) and then the three `int32`
    /// sizes of the domain, whose first point has the indices 0, 0, 0.
    pub module: Module,
    /// The routine's parameters, vectors split by component, and then its results.
    pub arguments: Vec<Argument>,
}

/// A scalar or an array that a [`Pure`] program takes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Argument {
    /// Its name; `wind.u` for a component.
    pub name: Name,
    /// The type of the scalar, or of the array's elements.
    pub dtype: Dtype,
    /// The first axes of the array; `None` for a scalar.
    pub axes: Option<Axes>,
    /// The lengths of its data dimensions, which follow the axes.
    pub shape: Vec<u32>,
    /// Whether the routine returns it or declares it as [`Access::Out`], so that a caller may
    /// allocate it.
    pub is_output: bool,
    /// The value of a scalar that is left out.
    pub default: Option<Scalar>,
    /// How many points before and after the domain may be touched, along `I`, `J` and `K`.
    /// Run-time offsets do not count.
    pub halo: [(u32, u32); 3],
    /// The part of the halo that is touched whatever the data.
    pub certain_halo: [(u32, u32); 3],
    /// Where it is declared.
    pub span: Option<Span>,
}

/// The types in one routine. What depends on its callers is shown as `_`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// The routine.
    pub name: Name,
    /// Where its name is written.
    pub span: Option<Span>,
    /// Its parameters and result, such as `(phi: Field[IJK, float64]) -> float64`.
    pub signature: String,
    /// The same for fields of floats, if it is a stencil or a fencil whose annotations leave some
    /// types open. The types below are then those for such fields.
    pub by_default: Option<String>,
    /// The type of each local at its end.
    pub locals: Vec<(Name, String)>,
    /// The type of each expression and target that has a place.
    pub types: Vec<(Span, String)>,
    /// What is almost surely a mistake, unless a comment [allows](itir::silence) it.
    pub warnings: Vec<Diagnostic>,
}
