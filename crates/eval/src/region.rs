//! Positions, and the sets of them that domains denote.

use std::ops::Range;

use itir::BinaryOp;
use itir::limits::deep;
use smallvec::SmallVec;

use crate::shared::Shared;

itir::index_type! {
    /// A dimension, numbered when the program first names it.
    pub(crate) struct Dim;
}

/// How far a run-time offset moves in the survey, which cannot know. All indices of arrays fit
/// `int32`, so where it leads stays [unknown](is_unknown) after any ordinary shift. A scan
/// that is called there still finds its way back to each level of its column.
pub(crate) const UNKNOWN: i64 = 1 << 44;

/// Whether the survey has come to an index by a run-time offset.
pub(crate) fn is_unknown(index: i64) -> bool {
    (UNKNOWN / 2..UNKNOWN << 16).contains(&index)
}

/// Stands for every index, while a stencil is probed for whether it varies along a dimension. No
/// relative shift changes it.
pub(crate) const ANY: i64 = i64::MIN + 1;

/// An index for each of some dimensions, sorted by dimension. In the survey, each also says whether
/// it comes from a table.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Position(SmallVec<[(Dim, i64, bool); 2]>);

impl Position {
    /// The index along `dim`. It is zero if there is none, so that any field can be sampled
    /// anywhere to learn the type of its values.
    pub(crate) fn index(&self, dim: Dim) -> i64 {
        self.0.iter().find(|it| it.0 == dim).map_or(0, |it| it.1)
    }

    /// Whether some index is [`ANY`].
    pub(crate) fn has_any(&self) -> bool {
        self.0.iter().any(|it| it.1 == ANY)
    }

    pub(crate) fn is_from_table(&self, dim: Dim) -> bool {
        self.0.iter().any(|&(own, _, is_from_table)| own == dim && is_from_table)
    }

    /// What is known of it without looking at any table.
    pub(crate) fn without_tables(&self) -> Position {
        let hide = |&(dim, index, hidden): &_| (dim, if hidden { UNKNOWN } else { index }, false);
        Position(self.0.iter().map(hide).collect())
    }

    pub(crate) fn with(self, dim: Dim, index: i64) -> Position {
        self.with_source(dim, index, false)
    }

    pub(crate) fn with_source(mut self, dim: Dim, index: i64, is_from_table: bool) -> Position {
        match self.0.binary_search_by_key(&dim, |it| it.0) {
            Ok(at) => self.0[at] = (dim, index, is_from_table),
            Err(at) => self.0.insert(at, (dim, index, is_from_table)),
        }
        self
    }

    pub(crate) fn without(mut self, dim: Dim) -> Position {
        self.0.retain(|it| it.0 != dim);
        self
    }
}

/// A range for each of some dimensions. `i64::MIN` and `i64::MAX` stand for the infinities.
pub(crate) type Ranges = Vec<(Dim, Range<i64>)>;

/// Every position in the product of the ranges, with the last dimension changing fastest.
pub(crate) fn positions(ranges: &[(Dim, Range<i64>)]) -> Vec<Position> {
    ranges.iter().fold(vec![Position::default()], |outer, (dim, range)| {
        let along = |outer: Position| range.clone().map(move |i| outer.clone().with(*dim, i));
        outer.into_iter().flat_map(along).collect()
    })
}

/// The least range that holds both; an empty one counts for nothing.
pub(crate) fn hull(a: Range<i64>, b: Range<i64>) -> Range<i64> {
    match (a.is_empty(), b.is_empty()) {
        (true, _) => b,
        (_, true) => a,
        _ => a.start.min(b.start)..a.end.max(b.end),
    }
}

/// A set of positions.
pub(crate) enum Region {
    Product(Ranges),
    Intersection(Shared<Region>, Shared<Region>),
    Union(Shared<Region>, Shared<Region>),
    Complement(Shared<Region>),
}

impl Region {
    /// Where `op(index, bound)` holds; `None` if `op` is no comparison.
    pub(crate) fn comparison(op: BinaryOp, dim: Dim, bound: i64) -> Option<Region> {
        let next = bound.saturating_add(1);
        let range = match op {
            BinaryOp::Less => i64::MIN..bound,
            BinaryOp::LessEqual => i64::MIN..next,
            BinaryOp::Greater => next..i64::MAX,
            BinaryOp::GreaterEqual => bound..i64::MAX,
            BinaryOp::Eq => bound..next,
            BinaryOp::NotEq => {
                return Some(Region::Complement(
                    Self::comparison(BinaryOp::Eq, dim, bound)?.into(),
                ));
            }
            _ => return None,
        };
        Some(Region::Product(vec![(dim, range)]))
    }

    /// What both hold. That of two products is a product, so that a statement can run over it.
    pub(crate) fn intersection(a: Shared<Region>, b: Shared<Region>) -> Region {
        let (Region::Product(first), Region::Product(second)) = (&*a, &*b) else {
            return Region::Intersection(a, b);
        };
        let mut ranges = first.clone();
        for (dim, range) in second {
            match ranges.iter_mut().find(|(own, _)| own == dim) {
                Some((_, own)) => *own = own.start.max(range.start)..own.end.min(range.end),
                None => ranges.push((*dim, range.clone())),
            }
        }
        Region::Product(ranges)
    }

    pub(crate) fn contains(&self, position: &Position) -> bool {
        deep(|| match self {
            Region::Product(ranges) => {
                ranges.iter().all(|(dim, range)| range.contains(&position.index(*dim)))
            }
            Region::Intersection(a, b) => a.contains(position) && b.contains(position),
            Region::Union(a, b) => a.contains(position) || b.contains(position),
            Region::Complement(a) => !a.contains(position),
        })
    }

    /// Whether it has a range along a dimension where the index of `position` is [`ANY`].
    pub(crate) fn bounds_any(&self, position: &Position) -> bool {
        deep(|| match self {
            Region::Product(ranges) => ranges.iter().any(|(dim, _)| position.index(*dim) == ANY),
            Region::Intersection(a, b) | Region::Union(a, b) => {
                a.bounds_any(position) || b.bounds_any(position)
            }
            Region::Complement(a) => a.bounds_any(position),
        })
    }

    /// Whether [`Region::contains`] may give `answer`, at a position with unknown indices.
    pub(crate) fn may_answer(&self, position: &Position, answer: bool) -> bool {
        let along = |(dim, range): &(Dim, Range<i64>)| match position.index(*dim) {
            index if !is_unknown(index) => range.contains(&index) == answer,
            _ if answer => range.start != i64::MAX && range.end != i64::MIN,
            _ => *range != (i64::MIN..i64::MAX),
        };
        let may = |region: &Region| region.may_answer(position, answer);
        deep(|| match (self, answer) {
            (Region::Product(ranges), true) => ranges.iter().all(along),
            (Region::Product(ranges), false) => ranges.iter().any(along),
            (Region::Intersection(a, b), true) | (Region::Union(a, b), false) => may(a) && may(b),
            (Region::Intersection(a, b) | Region::Union(a, b), _) => may(a) || may(b),
            (Region::Complement(a), _) => a.may_answer(position, !answer),
        })
    }

    /// Its range along `dim`, if it is a product that has one.
    pub(crate) fn range(&self, dim: Dim) -> Option<Range<i64>> {
        let Region::Product(ranges) = self else { return None };
        ranges.iter().find(|(own, _)| *own == dim).map(|(_, range)| range.clone())
    }
}
