//! The rules for fields and domains.

use itir::{Builtin, Dtype, Expr, ExprId};
use smallvec::SmallVec;

use super::errors::Role;
use super::hints::{SPREAD_OVER_NEIGHBOURS, is_scalar};
use super::{Checker, Operand, Recorded, Site};
use crate::table::Ty;
use crate::types::{Con, Dim, DimSet, Need, Node, Origin, Type, Types, class};

/// An `as_fieldop` whose dimensions are still to be found. They follow from its arguments' once it
/// is certain where the stencil stands, where it reads each argument, and whether it scans.
#[derive(Clone, Copy)]
pub(super) struct FieldOp {
    /// The row of what the stencil's iterators are over.
    pub(super) stored: Ty,
    /// The row of the arguments' types.
    pub(super) arguments: Ty,
    /// Where the stencil stands.
    pub(super) location: Ty,
    /// The size of its values.
    pub(super) size: Ty,
    /// The dimensions of the stated domain.
    pub(super) domain: Ty,
    /// The shape of the result.
    pub(super) result: Ty,
}

/// A field that a stencil gets an iterator over.
pub(super) struct Read {
    /// Where the stencil needs it to be defined.
    pub(super) defined: Ty,
    pub(super) shape: Ty,
    pub(super) at: Origin,
}

