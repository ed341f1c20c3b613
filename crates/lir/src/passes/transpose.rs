//! Transposes arrays whose levels are contiguous, for a scan whose lanes are columns.
//!
//! Such a scan would gather each operand lane by lane. It works on transposed tiles of 16 columns by
//! 16 levels instead, which are filled before their levels and written back after them. A nest that
//! only copies to the other layout becomes one call of the runtime.

use itir::BinaryOp;

use super::Context;
use super::loops::{block_at, chain, depth_of, inner, loop_at};
use crate::{
    Access, Effect, Expr, For, Function, Intrinsic, Kind, Nest, Role, Stmt, Type, VarId, statements,
};

/// The side of a tile. It is a multiple of every vector's width.
pub(super) const TILE: i64 = 16;

pub(super) fn transpose(nest: &mut Nest, context: &Context<'_>) {
    if nest.is_transposed_copy {
        copy(nest, context);
    } else if wants_tiles(&nest.function, context) {
        tile(&mut nest.function, context);
    }
}

/// Whether a function is a scan with an access that is worth transposing.
pub(super) fn wants_tiles(function: &Function, context: &Context<'_>) -> bool {
    let Some(loops) = Loops::of_scan(function) else { return false };
    let is_transposable = |access: &Access| loops.axes(access, context).is_some();
    let innermost = chain(&function.body).last().map_or(&[][..], |it| &it.body);
    function.loads().any(is_transposable)
        || innermost.iter().any(|stmt| matches!(stmt, Stmt::Store(it, _) if is_transposable(it)))
}

/// The indices of the loops over columns and over levels, and the variables that depend on either.
struct Loops {
    column: VarId,
    level: VarId,
    inside: Vec<bool>,
}

impl Loops {
    fn of_scan(function: &Function) -> Option<Loops> {
        let find = |role| chain(&function.body).find(|it| it.role == role);
        let (lanes, scan) = (find(Role::Lanes)?, find(Role::Scan)?);
        let mut inside = vec![false; function.variables.len()];
        let defined = statements(&scan.body).filter_map(Stmt::defines);
        defined.chain([lanes.index, scan.index]).for_each(|it| inside[it.index()] = true);
        Some(Loops { column: lanes.index, level: scan.index, inside })
    }

    /// The axes of columns and of levels with their offsets, if levels are contiguous and no other
    /// axis changes within a tile.
    fn axes(&self, access: &Access, context: &Context<'_>) -> Option<[(usize, i64); 2]> {
        let changes =
            |(_, index): &(usize, &Expr)| index.variables().any(|it| self.inside[it.index()]);
        let [columns, levels] = [self.column, self.level].map(|index| axis_of(access, index));
        let axes = [columns?, levels?];
        (access.indices().filter(changes).count() == 2
            && context[access.array].unit_axis == Some(axes[1].0))
        .then_some(axes)
    }
}

/// The axis along which an access follows a loop's index, and its offset from that.
fn axis_of(access: &Access, index: VarId) -> Option<(usize, i64)> {
    access.indices().find_map(|(axis, subscript)| match subscript.split_offset() {
        (&Expr::Var(base), offset) if base == index => Some((axis, offset)),
        _ => None,
    })
}

