//! Nodes as terms.
//!
//! A node is written as a field, or as a value inside a stencil. What several stencils share is a
//! let-bound field, which costs nothing where nobody reads it.

mod arrays;
mod loops;
mod regions;

use indexmap::IndexMap;
use itir::build::{self, Term, Var, call};
use itir::limits::deep;
use itir::{BinaryOp, Builtin, Dtype, Literal, Name, Scalar};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Reifier;
use super::sharing::{self, Binding, Item, is_concat_where};
use crate::Inlined;
use crate::graph::{DimId, Distance, End, FieldId, Graph, LoopId, LoopKind, Node, NodeId, Step};
use crate::program::Range;

/// Writes one expression of a statement.
pub(super) struct Writer<'a> {
    outer: &'a Reifier<'a>,
    program: &'a Inlined,
    graph: &'a Graph,
    bindings: FxHashMap<Item, Binding>,
    bound: FxHashMap<Item, Term>,
    /// The lets of the whole expression, of each loop and of each stencil that is being written.
    lets: FxHashMap<Owner, Vec<Let>>,
    /// How many stencils are being written; each is an argument of the one before.
    depth: usize,
    states: FxHashMap<LoopId, Term>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Owner {
    Expression,
    /// The stencil at this depth.
    Stencil(usize),
    Loop(LoopId),
}

struct Let {
    level: usize,
    variable: Var,
    value: Term,
}

/// A stencil's parameters so far, each with the field to pass.
#[derive(Default)]
struct Stencil {
    parameters: IndexMap<(Source, Route), (Var, Term), FxBuildHasher>,
}

/// The changes of dimension in a path. An iterator's type allows it only one such route.
type Route = Vec<(Option<DimId>, DimId)>;

/// What a stencil has an iterator over.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Source {
    Array(FieldId),
    Index(DimId),
    Loop(LoopId),
    Node(NodeId),
}

impl<'a> Writer<'a> {
    /// A writer for these nodes, each as often as it is listed.
    pub(super) fn new(outer: &'a Reifier<'a>, roots: &[NodeId]) -> Self {
        let program = outer.program;
        Writer {
            outer,
            program,
            graph: &program.graph,
            bindings: sharing::bindings(&program.graph, roots),
            bound: FxHashMap::default(),
            lets: FxHashMap::default(),
            depth: 0,
            states: FxHashMap::default(),
        }
    }

    pub(super) fn finish(mut self, body: Term) -> Term {
        self.under_lets(Owner::Expression, body)
    }

    /// A node as a field; a scalar is one too.
    pub(super) fn field(&mut self, node: NodeId) -> Term {
        self.shared(Item::Node(node), |this| match this.graph[node] {
            _ if this.graph.facts(node).scalar => this.operation(node, &mut Stencil::default()),
            Node::Read(field, None) => this.outer.array(field),
            Node::Index(dim) => this.source(Source::Index(dim)),
            Node::Result(id, member) => {
                let result = this.source(Source::Loop(id));
                this.member(id, member, result)
            }
            Node::Concat(region, a, b) if is_concat_where(this.graph, node) => call(
                Builtin::ConcatWhere,
                [this.region(region, true), this.field(a), this.field(b)],
            ),
            _ => this.field_operator(|this, stencil| this.operation(node, stencil)),
        })
    }

    /// The field of the lists of these nodes.
    pub(super) fn sparse_field(&mut self, slots: impl Iterator<Item = NodeId>) -> Term {
        self.field_operator(|this, stencil| {
            call(Builtin::MakeList, slots.map(|slot| this.value(slot, stencil)))
        })
    }

    pub(super) fn domain(&mut self, ranges: &[Range]) -> Term {
        let range = |&Range { dim, start, stop }: &Range| {
            build::range(&self.program[dim].name, self.bound(start), self.bound(stop))
        };
        build::domain(ranges.iter().map(range))
    }

    /// An `int64` where any integer will do, without its conversion.
    pub(super) fn bound(&mut self, node: NodeId) -> Term {
        match self.graph[node] {
            Node::Const(Scalar::Int64(value)) if let Ok(value) = i32::try_from(value) => {
                value.into()
            }
            Node::FieldBound(field, dim, end) => self.field_bound(field, dim, end),
            Node::Cast(_, narrow)
                if self.graph.dtype(narrow) == Dtype::Int32
                    && !self.bindings.contains_key(&Item::Node(node)) =>
            {
                self.field(narrow)
            }
            _ => self.field(node),
        }
    }

    fn field_operator(&mut self, body: impl FnOnce(&mut Self, &mut Stencil) -> Term) -> Term {
        let (parameters, body, fields) = self.stencil(body);
        build::as_fieldop(build::function(parameters, body), fields)
    }

    /// The parameters, the body and the arguments of a new stencil.
    fn stencil(
        &mut self,
        body: impl FnOnce(&mut Self, &mut Stencil) -> Term,
    ) -> (Vec<Var>, Term, Vec<Term>) {
        let mut stencil = Stencil::default();
        self.depth += 1;
        let body = body(self, &mut stencil);
        let body = self.under_lets(Owner::Stencil(self.depth), body);
        self.depth -= 1;
        let (parameters, fields) = stencil.parameters.into_values().unzip();
        (parameters, body, fields)
    }

