//! The types of builtins as values, and of those that take functions.

use itir::limits::deep;
use itir::{Builtin, Dtype, ExprId};

use super::builtins::{Typing, typing};
use super::errors::Role;
use super::{Checker, Operand};
use crate::table::{Head, Ty};
use crate::types::{Con, Type, class};

impl Checker<'_> {
    /// A fresh instance of the type of `builtin`.
    pub(super) fn builtin_value(&mut self, builtin: Builtin) -> Type {
        match (builtin, typing(builtin)) {
            (Builtin::Dtype(dtype), _) => {
                let dtype = self.types.dtype(dtype);
                let name = self.types.unary(Con::Name, dtype);
                self.types.uniform(name)
            }
            (_, Typing::Fixed(count)) => self.function_from_rule(builtin, count),
            (_, Typing::Variadic) => {
                let operands = self.types.fresh();
                let result = self.defer_call(builtin, operands);
                self.types.variadic(&[], operands, result)
            }
            (_, Typing::Signature) => self.signature(builtin),
        }
    }

    pub(super) fn function_from_rule(&mut self, builtin: Builtin, count: usize) -> Type {
        let at = self.types.origin;
        let parameters: Vec<Type> = (0..count).map(|_| self.types.fresh_type()).collect();
        let operands: Vec<Operand> = parameters.iter().map(|&ty| Operand { ty, at }).collect();
        let result = self.rule(builtin, &operands);
        self.types.function(&parameters, result)
    }

    fn signature(&mut self, builtin: Builtin) -> Type {
        let result = self.value(class::DATA);
        let size = result.shape;
        let sized = |core| Type { core, shape: size };
        match builtin {
            Builtin::Lift => {
                let [stored, inner, outer] = [(); 3].map(|()| self.types.fresh());
                let stencil = self.stencil(&[], stored, inner, result);
                let iterator = sized(self.types.iterator(outer, inner, result.core));
                let lifted = self.stencil(&[], stored, outer, iterator);
                self.types.function(&[stencil], lifted)
            }
            Builtin::Scan => {
                let [stored, location] = [(); 2].map(|()| self.types.fresh());
                let [carry, column] = [Con::Scalar, Con::Column(self.column)]
                    .map(|size| Type { shape: self.types.constant(size), ..result });
                let pass = self.stencil(&[carry], stored, location, carry);
                let forward = Type { core: self.types.dtype(Dtype::Bool), ..carry };
                let scan = self.stencil(&[], stored, location, column);
                self.types.function(&[pass, forward, carry], scan)
            }
            Builtin::DerefedNeighborShift | Builtin::NeighborShift => {
                let (offset, [from, to], neighbours) = self.connectivity();
                let list = self.types.binary(Con::List, result.core, neighbours);
                let (current, gathered) = if builtin == Builtin::NeighborShift {
                    let current = self.types.fresh();
                    (current, self.types.iterator(current, from, list))
                } else {
                    (from, list)
                };
                let iterator = self.types.iterator(current, to, result.core);
                let stencil = self.types.function(&[sized(iterator)], sized(gathered));
                let offset = self.types.uniform(offset);
                self.types.function(&[offset], stencil)
            }
            Builtin::Fold | Builtin::Reduce | Builtin::Zip | Builtin::MapList => {
                self.over_lists(builtin, result)
            }
            Builtin::While => {
                let limit = self.scalar(itir::Class::Integer);
                let holds = sized(self.types.dtype(Dtype::Bool));
                let condition = self.types.function(&[result], holds);
                let step = self.types.function(&[result], result);
                self.types.function(&[sized(limit), condition, step, result], result)
            }
            Builtin::MapTuple | Builtin::TreeMapTuple => {
                let [f, tuple] = [(); 2].map(|()| self.types.fresh_type());
                let operands = self.types.parameters(&[f, tuple], Ty::EMPTY);
                let result = self.defer_call(builtin, operands);
                let mapped = self.types.function(&[tuple], result);
                self.types.function(&[f], mapped)
            }
            _ => self.error_here("E0220", format!("`{}` has no type", builtin.name())),
        }
    }

    /// The function of `first`, then of iterators on `location` over each of the row `stored`.
    /// All have the size of the `result`.
    pub(super) fn stencil(
        &mut self,
        first: &[Type],
        stored: Ty,
        location: Ty,
        result: Type,
    ) -> Type {
        let iterators = self.types.each(Con::Iterator, stored, location);
        let iterators = self.types.each(Con::Val, iterators, result.shape);
        self.types.variadic(first, iterators, result)
    }

    /// The builtins that take one or more lists of one length.
    fn over_lists(&mut self, builtin: Builtin, result: Type) -> Type {
        let types = &mut self.types;
        let [first, others] = [(); 2].map(|()| types.variable(class::DATA));
        let elements = types.row(&[first], others);
        let neighbours = types.fresh();
        // A `ValTuple` and a `ValListTuple` over one row of element types.
        let values = types.each(Con::Val, elements, result.shape);
        let lists = types.each(Con::List, elements, neighbours);
        let lists = types.each(Con::Val, lists, result.shape);
        if matches!(builtin, Builtin::Fold | Builtin::Reduce) {
            let f = types.variadic(&[result], values, result);
            if builtin == Builtin::Fold {
                return types.variadic(&[f, result], lists, result);
            }
            let reduction = types.variadic(&[], lists, result);
            return types.function(&[f, result], reduction);
        }
        let is_zip = builtin == Builtin::Zip;
        let element = if is_zip { types.unary(Con::Tuple, elements) } else { result.core };
        let list = Type { core: types.binary(Con::List, element, neighbours), ..result };
        let mapped = types.variadic(&[], lists, list);
        if is_zip {
            return mapped;
        }
        let f = types.variadic(&[], values, result);
        types.function(&[f], mapped)
    }

    /// `map_tuple(f)(tuple)`. If the members are known by now, `f` may take each at its own type.
    pub(super) fn map_tuple(&mut self, builtin: Builtin, f: ExprId, tuple: ExprId) -> Type {
        let tuple = self.operand(tuple);
        let scope = self.enter();
        let f = self.operand(f);
        if !self.has_known_members(builtin, tuple.ty.core) {
            let operands = self.types.parameters(&[f.ty, tuple.ty], Ty::EMPTY);
            return self.defer_call(builtin, operands);
        }
        // Evaluators compute `f` once, so each of its literals keeps one type.
        for variable in self.types.variables(&[f.ty.core], scope.start) {
            if variable.class().is_some_and(|class| class.has_mark(class::LITERAL)) {
                self.types.pin(variable, scope.start);
            }
        }
        let scheme = self.generalise(scope, Some(f.ty));
        self.map_members(builtin, tuple, &mut |checker| Operand {
            ty: checker.instantiate(scheme, None),
            ..f
        })
    }

    /// Whether `builtin` can tell which parts of a tuple with this `core` it maps.
    pub(super) fn has_known_members(&mut self, builtin: Builtin, core: Ty) -> bool {
        let node = self.types.get(core);
        match node.head {
            Head::Var(class) => !class::may_be_tuple(class),
            Head::Con(Con::Tuple) if self.types.step() => {
                let (members, rest) = self.types.members(node.args[0]);
                let mut inner = members.into_iter().filter(|_| builtin == Builtin::TreeMapTuple);
                rest.is_none() && deep(|| inner.all(|core| self.has_known_members(builtin, core)))
            }
            _ => true,
        }
    }

    pub(super) fn map_members(
        &mut self,
        builtin: Builtin,
        tuple: Operand,
        f: &mut dyn FnMut(&mut Self) -> Operand,
    ) -> Type {
        let Some(members) = self.tuple_members(tuple, Role::Operand(builtin, 1)) else {
            return self.faulty();
        };
        let mut results = Vec::new();
        for member in members {
            let is_tuple = self.types.get(member.ty.core).con() == Some(Con::Tuple);
            if is_tuple && builtin == Builtin::TreeMapTuple && self.types.step() {
                results.push(deep(|| self.map_members(builtin, member, f)));
                continue;
            }
            let f = f(self);
            match self.callable(f, 1) {
                Some((parameter, result))
                    if self.expect(member, parameter[0], Role::Named("this member")) =>
                {
                    results.push(result);
                }
                _ => return self.faulty(),
            }
        }
        self.types.tuple(&results)
    }

    /// The known members of what must be a tuple.
    pub(super) fn tuple_members(&mut self, tuple: Operand, role: Role) -> Option<Vec<Operand>> {
        let row = self.types.fresh();
        let any_tuple = self.types.unary(Con::Tuple, row);
        self.expect_core(tuple, any_tuple, role).then(|| {
            let members = self.types.tuple_members(row, tuple.ty.shape);
            members.into_iter().map(|ty| Operand { ty, ..tuple }).collect()
        })
    }
}
