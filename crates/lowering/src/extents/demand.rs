//! The backward pass that finds where each node of one statement is read.
//!
//! Its regions are exact, except where a [`Demand`] has been coarsened and after a step through a
//! table.
//!
//! A call checks the [certain](Region::certain) regions against its arrays before it runs, and the
//! loads in them then need no bounds check. Each such load names the conditions that make it certain,
//! and LIR's verifier checks that it runs under them and that the call checks its array.

mod arrays;
mod scans;

use indexmap::IndexMap;
use itir::limits::deep;
use itir::{BinaryOp, Dtype, UnaryOp};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Access;
use super::halo::Halos;
use super::region::{Demand, Extent, Hop, Region, Route};
use crate::graph::{
    DimId, Distance, End, FieldId, Graph, LoopId, LoopKind, Node, NodeId, StateArrayId, Step,
    TableId, distances,
};
use crate::live::{Live, roots};
use crate::program::ArrayId;
use crate::program::{Inlined, Range, Store};

/// The scans that may be read at points where they have not run, each with the ranges that a read
/// must be checked against.
pub(crate) type PartialScans = FxHashMap<LoopId, Vec<Range>>;

/// Where the nodes of one statement are read.
#[derive(Default)]
pub(crate) struct Demands {
    nodes: FxHashMap<NodeId, Need>,
    /// Where each scan runs: along its whole column, at each horizontal point where it is read. It
    /// also has the outermost `while_` of each array, which is stored like a scan.
    pub(crate) scans: FxHashMap<LoopId, Demand>,
    pub(crate) columns: FxHashMap<LoopId, Range>,
    /// The levels that each scan without a stated column must cover.
    pub(super) levels: FxHashMap<LoopId, Region>,
    /// The initial elements of each array in the state of a loop.
    pub(crate) elements: FxHashMap<StateArrayId, Demand>,
    pub(crate) partial: PartialScans,
    pub(crate) arrays: IndexMap<(ArrayId, Access), Demand>,
    /// The halos of each field that is read. Only [`Demands::with_halos`] fills them in.
    pub(super) halos: FxHashMap<FieldId, Halos>,
}

impl Demands {
    pub(crate) fn of(program: &mut Inlined, stores: &[Store], live: &Live) -> Demands {
        Demands::with_halos(program, stores, live, |_| None)
    }

    /// As [`Demands::of`], where some scans also cover the given levels.
    pub(super) fn with_levels(
        program: &mut Inlined,
        stores: &[Store],
        live: &Live,
        levels: FxHashMap<LoopId, Region>,
    ) -> Demands {
        Demands { levels, ..Demands::default() }.completed(program, stores, live, |_| None)
    }

    /// Also measures halos, starting from those with which each store's own field is read.
    pub(super) fn with_halos(
        program: &mut Inlined,
        stores: &[Store],
        live: &Live,
        halos: impl Fn(&Store) -> Option<Halos>,
    ) -> Demands {
        Demands::default().completed(program, stores, live, halos)
    }

    fn completed(
        self,
        program: &mut Inlined,
        stores: &[Store],
        live: &Live,
        halos: impl Fn(&Store) -> Option<Halos>,
    ) -> Demands {
        let (found, (splits, unpadded)) = (self, Default::default());
        let unstated = scans::readers_of_unstated(&program.graph, live);
        let mut pass = Pass { program, stores, live, found, unstated, splits, unpadded };
        for store in stores {
            let (region, halos) =
                (Region::of(pass.graph(), &store.domain, store.condition), halos(store));
            roots(store).for_each(|root| pass.read(root, [region.clone()], &halos));
            pass.access(ArrayId::Field(store.field), Access::Write, region);
        }
        for group in live.groups(&pass.program.graph) {
            pass.visit(group);
        }
        pass.found
    }

    pub(crate) fn regions(&self, node: NodeId) -> &[Region] {
        self.nodes.get(&node).map_or(&[], |need| need.demand.regions())
    }
}

/// Where one node is read: at which points, and how far from the points that are written.
#[derive(Default)]
struct Need {
    demand: Demand,
    /// It is `None` unless halos are being measured.
    halos: Option<Halos>,
}

impl Need {
    fn add(
        &mut self,
        regions: impl IntoIterator<Item = Region>,
        halos: &Option<Halos>,
        graph: &mut Graph,
    ) {
        regions.into_iter().for_each(|region| self.demand.add(region, graph));
        if let Some(halos) = halos {
            self.halos.get_or_insert_default().widen(halos);
        }
    }
}

