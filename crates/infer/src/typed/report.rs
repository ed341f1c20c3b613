//! Reports: the types of a module's definitions and programs, or of all its nodes.

use std::fmt::Write;

use itir::limits::deep;
use itir::{Definition, Expr, ExprId, Module, Program, Span, Statement, StatementKind, SymbolId};
use pretty::{Arena, DocAllocator};

use super::Typed;
use crate::check::{Bound, Inference, Recorded};
use crate::names;
use crate::types::{Printer, Type, enclosed, render};

const WIDTH: usize = 100;
const ONE_LINE: usize = usize::MAX / 2;
/// Nodes nest thousands of levels deep, so beyond this a number stands for the indentation.
const DEEPEST_INDENT: usize = 32;

/// A node and its type.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NodeType {
    /// `definition`, `program`, `expression`, `parameter`, `temporary`, `statement`, `call`,
    /// `lambda`, `name` or `literal`.
    pub kind: &'static str,
    /// Its name, its text or what it calls.
    pub label: String,
    /// How many nodes are around it.
    pub depth: usize,
    /// Where it is written.
    pub span: Option<Span>,
    /// Its type. Variables are numbered throughout a definition or a program.
    pub ty: String,
}

impl NodeType {
    /// A row for the report of a frontend that has types of its own.
    pub fn new(
        kind: &'static str,
        label: String,
        depth: usize,
        span: Option<Span>,
        ty: String,
    ) -> Self {
        NodeType { kind, label, depth, span, ty }
    }
}

impl Typed {
    /// The type of each definition and program, or that of a bare expression alone.
    pub fn report(&self) -> String {
        Reporter::report(self.module(), &mut self.inference())
    }

    /// The definitions, the programs and the bare expression, each with its type.
    pub fn items(&self) -> Vec<NodeType> {
        Reporter::new(self.module(), &mut self.inference(), ONE_LINE).rows(false)
    }

    /// Every node with its type, each before the nodes in it.
    pub fn nodes(&self) -> Vec<NodeType> {
        Reporter::new(self.module(), &mut self.inference(), ONE_LINE).rows(true)
    }

    /// [`nodes`](Self::nodes) as an indented tree, with the line and column of each.
    pub fn annotated(&self) -> String {
        let mut text = String::new();
        for NodeType { label, depth, span, ty, .. } in self.nodes() {
            let place =
                span.map_or(String::new(), |span| format!("{}:{}", span.start.0, span.start.1));
            let more = if depth > DEEPEST_INDENT { format!("[{depth}] ") } else { String::new() };
            let indent = 2 * depth.min(DEEPEST_INDENT);
            writeln!(text, "{place:<8}{:indent$}{more}{label} :: {ty}", "")
                .expect("a string takes all");
        }
        text
    }
}

pub(crate) struct Reporter<'a> {
    module: &'a Module,
    inference: &'a mut Inference,
    width: usize,
    printer: Printer,
    rows: Vec<NodeType>,
}

impl<'a> Reporter<'a> {
    pub(crate) fn report(module: &'a Module, inference: &'a mut Inference) -> String {
        let line = |row: NodeType| match row.kind {
            "expression" => format!("{}\n", row.ty),
            _ => format!("{} :: {}\n", row.label, row.ty),
        };
        Reporter::new(module, inference, WIDTH).rows(false).into_iter().map(line).collect()
    }

    fn new(module: &'a Module, inference: &'a mut Inference, width: usize) -> Self {
        let printer = Printer::for_reports(inference.generics.keys().copied().collect());
        Reporter { module, inference, width, printer, rows: Vec::new() }
    }

    fn rows(mut self, all: bool) -> Vec<NodeType> {
        let module = self.module;
        if all {
            self.flatten_fields();
        }
        module.definitions.iter().for_each(|&definition| self.definition(None, definition, all));
        for program in &module.programs {
            program.definitions.iter().for_each(|&d| self.definition(Some(program), d, all));
            self.program(program, all);
        }
        if let (Some(id), Some(scheme)) = (module.expression, self.inference.expression) {
            let ty = self.scheme(scheme);
            self.push("expression", "expression", 0, module.span(id), ty);
            if all {
                self.expr(id, 1);
            }
        }
        self.rows
    }

    /// Puts each field's shape in normal form, operands first, so that no node's takes long.
    fn flatten_fields(&mut self) {
        let Inference { types, exprs, .. } = self.inference;
        for recorded in exprs {
            if let Recorded::Type(Type { shape, .. }) = *recorded {
                types.refuel();
                types.flatten(shape);
            }
        }
    }

    fn push(
        &mut self,
        kind: &'static str,
        label: impl Into<String>,
        depth: usize,
        span: Option<Span>,
        ty: String,
    ) {
        self.rows.push(NodeType { kind, label: label.into(), depth, span, ty });
    }

    fn line(&mut self, ty: Option<Type>) -> String {
        self.inference.types.refuel();
        ty.map_or_else(|| "()".into(), |ty| self.printer.line(&mut self.inference.types, ty))
    }

    fn scheme(&mut self, index: usize) -> String {
        let Inference { types, schemes, .. } = self.inference;
        let (arena, scheme) = (Arena::new(), &schemes[index]);
        types.refuel();
        render(self.printer.scheme(&arena, types, scheme.ty, &scheme.constraints), self.width)
    }

