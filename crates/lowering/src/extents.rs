//! Extent inference: where each function and each argument is read, and each scan's column.

mod demand;
mod halo;
mod region;

use std::ops;

use indexmap::IndexMap;
use itir::{DimensionKind, Name};

pub(crate) use demand::{Demands, PartialScans};
pub use halo::Halo;
pub(crate) use region::{Demand, hull};
pub use region::{Extent, Hop, Region, Route};

use crate::graph::{DimId, DimSet, End, FieldId, LoopKind, Node, NodeId, TableId, distances};
use crate::live::Live;
use crate::loops::ArrayId;
use crate::program::{Field, Home, Inlined, Range, Statement, Store};
use crate::rewrite::Rewrite;

/// Finds how much of each argument a program reads.
pub fn extents(program: &Inlined) -> Extents {
    let mut scratch = program.clone();
    let mut read = IndexMap::<FieldId, Demand>::new();
    for stores in program.assignments() {
        let live = Live::of(&program.graph, stores);
        for ((array, access), demand) in Demands::of(&mut scratch, stores, &live).arrays {
            if let (ArrayId::Field(field), Access::Read) = (array, access) {
                let all = read.entry(field).or_default();
                demand
                    .regions()
                    .iter()
                    .for_each(|region| all.add(region.clone(), &mut scratch.graph));
            }
        }
    }
    read.sort_keys();
    let halos = halo::halos(program);
    let graph = &mut scratch.graph;
    let mut inputs = Vec::new();
    for (field, demand) in
        read.iter().filter(|(field, _)| matches!(program[**field].home, Home::Argument(_)))
    {
        let Some(region) = hull(demand.regions(), graph) else { continue };
        for Extent { range, route } in region.extents {
            let constant = |bound| graph.as_const(bound)?.as_integer().map(|value| value as i64);
            let indices = constant(range.start).zip(constant(range.stop));
            inputs.push(InputExtent {
                argument: program[*field].name.clone(),
                dimension: program[range.dim].name.clone(),
                indices: indices
                    .filter(|_| route == Route::Direct)
                    .map(|(start, stop)| start..stop),
                halo: halos.get(&(*field, range.dim)).cloned().unwrap_or_default(),
            });
        }
    }
    Extents { inputs }
}

/// The same program with the column of each scan stated, so that it no longer depends on who
/// reads the scan.
pub fn fix_columns(program: &Inlined) -> Inlined {
    fn fix(program: &mut Inlined, body: &mut [Statement]) {
        for statement in body {
            match statement {
                Statement::For { body, .. } | Statement::While { body, .. } => {
                    itir::limits::deep(|| fix(program, body))
                }
                Statement::Assign(stores) => {
                    let live = Live::of(&program.graph, stores);
                    let demands = Demands::of(program, stores, &live);
                    let mut rewrite = Rewrite::new(&demands.columns);
                    stores.iter_mut().for_each(|store| rewrite.store(&mut program.graph, store));
                }
            }
        }
    }
    let mut fixed = program.clone();
    let mut body = std::mem::take(&mut fixed.body);
    fix(&mut fixed, &mut body);
    Inlined { body, ..fixed }
}

/// How much of each argument a program reads; it may read less, but never more.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Extents {
    inputs: Vec<InputExtent>,
}

/// How much of one argument is read along one dimension.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct InputExtent {
    /// The argument's name.
    pub argument: Name,
    /// The dimension's name.
    pub dimension: Name,
    /// The indices read, if the program's text fixes them.
    pub indices: Option<ops::Range<i64>>,
    /// How far the reads are from the points written.
    pub halo: Halo,
}

impl Extents {
    /// Each dimension of each field that is read, in the order of the parameters.
    pub fn inputs(&self) -> &[InputExtent] {
        &self.inputs
    }

    /// The extent of one argument along one dimension; `None` if it is never read.
    pub fn get(&self, argument: &str, dimension: &str) -> Option<&InputExtent> {
        self.inputs.iter().find(|input| input.argument == argument && input.dimension == dimension)
    }
}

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

    /// Those of all statements. Only a stated column or a run-time offset can make a scan partial.
    pub(crate) fn partial_scans(&mut self) -> PartialScans {
        let mut partial = PartialScans::default();
        if self.graph.scan_axes().is_empty() {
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

    /// The dimensions that no block divides: the vertical ones, and any that a scan runs along.
    pub(crate) fn column_dims(&self) -> DimSet {
        let all = (0..self.dimensions.len()).map(DimId::new);
        all.filter(|&dim| self[dim].kind == DimensionKind::Vertical).collect::<DimSet>()
            | self.graph.scan_axes()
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

    /// The range along `dim` beyond which no array has an element and no `concat_where` of a
    /// statement changes branch, widened by the statement's shifts and one more point at each end.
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
