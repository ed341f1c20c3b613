//! Statements, apart from `with`.

use itir::limits::deep;
use itir_routine::Stmt;
use ruff_python_ast as ast;

use crate::file::{Read, Reader};
use crate::refusal;

impl Reader<'_> {
    /// Reads a statement and adds it to `into`, or else records its error.
    pub(crate) fn statement(&mut self, stmt: &ast::Stmt, into: &mut Vec<Stmt>) {
        match deep(|| self.unplaced_statement(stmt)) {
            Ok(read) => into.extend(read.into_iter().map(|read| read.at(self.span(head(stmt))))),
            Err(error) => self.errors.push(error),
        }
    }

    fn unplaced_statement(&mut self, stmt: &ast::Stmt) -> Read<Vec<Stmt>> {
        Ok(vec![match stmt {
            _ if is_blank(stmt) => return Ok(Vec::new()),
            ast::Stmt::Assign(assign) => match &assign.targets[..] {
                [target] => Stmt::assign(self.expression(target)?, self.expression(&assign.value)?),
                _ => return Err(self.refuse(stmt, "a chain of assignments")),
            },
            ast::Stmt::AugAssign(update) => {
                let op = self.operator(update.op, stmt)?;
                Stmt::update(self.expression(&update.target)?, op, self.expression(&update.value)?)
            }
            ast::Stmt::AnnAssign(declaration) => {
                let ast::Expr::Name(name) = &*declaration.target else {
                    return Err(
                        self.refuse(&*declaration.target, "an annotation on anything but a name")
                    );
                };
                let value =
                    declaration.value.as_ref().map(|value| self.expression(value)).transpose()?;
                Stmt::declare(&name.id, self.annotation(&declaration.annotation)?, value)
            }
            ast::Stmt::Return(exit) => {
                let value = exit.value.as_ref().filter(|value| !value.is_none_literal_expr());
                Stmt::return_(value.map(|value| self.expression(value)).transpose()?)
            }
            ast::Stmt::Expr(call) => match self.expression(&call.value)? {
                value if call.value.is_call_expr() => Stmt::evaluate(value),
                _ => return Err(self.refuse(stmt, refusal::statement(stmt))),
            },
            ast::Stmt::If(choice) => {
                let mut otherwise = Vec::new();
                for clause in choice.elif_else_clauses.iter().rev() {
                    let body = self.block(&clause.body);
                    otherwise = match &clause.test {
                        Some(test) => vec![
                            Stmt::if_else(self.expression(test)?, body, otherwise)
                                .at(self.span(test)),
                        ],
                        None => body,
                    };
                }
                Stmt::if_else(self.expression(&choice.test)?, self.block(&choice.body), otherwise)
            }
            ast::Stmt::While(repeat) => match repeat.orelse.first() {
                None => Stmt::while_(self.expression(&repeat.test)?, self.block(&repeat.body)),
                Some(otherwise) => return Err(self.refuse(otherwise, "`else` after `while`")),
            },
            ast::Stmt::With(with) => return self.with(with),
            _ => return Err(self.refuse(stmt, refusal::statement(stmt))),
        }])
    }

    /// Notes the names that these statements assign.
    pub(crate) fn collect_locals(&mut self, body: &[ast::Stmt]) {
        let (mut statements, mut targets) = (Vec::from_iter(body), Vec::new());
        while let Some(stmt) = statements.pop() {
            match stmt {
                ast::Stmt::Assign(assign) => targets.extend(&assign.targets),
                ast::Stmt::AugAssign(update) => targets.push(&update.target),
                ast::Stmt::AnnAssign(declaration) => targets.push(&declaration.target),
                ast::Stmt::While(repeat) => statements.extend(&repeat.body),
                ast::Stmt::With(with) => statements.extend(&with.body),
                ast::Stmt::If(choice) => {
                    statements.extend(
                        choice
                            .body
                            .iter()
                            .chain(choice.elif_else_clauses.iter().flat_map(|clause| &clause.body)),
                    );
                }
                _ => {}
            }
        }
        while let Some(target) = targets.pop() {
            match target {
                ast::Expr::Name(name) => drop(self.locals.insert(name.id.as_str().into())),
                ast::Expr::Tuple(tuple) => targets.extend(&tuple.elts),
                ast::Expr::Subscript(subscript) => targets.push(&subscript.value),
                ast::Expr::Attribute(member) => targets.push(&member.value),
                _ => {}
            }
        }
    }
}

/// Whether a statement does nothing: `pass`, `...` or a docstring.
pub(crate) fn is_blank(stmt: &ast::Stmt) -> bool {
    match stmt {
        ast::Stmt::Expr(stmt) => {
            stmt.value.is_string_literal_expr() || stmt.value.is_ellipsis_literal_expr()
        }
        _ => stmt.is_pass_stmt(),
    }
}

/// The part of a statement that errors point at. For a block, that is only its head.
fn head(stmt: &ast::Stmt) -> ruff_text_size::TextRange {
    use ruff_text_size::Ranged;
    match stmt {
        ast::Stmt::If(choice) => choice.test.range(),
        ast::Stmt::While(repeat) => repeat.test.range(),
        ast::Stmt::With(with) => with.items[0].range(),
        _ => stmt.range(),
    }
}
