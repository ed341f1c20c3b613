//! Runs a sweep as a loop over planes. This is for sweeps that read their own results in other
//! columns, or that have aliased arguments.
//!
//! The variables that the sweep assigns are kept in buffers, and one statement stores all that a
//! level changes. An argument that the sweep also accesses through an alias is instead stored in
//! place, after each assignment to it.

use std::slice;

use indexmap::IndexMap;
use itir::{BinaryOp, Diagnostic, Dtype, Name, Scalar};

use super::arguments::ArgumentSet;
use super::boxes::{Written, columns_of, note_written, with_levels};
use super::{Executor, Mode, Outcome, lockstep};
use crate::extent::Extent;
use crate::fields::{Dimension, Field, FieldId, Limit, Memory, Side, Test};
use crate::flat::{Assign, Step, Sweep, VariableId, assignments};
use crate::program::{Buffer, Ranges, Statement, Store};
use crate::{Axes, Axis};

/// A loop whose variables are in memory.
pub(super) struct Planes {
    pub(super) column: Extent,
    /// The region of the current level; `None` for a `while` that runs at all levels at once.
    pub(super) level: Option<FieldId>,
    buffers: IndexMap<VariableId, Buffered>,
    /// The variables that are stored in their arguments.
    in_place: Vec<VariableId>,
    /// For each open loop in [`lockstep`], its depth and the mask of the points that are still
    /// iterating.
    pub(super) running: Vec<(usize, FieldId)>,
}

/// A variable in a buffer.
struct Buffered {
    /// What it holds when all its assignments have been stored.
    stored: FieldId,
    /// A store to the part of the buffer that one level can change.
    store: Store,
}

impl Planes {
    pub(super) fn holds(&self, variable: VariableId) -> bool {
        self.buffers.contains_key(&variable) || self.in_place.contains(&variable)
    }

    /// The masks of the open loops that restrict an assignment to a variable of this depth.
    pub(super) fn tests(&self, depth: usize) -> Vec<Test> {
        let loops = self.running.iter().filter(|running| depth <= running.0);
        loops.map(|running| (running.1, true)).collect()
    }
}

