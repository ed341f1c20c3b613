//! Where faults arise, and what they say.

use itir::{BinaryOp, Builtin, Span};

use super::{ErrorValue, Tracker};
use crate::graph::{DimId, End, FieldId, LoopId, LoopKind, Node, NodeId, Step, TableId};
use crate::program::{Axis, Fault, FaultSite, Home};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Cause {
    Limit(LoopId),
    Outside(FieldId),
    /// A scan is read where it has not stepped, along this dimension.
    Beyond(LoopId, DimId),
    /// A neighbour that is missing, and the field behind it unless that is computed.
    Missing(TableId, u32, Option<FieldId>),
    /// A row that a table lacks.
    Row(TableId),
    /// An `update` that is written here lies outside its array.
    BadStore(Option<Span>),
    BadElement,
    /// An iterator is invalid, and no single table is the cause.
    Lost,
}

impl Tracker<'_> {
    /// The error value of a read, which reports an index outside the field's array.
    pub(super) fn outside(&mut self, field: FieldId) -> ErrorValue {
        let (mut inside, mut indices) = (self.program.graph.constant(true), Vec::new());
        for dim in self.axes(field) {
            let ends = match &self.program[field].home {
                Home::Declared(ranges)
                    if let Some(range) = ranges.iter().find(|r| r.dim == dim) =>
                {
                    [range.start, range.stop]
                }
                _ => [End::Start, End::Stop]
                    .map(|end| self.program.graph.field_bound(field, dim, end)),
            };
            let within = self.program.graph.within(dim, ends);
            inside = self.program.graph.binary(BinaryOp::And, inside, within);
            indices.push(self.program.graph.position(dim));
        }
        if indices.is_empty() {
            return None;
        }
        let fault = self.raise(Cause::Outside(field), indices);
        self.choose(inside, None, fault)
    }

    /// The error value of a loop's result, which reports a read of a point where the loop has not
    /// run. An array is the same at all levels of a scan.
    pub(super) fn beyond(&mut self, id: LoopId, is_array: bool) -> ErrorValue {
        let mut ranges = self.partial.get(&id).cloned().unwrap_or_default();
        ranges.retain(|range| !is_array || Some(range.dim) != self.program.graph[id].axis());
        ranges.into_iter().fold(None, |error, range| {
            let inside = self.program.graph.within(range.dim, [range.start, range.stop]);
            let fault = self.raise(Cause::Beyond(id, range.dim), vec![]);
            self.choose(inside, error, fault)
        })
    }

    /// The error value of one step of a shift on the way to `target`, which reports a missing
    /// neighbour.
    pub(super) fn gap(&mut self, step: Step, target: NodeId) -> ErrorValue {
        let Step::Neighbor { table, slot } = step else { return None };
        let graph = &mut self.program.graph;
        let source = graph[table].source;
        let row = graph.position(source);
        let present =
            if graph[table].skip { graph.has_neighbor(table, slot) } else { self.has_row(table) };
        let field = match self.program.graph[target] {
            Node::Read(field, _) => Some(field),
            _ => None,
        };
        let fault = self.raise(Cause::Missing(table, slot, field), vec![row]);
        self.choose(present, None, fault)
    }

    /// The error value of a question to a table, which reports a row outside it.
    pub(super) fn outside_rows(&mut self, table: TableId) -> ErrorValue {
        let (inside, source) = (self.has_row(table), self.program.graph[table].source);
        let row = self.program.graph.position(source);
        let fault = self.raise(Cause::Row(table), vec![row]);
        self.choose(inside, None, fault)
    }

    fn has_row(&mut self, table: TableId) -> NodeId {
        let graph = &mut self.program.graph;
        let rows = [End::Start, End::Stop].map(|end| graph.table_bound(table, end));
        graph.within(graph[table].source, rows)
    }

    /// An error value that holds this error at every point.
    pub(super) fn raise(&mut self, cause: Cause, details: Vec<NodeId>) -> ErrorValue {
        if self.is_probe {
            return None;
        }
        if !self.sites.contains_key(&cause) {
            self.program.faults.push(self.describe(cause));
            let site = self.program.graph.constant(self.program.faults.len() as i32);
            self.sites.insert(cause, site);
        }
        Some(Fault { site: self.sites[&cause], details })
    }

    fn describe(&self, cause: Cause) -> FaultSite {
        let program = &*self.program;
        let span_of = |argument: usize| program.signature.parameters[argument].span;
        let (code, span, pieces) = match cause {
            Cause::Limit(id) => return FaultSite::step_limit(self.whiles[&id]),
            Cause::Beyond(id, dim) => {
                let place = match program.graph[id].kind {
                    LoopKind::Scan { axis, .. } if axis == dim => "outside its column".into(),
                    _ => format!("beyond all arguments along {}", program[dim].name),
                };
                let span = program.graph.origin(program.graph.result(id, 0)).span;
                ("E0410", span, vec![format!("a scan is read {place}")])
            }
            Cause::BadStore(span) => return FaultSite::bad_store(span),
            Cause::BadElement => ("E0405", None, Vec::from_iter(Builtin::OutOfRange.fault(None))),
            Cause::Lost => ("E0405", None, vec!["a value is read at a missing neighbour".into()]),
            Cause::Missing(table, slot, field) => {
                let what = field.map_or("a value".into(), |id| format!("`{}`", program[id].name));
                let table = &program.graph[table];
                let source = &program[table.source].name;
                let before = format!("{what} is read at neighbour {slot} of {source} = ");
                let after = format!(", which is missing from `{}`", table.name);
                ("E0405", span_of(table.argument), vec![before, after])
            }
            Cause::Row(table) => {
                let table = &program.graph[table];
                let before =
                    format!("`{}` is read at {} = ", table.name, program[table.source].name);
                ("E0405", span_of(table.argument), vec![before, ", outside its rows".into()])
            }
            Cause::Outside(field) => {
                let axes = self.axes(field).into_iter();
                let mut pieces: Vec<_> =
                    axes.map(|dim| format!(", {} = ", program[dim].name)).collect();
                pieces[0].replace_range(..2, &format!("`{}` is read at ", program[field].name));
                pieces.push(", outside its array".into());
                match program[field].home {
                    Home::Argument(argument) => ("E0405", span_of(argument), pieces),
                    Home::Declared(_) | Home::Extracted => ("E0405", None, pieces),
                }
            }
        };
        FaultSite::new(code, pieces, span)
    }

    pub(super) fn axes(&self, field: FieldId) -> Vec<DimId> {
        self.program[field].axes.iter().filter_map(Axis::dim).collect()
    }
}
