//! `array`, `element` and `update`.
//!
//! Outside loops an array is a function of its axes, so an update is a selection and costs nothing
//! until an element is read. In the state of a loop it has versions, and is updated in place.

use std::rc::Rc;

use itir::{BinaryOp, Builtin, Dtype, UnaryOp};

use super::value::{Form, Value};
use super::{Inliner, Outcome};
use crate::graph::{
    ArrayOp, DimSet, Graph, Node, NodeId, Path, StateArray, StateArrayId, Step, distances,
};
use crate::program::{FaultSite, Range};

/// [`Graph::select`] or [`Graph::concat`].
type Choose = fn(&mut Graph, NodeId, NodeId, NodeId) -> NodeId;

impl Inliner<'_> {
    pub(super) fn array(&mut self, iterator: Value, ranges: &[Value]) -> Outcome {
        let domain = self.product(ranges)?;
        let ranges: Rc<[Range]> = self.finite_ranges(domain)?.into();
        let Some((field, path)) = self.field_and_path(iterator, axes(&ranges))? else {
            return self.refuse_array("`array` cannot take this lifted iterator");
        };
        let field = self.node(field)?;
        if !self.graph.facts(field).open.is_empty() {
            return self.refuse_array("the elements of `array` depend on the state of a loop");
        }
        let unmoved = self.intern(Form::Array(ranges, field));
        self.moved_array(unmoved, &path)
    }

    /// An array as seen from the end of a path. Steps along its own axes make no difference.
    pub(super) fn moved_array(&mut self, array: Value, path: &[Step]) -> Outcome {
        let Form::Array(ranges, elements) = self.form(array) else {
            return self.refuse_array("an array in the state of a loop is read at an offset");
        };
        let (graph, axes) = (&self.graph, axes(&ranges));
        let path: Path =
            path.iter().copied().filter(|&it| !axes.contains(graph.ends(it).1)).collect();
        if path.iter().filter_map(|&step| graph.ends(step).0).any(|from| axes.contains(from)) {
            return self.refuse_array("a shift of an array starts from one of its own axes");
        }
        self.check_invariant(&ranges, distances(&path))?;
        let moved = self.graph.at(elements, &path);
        Ok(self.intern(Form::Array(ranges, moved)))
    }

    pub(super) fn element(&mut self, array: Value, indices: &[Value]) -> Outcome {
        let indices = self.indices(indices)?;
        let (ranges, mut elements) = match self.form(array) {
            Form::Array(ranges, elements) => (ranges, elements),
            Form::Version(id, version) => {
                let operands = [&[version], &indices[..]].concat();
                return Ok(self.on_version(ArrayOp::Element, id, &operands).into());
            }
            _ => return self.unexpected("an array", array),
        };
        if self.checked || !matches!(self.graph[elements], Node::Array(ArrayOp::Contents, ..)) {
            let outside = self.stated_fault(Builtin::OutOfRange, elements.into(), None)?;
            let inside = self.region_of(&ranges);
            elements = self.graph.concat(inside, elements, self.node(outside)?);
        }
        let mut path = Path::new();
        for (range, index) in ranges.iter().zip(indices) {
            let here = self.graph.position(range.dim);
            path.extend((index != self.int64(here)).then_some(Step::Jump { to: range.dim, index }));
        }
        Ok(self.graph.at(elements, &path).into())
    }

    pub(super) fn update(&mut self, array: Value, indices: &[Value], value: NodeId) -> Outcome {
        let indices = self.indices(indices)?;
        let (ranges, old) = match self.form(array) {
            Form::Array(ranges, elements) => (ranges, elements),
            Form::Version(id, version) => {
                let operands =
                    [&[version, self.graph.constant(true), value], &indices[..]].concat();
                let version = self.on_version(ArrayOp::Update, id, &operands);
                return Ok(self.intern(Form::Version(id, version)));
            }
            _ => return self.unexpected("an array", array),
        };
        self.check_invariant(&ranges, indices.iter().copied().chain([value]))?;
        let mut new = value;
        for (&Range { dim, .. }, &index) in ranges.iter().zip(&indices) {
            new = if self.graph.facts(index).scalar {
                let start = self.graph.clamped(index);
                let stop = self.graph.moved(start, 1);
                let hit = self.region_of(&[Range { dim, start, stop }]);
                self.graph.concat(hit, new, old)
            } else {
                let here = self.graph.position(dim);
                let here = self.int64(here);
                let hit = self.graph.binary(BinaryOp::Eq, here, index);
                self.graph.select(hit, new, old)
            };
        }
        let inside = self.graph.holds(&ranges, &indices);
        if !self.graph.is(inside, true) {
            self.faults.push(FaultSite::bad_store(self.span));
            let fault = self.graph.bad_store(self.faults.len());
            let fault = self.graph.cast(self.graph.dtype(old), fault);
            new = self.graph.select(inside, new, fault);
        }
        Ok(self.intern(Form::Array(ranges, new)))
    }

    /// The first array where a condition holds, and the second elsewhere.
    pub(super) fn select_array(
        &mut self,
        condition: NodeId,
        [a, b]: [Value; 2],
        choose: Choose,
    ) -> Outcome {
        let form = match (self.form(a), self.form(b)) {
            (Form::Array(ranges, a), Form::Array(same, b)) if ranges == same => {
                self.check_invariant(&ranges, [condition])?;
                Form::Array(ranges, choose(&mut self.graph, condition, a, b))
            }
            (Form::Version(id, a), Form::Version(same, b)) if id == same => {
                Form::Version(id, self.select_version(id, condition, [a, b])?)
            }
            _ => return self.refuse_array("this chooses between two different arrays"),
        };
        Ok(self.intern(form))
    }

    /// Joins two versions into one chain, which starts from their last common version and makes the
    /// updates of each under its condition.
    fn select_version(
        &mut self,
        id: StateArrayId,
        condition: NodeId,
        mut versions: [NodeId; 2],
    ) -> Outcome<NodeId> {
        let (conditions, mut updates) =
            ([condition, self.graph.unary(UnaryOp::Not, condition)], Vec::new());
        while versions[0] != versions[1] {
            let later = usize::from(versions[1] > versions[0]);
            let update = versions[later];
            let Node::Array(ArrayOp::Update, _, operands) = &self.graph[update] else {
                return self.refuse_array(
                    "this chooses whether a loop updates an array; \
                    make that a part of the loop's condition",
                );
            };
            versions[later] = operands[0];
            updates.push((update, conditions[later]));
        }
        self.spend(updates.len())?;
        Ok(updates.into_iter().rev().fold(versions[0], |version, (update, condition)| {
            let mut operands = self.graph.operands(update);
            operands[0] = version;
            operands[1] = self.graph.binary(BinaryOp::And, condition, operands[1]);
            let guarded = self.graph.array(ArrayOp::Update, id, &operands);
            self.graph.inherit_origin(guarded, update);
            guarded
        }))
    }

    /// The first version of an array that enters the state of a loop.
    pub(super) fn initial_version(&mut self, ranges: &[Range], elements: NodeId) -> NodeId {
        let array = StateArray { dtype: self.graph.dtype(elements), ranges: ranges.into() };
        let id = self.graph.add_array(array);
        self.graph.array(ArrayOp::Initial, id, &[elements])
    }

    /// What a member of a loop's result stands for, if it is a version of the array `id`.
    pub(super) fn last_version(&mut self, id: StateArrayId, result: NodeId) -> Outcome {
        let Node::Result(owner, member) = self.graph[result] else {
            unreachable!("closing a loop gives results")
        };
        let (body, facts) = (&self.graph[owner], self.graph.facts(result));
        if !matches!(self.graph[body.init[member as usize]], Node::Array(ArrayOp::Initial, ..)) {
            return Ok(self.intern(Form::Version(id, result)));
        } else if !facts.open.is_empty() {
            return self.refuse_array(
                "an array of an inner loop must be in the state of the loops around it",
            );
        }
        let dims = facts.dims - body.axis().into_iter().collect();
        if let Some(dim) = (dims & self.graph[id].axes()).iter().next() {
            let name = self.dimension_name(dim);
            return self
                .refuse_array(&format!("this loop varies along `{name}`, an axis of its array"));
        }
        let contents = self.graph.array(ArrayOp::Contents, id, &[result]);
        Ok(self.intern(Form::Array(self.graph[id].ranges[..].into(), contents)))
    }

    pub(super) fn refuse_array<T>(&self, message: &str) -> Outcome<T> {
        Err(self.error("E0305", message).into())
    }

    fn on_version(&mut self, op: ArrayOp, id: StateArrayId, operands: &[NodeId]) -> NodeId {
        let node = self.graph.array(op, id, operands);
        let origin = self.graph.origin_mut(node);
        origin.span = origin.span.or(self.span);
        node
    }

    fn indices(&mut self, indices: &[Value]) -> Outcome<Vec<NodeId>> {
        indices.iter().map(|&index| Ok(self.graph.cast(Dtype::Int64, self.node(index)?))).collect()
    }

    /// Refuses operands of an array outside loops that its elements could not be a function of.
    fn check_invariant(
        &self,
        ranges: &[Range],
        operands: impl IntoIterator<Item = NodeId>,
    ) -> Outcome<()> {
        for facts in operands.into_iter().map(|operand| self.graph.facts(operand)) {
            if !facts.open.is_empty() {
                return self.refuse_array("an array that a loop changes must be in its state");
            } else if let Some(dim) = (facts.dims & axes(ranges)).iter().next() {
                let name = self.dimension_name(dim);
                return self
                    .refuse_array(&format!("this varies along `{name}`, an axis of its array"));
            }
        }
        Ok(())
    }

    /// The points of some ranges, as the condition of a `Concat`.
    fn region_of(&mut self, ranges: &[Range]) -> NodeId {
        let graph = &mut self.graph;
        ranges.iter().fold(graph.constant(true), |all, range| {
            let within = graph.within(range.dim, [range.start, range.stop]);
            graph.binary(BinaryOp::And, all, within)
        })
    }
}

fn axes(ranges: &[Range]) -> DimSet {
    ranges.iter().map(|range| range.dim).collect()
}
