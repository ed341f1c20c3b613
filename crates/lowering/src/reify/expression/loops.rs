//! Loops as `scan` and `while_`.

use itir::build::{self, Term, Var, call};
use itir::{Builtin, Scalar};

use super::{Owner, Stencil, Writer};
use crate::graph::LoopId;
use crate::program::Range;
use crate::reify::sharing::members;
use crate::reify::tuple_or_only;

impl Writer<'_> {
    pub(super) fn scan(&mut self, id: LoopId, forward: bool, column: Option<Range>) -> Term {
        let graph = self.graph;
        let init =
            tuple_or_only(members(graph, id).map(|m| self.field(graph[id].init[m])).collect());
        let state = self.state(id, "carry");
        let (iterators, next, fields) = self.stencil(|this, pass| {
            let next = this.next(id, pass);
            this.under_lets(Owner::Loop(id), next)
        });
        let pass = build::function([state].into_iter().chain(iterators), next);
        let column = column.map(|column| self.domain(&[column]));
        call(Builtin::AsFieldop, [build::scan(pass, forward, init)].into_iter().chain(column))
            .call(fields)
    }

    pub(super) fn while_loop(&mut self, id: LoopId, stencil: &mut Stencil) -> Term {
        let graph = self.graph;
        let init = members(graph, id).map(|member| self.value(graph[id].init[member], stencil));
        let init = tuple_or_only(init.collect());
        let limit = graph.step_limit(id).expect("every `while_` counts its steps");
        let steps = self.value(limit.limit, stencil);
        let state = self.state(id, "state");
        let holds = limit.holds.map_or(true.into(), |holds| self.value(holds, stencil));
        let condition_has_lets = self.lets.contains_key(&Owner::Loop(id));
        let next = self.next(id, stencil);
        if !condition_has_lets {
            let condition = build::function([&state], holds);
            let step = build::function([&state], self.under_lets(Owner::Loop(id), next));
            return call(Builtin::While, [steps, condition, step, init]);
        }
        let round =
            build::function([state], self.under_lets(Owner::Loop(id), build::tuple([holds, next])));
        build::let_("round", round, |round| {
            let part = |index| build::lambda(["state"], |state| round.call(state).get(index));
            call(Builtin::While, [steps, part(0), part(1), init])
        })
    }

    fn state(&mut self, id: LoopId, name: &str) -> Var {
        let state = Var::new(name);
        self.states.insert(id, Term::from(&state));
        state
    }

    fn next(&mut self, id: LoopId, stencil: &mut Stencil) -> Term {
        let graph = self.graph;
        tuple_or_only(members(graph, id).map(|m| self.value(graph[id].next[m], stencil)).collect())
    }

    /// A member of a loop's state. The count of steps serves only to find a fault that `while_`
    /// reports itself, so it is written as zero.
    pub(super) fn member(&self, id: LoopId, member: u32, state: Term) -> Term {
        let member = member as usize;
        let count = self.graph.step_limit(id).map(|limit| limit.count as usize);
        match count {
            Some(count) if member == count => Scalar::Int64(0).into(),
            _ if self.graph[id].init.len() == 1 + usize::from(count.is_some()) => state,
            Some(count) if member > count => state.get(member - 1),
            _ => state.get(member),
        }
    }
}
