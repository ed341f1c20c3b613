//! Halos: how far from a written point a value is read.
//!
//! [`Demands`](super::Demands) carries halos along with its regions. They cannot be read off the
//! regions afterwards, because a region is absolute and a `concat_where` cuts it. A halo must hold
//! for any part of the domain that one process may own, so every branch counts in full.

use indexmap::IndexMap;

use crate::graph::{DimId, Distance, Graph, Step};

/// How far from the points that a statement writes an input is read, along one dimension.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Halo {
    /// The least offset: -1 for a centred difference.
    pub low: i64,
    /// The greatest offset: 1 for a centred difference.
    pub high: i64,
    /// The most neighbour tables that a read goes through, one after the other.
    pub hops: u32,
    /// Whether it also reads at no fixed offset: at run-time offsets, at absolute indices, or along
    /// a scan's stated column.
    pub dynamic: bool,
}

/// The halos of one value, by dimension.
#[derive(Clone, Default)]
pub(super) struct Halos(IndexMap<DimId, Halo>);

impl Halos {
    /// The halo along a dimension, which is zero if no read has been counted.
    pub(super) fn along(&self, dim: DimId) -> Halo {
        self.0.get(&dim).cloned().unwrap_or_default()
    }

    /// The halos along exactly these dimensions.
    pub(super) fn projected(&self, dims: impl Iterator<Item = DimId>) -> Halos {
        Halos(dims.map(|dim| (dim, self.along(dim))).collect())
    }

    /// Counts the reads of `other` too.
    pub(super) fn widen(&mut self, other: &Halos) {
        for (&dim, halo) in &other.0 {
            self.0.entry(dim).and_modify(|known| known.widen(halo)).or_insert(halo.clone());
        }
    }

    /// Moves the reads by one step of a shift.
    pub(super) fn step(&mut self, step: Step, graph: &Graph) {
        let (from, to) = graph.ends(step);
        let mut halo = from.map(|from| self.along(from)).unwrap_or_default();
        match step {
            Step::Move { by: Distance::Static(by), .. } => {
                halo.low += i64::from(by);
                halo.high += i64::from(by);
            }
            Step::Move { by: Distance::Dynamic(_), .. } | Step::Jump { .. } => halo.dynamic = true,
            Step::Neighbor { .. } => halo.hops += 1,
        }
        self.0.insert(to, halo);
    }

    /// Notes that the reads along a dimension have no fixed offset.
    pub(super) fn set_dynamic(&mut self, dim: DimId) {
        self.0.entry(dim).or_default().dynamic = true;
    }
}

impl Halo {
    fn widen(&mut self, other: &Halo) {
        self.low = self.low.min(other.low);
        self.high = self.high.max(other.high);
        self.hops = self.hops.max(other.hops);
        self.dynamic |= other.dynamic;
    }
}
