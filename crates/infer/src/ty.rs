//! Types as data: what [`Analysis::type_of`](crate::Analysis::type_of) gives.
//!
//! ```
//! use itir_infer::ty::{Length, Type};
//!
//! let text = "connectivity V2E: Vertex -> Edge [6, skip];
//!             λ(x: It[Vertex, Edge, float64]) → neighbors(V2Eₒ, x)";
//! let typed = itir::text::parse("around.itir", text).and_then(itir_infer::infer).unwrap();
//! let Some(Type::Function { result, .. }) = typed.type_of(typed.module().expression.unwrap())
//! else { panic!() };
//! let Type::List { element, neighbors } = &*result else { panic!() };
//! assert_eq!(**element, Type::Scalar(itir::Dtype::Float64));
//! assert_eq!((neighbors.length, neighbors.skip), (Length::Known(6), true));
//! assert_eq!(result.to_string(), "[float64; 6, skip]");
//! ```
//!
//! `Display` writes the notation of `docs/types.md`, and serde the JSON of `docs/json.md`.

mod annotation;
mod print;
mod read;

use itir::{Dtype, Name};
use serde::{Deserialize, Serialize};

pub(crate) use print::{Printer, variable_name};
pub(crate) use read::Reader;

/// The type of an expression or a symbol.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Type {
    /// `T₀`: any type of the variable's class.
    Variable(Variable),
    /// `float64`
    Scalar(Dtype),
    /// `(float64, int32)`. A field of tuples is a tuple of fields, once its dimensions are known.
    Tuple(Row),
    /// `[float64; 6, skip]`
    List {
        /// The type of each element.
        element: Box<Type>,
        /// How many there are, and whether some may be missing.
        neighbors: Neighbors,
    },
    /// `float64ᶜ`: a scan's result, which has one such value for each level.
    Column(Box<Type>),
    /// `Field[[Cell, K], float64]`
    Field {
        /// Its dimensions. Those of a sparse field include its local one, as in GT4Py.
        dims: Dims,
        /// What it has at each position. That of a sparse field is a list.
        element: Box<Type>,
    },
    /// `It[Vertex, Edge, float64]`
    Iterator {
        /// Where it stands.
        position: Location,
        /// Where its field is defined. It can be read if it stands there.
        defined: Location,
        /// What reading it gives.
        element: Box<Type>,
        /// Whether that is one level or a column.
        size: Size,
    },
    /// `(float64, int32) → bool`
    Function {
        /// What it takes.
        parameters: Row,
        /// What it gives.
        result: Box<Type>,
    },
    /// `Axis[K]`
    Axis(Dims),
    /// `Range[K]`
    Range(Dims),
    /// `Domain[I, K]`
    Domain(Dims),
    /// `Offset[Edge → Vertex; 2]`
    Offset {
        /// Where a shift by it starts.
        source: Location,
        /// Where the shift leads.
        target: Location,
        /// The row of its table; `None` if it is known to be cartesian.
        neighbors: Option<Neighbors>,
    },
    /// `Dtype[int32]`: the name of this dtype, as `cast_` takes it.
    Dtype(Box<Type>),
    /// `?`: the type of something that has an error.
    Unknown,
    /// `…`: the rest of a type of over 2,000 terms or 40 levels.
    Elided,
    /// `Array[2, float64]`
    Array {
        /// How many indices it takes.
        rank: u32,
        /// The dtype of its elements.
        element: Box<Type>,
    },
}

/// Something that the users of a generic function or program decide.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Variable {
    /// Two variables of one module are the same if their ids are. Text does not show the id: it
    /// numbers variables by their first appearance.
    pub id: u32,
    /// What it may stand for.
    pub class: Class,
}

/// What a [`Variable`] may stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Class {
    /// Any type.
    Any,
    /// What a field can hold: a scalar, an array, or a tuple or a list of data.
    Data,
    /// Any dtype.
    Scalar,
    /// `bool` or an integer.
    Logical,
    /// An integer or a float.
    Number,
    /// A signed or an unsigned integer.
    Integer,
    /// `float32` or `float64`.
    Float,
    /// A [`Location`].
    Location,
    /// A [`Size`].
    Size,
    /// [`Dims`].
    Dims,
    /// A [`Length`].
    Length,
}

/// The members of a tuple, or the parameters of a function.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Row<T = Type> {
    /// Those that are known.
    pub members: Vec<T>,
    /// If any number more may follow, what each looks like. Its first variable stands for another
    /// type in each of them.
    pub rest: Option<Box<T>>,
}

/// The elements of a list, or the columns of a neighbour table.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Neighbors {
    /// How many there are.
    pub length: Length,
    /// Whether some are known to be possibly missing.
    pub skip: bool,
    /// The local dimension that counts them, if it is known.
    pub local: Option<Name>,
}

