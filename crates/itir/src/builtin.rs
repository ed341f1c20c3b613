//! The one table of builtins: their names, operand classes and descriptions.

use crate::Dtype;

/// A set of scalar types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Class {
    /// Every scalar type.
    Scalar,
    /// Integers and floats.
    Number,
    /// `float32` and `float64`.
    Float,
    /// Signed and unsigned integers.
    Integer,
    /// `bool` and the integers, on which logical operations work bit by bit.
    Logical,
    /// `bool` alone.
    Bool,
}

impl Class {
    /// Whether `dtype` belongs to this class.
    pub fn contains(self, dtype: Dtype) -> bool {
        match self {
            Class::Scalar => true,
            Class::Number => dtype != Dtype::Bool,
            Class::Float => dtype.is_float(),
            Class::Integer => dtype.is_integer(),
            Class::Logical => !dtype.is_float(),
            Class::Bool => dtype == Dtype::Bool,
        }
    }
}

/// Declares an enum of scalar operations: those that keep their operand's type, then predicates.
macro_rules! operations {
    ($(#[$doc:meta])* $enum:ident {
        $($variant:ident($name:literal, $class:ident),)*
    } predicates {
        $($predicate:ident($predicate_name:literal, $predicate_class:ident),)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $enum {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
            $(#[doc = concat!("`", $predicate_name, "`")] $predicate,)*
        }

        impl $enum {
            /// Every such operation.
            pub const ALL: &[$enum] = &[$($enum::$variant,)* $($enum::$predicate,)*];

            /// The name in ITIR.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* $(Self::$predicate => $predicate_name,)* }
            }

            /// The types that its operands may have.
            pub fn class(self) -> Class {
                match self {
                    $(Self::$variant => Class::$class,)*
                    $(Self::$predicate => Class::$predicate_class,)*
                }
            }

            /// Whether the result is a `bool`, and not of the first operand's type.
            pub fn is_predicate(self) -> bool {
                matches!(self, $(Self::$predicate)|*)
            }

            fn from_name(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    $($predicate_name => Some(Self::$predicate),)*
                    _ => None,
                }
            }
        }
    };
}

operations! {
    /// An operation on one scalar.
    UnaryOp {
        Abs("abs", Number),
        Neg("neg", Number),
        Not("not_", Bool),
        Sin("sin", Float),
        Cos("cos", Float),
        Tan("tan", Float),
        Arcsin("arcsin", Float),
        Arccos("arccos", Float),
        Arctan("arctan", Float),
        Sinh("sinh", Float),
        Cosh("cosh", Float),
        Tanh("tanh", Float),
        Arcsinh("arcsinh", Float),
        Arccosh("arccosh", Float),
        Arctanh("arctanh", Float),
        Sqrt("sqrt", Float),
        Cbrt("cbrt", Float),
        Exp("exp", Float),
        Log("log", Float),
        Log10("log10", Float),
        Gamma("gamma", Float),
        Erf("erf", Float),
        Erfc("erfc", Float),
        Floor("floor", Float),
        Ceil("ceil", Float),
        Trunc("trunc", Float),
        Round("round", Float),
        RoundAway("round_away", Float),
    } predicates {
        IsFinite("isfinite", Float),
        IsInf("isinf", Float),
        IsNan("isnan", Float),
    }
}

operations! {
    /// An operation on two scalars of one type. Only `power` takes an exponent of another.
    BinaryOp {
        Plus("plus", Number),
        Minus("minus", Number),
        Multiplies("multiplies", Number),
        Divides("divides", Number),
        Mod("mod", Number),
        FloorDiv("floordiv", Number),
        Fmod("fmod", Number),
        Minimum("minimum", Number),
        Maximum("maximum", Number),
        Power("power", Number),
        And("and_", Logical),
        Or("or_", Logical),
        Xor("xor_", Logical),
    } predicates {
        Eq("eq", Scalar),
        NotEq("not_eq", Scalar),
        Less("less", Scalar),
        LessEqual("less_equal", Scalar),
        Greater("greater", Scalar),
        GreaterEqual("greater_equal", Scalar),
    }
}

