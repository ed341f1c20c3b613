//! What [`purify_for`](crate::purify_for) takes and returns.

use itir::arguments::Alias;
use itir::{Dtype, Module, Name, Scalar, Span};

use crate::{Axes, Type};

/// What a routine's program depends on, besides the routine.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Specialisation {
    /// The types of the first arguments, as for [`purify`](crate::purify).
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
    /// Whether the routine returns it or declares it as [`Access::Out`](crate::Access::Out), so that a caller may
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