impl Executor<'_> {
    pub(super) fn by_planes(
        &mut self,
        sweep: &Sweep,
        column: Extent,
        in_place: ArgumentSet,
    ) -> Outcome {
        let level = self.fields.between(Axis::K, [Limit::Plane(0)], [Limit::Plane(1)]);
        self.move_to_memory(
            &with_levels(&sweep.sections),
            sweep.depth,
            (column, Some(level)),
            in_place,
        )?;
        let (start, stop) =
            self.fields.range(column, Axis::K).expect("a column lies in the domain");
        let body = self.block(|this| this.steps(sweep.steps()).map(|()| this.store(Vec::new())))?;
        self.body.push(Statement::For { start, stop, forward: sweep.forward, body });
        Ok(())
    }

    /// Prepares a loop at this depth by giving buffers to the variables that its sections assign.
    /// The `arguments` get none, and are stored in place.
    pub(super) fn move_to_memory(
        &mut self,
        sections: &[(Extent, &[Step])],
        depth: usize,
        (column, level): (Extent, Option<FieldId>),
        arguments: ArgumentSet,
    ) -> Outcome {
        let (flat, mut written) = (self.flat, Written::new());
        self.store_pending(|pending| arguments.contains(&pending));
        self.overwrite(Vec::new(), &arguments);
        note_written(flat, sections.iter().copied(), &mut written);
        let steps = Vec::from_iter(sections.iter().flat_map(|section| section.1));
        let is_in_place =
            |&id: &VariableId| flat.argument(id).is_some_and(|one| arguments.contains(&one));
        let in_place = Vec::from_iter(written.keys().copied().filter(is_in_place));
        let lasting = lockstep::across_stores(flat, &steps, depth, &in_place)?;
        let offsets = offsets(steps);
        self.mode = Mode::Planes(Planes {
            column,
            level,
            buffers: IndexMap::new(),
            in_place,
            running: Vec::new(),
        });

        let mut fills = Vec::new();
        for (id, boxes) in written {
            let (variable, extent) = (&flat[id], Extent::around(&boxes));
            let is_swept = variable.depth <= depth;
            if is_in_place(&id) || !is_swept && !lasting.contains(&id) {
                continue;
            }
            let axes = if is_swept { variable.axes } else { Axes::IJK };
            let (ranges, old) = (self.hull(id, axes, &boxes), self.values[id.index()]);
            let elements = self.fields.data_sides(flat.shape(id));
            let name = variable.name.clone().unwrap_or(Name::new_static("mask"));
            let (buffer, content) = self.buffer(name, variable.dtype, &ranges, &elements);
            let inside = self.fields.union(&boxes, axes);
            let stored = self.fields.select(inside, content, old);
            let fill =
                Store { target: Memory::Buffer(buffer), elements, ranges, extent, value: old };
            let store = self.windowed(fill.clone(), &offsets[&id]);
            if self.fields[old] != Field::Const(Scalar::zero(variable.dtype)) {
                fills.push(fill);
            }
            self.values[id.index()] = stored;
            self.planes().buffers.insert(id, Buffered { stored, store });
        }
        self.push(fills);
        Ok(())
    }

    pub(super) fn planes(&mut self) -> &mut Planes {
        match &mut self.mode {
            Mode::Planes(planes) => planes,
            _ => unreachable!("the variables of this loop are in memory"),
        }
    }

    pub(super) fn buffer(
        &mut self,
        name: Name,
        dtype: Dtype,
        ranges: &Ranges,
        elements: &[Side],
    ) -> (usize, FieldId) {
        let (buffer, axes) = (self.buffers.len(), ranges.iter().map(|range| range.0).collect());
        self.buffers.push(Buffer {
            name,
            dtype,
            ranges: ranges.clone(),
            elements: elements.into(),
        });
        (buffer, self.fields.leaf(Field::Memory(Memory::Buffer(buffer)), dtype, axes))
    }

    /// Restricts a store to the levels that are assigned at these offsets from the current level.
    fn windowed(&mut self, mut store: Store, offsets: &[Option<i32>]) -> Store {
        let Planes { column, level, .. } = *self.planes();
        let Some((Axis::K, start, stop)) = store.ranges.last_mut() else {
            return Store { extent: store.extent.with(Axis::K, column), ..store };
        };
        // A variable K offset is `None`, which sorts first, so the store then keeps all its levels.
        if let (Some(_), Some(&Some(least)), Some(&Some(most))) =
            (level, offsets.iter().min(), offsets.iter().max())
        {
            let plane = self.fields.integer(Field::Plane);
            let [first, end] = [least, most + 1].map(|offset| self.fields.plus(plane, offset));
            *start = self.fields.binary(BinaryOp::Maximum, *start, first);
            *stop = self.fields.binary(BinaryOp::Minimum, *stop, end);
        }
        store
    }

    pub(super) fn block(
        &mut self,
        body: impl FnOnce(&mut Self) -> Outcome,
    ) -> Result<Vec<Statement>, Diagnostic> {
        let outer = std::mem::take(&mut self.body);
        body(self)?;
        Ok(std::mem::replace(&mut self.body, outer))
    }

    /// Adds one statement with these stores and with all values that were assigned to buffers since
    /// the last one.
    pub(super) fn store(&mut self, mut stores: Vec<Store>) {
        let Mode::Planes(Planes { buffers, .. }) = &self.mode else { return };
        for (variable, Buffered { stored, store }) in buffers {
            let value = std::mem::replace(&mut self.values[variable.index()], *stored);
            stores.extend((value != *stored).then(|| Store { value, ..store.clone() }));
        }
        self.push(stores);
    }

    /// Ends a step. If the step has changed a variable that is stored in place, this stores that
    /// variable and all buffers.
    pub(super) fn store_in_place(&mut self, step: &Step) {
        let Mode::Planes(Planes { column, in_place, .. }) = &self.mode else { return };
        if in_place.is_empty() || !self.loops.is_empty() {
            return;
        }
        let (mut written, mut stores, offsets) = (Written::new(), Vec::new(), offsets([step]));
        note_written(self.flat, [(*column, slice::from_ref(step))], &mut written);
        for variable in in_place.clone() {
            let stored = self.stored(variable);
            let value = std::mem::replace(&mut self.values[variable.index()], stored);
            if let Some(boxes) = written.get(&variable).filter(|_| value != stored) {
                let ranges = self.hull(variable, self.flat[variable].axes, boxes);
                for store in self.store_to_argument(variable, ranges, Extent::around(boxes), value)
                {
                    stores.push(self.windowed(store, &offsets[&variable]));
                }
            }
        }
        if !stores.is_empty() {
            self.store(stores);
        }
    }

    /// What a variable in memory holds after an assignment at the current level.
    pub(super) fn set_in_plane(
        &mut self,
        assign: &Assign,
        mut tests: Vec<Test>,
        value: FieldId,
    ) -> FieldId {
        let (target, plane) = (&assign.target, self.fields.integer(Field::Plane));
        let (variable, old) = (&self.flat[target.variable], self.values[target.variable.index()]);
        let Planes { column, level, ref buffers, .. } = *self.planes();
        let has_levels = match buffers.get(&target.variable) {
            Some(buffered) => buffered.store.ranges.iter().any(|range| range.0 == Axis::K),
            None => variable.axes.contains(Axis::K),
        };
        let Some(level) = level else {
            let points = columns_of(assign).with(Axis::K, column);
            tests.insert(0, (self.fields.inside(points, variable.axes), true));
            return self.fields.update(old, &tests, value);
        };
        let columns = self.fields.inside(columns_of(assign), variable.axes.without(Axis::K.into()));
        tests.insert(0, (columns, true));
        if has_levels && target.variable_k.is_none() {
            let back = [0, 0, -target.offset[2]];
            tests.insert(0, (level, true));
            tests.iter_mut().for_each(|test| test.0 = self.fields.shift(test.0, back));
            let value = self.fields.shift(value, back);
            return self.fields.update(old, &tests, value);
        }
        let Some(variable_k) = target.variable_k else {
            let updated = self.fields.update(old, &tests, value);
            return self.fields.jump(updated, vec![(Dimension::K, plane)], column);
        };
        // Only values are reported, so a store outside the array leaves an error value in it.
        let (wanted, here) = self.level(variable_k, target.offset[2], &[]);
        let level = self.nearest_level(target.variable, wanted).0;
        let is_inside = self.fields.binary(BinaryOp::Eq, wanted, level);
        let outside = self.fields.bad_store(variable.dtype, assign.span);
        let value = self.fields.select(is_inside, value, outside);
        let mut at_plane = |field| self.fields.jump(field, vec![(Dimension::K, plane)], column);
        let mut tests: Vec<Test> =
            tests.iter().map(|&(test, holds)| (at_plane(test), holds)).collect();
        let (level, value) = (at_plane(level), at_plane(value));
        tests.push((self.fields.binary(BinaryOp::Eq, here, level), true));
        self.fields.update(old, &tests, value)
    }
}

/// The vertical offsets at which steps assign each variable; `None` for a variable K offset.
fn offsets<'s>(
    steps: impl IntoIterator<Item = &'s Step>,
) -> IndexMap<VariableId, Vec<Option<i32>>> {
    let mut offsets = IndexMap::<_, Vec<_>>::new();
    for Assign { target, .. } in assignments(steps) {
        let offset = target.variable_k.is_none().then_some(target.offset[2]);
        offsets.entry(target.variable).or_default().push(offset);
    }
    offsets
}
