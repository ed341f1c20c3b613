//! Orders the parts of a queue's launches, so that each finds in cache what the ones before it left.
//!
//! Each launch is sliced along a [`Cut`], and each slice gets a *turn*. That is its place along the
//! cut, or else the latest turn of the earlier slices that touch the same bytes. So if a stencil
//! reads row `j + 1` of the one before it, its row `j` runs in the turn of that row, and tiles are skewed.
//!
//! Each thread takes one range of turns, tile by tile, and within a tile goes through the launches
//! in their order. A slice that depends on two threads is *late*, as is all that depends on it.
//! Late slices run afterwards, launch by launch. No size or threshold here can change a result.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::footprints::Cut;
use super::record::Launch;
use super::shapes::{Shape, Shapes};
use super::stamps::{Stamps, Turns};
use super::tables::Table;

const TURNS: u32 = 1 << 16;
const LATE: u32 = u32::MAX - 1;
/// On a regular grid, a slice is late if it would run further from its own place, which would unbalance the threads.
const MOST_DRIFT: u32 = TURNS / 6;
/// A launch moves about this many bytes in a slice of rows. Smaller slices take longer to plan.
const SLICE_BYTES: u64 = 64 << 10;
/// The bytes of all arrays in a tile, which should fit the second-level cache.
const TILE_BYTES: u64 = 512 << 10;
/// Larger tiles of rows would not stay in the last cache either.
const LARGEST_TILE: u64 = 8 << 20;
/// The processor's prefetcher needs runs of about this length.
const RUN_BYTES: i64 = 8 << 10;
/// Arrays of fewer bytes for each thread stay in cache without tiles.
pub(super) const CACHED_BYTES: u64 = 1 << 20;
/// A thread keeps this many plans.
const MOST_PLANS: usize = 256;

/// Launches that follow each other.
pub(super) struct Group {
    pub(super) launches: Range<usize>,
    /// Without them, the launches run one by one.
    pub(super) tiles: Option<Tiles>,
}

pub(super) struct Tiles {
    pub(super) cut: Cut,
    /// What each thread runs, in order.
    pub(super) shares: Vec<Vec<Slice>>,
    pub(super) late: Vec<Slice>,
}

/// Some indices of a launch along a cut.
#[derive(Clone)]
pub(super) struct Slice {
    pub(super) launch: usize,
    pub(super) indices: Range<i64>,
}

/// The groups of a queue, and the entries of the tables that their tiles rest on.
struct Plan(Rc<[Group]>, Vec<Rc<Table>>);

/// The groups of a queue, which this thread may have planned before.
///
/// # Safety
///
/// The arrays of the launches are alive.
pub(super) unsafe fn cached(launches: &[Launch], threads: usize) -> Rc<[Group]> {
    thread_local! {
        static PLANS: RefCell<FxHashMap<Shapes, Plan>> = RefCell::default();
    }
    let (shapes, sources) = Shapes::of(launches, threads);
    // SAFETY: the caller vouches for the arrays.
    let tables = || sources.iter().map(|source| unsafe { source.read() });
    PLANS.with_borrow_mut(|plans| {
        if let Some(Plan(groups, known)) = plans.get(&shapes)
            && known.iter().zip(tables()).all(|(known, table)| Rc::ptr_eq(known, &table))
        {
            return groups.clone();
        } else if plans.len() >= MOST_PLANS {
            plans.clear();
        }
        let mut tables = Vec::from_iter(tables());
        let groups = groups(&shapes, &tables);
        // Launches that run one by one are right for any entries.
        if groups.iter().all(|group| group.tiles.is_none()) {
            tables.clear();
        }
        plans.insert(shapes, Plan(groups.clone(), tables));
        groups
    })
}

fn groups(shapes: &Shapes, tables: &[Rc<Table>]) -> Rc<[Group]> {
    let (periods, mut groups) = (Cut::ALL.map(|cut| shapes.periods(cut)), Vec::<Group>::new());
    let mut first = 0;
    while first < shapes.launches.len() {
        // What could be tiled but would not gain is not tried again from each of its launches.
        let mut least = usize::MAX;
        let mut attempts = Cut::ALL
            .into_iter()
            .map(|cut| Planner::new(shapes, tables, cut, &periods[cut as usize]).group(first));
        let best = attempts.find(|group| {
            least = least.min(group.launches.end.max(first + 1));
            group.tiles.is_some()
        });
        match (best, groups.last_mut()) {
            (Some(best), _) => groups.push(best),
            (None, Some(Group { launches, tiles: None })) => launches.end = least,
            (None, _) => groups.push(Group { launches: first..least, tiles: None }),
        }
        first = groups[groups.len() - 1].launches.end;
    }
    groups.into()
}

