//! What a routine may do, but almost surely does by mistake.

use itir::{Diagnostic, Name, Span};

use super::Expander;
use super::levels::Levels;
use super::value::Value;
use crate::flat::Read;
use crate::{Access, Conventions, Kind, Range, Routine};

impl Expander<'_> {
    /// Warns of an entry that leaves an output alone, or that has no effect at all.
    pub(super) fn check_effects(&mut self, routine: &Routine, result: &Value) {
        let (names, targets) = (&self.frame.names, &self.frame.targets);
        let is_assigned = |name: &Name| targets.contains_key(name);
        let outputs = routine.parameters.iter().filter(|one| one.access == Access::Out);
        let mut warnings = Vec::new();
        for output in outputs.filter(|output| !is_assigned(&output.name)) {
            let warning = Diagnostic::new("W0601", format!("`{}` is never assigned", output.name))
                .with_label(output.span, "this is an output");
            let locals = targets
                .keys()
                .filter(|name| !routine.parameters.iter().any(|one| one.name == **name));
            warnings.push(match itir::nearest(&output.name, locals.map(Name::as_str)) {
                Some(local) => {
                    warning.with_help(format!("the local `{local}` is; is that a slip?"))
                }
                None => warning,
            });
        }
        let has_effect = *result != Value::Nothing
            || routine.parameters.iter().any(|one| is_assigned(&one.name));
        if routine.kind != Kind::Function && !has_effect && warnings.is_empty() {
            let local = names.keys().skip(routine.parameters.len()).next_back();
            let message = format!("`{}` returns nothing and assigns no parameter", routine.name);
            let warning =
                Diagnostic::new("W0602", message).with_label(routine.span, "this has no effect");
            warnings.push(match local {
                _ if routine.conventions == Conventions::Gtscript => {
                    warning.with_help("assign the result to a field among its parameters")
                }
                Some(local) => warning.with_help(format!("end it with `return {local}`")),
                None => warning,
            });
        }
        self.warnings.extend(warnings);
    }

    /// Warns of a read, at these levels, of what the current sweep has yet to assign there.
    pub(super) fn check_direction(
        &mut self,
        read: &Read,
        (first, end): Levels,
        span: Option<Span>,
    ) {
        let (Some(sweep), original) = (&self.sweep, self.states[read.variable.index()].original)
        else {
            return;
        };
        let gaps = sweep.gaps.get(&original).unwrap_or(&self.states[original.index()].gaps);
        let (start, stop) = Range::DOMAIN.closed();
        let (first, end) = (first.max(start), end.min(stop));
        let is_unassigned = first < end && gaps.iter().any(|gap| gap.0 <= first && end <= gap.1);
        if (read.offset[2] > 0) != sweep.forward || !is_unassigned {
            return;
        }
        let name = self.flat[read.variable].name.clone().unwrap_or_default();
        let (order, behind) = if sweep.forward { ("FORWARD", '-') } else { ("BACKWARD", '+') };
        let message =
            format!("`{name}` is read at a level that this {order} computation has not reached");
        let help =
            format!("read `{name}[K {behind} {}]`, or reverse the order", read.offset[2].abs());
        self.warnings.push(
            Diagnostic::new("W0603", message).with_label(span, "this reads zero").with_help(help),
        );
    }
}
