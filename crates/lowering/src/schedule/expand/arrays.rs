//! The loads and stores of the arrays in a loop's state.

use itir::limits::deep;
use itir::{BinaryOp, Dtype, Scalar};

use super::{Expander, Position};
use crate::graph::{ArrayOp, Node, NodeId, StateArrayId};
use crate::loops::{Base, Coordinate, Element, Guard, Op, ValueId};

impl Expander<'_> {
    pub(super) fn array(
        &mut self,
        node: NodeId,
        op: ArrayOp,
        id: StateArrayId,
        operands: &[NodeId],
        position: &Position,
    ) -> ValueId {
        match op {
            ArrayOp::Initial => self.constant(false),
            ArrayOp::Contents => self.load(self.assignment.arrays[&id], None, position),
            ArrayOp::Element => {
                let indices = self.indices(&operands[1..], position);
                self.read_version(id, operands[0], &indices, position)
            }
            ArrayOp::Update => {
                let [version, condition, mut value] =
                    [0, 1, 2].map(|n| self.value(operands[n], position));
                let indices = self.updated_indices(operands, position);
                let readers = self.readers(node, position);
                if !self.graph().is(operands[1], true) {
                    value = self.or_zero(condition, value);
                }
                let (element, inside) = self.array_element(id, version, &indices, position);
                let condition = Some(self.binary(BinaryOp::And, condition, inside));
                let condition = condition.filter(|&it| it != self.constant(true));
                self.add(Op::Update(Element { condition, ..element }, value, readers), Dtype::Bool)
            }
        }
    }

    /// The values that must be computed before an update or an inner loop overwrites their array.
    pub(super) fn readers(&mut self, node: NodeId, position: &Position) -> Vec<ValueId> {
        let (assignment, graph) = (self.assignment, self.graph());
        let evaluated = |&reader: &NodeId| {
            let members = match graph[reader] {
                Node::Result(id, _) => {
                    (0..graph[id].init.len() as u32).map(|n| graph.result(id, n)).collect()
                }
                _ => vec![reader],
            };
            members.into_iter().find(|member| assignment.evaluated.contains(member))
        };
        let readers =
            Vec::from_iter(assignment.order.waits(graph, node).iter().filter_map(evaluated));
        readers.into_iter().map(|reader| self.value(reader, position)).collect()
    }

    fn read_version(
        &mut self,
        id: StateArrayId,
        version: NodeId,
        indices: &[ValueId],
        position: &Position,
    ) -> ValueId {
        let dtype = self.graph()[id].dtype;
        if self.assignment.order.is_stored(version) {
            let version = self.value(version, position);
            let (element, inside) = self.array_element(id, version, indices, position);
            let load = self.add(Op::Load(element), dtype);
            return if inside == self.constant(true) { load } else { self.or_zero(inside, load) };
        }
        let update = self.graph().operands(version);
        let mut hit = self.value(update[1], position);
        for (updated, &read) in self.updated_indices(&update, position).into_iter().zip(indices) {
            let same = self.binary(BinaryOp::Eq, updated, read);
            hit = self.binary(BinaryOp::And, hit, same);
        }
        let new = self.value(update[2], position);
        let old = deep(|| self.read_version(id, update[0], indices, position));
        let [new, old] = [new, old].map(|it| self.add(Op::Uncertain(it), dtype));
        self.add(Op::Select(Guard::Neither, hit, new, old), dtype)
    }

    /// The indices of an update. They are computed whether or not its condition holds, but their
    /// reads are proven in bounds only if it has none.
    fn updated_indices(&mut self, update: &[NodeId], position: &Position) -> Vec<ValueId> {
        let indices = self.indices(&update[3..], position);
        if self.graph().is(update[1], true) {
            return indices;
        }
        indices.into_iter().map(|index| self.add(Op::Uncertain(index), Dtype::Int32)).collect()
    }

    /// Indices as `int32`s.
    fn indices(&mut self, indices: &[NodeId], position: &Position) -> Vec<ValueId> {
        let index = |&index| {
            let index = self.value(index, position);
            self.narrow(index, i32::MAX.into())
        };
        indices.iter().map(index).collect()
    }

    /// An element of an array, and whether it lies in the array's ranges. A temporary has exactly
    /// those, so the access's own bounds check tells. An output may have more.
    fn array_element(
        &mut self,
        id: StateArrayId,
        version: ValueId,
        indices: &[ValueId],
        position: &Position,
    ) -> (Element, ValueId) {
        let (field, mut position) = (self.assignment.arrays[&id], position.clone());
        let mut inside = self.constant(true);
        for (range, &index) in self.graph()[id].ranges.clone().into_iter().zip(indices) {
            position = position.with(range.dim, Coordinate::at(Base::Computed(index)));
            if self.plan.temporaries.contains_key(&field) {
                continue;
            }
            for (op, end) in [(BinaryOp::GreaterEqual, range.start), (BinaryOp::Less, range.stop)] {
                let end = self.plan.program.graph.narrowed(end);
                let end = self.scalar(end);
                let test = self.binary(op, index, end);
                inside = self.binary(BinaryOp::And, inside, test);
            }
        }
        (Element { version: Some(version), ..self.element(field, None, &position) }, inside)
    }

    pub(super) fn or_zero(&mut self, condition: ValueId, value: ValueId) -> ValueId {
        if condition == self.constant(true) {
            return self.add(Op::Uncertain(value), self.nest[value].dtype);
        }
        let dtype = self.nest[value].dtype;
        let zero = self.constant(Scalar::zero(dtype));
        self.add(Op::Select(Guard::PerPoint, condition, value, zero), dtype)
    }
}
