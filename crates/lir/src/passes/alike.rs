//! Lets gathers from several arguments share their address arithmetic.
//!
//! A search along a column reads many fields at the level that it has found, and those fields nearly
//! always have one shape. The unmasked version of a loop assumes so: it clamps the level and
//! multiplies it by the stride once, for the first of them.

use indexmap::IndexSet;
use itir::BinaryOp;
use rustc_hash::FxHashMap;

use super::Context;
use crate::{Access, ArrayId, Block, Expr, Intrinsic, Proof, Stmt};

/// Rewrites a loop's body, and returns what must hold for that to be right.
pub(super) fn assume(body: &mut Block, context: &Context<'_>) -> IndexSet<Expr> {
    let (mut premises, mut firsts) = (IndexSet::new(), Vec::<ArrayId>::new());
    let mut extents = FxHashMap::default();
    let mut share = |access: &mut Access| {
        let (own, array) = (access.array, &context[access.array]);
        let gathered = access.indices_that(true).filter(|(_, index)| index.as_iota().is_none());
        let gathered = Vec::from_iter(gathered.map(|(axis, _)| axis));
        if gathered.is_empty() || array.memory.argument().is_none() {
            return;
        }
        let kind = |id| (&context[id].axes, context[id].unit_axis, context[id].element.bytes());
        let Some(&first) = firsts.iter().find(|&&first| kind(first) == kind(own)) else {
            return firsts.push(own);
        };
        for axis in gathered.into_iter().filter(|_| first != own) {
            let mut equal = |[a, b]: [Expr; 2]| premises.insert(a.binary(BinaryOp::Eq, b));
            let subscript = &mut access.subscripts[axis];
            if array.unit_axis != Some(axis) {
                equal([own, first].map(|id| Intrinsic::Stride(id, axis).of([])));
                subscript.like = Some((first, axis));
            }
            if subscript.proof == Proof::Clamped {
                let both = [own, first].map(|id| Intrinsic::Extent(id, axis).of([]));
                equal(both.each_ref().map(Expr::start));
                equal(both.each_ref().map(Expr::stop));
                extents.insert((own, axis), first);
            }
        }
    };
    body.iter_mut().for_each(|stmt| stmt.for_each_access(&mut share));
    let mut replace = |expr: &mut Expr| {
        if let Expr::Call(Intrinsic::Extent(array, axis), _) = expr {
            *array = extents.get(&(*array, *axis)).copied().unwrap_or(*array);
        }
    };
    body.iter_mut().for_each(|stmt: &mut Stmt| stmt.rewrite(&mut replace));
    premises
}
