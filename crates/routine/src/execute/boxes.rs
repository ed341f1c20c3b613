//! The points that assignments may change, as boxes and as the ranges of stores.

use std::collections::VecDeque;

use indexmap::{IndexMap, IndexSet};
use itir::BinaryOp;

use super::Executor;
use crate::extent::{Extent, Size, domain};
use crate::flat::{Assign, Flat, Step, VariableId};
use crate::program::Ranges;
use crate::{Axes, Axis, Range};

/// For each variable, boxes around the points that may be assigned. None includes another.
pub(super) type Written = IndexMap<VariableId, Vec<Extent>>;

/// Adds the points that some steps may assign. Each section is a list of steps, with the levels at
/// which they run.
pub(super) fn note_written<'s>(
    flat: &Flat,
    sections: impl IntoIterator<Item = (Extent, &'s [Step])>,
    written: &mut Written,
) {
    let mut pending = VecDeque::from_iter(sections);
    while let Some((levels, steps)) = pending.pop_front() {
        for step in steps {
            match step {
                Step::Assign(assign) => {
                    let Some(new) = extent(flat, assign, levels) else { continue };
                    let boxes = written.entry(assign.target.variable).or_default();
                    if !boxes.iter().any(|old| old.includes(new)) {
                        boxes.retain(|&old| !new.includes(old));
                        boxes.push(new);
                    }
                }
                Step::While(repeat) => pending.push_back((levels, &repeat.body)),
                Step::Sweep(sweep) => pending.extend(with_levels(&sweep.sections)),
            }
        }
    }
}

/// The levels and the steps of each section of a sweep that has levels in the domain.
pub(super) fn with_levels(sections: &[(Range, Vec<Step>)]) -> Vec<(Extent, &[Step])> {
    sections.iter().filter_map(|(interval, steps)| Some((levels(*interval)?, &steps[..]))).collect()
}

/// A box around the points that an assignment may change. A variable K offset into an argument
/// leaves it unbounded along `K`, since only the array limits it.
fn extent(flat: &Flat, assign: &Assign, levels: Extent) -> Option<Extent> {
    let columns = columns_of(assign).with(Axis::K, levels);
    let extent = flat
        .regions(&assign.guards)
        .try_fold(columns, |extent, region| extent.within(region, Size::Any))?;
    Some(match (assign.target.variable_k, &flat[assign.target.variable].home) {
        (None, _) => extent.shifted(assign.target.offset),
        (Some(_), None) => extent.with(Axis::K, domain(Size::Any)),
        (Some(_), Some(_)) => extent.with(Axis::K, Extent::EVERYWHERE),
    })
}

/// The part of the domain that lies in an interval.
pub(super) fn levels(interval: Range) -> Option<Extent> {
    domain(Size::Any).along(Axis::K, interval, Size::Any)
}

/// The columns where an assignment runs, if its guards are ignored.
pub(super) fn columns_of(assign: &Assign) -> Extent {
    assign.extent.and_then(|extent| extent.assuming(Size::Any)).unwrap_or(domain(Size::Any))
}

impl Executor<'_> {
    /// The least ranges that contain these boxes. Which box is outermost along `K` may depend on
    /// the size of the domain, and is then decided at run time.
    pub(super) fn hull(&mut self, variable: VariableId, axes: Axes, boxes: &[Extent]) -> Ranges {
        let mut ranges = self.ranges(variable, axes, Extent::around(boxes));
        if let Some((Axis::K, start, stop)) = ranges.last_mut() {
            let levels = boxes.iter().map(|&part| self.ranges(variable, Axis::K.into(), part)[0]);
            let (starts, stops): (IndexSet<_>, IndexSet<_>) =
                levels.map(|(_, start, stop)| (start, stop)).unzip();
            for (end, ends, op) in
                [(start, starts, BinaryOp::Minimum), (stop, stops, BinaryOp::Maximum)]
            {
                if !ends.contains(end) {
                    *end = self.fields.outermost(op, ends);
                }
            }
        }
        ranges
    }

    /// The ranges of a box. Along an axis on which it is unbounded, the range is that of the
    /// variable's array.
    pub(super) fn ranges(&mut self, variable: VariableId, axes: Axes, extent: Extent) -> Ranges {
        let argument = self.flat.argument(variable);
        let range = |axis| {
            let (start, stop) = self.fields.range(extent, axis).unwrap_or_else(|| {
                let argument = argument.expect("only a box in an argument lacks ends");
                self.fields.array_range(argument, axis)
            });
            (axis, start, stop)
        };
        axes.iter().map(range).collect()
    }
}
