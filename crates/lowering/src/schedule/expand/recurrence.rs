//! The values of scans and of `while_`.

use itir::{BinaryOp, Dtype, Scalar, UnaryOp};
use rustc_hash::FxHashSet;

use super::{Expander, Position};
use crate::Target;
use crate::extents::Region;
use crate::graph::{DimSet, LoopId, LoopKind, Node, NodeId};
use crate::loops::{Base, Coordinate, Guard, Op, Value, ValueId, While};
use crate::program::Range;

impl Expander<'_> {
    pub(super) fn state(&mut self, id: LoopId, member: usize, position: &Position) -> ValueId {
        let init = self.graph()[id].init[member];
        let dtype = self.graph().dtype(init);
        let LoopKind::Scan { axis, forward, .. } = self.graph()[id].kind else {
            if self.stays_constant(id, member) {
                return self.scalar(init);
            }
            let (_, instance) = self
                .open
                .iter()
                .rfind(|(open, _)| *open == id)
                .expect("a state is used inside its loop");
            return self.add(Op::State(*instance, member), dtype);
        };
        let is_version = self.graph().facts(init).array.is_some();
        if is_version || self.graph().as_const(init) == Some(Scalar::zero(dtype)) {
            return self.add(Op::Carry(member), dtype);
        }
        let column = self.levels(self.stage.column.as_ref().unwrap_or(&self.stage.domain));
        let graph = &mut self.plan.program.graph;
        let first = if forward { column.start } else { graph.moved(column.stop, -1) };
        let first = graph.narrowed(first);
        let (index, first) = (self.add(Op::Index(axis), Dtype::Int32), self.scalar(first));
        let starts = self.binary(BinaryOp::Eq, index, first);
        let (init, carry) = (self.value(init, position), self.add(Op::Carry(member), dtype));
        self.add(Op::Select(Guard::Region(DimSet::of(axis)), starts, init, carry), dtype)
    }

    /// Whether a member of a `while_` starts as a scalar and keeps it, as the error value of a member
    /// that cannot fail does.
    pub(super) fn stays_constant(&self, id: LoopId, member: usize) -> bool {
        let (graph, body) = (self.graph(), &self.graph()[id]);
        let init = body.init[member];
        let source = |&member: &usize| match graph[body.next[member]] {
            Node::State(own, other) if own == id && body.init[other as usize] == init => {
                Some(other as usize)
            }
            _ => None,
        };
        let mut sources = std::iter::successors(Some(member), source).take(body.init.len());
        graph.facts(init).scalar
            && sources.any(|it| source(&it) == Some(it) || body.next[it] == init)
    }

    /// Whether the stage's scan is at a level of a region.
    pub(super) fn is_within(&mut self, region: &Region) -> ValueId {
        let Range { dim, start, stop } = self.levels(region);
        let level = Coordinate::at(Base::Loop(dim));
        let [early, below] = [start, stop].map(|bound| self.below(level, bound));
        let (started, live) =
            (self.unary(UnaryOp::Not, early, Dtype::Bool), self.is_live(region.live));
        let within = self.binary(BinaryOp::And, started, below);
        self.binary(BinaryOp::And, live, within)
    }

    /// A node's value, or zero where a condition from [`Expander::is_within`] fails.
    pub(super) fn value_if(
        &mut self,
        condition: Option<ValueId>,
        node: NodeId,
        position: &Position,
    ) -> ValueId {
        let value = self.value(node, position);
        condition.map_or(value, |condition| self.or_zero(condition, value))
    }

    /// A region's range along the axis of the stage's scan.
    fn levels(&self, region: &Region) -> Range {
        let axis = self.stage.scan.and_then(|id| match self.graph()[id].kind {
            LoopKind::Scan { axis, .. } => region.extent(axis),
            LoopKind::While { .. } => None,
        });
        axis.expect("a scan loops over its axis").range
    }

    /// Where a scan writes a member that is read at one level alone. The steps before that level
    /// write there too, and so leave the rest of the buffer out of the cache.
    pub(super) fn rolled(&mut self, level: NodeId, here: Position) -> Position {
        let scan = self.stage.scan.map(|id| &self.graph()[id].kind);
        let Some(&LoopKind::Scan { axis, forward, .. }) = scan else { return here };
        let column = self.levels(self.stage.column.as_ref().unwrap_or(&self.stage.domain));
        let graph = &mut self.plan.program.graph;
        let (later, level) = match forward {
            true => {
                let last = graph.moved(column.stop, -1);
                (BinaryOp::Maximum, graph.least(level, last))
            }
            false => (BinaryOp::Minimum, graph.greatest(level, column.start)),
        };
        let level = graph.narrowed(level);
        let (index, level) = (self.loop_index(axis), self.scalar(level));
        here.with(axis, Coordinate::at(Base::Computed(self.binary(later, index, level))))
    }

    /// The instance of a `while_` at a position.
    pub(super) fn repeat(&mut self, id: LoopId, result: NodeId, position: &Position) -> usize {
        let key = (id, position.restricted(self.graph().facts(result).dims), self.context(result));
        if let Some(&instance) = self.whiles.get(&key) {
            return instance;
        }
        let body = self.graph()[id].clone();
        let LoopKind::While { condition } = body.kind else {
            unreachable!("other scans are stored")
        };
        let shared = self
            .graph()
            .step_limit(id)
            .filter(|steps| self.target == Target::Cpu && self.graph().facts(steps.limit).scalar);
        let limit = shared.map(|steps| (self.scalar(steps.limit), steps.count as usize));
        let condition = shared.map_or(Some(condition), |steps| steps.holds);
        let init: Vec<ValueId> = body.init.iter().map(|&init| self.value(init, position)).collect();
        let readers = self.readers(result, position);
        let instance = self.nest.whiles.len();
        self.nest.whiles.push(While {
            condition: init[0],
            next: Vec::new(),
            init,
            readers,
            limit,
            kept: Vec::new(),
        });
        self.open.push((id, instance));
        self.nest.whiles[instance].condition = match condition {
            Some(condition) => self.value(condition, position),
            None => self.constant(true),
        };
        self.nest.whiles[instance].next =
            body.next.iter().map(|&next| self.value(next, position)).collect();
        self.open.pop();
        self.whiles.insert(key, instance);
        instance
    }

    /// A member of a `while_`'s result.
    pub(super) fn result(&mut self, instance: usize, member: usize, dtype: Dtype) -> ValueId {
        let result = self.add(Op::Final(instance, member), dtype);
        if let Some(&state) = self.known.get(&(Op::State(instance, member), dtype))
            && self.target == Target::Cpu
        {
            self.reused.insert(result, (instance, state));
        }
        result
    }

    /// `value`; or if it loads what the last test of a `while_` has loaded, that load. A search
    /// is often followed by a read of what it found.
    pub(super) fn unless_loaded_by_test(&mut self, value: ValueId) -> ValueId {
        let Value { op, dtype, .. } = &self.nest[value];
        let Some(&(instance, _)) = op.operands().iter().find_map(|a| self.reused.get(a)) else {
            return value;
        };
        let inside = op.with_operands(|a| match self.reused.get(&a) {
            Some(&(same, inside)) if same == instance => inside,
            _ => a,
        });
        let Some(&inside) = inside.and_then(|op| self.known.get(&(op, *dtype))) else {
            return value;
        };
        if !matches!(op, Op::Load(_)) || !self.always_tests(instance, inside) {
            self.reused.insert(value, (instance, inside));
            return value;
        }
        let (dtype, body) = (*dtype, &mut self.nest.whiles[instance]);
        let place = body.kept.iter().position(|&kept| kept == inside).unwrap_or_else(|| {
            body.kept.push(inside);
            body.kept.len() - 1
        });
        let member = body.init.len() + place;
        self.add(Op::Final(instance, member), dtype)
    }

    /// Whether a `while_`'s condition needs a value in all lanes.
    fn always_tests(&self, instance: usize, wanted: ValueId) -> bool {
        let mut pending = vec![self.nest.whiles[instance].condition];
        let mut seen = FxHashSet::default();
        while let Some(value) = pending.pop() {
            match &self.nest[value].op {
                _ if value == wanted => return true,
                _ if value < wanted || !seen.insert(value) => {}
                Op::Select(_, condition, ..) => pending.push(*condition),
                op => pending.extend(op.operands()),
            }
        }
        false
    }

    pub(super) fn context(&self, node: NodeId) -> Option<usize> {
        let open = &self.graph().facts(node).open;
        self.open.iter().rfind(|(id, _)| open.contains(id)).map(|&(_, instance)| instance)
    }
}
