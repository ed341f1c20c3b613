//! Writes outputs past the cache, if the kernel does not read them.
//!
//! An ordinary store first fetches the line that it overwrites. Whether an array is large enough, and
//! aligned, is only known in the call, so the stream decides that when it starts.

use indexmap::IndexMap;

use super::loops::insert;
use super::{Context, version};
use crate::{Expr, Form, Kind, Nest, Stmt, Type};

pub(super) fn stream(nest: &mut Nest, context: &Context<'_>) {
    // The masked version alone is too slow for memory to be its limit.
    let Some(lanes) = nest.lanes.clone().filter(|_| version::applies(nest, context)) else {
        return;
    };
    let function = &mut nest.function;
    if function.stores().filter(|it| !context.read.contains(&it.array)).count()
        > context.machine.most_streams
    {
        return;
    }
    let (mut body, mut streams) = (std::mem::take(&mut function.body), IndexMap::new());
    for stmt in &mut body {
        stmt.walk(&mut |stmt| {
            let Stmt::Store(access, _) = stmt else { return };
            if access.form != Form::Contiguous || context.read.contains(&access.array) {
                return;
            }
            let row = Vec::<Expr>::from_iter(access.indices().map(|(_, index)| index.clone()));
            let stream = streams.entry((access.array, row)).or_insert_with(|| {
                let stream =
                    function.variable(&context[access.array].name, Type::Vector(access.element));
                function.variables[stream.index()].kind = Kind::Stream(access.array);
                stream
            });
            access.form = Form::Streamed(*stream);
        });
    }
    insert(
        &mut body,
        0,
        streams.values().map(|&stream| Stmt::Declare(stream, Some(lanes.clone()))),
    );
    function.body = body;
}
