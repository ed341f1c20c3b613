//! Tells modules of GT4Py, which have to be imported, from files in the stencil language.

use itir::Diagnostic;
use ruff_python_ast::{self as ast, Stmt};
use ruff_text_size::{Ranged, TextRange};

use crate::file::PACKAGES;
use crate::lines::Lines;

/// The code of the error for a module of GT4Py.
pub const MODULE_OF_GT4PY: &str = "E0121";

/// The decorators that only GT4Py has.
pub(crate) const DECORATORS: &[&str] =
    &["field_operator", "scan_operator", "program", "fundef", "fendef", "lazy_stencil"];

/// The one error to give for a file that the stencil language refuses, if it is a module of GT4Py.
pub(crate) fn refusal(
    name: &str,
    suite: &[Stmt],
    lines: &Lines,
    errors: &[Diagnostic],
) -> Option<Diagnostic> {
    if errors.is_empty() {
        return None;
    }
    let packages = || suite.iter().flat_map(imports);
    let of_next = |(path, _): &(String, _)| format!("{path}.").starts_with("gt4py.next.");
    let uses_gt4py = packages().any(|(path, _)| path.split('.').any(|part| part == "gt4py"));
    let cause = (packages().find(of_next).map(|(_, range)| range))
        .or_else(|| suite.iter().find_map(needs_python).filter(|_| uses_gt4py))
        .or_else(|| script_statement(suite, lines, errors).filter(|_| uses_gt4py))?;
    let error = Diagnostic::new(MODULE_OF_GT4PY, format!("{name} is a module of GT4Py"));
    Some(error.with_label(lines.span(cause), "this needs Python, and itir never runs a file").with_help(
        "`python -m itir check` imports such modules and checks them; `itir.gt4py.to_text` prints a program as ITIR",
    ))
}

/// The first statement outside the functions that the language refuses, such as a call of a stencil.
fn script_statement(suite: &[Stmt], lines: &Lines, errors: &[Diagnostic]) -> Option<TextRange> {
    let mut refused = errors.iter().filter(|error| error.code == "E0601");
    refused.find_map(|error| {
        let start = error.span()?.start;
        let is_before = |stmt: &Stmt| lines.span(stmt).is_some_and(|span| span.start <= start);
        let stmt = suite[..suite.partition_point(is_before)].last()?;
        (!stmt.is_function_def_stmt()).then(|| stmt.range())
    })
}

/// The dotted names that a statement imports.
fn imports(stmt: &Stmt) -> Vec<(String, TextRange)> {
    let (package, names) = match stmt {
        Stmt::Import(import) => (String::new(), &import.names[..]),
        Stmt::ImportFrom(import) => {
            (format!("{}.", import.module.as_deref().unwrap_or("")), &import.names[..])
        }
        _ => return Vec::new(),
    };
    // The start of a path is enough to recognise a package. Cutting it keeps a long path from being
    // copied for each imported name.
    let package = &package[..package.floor_char_boundary(100)];
    names.iter().map(|alias| (format!("{package}{}", alias.name), alias.range())).collect()
}

/// The part of a statement at the top level that only running the file could give a meaning.
fn needs_python(stmt: &Stmt) -> Option<TextRange> {
    let is_foreign =
        |(path, _): &(String, _)| !PACKAGES.contains(&path.split('.').next().unwrap_or_default());
    match stmt {
        Stmt::FunctionDef(def) => {
            (def.decorator_list.iter().find(|one| is_gt4pys(&one.expression)))
                .map(Ranged::range)
                .or_else(|| def.body.iter().flat_map(imports).next().map(|(_, range)| range))
        }
        Stmt::ClassDef(class) => Some(class.name.range()),
        _ => imports(stmt).into_iter().find(is_foreign).map(|(_, range)| range),
    }
}

fn is_gt4pys(decorator: &ast::Expr) -> bool {
    let call = decorator.as_call_expr();
    let word = match call.map_or(decorator, |call| &call.func) {
        ast::Expr::Name(name) => name.id.as_str(),
        ast::Expr::Attribute(member) => member.attr.as_str(),
        _ => "",
    };
    DECORATORS.contains(&word)
        || call.is_some_and(|call| call.arguments.find_keyword("externals").is_some())
}
