//! Turns the errors that only running can find into values.
//!
//! An error counts only if the value that it affects reaches an output, wherever and whenever that
//! value is computed. So each node that an error can reach gets an [`ErrorValue`], which goes
//! through the same selections, shifts and loops as the node and ends in the [`Fault`] of a store.
//!
//! An error value reads memory only where its node does. It therefore changes neither the column of
//! a scan nor which reads are certain.

mod arrays;
mod loops;
mod nans;
mod sites;

use itir::limits::deep;
use itir::{BinaryOp, Dtype, Scalar, Span};
use rustc_hash::FxHashMap;

use crate::Inlined;
use crate::extents::PartialScans;
use crate::graph::{ArrayOp, Graph, LoopId, Node, NodeId, Step, with_distances};
use crate::program::Fault;
use crate::rewrite::assignments;
pub(crate) use nans::Suspect;
pub(super) use nans::watch;
pub use nans::{Clue, Probe};
use sites::Cause;

/// Gives each store its fault: always for the limit of `while_`, for stores outside an array and for
/// reads beyond a scan's column, and if `checked` for other bad reads. A `probe` has a fault of its own instead.
pub(super) fn track(
    program: &mut Inlined,
    whiles: &FxHashMap<LoopId, Option<Span>>,
    checked: bool,
    probe: Option<&Probe>,
) {
    let partial = program.partial_scans();
    let exposure = match probe {
        Some(_) => vec![Exposure::Exposed; program.graph.size()],
        None => exposure(&program.graph, &partial, checked),
    };
    if !exposure.iter().any(|it| it.can_fail(checked)) {
        return;
    }
    let rank = program.fields.iter().map(|field| field.axes.len()).max().unwrap_or(0);
    let mut body = std::mem::take(&mut program.body);
    let mut tracker = Tracker {
        exposure,
        details: match probe {
            Some(_) => nans::OPERAND_WORDS + program.dimensions.len(),
            None if checked => rank.max(1),
            None => 0,
        },
        is_probe: probe.is_some(),
        zero: program.graph.constant(0),
        program,
        whiles,
        partial,
        checked,
        tracked: FxHashMap::default(),
        states: FxHashMap::default(),
        results: FxHashMap::default(),
        sites: FxHashMap::default(),
    };
    assignments(&mut body).flatten().for_each(|store| match probe {
        Some(probe) => tracker.probe_store(store, probe),
        None => (store.value, store.fault) = tracker.visit(store.value),
    });
    program.body = body;
}

/// The nodes that compute which error has affected a value, or zero for none, and the indices for
/// its message. It is `None` if no error can reach the value.
type ErrorValue = Option<Fault>;

/// A node and its error value. The node is a new one if a loop that it reads was rebuilt to carry
/// error values.
type Tracked = (NodeId, ErrorValue);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Exposure {
    Safe,
    /// It asks whether neighbours exist, which is no error where they do not. To ask that of a row
    /// outside its table is one, in checked mode.
    Presence,
    Exposed,
}

impl Exposure {
    fn can_fail(self, checked: bool) -> bool {
        self == Exposure::Exposed || (checked && self == Exposure::Presence)
    }
}

struct Tracker<'a> {
    program: &'a mut Inlined,
    whiles: &'a FxHashMap<LoopId, Option<Span>>,
    partial: PartialScans,
    checked: bool,
    is_probe: bool,
    exposure: Vec<Exposure>,
    /// The most details that a fault has.
    details: usize,
    zero: NodeId,
    tracked: FxHashMap<NodeId, Tracked>,
    /// For each loop that is being rebuilt, the new members of its state with their error values.
    states: FxHashMap<LoopId, Vec<Tracked>>,
    results: FxHashMap<LoopId, Vec<Tracked>>,
    sites: FxHashMap<Cause, NodeId>,
}