/// Declares [`Builtin`]; each structural builtin has its name, then any older names.
macro_rules! builtins {
    ($($(#[$doc:meta])* $variant:ident = $name:literal $(| $alias:literal)*,)*) => {
        /// A function that every program can name, unless it shadows the name.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Builtin {
            /// An operation on one scalar.
            Unary(UnaryOp),
            /// An operation on two scalars. A comparison of an axis with a bound is a domain, and
            /// `and_` and `or_` join domains.
            Binary(BinaryOp),
            /// A type's name: the second operand of `cast_`, or a conversion when it is called.
            Dtype(Dtype),
            $($(#[$doc])* $variant,)*
        }

        impl Builtin {
            /// Every builtin.
            pub fn all() -> impl Iterator<Item = Builtin> {
                [$(Builtin::$variant),*]
                    .into_iter()
                    .chain(UnaryOp::ALL.iter().copied().map(Builtin::Unary))
                    .chain(BinaryOp::ALL.iter().copied().map(Builtin::Binary))
                    .chain(Dtype::ALL.iter().copied().map(Builtin::Dtype))
            }

            /// The name in ITIR.
            pub fn name(self) -> &'static str {
                match self {
                    Builtin::Unary(op) => op.name(),
                    Builtin::Binary(op) => op.name(),
                    Builtin::Dtype(dtype) => dtype.name(),
                    $(Builtin::$variant => $name,)*
                }
            }

            /// The builtin with this name, in GT4Py 1.2 or 1.0.
            pub fn from_name(name: &str) -> Option<Builtin> {
                match name {
                    $($name $(| $alias)* => Some(Builtin::$variant),)*
                    _ => BinaryOp::from_name(name)
                        .map(Builtin::Binary)
                        .or_else(|| UnaryOp::from_name(name).map(Builtin::Unary))
                        .or_else(|| Dtype::from_name(name).map(Builtin::Dtype)),
                }
            }
        }
    };
}

builtins! {
    /// `deref(it)`: the value where the iterator stands.
    Deref = "deref",
    /// `can_deref(it)`: false once the iterator has gone to a missing neighbour.
    CanDeref = "can_deref",
    /// `shift(offset, n, …)(it)`: the iterator moved by each pair in turn. With an axis in
    /// place of the offset, its index along that axis becomes `n`.
    Shift = "shift",
    /// `lift(stencil)(its…)`: an iterator over the stencil's results.
    Lift = "lift",
    /// `scan(pass, forward, init)(its…)`: the recurrence `pass(carry, its…)` along a column.
    Scan = "scan",
    /// `neighbors(c, it)`: the list of the values at the neighbours.
    Neighbors = "neighbors",
    /// `derefed_neighbor_shift(c)(it)`: `neighbors`, curried.
    DerefedNeighborShift = "derefed_neighbor_shift",
    /// `neighbor_shift(c)(it)`: the `lift` of `derefed_neighbor_shift(c)`.
    NeighborShift = "neighbor_shift",
    /// `fold(f, init, lists…)`: folds from the left, leaving out missing neighbours.
    Fold = "fold",
    /// `reduce(f, init)(lists…)`: `fold`, curried.
    Reduce = "reduce",
    /// `zip(lists…)`: the list of tuples.
    Zip = "zip",
    /// `map_list(f)(lists…)`: applies `f` element by element.
    MapList = "map_list" | "map_",
    /// `make_list(values…)`: the list of these values.
    MakeList = "make_list",
    /// `make_const_list(value)`: a list of any length that repeats the value.
    MakeConstList = "make_const_list",
    /// `list_get(i, list)`: an element, whether or not its neighbour is missing.
    ListGet = "list_get",
    /// `make_tuple(values…)`: the tuple of these values.
    MakeTuple = "make_tuple",
    /// `tuple_get(i, tuple)`: a member; `i` is a literal.
    TupleGet = "tuple_get",
    /// `map_tuple(f)(tuple)`: applies `f` to each member.
    MapTuple = "map_tuple",
    /// `tree_map_tuple(f)(tuple)`: applies `f` to each leaf of nested tuples.
    TreeMapTuple = "tree_map_tuple",
    /// `if_(condition, a, b)`: the selected operand; the other has no effect.
    If = "if_",
    /// `while_(limit, condition, step, init)`: applies `step` while `condition` holds of the
    /// state. If it still holds after `limit` steps, that is an error.
    While = "while_",
    /// `cast_(value, type)`: a conversion.
    Cast = "cast_",
    /// `as_fieldop(stencil, domain)(fields…)`: the field of the stencil's results. The domain is
    /// optional.
    AsFieldop = "as_fieldop",
    /// `broadcast(field, {axes…})`: the same values over more dimensions.
    Broadcast = "broadcast",
    /// `concat_where(domain, a, b)`: `a` inside the domain and `b` outside it.
    ConcatWhere = "concat_where",
    /// `index(axis)`: the field of each point's `int32` index.
    Index = "index",
    /// `named_range(axis, start, stop)`: a half-open range.
    NamedRange = "named_range",
    /// `cartesian_domain(ranges…)`: the product of the ranges.
    CartesianDomain = "cartesian_domain",
    /// `unstructured_domain(ranges…)`: the product of the ranges.
    UnstructuredDomain = "unstructured_domain",
    /// `get_domain_range(field, axis)`: `{start, stop}` of an argument or a temporary.
    GetDomainRange = "get_domain_range",
    /// `neighbor_range(c, start, stop)`: `{start, stop}` of the least range that holds every
    /// neighbour of these rows. Rows outside the table have none; no neighbours give `{0, 0}`.
    NeighborRange = "neighbor_range",
    /// `unassigned(x)`: a zero of the type of `x`, which checked mode reports as a read of `x`
    /// before its assignment.
    Unassigned = "unassigned",
    /// `out_of_range(x)`: a zero of the type of `x`, which checked mode reports as an access
    /// outside the array `x`.
    OutOfRange = "out_of_range",
    /// `array(it, ranges…)`: the array of the values that `it` has at the indices in the named
    /// ranges, to which it is shifted absolutely.
    Array = "array",
    /// `element(a, indices…)`: an element of an array, or zero outside its ranges.
    Element = "element",
    /// `update(a, indices…, value)`: the array that differs from `a` in one element. An index
    /// outside its ranges is an error.
    Update = "update",
}

impl Builtin {
    /// What checked mode says of this builtin's result, if that stands for a fault. `variable` is
    /// the name of its operand, if the operand is a name.
    pub fn fault(self, variable: Option<&str>) -> Option<String> {
        let fact = match self {
            Builtin::Unassigned => "is read where it has not been assigned",
            Builtin::OutOfRange => "is indexed outside its array",
            _ => return None,
        };
        Some(variable.map_or(format!("a field {fact}"), |name| format!("`{name}` {fact}")))
    }
}
