//! Errors for unknown names, with what each was probably meant to be.

use im::OrdSet;
use itir::{Builtin, Diagnostic, Expr, ExprId, Module, Resolution, Span, SymbolId, nearest};

use super::roots;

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
    let mut stack: Vec<(ExprId, Scope)> = outermost.map(|id| (id, global.clone())).collect();
    for program in &module.programs {
        let defined = with(module, &global, program.definitions.iter().map(|d| d.symbol));
        stack.extend(program.definitions.iter().map(|d| (d.value, defined.clone())));
        let temporaries = program.temporaries.iter().map(|temporary| temporary.symbol);
        let all = with(module, &defined, temporaries.chain(program.parameters.iter().copied()));
        stack.extend(roots(program).into_iter().map(|(id, _)| (id, all.clone())));
    }
    stack.reverse();
    let mut errors = Vec::new();
    while let Some((id, scope)) = stack.pop() {
        match &module[id] {
            Expr::Ref(name) if resolution.binding(id).is_none() => {
                let mut error = Diagnostic::new("E0202", format!("`{name}` is not defined"));
                error = error.with_label(spans[id.index()], "");
                if errors.len() < SUGGESTIONS {
                    let familiar = FAMILIAR.iter().find(|(other, _)| other == name);
                    let meant = familiar.map(|&(_, builtin)| builtin);
                    let near = meant.or_else(|| nearest(name, scope.iter().copied()));
                    error.help = near.map(|near| format!("did you mean `{near}`?"));
                }
                errors.push(error);
            }
            Expr::Lambda(parameters, body) => {
                stack.push((*body, with(module, &scope, parameters.iter().copied())))
            }
            expr => stack.extend(expr.operands().rev().map(|id| (id, scope.clone()))),
        }
    }
    errors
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
