//! Expressions and their types. An expression has no effect and cannot trap.

use std::ops::{Add, Not, Sub};

use itir::{BinaryOp, Dtype, Scalar, UnaryOp};

use crate::{Access, ArrayId, Form, Maths, ScalarId, Table, VarId, Variable};

/// The type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// One of ITIR's values, with ITIR's arithmetic.
    Scalar(Dtype),
    /// One such value in each lane. A vector of `bool` is a mask.
    Vector(Dtype),
    /// A 64-bit integer that does not overflow, such as a loop's index.
    Index,
    /// A number of bytes, or a place in memory. It wraps, and may lie outside any array.
    Address,
    /// Two indices: a start, and a stop that is not included.
    Range,
}

/// A value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    /// A scalar constant.
    Const(Scalar),
    /// A constant of [`Type::Index`].
    Index(i64),
    /// A variable.
    Var(VarId),
    /// The element at an index of a variable that is an array.
    Element(VarId, Box<Expr>),
    /// One of the program's scalars.
    Scalar(ScalarId, Dtype),
    /// One of ITIR's operations.
    Unary(UnaryOp, Box<Expr>),
    /// One of ITIR's operations. Its operands are both vectors, or neither is.
    Binary(BinaryOp, Box<[Expr; 2]>),
    /// A conversion between dtypes, or between an index and an integer.
    Cast(Type, Box<Expr>),
    /// A condition, and the values for true and for false. The condition may be a scalar even if
    /// they are vectors.
    Select(Box<[Expr; 3]>),
    /// An operation that only LIR has.
    Call(Intrinsic, Vec<Expr>),
    /// An array's element. It is zero where the access's mask is false.
    Load(Box<Access>),
}

/// The operations besides ITIR's. Each names its operands in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Intrinsic {
    /// The range from a start to a stop.
    Range,
    /// The start of a range.
    Start,
    /// The stop of a range.
    Stop,
    /// The intersection of two ranges. It is not reversed.
    Meet,
    /// The least range that holds any number of others.
    Hull,
    /// A range, with an index added to its start and another to its stop.
    Moved,
    /// Whether a range has no index.
    IsEmpty,
    /// Whether a range that is not reversed holds an index.
    Holds,
    /// Whether any number of conditions all hold.
    All,

    /// One of our own maths functions, of one or two floats of one type.
    Maths(Maths),
    /// The product of two floats plus a third, rounded once. Only those functions use it.
    MultiplyAdd,
    /// The bits of a float as an unsigned integer, or the other way.
    Reinterpret,
    /// An unsigned integer, moved up by fewer bits than it has.
    ShiftLeft,
    /// The same, moved down.
    ShiftRight,
    /// The entry of a table, in this dtype, at an unsigned integer modulo the table's length.
    LookUp(Table, Dtype),

    /// The indices along an axis of an array.
    Extent(ArrayId, usize),
    /// The address at which an array has index zero on every axis.
    Origin(ArrayId),
    /// The bytes from one element to the next along an axis.
    Stride(ArrayId, usize),
    /// What an index along an axis adds to an address.
    Offset(ArrayId, usize),
    /// Whether that fits 32 bits for all indices along an axis.
    HasShortOffsets(ArrayId, usize),
    /// Whether an array is large, and aligned, enough to be written past the cache.
    Streams(ArrayId),
    /// What an address will be in the next row. Only the pass `look_ahead` can compute it.
    NextRow,

    /// The number of lanes.
    Width,
    /// A scalar in all lanes.
    Splat,
    /// The vector of `int32` that counts up from an index.
    Iota,
    /// The first lane of a vector.
    FirstLane,
    /// Whether a mask has a lane.
    Any,
    /// Whether a vector of integers is zero in all lanes.
    IsZero,
    /// The mask of the lanes that a range holds, counting from an index.
    Within,
    /// The mask of the lanes at which a range that is not reversed holds a vector of indices.
    Inside,
    /// The indices at which a whole vector can start within a range. It is not reversed.
    VectorStarts,

    /// The current block's range along this axis of the kernel's grid.
    Block(usize),
    /// A GPU thread's index along this axis, counting from the innermost, with blocks of this length.
    ThreadIndex(usize, i64),
    /// A GPU thread's levels, if each takes this many.
    ThreadStrip(i64),
    /// Whether a GPU thread has the first levels of its column.
    IsFirstStrip,

    /// The scalar argument at this index of the signature.
    Argument(usize, Dtype),
    /// The least range around a table's entries in a range of rows and a range of columns. If the
    /// flag is set, -1 does not count.
    NeighborRange(ArrayId, bool),
    /// Whether an array of `bool` has a true element.
    HasTrue(ArrayId),
    /// Whether the call has failed, or has been interrupted.
    HasFailed,
    /// Whether a `while` that has taken this many steps should end, because the call has been
    /// interrupted. It asks only once in many steps.
    ShouldStop,
}

