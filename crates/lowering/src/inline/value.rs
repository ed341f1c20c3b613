//! The values of partial evaluation. They are hash-consed, so equal values have equal ids.

use std::rc::Rc;

use itir::limits::deep;
use itir::{Builtin, ExprId, Name, Scalar};
use smallvec::SmallVec;

use super::evaluate::GenericsId;
use super::iterators::Cursor;
use super::trail::Trail;
use super::{Inliner, Outcome};
use crate::graph::{End, FieldId, Graph, NodeId, StateArrayId, Step};
use crate::program::{Axis, Range};

itir::index_type! {
    /// An interned [`Form`].
    pub(super) struct FormId;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Value {
    Node(NodeId),
    Interned(FormId),
}

pub(super) type Values = SmallVec<[Value; 4]>;

/// The outermost layer of a [`Value`]. It is cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Form {
    /// A scalar or a field of scalars.
    Node(NodeId),
    Tuple(Rc<[Value]>),
    List(Rc<[Element]>),
    ConstList(Value),
    /// A sparse field whose length no connectivity tells.
    Slots(FieldId),
    /// A list of unknown length, at another position.
    Moved(Value, Trail),
    Cursor(Cursor),
    /// An array outside loops, whose elements are a node that varies along its axes.
    Array(Rc<[Range]>, NodeId),
    /// A version of an array in the state of an open loop.
    Version(StateArrayId, NodeId),
    Axis(Name),
    Offset(Name),
    Translation(Name, Name),
    Infinity(End),
    /// A product of ranges. An infinite bound is the least or the greatest `int64`.
    Ranges(Rc<[Range]>),
    /// Any other domain, as the condition of a `Concat`.
    Region(NodeId),
    Builtin(Builtin),
    /// A curried builtin with its first arguments.
    Partial(Builtin, Rc<[Value]>),
    /// The function that moves an iterator by one step, or to a neighbour outside the row.
    Shift(Option<Step>),
    /// A lambda with the values of its free symbols.
    Closure(ExprId, Rc<[Value]>, GenericsId),
    /// A let-bound generic expression with the values of its free symbols. Each use evaluates it
    /// with its own dtypes.
    Generic(ExprId, Rc<[Value]>, GenericsId),
    /// `if_` on values that cannot be selected leaf by leaf, such as functions. Each use is applied
    /// to both alternatives, and selects between the results.
    Choice(NodeId, Value, Value),
}

impl Form {
    /// The values inside anything but an iterator.
    pub(super) fn parts(&self) -> Values {
        match self {
            Form::Tuple(values)
            | Form::Partial(_, values)
            | Form::Closure(_, values, _)
            | Form::Generic(_, values, _) => Values::from(&values[..]),
            Form::List(elements) => {
                let presences = elements.iter().filter_map(|element| element.present);
                elements
                    .iter()
                    .map(|element| element.value)
                    .chain(presences.map(Value::Node))
                    .collect()
            }
            &Form::ConstList(value) | &Form::Moved(value, _) => [value][..].into(),
            &Form::Array(_, node) | &Form::Version(_, node) => [node.into()][..].into(),
            &Form::Choice(condition, a, b) => [condition.into(), a, b][..].into(),
            _ => Values::new(),
        }
    }
}

/// A member of a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Element {
    pub(super) value: Value,
    /// The condition that its neighbour exists; `None` if it always does.
    pub(super) present: Option<NodeId>,
}

impl From<NodeId> for Value {
    fn from(node: NodeId) -> Self {
        Value::Node(node)
    }
}

impl From<Value> for Element {
    fn from(value: Value) -> Self {
        Element { value, present: None }
    }
}

/// Which part of a value a leaf is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Leaf {
    Data,
    Presence,
}