impl Checker<'_> {
    pub(super) fn field_rule(&mut self, builtin: Builtin, operands: &[Operand]) -> Option<Type> {
        let role = |index| Role::Operand(builtin, index);
        match builtin {
            Builtin::AsFieldop => self.unapplied_operator(operands),
            Builtin::Broadcast => self.broadcast(operands),
            Builtin::ConcatWhere => {
                let domain = self.dimensions_of(operands[0], Con::Domain, role(0));
                let core = self.types.variable(class::DATA);
                let branches = self.branches(builtin, core, operands)?;
                let domain = self.as_field(domain?);
                Some(Type { core, shape: self.types.join(branches, domain) })
            }
            Builtin::Index => {
                let axis = self.dimensions_of(operands[0], Con::Axis, role(0))?;
                if let Some(local) = self.local_name(axis) {
                    let message =
                        format!("{local} is a local dimension, so no position has an index on it");
                    self.error_with_help(
                        "E0210",
                        message,
                        "number the neighbours with `make_list(0, 1, …)`",
                    );
                    return None;
                }
                Some(Type { core: self.types.dtype(Dtype::Int32), shape: self.as_field(axis) })
            }
            Builtin::NamedRange => {
                let dims = self.types.fresh();
                let [axis, range] = [Con::Axis, Con::Range].map(|con| self.types.unary(con, dims));
                let [start, stop] = [(); 2].map(|()| self.scalar(itir::Class::Integer));
                self.pointwise(builtin, operands, &[axis, start, stop], range)
            }
            Builtin::GetDomainRange => {
                let data = self.types.variable(class::DATA);
                let is_data = self.expect_core(operands[0], data, role(0));
                let axis =
                    self.dimensions_of(operands[1], Con::Axis, role(1)).filter(|_| is_data)?;
                self.require(Need::DomainRange, axis, operands[0].ty.shape, operands[1].at);
                let range = self.index_pair();
                Some(self.types.uniform(range))
            }
            Builtin::NeighborRange => {
                let (offset, range) = (self.connectivity().0, self.index_pair());
                let [start, stop] = [(); 2].map(|()| self.scalar(itir::Class::Integer));
                self.pointwise(builtin, operands, &[offset, start, stop], range)
            }
            _ => self.domain_of(builtin, Con::Range, operands),
        }
    }

    /// A local dimension among `dims`, if they are known.
    fn local_name(&mut self, dims: Ty) -> Option<String> {
        let local = (self.types.known_dims(dims)? & self.types.theory.local).iter().next()?;
        Some(self.types.theory.name(local).into())
    }

    fn index_pair(&mut self) -> Ty {
        let index = self.types.dtype(Dtype::Int32);
        let row = self.types.row(&[index; 2], Ty::EMPTY);
        self.types.unary(Con::Tuple, row)
    }

    fn as_field(&mut self, dims: Ty) -> Ty {
        let none = self.types.dims(DimSet::EMPTY);
        self.types.union(dims, none)
    }

    /// The dimension of `core`, if it is a known axis.
    pub(super) fn axis(&mut self, core: Ty) -> Option<DimSet> {
        let axis = Some(self.types.get(core)).filter(|node| node.con() == Some(Con::Axis))?;
        let dims = self.types.get(axis.args[0]);
        self.types.constant_dims(dims)
    }

    /// The dimensions of what must be an axis, a range or a domain, as `con` says.
    pub(super) fn dimensions_of(&mut self, operand: Operand, con: Con, role: Role) -> Option<Ty> {
        let found = self.types.get(operand.ty.core);
        if found.con() == Some(con) {
            return Some(found.args[0]);
        }
        let dims = self.types.fresh();
        let expected = self.types.unary(con, dims);
        self.expect_core(operand, expected, role).then_some(dims)
    }

    /// The domain over the dimensions of all `operands`, which are ranges or domains.
    pub(super) fn domain_of(
        &mut self,
        builtin: Builtin,
        con: Con,
        operands: &[Operand],
    ) -> Option<Type> {
        let (mut all, mut ranged) = (Some(self.types.dims(DimSet::EMPTY)), DimSet::EMPTY);
        for (index, &operand) in operands.iter().enumerate() {
            let dims = self.dimensions_of(operand, con, Role::Operand(builtin, index));
            all = all.zip(dims).map(|(all, dims)| self.types.union(all, dims));
            let dims = dims.filter(|_| con == Con::Range).map(|dims| self.types.get(dims));
            let dims = dims.and_then(|dims| self.types.constant_dims(dims)).unwrap_or_default();
            if let Some(twice) = (ranged & dims).only() {
                let name = self.types.theory.name(twice);
                self.error(operand.at, "E0214", format!("this domain has two ranges on {name}"));
                all = None;
            }
            ranged = ranged | dims;
        }
        let domain = self.types.unary(Con::Domain, all?);
        Some(self.types.uniform(domain))
    }

    fn broadcast(&mut self, operands: &[Operand]) -> Option<Type> {
        let (field, axes, builtin) = (operands[0], operands[1], Builtin::Broadcast);
        if !self.has_known_members(builtin, axes.ty.core) {
            let operands = self.types.parameters(&[field.ty, axes.ty], Ty::EMPTY);
            return Some(self.defer_call(builtin, operands));
        }
        let core = self.types.variable(class::DATA);
        let is_data = self.expect_core(field, core, Role::Operand(builtin, 0));
        let mut shape = self.types.dims(DimSet::EMPTY);
        for axis in self.tuple_members(axes, Role::Operand(builtin, 1))? {
            let dims =
                self.dimensions_of(axis, Con::Axis, Role::Named("each member of this tuple"))?;
            shape = self.types.union(shape, dims);
        }
        if let Some(local) = self.local_name(shape).filter(|_| is_scalar(self.types.get(core))) {
            let message = format!("`broadcast` cannot add the local dimension {local}");
            self.error_with_help("E0210", message, SPREAD_OVER_NEIGHBOURS);
            return None;
        }
        self.require(Need::Broadcast, field.ty.shape, shape, field.at);
        is_data.then_some(Type { core, shape })
    }

    /// `as_fieldop(stencil, domain)(arguments…)`
    pub(super) fn field_operator(
        &mut self,
        stencil: ExprId,
        domain: Option<ExprId>,
        arguments: &[ExprId],
    ) -> Type {
        let role = |index| Role::Operand(Builtin::AsFieldop, index);
        let domain = domain.map(|domain| self.operand(domain));
        let stated = self.stated_domain(domain);
        let fields = self.operands(arguments);
        let scan = match &self.module[stencil] {
            Expr::Call(callee, operands) if self.builtin(*callee) == Some(Builtin::Scan) => {
                <[ExprId; 3]>::try_from(&operands[..]).ok().map(|operands| (*callee, operands))
            }
            _ => None,
        };
        let scan = scan
            .map(|(callee, [pass, forward, init])| (callee, [pass, forward], self.operand(init)));
        let mut fits = stated.is_some();

        let scope = self.enter();
        let (location, result) = (self.types.fresh(), self.value(class::DATA));
        let mut reads = SmallVec::<[Read; 4]>::new();
        let mut iterators = SmallVec::<[Type; 4]>::new();
        for field in &fields {
            let mut element = self.types.variable(class::DATA);
            if !self.expect_core(*field, element, Role::Named("an argument of `as_fieldop`")) {
                (element, fits) = (self.faulty().core, false);
            }
            let defined = self.types.fresh();
            iterators
                .push(Type { core: self.types.iterator(location, defined, element), ..result });
            reads.push(Read { defined, shape: field.ty.shape, at: field.at });
        }
        let expected = self.types.function(&iterators, result);
        self.stencils += 1;
        fits &= match scan {
            Some((callee, operands, init)) => {
                self.scan_operator([stencil, callee], operands, init, expected)
            }
            None if matches!(self.module[stencil], Expr::Lambda(..)) => self
                .at_site(Site::Stencil(location), |checker| {
                    checker.check(stencil, expected, role(0))
                }),
            None => {
                let found = self.operand(stencil);
                self.takes_each(stencil, found.ty, &iterators, &fields)
                    && self.expect(found, expected, role(0))
            }
        };
        self.stencils -= 1;
        self.poll(scope);
        let Some(mut dims) = stated.filter(|_| fits) else { return self.faulty() };
        if let Some((_, _, init)) = scan {
            dims = self.types.union(dims, init.ty.shape);
        }

        let mut decisive: SmallVec<[Ty; 8]> = reads.iter().map(|read| read.defined).collect();
        decisive.extend([location, result.shape]);
        if self.pending.len() == scope.pending
            && self.all_local(&decisive, |node| node.level >= scope.start)
        {
            self.place(location, dims, &reads);
            let domain_at = domain.map_or(self.types.origin, |domain| domain.at);
            let shape = self.trace_back(location, result.shape, (dims, domain_at), &reads);
            return Type { shape: shape.unwrap_or_else(|| self.faulty().shape), ..result };
        }
        let stored: Vec<Ty> = iterators.iter().map(|it| self.types.get(it.core).args[0]).collect();
        let fields: Vec<Type> = fields.iter().map(|field| field.ty).collect();
        let op = FieldOp {
            stored: self.types.row(&stored, Ty::EMPTY),
            arguments: self.types.parameters(&fields, Ty::EMPTY),
            location,
            size: result.shape,
            domain: dims,
            result: self.types.fresh(),
        };
        self.defer_field_op(op, true);
        Type { shape: op.result, ..result }
    }

    /// Gives a stencil its iterators one by one, so that an error is found at the field that does
    /// not fit. Whether it takes that many is left to the caller.
    fn takes_each(
        &mut self,
        stencil: ExprId,
        ty: Type,
        iterators: &[Type],
        fields: &[Operand],
    ) -> bool {
        let function = self.types.get(ty.core);
        if function.con() != Some(Con::Function) {
            return true;
        }
        let parameters = self.types.members(function.args[0]).0;
        parameters.len() != fields.len()
            || parameters.into_iter().enumerate().all(|(index, parameter)| {
                let due = self.types.unpack(parameter);
                let found = Operand { ty: iterators[index], ..fields[index] };
                self.types.get(due.core).con() != Some(Con::Iterator)
                    || self.expect(found, due, Role::Argument(stencil, index))
            })
    }

    /// `scan(pass, forward, init)` as the stencil of an `as_fieldop`, where `init` may be a field.
    fn scan_operator(
        &mut self,
        [scan, callee]: [ExprId; 2],
        [pass, forward]: [ExprId; 2],
        init: Operand,
        expected: Type,
    ) -> bool {
        self.exprs[scan.index()] = Recorded::Type(expected);
        let function = self.operand(callee);
        let Some((parameters, ty)) = self.callable(function, 3) else { return false };
        let role = |index| Role::Operand(Builtin::Scan, index);
        let stencil = Operand { ty, at: Origin::Expr(scan) };
        self.expect(stencil, expected, Role::Operand(Builtin::AsFieldop, 0))
            & self.expect_core(init, parameters[2].core, role(2))
            & self.check(forward, parameters[1], role(1))
            & self.check(pass, parameters[0], role(0))
    }

    /// `as_fieldop(stencil, domain)` as a function of any number of fields.
    fn unapplied_operator(&mut self, operands: &[Operand]) -> Option<Type> {
        if !(1..=2).contains(&operands.len()) {
            return Some(self.wrong_operands(Builtin::AsFieldop, "1 or 2", operands.len()));
        }
        let value = self.value(class::DATA);
        let [stored, arguments, location, result] = [(); 4].map(|()| self.types.fresh());
        let stencil = self.stencil(&[], stored, location, value);
        let fits = self.expect(operands[0], stencil, Role::Operand(Builtin::AsFieldop, 0));
        let domain = self.stated_domain(operands.get(1).copied()).filter(|_| fits)?;
        self.defer_field_op(
            FieldOp { stored, arguments, location, size: value.shape, domain, result },
            false,
        );
        Some(self.types.variadic(&[], arguments, Type { shape: result, ..value }))
    }

    /// The dimensions that a stated domain gives to a field, which has no local ones.
    fn stated_domain(&mut self, domain: Option<Operand>) -> Option<Ty> {
        let Some(domain) = domain else { return Some(self.types.dims(DimSet::EMPTY)) };
        let dims = self.dimensions_of(domain, Con::Domain, Role::Operand(Builtin::AsFieldop, 1))?;
        let (node, local) = (self.types.get(dims), self.types.theory.local);
        Some(match self.types.constant_dims(node) {
            Some(set) if set & local != DimSet::EMPTY => self.types.dims(set & !local),
            _ => dims,
        })
    }

    /// Whether every variable in these locations and sizes `is_local`: nothing more can bind it.
    pub(super) fn all_local(&mut self, terms: &[Ty], is_local: impl Fn(Node) -> bool) -> bool {
        terms.iter().all(|&term| {
            let [mesh, moves] = self.types.location(term);
            [mesh, self.types.moves(moves).0]
                .iter()
                .all(|&node| node.class().is_none() || is_local(node))
        })
    }

    /// Puts a stencil that may stand anywhere on the mesh location of its domain, or else on that
    /// of the first field that it reads there.
    fn place(&mut self, location: Ty, domain: Ty, reads: &[Read]) {
        let mesh = self.types.location(location)[0];
        if mesh.class().is_none() {
            return;
        }
        let mut shapes = SmallVec::<[Ty; 8]>::from_slice(&[domain]);
        let here = reads.iter().filter(|read| self.types.location(read.defined)[0].ty == mesh.ty);
        shapes.extend(here.map(|read| read.shape));
        let mut chosen = None;
        for shape in shapes {
            let node = self.types.get(shape);
            let on = self.types.constant_dims(node).unwrap_or_default() & self.types.theory.mesh;
            match on.only() {
                Some(dim) => chosen = chosen.or(Some((dim, node.origin))),
                None if on == DimSet::EMPTY => {}
                None => return,
            }
        }
        if let Some((dim, origin)) = chosen {
            let moves = self.types.fresh();
            let placed = self.types.with_origin(origin, |types| types.on_mesh(dim, moves));
            self.expect_terms(placed, location, origin, Role::Named("this stencil"));
        }
    }

    /// The shape of the field of a stencil's results: the dimensions of the domain, the axis of
    /// a scan, and those that a position needs so that each shift leads to a point of its field.
    pub(super) fn trace_back(
        &mut self,
        location: Ty,
        size: Ty,
        (domain, at): (Ty, Origin),
        reads: &[Read],
    ) -> Option<Ty> {
        let [mesh, moves] = self.types.location(location);
        let mut shape = self.types.union(domain, size);
        let mut fits = true;
        if let Some(Con::Mesh(dim)) = mesh.con() {
            fits &= self.require_on(dim, mesh.origin, domain, at);
            let here = self.types.with_origin(mesh.origin, |types| types.dims(dim.into()));
            shape = self.types.union(shape, here);
        }
        for read in reads {
            let [defined, moved] = self.types.location(read.defined);
            // Nothing relates the two if the field is never read, or through an undeclared offset.
            let Some(path) = self.types.moves_between(moves, moved) else {
                if self.types.moves(moved).0.is_untraced() {
                    let unknown = self.untraced_read(read.shape);
                    shape = self.types.union(shape, unknown);
                }
                continue;
            };
            let mut seen = read.shape;
            if let Some(Con::Mesh(dim)) = defined.con() {
                fits &= self.require_on(dim, defined.origin, seen, read.at);
                seen = self.types.off_mesh(seen);
            }
            for &step in path.0.iter().rev() {
                if step.from != Dim::NOWHERE {
                    let others = self.types.dims(!DimSet::from(step.from));
                    fits &= self.require(Need::MovedOff(step.from), seen, others, read.at);
                }
                seen = self.types.before(step, seen);
            }
            shape = self.types.union(shape, seen);
        }
        fits.then_some(shape)
    }

    /// The dimensions that come of reading a field of this `shape` through an undeclared offset.
    fn untraced_read(&mut self, shape: Ty) -> Ty {
        if self.types.get(shape).class().is_some() {
            self.types.restrict(shape, class::UNTRACED).expect("a mark excludes nothing");
        }
        self.types.variable(class::UNKNOWN_DIMS)
    }

    /// Reports a call that put `arguments` from two mesh locations together point by point, as the
    /// `shape` of its result shows. The callee's scheme only says that it takes their union.
    pub(super) fn mixes_locations(&mut self, shape: Ty, arguments: &[Operand]) -> bool {
        let mesh_of = |types: &mut Types, shape| {
            let node = types.get(shape);
            (types.constant_dims(node).unwrap_or_default() & types.theory.mesh, node.origin)
        };
        let (all, mut first) = (mesh_of(&mut self.types, shape).0, None);
        all.iter().count() > 1
            && arguments.iter().any(|argument| {
                let (mesh, origin) = mesh_of(&mut self.types, argument.ty.shape);
                let Some(dim) = mesh.only().filter(|&dim| all.contains(dim)) else { return false };
                let (dim, origin) = *first.get_or_insert((dim, origin));
                !self.require_on(dim, origin, argument.ty.shape, argument.at)
            })
    }

    /// Requires `shape` to have no mesh location other than `dim`, for the reason at `origin`.
    fn require_on(&mut self, dim: Dim, origin: Origin, shape: Ty, at: Origin) -> bool {
        let allowed = !self.types.theory.mesh | dim.into();
        let allowed = self.types.with_origin(origin, |types| types.dims(allowed));
        self.require(Need::ReadOn(dim), shape, allowed, at)
    }
}
