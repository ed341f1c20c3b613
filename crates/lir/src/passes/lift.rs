//! Lifts a `while` that all points take together, as over tracers, out of the loops over points.
//!
//! ```text
//! for j { for i { var m = 0; loop { if m == n break; q[i, j, m] = …; m += 1 }; rest } }
//!
//! var m = 0; for step { if m == n break; own = m; m += 1; for j { for i { q[i, j, own] = … } } }
//! var m = 0; loop { if m == n break; m += 1 }; for j { for i { rest } }
//! ```
//!
//! Each step then streams one component. Otherwise each point would touch a cache line of every
//! component, and those lie whole fields apart, often in the same set of the cache.

use itir::BinaryOp;
use rustc_hash::FxHashSet;

use super::loops::{chain, inner, insert, loop_at};
use crate::{
    Access, Array, Block, Expr, For, Function, Intrinsic, Nest, Program, Role, Stmt, Target, Type,
    VarId, statements,
};

type Variables = FxHashSet<VarId>;

/// More steps than the limit of any `while`.
const ENDLESS: i64 = 1 << 40;
/// How many statements a step may repeat of what each point has computed before the `while`, beyond
/// as many as it has itself.
const REPEATED: usize = 4;

pub(super) fn lift(program: &mut Program) {
    if program.target != Target::Cpu || !program.disjoint {
        return;
    }
    for kernel in &mut program.kernels {
        for mut nest in std::mem::take(&mut kernel.nests) {
            while let Some([steps, rest]) = split(&nest.function, &program.arrays) {
                kernel.nests.push(Nest { function: steps, ..nest.clone() });
                nest.function = rest;
            }
            kernel.nests.push(nest);
        }
    }
}

/// The function's first `while` that stores, and what follows that.
fn split(function: &Function, arrays: &[Array]) -> Option<[Function; 2]> {
    let loops = Vec::from_iter(chain(&function.body));
    let (point, depth) = (&loops.last().filter(|it| it.role == Role::Lanes)?.body, loops.len() - 1);
    let position = point.iter().position(has_effect)?;
    let ([before @ .., Stmt::Loop(step)], after) = point.split_at(position + 1) else {
        return None;
    };
    if loops.iter().any(|it| it.role == Role::Scan) || !has_own_elements(function, &loops) {
        return None;
    }

    let varying = varying(&loops, before.iter().chain(step));
    let is_own = |stmt: &Stmt| belongs_to_a_point(stmt, &varying);
    let parts = |block: &[Stmt]| -> (Block, Block) { block.iter().cloned().partition(is_own) };
    let ((own_before, shared_before), (own_step, shared_step)) = (parts(before), parts(step));
    let repeated = needed(&own_before, &own_step);
    let in_rows = loops[..depth]
        .iter()
        .flat_map(|it| it.body.iter().filter(|it| !matches!(it, Stmt::For(_))));
    let earlier = Vec::from_iter(in_rows.chain(before).cloned());
    let written = FxHashSet::from_iter(stores(step).map(|store| store.array));
    if loads(&earlier).any(|load| written.contains(&load.array))
        || !can_reorder(before, step, &is_own)
        || !pays(&repeated, &own_step, &shared_step, arrays)
    {
        return None;
    }

    let with_point = |body: Block| {
        let mut function = function.clone();
        loop_at(&mut function.body, depth).body = body;
        insert(&mut function.body, 0, shared_before.clone());
        function
    };
    let mut steps = with_point([repeated, own_step].concat());
    let (index, (outermost, _)) = (steps.variable("step", Type::Index), inner(&steps.body)?);
    let body = [&shared_step[..], &[steps.body.remove(outermost)]].concat();
    let range = Intrinsic::Range.of([0, ENDLESS].map(Expr::Index));
    steps.body.insert(outermost, For::new(index, range, body).into());

    let mut rest = with_point([&needed(&own_before, after)[..], after].concat());
    insert(&mut rest.body, 0, [Stmt::Loop(shared_step)]);
    Some([steps, rest])
}

/// Whether each point reads and writes only its own elements of the arrays that any point writes.
fn has_own_elements(function: &Function, loops: &[&For]) -> bool {
    let axes = |access: &Access| -> Option<Vec<usize>> {
        let axis = |it: &&For| access.indices().find(|(_, index)| **index == it.index.into());
        loops.iter().map(|it| Some(axis(it)?.0)).collect()
    };
    function.stores().all(|store| {
        let mut all =
            function.loads().chain(function.stores()).filter(|it| it.array == store.array);
        axes(store).is_some() && all.all(|access| axes(access) == axes(store))
    })
}

