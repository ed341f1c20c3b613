//! The cost model. Its unit is about one cycle of one core for one vector of points.
//!
//! Stencil programs are bound by memory, so a trip to it outweighs dozens of operations, and a
//! buffer that stays in cache costs little more than its loads and stores.

use std::fmt;

use itir::limits::deep;
use itir::{BinaryOp, UnaryOp};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Storage;
use crate::graph::{DimId, Graph, LoopKind, Node, NodeId, Step, distances};

/// An addition, a comparison or a selection.
const OPERATION: u32 = 1;
/// A load or a store that hits the cache.
const LOAD: u32 = 2;
const DIVISION: u32 = 8;
/// A load whose lanes go to different rows.
const GATHER: u32 = 24;
const TRANSCENDENTAL: u32 = 60;
/// Moving a vector to or from memory.
const TRAFFIC: u32 = 24;
/// Starting another loop over a column, and what the first loses in overlap.
const STAGE: u32 = 10;
/// No decision depends on how far a cost is above this.
const CEILING: u32 = 400;

/// Why a function is stored or recomputed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Reason {
    Scan,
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
    /// The evaluations that happen once a loop rather than once a point.
    pub(super) hoisted: usize,
    /// The passes over memory that evaluate it.
    pub(super) passes: usize,
    /// Whether it lacks a dimension of all its readers, so that its temporary would be small.
    pub(super) small: bool,
}

/// Estimates, each made once.
#[derive(Default)]
pub(super) struct Costs(FxHashMap<NodeId, Work>);

impl Costs {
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
        let count = |n: usize| n.min(CEILING as usize) as u32;
        let (each, scattered) = (count(usage.evaluations - usage.hoisted), count(usage.scattered));
        let recompute = (each + count(usage.hoisted) / 8) * work.cycles
            + scattered * work.loads * (GATHER - LOAD)
            + (count(usage.passes) - 1) * work.streams * TRAFFIC;
        let keep = match storage {
            _ if usage.small => STAGE,
            Storage::Block(margins) if margins.is_empty() => work.cycles + LOAD + STAGE,
            Storage::Block(_) => (work.cycles + LOAD + STAGE) * 3 / 2,
            // Its lines are fetched, written back, and read again.
            Storage::Field => work.cycles + (2 + count(usage.passes)) * TRAFFIC,
        };
        (recompute, keep + each * LOAD + scattered * (GATHER - LOAD))
    }

    /// The work for `node` in a loop whose vectors run along `lanes`, with nothing but scans stored.
    pub(super) fn work(&mut self, graph: &Graph, root: NodeId, lanes: Option<DimId>) -> Work {
        if let Some(&work) = self.0.get(&root) {
            return work;
        }
        let mut work = Work::default();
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
                    let load = if path.iter().any(|step| scatters(step) && jumps(step)) {
                        GATHER
                    } else {
                        LOAD
                    };
                    // A costly operand would be stored itself.
                    work.cycles += (inner.cycles + inner.loads * (load - LOAD)).min(load + STAGE);
                    work.loads += inner.loads.min(2);
                    work.streams += u32::from(seen.insert(*of)) * inner.streams.min(1);
                    pending.extend(distances(path));
                }
                Node::Result(id, _) if matches!(graph[*id].kind, LoopKind::While { .. }) => {
                    work.cycles += CEILING
                }
                Node::Read(..) | Node::HasNeighbor(..) | Node::Result(..) => {
                    work.cycles += LOAD;
                    work.loads += 1;
                    work.streams += u32::from(graph.facts(node).dims == dims);
                }
                operation => {
                    work.cycles += cycles(graph, operation);
                    pending.extend(graph.operands(node));
                }
            }
        }
        self.0.insert(root, work);
        work
    }
}

/// The cost of a node's own operation.
pub(crate) fn cycles(graph: &Graph, node: &Node) -> u32 {
    match *node {
        Node::Unary(op, _) => unary_cycles(op),
        Node::Binary(BinaryOp::Power, _, exponent)
            if crate::schedule::small_exponent(graph, exponent).is_some() =>
        {
            2 * OPERATION
        }
        Node::Binary(op, ..) => binary_cycles(op),
        _ => OPERATION,
    }
}

pub(crate) fn unary_cycles(op: UnaryOp) -> u32 {
    match op {
        UnaryOp::Abs | UnaryOp::Neg | UnaryOp::Not => OPERATION,
        UnaryOp::Sqrt | UnaryOp::Floor | UnaryOp::Ceil | UnaryOp::Trunc => DIVISION,
        _ if op.is_predicate() => OPERATION,
        _ => TRANSCENDENTAL,
    }
}

pub(crate) fn binary_cycles(op: BinaryOp) -> u32 {
    match op {
        BinaryOp::Divides | BinaryOp::FloorDiv => DIVISION,
        BinaryOp::Power | BinaryOp::Mod | BinaryOp::Fmod => TRANSCENDENTAL,
        _ => OPERATION,
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Reason::Scan => f.write_str("it is a scan"),
            Reason::FeedsScan => f.write_str("a scan reads it across columns"),
            Reason::Policy => f.write_str("the policy says so"),
            Reason::InPlace => f.write_str("the statement still reads the old values"),
            Reason::Transposed => f.write_str("with levels contiguous, a neighbour is one load"),
            Reason::RunTimeOffset => f.write_str("data decides where it is read"),
            Reason::Size => f.write_str("one loop would be too large to compile quickly"),
            Reason::Cost { evaluations, recompute, store } => {
                write!(
                    f,
                    "evaluating it {evaluations}× costs about {recompute} cycles a vector, and storing it {store}"
                )
            }
        }
    }
}
