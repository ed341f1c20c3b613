//! Assignments at computed indices: at other levels of a column, and to data dimensions.
//!
//! In a scan or a pure `while`, such a variable is an array in the loop's state, and each assignment
//! is an update of it. Elsewhere it is a field, of which an assignment selects one element.

use itir::{BinaryOp, Dtype};

use super::Executor;
use crate::extent::{Extent, Size, domain};
use crate::fields::{Dimension, Field, FieldId, Side, Test};
use crate::flat::{Assign, Read, Sweep, VariableId, assignments, formulas};
use crate::{Axes, Axis, Conventions};

/// A variable in the state of a loop.
#[derive(Clone)]
pub(super) struct Array {
    /// What it held before the loop, and still holds outside the array.
    old: FieldId,
    /// The first version.
    pub(super) initial: FieldId,
    pub(super) sides: Vec<Side>,
    /// The region of the columns where the loop may change it, and that of the levels.
    changes: [FieldId; 2],
    /// The data indices of the one component that it holds, if the loop accesses no other.
    pub(super) component: Option<Vec<FieldId>>,
}

impl Array {
    fn levels(&self) -> Option<Side> {
        self.sides.first().copied().filter(|side| side.0 == Dimension::K)
    }
}

impl Executor<'_> {
    /// The array over a variable's data dimensions, for a `while` at each point.
    pub(super) fn point_array(&mut self, variable: VariableId) -> Array {
        self.data_array(variable, None)
    }

    /// The array over a variable's data dimensions and over the levels of these boxes, for a sweep.
    pub(super) fn column_array(
        &mut self,
        variable: VariableId,
        boxes: &[Extent],
        sweep: &Sweep,
    ) -> Array {
        let (axes, levels) = (self.flat[variable].axes, Axes::from(Axis::K));
        let bounded = if self.flat[variable].home.is_some() { axes } else { Axes::default() };
        let component = self.only_component(variable, sweep);
        let mut array = self.data_array(variable, component);
        array.changes[0] = self.fields.inside(domain(Size::Any), bounded.without(levels));
        if axes.contains(Axis::K) {
            let (_, start, stop) = self.hull(variable, levels, boxes)[0];
            array.sides.insert(0, (Dimension::K, start, stop));
            array.initial =
                self.fields.array(array.old, array.sides.clone(), Extent::around(boxes));
            array.changes[1] = self.fields.union(boxes, levels);
        }
        array
    }

    fn data_array(&mut self, variable: VariableId, component: Option<Vec<FieldId>>) -> Array {
        let (old, shape) = (self.values[variable.index()], self.flat.shape(variable));
        let sides = match &component {
            Some(indices) => self.fields.component_sides(indices, shape),
            None => self.fields.data_sides(shape),
        };
        let initial = self.fields.array(old, sides.clone(), Extent::EVERYWHERE);
        Array { old, initial, sides, changes: [self.fields.constant(true); 2], component }
    }

    /// The data indices of all accesses to a variable in a sweep, if they are the same scalars.
    fn only_component(&mut self, variable: VariableId, sweep: &Sweep) -> Option<Vec<FieldId>> {
        let flat = self.flat;
        let targets = Vec::from_iter(assignments(sweep.steps()).into_iter().map(|it| &it.target));
        let accesses = [&targets[..], &flat.reads(formulas(sweep.steps()))].concat();
        let mut own = accesses.into_iter().filter(|access| access.variable == variable);
        let first = own.next().filter(|first| !first.element.is_empty())?;
        let changes = |read: &Read| targets.iter().any(|it| it.variable == read.variable);
        if own.any(|other| other.element != first.element)
            || flat.reads(first.element.iter().copied()).into_iter().any(changes)
        {
            return None;
        }
        let indices = self.data_indices(first, &[]);
        indices.iter().all(|&index| self.fields.is_scalar(index)).then_some(indices)
    }

    /// What a variable holds after a loop whose last array has these elements.
    pub(super) fn after_loop(&mut self, array: &Array, elements: FieldId) -> FieldId {
        let mut tests = Vec::from(array.changes.map(|region| (region, true)));
        let starts = array.sides.iter().filter(|side| side.0 != Dimension::K).map(|side| side.1);
        for (dimension, (start, &wanted)) in
            starts.zip(array.component.iter().flatten()).enumerate()
        {
            let index = self.fields.integer(Field::DataIndex(dimension));
            let is_held = self.fields.binary(BinaryOp::Eq, index, start);
            // A store outside the array leaves its error value in every component.
            let start = self.fields.cast(Dtype::Int64, start);
            let is_outside = self.fields.binary(BinaryOp::NotEq, wanted, start);
            tests.push((self.fields.binary(BinaryOp::Or, is_held, is_outside), true));
        }
        self.fields.update(array.old, &tests, elements)
    }

    pub(super) fn update_array(&mut self, assign: &Assign, tests: &[Test], value: FieldId) {
        let (target, variable) = (&assign.target, assign.target.variable);
        let level = self.arrays[&variable].levels().map(|_| self.level_of(target, tests));
        let indices = level.into_iter().chain(self.data_indices(target, tests)).collect();
        let condition = self.fields.all_in_turn(tests);
        let version = self.fields.updated(self.values[variable.index()], condition, indices, value);
        self.values[variable.index()] = version;
        self.fields.name(
            version,
            &self.flat[variable].name.clone().unwrap_or("array".into()),
            assign.span,
            false,
        );
    }

    /// Evaluates a read of a variable that is an array in the state of a loop. Returns `None` for
    /// any other read, and for one at an offset from a `while`'s own point.
    pub(super) fn read_array(&mut self, read: &Read, tests: &[Test]) -> Option<FieldId> {
        let (variable, array) = (read.variable, self.arrays.get(&read.variable)?.clone());
        if array.levels().is_none() && (read.offset != [0; 3] || read.variable_k.is_some()) {
            return None;
        } else if read.offset[..2] != [0, 0] {
            return Some(self.fields.unavailable(self.flat[variable].dtype));
        }
        let (version, mut indices) =
            (self.values[variable.index()], self.data_indices(read, tests));
        let mut levels = None;
        let is_inside = match (array.levels(), read.variable_k) {
            (None, _) => array.changes[1],
            (Some(_), None) => {
                indices.insert(0, self.level_of(read, tests));
                self.fields.shift(array.changes[1], read.offset)
            }
            (Some((_, start, stop)), Some(_)) => {
                let wanted = self.level_of(read, tests);
                let (level, all) = match self.flat.conventions {
                    Conventions::Gtscript => self.nearest_level(variable, wanted),
                    Conventions::Itir => (wanted, Extent::EVERYWHERE),
                };
                indices.insert(0, level);
                levels = Some([wanted, level]);
                self.is_between(variable, all, level, [start, stop])
            }
        };
        let (element, old) = (
            self.fields.element(version, indices),
            self.read_field(read, array.old, array.old, tests),
        );
        let element =
            levels.map_or(element, |levels| self.fault_if_clamped(variable, levels, element));
        Some(self.fields.update(old, &[(array.changes[0], true), (is_inside, true)], element))
    }

    /// The value of an assignment as a field over all data dimensions of its target: the given one
    /// at the target's indices, and the old one at the others.
    pub(super) fn with_element(
        &mut self,
        assign: &Assign,
        tests: &[Test],
        value: FieldId,
    ) -> FieldId {
        let (target, variable) = (&assign.target, assign.target.variable);
        if target.element.is_empty() {
            return value;
        }
        let indices = self.data_indices(target, tests);
        self.note_element(variable, Some(&indices));
        let old = self.read(&Read { element: Vec::new(), ..*target }, tests);
        let (sides, always) =
            (self.fields.data_sides(self.flat.shape(variable)), self.fields.constant(true));
        let array = self.fields.array(old, sides.clone(), Extent::EVERYWHERE);
        let updated = self.fields.updated(array, always, indices, value);
        self.fields.name(updated, &"array".into(), assign.span, false);
        self.fields.elements(updated, &sides)
    }

    pub(super) fn data_indices(&mut self, access: &Read, tests: &[Test]) -> Vec<FieldId> {
        access.element.iter().map(|&index| self.evaluate(index, tests)).collect()
    }

    /// The level of an access.
    fn level_of(&mut self, access: &Read, tests: &[Test]) -> FieldId {
        match access.variable_k {
            Some(variable_k) => self.level(variable_k, access.offset[2], tests).0,
            None => {
                let here = self.fields.integer(Field::Position(Axis::K));
                self.fields.plus(here, access.offset[2])
            }
        }
    }

    /// Whether a level lies in a range. It is known to lie in the box `all`, and a local has
    /// values beyond an unbounded box.
    fn is_between(
        &mut self,
        variable: VariableId,
        all: Extent,
        level: FieldId,
        ends: [FieldId; 2],
    ) -> FieldId {
        if all != Extent::EVERYWHERE || self.flat[variable].home.is_some() {
            let (_, start, stop) = self.ranges(variable, Axis::K.into(), all)[0];
            if ends == [start, stop] {
                return self.fields.constant(true);
            }
        }
        let dtype = self.fields.facts(level).dtype;
        let [start, stop] = ends.map(|end| self.fields.cast(dtype, end));
        let from_start = self.fields.binary(BinaryOp::GreaterEqual, level, start);
        let before_stop = self.fields.binary(BinaryOp::Less, level, stop);
        self.fields.binary(BinaryOp::And, from_start, before_stop)
    }
}
