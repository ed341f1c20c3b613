//! The rules for builtins that take no function. Each gives a result from typed operands.

use itir::limits::LIST_LENGTH;
use itir::{BinaryOp, Builtin, Dtype, Expr, ExprId};

use super::errors::Role;
use super::{Checker, Operand};
use crate::table::{Class, Head, Ty};
use crate::types::{Con, Dim, DimSet, Move, Origin, Type, class};

/// How a builtin is typed.
pub(super) enum Typing {
    /// By [`Checker::rule`], with this many operands.
    Fixed(usize),
    /// By [`Checker::rule`], once the number of operands is known.
    Variadic,
    /// As a call of a function with an ordinary type.
    Signature,
}

pub(super) fn typing(builtin: Builtin) -> Typing {
    use Builtin::*;
    match builtin {
        Unary(_) | Dtype(_) | Deref | CanDeref | MakeConstList | Index => Typing::Fixed(1),
        Unassigned | OutOfRange => Typing::Fixed(1),
        Binary(_) | ListGet | TupleGet | Cast | Broadcast | GetDomainRange | Neighbors => {
            Typing::Fixed(2)
        }
        If | ConcatWhere | NamedRange | NeighborRange => Typing::Fixed(3),
        Shift | MakeList | MakeTuple | AsFieldop | CartesianDomain | UnstructuredDomain => {
            Typing::Variadic
        }
        Array | Element | Update => Typing::Variadic,
        _ => Typing::Signature,
    }
}