    /// A node's value where the stencil stands.
    fn value(&mut self, node: NodeId, stencil: &mut Stencil) -> Term {
        let (facts, item) = (self.graph.facts(node), Item::Node(node));
        let local = self.bindings.get(&item).map(|binding| binding.local);
        if facts.scalar || !facts.open.is_empty() || local == Some(true) {
            self.shared(item, |this| this.operation(node, stencil))
        } else if local.is_some() || is_concat_where(self.graph, node) {
            build::deref(self.iterator(Source::Node(node), stencil))
        } else {
            deep(|| self.operation(node, stencil))
        }
    }

    fn operation(&mut self, node: NodeId, stencil: &mut Stencil) -> Term {
        self.unplaced(node, stencil).or_at(self.graph.origin(node).span)
    }

    fn unplaced(&mut self, node: NodeId, stencil: &mut Stencil) -> Term {
        let graph = self.graph;
        match graph[node] {
            Node::Const(value) => value.into(),
            Node::Parameter(argument) => self.outer.arguments[argument].clone(),
            Node::Counter(counter) => self.outer.counters[&counter].clone(),
            Node::FieldBound(field, dim, end) => {
                build::cast(self.field_bound(field, dim, end), Dtype::Int64)
            }
            // ITIR cannot ask for a table's rows, so a range must allow for any row to be absent.
            Node::TableBound(..) => Scalar::Int64(0).into(),
            Node::Reach { table, start, stop, end, .. } => {
                let operands =
                    [build::offset(&graph[table].name), self.bound(start), self.bound(stop)];
                build::cast(call(Builtin::NeighborRange, operands).get(end as usize), Dtype::Int64)
            }
            Node::Below(dim, bound) => {
                let index = build::deref(self.iterator(Source::Index(dim), stencil));
                build::cast(index, Dtype::Int64).lt(self.field(bound))
            }
            Node::Unary(op, a) => call(op, [self.value(a, stencil)]),
            // A literal can take its type from the other operand.
            Node::Binary(op, a, b) => call(
                op,
                [(a, b), (b, a)].map(|(operand, other)| {
                    let is_implied = op != BinaryOp::Power && graph.as_const(other).is_none();
                    let constant = graph.as_const(operand).filter(|_| is_implied);
                    let bare = constant.and_then(|value| Literal::bare(&value.to_string()));
                    bare.map_or_else(|| self.value(operand, stencil), Term::from)
                }),
            ),
            Node::Cast(Dtype::Int32, a) if matches!(graph[a], Node::FieldBound(..)) => {
                self.bound(a)
            }
            Node::Cast(dtype, a) => build::cast(self.value(a, stencil), dtype),
            // A per-point constant stays per-point.
            Node::Select(constant, a, b) if graph.as_const(constant).is_some() => {
                let iterator = self.iterator(Source::Node(constant), stencil);
                build::if_(call(Builtin::CanDeref, [iterator]), self.field(a), self.field(b))
            }
            Node::Select(condition, a, b) | Node::Concat(condition, a, b) => {
                call(Builtin::If, [condition, a, b].map(|a| self.value(a, stencil)))
            }
            Node::State(id, member) => self.member(id, member, self.states[&id].clone()),
            Node::Result(id, member) if !graph.facts(node).open.is_empty() => {
                let result = self.shared(Item::Loop(id), |this| this.while_loop(id, stencil));
                self.member(id, member, result)
            }
            Node::Array(op, array, ref operands) => self.array(op, array, operands, stencil),
            Node::BadStore(_) => self.bad_store(stencil),
            Node::At(of, ref path) => self.read(of, path, stencil),
            Node::Index(_) | Node::Read(..) | Node::HasNeighbor(..) | Node::Result(..) => {
                self.read(node, &[], stencil)
            }
        }
    }

    /// A node's value where `path` leads.
    fn read(&mut self, of: NodeId, path: &[Step], stencil: &mut Stencil) -> Term {
        let (source, last) = match self.graph[of] {
            Node::Index(dim) => (Source::Index(dim), None),
            Node::Read(field, _) => (Source::Array(field), None),
            Node::Result(id, _) => (Source::Loop(id), None),
            Node::HasNeighbor(table, slot) => {
                (Source::Index(self.graph[table].target), Some(Step::Neighbor { table, slot }))
            }
            _ => (Source::Node(of), None),
        };
        let steps = path.iter().chain(&last).copied();
        let route = steps.clone().map(|step| self.graph.ends(step));
        let route = route.filter(|&(from, to)| from != Some(to)).collect();
        let mut iterator = self.routed_iterator(source, route, stencil);
        let offsets: Vec<_> = steps.flat_map(|step| self.step(step, stencil)).collect();
        if !offsets.is_empty() {
            iterator = call(Builtin::Shift, offsets).call([iterator]);
        }
        match self.graph[of] {
            Node::HasNeighbor(..) => call(Builtin::CanDeref, [iterator]),
            Node::Read(_, Some(slot)) => {
                call(Builtin::ListGet, [(slot as i32).into(), build::deref(iterator)])
            }
            Node::Result(id, member) => self.member(id, member, build::deref(iterator)),
            _ => build::deref(iterator),
        }
    }

