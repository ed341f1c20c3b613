//! Makes a module from another, with some of its parts replaced.
//!
//! A [`Rewriter`] reads the [`Original`], whose ids still have their types, and gives the
//! [builder's](crate::build) terms. So it can move code without capturing a name, and a term that
//! it gives no place gets that of the node that it replaces.
//!
//! ```
//! use itir::build::Term;
//! use itir::rewrite::{Original, Rewriter, rewrite};
//! use itir::{BinaryOp, Builtin, ExprId, build};
//!
//! struct Squares;
//!
//! impl Rewriter for Squares {
//!     fn expr(&mut self, from: &Original, id: ExprId) -> Term {
//!         match from.builtin_call(id) {
//!             Some((Builtin::Binary(BinaryOp::Power), &[base, exponent]))
//!                 if from.display(exponent).to_string() == "2" =>
//!             {
//!                 build::let_("x", from.term(self, base), |x| &x * &x)
//!             }
//!             _ => from.rebuild(self, id),
//!         }
//!     }
//! }
//!
//! let module = itir::text::parse("", "λ(a) → power(·a, 2)").unwrap();
//! assert_eq!(itir::text::print(&rewrite(&module, &mut Squares)?), "λ(a) → let x = ·a in x × x\n");
//! # Ok::<(), itir::Diagnostic>(())
//! ```

use std::fmt;

use crate::build::{self, ModuleBuilder, ProgramBuilder, Stmt, Term, Var};
use crate::limits::deep;
use crate::{
    Annotation, Binding, Builtin, Definition, Diagnostic, Expr, ExprId, Module, Program,
    Resolution, Statement, StatementKind, SymbolId, resolve,
};

/// The module that `rewriter` makes of `module`, with the same grid and sources. It is not typed yet.
///
/// # Errors
///
/// If either is past the [limits](crate::limits), or a variable ends up outside its scope.
pub fn rewrite(module: &Module, rewriter: &mut impl Rewriter) -> Result<Module, Diagnostic> {
    let from = Original::declared(module, |id| rewriter.annotation(module, id))?;
    let mut builder = ModuleBuilder::like(module);
    for (variable, value) in from.definitions(rewriter, &module.definitions) {
        let _ = builder.define(variable, value);
    }
    for program in &module.programs {
        builder.program(rewriter.program(&from, program));
    }
    match module.expression {
        Some(id) => builder.finish_with(from.term(rewriter, id)),
        None => builder.finish(),
    }
}

/// Says what each part of a module becomes. By default it stays as it is, with its own parts
/// rewritten.
pub trait Rewriter: Sized {
    /// What an expression becomes.
    fn expr(&mut self, from: &Original, id: ExprId) -> Term {
        from.rebuild(self, id)
    }

    /// What a statement becomes: none, one or several.
    fn statement(&mut self, from: &Original, statement: &Statement) -> Vec<Stmt> {
        vec![from.rebuild_statement(self, statement)]
    }

    /// What a program becomes. The builder can take further temporaries and statements.
    fn program(&mut self, from: &Original, program: &Program) -> ProgramBuilder {
        from.rebuild_program(self, program)
    }

    /// The new value of a definition, or `None` to drop it.
    fn definition(&mut self, from: &Original, definition: Definition) -> Option<Term> {
        Some(from.term(self, definition.value))
    }

    /// The type to declare a symbol with. It is asked for every symbol, before anything else.
    fn annotation(&mut self, module: &Module, symbol: SymbolId) -> Option<Annotation> {
        module[symbol].annotation.clone()
    }
}

/// The module that a [`Rewriter`] reads.
#[derive(Debug)]
pub struct Original<'m> {
    module: &'m Module,
    resolution: Resolution,
    variables: Vec<Var>,
}

impl<'m> Original<'m> {
    /// For a pass that puts the parts of `module` together in a way of its own, in a
    /// [builder like it](ModuleBuilder::like).
    ///
    /// # Errors
    ///
    /// As [`resolve`].
    pub fn new(module: &'m Module) -> Result<Self, Diagnostic> {
        Original::declared(module, |id| module[id].annotation.clone())
    }

    fn declared(
        module: &'m Module,
        mut annotation: impl FnMut(SymbolId) -> Option<Annotation>,
    ) -> Result<Self, Diagnostic> {
        let variable =
            |id: SymbolId| Var::new(&module[id].name).typed(annotation(id)).at(module[id].span);
        let variables = module.symbol_ids().map(variable).collect();
        Ok(Original { module, resolution: resolve(module)?, variables })
    }

