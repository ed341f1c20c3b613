//! Scans and `while_`, whose bodies are evaluated once, on a symbolic state.

use itir::BinaryOp;

use super::value::{Form, Value, Values};
use super::{Inliner, Outcome};
use crate::graph::{DimId, Loop, LoopId, LoopKind, NodeId, Step};

/// A loop that is still open, with its state flattened.
struct Recurrence {
    id: LoopId,
    /// The state before a step, in its tuples and lists.
    state: Value,
    init: Vec<NodeId>,
    next: Vec<NodeId>,
}

impl Inliner<'_> {
    /// Applies a scan inside a stencil. The scan's own operands stay at the stencil's level while
    /// its iterators go along the column. They must not vary along it, or each level would need a
    /// scan of its own.
    pub(super) fn scan_in_stencil(&mut self, scan: &[Value], iterators: &[Value]) -> Outcome {
        let axis = self.dim(&self.column_axis.clone())?;
        if self.captures_position(axis, scan, iterators)? {
            let message = "this scan captures a value that differs from level to level";
            let help = "pass that value's iterator to the scan, and read it in the pass";
            return Err(self.error("E0303", message).with_help(help).into());
        }
        self.scan(scan, iterators, None)
    }

    /// `as_fieldop(scan(pass, forward, init), domain)`, on iterators over its fields.
    pub(super) fn scan(
        &mut self,
        scan: &[Value],
        iterators: &[Value],
        domain: Option<Value>,
    ) -> Outcome {
        let &[pass, forward, init] = scan else {
            return self.refuse("`scan` takes a pass, a direction and a first state");
        };
        let axis = self.dim(&self.column_axis.clone())?;
        let column = match domain.map(|domain| self.form(domain)) {
            Some(Form::Ranges(ranges)) => ranges.iter().copied().find(|range| range.dim == axis),
            _ => None,
        };
        let column = column.filter(|&range| self.is_finite(range)).map(|r| (r.start, r.stop));
        let in_direction = |this: &mut Self, forward| {
            let init = this.at_first_level(init, axis, column, forward)?;
            let Recurrence { id, state, init, next } = this.recurrence(pass, init, iterators)?;
            this.scans.push(id);
            let kind = LoopKind::Scan { axis, forward, column };
            let members = this.graph.close_loop(id, Loop { kind, init, next });
            if members.iter().any(|&member| !this.graph.facts(member).open.is_empty()) {
                let message = "this scan depends on the state of the scan or `while_` around it";
                let help = "a scan inside a loop may use only what is the same at every step";
                return Err(this.error("E0303", message).with_help(help).into());
            }
            this.with_members(state, &members)
        };
        let forward = self.scalar(self.node(forward)?, "the direction of a scan")?;
        match self.graph.as_const(forward) {
            Some(forward) => in_direction(self, forward == true.into()),
            None => {
                let (up, down) = (in_direction(self, true)?, in_direction(self, false)?);
                self.select(forward, up, down)
            }
        }
    }

    /// A scan's initial state, with its arrays as they are at the first level.
    fn at_first_level(
        &mut self,
        init: Value,
        axis: DimId,
        column: Option<(NodeId, NodeId)>,
        forward: bool,
    ) -> Outcome {
        self.zip(init, init, &mut |this, _, leaf, _| match (this.form(leaf), column) {
            (Form::Array(..), Some((start, stop))) => {
                let index = if forward { start } else { this.graph.moved(stop, -1) };
                this.moved_array(leaf, &[Step::Jump { to: axis, index }])
            }
            (Form::Array(..), None) => {
                this.refuse_array("a scan with an array in its state must state its column")
            }
            _ => Ok(leaf),
        })
    }

    /// Evaluates `while_`, and adds a count of steps to its state. The loop may take one step more
    /// than its limit, and having taken that step is the fault; see
    /// [`Graph::step_limit`](crate::graph::Graph::step_limit).
    pub(super) fn while_loop(
        &mut self,
        limit: NodeId,
        condition: Value,
        step: Value,
        init: Value,
    ) -> Outcome {
        let Recurrence { id, state, mut init, mut next } = self.recurrence(step, init, &[])?;
        let holds = self.apply(condition, &[state])?;
        let holds = self.node(holds)?;

        let limit = self.int64(limit);
        let graph = &mut self.graph;
        let [zero, one] = [0_i64, 1].map(|value| graph.constant(value));
        let count = graph.state(id, init.len() as u32, zero);
        init.push(zero);
        next.push(graph.binary(BinaryOp::Plus, count, one));
        let limit = graph.binary(BinaryOp::Maximum, limit, zero);
        let allowed = graph.binary(BinaryOp::LessEqual, count, limit);
        let kind = LoopKind::While { condition: graph.binary(BinaryOp::And, holds, allowed) };

        let members = graph.close_loop(id, Loop { kind, init, next });
        self.whiles.insert(id, self.span);
        self.with_members(state, &members)
    }

    /// Opens a loop and evaluates its body on a symbolic state. The body may give a constant list a
    /// length, or make an element optional. The initial state then gets the same structure, and the
    /// body is evaluated again.
    fn recurrence(&mut self, step: Value, mut first: Value, more: &[Value]) -> Outcome<Recurrence> {
        loop {
            let id = self.graph.open_loop();
            let mut init = Vec::new();
            let state = self.zip(first, first, &mut |this, _, leaf, _| {
                let member = match this.form(leaf) {
                    Form::Array(ranges, elements) => this.initial_version(&ranges, elements),
                    Form::Version(_, version) => version,
                    _ => this.node(leaf)?,
                };
                let state = this.graph.state(id, init.len() as u32, member);
                init.push(member);
                Ok(match this.graph.facts(state).array {
                    Some(array) => this.intern(Form::Version(array, state)),
                    None => state.into(),
                })
            })?;
            let arguments: Values = [state].iter().chain(more).copied().collect();
            let stepped = self.apply(step, &arguments)?;
            let mut next = Vec::new();
            let widened = self.zip(first, stepped, &mut |this, _, first, stepped| {
                next.push(match this.form(stepped) {
                    Form::Version(_, version) => version,
                    Form::Array(..) => {
                        return this.refuse_array("a step replaces an array, and must update it");
                    }
                    _ => this.node(stepped)?,
                });
                Ok(first)
            })?;
            if widened == first {
                return Ok(Recurrence { id, state, init, next });
            }
            first = widened;
        }
    }

    /// `shape` with these nodes for its leaves.
    fn with_members(&mut self, shape: Value, members: &[NodeId]) -> Outcome {
        let mut members = members.iter();
        self.zip(shape, shape, &mut |this, _, _, _| {
            let member = *members.next().expect("each leaf became a member");
            match this.graph.facts(member).array {
                Some(array) => this.last_version(array, member),
                None => Ok(member.into()),
            }
        })
    }
}
