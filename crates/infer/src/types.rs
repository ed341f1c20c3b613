//! The type language of ITIR.
//!
//! A [`Type`] has two halves. Its *core* says what the thing is: a dtype, a tuple, a list, an
//! iterator, a function. Its *shape* says how it varies: as one value of a stencil, of scalar or
//! column size, or as a field over some dimensions. Cores meet by plain unification. Shapes are
//! expressions that are worked out as their variables become known, which is why an operator
//! over fields of any rank needs no constraint for each of its operations.

pub(crate) mod class;
mod dimensions;
mod location;
mod shape;

use itir::{Builtin, Dtype, ExprId, SymbolId};

pub(crate) use dimensions::{Dim, DimSet, Dimensions};
pub(crate) use location::Move;
pub(crate) use shape::Visited;

use crate::table::{self, Class, Head, Outcome, Table, Theory, Ty};

/// The table of ITIR's types.
pub(crate) type Types = Table<Itir>;
pub(crate) type Node = table::Node<Itir>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Type {
    pub(crate) core: Ty,
    pub(crate) shape: Ty,
}

/// The constructors, each with its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Con {
    /// `[core, shape]`: a whole [`Type`], as a function takes and returns it.
    Val,

    // Cores.
    Dtype(Dtype),
    /// `[row of cores]`
    Tuple,
    /// `[element, Neighbours]`
    List,
    /// `[dtype]`, with the rank.
    Array(u32),
    /// `[Stored, current location]`
    Iterator,
    /// `[row of Vals, Val]`
    Function,
    /// `[dimension set]`
    Axis,
    /// `[dimension set]`
    Range,
    /// `[dimension set]`
    Domain,
    /// `[Step, Neighbours or Cartesian]`
    Offset,
    /// `[dtype]`: the name of a dtype.
    Name,

    // Their parts.
    /// `[element, defined location]`
    Stored,
    /// `[from, to]`: two locations.
    Step,
    /// `[Length, Origin]`: how many elements a list has, and where they come from.
    Neighbours,
    /// In the place of `Neighbours`, for an offset that has none.
    Cartesian,
    Length(u32),
    /// `[Skips, Local]`. Either is a variable unless it is known.
    Origin,
    /// Some elements may belong to missing neighbours.
    Skips,
    /// The local dimension. It only informs: lists of equal length always go together.
    Local(Dim),

    // Locations.
    /// `[Mesh, moves]`
    Location,
    /// Cells, edges or the like.
    Mesh(Dim),
    /// `[earlier moves]`
    Moved(Move),

    // Shapes: sizes.
    /// A value that is the same everywhere, and so fits any size.
    Uniform,
    /// The size of the values in a scan's pass.
    Scalar,
    /// The size of a scan's results.
    Column(Dim),

    // Shapes: fields. Their operands may be any shapes, of which all dimensions count.
    /// A set of dimensions, by its number in [`Dimensions`].
    Dims(u32),
    /// `[shape, shape]`
    Union,
    /// `[shape]` without its mesh location.
    OffMesh,
    /// `[shape]` as seen from before a move.
    Before(Move),

    // Shapes: tuples. A size or a field is also the shape of a tuple, and then of each member.
    /// `[first, rest]`
    Members,
    /// The rest of a tuple that has no more members.
    End,
    /// `[shape, shape]`: member by member, the least shape that covers both.
    Join,

    // Constraints.
    /// `[shape, dimension set]`: the first has no dimension that the second lacks.
    Within(Need),
    /// `[a, b]`
    Equal,
    /// `[row of Vals, Val]`: a call of a builtin whose result depends on the number of operands.
    Applied(Builtin),
    /// `[row]`: see `FieldOp`.
    FieldOp {
        linked: bool,
    },
}

/// Why some dimensions must be among others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Need {
    /// A field is read by an iterator that stands on this mesh location.
    ReadOn(Dim),
    /// A field is read after a move away from this dimension.
    MovedOff(Dim),
    Broadcast,
    DomainRange,
    /// A statement's value fits its target.
    Value,
    /// A statement's domain has only dimensions of its target.
    DomainInTarget,
    /// A statement's domain has all the dimensions of its target.
    TargetInDomain,
}

/// The node that a term was made for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Origin {
    #[default]
    Unknown,
    Expr(ExprId),
    Symbol(SymbolId),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Itir;

impl Theory for Itir {
    type Con = Con;
    type Origin = Origin;
    type Context = Dimensions;

    fn admits(class: Class, con: Con) -> Option<Class> {
        class::admits(class, con)
    }

    #[inline]
    fn unify(types: &mut Types, a: Node, b: Node) -> Option<Outcome> {
        match (a.head, b.head) {
            (Head::Con(Con::Local(_)), Head::Con(Con::Local(_))) => Some(Ok(())),
            (Head::Con(Con::Moved(_)), _) | (_, Head::Con(Con::Moved(_))) => {
                Some(types.unify_moves(a, b))
            }
            (Head::Con(con), _) | (_, Head::Con(con)) if con.is_shape() => {
                Some(types.unify_shapes(a, b))
            }
            _ => None,
        }
    }
}

impl Con {
    fn is_field(self) -> bool {
        matches!(self, Con::Dims(_) | Con::Union | Con::OffMesh | Con::Before(_))
    }

    pub(crate) fn is_shape(self) -> bool {
        use Con::{Column, End, Join, Members, Scalar, Uniform};
        self.is_field() || matches!(self, Uniform | Scalar | Column(_) | Members | End | Join)
    }
}

