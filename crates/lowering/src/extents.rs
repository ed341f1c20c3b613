//! Extent inference: where each function and each argument is read, and each scan's column.

mod columns;
mod culprit;
mod demand;
mod halo;
mod inputs;
mod region;

use itir::DimensionKind;

pub use columns::fix_columns;
pub(crate) use columns::share_columns;
pub use culprit::{Overstep, Way};
pub(crate) use demand::{Demands, PartialScans};
pub use halo::Halo;
pub use inputs::{Extents, InputExtent, extents};
pub(crate) use region::{Demand, hull};
pub use region::{Extent, Hop, Region, Route};

use crate::graph::{DimId, DimSet, End, FieldId, LoopKind, Node, NodeId, TableId, distances};
use crate::live::{Live, roots};
use crate::program::{Field, Home, Inlined, Range, Statement, Store};

/// What is done to an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub enum Access {
    Read,
    Write,
}

impl Inlined {
    pub(crate) fn fields(&self) -> impl Iterator<Item = (FieldId, &Field)> {
        self.fields.iter().enumerate().map(|(index, field)| (FieldId::new(index), field))
    }

    /// The stores of each statement, those in loops included.
    pub(crate) fn assignments(&self) -> Vec<&[Store]> {
        let mut found = Vec::new();
        let mut pending: Vec<&Statement> = self.body.iter().rev().collect();
        while let Some(statement) = pending.pop() {
            match statement {
                Statement::Assign(stores) => found.push(stores.as_slice()),
                Statement::For { body, .. } | Statement::While { body, .. } => {
                    pending.extend(body.iter().rev())
                }
            }
        }
        found
    }

    /// The [`PartialScans`] of all statements. Only a stated column or a run-time offset can make a
    /// scan partial, so a statement with neither is skipped.
    pub(crate) fn partial_scans(&mut self) -> PartialScans {
        let mut partial = PartialScans::default();
        if (self.graph.scan_axes() | self.graph.array_axes()).is_empty() {
            return partial;
        }
        for stores in self.assignments().into_iter().map(<[Store]>::to_vec).collect::<Vec<_>>() {
            let (graph, live) = (&self.graph, Live::of(&self.graph, &stores));
            let is_suspect = |&node: &NodeId| match graph[node] {
                Node::At(_, ref path) => distances(path).any(|by| !graph.facts(by).scalar),
                Node::Result(id, _) => {
                    matches!(graph[id].kind, LoopKind::Scan { column: Some(_), .. })
                }
                _ => false,
            };
            if live.order.iter().any(is_suspect) {
                partial.extend(Demands::of(self, &stores, &live).partial);
            }
        }
        partial
    }

    /// The dimensions that no block divides: the vertical ones, any that a scan runs along, and the
    /// axes of the arrays in the state of loops.
    pub(crate) fn column_dims(&self) -> DimSet {
        let all = (0..self.dimensions.len()).map(DimId::new);
        all.filter(|&dim| self[dim].kind == DimensionKind::Vertical).collect::<DimSet>()
            | self.graph.scan_axes()
            | self.graph.array_axes()
    }

    /// The dimensions along which each store writes at most one index, with a value that does not
    /// vary along it. That index is part of the store's address, so stores to several components of
    /// a vector share one loop nest.
    pub(crate) fn components(&self) -> DimSet {
        let (mut single, mut looped) = (DimSet::EMPTY, DimSet::EMPTY);
        for store in self.stores() {
            roots(store).for_each(|root| looped |= self.graph.facts(root).dims);
            for &range in &store.domain {
                let is_single = self.graph.width(range).is_some_and(|width| width <= 1);
                *if is_single { &mut single } else { &mut looped } |= DimSet::of(range.dim);
            }
        }
        single - looped
    }

    /// All points of an argument.
    pub(crate) fn bounds(&mut self, field: FieldId) -> Region {
        let range = |dim| {
            let [start, stop] =
                [End::Start, End::Stop].map(|end| self.graph.field_bound(field, dim, end));
            Range { dim, start, stop }
        };
        let ranges: Vec<Range> = self.fields[field.index()].dims().iter().map(range).collect();
        let always = self.graph.constant(true);
        Region::of(&mut self.graph, &ranges, always)
    }

    /// A finite range that stands in for a read anywhere along `dim`.
    ///
    /// It covers every array and every bound of a `concat_where` in the statement, widened by the
    /// statement's shifts and by one more point at each end. With an array on `[0, 10)` and a shift
    /// by 2, it is `[-3, 13)`. Further out, no array has an element and no branch changes.
    pub(crate) fn window(&mut self, dim: DimId, live: &Live) -> Range {
        let ends = [End::Start, End::Stop];
        let mut bounds = Vec::new();
        for (index, field) in self.fields.iter().enumerate().filter(|(_, f)| f.dims().contains(dim))
        {
            match &field.home {
                Home::Argument(_) => bounds
                    .push(ends.map(|end| self.graph.field_bound(FieldId::new(index), dim, end))),
                Home::Declared(ranges) => {
                    bounds.extend(ranges.iter().filter(|r| r.dim == dim).map(|r| [r.start, r.stop]))
                }
                Home::Extracted => {}
            }
        }
        let tables: Vec<TableId> =
            self.graph.tables().filter(|(_, t)| t.source == dim).map(|(id, _)| id).collect();
        bounds.extend(
            tables.into_iter().map(|table| ends.map(|end| self.graph.table_bound(table, end))),
        );
        let graph = &mut self.graph;
        let mut margin = 1;
        for &node in &live.order {
            match graph[node].clone() {
                Node::Below(along, bound) if along == dim => bounds.push([graph.clamped(bound); 2]),
                Node::At(_, path) => {
                    let shifts = path.iter().filter_map(|step| step.as_translation());
                    let lengths = shifts.filter(|&(along, _)| along == dim).map(|(_, by)| by);
                    margin += lengths.map(|by| i64::from(by).abs()).sum::<i64>();
                }
                _ => {}
            }
        }
        let join = |a: [_; 2], b: [_; 2]| [graph.least(a[0], b[0]), graph.greatest(a[1], b[1])];
        let [start, stop] =
            bounds.into_iter().reduce(join).unwrap_or_else(|| [graph.constant(0_i64); 2]);
        Range { dim, start: graph.moved(start, -margin), stop: graph.moved(stop, margin) }
    }
}
