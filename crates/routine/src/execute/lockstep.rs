//! Runs a `while` that cannot be a pure loop, because it assigns aliased arguments, or other levels
//! in a loop over planes. Its variables are kept in memory, and all points take each iteration
//! together.

use std::slice;

use itir::{Diagnostic, Dtype, Name};
use rustc_hash::{FxHashMap, FxHashSet};

use super::arguments::conflicts;
use super::boxes::columns_of;
use super::planes::Planes;
use super::{Executor, Mode, Outcome};
use crate::extent::{Extent, Size, domain};
use crate::fields::{Dimension, Field, Memory, Test};
use crate::flat::{Flat, FormulaId, Read, Step, VariableId, While, assignments, formulas};
use crate::program::{Statement, Store};
use crate::{Axes, Axis, Conventions};

pub(super) fn is_needed(flat: &Flat, repeat: &While) -> bool {
    assignments(&repeat.body).iter().any(|assign| assign.target.is_vertical())
        || has_aliases(flat, repeat)
}

/// Whether the columns of a loop in lockstep can see each other's steps. If not, each column may run
/// the loop by itself.
pub(super) fn spans_columns(flat: &Flat, repeat: &While) -> bool {
    let targets = assignments(&repeat.body).into_iter().map(|assign| assign.target.variable);
    let targets = FxHashSet::from_iter(targets);
    let reads = flat.reads(formulas(&repeat.body).into_iter().chain([repeat.condition]));
    let is_sideways = |read: &&Read| read.offset[..2] != [0, 0] && targets.contains(&read.variable);
    has_aliases(flat, repeat) || is_needed(flat, repeat) && reads.iter().any(is_sideways)
}

/// Whether a loop assigns an argument that it also accesses through another.
fn has_aliases(flat: &Flat, repeat: &While) -> bool {
    let body = assignments(&repeat.body);
    let is_tested = |variable| {
        flat.reads([repeat.condition]).iter().any(|read| flat.overlap(read.variable, variable))
    };
    !flat.aliases.is_empty() && body.iter().any(|assign| is_tested(assign.target.variable))
        || !conflicts(flat, &repeat.body).is_empty()
}

impl Executor<'_> {
    /// Runs a loop in lockstep. `step` is the step that holds `repeat`.
    pub(super) fn in_lockstep(&mut self, step: &Step, repeat: &While) -> Outcome {
        if matches!(self.mode, Mode::Planes(_)) {
            return self.repeat_steps(repeat);
        }
        check_levels(self.flat, repeat)?;
        let (column, in_place) = (domain(Size::Any), conflicts(self.flat, [step]));
        self.move_to_memory(
            &[(column, slice::from_ref(step))],
            repeat.depth,
            (column, None),
            in_place,
        )?;
        self.repeat_steps(repeat)?;
        self.mode = Mode::Parallel;
        Ok(())
    }

    fn repeat_steps(&mut self, repeat: &While) -> Outcome {
        let Planes { column, level, .. } = *self.planes();
        let body = assignments(&repeat.body);
        let columns = Vec::from_iter(body.iter().map(|assign| columns_of(assign)));
        let extent = Extent::around(&columns).with(Axis::K, column);
        let axes = if level.is_some() { Axes::IJ } else { Axes::IJK };
        let ranges = self.ranges(body[0].target.variable, axes, extent);
        let (buffer, running) = self.buffer(Name::new_static("running"), Dtype::Bool, &ranges, &[]);
        let test_again = |this: &mut Self, tests: &[Test]| {
            let (condition, no) =
                (this.evaluate(repeat.condition, &[]), this.fields.constant(false));
            let mut value = this.fields.update(no, tests, condition);
            if level.is_some() {
                let plane = this.fields.integer(Field::Plane);
                value = this.fields.jump(value, vec![(Dimension::K, plane)], column);
            }
            let (target, elements, ranges) = (Memory::Buffer(buffer), Vec::new(), ranges.clone());
            this.store(vec![Store { target, elements, ranges, extent, value }]);
        };
        let mut tests = self.planes().tests(0);
        tests.extend(
            repeat.guards.iter().map(|guard| (self.evaluate(guard.condition, &[]), guard.holds)),
        );
        test_again(self, &tests);

        self.planes().running.push((repeat.depth, running));
        let body = self.block(|this| {
            this.steps(&repeat.body).map(|()| test_again(this, &[(running, true)]))
        })?;
        self.planes().running.pop();
        let limit = self.step_limit(repeat);
        self.body.push(Statement::While { running: buffer, limit, body, span: repeat.span });
        Ok(())
    }
}

