//! Checks that a program is well formed: its scopes, its types and its proofs.

pub(crate) mod bounds;

use itir::limits::deep;
use itir::{BinaryOp, Dtype};

use crate::{Access, Expr, Form, Function, Kind, Program, Stmt, Type, VarId, statements};

type Verdict = Result<(), String>;

/// Verifies a program at any stage.
///
/// # Errors
///
/// The first fault, with the statement that has it.
pub fn verify(program: &Program) -> Verdict {
    let required = bounds::required(program);
    program.functions().try_for_each(|function| {
        let visible = vec![false; function.variables.len()];
        Checker { program, function, visible }.block(&function.body)?;
        bounds::check(program, function, &required)
    })
}

fn ensure(holds: bool, fault: &str) -> Verdict {
    if holds { Ok(()) } else { Err(fault.into()) }
}

struct Checker<'a> {
    program: &'a Program,
    function: &'a Function,
    visible: Vec<bool>,
}

impl Checker<'_> {
    fn block(&mut self, block: &[Stmt]) -> Verdict {
        for stmt in block {
            self.statement(stmt).map_err(|fault| {
                format!("{fault}, in `{}`", crate::print::line(self.program, self.function, stmt))
            })?;
            let index = if let Stmt::For(it) = stmt { Some(it.index) } else { None };
            self.show(stmt.defines().or(index), true);
            stmt.blocks().iter().try_for_each(|inner| deep(|| self.block(inner)))?;
            self.show(index, false);
        }
        self.show(block.iter().filter_map(Stmt::defines), false);
        Ok(())
    }

    fn show(&mut self, variables: impl IntoIterator<Item = VarId>, is_visible: bool) {
        variables.into_iter().for_each(|variable| self.visible[variable.index()] = is_visible);
    }

    fn statement(&self, stmt: &Stmt) -> Verdict {
        stmt.exprs().into_iter().flat_map(Expr::parts).try_for_each(|expr| self.expr(expr))?;
        ensure(
            stmt.defines().is_none_or(|it| !self.visible[it.index()]),
            "a variable is defined twice",
        )?;
        let fits = match stmt {
            Stmt::Let(variable, value) | Stmt::Declare(variable, Some(value)) => {
                match (self.function[*variable].kind, self.function[*variable].ty) {
                    (Kind::Single, ty) => self.ty(value) == ty,
                    (Kind::Array(_), ty) => {
                        ty.dtype().map(itir::Scalar::zero).map(Expr::Const).as_ref() == Some(value)
                    }
                    (Kind::Stream(_), _) => self.ty(value) == Type::Range,
                }
            }
            Stmt::Assign(target, value) | Stmt::Overwrite(target, value) => {
                matches!(target, Expr::Var(_) | Expr::Element(..) | Expr::Scalar(..))
                    && self.ty(target) == self.ty(value)
            }
            Stmt::Store(access, values) => {
                self.access(access)?;
                let due = self.ty(&Expr::Load(access.clone()));
                !values.is_empty() && values.iter().all(|value| self.ty(value) == due)
            }
            Stmt::If(condition, ..) => self.ty(condition) == Type::BOOL,
            Stmt::For(it) => self.ty(&it.range) == Type::Range,
            Stmt::Advance { body, .. } => {
                let has_effect = |stmt: &&Stmt| {
                    matches!(stmt, Stmt::Store(..) | Stmt::Overwrite(Expr::Element(..), _))
                };
                let mut after = statements(body).skip_while(|stmt| !has_effect(stmt));
                return ensure(
                    !after.any(|it| matches!(it, Stmt::Bail)),
                    "a step bails out after a store",
                );
            }
            _ => true,
        };
        ensure(fits, "a value has the wrong type")
    }

    fn expr(&self, expr: &Expr) -> Verdict {
        let types = Vec::from_iter(expr.operands().map(|operand| self.ty(operand)));
        let fits = match (expr, &types[..]) {
            (Expr::Var(variable) | Expr::Element(variable, _), _) => {
                ensure(self.visible[variable.index()], "a variable is used outside its scope")?;
                types.iter().all(|&index| index == Type::Index)
            }
            (Expr::Scalar(id, dtype), _) => self.program.scalars[id.index()].1 == *dtype,
            (Expr::Binary(BinaryOp::Plus, _), [Type::Address, Type::Index]) => true,
            (Expr::Binary(BinaryOp::Power, _), [a, b]) => *a == a.dtype().map_or(*a, |it| b.of(it)),
            (Expr::Binary(..), [a, b]) => a == b && *a != Type::Range,
            (Expr::Cast(to, _), [from]) => to.is_vector() == from.is_vector(),
            (Expr::Select(_), [condition, a, b]) => {
                a == b && [Type::BOOL, a.of(Dtype::Bool)].contains(condition)
            }
            (Expr::Call(intrinsic, _), _) => {
                let (due, _) = intrinsic.signature(types.first().copied().unwrap_or(Type::BOOL));
                types == due || intrinsic.is_variadic() && types.iter().all(|ty| *ty == due[0])
            }
            (Expr::Load(access), _) => return self.access(access),
            _ => true,
        };
        ensure(fits, "an operand has the wrong type")
    }

    fn access(&self, access: &Access) -> Verdict {
        let array = &self.program[access.array];
        ensure(array.element == access.element, "an access has the wrong dtype")?;
        ensure(array.axes.len() == access.subscripts.len(), "an access has the wrong rank")?;
        let is_scalar = matches!(access.form, Form::Scalar | Form::Constant);
        let index_fits = |(axis, index): (usize, &Expr)| match access.subscripts[axis].varies {
            true => !is_scalar && self.ty(index) == Type::Vector(Dtype::Int32),
            false => self.ty(index) == Type::Index,
        };
        let mask = if is_scalar { Type::BOOL } else { Type::MASK };
        let fits = self.ty(&access.base) == Type::Address
            && access.indices().all(index_fits)
            && access.mask.iter().all(|it| self.ty(it) == mask);
        ensure(fits, "a part of an access has the wrong type")
    }

    fn ty(&self, expr: &Expr) -> Type {
        expr.ty(&self.function.variables)
    }
}
