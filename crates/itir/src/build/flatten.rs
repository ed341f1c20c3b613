//! Expands terms into a module's arena, and renames the variables that would capture a reference.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::program::StmtKind;
use super::term::Node;
use super::{ModuleBuilder, ProgramBuilder, Stmt, Term, Var};
use crate::limits::{self, deep};
use crate::{
    Definition, Diagnostic, Expr, ExprId, Module, Name, Program, Statement, StatementKind,
    SymbolId, Temporary,
};

pub(super) fn flatten(builder: ModuleBuilder, expression: Option<Term>) -> Built<Module> {
    let mut flattener = Flattener { module: builder.module, ..Flattener::default() };
    flattener.module.definitions = flattener.definitions(&builder.definitions)?;
    flattener.module.expression = expression.map(|term| flattener.root(&term, 0)).transpose()?;
    for program in &builder.programs {
        let program = flattener.scoped(|flattener| flattener.program(program))?;
        flattener.module.programs.push(program);
    }
    Ok(flattener.rename())
}

type Built<T> = Result<T, Diagnostic>;

#[derive(Default)]
struct Flattener {
    module: Module,
    /// The variables in scope, innermost last.
    scope: Vec<Var>,
    by_identity: FxHashMap<*const Name, Vec<SymbolId>>,
    by_name: FxHashMap<Name, Vec<SymbolId>>,
    /// The symbols in scope that are to keep this name, in ascending order.
    keeping: FxHashMap<Name, Vec<SymbolId>>,
    to_rename: Vec<SymbolId>,
    references: Vec<(ExprId, SymbolId)>,
}

impl Flattener {
    fn program(&mut self, builder: &ProgramBuilder) -> Built<Program> {
        let mut program = builder.program.clone();
        program.definitions = self.definitions(&builder.definitions)?;
        program.parameters = builder.parameters.iter().map(|var| self.bind(var)).collect();
        for (var, domain, element) in &builder.temporaries {
            let domain = self.root(domain, 0)?;
            program.temporaries.push(Temporary::new(self.bind(var), domain, element.clone()));
        }
        program.body = self.statements(&builder.body, 0)?;
        Ok(program)
    }

    fn definitions(&mut self, definitions: &[(Var, Term)]) -> Built<Vec<Definition>> {
        let symbols: Vec<SymbolId> = definitions.iter().map(|(var, _)| self.bind(var)).collect();
        let values = symbols.into_iter().zip(definitions);
        values
            .map(|(symbol, (_, value))| Ok(Definition::new(symbol, self.root(value, 0)?)))
            .collect()
    }

    fn statements(&mut self, statements: &[Stmt], depth: usize) -> Built<Vec<Statement>> {
        let one = |stmt: &Stmt| Ok(Statement::new(self.statement(&stmt.kind, depth)?, stmt.span));
        deep(|| statements.iter().map(one).collect())
    }

    fn statement(&mut self, kind: &StmtKind, depth: usize) -> Built<StatementKind> {
        Ok(match kind {
            StmtKind::SetAt { target, domain, value } => StatementKind::SetAt {
                target: self.root(target, depth)?,
                domain: self.root(domain, depth)?,
                value: self.root(value, depth)?,
            },
            StmtKind::If { condition, then, otherwise } => StatementKind::If {
                condition: self.root(condition, depth)?,
                then: self.statements(then, depth + 1)?,
                otherwise: self.statements(otherwise, depth + 1)?,
            },
            StmtKind::For { counter, start, stop, forward, body } => {
                let (start, stop) = (self.root(start, depth)?, self.root(stop, depth)?);
                let (counter, body) = self.scoped(|flattener| {
                    Ok((flattener.bind(counter), flattener.statements(body, depth + 1)?))
                })?;
                StatementKind::For { counter, start, stop, forward: *forward, body }
            }
            StmtKind::While { running, limit, body } => StatementKind::While {
                running: self.root(running, depth)?,
                limit: self.root(limit, depth)?,
                body: self.statements(body, depth + 1)?,
            },
        })
    }

    /// Expands a term that is no operand, unless it is too large.
    fn root(&mut self, term: &Term, depth: usize) -> Built<ExprId> {
        if term.size > limits::NODES - self.module.expr_ids().len() {
            return Err(limits::too_many_nodes().with_label(term.span, "").with_help(
                "each use of a term is a copy; bind one that is used twice with `let_`",
            ));
        }
        if depth + term.depth > limits::DEPTH {
            return Err(limits::too_deep().with_label(term.span, ""));
        }
        self.term(term)
    }

