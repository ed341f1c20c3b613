//! Constraints that must wait until more is known.
//!
//! A constraint is a term like any type, so a scheme copies it with the rest. The term's origin
//! is the node whose rule asked for it.

use itir::Builtin;
use rustc_hash::{FxHashMap, FxHashSet};

use super::errors::Role;
use super::expr::Operands;
use super::fields::{FieldOp, Read};
use super::scheme::Scope;
use super::{Checker, Operand};
use crate::table::Ty;
use crate::types::{Con, DimSet, Need, Node, Origin, Type, Visited, class};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Constraint {
    pub(crate) term: Ty,
    /// Where to report a failure: the origin, or the use of a generic function that holds it.
    pub(crate) site: Origin,
}

impl Checker<'_> {
    pub(super) fn defer(&mut self, con: Con, [a, b]: [Ty; 2], site: Origin) {
        let term = self.types.binary(con, a, b);
        self.post(Constraint { term, site });
    }

    pub(super) fn post(&mut self, constraint: Constraint) {
        match self.types.get(constraint.term).con() {
            Some(Con::Within(_)) => self.checks.push(constraint),
            _ => self.pending.push(constraint),
        }
    }

    /// The result of a call of `builtin` on a row of `operands` that is not known yet.
    pub(super) fn defer_call(&mut self, builtin: Builtin, operands: Ty) -> Type {
        let result = self.types.fresh_type();
        let packed = self.types.pack(result);
        self.defer(Con::Applied(builtin), [operands, packed], self.types.origin);
        result
    }

    /// `linked` says whether the stencil's iterators are matched with the arguments already.
    pub(super) fn defer_field_op(&mut self, op: FieldOp, linked: bool) {
        let FieldOp { stored, arguments, location, size, domain, result } = op;
        let row = self.types.row(&[stored, arguments, location, size, domain, result], Ty::EMPTY);
        self.defer(Con::FieldOp { linked }, [row, Ty::EMPTY], self.types.origin);
    }

    fn field_op(&mut self, constraint: Node) -> FieldOp {
        let parts = self.types.members(constraint.args[0]).0.try_into();
        let [stored, arguments, location, size, domain, result] =
            parts.expect("as it was deferred");
        FieldOp { stored, arguments, location, size, domain, result }
    }

    /// Requires `shape` to have only dimensions that `allowed` has. False if it is known not to.
    pub(super) fn require(&mut self, need: Need, shape: Ty, allowed: Ty, at: Origin) -> bool {
        let [found, limit] = [shape, allowed].map(|shape| {
            let node = self.types.get(shape);
            self.types.constant_dims(node)
        });
        let excess = found.zip(limit).map(|(found, limit)| found & !limit);
        if excess == Some(DimSet::EMPTY) {
            return true;
        }
        let term =
            self.types.with_origin(at, |types| types.binary(Con::Within(need), shape, allowed));
        let constraint = Constraint { term, site: at };
        match excess {
            Some(excess) => self.wrong_dimensions(constraint, excess),
            None => self.checks.push(constraint),
        }
        excess.is_none()
    }

    /// Solves the pending constraints of `scope` that can be solved.
    pub(super) fn poll(&mut self, scope: Scope) {
        while self.pending.len() > scope.pending && self.solve_each(scope, Self::solve) {}
    }

    /// As [`poll`](Self::poll), when the variables of `scope` can be reached only through `roots`
    /// from now on. The others will never be bound, which decides the field operators on them.
    pub(super) fn settle(&mut self, scope: Scope, roots: &[Ty]) {
        loop {
            self.poll(scope);
            if self.pending.len() == scope.pending {
                return;
            }
            let mut roots = roots.to_vec();
            let pending = self.pending[scope.pending..].iter().map(|constraint| constraint.term);
            let is_decisive =
                |&term: &Ty| matches!(self.types.get(term).con(), Some(Con::Applied(_)));
            roots.extend(pending.filter(is_decisive));
            let reachable = self.types.variables(&roots, scope.start);
            let reachable: FxHashSet<Ty> = reachable.iter().map(|variable| variable.ty).collect();
            let is_local = |node: Node| node.level >= scope.start && !reachable.contains(&node.ty);
            if !self.solve_each(scope, |checker, node, site| checker.decide(node, site, is_local)) {
                return;
            }
        }
    }

    /// Drops the pending constraints of `scope` that `solve` is done with; true if there was one.
    fn solve_each(
        &mut self,
        scope: Scope,
        solve: impl Fn(&mut Self, Node, Origin) -> bool,
    ) -> bool {
        let (origin, mut progress) = (self.types.origin, false);
        for constraint in self.pending.split_off(scope.pending) {
            let node = self.types.get(constraint.term);
            self.types.origin = constraint.site;
            if self.types.step() && solve(self, node, constraint.site) {
                progress = true;
            } else {
                self.pending.push(constraint);
            }
        }
        self.types.origin = origin;
        progress
    }

    fn solve(&mut self, constraint: Node, at: Origin) -> bool {
        let [a, b] = constraint.args;
        match constraint.con() {
            Some(Con::Equal) => {
                // What is still stuck is deferred anew, which is progress only if something is bound.
                let (before, bindings) = (self.pending.len(), self.types.bindings());
                self.expect_terms(a, b, at, Role::Named("this"));
                let is_stuck = self.pending.len() > before && self.types.bindings() == bindings;
                if is_stuck {
                    self.pending.truncate(before);
                }
                !is_stuck
            }
            Some(Con::Applied(builtin)) => self.solve_call(builtin, a, b, at),
            Some(Con::FieldOp { linked: false }) => {
                let op = self.field_op(constraint);
                self.link(op, at)
            }
            _ => false,
        }
    }

    fn solve_call(&mut self, builtin: Builtin, operands: Ty, result: Ty, at: Origin) -> bool {
        let (operands, None) = self.types.members(operands) else { return false };
        let operands: Operands =
            operands.iter().map(|&val| Operand { ty: self.types.unpack(val), at }).collect();
        let maps = matches!(builtin, Builtin::MapTuple | Builtin::TreeMapTuple);
        if (maps || builtin == Builtin::Broadcast)
            && !self.has_known_members(builtin, operands[1].ty.core)
        {
            return false;
        }
        if builtin == Builtin::Array && !self.has_known_axes(operands.get(1..).unwrap_or_default())
        {
            return false;
        }
        let ty = match maps {
            true => self.map_members(builtin, operands[1], &mut |_| operands[0]),
            false => self.rule(builtin, &operands),
        };
        let result = self.types.unpack(result);
        self.expect(Operand { ty, at }, result, Role::ResultOf(&Role::Builtin(builtin)));
        true
    }

    /// Matches a stencil's iterators with the arguments, once the number of either is known.
    fn link(&mut self, op: FieldOp, at: Origin) -> bool {
        let count = match [op.stored, op.arguments].map(|row| self.types.members(row)) {
            [(members, None), _] | [_, (members, None)] => members.len(),
            _ => return false,
        };
        let (mut stored, mut fields) = (Vec::new(), Vec::new());
        for _ in 0..count {
            let field = Type { core: self.types.variable(class::DATA), shape: self.types.fresh() };
            let defined = self.types.fresh();
            stored.push(self.types.binary(Con::Stored, field.core, defined));
            fields.push(field);
        }
        let (stored, result) = (self.types.row(&stored, Ty::EMPTY), self.types.fresh_type());
        let expected = self.types.function(&fields, result);
        let found = self.types.variadic(&[], op.arguments, result);
        if self.expect_terms(stored, op.stored, at, Role::Named("the stencil"))
            && self.expect(Operand { ty: expected, at }, found, Role::Named("this field operator"))
        {
            self.defer_field_op(op, true);
        }
        true
    }

    fn decide(&mut self, constraint: Node, at: Origin, is_local: impl Fn(Node) -> bool) -> bool {
        if constraint.con() != Some(Con::FieldOp { linked: true }) {
            return false;
        }
        let op = self.field_op(constraint);
        let [stored, arguments] = [op.stored, op.arguments].map(|row| self.types.members(row).0);
        let reads: Vec<Read> = std::iter::zip(stored, arguments)
            .map(|(stored, argument)| Read {
                defined: self.types.get(stored).args[1],
                shape: self.types.unpack(argument).shape,
                at,
            })
            .collect();
        let decisive: Vec<Ty> =
            reads.iter().map(|read| read.defined).chain([op.location, op.size]).collect();
        if !self.all_local(&decisive, is_local) {
            return false;
        }
        if let Some(shape) = self.trace_back(op.location, op.size, (op.domain, at), &reads) {
            self.expect_terms(
                op.result,
                shape,
                at,
                Role::ResultOf(&Role::Builtin(Builtin::AsFieldop)),
            );
        }
        true
    }

    /// Checks the dimensions that are known in the checks of `scope`, and returns what is left:
    /// at most one constraint for each need on each unknown shape.
    pub(super) fn reduce_checks(&mut self, scope: Scope) -> Vec<Constraint> {
        let mut visited = FxHashMap::<(Need, DimSet), Visited>::default();
        let (origin, mut left) = (self.types.origin, Vec::new());
        for constraint in self.checks.split_off(scope.checks) {
            let node = self.types.get(constraint.term);
            let (Some(con @ Con::Within(need)), [shape, limit]) = (node.con(), node.args) else {
                continue;
            };
            let Some(allowed) = self.types.known_dims(limit) else {
                left.push(constraint);
                continue;
            };
            let visited = visited.entry((need, allowed)).or_default();
            let spread = self.types.gather(shape, scope.start, allowed, visited);
            let excess = spread.dims.unwrap_or_default() & !allowed;
            if excess != DimSet::EMPTY {
                self.wrong_dimensions(constraint, excess);
                continue;
            }
            self.types.origin = node.origin;
            for (unknown, view) in spread.viewed {
                let shape = self.types.view(unknown, &view);
                left.push(Constraint { term: self.types.binary(con, shape, limit), ..constraint });
            }
        }
        self.types.origin = origin;
        left
    }
}