/// The variables that may differ from point to point.
fn varying<'a>(loops: &[&For], point: impl Iterator<Item = &'a Stmt> + Clone) -> Variables {
    let in_rows = loops[..loops.len() - 1].iter().flat_map(|it| &it.body).filter_map(Stmt::defines);
    let mut varying = Variables::from_iter(in_rows.chain(loops.iter().map(|it| it.index)));
    loop {
        let known = varying.len();
        for stmt in point.clone() {
            if belongs_to_a_point(stmt, &varying) {
                varying.extend(assigned(stmt).chain(stmt.defines()));
            }
        }
        if varying.len() == known {
            return varying;
        }
    }
}

fn belongs_to_a_point(stmt: &Stmt, varying: &Variables) -> bool {
    has_effect(stmt)
        || loads(std::slice::from_ref(stmt)).next().is_some()
        || mentioned(stmt).chain(stmt.defines()).any(|it| varying.contains(&it))
}

/// Whether the points' own statements can wait until the shared ones of their step have all run. They
/// must keep no state from step to step, and read the shared state only through copies.
fn can_reorder(before: &[Stmt], step: &[Stmt], is_own: &dyn Fn(&Stmt) -> bool) -> bool {
    let local = Variables::from_iter(statements(step).filter_map(Stmt::defines));
    let state =
        Variables::from_iter(step.iter().flat_map(assigned).filter(|it| !local.contains(it)));
    let (mut assigned_later, mut leaves_later) = (state, false);
    before.iter().chain(step).rev().all(|stmt| {
        let leaves = within(stmt).any(|it| matches!(it, Stmt::Break | Stmt::Return));
        if !is_own(stmt) {
            assigned_later.extend(assigned(stmt));
            leaves_later |= leaves;
            return true;
        }
        !(leaves
            || leaves_later && has_effect(stmt)
            || mentioned(stmt).any(|it| assigned_later.contains(&it)))
    })
}

/// Whether the steps go to rows of their own, and repeat little.
fn pays(repeated: &[Stmt], own: &[Stmt], shared: &[Stmt], arrays: &[Array]) -> bool {
    let counters = Variables::from_iter(shared.iter().filter_map(Stmt::defines));
    let counts = |index: &Expr| index.variables().any(|it| counters.contains(&it));
    let are_contiguous = Vec::from_iter(loads(own).chain(stores(own)).flat_map(|access| {
        let axes = access.indices().filter(|(_, index)| counts(index));
        axes.map(|(axis, _)| arrays[access.array.index()].unit_axis == Some(axis))
    }));
    let is_costly = |part: &Expr| {
        matches!(part, Expr::Call(Intrinsic::Maths(_), _) | Expr::Binary(BinaryOp::Power, _))
    };
    !are_contiguous.is_empty()
        && !are_contiguous.contains(&true)
        && statements(repeated).count() <= statements(own).count() + REPEATED
        && !parts(repeated).any(is_costly)
}

/// The statements of a block that later ones depend on.
fn needed(block: &[Stmt], later: &[Stmt]) -> Block {
    let mut read = Variables::from_iter(later.iter().flat_map(mentioned));
    let mut kept = Block::new();
    for stmt in block.iter().rev() {
        if assigned(stmt).chain(stmt.defines()).any(|it| read.contains(&it)) {
            read.extend(mentioned(stmt));
            kept.push(stmt.clone());
        }
    }
    kept.reverse();
    kept
}

fn within(stmt: &Stmt) -> impl Iterator<Item = &Stmt> {
    statements(std::slice::from_ref(stmt))
}

fn has_effect(stmt: &Stmt) -> bool {
    within(stmt).any(|it| matches!(it, Stmt::Store(..) | Stmt::Do(..)))
}

/// The variables that a statement reads or assigns.
fn mentioned(stmt: &Stmt) -> impl Iterator<Item = VarId> {
    within(stmt).flat_map(Stmt::exprs).flat_map(Expr::variables)
}

fn assigned(stmt: &Stmt) -> impl Iterator<Item = VarId> {
    within(stmt).filter_map(|it| match it {
        Stmt::Assign(target, _) | Stmt::Overwrite(target, _) => target.variables().next(),
        _ => None,
    })
}

fn parts(block: &[Stmt]) -> impl Iterator<Item = &Expr> {
    statements(block).flat_map(Stmt::exprs).flat_map(Expr::parts)
}

fn loads(block: &[Stmt]) -> impl Iterator<Item = &Access> {
    parts(block).filter_map(Expr::as_load)
}

fn stores(block: &[Stmt]) -> impl Iterator<Item = &Access> {
    statements(block)
        .filter_map(|it| if let Stmt::Store(access, _) = it { Some(&**access) } else { None })
}
