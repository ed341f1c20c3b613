//! Copies each part of a module into a module of its own.

use std::sync::Arc;

use im::OrdMap;
use indexmap::IndexSet;
use itir::limits::deep;
use itir::{
    Definition, Diagnostic, Expr, ExprId, Module, Name, Program, Resolution, Source, SourceId,
    Span, Statement, StatementKind, SymbolId, Temporary,
};

use super::{Key, Part, Places};
use crate::types::{Dim, Dimensions};
use crate::{Node, names};

/// The definitions that a part sees.
type Scope = OrdMap<Name, (SymbolId, Key)>;

/// The parts of `module`, in the order of its report.
///
/// # Errors
///
/// If it is past a limit, its declarations are at odds or its definitions are recursive.
pub fn split(module: &Module) -> Result<Vec<(Part, Places)>, Vec<Diagnostic>> {
    let resolution = itir::resolve(module).map_err(|error| vec![error])?;
    let dimensions = Arc::new(Dimensions::new(module).map_err(|error| vec![error])?);
    let mut errors = names::declarations(module);
    for definitions in module.programs.iter().map(|p| &p.definitions).chain([&module.definitions]) {
        errors.extend(names::order(module, &resolution, definitions).1);
    }
    if !errors.is_empty() {
        names::sort(&mut errors);
        return Err(errors);
    }

    let spans = names::nearest_spans(module);
    let whole = Whole { module, resolution: &resolution, spans: &spans, dimensions: &dimensions };
    let (mut parts, shared) = (Vec::new(), dimensions.shared_column(module));
    let global = whole.definitions(None, &module.definitions, Scope::new(), shared, &mut parts);
    for program in &module.programs {
        let (name, column) = (Some(&program.name), dimensions.dim(&module.column_axis(program)));
        let scope =
            whole.definitions(name, &program.definitions, global.clone(), column, &mut parts);
        let key = Key { program: name.cloned(), definition: None };
        let roots = program.operands().collect();
        parts.push(whole.part(key, roots, &scope, column, |copier| copier.program(program)));
    }
    if let Some(expression) = module.expression {
        let key = Key { program: None, definition: None };
        parts.push(whole.part(key, vec![expression], &global, shared, |copier| {
            copier.copy.expression = Some(copier.expr(expression));
        }));
    }
    Ok(parts)
}

#[derive(Clone, Copy)]
struct Whole<'a> {
    module: &'a Module,
    resolution: &'a Resolution,
    spans: &'a [Option<Span>],
    dimensions: &'a Arc<Dimensions>,
}

impl Whole<'_> {
    /// Adds the parts of `definitions`, and returns `scope` with them in it.
    fn definitions(
        self,
        program: Option<&Name>,
        definitions: &[Definition],
        mut scope: Scope,
        column: Dim,
        parts: &mut Vec<(Part, Places)>,
    ) -> Scope {
        let key = |symbol: SymbolId| Key {
            program: program.cloned(),
            definition: Some(self.module[symbol].name.clone()),
        };
        scope.extend(
            definitions
                .iter()
                .map(|d| (self.module[d.symbol].name.clone(), (d.symbol, key(d.symbol)))),
        );
        parts.extend(definitions.iter().map(|&Definition { symbol, value, .. }| {
            self.part(key(symbol), vec![value], &scope, column, |copier| {
                let definition = Definition::new(copier.symbol(symbol), copier.expr(value));
                copier.copy.definitions.push(definition);
            })
        }));
        scope
    }

    fn part(
        self,
        key: Key,
        roots: Vec<ExprId>,
        scope: &Scope,
        column: Dim,
        fill: impl FnOnce(&mut Copier),
    ) -> (Part, Places) {
        let (mut used, mut unknown) = (IndexSet::new(), IndexSet::new());
        for id in self.module.subexpressions(roots) {
            let Expr::Ref(name) = &self.module[id] else { continue };
            match (self.resolution.symbol(id), scope.get(name)) {
                (Some(symbol), Some((defined, key))) if symbol == *defined => {
                    used.insert((name, key));
                }
                _ if self.resolution.binding(id).is_none() => {
                    unknown.insert(name);
                }
                _ => {}
            }
        }
        // A definition that an unknown name is near to comes along, so that it can be suggested.
        let unknown = unknown.into_iter().take(names::SUGGESTIONS);
        let near = unknown.filter_map(|name| itir::nearest(name, scope.keys().map(Name::as_str)));
        let mut stand_ins: IndexSet<&str> = used.iter().map(|(name, _)| name.as_str()).collect();
        stand_ins.extend(near);

        let mut copy = Module::default();
        copy.grid = self.module.grid.clone();
        for name in stand_ins {
            let stand_in = Definition::new(
                copy.add_symbol(name, None, None),
                copy.add_expr(Expr::Infinity, None),
            );
            copy.definitions.push(stand_in);
        }
        let source = copy.add_source(Source::new("", None));
        let mut copier = Copier { whole: self, copy, source, places: Places::default() };
        fill(&mut copier);
        let uses = used.into_iter().map(|(_, key)| key.clone()).collect();
        let (module, dimensions) = (copier.copy.into(), self.dimensions.clone());
        (Part { key, uses, module, dimensions, column }, copier.places)
    }
}

