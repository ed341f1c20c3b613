//! Tracks the levels at which a local is still unassigned, and refuses the reads that are certain
//! to touch them.
//!
//! Levels are compared on a domain that is deep enough to keep its two ends apart.

use itir::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::value::Point;
use super::{Checked, Context, Expander, Role, error};
use crate::flat::{Flat, Formula, FormulaId, Read, VariableId};
use crate::{Axis, Bound, Conventions, Range};

/// A first level, and the one after the last.
pub(super) type Levels = (Bound, Bound);

/// A sequential computation.
pub(super) struct Sweep {
    pub(super) forward: bool,
    /// For each variable that it has assigned so far, the levels that were unassigned before it
    /// began.
    pub(super) gaps: FxHashMap<VariableId, Vec<Levels>>,
}

impl Expander<'_> {
    /// Notes the levels that an assignment here may write.
    pub(super) fn cover(&mut self, target: &Read) {
        let variable = &self.flat[target.variable];
        let (start, stop) = match target.is_vertical() || !variable.axes.contains(Axis::K) {
            true => Range::DOMAIN.closed(),
            false => self.levels(variable.depth).0,
        };
        let original = self.states[target.variable.index()].original;
        let gaps = &mut self.states[original.index()].gaps;
        if let Some(sweep) = &mut self.sweep {
            let before = sweep.gaps.entry(original).or_insert_with(|| gaps.clone());
            before.retain(|_| !target.is_vertical());
        }
        let rest =
            gaps.iter().flat_map(|gap| [(gap.0, gap.1.min(start)), (gap.0.max(stop), gap.1)]);
        if start < stop {
            *gaps = rest.filter(|gap| gap.0 < gap.1).collect();
        }
    }

    /// Refuses a value that reads one of the routine's locals at a level where it has none.
    pub(super) fn check_levels(&mut self, value: Point, span: Option<Span>) -> Checked<()> {
        let ((start, stop), runs_at_all) = self.levels(0);
        for read in Vec::from_iter(certain_reads(&self.flat, value.formula).into_iter().cloned()) {
            let (id, by) = (read.variable, read.offset[2]);
            let state = &self.states[id.index()];
            let is_local = matches!(state.role, Role::Declared | Role::Inferred)
                && id.index() >= self.frame.first_local;
            let (first, end) = (start.moved(by), stop.moved(by));
            if !is_local || start >= stop {
                continue;
            } else if read.is_vertical() && self.is_swept(id) {
                self.check_direction(&read, (first, end), span);
                continue;
            }
            // GTScript leaves such a read undefined, and does not refuse it.
            if self.flat.conventions == Conventions::Gtscript {
                continue;
            }
            let meets = |gap: &&Levels| match runs_at_all {
                true => gap.0 < end && first < gap.1,
                false => gap.0 <= first && end <= gap.1,
            };
            let Some(gap) = self.states[state.original.index()].gaps.iter().find(meets) else {
                continue;
            };
            let name = self.flat[id].name.clone().unwrap_or_default();
            let [first, end] = [first.max(gap.0), end.min(gap.1)].map(|bound| match bound {
                Bound::End(0) => "None".to_owned(),
                Bound::Start(index) | Bound::End(index) => index.to_string(),
            });
            let message =
                format!("`{name}` is read on interval({first}, {end}) before it is assigned there");
            return Err(error("E0603", span, message).with_help(match by {
                0 => "assign it at those levels first",
                _ => "assign it at those levels first; a recurrence needs FORWARD or BACKWARD",
            }));
        }
        Ok(())
    }

    /// The levels that the contexts from this depth on allow, and whether a statement is certain to
    /// run at all of them at once.
    fn levels(&self, depth: usize) -> (Levels, bool) {
        let ((mut start, mut stop), mut is_certain) = (Range::DOMAIN.closed(), true);
        for context in self.context.iter().skip(depth) {
            let range = match *context {
                Context::Guard { condition, holds: true }
                    if let Formula::Inside(region) = &self.flat[condition.formula]
                        && let [part] = region.0[..] =>
                {
                    part[Axis::K as usize]
                }
                Context::Sweep(interval) => {
                    is_certain = false;
                    interval
                }
                _ => {
                    is_certain = false;
                    continue;
                }
            };
            (start, stop) = (start.max(range.closed().0), stop.min(range.closed().1));
        }
        ((start, stop), is_certain)
    }
}

/// The reads of a formula that no selection guards, and whose offsets are constant.
fn certain_reads(flat: &Flat, root: FormulaId) -> Vec<&Read> {
    let (mut pending, mut seen, mut reads) = (vec![root], FxHashSet::default(), Vec::new());
    while let Some(id) = pending.pop() {
        match flat[id] {
            _ if !seen.insert(id) => {}
            Formula::Read(ref read) if read.variable_k.is_none() => reads.push(read),
            Formula::Unary(_, a) | Formula::Cast(_, a) | Formula::Select(a, ..) => pending.push(a),
            Formula::Binary(_, a, b) | Formula::IntegerPower(a, b, _) => pending.extend([b, a]),
            _ => {}
        }
    }
    reads
}