/// Combines the corresponding leaves of two values.
pub(super) type Combine<'f, 'a> = dyn FnMut(&mut Inliner<'a>, Leaf, Value, Value) -> Outcome + 'f;

impl<'a> Inliner<'a> {
    pub(super) fn intern(&mut self, form: Form) -> Value {
        if let Form::Node(node) = form {
            return node.into();
        }
        let positional = matches!(form, Form::Slots(_) | Form::Moved(..) | Form::Cursor(_))
            || form.parts().into_iter().any(|part| self.is_positional(part));
        Value::Interned(FormId::new(self.forms.insert_full(form, positional).0))
    }

    pub(super) fn form(&self, value: Value) -> Form {
        match value {
            Value::Node(node) => Form::Node(node),
            Value::Interned(id) => {
                self.forms.get_index(id.index()).expect("ids are dense").0.clone()
            }
        }
    }

    /// Whether a value would mean something else at another position or step of a loop.
    pub(super) fn is_positional(&self, value: Value) -> bool {
        match value {
            Value::Node(node) => !self.graph.facts(node).scalar,
            Value::Interned(id) => self.forms[id.index()],
        }
    }

    pub(super) fn tuple(&mut self, members: &[Value]) -> Value {
        self.intern(Form::Tuple(members.into()))
    }

    pub(super) fn node(&self, value: Value) -> Outcome<NodeId> {
        match value {
            Value::Node(node) => Ok(node),
            Value::Interned(_) => self.unexpected("a scalar", value),
        }
    }

    /// The value of an integer that is known by now.
    pub(super) fn integer(&self, node: NodeId) -> Option<i128> {
        self.graph.as_const(node).and_then(Scalar::as_integer)
    }

    pub(super) fn unexpected<T>(&self, wanted: &str, value: Value) -> Outcome<T> {
        let found = match self.form(value) {
            Form::Node(_) => "a scalar",
            Form::Tuple(_) => "a tuple",
            Form::List(_) | Form::ConstList(_) => "a list",
            Form::Slots(field) => {
                let field = &self.fields[field.index()];
                let local = field.axes.iter().find_map(|axis| match axis {
                    Axis::Slots(local) => Some(local.as_str()),
                    Axis::Dim(_) => None,
                });
                let (name, local) = (&field.name, local.unwrap_or_default());
                let message = format!(
                    "no connectivity `{local}` gives the length of the sparse field `{name}`"
                );
                let help = "without one it supports only `list_get` with a constant index; \
                    in GT4Py, add the table to `offset_provider`";
                return Err(self.error("E0218", message).with_help(help).into());
            }
            Form::Moved(inner, _) | Form::Choice(_, inner, _) => {
                return deep(|| self.unexpected(wanted, inner));
            }
            Form::Cursor(_) => "an iterator",
            Form::Array(..) | Form::Version(..) => "an array",
            Form::Axis(_) => "an axis",
            Form::Offset(_) | Form::Translation(..) => "an offset",
            Form::Infinity(_) => "an infinite bound",
            Form::Ranges(_) | Form::Region(_) => "a domain",
            _ => "a function",
        };
        self.refuse(format!("compiled code needs {wanted} here, and this is {found}"))
    }

    /// `if_`, on any two values of one type.
    pub(super) fn select(&mut self, condition: NodeId, a: Value, b: Value) -> Outcome {
        if let Some(constant) = self.graph.as_const(condition) {
            return Ok(if constant == true.into() { a } else { b });
        }
        self.zip(a, b, &mut |this, leaf, a, b| match (this.form(a), this.form(b)) {
            (Form::Node(a), Form::Node(b)) if leaf == Leaf::Data || a != b => {
                Ok(this.graph.select(condition, a, b).into())
            }
            _ if a == b => Ok(a),
            (Form::Array(..) | Form::Version(..), _) => {
                this.select_array(condition, [a, b], Graph::select)
            }
            (Form::Ranges(_) | Form::Region(_), _) => this.select_domain(condition, a, b),
            _ => Ok(this.intern(Form::Choice(condition, a, b))),
        })
    }

    /// Replaces each scalar in nested tuples and lists.
    pub(super) fn map_nodes(
        &mut self,
        value: Value,
        mut map: impl FnMut(&mut Graph, NodeId) -> NodeId,
    ) -> Outcome {
        self.zip(value, value, &mut |this, _, leaf, _| {
            let node = this.node(leaf)?;
            Ok(map(&mut this.graph, node).into())
        })
    }

    /// Combines the corresponding leaves of two values of one type. A constant list takes the
    /// length of the other list, and an element becomes optional if the other one is.
    pub(super) fn zip(&mut self, a: Value, b: Value, combine: &mut Combine<'_, 'a>) -> Outcome {
        self.spend(1)?;
        let form = match (self.form(a), self.form(b)) {
            (Form::Tuple(a), Form::Tuple(b)) => {
                let pairs = a.iter().zip(b.iter());
                let members = pairs.map(|(&a, &b)| deep(|| self.zip(a, b, combine)));
                Form::Tuple(members.collect::<Outcome<_>>()?)
            }
            (Form::ConstList(a), Form::ConstList(b)) => {
                Form::ConstList(deep(|| self.zip(a, b, combine))?)
            }
            (Form::List(_), Form::List(_) | Form::ConstList(_))
            | (Form::ConstList(_), Form::List(_)) => {
                let rows = self.rows(&[a, b])?.unwrap_or_default();
                let elements = rows.iter().map(|row| self.zip_elements(row[0], row[1], combine));
                Form::List(elements.collect::<Outcome<_>>()?)
            }
            _ => return combine(self, Leaf::Data, a, b),
        };
        Ok(self.intern(form))
    }

    fn zip_elements(
        &mut self,
        a: Element,
        b: Element,
        combine: &mut Combine<'_, 'a>,
    ) -> Outcome<Element> {
        let value = deep(|| self.zip(a.value, b.value, combine))?;
        if a.present.or(b.present).is_none() {
            return Ok(value.into());
        }
        let always = self.graph.constant(true);
        let [a, b] = [a, b].map(|element| element.present.unwrap_or(always).into());
        let present = combine(self, Leaf::Presence, a, b)?;
        Ok(Element { value, present: Some(self.node(present)?) })
    }
}
