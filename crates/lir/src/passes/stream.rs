//! Writes outputs past the cache, if the kernel does not read them.
//!
//! An ordinary store first fetches the line that it overwrites. Whether an array is large enough, and
//! aligned, is only known in the call, so the stream decides that when it starts.

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::loops::{chain, insert};
use super::{Context, version};
use crate::{
    Access, ArrayId, Expr, Form, Function, Intrinsic, Kind, Nest, Proof, Role, Stmt, Type,
    statements,
};

pub(super) fn stream(nest: &mut Nest, context: &Context<'_>) {
    // The masked version alone is too slow for memory to be its limit.
    let Some(lanes) = nest.lanes.clone().filter(|_| version::applies(nest, context)) else {
        return;
    };
    let function = &mut nest.function;
    let replaced =
        if nest.updates_in_place { replaced(function, context) } else { Default::default() };
    let is_wanted =
        |store: &Access| !context.read.contains(&store.array) || replaced.contains(&store.array);
    if function.stores().filter(|it| is_wanted(it)).count() > context.machine.most_streams {
        return;
    }
    let (mut body, mut streams) = (std::mem::take(&mut function.body), IndexMap::new());
    for stmt in &mut body {
        stmt.walk(&mut |stmt| {
            let Stmt::Store(access, _) = stmt else { return };
            if access.form != Form::Contiguous || !is_wanted(access) {
                return;
            }
            // A stream ignores masks within its range, so the bounds checks move to that and to a branch.
            let (mut range, mut tests) = (lanes.clone(), Vec::new());
            for (axis, subscript) in access.subscripts.iter_mut().enumerate() {
                let extent = Intrinsic::Extent(access.array, axis).of([]);
                match subscript.index.clone().filter(|_| subscript.proof.needs_test()) {
                    Some(_) if subscript.varies => range = range.meet(extent),
                    Some(index) => {
                        tests.push(Intrinsic::Holds.of([extent, index]));
                        subscript.proof = Proof::Tested;
                    }
                    None => {}
                }
            }
            let row = Vec::<Expr>::from_iter(access.indices().map(|(_, index)| index.clone()));
            let (stream, _) = streams.entry((access.array, row)).or_insert_with(|| {
                let stream =
                    function.variable(&context[access.array].name, Type::Vector(access.element));
                function.variables[stream.index()].kind = Kind::Stream(access.array);
                (stream, range)
            });
            access.form = Form::Streamed(*stream);
            if !tests.is_empty() {
                *stmt = Stmt::when(Intrinsic::All.of(tests), [stmt.clone()]);
            }
        });
    }
    let streams = streams.into_values().map(|(stream, range)| Stmt::Declare(stream, Some(range)));
    insert(&mut body, 0, streams);
    function.body = body;
}

/// The arguments that a nest updates in place without reading them, one whole row at a time.
fn replaced(function: &Function, context: &Context<'_>) -> FxHashSet<ArrayId> {
    let lanes = chain(&function.body)
        .take_while(|it| it.role != Role::Scan)
        .find(|it| it.role == Role::Lanes);
    let Some((lanes, &Stmt::Let(active, _))) = lanes.map(|it| (it, &it.body[0])) else {
        return FxHashSet::default();
    };
    if statements(&lanes.body).any(|stmt| matches!(stmt, Stmt::Loop(_))) {
        return FxHashSet::default();
    }
    let fills_row = |store: &Access| {
        store.form == Form::Contiguous
            && store.mask == Some(active.into())
            && store
                .indices_that(true)
                .all(|(_, index)| index.as_iota() == Some(&lanes.index.into()))
    };
    let is_replaced = |array: &ArrayId| {
        let mut stores = function.stores().filter(|it| it.array == *array);
        context[*array].memory.argument().is_some()
            && function.loads().all(|load| load.array != *array)
            && stores.next().is_some_and(fills_row)
            && stores.next().is_none()
    };
    function.stores().map(|store| store.array).filter(is_replaced).collect()
}
