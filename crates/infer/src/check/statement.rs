//! The rules for programs and their statements.

use itir::limits::deep;
use itir::{
    Annotation, Binding, Builtin, Dtype, Expr, ExprId, Program, Statement, StatementKind, SymbolId,
    Temporary,
};
use rustc_hash::FxHashMap;

use super::errors::Role;
use super::{Checker, Operand};
use crate::table::Ty;
use crate::types::{Con, Dim, DimSet, Need, Origin, Type, class};

/// The symbols that a statement may write to, each with its declaration if it is a temporary.
type Writable<'p> = FxHashMap<SymbolId, Option<&'p Temporary>>;

impl Checker<'_> {
    pub(super) fn program_body(&mut self, program: &Program) {
        for &symbol in &program.parameters {
            let at = Origin::Symbol(symbol);
            self.types.origin = at;
            let ty = self.declared_with(symbol, true).unwrap_or_else(|| self.types.fresh_type());
            let data = self.types.variable(class::IN_MEMORY);
            let fits = self.expect_core(Operand { ty, at }, data, Role::Symbol(symbol));
            let ty = if fits { ty } else { self.faulty() };
            self.bind(symbol, ty);
        }
        for temporary in &program.temporaries {
            let ty = self.temporary(temporary).unwrap_or_else(|| self.faulty());
            self.bind(temporary.symbol, ty);
        }
        let temporaries = program.temporaries.iter().map(|one| (one.symbol, Some(one)));
        let parameters = program.parameters.iter().map(|&symbol| (symbol, None));
        let writable = temporaries.chain(parameters).collect();
        self.statements(&program.body, &writable);
    }

    fn temporary(&mut self, temporary: &Temporary) -> Option<Type> {
        let domain = self.operand(temporary.domain);
        self.types.origin = Origin::Symbol(temporary.symbol);
        let shape =
            self.dimensions_of(domain, Con::Domain, Role::Named("the domain of a temporary"))?;
        let field = match self.types.known_dims(shape) {
            Some(dims) => self.field(dims, &temporary.element),
            None => self.element(&temporary.element, None).map(|core| Type { core, shape }),
        };
        let ty = field.unwrap_or_else(|why| self.error_here("E0215", why));
        let (data, at) = (self.types.variable(class::IN_MEMORY), self.types.origin);
        let fits = self.is_faulty(ty)
            || self.expect_core(Operand { ty, at }, data, Role::Symbol(temporary.symbol));
        fits.then_some(ty)
    }

    fn statements(&mut self, statements: &[Statement], writable: &Writable<'_>) {
        for statement in statements {
            match &statement.kind {
                StatementKind::SetAt { target, domain, value } => {
                    self.set_at([*target, *domain, *value], writable);
                }
                StatementKind::If { condition, then, otherwise } => {
                    self.control(*condition, itir::Class::Bool, "the condition of an `if`");
                    deep(|| [then, otherwise].map(|branch| self.statements(branch, writable)));
                }
                StatementKind::For { counter, start, stop, body, .. } => {
                    for bound in [start, stop] {
                        self.control(*bound, itir::Class::Integer, "the bound of a `for`");
                    }
                    self.types.origin = Origin::Symbol(*counter);
                    let index = self.types.dtype(Dtype::Int32);
                    let ty = self.types.uniform(index);
                    self.expect_declared(*counter, Operand { ty, at: Origin::Symbol(*counter) });
                    self.bind(*counter, ty);
                    deep(|| self.statements(body, writable));
                }
                StatementKind::While { running, limit, body } => {
                    self.running(*running, writable);
                    self.control(*limit, itir::Class::Integer, "the limit of a `while`");
                    deep(|| self.statements(body, writable));
                }
                _ => {
                    self.error_here("E0220", "this kind of statement has no type");
                }
            }
        }
    }

    /// What a `while` statement tests.
    fn running(&mut self, id: ExprId, writable: &Writable<'_>) {
        self.operand(id);
        let temporary = match self.resolution.binding(id) {
            Some(Binding::Symbol(symbol)) => writable.get(&symbol).copied().flatten(),
            _ => None,
        };
        if temporary.is_none_or(|one| one.element != Annotation::Scalar(Dtype::Bool)) {
            let message = "a `while` statement tests a temporary whose dtype is bool";
            self.error(Origin::Expr(id), "E0216", message);
        }
    }

    /// A scalar that steers the statements.
    fn control(&mut self, id: ExprId, class: itir::Class, role: &'static str) {
        let operand = self.operand(id);
        self.types.origin = operand.at;
        let expected = Type { core: self.scalar(class), shape: self.types.constant(Con::Scalar) };
        self.expect(operand, expected, Role::Named(role));
    }

    fn set_at(&mut self, operands: [ExprId; 3], writable: &Writable<'_>) {
        let scope = self.enter();
        let [target, domain, value] = operands.map(|id| self.operand(id));
        self.poll(scope);
        self.types.origin = target.at;
        if let Some(part) = self.unwritable(operands[0], writable) {
            let message = "only a parameter, a temporary or a tuple of them can be written to";
            self.error(Origin::Expr(part), "E0216", message);
        } else if !self.is_faulty(target.ty) {
            let fits = self.expect_core(value, target.ty.core, Role::Named("the value to write"));
            let value = if fits { value } else { Operand { ty: self.faulty(), ..value } };
            self.write(target, domain, value);
        }
    }

    /// A part of `target` that does not stand for memory.
    fn unwritable(&self, target: ExprId, writable: &Writable<'_>) -> Option<ExprId> {
        let mut parts = vec![target];
        while let Some(part) = parts.pop() {
            match (&self.module[part], self.resolution.binding(part)) {
                (Expr::Ref(_), Some(Binding::Symbol(symbol))) if writable.contains_key(&symbol) => {
                }
                (Expr::Ref(_), None) => {}
                (Expr::Call(callee, operands), _) => match self.builtin(*callee) {
                    Some(Builtin::MakeTuple) => parts.extend(operands),
                    Some(Builtin::TupleGet) => parts.extend(operands.get(1)),
                    _ => return Some(part),
                },
                _ => return Some(part),
            }
        }
        None
    }

    /// Gives each member of a tuple of domains to its target.
    fn write(&mut self, target: Operand, domain: Operand, value: Operand) {
        let role = Role::Named("the domain of a statement");
        let core = self.types.get(domain.ty.core);
        self.types.origin = domain.at;
        if core.con() != Some(Con::Tuple) {
            if let Some(dims) = self.dimensions_of(domain, Con::Domain, role) {
                self.write_fields(target, (dims, domain.at), value);
            }
            return;
        }
        let domains = self.types.tuple_members(core.args[0], domain.ty.shape);
        let row: Vec<Ty> = domains.iter().map(|_| self.types.fresh()).collect();
        let row = self.types.row(&row, Ty::EMPTY);
        let tuple = self.types.unary(Con::Tuple, row);
        if !self.types.step()
            || !self.expect_core(target, tuple, Role::Named("the target of a tuple of domains"))
        {
            return;
        }
        let [targets, values] =
            [target, value].map(|tuple| self.types.tuple_members(row, tuple.ty.shape));
        for (index, &ty) in domains.iter().enumerate() {
            let (target, value) =
                (Operand { ty: targets[index], ..target }, Operand { ty: values[index], ..value });
            deep(|| self.write(target, Operand { ty, ..domain }, value));
        }
    }

    /// Checks the dimensions of each field of a target. One without a declared type gets the domain's.
    fn write_fields(&mut self, target: Operand, domain: (Ty, Origin), value: Operand) {
        let shape = self.types.get(target.ty.shape);
        match shape.con() {
            Some(Con::End) => return,
            Some(Con::Members) if self.types.step() => {
                let parts = self.types.split(value.ty.shape);
                for (target_shape, shape) in std::iter::zip(shape.args, parts) {
                    let target =
                        Operand { ty: Type { shape: target_shape, ..target.ty }, ..target };
                    let value = Operand { ty: Type { shape, ..value.ty }, ..value };
                    deep(|| self.write_fields(target, domain, value));
                }
                return;
            }
            _ if shape.is_size() => {
                self.error(
                    target.at,
                    "E0216",
                    "a scalar cannot be written to: the target must be a field",
                );
                return;
            }
            _ => {}
        }
        let (local, (stated, at)) = (self.types.theory.local, domain);
        let stated = match self.types.known_dims(stated) {
            Some(dims) if dims & local != DimSet::EMPTY => self.types.dims(dims & !local),
            _ => stated,
        };
        if shape.class().is_some() {
            self.expect_terms(shape.ty, stated, at, Role::Named("this domain"));
        } else if self.require(Need::DomainInTarget, stated, shape.ty, at) {
            self.require(Need::TargetInDomain, shape.ty, stated, at);
        }
        let allowed = match self.types.known_dims(shape.ty) {
            Some(dims) if dims.contains(self.column) => {
                let origin = self.types.get(shape.ty).origin;
                self.types.with_origin(origin, |types| types.dims(dims | Dim::COLUMN.into()))
            }
            _ => shape.ty,
        };
        self.require(Need::Value, value.ty.shape, allowed, value.at);
    }
}
