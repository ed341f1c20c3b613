//! Carries error values through loops. They join the state of the loop that they belong to, because
//! a second scan could get a different column.

use itir::BinaryOp;
use rustc_hash::FxHashSet;

use super::{Cause, ErrorValue, Tracked, Tracker};
use crate::graph::{Loop, LoopId, LoopKind, Node, NodeId, StepLimit};
use crate::program::Fault;

impl Tracker<'_> {
    /// All members of a loop's result, with their error values. `result` is any one of them.
    pub(super) fn recurrence(&mut self, id: LoopId, result: NodeId) -> Vec<Tracked> {
        let old = self.program.graph[id].clone();
        let limit = self.program.graph.step_limit(id);
        let members = old.init.len();
        let (mut results, condition_error) =
            if self.program.graph.operands(result).into_iter().any(|a| self.is_exposed(a)) {
                match limit.filter(|&limit| self.has_invariant_errors(id, limit)) {
                    Some(limit) => self.with_errors_outside(id, old, limit),
                    None => self.with_errors_in_state(id, old, limit),
                }
            } else {
                let result = |member| (self.program.graph.result(id, member), None);
                ((0..members as u32).map(result).collect(), None)
            };
        self.share_array_errors(id, &mut results);
        let [scalars, arrays] = [false, true].map(|is_array| self.beyond(id, is_array));
        for (result, error) in &mut results {
            let is_array = self.program.graph.facts(*result).array.is_some();
            *error =
                self.first_error(if is_array { &arrays } else { &scalars }.clone(), error.take());
        }
        let Some(StepLimit { count, limit, .. }) = limit else { return results };
        let (limit, _) = self.visit(limit);
        let overran =
            self.program.graph.binary(BinaryOp::Greater, results[count as usize].0, limit);
        let fault = self.raise(Cause::Limit(id), vec![]);
        let fault = self.choose(overran, fault, None);
        let control = self.first_error(condition_error.clone(), fault);
        for (_, error) in &mut results {
            let own = error.take().filter(|own| Some(own) != condition_error.as_ref());
            *error = self.first_error(control.clone(), own);
        }
        results
    }

    /// Whether the error values of a `while_`'s members and condition are the same in every
    /// iteration.
    fn has_invariant_errors(&self, id: LoopId, limit: StepLimit) -> bool {
        let body = &self.program.graph[id];
        let keeps_error = |(member, (&init, &next))| {
            self.inputs(id, next).is_some_and(|inputs| {
                let is_own = |&input: &NodeId| self.program.graph[input] == Node::State(id, member);
                let is_safe = |&input: &NodeId| !self.is_exposed(input) && !self.is_in(id, input);
                inputs.iter().all(|input| is_own(input) || is_safe(input))
                    && (inputs.iter().any(is_own) || !self.is_exposed(init))
            })
        };
        !self.has_details()
            && limit.holds.is_none_or(|holds| self.inputs(id, holds).is_some())
            && (0..).zip(body.init.iter().zip(&body.next)).all(keeps_error)
    }

    /// The members of a loop's state and the values from outside the loop that `root` is computed
    /// from. Returns `None` unless the errors of `root` are exactly those of these inputs, which a
    /// selection would break.
    fn inputs(&self, id: LoopId, root: NodeId) -> Option<Vec<NodeId>> {
        let graph = &self.program.graph;
        let (mut inputs, mut pending, mut seen) = (Vec::new(), vec![root], FxHashSet::default());
        while let Some(node) = pending.pop() {
            match graph[node] {
                _ if !seen.insert(node) => {}
                _ if !self.is_in(id, node) => inputs.push(node),
                Node::State(..) => inputs.push(node),
                Node::At(of, _) if self.is_exposed(of) => return None,
                Node::Unary(..) | Node::Binary(..) | Node::Cast(..) | Node::At(..) => {
                    pending.extend(graph.operands(node));
                }
                _ => return None,
            }
        }
        Some(inputs)
    }

    fn is_in(&self, id: LoopId, node: NodeId) -> bool {
        self.program.graph.facts(node).open.contains(&id)
    }

    /// Rebuilds a `while_` whose error values are invariant, and keeps them out of its state. It
    /// takes no step where its condition has an error. Returns its results and the error value of
    /// its condition.
    fn with_errors_outside(
        &mut self,
        id: LoopId,
        old: Loop,
        limit: StepLimit,
    ) -> (Vec<Tracked>, ErrorValue) {
        let (init, errors): (Vec<_>, Vec<_>) = old.init.iter().map(|&a| self.visit(a)).unzip();
        let graph = &mut self.program.graph;
        let new = graph.open_loop();
        let state = (0..).zip(&init).map(|(member, &a)| graph.state(new, member, a));
        self.states.insert(id, state.zip(errors.iter().cloned()).collect());
        let next = old.next.iter().map(|&next| self.visit(next).0).collect();
        let (mut holds, allowed, condition_error) = self.tests(limit);
        let graph = &mut self.program.graph;
        if let Some(fault) = &condition_error {
            let clean = graph.binary(BinaryOp::Eq, fault.site, self.zero);
            holds = graph.binary(BinaryOp::And, clean, holds);
        }
        let kind = LoopKind::While { condition: graph.binary(BinaryOp::And, holds, allowed) };
        (
            graph.close_loop(new, Loop { kind, init, next }).into_iter().zip(errors).collect(),
            condition_error,
        )
    }

    /// Rebuilds a loop with an error value in its state for each member, and one for its condition.
    /// Returns its results and the error value of its condition.
    fn with_errors_in_state(
        &mut self,
        id: LoopId,
        old: Loop,
        limit: Option<StepLimit>,
    ) -> (Vec<Tracked>, ErrorValue) {
        let (members, width) = (old.init.len(), 1 + self.details);
        let errors = members + usize::from(limit.is_some());
        let graph = &mut self.program.graph;
        let new = graph.open_loop();
        let mut like = old.init.clone();
        like.resize(members + errors * width, self.zero);
        let state: Vec<_> =
            (0..).zip(like).map(|(member, like)| graph.state(new, member, like)).collect();
        let split = |flat: &[NodeId]| {
            let error =
                |nodes: &[NodeId]| Some(Fault { site: nodes[0], details: nodes[1..].to_vec() });
            let mut errors = flat[members..].chunks(width).map(error);
            let tracked: Vec<_> = flat[..members].iter().copied().zip(&mut errors).collect();
            (tracked, errors.next().flatten())
        };
        let (state, control) = split(&state);
        self.states.insert(id, state);

        let mut visit_all = |nodes: &[NodeId]| nodes.iter().map(|&node| self.visit(node)).unzip();
        let (mut init, mut init_errors): (Vec<_>, Vec<_>) = visit_all(&old.init);
        let (mut next, mut next_errors): (Vec<_>, Vec<_>) = visit_all(&old.next);
        let mut kind = old.kind;
        if let (Some(limit), Some(control)) = (limit, control) {
            let (condition, condition_error) = self.condition(limit, control.site);
            kind = LoopKind::While { condition };
            init_errors.push(None);
            next_errors.push(condition_error);
        }
        init.extend(init_errors.into_iter().flat_map(|error| self.flat(error, width)));
        next.extend(next_errors.into_iter().flat_map(|error| self.flat(error, width)));
        split(&self.program.graph.close_loop(new, Loop { kind, init, next }))
    }

    /// The new condition of a `while_`, and the error value of the old one. Where the old one has
    /// an error, the loop takes one last step to record it in the state. `recorded` is the member
    /// that records it.
    fn condition(&mut self, limit: StepLimit, recorded: NodeId) -> Tracked {
        let (mut holds, allowed, condition_error) = self.tests(limit);
        let graph = &mut self.program.graph;
        if let Some(fault) = &condition_error {
            let failing = graph.binary(BinaryOp::NotEq, fault.site, self.zero);
            let clean = graph.binary(BinaryOp::Eq, recorded, self.zero);
            holds = graph.binary(BinaryOp::Or, holds, failing);
            holds = graph.binary(BinaryOp::And, clean, holds);
        }
        (graph.binary(BinaryOp::And, holds, allowed), condition_error)
    }

    /// The two parts of a `while_`'s condition, which are the written one and the test of the step
    /// limit, and their error value.
    fn tests(&mut self, limit: StepLimit) -> (NodeId, NodeId, ErrorValue) {
        let holds = limit.holds.map(|holds| self.visit(holds));
        let (holds, a) = holds.unwrap_or_else(|| (self.program.graph.constant(true), None));
        let (allowed, _) = self.visit(limit.allowed);
        let b = self.visit(limit.limit).1;
        (holds, allowed, self.first_error(a, b))
    }
}
