//! Writes the values of one statement as stencil functions, applied to the fields that they read.
//!
//! A field gets a stencil function of its own if it is the value of a variable, is shared, or is
//! read at an offset. A value that depends on the state of a loop is instead written inside that
//! loop's lambda.

use indexmap::IndexMap;
use itir::build::{self, Term, Var};
use itir::limits::deep;
use itir::{BinaryOp, Builtin, Name, Scalar, Span, UnaryOp};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Emitter, Names, anchored, dimension_name, offset_from, packed};
use crate::Axis;
use crate::demand::fields::Demand;
use crate::fields::{Dimension, Field, FieldId, Fields, LoopId, LoopKind};
use crate::program::Store;

/// A shared value without a name is repeated at each use if it has at most this many nodes.
const REPEATED_PARTS: u32 = 5;

pub(super) struct Stencils<'a, 'e> {
    emitter: &'a mut Emitter<'e>,
    fields: &'e Fields,
    demand: Demand<'e>,
    shared: FxHashSet<FieldId>,
    /// The fields of the statement.
    outer: Lets,
    /// The function being written.
    function: Function,
}

/// Bindings, each after those that it uses.
#[derive(Default)]
struct Lets {
    bindings: Vec<(Var, Term)>,
    known: FxHashMap<Subject, Term>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Subject {
    Field(Field),
    /// All members of a loop's result.
    Loop(LoopId),
}

#[derive(Default)]
struct Function {
    /// Its iterators, with the fields that they go over. An iterator's type names the dimensions
    /// along which it is shifted to absolute indices, so a field has one iterator for each such set
    /// of dimensions.
    parameters: IndexMap<(Field, Vec<Dimension>), (Var, Term)>,
    names: Names,
    /// The lambdas of the open loops, each with the loop's nesting and its state.
    scopes: Vec<(u32, Term, Lets)>,
}

impl Lets {
    fn bind(&mut self, subject: Subject, variable: Var, value: Term) -> Term {
        let reference = Term::from(&variable);
        self.bindings.push((variable, value));
        self.known.insert(subject, reference.clone());
        reference
    }

    fn around(self, body: Term) -> Term {
        self.bindings.into_iter().rev().fold(body, |body, binding| build::bind([binding], body))
    }
}

impl<'e> Stencils<'_, 'e> {
    pub(super) fn values(emitter: &mut Emitter<'e>, stores: &[Store]) -> Term {
        let (fields, demand) = (emitter.fields, Demand::of(emitter.fields, stores));
        let (shared, outer, function) =
            (demand.shared(stores), Lets::default(), Function::default());
        let mut stencils = Stencils { emitter, fields, demand, shared, outer, function };
        let values = packed(stores.iter().map(|store| stencils.field(store.value)));
        stencils.outer.around(values)
    }

    fn origin(&self, id: FieldId) -> (Name, Option<Span>) {
        let name = match self.fields[id] {
            Field::Memory(memory) => self.emitter.memory(memory).0.clone(),
            Field::Position(axis) => axis.name().to_lowercase().into(),
            Field::DataIndex(_) => "d".into(),
            Field::Size(axis) => ["nx", "ny", "nz"][axis as usize].into(),
            _ => {
                return self
                    .fields
                    .facts(id)
                    .origin
                    .clone()
                    .unwrap_or((Name::new_static("part"), None));
            }
        };
        (name, None)
    }

