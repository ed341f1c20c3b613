//! Where each name in a file is defined, for editors.

use std::collections::HashMap;

use itir::limits::deep;
use itir::{Module, Source, Span};
use ruff_python_ast::visitor::source_order::{SourceOrderVisitor, walk_expr, walk_stmt};
use ruff_python_ast::{self as ast, Expr, Stmt};
use ruff_text_size::{Ranged, TextRange};

use crate::lines::Lines;

/// The names in a file. A local is defined by its first assignment.
#[derive(Clone, Debug, Default)]
pub struct Names {
    /// Each place where a name is written, with the place that defines it.
    pub uses: Vec<(Span, Span)>,
    /// The definitions of the parameters and locals that have no annotation.
    pub unannotated: Vec<Span>,
}

impl Names {
    /// Finds the names in a file. There are none if it has a syntax error or exceeds a limit.
    pub fn of(text: &str) -> Names {
        let source = Module::default().add_source(Source::new("", None));
        let names = crate::with_room("", text, source, |text, lines| {
            Some(find(ruff_python_parser::parse_module(text).ok()?.suite(), lines))
        });
        names.ok().flatten().unwrap_or_default()
    }
}

fn find(suite: &[Stmt], lines: &Lines) -> Names {
    let mut names = Names::default();
    let mut file = Scope::default();
    file.visit_body(suite);
    let mut link = |scope: &Scope<'_>| {
        let defined = |name| scope.defined.get(name).or(file.defined.get(name));
        let parameter = |callee, name| file.parameters.get(&(callee, name));
        let uses = scope.used.iter().filter_map(|&(name, at)| Some((at, *defined(name)?)));
        let keywords = (scope.keywords.iter())
            .filter_map(|&(callee, name)| Some((name.range, *parameter(callee, name.as_str())?)));
        let spans = uses.chain(keywords).filter_map(|(at, to)| lines.span(at).zip(lines.span(to)));
        names.uses.extend(spans);
    };
    link(&file);
    let mut unannotated = Vec::new();
    for def in suite.iter().filter_map(Stmt::as_function_def_stmt) {
        let mut scope = Scope::default();
        for parameter in def.parameters.iter() {
            let name = parameter.name();
            scope.define(name, name.range, parameter.annotation().is_some());
        }
        scope.visit_body(&def.body);
        link(&scope);
        unannotated.extend(scope.unannotated.into_iter().filter_map(|at| lines.span(at)));
    }
    Names { unannotated, ..names }
}

/// The top level, or the body of one routine.
#[derive(Default)]
struct Scope<'a> {
    defined: HashMap<&'a str, TextRange>,
    unannotated: Vec<TextRange>,
    used: Vec<(&'a str, TextRange)>,
    /// The parameters of the routines that it defines, by routine and name.
    parameters: HashMap<(&'a str, &'a str), TextRange>,
    /// Each keyword argument, as the name of the routine that is called and the keyword.
    keywords: Vec<(&'a str, &'a ast::Identifier)>,
}

impl<'a> Scope<'a> {
    fn define(&mut self, name: &'a str, at: TextRange, is_annotated: bool) {
        self.used.push((name, at));
        if *self.defined.entry(name).or_insert(at) == at && !is_annotated {
            self.unannotated.push(at);
        }
    }
}

impl<'a> SourceOrderVisitor<'a> for Scope<'a> {
    fn visit_stmt(&mut self, stmt: &'a Stmt) {
        match stmt {
            Stmt::FunctionDef(def) => {
                self.define(&def.name, def.name.range, true);
                let names = def.parameters.iter().map(|parameter| parameter.name());
                self.parameters
                    .extend(names.map(|name| ((def.name.as_str(), name.as_str()), name.range)));
                def.decorator_list.iter().for_each(|decorator| self.visit_decorator(decorator));
                self.visit_parameters(&def.parameters);
                def.returns.iter().for_each(|returns| self.visit_expr(returns));
            }
            Stmt::AnnAssign(declaration) if let Expr::Name(name) = &*declaration.target => {
                self.define(&name.id, name.range, true);
                self.visit_expr(&declaration.annotation);
                declaration.value.iter().for_each(|value| self.visit_expr(value));
            }
            _ => deep(|| walk_stmt(self, stmt)),
        }
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        match expr {
            Expr::Name(name) if name.ctx.is_store() => self.define(&name.id, name.range, false),
            Expr::Name(name) => self.used.push((&name.id, name.range)),
            Expr::Call(call) if let Expr::Name(callee) = &*call.func => {
                let names = call.arguments.keywords.iter().filter_map(|one| one.arg.as_ref());
                self.keywords.extend(names.map(|name| (callee.id.as_str(), name)));
            }
            _ => {}
        }
        deep(|| walk_expr(self, expr));
    }

    fn visit_alias(&mut self, alias: &'a ast::Alias) {
        let name = alias.asname.as_ref().unwrap_or(&alias.name);
        self.define(name, name.range(), true);
    }
}
