//! Asks for the cache lines that later steps will need, where the processor cannot foresee them.
//!
//! Behind a neighbour table the next row may lie anywhere, so each access asks for the same lanes of
//! the next row. A scan that reads at a run-time offset asks for later levels, since a search tends
//! to move on with its scan.

use indexmap::IndexSet;
use itir::limits::deep;
use rustc_hash::FxHashSet;

use super::loops::{Depths, chain, depth_of, loop_at};
use super::{Context, look_ahead};
use crate::{
    Access, ArrayId, Block, Effect, Expr, Form, Intrinsic, Memory, Nest, Role, Stmt, Type, VarId,
};

pub(super) fn prefetch(nest: &mut Nest, context: &Context<'_>) {
    let function = &nest.function;
    let Some(depth @ 1..) = depth_of(&function.body, Role::Lanes) else { return };
    let loops = Vec::from_iter(chain(&function.body));
    let (rows, lanes) = (loops[depth - 1], loops[depth]);
    let mut prefetcher = Prefetcher {
        context,
        depths: Depths::of(function),
        row_depth: look_ahead::applies(nest).then_some(depth),
        has_short_rows: nest.has_short_rows,
        row: rows.index,
        step: if rows.forward { 1 } else { -1 },
        is_scan: rows.role == Role::Scan,
        lane: lanes.index,
        loaded: function.loads().map(place).collect(),
        asked: IndexSet::new(),
    };
    prefetcher.block(&mut loop_at(&mut nest.function.body, depth).body);
}

struct Prefetcher<'a> {
    context: &'a Context<'a>,
    depths: Depths,
    /// The depth at which a row's values are known, if the next row's will be known too.
    row_depth: Option<usize>,
    has_short_rows: bool,
    /// The index of the loop over rows, and what each of its steps adds.
    row: VarId,
    step: i64,
    is_scan: bool,
    lane: VarId,
    loaded: FxHashSet<(ArrayId, Vec<Expr>)>,
    /// What the current branch, or one around it, has asked for.
    asked: IndexSet<Expr>,
}

fn place(access: &Access) -> (ArrayId, Vec<Expr>) {
    (access.array, access.indices().map(|(_, index)| index.clone()).collect())
}

impl Prefetcher<'_> {
    fn block(&mut self, block: &mut Block) {
        let outside = self.asked.len();
        for mut stmt in std::mem::take(block) {
            let loads = stmt.exprs().into_iter().flat_map(Expr::parts).filter_map(Expr::as_load);
            let store = if let Stmt::Store(access, _) = &stmt { Some(&**access) } else { None };
            for access in loads.chain(store.filter(|access| access.form == Form::Contiguous)) {
                if let Some((key, address)) = self.wanted(access)
                    && self.asked.insert(key)
                {
                    block.push(Stmt::Do(Effect::Prefetch, vec![address]));
                }
            }
            stmt.blocks_mut().iter_mut().for_each(|inner| deep(|| self.block(inner)));
            block.push(stmt);
        }
        self.asked.truncate(outside);
    }

    /// The address to ask for, after a key that is the same for requests that cover each other.
    fn wanted(&self, access: &Access) -> Option<(Expr, Expr)> {
        let array = &self.context[access.array];
        let row = access.address(array, self.depths.sorted(access.indices_that(false)));
        let first_lane = |index: &Expr| Intrinsic::FirstLane.of([index.clone()]).cast(Type::Index);
        let varying = Vec::from_iter(access.indices_that(true));
        let from = |base: Expr| Access { base, ..access.clone() };
        match (access.form, &varying[..]) {
            (Form::Contiguous | Form::Indexed, &[(axis, index)])
                if Some(self.depths.needed(&row)) == self.row_depth
                    && !self.follows_another(access) =>
            {
                // A run-time offset along a column seldom leads far.
                let is_near = access.form == Form::Contiguous || self.has_short_rows;
                let index = if is_near { self.lane.into() } else { first_lane(index) };
                let address = from(Intrinsic::NextRow.of([row])).address(array, [(axis, &index)]);
                (!is_near || !matches!(array.memory, Memory::Buffer(_)))
                    .then(|| (address.clone(), address))
            }
            (Form::Rows { .. }, &[a, b]) if self.is_scan => {
                let ((across, lanes), (along, levels)) =
                    if a.1.as_iota().is_some() { (a, b) } else { (b, a) };
                let ahead = first_lane(levels).plus(self.step * self.context.machine.levels_ahead);
                let address =
                    from(row).address(array, [(across, lanes.as_iota()?), (along, &ahead)]);
                Some((access.base.clone(), address))
            }
            _ => None,
        }
    }

    /// Whether another load has fetched an access's next row already.
    fn follows_another(&self, access: &Access) -> bool {
        let (array, mut next) = place(access);
        let changes = |index: &&mut Expr| Some(self.depths.needed(index)) == self.row_depth;
        let Ok([index]) = <[_; 1]>::try_from(Vec::from_iter(next.iter_mut().filter(changes)))
        else {
            return false;
        };
        let (base, offset) = index.split_offset();
        if *base != self.row.into() {
            return false;
        }
        *index = Expr::from(self.row).plus(offset + self.step);
        self.loaded.contains(&(array, next))
    }
}
