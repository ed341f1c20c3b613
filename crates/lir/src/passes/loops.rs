//! Finds the loops of a nest. They form a chain, in which each block has at most one.

use itir::limits::deep;

use crate::{Access, Block, Expr, For, Function, Hint, Role, Stmt};

/// The loop directly in a block, and its position there.
pub(super) fn inner(block: &[Stmt]) -> Option<(usize, &For)> {
    block.iter().enumerate().find_map(|(position, stmt)| match stmt {
        Stmt::For(it) => Some((position, &**it)),
        _ => None,
    })
}

/// All loops, from the outermost in.
pub(super) fn chain(block: &[Stmt]) -> impl Iterator<Item = &For> {
    let next = |block| inner(block).map(|(_, it)| it);
    std::iter::successors(next(block), move |it| next(&it.body))
}

/// How many loops enclose the one with this role.
pub(super) fn depth_of(block: &[Stmt], role: Role) -> Option<usize> {
    chain(block).position(|it| it.role == role)
}

/// The block inside the outermost `depth` loops, and the position of the next loop in it.
pub(super) fn block_at(block: &mut Block, depth: usize) -> (&mut Block, usize) {
    let (position, _) = inner(block).expect("the nest has this many loops");
    match depth {
        0 => (block, position),
        _ => block_at(&mut block[position].blocks_mut()[0], depth - 1),
    }
}

/// The loop inside `depth` others.
pub(super) fn loop_at(block: &mut Block, depth: usize) -> &mut For {
    let (block, position) = block_at(block, depth);
    match &mut block[position] {
        Stmt::For(it) => it,
        _ => unreachable!("`block_at` finds a loop"),
    }
}

/// Puts statements just before the loop inside `depth` others.
pub(super) fn insert(block: &mut Block, depth: usize, new: impl IntoIterator<Item = Stmt>) {
    let (block, position) = block_at(block, depth);
    block.splice(position..position, new);
}

/// For each variable, how many loops enclose its definition.
pub(super) struct Depths(Vec<usize>);

impl Depths {
    pub(super) fn of(function: &Function) -> Depths {
        let mut depths = vec![0; function.variables.len()];
        let mut pending = vec![(&function.body, 0)];
        while let Some((block, depth)) = pending.pop() {
            for stmt in block {
                let inside = depth + usize::from(matches!(stmt, Stmt::For(_)));
                let index = if let Stmt::For(it) = stmt { Some(it.index) } else { stmt.defines() };
                index.into_iter().for_each(|variable| depths[variable.index()] = inside);
                pending.extend(stmt.blocks().iter().map(|block| (block, inside)));
            }
        }
        Depths(depths)
    }

    /// The least depth at which an expression can be computed.
    pub(super) fn needed(&self, expr: &Expr) -> usize {
        expr.variables().map(|variable| self.0[variable.index()]).max().unwrap_or(0)
    }

    /// Indices in the order in which the loops fix them, so that each loop's part of an address can
    /// be hoisted.
    pub(super) fn sorted<'a>(
        &self,
        indices: impl Iterator<Item = (usize, &'a Expr)>,
    ) -> Vec<(usize, &'a Expr)> {
        let mut indices = Vec::from_iter(indices);
        indices.sort_by_key(|(_, index)| self.needed(index));
        indices
    }
}

/// The branches that leave a `Loop` with this body, each with its condition.
pub(super) fn exits(body: &[Stmt]) -> impl Iterator<Item = (&Expr, &Block)> {
    body.iter().filter_map(|stmt| match stmt {
        Stmt::If(condition, _, last) if matches!(last[..], [.., Stmt::Break]) => {
            Some((condition, last))
        }
        _ => None,
    })
}

/// Visits each access outside rare branches, and says whether it is a store. The arrays of a rare
/// branch may hold just the few points that take it, so premises about them would nearly always fail.
pub(super) fn for_each_usual(block: &mut [Stmt], visit: &mut impl FnMut(&mut Access, bool)) {
    for stmt in block {
        stmt.for_each_expr(|expr| {
            expr.rewrite(&mut |part| {
                if let Expr::Load(access) = part {
                    visit(access, false);
                }
            });
        });
        match stmt {
            Stmt::Store(access, _) => visit(access, true),
            Stmt::If(_, Hint::Rare, _) => {}
            _ => stmt.blocks_mut().iter_mut().for_each(|it| deep(|| for_each_usual(it, visit))),
        }
    }
}
