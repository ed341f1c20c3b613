//! The rules for literals, names, lambdas, lets and calls.

use itir::limits::deep;
use itir::{Binding, Builtin, Dtype, Expr, ExprId, OffsetMeaning, SymbolId};
use smallvec::SmallVec;

use super::errors::Role;
use super::{Bound, Checker, Operand, Recorded, Site};
use crate::table::{Class, Head, Substitution, Ty};
use crate::types::{Con, Dim, Move, Origin, Type, class};

pub(super) type Operands = SmallVec<[Operand; 4]>;

impl Checker<'_> {
    pub(super) fn expr(&mut self, id: ExprId) -> Type {
        let outer = std::mem::replace(&mut self.types.origin, Origin::Expr(id));
        let ty = match &self.module[id] {
            Expr::Ref(_) => self.reference(id),
            Expr::Call(callee, arguments) => deep(|| self.call(id, *callee, arguments)),
            Expr::Lambda(parameters, body) => deep(|| self.lambda(parameters, *body)),
            constant => {
                let core = self.constant(constant);
                self.types.uniform(core)
            }
        };
        self.types.origin = outer;
        self.exprs[id.index()] = Recorded::Type(ty);
        ty
    }

    pub(super) fn operand(&mut self, id: ExprId) -> Operand {
        Operand { ty: self.expr(id), at: Origin::Expr(id) }
    }

    pub(super) fn operands(&mut self, ids: &[ExprId]) -> Operands {
        ids.iter().map(|&id| self.operand(id)).collect()
    }

    /// Types `id` where `expected` is due. A lambda gets its parameters' types first, so that an
    /// error is found where its body misuses them.
    pub(super) fn check(&mut self, id: ExprId, expected: Type, role: Role) -> bool {
        let (module, at) = (self.module, Origin::Expr(id));
        let function = self.types.get(expected.core);
        let is_function = function.con() == Some(Con::Function);
        if let (true, Expr::Lambda(parameters, body)) = (is_function, &module[id]) {
            let Some(members) = self.parameters_of(id, parameters.len(), expected, role) else {
                self.expr(id);
                return false;
            };
            self.exprs[id.index()] = Recorded::Type(expected);
            let mut fits = true;
            for (&parameter, member) in parameters.iter().zip(members) {
                let ty = self.types.unpack(member);
                fits &=
                    self.expect_declared(parameter, Operand { ty, at: Origin::Symbol(parameter) });
                self.bind(parameter, ty);
            }
            let is_stencil = matches!(role, Role::Operand(Builtin::AsFieldop, 0));
            let site = if is_stencil { self.site } else { Site::Function };
            let found = self.at_site(site, |checker| checker.operand(*body));
            let result = self.types.unpack(function.args[1]);
            return self.expect(found, result, Role::ResultOf(&role)) && fits;
        }
        let ty = match self.builtin(id) {
            Some(Builtin::Dtype(dtype)) if is_function => self.conversion(id, dtype),
            _ => self.expr(id),
        };
        self.expect(Operand { ty, at }, expected, role)
    }

    /// The types that `expected` gives to the parameters of a lambda, if it allows for `count`.
    fn parameters_of(
        &mut self,
        lambda: ExprId,
        count: usize,
        expected: Type,
        role: Role,
    ) -> Option<Vec<Ty>> {
        let (row, at) = (self.types.get(expected.core).args[0], Origin::Expr(lambda));
        if let (members, None) = self.types.members(row)
            && members.len() == count
        {
            return Some(members);
        }
        let ty = self.types.with_origin(at, |types| {
            let parameters: Vec<Type> = (0..count).map(|_| types.fresh_type()).collect();
            let result = types.fresh_type();
            types.function(&parameters, result)
        });
        self.expect(Operand { ty, at }, expected, role).then(|| self.types.members(row).0)
    }

    pub(super) fn builtin(&self, id: ExprId) -> Option<Builtin> {
        match self.resolution.binding(id) {
            Some(Binding::Builtin(builtin)) => Some(builtin),
            _ => None,
        }
    }

    /// The name of a dtype, used as a function.
    fn conversion(&mut self, id: ExprId, dtype: Dtype) -> Type {
        let ty = self.function_from_rule(Builtin::Dtype(dtype), 1);
        self.exprs[id.index()] = Recorded::Type(ty);
        ty
    }

    fn constant(&mut self, expr: &Expr) -> Ty {
        let types = &mut self.types;
        match expr {
            Expr::Literal(literal) => match (literal.dtype(), literal) {
                (Some(dtype), _) => types.dtype(dtype),
                (None, literal) => match class::of_literal(literal) {
                    class if class.families() != 0 => types.variable(class),
                    _ => {
                        let message = format!("the literal `{}` fits no type", literal.text());
                        self.error_here("E0211", message).core
                    }
                },
            },
            Expr::Infinity | Expr::NegativeInfinity => {
                types.variable(Class::from(itir::Class::Integer).meet(class::LITERAL))
            }
            Expr::OffsetIndex(_) => types.dtype(Dtype::Int32),
            Expr::Axis(name) => {
                let set = types.dims(types.theory.dim(name).into());
                types.unary(Con::Axis, set)
            }
            Expr::CartesianOffset(from, to) => {
                let (from, to) = (types.theory.dim(from), types.theory.dim(to));
                self.translation((from != to).then_some(Move { from, to }))
            }
            Expr::Offset(tag) => self.offset(tag),
            _ => self.error_here("E0220", "this kind of expression has no type").core,
        }
    }

    fn offset(&mut self, tag: &str) -> Ty {
        let types = &mut self.types;
        let (ends, neighbours) = match self.module.grid.offset(tag) {
            Some(OffsetMeaning::Connectivity(c)) => {
                let [from, to, local] =
                    [&c.source, &c.target, &c.local].map(|d| types.theory.dim(d));
                let neighbours = types.neighbours(c.known_length(), c.skip, Some(local));
                let on_mesh = |dim: Dim| types.theory.mesh.contains(dim);
                if on_mesh(from) && on_mesh(to) {
                    let moves = types.fresh();
                    ([from, to].map(|dim| types.on_mesh(dim, moves)), neighbours)
                } else {
                    (self.ends((from != to).then_some(Move { from, to })), neighbours)
                }
            }
            None if !types.theory.is_steppable(tag) => {
                let (mesh, moves) = (types.fresh(), types.variable(class::UNTRACED));
                ([types.fresh(), types.binary(Con::Location, mesh, moves)], types.fresh())
            }
            _ => return self.translation(None),
        };
        let step = self.types.binary(Con::Step, ends[0], ends[1]);
        self.types.binary(Con::Offset, step, neighbours)
    }

    fn translation(&mut self, step: Option<Move>) -> Ty {
        let [from, to] = self.ends(step);
        let step = self.types.binary(Con::Step, from, to);
        let cartesian = self.types.constant(Con::Cartesian);
        self.types.binary(Con::Offset, step, cartesian)
    }

    /// Any location, and where `step` leads from it.
    pub(super) fn ends(&mut self, step: Option<Move>) -> [Ty; 2] {
        let types = &mut self.types;
        let Some(step) = step else { return [types.fresh(); 2] };
        let (mesh, before) = (types.fresh(), types.fresh());
        let after = types.unary(Con::Moved(step), before);
        [before, after].map(|moves| types.binary(Con::Location, mesh, moves))
    }

    fn reference(&mut self, id: ExprId) -> Type {
        let bound = match self.resolution.binding(id) {
            Some(Binding::Builtin(builtin)) => return self.builtin_value(builtin),
            Some(Binding::Symbol(symbol)) => self.symbols[symbol.index()],
            _ => return self.unknown_name(id),
        };
        match bound {
            Some(Bound::Type(ty, _)) if self.is_faulty(ty) => self.faulty(),
            Some(Bound::Type(ty, stencils)) => self.use_value(ty, stencils < self.stencils),
            Some(Bound::Scheme(scheme)) => self.instantiate(scheme, Some(id)),
            None => self.faulty(),
        }
    }

    /// A value that a stencil `captures` from outside is the same at all its points. That one, and
    /// one that is known to be scalar, fits any size.
    fn use_value(&mut self, ty: Type, captures: bool) -> Type {
        let shape = self.types.get(ty.shape);
        let is_uniform = match shape.head {
            Head::Var(_) => captures && self.types.restrict(shape.ty, class::SIZE).is_ok(),
            Head::Con(Con::Scalar) => self.types.get(ty.core).con() != Some(Con::Iterator),
            _ => false,
        };
        if is_uniform { self.types.uniform(ty.core) } else { ty }
    }

    fn lambda(&mut self, parameters: &[SymbolId], body: ExprId) -> Type {
        let mut types = SmallVec::<[Type; 8]>::new();
        for &parameter in parameters {
            let ty = self.declared(parameter).unwrap_or_else(|| self.types.fresh_type());
            self.bind(parameter, ty);
            types.push(ty);
        }
        let result = self.at_site(Site::Function, |checker| checker.expr(body));
        self.types.function(&types, result)
    }

    pub(super) fn at_site<R>(&mut self, site: Site, rule: impl FnOnce(&mut Self) -> R) -> R {
        let outer = std::mem::replace(&mut self.site, site);
        let result = rule(self);
        self.site = outer;
        result
    }

    fn call(&mut self, id: ExprId, callee: ExprId, arguments: &[ExprId]) -> Type {
        let module = self.module;
        self.exprs[callee.index()] = Recorded::CalleeOf(id);
        match &module[callee] {
            Expr::Lambda(parameters, body) if parameters.len() == arguments.len() => {
                parameters.iter().zip(arguments).for_each(|(&name, &value)| self.let_(name, value));
                return self.expr(*body);
            }
            Expr::Call(inner, operands) => {
                let result = match (self.builtin(*inner), &operands[..], arguments) {
                    (Some(Builtin::AsFieldop), [stencil, domain @ ..], _) if domain.len() <= 1 => {
                        Some(self.field_operator(*stencil, domain.first().copied(), arguments))
                    }
                    (Some(map @ (Builtin::MapTuple | Builtin::TreeMapTuple)), &[f], &[tuple]) => {
                        Some(self.map_tuple(map, f, tuple))
                    }
                    _ => None,
                };
                if let Some(result) = result {
                    self.exprs[inner.index()] = Recorded::CalleeOf(callee);
                    return result;
                }
            }
            _ => {
                let builtin = self.builtin(callee);
                if let Some(result) = builtin.and_then(|b| self.call_builtin(b, arguments)) {
                    return result;
                }
            }
        }
        self.apply(callee, arguments)
    }

    /// The value of a let or a definition, checked against its annotation.
    pub(super) fn bound_value(&mut self, symbol: SymbolId, value: ExprId) -> Type {
        let value = self.operand(value);
        if self.expect_declared(symbol, value) { value.ty } else { self.faulty() }
    }

    fn let_(&mut self, symbol: SymbolId, value: ExprId) {
        let scope = self.enter();
        let ty = self.bound_value(symbol, value);
        self.symbols[symbol.index()] = Some(self.generalise_let(scope, ty));
    }

    /// A call of anything that has a function's type.
    fn apply(&mut self, callee: ExprId, arguments: &[ExprId]) -> Type {
        // Lambdas wait for what the other arguments tell about their parameters, and so do the
        // names of dtypes, which may be meant as conversions.
        let typed: SmallVec<[Option<Operand>; 4]> = arguments
            .iter()
            .map(|&id| {
                let waits = matches!(self.module[id], Expr::Lambda(..))
                    || matches!(self.builtin(id), Some(Builtin::Dtype(_)));
                (!waits).then(|| self.operand(id))
            })
            .collect();
        let scope = self.enter();
        let function = self.operand(callee);
        let signature = self.callable(function, arguments.len());
        let mut fits = signature.is_some();
        let (parameters, result) = signature.unwrap_or_else(|| {
            (arguments.iter().map(|_| self.types.fresh_type()).collect(), self.faulty())
        });
        let builtin = self.builtin(callee);
        let role = |index| match builtin {
            Some(builtin) => Role::Operand(builtin, index),
            None => Role::Argument(callee, index),
        };
        for (index, operand) in typed.iter().enumerate() {
            if let Some(operand) = operand {
                fits &= self.expect(*operand, parameters[index], role(index));
            }
        }
        // After an error the parameters tell nothing that a lambda could be held to.
        let is_informed = fits;
        for (index, _) in typed.iter().enumerate().filter(|(_, operand)| operand.is_none()) {
            if is_informed {
                fits &= self.check(arguments[index], parameters[index], role(index));
            } else {
                self.expr(arguments[index]);
            }
        }
        self.poll(scope);
        let is_bare_lift = arguments.is_empty()
            && matches!(self.module[callee], Expr::Call(inner, _) if self.builtin(inner) == Some(Builtin::Lift));
        if !fits || !self.has_position(result, is_bare_lift) {
            return self.faulty();
        }
        let shape = self.types.fold(result.shape, scope.start, &mut Substitution::default());
        let typed: Operands = typed.into_iter().flatten().collect();
        if self.mixes_locations(shape, &typed) { self.faulty() } else { Type { shape, ..result } }
    }

    /// Checks that a call whose `result` is an iterator or a column has a position to take it
    /// from. An iterator that is made of nothing, as `(↑f)()` is, stands where its stencil does.
    fn has_position(&mut self, result: Type, is_bare_lift: bool) -> bool {
        let (core, at) = (self.types.get(result.core), self.types.origin);
        let is_iterator = core.con() == Some(Con::Iterator);
        match self.site {
            Site::Stencil(location) if is_bare_lift => {
                self.expect_terms(location, core.args[1], at, Role::Named("this iterator"))
            }
            Site::Outside
                if is_iterator
                    || matches!(self.types.get(result.shape).con(), Some(Con::Column(_))) =>
            {
                self.outside_stencil(if is_iterator { "an iterator" } else { "a scan's result" });
                false
            }
            _ => true,
        }
    }

    /// The parameters and the result of `function`, if it can take `count` arguments.
    pub(super) fn callable(
        &mut self,
        function: Operand,
        count: usize,
    ) -> Option<(SmallVec<[Type; 4]>, Type)> {
        if self.is_faulty(function.ty) {
            return None;
        }
        let core = self.types.get(function.ty.core);
        if core.con() == Some(Con::Name) && count == 1 {
            let operand = self.value(itir::Class::Scalar.into());
            return Some(([operand].into_iter().collect(), Type { core: core.args[0], ..operand }));
        }
        let Some([row, result]) = self.types.open(core.ty, Con::Function) else {
            self.not_a_function(function);
            return None;
        };
        let (mut members, rest) = self.types.members(row);
        if members.len() > count || (members.len() < count && rest.is_none()) {
            self.wrong_count(function, members.len(), rest.is_some(), count);
            return None;
        }
        if let Some(rest) = rest {
            let missing: Vec<Ty> = (members.len()..count).map(|_| self.types.fresh()).collect();
            let missing = self.types.row(&missing, Ty::EMPTY);
            if !self.expect_terms(rest, missing, function.at, Role::Named("this function")) {
                return None;
            }
            members = self.types.members(row).0;
        }
        let parameters = members.into_iter().map(|member| self.types.unpack(member)).collect();
        Some((parameters, self.types.unpack(result)))
    }
}
