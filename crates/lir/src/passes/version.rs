//! Adds a version of the innermost loop without masks, for vectors that lie inside all their arrays.
//!
//! It runs in rows whose fixed subscripts are all in bounds, and there within a *window*: the indices
//! at which each contiguous access is in bounds in all lanes. For `a[k - 1] + a[k]` with 80 levels and
//! 4 lanes, the window holds the starts 1 to 76. The masked version does the rest.
//!
//! Often the window's arrays hold the whole range, as they do with a halo. The masked version then
//! skips their bounds checks.

use indexmap::{IndexMap, IndexSet};
use itir::BinaryOp;

use super::loops::{Depths, chain, depth_of, exits, for_each_usual, insert, loop_at};
use super::{Context, alike, guard, transpose, unroll};
use crate::{
    Access, Expr, Form, Hint, Intrinsic, Memory, Nest, Proof, Role, Stmt, Subscript, Type, VarId,
    statements,
};

/// Whether a nest gets an unmasked version.
pub(super) fn applies(nest: &Nest, context: &Context<'_>) -> bool {
    nest.function.lane_bytes.is_some()
        && !transpose::has_tiles(&nest.function)
        && nest.operations <= context.machine.largest_versioned
}

pub(super) fn version(nest: &mut Nest, context: &Context<'_>) {
    let (true, Some(all), Some(depth)) =
        (applies(nest, context), nest.lanes.clone(), depth_of(&nest.function.body, Role::Lanes))
    else {
        return;
    };
    let function = &mut nest.function;
    let depths = Depths::of(function);
    let streams = function.stores().any(|store| matches!(store.form, Form::Streamed(_)));
    let loops = Vec::from_iter(chain(&function.body).take(depth).map(|it| it.index));
    let lanes = loop_at(&mut function.body, depth);
    let (index, range, mut masked) =
        (lanes.index, lanes.range.clone(), std::mem::take(&mut lanes.body));

    let mut unmasked = masked.clone();
    let Stmt::Let(active, mask) = &mut unmasked[0] else { unreachable!("the mask comes first") };
    *mask = Intrinsic::Splat.of([Expr::Const(true.into())]);
    let active = *active;
    let (rows, (windows, outer)) = (alike::assume(&mut unmasked, context), Default::default());
    let mut premises = Premises { context, depths, loops, active, rows, windows, outer };
    for_each_usual(&mut unmasked, &mut |access, is_store| match is_store {
        true => premises.store(access),
        false => premises.load(access),
    });

    let [fits, is_inside, is_covered, is_safe] = ["fits", "is_inside", "is_covered", "is_safe"]
        .map(|name| function.variable(name, Type::BOOL));
    if !nest.has_short_rows {
        for_each_usual(&mut masked, &mut |access, _| premises.check_unless(is_safe, access));
    }
    let (window, stop) =
        (function.variable("window", Type::Range), function.variable("stop", Type::Index));
    let narrowed = premises.windows.into_iter().map(|it| Expr::from(window).meet(it));
    let holds = |index| Intrinsic::Holds.of([window.into(), index]);
    let narrowed = narrowed.map(|range| Stmt::Assign(window.into(), range)).chain([
        Stmt::Let(is_covered, Intrinsic::All.of([all.start(), all.stop().plus(-1)].map(holds))),
        Stmt::Assign(window.into(), Intrinsic::VectorStarts.of([window.into()])),
    ]);
    let is_whole = range == all;
    insert(&mut function.body, 0, [Stmt::Declare(window, Some(all))].into_iter().chain(narrowed));
    for (row, ranges) in premises.outer {
        let (rows, mut ranges) = (function.variable("rows", Type::Range), ranges.into_iter());
        let first = Stmt::Declare(rows, ranges.next());
        let narrowed = ranges.map(|it| Stmt::Assign(rows.into(), Expr::from(rows).meet(it)));
        insert(&mut function.body, 0, [first].into_iter().chain(narrowed));
        premises.rows.insert(Intrinsic::Holds.of([rows.into(), row.into()]));
    }
    let (once, mut each_row): (Vec<_>, Vec<_>) =
        premises.rows.into_iter().partition(|test| test.variables().next().is_none());
    each_row.insert(0, fits.into());
    insert(&mut function.body, 0, [Stmt::Let(fits, Intrinsic::All.of(once))]);
    insert(
        &mut function.body,
        depth,
        [
            Stmt::Let(is_inside, Intrinsic::All.of(each_row)),
            Stmt::Let(is_safe, Intrinsic::All.of([is_inside.into(), is_covered.into()])),
        ],
    );

    let width = || Intrinsic::Width.of([]);
    let end = match Expr::from(window).stop() {
        end if is_whole => end,
        end => end.binary(BinaryOp::Minimum, range.stop()),
    };
    let fast = |vectors, end, aligned: Option<Expr>, body| {
        let tests = [is_inside.into(), Intrinsic::Holds.of([window.into(), index.into()])];
        let advance = vec![Stmt::Let(stop, end), Stmt::Advance { index, stop, vectors, body }];
        vec![Stmt::If(Intrinsic::All.of(tests.into_iter().chain(aligned)), Hint::Likely, advance)]
    };
    // A stream takes the vectors of a step as one line.
    let aligned = |vectors| {
        let line = Expr::Index(vectors).binary(BinaryOp::Multiplies, width());
        streams.then(|| {
            Expr::from(index).binary(BinaryOp::Fmod, line).binary(BinaryOp::Eq, Expr::Index(0))
        })
    };
    // Each step of a loop that all lanes take together, as over tracers, goes to other cache lines.
    let is_light = nest.operations * 4 <= context.machine.largest_versioned;
    let lines = if is_light && !streams && has_uniform_loop(&unmasked) { 2 } else { 1 };
    let mut step = |vectors: i64, aligned| {
        let body =
            unroll::side_by_side(function, index, &unmasked, vectors, !nest.updates_in_place);
        let others = Expr::Index(vectors - 1).binary(BinaryOp::Multiplies, width());
        fast(vectors, if vectors == 1 { end.clone() } else { end.clone() - others }, aligned, body)
    };
    let mut narrow = step(2 * lines, aligned(2));
    // With 128 bits a cache line takes four vectors. Pairs then do what is left of the row.
    if context.machine.vector_bits < 256 && context.machine.steers_cache && lines == 1 {
        narrow = [step(4, aligned(4)), narrow].concat();
    }
    let mut versions = vec![Stmt::ByWidth([step(lines, None), narrow])];
    let remains = Expr::from(index).binary(BinaryOp::Less, range.stop());
    versions.push(Stmt::when(remains, masked));
    loop_at(&mut function.body, depth).body = versions;
}