    /// A field that depends on no loop's state.
    fn field(&mut self, id: FieldId) -> Term {
        let (fields, id) = (self.fields, self.demand.simplified(id));
        let subject = match fields[id] {
            Field::Result(id, _) => Subject::Loop(id),
            ref other => Subject::Field(other.clone()),
        };
        let whole = match fields[id] {
            _ if let Some(known) = self.outer.known.get(&subject) => known.clone(),
            Field::Const(_) | Field::Size(_) | Field::Plane | Field::ArrayEnd(..) => {
                self.emitter.scalar(id)
            }
            Field::Memory(memory) => self.emitter.memory(memory).1.clone(),
            Field::Position(axis) => index(axis),
            Field::DataIndex(dimension) => build::call(
                Builtin::Index,
                [build::axis(&dimension_name(Dimension::Data(dimension)))],
            ),
            _ => {
                let (name, span) = self.origin(id);
                let value = deep(|| self.definition(id, &name)).at(span);
                let variable = self.emitter.names.fresh(&format!("{name}_")).at(span);
                self.outer.bind(subject, variable, value)
            }
        };
        self.member(whole, id)
    }

    /// If `id` is a member of a loop's state or result, selects it from the tuple `whole`.
    /// Otherwise returns `whole`.
    fn member(&self, whole: Term, id: FieldId) -> Term {
        let (Field::State(id, member) | Field::Result(id, member)) = self.fields[id] else {
            return whole;
        };
        match self.demand.members(id) {
            [_] => whole,
            members => whole.get(members.partition_point(|&other| other < member)),
        }
    }

    fn definition(&mut self, id: FieldId, name: &str) -> Term {
        let fields = self.fields;
        if let Field::Select(condition, a, b) = fields[id]
            && fields.facts(condition).is_region
        {
            let region = self.region(id, condition, true, &mut |this, axis, anchor| {
                (build::axis(axis.name()), anchor.map(|anchor| this.leaf(&anchor)))
            });
            return build::call(Builtin::ConcatWhere, [region, self.field(a), self.field(b)]);
        }
        let caller = std::mem::take(&mut self.function);
        let scan = match fields[id] {
            Field::Result(id, _)
                if let LoopKind::Scan { forward, start, stop, .. } = fields[id].kind =>
            {
                Some((id, forward, start, stop))
            }
            _ => None,
        };
        let (state, body) = match scan {
            Some((id, ..)) => {
                let (state, body) = self.lambda(id, |this| this.state(id, |member| member.1));
                // A scan needs at least one iterator to move along the column.
                if self.function.parameters.is_empty() {
                    _ = self
                        .parameter((Field::Position(Axis::K), Vec::new()), "k", |_| index(Axis::K));
                }
                (Some(state), body)
            }
            None => (None, self.compute(id)),
        };
        let Function { parameters, .. } = std::mem::replace(&mut self.function, caller);
        let (parameters, inputs): (Vec<Var>, Vec<Term>) = parameters.into_values().unzip();
        if inputs.is_empty() {
            return body;
        }
        let span = self.origin(id).1;
        let variable = self.emitter.names.fresh(name).at(span);
        let stencil = build::function(state.into_iter().chain(parameters), body).at(span);
        let stencil = self.emitter.builder.define(variable, stencil);
        let Some((id, forward, start, stop)) = scan else {
            return build::as_fieldop(stencil, inputs);
        };
        let first =
            Vec::from_iter(self.demand.members(id).iter().map(|&it| fields[id].members[it].0));
        let init = packed(first.iter().map(|&first| self.field(first)));
        let column = self.emitter.domain(&vec![(Axis::K, start, stop)], &[]);
        let scan = build::scan(stencil, forward, init);
        let result = build::call(Builtin::AsFieldop, [scan, column.clone()]).call(inputs);
        // A later scan tests its intervals point by point, so lowering cannot prove that its reads
        // of this one stay inside the column. Padding with zeros makes every read valid, so that it
        // needs no check at run time.
        let zero = |first: &FieldId| Term::from(Scalar::zero(fields.facts(*first).dtype));
        let padded =
            |result, zeros| build::call(Builtin::ConcatWhere, [column.clone(), result, zeros]);
        let is_array = |first: &FieldId| matches!(fields[*first], Field::Array(..));
        match &first[..] {
            _ if !first.iter().any(is_array) => padded(result, packed(first.iter().map(zero))),
            [_] => result,
            _ => build::let_("swept", result, |result| {
                build::tuple(first.iter().enumerate().map(|(member, first)| {
                    match is_array(first) {
                        true => result.get(member),
                        false => padded(result.get(member), zero(first)),
                    }
                }))
            }),
        }
    }

