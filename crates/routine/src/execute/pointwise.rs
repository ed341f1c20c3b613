//! A `while` that each point runs by itself, as a pure loop over the variables that it assigns.

use indexmap::IndexMap;
use itir::{Diagnostic, Span};

use super::{Executor, Mode, Outcome};
use crate::fields::{FieldId, Loop, LoopKind, Test};
use crate::flat::{VariableId, While, assignments};
use crate::{Axes, Axis};

/// The limit on the iterations of a `while`, unless a routine states another.
const WHILE_LIMIT: u32 = 100_000;

impl Executor<'_> {
    pub(super) fn while_(&mut self, repeat: &While) -> Outcome {
        let flat = self.flat;
        let mut state = IndexMap::new();
        for assign in assignments(&repeat.body)
            .into_iter()
            .filter(|one| flat[one.target.variable].depth <= repeat.depth)
        {
            state.entry(assign.target.variable).or_insert(assign);
        }
        let nesting = self.loops.len() as u32 + u32::from(matches!(self.mode, Mode::Columns(_)));
        let first: Vec<FieldId> =
            state.keys().map(|variable| self.values[variable.index()]).collect();
        let mut own_arrays = IndexMap::new();
        for &variable in state.keys() {
            if !flat.shape(variable).is_empty() && !self.arrays.contains_key(&variable) {
                own_arrays.insert(variable, self.point_array(variable));
            }
        }
        self.arrays.extend(own_arrays.clone());
        // No selection can undo an update, or skip a read that must come before one.
        let guards = match state.keys().next() {
            Some(&variable) if !self.arrays.is_empty() => self.tests(&repeat.guards, variable),
            _ => Vec::new(),
        };
        let (id, outer_view) = (self.fields.open_loop(), self.before_loop.clone());
        for (member, &variable) in state.keys().enumerate() {
            self.before_loop.entry(variable).or_insert(first[member]);
            // The axes of the state are not known yet. It gets all axes of its variable, so that no
            // read at an offset is mistaken for a read at the same point.
            self.values[variable.index()] =
                self.fields.state(id, nesting, member, (flat[variable].dtype, flat[variable].axes));
        }
        self.loops.push(repeat.depth);
        let condition = self.evaluate(repeat.condition, &[]);
        let condition = self.fields.all_in_turn(&[&guards[..], &[(condition, true)]].concat());
        self.steps(&repeat.body)?;
        self.arrays.retain(|variable, _| !own_arrays.contains_key(variable));
        self.loops.pop();
        self.before_loop = outer_view;

        let members = state.keys().zip(&first).map(|(variable, &first)| {
            let initial = own_arrays.get(variable).map_or(first, |array| array.initial);
            (initial, std::mem::replace(&mut self.values[variable.index()], first))
        });
        let members = members.collect();
        let limit = self.step_limit(repeat);
        let kind = LoopKind::While { condition, limit };
        let results =
            self.fields.close_loop(id, Loop { kind, nesting, members, span: repeat.span });
        let tests: Vec<Vec<Test>> = state
            .values()
            .map(|assign| {
                let outer = &assign.guards
                    [..assign.guards.partition_point(|guard| guard.depth < repeat.depth)];
                self.tests(outer, assign.target.variable)
            })
            .collect();
        for ((assign, tests), result) in state.into_values().zip(tests).zip(results) {
            let variable = assign.target.variable;
            self.check_result(variable, result, repeat.span)?;
            if self.arrays.contains_key(&variable) {
                self.values[variable.index()] = result;
            } else if let Some(array) = own_arrays.get(&variable) {
                let elements = self.fields.elements(result, &array.sides);
                self.note_element(variable, None);
                self.set(assign, Vec::new(), elements);
            } else {
                self.set(assign, tests, result);
            }
        }
        Ok(())
    }

    pub(super) fn step_limit(&mut self, repeat: &While) -> FieldId {
        self.fields.constant(i32::try_from(repeat.limit.unwrap_or(WHILE_LIMIT)).unwrap_or(i32::MAX))
    }

    fn check_result(&self, variable: VariableId, result: FieldId, span: Option<Span>) -> Outcome {
        let (variable, facts) = (&self.flat[variable], self.fields.facts(result));
        let name = variable.name.clone().unwrap_or_default();
        let swept =
            if matches!(self.mode, Mode::Parallel) { Axes::default() } else { Axis::K.into() };
        let (code, message) = match facts.axes.without(variable.axes | swept).iter().next() {
            _ if facts.is_unavailable() && !matches!(self.mode, Mode::Columns(_)) => {
                ("E0610", "a value that changes in this loop is read at an offset".to_owned())
            }
            Some(axis) => (
                "E0609",
                format!("`{name}` has no axis {}, but this loop varies along it", axis.name()),
            ),
            None => return Ok(()),
        };
        Err(Diagnostic::new(code, message).with_label(span, "each point runs this loop by itself"))
    }
}
