//! The scalars of a call: bounds, conditions and whatever else no point changes. The host computes
//! each once, or once for each step of the `for` that it depends on.

use indexmap::{IndexMap, IndexSet};
use itir::{Dtype, Name};
use itir_lir::{Block, Expr, Function, Intrinsic, ScalarId, Stmt, Type, VarId};
use rustc_hash::FxHashMap;

use super::id;
use crate::graph::{CounterId, End, Node, NodeId};
use crate::loops::{ArrayId, Loops};
use crate::program::Range;

/// Numbers the scalars that are in use.
pub(super) struct Scalars<'a> {
    loops: &'a Loops,
    used: IndexSet<NodeId>,
}

impl<'a> Scalars<'a> {
    pub(super) fn new(loops: &'a Loops) -> Self {
        Scalars { loops, used: IndexSet::new() }
    }

    pub(super) fn value(&mut self, node: NodeId) -> Expr {
        let graph = &self.loops.graph;
        let mut pending = vec![node];
        while let Some(node) = pending.pop() {
            if graph.as_const(node).is_none() && self.used.insert(node) {
                pending.extend(graph.operands(node));
            }
        }
        self.reference(node)
    }

    pub(super) fn index(&mut self, node: NodeId) -> Expr {
        match self.loops.graph.as_const(node).and_then(|value| value.as_integer()) {
            Some(value) => Expr::Index(value as i64),
            None => self.value(node).cast(Type::Index),
        }
    }

    pub(super) fn range(&mut self, range: Range) -> Expr {
        Intrinsic::Range.of([range.start, range.stop].map(|end| self.index(end)))
    }

    /// Statements that run only if a scalar condition holds.
    pub(super) fn only_if(&mut self, condition: NodeId, body: Block) -> Block {
        match self.loops.graph.is(condition, true) {
            true => body,
            false => vec![Stmt::when(self.value(condition), body)],
        }
    }

    pub(super) fn declarations(&self) -> Vec<(Name, Dtype)> {
        let graph = &self.loops.graph;
        let name = |node| match graph[node] {
            Node::Parameter(argument) => self.loops.signature.parameters[argument].name.clone(),
            _ => graph.origin(node).names.first().cloned().unwrap_or_default(),
        };
        self.used.iter().map(|&node| (name(node), graph.dtype(node))).collect()
    }

    /// The statements of `function` that compute them, by the index of the innermost loop that they
    /// depend on.
    pub(super) fn assignments(
        &self,
        function: &mut Function,
        counters: &FxHashMap<CounterId, VarId>,
    ) -> FxHashMap<Option<VarId>, Block> {
        let counted = self.loops.graph.counted();
        let (mut blocks, mut ranges) = (FxHashMap::<_, Block>::default(), IndexMap::new());
        let mut nodes = Vec::from_iter(self.used.iter().copied());
        nodes.sort();
        for node in nodes {
            let block = blocks.entry(counted[node.index()].map(|it| counters[&it])).or_default();
            let value = match self.loops.graph[node] {
                Node::Counter(counter) => {
                    Expr::from(counters[&counter]).cast(Type::Scalar(Dtype::Int32))
                }
                Node::Reach { table, slot, start, stop, end } => {
                    let range = *ranges.entry((table, slot, start, stop)).or_insert_with(|| {
                        let (table, array) = (&self.loops.graph[table], ArrayId::Table(table));
                        let rows = [start, stop].map(|row| self.reference(row).cast(Type::Index));
                        let slots = slot.map_or([0, table.length], |slot| [slot, slot + 1]);
                        let ranges = [rows, slots.map(|slot| Expr::Index(slot.into()))];
                        let neighbours =
                            Intrinsic::NeighborRange(id(self.loops, array), table.skip);
                        let range = function.variable("neighbours", Type::Range);
                        block.push(Stmt::Let(
                            range,
                            neighbours.of(ranges.map(|it| Intrinsic::Range.of(it))),
                        ));
                        range
                    });
                    end_of(range.into(), end)
                }
                _ => self.operation(node),
            };
            block.push(Stmt::Assign(self.reference(node), value));
        }
        blocks
    }

    fn operation(&self, node: NodeId) -> Expr {
        let (loops, dtype) = (self.loops, self.loops.graph.dtype(node));
        let extent = |array, axis| Intrinsic::Extent(id(loops, array), axis).of([]);
        match loops.graph[node] {
            Node::Parameter(argument) if dtype == Dtype::Bool => {
                Intrinsic::Argument(argument, Dtype::UInt8).of([]).cast(Type::BOOL)
            }
            Node::Parameter(argument) => Intrinsic::Argument(argument, dtype).of([]),
            Node::FieldBound(field, dim, end) => {
                let array = ArrayId::Field(field);
                let axis = loops[array].axes.iter().position(|(_, axis)| *axis == Some(dim));
                end_of(
                    extent(array, axis.expect("a field has bounds along its own dimensions")),
                    end,
                )
            }
            Node::TableBound(table, end) => end_of(extent(ArrayId::Table(table), 0), end),
            Node::Unary(op, a) => Expr::Unary(op, self.reference(a).into()),
            Node::Binary(op, a, b) => self.reference(a).binary(op, self.reference(b)),
            Node::Cast(to, a) => self.reference(a).cast(Type::Scalar(to)),
            Node::Concat(condition, a, b) => {
                self.reference(condition).select(self.reference(a), self.reference(b))
            }
            ref other => unreachable!("{other:?} is no scalar"),
        }
    }

    fn reference(&self, node: NodeId) -> Expr {
        let graph = &self.loops.graph;
        match self.used.get_index_of(&node) {
            Some(index) => Expr::Scalar(ScalarId::at(index), graph.dtype(node)),
            None => Expr::Const(graph.as_const(node).expect("all but constants are numbered")),
        }
    }
}

fn end_of(range: Expr, end: End) -> Expr {
    if end == End::Start { range.start() } else { range.stop() }.cast(Type::Scalar(Dtype::Int64))
}