    fn step(&mut self, step: Step, stencil: &mut Stencil) -> [Term; 2] {
        match step {
            Step::Move { from, to, by } => [
                self.translation(from, to),
                match by {
                    Distance::Static(by) => build::offset_index(by),
                    Distance::Dynamic(by) => self.value(by, stencil),
                },
            ],
            Step::Jump { to, index } => {
                [build::axis(&self.program[to].name), self.value(index, stencil)]
            }
            Step::Neighbor { table, slot } => {
                [build::offset(&self.graph[table].name), build::offset_index(slot as i32)]
            }
        }
    }

    fn iterator(&mut self, source: Source, stencil: &mut Stencil) -> Term {
        self.routed_iterator(source, Route::new(), stencil)
    }

    fn routed_iterator(&mut self, source: Source, route: Route, stencil: &mut Stencil) -> Term {
        let (variable, _) = stencil.parameters.entry((source, route)).or_insert_with(|| {
            let name = match source {
                Source::Array(field) => self.program[field].name.clone(),
                Source::Index(dim) => self.program[dim].name.to_lowercase().into(),
                Source::Loop(id) => self.name(Item::Loop(id)),
                Source::Node(node) => self.name(Item::Node(node)),
            };
            (Var::new(&name), self.source(source))
        });
        Term::from(&*variable)
    }

    fn source(&mut self, source: Source) -> Term {
        match source {
            Source::Array(field) => self.outer.array(field),
            Source::Index(dim) => call(Builtin::Index, [self.axis(dim)]),
            Source::Node(node) => self.field(node),
            Source::Loop(id) => self.shared(Item::Loop(id), |this| match this.graph[id].kind {
                LoopKind::Scan { axis, forward, column } => this.scan(
                    id,
                    forward,
                    column.map(|(start, stop)| Range { dim: axis, start, stop }),
                ),
                LoopKind::While { .. } => {
                    this.field_operator(|this, stencil| this.while_loop(id, stencil))
                }
            }),
        }
    }

    /// What `write` makes of an item; or if it is shared, a name that is bound to that once.
    fn shared(&mut self, item: Item, write: impl FnOnce(&mut Self) -> Term) -> Term {
        if let Some(known) = self.bound.get(&item) {
            return known.clone();
        }
        let span = self.graph.origin(self.representative(item)).span;
        let value = deep(|| write(self)).or_at(span);
        let Some(&Binding { level, local }) = self.bindings.get(&item) else { return value };
        let variable = Var::new(&self.name(item)).at(span);
        let reference = Term::from(&variable);
        // An inner loop is opened after those around it, so it has the highest id.
        let owner = match self.graph.facts(self.representative(item)).open.last() {
            Some(&innermost) => Owner::Loop(innermost),
            None if local => Owner::Stencil(self.depth),
            None => Owner::Expression,
        };
        self.lets.entry(owner).or_default().push(Let { level, variable, value });
        self.bound.insert(item, reference.clone());
        reference
    }

    /// Lets of one level share a lambda, so that only a deep graph gives a deep tree.
    fn under_lets(&mut self, owner: Owner, body: Term) -> Term {
        let mut lets = self.lets.remove(&owner).unwrap_or_default();
        lets.sort_by_key(|binding| binding.level);
        lets.chunk_by(|a, b| a.level == b.level).rev().fold(body, |body, level| {
            build::bind(level.iter().map(|binding| (&binding.variable, &binding.value)), body)
        })
    }

    fn name(&self, item: Item) -> Name {
        let fallback = match item {
            Item::Node(_) => "t",
            Item::Loop(id) if self.graph.step_limit(id).is_some() => "last",
            Item::Loop(_) => "swept",
            Item::Region(..) => return "region".into(),
        };
        self.graph.origin(self.representative(item)).label().unwrap_or(fallback).into()
    }

    fn representative(&self, item: Item) -> NodeId {
        match item {
            Item::Node(node) | Item::Region(node, _) => node,
            Item::Loop(id) => self.graph.result(id, 0),
        }
    }

    fn field_bound(&self, field: FieldId, dim: DimId, end: End) -> Term {
        call(Builtin::GetDomainRange, [self.outer.array(field), self.axis(dim)]).get(end as usize)
    }

    /// A dimension's name is a tag, unless a declared offset has that name too.
    fn translation(&self, from: DimId, to: DimId) -> Term {
        let (from, to) = (&self.program[from].name, &self.program[to].name);
        if from == to && self.outer.grid.offset(to).is_none() {
            build::offset(to)
        } else {
            build::cartesian_offset(from, to)
        }
    }

    fn axis(&self, dim: DimId) -> Term {
        build::axis(&self.program[dim].name)
    }
}
