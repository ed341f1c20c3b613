//! Boxes of points with symbolic bounds, and small unions of them.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::graph::{DimId, DimSet, Graph, NodeId, TableId};
use crate::program::Range;

/// A box of points. Its bounds mean nothing unless it is `live`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Region {
    /// The scalar condition under which it is read at all. It implies that no direct extent is
    /// empty.
    pub live: NodeId,
    /// Whether it is read whatever values the fields hold.
    pub certain: bool,
    /// Whether it comes from a hull that replaced too many regions.
    pub(crate) coarse: bool,
    /// Sorted by dimension.
    pub extents: SmallVec<[Extent; 3]>,
}

/// The range of a [`Region`] in one dimension.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub struct Extent {
    pub range: Range,
    pub route: Route,
}

/// Which points of an [`Extent`] are really read.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Route {
    /// All of them, or at least both ends.
    Direct,
    /// Those that some rows of a neighbour table list.
    Via(Arc<Hop>),
    /// Some of them, and it is not known which.
    Unknown,
    /// Any point, in the range or not: a run-time offset leads there.
    Anywhere,
}

/// A step through some columns of a table.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub struct Hop {
    pub table: TableId,
    /// A bit for each column of the table that is read. The last bit stands for all later columns
    /// too.
    pub slots: u64,
    pub rows: Extent,
}

#[doc(hidden)]
impl Region {
    /// The points of a domain, if `condition` holds.
    pub(crate) fn of(graph: &mut Graph, domain: &[Range], condition: NodeId) -> Region {
        let mut region =
            Region { live: condition, certain: true, coarse: false, extents: SmallVec::new() };
        for &range in domain {
            region.set(Extent { range, route: Route::Direct });
            let nonempty = graph.nonempty(range.start, range.stop);
            region.live = graph.both(region.live, nonempty);
        }
        region
    }

    /// A region without points.
    pub(crate) fn nowhere(graph: &mut Graph, dims: DimSet) -> Region {
        let (zero, never) = (graph.constant(0_i64), graph.constant(false));
        let domain: Vec<Range> =
            dims.iter().map(|dim| Range { dim, start: zero, stop: zero }).collect();
        Region::of(graph, &domain, never)
    }

    /// Its condition and its bounds.
    pub fn scalars(&self) -> impl Iterator<Item = NodeId> {
        self.ranges().flat_map(|range| [range.start, range.stop]).chain([self.live])
    }

    pub fn extent(&self, dim: DimId) -> Option<&Extent> {
        self.extents.iter().find(|extent| extent.range.dim == dim)
    }

    pub fn dims(&self) -> DimSet {
        self.ranges().map(|range| range.dim).collect()
    }

    pub fn ranges(&self) -> impl Iterator<Item = Range> {
        self.extents.iter().map(|extent| extent.range)
    }

    /// The dimensions whose extents are direct.
    pub(crate) fn direct(&self) -> DimSet {
        self.dims_with(&Route::Direct)
    }

    /// The dimensions along which a run-time offset leads anywhere.
    pub(crate) fn unbounded(&self) -> DimSet {
        self.dims_with(&Route::Anywhere)
    }

    fn dims_with(&self, route: &Route) -> DimSet {
        self.extents.iter().filter(|e| e.route == *route).map(|e| e.range.dim).collect()
    }

    /// Adds an extent, or replaces the one of its dimension.
    pub(crate) fn set(&mut self, extent: Extent) {
        match self.extents.binary_search_by_key(&extent.range.dim, |extent| extent.range.dim) {
            Ok(index) => self.extents[index] = extent,
            Err(index) => self.extents.insert(index, extent),
        }
    }

    pub(crate) fn projected(mut self, dims: DimSet) -> Region {
        self.extents.retain(|extent| dims.contains(extent.range.dim));
        self
    }

    pub(crate) fn uncertain(self) -> Region {
        Region { certain: false, ..self }
    }

    /// Its ranges, made empty unless it is live.
    pub(crate) fn settled(&self, graph: &mut Graph) -> Vec<Range> {
        let zero = graph.constant(0_i64);
        let settle = |Range { dim, start, stop }| Range {
            dim,
            start: graph.concat(self.live, start, zero),
            stop: graph.concat(self.live, stop, zero),
        };
        self.ranges().map(settle).collect()
    }

    /// The least box around two regions of the same dimensions.
    pub(crate) fn hull(&self, other: &Region, graph: &mut Graph) -> Region {
        let mut join = |a: NodeId, b: NodeId, pick: fn(&mut Graph, NodeId, NodeId) -> NodeId| {
            let mut joined = pick(graph, a, b);
            for (region, rival, bound) in [(self, other, b), (other, self, a)] {
                if !graph.implies(rival.live, region.live) {
                    joined = graph.concat(region.live, joined, bound);
                }
            }
            joined
        };
        let extents = self.extents.iter().zip(&other.extents).map(|(a, b)| Extent {
            range: Range {
                dim: a.range.dim,
                start: join(a.range.start, b.range.start, Graph::least),
                stop: join(a.range.stop, b.range.stop, Graph::greatest),
            },
            route: match (&a.route, &b.route) {
                (Route::Direct, Route::Direct) => Route::Direct,
                (Route::Anywhere, _) | (_, Route::Anywhere) => Route::Anywhere,
                _ if a == b => a.route.clone(),
                _ => Route::Unknown,
            },
        });
        let extents = extents.collect();
        let live = graph.either(self.live, other.live);
        Region {
            live,
            certain: self.certain && other.certain,
            coarse: self.coarse || other.coarse,
            extents,
        }
    }

