//! Reads the terms of the table as [`Type`]s.

use indexmap::IndexMap;
use itir::Name;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::{
    Class, Constraint, Dims, Length, Location, Mesh, Move, Neighbors, OpenDims, Row, Scheme, Size,
    Type, Value, Variable,
};
use crate::check;
use crate::table::{self, Head, Substitution, Ty};
use crate::types::{self as inner, Con, Dim, DimSet, Need, Node, Types, class};

/// A type can be exponentially longer than its program, so only this many terms of it are read.
const LONGEST: usize = 2000;
const DEEPEST: usize = 40;
const LONGEST_IN_ERRORS: usize = 60;

pub(crate) struct Reader<'a> {
    types: &'a mut Types,
    /// The dtypes and shapes that users decide. The dtype of any other literal reads as its
    /// default. `None` while inference goes on.
    open: Option<&'a FxHashSet<Ty>>,
    /// A shape variable reads as a field's dimensions if it is among these, or has been read as
    /// dimensions before. Otherwise nothing depends on it, and it does not show.
    fields: Option<&'a FxHashSet<Ty>>,
    dimensions: FxHashSet<Ty>,
    /// The variables so far.
    met: IndexMap<Variable, (Ty, Sort), FxBuildHasher>,
    left: usize,
    depth: usize,
}

/// How to read a term.
#[derive(Clone, Copy)]
enum Sort {
    /// As a core with this shape.
    Type(Ty),
    Location,
    Size,
    Dims,
    Length,
    /// As a `Stored`, for its element or for its location.
    Element,
    Defined,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(
        types: &'a mut Types,
        open: &'a FxHashSet<Ty>,
        fields: Option<&'a FxHashSet<Ty>>,
    ) -> Self {
        types.refuel();
        Reader { open: Some(open), fields, left: LONGEST, ..Reader::for_errors(types) }
    }

    pub(crate) fn for_errors(types: &'a mut Types) -> Self {
        let (dimensions, met) = Default::default();
        let left = LONGEST_IN_ERRORS;
        Reader { types, open: None, fields: None, dimensions, met, left, depth: 0 }
    }

    pub(crate) fn scheme(&mut self, scheme: &check::Scheme) -> Scheme {
        self.generalised(scheme.start, &scheme.constraints, |reader| reader.ty(scheme.ty))
    }

    /// The scheme of a program: a function of its parameters that gives nothing.
    pub(crate) fn program(&mut self, parameters: &[inner::Type], constraints: &[Ty]) -> Scheme {
        self.generalised(1, constraints, |reader| {
            let parameter = |&ty| {
                reader.left = LONGEST;
                reader.ty(ty)
            };
            let parameters =
                Row { members: parameters.iter().map(parameter).collect(), rest: None };
            let result = Type::Tuple(Row { members: Vec::new(), rest: None }).into();
            Type::Function { parameters, result }
        })
    }

    fn generalised(
        &mut self,
        start: u32,
        constraints: &[Ty],
        read: impl Fn(&mut Self) -> Type,
    ) -> Scheme {
        let mut constraints = constraints.to_vec();
        constraints.sort_by_cached_key(|&term| match self.types.get(term).con() {
            Some(Con::Within(need)) => Some(need),
            _ => None,
        });
        constraints.truncate(LONGEST);
        let mut pass = || {
            self.met.clear();
            self.left = LONGEST;
            let ty = read(self);
            (ty, constraints.iter().map(|&term| self.constraint(term)).collect())
        };
        // The first pass finds which shapes are dimensions.
        pass();
        let (ty, constraints) = pass();
        let generic = self.met.iter().filter(|(_, (ty, _))| self.types.get(*ty).level >= start);
        Scheme { variables: generic.map(|(&variable, _)| variable).collect(), ty, constraints }
    }

    /// What the variables of the scheme that was read last became in a use that made these `copies`.
    pub(crate) fn instance(
        &mut self,
        copies: &Substitution,
        fields: &'a FxHashSet<Ty>,
    ) -> Vec<(Variable, Value)> {
        self.fields = Some(fields);
        let met = std::mem::take(&mut self.met);
        let value = |(variable, (ty, sort))| {
            let sort = match sort {
                Sort::Type(shape) => Sort::Type(copies.get(&shape).copied().unwrap_or(Ty::EMPTY)),
                sort => sort,
            };
            let copy = *copies.get(&ty)?;
            self.left = LONGEST;
            Some((variable, self.sorted(copy, sort)))
        };
        met.into_iter().filter_map(value).collect()
    }

