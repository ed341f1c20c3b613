//! Reports: the types of a module's definitions and programs, or of all its nodes.

use std::fmt::Write;

use itir::limits::deep;
use itir::{Definition, Expr, ExprId, Module, Program, Span, Statement, StatementKind, SymbolId};

use super::{Analysis, Node, Solution};
use crate::ty::{Printer, Type};

const WIDTH: usize = 100;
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
    /// The same as data. A statement has none.
    pub data: Option<Type>,
    /// Its id in the module. A program and a statement have none.
    pub node: Option<Node>,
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
        NodeType { kind, label, depth, span, ty, data: None, node: None }
    }
}

impl Analysis {
    /// The type of each definition and program, or that of a bare expression alone.
    pub fn report(&self) -> String {
        report(self.module(), &mut self.solution())
    }

    /// The definitions, the programs and the bare expression, each with its type.
    pub fn items(&self) -> Vec<NodeType> {
        Reporter::new(self.module(), &mut self.solution(), None).rows(false)
    }

    /// Every node with its type, each before the nodes in it.
    pub fn nodes(&self) -> Vec<NodeType> {
        Reporter::new(self.module(), &mut self.solution(), None).rows(true)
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

fn report(module: &Module, solution: &mut Solution) -> String {
    let line = |row: NodeType| match row.kind {
        "expression" => format!("{}\n", row.ty),
        _ => format!("{} :: {}\n", row.label, row.ty),
    };
    Reporter::new(module, solution, Some(WIDTH)).rows(false).into_iter().map(line).collect()
}

struct Reporter<'a> {
    module: &'a Module,
    solution: &'a mut Solution,
    /// Where the types of items break into lines.
    width: Option<usize>,
    /// That of the current item.
    printer: Printer,
    rows: Vec<NodeType>,
}

impl<'a> Reporter<'a> {
    fn new(module: &'a Module, solution: &'a mut Solution, width: Option<usize>) -> Self {
        Reporter { module, solution, width, printer: Printer::default(), rows: Vec::new() }
    }

    fn rows(mut self, all: bool) -> Vec<NodeType> {
        let module = self.module;
        module.definitions.iter().for_each(|&definition| self.definition(None, definition, all));
        for (index, program) in module.programs.iter().enumerate() {
            program.definitions.iter().for_each(|&d| self.definition(Some(program), d, all));
            self.program(index, all);
        }
        if let Some(id) = module.expression {
            self.item("expression", "expression".into(), module.span(id), id.into());
            if all {
                self.expr(id, 1);
            }
        }
        self.rows
    }

    fn definition(&mut self, program: Option<&Program>, definition: Definition, all: bool) {
        let symbol = &self.module[definition.symbol];
        let label =
            program.map_or(symbol.name.to_string(), |p| format!("{}::{}", p.name, symbol.name));
        self.item("definition", label, symbol.span, definition.symbol.into());
        if all {
            self.expr(definition.value, 1);
        }
    }

    fn item(&mut self, kind: &'static str, label: String, span: Option<Span>, node: Node) {
        self.printer = Printer::default();
        if let Some(scheme) = self.solution.scheme_of(self.module, node) {
            let row = NodeType::new(kind, label, 0, span, self.printer.scheme(&scheme, self.width));
            self.rows.push(NodeType { data: Some(scheme.ty), node: Some(node), ..row });
        }
    }

    fn program(&mut self, index: usize, all: bool) {
        let (module, program) = (self.module, &self.module.programs[index]);
        let data = self.solution.program(module, index).map(|scheme| scheme.ty);
        let Some(Type::Function { parameters, .. }) = &data else { return };
        let names = program.parameters.iter().map(|&symbol| &module[symbol].name);
        let parameters: Vec<_> = names.zip(&parameters.members).collect();
        let label = program.name.to_string();
        let width = self.width.map(|all| all.saturating_sub(label.chars().count() + " :: ".len()));
        self.printer = Printer::default();
        let ty = self.printer.program(&parameters, width);
        self.rows.push(NodeType { data, ..NodeType::new("program", label, 0, program.span, ty) });
        if all {
            program.parameters.iter().for_each(|&symbol| self.symbol("parameter", symbol, 1));
            for temporary in &program.temporaries {
                self.symbol("temporary", temporary.symbol, 1);
                self.expr(temporary.domain, 2);
            }
            program.body.iter().for_each(|statement| self.statement(statement, 1));
        }
    }

    /// A statement that writes shows its target's type, and the others `()`.
    fn statement(&mut self, statement: &Statement, depth: usize) {
        let (label, ty) = match statement.kind {
            StatementKind::SetAt { target, .. } => ("←", self.type_of(target.into()).0),
            StatementKind::If { .. } => ("if", "()".into()),
            StatementKind::For { .. } => ("for", "()".into()),
            _ => ("while", "()".into()),
        };
        self.rows.push(NodeType::new("statement", label.into(), depth, statement.span, ty));
        if let StatementKind::For { counter, .. } = statement.kind {
            self.symbol("parameter", counter, depth + 1);
        }
        statement.operands().for_each(|id| self.expr(id, depth + 1));
        deep(|| statement.inner().for_each(|inner| self.statement(inner, depth + 1)));
    }

    fn symbol(&mut self, kind: &'static str, id: SymbolId, depth: usize) {
        let symbol = &self.module[id];
        self.node(kind, symbol.name.to_string(), depth, symbol.span, id.into());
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
        self.node(kind, label, depth, module.span(id), id.into());
        if let Expr::Lambda(parameters, _) = &module[id] {
            parameters.iter().for_each(|&symbol| self.symbol("parameter", symbol, depth + 1));
        }
        deep(|| module[id].operands().for_each(|operand| self.expr(operand, depth + 1)));
    }

    fn node(
        &mut self,
        kind: &'static str,
        label: String,
        depth: usize,
        span: Option<Span>,
        node: Node,
    ) {
        let (ty, data) = self.type_of(node);
        let row = NodeType::new(kind, label, depth, span, ty);
        self.rows.push(NodeType { data: Some(data), node: Some(node), ..row });
    }

    fn type_of(&mut self, node: Node) -> (String, Type) {
        let ty = self.solution.type_of(self.module, node).unwrap_or(Type::Unknown);
        (self.printer.ty(&ty), ty)
    }
}
