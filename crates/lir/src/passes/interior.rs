//! Gives a scalar loop a second body without bounds checks, for the points where all of them hold.
//!
//! ```text
//! for k {
//!     if fits & window holds k { advance k to the window's end { a[i, k - 1] … } }
//!     if k is in range { the same, with a check at each load }
//! }
//! ```
//!
//! `window` is computed once a nest and `fits` once a row. A loop that counts down tests them at each point.

use indexmap::IndexSet;
use itir::BinaryOp;

use super::Context;
use super::loops::{Depths, chain, for_each_usual, insert, loop_at};
use crate::{Expr, For, Hint, Intrinsic, Nest, Proof, Stmt, Type};

pub(super) fn interior(nest: &mut Nest, context: &Context<'_>) {
    let function = &mut nest.function;
    let (None, Some(depth)) = (function.lane_bytes, chain(&function.body).count().checked_sub(1))
    else {
        return;
    };
    let depths = Depths::of(function);
    let innermost = loop_at(&mut function.body, depth);
    let (index, mut unchecked) = (innermost.index, innermost.body.clone());
    let (mut windows, mut rows) = (IndexSet::new(), IndexSet::new());
    for_each_usual(&mut unchecked, &mut |access, _| {
        // A temporary may hold just a few rows, which only a branch reads.
        let is_argument = context[access.array].memory.argument().is_some();
        for (axis, subscript) in access.subscripts.iter_mut().enumerate() {
            let Some(own) = subscript.index.as_ref().filter(|_| subscript.proof.needs_test())
            else {
                continue;
            };
            let extent = Intrinsic::Extent(access.array, axis).of([]);
            subscript.proof = match own.split_offset() {
                _ if subscript.proof == Proof::Clamped => {
                    rows.insert(!Intrinsic::IsEmpty.of([extent]));
                    Proof::NotEmpty
                }
                (&Expr::Var(base), offset) if base == index => {
                    windows.insert(extent.moved(-offset, -offset));
                    Proof::Window(offset)
                }
                _ if is_argument && depths.needed(own) <= depth => {
                    rows.insert(Intrinsic::Holds.of([extent, own.clone()]));
                    Proof::Tested
                }
                _ => continue,
            };
        }
    });
    if windows.len() + rows.len() < 2 {
        return;
    }

    let [fits, is_inside] = ["fits", "is_inside"].map(|name| function.variable(name, Type::BOOL));
    let (mut tests, mut window) = (vec![fits.into()], None);
    let mut definitions = Vec::new();
    for range in windows {
        let narrowed = function.variable("window", Type::Range);
        let range =
            window.replace(narrowed).into_iter().fold(range, |it, wider| it.meet(wider.into()));
        definitions.push(Stmt::Let(narrowed, range));
    }
    tests.extend(window.map(|window| Intrinsic::Holds.of([window.into(), index.into()])));
    insert(&mut function.body, 0, definitions);
    insert(&mut function.body, depth, [Stmt::Let(fits, Intrinsic::All.of(rows))]);
    let stop = function.variable("stop", Type::Index);
    let For { body, range, forward, .. } = loop_at(&mut function.body, depth);
    let mut remains = !Expr::from(is_inside);
    if *forward {
        let ends = window.map(|window| Expr::from(window).stop()).into_iter();
        let end = ends.fold(range.stop(), |a, b| a.binary(BinaryOp::Minimum, b));
        unchecked =
            vec![Stmt::Let(stop, end), Stmt::Advance { index, stop, vectors: 1, body: unchecked }];
        remains = Expr::from(index).binary(BinaryOp::Less, range.stop());
    }
    *body = vec![
        Stmt::Let(is_inside, Intrinsic::All.of(tests)),
        Stmt::If(is_inside.into(), Hint::Likely, unchecked),
        Stmt::when(remains, std::mem::take(body)),
    ];
}