struct Planner<'a> {
    shapes: &'a Shapes,
    tables: &'a [Rc<Table>],
    cut: Cut,
    periods: &'a [i64],
    /// Whether tables connect the slices. Cells and edges may be numbered in unrelated ways, so a
    /// slice's own place then says little about where its data are.
    is_on_mesh: bool,
    stamps: Vec<Stamps>,
    /// Each slice so far with its turn, and the bytes that it moves.
    slices: Vec<(Slice, u32, u64)>,
}

impl<'a> Planner<'a> {
    fn new(shapes: &'a Shapes, tables: &'a [Rc<Table>], cut: Cut, periods: &'a [i64]) -> Self {
        Planner {
            shapes,
            tables,
            cut,
            periods,
            is_on_mesh: cut == Cut::Rows && !tables.is_empty(),
            stamps: vec![Stamps::default(); shapes.buffers],
            slices: Vec::new(),
        }
    }

    /// The longest group that starts at a launch.
    fn group(mut self, first: usize) -> Group {
        let count =
            (first..self.shapes.launches.len()).take_while(|&launch| self.admit(launch)).count();
        let (launches, shapes) = (first..first + count, self.shapes);
        Group { tiles: self.tiles(&shapes.launches[launches.clone()]), launches }
    }

    /// Gives the slices of a launch their turns, unless over a quarter of them would be late.
    fn admit(&mut self, launch: usize) -> bool {
        let shape = &self.shapes.launches[launch];
        let Some((axis, _)) = shape.footprint().cuts[self.cut as usize] else { return false };
        let [start, stop, _] = shape.grid[axis];
        let index_bytes = shape.bytes / (stop - start) as u64;
        let length = if self.cut == Cut::Levels {
            1
        } else {
            (SLICE_BYTES / index_bytes.max(1)).next_power_of_two() as i64
        };
        let length = length.max(((stop - start) as u64 / 4096).next_power_of_two() as i64);
        let (whole, mut touched, mut slices) =
            (self.whole_axis(shape).unwrap_or(start..stop), Vec::new(), Vec::new());
        for first in (start & -length..stop).step_by(length as usize) {
            let (indices, [mut before, mut near]) =
                (first.max(start)..stop.min(first + length), [Turns::NONE; 2]);
            for (touch, own) in shape.uses() {
                shape.bytes_of(
                    (touch, own),
                    (self.cut, &indices),
                    self.periods[own.buffer],
                    self.tables,
                    |bytes| {
                        before =
                            before.and(self.stamps[own.buffer].before(&bytes, touch.is_written));
                        if self.is_on_mesh && touch.reaches[self.cut as usize].is_some() {
                            near = near.and(self.stamps[own.buffer].before(&bytes, true));
                        }
                        touched.push((own.buffer, bytes, touch.is_written, slices.len()));
                    },
                );
            }
            let place = (indices.start + indices.end - 2 * whole.start) * i64::from(TURNS / 2)
                / (whole.end - whole.start);
            let (turn, bytes) = (
                self.turn(place.clamp(0, i64::from(TURNS) - 1) as u32, before, near),
                index_bytes * (indices.end - indices.start) as u64,
            );
            slices.push((Slice { launch, indices }, turn, bytes));
        }
        // A few late levels at the top of a column matter little.
        let late: i64 = slices
            .iter()
            .filter(|it| it.1 == LATE)
            .map(|it| it.0.indices.end - it.0.indices.start)
            .sum();
        if 4 * late > whole.end - whole.start {
            return false;
        }
        for (buffer, bytes, is_written, slice) in touched {
            self.stamps[buffer].add(bytes, is_written, slices[slice].1);
        }
        self.slices.extend(slices);
        true
    }

    /// The indices along the cut of an array that a launch writes. Unlike its domain, they do not
    /// depend on where the call has put its origin.
    fn whole_axis(&self, shape: &Shape) -> Option<Range<i64>> {
        let written = shape.uses().filter(|(touch, _)| touch.is_written);
        let axes = written.filter_map(|(touch, own)| {
            Some(own.array.axes[touch.reaches[self.cut as usize].as_ref()?.axis])
        });
        axes.map(|[start, stop, _]| start..stop)
            .filter(|it| !it.is_empty())
            .max_by_key(|it| it.end - it.start)
    }

