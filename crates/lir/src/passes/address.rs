//! Turns subscripts into address arithmetic, so that it can be hoisted and shared.
//!
//! Only the subscripts that a gather, a scatter or a stream needs for each lane remain.

use super::Context;
use super::loops::Depths;
use crate::{Form, Nest, Target};

pub(super) fn address(nest: &mut Nest, context: &Context<'_>) {
    let depths = Depths::of(&nest.function);
    for stmt in &mut nest.function.body {
        stmt.for_each_access(|access| {
            let array = &context[access.array];
            let mut folded = depths.sorted(access.indices_that(false));
            if let (Form::Contiguous | Form::Rows { .. }, Some(unit)) =
                (access.form, array.unit_axis)
            {
                let lanes = access.subscripts[unit].index.as_ref();
                folded.extend(lanes.and_then(|lanes| Some((unit, lanes.as_iota()?))));
            }
            let axes = Vec::from_iter(folded.iter().map(|(axis, _)| *axis));
            access.base = access.address(array, folded);
            axes.into_iter().for_each(|axis| access.subscripts[axis].index = None);

            // Another argument may be the same memory under another name.
            let may_change = context.written.contains(&access.array)
                || array.memory.argument().is_some() && !context.disjoint;
            if context.target == Target::Cuda && !may_change {
                access.form = Form::Constant;
            }
        });
    }
}