/// Whether an error can reach each node, other than through the state of a loop.
fn exposure(graph: &Graph, partial: &PartialScans, checked: bool) -> Vec<Exposure> {
    let mut all = Vec::with_capacity(graph.size());
    for node in (0..graph.size()).map(NodeId::new) {
        let of = |operand: NodeId| all[operand.index()];
        let exposure = match graph[node] {
            Node::Result(id, _) if graph.is_while(node) || partial.contains_key(&id) => {
                Exposure::Exposed
            }
            Node::Array(ArrayOp::Update, ..) | Node::BadStore(_) => Exposure::Exposed,
            // The results of a loop have consecutive ids and share their operands.
            Node::Result(_, 1..) => all[node.index() - 1],
            _ if graph.operands(node).into_iter().any(|a| of(a) == Exposure::Exposed) => {
                Exposure::Exposed
            }
            Node::HasNeighbor(..) => Exposure::Presence,
            Node::At(a, _) if of(a) == Exposure::Presence => Exposure::Presence,
            Node::Binary(BinaryOp::And, a, b) if [of(a), of(b)] == [Exposure::Presence; 2] => {
                Exposure::Presence
            }
            Node::Read(..) | Node::At(..) | Node::Array(ArrayOp::Element, ..) if checked => {
                Exposure::Exposed
            }
            _ if checked && graph.is_missing(node) => Exposure::Exposed,
            _ if checked
                && graph.operands(node).into_iter().any(|a| of(a) == Exposure::Presence) =>
            {
                Exposure::Exposed
            }
            _ => Exposure::Safe,
        };
        all.push(exposure);
    }
    all
}

