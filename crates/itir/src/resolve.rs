//! Name resolution: which symbol or builtin each reference means.
//!
//! Later stages key their scopes by [`SymbolId`], so none of them can capture a name.

use rustc_hash::FxHashMap;

use crate::limits::{self, deep};
use crate::{
    Builtin, Definition, Diagnostic, Expr, ExprId, Module, Program, Statement, StatementKind,
    SymbolId,
};

/// What a reference means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Binding {
    /// A parameter, a definition, a temporary or a loop counter.
    Symbol(SymbolId),
    /// A builtin.
    Builtin(Builtin),
}

/// The meaning of every reference in a module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Resolution {
    bindings: Vec<Option<Binding>>,
}

impl Resolution {
    /// What `expr` refers to; `None` if it is no reference, or one to an unknown name.
    pub fn binding(&self, expr: ExprId) -> Option<Binding> {
        self.bindings[expr.index()]
    }

    /// The symbol that `expr` refers to, if it is a reference to one.
    pub fn symbol(&self, expr: ExprId) -> Option<SymbolId> {
        match self.binding(expr)? {
            Binding::Symbol(symbol) => Some(symbol),
            Binding::Builtin(_) => None,
        }
    }

    /// The builtin and the arguments, if `expr` is a call of one. A shadowed name is no builtin.
    pub fn builtin_call<'m>(
        &self,
        module: &'m Module,
        expr: ExprId,
    ) -> Option<(Builtin, &'m [ExprId])> {
        let Expr::Call(function, arguments) = &module[expr] else { return None };
        match self.binding(*function)? {
            Binding::Builtin(builtin) => Some((builtin, arguments)),
            Binding::Symbol(_) => None,
        }
    }
}

/// Resolves every reference. Unknown names stay unbound, for inference to report in context.
///
/// # Errors
///
/// If a node is used twice, or the module is past [`limits::NODES`] or [`limits::DEPTH`].
pub fn resolve(module: &Module) -> Result<Resolution, Diagnostic> {
    let nodes = module.expr_ids().len();
    if nodes > limits::NODES {
        return Err(limits::too_many_nodes());
    }
    let mut resolver = Resolver {
        module,
        scope: FxHashMap::default(),
        shadowed: Vec::new(),
        bindings: vec![None; nodes],
        visited: vec![false; nodes],
        bound: vec![false; module.symbol_ids().len()],
    };
    resolver.definitions(&module.definitions)?;
    if let Some(expression) = module.expression {
        resolver.expr(expression, 0)?;
    }
    for program in &module.programs {
        resolver.scoped(|resolver| resolver.program(program))?;
    }
    Ok(Resolution { bindings: resolver.bindings })
}

type Outcome = Result<(), Diagnostic>;

struct Resolver<'a> {
    module: &'a Module,
    scope: FxHashMap<&'a str, SymbolId>,
    /// What each binding replaced, to restore when its scope ends.
    shadowed: Vec<(&'a str, Option<SymbolId>)>,
    bindings: Vec<Option<Binding>>,
    visited: Vec<bool>,
    bound: Vec<bool>,
}

impl Resolver<'_> {
    fn program(&mut self, program: &Program) -> Outcome {
        self.definitions(&program.definitions)?;
        program.parameters.iter().try_for_each(|&parameter| self.bind(parameter))?;
        for temporary in &program.temporaries {
            self.expr(temporary.domain, 0)?;
            self.bind(temporary.symbol)?;
        }
        self.statements(&program.body, 0)
    }

    fn definitions(&mut self, definitions: &[Definition]) -> Outcome {
        definitions.iter().try_for_each(|definition| self.bind(definition.symbol))?;
        definitions.iter().try_for_each(|definition| self.expr(definition.value, 0))
    }

    fn statements(&mut self, statements: &[Statement], depth: usize) -> Outcome {
        statements.iter().try_for_each(|statement| match &statement.kind {
            StatementKind::SetAt { target, domain, value } => {
                [target, domain, value].into_iter().try_for_each(|&expr| self.expr(expr, depth))
            }
            StatementKind::If { condition, then, otherwise } => {
                self.expr(*condition, depth)?;
                deep(|| self.statements(then, depth + 1))?;
                deep(|| self.statements(otherwise, depth + 1))
            }
            StatementKind::While { running, limit, body } => {
                self.expr(*running, depth)?;
                self.expr(*limit, depth)?;
                deep(|| self.statements(body, depth + 1))
            }
            StatementKind::For { counter, start, stop, body, .. } => {
                self.expr(*start, depth)?;
                self.expr(*stop, depth)?;
                self.scoped(|resolver| {
                    resolver.bind(*counter)?;
                    deep(|| resolver.statements(body, depth + 1))
                })
            }
        })
    }

    fn expr(&mut self, id: ExprId, depth: usize) -> Outcome {
        let module = self.module;
        if depth > limits::DEPTH {
            return Err(limits::too_deep().with_label(module.span(id), ""));
        }
        if std::mem::replace(&mut self.visited[id.index()], true) {
            return Err(Diagnostic::new("E0111", "an expression is an operand of two nodes")
                .with_label(module.span(id), "")
                .with_help("bind it to a name, and refer to the name twice"));
        }
        match &module[id] {
            Expr::Ref(name) => {
                let symbol = self.scope.get(name.as_str()).copied().map(Binding::Symbol);
                self.bindings[id.index()] =
                    symbol.or_else(|| Builtin::from_name(name).map(Binding::Builtin));
                Ok(())
            }
            Expr::Lambda(parameters, body) => self.scoped(|resolver| {
                parameters.iter().try_for_each(|&parameter| resolver.bind(parameter))?;
                deep(|| resolver.expr(*body, depth + 1))
            }),
            Expr::Call(function, arguments) => deep(|| {
                self.expr(*function, depth + 1)?;
                arguments.iter().try_for_each(|&argument| self.expr(argument, depth + 1))
            }),
            _ => Ok(()),
        }
    }

    fn bind(&mut self, id: SymbolId) -> Outcome {
        let symbol = &self.module[id];
        if std::mem::replace(&mut self.bound[id.index()], true) {
            let message = format!("the symbol `{}` is bound by two nodes", symbol.name);
            return Err(Diagnostic::new("E0111", message).with_label(symbol.span, ""));
        }
        self.shadowed.push((&symbol.name, self.scope.insert(&symbol.name, id)));
        Ok(())
    }

    fn scoped(&mut self, body: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        let mark = self.shadowed.len();
        body(self)?;
        for (name, outer) in self.shadowed.drain(mark..).rev() {
            match outer {
                Some(symbol) => self.scope.insert(name, symbol),
                None => self.scope.remove(name),
            };
        }
        Ok(())
    }
}