fn tile(function: &mut Function, context: &Context<'_>) {
    let (Some(loops), Some(depth)) =
        (Loops::of_scan(function), depth_of(&function.body, Role::Scan))
    else {
        return;
    };
    let (top, levels) =
        (function.variable("top", Type::Index), function.variable("levels", Type::Range));
    let first = loop_at(&mut function.body, depth - 1).index;
    let lanes = loop_at(&mut function.body, depth + 1);
    let (columns, mut body) = (lanes.range.clone(), std::mem::take(&mut lanes.body));

    let row =
        (Expr::from(loops.level) - top.into()).binary(BinaryOp::Multiplies, Expr::Index(TILE));
    let position = row + (Expr::from(loops.column) - first.into());
    let (mut before, mut after) = (Vec::new(), Vec::new());
    let mut element = |access: &Access, fills: bool| {
        let [(across, right), (along, down)] = loops.axes(access, context)?;
        let array = &context[access.array];
        let tile = function.variable(&array.name, Type::Scalar(access.element));
        function.variables[tile.index()].kind = Kind::Array(TILE * TILE);
        // A tile is copied even if its load lies in a branch, so no proof carries over.
        let others = || access.indices().filter(|(axis, _)| ![across, along].contains(axis));
        let tests =
            others().map(|(axis, index)| Intrinsic::Holds.of([access.extent(axis), index.clone()]));
        let inside = columns.clone().moved(right, right).meet(access.extent(across));
        let operands = vec![
            tile.into(),
            access.address(array, others()),
            Intrinsic::Stride(access.array, across).of([]),
            Expr::from(first).plus(right),
            Expr::from(top).plus(down),
            Intrinsic::All.of(tests).select(inside, Intrinsic::Range.of([0, 0].map(Expr::Index))),
            Expr::from(levels).moved(down, down).meet(access.extent(along)),
        ];
        before.push(Stmt::Declare(tile, None));
        let copies = if fills { &mut before } else { &mut after };
        copies.push(Stmt::Do(Effect::CopyTile { fills }, operands));
        Some(Expr::Element(tile, position.clone().into()))
    };
    for stmt in &mut body {
        stmt.rewrite(&mut |expr| {
            if let Some(element) = expr.as_load().and_then(|access| element(access, true)) {
                *expr = element;
            }
        });
        // All levels of a tile are written back, so a store under a condition stays as it is.
        if let Stmt::Store(access, values) = stmt
            && let Some(element) = element(access, false)
        {
            *stmt = Stmt::Overwrite(element, values.remove(0));
        }
    }
    loop_at(&mut function.body, depth + 1).body = body;

    let (block, position) = block_at(&mut function.body, depth);
    let Stmt::For(mut scan) = block.remove(position) else { unreachable!("it is a loop") };
    let (all, forward) = (std::mem::replace(&mut scan.range, levels.into()), scan.forward);
    let own = Intrinsic::Range.of([top.into(), Expr::from(top).plus(TILE)]);
    let body =
        [vec![Stmt::Let(levels, all.clone().meet(own))], before, vec![Stmt::For(scan)], after];
    let pieces = Some([TILE, TILE].map(Expr::Index));
    block.insert(position, For { pieces, forward, ..For::new(top, all, body.concat()) }.into());
}

/// Whether a function works on tiles.
pub(super) fn has_tiles(function: &Function) -> bool {
    let is_copy = |stmt: &Stmt| matches!(stmt, Stmt::Do(Effect::CopyTile { .. }, _));
    chain(&function.body).any(|it| it.body.iter().any(is_copy))
}

fn copy(nest: &mut Nest, context: &Context<'_>) {
    let function = &mut nest.function;
    let (&[columns, levels], Some(from), Some(to), Some((position, _))) = (
        &Vec::from_iter(chain(&function.body))[..],
        function.loads().next(),
        function.stores().next(),
        inner(&function.body),
    ) else {
        return;
    };
    let axes = |access| Some([axis_of(access, columns.index)?.0, axis_of(access, levels.index)?.0]);
    let (Some(source), Some(target)) = (axes(from), axes(to)) else { return };
    let inward = context[to.array].unit_axis == Some(target[1]);
    if context[from.array].unit_axis != Some(source[usize::from(!inward)])
        || context[to.array].unit_axis != Some(target[usize::from(inward)])
    {
        return;
    }
    let plane = |access: &Access, axes: [usize; 2], strided: bool| {
        let others = access.indices().filter(|(axis, _)| !axes.contains(axis));
        let stride = Intrinsic::Stride(access.array, axes[usize::from(strided)]).of([]);
        [
            access.address(&context[access.array], others),
            stride,
            access.extent(axes[0]),
            access.extent(axes[1]),
        ]
    };
    let streams = match inward || context.read.contains(&to.array) {
        true => Expr::Const(false.into()),
        false => Intrinsic::Streams(to.array).of([]),
    };
    let operands = [plane(from, source, inward), plane(to, target, !inward)].into_iter().flatten();
    let operands = operands.chain([columns.range.clone(), levels.range.clone(), streams]).collect();
    function.body[position] = Stmt::Do(Effect::CopyTransposed { to: to.array, inward }, operands);
    nest.lanes = None;
}