impl Type {
    /// The type of a scalar condition.
    pub const BOOL: Type = Type::Scalar(Dtype::Bool);
    /// The type of a condition in each lane.
    pub const MASK: Type = Type::Vector(Dtype::Bool);

    /// Its dtype, if it is a scalar or a vector.
    pub fn dtype(self) -> Option<Dtype> {
        match self {
            Type::Scalar(dtype) | Type::Vector(dtype) => Some(dtype),
            _ => None,
        }
    }

    /// Whether it has lanes.
    pub fn is_vector(self) -> bool {
        matches!(self, Type::Vector(_))
    }

    /// The same shape with another dtype.
    pub fn of(self, dtype: Dtype) -> Type {
        if self.is_vector() { Type::Vector(dtype) } else { Type::Scalar(dtype) }
    }
}

impl Intrinsic {
    /// A call of it.
    pub fn of(self, operands: impl IntoIterator<Item = Expr>) -> Expr {
        Expr::Call(self, operands.into_iter().collect())
    }

    /// The types of its operands and of its result, for a first operand of this type. The last of
    /// the operands repeats if it is [variadic](Self::is_variadic).
    pub(crate) fn signature(self, first: Type) -> (Vec<Type>, Type) {
        use Type::{Address, Index, Range, Scalar, Vector};
        let (bool, mask, indices) = (Type::BOOL, Type::MASK, Vector(Dtype::Int32));
        let dtype = first.dtype().unwrap_or(Dtype::Bool);
        let (operands, result): (&[Type], Type) = match self {
            Self::Maths(Maths::Unary(_)) => (&[first], first),
            Self::Maths(Maths::Power) | Self::ShiftLeft | Self::ShiftRight => (&[first; 2], first),
            Self::MultiplyAdd => (&[first; 3], first),
            Self::Reinterpret => (&[first], first.of(with_the_same_bits(dtype))),
            Self::LookUp(_, entry) => (&[first], first.of(entry)),
            Self::Range => (&[Index, Index], Range),
            Self::Start | Self::Stop => (&[Range], Index),
            Self::Meet | Self::NeighborRange(..) => (&[Range, Range], Range),
            Self::Hull | Self::VectorStarts => (&[Range], Range),
            Self::Moved => (&[Range, Index, Index], Range),
            Self::IsEmpty => (&[Range], bool),
            Self::Holds => (&[Range, Index], bool),
            Self::All => (&[bool], bool),
            Self::Extent(..) | Self::Block(_) | Self::ThreadStrip(_) => (&[], Range),
            Self::Origin(_) => (&[], Address),
            Self::Stride(..) | Self::Width | Self::ThreadIndex(..) => (&[], Index),
            Self::Offset(..) => (&[Index], Address),
            Self::HasShortOffsets(..) | Self::Streams(_) | Self::IsFirstStrip => (&[], bool),
            Self::HasTrue(_) | Self::HasFailed => (&[], bool),
            Self::ShouldStop => (&[Index], bool),
            Self::NextRow => (&[Address], Address),
            Self::Splat => (&[Scalar(dtype)], Vector(dtype)),
            Self::Iota => (&[Index], indices),
            Self::FirstLane => (&[Vector(dtype)], Scalar(dtype)),
            Self::Any => (&[mask], bool),
            Self::IsZero => (&[Vector(dtype)], bool),
            Self::Within => (&[Range, Index], mask),
            Self::Inside => (&[Range, indices], mask),
            Self::Argument(_, dtype) => (&[], Scalar(dtype)),
        };
        (operands.into(), result)
    }

