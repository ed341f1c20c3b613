//! The backward pass: from a statement's outputs to all that they need.

use std::ops::Range;

use itir::Diagnostic;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Machine;
use crate::Outcome;
use crate::memory::{BufferId, Index, Table};
use crate::region::{hull, is_unknown};
use crate::scope::Chain;
use crate::shared::Shared;
use crate::trace::{Event, Trace};
use crate::value::{Column, Value};

/// The most levels in a column.
const LEVELS: u64 = 1 << 24;

/// A read that is certain to happen, and the last table that leads to it.
pub(super) struct Read {
    pub(super) buffer: BufferId,
    pub(super) index: Index,
    pub(super) table: Option<Table>,
}

/// How an event is reached from an output.
#[derive(Clone, Copy)]
struct Approach {
    certain: bool,
    table: Option<Table>,
}

#[derive(Default)]
struct Search {
    pending: Vec<(Trace, Approach)>,
    seen: FxHashSet<(Trace, bool)>,
    /// For each application of a scan, the horizontal positions at which it is read.
    sites: FxHashMap<Chain, Vec<(Shared<Column>, Approach)>>,
    seen_sites: FxHashSet<(*const Column, bool)>,
}

impl Machine<'_, '_> {
    /// Follows `outputs` back. That finds the columns, and the recorded reads that are certain.
    pub(super) fn follow_back(&mut self, outputs: Vec<Trace>) -> Outcome<Vec<Read>> {
        let direct = Approach { certain: true, table: None };
        let pending = outputs.into_iter().rev().map(|trace| (trace, direct)).collect();
        let mut search = Search { pending, ..Search::default() };
        let mut reads = Vec::new();
        while let Some((trace, approach)) = search.pending.pop() {
            let Some(event) = self.traces.event(trace) else { continue };
            if !search.seen.insert((trace, approach.certain)) {
                continue;
            }
            match event.clone() {
                Event::Read(buffer, index) if approach.certain => {
                    reads.push(Read { buffer, index, table: approach.table });
                }
                Event::Both(a, b) => search.pending.extend([(b, approach), (a, approach)]),
                Event::Uncertain(inner) => {
                    search.pending.push((inner, Approach { certain: false, ..approach }));
                }
                Event::Through(table, inner) => {
                    search.pending.push((inner, Approach { table: Some(table), ..approach }));
                }
                Event::Level(column, level) => self.demand(&mut search, column, level, approach)?,
                _ => {}
            }
        }
        Ok(reads)
    }

    /// Notes a read of a scan. Its column may grow, and then so does what the scan itself reads.
    fn demand(
        &mut self,
        search: &mut Search,
        column: Shared<Column>,
        level: i64,
        approach: Approach,
    ) -> Outcome<()> {
        let chain = column.caller.chain;
        let read =
            if is_unknown(level) { self.levels.clone() } else { level..level.saturating_add(1) };
        let old = self.columns.get(&chain).cloned().unwrap_or_default();
        let new = column.stated.clone().unwrap_or_else(|| hull(old.clone(), read));
        let old = if old.is_empty() { new.start..new.start } else { old };
        if !new.is_empty() && new.end.abs_diff(new.start) > LEVELS {
            let message = format!("a scan's column has over {LEVELS} levels: {new:?}");
            return Err(Diagnostic::new("E0408", message).into());
        }
        self.columns.insert(chain, new.clone());
        if new != old {
            for (site, approach) in search.sites.get(&chain).cloned().unwrap_or_default() {
                self.survey_levels(search, &site, new.start..old.start, approach)?;
                self.survey_levels(search, &site, old.end..new.end, approach)?;
            }
        }
        if search.seen_sites.insert((&raw const *column, approach.certain)) {
            self.survey_levels(search, &column, new, approach)?;
            search.sites.entry(chain).or_default().push((column, approach));
        }
        Ok(())
    }

    fn survey_levels(
        &mut self,
        search: &mut Search,
        column: &Column,
        levels: Range<i64>,
        approach: Approach,
    ) -> Outcome<()> {
        for level in levels {
            for data in self.survey_level(column, level)? {
                search.pending.push((self.whole_trace(&data), approach));
            }
        }
        Ok(())
    }

    /// The initial state at a level, and the state after that level from any carry.
    fn survey_level(&mut self, column: &Column, level: i64) -> Outcome<[Value; 2]> {
        let init = self.first_state(column, level)?;
        let carry = self.retraced(&init, |_, _| Trace::Point);
        Ok([init, self.pass(column, carry, level)?])
    }

    /// Visits a column during a probe, since the backward pass comes too late to fail that. A
    /// column that is not stated is still unknown, and fails it.
    pub(super) fn probe_column(&mut self, column: &Column) -> Outcome<()> {
        let known = column.stated.clone().filter(|all| all.end.abs_diff(all.start) <= LEVELS);
        self.asks_for_any(|| known.is_none())?;
        for level in known.filter(|_| !column.probed.get()).unwrap_or_default() {
            self.survey_level(column, level)?;
        }
        column.probed.set(true);
        Ok(())
    }
}
