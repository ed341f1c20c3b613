//! What a module declares about its grid: dimensions, connectivities and cartesian offsets.

use indexmap::IndexMap;

use crate::Name;

/// The role of a dimension. Dimensions sort by kind, then by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum DimensionKind {
    /// Cells, edges, vertices or a cartesian direction.
    Horizontal,
    /// Counts the neighbours of a sparse field.
    Local,
    /// Levels.
    Vertical,
}

impl DimensionKind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            DimensionKind::Horizontal => "horizontal",
            DimensionKind::Local => "local",
            DimensionKind::Vertical => "vertical",
        }
    }

    pub(crate) fn from_name(name: &str) -> Option<Self> {
        [Self::Horizontal, Self::Local, Self::Vertical].into_iter().find(|kind| kind.name() == name)
    }
}

/// A neighbour table: each row is a `source` element and lists `length` `target` elements.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Connectivity {
    /// Where a shift starts: `Vertex` for `V2E`.
    pub source: Name,
    /// Where it leads: `Edge` for `V2E`.
    pub target: Name,
    /// The dimension of the table's columns, and of sparse fields over these neighbours.
    pub local: Name,
    /// The neighbours in a row, or [`Connectivity::OPEN`].
    pub length: usize,
    /// Whether -1 may stand for a missing neighbour.
    pub skip: bool,
}

impl Connectivity {
    /// The length that text writes as `[_]`. A program that uses it has types, but cannot run.
    pub const OPEN: usize = 0;

    /// A connectivity without missing neighbours.
    pub fn new(source: &str, target: &str, local: &str, length: usize) -> Self {
        let (source, target, local) = (source.into(), target.into(), local.into());
        Connectivity { source, target, local, length, skip: false }
    }

    /// The neighbours in a row, unless that is left [open](Self::OPEN).
    pub fn known_length(&self) -> Option<usize> {
        Some(self.length).filter(|&length| length != Self::OPEN)
    }

    /// Says whether neighbours may be missing.
    pub fn with_skip(self, skip: bool) -> Self {
        Connectivity { skip, ..self }
    }
}

/// What an offset's tag stands for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OffsetMeaning {
    /// A step to a neighbour.
    Connectivity(Connectivity),
    /// A translation along this dimension, as GT4Py's `Koff`.
    Along(Name),
}

/// The declarations at the head of a module. A dimension is identified by its name alone.
#[derive(Clone, Debug, Default)]
pub struct Grid {
    dimensions: IndexMap<Name, DimensionKind>,
    offsets: IndexMap<Name, OffsetMeaning>,
}

impl Grid {
    /// Declares a dimension, and returns the kind that it was declared with before.
    pub fn declare_dimension(&mut self, name: &str, kind: DimensionKind) -> Option<DimensionKind> {
        self.dimensions.insert(name.into(), kind)
    }

    /// Declares an offset's tag, and returns what it was declared as before.
    pub fn declare_offset(&mut self, tag: &str, meaning: OffsetMeaning) -> Option<OffsetMeaning> {
        self.offsets.insert(tag.into(), meaning)
    }

    /// The declared dimensions, in order.
    pub fn dimensions(&self) -> impl Iterator<Item = (&Name, DimensionKind)> {
        self.dimensions.iter().map(|(name, kind)| (name, *kind))
    }

    /// The declared offsets, in order.
    pub fn offsets(&self) -> impl Iterator<Item = (&Name, &OffsetMeaning)> {
        self.offsets.iter()
    }

    /// The declared connectivities, in order.
    pub fn connectivities(&self) -> impl Iterator<Item = (&Name, &Connectivity)> {
        self.offsets.iter().filter_map(|(tag, meaning)| match meaning {
            OffsetMeaning::Connectivity(connectivity) => Some((tag, connectivity)),
            OffsetMeaning::Along(_) => None,
        })
    }

    /// What a tag was declared as.
    pub fn offset(&self, tag: &str) -> Option<&OffsetMeaning> {
        self.offsets.get(tag)
    }

    /// The connectivity whose neighbours a local dimension counts: the one of its name if that
    /// one does, or else the first.
    pub fn connectivity_of(&self, local: &str) -> Option<(&Name, &Connectivity)> {
        self.connectivities().filter(|(_, c)| c.local == local).min_by_key(|(tag, _)| *tag != local)
    }

    /// A dimension's kind. An undeclared one is local if a connectivity says so, vertical if it
    /// is called `K`, and otherwise horizontal.
    pub fn kind(&self, dimension: &str) -> DimensionKind {
        match self.dimensions.get(dimension) {
            Some(kind) => *kind,
            None if self.connectivity_of(dimension).is_some() => DimensionKind::Local,
            None if dimension == "K" => DimensionKind::Vertical,
            None => DimensionKind::Horizontal,
        }
    }
}

impl PartialEq for Grid {
    fn eq(&self, other: &Self) -> bool {
        self.dimensions().eq(other.dimensions()) && self.offsets().eq(other.offsets())
    }
}

impl Eq for Grid {}
