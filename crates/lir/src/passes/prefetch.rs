//! Asks for the cache lines that later steps will need, where the processor cannot foresee them.
//!
//! Each access asks for the same lanes of a later row. Behind a neighbour table that is the next row,
//! which may lie anywhere. Otherwise it is as many rows ahead as make up a fixed number of points. A scan
//! that reads at a run-time offset asks for later levels, since a search tends to move on with its scan.

use indexmap::IndexSet;
use itir::BinaryOp;
use itir::limits::deep;
use rustc_hash::FxHashSet;

use super::loops::{Depths, chain, depth_of, insert, loop_at};
use super::{Context, look_ahead};
use crate::{
    Access, ArrayId, Block, Effect, Expr, Form, Hint, Intrinsic, Memory, Nest, Role, Stmt, Type,
    VarId,
};

pub(super) fn prefetch(nest: &mut Nest, context: &Context<'_>) {
    let Some(depth @ 1..) = depth_of(&nest.function.body, Role::Lanes) else { return };
    let ahead = nest.function.variable("rows_ahead", Type::Index);
    let step = if loop_at(&mut nest.function.body, depth - 1).forward { 1 } else { -1 };
    let rows = rows_ahead(nest, context).binary(BinaryOp::Multiplies, Expr::Index(step));
    insert(&mut nest.function.body, 0, [Stmt::Let(ahead, rows)]);
    let function = &nest.function;
    let loops = Vec::from_iter(chain(&function.body));
    let (rows, lanes) = (loops[depth - 1], loops[depth]);
    let mut prefetcher = Prefetcher {
        context,
        depths: Depths::of(function),
        row_depth: look_ahead::applies(nest).then_some(depth),
        has_short_rows: nest.has_short_rows,
        row: rows.index,
        step,
        ahead,
        is_scan: rows.role == Role::Scan,
        lane: lanes.index,
        loaded: function.loads().map(place).collect(),
        asked: IndexSet::new(),
    };
    prefetcher.block(&mut loop_at(&mut nest.function.body, depth).body);
}

/// How many rows make up the points that are asked for ahead: 1, 2 or 4.
fn rows_ahead(nest: &Nest, context: &Context<'_>) -> Expr {
    let Some(lanes) = nest.lanes.as_ref().filter(|_| !nest.has_short_rows) else {
        return Expr::Index(1);
    };
    [2, 4].into_iter().fold(Expr::Index(1), |fewer, rows| {
        let longest = Expr::Index(context.machine.points_ahead / rows);
        (lanes.stop() - lanes.start())
            .binary(BinaryOp::LessEqual, longest)
            .select(Expr::Index(rows), fewer)
    })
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
    /// What to add to that index for a row that is asked for.
    ahead: VarId,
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
            if !matches!(stmt, Stmt::If(_, Hint::Rare, _)) {
                stmt.blocks_mut().iter_mut().for_each(|inner| deep(|| self.block(inner)));
            }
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
                let later = match self.axis_of_rows(access) {
                    Some(rows) => {
                        row + Intrinsic::Offset(access.array, rows).of([self.ahead.into()])
                    }
                    None => Intrinsic::NextRow.of([row]),
                };
                let address = from(later).address(array, [(axis, &index)]);
                (!is_near || !matches!(array.memory, Memory::Buffer(_)))
                    .then(|| (address.clone(), address))
            }
            // Each step of a loop over components goes to a row of its own. The processor
            // foresees long rows, and asking for many of them at once makes them evict each other, so
            // this stays one row closer.
            (Form::Contiguous, &[(axis, index)])
                if Some(self.depths.needed(&row)) > self.row_depth =>
            {
                let later = Intrinsic::Offset(access.array, self.axis_of_rows(access)?)
                    .of([Expr::from(self.ahead).plus(-self.step)]);
                let address = from(row + later).address(array, [(axis, index.as_iota()?)]);
                array.memory.argument().map(|_| (address.clone(), address))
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

    /// The one axis of an access that changes from row to row, if it follows the loop over rows.
    fn axis_of_rows(&self, access: &Access) -> Option<usize> {
        let changes =
            |(_, index): &(usize, &Expr)| Some(self.depths.needed(index)) == self.row_depth;
        let [(axis, index)] = Vec::from_iter(access.indices().filter(changes))[..] else {
            return None;
        };
        (*index.split_offset().0 == self.row.into()).then_some(axis)
    }

    /// Whether another load has fetched an access's next row already.
    fn follows_another(&self, access: &Access) -> bool {
        self.axis_of_rows(access).is_some_and(|axis| {
            let (array, mut next) = place(access);
            next[axis] = Expr::from(self.row).plus(next[axis].split_offset().1 + self.step);
            self.loaded.contains(&(array, next))
        })
    }
}
