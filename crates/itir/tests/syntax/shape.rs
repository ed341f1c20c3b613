//! All of a module but its spans and ids, written without the printer. The fuzz targets share it.

use itir::limits::deep;
use itir::{Definition, Expr, ExprId, Module, Statement, StatementKind, SymbolId};

pub(crate) fn shape(module: &Module) -> String {
    let mut text = format!("{:?}\n", module.grid) + &definitions(module, &module.definitions);
    for program in &module.programs {
        let parameters = symbols(module, &program.parameters);
        text += &format!("{:?}({parameters}) {:?}\n", program.name, program.column_axis);
        text += &definitions(module, &program.definitions);
        for temporary in &program.temporaries {
            let (name, domain) =
                (symbols(module, &[temporary.symbol]), expr(module, temporary.domain));
            text += &format!("temporary {name} {domain} {:?}\n", temporary.element);
        }
        text += &block(module, &program.body);
    }
    text + &module.expression.map_or(String::new(), |id| expr(module, id))
}

pub(crate) fn expr(module: &Module, id: ExprId) -> String {
    deep(|| match &module[id] {
        Expr::Ref(name) => name.escape_debug().to_string(),
        Expr::Literal(literal) => match literal.dtype() {
            Some(dtype) => format!("#{}:{dtype}", literal.text()),
            None => format!("#{}", literal.text()),
        },
        Expr::Lambda(parameters, body) => {
            format!("[{} | {}]", symbols(module, parameters), expr(module, *body))
        }
        Expr::Call(function, arguments) => {
            format!("{}({})", expr(module, *function), exprs(module, arguments))
        }
        leaf => format!("<{leaf:?}>"),
    })
}

fn exprs(module: &Module, ids: &[ExprId]) -> String {
    ids.iter().map(|&id| expr(module, id)).collect::<Vec<_>>().join(", ")
}

fn symbols(module: &Module, ids: &[SymbolId]) -> String {
    let symbol = |&id: &SymbolId| match &module[id].annotation {
        Some(annotation) => format!("{}: {annotation:?}", module[id].name.escape_debug()),
        None => module[id].name.escape_debug().to_string(),
    };
    ids.iter().map(symbol).collect::<Vec<_>>().join(", ")
}

fn definitions(module: &Module, definitions: &[Definition]) -> String {
    let line =
        |d: &Definition| format!("{} = {}\n", symbols(module, &[d.symbol]), expr(module, d.value));
    definitions.iter().map(line).collect()
}

fn block(module: &Module, statements: &[Statement]) -> String {
    let statement = |statement: &Statement| match &statement.kind {
        StatementKind::SetAt { target, domain, value } => {
            format!("set {};", exprs(module, &[*target, *domain, *value]))
        }
        StatementKind::If { condition, then, otherwise } => {
            format!(
                "if {} {} {}",
                expr(module, *condition),
                block(module, then),
                block(module, otherwise)
            )
        }
        StatementKind::For { counter, start, stop, forward, body } => {
            let (counter, bounds) = (symbols(module, &[*counter]), exprs(module, &[*start, *stop]));
            format!("for {counter} {bounds} {forward} {}", block(module, body))
        }
        StatementKind::While { running, limit, body } => {
            format!("while {} {}", exprs(module, &[*running, *limit]), block(module, body))
        }
        other => panic!("{other:?} has no shape yet"),
    };
    deep(|| format!("{{{}}}", statements.iter().map(statement).collect::<String>()))
}
