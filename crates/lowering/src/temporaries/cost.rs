//! The cost model. Its unit is about one cycle of one core for one vector of points.
//!
//! Stencil programs are bound by memory, so a trip to it outweighs dozens of operations, and a
//! buffer that stays in cache costs little more than its loads and stores.

use std::fmt;

use itir::limits::deep;
use itir::{BinaryOp, UnaryOp};
use itir_lir::Cycles;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Storage;
use crate::edges::Edges;
use crate::graph::{DimId, Graph, LoopKind, Node, NodeId, Step, distances};

/// No decision depends on how far a cost is above this.
const CEILING: u32 = 400;

/// Why a function is stored or recomputed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Reason {
    Scan,
    /// It is an array that a loop updates, or another result of that loop.
    Array,
    /// A scan reads it, and its own loop runs along the contiguous levels.
    FeedsScan,
    Policy,
    /// Writing the output in place would change what is still to be read.
    InPlace,
    /// It is a copy of an argument with its levels contiguous.
    Transposed,
    /// It is read at run-time offsets, or through rows that may hold anything, so no range is known
    /// to hold it.
    RunTimeOffset,
    /// It would make one function too large for the C++ compiler.
    Size,
    /// Its readers would copy it this often, and with it all that it reads at an offset.
    Copies(usize),
    /// The estimates for evaluating it this many times, and for storing it.
    Cost {
        evaluations: usize,
        recompute: u32,
        store: u32,
    },
}

/// The work for one evaluation of a function.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Work {
    pub(super) cycles: u32,
    pub(super) loads: u32,
    /// The fields of full rank that it reads.
    streams: u32,
}

/// How a function is used.
pub(super) struct Usage {
    pub(super) evaluations: usize,
    /// The evaluations at which its lanes go to different rows.
    pub(super) scattered: usize,
    /// The evaluations that happen once a loop or only at edges, rather than at each point.
    pub(super) hoisted: usize,
    /// The passes over memory that evaluate it.
    pub(super) passes: usize,
    /// Whether it lacks a dimension of all its readers, so that its temporary would be small.
    pub(super) small: bool,
}

/// Estimates, each made once.
pub(super) struct Costs<'a> {
    edges: &'a Edges,
    cycles: Cycles,
    known: FxHashMap<NodeId, Work>,
}

impl<'a> Costs<'a> {
    pub(super) fn new(cycles: Cycles, edges: &'a Edges) -> Self {
        Costs { edges, cycles, known: FxHashMap::default() }
    }

    /// Compares recomputing a function with keeping it in `storage`.
    pub(super) fn compare(
        &mut self,
        graph: &Graph,
        node: NodeId,
        lanes: Option<DimId>,
        usage: &Usage,
        storage: &Storage,
    ) -> (u32, u32) {
        let work = self.work(graph, node, lanes);
        let Cycles { load, gather, traffic, stage, .. } = self.cycles;
        let count = |n: usize| n.min(CEILING as usize) as u32;
        let (each, scattered) = (count(usage.evaluations - usage.hoisted), count(usage.scattered));
        let recompute = (each + count(usage.hoisted) / 8) * work.cycles
            + scattered * work.loads * gather
            + (count(usage.passes) - 1) * work.streams * traffic;
        let keep = match storage {
            _ if usage.small => stage,
            Storage::Block(margins) if margins.is_empty() => work.cycles + load + stage,
            Storage::Block(_) => (work.cycles + load + stage) * 3 / 2,
            // Its lines are fetched, written back, and read again.
            Storage::Field => work.cycles + (2 + count(usage.passes)) * traffic,
        };
        (recompute, keep + each * load + scattered * gather)
    }

