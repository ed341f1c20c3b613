//! What a number was computed from, as far as errors and scans' columns depend on it.
//!
//! Evaluation is eager and never fails on data: a bad read gives zero, with a trace that says so.
//! Only traces that reach an output count, so what is not selected or not used has no effect.

use std::ops::Range;
use std::rc::Rc;

use itir::Span;

use crate::memory::{BufferId, Index, Table};
use crate::region::Dim;
use crate::shared::Shared;
use crate::value::Column;

/// The origin of a number, or of a position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Trace {
    /// Literals, scalar arguments, loop counters and ranges alone.
    Scalar,
    /// Fields or the position too, with nothing to report.
    Point,
    /// The [`Event`] with this number.
    Event(u32),
}

/// Something that counts if its value reaches an output.
#[derive(Clone)]
pub(crate) enum Event {
    /// A read outside an array. While the survey watches an array, every read of it.
    Read(BufferId, Index),
    /// A step to a missing neighbour: the table, the row and the slot.
    Missing(Table, i64, i64),
    /// A read of a field through an iterator that has the trace of an [`Event::Missing`].
    Invalid(Option<BufferId>, Trace),
    /// A `while_` that still went on after this many steps, with the place of its condition.
    Limit(i64, Option<Span>),
    /// The result of a builtin that stands for a fault, with the report and the place of its call.
    Stated(Rc<str>, Option<Span>),
    /// An `update` outside its array, with the report and the place of its call.
    Store(Rc<str>, Option<Span>),
    /// A read of a scan's result at a level.
    Level(Shared<Column>, i64),
    /// The same in the run, at a level outside the column's `levels`, with the place of the pass.
    Beyond { axis: Dim, level: i64, levels: Range<i64>, span: Option<Span> },
    /// Both traces.
    Both(Trace, Trace),
    /// Something that happens or not, depending on data.
    Uncertain(Trace),
    /// Something that happens at a neighbour from this table.
    Through(Table, Trace),
}

/// The events of one statement. The survey keeps all; the run only the first fault of each value.
pub(crate) struct Traces {
    pub(crate) surveying: bool,
    events: Vec<Event>,
}

impl Traces {
    pub(crate) fn new(surveying: bool) -> Self {
        Traces { surveying, events: Vec::new() }
    }

    pub(crate) fn record(&mut self, event: Event) -> Trace {
        self.events.push(event);
        Trace::Event(self.events.len() as u32 - 1)
    }

    pub(crate) fn event(&self, trace: Trace) -> Option<&Event> {
        if let Trace::Event(number) = trace { self.events.get(number as usize) } else { None }
    }

    /// The trace of a value computed from two others.
    pub(crate) fn join(&mut self, a: Trace, b: Trace) -> Trace {
        match (a, b) {
            (Trace::Event(_), Trace::Event(_)) if a == b || !self.surveying => a,
            (Trace::Event(_), Trace::Event(_)) => self.record(Event::Both(a, b)),
            _ => a.max(b),
        }
    }

    pub(crate) fn uncertain(&mut self, trace: Trace) -> Trace {
        self.wrap(trace, Event::Uncertain)
    }

    pub(crate) fn through(&mut self, table: Table, trace: Trace) -> Trace {
        self.wrap(trace, |trace| Event::Through(table, trace))
    }

    fn wrap(&mut self, trace: Trace, event: impl FnOnce(Trace) -> Event) -> Trace {
        if self.surveying && trace > Trace::Point { self.record(event(trace)) } else { trace }
    }
}
