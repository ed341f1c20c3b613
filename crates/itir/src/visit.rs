//! Walks over a module without changing it.
//!
//! A [`Visitor`] overrides the methods for what it looks for, and calls the `walk_` function of the
//! same name to go on inside:
//!
//! ```
//! use itir::visit::{Visitor, walk_expr};
//! use itir::{Expr, ExprId, Module};
//!
//! struct Tags(Vec<String>);
//!
//! impl Visitor for Tags {
//!     fn expr(&mut self, module: &Module, id: ExprId) {
//!         if let Expr::Offset(tag) = &module[id] {
//!             self.0.push(tag.to_string());
//!         }
//!         walk_expr(self, module, id);
//!     }
//! }
//!
//! let module = itir::text::parse("", "λ(a) → ·⟪Iₒ, 1ₒ⟫(a) - ·⟪Jₒ, 1ₒ⟫(a)").unwrap();
//! let mut tags = Tags(Vec::new());
//! tags.module(&module);
//! assert_eq!(tags.0, ["I", "J"]);
//! ```
//!
//! Where the nesting does not matter, [`Module::subexpressions`] and [`Program::statements`] are
//! plain iterators.

use crate::limits::deep;
use crate::{Definition, Expr, ExprId, Module, Program, Statement, StatementKind, SymbolId};

/// Meets each part of a module, and each symbol before the expressions that see it. Definitions are
/// the exception, as they see each other in any order.
pub trait Visitor {
    /// Visits the definitions, the programs and the bare expression.
    fn module(&mut self, module: &Module) {
        module.definitions.iter().for_each(|&definition| self.definition(module, definition));
        module.programs.iter().for_each(|program| self.program(module, program));
        module.expression.into_iter().for_each(|id| self.expr(module, id));
    }

    /// A definition of the module or of a program.
    fn definition(&mut self, module: &Module, definition: Definition) {
        walk_definition(self, module, definition);
    }

    /// A program.
    fn program(&mut self, module: &Module, program: &Program) {
        walk_program(self, module, program);
    }

    /// A statement.
    fn statement(&mut self, module: &Module, statement: &Statement) {
        walk_statement(self, module, statement);
    }

    /// An expression.
    fn expr(&mut self, module: &Module, id: ExprId) {
        walk_expr(self, module, id);
    }

    /// A place where a name is bound.
    fn symbol(&mut self, _module: &Module, _id: SymbolId) {}
}

/// Visits the symbol and the value.
pub fn walk_definition<V: Visitor + ?Sized>(visitor: &mut V, module: &Module, of: Definition) {
    visitor.symbol(module, of.symbol);
    visitor.expr(module, of.value);
}

/// Visits the definitions, the parameters, the temporaries and the statements.
pub fn walk_program<V: Visitor + ?Sized>(visitor: &mut V, module: &Module, of: &Program) {
    of.definitions.iter().for_each(|&definition| visitor.definition(module, definition));
    of.parameters.iter().for_each(|&symbol| visitor.symbol(module, symbol));
    for temporary in &of.temporaries {
        visitor.expr(module, temporary.domain);
        visitor.symbol(module, temporary.symbol);
    }
    of.body.iter().for_each(|statement| visitor.statement(module, statement));
}

/// Visits the statement's own expressions, a loop's counter, and the statements in it.
pub fn walk_statement<V: Visitor + ?Sized>(visitor: &mut V, module: &Module, of: &Statement) {
    of.operands().for_each(|id| visitor.expr(module, id));
    if let StatementKind::For { counter, .. } = of.kind {
        visitor.symbol(module, counter);
    }
    deep(|| of.inner().for_each(|statement| visitor.statement(module, statement)));
}

/// Visits a lambda's parameters, and the [operands](Expr::operands).
pub fn walk_expr<V: Visitor + ?Sized>(visitor: &mut V, module: &Module, of: ExprId) {
    if let Expr::Lambda(parameters, _) = &module[of] {
        parameters.iter().for_each(|&symbol| visitor.symbol(module, symbol));
    }
    deep(|| module[of].operands().for_each(|id| visitor.expr(module, id)));
}

impl Expr {
    /// The expressions directly in it: a lambda's body, or a call's function and then its arguments.
    pub fn operands(&self) -> impl DoubleEndedIterator<Item = ExprId> {
        let (first, others) = match self {
            Expr::Lambda(_, body) => (Some(*body), &[][..]),
            Expr::Call(callee, arguments) => (Some(*callee), &arguments[..]),
            _ => (None, &[][..]),
        };
        first.into_iter().chain(others.iter().copied())
    }
}

impl Statement {
    /// Its own expressions, in the order of its text.
    pub fn operands(&self) -> impl DoubleEndedIterator<Item = ExprId> + use<> {
        let operands = match self.kind {
            StatementKind::SetAt { target, domain, value } => [target, domain, value].map(Some),
            StatementKind::If { condition, .. } => [Some(condition), None, None],
            StatementKind::For { start, stop, .. } => [Some(start), Some(stop), None],
            StatementKind::While { running, limit, .. } => [Some(running), Some(limit), None],
        };
        operands.into_iter().flatten()
    }

    /// The statements directly in it.
    pub fn inner(&self) -> impl DoubleEndedIterator<Item = &Statement> {
        let blocks: [&[Statement]; 2] = match &self.kind {
            StatementKind::SetAt { .. } => [&[], &[]],
            StatementKind::If { then, otherwise, .. } => [then, otherwise],
            StatementKind::For { body, .. } | StatementKind::While { body, .. } => [body, &[]],
        };
        blocks.into_iter().flatten()
    }
}

impl Program {
    /// All its statements, each before those in it.
    pub fn statements(&self) -> impl Iterator<Item = &Statement> {
        let mut stack: Vec<&Statement> = self.body.iter().rev().collect();
        std::iter::from_fn(move || {
            let statement = stack.pop()?;
            stack.extend(statement.inner().rev());
            Some(statement)
        })
    }

    /// The outermost expressions of its temporaries and statements.
    pub fn operands(&self) -> impl Iterator<Item = ExprId> {
        let domains = self.temporaries.iter().map(|temporary| temporary.domain);
        domains.chain(self.statements().flat_map(Statement::operands))
    }
}

impl Module {
    /// `roots` and all the expressions in them, each before its operands.
    pub fn subexpressions(
        &self,
        roots: impl IntoIterator<Item = ExprId>,
    ) -> impl Iterator<Item = ExprId> {
        let mut stack: Vec<ExprId> = roots.into_iter().collect();
        stack.reverse();
        std::iter::from_fn(move || {
            let id = stack.pop()?;
            stack.extend(self[id].operands().rev());
            Some(id)
        })
    }
}
