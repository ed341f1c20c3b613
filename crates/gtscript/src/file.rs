//! The top level of a file: imports, constants, aliases of types, and routines.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use itir::limits::NODES;
use itir::{Diagnostic, Dtype, Name, Span};
use itir_routine::{Access, Expr, Kind, Library, Order, Parameter, Routine, Type};
use ruff_python_ast as ast;
use ruff_text_size::Ranged;

use crate::lines::Lines;
use crate::statement::is_blank;
use crate::{expression, refusal};

/// The packages that a file may import. Their names can also be used without an import.
pub(crate) const PACKAGES: &[&str] = &[
    "gt4py",
    "gtscript",
    "GTScript",
    "gt",
    "itir",
    "numpy",
    "np",
    "math",
    "typing",
    "__future__",
    "__gtscript__",
];

/// The most parts in a name such as `gt4py.cartesian.gtscript.stencil`.
const PATH_LENGTH: usize = 16;

pub(crate) type Read<T> = Result<T, Diagnostic>;

pub(crate) struct Reader<'a> {
    lines: &'a Lines,
    pub(crate) globals: HashMap<Name, Global>,
    /// The parameters and locals of the routine being read, which hide the globals.
    pub(crate) locals: HashSet<Name>,
    /// The order of its intervals outside a computation; `None` inside one.
    pub(crate) order: Option<Order>,
    /// How many expressions enclose the one being read.
    pub(crate) depth: Cell<usize>,
    /// How many more nodes may be copied from aliases of types and dtype tables to their uses.
    fuel: Cell<usize>,
    pub(crate) errors: Vec<Diagnostic>,
}

/// What a name means at the top level.
pub(crate) enum Global {
    /// Something imported, with its name before any `as`.
    Import(Name),
    Routine,
    /// A constant, with its value if it is an integer that can bound an interval.
    Constant(Expr, Option<i32>),
    Type(Type),
    Dtypes(IndexMap<Name, Dtype>),
}