/// Whether a bound cuts an extent that a table leads to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Tables {
    Known,
    Unknown,
}

struct Pass<'a> {
    program: &'a mut Inlined,
    stores: &'a [Store],
    live: &'a Live,
    found: Demands,
    /// The scans that state no column, and all that depends on them.
    unstated: FxHashSet<NodeId>,
    splits: FxHashMap<(NodeId, bool, Tables, Demand), Demand>,
    /// The loops that are read other than through [`Graph::padded_scan`].
    unpadded: FxHashSet<LoopId>,
}

impl Pass<'_> {
    /// Passes on what is needed of a node, or of all results of one loop, to its operands.
    fn visit(&mut self, group: &[NodeId]) {
        let mut need = Need::default();
        for member in group.iter().filter_map(|node| self.found.nodes.get(node)) {
            need.add(
                member.demand.regions().iter().cloned(),
                &member.halos,
                &mut self.program.graph,
            );
        }
        let Need { demand, mut halos } = need;
        let regions = || demand.regions().iter().cloned();
        match self.graph()[group[0]].clone() {
            Node::Read(field, _) => {
                regions()
                    .for_each(|region| self.access(ArrayId::Field(field), Access::Read, region));
                if let Some(halos) = &halos {
                    self.found.halos.entry(field).or_default().widen(halos);
                }
            }
            Node::HasNeighbor(table, _) => regions().for_each(|region| self.look_up(table, region)),
            Node::Select(condition, a, b) => {
                self.read(condition, regions(), &halos);
                if self.live.is_presence(condition) {
                    self.read(a, regions(), &halos);
                } else {
                    self.read(a, regions().map(Region::uncertain), &halos);
                }
                self.read(b, regions().map(Region::uncertain), &halos);
            }
            Node::Concat(condition, a, b) => {
                self.read(condition, regions(), &halos);
                let is_padded = self.graph().padded_scan(group[0]).is_some();
                let read = if is_padded { Self::read_inside } else { Self::read };
                for (branch, other, holds) in [(a, b, true), (b, a, false)] {
                    // In `concat_where(c, 2 * t, t)`, `t` is read on both sides. Its two parts would
                    // not merge again, and the next such statement would split each of them.
                    let selected = match is_pointwise_operand(branch, other, self.graph()) {
                        true if !is_padded => demand.clone(),
                        _ => self.split(&demand, condition, holds, Tables::Known),
                    };
                    let mut regions = selected.regions().to_vec();
                    // A scan's column does not depend on where a table leads.
                    if self.unstated.contains(&branch) {
                        let possible = self.split(&demand, condition, holds, Tables::Unknown);
                        let others =
                            possible.regions().iter().filter(|it| !selected.regions().contains(it));
                        regions.extend(others.cloned().map(Region::uncertain));
                    }
                    read(self, branch, regions, &halos);
                }
            }
            Node::At(of, path) => {
                distances(&path).for_each(|distance| self.read(distance, regions(), &halos));
                if let Some(halos) = &mut halos {
                    path.iter().for_each(|&step| halos.step(step, &self.program.graph));
                }
                let moved =
                    |region| path.iter().fold(region, |region, &step| self.step(region, step));
                let moved = Vec::from_iter(regions().map(moved));
                self.read(of, moved, &halos);
            }
            Node::Result(id, _) => self.recurrence(id, &demand, halos),
            Node::Array(op, _, operands) => self.array(op, &operands, &demand, &halos),
            _ => {
                for operand in self.graph().operands(group[0]) {
                    self.read(operand, regions(), &halos);
                }
            }
        }
    }

    fn recurrence(&mut self, id: LoopId, demand: &Demand, mut halos: Option<Halos>) {
        let body = self.graph()[id].clone();
        let bounded = self.initial_elements(id, demand, &halos);
        let demand = bounded.as_ref().unwrap_or(demand);
        if let (Some(halos), &LoopKind::Scan { axis, column: Some(_), .. }) =
            (&mut halos, &body.kind)
        {
            halos.set_dynamic(axis);
        }
        let (first, steps) = match body.kind {
            LoopKind::While { condition } => {
                let steps: Vec<Region> =
                    demand.regions().iter().cloned().map(Region::uncertain).collect();
                self.read(condition, steps.iter().cloned(), &halos);
                (demand.regions().to_vec(), steps)
            }
            LoopKind::Scan { .. } if demand.regions().is_empty() => (Vec::new(), Vec::new()),
            LoopKind::Scan { axis, forward, column } => {
                let [first, steps] = self.scan(id, axis, forward, column, demand);
                self.found.scans.insert(id, steps.clone());
                (first.regions().to_vec(), steps.regions().to_vec())
            }
        };
        for (&init, &next) in body.init.iter().zip(&body.next) {
            self.read(init, first.iter().cloned(), &halos);
            self.read(next, steps.iter().cloned(), &halos);
        }
    }

    /// The region that one step of a shift leads to.
    fn step(&mut self, mut region: Region, step: Step) -> Region {
        let (from, to) = self.graph().ends(step);
        let source = region.extent(from.unwrap_or(to)).cloned();
        let per_point = distances(&[step]).any(|distance| !self.graph().facts(distance).scalar);
        let is_unbounded = from.is_some_and(|from| region.unbounded().contains(from));
        let (start, stop, route) = match (step, source) {
            (Step::Jump { index, .. }, _)
                if per_point && let Some((start, stop)) = self.clamped_range(index) =>
            {
                region = region.uncertain();
                (start, stop, Route::Direct)
            }
            _ if per_point || is_unbounded => {
                if let Step::Neighbor { table, .. } = step {
                    self.look_up(table, region.clone());
                }
                region.set(Extent::anywhere(to, self.graph()));
                return region.uncertain();
            }
            (Step::Jump { index, .. }, _) => {
                let start = self.graph().clamped(index);
                (start, self.graph().moved(start, 1), Route::Direct)
            }
            (_, None) => return region,
            (Step::Move { by, .. }, Some(Extent { range, route })) => {
                let [start, stop] = [range.start, range.stop].map(|bound| match by {
                    Distance::Static(by) => self.graph().moved(bound, by.into()),
                    Distance::Dynamic(by) => self.graph().moved_by(bound, by),
                });
                (start, stop, if route == Route::Direct { route } else { Route::Unknown })
            }
            (Step::Neighbor { table, slot }, Some(rows)) => {
                self.look_up(table, region.clone());
                let range = (rows.range.start, rows.range.stop);
                let mut ends =
                    [End::Start, End::Stop].map(|end| self.graph().reach(table, None, range, end));
                if !region.certain && !self.graph()[table].skip {
                    ends = with_absent_rows(ends, table, rows.range, self.graph());
                }
                let [start, stop] = ends;
                let route = match rows.route {
                    Route::Unknown => Route::Unknown,
                    _ => Route::Via(Hop { table, slots: 1 << slot.min(63), rows }.into()),
                };
                (start, stop, route)
            }
        };
        region.set(Extent { range: Range { dim: to, start, stop }, route });
        region
    }

    /// The range of an index that is `maximum(minimum(…, last), first)` with two scalars that keep it
    /// near the arrays.
    fn clamped_range(&mut self, index: NodeId) -> Option<(NodeId, NodeId)> {
        let graph = &mut self.program.graph;
        let index = match graph[index] {
            Node::Cast(_, narrow) if graph.dtype(narrow) == Dtype::Int32 => narrow,
            _ => index,
        };
        let Node::Binary(BinaryOp::Maximum, rest, first) = graph[index] else { return None };
        let Node::Binary(BinaryOp::Minimum, _, last) = graph[rest] else { return None };
        // The column of a scan that states none depends on whether an offset is a run-time one.
        let ranges = || self.stores.iter().flat_map(|store| &store.domain);
        let is_known = |&end: &NodeId| graph.facts(end).scalar && graph.is_near(end, ranges());
        if !self.unstated.is_empty() || ![first, last].iter().all(is_known) {
            return None;
        }
        let [first, last] = [first, last].map(|end| graph.cast(Dtype::Int64, end));
        let last = graph.greatest(first, last);
        Some((first, graph.moved(last, 1)))
    }

    /// The part of a demand where the condition of a `concat_where` has the value `holds`.
    fn split(&mut self, demand: &Demand, condition: NodeId, holds: bool, tables: Tables) -> Demand {
        let key = (condition, holds, tables, demand.clone());
        if let Some(part) = self.splits.get(&key) {
            return part.clone();
        }
        let graph = &mut self.program.graph;
        let mut part = Demand::default();
        match graph[condition] {
            _ if graph.facts(condition).scalar => {
                let selected = if holds { condition } else { graph.unary(UnaryOp::Not, condition) };
                for region in demand.regions() {
                    part.add(
                        Region { live: graph.both(region.live, selected), ..region.clone() },
                        graph,
                    );
                }
            }
            Node::Below(dim, bound) => {
                for region in demand.regions() {
                    let region = match tables == Tables::Known || region.direct().contains(dim) {
                        true => cut(region.clone(), dim, bound, holds, graph),
                        false => region.clone(),
                    };
                    part.add(region, graph);
                }
            }
            Node::Unary(UnaryOp::Not, inner) => {
                part = deep(|| self.split(demand, inner, !holds, tables))
            }
            Node::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) => {
                part = deep(|| self.split(demand, a, holds, tables));
                if (op == BinaryOp::And) == holds {
                    part = deep(|| self.split(&part, b, holds, tables));
                } else {
                    for region in deep(|| self.split(demand, b, holds, tables)).regions() {
                        part.add(region.clone(), self.graph());
                    }
                    part.keep_coarse(self.graph());
                }
            }
            _ => part = demand.clone(),
        }
        self.splits.insert(key, part.clone());
        part
    }

    fn read(
        &mut self,
        node: NodeId,
        regions: impl IntoIterator<Item = Region>,
        halos: &Option<Halos>,
    ) {
        let mut regions = regions.into_iter().peekable();
        if let (&Node::Result(id, _), Some(_)) = (&self.program.graph[node], regions.peek()) {
            self.unpadded.insert(id);
        }
        self.read_inside(node, regions, halos);
    }

    /// As [`Pass::read`], for a read that stays inside the column if the node is a scan.
    fn read_inside(
        &mut self,
        node: NodeId,
        regions: impl IntoIterator<Item = Region>,
        halos: &Option<Halos>,
    ) {
        let graph = &mut self.program.graph;
        if !graph.facts(node).scalar {
            let dims = graph.facts(node).dims;
            let regions = regions.into_iter().map(|region| region.projected(dims));
            self.found.nodes.entry(node).or_default().add(regions, halos, graph);
        }
    }

    fn look_up(&mut self, table: TableId, mut region: Region) {
        let source = self.graph()[table].source;
        region.extents.retain(|extent| extent.range.dim == source);
        self.access(ArrayId::Table(table), Access::Read, region);
    }

    fn access(&mut self, array: ArrayId, access: Access, region: Region) {
        self.found.arrays.entry((array, access)).or_default().add(region, &mut self.program.graph);
    }

    fn graph(&mut self) -> &mut Graph {
        &mut self.program.graph
    }
}

