//! Unifying on behalf of a rule, and collecting the errors with their places.

use itir::limits::LIST_LENGTH;
use itir::{Builtin, Diagnostic, Expr, ExprId, Span, SymbolId};

use super::phrase::Phrases;
use super::{Checker, Operand};
use crate::names;
use crate::table::Ty;
use crate::types::{Con, Origin, Type, class};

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
    pub(super) fn report(&mut self, error: Diagnostic, at: Origin) -> Type {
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
            errors.extend(names::unknown(self.module, self.resolution, &self.errors.spans));
        }
        names::sort(&mut errors);
        errors
    }

    pub(super) fn span(&mut self, origin: Origin) -> Option<Span> {
        match origin {
            Origin::Unknown => None,
            Origin::Symbol(symbol) => self.module[symbol].span,
            Origin::Expr(id) => {
                if self.errors.spans.is_empty() {
                    self.errors.spans = names::nearest_spans(self.module);
                }
                self.errors.spans[id.index()]
            }
        }
    }

    /// Adds a place where a type comes from. That a builtin has its own type needs no telling.
    pub(super) fn label(
        &mut self,
        error: Diagnostic,
        origin: Origin,
        message: String,
    ) -> Diagnostic {
        let is_builtin = matches!(origin, Origin::Expr(id) if self.builtin(id).is_some());
        names::with_new_label(error, self.span(origin).filter(|_| !is_builtin), message)
    }

    fn show(&mut self, ty: Type) -> String {
        Phrases::new().whole(&mut self.types, ty)
    }

    pub(super) fn role(&self, role: Role) -> String {
        match role {
            Role::Operand(builtin, index) => operand(builtin, index),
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
        let id = if let Origin::Expr(id) = callee.at { Some(id) } else { None };
        let name = id.map_or("this function".into(), |id| self.callee(id));
        let message =
            format!("{name} takes {}, but gets {given}", counted(takes, or_more, "argument"));
        let mut error = Diagnostic::new("E0203", message).with_label(self.span(callee.at), "");
        if let Some((function, help)) = id.and_then(|id| self.wrapped(id)) {
            let remark = "its parameters decide their number";
            error = error.with_label(self.span(Origin::Expr(function)), remark).with_help(help);
        } else if id.and_then(|id| self.builtin(id)) == Some(Builtin::Reduce) && given > takes {
            error = error.with_help("the lists go in a second call: `reduce(f, init)(lists…)`");
        } else {
            let origin = self.types.get(callee.ty.core).origin;
            error = self.label(error, origin, "the function comes from here".into());
        }
        self.report(error, callee.at);
    }

    pub(super) fn wrong_operands(&mut self, builtin: Builtin, takes: &str, given: usize) -> Type {
        let noun = if takes == "1" { "operand" } else { "operands" };
        self.error_here(
            "E0203",
            format!("`{}` takes {takes} {noun}, but gets {given}", builtin.name()),
        )
    }

    pub(super) fn outside_stencil(&mut self, what: &str) {
        let message = format!("{what} depends on a position, and there is none outside a stencil");
        self.error_with_help("E0212", message, "compute it in the stencil of an `as_fieldop`");
    }

    pub(super) fn error_with_help(&mut self, code: &'static str, message: String, help: &str) {
        let here = self.types.origin;
        let error = Diagnostic::new(code, message).with_label(self.span(here), "").with_help(help);
        self.report(error, here);
    }

    pub(super) fn no_such_member(&mut self, tuple: Operand, row: Ty, position: usize) -> Type {
        let message = match self.types.members(row) {
            (members, None) => {
                let members = counted(members.len(), false, "member");
                format!("a tuple with {members} has no member {position}")
            }
            _ => format!(
                "the index of a tuple of unknown length must be below {LIST_LENGTH}, but is {position}"
            ),
        };
        let (here, origin) = (self.types.origin, self.types.get(tuple.ty.core).origin);
        let error = Diagnostic::new("E0208", message).with_label(self.span(here), "");
        let error = self.label(error, origin, "the tuple comes from here".into());
        self.report(error, here)
    }
}

/// An operand of `builtin`, by the word for it if it has one.
fn operand(builtin: Builtin, index: usize) -> String {
    use Builtin::*;
    let word = match (builtin, index) {
        (If | ConcatWhere, 0) => "the condition",
        (If | ConcatWhere, _) => "this branch",
        (Lift | AsFieldop, 0) => "the stencil",
        (AsFieldop, _) => "the domain",
        (Scan, 0) => "the pass",
        (Scan, 1) => "the direction",
        (Scan, _) | (Fold | Reduce, 1) => "the initial value",
        (Fold | Reduce | MapList, 0) => "the function",
        (NamedRange, 1..) => "this bound",
        (Deref | CanDeref | Unary(_), _) => "the operand",
        _ => return format!("operand {} of `{}`", index + 1, builtin.name()),
    };
    format!("{word} of `{}`", builtin.name())
}

pub(super) fn counted(count: usize, or_more: bool, noun: &str) -> String {
    format!(
        "{}{count} {noun}{}",
        if or_more { "at least " } else { "" },
        if count == 1 { "" } else { "s" }
    )
}
