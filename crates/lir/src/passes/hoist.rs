//! Moves addresses and bounds checks out of the innermost loop, as far as their operands allow.
//!
//! A C++ compiler cannot do that: for all it knows, each store changes the arrays' descriptions.

use indexmap::IndexMap;

use super::Context;
use super::loops::{Depths, block_at, depth_of, insert};
use crate::{Expr, Function, Intrinsic, Nest, Role, Stmt, Type, VarId};

pub(super) fn hoist(nest: &mut Nest, context: &Context<'_>) {
    let function = &mut nest.function;
    let Some(depth) = depth_of(&function.body, Role::Lanes) else { return };
    let depths = Depths::of(function);
    let mut body = std::mem::take(&mut function.body);
    let mut hoister = Hoister { function, context, depths, hoisted: IndexMap::default() };
    let (row, position) = block_at(&mut body, depth);
    row[position].walk(&mut |stmt| stmt.for_each_expr(|expr| hoister.hoist(expr, depth)));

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
    /// The variable for each expression, and the depth at which it is defined.
    hoisted: IndexMap<Expr, (VarId, usize), rustc_hash::FxBuildHasher>,
}

impl Hoister<'_> {
    /// Hoists the largest parts of an expression that are known at this depth.
    fn hoist(&mut self, expr: &mut Expr, outside: usize) {
        let is_candidate = match expr {
            Expr::Call(Intrinsic::All | Intrinsic::Origin(_), _) => true,
            Expr::Binary(..) => expr.ty(&self.function.variables) == Type::Address,
            _ => false,
        };
        let looks_ahead = |part: &Expr| matches!(part, Expr::Call(Intrinsic::NextRow, _));
        match is_candidate.then(|| self.depths.needed(expr)) {
            Some(depth) if depth <= outside && !expr.parts().any(looks_ahead) => {
                self.replace(expr, depth)
            }
            _ => expr.for_each_operand(|operand| self.hoist(operand, outside)),
        }
    }

    fn replace(&mut self, expr: &mut Expr, depth: usize) {
        expr.wrap(|value| {
            let define = |value: &Expr| {
                let name = value.parts().find_map(|part| match part {
                    Expr::Call(Intrinsic::Origin(array), _) => Some(&*self.context[*array].name),
                    _ => None,
                });
                let ty = value.ty(&self.function.variables);
                (self.function.variable(name.unwrap_or("inside"), ty), depth)
            };
            self.hoisted.entry(value).or_insert_with_key(define).0.into()
        });
    }
}
