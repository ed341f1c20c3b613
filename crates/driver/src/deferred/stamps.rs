//! When the bytes of a buffer are read and written, as a plan grows.

use std::collections::BTreeMap;
use std::ops::Range;

/// The earliest and the latest of some turns. There are none if the first is the greater.
#[derive(Clone, Copy)]
pub(super) struct Turns(pub(super) u32, pub(super) u32);

impl Turns {
    pub(super) const NONE: Turns = Turns(u32::MAX, 0);

    pub(super) fn and(self, other: Turns) -> Turns {
        Turns(self.0.min(other.0), self.1.max(other.1))
    }
}

/// The reads and the writes of the bytes from each key up to the next.
#[derive(Clone, Default)]
pub(super) struct Stamps(BTreeMap<i64, [Turns; 2]>);

impl Stamps {
    /// What an access must come after: the writes, and if it writes the reads too.
    pub(super) fn before(&self, bytes: &Range<i64>, is_written: bool) -> Turns {
        let pieces =
            self.0.range(bytes.clone()).map(|(_, &piece)| piece).chain([self.at(bytes.start)]);
        let conflicts =
            pieces.map(|[reads, writes]| if is_written { reads.and(writes) } else { writes });
        conflicts.fold(Turns::NONE, Turns::and)
    }

    pub(super) fn add(&mut self, bytes: Range<i64>, is_written: bool, turn: u32) {
        for end in [bytes.start, bytes.end] {
            self.0.insert(end, self.at(end));
        }
        for (_, piece) in self.0.range_mut(bytes) {
            piece[usize::from(is_written)] = piece[usize::from(is_written)].and(Turns(turn, turn));
        }
    }

    fn at(&self, byte: i64) -> [Turns; 2] {
        self.0.range(..=byte).next_back().map_or([Turns::NONE; 2], |(_, &piece)| piece)
    }
}
