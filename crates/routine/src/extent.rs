//! Finds the columns where each assignment has to run, going backwards through the steps.
//!
//! These extents only organise sweeps: they say which variables can share a scan, and how large a
//! plane is. They are never too small, and take the domain to be large.

use itir::Diagnostic;

use super::flat::{
    Assign, Flat, Formula, FormulaId, Guard, Read, Step, Sweep, assignments, formulas,
};
use super::reach::{Reach, Size, domain, join};
use super::{Axis, Conventions};

pub(super) fn infer(flat: &mut Flat) -> Result<(), Diagnostic> {
    let mut steps = std::mem::take(&mut flat.steps);
    let unread = vec![None; flat.variables.len()];
    let mut inference =
        Inference { flat, read: unread.clone(), across_levels: unread, moves_all: false };
    inference.steps(&mut steps, None)?;
    flat.steps = steps;
    Ok(())
}

/// The columns of the domain.
pub(super) fn columns() -> Reach {
    domain(Size::Large).with(Axis::K, Reach::EVERYWHERE)
}

struct Inference<'a> {
    flat: &'a Flat,
    /// For each variable, the columns where the steps seen so far read it.
    read: Vec<Option<Reach>>,
    /// The part of `read` that may see what the current sweep assigned at another level.
    across_levels: Vec<Option<Reach>>,
    /// Whether that may be any read of the sweep.
    moves_all: bool,
}

impl Inference<'_> {
    fn steps(&mut self, steps: &mut [Step], sweep: Option<usize>) -> Result<(), Diagnostic> {
        for step in steps.iter_mut().rev() {
            match step {
                Step::Assign(assign) => {
                    assign.extent = self.extent(assign, sweep);
                    let inputs = assign.target.slide.into_iter().chain([assign.value]);
                    self.reads(inputs, &assign.guards, assign.extent);
                }
                Step::While(repeat) => {
                    // Any variable of the loop may feed any other at the same point.
                    let body = assignments(&repeat.body);
                    let extent = body.iter().map(|one| self.extent(one, sweep)).fold(None, join);
                    body.iter().for_each(|one| self.widen(one.target.variable.index(), extent));
                    self.reads([repeat.condition], &repeat.guards, extent);
                    self.steps(&mut repeat.body, sweep)?;
                }
                Step::Sweep(sweep) => self.sweep(sweep)?,
            }
        }
        Ok(())
    }

    /// A statement also feeds those above it, at the next level, so this looks for a fixed point.
    fn sweep(&mut self, sweep: &mut Sweep) -> Result<(), Diagnostic> {
        let (flat, body) = (self.flat, assignments(sweep.steps()));
        // A callee's locals are whole fields, so they pass on what they read at any level.
        let is_indirect = |read: &&Read| flat[read.variable].depth > sweep.depth;
        self.moves_all = body.iter().any(|assign| assign.target.is_vertical())
            || flat
                .reads(formulas(sweep.steps()))
                .into_iter()
                .filter(is_indirect)
                .any(Read::is_vertical);
        self.across_levels.fill(None);
        let after = self.read.clone();
        for _ in 0..body.len() + 2 {
            let assumed = self.across_levels.clone();
            self.read = after.iter().zip(&assumed).map(|(&a, &b)| join(a, b)).collect();
            for (_, steps) in sweep.sections.iter_mut().rev() {
                self.steps(steps, Some(sweep.depth))?;
            }
            if self.across_levels == assumed || flat.conventions == Conventions::Gtscript {
                return Ok(());
            }
        }
        Err(Diagnostic::new("E0610", "this recurrence needs a wider halo with every level")
            .with_label(
                sweep.span,
                "a local here depends on its own neighbours at an earlier level",
            )
            .with_help(
                "keep it in a field that is passed in, whose halo holds the boundary values",
            ))
    }

    fn extent(&self, assign: &Assign, sweep: Option<usize>) -> Option<Reach> {
        let variable = &self.flat[assign.target.variable];
        let read = self.read[assign.target.variable.index()];
        match sweep {
            _ if variable.home.is_some() => Some(columns()),
            Some(depth) if variable.depth <= depth => join(read, Some(columns())),
            _ => read,
        }
    }

    fn reads(
        &mut self,
        formulas: impl IntoIterator<Item = FormulaId>,
        guards: &[Guard],
        extent: Option<Reach>,
    ) {
        let flat = self.flat;
        let narrow = |extent: Reach, guard: &Guard| match &flat[guard.condition] {
            Formula::Inside(region) if guard.holds => extent.within(region, Size::Large),
            _ => Some(extent),
        };
        let Some(extent) = extent.and_then(|extent| guards.iter().try_fold(extent, narrow)) else {
            return;
        };
        let conditions = guards.iter().map(|guard| guard.condition);
        for read in flat.reads(formulas.into_iter().chain(conditions)) {
            let reach = extent.shifted(read.offset).with(Axis::K, Reach::EVERYWHERE);
            let (index, variable) = (read.variable.index(), &flat[read.variable]);
            self.widen(index, Some(reach));
            if self.moves_all || read.is_vertical() || !variable.axes.contains(Axis::K) {
                self.across_levels[index] = join(self.across_levels[index], Some(reach));
            }
        }
    }

    fn widen(&mut self, variable: usize, by: Option<Reach>) {
        self.read[variable] = join(self.read[variable], by);
    }
}