impl Checker<'_> {
    /// Types a direct call of `builtin`, unless it is called like any other function.
    pub(super) fn call_builtin(&mut self, builtin: Builtin, arguments: &[ExprId]) -> Option<Type> {
        let count = match typing(builtin) {
            Typing::Signature => return None,
            Typing::Variadic => arguments.len(),
            Typing::Fixed(count) => count,
        };
        // The range of a field is no read of it, so a stencil does not capture the field.
        let (stencils, errors) = (self.stencils, self.errors.found.len());
        self.stencils = if builtin == Builtin::GetDomainRange { 0 } else { stencils };
        let operands = self.operands(arguments);
        self.stencils = stencils;
        if builtin == Builtin::AsFieldop {
            self.hint_at_parentheses(arguments, errors);
        }
        Some(match builtin {
            _ if operands.len() != count => {
                self.wrong_operands(builtin, &count.to_string(), operands.len())
            }
            Builtin::TupleGet => self.tuple_get(arguments[0], operands[0], operands[1]),
            _ => self.rule(builtin, &operands),
        })
    }

    /// The result of `builtin`, whose operands are as many as [`typing`] asks.
    pub(super) fn rule(&mut self, builtin: Builtin, operands: &[Operand]) -> Type {
        let result = match builtin {
            Builtin::Unary(op) => self.arithmetic(builtin, op.class(), op.is_predicate(), operands),
            Builtin::Binary(op) => self.binary(op, operands),
            Builtin::Unassigned | Builtin::OutOfRange => {
                self.arithmetic(builtin, itir::Class::Scalar, false, operands)
            }
            Builtin::Dtype(dtype) => {
                let (from, to) = (self.scalar(itir::Class::Scalar), self.types.dtype(dtype));
                self.pointwise(builtin, operands, &[from], to)
            }
            Builtin::Cast => {
                let [from, to] = [(); 2].map(|()| self.scalar(itir::Class::Scalar));
                let name = self.types.unary(Con::Name, to);
                self.pointwise(builtin, operands, &[from, name], to)
            }
            Builtin::Deref => self.deref(operands),
            Builtin::CanDeref => {
                let [current, defined] = [(); 2].map(|()| self.types.fresh());
                let element = self.types.variable(class::DATA);
                let iterator = self.types.iterator(current, defined, element);
                let result = self.types.dtype(Dtype::Bool);
                self.pointwise(builtin, operands, &[iterator], result)
            }
            Builtin::Shift => self.shift(operands),
            Builtin::Neighbors => {
                let (offset, [from, to], neighbours) = self.connectivity();
                let element = self.types.variable(class::DATA);
                let iterator = self.types.iterator(from, to, element);
                let list = self.types.binary(Con::List, element, neighbours);
                self.pointwise(builtin, operands, &[offset, iterator], list)
            }
            Builtin::MakeList if !(1..=LIST_LENGTH).contains(&operands.len()) => {
                Some(self.wrong_operands(builtin, &format!("1 to {LIST_LENGTH}"), operands.len()))
            }
            Builtin::MakeList | Builtin::MakeConstList => {
                let element = self.types.variable(class::DATA);
                let length = (builtin == Builtin::MakeList).then_some(operands.len());
                let neighbours = self.types.neighbours(length, false, None);
                let list = self.types.binary(Con::List, element, neighbours);
                self.pointwise(builtin, operands, &vec![element; operands.len()], list)
            }
            Builtin::ListGet => {
                let index = self.scalar(itir::Class::Integer);
                let (element, neighbours) = (self.types.variable(class::DATA), self.types.fresh());
                let list = self.types.binary(Con::List, element, neighbours);
                self.pointwise(builtin, operands, &[index, list], element)
            }
            Builtin::MakeTuple => {
                let members: Vec<Type> = operands.iter().map(|operand| operand.ty).collect();
                Some(self.types.tuple(&members))
            }
            Builtin::TupleGet => Some(
                self.error_here("E0220", "`tuple_get` can only be called, with a literal index"),
            ),
            Builtin::If => self.select(operands),
            Builtin::Array => self.array(operands),
            Builtin::Element | Builtin::Update => self.indexed(builtin, operands),
            _ => self.field_rule(builtin, operands),
        };
        result.unwrap_or_else(|| self.faulty())
    }

    pub(super) fn scalar(&mut self, class: itir::Class) -> Ty {
        match class {
            itir::Class::Bool => self.types.dtype(Dtype::Bool),
            class => self.types.variable(class.into()),
        }
    }

    /// A stencil's value of any size.
    pub(super) fn value(&mut self, class: Class) -> Type {
        Type { core: self.types.variable(class), shape: self.types.variable(class::SIZE) }
    }

    /// Checks that `operands` have these `cores` and one size, which the `result` has too.
    pub(super) fn pointwise(
        &mut self,
        builtin: Builtin,
        operands: &[Operand],
        cores: &[Ty],
        result: Ty,
    ) -> Option<Type> {
        let shape = self.common_size(operands);
        let mut fits = true;
        for (index, (&operand, &core)) in operands.iter().zip(cores).enumerate() {
            fits &= self.expect(operand, Type { core, shape }, Role::Operand(builtin, index));
        }
        fits.then_some(Type { core: result, shape })
    }

    /// A size for all `operands` to have.
    fn common_size(&mut self, operands: &[Operand]) -> Ty {
        let mut shapes = operands.iter().map(|operand| self.types.get(operand.ty.shape));
        match shapes.find(|shape| shape.con() != Some(Con::Uniform)) {
            Some(shape) if shape.is_size() => shape.ty,
            None if !operands.is_empty() => operands[0].ty.shape,
            _ => self.types.variable(class::SIZE),
        }
    }

    fn arithmetic(
        &mut self,
        builtin: Builtin,
        class: itir::Class,
        is_predicate: bool,
        operands: &[Operand],
    ) -> Option<Type> {
        let dtype = self.scalar(class);
        let is_power = builtin == Builtin::Binary(BinaryOp::Power);
        let second = if is_power { self.scalar(class) } else { dtype };
        let result = if is_predicate { self.types.dtype(Dtype::Bool) } else { dtype };
        self.pointwise(builtin, operands, &[dtype, second], result)
    }

    /// Comparisons and logic give domains where an operand is known to be an axis or a domain.
    fn binary(&mut self, op: BinaryOp, operands: &[Operand]) -> Option<Type> {
        let builtin = Builtin::Binary(op);
        let cores = [0, 1].map(|index| self.types.get(operands[index].ty.core));
        let find = |con| cores.iter().position(|core| core.con() == Some(con));
        let joins = matches!(op, BinaryOp::And | BinaryOp::Or);
        if let Some(index) = find(Con::Axis).filter(|_| op.is_predicate()) {
            let mut expected = [self.scalar(itir::Class::Integer); 2];
            expected[index] = cores[index].ty;
            let domain = self.types.unary(Con::Domain, cores[index].args[0]);
            return self.pointwise(builtin, operands, &expected, domain);
        }
        if joins && find(Con::Domain).is_some() {
            return self.domain_of(builtin, Con::Domain, operands);
        }
        let result = self.arithmetic(builtin, op.class(), op.is_predicate(), operands);
        // An operand with an error may have been meant as an axis or a domain.
        let is_faulty =
            cores.iter().any(|core| core.class().is_some_and(|c| c.has_mark(class::FAULTY)));
        result.filter(|_| !is_faulty)
    }

    fn deref(&mut self, operands: &[Operand]) -> Option<Type> {
        let iterator = self.types.get(operands[0].ty.core);
        let is_iterator = iterator.con() == Some(Con::Iterator);
        let location = if is_iterator { iterator.args[1] } else { self.types.fresh() };
        let element = self.types.variable(class::DATA);
        let readable = self.types.iterator(location, location, element);
        self.pointwise(Builtin::Deref, operands, &[readable], element)
    }

    /// Any connectivity, the locations that it leads from and to, and its `Neighbours`.
    pub(super) fn connectivity(&mut self) -> (Ty, [Ty; 2], Ty) {
        let neighbours = self.types.neighbours(None, false, None);
        let (offset, ends) = self.any_offset(neighbours);
        (offset, ends, neighbours)
    }

    fn any_offset(&mut self, neighbours: Ty) -> (Ty, [Ty; 2]) {
        let ends = [self.types.fresh(), self.types.fresh()];
        let step = self.types.binary(Con::Step, ends[0], ends[1]);
        (self.types.binary(Con::Offset, step, neighbours), ends)
    }

    fn shift(&mut self, operands: &[Operand]) -> Option<Type> {
        if !operands.len().is_multiple_of(2) {
            return Some(self.wrong_operands(Builtin::Shift, "an even number of", operands.len()));
        }
        let (mut cores, mut steps) = (Vec::new(), Vec::new());
        for tag in operands.iter().step_by(2) {
            let (core, ends) = match self.axis(tag.ty.core).and_then(DimSet::only) {
                Some(to) => (tag.ty.core, self.ends(Some(Move { from: Dim::NOWHERE, to }))),
                None => {
                    let neighbours = self.types.fresh();
                    self.any_offset(neighbours)
                }
            };
            cores.extend([core, self.scalar(itir::Class::Integer)]);
            steps.push((ends, tag.at));
        }
        let size = self.pointwise(Builtin::Shift, operands, &cores, Ty::EMPTY)?.shape;
        let size = match self.types.get(size).con() {
            Some(Con::Uniform) => self.types.variable(class::SIZE),
            _ => size,
        };
        let start = self.types.fresh();
        let end = steps.into_iter().try_fold(start, |position, ([from, to], at)| {
            self.expect_terms(from, position, at, Role::Named("this iterator")).then_some(to)
        })?;
        let (defined, element) = (self.types.fresh(), self.types.variable(class::DATA));
        let [before, after] = [start, end].map(|current| Type {
            core: self.types.iterator(current, defined, element),
            shape: size,
        });
        Some(self.types.function(&[before], after))
    }

    /// `if_` selects among anything. Of two fields the result has the dimensions of both.
    fn select(&mut self, operands: &[Operand]) -> Option<Type> {
        let (boolean, core) = (self.types.dtype(Dtype::Bool), self.types.fresh());
        if operands[1..].iter().all(|branch| self.types.get(branch.ty.shape).is_size()) {
            return self.pointwise(Builtin::If, operands, &[boolean, core, core], core);
        }
        let condition = self.pointwise(Builtin::If, &operands[..1], &[boolean], boolean);
        let branches = self.branches(Builtin::If, core, operands)?;
        Some(Type { core, shape: self.types.join(branches, condition?.shape) })
    }

    /// Checks that the operands after the first have one `core`, and joins their shapes.
    pub(super) fn branches(
        &mut self,
        builtin: Builtin,
        core: Ty,
        operands: &[Operand],
    ) -> Option<Ty> {
        let fits = [1, 2]
            .map(|index| self.expect_core(operands[index], core, Role::Operand(builtin, index)));
        (fits == [true; 2]).then(|| self.types.join(operands[1].ty.shape, operands[2].ty.shape))
    }

    fn tuple_get(&mut self, literal: ExprId, index: Operand, tuple: Operand) -> Type {
        let integer = self.scalar(itir::Class::Integer);
        if !self.expect_core(index, integer, Role::Operand(Builtin::TupleGet, 0)) {
            return self.faulty();
        }
        let position = match &self.module[literal] {
            Expr::Literal(literal) => literal.text().parse::<usize>().ok(),
            _ => None,
        };
        let Some(position) = position else {
            let message = "the index of a tuple must be a literal, from 0";
            return self.error(Origin::Expr(literal), "E0220", message);
        };
        if self.is_faulty(tuple.ty) {
            return self.faulty();
        }
        let core = self.types.get(tuple.ty.core);
        let row = if core.con() == Some(Con::Tuple) {
            core.args[0]
        } else {
            let row = self.types.fresh();
            let any_tuple = self.types.unary(Con::Tuple, row);
            if !self.expect_core(tuple, any_tuple, Role::Operand(Builtin::TupleGet, 1)) {
                return self.faulty();
            }
            row
        };
        let split = |checker: &mut Self, row| {
            let mut row = checker.types.unfold(row);
            if matches!(row.head, Head::Var(_)) && position < LIST_LENGTH {
                let [first, others] = [(); 2].map(|()| checker.types.fresh());
                let longer = checker.types.row(&[first], others);
                checker.expect_terms(longer, row.ty, tuple.at, Role::Named("this tuple"));
                row = checker.types.get(longer);
            }
            (row.head == Head::Cons).then_some(row.args)
        };
        let Some(core) = self.member(row, position, split) else {
            return self.no_such_member(tuple, row, position);
        };
        let whole = self.types.get(tuple.ty.shape);
        if whole.is_size() || whole.is_field() {
            return Type { core, ..tuple.ty };
        }
        let shape =
            self.member(whole.ty, position, |checker, shape| Some(checker.types.split(shape)));
        Type { core, shape: shape.unwrap_or(whole.ty) }
    }

    /// A member of a chain that `split` parts into its first member and its rest. Each chain is
    /// walked once, however many of its members are asked for.
    fn member(
        &mut self,
        chain: Ty,
        position: usize,
        split: impl Fn(&mut Self, Ty) -> Option<[Ty; 2]>,
    ) -> Option<Ty> {
        let chain = self.types.get(chain).ty;
        let mut tails = self.tails.remove(&chain).unwrap_or_else(|| vec![chain]);
        while tails.len() <= position
            && self.types.step()
            && let Some([_, rest]) = split(self, tails[tails.len() - 1])
        {
            tails.push(rest);
        }
        let tail = tails.get(position).copied();
        self.tails.insert(chain, tails);
        Some(split(self, tail?)?[0])
    }
}
