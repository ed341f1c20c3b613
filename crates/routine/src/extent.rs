//! Extents: boxes of points, described without knowing the size of the domain.
//!
//! A box always errs towards holding too much, for every domain that is not empty.

use super::{Axis, Bound, Range, Region};

/// Stands for an unbounded side. No sum of offsets comes near it.
const OPEN: i64 = 1 << 60;
/// The size of a domain so large that no index near its start is near its end.
const LARGE: i64 = 1 << 50;

/// A box that is not known to be empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Extent([Limits; 3]);

/// The bounds of an index along one axis. Each pair has one bound relative to the start of the
/// domain and one relative to its end, and both hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Limits {
    at_least: [i64; 2],
    below: [i64; 2],
}

/// What is assumed about the size of the domain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Size {
    Any,
    /// The two ends are far apart. Halos assume this, so that a read of the second last level does
    /// not count as a read before the domain.
    Large,
}

impl Limits {
    const NONE: Limits = Limits { at_least: [-OPEN; 2], below: [OPEN; 2] };
}

impl Extent {
    pub(super) const EVERYWHERE: Extent = Extent([Limits::NONE; 3]);

    /// The hull of the part of this box that lies in a region.
    pub(super) fn within(self, region: &Region, size: Size) -> Option<Extent> {
        self.parts(region, size).reduce(Extent::hull)
    }

    /// The part of this box that lies in each box of a region.
    pub(super) fn parts(self, region: &Region, size: Size) -> impl Iterator<Item = Extent> {
        region.0.iter().filter_map(move |ranges| {
            let mut axes = Axis::ALL.into_iter().zip(ranges);
            axes.try_fold(self, |extent, (axis, range)| extent.along(axis, *range, size))
        })
    }

    /// Whether this part of the domain keeps its width along an axis as the domain grows.
    pub(super) fn is_thin(self, axis: Axis) -> bool {
        let Limits { at_least, below } = self.0[axis as usize];
        below[0] != OPEN || at_least[1] != -OPEN
    }

    /// The part of this box that lies in a range.
    pub(super) fn along(self, axis: Axis, range: Range, size: Size) -> Option<Extent> {
        let cut = |extent: Extent, bound: Option<Bound>, below| {
            bound.map_or(Some(extent), |bound| extent.cut(axis, bound, below, size))
        };
        cut(cut(self, range.start, false)?, range.stop, true)
    }

    /// The part of this box whose index is below a bound, or the rest.
    pub(super) fn cut(
        mut self,
        axis: Axis,
        bound: Bound,
        below: bool,
        size: Size,
    ) -> Option<Extent> {
        let (anchor, offset) = match (bound, size) {
            (Bound::Start(offset), _) => (0, i64::from(offset)),
            (Bound::End(offset), Size::Any) => (1, offset.into()),
            (Bound::End(offset), Size::Large) => (0, LARGE + i64::from(offset)),
        };
        let limits = &mut self.0[axis as usize];
        // The domain has at least one point, so an upper bound relative to its start implies one
        // relative to its end, and the reverse for a lower bound.
        if below {
            limits.below[anchor] = limits.below[anchor].min(offset);
            if anchor == 0 {
                limits.below[1] = limits.below[1].min(offset - 1);
            }
        } else {
            limits.at_least[anchor] = limits.at_least[anchor].max(offset);
            if anchor == 1 {
                limits.at_least[0] = limits.at_least[0].max(offset + 1);
            }
        }
        (0..2).all(|anchor| limits.at_least[anchor] < limits.below[anchor]).then_some(self)
    }

    pub(super) fn hull(self, other: Extent) -> Extent {
        Extent(std::array::from_fn(|axis| {
            let (a, b) = (self.0[axis], other.0[axis]);
            Limits {
                at_least: [0, 1].map(|anchor| a.at_least[anchor].min(b.at_least[anchor])),
                below: [0, 1].map(|anchor| a.below[anchor].max(b.below[anchor])),
            }
        }))
    }

    /// The hull of one box or more.
    pub(super) fn around(boxes: &[Extent]) -> Extent {
        boxes.iter().fold(boxes[0], |hull, &other| hull.hull(other))
    }

    pub(super) fn includes(self, other: Extent) -> bool {
        self.hull(other) == self
    }

    pub(super) fn shifted(mut self, offset: [i32; 3]) -> Extent {
        for (limits, by) in self.0.iter_mut().zip(offset) {
            let facts = limits.at_least.iter_mut().chain(&mut limits.below);
            facts.filter(|fact| fact.abs() != OPEN).for_each(|fact| *fact += i64::from(by));
        }
        self
    }

    /// This box with the limits that another has along an axis.
    pub(super) fn with(mut self, axis: Axis, other: Extent) -> Extent {
        self.0[axis as usize] = other.0[axis as usize];
        self
    }

    /// The inclusive lower bounds and the exclusive upper bounds along an axis, without redundant
    /// ones.
    pub(super) fn bounds(self, axis: Axis) -> (Vec<Bound>, Vec<Bound>) {
        let Limits { at_least, below } = self.0[axis as usize];
        let list = |facts: [i64; 2], implied: [bool; 2]| {
            let stated = (0..2).filter(|&anchor| facts[anchor].abs() != OPEN && !implied[anchor]);
            stated.map(|anchor| bound(facts[anchor] + LARGE * anchor as i64)).collect()
        };
        (
            list(at_least, [at_least[0] == at_least[1] + 1, false]),
            list(below, [false, below[1] == below[0] - 1]),
        )
    }

    /// The same box under another assumption about the domain's size; `None` if it is then empty.
    pub(super) fn assuming(self, size: Size) -> Option<Extent> {
        Axis::ALL.into_iter().try_fold(Extent::EVERYWHERE, |extent, axis| {
            let (lower, upper) = self.bounds(axis);
            let extent = lower
                .into_iter()
                .try_fold(extent, |extent, bound| extent.cut(axis, bound, false, size));
            upper.into_iter().try_fold(extent?, |extent, bound| extent.cut(axis, bound, true, size))
        })
    }

    /// How far a box extends beyond each end of a [large](Size::Large) domain. An unbounded side
    /// counts as 0.
    pub(super) fn halo(self, axis: Axis) -> (u32, u32) {
        let Limits { at_least: [start, _], below: [stop, _] } = self.0[axis as usize];
        let width = |points: i64| u32::try_from(points).unwrap_or(0);
        (width(-start), width(stop - LARGE))
    }
}

/// The bound that is at this index of a large domain.
fn bound(index: i64) -> Bound {
    let narrow = |offset: i64| offset.clamp(i32::MIN.into(), i32::MAX.into()) as i32;
    if index < LARGE / 2 { Bound::Start(narrow(index)) } else { Bound::End(narrow(index - LARGE)) }
}

/// The least box that holds both.
pub(super) fn join(a: Option<Extent>, b: Option<Extent>) -> Option<Extent> {
    a.into_iter().chain(b).reduce(Extent::hull)
}

/// The domain along all axes.
pub(super) fn domain(size: Size) -> Extent {
    let whole = Extent::EVERYWHERE.within(&Region(vec![[Range::DOMAIN; 3]]), size);
    whole.expect("a domain is taken to have points")
}
