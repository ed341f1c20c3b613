//! Finds GTScript's reads of unassigned temporaries, for checked mode.
//!
//! Each temporary gets a flag that is set wherever it is assigned, and a read gives a fault where
//! the flag is not set. The flag of a temporary that is assigned everywhere folds to `True`.

use itir::{BinaryOp, Builtin, Dtype};
use rustc_hash::FxHashMap;

use super::flat::{Assign, Flat, Formula, FormulaId, Read, Step, Variable, VariableId};
use super::{Bound, Conventions, Range, Region};

pub(super) fn track_assignments(flat: &mut Flat) {
    if !flat.checked || flat.conventions != Conventions::Gtscript {
        return;
    }
    let mut flags = FxHashMap::default();
    for temporary in flat.temporaries.clone() {
        flags.insert(temporary, VariableId::new(flat.variables.len()));
        if let Some(shape) = flat.shapes.get(&temporary).cloned() {
            flat.shapes.insert(flags[&temporary], shape);
        }
        let Variable { axes, depth, span, .. } = flat[temporary];
        let (name, dtype, home) = (None, Dtype::Bool, None);
        flat.variables.push(Variable { name, dtype, axes, home, depth, span });
    }
    let mut tracker = Tracker { flat, flags, checked: Vec::new() };
    for index in 0..tracker.flat.formulas.len() {
        let formula = tracker.formula(FormulaId::new(index));
        tracker.checked.push(formula);
    }
    let mut steps = std::mem::take(&mut tracker.flat.steps);
    tracker.steps(&mut steps);
    flat.steps = steps;
}

struct Tracker<'a> {
    flat: &'a mut Flat,
    flags: FxHashMap<VariableId, VariableId>,
    /// For each formula, the same with its reads checked.
    checked: Vec<FormulaId>,
}

impl Tracker<'_> {
    /// The formula with its reads checked. Its operands have lower ids, so they have been handled.
    fn formula(&mut self, id: FormulaId) -> FormulaId {
        let formula = self.flat[id].clone().map(|operand| self.checked[operand.index()]);
        let value = self.flat.formula(formula.clone());
        let Formula::Read(read) = formula else { return value };
        let Some(&flag) = self.flags.get(&read.variable) else { return value };
        let (temporary, by, is_fixed) = (read.variable, read.offset[2], read.variable_k.is_none());
        let mut is_assigned = self.flat.formula(Formula::Read(Read { variable: flag, ..read }));
        if by != 0 && is_fixed {
            // A temporary has the levels of the domain, and no others.
            let levels = Region::vertical(Range::between(Bound::Start(-by), Bound::End(-by)));
            let inside = self.flat.formula(Formula::Inside(levels));
            is_assigned = self.flat.formula(Formula::Binary(BinaryOp::And, inside, is_assigned));
        }
        let fault = self.flat.formula(Formula::Fault(Builtin::Unassigned, temporary));
        self.flat.formula(Formula::Select(is_assigned, value, fault))
    }

    fn steps(&mut self, steps: &mut Vec<Step>) {
        for mut step in std::mem::take(steps) {
            let mut flag = None;
            match &mut step {
                Step::Assign(assign) => {
                    assign.value = self.checked[assign.value.index()];
                    flag = self.flag(assign);
                    let Read { variable_k, element, .. } = &mut assign.target;
                    element
                        .iter_mut()
                        .chain(variable_k)
                        .for_each(|it| *it = self.checked[it.index()]);
                }
                Step::While(repeat) => {
                    repeat.condition = self.checked[repeat.condition.index()];
                    self.steps(&mut repeat.body);
                }
                Step::Sweep(sweep) => {
                    sweep.sections.iter_mut().for_each(|one| self.steps(&mut one.1))
                }
            }
            steps.push(step);
            steps.extend(flag.map(Step::Assign));
        }
    }

    /// The assignment that sets the flag of another's target.
    fn flag(&mut self, assign: &Assign) -> Option<Assign> {
        let target =
            Read { variable: *self.flags.get(&assign.target.variable)?, ..assign.target.clone() };
        let value = self.flat.formula(Formula::Const(true.into()));
        Some(Assign {
            target,
            guards: assign.guards.clone(),
            assumptions: Vec::new(),
            value,
            ..*assign
        })
    }
}