    /// Any part of a type.
    pub(crate) fn value(&mut self, term: Ty) -> Value {
        let node = self.types.get(term);
        let sort = match node.con() {
            _ if node.is_size() => Sort::Size,
            Some(Con::Location | Con::Mesh(_) | Con::Moved(_)) => Sort::Location,
            Some(con) if con.is_shape() => Sort::Dims,
            _ => Sort::Type(Ty::EMPTY),
        };
        self.sorted(term, sort)
    }

    fn sorted(&mut self, term: Ty, sort: Sort) -> Value {
        let node = self.types.unfold(term);
        match sort {
            _ if matches!(node.head, Head::Empty | Head::Cons | Head::Each) => {
                let (members, rest) = self.types.members(term);
                let rest = rest.map(|rest| self.any_member(rest));
                let mut each = |member| self.sorted(member, sort);
                let members = members.into_iter().take(LONGEST).map(&mut each).collect();
                Value::Row(Row { members, rest: rest.map(|member| each(member).into()) })
            }
            Sort::Type(shape) => Value::Type(self.ty(inner::Type { core: term, shape })),
            Sort::Location => Value::Location(self.location(term)),
            Sort::Size => Value::Size(self.size(node)),
            Sort::Dims => Value::Dims(self.dims(term, DimSet::EMPTY)),
            Sort::Length => Value::Length(self.neighbors(term).length),
            Sort::Element => Value::Type(self.stored(term).1),
            Sort::Defined => Value::Location(self.stored(term).0),
        }
    }

    pub(crate) fn ty(&mut self, ty: inner::Type) -> Type {
        if self.left == 0 || self.depth == DEEPEST {
            return Type::Elided;
        }
        self.left -= 1;
        self.depth += 1;
        let ty = self.shaped(ty);
        self.depth -= 1;
        ty
    }

    fn core(&mut self, core: Ty) -> Type {
        self.ty(inner::Type { core, shape: Ty::EMPTY })
    }

    fn shaped(&mut self, ty: inner::Type) -> Type {
        let (core, mut shape) = (self.types.get(ty.core), self.types.get(ty.shape));
        let mut is_field = shape.is_field() || self.is_dimensions(shape);
        if shape.con() == Some(Con::Join) {
            let spread = self.types.spread(shape.ty, 0);
            let joined: Vec<Node> = spread.joined.iter().map(|&ty| self.types.get(ty)).collect();
            let has_members = joined.iter().any(|node| node.con() == Some(Con::Members));
            if has_members && core.con() == Some(Con::Tuple) {
                return Type::Tuple(self.row(core.args[0], shape.ty));
            }
            is_field = spread.dims.is_some();
            shape = joined.into_iter().find(|node| !is_field && node.is_size()).unwrap_or(shape);
        }
        match core.con() {
            Some(Con::Tuple) if !is_field || shape.is_field() => {
                Type::Tuple(self.row(core.args[0], shape.ty))
            }
            Some(Con::Function) => Type::Function {
                parameters: self.row(core.args[0], Ty::EMPTY),
                result: self.core(core.args[1]).into(),
            },
            Some(Con::Iterator) => {
                let position = self.location(core.args[1]);
                let (defined, element) = self.stored(core.args[0]);
                Type::Iterator {
                    position,
                    defined,
                    element: element.into(),
                    size: self.size(shape),
                }
            }
            _ if is_field || shape.con() == Some(Con::Members) && self.has_dims(shape) => {
                self.field(core, shape)
            }
            _ if matches!(shape.con(), Some(Con::Column(_))) => {
                Type::Column(self.plain(core, Ty::EMPTY).into())
            }
            _ => self.plain(core, shape.ty),
        }
    }

    fn is_dimensions(&self, shape: Node) -> bool {
        let mut sets = [self.open, self.fields, Some(&self.dimensions)].into_iter().flatten();
        shape.class().is_some()
            && !shape.is_size()
            && (shape.is_untraced() || sets.any(|set| set.contains(&shape.ty)))
    }