/// Whether there is a `Loop` that all lanes leave together.
fn has_uniform_loop(body: &[Stmt]) -> bool {
    let diverges = |(condition, _): (&Expr, _)| {
        condition.parts().any(|part| matches!(part, Expr::Call(Intrinsic::Any, _)))
    };
    statements(body).any(|stmt| matches!(stmt, Stmt::Loop(body) if !exits(body).any(diverges)))
}

/// What must hold for the unmasked version to run.
struct Premises<'a> {
    context: &'a Context<'a>,
    depths: Depths,
    /// The indices of the loops around the one over lanes.
    loops: Vec<VarId>,
    /// The mask of the lanes that are in the loop's range.
    active: VarId,
    /// Conditions on the row.
    rows: IndexSet<Expr>,
    /// Ranges that must hold the vector.
    windows: IndexSet<Expr>,
    /// Ranges that must hold the index of a loop around it.
    outer: IndexMap<VarId, IndexSet<Expr>>,
}

impl Premises<'_> {
    fn load(&mut self, access: &mut Access) {
        if access.form == Form::Scalar {
            return;
        }
        let keeps_mask = self.is_guarded_shift(access);
        let unit = self.context[access.array].unit_axis;
        let is_temporary = self.context[access.array].memory.argument().is_none();
        for (axis, subscript) in access.subscripts.iter_mut().enumerate() {
            let Some(index) = &subscript.index else { continue };
            let extent = Intrinsic::Extent(access.array, axis).of([]);
            if !subscript.varies {
                match index.split_offset() {
                    // A temporary may hold just a few rows, which only a branch reads.
                    _ if !subscript.proof.needs_test() || is_temporary => {}
                    (&Expr::Var(row), offset) if self.loops.contains(&row) => {
                        self.outer.entry(row).or_default().insert(extent.moved(-offset, -offset));
                        subscript.proof = Proof::Window(offset);
                    }
                    _ if self.depths.needed(index) <= self.loops.len() => {
                        self.rows.insert(Intrinsic::Holds.of([extent, index.clone()]));
                        subscript.proof = Proof::Tested;
                    }
                    _ => {}
                }
            } else if let Some((_, offset)) = index.as_iota().map(Expr::split_offset) {
                if !keeps_mask {
                    self.windows.insert(extent.moved(-offset, -offset));
                    subscript.proof = Proof::Window(offset);
                }
            } else if subscript.proof == Proof::Clamped {
                self.rows.insert(!Intrinsic::IsEmpty.of([extent]));
                subscript.proof = Proof::NotEmpty;
            }
        }
        let strided = access
            .indices_that(true)
            .filter(|(axis, it)| Some(*axis) != unit && it.as_iota().is_none());
        self.rows
            .extend(strided.map(|(axis, _)| Intrinsic::HasShortOffsets(access.array, axis).of([])));
        match &mut access.form {
            Form::Contiguous if !keeps_mask => access.mask = None,
            Form::Rows { is_short } | Form::Scattered { is_short } => *is_short = true,
            _ => {}
        }
        // A gather is faster in all lanes than in some.
        let is_safe = |it: &Subscript| match &it.proof {
            Proof::Inferred(guards) => guards.is_empty(),
            proof => !proof.needs_test(),
        };
        if access.subscripts.iter().all(is_safe) {
            access.mask = None;
        }
    }

    fn store(&mut self, access: &mut Access) {
        if access.subscripts.iter().any(|subscript| subscript.proof.needs_test()) {
            let mask = access.mask.clone().filter(|mask| *mask != self.active.into());
            self.load(access);
            access.mask = mask.or(access.mask.take());
        } else if matches!(access.form, Form::Contiguous | Form::Streamed(_)) {
            access.mask.take_if(|mask| *mask == self.active.into());
        }
    }

    /// Gives an access of the masked version its bounds checks, if the premises imply them. They are
    /// made only where `is_safe` fails.
    fn check_unless(&mut self, is_safe: VarId, access: &mut Access) {
        let mut assumed = access.clone();
        self.load(&mut assumed);
        let is_table = matches!(self.context[access.array].memory, Memory::Table(..));
        if is_table || assumed.subscripts.iter().any(|subscript| subscript.proof.needs_test()) {
            return;
        }
        let unchecked = access.mask.clone().unwrap_or(self.active.into());
        if let Some(checked) = guard::add_checks(access) {
            access.mask = Some(Expr::from(is_safe).select(unchecked, checked));
        }
    }

    /// Whether a load is shifted along the lanes, and in bounds where its branch is taken. Such a
    /// load, as of `K - 1` where `K > 0`, keeps its mask. Otherwise the first vector of each column
    /// would need the slower, masked version.
    fn is_guarded_shift(&self, access: &Access) -> bool {
        let is_shift = |(axis, index): (usize, &Expr)| {
            index.as_iota().is_some_and(|first| first.split_offset().1 != 0)
                && !access.subscripts[axis].proof.needs_test()
        };
        access.form == Form::Contiguous
            && access.mask != Some(self.active.into())
            && access.indices_that(true).all(is_shift)
    }
}
