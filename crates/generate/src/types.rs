//! The types that programs are built from, and the mesh that they run on.

use std::fmt;

use itir::Dtype;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Dim {
    I,
    J,
    Cell,
    Edge,
    Vertex,
    K,
}

impl Dim {
    pub(crate) const ALL: [Dim; 6] = [Dim::I, Dim::J, Dim::Cell, Dim::Edge, Dim::Vertex, Dim::K];
    pub(crate) const LOCATIONS: [Dim; 3] = [Dim::Cell, Dim::Edge, Dim::Vertex];

    pub(crate) fn is_location(self) -> bool {
        Dim::LOCATIONS.contains(&self)
    }
}

/// As an axis.
impl fmt::Display for Dim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:?}{}", if *self == Dim::K { 'ᵥ' } else { 'ₕ' })
    }
}

/// A set of dimensions, with at most one location of the mesh.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Space(u8);

impl Space {
    pub(crate) fn dims(self) -> Vec<Dim> {
        Dim::ALL.into_iter().filter(|&dim| self.has(dim)).collect()
    }

    /// The dimensions that a translation can move along.
    pub(crate) fn lines(self) -> Vec<Dim> {
        self.dims().into_iter().filter(|dim| !dim.is_location()).collect()
    }

    pub(crate) fn has(self, dim: Dim) -> bool {
        self.0 & 1 << dim as u8 != 0
    }

    pub(crate) fn holds(self, other: Space) -> bool {
        other.0 & !self.0 == 0
    }

    pub(crate) fn location(self) -> Option<Dim> {
        Dim::LOCATIONS.into_iter().find(|&dim| self.has(dim))
    }

    /// The same, at another location.
    pub(crate) fn on(self, location: Dim) -> Space {
        self.lines().into_iter().chain([location]).collect()
    }
}

impl FromIterator<Dim> for Space {
    fn from_iter<I: IntoIterator<Item = Dim>>(dims: I) -> Self {
        Space(dims.into_iter().fold(0, |bits, dim| bits | 1 << dim as u8))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Connectivity {
    pub(crate) name: &'static str,
    pub(crate) local: &'static str,
    pub(crate) source: Dim,
    pub(crate) target: Dim,
    pub(crate) length: i64,
    pub(crate) skip: bool,
}

/// Edges lead to and from both other locations.
pub(crate) const MESH: [Connectivity; 5] = {
    use Dim::{Cell, Edge, Vertex};
    const fn new(
        names: [&'static str; 2],
        ends: [Dim; 2],
        length: i64,
        skip: bool,
    ) -> Connectivity {
        let ([name, local], [source, target]) = (names, ends);
        Connectivity { name, local, source, target, length, skip }
    }
    [
        new(["C2E", "C2E"], [Cell, Edge], 3, false),
        new(["E2C", "E2C"], [Edge, Cell], 2, true),
        new(["E2V", "E2VDim"], [Edge, Vertex], 2, false),
        new(["V2E", "V2E"], [Vertex, Edge], 3, true),
        new(["C2C", "C2CDim"], [Cell, Cell], 2, true),
    ]
};

/// The shortest way between two locations.
pub(crate) fn route(from: Dim, to: Dim) -> Vec<Connectivity> {
    match MESH.into_iter().find(|table| (table.source, table.target) == (from, to)) {
        _ if from == to => Vec::new(),
        Some(direct) => vec![direct],
        None => [route(from, Dim::Edge), route(Dim::Edge, to)].concat(),
    }
}

/// The type of what a field holds at a point.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Data {
    Scalar(Dtype),
    Tuple(Vec<Data>),
    List(Connectivity, Dtype),
}

impl Data {
    /// Each scalar in it that is in no list, with the indexing that leads there.
    pub(crate) fn scalars(&self) -> Vec<(String, Dtype)> {
        match self {
            Data::Scalar(dtype) => vec![(String::new(), *dtype)],
            Data::Tuple(members) => {
                let inner = |(index, member): (usize, &Data)| {
                    let indexed = move |(rest, dtype)| (format!("[{index}]{rest}"), dtype);
                    member.scalars().into_iter().map(indexed)
                };
                members.iter().enumerate().flat_map(inner).collect()
            }
            Data::List(..) => Vec::new(),
        }
    }
}

/// What a name stands for.
#[derive(Clone, PartialEq)]
pub(crate) enum Type {
    /// Data at a point.
    Value(Data),
    /// A number that is the same for a whole statement.
    Scalar(Dtype),
    Iterator(Cursor),
    /// A field, and how far from a point it reads its inputs.
    Field(Space, Data, i64),
    /// A function of two numbers of any one type.
    Generic,
    /// Something that cannot be used here, but still hides its name.
    Hidden,
}

/// The type of an iterator.
#[derive(Clone, PartialEq)]
pub(crate) struct Cursor {
    pub(crate) stands: Option<Dim>,
    pub(crate) defined: Space,
    pub(crate) data: Data,
    /// How much further it may be translated without leaving the inputs' halos.
    pub(crate) reach: i64,
}
