//! Names that stand for an axis or an offset without a suffix.
//!
//! GT4Py 1.2 prints local axes so, and 1.0 every axis. The parser rewrites these references, and
//! the printer quotes those that are meant as references.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Annotation, Builtin, Expr, ExprId, Module, Name, OffsetMeaning, Resolution};

/// What each reference to an unknown name means instead, where that is clear.
pub(super) fn meanings(module: &Module, resolution: &Resolution) -> FxHashMap<ExprId, Expr> {
    let unknown = |id: ExprId| match &module[id] {
        Expr::Ref(name) if resolution.binding(id).is_none() => Some((id, name)),
        _ => None,
    };
    let call = |id: ExprId| resolution.builtin_call(module, id);
    let dimensions = dimensions(module);
    let mut meanings = FxHashMap::default();

    // Operands come before their users, so what a call implies overrides what a name does.
    for id in module.expr_ids() {
        match unknown(id) {
            Some((_, name)) if module.grid.offset(name).is_some() => {
                meanings.insert(id, Expr::Offset(name.clone()));
            }
            Some((_, name)) if dimensions.contains(name) => {
                meanings.insert(id, Expr::Axis(name.clone()));
            }
            _ => {}
        }
        let (operands, must_be_declared, meaning): (_, _, fn(Name) -> Expr) = match call(id) {
            Some((Builtin::NamedRange | Builtin::Index, [axis, ..]))
            | Some((Builtin::GetDomainRange, [_, axis])) => {
                (std::slice::from_ref(axis), false, Expr::Axis)
            }
            Some((Builtin::Broadcast, [_, axes])) => match call(*axes) {
                Some((Builtin::MakeTuple, axes)) => (axes, false, Expr::Axis),
                _ => continue,
            },
            Some((Builtin::Binary(op), operands)) if op.is_predicate() => {
                (operands, true, Expr::Axis)
            }
            Some((Builtin::Shift, operands)) => (operands, true, Expr::Offset),
            _ => continue,
        };
        for (id, name) in operands.iter().copied().filter_map(unknown) {
            if !must_be_declared || dimensions.contains(name) {
                meanings.insert(id, meaning(name.clone()));
            }
        }
    }
    meanings
}

/// The dimensions that a module's declarations, types or axes name.
fn dimensions(module: &Module) -> FxHashSet<&Name> {
    let mut names: FxHashSet<&Name> = module.grid.dimensions().map(|(name, _)| name).collect();
    for (_, meaning) in module.grid.offsets() {
        match meaning {
            OffsetMeaning::Connectivity(c) => names.extend([&c.source, &c.target, &c.local]),
            OffsetMeaning::Along(dimension) => names.extend([dimension]),
        }
    }
    names.extend(module.expr_ids().filter_map(|id| match &module[id] {
        Expr::Axis(name) => Some(name),
        _ => None,
    }));
    let temporaries = module.programs.iter().flat_map(|program| &program.temporaries);
    let declared = module.symbol_ids().filter_map(|id| module[id].annotation.as_ref());
    names.extend(declared.chain(temporaries.map(|t| &t.element)).flat_map(Annotation::dimensions));
    names
}