    fn has_dims(&mut self, shape: Node) -> bool {
        self.types.known_dims(shape.ty).is_some_and(|dims| dims != DimSet::EMPTY)
    }

    /// Something whose `shape` does not show.
    fn plain(&mut self, node: Node, shape: Ty) -> Type {
        let [first, second] = node.args;
        match node.head {
            Head::Var(class) => self.type_variable(node.ty, class, shape),
            Head::Con(Con::Dtype(dtype)) => Type::Scalar(dtype),
            Head::Con(Con::List) => {
                Type::List { element: self.core(first).into(), neighbors: self.neighbors(second) }
            }
            Head::Con(Con::Array(rank)) => Type::Array { rank, element: self.core(first).into() },
            Head::Con(Con::Axis) => Type::Axis(self.dims(first, DimSet::EMPTY)),
            Head::Con(Con::Range) => Type::Range(self.dims(first, DimSet::EMPTY)),
            Head::Con(Con::Domain) => Type::Domain(self.dims(first, DimSet::EMPTY)),
            Head::Con(Con::Offset) => {
                let [source, target] = self.types.get(first).args.map(|end| self.location(end));
                let has_table = self.types.get(second).con() != Some(Con::Cartesian);
                Type::Offset {
                    source,
                    target,
                    neighbors: has_table.then(|| self.neighbors(second)),
                }
            }
            Head::Con(Con::Name) => Type::Dtype(self.core(first).into()),
            Head::Con(Con::Val) => self.ty(inner::Type { core: first, shape: second }),
            _ => Type::Unknown,
        }
    }

    fn type_variable(&mut self, variable: Ty, class: table::Class, shape: Ty) -> Type {
        match (self.open, class::default_of_literal(class)) {
            (Some(open), Some(dtype)) if !open.contains(&variable) => Type::Scalar(dtype),
            (Some(_), _) if class.has_mark(class::FAULTY) && !class.is_scalar() => Type::Unknown,
            _ => Type::Variable(self.variable(variable, class.into(), Sort::Type(shape))),
        }
    }

    /// One variable of the table stands for both halves of an unknown `Stored`, so it has two ids.
    fn variable(&mut self, ty: Ty, class: Class, sort: Sort) -> Variable {
        let id = 2 * ty.number() + u32::from(matches!(sort, Sort::Element));
        let variable = Variable { id, class };
        self.met.entry(variable).or_insert((ty, sort));
        variable
    }

    /// Where an iterator's field is defined, and what it holds.
    fn stored(&mut self, stored: Ty) -> (Location, Type) {
        let node = self.types.get(stored);
        if node.con().is_some() {
            return (self.location(node.args[1]), self.core(node.args[0]));
        }
        let mesh = Mesh::Variable(self.variable(node.ty, Class::Location, Sort::Defined));
        let element = Type::Variable(self.variable(node.ty, Class::Data, Sort::Element));
        (Location { mesh, moves: Vec::new() }, element)
    }

    fn size(&mut self, size: Node) -> Size {
        match size.head {
            Head::Var(_) => Size::Variable(self.variable(size.ty, Class::Size, Sort::Size)),
            Head::Con(Con::Column(_)) => Size::Column,
            Head::Con(Con::Scalar) => Size::Scalar,
            _ => Size::Uniform,
        }
    }

    fn location(&mut self, location: Ty) -> Location {
        let [mesh, moves] = self.types.location(location);
        let moves = self.types.moves(moves).1;
        let mesh = match mesh.con() {
            Some(Con::Mesh(dim)) => Mesh::Known(self.name(dim)),
            _ => Mesh::Variable(self.variable(mesh.ty, Class::Location, Sort::Location)),
        };
        Location { mesh, moves: self.moves(moves.0.iter()) }
    }

