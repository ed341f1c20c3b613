//! The three axes, and parts of the domain of a call.

use std::{fmt, ops};

/// A direction of the cartesian grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Axis {
    /// The first horizontal axis.
    I,
    /// The second horizontal axis.
    J,
    /// The vertical axis.
    K,
}

impl Axis {
    /// The axes, in the order of an array's.
    pub const ALL: [Axis; 3] = [Axis::I, Axis::J, Axis::K];

    /// The name of its dimension in ITIR.
    pub fn name(self) -> &'static str {
        ["I", "J", "K"][self as usize]
    }
}

/// A set of axes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Axes(u8);

impl Axes {
    /// The horizontal axes.
    pub const IJ: Axes = Axes(0b011);
    /// All axes.
    pub const IJK: Axes = Axes(0b111);

    /// Whether `axis` is among them.
    pub fn contains(self, axis: Axis) -> bool {
        self.includes(axis.into())
    }

    /// The axes, in the order of an array's.
    pub fn iter(self) -> impl Iterator<Item = Axis> {
        Axis::ALL.into_iter().filter(move |&axis| self.contains(axis))
    }

    pub(super) fn includes(self, other: Axes) -> bool {
        self | other == self
    }

    pub(super) fn without(self, other: Axes) -> Axes {
        Axes(self.0 & !other.0)
    }
}

impl From<Axis> for Axes {
    fn from(axis: Axis) -> Self {
        Axes(1 << axis as u8)
    }
}

impl FromIterator<Axis> for Axes {
    fn from_iter<T: IntoIterator<Item = Axis>>(axes: T) -> Self {
        axes.into_iter().fold(Axes::default(), |axes, axis| axes | axis.into())
    }
}

impl ops::BitOr for Axes {
    type Output = Axes;

    fn bitor(self, other: Axes) -> Axes {
        Axes(self.0 | other.0)
    }
}

impl fmt::Display for Axes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.iter().try_for_each(|axis| f.write_str(axis.name()))
    }
}

/// An index relative to the domain of the call. Bounds sort as they do on a large domain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Bound {
    /// This far from the domain's first index.
    Start(i32),
    /// This far from just after its last index.
    End(i32),
}

impl Bound {
    /// The bound this much further along the axis.
    #[must_use]
    pub fn moved(self, by: i32) -> Bound {
        match self {
            Bound::Start(offset) => Bound::Start(offset.saturating_add(by)),
            Bound::End(offset) => Bound::End(offset.saturating_add(by)),
        }
    }
}

/// A half-open range of indices. Without a bound it goes on into the halo.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Range {
    /// Its first index.
    pub start: Option<Bound>,
    /// Just after its last index.
    pub stop: Option<Bound>,
}

impl Range {
    /// The indices of the domain.
    pub const DOMAIN: Range = Range::between(Bound::Start(0), Bound::End(0));

    /// The indices from `start` up to `stop`.
    pub const fn between(start: Bound, stop: Bound) -> Range {
        Range { start: Some(start), stop: Some(stop) }
    }

    /// Its bounds, with the domain's in place of those that it lacks.
    pub(super) fn closed(self) -> (Bound, Bound) {
        (self.start.unwrap_or(Bound::Start(0)), self.stop.unwrap_or(Bound::End(0)))
    }
}

/// A union of boxes. `|` joins two regions.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Region(pub(super) Vec<[Range; 3]>);

impl Region {
    /// The columns over a rectangle.
    pub fn horizontal(i: Range, j: Range) -> Region {
        Region(vec![[i, j, Range::default()]])
    }

    pub(super) fn vertical(k: Range) -> Region {
        Region(vec![[Range::default(), Range::default(), k]])
    }

    /// The axes along which it is bounded.
    pub(super) fn axes(&self) -> Axes {
        let bounded =
            |&axis: &Axis| self.0.iter().any(|part| part[axis as usize] != Range::default());
        Axis::ALL.into_iter().filter(bounded).collect()
    }
}

impl ops::BitOr for Region {
    type Output = Region;

    fn bitor(mut self, other: Region) -> Region {
        self.0.extend(other.0);
        self
    }
}
