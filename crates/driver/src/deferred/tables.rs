//! Which rows of a field the rows of a neighbour table lead to.

use std::borrow::Cow;
use std::cell::RefCell;
use std::ops::Range;
use std::rc::{Rc, Weak};

use super::record::Array;

/// Rows and their neighbours are taken in runs of this many.
const RUN: i64 = 8;

/// A copy of a table, which all plans that rest on the same entries share.
pub(super) struct Table {
    rows: Range<i64>,
    /// Row by row.
    entries: Vec<i32>,
}

/// A table of a call.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Source<'a> {
    pub(super) array: &'a Array,
    pub(super) element_bytes: i64,
}

impl Source<'_> {
    /// # Safety
    ///
    /// The array is alive, and has two axes and integers of 4 or 8 bytes.
    unsafe fn entries(&self) -> Cow<'_, [i32]> {
        let (Array { origin, axes, span }, bytes) = (self.array, self.element_bytes);
        let ([start, stop, row_stride], [_, slots, slot_stride]) = (axes[0], axes[1]);
        let at = |address: i64| std::ptr::with_exposed_provenance::<i32>(address as usize);
        // SAFETY: the caller vouches for the array.
        unsafe {
            if start < stop && (bytes, slot_stride, row_stride) == (4, 4, 4 * slots) {
                return std::slice::from_raw_parts(
                    at(span.start),
                    ((stop - start) * slots) as usize,
                )
                .into();
            }
            let entry = |address| match bytes {
                4 => at(address).read(),
                _ => at(address).cast::<i64>().read().clamp((-i32::MAX).into(), i32::MAX.into())
                    as i32,
            };
            let rows = (start..stop).map(|row| origin.wrapping_add(row.wrapping_mul(row_stride)));
            rows.flat_map(|row| (0..slots).map(move |slot| entry(row + slot * slot_stride)))
                .collect()
        }
    }

    /// # Safety
    ///
    /// As [`Source::entries`].
    pub(super) unsafe fn read(&self) -> Rc<Table> {
        thread_local! {
            static KNOWN: RefCell<Vec<Weak<Table>>> = RefCell::default();
        }
        // SAFETY: the caller vouches for the array.
        let (entries, [start, stop, _]) = (unsafe { self.entries() }, self.array.axes[0]);
        KNOWN.with_borrow_mut(|known| {
            known.retain(|it| it.strong_count() > 0);
            let is_same = |it: &Rc<Table>| it.rows == (start..stop) && it.entries == *entries;
            known.iter().filter_map(Weak::upgrade).find(is_same).unwrap_or_else(|| {
                let own = Rc::new(Table { rows: start..stop, entries: entries.into() });
                known.push(Rc::downgrade(&own));
                own
            })
        })
    }
}

impl Table {
    /// Sorted ranges that hold all neighbours of some rows. A row outside the table has -1.
    pub(super) fn neighbours(&self, rows: &[Range<i64>]) -> Vec<Range<i64>> {
        let Table { rows: own, entries } = self;
        let slots = entries.len() as i64 / (own.end - own.start).max(1);
        let place = |row: i64| ((row.clamp(own.start, own.end) - own.start) * slots) as usize;
        let found = rows.iter().flat_map(|rows| &entries[place(rows.start)..place(rows.end)]);
        let mut runs =
            Vec::from_iter(found.map(|&entry| i64::from(entry).div_euclid(RUN)).chain([-1]));
        runs.sort_unstable();
        runs.dedup();
        runs.chunk_by(|a, b| a + 1 == *b)
            .map(|runs| runs[0] * RUN..(runs[runs.len() - 1] + 1) * RUN)
            .collect()
    }
}
