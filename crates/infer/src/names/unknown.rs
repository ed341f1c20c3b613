//! Errors for unknown names, with what each was probably meant to be.

use im::OrdSet;
use itir::{
    Builtin, Diagnostic, Expr, ExprId, Module, Program, Resolution, Span, SymbolId, nearest,
};

/// The most unknown names to seek a near name for, as each search goes through a whole scope.
pub(crate) const SUGGESTIONS: usize = 50;

/// What Python, NumPy and GT4Py's frontend call some builtins. Spelling alone would take `min` for
/// `sin`.
const FAMILIAR: [(&str, &str); 14] = [
    ("acos", "arccos"),
    ("add", "plus"),
    ("asin", "arcsin"),
    ("astype", "cast_"),
    ("atan", "arctan"),
    ("div", "divides"),
    ("fabs", "abs"),
    ("max", "maximum"),
    ("min", "minimum"),
    ("mul", "multiplies"),
    ("neighbor_sum", "reduce"),
    ("pow", "power"),
    ("sub", "minus"),
    ("where", "if_"),
];

/// An error for each unknown name, with the nearest name in its scope.
pub(crate) fn unknown(
    module: &Module,
    resolution: &Resolution,
    spans: &[Option<Span>],
) -> Vec<Diagnostic> {
    let builtins: Scope = Builtin::all().map(Builtin::name).collect();
    let global = with(module, &builtins, module.definitions.iter().map(|d| d.symbol));
    let outermost = module.definitions.iter().map(|d| d.value).chain(module.expression);
    // An expression in a program's definition comes with that program.
    let mut stack: Vec<(ExprId, Scope, Option<&Program>)> =
        outermost.map(|id| (id, global.clone(), None)).collect();
    for program in &module.programs {
        let defined = with(module, &global, program.definitions.iter().map(|d| d.symbol));
        stack.extend(program.definitions.iter().map(|d| (d.value, defined.clone(), Some(program))));
        let temporaries = program.temporaries.iter().map(|temporary| temporary.symbol);
        let all = with(module, &defined, temporaries.chain(program.parameters.iter().copied()));
        stack.extend(program.operands().map(|id| (id, all.clone(), None)));
    }
    stack.reverse();
    let mut errors = Vec::new();
    while let Some((id, scope, program)) = stack.pop() {
        match &module[id] {
            Expr::Ref(name) if resolution.binding(id).is_none() => {
                let mut error = Diagnostic::new("E0202", format!("`{name}` is not defined"));
                error = error.with_label(spans[id.index()], "");
                if errors.len() < SUGGESTIONS {
                    let familiar = FAMILIAR.iter().find(|(other, _)| other == name);
                    let meant = familiar.map(|&(_, builtin)| builtin);
                    let near = meant.or_else(|| nearest(name, scope.iter().copied()));
                    error.help = near.map(|near| format!("did you mean `{near}`?"));
                    if let Some(symbol) = program.and_then(|it| hidden(module, it, name)) {
                        error = error.with_label(module[symbol].span, "only statements see this");
                        error.help = Some(format!(
                            "a definition does not see its program's parameters and temporaries; \
                             pass `{name}` to it as an argument, or use a `let` in the statement"
                        ));
                    }
                }
                errors.push(error);
            }
            Expr::Lambda(parameters, body) => {
                stack.push((*body, with(module, &scope, parameters.iter().copied()), program))
            }
            expr => stack.extend(expr.operands().rev().map(|id| (id, scope.clone(), program))),
        }
    }
    errors
}

/// The parameter or temporary of this name, which the program's definitions cannot see.
fn hidden(module: &Module, program: &Program, name: &str) -> Option<SymbolId> {
    let temporaries = program.temporaries.iter().map(|temporary| temporary.symbol);
    temporaries
        .chain(program.parameters.iter().copied())
        .find(|&symbol| module[symbol].name == name)
}

/// The names that an expression sees.
type Scope<'m> = OrdSet<&'m str>;

fn with<'m>(
    module: &'m Module,
    scope: &Scope<'m>,
    symbols: impl Iterator<Item = SymbolId>,
) -> Scope<'m> {
    let mut scope = scope.clone();
    scope.extend(symbols.map(|symbol| module[symbol].name.as_str()));
    scope
}
