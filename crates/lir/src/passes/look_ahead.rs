//! Computes each row's values one row early, if addresses that depend on them are prefetched.
//!
//! ```text
//! for row { a = table[row]; for lanes { … a … } }
//! for turn from one earlier {
//!     pair[next] = table[turn + 1];
//!     if turn is a row { for lanes { … pair[now] … prefetch(pair[next]) … } }
//! }
//! ```

use indexmap::IndexMap;
use itir::BinaryOp;
use rustc_hash::FxHashSet;

use super::loops::{depth_of, insert, loop_at};
use super::{Context, transpose};
use crate::{Expr, Form, Intrinsic, Kind, Memory, Nest, Role, Stmt, Type, statements};

/// Whether a nest has rows whose values can be computed early.
pub(super) fn applies(Nest { function, all_rows, .. }: &Nest) -> bool {
    function.lane_bytes.is_some() && all_rows.is_some() && !transpose::has_tiles(function)
}

pub(super) fn look_ahead(nest: &mut Nest, context: &Context<'_>) {
    let (true, Some(all_rows), Some(depth @ 1..)) =
        (applies(nest), &nest.all_rows, depth_of(&nest.function.body, Role::Lanes))
    else {
        return;
    };
    let function = &mut nest.function;
    let mut parts = statements(&function.body).flat_map(Stmt::exprs).flat_map(Expr::parts);
    if !parts.any(|part| matches!(part, Expr::Call(Intrinsic::NextRow, _))) {
        return;
    }
    drop(parts);
    // A buffer ends with its block, but other arrays can be read on into the next one.
    let ends_with_block = function
        .loads()
        .any(|it| it.form == Form::Scalar && matches!(context[it.array].memory, Memory::Buffer(_)));
    let turn = function.variable("turn", Type::Index);
    let rows = loop_at(&mut function.body, depth - 1);
    let (row, range, mut prologue) =
        (rows.index, rows.range.clone(), std::mem::take(&mut rows.body));
    let (turns, next_row, is_row) = if rows.forward {
        let last = if ends_with_block { &range } else { all_rows }.stop().plus(-1);
        let is_row = range.start().binary(BinaryOp::LessEqual, turn.into());
        (range.moved(-1, 0), Expr::from(turn).plus(1).binary(BinaryOp::Minimum, last), is_row)
    } else {
        let next_row = Expr::from(turn).plus(-1).binary(BinaryOp::Maximum, range.start());
        (range.clone().moved(0, 1), next_row, Expr::from(turn).binary(BinaryOp::Less, range.stop()))
    };
    (rows.index, rows.range) = (turn, turns);

    let mut lanes = prologue.pop().expect("the loop over lanes ends the row");
    let own: FxHashSet<_> = prologue.iter().filter_map(Stmt::defines).collect();
    let [now, next] =
        [0, 1].map(|by| Expr::from(turn).plus(by).binary(BinaryOp::And, Expr::Index(1)));
    let mut pairs = IndexMap::new();
    lanes.rewrite(&mut |expr| match expr {
        Expr::Var(variable) if *variable == row => *variable = turn,
        Expr::Var(variable) if own.contains(variable) => {
            *variable = pairs
                .entry(*variable)
                .or_insert_with(|| [(); 2].map(|()| function.copy(*variable)))[1];
        }
        _ => {}
    });
    let pair_of: rustc_hash::FxHashMap<_, _> =
        pairs.values().map(|&[pair, copy]| (copy, pair)).collect();
    lanes.rewrite(&mut |expr| {
        if let Expr::Call(Intrinsic::NextRow, operands) = expr
            && let [Expr::Var(copy)] = operands[..]
        {
            *expr = Expr::Element(pair_of[&copy], next.clone().into());
        }
    });

    let mut body = vec![Stmt::Let(row, next_row)];
    body.extend(prologue);
    let mut current = Vec::new();
    for (&variable, &[pair, copy]) in &pairs {
        function.variables[pair.index()].kind = Kind::Array(2);
        body.push(Stmt::Assign(Expr::Element(pair, next.clone().into()), variable.into()));
        current.push(Stmt::Let(copy, Expr::Element(pair, now.clone().into())));
    }
    // Copies can stay in registers, which pays only along rows of many columns.
    if nest.has_short_rows {
        current.clear();
        lanes.rewrite(&mut |expr| match expr {
            Expr::Var(copy) if let Some(&pair) = pair_of.get(copy) => {
                *expr = Expr::Element(pair, now.clone().into());
            }
            _ => {}
        });
    }
    current.push(lanes);
    body.push(Stmt::when(is_row, current));
    loop_at(&mut function.body, depth - 1).body = body;
    insert(
        &mut function.body,
        depth - 1,
        pairs.values().map(|&[pair, _]| Stmt::Declare(pair, None)),
    );
}