    fn thread(&self, turn: u32) -> usize {
        turn as usize * self.shapes.threads / TURNS as usize
    }

    /// The turn of a slice that must come after some turns, and whose bytes are touched in others.
    fn turn(&self, place: u32, Turns(earliest, latest): Turns, near: Turns) -> u32 {
        if earliest > latest {
            return if near.0 <= near.1 && near.1 != LATE { near.1 } else { place };
        } else if latest == LATE || self.thread(earliest) != self.thread(latest) {
            return LATE;
        } else if self.is_on_mesh {
            return latest;
        }
        let next_thread =
            ((self.thread(latest) + 1) * TURNS as usize).div_ceil(self.shapes.threads);
        let turn = place.clamp(latest, next_thread as u32 - 1);
        if turn.abs_diff(place) > MOST_DRIFT { LATE } else { turn }
    }

    /// The tiles of the launches that have been admitted, if they would gain.
    fn tiles(mut self, launches: &[Shape]) -> Option<Tiles> {
        let (threads, (moved, distinct)) = (self.shapes.threads, self.traffic(launches));
        let mut loads = vec![0; threads];
        for &(_, turn, bytes) in self.slices.iter().filter(|it| it.1 != LATE) {
            loads[self.thread(turn)] += bytes;
        }
        let is_balanced = 4 * loads.iter().max()? * threads as u64 <= 5 * loads.iter().sum::<u64>();
        if distinct < CACHED_BYTES * threads as u64 || 4 * moved < 5 * distinct || !is_balanced {
            return None;
        }
        let count = launches
            .iter()
            .filter_map(|shape| self.most_tiles(shape))
            .fold(distinct / TILE_BYTES, u64::min)
            .max(1);
        if self.cut == Cut::Rows && distinct / count > LARGEST_TILE {
            return None;
        }
        let tile = |turn: u32| {
            if turn == LATE {
                (threads, 0)
            } else {
                (
                    turn as usize * threads / TURNS as usize,
                    u64::from(turn) * count / u64::from(TURNS),
                )
            }
        };
        self.slices.sort_by_key(|&(_, turn, _)| tile(turn));
        let mut shares = vec![Vec::<Slice>::new(); threads + 1];
        for (slice, turn, _) in self.slices {
            let share = &mut shares[tile(turn).0];
            match share.last_mut() {
                Some(last)
                    if (last.launch, last.indices.end) == (slice.launch, slice.indices.start) =>
                {
                    last.indices.end = slice.indices.end;
                }
                _ => share.push(slice),
            }
        }
        Some(Tiles { cut: self.cut, late: shares.pop()?, shares })
    }

    /// A tile should be several times as wide as the margins that a block recomputes, and have long
    /// runs of consecutive bytes.
    fn most_tiles(&self, shape: &Shape) -> Option<u64> {
        let ((_, margin), whole) =
            (shape.footprint().cuts[self.cut as usize]?, self.whole_axis(shape)?);
        let strides = shape.uses().filter_map(|(touch, own)| {
            Some(own.array.axes[touch.reaches[self.cut as usize].as_ref()?.axis][2].abs())
        });
        let width = (RUN_BYTES / strides.max()?.max(1)).max(4 * margin);
        ((whole.end - whole.start) as u64).checked_div(width as u64)
    }

    /// The bytes that launches move of the arrays that the cut divides: one by one, and together.
    fn traffic(&self, launches: &[Shape]) -> (u64, u64) {
        let (mut moved, mut largest) = (0, FxHashMap::<usize, u64>::default());
        for shape in launches {
            let divided =
                shape.uses().filter(|(touch, _)| touch.reaches[self.cut as usize].is_some());
            let sizes =
                FxHashMap::from_iter(divided.map(|(_, own)| {
                    (own.buffer, (own.array.span.end - own.array.span.start) as u64)
                }));
            // A launch on a corner or an edge moves only a share of its arrays.
            let share = (shape.bytes as f64 / sizes.values().sum::<u64>().max(1) as f64).min(1.0);
            for (buffer, size) in sizes {
                let (bytes, known) =
                    ((size as f64 * share) as u64, largest.entry(buffer).or_default());
                (moved, *known) = (moved + bytes, bytes.max(*known));
            }
        }
        (moved, largest.values().sum())
    }
}