/// The length of a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Length {
    /// This many.
    Known(u32),
    /// Any.
    Variable(Variable),
}

/// Where an iterator stands, or where its field is defined.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Location {
    /// Its place on the mesh.
    pub mesh: Mesh,
    /// The staggered and absolute shifts that led here, in order.
    pub moves: Vec<Move>,
}

/// A kind of element of the mesh.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Mesh {
    /// That of this dimension, such as `Edge`.
    Known(Name),
    /// Any, as for a cartesian stencil.
    Variable(Variable),
}

/// A shift that trades one dimension of a position for another.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Move {
    /// The dimension that it drops; `None` for a shift to an absolute index.
    pub source: Option<Name>,
    /// The dimension that it sets.
    pub target: Name,
}

/// How much an iterator reads at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Size {
    /// It fits either use.
    Uniform,
    /// `ˢ`: one level, in a scan's pass.
    Scalar,
    /// `ᶜ`: a whole column.
    Column,
    /// `¹`: one or the other, as for all that share the variable.
    #[serde(untagged)]
    Variable(Variable),
}

/// A set of dimensions: `T₀∖mesh ∪ [Vertex, K]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Dims {
    /// Those that it is known to have: horizontal, local, then vertical, each kind by name.
    pub known: Vec<Name>,
    /// The unknown sets whose dimensions it has too.
    pub open: Vec<OpenDims>,
}

/// An unknown set of dimensions, as seen from where a stencil stands.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct OpenDims {
    /// The set.
    pub variable: Variable,
    /// Whether its mesh location is left out.
    pub off_mesh: bool,
    /// The shifts to undo, in order: each puts its source in the place of its target.
    pub moves: Vec<Move>,
}

/// The type of a generic definition, let or program.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Scheme {
    /// The variables that each use decides anew, by first appearance.
    pub variables: Vec<Variable>,
    /// The type.
    #[serde(rename = "type")]
    pub ty: Type,
    /// What its variables must satisfy, beside their classes.
    pub constraints: Vec<Constraint>,
}

/// A type without generic variables. Its text names the classes of the others.
impl From<Type> for Scheme {
    fn from(ty: Type) -> Self {
        Scheme { variables: Vec::new(), ty, constraints: Vec::new() }
    }
}

/// A condition on the variables of a [`Scheme`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Constraint {
    /// `T₀ on Edge`: the set has no other mesh location.
    On(Dims, Name),
    /// `T₀ without I`: the set lacks this dimension.
    Without(Dims, Name),
    /// `T₀ ⊆ T₁`
    Within(Dims, Dims),
    /// `T₀ = make_tuple(T₁…)`: the result of a builtin whose operands are not known yet.
    Call(Type, Name, Row),
    /// `T₀ from as_fieldop(T₁…)`: the dimensions that a stencil gives, once it is known.
    FieldOperator(Dims, Row),
    /// `T₀ ∪ T₁ = [K]`: an equation that cannot be solved yet.
    Equal(Value, Value),
}

/// What one use of a [`Scheme`] sets a [`Variable`] to.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Value {
    /// For a variable of any class of types.
    Type(Type),
    /// For [`Class::Location`].
    Location(Location),
    /// For [`Class::Size`].
    Size(Size),
    /// For [`Class::Dims`].
    Dims(Dims),
    /// For [`Class::Length`].
    Length(Length),
    /// For a variable in [`Row::rest`]: its value in each member.
    Row(Row<Value>),
}

impl Type {
    /// The dtype of a scalar, or of the scalars in a field, an iterator, a column, a list or
    /// an array.
    pub fn dtype(&self) -> Option<Dtype> {
        match self {
            Type::Scalar(dtype) => Some(*dtype),
            _ => self.element()?.dtype(),
        }
    }

    /// What a field, an iterator, a column, a list or an array holds.
    pub fn element(&self) -> Option<&Type> {
        match self {
            Type::Field { element, .. }
            | Type::Iterator { element, .. }
            | Type::Column(element)
            | Type::Array { element, .. }
            | Type::List { element, .. } => Some(element),
            _ => None,
        }
    }
}

impl Dims {
    /// The dimensions, if all are known.
    pub fn closed(&self) -> Option<&[Name]> {
        self.open.is_empty().then_some(&self.known)
    }
}

impl Class {
    /// Its name in text and in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Class::Any => "any",
            Class::Data => "data",
            Class::Scalar => "scalar",
            Class::Logical => "logical",
            Class::Number => "number",
            Class::Integer => "integer",
            Class::Float => "float",
            Class::Location => "location",
            Class::Size => "size",
            Class::Dims => "dims",
            Class::Length => "length",
        }
    }

    /// Whether all its members are dtypes.
    pub fn is_scalar(self) -> bool {
        use Class::{Float, Integer, Logical, Number, Scalar};
        matches!(self, Scalar | Logical | Number | Integer | Float)
    }
}
