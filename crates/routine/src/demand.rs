//! Extent inference: the part of the grid on which each value is needed.
//!
//! There is one analysis, [`propagate`], which passes extents from the readers of a value to the
//! values that it reads. It runs on two graphs, because the second is built from the results for
//! the first:
//!
//! - On the [`steps`] of a flat routine, it finds the columns where each assignment runs. These
//!   decide which variables of a sweep share a scan, and so which pure fields exist.
//! - On the pure [`fields`], it finds the points at which each one is read. These give the halos of
//!   the arguments, the sizes of snapshots, and the region tests that can be left out.
//!
//! An extent may be too large, but never too small.

pub(crate) mod fields;
pub(crate) mod steps;

use std::collections::BTreeMap;
use std::hash::Hash;

use rustc_hash::FxHashMap;

use crate::extent::Extent;

/// A node, and where it is read; `None` if it is read nowhere.
type Need<N> = (N, Option<Extent>);

/// The extent of each node that the roots depend on, which is the hull of all reads of it.
///
/// `reads` tells what computing a node on an extent reads. It must name only lesser nodes, so
/// that going from the greatest to the least visits each node once, after all of its readers.
fn propagate<N: Copy + Ord + Hash>(
    roots: impl IntoIterator<Item = Need<N>>,
    mut reads: impl FnMut(N, Extent) -> Vec<Need<N>>,
) -> FxHashMap<N, Extent> {
    let (mut pending, mut extents) = (BTreeMap::new(), FxHashMap::default());
    widen(&mut pending, roots);
    while let Some((node, extent)) = pending.pop_last() {
        extents.insert(node, extent);
        widen(&mut pending, reads(node, extent));
    }
    extents
}

/// Grows the extents of some nodes to hold these reads.
fn widen<N: Ord>(extents: &mut BTreeMap<N, Extent>, needs: impl IntoIterator<Item = Need<N>>) {
    for (node, extent) in needs.into_iter().filter_map(|(node, extent)| Some((node, extent?))) {
        extents.entry(node).and_modify(|known| *known = known.hull(extent)).or_insert(extent);
    }
}
