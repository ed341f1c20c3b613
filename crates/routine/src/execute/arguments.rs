//! Decides when the arguments are stored.
//!
//! The later an argument is stored, the more statements can be fused, so an assignment to one stays
//! *pending*. It is stored early only if a step accesses another argument that overlaps it, or
//! before a [patch](super::patches) of it. Each such store starts a new [`Version`] of the arrays
//! that it may change. Two arguments that overlap are never both pending.

use std::slice;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::boxes::{Written, note_written};
use super::patches::Patches;
use super::{Executor, Mode, Outcome};
use crate::extent::{Extent, Size, domain};
use crate::fields::{FieldId, Memory, Version};
use crate::flat::{Flat, Step, Sweep, VariableId, assignments, formulas};
use crate::program::{Ranges, Statement, Store};

/// The most elements of one variable that get a store each. Each is computed through the
/// assignments of all the others.
const ELEMENTS: usize = 8;

/// Indices of arguments.
pub(super) type ArgumentSet = IndexSet<usize>;

pub(super) struct Arguments {
    /// For each argument, the variables that it holds.
    variables: Vec<Vec<VariableId>>,
    /// For each argument, the number of its current version.
    versions: Vec<u32>,
    pending: Written,
    /// For each variable with data dimensions, the indices that have been assigned since it was
    /// stored. It is `None` if they are not a few scalars.
    elements: FxHashMap<VariableId, Option<IndexSet<Vec<FieldId>>>>,
    pub(super) patches: Patches,
}

impl Arguments {
    pub(super) fn new(flat: &Flat) -> Arguments {
        let mut variables = vec![Vec::new(); flat.arguments.len()];
        for variable in (0..flat.variables.len()).map(VariableId::new) {
            flat.argument(variable).into_iter().for_each(|index| variables[index].push(variable));
        }
        let (versions, pending) = (vec![0; variables.len()], Written::new());
        Arguments {
            variables,
            versions,
            pending,
            elements: FxHashMap::default(),
            patches: Patches::find(flat),
        }
    }

    pub(super) fn version(&self, argument: usize) -> Version {
        Version { argument, number: self.versions[argument] }
    }
}

