//! Pure fields: what the variables of a routine hold, in terms of its arguments.
//!
//! The nodes are hash-consed, and operands have lower ids than their users.

mod arrays;
mod integers;
mod powers;
mod regions;

use std::ops::Index;

use indexmap::IndexSet;
use itir::limits::deep;
use itir::{BinaryOp, Builtin, Dtype, Name, Scalar, Span, UnaryOp, index_type};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::extent::Extent;
use super::{Axes, Axis, Bound};

index_type! {
    pub(super) struct FieldId;
    pub(super) struct LoopId;
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Field {
    Const(Scalar),
    Memory(Memory),
    /// The size of the domain along an axis. This and the next three are `int32`s.
    Size(Axis),
    Position(Axis),
    /// The level that a loop over planes is at.
    Plane,
    /// The first index of an argument's array, or if `true` the one after its last.
    ArrayEnd(usize, Axis, bool),
    /// A call of `unassigned` or `out_of_range` for a variable of this name. Its value is zero, and
    /// checked mode reports it.
    Fault(Builtin, Name, Dtype),
    /// Whether the index along an axis is less than a limit. A *region* is such a test, or a
    /// logical combination of them.
    Below(Axis, Limit),
    Unary(UnaryOp, FieldId),
    Binary(BinaryOp, FieldId, FieldId),
    /// A power of integers that is an error at run time where its value is a fraction.
    IntegerPower(FieldId, FieldId, Option<Span>),
    Cast(Dtype, FieldId),
    Select(FieldId, FieldId, FieldId),
    Shift(FieldId, [i32; 3]),
    /// A field read at absolute indices along `K` or data dimensions. If there is an index along
    /// `K`, the extent bounds it.
    Jump(FieldId, Vec<(Dimension, FieldId)>, Box<Extent>),
    /// The `int32` index along a data dimension.
    DataIndex(usize),
    /// The array of a field's values on some ranges. If one is along `K`, the extent bounds it.
    Array(FieldId, Vec<Side>, Box<Extent>),
    /// An array's element at some indices.
    Element(FieldId, Vec<FieldId>),
    /// An array, a condition, and the value that is stored at some indices where that holds.
    Update([FieldId; 3], Vec<FieldId>),
    /// A member of a loop's state before the current step.
    State(LoopId, usize),
    /// A member of a scan's state after the position's level, or of a `while`'s last state.
    Result(LoopId, usize),
    /// A value that a pure loop cannot compute, such as its own state at another point. A sweep
    /// that needs one falls back to a loop over planes.
    Unavailable(Dtype),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Memory {
    Argument(Version),
    Buffer(usize),
}

/// What an argument's array holds between two stores that may change it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Version {
    pub(super) argument: usize,
    /// The number of such stores before it.
    pub(super) number: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Limit {
    Domain(Bound),
    /// This far from [`Field::Plane`].
    Plane(i32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Dimension {
    K,
    Data(usize),
}

/// A dimension of an array, with its first index and the one after its last.
pub(super) type Side = (Dimension, FieldId, FieldId);

pub(super) struct Loop {
    pub(super) kind: LoopKind,
    /// How many loops enclose it.
    pub(super) nesting: u32,
    /// The first value of each member, and its value after a step.
    pub(super) members: Vec<(FieldId, FieldId)>,
    pub(super) span: Option<Span>,
}

pub(super) enum LoopKind {
    Scan { forward: bool, column: Extent, start: FieldId, stop: FieldId },
    While { condition: FieldId, limit: FieldId },
}

#[derive(Clone)]
pub(super) struct Facts {
    pub(super) dtype: Dtype,
    pub(super) axes: Axes,
    /// A bit for each loop whose state it depends on, at the loop's nesting depth. The highest bit
    /// says that it depends on an [unavailable](Field::Unavailable) value.
    open: u64,
    pub(super) is_region: bool,
    /// Whether it is an integer that would be a [fraction](powers) for a negative exponent.
    is_fractional: bool,
    /// The number of its nodes if it were written out as a tree.
    pub(super) parts: u32,
    /// What to call it, and where it was written.
    pub(super) origin: Option<(Name, Option<Span>)>,
    /// Whether it is the value of a variable, and so gets a stencil function of its own.
    pub(super) is_variable: bool,
}

/// The largest region, in nodes. Regions are walked as trees, so a larger one is treated as an
/// ordinary condition.
const REGION_PARTS: u32 = 2000;
const UNAVAILABLE: u64 = 1 << 63;
const _: () = assert!(crate::flat::LOOP_DEPTH < 63);

impl Facts {
    /// The nesting of the innermost loop whose state it depends on.
    pub(super) fn innermost(&self) -> Option<u32> {
        self.open.checked_ilog2()
    }

    pub(super) fn is_unavailable(&self) -> bool {
        self.open & UNAVAILABLE != 0
    }
}

/// A condition, and the value that it must have.
pub(super) type Test = (FieldId, bool);

#[derive(Default)]
pub(super) struct Fields {
    nodes: IndexSet<Field, FxBuildHasher>,
    facts: Vec<Facts>,
    loops: Vec<Option<Loop>>,
    /// The `float64` versions of fractional integers.
    floats: FxHashMap<FieldId, FieldId>,
}

impl Fields {
    pub(super) fn facts(&self, id: FieldId) -> &Facts {
        &self.facts[id.index()]
    }

    pub(super) fn size(&self) -> usize {
        self.facts.len()
    }

    /// Names a field that has no name yet.
    pub(super) fn name(&mut self, id: FieldId, name: &Name, span: Option<Span>, is_variable: bool) {
        let facts = &mut self.facts[id.index()];
        facts.origin.get_or_insert_with(|| (name.clone(), span));
        facts.is_variable |= is_variable;
    }

    pub(super) fn leaf(&mut self, field: Field, dtype: Dtype, axes: Axes) -> FieldId {
        let is_region = matches!(field, Field::Below(..));
        let open = if matches!(field, Field::Unavailable(_)) { UNAVAILABLE } else { 0 };
        self.insert(field, Facts { axes, open, is_region, ..self.joined(dtype, []) })
    }

    pub(super) fn constant(&mut self, value: impl Into<Scalar>) -> FieldId {
        let value = value.into();
        self.leaf(Field::Const(value), value.dtype(), Axes::default())
    }

    pub(super) fn integer(&mut self, field: Field) -> FieldId {
        let axes = if let Field::Position(axis) = field { axis.into() } else { Axes::default() };
        self.leaf(field, Dtype::Int32, axes)
    }

    /// The first index of an argument's array along an axis, and the one after its last.
    pub(super) fn array_range(&mut self, argument: usize, axis: Axis) -> (FieldId, FieldId) {
        [false, true].map(|end| self.integer(Field::ArrayEnd(argument, axis, end))).into()
    }

    pub(super) fn unavailable(&mut self, dtype: Dtype) -> FieldId {
        self.leaf(Field::Unavailable(dtype), dtype, Axes::IJK)
    }

    fn truth(&self, id: FieldId) -> Option<bool> {
        if let Field::Const(Scalar::Bool(value)) = self[id] { Some(value) } else { None }
    }

    pub(super) fn unary(&mut self, op: UnaryOp, a: FieldId) -> FieldId {
        match (op, &self[a]) {
            (UnaryOp::Not, &Field::Const(Scalar::Bool(value))) => self.constant(!value),
            (UnaryOp::Not, &Field::Unary(UnaryOp::Not, inner)) => inner,
            (UnaryOp::Trunc, _) if self.facts(a).dtype.is_integer() => self.truncated(a),
            _ if op.is_predicate() => self.pointwise(Field::Unary(op, a), Dtype::Bool),
            _ => self.pointwise(Field::Unary(op, a), self.facts(a).dtype),
        }
    }

    pub(super) fn binary(&mut self, op: BinaryOp, a: FieldId, b: FieldId) -> FieldId {
        let decisive = Some(op == BinaryOp::Or);
        match (op, self.truth(a), self.truth(b)) {
            (BinaryOp::And | BinaryOp::Or, value, _) if value == decisive => a,
            (BinaryOp::And | BinaryOp::Or, _, value) if value == decisive => b,
            (BinaryOp::And | BinaryOp::Or, Some(_), _) => b,
            (BinaryOp::And | BinaryOp::Or, _, Some(_)) => a,
            (BinaryOp::Eq, ..) if let Some(region) = self.bit_test(a, b) => region,
            _ if op.is_predicate()
                && let Some(test) = self.compare_fractions(op, a, b) =>
            {
                test
            }
            _ if op.is_predicate() => self.pointwise(Field::Binary(op, a, b), Dtype::Bool),
            _ => self.pointwise(Field::Binary(op, a, b), self.facts(a).dtype),
        }
    }

    /// An `int32` plus a constant.
    pub(super) fn plus(&mut self, a: FieldId, by: i32) -> FieldId {
        if let Field::Const(Scalar::Int32(value)) = self[a] {
            return self.constant(value.saturating_add(by));
        }
        let (op, by) =
            if by < 0 { (BinaryOp::Minus, by.saturating_neg()) } else { (BinaryOp::Plus, by) };
        let constant = self.constant(by);
        if by == 0 { a } else { self.binary(op, a, constant) }
    }

    pub(super) fn select(&mut self, condition: FieldId, a: FieldId, b: FieldId) -> FieldId {
        let are_regions = |other| self.facts(condition).is_region && self.facts(other).is_region;
        match (&self[condition], self.truth(a), self.truth(b)) {
            (Field::Const(Scalar::Bool(true)), ..) => a,
            (Field::Const(_), ..) => b,
            _ if a == b => a,
            (_, Some(true), Some(false)) => condition,
            (_, Some(false), Some(true)) => self.unary(UnaryOp::Not, condition),
            (_, _, Some(false)) if are_regions(a) => self.binary(BinaryOp::And, condition, a),
            (_, Some(false), _) if are_regions(b) => self.all(&[(condition, false), (b, true)]),
            (&Field::Unary(UnaryOp::Not, inner), ..) => self.select(inner, b, a),
            _ => self.pointwise(Field::Select(condition, a, b), self.facts(a).dtype),
        }
    }

    /// The field that is `new` where all tests pass and `old` elsewhere. The assignments in the two
    /// branches of an `if` become one selection.
    pub(super) fn update(&mut self, old: FieldId, tests: &[Test], new: FieldId) -> FieldId {
        let Some((&test, rest)) = tests.split_first() else { return new };
        let (condition, holds) = self.positive(test);
        let (a, b) = match self[old] {
            Field::Select(same, a, b) if same == condition => (a, b),
            _ if old == condition => (self.constant(true), self.constant(false)),
            _ => (old, old),
        };
        let updated = deep(|| self.update(if holds { a } else { b }, rest, new));
        if holds { self.select(condition, updated, b) } else { self.select(condition, a, updated) }
    }

    /// A simpler field that equals `field` where all tests pass.
    pub(super) fn given(&mut self, field: FieldId, tests: &[Test]) -> FieldId {
        let Field::Select(condition, a, b) = self[field] else { return field };
        match tests.iter().map(|&test| self.positive(test)).find(|test| test.0 == condition) {
            Some((_, holds)) => deep(|| self.given(if holds { a } else { b }, tests)),
            None if self.facts(condition).is_region => {
                let a = deep(|| self.given(a, tests));
                self.select(condition, a, b)
            }
            None => field,
        }
    }

    fn positive(&self, (condition, holds): Test) -> Test {
        if let Field::Unary(UnaryOp::Not, inner) = self[condition] {
            (inner, !holds)
        } else {
            (condition, holds)
        }
    }

    pub(super) fn shift(&mut self, of: FieldId, mut offset: [i32; 3]) -> FieldId {
        let facts = self.facts(of);
        for axis in Axes::IJK.without(facts.axes).iter() {
            offset[axis as usize] = 0;
        }
        match self[of] {
            _ if offset == [0; 3] => of,
            _ if facts.open != 0 => self.unavailable(facts.dtype),
            Field::Below(axis, limit) => {
                let by = -offset[axis as usize];
                self.below(
                    axis,
                    match limit {
                        Limit::Domain(bound) => Limit::Domain(bound.moved(by)),
                        Limit::Plane(distance) => Limit::Plane(distance.saturating_add(by)),
                    },
                )
            }
            Field::Unary(op, a) if facts.is_region => {
                let a = deep(|| self.shift(a, offset));
                self.unary(op, a)
            }
            Field::Binary(op, a, b) if facts.is_region => {
                let (a, b) = deep(|| (self.shift(a, offset), self.shift(b, offset)));
                self.binary(op, a, b)
            }
            Field::Shift(inner, first) => {
                self.shift(inner, [0, 1, 2].map(|axis| first[axis].saturating_add(offset[axis])))
            }
            _ => self.pointwise(Field::Shift(of, offset), facts.dtype),
        }
    }

    /// A field read at absolute indices. `levels` bounds the index along `K`, if there is one.
    pub(super) fn jump(
        &mut self,
        of: FieldId,
        mut indices: Vec<(Dimension, FieldId)>,
        levels: Extent,
    ) -> FieldId {
        let Facts { dtype, axes, open, .. } = *self.facts(of);
        indices.retain(|(dimension, _)| *dimension != Dimension::K || axes.contains(Axis::K));
        if indices.is_empty() {
            return of;
        } else if open != 0 {
            return self.unavailable(dtype);
        }
        let fixed = if indices.iter().any(|index| index.0 == Dimension::K) {
            Axis::K.into()
        } else {
            Axes::default()
        };
        let facts = self.joined(dtype, indices.iter().map(|index| index.1));
        let facts = Facts { axes: axes.without(fixed) | facts.axes, ..facts };
        self.insert(Field::Jump(of, indices, Box::new(levels)), facts)
    }

    /// Starts a loop, so that its body can refer to its [state](Fields::state).
    pub(super) fn open_loop(&mut self) -> LoopId {
        self.loops.push(None);
        LoopId::new(self.loops.len() - 1)
    }

    pub(super) fn state(
        &mut self,
        id: LoopId,
        nesting: u32,
        member: usize,
        like: (Dtype, Axes),
    ) -> FieldId {
        let facts = Facts { axes: like.1, open: 1 << nesting, ..self.joined(like.0, []) };
        self.insert(Field::State(id, member), facts)
    }

    /// Ends a loop, and returns the members of its result.
    pub(super) fn close_loop(&mut self, id: LoopId, body: Loop) -> Vec<FieldId> {
        let (control, column) = match body.kind {
            LoopKind::Scan { .. } => (None, Axis::K.into()),
            LoopKind::While { condition, .. } => (Some(condition), Axes::default()),
        };
        let members = body.members.iter().flat_map(|&(init, next)| [init, next]);
        let mut facts = self.joined(Dtype::Bool, members.chain(control));
        (facts.open, facts.axes) = (facts.open & !(1 << body.nesting), facts.axes | column);
        let results = body.members.iter().enumerate().map(|(member, &(init, _))| {
            self.insert(
                Field::Result(id, member),
                Facts { dtype: self.facts(init).dtype, ..facts.clone() },
            )
        });
        let results = results.collect();
        self.loops[id.index()] = Some(body);
        results
    }

    /// The fields that `id` is computed from. The result of a loop has none: see [`Loop::members`].
    pub(super) fn operands(&self, id: FieldId) -> Vec<FieldId> {
        operands(&self[id])
    }

    fn pointwise(&mut self, field: Field, dtype: Dtype) -> FieldId {
        let operands = operands(&field);
        let is_logic = matches!(
            field,
            Field::Unary(UnaryOp::Not, _) | Field::Binary(BinaryOp::And | BinaryOp::Or, ..)
        );
        let joins_regions = is_logic && operands.iter().all(|&one| self.facts(one).is_region);
        let facts = self.joined(dtype, operands);
        let is_region = joins_regions && facts.parts <= REGION_PARTS;
        let is_fractional = dtype.is_integer() && self.is_fractional(&field);
        self.insert(field, Facts { is_region, is_fractional, ..facts })
    }

    fn joined(&self, dtype: Dtype, operands: impl IntoIterator<Item = FieldId>) -> Facts {
        let (mut axes, mut open, mut parts) = (Axes::default(), 0, 1_u32);
        for operand in operands.into_iter().map(|operand| self.facts(operand)) {
            (axes, open) = (axes | operand.axes, open | operand.open);
            parts = parts.saturating_add(operand.parts);
        }
        Facts {
            dtype,
            axes,
            open,
            is_region: false,
            is_fractional: false,
            parts,
            origin: None,
            is_variable: false,
        }
    }

    fn insert(&mut self, field: Field, facts: Facts) -> FieldId {
        let (index, new) = self.nodes.insert_full(field);
        if new {
            self.facts.push(facts);
        }
        FieldId::new(index)
    }
}

fn operands(field: &Field) -> Vec<FieldId> {
    match *field {
        Field::Unary(_, a) | Field::Cast(_, a) | Field::Shift(a, _) => vec![a],
        Field::Binary(_, a, b) | Field::IntegerPower(a, b, _) => vec![a, b],
        Field::Select(condition, a, b) => vec![condition, a, b],
        Field::Jump(of, ref indices, _) => {
            indices.iter().map(|index| index.1).chain([of]).collect()
        }
        Field::Array(of, ref sides, _) => {
            sides.iter().flat_map(|side| [side.1, side.2]).chain([of]).collect()
        }
        Field::Element(array, ref indices) => [&[array], &indices[..]].concat(),
        Field::Update(ref first, ref indices) => [first, &indices[..]].concat(),
        _ => Vec::new(),
    }
}

impl Index<FieldId> for Fields {
    type Output = Field;

    fn index(&self, id: FieldId) -> &Field {
        &self.nodes[id.index()]
    }
}

impl Index<LoopId> for Fields {
    type Output = Loop;

    fn index(&self, id: LoopId) -> &Loop {
        self.loops[id.index()].as_ref().expect("a loop is closed before its result exists")
    }
}
