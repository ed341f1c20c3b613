//! Expands a stage's functions into values: one for each node at each position that it is read at.

mod arrays;
mod indices;
mod interior;
mod recurrence;

use itir::limits::deep;
use itir::{BinaryOp, Diagnostic, Dtype, Scalar, UnaryOp};
use rustc_hash::{FxHashMap, FxHashSet};

use self::interior::Tests;
pub(super) use self::interior::{EdgeTests, Known, interior_bound};
use crate::graph::{DimId, DimSet, FieldId, Graph, LoopId, Node, NodeId, TableId};
use crate::layout::Layout;
use crate::loops::{ArrayId, Base, Coordinate, Element, Guard, Nest, Op, Value, ValueId};
use crate::position::Jump;
use crate::program::Axis;
use crate::temporaries::cost::small_exponent;
use crate::temporaries::{Assignment, Plan, Stage, WriteKind};
use crate::{Options, Target};

type Position = crate::position::Position<ValueId>;

/// The most values in one loop nest.
const VALUES: usize = 2_000_000;
/// Run-time distances are cut to this, so that adding an index cannot wrap into an array.
const FARTHEST: i64 = 1 << 30;

/// Fills in a nest's values, stores, carries and faults. Returns its tests for edges, other than
/// those whose outcome is `known`.
pub(super) fn values(
    nest: &mut Nest,
    plan: &mut Plan,
    assignment: &Assignment,
    stage: &Stage,
    known: Known,
    options: &Options,
    layout: &Layout,
) -> Result<EdgeTests, Diagnostic> {
    let mut expander = Expander {
        own: stage
            .writes
            .iter()
            .map(|write| write.value)
            .filter(|node| assignment.stored.contains_key(node))
            .collect(),
        nest,
        plan,
        assignment,
        stage,
        strict_fp: options.strict_fp,
        target: options.target,
        layout,
        known: FxHashMap::default(),
        instances: FxHashMap::default(),
        whiles: FxHashMap::default(),
        open: Vec::new(),
        reused: FxHashMap::default(),
        edges: Tests::new(known),
        fewest_edges: options.machine.fewest_edges,
    };
    // An output that copies a stored function does not compute it.
    expander
        .own
        .retain(|node| stage.writes.iter().any(|write| write.field == assignment.stored[node]));
    let here = Position::here(stage.domain.dims());
    let general = expander.results(&here);
    let mut results = expander.with_interior(general, &here).into_iter();
    let mut result = || results.next().expect("they are taken in their order");
    expander.nest.carries.iter_mut().for_each(|carry| *carry = result());
    for write in &stage.writes {
        let condition = write.domain.as_ref().map(|domain| expander.is_within(domain));
        match write.kind {
            WriteKind::Store => {
                let place =
                    write.only_level.map_or(here.clone(), |at| expander.rolled(at, here.clone()));
                let place = write
                    .component
                    .iter()
                    .fold(place, |place, &(dim, index)| place.with(dim, expander.fixed(index)));
                let element = expander.element(write.field, write.slot, &place);
                expander.nest.stores.push((Element { condition, ..element }, result()));
            }
            WriteKind::Updates => expander.nest.versions.push(result()),
            WriteKind::FaultOnly => {}
        }
        if let Some(fault) = &write.fault {
            expander.nest.faults.push((result(), fault.details.iter().map(|_| result()).collect()));
        }
    }
    let tests = expander.edges.tests;
    if nest.values.len() > VALUES {
        let message = format!("one loop of this statement would have over {VALUES} operations");
        return Err(Diagnostic::new("E0310", message).with_label(stage.writes[0].span, ""));
    }
    Ok(tests)
}

