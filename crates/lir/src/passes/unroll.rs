//! Computes two vectors side by side, for the unmasked version of a loop.
//!
//! Where a vector is half a cache line or less, two share their addresses, hide each other's latency
//! and fill a line for a streamed store. They also share each branch, which runs if either needs it.
//!
//! Rare work is left out: at a rare branch, or if a variable that is usually zero is not, the step
//! bails out to the masked version. A step that updates an array in place cannot be done again, so
//! it keeps that work.

use itir::BinaryOp;
use itir::limits::deep;
use rustc_hash::FxHashMap;

use crate::{Block, Expr, Form, Function, Hint, Intrinsic, Stmt, VarId, statements};

/// One step for a power of two of vectors, from `index` on.
pub(super) fn side_by_side(
    function: &mut Function,
    index: VarId,
    body: &[Stmt],
    vectors: i64,
    may_bail: bool,
) -> Block {
    if vectors == 1 {
        return body.into();
    }
    let half = side_by_side(function, index, body, vectors / 2, may_bail);
    let defined = statements(&half).filter_map(Stmt::defines);
    let own = Vec::from_iter(defined.filter(|&it| function[it].ty.is_vector()));
    let copies = own.into_iter().map(|it| (it, function.copy(it))).collect();
    let distance = match (vectors / 2, Intrinsic::Width.of([])) {
        (1, width) => width,
        (count, width) => Expr::Index(count).binary(BinaryOp::Multiplies, width),
    };
    let mut unroller = Unroller { function, index, distance, may_bail, copies, tests: Vec::new() };
    let body = unroller.block(&half);
    [unroller.tests, body].concat()
}

struct Unroller<'a> {
    function: &'a Function,
    index: VarId,
    /// How many lanes lie between the two.
    distance: Expr,
    may_bail: bool,
    /// The second vector's variable for each of the first's.
    copies: FxHashMap<VarId, VarId>,
    /// What must come before all else.
    tests: Block,
}

impl Unroller<'_> {
    fn block(&mut self, block: &[Stmt]) -> Block {
        let mut out = Vec::new();
        block.iter().for_each(|stmt| deep(|| self.statement(stmt, &mut out)));
        out
    }

    fn statement(&mut self, stmt: &Stmt, out: &mut Block) {
        match stmt {
            Stmt::If(condition, Hint::Rare, _) if self.may_bail => {
                out.push(Stmt::If(self.either(condition), Hint::Rare, vec![Stmt::Bail]));
            }
            Stmt::If(condition, hint, body) => {
                out.push(Stmt::If(self.either(condition), *hint, self.block(body)));
            }
            Stmt::Loop(body) => out.push(Stmt::Loop(self.block(body))),
            Stmt::Store(access, values) if matches!(access.form, Form::Streamed(_)) => {
                let seconds = values.iter().map(|value| self.second(value));
                out.push(Stmt::Store(
                    access.clone(),
                    values.iter().cloned().chain(seconds).collect(),
                ));
            }
            Stmt::Let(variable, value @ Expr::Element(array, _))
                if self.may_bail && self.function[*array].is_usually_zero =>
            {
                let both = value.clone().binary(BinaryOp::Or, self.second(value));
                self.tests.push(Stmt::If(
                    !Intrinsic::IsZero.of([both]),
                    Hint::Rare,
                    vec![Stmt::Bail],
                ));
                let zero = self.function[*array].ty.dtype().map(itir::Scalar::zero);
                self.statement(
                    &Stmt::Let(*variable, Intrinsic::Splat.of(zero.map(Expr::Const))),
                    out,
                );
            }
            _ if self.has_lanes(stmt) => {
                let mut second = stmt.clone();
                second.rewrite(&mut |expr| self.rename(expr));
                if let Stmt::Let(variable, _) | Stmt::Declare(variable, _) = &mut second {
                    *variable = self.copies[variable];
                }
                out.extend([stmt.clone(), second]);
            }
            _ => out.push(stmt.clone()),
        }
    }

    fn has_lanes(&self, stmt: &Stmt) -> bool {
        stmt.defines().is_some_and(|variable| self.copies.contains_key(&variable))
            || stmt.exprs().iter().any(|expr| expr.ty(&self.function.variables).is_vector())
    }

    /// A condition that asks about the lanes of both vectors.
    fn either(&self, condition: &Expr) -> Expr {
        let mut condition = condition.clone();
        condition.rewrite(&mut |expr| {
            if let Expr::Call(Intrinsic::Any | Intrinsic::IsZero, masks) = expr {
                let second = self.second(&masks[0]);
                masks[0].wrap(|first| first.binary(BinaryOp::Or, second));
            }
        });
        condition
    }

    fn second(&self, expr: &Expr) -> Expr {
        let mut second = expr.clone();
        second.rewrite(&mut |part| self.rename(part));
        second
    }

    fn rename(&self, expr: &mut Expr) {
        match expr {
            Expr::Var(variable) if *variable == self.index => {
                expr.wrap(|index| index + self.distance.clone());
            }
            Expr::Var(variable) => {
                *variable = self.copies.get(variable).copied().unwrap_or(*variable)
            }
            _ => {}
        }
    }
}
