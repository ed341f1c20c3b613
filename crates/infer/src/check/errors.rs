//! Type errors, told in the words of stencils and with both places that disagree.

use itir::{Builtin, Diagnostic, Expr, ExprId, Span, SymbolId};
use rustc_hash::FxHashSet;

use super::{Checker, Constraint, Operand};
use crate::table::{Class, Fault, Head, Mismatch, Ty};
use crate::types::{Con, Dim, DimSet, Need, Node, Origin, Printer, Type, class};

/// What an operand is to the rule that checks it.
#[derive(Clone, Copy)]
pub(super) enum Role<'a> {
    Operand(Builtin, usize),
    /// An argument of this callee.
    Argument(ExprId, usize),
    Symbol(SymbolId),
    Builtin(Builtin),
    ResultOf(&'a Role<'a>),
    Named(&'static str),
}

#[derive(Default)]
pub(super) struct Errors {
    pub(super) found: Vec<Diagnostic>,
    unknown_names: Vec<ExprId>,
    /// Where the table was first found to be exhausted.
    exhausted_at: Option<Origin>,
    /// For each expression its span, or else the nearest one around it.
    spans: Vec<Option<Span>>,
}

impl Checker<'_> {
    /// Unifies the type of `found` with `expected`, or reports why it cannot and changes nothing.
    pub(super) fn expect(&mut self, found: Operand, expected: Type, role: Role) -> bool {
        let snapshot = self.types.snapshot();
        let outcome = self.types.equate(expected.core, found.ty.core);
        match outcome.and_then(|()| self.types.equate(expected.shape, found.ty.shape)) {
            Ok(()) => {
                self.types.commit(snapshot);
                while let Some(equation) = self.types.stuck.pop() {
                    self.defer(Con::Equal, equation, found.at);
                }
                true
            }
            Err(mismatch) => {
                self.mismatch(&mismatch, found, expected, role);
                self.types.roll_back(snapshot);
                false
            }
        }
    }

    /// As [`expect`](Self::expect), whatever the shape.
    pub(super) fn expect_core(&mut self, found: Operand, core: Ty, role: Role) -> bool {
        self.expect(found, Type { core, ..found.ty }, role)
    }

    /// As [`expect`](Self::expect), for parts of types.
    pub(super) fn expect_terms(&mut self, expected: Ty, found: Ty, at: Origin, role: Role) -> bool {
        self.expect_core(Operand { ty: Type { core: found, shape: Ty::EMPTY }, at }, expected, role)
    }

    /// The type of something that had an error.
    pub(super) fn faulty(&mut self) -> Type {
        Type { core: self.types.variable(class::FAULTY), shape: self.types.fresh() }
    }

    pub(super) fn is_faulty(&mut self, ty: Type) -> bool {
        self.types.get(ty.core).class().is_some_and(|class| class.has_mark(class::FAULTY))
    }

    pub(super) fn unknown_name(&mut self, reference: ExprId) -> Type {
        self.errors.unknown_names.push(reference);
        self.faulty()
    }

    pub(super) fn error(
        &mut self,
        at: Origin,
        code: &'static str,
        message: impl Into<String>,
    ) -> Type {
        let error = Diagnostic::new(code, message).with_label(self.span(at), "");
        self.report(error, at)
    }

    pub(super) fn error_here(&mut self, code: &'static str, message: impl Into<String>) -> Type {
        self.error(self.types.origin, code, message)
    }

    /// Once the table is exhausted its types mean nothing, and that is the only further error.
    fn report(&mut self, error: Diagnostic, at: Origin) -> Type {
        if !self.note_exhaustion(at) {
            self.errors.found.push(error);
        }
        self.faulty()
    }

    pub(super) fn note_exhaustion(&mut self, at: Origin) -> bool {
        let is_exhausted = self.types.is_exhausted();
        if is_exhausted {
            self.errors.exhausted_at.get_or_insert(at);
        }
        is_exhausted
    }

    /// All errors, in the order of their places.
    pub(super) fn take_errors(&mut self) -> Vec<Diagnostic> {
        let mut errors = std::mem::take(&mut self.errors.found);
        self.note_exhaustion(self.types.origin);
        if let Some(at) = self.errors.exhausted_at {
            errors.push(
                Diagnostic::new("E0217", "the types of this module grow too large")
                    .with_label(self.span(at), "inference gave up here")
                    .with_help("look for functions whose types double with each level of calls"),
            );
        }
        if !self.errors.unknown_names.is_empty() {
            self.span(Origin::Expr(self.errors.unknown_names[0]));
            errors.extend(crate::names::unknown(self.module, self.resolution, &self.errors.spans));
        }
        crate::names::sort(&mut errors);
        errors
    }

    fn span(&mut self, origin: Origin) -> Option<Span> {
        match origin {
            Origin::Unknown => None,
            Origin::Symbol(symbol) => self.module[symbol].span,
            Origin::Expr(id) => {
                if self.errors.spans.is_empty() {
                    self.errors.spans = crate::names::nearest_spans(self.module);
                }
                self.errors.spans[id.index()]
            }
        }
    }

    /// Adds a label, unless the error has one at that place.
    fn label(&mut self, error: Diagnostic, origin: Origin, message: String) -> Diagnostic {
        let span =
            self.span(origin).filter(|&span| error.labels.iter().all(|label| label.span != span));
        error.with_label(span, message)
    }

    fn show(&mut self, ty: Type) -> String {
        Printer::for_errors().phrase(&mut self.types, ty)
    }

    fn role(&self, role: Role) -> String {
        match role {
            Role::Operand(builtin, index) => {
                format!("operand {} of `{}`", index + 1, builtin.name())
            }
            Role::Argument(callee, index) => {
                format!("argument {} of {}", index + 1, self.callee(callee))
            }
            Role::Symbol(symbol) => format!("`{}`", self.module[symbol].name),
            Role::Builtin(builtin) => format!("`{}`", builtin.name()),
            Role::ResultOf(Role::Operand(Builtin::Scan, 0)) => "the scan's next carry".into(),
            Role::ResultOf(Role::Operand(Builtin::Lift | Builtin::AsFieldop, 0)) => {
                "the result of a stencil".into()
            }
            Role::ResultOf(function) => format!("the result of {}", self.role(*function)),
            Role::Named(name) => name.into(),
        }
    }

    fn callee(&self, callee: ExprId) -> String {
        match &self.module[callee] {
            Expr::Ref(name) => format!("`{name}`"),
            Expr::Call(inner, _) => match &self.module[*inner] {
                Expr::Ref(name) => format!("`{name}(…)`"),
                _ => "this function".into(),
            },
            _ => "this function".into(),
        }
    }

    fn mismatch(&mut self, mismatch: &Mismatch, found: Operand, expected: Type, role: Role) {
        if self.note_exhaustion(found.at) {
            return;
        }
        let mut parts = mismatch.parts.map(|part| self.types.get(part));
        let path: Vec<(Option<Con>, usize)> = mismatch
            .path
            .iter()
            .map(|&([around, _], operand)| (self.types.get(around).con(), operand))
            .collect();
        let mut printer = Printer::for_errors();
        let [due, has] = [expected, found.ty].map(|ty| printer.phrase(&mut self.types, ty));
        let role = self.role(role);
        let mut headline = format!("{role} must be {due}, but is {has}");
        let mut remark = format!("this is {has}");
        let mut names = parts.map(|part| printer.part(&mut self.types, part.ty));
        let mut help = None;

        let code = match parts.map(|part| (part.con(), part.class())) {
            _ if mismatch.fault == Fault::Occurs => {
                headline = format!("{role} would have a type that contains itself");
                remark = format!("this is {has}, and must be {due}");
                parts.iter_mut().for_each(|part| part.origin = Origin::Unknown);
                "E0209"
            }
            [(Some(Con::Mesh(a)), _), (Some(Con::Mesh(b)), _)] => {
                // What a function takes is given by the other side.
                let is_flipped =
                    path.iter().filter(|&&step| step == (Some(Con::Function), 0)).count() % 2 == 1;
                let [due, has] = if is_flipped { [b, a] } else { [a, b] };
                let (advice, message) =
                    self.misplaced(due, has, path.contains(&(Some(Con::Stored), 1)));
                (help, headline) = (advice, message);
                "E0206"
            }
            [(Some(Con::Moved(_)), _), _] | [_, (Some(Con::Moved(_)), _)] => {
                headline = "one iterator is read at positions with different dimensions".into();
                parts.iter_mut().for_each(|part| part.origin = Origin::Unknown);
                "E0206"
            }
            [(Some(Con::Length(a)), _), (Some(Con::Length(b)), _)] => {
                headline = format!("a list of {b} elements stands where one of {a} is due");
                "E0207"
            }
            [(Some(Con::Cartesian), _), _] | [_, (Some(Con::Cartesian), _)] => {
                headline = format!("{role} must be a connectivity, but is a cartesian offset");
                "E0201"
            }
            [(Some(Con::Scalar), _), (Some(Con::Column(_)), _)]
            | [(Some(Con::Column(_)), _), (Some(Con::Scalar), _)] => {
                headline =
                    "a whole column stands where a scan's pass or start needs one level".into();
                help = Some("pass the column to the scan as an iterator, and read it there".into());
                "E0212"
            }
            [(Some(Con::Dtype(dtype)), _), (_, Some(class))]
            | [(_, Some(class)), (Some(Con::Dtype(dtype)), _)]
                if let Some(text) =
                    self.literal_among(parts, class).filter(|_| dtype != itir::Dtype::Bool) =>
            {
                headline = format!("the literal `{text}` does not fit in {dtype}");
                "E0211"
            }
            _ if parts.iter().any(|part| matches!(part.head, Head::Empty | Head::Cons)) => {
                let around =
                    mismatch.path.iter().map(|(around, _)| around.map(|ty| self.types.get(ty)));
                let around = around.into_iter().find(|[around, _]| around.con().is_some());
                let is_function = around.is_none_or(|[around, _]| around.con() != Some(Con::Tuple));
                if let Some(around) = around {
                    let noun = if is_function { "parameter" } else { "member" };
                    names = around.map(|whole| self.count(whole.args[0], noun));
                    parts = around;
                    let whole = if is_function { "a function" } else { "a tuple" };
                    headline = format!(
                        "{whole} with {} stands where one with {} is due",
                        names[1], names[0]
                    );
                }
                if is_function { "E0203" } else { "E0208" }
            }
            _ => {
                help = self.advice(parts, found);
                if mismatch.fault == Fault::Class { "E0205" } else { "E0201" }
            }
        };
        if found.ty.shape == Ty::EMPTY {
            remark = String::new();
        }
        let mut error = Diagnostic::new(code, headline).with_label(self.span(found.at), remark);
        for (part, name) in parts.iter().zip(names) {
            error = self.label(error, part.origin, format!("{name} comes from here"));
        }
        error.help = help;
        self.report(error, found.at);
    }

    /// The hint and the message for an iterator whose location `has` is not the one `due`.
    fn misplaced(&self, due: Dim, has: Dim, is_defined: bool) -> (Option<String>, String) {
        let [due, has] = [due, has].map(|dim| self.types.theory.name(dim));
        let (from, to, message) = match is_defined {
            true => (
                due,
                has,
                format!("this iterator stands on {due}, but the field is defined on {has}"),
            ),
            false => (has, due, format!("this iterator stands on {has}, but must stand on {due}")),
        };
        let leading =
            self.module.grid.connectivities().filter(|(_, c)| c.source == from && c.target == to);
        let tags: Vec<String> = leading.map(|(tag, _)| format!("`{tag}`")).collect();
        let help = format!("a shift through {} leads from {from} to {to}", tags.join(" or "));
        ((!tags.is_empty()).then_some(help), message)
    }

    /// The text of the literal that confined one of `parts` to `class`.
    fn literal_among(&self, parts: [Node; 2], class: Class) -> Option<String> {
        let variable = parts.into_iter().find(|part| part.class() == Some(class))?;
        match variable.origin {
            Origin::Expr(id) if let Expr::Literal(literal) = &self.module[id] => {
                Some(literal.text().into())
            }
            _ => None,
        }
    }

    fn count(&mut self, row: Ty, noun: &str) -> String {
        let (members, rest) = self.types.members(row);
        counted(members.len(), rest.is_some(), noun)
    }

    /// A hint, where the mend is certain.
    fn advice(&mut self, [due, has]: [Node; 2], found: Operand) -> Option<String> {
        let is_whole = self.types.get(found.ty.core).ty == has.ty;
        let is_value = matches!(due.con(), Some(Con::Dtype(_) | Con::Tuple | Con::List))
            || due.class().is_some_and(|class| !class.is_free());
        Some(match (due.con(), has.con()) {
            (Some(Con::Dtype(due)), Some(Con::Dtype(_)))
                if is_whole && self.types.get(found.ty.shape).is_size() =>
            {
                format!("convert it with `cast_(…, {due})`")
            }
            (Some(Con::Dtype(due)), Some(Con::Dtype(has))) => {
                format!("{has} and {due} never mix: convert one of them with `cast_`")
            }
            (_, Some(Con::Iterator)) if is_whole && is_value => {
                "read its value with `deref`".into()
            }
            _ if due.is_size() && has.is_field() => {
                "a field is read only by a stencil, through `as_fieldop`".into()
            }
            _ => return None,
        })
    }

    pub(super) fn not_a_function(&mut self, callee: Operand) {
        let message =
            format!("only a function can be called, but this is {}", self.show(callee.ty));
        let error = Diagnostic::new("E0204", message).with_label(self.span(callee.at), "");
        let origin = self.types.get(callee.ty.core).origin;
        let error = self.label(error, origin, "its type comes from here".into());
        self.report(error, callee.at);
    }

    pub(super) fn wrong_count(
        &mut self,
        callee: Operand,
        takes: usize,
        or_more: bool,
        given: usize,
    ) {
        let name = match callee.at {
            Origin::Expr(id) => self.callee(id),
            _ => "this function".into(),
        };
        let message =
            format!("{name} takes {}, but gets {given}", counted(takes, or_more, "argument"));
        let error = Diagnostic::new("E0203", message).with_label(self.span(callee.at), "");
        let origin = self.types.get(callee.ty.core).origin;
        let error = self.label(error, origin, "the function comes from here".into());
        self.report(error, callee.at);
    }

    pub(super) fn wrong_operands(&mut self, builtin: Builtin, takes: &str, given: usize) -> Type {
        let noun = if takes == "1" { "operand" } else { "operands" };
        self.error_here(
            "E0203",
            format!("`{}` takes {takes} {noun}, but gets {given}", builtin.name()),
        )
    }

    pub(super) fn no_such_member(&mut self, tuple: Operand, position: usize) -> Type {
        let message = format!("the tuple {} has no member {position}", self.show(tuple.ty));
        let (here, origin) = (self.types.origin, self.types.get(tuple.ty.core).origin);
        let error = Diagnostic::new("E0208", message).with_label(self.span(here), "");
        let error = self.label(error, origin, "the tuple comes from here".into());
        self.report(error, here)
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
        let mut error = Diagnostic::new(code, message).with_label(self.span(site), "");
        error = self.label(error, node.origin, "required here".into());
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

fn counted(count: usize, or_more: bool, noun: &str) -> String {
    format!(
        "{}{count} {noun}{}",
        if or_more { "at least " } else { "" },
        if count == 1 { "" } else { "s" }
    )
}