/// Whether `node` is read at each point where `user` is, as far as a short search shows.
fn is_pointwise_operand(node: NodeId, user: NodeId, graph: &Graph) -> bool {
    const SEARCHED: usize = 32;
    let mut found = vec![user];
    for next in 0..SEARCHED {
        match found.get(next).map(|&it| &graph[it]) {
            Some(&Node::Binary(_, a, b)) => found.extend([a, b]),
            Some(&(Node::Unary(_, a) | Node::Cast(_, a) | Node::Select(a, ..))) => found.push(a),
            _ => {}
        }
    }
    found.contains(&node)
}

/// Widens the range of some rows' neighbours to include -1 if a row lies outside the table, because
/// a load from there gives -1.
fn with_absent_rows(
    [start, stop]: [NodeId; 2],
    table: TableId,
    rows: Range,
    graph: &mut Graph,
) -> [NodeId; 2] {
    let [first, end] = [End::Start, End::Stop].map(|end| graph.table_bound(table, end));
    let (before, after) = (graph.nonempty(rows.start, first), graph.nonempty(end, rows.stop));
    let absent = graph.either(before, after);
    let [low, high] = [-1_i64, 0].map(|bound| graph.constant(bound));
    let (low, high) = (graph.least(start, low), graph.greatest(stop, high));
    [graph.concat(absent, low, start), graph.concat(absent, high, stop)]
}

/// The part of a region below a bound, or the rest.
fn cut(mut region: Region, dim: DimId, bound: NodeId, below: bool, graph: &mut Graph) -> Region {
    let bounded = region.extent(dim).filter(|extent| extent.route != Route::Anywhere);
    let Some(mut extent) = bounded.cloned() else { return region };
    let before = extent.range;
    if below {
        extent.range.stop = graph.least(before.stop, bound);
    } else {
        extent.range.start = graph.greatest(before.start, bound);
    }
    if extent.range != before {
        let nonempty = graph.nonempty(extent.range.start, extent.range.stop);
        region.live = graph.both(region.live, nonempty);
        region.set(extent);
    }
    region
}
