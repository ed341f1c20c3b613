//! The arena that holds one file's nodes.

use std::ops::Index;

use crate::{
    Annotation, Definition, DimensionKind, Expr, ExprId, Grid, Name, Program, Source, SourceId,
    Span, Symbol, SymbolId,
};

/// Declarations and definitions, then one expression or some programs.
///
/// Expressions form trees: each is an operand of at most one other node, so that it has one
/// scope and one type. [`resolve`](crate::resolve) reports a module that breaks this.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Module {
    /// Its dimensions and offsets.
    pub grid: Grid,
    /// Definitions that the expression and all programs see.
    pub definitions: Vec<Definition>,
    /// Its entry points.
    pub programs: Vec<Program>,
    /// The bare expression of a file that has no programs.
    pub expression: Option<ExprId>,
    exprs: Vec<Expr>,
    spans: Vec<Option<Span>>,
    symbols: Vec<Symbol>,
    sources: Vec<Source>,
}

impl Module {
    /// Adds an expression, whose operands are in this module already.
    pub fn add_expr(&mut self, expr: Expr, span: Option<Span>) -> ExprId {
        self.exprs.push(expr);
        self.spans.push(span);
        ExprId::new(self.exprs.len() - 1)
    }

    /// Adds a symbol, for one lambda, definition, program or loop to bind.
    pub fn add_symbol(
        &mut self,
        name: &str,
        annotation: Option<Annotation>,
        span: Option<Span>,
    ) -> SymbolId {
        self.symbols.push(Symbol { name: name.into(), annotation, span });
        SymbolId::new(self.symbols.len() - 1)
    }

    /// Adds a file for spans to point into.
    pub fn add_source(&mut self, source: Source) -> SourceId {
        self.sources.push(source);
        SourceId::new(self.sources.len() - 1)
    }

    pub(crate) fn expr_mut(&mut self, id: ExprId) -> &mut Expr {
        &mut self.exprs[id.index()]
    }

    pub(crate) fn symbol_mut(&mut self, id: SymbolId) -> &mut Symbol {
        &mut self.symbols[id.index()]
    }

    /// Every expression, operands before their users.
    pub fn expr_ids(&self) -> impl ExactSizeIterator<Item = ExprId> + use<> {
        (0..self.exprs.len()).map(ExprId::new)
    }

    /// Every symbol.
    pub fn symbol_ids(&self) -> impl ExactSizeIterator<Item = SymbolId> + use<> {
        (0..self.symbols.len()).map(SymbolId::new)
    }

    /// The files that spans point into, by [`SourceId::index`].
    pub fn sources(&self) -> &[Source] {
        &self.sources
    }

    /// The ids of the [`sources`](Self::sources), in their order.
    pub fn source_ids(&self) -> impl Iterator<Item = SourceId> + use<> {
        (0..self.sources.len()).map(SourceId::new)
    }

    /// Where an expression is written.
    pub fn span(&self, expr: ExprId) -> Option<Span> {
        self.spans[expr.index()]
    }

    /// The name that an expression is, if it is one.
    pub fn name(&self, expr: ExprId) -> Option<&str> {
        if let Expr::Ref(name) = &self[expr] { Some(name) } else { None }
    }

    /// The dimension that a program's scans run along: the one it states, or else the first one
    /// declared as vertical, or else `K`.
    pub fn column_axis(&self, program: &Program) -> Name {
        let vertical = self.grid.dimensions().find(|(_, kind)| *kind == DimensionKind::Vertical);
        let declared = program.column_axis.as_ref().or(vertical.map(|(name, _)| name));
        declared.cloned().unwrap_or(Name::new_static("K"))
    }
}

impl Index<ExprId> for Module {
    type Output = Expr;

    fn index(&self, id: ExprId) -> &Expr {
        &self.exprs[id.index()]
    }
}

impl Index<SymbolId> for Module {
    type Output = Symbol;

    fn index(&self, id: SymbolId) -> &Symbol {
        &self.symbols[id.index()]
    }
}