    /// Whether it takes any number of operands.
    pub(crate) fn is_variadic(self) -> bool {
        matches!(self, Self::All | Self::Hull)
    }
}

fn with_the_same_bits(dtype: Dtype) -> Dtype {
    match dtype {
        Dtype::Float32 => Dtype::UInt32,
        Dtype::Float64 => Dtype::UInt64,
        Dtype::UInt32 => Dtype::Float32,
        _ => Dtype::Float64,
    }
}

impl Expr {
    /// Its type, among these variables.
    pub fn ty(&self, variables: &[Variable]) -> Type {
        match self {
            Expr::Const(value) => Type::Scalar(value.dtype()),
            Expr::Index(_) => Type::Index,
            Expr::Var(variable) | Expr::Element(variable, _) => variables[variable.index()].ty,
            Expr::Scalar(_, dtype) => Type::Scalar(*dtype),
            Expr::Unary(op, a) if op.is_predicate() => a.ty(variables).of(Dtype::Bool),
            Expr::Unary(_, a) => a.ty(variables),
            Expr::Binary(op, both) if op.is_predicate() => both[0].ty(variables).of(Dtype::Bool),
            Expr::Binary(_, both) => both[0].ty(variables),
            Expr::Cast(to, _) => *to,
            Expr::Select(all) => all[1].ty(variables),
            Expr::Call(intrinsic, operands) => {
                intrinsic.signature(operands.first().map_or(Type::BOOL, |it| it.ty(variables))).1
            }
            Expr::Load(access) => match access.form {
                Form::Scalar | Form::Constant => Type::Scalar(access.element),
                _ => Type::Vector(access.element),
            },
        }
    }

    /// `op` of this and another.
    pub fn binary(self, op: BinaryOp, other: Expr) -> Expr {
        Expr::Binary(op, [self, other].into())
    }

    /// `a` where this holds, and otherwise `b`.
    pub fn select(self, a: Expr, b: Expr) -> Expr {
        Expr::Select([self, a, b].into())
    }

    /// This as another type.
    pub fn cast(self, to: Type) -> Expr {
        Expr::Cast(to, self.into())
    }

    /// The start of this range.
    pub fn start(&self) -> Expr {
        self.end(0, Intrinsic::Start)
    }

    /// The stop of this range.
    pub fn stop(&self) -> Expr {
        self.end(1, Intrinsic::Stop)
    }

    fn end(&self, which: usize, intrinsic: Intrinsic) -> Expr {
        match self {
            Expr::Call(Intrinsic::Range, ends) => ends[which].clone(),
            range => intrinsic.of([range.clone()]),
        }
    }

    /// The intersection of this range and another.
    pub fn meet(self, other: Expr) -> Expr {
        Intrinsic::Meet.of([self, other])
    }

    /// This range with each end moved.
    pub fn moved(self, start: i64, stop: i64) -> Expr {
        match (start, stop) {
            (0, 0) => self,
            _ => Intrinsic::Moved.of([self, Expr::Index(start), Expr::Index(stop)]),
        }
    }

    /// This index plus a constant.
    pub fn plus(self, offset: i64) -> Expr {
        if offset == 0 { self } else { self + Expr::Index(offset) }
    }

    /// The inverse of [`plus`](Self::plus).
    pub(crate) fn split_offset(&self) -> (&Expr, i64) {
        match self {
            Expr::Binary(BinaryOp::Plus, both) if let [base, Expr::Index(by)] = &**both => {
                (base, *by)
            }
            _ => (self, 0),
        }
    }

