//! Requests for the lines that later turns of a loop will need.

use itir_lowering::loops::{Base, Element};

use super::Printer;

/// How far ahead of one lane to prefetch, so that the other lanes gain too.
const LEVELS_AHEAD: i64 = 5;

impl Printer<'_, '_> {
    /// Asks for the same lanes of the next row, which hardware cannot foresee behind a table.
    pub(super) fn prefetch(&mut self, element: &Element, row: &str) {
        let Some(member) = row.strip_prefix("now.") else { return };
        if !self.kernel.buffers.contains(&element.array)
            && !self.follows_another(element)
            && self.prefetched.insert(member.to_owned())
        {
            let line = format!(
                "prefetch(next.{member} + {} * {});",
                self.loops[element.array].dtype.bytes(),
                self.lane_name()
            );
            self.levels[self.nest.innermost()].line(line);
        }
    }

    /// The same for a gather along the contiguous axis.
    pub(super) fn prefetch_gather(&mut self, element: &Element, row: &str, indices: &str) {
        // A run-time offset along a column seldom leads far.
        if self.nest.lanes.is_some_and(|lanes| self.loops.columns.contains(lanes.dim)) {
            return self.prefetch(element, row);
        }
        let Some(member) = row.strip_prefix("now.") else { return };
        if !self.follows_another(element) {
            let bytes = self.loops[element.array].dtype.bytes();
            let line = format!("prefetch(next.{member} + {bytes} * Index({indices}[0]));");
            self.levels[self.nest.innermost()].line(line);
        }
    }

    /// Whether another load has fetched an element's next row already.
    fn follows_another(&self, element: &Element) -> bool {
        let &[axis] = &self.axes_at(element, self.nest.outer.len())[..] else { return false };
        let mut next = element.index.to_vec();
        let step = if self.nest.scan == Some(false) { -1 } else { 1 };
        next[axis].offset = next[axis].offset.saturating_add(step);
        matches!(next[axis].base, Base::Loop(_)) && self.loaded.contains(&(element.array, next))
    }

    /// Asks for later levels of the columns that a scan reads at run-time offsets, since a search
    /// tends to move on with its scan. `first` is the first lane's address at level zero.
    pub(super) fn prefetch_levels(&mut self, element: &Element, first: &str, varying: &[usize]) {
        let (array, place) = (&self.loops[element.array], self.array(element));
        let levels = self.nest.outer.last().map(|range| range.dim);
        if let Some(forward) = self.nest.scan
            && let &[a, b] = varying
            && let (lanes, level) = if array.axes[a].1 == levels { (b, a) } else { (a, b) }
            && (array.axes[level].1, array.unit_axis) == (levels, Some(lanes))
            && let (Base::Loop(_), Base::Computed(_)) =
                (element.index[lanes].base, element.index[level].base)
            && !self.second
            && self.prefetched.insert(place.clone())
        {
            let here = format!("{first} + {}.offset(0)", self.along(element, level));
            let ahead = if forward { LEVELS_AHEAD } else { -LEVELS_AHEAD };
            let line = format!("prefetch({here} + offset({place}, {level}, {ahead}));");
            self.levels[self.nest.innermost()].line(line);
        }
    }
}
