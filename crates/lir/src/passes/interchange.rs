//! Moves the loop over columns inside a scan, so that columns can be lanes.
//!
//! ```text
//! for i { var carry; for k { … } }
//! for first by 256 { var carry[256]; for k { for i in first..first + 256 { … } } }
//! ```
//!
//! Several vectors of columns then take each step together, which hides the recurrence's latency.

use rustc_hash::FxHashSet;

use super::loops::{block_at, depth_of};
use super::{Context, transpose};
use crate::{Expr, For, Intrinsic, Kind, Nest, Role, Stmt, Type};

/// The most elements in a cache line. A stream collects one line at a time, so none may lie in two
/// groups of columns.
const LINE: i64 = 64;

pub(super) fn interchange(nest: &mut Nest, context: &Context<'_>) {
    let function = &mut nest.function;
    let (Some(depth), Some(_)) =
        (depth_of(&function.body, Role::Lanes), depth_of(&function.body, Role::Scan))
    else {
        return;
    };
    let (length, alignment) = match transpose::wants_tiles(function, context) {
        // Scalar code has no tiles, and reads a column best in its own order.
        true if !nest.has_vectors => return,
        true => (transpose::TILE, Intrinsic::Width.of([])),
        false => ((context.machine.scan_columns / LINE).max(1) * LINE, Expr::Index(LINE)),
    };
    let (first, group) =
        (function.variable("first", Type::Index), function.variable("columns", Type::Range));
    let (block, position) = block_at(&mut function.body, depth);
    let Stmt::For(mut lanes) = block.remove(position) else { unreachable!("it is a loop") };
    let mut body = std::mem::take(&mut lanes.body);
    let Some(Stmt::For(mut scan)) = body.pop() else {
        unreachable!("the scan is the last statement")
    };

    let carries: FxHashSet<_> = body.iter().filter_map(Stmt::defines).collect();
    carries.iter().for_each(|carry| function.variables[carry.index()].kind = Kind::Array(length));
    let is_shared = |stmt: &&Stmt| match stmt {
        Stmt::Let(_, value) => {
            !value.variables().any(|it| it == lanes.index || carries.contains(&it))
        }
        _ => false,
    };
    lanes.body = scan.body.split_off(scan.body.iter().take_while(is_shared).count());
    let column = Expr::from(lanes.index) - first.into();
    for stmt in &mut lanes.body {
        stmt.rewrite(&mut |expr| match *expr {
            Expr::Var(it) if carries.contains(&it) => {
                *expr = Expr::Element(it, column.clone().into())
            }
            _ => {}
        });
    }

    let all = std::mem::replace(&mut lanes.range, group.into());
    let own = Intrinsic::Range.of([first.into(), Expr::from(first).plus(length)]);
    scan.body.push(Stmt::For(lanes));
    body.insert(0, Stmt::Let(group, all.clone().meet(own)));
    body.push(Stmt::For(scan));
    let pieces = Some([Expr::Index(length), alignment]);
    block.insert(position, For { pieces, ..For::new(first, all, body) }.into());
}
