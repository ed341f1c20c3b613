//! What evaluation needs to know of symbols before it meets their uses.

use std::rc::Rc;

use itir::limits::deep;
use itir::{Binding, Expr, ExprId, Program, SymbolId};
use itir_infer::Typed;
use rustc_hash::FxHashMap;

/// How the references to a symbol use it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Usage {
    Unused,
    Plain,
    /// Its value has literals whose dtype depends on the use.
    Generic,
}

pub(super) struct Symbols<'a> {
    typed: &'a Typed,
    usage: Vec<Usage>,
    /// Definitions are in scope everywhere, so no closure captures them.
    definitions: FxHashMap<SymbolId, ExprId>,
    /// The symbol that a definition or a let binds a lambda to.
    functions: FxHashMap<ExprId, SymbolId>,
    free: FxHashMap<ExprId, Rc<[SymbolId]>>,
}

impl<'a> Symbols<'a> {
    pub(super) fn new(typed: &'a Typed, program: &Program) -> Self {
        let module = typed.module();
        let definitions = module.definitions.iter().chain(&program.definitions);
        let mut symbols = Symbols {
            typed,
            usage: vec![Usage::Unused; module.symbol_ids().len()],
            definitions: definitions.clone().map(|d| (d.symbol, d.value)).collect(),
            functions: definitions.map(|d| (d.value, d.symbol)).collect(),
            free: FxHashMap::default(),
        };
        for expr in module.expr_ids() {
            if let Some(Binding::Symbol(symbol)) = typed.resolution().binding(expr) {
                let usage = &mut symbols.usage[symbol.index()];
                if *usage != Usage::Generic {
                    let generic = !typed.instantiation(expr).is_empty();
                    *usage = if generic { Usage::Generic } else { Usage::Plain };
                }
            } else if let Expr::Call(function, arguments) = &module[expr]
                && let Expr::Lambda(parameters, _) = &module[*function]
            {
                let bindings = arguments.iter().copied().zip(parameters.iter().copied());
                let is_lambda =
                    |(value, _): &(ExprId, _)| matches!(module[*value], Expr::Lambda(..));
                symbols.functions.extend(bindings.filter(is_lambda));
            }
        }
        symbols
    }

    pub(super) fn usage(&self, symbol: SymbolId) -> Usage {
        self.usage[symbol.index()]
    }

    pub(super) fn definition(&self, symbol: SymbolId) -> Option<ExprId> {
        self.definitions.get(&symbol).copied()
    }

    pub(super) fn function(&self, lambda: ExprId) -> Option<SymbolId> {
        self.functions.get(&lambda).copied()
    }

    /// The symbols that `root` takes from its scope, sorted.
    ///
    /// Sets are stored only for expressions that are captured, so nested lets take linear time.
    pub(super) fn free(&mut self, root: ExprId) -> Rc<[SymbolId]> {
        if let Some(free) = self.free.get(&root) {
            return free.clone();
        }
        let (module, resolution) = (self.typed.module(), self.typed.resolution());
        let (mut used, mut bound, mut pending) = (Vec::new(), Vec::new(), vec![root]);
        while let Some(expr) = pending.pop() {
            match &module[expr] {
                Expr::Lambda(parameters, body) if expr == root => {
                    bound.extend_from_slice(parameters);
                    pending.push(*body);
                }
                Expr::Lambda(..) => used.extend_from_slice(&deep(|| self.free(expr))),
                Expr::Call(function, arguments) => {
                    let Expr::Lambda(parameters, body) = &module[*function] else {
                        pending.extend(arguments.iter().chain([function]));
                        continue;
                    };
                    bound.extend_from_slice(parameters);
                    pending.push(*body);
                    for (&parameter, &value) in parameters.iter().zip(arguments) {
                        match self.usage(parameter) {
                            Usage::Unused => {}
                            Usage::Plain => pending.push(value),
                            Usage::Generic => used.extend_from_slice(&deep(|| self.free(value))),
                        }
                    }
                }
                _ => {
                    if let Some(Binding::Symbol(symbol)) = resolution.binding(expr) {
                        used.push(symbol);
                    }
                }
            }
        }
        bound.sort_unstable();
        used.sort_unstable();
        used.dedup();
        used.retain(|s| bound.binary_search(s).is_err() && !self.definitions.contains_key(s));
        self.free.entry(root).or_insert(used.into()).clone()
    }
}
