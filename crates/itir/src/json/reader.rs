//! From tables to a module. Nothing in them is trusted.

use super::document::{self as json, Document, Node};
use crate::{
    Annotation, Connectivity, Definition, Diagnostic, DimensionKind, Dtype, Expr, ExprId, Literal,
    Module, OffsetMeaning, Program, Source, SourceId, Span, Statement, StatementKind, SymbolId,
    Temporary, limits, resolve, text,
};

pub(super) fn module(document: Document) -> Result<Module, Diagnostic> {
    let mut reader = Reader::default();
    reader.tables(document).map_err(|cause| Diagnostic::new("E0106", cause))?;
    resolve(&reader.module)?;
    Ok(reader.module)
}

/// An error says what is wrong with an entry.
type Read<T> = Result<T, String>;

#[derive(Default)]
struct Reader {
    module: Module,
    /// Each leaves for the block that lists it.
    statements: Vec<Option<Statement>>,
    /// How many parts the declared types have had.
    type_nodes: usize,
}

impl Reader {
    /// Each table is read after those that it refers to.
    fn tables(&mut self, document: Document) -> Read<()> {
        for source in document.sources.0 {
            self.module.add_source(Source::new(&source.name, source.text.as_deref()));
        }
        self.each("dimensions", document.dimensions.0, Self::dimension)?;
        self.each("offsets", document.offsets.0, Self::offset)?;
        self.each("symbols", document.symbols.0, Self::add_symbol)?;

        let (nodes, mut spans) = (document.nodes.0, document.spans.0);
        if !spans.is_empty() && spans.len() != nodes.len() {
            return Err(format!("there are {} spans for {} nodes", spans.len(), nodes.len()));
        }
        spans.resize(nodes.len(), None);
        self.each("nodes", nodes.into_iter().zip(spans), Self::add_node)?;
        self.each("statements", document.statements.0, Self::add_statement)?;
        self.module.definitions =
            self.each("definitions", document.definitions.0, Self::definition)?;
        self.module.programs = self.each("programs", document.programs.0, Self::program)?;
        self.module.expression = document.expression.map(|index| self.expr(index)).transpose()?;

        if let Some(index) = self.statements.iter().position(Option::is_some) {
            return Err(format!("statements[{index}] is in no program"));
        }
        if self.module.expression.is_some() && !self.module.programs.is_empty() {
            return Err("a module has programs or an expression, not both".into());
        }
        Ok(())
    }

    fn each<T, R>(
        &mut self,
        table: &str,
        rows: impl IntoIterator<Item = T>,
        read: fn(&mut Self, T) -> Read<R>,
    ) -> Read<Vec<R>> {
        let rows = rows.into_iter().enumerate();
        rows.map(|(index, row)| {
            read(self, row).map_err(|cause| format!("{table}[{index}]: {cause}"))
        })
        .collect()
    }

    fn dimension(&mut self, json::Dimension { name, kind }: json::Dimension) -> Read<()> {
        let kind = DimensionKind::from_name(&kind)
            .ok_or_else(|| format!("`{kind}` is not `horizontal`, `vertical` or `local`"))?;
        once(&name, self.module.grid.declare_dimension(&name, kind))
    }

    fn offset(&mut self, offset: json::Offset) -> Read<()> {
        let (tag, meaning) = match offset {
            json::Offset::Along { tag, dimension } => (tag, OffsetMeaning::Along(dimension)),
            json::Offset::Connectivity { tag, source, target, local, length, skip } => {
                if length > limits::LIST_LENGTH {
                    return Err(format!("the length must be at most {}", limits::LIST_LENGTH));
                }
                (
                    tag,
                    OffsetMeaning::Connectivity(Connectivity {
                        source,
                        target,
                        local,
                        length,
                        skip,
                    }),
                )
            }
        };
        once(&tag, self.module.grid.declare_offset(&tag, meaning))
    }

    fn add_symbol(&mut self, symbol: json::Symbol) -> Read<()> {
        let annotation =
            symbol.annotation.map(|text| self.annotation(&symbol.name, &text)).transpose()?;
        self.module.add_symbol(&symbol.name, annotation, self.span(symbol.span)?);
        Ok(())
    }

