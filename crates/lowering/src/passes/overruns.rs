//! Finds accesses that lie outside a declared temporary whatever the arguments are.

use itir::Diagnostic;

use crate::extents::{Access, Demands, Region, Route};
use crate::live::Live;
use crate::program::{ArrayId, Field, Home, Inlined, Statement};

/// The error that every call would end with, if there is one.
///
/// It misses an access under a condition or in a loop, and one whose distance from the temporary's
/// bounds is not a constant. The call itself refuses those.
pub(super) fn first(mut program: Inlined) -> Option<Diagnostic> {
    program.fields.iter().find(|field| matches!(field.home, Home::Declared(_)))?;
    std::mem::take(&mut program.body).iter().find_map(|statement| {
        let Statement::Assign(stores) = statement else { return None };
        // With bounds that depend on arguments, some call has an empty domain and succeeds.
        let is_fixed = |range: &_| program.graph.width(*range).is_some();
        let span = stores.iter().find(|store| store.domain.iter().all(is_fixed))?.span;
        let live = Live::of(&program.graph, stores);
        let demands = Demands::of(&mut program, stores, &live);
        let message = demands.arrays.iter().find_map(|(&(array, access), demand)| {
            let ArrayId::Field(field) = array else { return None };
            let mut regions = demand.regions().iter();
            regions.find_map(|region| overrun(&program, &program[field], access, region))
        })?;
        Some(Diagnostic::new("E0403", message).with_label(span, "this fails in every call"))
    })
}

/// What is wrong with an access, if it always happens and goes past an end of a temporary.
fn overrun(program: &Inlined, field: &Field, access: Access, region: &Region) -> Option<String> {
    let (Home::Declared(declared), graph) = (&field.home, &program.graph) else { return None };
    if !region.certain || !graph.is(region.live, true) {
        return None;
    }
    declared.iter().find_map(|held| {
        let wanted = region.extent(held.dim).filter(|it| it.route == Route::Direct)?.range;
        let ends = [
            (graph.difference(held.start, wanted.start), "before its start"),
            (graph.difference(wanted.stop, held.stop), "past its end"),
        ];
        let (by, side) =
            ends.into_iter().find_map(|(by, side)| Some((by.filter(|by| *by > 0)?, side)))?;
        let verb = if access == Access::Write { "written" } else { "read" };
        let (name, dim) = (&field.name, &program[held.dim].name);
        Some(format!("the temporary `{name}` is {verb} up to {by} {side} along {dim}"))
    })
}
