//! Adds a bounds check to each access that nothing has proven to be in bounds.
//!
//! The check joins its mask, so outside its array a field gives 0, a table gives -1, and a store
//! does nothing.

use itir::{BinaryOp, Scalar};

use super::Context;
use crate::{Access, Expr, Form, Intrinsic, Memory, Nest, Proof, Stmt};

pub(super) fn guard(nest: &mut Nest, context: &Context<'_>) {
    for stmt in &mut nest.function.body {
        stmt.rewrite(&mut |expr| {
            let Expr::Load(access) = expr else { return };
            let Some(mask) = add_checks(access) else { return };
            if let Memory::Table(..) = context[access.array].memory {
                let missing = Expr::Const(Scalar::from_bits(access.element, u64::MAX));
                let missing = if access.form == Form::Scalar {
                    missing
                } else {
                    Intrinsic::Splat.of([missing])
                };
                expr.wrap(|load| mask.select(load, missing));
            }
        });
        stmt.walk(&mut |stmt| {
            if let Stmt::Store(access, _) = stmt {
                add_checks(access);
            }
        });
    }
}

/// Returns the new mask, if a check was needed.
pub(super) fn add_checks(access: &mut Access) -> Option<Expr> {
    let (mut conditions, mut masks) = (Vec::new(), Vec::new());
    for (axis, subscript) in access.subscripts.iter_mut().enumerate() {
        let Some(index) = subscript.index.as_ref().filter(|_| subscript.proof.needs_test()) else {
            continue;
        };
        let extent = Intrinsic::Extent(access.array, axis).of([]);
        if subscript.proof == Proof::Clamped {
            conditions.push(!Intrinsic::IsEmpty.of([extent]));
            subscript.proof = Proof::NotEmpty;
            continue;
        } else if subscript.varies {
            masks.push(Intrinsic::Inside.of([extent, index.clone()]));
        } else {
            conditions.push(Intrinsic::Holds.of([extent, index.clone()]));
        }
        subscript.proof = Proof::Tested;
    }
    if !conditions.is_empty() {
        let all = Intrinsic::All.of(conditions);
        masks.insert(0, if access.form == Form::Scalar { all } else { Intrinsic::Splat.of([all]) });
    }
    let and = |a: Expr, b| a.binary(BinaryOp::And, b);
    let checks = masks.into_iter().reduce(and)?;
    access.mask = access.mask.take().into_iter().chain([checks]).reduce(and);
    access.mask.clone()
}
