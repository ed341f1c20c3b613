//! Dimensions and sets of them.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

itir::index_type! {
    /// A horizontal or vertical dimension of a program, below [`DimSet::CAPACITY`].
    pub struct DimId;
}

/// A set of dimensions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct DimSet(u64);

impl DimSet {
    pub const CAPACITY: usize = 64;
    pub const EMPTY: DimSet = DimSet(0);

    pub fn of(dim: DimId) -> DimSet {
        DimSet(1 << dim.index())
    }

    pub fn contains(self, dim: DimId) -> bool {
        !(self & DimSet::of(dim)).is_empty()
    }

    pub fn is_empty(self) -> bool {
        self == DimSet::EMPTY
    }

    /// The members, in the order of their ids.
    pub fn iter(self) -> impl Iterator<Item = DimId> + Clone {
        let rests = std::iter::successors(Some(self.0), |bits| Some(bits & bits.wrapping_sub(1)));
        rests.take_while(|&bits| bits != 0).map(|bits| DimId::new(bits.trailing_zeros() as usize))
    }
}

impl FromIterator<DimId> for DimSet {
    fn from_iter<I: IntoIterator<Item = DimId>>(dims: I) -> Self {
        dims.into_iter().map(DimSet::of).fold(DimSet::EMPTY, BitOr::bitor)
    }
}

impl BitOr for DimSet {
    type Output = DimSet;

    fn bitor(self, other: DimSet) -> DimSet {
        DimSet(self.0 | other.0)
    }
}

impl BitOrAssign for DimSet {
    fn bitor_assign(&mut self, other: DimSet) {
        self.0 |= other.0;
    }
}

impl BitAnd for DimSet {
    type Output = DimSet;

    fn bitand(self, other: DimSet) -> DimSet {
        DimSet(self.0 & other.0)
    }
}

impl Sub for DimSet {
    type Output = DimSet;

    fn sub(self, other: DimSet) -> DimSet {
        DimSet(self.0 & !other.0)
    }
}