    fn add_node(&mut self, (node, span): (Node, Option<json::Span>)) -> Read<()> {
        let expr = match node {
            Node::Literal(text) => Expr::Literal(
                Literal::bare(&text).ok_or_else(|| format!("`{text}` is no literal"))?,
            ),
            Node::Typed(dtype, text) => {
                let literal =
                    Dtype::from_name(&dtype).and_then(|dtype| Literal::typed(&text, dtype));
                Expr::Literal(
                    literal.ok_or_else(|| format!("`{text}` is no value of type {dtype}"))?,
                )
            }
            Node::Infinity => Expr::Infinity,
            Node::NegativeInfinity => Expr::NegativeInfinity,
            Node::Axis(name) => Expr::Axis(name),
            Node::Offset(tag) => Expr::Offset(tag),
            Node::OffsetIndex(index) => Expr::OffsetIndex(index),
            Node::CartesianOffset(from, to) => Expr::CartesianOffset(from, to),
            Node::Ref(name) => Expr::Ref(name),
            Node::Lambda(parameters, body) => {
                Expr::Lambda(self.symbols(parameters)?, self.expr(body)?)
            }
            Node::Call(function, arguments) => {
                let arguments = arguments.into_iter().map(|index| self.expr(index));
                Expr::Call(self.expr(function)?, arguments.collect::<Read<_>>()?)
            }
        };
        self.module.add_expr(expr, self.span(span)?);
        Ok(())
    }

    fn add_statement(&mut self, statement: json::Statement) -> Read<()> {
        let (kind, span) = match statement {
            json::Statement::SetAt { target, domain, value, span } => {
                let (target, domain, value) =
                    (self.expr(target)?, self.expr(domain)?, self.expr(value)?);
                (StatementKind::SetAt { target, domain, value }, span)
            }
            json::Statement::If { condition, then, otherwise, span } => {
                let (then, otherwise) = (self.block(then)?, self.block(otherwise)?);
                (StatementKind::If { condition: self.expr(condition)?, then, otherwise }, span)
            }
            json::Statement::For { counter, start, stop, forward, body, span } => {
                let (counter, body) = (self.symbol(counter)?, self.block(body)?);
                let (start, stop) = (self.expr(start)?, self.expr(stop)?);
                (StatementKind::For { counter, start, stop, forward, body }, span)
            }
            json::Statement::While { running, limit, body, span } => {
                let (running, limit) = (self.expr(running)?, self.expr(limit)?);
                (StatementKind::While { running, limit, body: self.block(body)? }, span)
            }
        };
        self.statements.push(Some(Statement::new(kind, self.span(span)?)));
        Ok(())
    }

    fn definition(
        &mut self,
        json::Definition { symbol, value }: json::Definition,
    ) -> Read<Definition> {
        Ok(Definition::new(self.symbol(symbol)?, self.expr(value)?))
    }

    fn temporary(&mut self, temporary: json::Temporary) -> Read<Temporary> {
        let symbol = self.symbol(temporary.symbol)?;
        let element = self.annotation(&self.module[symbol].name.clone(), &temporary.element)?;
        Ok(Temporary::new(symbol, self.expr(temporary.domain)?, element))
    }

    fn program(&mut self, program: json::Program) -> Read<Program> {
        Ok(Program {
            name: program.name,
            parameters: self.symbols(program.parameters)?,
            definitions: self.each("definitions", program.definitions, Self::definition)?,
            temporaries: self.each("temporaries", program.temporaries, Self::temporary)?,
            body: self.block(program.body)?,
            column_axis: program.column_axis,
            span: self.span(program.span)?,
        })
    }

    fn block(&mut self, indices: Vec<u32>) -> Read<Vec<Statement>> {
        let take = |index: u32| {
            let statement = self.statements.get_mut(index as usize).and_then(Option::take);
            statement
                .ok_or_else(|| format!("statement {index} is not an earlier one that is unused"))
        };
        indices.into_iter().map(take).collect()
    }

    fn annotation(&mut self, name: &str, text: &str) -> Read<Annotation> {
        text::parse_annotation(text, &mut self.type_nodes)
            .map_err(|error| format!("in the type of `{name}`: {}", error.message))
    }

    /// While nodes are read only the earlier ones exist, so they cannot form a cycle.
    fn expr(&self, index: u32) -> Read<ExprId> {
        below(index, self.module.expr_ids().len(), "earlier node").map(ExprId::new)
    }

    fn symbol(&self, index: u32) -> Read<SymbolId> {
        below(index, self.module.symbol_ids().len(), "symbol").map(SymbolId::new)
    }

    fn symbols<C: FromIterator<SymbolId>>(&self, indices: Vec<u32>) -> Read<C> {
        indices.into_iter().map(|index| self.symbol(index)).collect()
    }

    fn span(&self, span: Option<json::Span>) -> Read<Option<Span>> {
        let Some([source, line, column, end_line, end_column]) = span else { return Ok(None) };
        let source = SourceId::new(below(source, self.module.sources().len(), "source")?);
        Ok(Some(Span::new(source, (line, column), (end_line, end_column))))
    }
}

fn below(index: u32, count: usize, what: &str) -> Read<usize> {
    Some(index as usize)
        .filter(|index| *index < count)
        .ok_or_else(|| format!("there is no {what} {index}"))
}

fn once<T>(name: &str, before: Option<T>) -> Read<()> {
    before.map_or(Ok(()), |_| Err(format!("`{name}` is declared twice")))
}