impl Tracker<'_> {
    /// Whether an error has details, so that the first one must be told from the others.
    fn has_details(&self) -> bool {
        self.details > 0
    }

    fn is_exposed(&self, node: NodeId) -> bool {
        let open = &self.program.graph.facts(node).open;
        self.exposure[node.index()].can_fail(self.checked)
            || open.iter().any(|id| self.states.contains_key(id))
    }

    fn visit(&mut self, node: NodeId) -> Tracked {
        if !self.is_exposed(node) {
            return (node, None);
        }
        if let Some(known) = self.tracked.get(&node) {
            return known.clone();
        }
        let mut tracked = deep(|| match self.program.graph[node] {
            Node::State(id, member) => self.states[&id][member as usize].clone(),
            Node::Result(id, member) => {
                if !self.results.contains_key(&id) {
                    let results = self.recurrence(id, node);
                    self.results.insert(id, results);
                }
                self.results[&id][member as usize].clone()
            }
            Node::Read(field, _) if self.checked => (node, self.outside(field)),
            Node::HasNeighbor(table, _) if self.checked => (node, self.outside_rows(table)),
            _ if self.is_probe && self.program.graph.is_leaf(node) => (node, None),
            Node::Select(_, site, _) if self.program.graph.is_missing(node) => {
                match self.program.graph.as_const(site) {
                    Some(Scalar::Int32(1..)) => {
                        let zero = self.program.graph.missing(Dtype::Int32);
                        (zero, Some(Fault { site, details: Vec::new() }))
                    }
                    _ => (node, self.raise(Cause::Lost, vec![])),
                }
            }
            Node::BadStore(site) => {
                let site = self.program.graph.constant(site as i32);
                (node, Some(Fault { site, details: Vec::new() }))
            }
            Node::Array(op, array, _) => self.array(node, op, array),
            _ => self.operation(node),
        });
        self.program.graph.inherit_origin(tracked.0, node);
        if self.is_probe {
            tracked.1 = self.blame(node, tracked.clone());
        }
        self.tracked.entry(node).or_insert(tracked).clone()
    }

    fn operation(&mut self, node: NodeId) -> Tracked {
        let operands = self.program.graph.operands(node);
        let (values, errors): (Vec<_>, Vec<_>) = operands.iter().map(|&a| self.visit(a)).unzip();
        let mut errors = errors.into_iter();
        let first = errors.next().flatten();
        let error = match self.program.graph[node].clone() {
            Node::Select(..) => {
                let (a, b) = (errors.next().flatten(), errors.next().flatten());
                let chosen = self.choose(values[0], a, b);
                self.first_error(first, chosen)
            }
            Node::Concat(..) => {
                let (a, b) = (errors.next().flatten(), errors.next().flatten());
                self.merge(a, b, |graph, a, b| graph.concat(values[0], a, b))
            }
            Node::At(of, path) => {
                let path = with_distances(&path, &values[1..]);
                let mut error = errors.fold(None, |all, distance| self.first_error(all, distance));
                if self.checked {
                    for (index, &step) in path.iter().enumerate() {
                        let gap = match (step, self.exposure[of.index()]) {
                            (Step::Neighbor { table, .. }, Exposure::Presence) => {
                                self.outside_rows(table)
                            }
                            _ => self.gap(step, of),
                        };
                        let gap = self.moved(gap, &path[..index]);
                        error = self.first_error(error, gap);
                    }
                }
                let there = self.moved(first, &path);
                self.first_error(error, there)
            }
            _ => errors.fold(first, |all, operand| self.first_error(all, operand)),
        };
        (self.program.graph.with_operands(node, &values), error)
    }

    /// The first error value where it holds an error, and the second elsewhere.
    fn first_error(&mut self, a: ErrorValue, b: ErrorValue) -> ErrorValue {
        match (&a, &b) {
            (Some(first), Some(second))
                if !self.has_details() && self.covers(first.site, second.site) =>
            {
                a
            }
            (Some(first), Some(second))
                if !self.has_details() && self.covers(second.site, first.site) =>
            {
                b
            }
            // Outside checked mode either error may be reported, and a maximum is cheaper than a
            // selection.
            (Some(_), Some(_)) if !self.has_details() => {
                self.merge(a, b, |graph, a, b| graph.binary(BinaryOp::Maximum, a, b))
            }
            (Some(first), Some(second)) if first != second => {
                let failed = self.program.graph.binary(BinaryOp::NotEq, first.site, self.zero);
                self.choose(failed, a, b)
            }
            _ => a.or(b),
        }
    }

    /// Whether a site is the maximum of all that another is the maximum of, as far as a short
    /// search shows.
    fn covers(&self, site: NodeId, other: NodeId) -> bool {
        const SEARCHED: usize = 32;
        let split = |node: NodeId| match self.program.graph[node] {
            Node::Binary(BinaryOp::Maximum, a, b) => vec![a, b],
            _ => Vec::new(),
        };
        let mut known = vec![site];
        for next in 0..SEARCHED {
            known.extend(known.get(next).map_or(Vec::new(), |&node| split(node)));
        }
        let mut missing = vec![other];
        for _ in 0..SEARCHED {
            match missing.pop() {
                Some(node) if known.contains(&node) => {}
                Some(node) if !split(node).is_empty() => missing.extend(split(node)),
                last => return last.is_none(),
            }
        }
        false
    }

    /// Equal nodes stay under the condition too, or their reads would become certain.
    fn choose(&mut self, condition: NodeId, a: ErrorValue, b: ErrorValue) -> ErrorValue {
        self.merge(a, b, |graph, a, b| match a == b && graph.facts(a).scalar {
            true => a,
            false => graph.select(condition, a, b),
        })
    }

    fn moved(&mut self, error: ErrorValue, path: &[Step]) -> ErrorValue {
        self.merge(error, None, |graph, node, _| graph.at(node, path))
    }

    /// Combines two error values node by node.
    fn merge(
        &mut self,
        a: ErrorValue,
        b: ErrorValue,
        combine: impl Fn(&mut Graph, NodeId, NodeId) -> NodeId,
    ) -> ErrorValue {
        let width = 1 + a.iter().chain(&b).map(|fault| fault.details.len()).max()?;
        let pairs = self.flat(a, width).zip(self.flat(b, width));
        let mut nodes = pairs.map(|(a, b)| combine(&mut self.program.graph, a, b));
        let site = nodes.next().filter(|&site| site != self.zero)?;
        Some(Fault { site, details: nodes.collect() })
    }

    /// The site and the details, padded with zeros.
    fn flat(&self, error: ErrorValue, width: usize) -> impl Iterator<Item = NodeId> + use<> {
        let nodes =
            error.into_iter().flat_map(|fault| [fault.site].into_iter().chain(fault.details));
        nodes.chain(std::iter::repeat(self.zero)).take(width)
    }
}

#[cfg(test)]
mod tests;