    fn covers(&self, other: &Region, graph: &Graph) -> bool {
        let covers = |(a, b): (&Extent, &Extent)| {
            a == b
                || a.route == Route::Direct
                    && b.route == Route::Direct
                    && graph.at_most(a.range.start, b.range.start)
                    && graph.at_most(b.range.stop, a.range.stop)
        };
        (self.certain || !other.certain)
            && graph.implies(other.live, self.live)
            && self.extents.iter().zip(&other.extents).all(covers)
    }

    /// The union of two regions, if that is a region.
    fn merged(&self, other: &Region, graph: &mut Graph) -> Option<Region> {
        if self.covers(other, graph) {
            return Some(self.clone());
        } else if other.covers(self, graph) {
            return Some(other.clone());
        } else if (self.live, self.certain) != (other.live, other.certain) {
            return None;
        }
        let mut differing = self.extents.iter().zip(&other.extents).filter(|(a, b)| a != b);
        let (a, b) = differing.next().filter(|_| differing.next().is_none())?;
        let mut merged = self.clone();
        merged.set(a.merged(b, graph)?);
        Some(merged)
    }
}

impl Extent {
    pub(crate) fn anywhere(dim: DimId, graph: &mut Graph) -> Extent {
        let zero = graph.constant(0_i64);
        Extent { range: Range { dim, start: zero, stop: zero }, route: Route::Anywhere }
    }

    fn merged(&self, other: &Extent, graph: &mut Graph) -> Option<Extent> {
        let (a, b) = (self.range, other.range);
        match (&self.route, &other.route) {
            (Route::Direct, Route::Direct) => {
                // Neither range is empty, so `b` extends at least to just after its start.
                let touches = |a: Range, b: Range| {
                    graph.at_most(a.start, b.stop)
                        || graph.difference(a.start, b.start).is_some_and(|gap| gap <= 1)
                };
                (touches(a, b) && touches(b, a)).then(|| {
                    let (start, stop) =
                        (graph.least(a.start, b.start), graph.greatest(a.stop, b.stop));
                    Extent { range: Range { start, stop, ..a }, route: Route::Direct }
                })
            }
            (Route::Via(x), Route::Via(y)) if a == b && x.table == y.table => {
                let hop = if x.rows == y.rows {
                    Hop { slots: x.slots | y.slots, ..Hop::clone(x) }
                } else if x.slots == y.slots && x.rows.range == y.rows.range {
                    Hop { rows: x.rows.merged(&y.rows, graph)?, ..Hop::clone(x) }
                } else {
                    return None;
                };
                Some(Extent { range: a, route: Route::Via(hop.into()) })
            }
            _ => None,
        }
    }
}

/// A union of regions of the same dimensions. It is exact up to [`Demand::REGIONS`] of them, and
/// then grows to hulls, so that its size and that of its bounds stay linear in the program's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Demand(Vec<Region>);

impl Demand {
    const REGIONS: usize = 24;

    pub(crate) fn regions(&self) -> &[Region] {
        &self.0
    }

    pub(crate) fn add(&mut self, mut region: Region, graph: &mut Graph) {
        if graph.is(region.live, false) {
            return;
        }
        let mut index = 0;
        while index < self.0.len() {
            match self.0[index].merged(&region, graph) {
                Some(merged) => {
                    region = merged;
                    self.0.remove(index);
                    index = 0;
                }
                None => index += 1,
            }
        }
        self.0.push(region);
        if self.0.len() > Demand::REGIONS {
            self.coarsen(graph);
        }
    }

    /// Merges the regions again if one of them came from coarsening. Splitting a hull would add
    /// regions without restoring the precision that was lost.
    pub(crate) fn keep_coarse(&mut self, graph: &mut Graph) {
        if self.0.iter().any(|region| region.coarse) {
            self.coarsen(graph);
        }
    }

    /// Replaces regions with their hull if they agree in certainty and in which extents are direct
    /// or unbounded. The bounds check of the hull then implies those of its parts.
    fn coarsen(&mut self, graph: &mut Graph) {
        for region in std::mem::take(&mut self.0) {
            let kind = |region: &Region| (region.certain, region.direct(), region.unbounded());
            let alike = |kept: &&mut Region| kind(kept) == kind(&region);
            match self.0.iter_mut().find(alike) {
                Some(kept) => *kept = Region { coarse: true, ..kept.hull(&region, graph) },
                None => self.0.push(region),
            }
        }
    }
}

/// The least box around some regions.
pub(crate) fn hull<'a>(
    regions: impl IntoIterator<Item = &'a Region>,
    graph: &mut Graph,
) -> Option<Region> {
    let mut regions = regions.into_iter();
    let first = regions.next()?.clone();
    Some(regions.fold(first, |hull, region| hull.hull(region, graph)))
}
