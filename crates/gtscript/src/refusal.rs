//! What Python's constructs are called, for refusing those that the language lacks.

use ruff_python_ast::{Expr, Number, Stmt};

pub(crate) fn statement(stmt: &Stmt) -> &'static str {
    match stmt {
        Stmt::FunctionDef(_) => "a nested `def`",
        Stmt::ClassDef(_) => "a `class`",
        Stmt::Return(_) => "`return`",
        Stmt::Delete(_) => "`del`",
        Stmt::TypeAlias(_) => "a `type` statement",
        Stmt::Assign(_) | Stmt::AugAssign(_) | Stmt::AnnAssign(_) => "this assignment",
        Stmt::For(_) => "a `for` loop",
        Stmt::While(_) => "a `while` loop",
        Stmt::If(_) => "an `if` statement",
        Stmt::With(_) => "a `with` statement",
        Stmt::Match(_) => "`match`",
        Stmt::Raise(_) => "`raise`",
        Stmt::Try(_) => "`try`",
        Stmt::Assert(_) => "`assert`",
        Stmt::Import(_) | Stmt::ImportFrom(_) => "an `import` inside a function",
        Stmt::Global(_) => "`global`",
        Stmt::Nonlocal(_) => "`nonlocal`",
        Stmt::Expr(_) => "an expression as a statement",
        Stmt::Pass(_) => "`pass`",
        Stmt::Break(_) => "`break`",
        Stmt::Continue(_) => "`continue`",
        Stmt::IpyEscapeCommand(_) => "a shell command",
    }
}

pub(crate) fn expression(expr: &Expr) -> &'static str {
    match expr {
        Expr::Named(_) => "`:=`",
        Expr::Lambda(_) => "`lambda`",
        Expr::Dict(_) => "a dict",
        Expr::Set(_) => "a set",
        Expr::List(_) => "a list",
        Expr::ListComp(_) => "a list comprehension",
        Expr::SetComp(_) => "a set comprehension",
        Expr::DictComp(_) => "a dict comprehension",
        Expr::Generator(_) => "a generator",
        Expr::Await(_) => "`await`",
        Expr::Yield(_) | Expr::YieldFrom(_) => "`yield`",
        Expr::FString(_) | Expr::TString(_) | Expr::StringLiteral(_) | Expr::BytesLiteral(_) => {
            "a string"
        }
        Expr::NumberLiteral(number) if matches!(number.value, Number::Complex { .. }) => {
            "a complex number"
        }
        Expr::NoneLiteral(_) => "`None` as a value",
        Expr::EllipsisLiteral(_) => "`...` as a value",
        Expr::Starred(_) => "unpacking with `*`",
        Expr::Slice(_) => "a slice of a field",
        _ => "this expression",
    }
}
