//! The errors of a call, in words.

use std::ops::Range;

use itir::Diagnostic;

use crate::memory::{BufferId, Index, Memory, Table};
use crate::region::{Dim, hull};
use crate::trace::{Event, Trace, Traces};

/// Words errors with the names and ranges of these arrays.
pub(crate) struct Reporter<'m, 'a>(pub(crate) &'m Memory<'a>);

impl Reporter<'_, '_> {
    pub(crate) fn read_only(&self, id: BufferId) -> Box<Diagnostic> {
        self.error("E0407", id, format!("`{}` is an output, but it is read-only", self.0[id].name))
    }

    /// An access over the indices `wanted` along `dim`, not all of which the array holds.
    pub(crate) fn outside(
        &self,
        id: BufferId,
        verb: &str,
        dim: Dim,
        wanted: Range<i64>,
    ) -> Box<Diagnostic> {
        let (name, wanted, held) = (&self.0[id].name, interval(wanted), self.held(id, dim));
        let dim = self.0.name(dim);
        self.error("E0403", id, format!("`{name}` is {verb} on {dim} {wanted}, but holds {held}"))
    }

    /// A certain read at `index`, which lies outside, among `all` certain reads of its array.
    pub(crate) fn certain_read<'i>(
        &self,
        id: BufferId,
        index: &Index,
        table: Option<Table>,
        all: impl Iterator<Item = &'i Index>,
    ) -> Box<Diagnostic> {
        let buffer = &self.0[id];
        let outside =
            |(&dim, at): (&Dim, &i64)| !buffer.range(dim).unwrap_or_default().contains(at);
        let axis = buffer.dims.iter().zip(index).position(outside).unwrap_or_default();
        let dim = buffer.dims[axis];
        let wanted = all.map(|index| index[axis]..index[axis].saturating_add(1)).fold(0..0, hull);
        let Some(table) = table.filter(|table| table.target == dim) else {
            return self.outside(id, "read", dim, wanted);
        };
        let (table, name, held) = (&self.0[table.buffer].name, &buffer.name, self.held(id, dim));
        let (dim, wanted) = (self.0.name(dim), interval(wanted));
        self.error(
            "E0404",
            id,
            format!("`{table}` leads to {dim} {wanted}, but `{name}` holds {held}"),
        )
    }

    /// A fault that has reached the element of `output` at `index`.
    pub(crate) fn fault(
        &self,
        traces: &Traces,
        trace: Trace,
        output: BufferId,
        index: &Index,
    ) -> Box<Diagnostic> {
        let mut place = None;
        let (code, cause) = match traces.event(trace) {
            Some(Event::Limit(steps, span)) => {
                place = *span;
                ("E0406", format!("a while loop goes on after {steps} steps"))
            }
            Some(Event::Stated(cause, span)) => {
                place = *span;
                ("E0405", cause.to_string())
            }
            Some(Event::Store(cause, span)) => {
                place = *span;
                ("E0412", cause.to_string())
            }
            Some(Event::Beyond { axis, level, levels, span }) => {
                place = *span;
                let (axis, levels) = (self.0.name(*axis), interval(levels.clone()));
                (
                    "E0410",
                    format!("a scan is read at {axis} = {level}, outside its column {levels}"),
                )
            }
            Some(Event::Read(id, index)) => {
                let (dims, element) = (&self.0[*id].dims, self.element(*id, index));
                let held: Vec<String> = dims.iter().map(|&dim| self.held(*id, dim)).collect();
                ("E0405", format!("{element} is read, outside {}", held.join(" × ")))
            }
            Some(Event::Invalid(array, step))
                if let Some(Event::Missing(table, row, slot)) = traces.event(*step) =>
            {
                let field = array.map_or("a field".into(), |id| format!("`{}`", self.0[id].name));
                let entry = self.element(table.buffer, &[*row, *slot]);
                ("E0405", format!("{field} is read at the missing neighbour {entry}"))
            }
            _ => unreachable!("only the survey records other events in a number's trace"),
        };
        let message = format!("{cause}, and the value reaches {}", self.element(output, index));
        let error = Diagnostic::new(code, message).with_help("the outputs may be partly written");
        error.with_label(place, "").into()
    }

    fn element(&self, id: BufferId, index: &[i64]) -> String {
        let buffer = &self.0[id];
        let along = |(&dim, index)| format!("{} = {index}", self.0.name(dim));
        let indices: Vec<String> = buffer.dims.iter().zip(index).map(along).collect();
        format!("`{}` at [{}]", buffer.name, indices.join(", "))
    }

    fn held(&self, id: BufferId, dim: Dim) -> String {
        interval(self.0[id].range(dim).unwrap_or_default())
    }

    fn error(&self, code: &'static str, id: BufferId, message: String) -> Box<Diagnostic> {
        Diagnostic::new(code, message).with_label(self.0[id].span, "declared here").into()
    }
}

fn interval(range: Range<i64>) -> String {
    format!("[{}, {})", range.start, range.end)
}