    /// A size or the current plane.
    fn leaf(&self, anchor: &Field) -> Term {
        match anchor {
            Field::Size(axis) => self.emitter.sizes[*axis as usize].clone(),
            _ => Term::from(&self.emitter.plane),
        }
    }

    /// The function's iterator over a field.
    fn parameter(
        &mut self,
        key: (Field, Vec<Dimension>),
        name: &str,
        field: impl FnOnce(&mut Self) -> Term,
    ) -> Term {
        if !self.function.parameters.contains_key(&key) {
            let (field, variable) = (field(self), self.function.names.fresh(name));
            self.function.parameters.insert(key.clone(), (variable, field));
        }
        Term::from(&self.function.parameters[&key].0)
    }

    /// An iterator over a field, shifted to these absolute indices and then by the field's offset.
    fn iterator(&mut self, id: FieldId, jumps: &[(Dimension, FieldId)]) -> Term {
        let (of, offset) = match self.fields[self.demand.simplified(id)] {
            Field::Shift(of, offset) => (self.demand.simplified(of), offset),
            _ => (self.demand.simplified(id), [0; 3]),
        };
        let key = (self.fields[of].clone(), jumps.iter().map(|jump| jump.0).collect());
        let iterator = self.parameter(key, &self.origin(of).0, |this| this.field(of));
        let jumps =
            jumps.iter().map(|&(it, index)| (build::axis(&dimension_name(it)), self.point(index)));
        let moves = Axis::ALL.into_iter().zip(offset).filter(|&(_, by)| by != 0);
        let moves = moves.map(|(axis, by)| (build::offset(axis.name()), build::offset_index(by)));
        let steps: Vec<Term> = jumps.chain(moves).flat_map(<[Term; 2]>::from).collect();
        if steps.is_empty() {
            iterator
        } else {
            build::call(Builtin::Shift, steps).call([iterator])
        }
    }

    /// The value of a field where the function's iterators stand.
    fn point(&mut self, id: FieldId) -> Term {
        let (fields, id) = (self.fields, self.demand.simplified(id));
        let facts = fields.facts(id);
        let is_named = facts.is_variable
            || self.shared.contains(&id) && facts.parts > REPEATED_PARTS
            || matches!(fields[id], Field::Result(..))
            || matches!(fields[id], Field::Update(..)) && facts.innermost().is_some();
        match (&fields[id], facts.innermost()) {
            (Field::Const(value), _) => (*value).into(),
            (Field::Fault(..), _) => self.compute(id),
            (Field::Array(..) | Field::Update(..), None) => deep(|| self.compute(id)),
            (Field::State(..), Some(nesting)) => {
                let state = self.function.scopes[self.scope(nesting)].1.clone();
                self.member(state, id)
            }
            (_, Some(nesting)) if is_named => {
                let whole = self.local(id, nesting);
                self.member(whole, id)
            }
            (_, Some(_)) => deep(|| self.compute(id)).or_at(self.origin(id).1),
            (&Field::Select(condition, ..), None) if fields.facts(condition).is_region => {
                build::deref(self.iterator(id, &[]))
            }
            (
                Field::Unary(..)
                | Field::Binary(..)
                | Field::Cast(..)
                | Field::Select(..)
                | Field::Jump(..)
                | Field::Element(..)
                | Field::Below(..),
                None,
            ) if !is_named || facts.is_region => deep(|| self.compute(id)).or_at(self.origin(id).1),
            _ => build::deref(self.iterator(id, &[])),
        }
    }

    fn scope(&self, nesting: u32) -> usize {
        self.function
            .scopes
            .iter()
            .rposition(|scope| scope.0 == nesting)
            .expect("a state is used inside its loop")
    }

