//! A queue as the planner sees it: its kernels, and how their arrays lie relative to each other.
//!
//! Addresses count from the start of their *buffer*, which is a run of memory that overlapping
//! arrays cover. So one plan serves all queues whose arrays have the same shapes and aliases.

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::footprints::{Cut, Footprint, Touch};
use super::record::{Array, Axes, Launch, span};
use super::tables::{Source, Table};
use crate::profile::Passes;

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Shapes {
    pub(super) launches: Vec<Shape>,
    pub(super) buffers: usize,
    pub(super) threads: usize,
}

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Shape {
    kernel: Kernel,
    pub(super) grid: Axes,
    pub(super) bytes: u64,
    uses: Vec<Use>,
}

/// A kernel by its identity, which cannot pass to another while this lives.
struct Kernel(Arc<Passes>, usize);

/// The array of a [`Touch`].
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Use {
    pub(super) buffer: usize,
    pub(super) array: Array,
    /// Its number among the queue's tables, if some [`Reach`](super::footprints::Reach) goes through it.
    table: Option<usize>,
}

impl Shapes {
    /// Also returns the tables that connect blocks.
    pub(super) fn of(launches: &[Launch], threads: usize) -> (Shapes, IndexSet<Source<'_>>) {
        let mut buffers =
            Vec::from_iter(launches.iter().flat_map(|it| &it.arrays).map(|it| it.span.clone()));
        buffers.sort_unstable_by_key(|span| span.start);
        buffers.dedup_by(|next, kept| {
            let joins = next.start < kept.end || next.start == kept.start;
            kept.end = if joins { kept.end.max(next.end) } else { kept.end };
            joins
        });
        let (mut numbers, mut tables) = (FxHashMap::default(), IndexSet::new());
        let mut shapes = Vec::with_capacity(launches.len());
        for launch in launches {
            let touches = &launch.footprint().touches;
            let mut uses =
                Vec::from_iter(launch.arrays.iter().map(|Array { origin, axes, span }| {
                    let start =
                        buffers[buffers.partition_point(|it| it.start <= span.start) - 1].start;
                    let (origin, span, next) = (
                        origin.wrapping_sub(start),
                        span.start - start..span.end - start,
                        numbers.len(),
                    );
                    let array = Array { origin, axes: axes.clone(), span };
                    Use { buffer: *numbers.entry(start).or_insert(next), array, table: None }
                }));
            let reaches = touches.iter().flat_map(|touch| touch.reaches.iter().flatten());
            for &place in reaches.flat_map(|reach| reach.paths.iter().flatten()) {
                let source = Source {
                    array: &launch.arrays[place],
                    element_bytes: touches[place].element_bytes,
                };
                uses[place].table.get_or_insert_with(|| tables.insert_full(source).0);
            }
            let kernel = Kernel(launch.passes.clone(), launch.number);
            shapes.push(Shape { kernel, grid: launch.grid.clone(), bytes: launch.bytes, uses });
        }
        (Shapes { launches: shapes, buffers: numbers.len(), threads }, tables)
    }

    /// For each buffer, a number that divides all strides that are longer than the cut's, or zero.
    ///
    /// The planner takes addresses modulo that period. Some rows of all levels of an array are then
    /// one range of bytes, as some levels of it are anyway. Any period would be safe: two accesses to
    /// one byte always have the same remainder.
    pub(super) fn periods(&self, cut: Cut) -> Vec<i64> {
        let mut periods = vec![0; self.buffers];
        for (touch, Use { buffer, array, .. }) in self.launches.iter().flat_map(Shape::uses) {
            let Some(reach) = &touch.reaches[cut as usize] else { continue };
            let own = array.axes[reach.axis][2].abs();
            for &[_, _, stride] in
                array.axes.iter().filter(|[start, stop, it]| stop - start > 1 && it.abs() > own)
            {
                periods[*buffer] = greatest_common_divisor(periods[*buffer], stride.abs());
            }
        }
        periods
    }
}

impl Shape {
    pub(super) fn footprint(&self) -> &Footprint {
        &self.kernel.0.footprints.kernels[self.kernel.1]
    }

    pub(super) fn uses(&self) -> impl Iterator<Item = (&Touch, &Use)> {
        self.footprint().touches.iter().zip(&self.uses)
    }

    /// Visits ranges of its buffer, modulo a period, that hold all bytes that some indices along a
    /// cut may touch of an array.
    pub(super) fn bytes_of(
        &self,
        (touch, Use { array, .. }): (&Touch, &Use),
        (cut, indices): (Cut, &Range<i64>),
        period: i64,
        tables: &[Rc<Table>],
        mut visit: impl FnMut(Range<i64>),
    ) {
        let mut wrapped = |Range { start, end }: Range<i64>| match (period, end - start) {
            (_, 0) => {}
            (0, _) => visit(start..end),
            (_, length) if length >= period => visit(0..period),
            (_, length) => {
                let start = start.rem_euclid(period);
                visit(start..period.min(start + length));
                (start + length > period).then(|| visit(0..start + length - period));
            }
        };
        let Some(reach) = &touch.reaches[cut as usize] else { return wrapped(array.span.clone()) };
        let mut along = |indices: &Range<i64>| {
            let axes =
                array.axes.iter().enumerate().map(|(axis, &[start, stop, stride])| match stride {
                    _ if axis == reach.axis => {
                        [start.max(indices.start), stop.min(indices.end), stride]
                    }
                    _ if period > 0 && stride % period == 0 => [start, stop.min(start + 1), stride],
                    _ => [start, stop, stride],
                });
            wrapped(span(array.origin, axes, touch.element_bytes));
        };
        let near = indices.start + reach.offsets[0]..indices.end + reach.offsets[1];
        for path in &reach.paths {
            let tables =
                path.iter().map(|&place| &tables[self.uses[place].table.expect("it has a number")]);
            tables
                .fold(vec![near.clone()], |rows, table| table.neighbours(&rows))
                .iter()
                .for_each(&mut along);
        }
    }
}

fn greatest_common_divisor(a: i64, b: i64) -> i64 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

impl PartialEq for Kernel {
    fn eq(&self, other: &Kernel) -> bool {
        Arc::ptr_eq(&self.0, &other.0) && self.1 == other.1
    }
}

impl Eq for Kernel {}

impl Hash for Kernel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (Arc::as_ptr(&self.0), self.1).hash(state);
    }
}
