//! Types in the sentences of errors.

use crate::table::Ty;
use crate::ty::{Class, Printer, Reader};
use crate::types::{Con, Type, Types};

/// Words for the types of one error, which share the numbers of their variables.
pub(super) struct Phrases(Printer);

impl Phrases {
    pub(super) fn new() -> Self {
        Phrases(Printer::for_errors())
    }

    /// A type, or just what kind of thing it is if little more is known.
    pub(super) fn whole(&mut self, types: &mut Types, ty: Type) -> String {
        let (core, shape) = (types.get(ty.core), types.get(ty.shape));
        let is_open = |types: &mut Types, part: Ty| types.get(part).class().is_some();
        let words = match core.con() {
            None if shape.is_field() => None,
            None => core.class().map(|class| member_of(class.into())),
            Some(Con::Iterator) => {
                let stored = types.get(core.args[0]);
                let [element, defined] = stored.args;
                let holds_anything =
                    types.get(element).class().is_some_and(|class| !class.is_scalar());
                let ends = [core.args[1], defined].map(|end| types.location(end)[0].con());
                match ends.iter().any(|end| matches!(end, Some(Con::Mesh(_)))) {
                    true => None,
                    false if stored.con().is_none() || holds_anything => Some("an iterator"),
                    false => return format!("an iterator over {}", self.spelled(types, element)),
                }
            }
            Some(Con::Offset) if types.get(core.args[1]).con() == Some(Con::Neighbours) => {
                Some("a connectivity")
            }
            Some(Con::Offset) => Some("an offset"),
            Some(Con::Array(rank)) if is_open(types, core.args[0]) && !shape.is_field() => {
                let dtype = types.get(core.args[0]).class().map(Class::from);
                match dtype == Some(Class::Scalar) {
                    true => return format!("an array of rank {rank}"),
                    false => None,
                }
            }
            Some(con) if is_open(types, core.args[0]) => match con {
                Con::Tuple => Some("a tuple"),
                Con::List if is_open(types, core.args[1]) => Some("a list"),
                Con::Axis => Some("an axis"),
                Con::Range => Some("a named range"),
                Con::Domain => Some("a domain"),
                Con::Name => Some("the name of a dtype"),
                _ => None,
            },
            _ => None,
        };
        match words {
            Some(words) => words.into(),
            None if shape.ty == Ty::EMPTY => self.spelled(types, ty.core),
            None => self.0.ty(&Reader::for_errors(types).ty(ty)),
        }
    }

    /// The part of a type that an error is about.
    pub(super) fn part(&mut self, types: &mut Types, part: Ty) -> String {
        let node = types.get(part);
        match node.con() {
            Some(Con::Length(length)) => format!("the length {length}"),
            Some(Con::Column(_)) => "the column".into(),
            Some(Con::Iterator) => "the iterator".into(),
            Some(Con::Function) => "the function".into(),
            Some(Con::Cartesian) => "the cartesian offset".into(),
            Some(Con::Neighbours) => "the connectivity".into(),
            _ if node.is_size() => "the single value".into(),
            _ if node.is_field() => "the field".into(),
            _ => self.whole(types, Type { core: part, shape: Ty::EMPTY }),
        }
    }

    fn spelled(&mut self, types: &mut Types, term: Ty) -> String {
        self.0.value(&Reader::for_errors(types).value(term))
    }
}

fn member_of(class: Class) -> &'static str {
    match class {
        Class::Float => "a float",
        Class::Integer => "an integer",
        Class::Number => "a number",
        Class::Logical => "a bool or an integer",
        Class::Scalar => "a scalar",
        Class::Data => "a scalar, a tuple or a list",
        _ => "a value",
    }
}
