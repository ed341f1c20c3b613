//! What expressions evaluate to.

use std::cell::{Cell, OnceCell, RefCell};
use std::ops::Range;

use itir::{Builtin, ExprId, Scalar};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::machine::Array;
use crate::memory::{BufferId, Table};
use crate::region::{Dim, Position, Region};
use crate::scope::{Caller, Scope};
use crate::shared::Shared;
use crate::trace::Trace;
use crate::{Outcome, ill_typed};

/// Numbers, arrays, and tuples and lists of them, are *data*. Data is also a field that is the same
/// everywhere, and a tuple of fields is a field of tuples.
#[derive(Clone)]
pub(crate) enum Value {
    Number(Number),
    Tuple(Shared<Vec<Value>>),
    List(Shared<List>),
    Array(Shared<Array>),
    Function(Function),
    Iterator(Shared<Cursor>),
    Field(Shared<Field>),
    /// One of two functions or iterators, by a per-point condition. What is done with it is done
    /// with both, until data comes out.
    Choice(Shared<(Number, Value, Value)>),
    Domain(Shared<Region>),
    Axis(Dim),
    /// An infinite bound: `i64::MIN` or `i64::MAX`.
    Infinity(i64),
    /// A translation from one dimension to another, or to itself.
    Along(Dim, Dim),
    Table(Table),
}

#[derive(Clone, Copy)]
pub(crate) struct Number {
    pub(crate) value: Scalar,
    pub(crate) trace: Trace,
    /// Whether it is made of `can_deref` and `and_` alone, so that the tables decide it.
    pub(crate) from_tables: bool,
}

pub(crate) enum List {
    /// One value, at any length.
    Repeated(Value),
    Elements(Vec<Element>),
}

#[derive(Clone)]
pub(crate) struct Element {
    pub(crate) value: Value,
    /// Whether its neighbour exists; `None` if it has none that could be missing.
    pub(crate) present: Option<Number>,
}

#[derive(Clone)]
pub(crate) enum Function {
    Builtin(Builtin),
    /// A curried builtin with its first operands, such as `lift(stencil)`.
    Curried(Builtin, Shared<Vec<Value>>),
    /// A lambda, and the scope that it was written in.
    Closure(ExprId, Scope),
}

pub(crate) enum Field {
    Array(BufferId),
    Index(Dim),
    /// A member of a field of tuples.
    Member(Value, usize),
    Concat(Shared<Region>, Value, Value),
    /// `as_fieldop(stencil)(fields…)`, with the column that its domain states.
    Stencil(Application<Position>, Option<Range<i64>>),
}

/// An iterator.
#[derive(Clone)]
pub(crate) enum Cursor {
    Field(Value, Place),
    /// With the steps that its iterators have yet to take.
    Lifted(Shared<Lift>, Steps),
}

/// `lift(stencil)(iterators…)`
pub(crate) struct Lift {
    pub(crate) application: Application<Steps>,
    pub(crate) validities: RefCell<FxHashMap<Steps, Validity>>,
}

/// Where an iterator stands, and how it came there.
#[derive(Clone)]
pub(crate) struct Place {
    pub(crate) position: Position,
    /// The origin of the position: table entries and distances.
    pub(crate) route: Trace,
    pub(crate) validity: Validity,
    /// Whether it has taken a step that depends on data.
    pub(crate) wandering: bool,
    /// The last table that it went through.
    pub(crate) table: Option<Table>,
}

/// Whether an iterator stands anywhere.
#[derive(Clone, Copy)]
pub(crate) struct Validity {
    /// It is a scalar if the iterator cannot have met a missing neighbour.
    pub(crate) valid: Number,
    /// In checked mode, the step that led to a missing neighbour.
    pub(crate) fault: Trace,
}

pub(crate) type Steps = SmallVec<[Step; 1]>;

/// One pair of a `shift`: a distance or a neighbour's number, with its origin.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Step {
    pub(crate) way: Way,
    pub(crate) by: i64,
    pub(crate) trace: Trace,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Way {
    Along(Dim, Dim),
    Neighbor(Table),
    /// To an index, from wherever it stands.
    To(Dim),
}

