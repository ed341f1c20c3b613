//! Type schemes: generalising a function's type, and instantiating it at each use.
//!
//! A scheme keeps only what its users can influence. Were it to keep the constraints of its
//! body, each level of calls would double them.

use itir::ExprId;
use itir::limits::deep;
use rustc_hash::{FxHashMap, FxHashSet};

use super::errors::Role;
use super::{Bound, Checker, Constraint};
use crate::GenericId;
use crate::table::{Head, Substitution, Ty};
use crate::types::{Con, Origin, Type, class};

/// A type in which the variables of level `start` or later are generic.
#[derive(Clone, Debug)]
pub(crate) struct Scheme {
    pub(crate) start: u32,
    pub(crate) ty: Type,
    pub(crate) constraints: Vec<Ty>,
    /// The generic variables that are the dtypes of literals.
    pub(crate) generics: Vec<(GenericId, Ty)>,
}

/// The start of a stretch of inference, among the variables and the deferred constraints.
#[derive(Clone, Copy)]
pub(super) struct Scope {
    pub(super) start: u32,
    pub(super) pending: usize,
    pub(super) checks: usize,
}

impl Checker<'_> {
    pub(super) fn enter(&self) -> Scope {
        Scope { start: self.types.now(), pending: self.pending.len(), checks: self.checks.len() }
    }

    /// Generalises a definition. Unless it is a function its literals take their default dtypes,
    /// so that its type does not depend on its users.
    pub(super) fn close(&mut self, scope: Scope, ty: Type) -> usize {
        if self.types.get(ty.core).con() != Some(Con::Function) {
            self.settle(scope, &[ty.core, ty.shape]);
            for variable in self.types.variables(&[ty.core], scope.start) {
                if let Some(dtype) = variable.class().and_then(class::default_of_literal) {
                    let dtype = self.types.with_origin(variable.origin, |types| types.dtype(dtype));
                    self.expect_terms(variable.ty, dtype, variable.origin, Role::Named("this"));
                }
            }
        }
        self.generalise(scope, Some(ty))
    }

    /// A let generalises functions and offsets, and the length of a constant list. Any other
    /// value has one type.
    pub(super) fn generalise_let(&mut self, scope: Scope, mut ty: Type) -> Bound {
        let (core, shape) = (self.types.get(ty.core), self.types.get(ty.shape));
        let is_settled = self.pending.len() == scope.pending;
        if is_settled
            && shape.is_size()
            && shape.level >= scope.start
            && core.con() != Some(Con::Iterator)
        {
            ty = self.types.uniform(ty.core);
        }
        let is_generic = match core.con() {
            Some(Con::Function | Con::Offset) => true,
            Some(Con::List) if is_settled => {
                let neighbours = self.types.get(core.args[1]);
                let length = neighbours.class().map_or(neighbours.args[0], |_| neighbours.ty);
                let is_open = self.types.get(length).level >= scope.start;
                if is_open {
                    let kept = self.types.variables(&[core.args[0], ty.shape], scope.start);
                    kept.into_iter().for_each(|variable| self.types.pin(variable, scope.start));
                }
                is_open
            }
            _ => false,
        };
        if is_generic {
            Bound::Scheme(self.generalise(scope, Some(ty)))
        } else {
            Bound::Type(ty, self.stencils)
        }
    }

    /// Solves what `scope` deferred, and makes the scheme of `ty` with the constraints that remain
    /// on its variables. Those on older variables alone pass to the scope around. A program
    /// has no `ty`, and keeps all.
    pub(super) fn generalise(&mut self, scope: Scope, ty: Option<Type>) -> usize {
        let (start, is_program) = (scope.start, ty.is_none());
        let ty = ty.unwrap_or(Type { core: Ty::EMPTY, shape: Ty::EMPTY });
        self.settle(scope, &[ty.core, ty.shape]);
        let pending = self.pending.split_off(scope.pending);
        let checks = self.reduce_checks(scope);

        let mut normal = Substitution::default();
        let mut roots = vec![ty.core, ty.shape];
        roots.iter_mut().for_each(|root| *root = self.types.normalise(*root, start, &mut normal));
        let mut kept = Kept::default();
        for constraint in pending {
            let term = self.types.normalise(constraint.term, start, &mut normal);
            if self.types.variables(&[term], start).is_empty() {
                self.post(constraint);
            } else if kept.insert(self, term, start) {
                roots.push(term);
            }
        }
        let variables = self.types.variables(&roots, start);
        let reachable: FxHashSet<Ty> = variables.iter().map(|variable| variable.ty).collect();
        for constraint in checks {
            let term = self.types.normalise(constraint.term, start, &mut normal);
            let own = self.types.variables(&[term], start);
            if own.is_empty() {
                self.post(constraint);
            } else if (is_program || own.iter().any(|own| reachable.contains(&own.ty)))
                && kept.insert(self, term, start)
            {
                roots.push(term);
            }
        }

        let mut generics = Vec::new();
        for variable in variables {
            if variable.class().is_some_and(|class| class.has_mark(class::LITERAL)) {
                let id = GenericId::new(self.generics.len());
                self.generics.insert(variable.ty, id);
                generics.push((id, variable.ty));
            }
        }
        let ty = Type { core: roots[0], shape: roots[1] };
        self.schemes.push(Scheme { start, ty, constraints: roots.split_off(2), generics });
        self.schemes.len() - 1
    }

    /// A copy of a scheme's type with fresh variables, for the use at `reference`.
    pub(super) fn instantiate(&mut self, index: usize, reference: Option<ExprId>) -> Type {
        if self.note_exhaustion(self.types.origin) {
            return self.faulty();
        }
        let (scheme, types) = (&self.schemes[index], &mut self.types);
        let mut copies = Substitution::default();
        let mut note = |generic, copy| self.copies.extend(reference.map(|id| (id, generic, copy)));
        let mut copy = |ty| types.copy(ty, scheme.start, &mut copies, &mut note);
        let ty = Type { core: copy(scheme.ty.core), shape: copy(scheme.ty.shape) };
        if let Some(reference) = reference {
            self.instances
                .extend(scheme.generics.iter().map(|&(id, ty)| (reference, id, copy(ty))));
        }
        let constraints: Vec<Ty> = scheme.constraints.iter().map(|&term| copy(term)).collect();
        let site: Origin = self.types.origin;
        constraints.into_iter().for_each(|term| self.post(Constraint { term, site }));
        ty
    }
}

/// The distinct constraints of a scheme.
#[derive(Default)]
struct Kept {
    constraints: FxHashSet<Ty>,
    /// The first term that was seen of each structure.
    firsts: FxHashMap<(Head<Con>, [Ty; 2]), Ty>,
    seen: Substitution,
}

impl Kept {
    fn insert(&mut self, checker: &mut Checker, constraint: Ty, start: u32) -> bool {
        let first = self.first(checker, constraint, start);
        self.constraints.insert(first)
    }

    fn first(&mut self, checker: &mut Checker, ty: Ty, start: u32) -> Ty {
        let node = checker.types.get(ty);
        let is_constant = node.args == [Ty::EMPTY; 2];
        if node.class().is_some() || node.ty == Ty::EMPTY || (node.level < start && !is_constant) {
            return node.ty;
        }
        if let Some(&first) = self.seen.get(&node.ty) {
            return first;
        }
        let args = deep(|| node.args.map(|arg| self.first(checker, arg, start)));
        let first = *self.firsts.entry((node.head, args)).or_insert(node.ty);
        self.seen.insert(node.ty, first);
        first
    }
}