    /// The module.
    pub fn module(&self) -> &'m Module {
        self.module
    }

    /// What its references mean.
    pub fn resolution(&self) -> &Resolution {
        &self.resolution
    }

    /// As [`Resolution::builtin_call`].
    pub fn builtin_call(&self, id: ExprId) -> Option<(Builtin, &'m [ExprId])> {
        self.resolution.builtin_call(self.module, id)
    }

    /// The text of an expression.
    pub fn display(&self, id: ExprId) -> impl fmt::Display {
        self.resolution.display(self.module, id)
    }

    /// An expression as it is, with nothing in it rewritten.
    pub fn copy(&self, id: ExprId) -> Term {
        struct Unchanged;
        impl Rewriter for Unchanged {}
        self.term(&mut Unchanged, id)
    }

    /// The variable that a symbol has become.
    pub fn variable(&self, symbol: SymbolId) -> &Var {
        &self.variables[symbol.index()]
    }

    /// What `rewriter` makes of an expression, with its place.
    pub fn term(&self, rewriter: &mut impl Rewriter, id: ExprId) -> Term {
        deep(|| rewriter.expr(self, id)).or_at(self.module.span(id))
    }

    /// The same expression, with its operands rewritten.
    pub fn rebuild(&self, rewriter: &mut impl Rewriter, id: ExprId) -> Term {
        let term = match (&self.module[id], self.resolution.binding(id)) {
            (_, Some(Binding::Symbol(symbol))) => self.variable(symbol).into(),
            (_, Some(Binding::Builtin(builtin))) => builtin.into(),
            (Expr::Lambda(parameters, body), _) => {
                let parameters = parameters.iter().map(|&symbol| self.variable(symbol));
                build::function(parameters, self.term(rewriter, *body))
            }
            (Expr::Call(function, arguments), _) => {
                let function = self.term(rewriter, *function);
                function.call(arguments.iter().map(|&argument| self.term(rewriter, argument)))
            }
            (leaf, _) => build::leaf(leaf.clone()),
        };
        term.at(self.module.span(id))
    }

    /// The same statement, with its expressions and the statements in it rewritten.
    pub fn rebuild_statement(&self, rewriter: &mut impl Rewriter, statement: &Statement) -> Stmt {
        let rebuilt = match &statement.kind {
            &StatementKind::SetAt { target, domain, value } => {
                let [target, domain, value] =
                    [target, domain, value].map(|id| self.term(rewriter, id));
                build::set_at(target, domain, value)
            }
            StatementKind::If { condition, then, otherwise } => build::if_else(
                self.term(rewriter, *condition),
                self.block(rewriter, then),
                self.block(rewriter, otherwise),
            ),
            StatementKind::For { counter, start, stop, forward, body } => build::for_(
                self.variable(*counter),
                self.term(rewriter, *start),
                self.term(rewriter, *stop),
                *forward,
                self.block(rewriter, body),
            ),
            StatementKind::While { running, limit, body } => build::while_any(
                self.term(rewriter, *running),
                self.term(rewriter, *limit),
                self.block(rewriter, body),
            ),
        };
        rebuilt.at(statement.span)
    }

    /// The same program, with its definitions, temporaries and statements rewritten.
    pub fn rebuild_program(&self, rewriter: &mut impl Rewriter, of: &Program) -> ProgramBuilder {
        let mut program = ProgramBuilder::new(&of.name).at(of.span);
        if let Some(axis) = &of.column_axis {
            program = program.along(axis);
        }
        for (variable, value) in self.definitions(rewriter, &of.definitions) {
            let _ = program.define(variable, value);
        }
        for &symbol in &of.parameters {
            let _ = program.parameter(self.variable(symbol));
        }
        for temporary in &of.temporaries {
            let (variable, element) = (self.variable(temporary.symbol), temporary.element.clone());
            let _ = program.temporary(variable, self.term(rewriter, temporary.domain), element);
        }
        self.block(rewriter, &of.body).into_iter().for_each(|statement| program.push(statement));
        program
    }

    fn definitions(&self, rewriter: &mut impl Rewriter, all: &[Definition]) -> Vec<(&Var, Term)> {
        let kept = |&definition: &Definition| {
            Some((self.variable(definition.symbol), rewriter.definition(self, definition)?))
        };
        all.iter().filter_map(kept).collect()
    }

    fn block(&self, rewriter: &mut impl Rewriter, statements: &[Statement]) -> Vec<Stmt> {
        let rewritten = |statement: &Statement| {
            let (new, span) = (deep(|| rewriter.statement(self, statement)), statement.span);
            new.into_iter().map(move |new| new.or_at(span))
        };
        statements.iter().flat_map(rewritten).collect()
    }
}
