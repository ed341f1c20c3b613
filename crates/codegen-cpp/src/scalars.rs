//! The scalars of a call: bounds, conditions and whatever else no point changes. They are members
//! of `Call`, computed once, or once for each turn of the `for` that they depend on.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use itir::Dtype;
use itir_lowering::graph::{CounterId, End, Node, NodeId, TableId};
use itir_lowering::loops::{ArrayId, Loops};
use itir_lowering::program::Range;

use crate::expression::{self, Expressions, Operand};
use crate::names::{self, element_type, scalar_type};
use crate::text::Code;

/// Names scalars, and remembers which are in use.
pub(crate) struct Scalars<'a> {
    loops: &'a Loops,
    used: BTreeSet<NodeId>,
}

impl<'a> Scalars<'a> {
    pub(crate) fn new(loops: &'a Loops) -> Self {
        Scalars { loops, used: BTreeSet::new() }
    }

    pub(crate) fn operand(&mut self, node: NodeId) -> Operand {
        let graph = &self.loops.graph;
        let mut pending = vec![node];
        while let Some(node) = pending.pop() {
            if graph.as_const(node).is_none() && self.used.insert(node) {
                pending.extend(graph.operands(node));
            }
        }
        self.reference(node)
    }

    pub(crate) fn bound(&mut self, node: NodeId) -> String {
        match self.loops.graph.as_const(node).and_then(|value| value.as_integer()) {
            Some(value) if value > i64::MIN.into() => value.to_string(),
            _ => self.operand(node).text,
        }
    }

    /// The initialiser of a C++ `Range`.
    pub(crate) fn range(&mut self, range: Range) -> String {
        format!("{{{}, {}}}", self.bound(range.start), self.bound(range.stop))
    }

    /// The members of `Call` that hold them.
    pub(crate) fn members(&self, code: &mut Code) {
        for &node in &self.used {
            code.line(format!(
                "{} {};",
                scalar_type(self.loops.graph.dtype(node)),
                self.name(node)
            ));
        }
    }

    /// The statements that compute them, by the innermost counter that they depend on.
    pub(crate) fn assignments(
        &self,
        expressions: &mut Expressions,
    ) -> IndexMap<Option<CounterId>, Vec<String>> {
        let counted = self.loops.graph.counted();
        let mut reaches = IndexMap::new();
        let mut lines = IndexMap::<_, Vec<String>>::new();
        for &node in &self.used {
            let lines = lines.entry(counted[node.index()]).or_default();
            let value = match self.loops.graph[node] {
                Node::Reach { table, slot, start, stop, end } => {
                    let count = reaches.len();
                    let number = *reaches.entry((table, slot, start, stop)).or_insert_with(|| {
                        lines.push(format!(
                            "const Range reach{count} = {};",
                            self.reach(table, slot, [start, stop])
                        ));
                        count
                    });
                    format!("reach{number}.{}", end_name(end))
                }
                _ => self.value(node, expressions),
            };
            lines.push(format!("call.{} = {value};", self.name(node)));
        }
        lines
    }

    fn value(&self, node: NodeId, expressions: &mut Expressions) -> String {
        let (loops, dtype) = (self.loops, self.loops.graph.dtype(node));
        let bound = |array, axis: usize, end| {
            format!("call.arrays[{}].range[{axis}].{}", names::array(loops, array), end_name(end))
        };
        match loops.graph[node] {
            Node::Parameter(argument) => {
                let test = if dtype == Dtype::Bool { " != 0" } else { "" };
                format!(
                    "*static_cast<const {}*>(arguments[{argument}].data){test}",
                    element_type(dtype)
                )
            }
            Node::Counter(counter) => format!("int32_t(counter{})", counter.index()),
            Node::FieldBound(field, dim, end) => {
                let axis = loops[ArrayId::Field(field)]
                    .axes
                    .iter()
                    .position(|(_, axis)| *axis == Some(dim));
                bound(
                    ArrayId::Field(field),
                    axis.expect("a field has a bound along its own dimensions"),
                    end,
                )
            }
            Node::TableBound(table, end) => bound(ArrayId::Table(table), 0, end),
            Node::Unary(op, a) => expressions.unary(op, &self.reference(a), ""),
            Node::Binary(op, a, b) => {
                expressions.binary(op, &self.reference(a), &self.reference(b), "")
            }
            Node::Cast(to, a) => expression::cast(to, &self.reference(a)),
            Node::Concat(condition, a, b) => expression::select(
                &self.reference(condition),
                &self.reference(a),
                &self.reference(b),
            ),
            ref other => unreachable!("{other:?} is no scalar"),
        }
    }

    fn reach(&self, id: TableId, slot: Option<u32>, rows: [NodeId; 2]) -> String {
        let (table, array) = (&self.loops.graph[id], ArrayId::Table(id));
        let [start, stop] = rows.map(|row| self.reference(row).text);
        let (first, last) = slot.map_or((0, table.length), |slot| (slot, slot + 1));
        let (entry, name) = (scalar_type(self.loops[array].dtype), names::array(self.loops, array));
        format!(
            "reach<{entry}>(call.arrays[{name}], {{{start}, {stop}}}, {{{first}, {last}}}, {})",
            table.skip
        )
    }

    fn reference(&self, node: NodeId) -> Operand {
        match self.loops.graph.as_const(node) {
            Some(value) => expression::literal(value),
            None => Operand {
                text: format!("call.{}", self.name(node)),
                dtype: self.loops.graph.dtype(node),
                vector: false,
            },
        }
    }

    pub(crate) fn name(&self, node: NodeId) -> String {
        let name = match self.loops.graph[node] {
            Node::Parameter(argument) => Some(&self.loops.signature.parameters[argument].name),
            _ => self.loops.graph.origin(node).names.first(),
        };
        names::tagged(name.map_or("", |name| name), 's', node.index())
    }
}

fn end_name(end: End) -> &'static str {
    match end {
        End::Start => "start",
        End::Stop => "stop",
    }
}
