//! Positions relative to the point of a loop nest, as the shifts of a stencil lead to them.

use smallvec::SmallVec;

use crate::graph::{DimId, DimSet, Distance, Graph, NodeId, Step, TableId};

/// An index: a base plus a constant. `V` names the values that are computed at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub struct Coordinate<V> {
    pub base: Base<V>,
    pub offset: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub enum Base<V> {
    Zero,
    /// The index of the loop over this dimension.
    Loop(DimId),
    /// An `int32`.
    Computed(V),
}

/// A step whose end only running can tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Jump {
    Neighbor(TableId, u32),
    By(NodeId),
}

/// A coordinate for each of some dimensions, sorted by dimension.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Position<V>(SmallVec<[(DimId, Coordinate<V>); 3]>);

impl<V> Coordinate<V> {
    pub(crate) fn at(base: Base<V>) -> Self {
        Coordinate { base, offset: 0 }
    }
}

impl<V: Copy + PartialEq> Position<V> {
    /// The point of a loop nest over these dimensions.
    pub(crate) fn here(dims: DimSet) -> Self {
        Position(dims.iter().map(|dim| (dim, Coordinate::at(Base::Loop(dim)))).collect())
    }

    pub(crate) fn coordinate(&self, dim: DimId) -> Coordinate<V> {
        let found = self.0.iter().find(|(known, _)| *known == dim);
        found.map_or(Coordinate::at(Base::Zero), |(_, coordinate)| *coordinate)
    }

    pub(crate) fn coordinates(&self) -> impl Iterator<Item = (DimId, Coordinate<V>)> {
        self.0.iter().copied()
    }

    /// The same position, as a function of these dimensions sees it.
    pub(crate) fn restricted(&self, dims: DimSet) -> Self {
        Position(self.coordinates().filter(|(dim, _)| dims.contains(*dim)).collect())
    }

    pub(crate) fn with(mut self, dim: DimId, coordinate: Coordinate<V>) -> Self {
        match self.0.binary_search_by_key(&dim, |(known, _)| *known) {
            Ok(index) => self.0[index].1 = coordinate,
            Err(index) => self.0.insert(index, (dim, coordinate)),
        }
        self
    }

    /// Whether it is the loop nest's own point in all these dimensions.
    pub(crate) fn is_here(&self, dims: DimSet) -> bool {
        dims.iter().all(|dim| self.coordinate(dim) == Coordinate::at(Base::Loop(dim)))
    }

    /// Where a path leads. `jump` computes the end of a jump from a coordinate.
    pub(crate) fn follow<C: AsRef<Graph>>(
        &self,
        path: &[Step],
        context: &mut C,
        mut jump: impl FnMut(&mut C, Jump, Coordinate<V>) -> V,
    ) -> Self {
        let mut position = self.clone();
        for &step in path {
            let (from, to) = context.as_ref().ends(step);
            let from = from.map_or(Coordinate::at(Base::Zero), |from| position.coordinate(from));
            let fixed = match step {
                Step::Jump { index, .. } => context
                    .as_ref()
                    .as_const(index)
                    .and_then(|index| i32::try_from(index.as_integer()?).ok()),
                _ => None,
            };
            let mut computed = |how| Coordinate::at(Base::Computed(jump(context, how, from)));
            let coordinate = match step {
                Step::Move { by: Distance::Static(by), .. } => {
                    Coordinate { offset: from.offset.saturating_add(by), ..from }
                }
                Step::Move { by: Distance::Dynamic(by), .. } => computed(Jump::By(by)),
                Step::Jump { index, .. } => match fixed {
                    Some(offset) => Coordinate { offset, ..from },
                    None => computed(Jump::By(index)),
                },
                Step::Neighbor { table, slot } => computed(Jump::Neighbor(table, slot)),
            };
            position = position.with(to, coordinate);
        }
        position
    }
}
