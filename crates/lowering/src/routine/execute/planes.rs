//! Sweeps as loops over planes, for those that read their own results in other columns or at
//! run-time offsets, or that assign one variable at several levels.
//!
//! What the sweep assigns is kept in buffers, and one statement stores all that a level changes.

use indexmap::IndexMap;
use itir::{BinaryOp, Diagnostic, Dtype, Name, Scalar};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Buffer, Executor, Mode, Outcome, Ranges, Statement, Store, columns_of};
use crate::routine::fields::{Dimension, Field, FieldId, Limit, Loop, LoopKind, Memory, Test};
use crate::routine::flat::{
    Assign, Flat, FormulaId, Read, Step, Sweep, VariableId, While, assignments, formulas,
};
use crate::routine::reach::Reach;
use crate::routine::{Axes, Axis};

pub(super) struct Planes {
    column: Reach,
    /// The region of the current level.
    level: FieldId,
    buffers: IndexMap<VariableId, Buffered>,
    /// For each open [loop in steps](Executor::while_in_steps), its depth and where it still runs.
    running: Vec<(usize, FieldId)>,
}

/// A variable in a buffer.
struct Buffered {
    buffer: usize,
    reach: Reach,
    /// What it holds when all its assignments have been stored.
    stored: FieldId,
    /// The part of the buffer that one level can change.
    window: Ranges,
}

impl Planes {
    pub(super) fn holds(&self, variable: VariableId) -> bool {
        self.buffers.contains_key(&variable)
    }

    /// What an assignment to a variable of this depth runs under, besides its guards.
    pub(super) fn tests(&self, variable: VariableId, depth: usize) -> Vec<Test> {
        let loops =
            self.running.iter().filter(|running| depth <= running.0).map(|running| running.1);
        self.holds(variable)
            .then_some(self.level)
            .into_iter()
            .chain(loops)
            .map(|test| (test, true))
            .collect()
    }
}

/// Whether a loop assigns other levels than its own, which its state cannot hold.
pub(super) fn moves_a_write(repeat: &While) -> bool {
    assignments(&repeat.body).iter().any(|assign| assign.target.is_vertical())
}

/// A loop in steps stores in the middle of a level. A condition or a callee's local that is used on
/// both sides of such a store needs a buffer too, as its pure field would be stale.
struct Lifetimes<'a> {
    flat: &'a Flat,
    stores: usize,
    /// For each variable, the stores before its first use.
    first_use: FxHashMap<VariableId, usize>,
    lasting: FxHashSet<VariableId>,
}

impl Lifetimes<'_> {
    fn across_stores(flat: &Flat, sweep: &Sweep) -> Result<FxHashSet<VariableId>, Diagnostic> {
        let mut lifetimes = Lifetimes {
            flat,
            stores: 0,
            first_use: Default::default(),
            lasting: Default::default(),
        };
        sweep.steps().for_each(|step| lifetimes.visit(step));
        let mut lasting = lifetimes.lasting;
        lasting.retain(|&variable| flat[variable].depth > sweep.depth);
        let reads = flat.reads(formulas(sweep.steps()));
        match reads.iter().find(|read| read.is_vertical() && lasting.contains(&read.variable)) {
            None => Ok(lasting),
            Some(read) => Err(Diagnostic::new(
                "E0610",
                "a function whose `while` assigns other levels cannot read its locals at any",
            )
            .with_label(flat[read.variable].span, "this is read at another level")),
        }
    }

    fn visit(&mut self, step: &Step) {
        match step {
            Step::Assign(assign) => self.uses(assign.formulas(), Some(assign.target.variable)),
            Step::While(repeat) => {
                let stores = usize::from(moves_a_write(repeat));
                self.uses([repeat.condition], None);
                self.stores += stores;
                repeat.body.iter().for_each(|step| self.visit(step));
                self.uses([repeat.condition], None);
                self.stores += stores;
            }
            Step::Sweep(_) => unreachable!("sweeps do not nest"),
        }
    }

    fn uses(&mut self, read: impl IntoIterator<Item = FormulaId>, target: Option<VariableId>) {
        for variable in self.flat.reads(read).into_iter().map(|read| read.variable).chain(target) {
            if *self.first_use.entry(variable).or_insert(self.stores) != self.stores {
                self.lasting.insert(variable);
            }
        }
    }
}

