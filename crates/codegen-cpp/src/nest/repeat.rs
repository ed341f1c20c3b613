//! A `while` in all lanes at once. Lanes that have left it step on unseen, so that no step waits
//! for the test before it.
//!
//! The code for two whole vectors does not record the step limit's fault. At a level where it
//! arises, that code stores nothing and leaves the vectors to the code with masks.

use itir::Dtype;
use itir_lowering::loops::Instruction;

use super::Printer;
use crate::expression::{self, Operand, cpp_type};
use crate::text::list;

/// The label after the loop over pairs of whole vectors.
pub(super) const OVERRUN: &str = "overrun";

impl Printer<'_, '_> {
    /// Starts the code for two vectors, which ends here if a level before has reached a limit.
    pub(super) fn assume_no_overrun(&mut self) {
        // A message in several pieces has details, which are carried too and may be anything while
        // there is no fault. The test below would then send sound vectors to the slower code.
        if self.loops.faults.iter().all(|site| site.pieces.len() == 1) {
            self.faultless = self.nest.overrun_carries();
        }
        for member in self.faultless.clone() {
            let sites = self.each(|this| this.carry(member)).join(" | ");
            let line = format!("if (__builtin_expect(!is_zero({sites}), 0)) break;");
            self.levels[self.nest.innermost()].line(line);
        }
    }

    /// Prints one of the nest's `whiles`, which starts in the lanes of `mask`.
    pub(super) fn repeat(
        &mut self,
        instance: usize,
        test: &[Instruction],
        step: &[Instruction],
        mask: &str,
    ) {
        let (nest, running) = (self.nest, self.new_mask());
        let (body, level) = (&nest.whiles[instance], nest.innermost());
        for (member, &init) in body.init.iter().enumerate() {
            self.lines(level, |this| {
                let (state, last) = (this.state(instance, member), this.last(instance, member));
                let init = this.vector(init);
                let kind = init.cpp_type();
                format!("[[maybe_unused]] {kind} {state} = {}, {last} = {state};", init.text)
            });
        }
        let kept = || (body.init.len()..).zip(&body.kept);
        for (member, &value) in kept() {
            let kind = cpp_type(nest[value].dtype, true);
            self.lines(level, |this| format!("{kind} {}{{}};", this.last(instance, member)));
        }
        let steps = format!("steps{instance}");
        if body.limit.is_some() {
            self.levels[level].line(format!("int64_t {steps} = 0;"));
        }
        let masks = self.each(|this| format!("{} = {}", this.own(&running), this.own(mask)));
        self.levels[level].open(format!("for (Mask<W> {};;)", list(masks)));
        if let Some((limit, member)) = body.limit {
            let limit = self.operand(limit).text;
            self.levels[level].open(format!("if (__builtin_expect({steps}++ > {limit}, 0))"));
            if self.abreast == 2 {
                self.levels[level].line(format!("goto {OVERRUN};"));
            } else {
                let taken =
                    Operand { text: format!("{steps} - 1"), dtype: Dtype::Int64, vector: false };
                self.record(instance, member, &running, |_| taken.clone());
                self.levels[level].line("break;");
            }
            self.levels[level].close();
        }

        self.instructions(test, level, &running);
        for (member, &value) in kept() {
            self.record(instance, member, &running, |this| this.operand(value));
        }
        self.lines(level, |this| {
            format!("{} &= {};", this.own(&running), this.vector(body.condition).text)
        });
        let any = self.any(&running);
        self.levels[level].line(format!("if (!{any}) break;"));

        self.instructions(step, level, &running);
        for (member, &next) in body.next.iter().enumerate() {
            self.lines(level, |this| {
                format!("{} = {};", this.state(instance, member), this.vector(next).text)
            });
            if body.limit.is_none_or(|(_, count)| member != count) {
                self.record(instance, member, &running, |this| this.operand(next));
            }
        }
        self.levels[level].close();
    }

    /// The variable that holds a member of the state.
    pub(super) fn state(&self, instance: usize, member: usize) -> String {
        self.own(&format!("state{instance}_{member}"))
    }

    /// The variable that holds a member of the result.
    pub(super) fn last(&self, instance: usize, member: usize) -> String {
        self.own(&format!("last{instance}_{member}"))
    }

    /// Makes a value a member of the result in the lanes of `running`.
    fn record(
        &mut self,
        instance: usize,
        member: usize,
        running: &str,
        value: impl Fn(&mut Self) -> Operand,
    ) {
        self.lines(self.nest.innermost(), |this| {
            let running = Operand { text: this.own(running), dtype: Dtype::Bool, vector: true };
            let value = value(this);
            let last =
                Operand { text: this.last(instance, member), dtype: value.dtype, vector: true };
            format!("{} = {};", last.text, expression::select(&running, &value, &last))
        });
    }
}
