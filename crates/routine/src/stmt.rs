//! The statements of a routine.

use std::sync::Arc;

use itir::limits::deep;
use itir::{BinaryOp, Name, Span};

use super::{Expr, Range, Region, Type};

/// A step of a routine. It has run at all points before the next one starts.
#[derive(Clone, Debug)]
#[must_use]
pub struct Stmt {
    pub(super) action: Arc<Action>,
    pub(super) span: Option<Span>,
}

#[derive(Debug)]
pub(super) enum Action {
    Assign(Expr, Expr),
    Update(Expr, BinaryOp, Expr),
    Declare(Name, Type, Option<Expr>),
    Evaluate(Expr),
    Return(Option<Expr>),
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    While(Expr, Vec<Stmt>),
    Within(Region, Vec<Stmt>),
    Scope(Vec<Stmt>),
    Computation(Order, Vec<Section>),
}

/// How a computation goes through its levels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Each statement runs at all levels before the next one starts.
    Parallel,
    /// All statements run at one level, then at the next higher index.
    Forward,
    /// All statements run at one level, then at the next lower index.
    Backward,
}

/// What a computation does in an interval of levels.
#[derive(Clone, Debug)]
pub struct Section {
    pub(super) interval: Range,
    pub(super) body: Vec<Stmt>,
    pub(super) span: Option<Span>,
}

impl Section {
    /// These statements, for the levels of the domain that lie in `interval`.
    pub fn new(interval: Range, body: impl IntoIterator<Item = Stmt>) -> Section {
        Section { interval, body: Vec::from_iter(body), span: None }
    }

    /// Says where its interval is written.
    #[must_use]
    pub fn at(self, span: impl Into<Option<Span>>) -> Section {
        Section { span: span.into(), ..self }
    }
}

impl Stmt {
    /// `target = value`. The target is a name, a component, an element, a field at a vertical
    /// offset, or a tuple of targets.
    pub fn assign(target: impl Into<Expr>, value: impl Into<Expr>) -> Stmt {
        Action::Assign(target.into(), value.into()).stmt()
    }

    /// `target += value` and its like, which mean `target = target + value`.
    pub fn update(target: impl Into<Expr>, op: BinaryOp, value: impl Into<Expr>) -> Stmt {
        Action::Update(target.into(), op, value.into()).stmt()
    }

    /// `name: annotation = value`, with or without the value.
    pub fn declare(name: &str, annotation: Type, value: Option<Expr>) -> Stmt {
        Action::Declare(name.into(), annotation, value).stmt()
    }

    /// Evaluates a call for what it assigns.
    pub fn evaluate(call: Expr) -> Stmt {
        Action::Evaluate(call).stmt()
    }

    /// Ends the routine for the points that get here.
    pub fn return_(value: Option<Expr>) -> Stmt {
        Action::Return(value).stmt()
    }

    /// Runs `then` at the points where `condition` holds, and after it `otherwise` at the others.
    pub fn if_else(
        condition: impl Into<Expr>,
        then: impl IntoIterator<Item = Stmt>,
        otherwise: impl IntoIterator<Item = Stmt>,
    ) -> Stmt {
        Action::If(condition.into(), Vec::from_iter(then), Vec::from_iter(otherwise)).stmt()
    }

    /// Repeats `body` at each point by itself, which sees the others as they were before the loop.
    pub fn while_(condition: impl Into<Expr>, body: impl IntoIterator<Item = Stmt>) -> Stmt {
        Action::While(condition.into(), Vec::from_iter(body)).stmt()
    }

    /// Runs `body` at the points of a region. In the body of a fencil it is one of the fencil's
    /// parts, and has locals of its own that can be read outside the region.
    pub fn within(region: Region, body: impl IntoIterator<Item = Stmt>) -> Stmt {
        Action::Within(region, Vec::from_iter(body)).stmt()
    }

    /// Runs `body` with locals of its own. Like those of a called routine, they have values at all
    /// points, whatever conditions and regions enclose the scope.
    pub(super) fn scope(body: impl IntoIterator<Item = Stmt>) -> Stmt {
        Action::Scope(Vec::from_iter(body)).stmt()
    }

    /// Runs sections whose intervals do not overlap, and are in the order of execution.
    pub fn computation(order: Order, sections: impl IntoIterator<Item = Section>) -> Stmt {
        Action::Computation(order, Vec::from_iter(sections)).stmt()
    }

    /// Says where it is written.
    pub fn at(self, span: impl Into<Option<Span>>) -> Stmt {
        Stmt { span: span.into(), ..self }
    }

    /// Visits this statement and those inside it.
    pub(super) fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Action)) {
        visit(&self.action);
        let mut block = |body: &'a [Stmt]| deep(|| body.iter().for_each(|inner| inner.walk(visit)));
        match &*self.action {
            Action::If(_, then, otherwise) => {
                block(then);
                block(otherwise);
            }
            Action::While(_, body) | Action::Within(_, body) | Action::Scope(body) => block(body),
            Action::Computation(_, sections) => sections.iter().for_each(|one| block(&one.body)),
            _ => {}
        }
    }
}

impl Action {
    fn stmt(self) -> Stmt {
        Stmt { action: Arc::new(self), span: None }
    }
}

impl Drop for Action {
    fn drop(&mut self) {
        deep(|| match self {
            Action::If(_, then, otherwise) => {
                then.clear();
                otherwise.clear();
            }
            Action::While(_, body) | Action::Within(_, body) | Action::Scope(body) => body.clear(),
            Action::Computation(_, sections) => sections.clear(),
            _ => {}
        });
    }
}
