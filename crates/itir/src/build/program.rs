//! Statements, programs and modules under construction.

use super::flatten::flatten;
use super::{Term, Var};
use crate::limits::deep;
use crate::{Annotation, Diagnostic, Grid, Module, Name, Program, Source, SourceId, Span};

/// Collects a module's declarations, definitions and programs.
#[derive(Debug, Default)]
pub struct ModuleBuilder {
    /// Has the grid and the sources, and nothing else.
    pub(super) module: Module,
    pub(super) definitions: Vec<(Var, Term)>,
    pub(super) programs: Vec<ProgramBuilder>,
}

impl ModuleBuilder {
    /// A builder with the grid and the sources of `module`, so that its spans stay valid.
    pub fn like(module: &Module) -> Self {
        let mut builder = ModuleBuilder::default();
        builder.module.grid = module.grid.clone();
        for source in module.sources() {
            builder.add_source(source.clone());
        }
        builder
    }

    /// Where dimensions and offsets are declared.
    pub fn grid(&mut self) -> &mut Grid {
        &mut self.module.grid
    }

    /// Adds a file for spans to point into.
    pub fn add_source(&mut self, source: Source) -> SourceId {
        self.module.add_source(source)
    }

    /// Adds a definition that everything in the module sees, and refers to it.
    pub fn define(&mut self, variable: impl Into<Var>, value: impl Into<Term>) -> Term {
        define(&mut self.definitions, variable.into(), value.into())
    }

    /// Adds an entry point.
    pub fn program(&mut self, program: ProgramBuilder) {
        self.programs.push(program);
    }

    /// The module of these definitions and programs.
    ///
    /// # Errors
    ///
    /// If it is past the [limits](crate::limits), or a [`Var`] is used outside its scope.
    pub fn finish(self) -> Result<Module, Diagnostic> {
        flatten(self, None)
    }

    /// The module of these definitions and a bare expression.
    ///
    /// # Errors
    ///
    /// As [`ModuleBuilder::finish`], or if there are programs too.
    pub fn finish_with(self, expression: impl Into<Term>) -> Result<Module, Diagnostic> {
        if !self.programs.is_empty() {
            return Err(Diagnostic::new(
                "E0105",
                "a module has programs or an expression, not both",
            ));
        }
        flatten(self, Some(expression.into()))
    }
}

/// Collects the parts of a [`Program`].
#[derive(Debug)]
pub struct ProgramBuilder {
    /// Has the name, the span and the column axis, and nothing else.
    pub(super) program: Program,
    pub(super) parameters: Vec<Var>,
    pub(super) definitions: Vec<(Var, Term)>,
    pub(super) temporaries: Vec<(Var, Term, Annotation)>,
    pub(super) body: Vec<Stmt>,
}

impl ProgramBuilder {
    /// A program without parameters that does nothing.
    pub fn new(name: &str) -> Self {
        ProgramBuilder {
            program: Program::new(name),
            parameters: Vec::new(),
            definitions: Vec::new(),
            temporaries: Vec::new(),
            body: Vec::new(),
        }
    }

    /// Says where its name is written.
    #[must_use]
    pub fn at(mut self, span: impl Into<Option<Span>>) -> Self {
        self.program.span = span.into();
        self
    }

    /// Says which dimension its scans run along.
    #[must_use]
    pub fn along(mut self, column_axis: &str) -> Self {
        self.program.column_axis = Some(Name::from(column_axis));
        self
    }

    /// Adds a parameter, and refers to it.
    pub fn parameter(&mut self, variable: impl Into<Var>) -> Term {
        let variable = variable.into();
        self.parameters.push(variable.clone());
        Term::from(&variable)
    }

    /// Adds a definition, and refers to it. It does not see the parameters.
    pub fn define(&mut self, variable: impl Into<Var>, value: impl Into<Term>) -> Term {
        define(&mut self.definitions, variable.into(), value.into())
    }

    /// Adds a field of `element`s over `domain`, and refers to it.
    pub fn temporary(
        &mut self,
        variable: impl Into<Var>,
        domain: impl Into<Term>,
        element: Annotation,
    ) -> Term {
        let variable = variable.into();
        self.temporaries.push((variable.clone(), domain.into(), element));
        Term::from(&variable)
    }

    /// Adds a statement at the end.
    pub fn push(&mut self, statement: Stmt) {
        self.body.push(statement);
    }
}

fn define(definitions: &mut Vec<(Var, Term)>, variable: Var, value: Term) -> Term {
    let reference = Term::from(&variable);
    definitions.push((variable, value));
    reference
}

/// A statement that belongs to no module yet.
#[derive(Debug)]
#[must_use]
pub struct Stmt {
    pub(super) kind: StmtKind,
    pub(super) span: Option<Span>,
}

#[derive(Debug)]
pub(super) enum StmtKind {
    SetAt { target: Term, domain: Term, value: Term },
    If { condition: Term, then: Vec<Stmt>, otherwise: Vec<Stmt> },
    For { counter: Var, start: Term, stop: Term, forward: bool, body: Vec<Stmt> },
    While { running: Term, limit: Term, body: Vec<Stmt> },
}

impl Stmt {
    /// Says where it is written.
    pub fn at(mut self, span: impl Into<Option<Span>>) -> Self {
        self.span = span.into();
        self
    }

    /// Says where it is written, unless that is known.
    pub fn or_at(mut self, span: impl Into<Option<Span>>) -> Self {
        self.span = self.span.or(span.into());
        self
    }
}

impl Drop for Stmt {
    fn drop(&mut self) {
        deep(|| match &mut self.kind {
            StmtKind::SetAt { .. } => {}
            StmtKind::If { then, otherwise, .. } => {
                then.clear();
                otherwise.clear();
            }
            StmtKind::For { body, .. } | StmtKind::While { body, .. } => body.clear(),
        });
    }
}

/// `target @ domain ← value;`
pub fn set_at(target: impl Into<Term>, domain: impl Into<Term>, value: impl Into<Term>) -> Stmt {
    let (target, domain, value) = (target.into(), domain.into(), value.into());
    Stmt { kind: StmtKind::SetAt { target, domain, value }, span: None }
}

/// `if (condition) { then } else { otherwise }`
pub fn if_else(
    condition: impl Into<Term>,
    then: impl IntoIterator<Item = Stmt>,
    otherwise: impl IntoIterator<Item = Stmt>,
) -> Stmt {
    let (then, otherwise) = (Vec::from_iter(then), Vec::from_iter(otherwise));
    Stmt { kind: StmtKind::If { condition: condition.into(), then, otherwise }, span: None }
}

/// `for (counter in start, stop) { body }`, or `for backward` unless `forward`.
pub fn for_(
    counter: impl Into<Var>,
    start: impl Into<Term>,
    stop: impl Into<Term>,
    forward: bool,
    body: impl IntoIterator<Item = Stmt>,
) -> Stmt {
    let (counter, start, stop) = (counter.into(), start.into(), stop.into());
    let body = Vec::from_iter(body);
    Stmt { kind: StmtKind::For { counter, start, stop, forward, body }, span: None }
}

/// `while any(running) limit limit { body }`
pub fn while_any(
    running: impl Into<Term>,
    limit: impl Into<Term>,
    body: impl IntoIterator<Item = Stmt>,
) -> Stmt {
    let (running, limit, body) = (running.into(), limit.into(), Vec::from_iter(body));
    Stmt { kind: StmtKind::While { running, limit, body }, span: None }
}
