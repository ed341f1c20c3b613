//! Scalar replacement of aggregates: if all data indices of an assigned variable are constants, each
//! component that is accessed becomes a variable of its own.
//!
//! `wind[0]` and `wind[1]` are then as independent as two fields. They can have different extents,
//! and stay in registers in a loop.

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use crate::flat::{Flat, Formula, FormulaId, Read, VariableId, assignments, formulas, rewrite};

pub(super) fn split(flat: &mut Flat) {
    if flat.shapes.is_empty() {
        return;
    }
    let targets = Vec::from_iter(assignments(&flat.steps).into_iter().map(|it| &it.target));
    let mut variables = FxHashSet::from_iter(targets.iter().map(|target| target.variable));
    let accesses = [flat.reads(formulas(&flat.steps)), targets].concat();
    for access in accesses.iter().filter(|access| constants(flat, access).is_none()) {
        variables.remove(&access.variable);
    }
    let accesses = accesses.into_iter().filter(|access| variables.contains(&access.variable));
    let keys = Vec::from_iter(accesses.filter_map(|it| Some((it.variable, constants(flat, it)?))));

    let mut components = IndexMap::new();
    for key in keys {
        components.entry(key).or_insert_with_key(|(whole, indices)| {
            let mut component = flat[*whole].clone();
            component.home.iter_mut().for_each(|home| home.element.clone_from(indices));
            flat.variables.push(component);
            VariableId::new(flat.variables.len() - 1)
        });
    }
    let split = |flat: &Flat, read: &Read| {
        let variable = *components.get(&(read.variable, constants(flat, read)?))?;
        Some(Read { variable, element: Vec::new(), ..*read })
    };
    let mut new: Vec<FormulaId> = Vec::new();
    for id in (0..flat.formulas.len()).map(FormulaId::new) {
        let formula = match flat[id].clone().map(|operand| new[operand.index()]) {
            Formula::Read(read) => Formula::Read(split(flat, &read).unwrap_or(read)),
            other => other,
        };
        new.push(flat.formula(formula));
    }
    let mut steps = std::mem::take(&mut flat.steps);
    rewrite(&mut steps, &|old| new[old.index()], &mut |assign| {
        assign.target = split(flat, &assign.target).unwrap_or(assign.target.clone());
    });
    flat.steps = steps;
}

/// The data indices of an access, if it has some and all are constants.
fn constants(flat: &Flat, access: &Read) -> Option<Vec<u32>> {
    let constant = |&index: &FormulaId| match flat[index] {
        Formula::Const(value) => u32::try_from(value.as_integer()?).ok(),
        _ => None,
    };
    access.element.iter().map(constant).collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())
}