    /// A value that is bound in the lambda of the innermost loop that it depends on.
    fn local(&mut self, id: FieldId, nesting: u32) -> Term {
        let subject = match self.fields[id] {
            Field::Result(id, _) => Subject::Loop(id),
            ref other => Subject::Field(other.clone()),
        };
        let scope = self.scope(nesting);
        if let Some(known) = self.function.scopes[scope].2.known.get(&subject) {
            return known.clone();
        }
        let (name, span) = self.origin(id);
        let inner = self.function.scopes.split_off(scope + 1);
        let value = deep(|| self.compute(id)).at(span);
        self.function.scopes.extend(inner);
        let variable = self.function.names.fresh(&name).at(span);
        self.function.scopes[scope].2.bind(subject, variable, value)
    }

    /// The term that computes a field from its operands. For a loop's result, that is the whole
    /// `while`.
    fn compute(&mut self, id: FieldId) -> Term {
        let fields = self.fields;
        let comparison = &mut |this: &mut Self, axis, anchor: Option<Field>| {
            let position = this.parameter(
                (Field::Position(axis), Vec::new()),
                &axis.name().to_lowercase(),
                |_| index(axis),
            );
            let anchor = anchor.map(|anchor| {
                this.parameter((anchor.clone(), Vec::new()), "bound", |this| this.leaf(&anchor))
            });
            (build::deref(position), anchor.map(build::deref))
        };
        match fields[id] {
            _ if fields.facts(id).is_region => self.region(id, id, true, comparison),
            Field::Unary(op, a) => build::call(op, [self.point(a)]),
            Field::Binary(op, a, b) => build::call(op, [self.point(a), self.point(b)]),
            Field::IntegerPower(a, b, span) => self.integer_power(a, b, span),
            Field::Cast(dtype, a) => build::cast(self.point(a), dtype),
            Field::Fault(builtin, ref name, dtype) => {
                let variable = Var::new(name);
                let fault = build::call(builtin, [Term::from(&variable)]);
                build::bind([(variable, Term::from(Scalar::zero(dtype)))], fault)
            }
            Field::Select(condition, a, b) if fields.facts(condition).is_region => build::if_(
                self.region(id, condition, true, comparison),
                self.point(a),
                self.point(b),
            ),
            Field::Select(condition, a, b) => {
                build::if_(self.point(condition), self.point(a), self.point(b))
            }
            Field::Array(of, ref sides, _) => {
                let of = self.demand.simplified(of);
                let key = (fields[of].clone(), sides.iter().map(|side| side.0).collect());
                let iterator = self.parameter(key, &self.origin(of).0, |this| this.field(of));
                let ranges = sides.iter().map(|&(dimension, start, stop)| {
                    build::range(&dimension_name(dimension), self.point(start), self.point(stop))
                });
                build::call(Builtin::Array, [iterator].into_iter().chain(ranges))
            }
            Field::Element(..) => build::call(
                Builtin::Element,
                fields.operands(id).into_iter().map(|it| self.point(it)),
            ),
            Field::Update([array, condition, value], ref indices) => {
                let operands = [&[array], &indices[..], &[value]].concat();
                let updated =
                    build::call(Builtin::Update, operands.into_iter().map(|it| self.point(it)));
                let updated = updated.at(self.origin(id).1);
                match fields[condition] {
                    Field::Const(Scalar::Bool(true)) => updated,
                    _ => build::if_(self.point(condition), updated, self.point(array)),
                }
            }
            Field::Jump(of, ref indices, _) => build::deref(self.iterator(of, indices)),
            Field::Result(id, _) if let LoopKind::While { condition, limit } = fields[id].kind => {
                let (limit, init) = (self.point(limit), self.state(id, |member| member.0));
                let (state, condition) = self.lambda(id, |this| this.point(condition));
                let condition = build::function([state], condition).at(fields[id].span);
                let (state, step) = self.lambda(id, |this| this.state(id, |member| member.1));
                build::call(
                    Builtin::While,
                    [limit, condition, build::function([state], step), init],
                )
                .at(fields[id].span)
            }
            _ => build::deref(self.iterator(id, &[])),
        }
    }