/// A stencil with its arguments, and its results so far by where they were asked for.
pub(crate) struct Application<Where> {
    pub(crate) stencil: Value,
    pub(crate) arguments: Vec<Value>,
    pub(crate) caller: Caller,
    pub(crate) results: RefCell<FxHashMap<Where, Value>>,
    /// If the stencil is a scan, its columns, by where they stand apart from the level.
    pub(crate) columns: RefCell<FxHashMap<Where, Shared<Column>>>,
    /// The axes of the arrays in its results, unless it has been seen to vary along them. It is
    /// `None` before the first result.
    pub(crate) ignored: RefCell<Option<Vec<Dim>>>,
}

/// An application of a scan at one horizontal position.
pub(crate) struct Column {
    pub(crate) pass: Value,
    pub(crate) forward: bool,
    pub(crate) init: Value,
    /// They stand at the caller's level.
    pub(crate) iterators: Vec<Value>,
    pub(crate) caller: Caller,
    pub(crate) stated: Option<Range<i64>>,
    /// In the run: the state after each level, from the lowest.
    pub(crate) states: OnceCell<Vec<Value>>,
    /// In the survey: whether a probe has found that no level asks for an open index.
    pub(crate) probed: Cell<bool>,
}

impl Number {
    pub(crate) fn new(value: impl Into<Scalar>, trace: Trace) -> Self {
        Number { value: value.into(), trace, from_tables: false }
    }

    pub(crate) fn is_true(self) -> bool {
        self.value == Scalar::Bool(true)
    }

    /// The value as an index; one beyond `i64` is as far outside as any.
    pub(crate) fn index(self) -> Outcome<i64> {
        let Some(value) = self.value.as_integer() else { return ill_typed("an integer") };
        Ok(value.try_into().unwrap_or(i64::MAX))
    }
}

impl Value {
    pub(crate) fn scalar(value: impl Into<Scalar>) -> Value {
        Value::Number(Number::new(value, Trace::Scalar))
    }

    pub(crate) fn tuple(members: Vec<Value>) -> Value {
        Value::Tuple(members.into())
    }

    pub(crate) fn list(elements: Vec<Element>) -> Value {
        Value::List(List::Elements(elements).into())
    }

    pub(crate) fn field(field: Field) -> Value {
        Value::Field(field.into())
    }

    pub(crate) fn iterator(field: Value, position: Position) -> Value {
        Value::Iterator(Cursor::Field(field, Place::new(position)).into())
    }

    /// The array, if it is an argument or a temporary.
    pub(crate) fn buffer(&self) -> Option<BufferId> {
        match self {
            Value::Field(field) if let Field::Array(buffer) = **field => Some(buffer),
            _ => None,
        }
    }

    /// A member of a tuple, or of a field of tuples.
    pub(crate) fn member(&self, index: usize) -> Outcome<Value> {
        match self {
            Value::Tuple(members) if index < members.len() => Ok(members[index].clone()),
            Value::Field(_) => Ok(Value::field(Field::Member(self.clone(), index))),
            _ => ill_typed("a tuple with this member"),
        }
    }
}

impl List {
    /// The element at `index`, which is below its length.
    pub(crate) fn element(&self, index: usize) -> Element {
        match self {
            List::Repeated(value) => Element { value: value.clone(), present: None },
            List::Elements(elements) => elements[index].clone(),
        }
    }

    /// The length that the lists share; `None` if all are of any length.
    pub(crate) fn common_length(lists: &[&List]) -> Outcome<Option<usize>> {
        let mut lengths = lists.iter().filter_map(|list| match list {
            List::Repeated(_) => None,
            List::Elements(elements) => Some(elements.len()),
        });
        let first = lengths.next();
        if lengths.all(|length| Some(length) == first) {
            Ok(first)
        } else {
            ill_typed("lists of one length")
        }
    }
}

impl Place {
    pub(crate) fn new(position: Position) -> Self {
        let (route, validity) = (Trace::Scalar, Validity::ALWAYS);
        Place { position, route, validity, wandering: false, table: None }
    }
}

impl Validity {
    pub(crate) const ALWAYS: Validity = Validity {
        valid: Number { value: Scalar::Bool(true), trace: Trace::Scalar, from_tables: true },
        fault: Trace::Scalar,
    };
}

impl<Where> Application<Where> {
    pub(crate) fn new(stencil: &Value, arguments: &[Value], caller: &Caller) -> Self {
        Application {
            stencil: stencil.clone(),
            arguments: arguments.to_vec(),
            caller: caller.clone(),
            results: RefCell::default(),
            columns: RefCell::default(),
            ignored: RefCell::default(),
        }
    }
}