    fn moves<'m>(&self, moves: impl Iterator<Item = &'m inner::Move>) -> Vec<Move> {
        let named = |step: &inner::Move| Move {
            source: (step.from != Dim::NOWHERE).then(|| self.name(step.from)),
            target: self.name(step.to),
        };
        moves.take(DEEPEST).map(named).collect()
    }

    fn name(&self, dim: Dim) -> Name {
        self.types.theory.name(dim).into()
    }

    /// The `Neighbours` of a list, or only their length.
    fn neighbors(&mut self, neighbours: Ty) -> Neighbors {
        let node = self.types.get(neighbours);
        let (length, [skips, local]) = match node.con() {
            Some(Con::Neighbours) => {
                let origin = self.types.get(node.args[1]).args;
                (self.types.get(node.args[0]), origin.map(|part| self.types.get(part).con()))
            }
            _ => (node, [None; 2]),
        };
        let length = match length.con() {
            Some(Con::Length(length)) => Length::Known(length),
            _ => Length::Variable(self.variable(length.ty, Class::Length, Sort::Length)),
        };
        let local = if let Some(Con::Local(dim)) = local { Some(self.name(dim)) } else { None };
        Neighbors { length, skip: skips.is_some(), local }
    }

    fn field(&mut self, core: Node, shape: Node) -> Type {
        let local = (core.con() == Some(Con::List)).then(|| {
            let origin = self.types.get(core.args[1]).args[1];
            let local = self.types.get(origin).args[1];
            self.types.get(local).con()
        });
        let local =
            if let Some(Some(Con::Local(dim))) = local { dim.into() } else { DimSet::EMPTY };
        Type::Field { dims: self.dims(shape.ty, local), element: self.core(core.ty).into() }
    }

    fn dims(&mut self, shape: Ty, extra: DimSet) -> Dims {
        let spread = self.types.gather(shape, 0, DimSet::EMPTY, &mut Default::default());
        let open = spread.viewed.iter().take(LONGEST).map(|(unknown, view)| {
            self.dimensions.insert(*unknown);
            OpenDims {
                variable: self.variable(*unknown, Class::Dims, Sort::Dims),
                off_mesh: view.off_mesh,
                moves: self.moves(view.moves.0.iter().rev()),
            }
        });
        let (open, known) = (open.collect(), spread.dims.unwrap_or_default() | extra);
        Dims { known: known.iter().map(|dim| self.name(dim)).collect(), open }
    }

    /// The members of a row, whose shape is spread over them.
    fn row(&mut self, mut row: Ty, mut shape: Ty) -> Row {
        let mut members = Vec::new();
        loop {
            let node = self.types.unfold(row);
            // Splitting a variable would bind it.
            let is_variable = self.types.get(shape).con().is_none();
            let [first, rest] = if is_variable { [shape; 2] } else { self.types.split(shape) };
            match node.head {
                Head::Empty => return Row { members, rest: None },
                Head::Cons if self.left == 0 => {
                    return Row { members, rest: Some(Type::Elided.into()) };
                }
                Head::Cons => {
                    members.push(self.ty(inner::Type { core: node.args[0], shape: first }))
                }
                _ => {
                    let member = self.any_member(node.ty);
                    return Row { members, rest: Some(self.core(member).into()) };
                }
            }
            (row, shape) = (node.args[1], rest);
        }
    }

    /// What each member of an open row looks like, with the row's variable in the member's place.
    fn any_member(&mut self, row: Ty) -> Ty {
        let row = self.types.get(row);
        if row.head != Head::Each {
            return row.ty;
        }
        let member = self.any_member(row.args[1]);
        self.types.fill(row.args[0], member)
    }

    fn constraint(&mut self, constraint: Ty) -> Constraint {
        let node = self.types.get(constraint);
        let [a, b] = node.args;
        match node.con() {
            Some(Con::Within(need)) => {
                let dims = self.dims(a, DimSet::EMPTY);
                match need {
                    Need::ReadOn(dim) => Constraint::On(dims, self.name(dim)),
                    Need::MovedOff(dim) => Constraint::Without(dims, self.name(dim)),
                    _ => Constraint::Within(dims, self.dims(b, DimSet::EMPTY)),
                }
            }
            Some(Con::Applied(builtin)) => {
                Constraint::Call(self.core(b), builtin.name().into(), self.row(a, Ty::EMPTY))
            }
            Some(Con::FieldOp { .. }) => {
                let parts = self.types.members(a).0;
                let (arguments, result) = (parts[1], parts[5]);
                let dims = self.dims(result, DimSet::EMPTY);
                Constraint::FieldOperator(dims, self.row(arguments, Ty::EMPTY))
            }
            _ => Constraint::Equal(self.value(a), self.value(b)),
        }
    }
}