    fn term(&mut self, term: &Term) -> Built<ExprId> {
        let expr = match &*term.node {
            Node::Leaf(Expr::Ref(name)) => {
                let symbol = self.by_name.get(name).and_then(|symbols| symbols.last());
                return Ok(self.refer(name.clone(), symbol.copied(), term));
            }
            Node::Builtin(builtin) => {
                return Ok(self.refer(Name::new_static(builtin.name()), None, term));
            }
            Node::Var(var) => {
                let symbols = self.by_identity.get(&Arc::as_ptr(&var.name));
                let Some(&symbol) = symbols.and_then(|symbols| symbols.last()) else {
                    let message = format!("the variable `{}` is used outside its scope", var.name);
                    return Err(Diagnostic::new("E0112", message)
                        .with_label(term.span, "used here")
                        .with_label(var.span, "bound here"));
                };
                return Ok(self.refer(Name::clone(&var.name), Some(symbol), term));
            }
            Node::Leaf(expr) => expr.clone(),
            Node::Lambda(parameters, body) => self.scoped(|flattener| {
                let parameters = flattener.bind_together(parameters).collect();
                Ok(Expr::Lambda(parameters, deep(|| flattener.term(&body[0]))?))
            })?,
            Node::Call(operands) => deep(|| {
                let function = self.term(&operands[0])?;
                let arguments = operands[1..].iter().map(|argument| self.term(argument));
                arguments.collect::<Built<_>>().map(|arguments| Expr::Call(function, arguments))
            })?,
        };
        Ok(self.module.add_expr(expr, term.span))
    }

    /// Adds a reference to `symbol`, or past every symbol. Whatever would hide it loses its name.
    fn refer(&mut self, name: Name, symbol: Option<SymbolId>, term: &Term) -> ExprId {
        if let Some(keeping) = self.keeping.get_mut(&name) {
            let outer = keeping.partition_point(|&other| Some(other) <= symbol);
            self.to_rename.extend(keeping.drain(outer..));
        }
        let id = self.module.add_expr(Expr::Ref(name), term.span);
        self.references.extend(symbol.map(|symbol| (id, symbol)));
        id
    }

    /// Binds the parameters of a lambda, of which no two may keep one name.
    fn bind_together(&mut self, variables: &[Var]) -> impl Iterator<Item = SymbolId> {
        let mut names = FxHashSet::default();
        variables.iter().map(move |var| {
            let symbol = self.bind(var);
            if !names.insert(&*var.name) {
                self.to_rename.extend(self.keeping.get_mut(&*var.name).and_then(Vec::pop));
            }
            symbol
        })
    }

    fn bind(&mut self, var: &Var) -> SymbolId {
        let symbol = self.module.add_symbol(&var.name, var.annotation.clone(), var.span);
        self.by_identity.entry(Arc::as_ptr(&var.name)).or_default().push(symbol);
        self.keeping.entry(Name::clone(&var.name)).or_default().push(symbol);
        if var.by_name {
            self.by_name.entry(Name::clone(&var.name)).or_default().push(symbol);
        }
        self.scope.push(var.clone().typed(None));
        symbol
    }

    fn scoped<T>(&mut self, body: impl FnOnce(&mut Self) -> Built<T>) -> Built<T> {
        let mark = self.scope.len();
        let result = body(self)?;
        for var in self.scope.drain(mark..).rev() {
            let symbol = self.by_identity.get_mut(&Arc::as_ptr(&var.name)).and_then(Vec::pop);
            for names in [&mut self.by_name, &mut self.keeping] {
                if let Some(symbols) = names.get_mut(&*var.name) {
                    symbols.pop_if(|innermost| Some(*innermost) == symbol);
                }
            }
        }
        Ok(result)
    }

    /// Gives each symbol that lost its name one that nothing else has.
    fn rename(self) -> Module {
        let Flattener { mut module, mut to_rename, references, .. } = self;
        if to_rename.is_empty() {
            return module;
        }
        let mut taken: FxHashSet<Name> =
            module.symbol_ids().map(|id| module[id].name.clone()).collect();
        taken.extend(module.expr_ids().filter_map(|id| match &module[id] {
            Expr::Ref(name) => Some(name.clone()),
            _ => None,
        }));
        let mut suffixes: FxHashMap<Name, usize> = FxHashMap::default();
        to_rename.sort();
        for symbol in to_rename {
            let name = &mut module.symbol_mut(symbol).name;
            let stem = name.clone();
            let suffix = suffixes.entry(stem.clone()).or_default();
            while !taken.insert(name.clone()) {
                *suffix += 1;
                *name = smol_str::format_smolstr!("{stem}_{suffix}");
            }
        }
        for (reference, symbol) in references {
            *module.expr_mut(reference) = Expr::Ref(module[symbol].name.clone());
        }
        module
    }
}
