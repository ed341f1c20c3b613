//! The classes of ITIR's type variables.
//!
//! A bare literal's class is the set of dtypes that it fits, so that `300` is refused as an
//! `int8` by unification, however many generic functions lie between the two.

use itir::{Dtype, Literal};

use super::Con;
use crate::table::Class;
use crate::ty;

const DTYPES: u32 = (1 << Dtype::ALL.len()) - 1;
const TUPLE: u32 = 1 << 24;
const LIST: u32 = 1 << 25;
const SIZES: u32 = 1 << 26;
const OTHER: u32 = 1 << 27;
const ARRAY: u32 = 1 << 28;

/// What a field can hold: scalars, arrays, and tuples and lists of data.
pub(crate) const DATA: Class = Class::of(DTYPES | TUPLE | LIST | ARRAY);
/// What a program's parameter or a temporary can hold: data without arrays.
pub(crate) const IN_MEMORY: Class = Class::of(DTYPES | TUPLE | LIST);
/// The shapes of a stencil's values.
pub(crate) const SIZE: Class = Class::of(SIZES);
/// Marks the dtype of a bare literal, which evaluators need to know.
pub(crate) const LITERAL: Class = Class(!(1 << 31));
/// Marks the type of something that had an error.
pub(crate) const FAULTY: Class = Class(!(1 << 30));
/// Marks the moves after an undeclared offset, and the shape of a field that is read there.
pub(crate) const UNTRACED: Class = Class(!(1 << 29));
/// The dimensions that come of such a read. Nothing ever decides them.
pub(crate) const UNKNOWN_DIMS: Class = Class::of(OTHER).meet(UNTRACED);

/// What a literal becomes if nothing decides: the first of these that it fits.
const DEFAULTS: [Dtype; 4] = [Dtype::Int32, Dtype::Int64, Dtype::UInt64, Dtype::Float64];

pub(super) fn admits(class: Class, con: Con) -> Option<Class> {
    let (family, operand) = match con {
        Con::Dtype(dtype) => (bit(dtype), Class::ANY),
        Con::Tuple => (TUPLE, class),
        Con::List => (LIST, class),
        Con::Array(_) => (ARRAY, Class::ANY),
        Con::Scalar | Con::Column(_) => (SIZES, Class::ANY),
        _ => (OTHER, Class::ANY),
    };
    (class.0 & family != 0).then_some(operand)
}

pub(crate) fn may_be_tuple(class: Class) -> bool {
    class.0 & TUPLE != 0
}

fn bit(dtype: Dtype) -> u32 {
    1 << dtype as u32
}

fn such_that(belongs: impl Fn(Dtype) -> bool) -> Class {
    Class::of(Dtype::ALL.iter().filter(|&&dtype| belongs(dtype)).map(|&dtype| bit(dtype)).sum())
}

impl From<itir::Class> for Class {
    fn from(class: itir::Class) -> Class {
        such_that(|dtype| class.contains(dtype))
    }
}

/// The dtypes that a bare literal can be read as, without becoming infinite.
pub(crate) fn of_literal(literal: &Literal) -> Class {
    let finite = literal.text().ends_with(|c: char| c.is_ascii_digit() || c == '.');
    let class = literal.class();
    let fits = |dtype| {
        let overflows = |value: f64| finite && value.is_infinite();
        literal.value(dtype).is_some_and(|value| !value.as_float().is_some_and(overflows))
    };
    such_that(|dtype| class.contains(dtype) && fits(dtype)).meet(LITERAL)
}

/// The dtype of a literal of this class that nothing else decides.
pub(crate) fn default_of_literal(class: Class) -> Option<Dtype> {
    class.default().filter(|_| class.has_mark(LITERAL))
}

impl Class {
    pub(crate) fn has_mark(self, mark: Class) -> bool {
        self.meet(mark) == self
    }

    pub(crate) fn contains(self, dtype: Dtype) -> bool {
        self.0 & bit(dtype) != 0
    }

    pub(crate) fn is_scalar(self) -> bool {
        self.families() & !DTYPES == 0
    }

    /// The dtype that a variable of this class has when nothing decides.
    pub(crate) fn default(self) -> Option<Dtype> {
        let numeric = self.is_scalar() && !self.contains(Dtype::Bool);
        DEFAULTS
            .into_iter()
            .chain(Dtype::ALL.iter().copied())
            .find(|&dtype| numeric && self.contains(dtype))
    }
}

/// The least public class that holds it.
impl From<Class> for ty::Class {
    fn from(class: Class) -> ty::Class {
        let within = |other: itir::Class| class.families() & !Class::from(other).0 == 0;
        match () {
            _ if within(itir::Class::Float) => ty::Class::Float,
            _ if within(itir::Class::Integer) => ty::Class::Integer,
            _ if within(itir::Class::Number) => ty::Class::Number,
            _ if within(itir::Class::Logical) => ty::Class::Logical,
            _ if within(itir::Class::Scalar) => ty::Class::Scalar,
            _ if class.is_free() => ty::Class::Any,
            _ => ty::Class::Data,
        }
    }
}