struct Copier<'a> {
    whole: Whole<'a>,
    copy: Module,
    source: SourceId,
    places: Places,
}

impl Copier<'_> {
    fn place(&mut self, span: Option<Span>) -> Option<Span> {
        let index = (self.places.spans.len() as u32, 0);
        self.places.spans.push(span);
        Some(Span::new(self.source, index, index))
    }

    fn note<Id: Copy + Into<Node>>(&mut self, original: Id, copy: Id) -> Id {
        self.places.copies.push((original.into(), copy.into()));
        copy
    }

    fn symbol(&mut self, id: SymbolId) -> SymbolId {
        let symbol = &self.whole.module[id];
        let span = self.place(symbol.span);
        let copy = self.copy.add_symbol(&symbol.name, symbol.annotation.clone(), span);
        self.note(id, copy)
    }

    fn expr(&mut self, id: ExprId) -> ExprId {
        let span = self.place(self.whole.spans[id.index()]);
        let expr = deep(|| match &self.whole.module[id] {
            Expr::Lambda(parameters, body) => Expr::Lambda(
                parameters.iter().map(|&symbol| self.symbol(symbol)).collect(),
                self.expr(*body),
            ),
            Expr::Call(callee, arguments) => {
                Expr::Call(self.expr(*callee), arguments.iter().map(|&id| self.expr(id)).collect())
            }
            leaf => leaf.clone(),
        });
        let copy = self.copy.add_expr(expr, span);
        self.note(id, copy)
    }

    fn program(&mut self, program: &Program) {
        let mut copy = Program::new(&program.name);
        copy.span = self.place(program.span);
        copy.parameters = program.parameters.iter().map(|&symbol| self.symbol(symbol)).collect();
        for Temporary { symbol, domain, element, .. } in &program.temporaries {
            copy.temporaries.push(Temporary::new(
                self.symbol(*symbol),
                self.expr(*domain),
                element.clone(),
            ));
        }
        copy.body = self.statements(&program.body);
        self.copy.programs.push(copy);
    }

    fn statements(&mut self, statements: &[Statement]) -> Vec<Statement> {
        let copy = |statement: &Statement| {
            let kind = match &statement.kind {
                StatementKind::SetAt { target, domain, value } => {
                    let [target, domain, value] = [target, domain, value].map(|&id| self.expr(id));
                    StatementKind::SetAt { target, domain, value }
                }
                StatementKind::If { condition, then, otherwise } => StatementKind::If {
                    condition: self.expr(*condition),
                    then: self.statements(then),
                    otherwise: self.statements(otherwise),
                },
                StatementKind::For { counter, start, stop, forward, body } => StatementKind::For {
                    counter: self.symbol(*counter),
                    start: self.expr(*start),
                    stop: self.expr(*stop),
                    forward: *forward,
                    body: self.statements(body),
                },
                StatementKind::While { running, limit, body } => StatementKind::While {
                    running: self.expr(*running),
                    limit: self.expr(*limit),
                    body: self.statements(body),
                },
                unknown => unknown.clone(),
            };
            Statement::new(kind, self.place(statement.span))
        };
        deep(|| statements.iter().map(copy).collect())
    }
}