impl Reader<'_> {
    pub(crate) fn new(lines: &Lines) -> Reader<'_> {
        Reader {
            lines,
            globals: HashMap::new(),
            locals: HashSet::new(),
            order: None,
            depth: Cell::new(0),
            fuel: Cell::new(NODES),
            errors: Vec::new(),
        }
    }

    pub(crate) fn file(
        mut self,
        suite: &[ast::Stmt],
        mut library: Library,
    ) -> (Library, Vec<Diagnostic>) {
        let definitions = suite.iter().filter_map(ast::Stmt::as_function_def_stmt);
        self.globals
            .extend(definitions.clone().map(|def| (def.name.as_str().into(), Global::Routine)));
        for stmt in suite {
            self.top_level(stmt).unwrap_or_else(|error| self.errors.push(error));
        }
        for def in definitions {
            self.routine(def)
                .and_then(|routine| library.add(routine))
                .unwrap_or_else(|error| self.errors.push(error));
        }
        self.errors.sort_by_key(|error| error.labels.first().map(|label| label.span));
        (library, self.errors)
    }

    pub(crate) fn span(&self, node: impl Ranged) -> Option<Span> {
        self.lines.span(node)
    }

    pub(crate) fn error(
        &self,
        code: &'static str,
        node: impl Ranged,
        message: impl Into<String>,
    ) -> Diagnostic {
        Diagnostic::new(code, message).with_label(self.span(node), "")
    }

    pub(crate) fn refuse(&self, node: impl Ranged, what: &str) -> Diagnostic {
        self.error("E0601", node, format!("{what} is not part of the stencil language"))
    }

    pub(crate) fn spend(&self, parts: usize, node: impl Ranged) -> Read<()> {
        self.fuel.update(|fuel| fuel.saturating_sub(parts));
        if self.fuel.get() > 0 {
            return Ok(());
        }
        let message = format!("with its aliases expanded, the file has over {NODES} parts");
        Err(self.error("E0110", node, message))
    }

    /// The name of the language that an expression spells, with or without a package before it.
    pub(crate) fn word<'a>(&'a self, expr: &'a ast::Expr) -> Option<&'a str> {
        let path =
            std::iter::successors(Some(expr), |expr| Some(&*expr.as_attribute_expr()?.value));
        let name = path.take(PATH_LENGTH).last()?.as_name_expr()?.id.as_str();
        let imported = match self.globals.get(name) {
            _ if self.locals.contains(name) => return None,
            Some(Global::Import(original)) => Some(original.as_str()),
            Some(_) => return None,
            None => None,
        };
        match expr {
            ast::Expr::Attribute(last) => {
                (imported.is_some() || PACKAGES.contains(&name)).then_some(last.attr.as_str())
            }
            _ => Some(imported.unwrap_or(name)),
        }
    }

    /// The global that an expression names.
    pub(crate) fn global(&self, expr: &ast::Expr) -> Option<&Global> {
        let name = expr.as_name_expr()?.id.as_str();
        self.globals.get(name).filter(|_| !self.locals.contains(name))
    }

    fn top_level(&mut self, stmt: &ast::Stmt) -> Read<()> {
        match stmt {
            ast::Stmt::Import(import) => {
                import.names.iter().try_for_each(|alias| self.import(&alias.name, alias))
            }
            ast::Stmt::ImportFrom(import) => {
                let package = import.module.as_deref().unwrap_or(".");
                import.names.iter().try_for_each(|alias| self.import(package, alias))
            }
            ast::Stmt::Assign(assign) if let [ast::Expr::Name(name)] = &assign.targets[..] => {
                self.define(name, None, &assign.value)
            }
            ast::Stmt::AnnAssign(assign)
                if let (ast::Expr::Name(name), Some(value)) = (&*assign.target, &assign.value) =>
            {
                self.define(name, Some(&assign.annotation), value)
            }
            _ if stmt.is_function_def_stmt() || is_blank(stmt) => Ok(()),
            ast::Stmt::If(guard) if is_main_guard(guard) => Ok(()),
            _ => Err(self
                .refuse(stmt, &format!("{} outside a function", refusal::statement(stmt)))
                .with_help("the file is never executed; call its stencils through `itir.load`")),
        }
    }

    fn import(&mut self, package: &str, alias: &ast::Alias) -> Read<()> {
        let root = package.split('.').next().unwrap_or_default();
        if !PACKAGES.contains(&root) && !expression::is_word(&alias.name) {
            return Err(self.refuse(alias, &format!("importing from `{package}`")).with_help(
                "a file stands alone, and may import from gt4py, itir, numpy, math and typing",
            ));
        }
        let name = alias.asname.as_ref().unwrap_or(&alias.name);
        self.globals
            .entry(name.as_str().into())
            .or_insert(Global::Import(alias.name.as_str().into()));
        Ok(())
    }

    fn define(
        &mut self,
        name: &ast::ExprName,
        annotation: Option<&ast::Expr>,
        value: &ast::Expr,
    ) -> Read<()> {
        let global = match annotation {
            _ if value.is_dict_expr() => Global::Dtypes(self.dtypes(value)?),
            _ if self.is_type(value) => Global::Type(self.annotation(value)?),
            None => Global::Constant(self.expression(value)?, self.integer(value)),
            Some(annotation) => {
                Global::Constant(self.typed_constant(name, annotation, value)?, self.integer(value))
            }
        };
        match self.globals.insert(name.id.as_str().into(), global) {
            None | Some(Global::Import(_)) => Ok(()),
            Some(_) => Err(self.error("E0602", name, format!("`{}` is defined twice", name.id))),
        }
    }

    fn routine(&mut self, def: &ast::StmtFunctionDef) -> Read<Routine> {
        let ast::Parameters { vararg, kwarg, .. } = &*def.parameters;
        if let Some(variadic) = vararg.as_ref().or(kwarg.as_ref()) {
            return Err(self.refuse(&**variadic, "a variadic parameter"));
        } else if def.is_async {
            return Err(self.refuse(&def.name, "`async def`"));
        }
        self.locals.clear();
        let parameters =
            def.parameters.iter_non_variadic_params().map(|parameter| self.parameter(parameter));
        let has_blocks = def.body.iter().any(ast::Stmt::is_with_stmt);
        let kind = if has_blocks { Kind::Stencil } else { Kind::Function };
        let mut routine = Routine::new(&def.name, kind, parameters.collect::<Read<Vec<_>>>()?, []);
        let returns = def.returns.as_deref().filter(|returns| !returns.is_none_literal_expr());
        routine.returns = returns.map(|returns| self.annotation(returns)).transpose()?;
        routine.span = self.span(&def.name);
        let order = match &def.decorator_list[..] {
            [] => Order::Parallel,
            [decorator] => self.decorator(&decorator.expression, &mut routine)?,
            [_, second, ..] => return Err(self.refuse(second, "a second decorator")),
        };
        self.locals.extend(routine.parameters.iter().map(|parameter| parameter.name.clone()));
        self.collect_locals(&def.body);
        routine.body = self.routine_body(&def.body, order);
        Ok(routine)
    }

    fn parameter(&self, written: &ast::ParameterWithDefault) -> Read<Parameter> {
        let mut parameter = Parameter::new(written.name());
        parameter.span = self.span(written.name());
        parameter.default =
            written.default().map(|default| self.expression(default)).transpose()?;
        if let Some(annotation) = written.annotation() {
            let head =
                annotation.as_subscript_expr().map_or(annotation, |subscript| &subscript.value);
            parameter.access = match self.word(head) {
                Some("InField") => Access::In,
                Some("OutField") => Access::Out,
                _ => Access::InOut,
            };
            // A bare `InField` takes its axes from its argument too.
            if parameter.access == Access::InOut || annotation.is_subscript_expr() {
                parameter.annotation = Some(self.annotation(annotation)?);
            }
        }
        Ok(parameter)
    }

    /// Applies a decorator's options, and returns the order of the routine's intervals.
    fn decorator(&self, decorator: &ast::Expr, routine: &mut Routine) -> Read<Order> {
        let call = decorator.as_call_expr();
        routine.kind = match self.word(call.map_or(decorator, |call| &call.func)) {
            Some("function") => Kind::Function,
            Some("stencil") => Kind::Stencil,
            Some("fencil") => Kind::Fencil,
            _ => {
                return Err(self
                    .refuse(decorator, "this decorator")
                    .with_help("use `@stencil`, `@fencil` or `@function`"));
            }
        };
        let mut order = Order::Parallel;
        let Some(ast::ExprCall { arguments, .. }) = call else { return Ok(order) };
        if let Some(positional) = arguments.args.iter().find(|one| !one.is_ellipsis_literal_expr())
        {
            return Err(self.refuse(positional, "an option without a name"));
        }
        for option in &arguments.keywords {
            match option.arg.as_deref().unwrap_or("**") {
                "order" => order = self.order_of(&option.value)?,
                "dtypes" => routine.dtypes = self.dtypes(&option.value)?,
                "while_limit" => {
                    let limit =
                        self.integer(&option.value).and_then(|limit| u32::try_from(limit).ok());
                    let error = || {
                        self.error(
                            "E0601",
                            option,
                            "`while_limit` must be a number of steps, below 2^31",
                        )
                    };
                    routine.while_limit = Some(limit.ok_or_else(error)?);
                }
                // Where it runs is the caller's choice.
                "backend" => {}
                other => {
                    return Err(self
                        .refuse(option, &format!("the option `{other}`"))
                        .with_help("the options are `order`, `dtypes` and `while_limit`"));
                }
            }
        }
        Ok(order)
    }
}

/// Whether this is `if __name__ == "__main__":`, which importing the file would not run either.
fn is_main_guard(guard: &ast::StmtIf) -> bool {
    let Some(test) = guard.test.as_compare_expr().filter(|test| *test.ops == [ast::CmpOp::Eq])
    else {
        return false;
    };
    test.left.as_name_expr().is_some_and(|name| name.id == "__name__")
        && test.comparators[0]
            .as_string_literal_expr()
            .is_some_and(|text| text.value == *"__main__")
        && guard.elif_else_clauses.is_empty()
}