impl Executor<'_> {
    pub(super) fn by_planes(&mut self, sweep: &Sweep, column: Reach) -> Outcome {
        let lasting = Lifetimes::across_stores(self.flat, sweep)?;
        let mut offsets: IndexMap<VariableId, Vec<Option<i32>>> = IndexMap::new();
        for Assign { target, .. } in assignments(sweep.steps()) {
            offsets
                .entry(target.variable)
                .or_default()
                .push(target.slide.is_none().then_some(target.offset[2]));
        }
        let (mut buffers, mut fills) = (IndexMap::new(), Vec::new());
        for (id, boxes) in self.written(sweep.intervals()) {
            let (variable, reach) = (&self.flat[id], Reach::around(&boxes));
            let is_swept = variable.depth <= sweep.depth;
            if !is_swept && !lasting.contains(&id) {
                continue;
            }
            let axes = if is_swept { variable.axes } else { Axes::IJK };
            let (ranges, old) = (self.hull(id, axes, &boxes), self.values[id.index()]);
            let name = variable.name.clone().unwrap_or(Name::new_static("mask"));
            let (buffer, content) = self.buffer(name, variable.dtype, &ranges);
            let inside = boxes.iter().fold(self.fields.constant(false), |union, &part| {
                let part = self.fields.inside(part, axes);
                self.fields.binary(BinaryOp::Or, union, part)
            });
            let stored = self.fields.select(inside, content, old);
            let offsets = offsets[&id].iter().copied().collect::<Option<Vec<i32>>>();
            let window = self.window(&ranges, offsets.as_deref());
            if self.fields[old] != Field::Const(Scalar::zero(variable.dtype)) {
                fills.push(Store {
                    target: Memory::Buffer(buffer),
                    element: Vec::new(),
                    ranges,
                    reach,
                    value: old,
                });
            }
            self.values[id.index()] = stored;
            buffers.insert(id, Buffered { buffer, reach, stored, window });
        }
        self.push(fills);
        let level = self.fields.between(Axis::K, [Limit::Plane(0)], [Limit::Plane(1)]);
        self.mode = Mode::Planes(Planes { column, level, buffers, running: Vec::new() });
        let (start, stop) =
            self.fields.range(column, Axis::K).expect("a column lies in the domain");
        let body = self.block(|this| this.steps(sweep.steps()).map(|()| this.store(None)))?;
        self.body.push(Statement::For { start, stop, planes: Some(sweep.forward), body });
        Ok(())
    }

    fn planes(&mut self) -> &mut Planes {
        match &mut self.mode {
            Mode::Planes(planes) => planes,
            _ => unreachable!("a sweep that assigns other levels in a loop runs by planes"),
        }
    }

    fn buffer(&mut self, name: Name, dtype: Dtype, ranges: &Ranges) -> (usize, FieldId) {
        let (buffer, axes) = (self.buffers.len(), ranges.iter().map(|range| range.0).collect());
        self.buffers.push(Buffer { name, dtype, ranges: ranges.clone() });
        (buffer, self.fields.leaf(Field::Memory(Memory::Buffer(buffer)), dtype, axes))
    }

    /// The part of these ranges that assignments at these offsets from the current level reach.
    fn window(&mut self, ranges: &Ranges, offsets: Option<&[i32]>) -> Ranges {
        let ends = offsets.and_then(|offsets| offsets.iter().min().zip(offsets.iter().max()));
        let narrow = |&(axis, start, stop): &(Axis, FieldId, FieldId)| match ends {
            Some((&least, &most)) if axis == Axis::K => {
                let plane = self.fields.integer(Field::Plane);
                let [first, end] = [least, most + 1].map(|offset| self.fields.plus(plane, offset));
                (
                    axis,
                    self.fields.binary(BinaryOp::Maximum, start, first),
                    self.fields.binary(BinaryOp::Minimum, stop, end),
                )
            }
            _ => (axis, start, stop),
        };
        ranges.iter().map(narrow).collect()
    }

    fn block(
        &mut self,
        body: impl FnOnce(&mut Self) -> Outcome,
    ) -> Result<Vec<Statement>, Diagnostic> {
        let outer = std::mem::take(&mut self.body);
        body(self)?;
        Ok(std::mem::replace(&mut self.body, outer))
    }

    /// Stores all that has been assigned since the last time, and `also` with it.
    fn store(&mut self, also: Option<Store>) {
        let Mode::Planes(Planes { column, buffers, .. }) = &self.mode else { return };
        let mut stores = Vec::from_iter(also);
        for (variable, buffered) in buffers {
            let value = std::mem::replace(&mut self.values[variable.index()], buffered.stored);
            let has_levels = buffered.window.iter().any(|range| range.0 == Axis::K);
            let reach =
                if has_levels { buffered.reach } else { buffered.reach.with(Axis::K, *column) };
            let (target, ranges) = (Memory::Buffer(buffered.buffer), buffered.window.clone());
            stores.extend((value != buffered.stored).then_some(Store {
                target,
                element: Vec::new(),
                ranges,
                reach,
                value,
            }));
        }
        self.push(stores);
    }

    /// What a variable in a buffer holds after an assignment at the current level. The first test
    /// is for that level.
    pub(super) fn set_in_plane(
        &mut self,
        assign: &Assign,
        mut tests: Vec<Test>,
        value: FieldId,
    ) -> FieldId {
        let (target, plane, column) =
            (&assign.target, self.fields.integer(Field::Plane), self.planes().column);
        let old = self.values[target.variable.index()];
        let has_levels =
            self.planes().buffers[&target.variable].window.iter().any(|range| range.0 == Axis::K);
        let columns = self
            .fields
            .inside(columns_of(assign), self.flat[target.variable].axes.without(Axis::K.into()));
        tests.insert(1, (columns, true));
        if has_levels && target.slide.is_none() {
            let back = [0, 0, -target.offset[2]];
            tests.iter_mut().for_each(|test| test.0 = self.fields.shift(test.0, back));
            let value = self.fields.shift(value, back);
            return self.fields.update(old, &tests, value);
        }
        let level = target.slide.map(|slide| self.level(slide, target.offset[2], &[]));
        let mut at_plane = |field| self.fields.jump(field, vec![(Dimension::K, plane)], column);
        let Some((level, here)) = level else {
            let updated = self.fields.update(old, &tests[1..], value);
            return self.fields.jump(updated, vec![(Dimension::K, plane)], column);
        };
        let mut tests: Vec<Test> =
            tests[1..].iter().map(|&(test, holds)| (at_plane(test), holds)).collect();
        let (level, value) = (at_plane(level), at_plane(value));
        tests.push((self.fields.binary(BinaryOp::Eq, here, level), true));
        self.fields.update(old, &tests, value)
    }

    /// Runs a `while` that assigns other levels, one step at a time for a whole plane. Nothing can
    /// end a `for` early, so it takes the stated limit, or else enough steps to go through a column.
    pub(super) fn while_in_steps(&mut self, repeat: &While) -> Outcome {
        let body = assignments(&repeat.body);
        let moved =
            *body.iter().find(|assign| assign.target.is_vertical()).expect("it moves a write");
        let column = self.planes().column;
        let columns = Vec::from_iter(body.iter().map(|assign| columns_of(assign)));
        let reach = Reach::around(&columns).with(Axis::K, column);
        let ranges = self.ranges(moved.target.variable, Axes::IJK, reach);
        let (buffer, running) = self.buffer(Name::new_static("running"), Dtype::Bool, &ranges);
        let window = self.window(&ranges, Some(&[0]));
        let test_again = |this: &mut Self, tests: &[Test]| {
            let (condition, no) =
                (this.evaluate(repeat.condition, &[]), this.fields.constant(false));
            let value = this.fields.update(no, tests, condition);
            let target = Memory::Buffer(buffer);
            this.store(Some(Store {
                target,
                element: Vec::new(),
                ranges: window.clone(),
                reach,
                value,
            }));
        };
        let tests = self.tests(&repeat.guards, moved.target.variable);
        test_again(self, &tests);

        let (levels, start) = (self.fields.integer(Field::Size(Axis::K)), self.fields.constant(0));
        let twice = self.fields.binary(BinaryOp::Plus, levels, levels);
        let enough = self.fields.plus(twice, 8);
        let stop = repeat.limit.map_or(enough, |limit| self.step_limit(limit));
        self.planes().running.push((repeat.depth, running));
        let steps = self.block(|this| {
            this.steps(&repeat.body).map(|()| test_again(this, &[(running, true)]))
        })?;
        self.planes().running.pop();
        self.body.push(Statement::For { start, stop, planes: None, body: steps });

        // Where it still runs, a loop that does nothing reaches the same limit and reports it.
        let (variable, id) = (moved.target.variable, self.fields.open_loop());
        let old = self.fields.shift(self.values[variable.index()], moved.target.offset);
        let members =
            vec![(old, self.fields.state(id, 0, 0, (self.flat[variable].dtype, Axes::IJK)))];
        let kind = LoopKind::While { condition: running, limit: stop };
        let same =
            self.fields.close_loop(id, Loop { kind, nesting: 0, members, span: repeat.span })[0];
        let target = Read { slide: None, ..moved.target.clone() };
        let tests = vec![(self.planes().level, true), (running, true)];
        self.set(&Assign { target, guards: Vec::new(), ..*moved }, tests, same);
        Ok(())
    }
}
