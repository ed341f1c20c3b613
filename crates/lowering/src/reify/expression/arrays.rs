//! The operations on arrays, as `array`, `element` and `update`.

use itir::Builtin;
use itir::build::{self, Term, call};

use super::{Source, Stencil, Writer};
use crate::graph::{ArrayOp, DimId, NodeId, StateArrayId};

impl Writer<'_> {
    pub(super) fn array(
        &mut self,
        op: ArrayOp,
        id: StateArrayId,
        operands: &[NodeId],
        stencil: &mut Stencil,
    ) -> Term {
        let (graph, ranges) = (self.graph, &self.graph[id].ranges);
        if op == ArrayOp::Initial {
            let route = ranges.iter().map(|range| (None, range.dim)).collect();
            let mut all = vec![self.routed_iterator(Source::Node(operands[0]), route, stencil)];
            for range in ranges {
                let [start, stop] = [range.start, range.stop].map(|end| self.bound(end));
                all.push(build::range(&self.program[range.dim].name, start, stop));
            }
            return call(Builtin::Array, all);
        }
        let values = Vec::from_iter(operands.iter().map(|&operand| self.value(operand, stencil)));
        match (op, &values[..]) {
            (ArrayOp::Update, [version, condition, value, indices @ ..]) => {
                let update = |version: &Term| {
                    call(
                        Builtin::Update,
                        [version].into_iter().chain(indices).chain([value]).cloned(),
                    )
                };
                match graph.is(operands[1], true) {
                    true => update(version),
                    false => {
                        build::let_("old", version, |old| build::if_(condition, update(&old), &old))
                    }
                }
            }
            (ArrayOp::Contents, _) => {
                let here = ranges
                    .iter()
                    .map(|range| build::deref(self.iterator(Source::Index(range.dim), stencil)));
                call(Builtin::Element, values.into_iter().chain(here))
            }
            _ => call(Builtin::Element, values),
        }
    }

    /// The only element of an array, after an update beyond it.
    pub(super) fn bad_store(&mut self, stencil: &mut Stencil) -> Term {
        let dim = DimId::new(0);
        let iterator = self.routed_iterator(Source::Index(dim), vec![(None, dim)], stencil);
        let array = call(Builtin::Array, [iterator, build::range(&self.program[dim].name, 0, 1)]);
        call(Builtin::Element, [call(Builtin::Update, [array, 1.into(), 0.into()]), 0.into()])
    }
}
