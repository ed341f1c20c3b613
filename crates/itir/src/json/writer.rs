//! From a module to its tables.

use super::document::{self as json, Document, Node, Table, VERSION};
use crate::limits::deep;
use crate::{
    Connectivity, Definition, Expr, ExprId, Module, OffsetMeaning, Program, Span, Statement,
    StatementKind, SymbolId,
};

pub(super) fn document(module: &Module) -> Document {
    let mut statements = Vec::new();
    let dimensions = module.grid.dimensions();
    let has_spans = module.expr_ids().any(|id| module.span(id).is_some());
    Document {
        itir: VERSION,
        dimensions: dimensions
            .map(|(name, kind)| json::Dimension { name: name.clone(), kind: kind.name().into() })
            .collect(),
        offsets: module.grid.offsets().map(|(tag, meaning)| offset(tag, meaning)).collect(),
        definitions: module.definitions.iter().map(definition).collect(),
        programs: module.programs.iter().map(|p| program(p, &mut statements)).collect(),
        expression: module.expression.as_ref().map(expr),
        statements: Table(statements),
        symbols: module
            .symbol_ids()
            .map(|id| json::Symbol {
                name: module[id].name.clone(),
                annotation: module[id].annotation.as_ref().map(ToString::to_string),
                span: span(module[id].span),
            })
            .collect(),
        nodes: module.expr_ids().map(|id| node(&module[id])).collect(),
        spans: module.expr_ids().filter(|_| has_spans).map(|id| span(module.span(id))).collect(),
        sources: module
            .sources()
            .iter()
            .map(|source| json::Source {
                name: source.name.clone(),
                text: source.text.as_deref().map(Into::into),
            })
            .collect(),
    }
}

fn offset(tag: &str, meaning: &OffsetMeaning) -> json::Offset {
    let tag = tag.into();
    match meaning.clone() {
        OffsetMeaning::Along(dimension) => json::Offset::Along { tag, dimension },
        OffsetMeaning::Connectivity(Connectivity { source, target, local, length, skip }) => {
            json::Offset::Connectivity { tag, source, target, local, length, skip }
        }
    }
}

fn definition(definition: &Definition) -> json::Definition {
    json::Definition { symbol: symbol(&definition.symbol), value: expr(&definition.value) }
}

fn program(program: &Program, statements: &mut Vec<json::Statement>) -> json::Program {
    let temporaries = program.temporaries.iter().map(|temporary| json::Temporary {
        symbol: symbol(&temporary.symbol),
        domain: expr(&temporary.domain),
        element: temporary.element.to_string(),
    });
    json::Program {
        name: program.name.clone(),
        parameters: program.parameters.iter().map(symbol).collect(),
        definitions: program.definitions.iter().map(definition).collect(),
        temporaries: temporaries.collect(),
        body: block(&program.body, statements),
        column_axis: program.column_axis.clone(),
        span: span(program.span),
    }
}

/// Appends the statements to `table`, each after those inside it, and gives their positions.
fn block(statements: &[Statement], table: &mut Vec<json::Statement>) -> Vec<u32> {
    let append = |statement: &Statement| {
        let span = span(statement.span);
        let row = match &statement.kind {
            StatementKind::SetAt { target, domain, value } => json::Statement::SetAt {
                target: expr(target),
                domain: expr(domain),
                value: expr(value),
                span,
            },
            StatementKind::If { condition, then, otherwise } => json::Statement::If {
                condition: expr(condition),
                then: block(then, table),
                otherwise: block(otherwise, table),
                span,
            },
            StatementKind::For { counter, start, stop, forward, body } => json::Statement::For {
                counter: symbol(counter),
                start: expr(start),
                stop: expr(stop),
                forward: *forward,
                body: block(body, table),
                span,
            },
            StatementKind::While { running, limit, body } => json::Statement::While {
                running: expr(running),
                limit: expr(limit),
                body: block(body, table),
                span,
            },
        };
        table.push(row);
        table.len() as u32 - 1
    };
    deep(|| statements.iter().map(append).collect())
}

fn node(node: &Expr) -> Node {
    match node {
        Expr::Literal(literal) => match literal.dtype() {
            Some(dtype) => Node::Typed(dtype.name().into(), literal.text().into()),
            None => Node::Literal(literal.text().into()),
        },
        Expr::Infinity => Node::Infinity,
        Expr::NegativeInfinity => Node::NegativeInfinity,
        Expr::Axis(name) => Node::Axis(name.clone()),
        Expr::Offset(tag) => Node::Offset(tag.clone()),
        Expr::OffsetIndex(index) => Node::OffsetIndex(*index),
        Expr::CartesianOffset(from, to) => Node::CartesianOffset(from.clone(), to.clone()),
        Expr::Ref(name) => Node::Ref(name.clone()),
        Expr::Lambda(symbols, body) => {
            Node::Lambda(symbols.iter().map(symbol).collect(), expr(body))
        }
        Expr::Call(function, arguments) => {
            Node::Call(expr(function), arguments.iter().map(expr).collect())
        }
    }
}

fn expr(id: &ExprId) -> u32 {
    id.index() as u32
}

fn symbol(id: &SymbolId) -> u32 {
    id.index() as u32
}

fn span(span: Option<Span>) -> Option<json::Span> {
    span.map(|Span { source, start, end }| [source.index() as u32, start.0, start.1, end.0, end.1])
}