impl Executor<'_> {
    /// Runs the steps of the routine, and stores its arguments.
    pub(super) fn routine(&mut self) -> Outcome {
        let flat = self.flat;
        for (index, step) in flat.steps.iter().enumerate() {
            if !flat.aliases.is_empty() {
                let accessed = accessed(flat, [step]);
                self.store_pending(|own| {
                    accessed.iter().any(|&other| flat.aliases.overlap(own, other))
                });
            }
            if let Step::Assign(assign) = step
                && self.patch(assign, index)
            {
                continue;
            }
            self.steps([step])?;
            let mut written = std::mem::take(&mut self.arguments.pending);
            note_written(flat, [(domain(Size::Any), slice::from_ref(step))], &mut written);
            // A loop may have stored a variable in place, which leaves nothing pending for it.
            written.retain(|&variable, _| {
                flat[variable].home.is_some()
                    && self.stored(variable) != self.values[variable.index()]
            });
            self.arguments.pending = written;
        }
        self.store_pending(|_| true);
        Ok(())
    }

    /// Stores the pending values of the wanted arguments, in one statement. Each store covers only
    /// the levels that were assigned, since the array need not have any others.
    pub(super) fn store_pending(&mut self, wanted: impl Fn(usize) -> bool) {
        let (flat, mut stores, mut changed) = (self.flat, Vec::new(), ArgumentSet::new());
        for (variable, boxes) in std::mem::take(&mut self.arguments.pending) {
            let Some(argument) = flat.argument(variable).filter(|&argument| wanted(argument))
            else {
                self.arguments.pending.insert(variable, boxes);
                continue;
            };
            let (ranges, value) =
                (self.hull(variable, flat[variable].axes, &boxes), self.values[variable.index()]);
            stores.extend(self.store_to_argument(variable, ranges, Extent::around(&boxes), value));
            changed.insert(argument);
        }
        self.overwrite(stores, &changed);
    }

    /// Adds a statement with these stores, and starts new versions of the `changed` arguments and
    /// of those that overlap them. Nothing may be pending for any of these.
    pub(super) fn overwrite(&mut self, stores: Vec<Store>, changed: &ArgumentSet) {
        let (flat, mut old) = (self.flat, Vec::new());
        for argument in 0..flat.arguments.len() {
            if changed.iter().any(|&one| one == argument || flat.aliases.overlap(one, argument)) {
                old.push(self.arguments.version(argument));
                self.arguments.versions[argument] += 1;
                for variable in self.arguments.variables[argument].clone() {
                    self.values[variable.index()] = self.stored(variable);
                    self.arguments.elements.remove(&variable);
                }
            }
        }
        if !old.is_empty() {
            self.body.push(Statement::Overwrite(stores, old));
        }
    }

    /// Notes the data indices of an assignment; `None` stands for any.
    pub(super) fn note_element(&mut self, variable: VariableId, indices: Option<&[FieldId]>) {
        let is_known = matches!(self.mode, Mode::Parallel) && self.loops.is_empty();
        let indices =
            indices.filter(|all| is_known && all.iter().all(|&it| self.fields.is_scalar(it)));
        let known = self.arguments.elements.entry(variable).or_insert(Some(IndexSet::new()));
        *known = known.take().zip(indices).and_then(|(mut known, indices)| {
            known.insert(indices.into());
            (known.len() <= ELEMENTS).then_some(known)
        });
    }

    /// The stores of a variable's value, one for each element that has been assigned if there are
    /// few.
    pub(super) fn store_to_argument(
        &mut self,
        variable: VariableId,
        ranges: Ranges,
        extent: Extent,
        value: FieldId,
    ) -> Vec<Store> {
        let home = self.flat[variable].home.as_ref().expect("an argument holds it");
        let target = Memory::Argument(self.arguments.version(home.argument));
        let (fields, shape) = (&mut self.fields, &self.flat.arguments[home.argument].shape);
        let store =
            |elements, value| Store { target, elements, ranges: ranges.clone(), extent, value };
        let component =
            Vec::from_iter(home.element.iter().map(|&it| fields.constant(i64::from(it))));
        let assigned = match self.arguments.elements.get(&variable) {
            _ if !component.is_empty() => IndexSet::from([component]),
            Some(Some(assigned)) => assigned.clone(),
            _ => return vec![store(fields.data_sides(shape), value)],
        };
        let one = |indices: Vec<FieldId>| {
            let sides = fields.component_sides(&indices, shape);
            let at = sides.iter().filter(|_| home.element.is_empty()).map(|side| (side.0, side.1));
            let value = fields.jump(value, at.collect(), Extent::EVERYWHERE);
            store(sides, value)
        };
        assigned.into_iter().map(one).collect()
    }

    /// The arguments that a sweep must store after each assignment.
    pub(super) fn swept_in_place(&self, sweep: &Sweep) -> ArgumentSet {
        let chained = assignments(sweep.steps())
            .into_iter()
            .filter(|assign| self.arguments.patches.is_chained(self.flat, assign))
            .filter_map(|assign| self.flat.argument(assign.target.variable));
        conflicts(self.flat, sweep.steps()).into_iter().chain(chained).collect()
    }
}

/// The arguments that some steps assign, and that overlap another which they access.
pub(super) fn conflicts<'s>(flat: &Flat, steps: impl IntoIterator<Item = &'s Step>) -> ArgumentSet {
    if flat.aliases.is_empty() {
        return ArgumentSet::new();
    }
    let steps = Vec::from_iter(steps);
    let accessed = accessed(flat, steps.iter().copied());
    let targets =
        assignments(steps).into_iter().filter_map(|one| flat.argument(one.target.variable));
    targets.filter(|&own| accessed.iter().any(|&other| flat.aliases.overlap(own, other))).collect()
}

/// The arguments that some steps read or assign.
fn accessed<'s>(flat: &Flat, steps: impl IntoIterator<Item = &'s Step>) -> ArgumentSet {
    let steps = Vec::from_iter(steps);
    let reads = flat.reads(formulas(steps.iter().copied()));
    let targets = assignments(steps).into_iter().map(|assign| &assign.target);
    reads.into_iter().chain(targets).filter_map(|read| flat.argument(read.variable)).collect()
}
