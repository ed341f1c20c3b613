//! What two versions of a file have in common, so that a place in one can be found in the other.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

/// After this long, the diff settles for fewer common lines.
const PATIENCE: Duration = Duration::from_millis(20);

/// The stretches of text that two versions share, in order.
#[derive(Default)]
pub(super) struct Common(Vec<Stretch>);

struct Stretch {
    /// Its offset in each version.
    starts: [usize; 2],
    length: usize,
}

/// One of the two versions.
#[derive(Clone, Copy)]
pub(super) enum Version {
    Old,
    New,
}

impl Common {
    /// Finds the unchanged lines, and the unchanged start and end of each run of changed ones.
    pub(super) fn of(old: &str, new: &str) -> Common {
        let lines = [old, new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
        let deadline = Some(Instant::now() + PATIENCE);
        let steps =
            similar::capture_diff_slices_deadline(Algorithm::Myers, &lines[0], &lines[1], deadline);
        let (mut common, mut starts) = (Common::default(), [0, 0]);
        for step in steps {
            let (tag, before, after) = step.as_tag_tuple();
            let bytes = |lines: &[&str]| lines.iter().map(|line| line.len()).sum::<usize>();
            let ends = [starts[0] + bytes(&lines[0][before]), starts[1] + bytes(&lines[1][after])];
            let (old, new) = (&old[starts[0]..ends[0]], &new[starts[1]..ends[1]]);
            let head =
                if tag == DiffTag::Equal { old.len() } else { shared(old.chars(), new.chars()) };
            let tail = shared(old[head..].chars().rev(), new[head..].chars().rev());
            common.push(starts, head);
            common.push(ends.map(|end| end - tail), tail);
            starts = ends;
        }
        common
    }

    fn push(&mut self, starts: [usize; 2], length: usize) {
        match self.0.last_mut() {
            Some(last) if last.starts.map(|start| start + last.length) == starts => {
                last.length += length;
            }
            _ if length > 0 => self.0.push(Stretch { starts, length }),
            _ => {}
        }
    }

    /// Where a range of one version is in the other, unless an edit has touched it.
    pub(super) fn carry(&self, from: Version, range: Range<usize>) -> Option<Range<usize>> {
        let (stretch, [here, there]) = self.before(from, range.start)?;
        (range.end <= here + stretch.length)
            .then(|| range.start - here + there..range.end - here + there)
    }

    /// The smallest range of the old version that covers what is unchanged in a range of the new.
    pub(super) fn cover(&self, range: Range<usize>) -> Range<usize> {
        let [start, end] = [range.start, range.end].map(|offset| {
            let found = self.before(Version::New, offset);
            found.map_or(0, |(stretch, [here, there])| there + (offset - here).min(stretch.length))
        });
        start..end
    }

    /// The last stretch that starts at or before an offset, and its start there and in the other
    /// version.
    fn before(&self, version: Version, offset: usize) -> Option<(&Stretch, [usize; 2])> {
        let side = version as usize;
        let stretch = self.0[..self.0.partition_point(|it| it.starts[side] <= offset)].last()?;
        Some((stretch, [stretch.starts[side], stretch.starts[1 - side]]))
    }
}

/// The bytes that two sequences of characters start with alike.
fn shared(a: impl Iterator<Item = char>, b: impl Iterator<Item = char>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum()
}