    fn definition(&mut self, program: Option<&Program>, definition: Definition, all: bool) {
        let symbol = &self.module[definition.symbol];
        let Some(Bound::Scheme(scheme)) = self.inference.symbols[definition.symbol.index()] else {
            return;
        };
        let label =
            program.map_or(symbol.name.to_string(), |p| format!("{}::{}", p.name, symbol.name));
        let ty = self.scheme(scheme);
        self.push("definition", label, 0, symbol.span, ty);
        if all {
            self.expr(definition.value, 1);
        }
    }

    fn program(&mut self, program: &Program, all: bool) {
        let arena = Arena::new();
        self.printer.restart();
        let parameters = program.parameters.iter().filter_map(|&symbol| {
            let ty = self.symbol_type(symbol)?;
            self.printer.leave_open(&mut self.inference.types, ty);
            let ty = self.printer.doc(&arena, &mut self.inference.types, ty);
            Some(arena.text(format!("{}: ", self.module[symbol].name)).append(ty))
        });
        let parameters = enclosed(&arena, ["program(", ")"], parameters.collect());
        let parameters =
            self.printer.with_clauses(&arena, &mut self.inference.types, parameters, Vec::new());
        let width = self.width.saturating_sub(program.name.chars().count() + " :: ".len());
        self.push("program", program.name.as_str(), 0, program.span, render(parameters, width));
        if all {
            program.parameters.iter().for_each(|&symbol| self.symbol("parameter", symbol, 1));
            for temporary in &program.temporaries {
                self.symbol("temporary", temporary.symbol, 1);
                self.expr(temporary.domain, 2);
            }
            program.body.iter().for_each(|statement| self.statement(statement, 1));
        }
    }

    /// A statement that writes has its target's type, and the others have `()`.
    fn statement(&mut self, statement: &Statement, depth: usize) {
        let (label, ty) = match statement.kind {
            StatementKind::SetAt { target, .. } => ("←", self.expr_type(target)),
            StatementKind::If { .. } => ("if", None),
            _ => ("for", None),
        };
        let ty = self.line(ty);
        self.push("statement", label, depth, statement.span, ty);
        if let StatementKind::For { counter, .. } = statement.kind {
            self.symbol("parameter", counter, depth + 1);
        }
        let (exprs, inner) = names::parts(statement);
        exprs.into_iter().for_each(|id| self.expr(id, depth + 1));
        deep(|| inner.into_iter().flatten().for_each(|inner| self.statement(inner, depth + 1)));
    }

    fn symbol(&mut self, kind: &'static str, symbol: SymbolId, depth: usize) {
        let (ty, symbol) = (self.symbol_type(symbol), &self.module[symbol]);
        let ty = self.line(ty);
        self.push(kind, symbol.name.as_str(), depth, symbol.span, ty);
    }

    fn expr(&mut self, id: ExprId, depth: usize) {
        let module = self.module;
        let (kind, label) = match &module[id] {
            Expr::Ref(name) => ("name", name.to_string()),
            Expr::Lambda(..) => ("lambda", "λ".into()),
            Expr::Call(callee, _) => match &module[*callee] {
                Expr::Ref(name) => ("call", format!("{name}(…)")),
                Expr::Lambda(..) => ("call", "let".into()),
                _ => ("call", "…(…)".into()),
            },
            Expr::Literal(literal) => ("literal", literal.text().into()),
            Expr::Axis(name) => ("literal", name.to_string()),
            Expr::Offset(tag) => ("literal", format!("{tag}ₒ")),
            Expr::OffsetIndex(index) => ("literal", format!("{index}ₒ")),
            Expr::CartesianOffset(from, to) => ("literal", format!("{from}→{to}")),
            Expr::NegativeInfinity => ("literal", "-∞".into()),
            _ => ("literal", "∞".into()),
        };
        let ty = self.expr_type(id);
        let ty = self.line(ty);
        self.push(kind, label, depth, module.span(id), ty);
        if let Expr::Lambda(parameters, _) = &module[id] {
            parameters.iter().for_each(|&symbol| self.symbol("parameter", symbol, depth + 1));
        }
        deep(|| names::operands(&module[id]).for_each(|operand| self.expr(operand, depth + 1)));
    }

    fn symbol_type(&self, symbol: SymbolId) -> Option<Type> {
        self.inference.symbols[symbol.index()].map(|bound| match bound {
            Bound::Type(ty, _) => ty,
            Bound::Scheme(scheme) => self.inference.schemes[scheme].ty,
        })
    }

    fn expr_type(&mut self, id: ExprId) -> Option<Type> {
        match self.inference.exprs[id.index()] {
            Recorded::Unreached => None,
            Recorded::Type(ty) => Some(ty),
            Recorded::CalleeOf(call) => {
                let arguments = names::operands(&self.module[call]).skip(1);
                let parameters: Vec<Type> = arguments.filter_map(|id| self.expr_type(id)).collect();
                let result = self.expr_type(call)?;
                Some(self.inference.types.function(&parameters, result))
            }
        }
    }
}