    /// The work for `node` in a loop whose vectors run along `lanes`, with nothing but scans stored.
    pub(super) fn work(&mut self, graph: &Graph, root: NodeId, lanes: Option<DimId>) -> Work {
        if let Some(&work) = self.known.get(&root) {
            return work;
        }
        let (mut work, Cycles { load, gather, stage, .. }) = (Work::default(), self.cycles);
        let mut seen = FxHashSet::default();
        let mut pending = vec![root];
        let dims = graph.facts(root).dims;
        let varies = |node| {
            lanes
                .is_none_or(|lanes| !dims.contains(lanes) || graph.facts(node).dims.contains(lanes))
        };
        while let Some(node) = pending.pop().filter(|_| work.cycles < CEILING) {
            if graph.facts(node).scalar || !varies(node) || !seen.insert(node) {
                continue;
            }
            match &graph[node] {
                Node::At(of, path) => {
                    let inner = deep(|| self.work(graph, *of, lanes));
                    let scatters = |step: &Step| {
                        Some(graph.ends(*step).1) == lanes
                            || matches!(step, Step::Neighbor { .. }) && graph.ends(*step).0 == lanes
                    };
                    let jumps = |step: &Step| {
                        matches!(step, Step::Neighbor { .. })
                            || distances(&[*step]).next().is_some()
                    };
                    let is_gather = path.iter().any(|step| scatters(step) && jumps(step));
                    let extra = u32::from(is_gather) * gather;
                    // A costly operand would be stored itself.
                    work.cycles += (inner.cycles + inner.loads * extra).min(load + extra + stage);
                    work.loads += inner.loads.min(2);
                    work.streams += u32::from(seen.insert(*of)) * inner.streams.min(1);
                    pending.extend(distances(path));
                }
                Node::Result(id, _) if matches!(graph[*id].kind, LoopKind::While { .. }) => {
                    work.cycles += CEILING
                }
                Node::Read(..) | Node::HasNeighbor(..) | Node::Result(..) | Node::Array(..) => {
                    work.cycles += load;
                    work.loads += 1;
                    work.streams += u32::from(graph.facts(node).dims == dims);
                }
                &Node::Select(condition, a, b) | &Node::Concat(condition, a, b)
                    if let Some(rare) = self.edges.rare_branch(graph, node) =>
                {
                    pending.push(if rare == a { b } else { a });
                    // Along the lanes, an edge is in a good part of all vectors.
                    if lanes.is_some_and(|lanes| graph.facts(condition).dims.contains(lanes)) {
                        work.cycles += deep(|| self.work(graph, rare, lanes)).cycles / 3;
                    }
                }
                operation => {
                    work.cycles += own_cycles(&self.cycles, graph, operation);
                    pending.extend(graph.operands(node));
                }
            }
        }
        self.known.insert(root, work);
        work
    }
}

/// The cost of a node's own operation.
fn own_cycles(cycles: &Cycles, graph: &Graph, node: &Node) -> u32 {
    match *node {
        Node::Unary(op, _) => unary_cycles(cycles, op),
        Node::Binary(BinaryOp::Power, _, exponent) if small_exponent(graph, exponent).is_some() => {
            2 * cycles.operation
        }
        Node::Binary(op, ..) => binary_cycles(cycles, op),
        _ => cycles.operation,
    }
}

/// The exponent of a power that is cheaper as a product. This decides bits, so no machine tunes it.
pub(crate) fn small_exponent(graph: &Graph, exponent: NodeId) -> Option<i32> {
    let value = graph.as_const(exponent)?.as_float()?;
    (value.fract() == 0.0 && (1.0..=8.0).contains(&value.abs())).then_some(value as i32)
}

pub(crate) fn unary_cycles(cycles: &Cycles, op: UnaryOp) -> u32 {
    match op {
        UnaryOp::Abs | UnaryOp::Neg | UnaryOp::Not => cycles.operation,
        UnaryOp::Sqrt | UnaryOp::Floor | UnaryOp::Ceil | UnaryOp::Trunc => cycles.division,
        _ if op.is_predicate() => cycles.operation,
        _ => cycles.transcendental,
    }
}

pub(crate) fn binary_cycles(cycles: &Cycles, op: BinaryOp) -> u32 {
    match op {
        BinaryOp::Divides | BinaryOp::FloorDiv => cycles.division,
        BinaryOp::Power | BinaryOp::Mod | BinaryOp::Fmod => cycles.transcendental,
        _ => cycles.operation,
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Reason::Scan => f.write_str("it is a scan"),
            Reason::Array => f.write_str("its loop updates an array"),
            Reason::FeedsScan => f.write_str("a scan reads it across columns"),
            Reason::Policy => f.write_str("the policy says so"),
            Reason::InPlace => f.write_str("the statement still reads the old values"),
            Reason::Transposed => f.write_str("with levels contiguous, a neighbour is one load"),
            Reason::RunTimeOffset => f.write_str("data decides where it is read"),
            Reason::Size => f.write_str("one loop would be too large to compile quickly"),
            Reason::Copies(count) => write!(f, "its readers would copy it {count} times"),
            Reason::Cost { evaluations, recompute, store } => {
                write!(
                    f,
                    "evaluating it {evaluations}× costs about {recompute} cycles a vector, and storing it {store}"
                )
            }
        }
    }
}
