//! Assignments to edges and corners of an argument, as small statements of their own.
//!
//! A *patch* is an assignment to an argument in regions whose width along `I` or `J` does not grow
//! with the domain. If it stays pending, it becomes a branch in one store that covers all assigned
//! points, which costs nothing if the whole field is assigned anyway. In two cases it gets a store
//! of its own, over only its own points:
//!
//! - Nothing but patches is assigned to its argument, or after it to any other.
//! - Its argument is *chained*: patches read each other at offsets, as when the corners of a halo
//!   are filled in place. Each would double the points at which those before it are computed.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Executor;
use crate::extent::{Extent, Size, domain};
use crate::flat::{Assign, Flat, Formula, Guard, Step, VariableId, assignments};
use crate::{Axes, Axis};

/// The longest chain of patches, each reading the one before at an offset, that stays pending.
const CHAIN: u32 = 2;
/// The largest value, in nodes, of a patch that is not chained. Each patch computes its own copy of
/// the value.
const PARTS: u32 = 200;
/// The most boxes in a patch, each of which gets a store.
const BOXES: usize = 16;

pub(super) struct Patches {
    chained: FxHashSet<VariableId>,
    /// The variables that are assigned other than by patches outside loops.
    whole: FxHashSet<VariableId>,
    /// The index of the step after the last such assignment to an argument.
    tail: usize,
}

/// The lengths of the longest chains of patches that a variable's value depends on, at its own
/// point and at other points.
#[derive(Clone, Copy, Default)]
struct Chains {
    here: u32,
    beside: u32,
}

impl Patches {
    pub(super) fn find(flat: &Flat) -> Patches {
        let mut patches =
            Patches { chained: Default::default(), whole: Default::default(), tail: 0 };
        let mut chains = FxHashMap::<VariableId, Chains>::default();
        for (index, step) in flat.steps.iter().enumerate() {
            for assign in assignments([step]) {
                let (target, is_patch) = (assign.target.variable, boxes(flat, assign).is_some());
                if flat[target].home.is_some() && !(is_patch && matches!(step, Step::Assign(_))) {
                    patches.whole.insert(target);
                    patches.tail = index + 1;
                }
                if !is_patch && chains.is_empty() {
                    continue;
                }
                let (mut here, mut beside) = (0, 0);
                for read in flat.reads(assign.formulas()) {
                    let known = chains.get(&read.variable).copied().unwrap_or_default();
                    let is_shifted = read.offset[..2] != [0, 0];
                    here = here.max(if is_shifted { 0 } else { known.here });
                    beside = beside.max(known.beside).max(if is_shifted { known.here } else { 0 });
                }
                if is_patch {
                    here = here.max(beside + 1);
                    patches.chained.extend((beside >= CHAIN).then_some(target));
                }
                let own = chains.entry(target).or_default();
                *own = Chains { here: own.here.max(here), beside: own.beside.max(beside) };
            }
        }
        patches
    }

    /// Whether an assignment is a patch of a chained variable.
    pub(super) fn is_chained(&self, flat: &Flat, assign: &Assign) -> bool {
        self.chained.contains(&assign.target.variable) && boxes(flat, assign).is_some()
    }
}

/// The boxes that a patch assigns; `None` if the assignment is no patch.
fn boxes(flat: &Flat, assign: &Assign) -> Option<Vec<Extent>> {
    flat.argument(assign.target.variable)?;
    let mut boxes = vec![domain(Size::Any)];
    for region in flat.regions(&assign.guards) {
        boxes = boxes.into_iter().flat_map(|extent| extent.parts(region, Size::Any)).collect();
        if boxes.len() > BOXES {
            return None;
        }
    }
    let is_thin = |extent: &Extent| Axes::IJ.iter().any(|axis: Axis| extent.is_thin(axis));
    boxes.iter().all(is_thin).then_some(boxes)
}

impl Executor<'_> {
    /// Gives the routine's step `index` a store of its own, if it is a patch that should have one.
    /// Returns whether it did.
    pub(super) fn patch(&mut self, assign: &Assign, index: usize) -> bool {
        let (flat, variable, patches) =
            (self.flat, assign.target.variable, &self.arguments.patches);
        let (Some(argument), Some(boxes)) = (flat.argument(variable), boxes(flat, assign)) else {
            return false;
        };
        if patches.chained.contains(&variable) {
            self.store_pending(|pending| pending == argument);
        } else if index < patches.tail || patches.whole.contains(&variable) {
            return false;
        } else {
            let value = self.evaluate(assign.value, &[]);
            if self.fields.facts(value).parts > PARTS {
                return false;
            }
            // Pending values may read what the patch overwrites. Storing them first is cheaper than
            // a snapshot.
            self.store_pending(|_| true);
        }
        let is_region =
            |guard: &Guard| guard.holds && matches!(flat[guard.condition], Formula::Inside(_));
        let guards =
            Vec::from_iter(assign.guards.iter().copied().filter(|guard| !is_region(guard)));
        let (tests, all_tests) =
            (self.tests(&guards, variable), self.tests(&assign.guards, variable));
        let value = self.evaluate(assign.value, &all_tests);
        let value = self.with_element(assign, &all_tests, value);
        let value = self.fields.update(self.values[variable.index()], &tests, value);
        if let Some(name) = &flat[variable].name {
            self.fields.name(value, name, assign.span, true);
        }
        let mut stores = Vec::new();
        for extent in boxes {
            let ranges = self.ranges(variable, flat[variable].axes, extent);
            stores.extend(self.store_to_argument(variable, ranges, extent, value));
        }
        self.overwrite(stores, &[argument].into());
        true
    }
}