impl Node {
    pub(crate) fn con(self) -> Option<Con> {
        match self.head {
            Head::Con(con) => Some(con),
            _ => None,
        }
    }

    pub(crate) fn class(self) -> Option<Class> {
        match self.head {
            Head::Var(class) => Some(class),
            _ => None,
        }
    }

    /// Whether this is the shape of a stencil's value.
    pub(crate) fn is_size(self) -> bool {
        match self.head {
            Head::Var(class) => class.families() == class::SIZE.families(),
            Head::Con(con) => matches!(con, Con::Uniform | Con::Scalar | Con::Column(_)),
            _ => false,
        }
    }

    pub(crate) fn is_untraced(self) -> bool {
        self.class().is_some_and(|class| class.has_mark(class::UNTRACED))
    }

    /// Whether this is the shape of a field.
    pub(crate) fn is_field(self) -> bool {
        self.con().is_some_and(Con::is_field)
    }
}

impl Types {
    pub(crate) fn fresh_type(&mut self) -> Type {
        Type { core: self.fresh(), shape: self.fresh() }
    }

    /// The type of something that is the same everywhere, such as a function or a literal.
    pub(crate) fn uniform(&mut self, core: Ty) -> Type {
        Type { core, shape: self.constant(Con::Uniform) }
    }

    pub(crate) fn dtype(&mut self, dtype: Dtype) -> Ty {
        self.constant(Con::Dtype(dtype))
    }

    pub(crate) fn pack(&mut self, ty: Type) -> Ty {
        self.binary(Con::Val, ty.core, ty.shape)
    }

    /// The halves of a member of a row of `Val`s.
    pub(crate) fn unpack(&mut self, val: Ty) -> Type {
        let [core, shape] = self.open(val, Con::Val).expect("such a row holds nothing else");
        Type { core, shape }
    }

    /// The operands of `ty` if it is a `con`. A free variable becomes one.
    pub(crate) fn open(&mut self, ty: Ty, con: Con) -> Option<[Ty; 2]> {
        let node = self.get(ty);
        match node.head {
            Head::Con(found) if found == con => Some(node.args),
            Head::Var(class) if class.is_free() => {
                let args = [self.fresh(), self.fresh()];
                let term = self.term(Head::Con(con), args);
                let term = self.get(term);
                self.bind(node, term).ok().map(|()| args)
            }
            _ => None,
        }
    }

    /// The row of `types`, then those of `rest`.
    pub(crate) fn parameters(&mut self, types: &[Type], rest: Ty) -> Ty {
        types.iter().rev().fold(rest, |rest, &ty| {
            let first = self.pack(ty);
            self.term(Head::Cons, [first, rest])
        })
    }

    pub(crate) fn function(&mut self, parameters: &[Type], result: Type) -> Type {
        self.variadic(parameters, Ty::EMPTY, result)
    }

    /// The function that takes `parameters`, then the row `rest`.
    pub(crate) fn variadic(&mut self, parameters: &[Type], rest: Ty, result: Type) -> Type {
        let (parameters, result) = (self.parameters(parameters, rest), self.pack(result));
        let core = self.binary(Con::Function, parameters, result);
        self.uniform(core)
    }

    pub(crate) fn tuple(&mut self, members: &[Type]) -> Type {
        let end = self.constant(Con::End);
        let (row, shape) = members.iter().rev().fold((Ty::EMPTY, end), |(row, shape), member| {
            (self.row(&[member.core], row), self.binary(Con::Members, member.shape, shape))
        });
        Type { core: self.unary(Con::Tuple, row), shape }
    }

    /// The known members of a tuple with this `row` of cores and this `shape`.
    pub(crate) fn tuple_members(&mut self, row: Ty, mut shape: Ty) -> Vec<Type> {
        let cores = self.members(row).0;
        let member = |core| {
            let [first, rest] = self.split(shape);
            shape = rest;
            Type { core, shape: first }
        };
        cores.into_iter().map(member).collect()
    }

    /// A key that orders constraints, or the parts of a union, by the `number`s of their variables
    /// and so independently of the order in which inference met them.
    pub(crate) fn rank(
        &mut self,
        term: Ty,
        number: impl Fn(Ty) -> usize,
    ) -> (Vec<usize>, Option<Need>) {
        let numbers =
            self.variables(&[term], 1).iter().map(|variable| number(variable.ty)).collect();
        (
            numbers,
            if let Some(Con::Within(need)) = self.get(term).con() { Some(need) } else { None },
        )
    }

    pub(crate) fn iterator(&mut self, current: Ty, defined: Ty, element: Ty) -> Ty {
        let stored = self.binary(Con::Stored, element, defined);
        self.binary(Con::Iterator, stored, current)
    }

    /// The `Neighbours` of a list, with variables for what is not known.
    pub(crate) fn neighbours(
        &mut self,
        length: Option<usize>,
        skip: bool,
        local: Option<Dim>,
    ) -> Ty {
        let length = length.map(|length| Con::Length(length as u32));
        let [length, skips, local] = [length, skip.then_some(Con::Skips), local.map(Con::Local)]
            .map(|known| match known {
                Some(con) => self.constant(con),
                None => self.fresh(),
            });
        let origin = self.binary(Con::Origin, skips, local);
        self.binary(Con::Neighbours, length, origin)
    }
}
