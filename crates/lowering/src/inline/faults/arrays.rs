//! Carries error values past the arrays in a loop's state.
//!
//! An error value for each element would need further arrays. So a version has one error value for
//! all its updates, which every result of the outermost loop inherits, and the errors of the initial
//! elements are reported as they are stored.

use super::{Cause, Tracked, Tracker};
use crate::graph::{ArrayOp, LoopId, LoopKind, Node, NodeId, StateArrayId, Step};

impl Tracker<'_> {
    pub(super) fn array(&mut self, node: NodeId, op: ArrayOp, id: StateArrayId) -> Tracked {
        let operands = self.program.graph.operands(node);
        let (mut values, errors): (Vec<_>, Vec<_>) =
            operands.iter().map(|&a| self.visit(a)).unzip();
        let ranges = self.program.graph[id].ranges.clone();
        let mut errors = errors.into_iter();
        let first = errors.next().flatten();
        let error = match op {
            ArrayOp::Initial => {
                let first = first.filter(|_| !self.is_probe);
                values
                    .extend(first.into_iter().flat_map(|it| [vec![it.site], it.details].concat()));
                None
            }
            ArrayOp::Element => {
                let stored = first.filter(|_| self.is_probe);
                let error = errors.fold(stored, |all, index| self.first_error(all, index));
                let outside = self.checked.then(|| self.raise(Cause::BadElement, vec![]));
                let inside = self.program.graph.holds(&ranges, &values[1..]);
                let outside = self.choose(inside, None, outside.flatten());
                self.first_error(error, outside)
            }
            ArrayOp::Update => {
                let condition = errors.next().flatten();
                let stored = errors.fold(None, |all, operand| self.first_error(all, operand));
                let inside = self.program.graph.holds(&ranges, &values[3..]);
                let outside =
                    self.raise(Cause::BadStore(self.program.graph.origin(node).span), vec![]);
                let outside = self.choose(inside, None, outside);
                let own = self.first_error(outside, stored);
                let own = self.choose(values[1], own, None);
                [condition, own].into_iter().fold(first, |all, error| self.first_error(all, error))
            }
            ArrayOp::Contents => {
                let graph = &mut self.program.graph;
                if let Node::Result(owner, _) = graph[values[0]]
                    && let LoopKind::Scan { axis, forward, column: Some(column) } =
                        graph[owner].kind
                {
                    let index = if forward { graph.moved(column.1, -1) } else { column.0 };
                    self.moved(first, &[Step::Jump { to: axis, index }])
                } else {
                    first
                }
            }
        };
        (self.program.graph.with_operands(node, &values), error)
    }

    /// Gives all results of a loop the errors of the arrays of which it is the outermost.
    pub(super) fn share_array_errors(&mut self, id: LoopId, results: &mut [Tracked]) {
        let own = self.program.graph.own_arrays(id).into_iter();
        let shared = own.fold(None, |all, (member, ..)| {
            self.first_error(all, results[member as usize].1.clone())
        });
        for (result, error) in results {
            let is_version = self.program.graph.facts(*result).array.is_some() && shared.is_some();
            *error = self.first_error(shared.clone(), error.take().filter(|_| !is_version));
        }
    }
}
