//! Indices that are computed at run time. They are `int32`s, so that a vector holds many.

use itir::{BinaryOp, Dtype, Scalar};

use super::{Expander, Position};
use crate::Target;
use crate::graph::{End, FieldId, Node, NodeId};
use crate::loops::{Base, Coordinate, Op, ValueId};
use crate::program::Range;

impl Expander<'_> {
    /// An integer as an `int32`, cut to `±limit`.
    pub(super) fn narrow(&mut self, value: ValueId, limit: i64) -> ValueId {
        let mut value = self.unwidened(value);
        let dtype = self.nest[value].dtype;
        if dtype == Dtype::Int64 || limit < i32::MAX.into() {
            for (op, bound) in [(BinaryOp::Maximum, -limit), (BinaryOp::Minimum, limit)] {
                let bound = self.constant(Scalar::from_bits(dtype, bound as u64));
                value = self.binary(op, value, bound);
            }
        }
        if dtype == Dtype::Int32 { value } else { self.add(Op::Cast(value), Dtype::Int32) }
    }

    /// An integer, or the `int32` that it has been widened from.
    fn unwidened(&self, value: ValueId) -> ValueId {
        match self.nest[value].op {
            Op::Cast(narrow)
                if [value, narrow].map(|it| self.nest[it].dtype)
                    == [Dtype::Int64, Dtype::Int32] =>
            {
                narrow
            }
            _ => value,
        }
    }

    /// An integer as an index. If it has been clamped to a range, it is narrowed first, so that the
    /// reads of several fields at one level share that work.
    pub(super) fn absolute(&mut self, value: ValueId) -> ValueId {
        let value = self.unwidened(value);
        let cut = |value: ValueId, how| match self.nest[value].op {
            Op::Binary(op, rest, end) if op == how => Some((rest, self.known_scalar(end)?)),
            _ => None,
        };
        let clamp = cut(value, BinaryOp::Maximum)
            .and_then(|(rest, first)| Some((first, cut(rest, BinaryOp::Minimum)?)));
        let (Some((first, (wanted, last))), Dtype::Int32 | Dtype::Int64) =
            (clamp, self.nest[value].dtype)
        else {
            return self.narrow(value, i32::MAX.into());
        };
        let wanted = self.narrow(wanted, i32::MAX.into());
        match self.axis_between(first, last).filter(|_| self.target == Target::Cpu) {
            Some((field, axis)) => self.add(Op::Clamp(wanted, field, axis), Dtype::Int32),
            None => self.clamp(wanted, first, last),
        }
    }

    /// Where a temporary holds its function's value at a position.
    pub(super) fn within_windows(&mut self, field: FieldId, mut position: Position) -> Position {
        for Range { dim, start, stop } in self.plan.temporaries[&field].windows.clone() {
            // A loop that reads it has been cut to the same window.
            let coordinate = position.coordinate(dim);
            if matches!(coordinate, Coordinate { base: Base::Loop(_), offset: 0 }) {
                continue;
            }
            let (index, last) = (self.index(coordinate), self.plan.program.graph.moved(stop, -1));
            let index = self.clamp(index, start, last);
            position = position.with(dim, Coordinate::at(Base::Computed(index)));
        }
        position
    }

    fn clamp(&mut self, mut index: ValueId, first: NodeId, last: NodeId) -> ValueId {
        for (op, end) in [(BinaryOp::Minimum, last), (BinaryOp::Maximum, first)] {
            let graph = &mut self.plan.program.graph;
            let end = if graph.dtype(end) == Dtype::Int32 { end } else { graph.narrowed(end) };
            let end = self.scalar(end);
            index = self.binary(op, index, end);
        }
        index
    }

    /// The axis of a field whose first and last index these are.
    fn axis_between(&self, first: NodeId, last: NodeId) -> Option<(FieldId, usize)> {
        let graph = self.graph();
        // A field's bounds fit both types.
        let uncast = |mut node: NodeId| {
            while let Node::Cast(Dtype::Int32 | Dtype::Int64, operand) = graph[node] {
                node = operand;
            }
            &graph[node]
        };
        let (&Node::FieldBound(field, dim, End::Start), &Node::Binary(op, stop, by)) =
            (uncast(first), uncast(last))
        else {
            return None;
        };
        let is_last = match (op, graph.as_const(by)?) {
            (BinaryOp::Minus, Scalar::Int32(1) | Scalar::Int64(1))
            | (BinaryOp::Plus, Scalar::Int32(-1) | Scalar::Int64(-1)) => {
                *uncast(stop) == Node::FieldBound(field, dim, End::Stop)
            }
            _ => false,
        };
        let axis = self.plan.program[field].axes.iter().position(|it| it.dim() == Some(dim))?;
        is_last.then_some((field, axis))
    }
}
