//! Shadows through loops. They join the state of the same loop, so a scan keeps its one column.

use itir::{BinaryOp, Dtype};
use rustc_hash::FxHashSet;

use super::{Cause, Shadow, Tracked, Tracker};
use crate::graph::{Loop, LoopId, LoopKind, Node, NodeId, StepLimit};
use crate::program::Fault;

impl Tracker<'_> {
    /// The members of a loop's result, of which `result` is one.
    pub(super) fn recurrence(&mut self, id: LoopId, result: NodeId) -> Vec<Tracked> {
        let old = self.program.graph[id].clone();
        let limit = self.program.graph.step_limit(id);
        let members = old.init.len();
        let (mut results, spoilt) =
            if self.program.graph.operands(result).into_iter().any(|a| self.is_exposed(a)) {
                match limit.filter(|&limit| self.is_sealed(id, limit)) {
                    Some(limit) => self.sealed(id, old, limit),
                    None => self.shadowed(id, old, limit),
                }
            } else {
                let result = |member| (self.program.graph.result(id, member), None);
                ((0..members as u32).map(result).collect(), None)
            };
        let Some(StepLimit { count, limit, .. }) = limit else {
            let beyond = self.beyond(id);
            for (_, shadow) in &mut results {
                *shadow = self.earlier(beyond.clone(), shadow.take());
            }
            return results;
        };
        let (limit, _) = self.visit(limit);
        let overran =
            self.program.graph.binary(BinaryOp::Greater, results[count as usize].0, limit);
        let fault = self.raise(Cause::Limit(id), vec![]);
        let fault = self.choose(overran, fault, None);
        let control = self.earlier(spoilt.clone(), fault);
        for (_, shadow) in &mut results {
            let own = shadow.take().filter(|own| Some(own) != spoilt.as_ref());
            *shadow = self.earlier(control.clone(), own);
        }
        results
    }

    /// Whether no step of a `while_` can change the shadow of a member or of the condition.
    fn is_sealed(&self, id: LoopId, limit: StepLimit) -> bool {
        let body = &self.program.graph[id];
        let keeps_shadow = |(member, (&init, &next))| {
            self.inputs(id, next).is_some_and(|inputs| {
                let is_own = |&input: &NodeId| self.program.graph[input] == Node::State(id, member);
                let is_safe = |&input: &NodeId| !self.is_exposed(input) && !self.is_in(id, input);
                inputs.iter().all(|input| is_own(input) || is_safe(input))
                    && (inputs.iter().any(is_own) || !self.is_exposed(init))
            })
        };
        !self.checked
            && limit.holds.is_none_or(|holds| self.inputs(id, holds).is_some())
            && (0..).zip(body.init.iter().zip(&body.next)).all(keeps_shadow)
    }

    /// The members of a loop's state and the values from outside that a node is computed from, if
    /// a fault in any of them always reaches it and no other can.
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

    /// Rebuilds a sealed `while_`, whose shadows stay outside. A spoilt condition takes no step.
    fn sealed(&mut self, id: LoopId, old: Loop, limit: StepLimit) -> (Vec<Tracked>, Shadow) {
        let (init, shadows): (Vec<_>, Vec<_>) = old.init.iter().map(|&a| self.visit(a)).unzip();
        let graph = &mut self.program.graph;
        let new = graph.open_loop();
        let state = (0..).zip(&init).map(|(member, &a)| graph.state(new, member, graph.dtype(a)));
        self.states.insert(id, state.zip(shadows.iter().cloned()).collect());
        let next = old.next.iter().map(|&next| self.visit(next).0).collect();
        let (mut holds, allowed, spoilt) = self.tests(limit);
        let graph = &mut self.program.graph;
        if let Some(fault) = &spoilt {
            let clean = graph.binary(BinaryOp::Eq, fault.site, self.zero);
            holds = graph.binary(BinaryOp::And, clean, holds);
        }
        let kind = LoopKind::While { condition: graph.binary(BinaryOp::And, holds, allowed) };
        (
            graph.close_loop(new, Loop { kind, init, next }).into_iter().zip(shadows).collect(),
            spoilt,
        )
    }

    /// Rebuilds a loop with a shadow for each member of its state, and one for its condition.
    fn shadowed(
        &mut self,
        id: LoopId,
        old: Loop,
        limit: Option<StepLimit>,
    ) -> (Vec<Tracked>, Shadow) {
        let (members, width) = (old.init.len(), 1 + self.details);
        let shadows = members + usize::from(limit.is_some());
        let graph = &mut self.program.graph;
        let new = graph.open_loop();
        let mut dtypes: Vec<Dtype> = old.init.iter().map(|&init| graph.dtype(init)).collect();
        dtypes.resize(members + shadows * width, Dtype::Int32);
        let state: Vec<_> =
            (0..).zip(dtypes).map(|(member, dtype)| graph.state(new, member, dtype)).collect();
        let split = |flat: &[NodeId]| {
            let shadow =
                |nodes: &[NodeId]| Some(Fault { site: nodes[0], details: nodes[1..].to_vec() });
            let mut shadows = flat[members..].chunks(width).map(shadow);
            let tracked: Vec<_> = flat[..members].iter().copied().zip(&mut shadows).collect();
            (tracked, shadows.next().flatten())
        };
        let (state, control) = split(&state);
        self.states.insert(id, state);

        let mut visit_all = |nodes: &[NodeId]| nodes.iter().map(|&node| self.visit(node)).unzip();
        let (mut init, mut init_shadows): (Vec<_>, Vec<_>) = visit_all(&old.init);
        let (mut next, mut next_shadows): (Vec<_>, Vec<_>) = visit_all(&old.next);
        let mut kind = old.kind;
        if let (Some(limit), Some(control)) = (limit, control) {
            let (condition, spoilt) = self.condition(limit, control.site);
            kind = LoopKind::While { condition };
            init_shadows.push(None);
            next_shadows.push(spoilt);
        }
        init.extend(init_shadows.into_iter().flat_map(|shadow| self.flat(shadow, width)));
        next.extend(next_shadows.into_iter().flat_map(|shadow| self.flat(shadow, width)));
        split(&self.program.graph.close_loop(new, Loop { kind, init, next }))
    }

    /// The new condition of a `while_`, and the shadow of the old one. A spoilt condition takes
    /// one last step, which records its shadow in the state; `recorded` is the site there.
    fn condition(&mut self, limit: StepLimit, recorded: NodeId) -> Tracked {
        let (mut holds, allowed, spoilt) = self.tests(limit);
        let graph = &mut self.program.graph;
        if let Some(fault) = &spoilt {
            let failing = graph.binary(BinaryOp::NotEq, fault.site, self.zero);
            let clean = graph.binary(BinaryOp::Eq, recorded, self.zero);
            holds = graph.binary(BinaryOp::Or, holds, failing);
            holds = graph.binary(BinaryOp::And, clean, holds);
        }
        (graph.binary(BinaryOp::And, holds, allowed), spoilt)
    }

    /// The two parts of a `while_`'s condition, and their shadow.
    fn tests(&mut self, limit: StepLimit) -> (NodeId, NodeId, Shadow) {
        let holds = limit.holds.map(|holds| self.visit(holds));
        let (holds, a) = holds.unwrap_or_else(|| (self.program.graph.constant(true), None));
        let (allowed, _) = self.visit(limit.allowed);
        let b = self.visit(limit.limit).1;
        (holds, allowed, self.earlier(a, b))
    }
}
