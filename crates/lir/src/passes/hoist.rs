//! Moves addresses and bounds checks out of the innermost loop, as far as their operands allow.
//!
//! A C++ compiler cannot do that: for all it knows, each store changes the arrays' descriptions.

use indexmap::IndexMap;
use itir::limits::deep;

use super::Context;
use super::loops::{Depths, block_at, chain, insert};
use crate::{Expr, Function, Hint, Intrinsic, Nest, Stmt, Type, VarId};

pub(super) fn hoist(nest: &mut Nest, context: &Context<'_>) {
    let function = &mut nest.function;
    let Some(depth) = chain(&function.body).count().checked_sub(1) else { return };
    let depths = Depths::of(function);
    let mut body = std::mem::take(&mut function.body);
    let mut hoister =
        Hoister { function, context, depths, row_depth: depth, hoisted: IndexMap::default() };
    let (row, position) = block_at(&mut body, depth);
    hoister.statement(&mut row[position], depth);

    let mut definitions = vec![Vec::new(); depth + 1];
    for (value, (variable, depth)) in hoister.hoisted {
        definitions[depth].push(Stmt::Let(variable, value));
    }
    for (depth, definitions) in definitions.into_iter().enumerate() {
        insert(&mut body, depth, definitions);
    }
    function.body = body;
}

struct Hoister<'a> {
    function: &'a mut Function,
    context: &'a Context<'a>,
    depths: Depths,
    /// How many loops enclose the innermost.
    row_depth: usize,
    /// The variable for each expression, and the depth at which it is defined.
    hoisted: IndexMap<Expr, (VarId, usize), rustc_hash::FxBuildHasher>,
}

impl<'a> Hoister<'a> {
    /// What a rare branch needs is not worth computing for each row.
    fn statement(&mut self, stmt: &mut Stmt, outside: usize) {
        stmt.for_each_expr(|expr| self.hoist(expr, outside));
        let is_rare = matches!(stmt, Stmt::If(_, Hint::Rare, _));
        let outside = if is_rare { outside.min(self.row_depth.saturating_sub(1)) } else { outside };
        stmt.blocks_mut()
            .iter_mut()
            .flatten()
            .for_each(|inner| deep(|| self.statement(inner, outside)));
    }

    /// Hoists the largest parts of an expression that are known at this depth, and their parts further.
    fn hoist(&mut self, expr: &mut Expr, outside: usize) {
        let is_candidate = match expr {
            // These are the bounds checks that a masked version usually skips.
            Expr::Select(all)
                if all[0].ty(&self.function.variables) == Type::BOOL
                    && all[1].ty(&self.function.variables) == Type::MASK =>
            {
                return;
            }
            Expr::Call(Intrinsic::All | Intrinsic::Origin(_) | Intrinsic::Offset(..), _) => true,
            Expr::Cast(..) => {
                expr.parts().any(|it| matches!(it, Expr::Call(Intrinsic::Extent(..), _)))
            }
            Expr::Binary(..) => expr.ty(&self.function.variables) == Type::Address,
            _ => false,
        };
        let looks_ahead = |part: &Expr| matches!(part, Expr::Call(Intrinsic::NextRow, _));
        match is_candidate.then(|| self.depths.needed(expr)) {
            Some(depth) if depth <= outside && !expr.parts().any(looks_ahead) => {
                let name = self.name(expr);
                if let (Expr::Binary(..), Some(further)) = (&*expr, depth.checked_sub(1)) {
                    expr.for_each_operand(|operand| self.hoist(operand, further));
                }
                self.replace(expr, name, depth)
            }
            _ => expr.for_each_operand(|operand| self.hoist(operand, outside)),
        }
    }

    /// The name of the array that an expression is an address in.
    fn name(&self, expr: &Expr) -> &'a str {
        let (context, is_test) = (self.context, matches!(expr, Expr::Call(Intrinsic::All, _)));
        let array = expr.parts().find_map(|part| match part {
            Expr::Call(
                Intrinsic::Origin(array)
                | Intrinsic::Offset(array, _)
                | Intrinsic::Extent(array, _),
                _,
            ) if !is_test => Some(*array),
            _ => None,
        });
        array.map_or("inside", |array| &context[array].name)
    }

    fn replace(&mut self, expr: &mut Expr, name: &str, depth: usize) {
        expr.wrap(|value| {
            let define = |value: &Expr| {
                let ty = value.ty(&self.function.variables);
                (self.function.variable(name, ty), depth)
            };
            self.hoisted.entry(value).or_insert_with_key(define).0.into()
        });
    }
}
