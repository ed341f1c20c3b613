//! Decides which of the scalar arguments that a frontend knows ahead are compiled in.
//!
//! A model states its horizontal bounds and its mesh's constants ahead too. Compiling those in would
//! gain nothing, and would give each mesh and each MPI rank kernels of its own. So only flags, the
//! integers that say nothing about horizontal positions, and exponents become constants.

use itir::{BinaryOp, DimensionKind, Scalar};
use rustc_hash::FxHashSet;

use crate::Inlined;
use crate::graph::{DimId, Node, NodeId};
use crate::program::{Home, Range};

/// Those of the `known` arguments that are worth fixing in a program that still takes them.
pub(super) fn worth_fixing(program: &Inlined, known: &[(usize, Scalar)]) -> Vec<(usize, Scalar)> {
    let graph = &program.graph;
    let is_horizontal = |dim: DimId| program[dim].kind == DimensionKind::Horizontal;
    let mut ranges = Vec::<Range>::new();
    for field in &program.fields {
        if let Home::Declared(own) = &field.home {
            ranges.extend(own);
        }
    }
    ranges.extend(program.stores().flat_map(|store| &store.domain));
    let mut roots =
        Vec::from_iter(program.stores().flat_map(|store| [store.value, store.condition]));
    let ends = |range: &Range| [range.start, range.stop];
    roots.extend(ranges.iter().flat_map(ends));
    let mut bounds =
        Vec::from_iter(ranges.iter().filter(|it| is_horizontal(it.dim)).flat_map(ends));

    let (used, mut exponents) = (below(program, roots), Vec::new());
    for &node in &used {
        match graph[node] {
            Node::Below(dim, bound) if is_horizontal(dim) => bounds.push(bound),
            Node::Binary(BinaryOp::Power, _, exponent) => exponents.push(exponent),
            // An integer that meets a horizontal index, or a field of them.
            Node::Binary(op, a, b) if op.is_predicate() => {
                let meets = graph.facts(node).dims.iter().any(is_horizontal);
                bounds.extend([a, b].into_iter().filter(|&it| meets && graph.facts(it).scalar));
            }
            _ => {}
        }
    }
    exponents.retain(|&node| graph.facts(node).scalar);
    let [used, bounds, exponents] =
        [used, below(program, bounds), below(program, exponents)].map(|nodes| {
            let argument =
                |node: NodeId| if let Node::Parameter(it) = graph[node] { Some(it) } else { None };
            FxHashSet::from_iter(nodes.into_iter().filter_map(argument))
        });
    let is_worth = |(argument, value): &&(usize, Scalar)| match value.dtype().is_float() {
        true => exponents.contains(argument),
        false => used.contains(argument) && !bounds.contains(argument),
    };
    known.iter().filter(is_worth).copied().collect()
}

/// Some nodes, and all that they are computed from.
fn below(program: &Inlined, mut pending: Vec<NodeId>) -> FxHashSet<NodeId> {
    let (mut seen, mut loops) = (FxHashSet::default(), FxHashSet::default());
    while let Some(node) = pending.pop() {
        let is_repeat = matches!(program.graph[node], Node::Result(id, _) if !loops.insert(id));
        if seen.insert(node) && !is_repeat {
            pending.extend(program.graph.operands(node));
        }
    }
    seen
}