/// Refuses a read at another level of a local that the loop assigns, or of one computed from it. In
/// a parallel computation a local has values beyond the domain's levels, which its buffer lacks.
fn check_levels(flat: &Flat, repeat: &While) -> Outcome {
    let (mut derived, mut count) = (FxHashSet::default(), usize::MAX);
    derived.extend(assignments(&repeat.body).iter().map(|assign| assign.target.variable));
    derived
        .retain(|&variable| flat[variable].home.is_none() && flat.conventions == Conventions::Itir);
    while std::mem::replace(&mut count, derived.len()) != derived.len() {
        for assign in assignments(&flat.steps) {
            for read in flat.reads(assign.formulas()) {
                if !derived.contains(&read.variable) {
                    continue;
                } else if read.is_vertical() {
                    let message = "a local of this loop is read at another level, \
                        which needs arguments that do not overlap";
                    return Err(Diagnostic::new("E0610", message)
                        .with_label(repeat.span, "this assigns an array that overlaps another")
                        .with_label(assign.span, "read here"));
                } else if flat[assign.target.variable].home.is_none() {
                    derived.insert(assign.target.variable);
                }
            }
        }
    }
    Ok(())
}

/// The variables that are local to a loop's body, such as conditions and a callee's locals, and are
/// used both before and after a store in that body. They need buffers too, because their pure
/// fields would read memory that the store has changed.
pub(super) fn across_stores(
    flat: &Flat,
    steps: &[&Step],
    depth: usize,
    in_place: &[VariableId],
) -> Result<FxHashSet<VariableId>, Diagnostic> {
    let (first_use, lasting) = Default::default();
    let mut lifetimes = Lifetimes { flat, in_place, stores: 0, first_use, lasting };
    steps.iter().for_each(|step| lifetimes.visit(step));
    let mut lasting = lifetimes.lasting;
    lasting.retain(|&variable| flat[variable].depth > depth);
    let reads = flat.reads(formulas(steps.iter().copied()));
    match reads.iter().find(|read| read.is_vertical() && lasting.contains(&read.variable)) {
        None => Ok(lasting),
        Some(read) => Err(Diagnostic::new(
            "E0610",
            "a function cannot read its locals at another level if it assigns arrays that overlap, \
            or other levels in a `while`",
        )
        .with_label(flat[read.variable].span, "this is read at another level")),
    }
}

struct Lifetimes<'a> {
    flat: &'a Flat,
    in_place: &'a [VariableId],
    stores: usize,
    /// For each variable, the number of stores before its first use.
    first_use: FxHashMap<VariableId, usize>,
    lasting: FxHashSet<VariableId>,
}

impl Lifetimes<'_> {
    fn visit(&mut self, step: &Step) {
        if let Step::While(repeat) = step
            && is_needed(self.flat, repeat)
        {
            let guards = repeat.guards.iter().map(|guard| guard.condition);
            self.uses(guards.chain([repeat.condition]), []);
            self.stores += 1;
            repeat.body.iter().for_each(|step| self.visit(step));
            self.uses([repeat.condition], []);
            self.stores += 1;
        } else {
            let targets = Vec::from_iter(assignments([step]).iter().map(|one| one.target.variable));
            self.uses(formulas([step]), targets.iter().copied());
            self.stores += usize::from(targets.iter().any(|target| self.in_place.contains(target)));
        }
    }

    fn uses(
        &mut self,
        read: impl IntoIterator<Item = FormulaId>,
        targets: impl IntoIterator<Item = VariableId>,
    ) {
        for variable in self.flat.reads(read).into_iter().map(|read| read.variable).chain(targets) {
            if *self.first_use.entry(variable).or_insert(self.stores) != self.stores {
                self.lasting.insert(variable);
            }
        }
    }
}