    /// The index from which this vector counts up, if it does.
    pub fn as_iota(&self) -> Option<&Expr> {
        match self {
            Expr::Call(Intrinsic::Iota, operands) => operands.first(),
            _ => None,
        }
    }

    pub(crate) fn as_load(&self) -> Option<&Access> {
        match self {
            Expr::Load(access) => Some(access),
            _ => None,
        }
    }

    /// Whether it calls the C library, among these variables.
    pub fn is_library_call(&self, variables: &[Variable]) -> bool {
        match *self {
            Expr::Unary(UnaryOp::Not | UnaryOp::Neg | UnaryOp::Abs, _) => false,
            Expr::Unary(UnaryOp::Sqrt, _) => !self.ty(variables).is_vector(),
            Expr::Unary(op, _) => !op.is_predicate(),
            Expr::Binary(BinaryOp::Power, _) => {
                self.ty(variables).dtype().is_some_and(Dtype::is_float)
            }
            _ => false,
        }
    }

    /// The expressions directly in it.
    pub fn operands(&self) -> impl Iterator<Item = &Expr> {
        let own: &[Expr] = match self {
            Expr::Element(_, a) | Expr::Unary(_, a) | Expr::Cast(_, a) => std::slice::from_ref(a),
            Expr::Binary(_, both) => &**both,
            Expr::Select(all) => &**all,
            Expr::Call(_, all) => all,
            _ => &[],
        };
        own.iter().chain(self.as_load().into_iter().flat_map(Access::exprs))
    }

    pub(crate) fn for_each_operand(&mut self, visit: impl FnMut(&mut Expr)) {
        let own: &mut [Expr] = match self {
            Expr::Element(_, a) | Expr::Unary(_, a) | Expr::Cast(_, a) => std::slice::from_mut(a),
            Expr::Binary(_, both) => &mut **both,
            Expr::Select(all) => &mut **all,
            Expr::Call(_, all) => all,
            Expr::Load(access) => return access.exprs_mut().for_each(visit),
            _ => &mut [],
        };
        own.iter_mut().for_each(visit);
    }

    /// It, and all the expressions in it.
    pub fn parts(&self) -> impl Iterator<Item = &Expr> {
        let (mut first, mut pending) = (Some(self), Vec::new());
        std::iter::from_fn(move || {
            let expr = first.take().or_else(|| pending.pop())?;
            pending.extend(expr.operands());
            Some(expr)
        })
    }

    /// The variables that it reads.
    pub(crate) fn variables(&self) -> impl Iterator<Item = VarId> {
        self.parts().filter_map(|part| match part {
            Expr::Var(variable) | Expr::Element(variable, _) => Some(*variable),
            _ => None,
        })
    }

    /// Lets `rule` change each of its parts, operands first.
    pub(crate) fn rewrite(&mut self, rule: &mut impl FnMut(&mut Expr)) {
        self.for_each_operand(|operand| operand.rewrite(rule));
        rule(self);
    }

    /// Replaces it by a function of itself.
    pub(crate) fn wrap(&mut self, wrapper: impl FnOnce(Expr) -> Expr) {
        *self = wrapper(std::mem::replace(self, Expr::Index(0)));
    }
}

impl From<VarId> for Expr {
    fn from(variable: VarId) -> Expr {
        Expr::Var(variable)
    }
}

impl Add for Expr {
    type Output = Expr;

    fn add(self, other: Expr) -> Expr {
        self.binary(BinaryOp::Plus, other)
    }
}

impl Sub for Expr {
    type Output = Expr;

    fn sub(self, other: Expr) -> Expr {
        self.binary(BinaryOp::Minus, other)
    }
}

impl Not for Expr {
    type Output = Expr;

    fn not(self) -> Expr {
        Expr::Unary(UnaryOp::Not, self.into())
    }
}