    /// A power that is an error where its value is a fraction.
    ///
    /// The limit of a `while_` is the one error that a program can state for every mode. So the
    /// exponent goes through a loop that may take no step, and that would take one if the exponent
    /// is negative and the base is neither 1 nor -1.
    fn integer_power(&mut self, a: FieldId, b: FieldId, span: Option<Span>) -> Term {
        let [base, tested, kept] =
            ["base", "exponent", "exponent"].map(|name| self.function.names.fresh(name));
        let zero = Scalar::zero(self.fields.facts(b).dtype);
        let one = Scalar::from_bits(self.fields.facts(a).dtype, 1);
        let size = build::call(UnaryOp::Abs, [Term::from(&base)]);
        let is_fraction = build::call(
            BinaryOp::And,
            [
                Term::from(&tested).lt(Term::from(zero)),
                build::call(BinaryOp::NotEq, [size, one.into()]),
            ],
        );
        let condition = build::function([tested], is_fraction).at(span);
        let step = build::function([kept.clone()], Term::from(&kept));
        let limit = Term::from(Scalar::Int32(0));
        let exponent =
            build::call(Builtin::While, [limit, condition, step, self.point(b)]).at(span);
        let power = build::call(BinaryOp::Power, [Term::from(&base), exponent]);
        build::bind([(base, self.point(a))], power)
    }

    /// The parameter and the body of a lambda over a loop's state.
    fn lambda(&mut self, id: LoopId, body: impl FnOnce(&mut Self) -> Term) -> (Var, Term) {
        let state = self.function.names.fresh("state");
        self.function.scopes.push((self.fields[id].nesting, Term::from(&state), Lets::default()));
        let body = body(self);
        let (_, _, lets) = self.function.scopes.pop().expect("it was pushed above");
        (state, lets.around(body))
    }

    /// The initial or the next values of a loop's members, as `which` selects.
    fn state(&mut self, id: LoopId, which: fn((FieldId, FieldId)) -> FieldId) -> Term {
        let members = self.demand.members(id).to_vec();
        packed(members.into_iter().map(|member| self.point(which(self.fields[id].members[member]))))
    }

    /// The term for a region, or unless `inside` for its complement. Tests that have one value
    /// wherever `user` is read are left out. `sides` gives the terms for the index along an axis
    /// and for the scalar that a limit counts from.
    fn region(
        &mut self,
        user: FieldId,
        region: FieldId,
        inside: bool,
        sides: &mut impl FnMut(&mut Self, Axis, Option<Field>) -> (Term, Option<Term>),
    ) -> Term {
        deep(|| match self.fields[region] {
            Field::Below(axis, limit) => {
                let (anchor, offset) = anchored(axis, limit);
                let (index, anchor) = sides(self, axis, anchor);
                let limit = offset_from(anchor, offset);
                if inside { index.lt(limit) } else { index.ge(limit) }
            }
            Field::Unary(UnaryOp::Not, rest) => self.region(user, rest, !inside, sides),
            Field::Binary(op, a, b) => {
                let is_neutral =
                    |part| self.demand.decides(user, part) == Some(op == BinaryOp::And);
                match (is_neutral(a), is_neutral(b)) {
                    (true, _) => self.region(user, b, inside, sides),
                    (_, true) => self.region(user, a, inside, sides),
                    _ => {
                        let (a, b) = (
                            self.region(user, a, inside, sides),
                            self.region(user, b, inside, sides),
                        );
                        if (op == BinaryOp::And) == inside { a & b } else { a | b }
                    }
                }
            }
            ref other => unreachable!("{other:?} is no region"),
        })
    }
}

fn index(axis: Axis) -> Term {
    build::call(Builtin::Index, [build::axis(axis.name())])
}
