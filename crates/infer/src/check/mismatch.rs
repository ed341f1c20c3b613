//! Tells a failed unification or check in the words of stencils, with both places that disagree.

use itir::{Diagnostic, Dtype, Expr};
use rustc_hash::FxHashSet;

use super::errors::{Role, counted};
use super::hints::parameters_due;
use super::phrase::Phrases;
use super::{Checker, Constraint, Operand};
use crate::table::{Class, Fault, Head, Mismatch, Ty};
use crate::types::{Con, Dim, DimSet, Need, Node, Origin, Type, class};

/// An error about two types, before it has its places.
struct Telling {
    code: &'static str,
    headline: String,
    /// The parts that disagree, expected then found: what to call each, and where it comes from.
    sources: Vec<(String, Origin)>,
    help: Option<String>,
}

impl Checker<'_> {
    pub(super) fn mismatch(
        &mut self,
        mismatch: &Mismatch,
        found: Operand,
        expected: Type,
        role: Role,
    ) {
        if self.note_exhaustion(found.at) {
            return;
        }
        let parts = mismatch.parts.map(|part| self.types.get(part));
        let (core, shape) = (self.types.get(found.ty.core), self.types.get(found.ty.shape));
        let takes_any_shape = self.types.get(expected.shape).class().is_some_and(Class::is_free);
        let expected =
            if takes_any_shape { Type { shape: shape.ty, ..expected } } else { expected };
        let mut phrases = Phrases::new();
        let [due, has] = [expected, found.ty].map(|ty| phrases.whole(&mut self.types, ty));
        let due =
            if parts[0].is_size() && parts[1].is_field() { "a single value".into() } else { due };
        let mut sources = parts.map(|part| (phrases.part(&mut self.types, part.ty), part.origin));
        if parts[1].ty == core.ty && shape.is_field() && parts[0].con() == Some(Con::Iterator) {
            sources[1].0 = "the field".into();
        }
        let plain = Telling {
            code: if mismatch.fault == Fault::Class { "E0205" } else { "E0201" },
            headline: format!("{} must be {due}, but is {has}", self.role(role)),
            sources: sources.into(),
            help: self.advice(parts, found, role),
        };
        let telling = self.retell(mismatch, role, plain);

        let says_nothing = shape.ty == Ty::EMPTY || telling.code == "E0203";
        let remark = if says_nothing { String::new() } else { format!("this is {has}") };
        let mut error =
            Diagnostic::new(telling.code, telling.headline).with_label(self.span(found.at), remark);
        for (name, origin) in telling.sources {
            error = self.label(error, origin, format!("{name} comes from here"));
        }
        error.help = telling.help;
        self.report(error, found.at);
    }

    /// Improves on the `plain` telling where the parts that disagree have words of their own.
    fn retell(&mut self, mismatch: &Mismatch, subject: Role, mut plain: Telling) -> Telling {
        let role = self.role(subject);
        let parts = mismatch.parts.map(|part| self.types.get(part));
        let path: Vec<([Node; 2], usize)> = mismatch
            .path
            .iter()
            .map(|&(around, operand)| (around.map(|ty| self.types.get(ty)), operand))
            .collect();
        let passes = |con, index| {
            path.iter()
                .filter(|([around, _], operand)| (around.con(), *operand) == (Some(con), index))
                .count()
        };
        let has = |is: fn(Con) -> bool| parts.iter().any(|part| part.con().is_some_and(is));
        let is_in_memory = |part: &Node| {
            part.class().is_some_and(|own| own.families() == class::IN_MEMORY.families())
        };

        (plain.code, plain.headline) = match parts.map(Node::con) {
            _ if mismatch.fault == Fault::Occurs => {
                plain.sources.clear();
                ("E0209", format!("{role} would have a type that contains itself"))
            }
            [Some(Con::Mesh(a)), Some(Con::Mesh(b))] => {
                // What a function takes is given by the other side.
                let [due, has] = if passes(Con::Function, 0) % 2 == 1 { [b, a] } else { [a, b] };
                let (help, headline) = self.misplaced(due, has, passes(Con::Stored, 1) > 0);
                plain.help = help;
                ("E0206", headline)
            }
            _ if has(|con| matches!(con, Con::Moved(_))) => {
                plain.sources.clear();
                plain.help =
                    Some("give the stencil its field twice, once for each position".into());
                ("E0206", "one iterator is read at positions with different dimensions".into())
            }
            [Some(Con::Length(due)), Some(Con::Length(has))] => {
                ("E0207", format!("lists of different lengths do not go together: {due} and {has}"))
            }
            [Some(Con::Array(due)), Some(Con::Array(has))] => {
                plain.help = Some("an array takes one index for each of its ranges".into());
                ("E0201", format!("arrays of different ranks do not go together: {due} and {has}"))
            }
            _ if has(|con| matches!(con, Con::Array(_))) && parts.iter().any(is_in_memory) => {
                let side = parts.iter().position(is_in_memory).unwrap_or_default();
                plain.sources[side].0 = "the parameter or temporary".into();
                plain.help = Some(
                    "`array` makes an array of a field, and `element` a field of an array".into(),
                );
                ("E0205", "a program's parameter or temporary cannot hold an array".into())
            }
            _ if has(|con| con == Con::Cartesian) => {
                ("E0201", "a cartesian offset has no neighbours: a connectivity is due here".into())
            }
            _ if has(|con| con == Con::Scalar) && has(|con| matches!(con, Con::Column(_))) => {
                plain.help = Some("a pass reads the column only through its own parameters".into());
                ("E0212", "a whole column is used where a scan needs the value of one level".into())
            }
            _ if let Some((side, text, dtype)) = self.unfit_literal(parts) => {
                plain.sources[side].0 = "the literal".into();
                ("E0211", format!("the literal `{text}` does not fit in {dtype}"))
            }
            _ if parts.iter().any(|part| matches!(part.head, Head::Empty | Head::Cons)) => {
                let Some(&(around, _)) =
                    path.iter().find(|([around, _], _)| around.con().is_some())
                else {
                    plain.sources.clear();
                    return Telling {
                        code: "E0203",
                        headline: format!("{role} gets the wrong number of arguments"),
                        ..plain
                    };
                };
                let (code, whole, noun) = match around[0].con() {
                    Some(Con::Tuple) => ("E0208", "tuple", "member"),
                    _ => ("E0203", "function", "parameter"),
                };
                let [due, has] = around
                    .map(|around| format!("a {whole} with {}", self.count(around.args[0], noun)));
                let headline = match path.last() {
                    Some(([outermost, _], _)) if outermost.ty == around[0].ty => {
                        format!("{role} must be {due}, but is {has}")
                    }
                    _ => format!("{role} has {has} where {due} is due"),
                };
                if let (Role::Operand(builtin, 0), "E0203") = (subject, code) {
                    plain.help = parameters_due(builtin).map(String::from);
                }
                plain.sources = vec![(due, around[0].origin), (has, around[1].origin)];
                (code, headline)
            }
            _ => return plain,
        };
        plain
    }

    /// The hint and the message for an iterator whose location `has` is not the one `due`.
    fn misplaced(&self, due: Dim, has: Dim, is_defined: bool) -> (Option<String>, String) {
        let [here, there] = if is_defined { [due, has] } else { [has, due] };
        let help = self.route(here, there);
        let [here, there] = [here, there].map(|dim| self.types.theory.name(dim));
        let need = if is_defined { "the field is defined" } else { "must stand" };
        (help, format!("this iterator stands on {here}, but {need} on {there}"))
    }

    /// The side and the text of a literal among `parts`, if the other is a number type.
    fn unfit_literal(&self, parts: [Node; 2]) -> Option<(usize, String, Dtype)> {
        let side = parts.iter().position(|part| part.class().is_some())?;
        match (parts[side].origin, parts[1 - side].con()) {
            (_, Some(Con::Dtype(Dtype::Bool))) => None,
            (Origin::Expr(id), Some(Con::Dtype(dtype)))
                if let Expr::Literal(literal) = &self.module[id] =>
            {
                Some((side, literal.text().into(), dtype))
            }
            _ => None,
        }
    }

    fn count(&mut self, row: Ty, noun: &str) -> String {
        let (members, rest) = self.types.members(row);
        counted(members.len(), rest.is_some(), noun)
    }

    /// Reports the dimensions that a [`Con::Within`] does not allow.
    pub(super) fn wrong_dimensions(
        &mut self,
        Constraint { term, site }: Constraint,
        excess: DimSet,
    ) {
        let node = self.types.get(term);
        let (Some(Con::Within(need)), Some(dim)) = (node.con(), excess.iter().next()) else {
            return;
        };
        let (found, limit) =
            (self.source_of(dim, node.args[0]), self.types.get(node.args[1]).origin);
        let allowed =
            self.types.known_dims(node.args[1]).unwrap_or_default() & !DimSet::from(Dim::COLUMN);
        let all = &self.types.theory;
        let (name, mut help) = (all.name(dim), None);
        let (code, message, reason) = match need {
            Need::ReadOn(on) => {
                let (advice, message) = self.misplaced(on, dim, true);
                help = advice;
                ("E0206", message, format!("{} comes from here", all.name(on)))
            }
            Need::MovedOff(from) => {
                let message = format!(
                    "this field is over {name}, but is read after a shift away from {}",
                    all.name(from)
                );
                ("E0206", message, "the shift is in this stencil".into())
            }
            _ => {
                let allowed = all.spell(allowed);
                let message = match need {
                    Need::Broadcast => {
                        format!("this field is over {name}, and cannot be broadcast to {allowed}")
                    }
                    Need::DomainRange => format!("a field over {allowed} has no range on {name}"),
                    Need::Value => {
                        format!("this value varies along {name}, but its target is over {allowed}")
                    }
                    Need::DomainInTarget => format!(
                        "this domain has a range on {name}, but its target is over {allowed}"
                    ),
                    _ => format!(
                        "this domain is over {allowed}, but its target needs a range on {name} too"
                    ),
                };
                ("E0210", message, format!("{allowed} comes from here"))
            }
        };
        let source = format!("{name} comes from here");
        let culprit = match need {
            Need::DomainRange | Need::TargetInDomain => format!("this needs {name}"),
            _ => format!("this is over {name}"),
        };
        let remark = if site == node.origin { &culprit } else { "in this call" };
        let mut error = Diagnostic::new(code, message).with_label(self.span(site), remark);
        error = self.label(error, node.origin, culprit);
        error = self.label(error, limit, reason);
        error = self.label(error, found, source);
        error.help = help;
        self.report(error, site);
    }

    /// The origin of a part of `shape` that has `dim`.
    fn source_of(&mut self, dim: Dim, shape: Ty) -> Origin {
        let (mut stack, mut seen) = (vec![shape], FxHashSet::default());
        while let Some(shape) = stack.pop().filter(|_| self.types.step()) {
            let node = self.types.get(shape);
            match self.types.constant_dims(node) {
                Some(dims) if dims.contains(dim) => return node.origin,
                _ if node.con() == Some(Con::OffMesh) && self.types.theory.mesh.contains(dim) => {}
                _ if seen.insert(node.ty) => stack.extend(node.args),
                _ => {}
            }
        }
        Origin::Unknown
    }
}