struct Expander<'a> {
    nest: &'a mut Nest,
    plan: &'a mut Plan,
    assignment: &'a Assignment,
    stage: &'a Stage,
    strict_fp: bool,
    target: Target,
    layout: &'a Layout,
    /// The stored functions that this stage computes.
    own: FxHashSet<NodeId>,
    known: FxHashMap<(Op, Dtype), ValueId>,
    /// By node, position and, if it depends on one, the innermost open `while`.
    instances: FxHashMap<(NodeId, Position, Option<usize>), ValueId>,
    whiles: FxHashMap<(LoopId, Position, Option<usize>), usize>,
    open: Vec<(LoopId, usize)>,
    /// For values that follow from the result of a `while`, the same of its state.
    reused: FxHashMap<ValueId, (usize, ValueId)>,
    edges: Tests,
    fewest_edges: usize,
}

impl Expander<'_> {
    /// All that a step leaves: the next state of its scan, then each write's value and fault.
    fn results(&mut self, here: &Position) -> Vec<ValueId> {
        let stage = self.stage;
        self.nest.carries.clear();
        if let Some(id) = stage.scan {
            let steps = stage.column.as_ref().map(|column| self.is_within(column));
            for next in self.graph()[id].next.clone() {
                let carry = self.value_if(steps, next, here);
                self.nest.carries.push(carry);
            }
        }
        let mut results = self.nest.carries.clone();
        for write in &stage.writes {
            let condition = write.domain.as_ref().map(|domain| self.is_within(domain));
            if write.kind != WriteKind::FaultOnly {
                results.push(self.value_if(condition, write.value, here));
            }
            if let Some(fault) = &write.fault {
                results.push(self.value_if(condition, fault.site, here));
                results.extend(fault.details.iter().map(|&detail| self.value(detail, here)));
            }
        }
        results
    }

    fn value(&mut self, node: NodeId, position: &Position) -> ValueId {
        let facts = self.graph().facts(node);
        if facts.scalar {
            return self.scalar(node);
        } else if self.nest.values.len() > VALUES {
            return self.constant(Scalar::zero(facts.dtype));
        }
        let key = (node, position.restricted(facts.dims), self.context(node));
        if let Some(&value) = self.instances.get(&key) {
            return value;
        }
        // A loop's state varies along the dimensions of the whole loop.
        let position = if facts.open.is_empty() { &key.1 } else { position };
        let value = deep(|| self.compute(node, position));
        if let Some(name) = self.graph().origin(node).names.first().cloned() {
            self.nest.values[value.index()].name.get_or_insert(name);
        }
        self.instances.insert(key, value);
        value
    }

    fn compute(&mut self, node: NodeId, position: &Position) -> ValueId {
        let dtype = self.graph().dtype(node);
        if let Some(&field) =
            self.assignment.stored.get(&node).filter(|_| !self.own.contains(&node))
        {
            let position = self.within_windows(field, position.clone());
            return self.load(field, None, &position);
        }
        match self.graph()[node].clone() {
            // The copy of an output from its temporary is not among the statement's nodes.
            Node::Read(field, slot) if self.plan.temporaries.contains_key(&field) => {
                self.load(field, slot, position)
            }
            _ if !self.assignment.evaluated.contains(&node) => self.constant(Scalar::zero(dtype)),
            Node::Read(field, slot) => self.load(field, slot, position),
            Node::Index(dim) => self.index(position.coordinate(dim)),
            Node::Below(dim, bound) => self.below(position.coordinate(dim), bound),
            Node::HasNeighbor(table, slot) => {
                let entry =
                    self.entry(table, slot, position.coordinate(self.graph()[table].source));
                self.is_present(entry)
            }
            Node::Unary(op, a) => {
                let a = self.value(a, position);
                self.unary(op, a, dtype)
            }
            Node::Cast(_, a) => {
                let a = self.value(a, position);
                self.add(Op::Cast(a), dtype)
            }
            Node::Binary(op @ (BinaryOp::Less | BinaryOp::GreaterEqual), index, bound)
                if let Node::Index(dim) = self.graph()[index]
                    && self.graph().facts(bound).scalar =>
            {
                let bound = self.plan.program.graph.cast(Dtype::Int64, bound);
                let below = self.below(position.coordinate(dim), bound);
                if op == BinaryOp::Less { below } else { self.unary(UnaryOp::Not, below, dtype) }
            }
            Node::Binary(op, a, b) => {
                let (a_value, b_value) = (self.value(a, position), self.value(b, position));
                match small_exponent(self.graph(), b)
                    .filter(|_| op == BinaryOp::Power && !self.strict_fp)
                {
                    Some(exponent) => self.product(a_value, exponent),
                    None => self.binary(op, a_value, b_value),
                }
            }
            Node::Select(condition, a, b) => {
                let guard = if self.assignment.live.is_presence(condition) {
                    Guard::Neither
                } else {
                    Guard::PerPoint
                };
                self.select(guard, condition, [a, b], position)
            }
            Node::Concat(region, a, b) => {
                let loops = self.graph().facts(region).dims.iter().map(|dim| {
                    match position.coordinate(dim).base {
                        Base::Loop(dim) => Some(dim),
                        _ => None,
                    }
                });
                let guard =
                    loops.collect::<Option<DimSet>>().map_or(Guard::PerPoint, Guard::Region);
                self.select(guard, region, [a, b], position)
            }
            Node::At(of, path) => self.shifted(of, &path, position),
            Node::State(id, member) => self.state(id, member as usize, position),
            Node::Result(id, member) if Some(id) == self.stage.scan => {
                self.nest.carries[member as usize]
            }
            Node::Result(id, member) if self.stays_constant(id, member as usize) => {
                self.scalar(self.graph()[id].init[member as usize])
            }
            Node::Result(id, member) => {
                let instance = self.repeat(id, node, position);
                self.result(instance, member as usize, dtype)
            }
            Node::Array(op, array, operands) => self.array(node, op, array, &operands, position),
            Node::BadStore(_) => self.constant(0),
            _ => self.scalar(node),
        }
    }

    fn shifted(&mut self, of: NodeId, path: &[crate::graph::Step], position: &Position) -> ValueId {
        let mut present = Vec::new();
        // All that is read behind a run-time offset is uncertain, the entries of tables included.
        let mut is_uncertain = false;
        let moved = position.follow(path, self, |this, jump, from| match jump {
            Jump::By(distance) => {
                is_uncertain |= !this.graph().facts(distance).scalar;
                if from == Coordinate::at(Base::Zero) {
                    let index = this.value(distance, position);
                    return this.absolute(index);
                }
                let (from, distance) = (this.index(from), this.value(distance, position));
                let distance = this.narrow(distance, FARTHEST);
                this.binary(BinaryOp::Plus, from, distance)
            }
            Jump::Neighbor(table, slot) => {
                let entry = this.entry(table, slot, from);
                if this.graph()[table].skip {
                    let test = this.is_present(entry);
                    present.push(match is_uncertain {
                        true => this.add(Op::Uncertain(test), Dtype::Bool),
                        false => test,
                    });
                }
                entry
            }
        });
        let (mut value, dtype) = (self.value(of, &moved), self.graph().dtype(of));
        if is_uncertain {
            value = self.add(Op::Uncertain(value), dtype);
        }
        let Some(present) = present.into_iter().reduce(|a, b| self.binary(BinaryOp::And, a, b))
        else {
            return value;
        };
        let zero = self.constant(Scalar::zero(dtype));
        self.add(Op::Select(Guard::Neither, present, value, zero), dtype)
    }

    fn select(
        &mut self,
        guard: Guard,
        condition: NodeId,
        [a, b]: [NodeId; 2],
        position: &Position,
    ) -> ValueId {
        let (condition, dtype) = (self.value(condition, position), self.graph().dtype(a));
        if let Some(Scalar::Bool(holds)) =
            self.known_scalar(condition).and_then(|node| self.graph().as_const(node))
        {
            let value = self.value(if holds { a } else { b }, position);
            return if guard == Guard::PerPoint || guard == Guard::Neither && !holds {
                self.add(Op::Uncertain(value), dtype)
            } else {
                value
            };
        }
        let (a, mut b) = (self.value(a, position), self.value(b, position));
        if guard == Guard::Neither {
            b = self.add(Op::Uncertain(b), dtype);
        }
        self.add(Op::Select(guard, condition, a, b), dtype)
    }

    /// Whether a coordinate is less than a bound; a constant if the loop's range decides it.
    fn below(&mut self, coordinate: Coordinate, bound: NodeId) -> ValueId {
        let graph = &mut self.plan.program.graph;
        if let Base::Loop(dim) = coordinate.base
            && let Some(range) = self.stage.domain.extent(dim).map(|extent| extent.range)
        {
            let [start, stop] =
                [range.start, range.stop].map(|end| graph.moved(end, coordinate.offset.into()));
            if graph.at_most(stop, bound) || graph.at_most(bound, start) {
                let holds = graph.at_most(stop, bound);
                return self.constant(holds);
            } else if let Some(holds) = self.at_edge(range, bound, coordinate.offset) {
                return self.constant(holds);
            }
        }
        let graph = &mut self.plan.program.graph;
        let bound = graph.narrowed(bound);
        let (index, bound) = (self.index(coordinate), self.scalar(bound));
        self.binary(BinaryOp::Less, index, bound)
    }

    /// A power by repeated squaring.
    fn product(&mut self, base: ValueId, exponent: i32) -> ValueId {
        match exponent {
            1 => base,
            ..=0 => {
                let one = if self.nest[base].dtype == Dtype::Float32 {
                    Scalar::Float32(1.0)
                } else {
                    Scalar::Float64(1.0)
                };
                let (one, power) = (self.constant(one), self.product(base, -exponent));
                self.binary(BinaryOp::Divides, one, power)
            }
            _ => {
                let root = self.product(base, exponent / 2);
                let square = self.binary(BinaryOp::Multiplies, root, root);
                if exponent % 2 == 0 {
                    square
                } else {
                    self.binary(BinaryOp::Multiplies, square, base)
                }
            }
        }
    }

    /// A table's entry, as an `int32`.
    fn entry(&mut self, table: TableId, slot: u32, row: Coordinate) -> ValueId {
        let index = [row, Coordinate { base: Base::Zero, offset: slot as i32 }];
        let element = Element::new(ArrayId::Table(table), index);
        let entry =
            self.add(Op::Load(element), self.layout.table_dtype(self.graph()[table].argument));
        self.narrow(entry, i32::MAX.into())
    }

    fn is_present(&mut self, entry: ValueId) -> ValueId {
        let missing = self.constant(-1_i32);
        self.binary(BinaryOp::NotEq, entry, missing)
    }

    fn load(&mut self, field: FieldId, slot: Option<u32>, position: &Position) -> ValueId {
        self.add(Op::Load(self.element(field, slot, position)), self.plan.program[field].dtype)
    }

    fn element(&self, field: FieldId, slot: Option<u32>, position: &Position) -> Element {
        let coordinate = |axis: &Axis| match axis {
            Axis::Dim(dim) => position.coordinate(*dim),
            Axis::Slots(_) => {
                Coordinate { base: Base::Zero, offset: slot.unwrap_or_default() as i32 }
            }
        };
        Element::new(ArrayId::Field(field), self.plan.program[field].axes.iter().map(coordinate))
    }

    fn index(&mut self, Coordinate { base, offset }: Coordinate) -> ValueId {
        let base = match base {
            Base::Zero => return self.constant(offset),
            Base::Loop(dim) => self.loop_index(dim),
            Base::Computed(value) => value,
        };
        if offset == 0 {
            return base;
        }
        let offset = self.constant(offset);
        self.binary(BinaryOp::Plus, base, offset)
    }

    /// The coordinate at an `int64` scalar.
    fn fixed(&mut self, index: NodeId) -> Coordinate {
        let index = self.plan.program.graph.narrowed(index);
        match self.graph().as_const(index) {
            Some(Scalar::Int32(offset)) => Coordinate { base: Base::Zero, offset },
            _ => Coordinate::at(Base::Computed(self.scalar(index))),
        }
    }

    fn loop_index(&mut self, dim: DimId) -> ValueId {
        self.add(Op::Index(dim), Dtype::Int32)
    }

    fn unary(&mut self, op: UnaryOp, a: ValueId, dtype: Dtype) -> ValueId {
        let Some(a) = self.known_scalar(a) else { return self.add(Op::Unary(op, a), dtype) };
        let folded = self.plan.program.graph.unary(op, a);
        self.scalar(folded)
    }

    fn binary(&mut self, op: BinaryOp, a: ValueId, b: ValueId) -> ValueId {
        if let (Some(a), Some(b)) = (self.known_scalar(a), self.known_scalar(b)) {
            let folded = self.plan.program.graph.binary(op, a, b);
            return self.scalar(folded);
        }
        let truth = |value| match self.known_scalar(value).and_then(|it| self.graph().as_const(it))
        {
            Some(Scalar::Bool(holds)) => Some(holds),
            _ => None,
        };
        let (decisive, neutral) = (Some(op == BinaryOp::Or), Some(op == BinaryOp::And));
        match op {
            BinaryOp::And | BinaryOp::Or if truth(a) == decisive || truth(b) == neutral => a,
            BinaryOp::And | BinaryOp::Or if truth(b) == decisive || truth(a) == neutral => b,
            _ => self.add(
                Op::Binary(op, a, b),
                if op.is_predicate() { Dtype::Bool } else { self.nest[a].dtype },
            ),
        }
    }

    fn known_scalar(&self, value: ValueId) -> Option<NodeId> {
        match self.nest[value].op {
            Op::Scalar(node) => Some(node),
            _ => None,
        }
    }

    fn constant(&mut self, value: impl Into<Scalar>) -> ValueId {
        let node = self.plan.program.graph.constant(value);
        self.scalar(node)
    }

    fn scalar(&mut self, node: NodeId) -> ValueId {
        self.add(Op::Scalar(node), self.graph().dtype(node))
    }

    fn add(&mut self, op: Op, dtype: Dtype) -> ValueId {
        let nest = &mut *self.nest;
        let value = *self.known.entry((op, dtype)).or_insert_with_key(|(op, _)| {
            let depth = match op {
                Op::Index(dim) => nest.depth(Coordinate::at(Base::Loop(*dim))),
                Op::Load(element) if element.version.is_none() => element
                    .index
                    .iter()
                    .map(|&coordinate| nest.depth(coordinate))
                    .max()
                    .unwrap_or(0),
                Op::Load(_) | Op::Update(..) | Op::Carry(_) | Op::State(..) | Op::Final(..) => {
                    nest.innermost()
                }
                _ => {
                    op.operands().into_iter().map(|operand| nest[operand].depth).max().unwrap_or(0)
                }
            };
            nest.values.push(Value {
                op: op.clone(),
                dtype,
                depth,
                name: None,
                escapes: false,
                guards: Vec::new(),
            });
            ValueId::new(nest.values.len() - 1)
        });
        if self.reused.is_empty() { value } else { self.unless_loaded_by_test(value) }
    }

    fn graph(&self) -> &Graph {
        &self.plan.program.graph
    }
}

impl AsRef<Graph> for Expander<'_> {
    fn as_ref(&self) -> &Graph {
        self.graph()
    }
}

impl Element {
    fn new(array: ArrayId, index: impl IntoIterator<Item = Coordinate>) -> Element {
        Element {
            array,
            index: index.into_iter().collect(),
            bounds: Default::default(),
            condition: None,
            version: None,
        }
    }
}
