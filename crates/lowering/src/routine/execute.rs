//! Runs a flat routine on pure fields in place of arrays.
//!
//! An assignment only changes which field its variable stands for, so the arguments stay as they
//! are until one last statement stores them all. A sweep becomes scans over [`columns`] where it
//! can, and otherwise a loop over [`planes`].

mod columns;
mod planes;

use std::collections::VecDeque;

use indexmap::{IndexMap, IndexSet};
use itir::limits::{self, deep};
use itir::{BinaryOp, Diagnostic, Dtype, Name, Scalar, Span};
use rustc_hash::FxHashMap;

use self::columns::Columns;
use self::planes::Planes;
use super::fields::{Dimension, Field, FieldId, Fields, Loop, LoopKind, Memory, Test};
use super::flat::{
    Assign, Flat, Formula, FormulaId, Guard, Read, Step, Sweep, Variable, VariableId, While,
    assignments,
};
use super::reach::{Reach, Size, domain, join};
use super::{Axes, Axis, Conventions, Range};

/// The steps of a `while`, unless a routine says otherwise.
const WHILE_LIMIT: u32 = 100_000;

pub(super) fn execute(flat: &Flat) -> Result<Program, Diagnostic> {
    let mut executor = Executor {
        flat,
        fields: Fields::default(),
        values: Vec::new(),
        before_loop: FxHashMap::default(),
        loops: Vec::new(),
        mode: Mode::Parallel,
        buffers: Vec::new(),
        body: Vec::new(),
    };
    executor.values =
        (0..flat.variables.len()).map(|index| executor.initial(VariableId::new(index))).collect();
    executor.steps(&flat.steps)?;
    executor.store_arguments();
    let Executor { fields, buffers, body, .. } = executor;
    Ok(Program { fields, buffers, body })
}

/// Statements that store pure fields.
pub(super) struct Program {
    pub(super) fields: Fields,
    pub(super) buffers: Vec<Buffer>,
    pub(super) body: Vec<Statement>,
}

/// An array that the program declares.
pub(super) struct Buffer {
    pub(super) name: Name,
    pub(super) dtype: Dtype,
    pub(super) ranges: Ranges,
}

/// For each axis of an array, a first index and the one after the last.
pub(super) type Ranges = Vec<(Axis, FieldId, FieldId)>;

pub(super) enum Statement {
    Assign(Vec<Store>),
    /// Its counter is [`Field::Plane`] if it has a direction: forward or not.
    For {
        start: FieldId,
        stop: FieldId,
        planes: Option<bool>,
        body: Vec<Statement>,
    },
}

pub(super) struct Store {
    pub(super) target: Memory,
    /// Indices of the target's data dimensions.
    pub(super) element: Vec<u32>,
    pub(super) ranges: Ranges,
    /// It holds the ranges.
    pub(super) reach: Reach,
    pub(super) value: FieldId,
}

type Outcome = Result<(), Diagnostic>;

struct Executor<'a> {
    flat: &'a Flat,
    fields: Fields,
    /// What each variable holds.
    values: Vec<FieldId>,
    /// For the state of the open `while` loops, what other points see of it.
    before_loop: FxHashMap<VariableId, FieldId>,
    /// The depths of the open `while` loops.
    loops: Vec<usize>,
    mode: Mode,
    buffers: Vec<Buffer>,
    /// The statements of the innermost block.
    body: Vec<Statement>,
}

enum Mode {
    Parallel,
    Columns(Columns),
    Planes(Planes),
}

impl Executor<'_> {
    /// What a variable holds before its first assignment.
    fn initial(&mut self, variable: VariableId) -> FieldId {
        let variable = &self.flat[variable];
        let Some(home) = &variable.home else {
            return self.fields.constant(Scalar::zero(variable.dtype));
        };
        let array = self.fields.leaf(
            Field::Memory(Memory::Argument(home.argument)),
            variable.dtype,
            variable.axes,
        );
        let index = |(dimension, &index): (usize, &u32)| {
            (Dimension::Data(dimension), self.fields.constant(i64::from(index)))
        };
        let indices = home.element.iter().enumerate().map(index).collect();
        self.fields.jump(array, indices, Reach::EVERYWHERE)
    }

    fn steps<'s>(&mut self, steps: impl IntoIterator<Item = &'s Step>) -> Outcome {
        for step in steps {
            match step {
                Step::Assign(assign) => {
                    let tests = self.tests(&assign.guards, assign.target.variable);
                    let value = self.evaluate(assign.value, &tests);
                    self.set(assign, tests, value);
                }
                Step::While(repeat) if planes::moves_a_write(repeat) => {
                    self.while_in_steps(repeat)?
                }
                Step::While(repeat) => self.while_(repeat)?,
                Step::Sweep(sweep) => self.sweep(sweep)?,
            }
            if self.fields.size() > limits::NODES {
                return Err(Diagnostic::new(
                    "E0110",
                    format!("the routine has over {} pure parts", limits::NODES),
                ));
            }
        }
        Ok(())
    }

    fn sweep(&mut self, sweep: &Sweep) -> Outcome {
        let Some(column) =
            sweep.sections.iter().map(|(interval, _)| levels(*interval)).fold(None, join)
        else {
            return Ok(());
        };
        let before = self.values.clone();
        if !self.by_columns(sweep, column)? {
            self.values = before;
            self.by_planes(sweep, column)?;
        }
        self.mode = Mode::Parallel;
        Ok(())
    }

    /// The guards of an assignment that lie inside the innermost open `while`, as tests.
    fn tests(&mut self, guards: &[Guard], target: VariableId) -> Vec<Test> {
        let innermost = self.loops.last().copied();
        let inner = guards.iter().filter(|guard| Some(guard.depth) > innermost);
        let mut tests = match &self.mode {
            Mode::Planes(planes) if innermost.is_none() => {
                planes.tests(target, self.flat[target].depth)
            }
            _ => Vec::new(),
        };
        tests.extend(inner.map(|guard| (self.evaluate(guard.condition, &[]), guard.holds)));
        tests
    }

    /// Gives the target of an assignment a value where the tests pass.
    fn set(&mut self, assign: &Assign, mut tests: Vec<Test>, value: FieldId) {
        let id = assign.target.variable;
        let (variable, old) = (&self.flat[id], self.values[id.index()]);
        let new = match &self.mode {
            Mode::Planes(planes) if self.loops.is_empty() && planes.holds(id) => {
                self.set_in_plane(assign, tests, value)
            }
            Mode::Parallel | Mode::Planes(_) if variable.home.is_some() => {
                tests.insert(0, (self.fields.inside(domain(Size::Any), variable.axes), true));
                self.fields.update(old, &tests, value)
            }
            _ => self.fields.update(old, &tests, value),
        };
        self.values[id.index()] = new;
        if let Some(name) = &variable.name {
            self.fields.name(value, name, assign.span, false);
            self.fields.name(new, name, assign.span, true);
        }
    }

    fn while_(&mut self, repeat: &While) -> Outcome {
        let flat = self.flat;
        let mut state = IndexMap::new();
        for assign in assignments(&repeat.body)
            .into_iter()
            .filter(|one| flat[one.target.variable].depth <= repeat.depth)
        {
            state.entry(assign.target.variable).or_insert(assign);
        }
        let nesting = self.loops.len() as u32 + u32::from(matches!(self.mode, Mode::Columns(_)));
        let (id, outer_view) = (self.fields.open_loop(), self.before_loop.clone());
        let first: Vec<FieldId> =
            state.keys().map(|variable| self.values[variable.index()]).collect();
        for (member, &variable) in state.keys().enumerate() {
            self.before_loop.entry(variable).or_insert(first[member]);
            // Its axes are not known yet, and taking them all keeps it from being shifted.
            self.values[variable.index()] =
                self.fields.state(id, nesting, member, (flat[variable].dtype, flat[variable].axes));
        }
        self.loops.push(repeat.depth);
        let condition = self.evaluate(repeat.condition, &[]);
        self.steps(&repeat.body)?;
        self.loops.pop();
        self.before_loop = outer_view;

        let members = state.keys().zip(&first).map(|(variable, &first)| {
            (first, std::mem::replace(&mut self.values[variable.index()], first))
        });
        let members = members.collect();
        let limit = self.step_limit(repeat.limit.unwrap_or(WHILE_LIMIT));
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
            self.check_result(assign.target.variable, result, repeat.span)?;
            self.set(assign, tests, result);
        }
        Ok(())
    }

    fn step_limit(&mut self, steps: u32) -> FieldId {
        self.fields.constant(i32::try_from(steps).unwrap_or(i32::MAX))
    }

    fn check_result(&self, variable: VariableId, result: FieldId, span: Option<Span>) -> Outcome {
        let (variable, facts) = (&self.flat[variable], self.fields.facts(result));
        let name = variable.name.clone().unwrap_or_default();
        let swept =
            if matches!(self.mode, Mode::Parallel) { Axes::default() } else { Axis::K.into() };
        let (code, message) = match facts.axes.without(variable.axes | swept).iter().next() {
            _ if facts.is_unknowable() && !matches!(self.mode, Mode::Columns(_)) => {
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

    /// The field of a formula, which need only be right where the tests pass.
    fn evaluate(&mut self, formula: FormulaId, tests: &[Test]) -> FieldId {
        let flat = self.flat;
        let mut operand = |operand| deep(|| self.evaluate(operand, tests));
        match flat[formula] {
            Formula::Const(value) => self.fields.constant(value),
            Formula::Read(ref read) => deep(|| self.read(read, tests)),
            Formula::Position(axis) => self.fields.integer(Field::Position(axis)),
            Formula::Inside(ref region) => self.fields.region(region),
            Formula::Unary(op, a) => {
                let a = operand(a);
                self.fields.unary(op, a)
            }
            Formula::Binary(op, a, b) => {
                let (a, b) = (operand(a), operand(b));
                self.fields.binary(op, a, b)
            }
            Formula::Cast(dtype, a) => {
                let a = operand(a);
                self.fields.cast(dtype, a)
            }
            Formula::Select(condition, a, b) => {
                let (condition, a, b) = (operand(condition), operand(a), operand(b));
                self.fields.select(condition, a, b)
            }
        }
    }

    fn read(&mut self, read: &Read, tests: &[Test]) -> FieldId {
        let (variable, [i, j, k]) = (read.variable, read.offset);
        let own = self.values[variable.index()];
        let seen = self.before_loop.get(&variable).copied().unwrap_or(own);
        if let Some(value) = self.read_in_column(read, own, seen, tests) {
            return value;
        }
        let element = read.element.iter().enumerate();
        let mut indices: Vec<_> = element
            .map(|(dimension, &index)| (Dimension::Data(dimension), self.evaluate(index, tests)))
            .collect();
        let Some(slide) = read.slide else {
            let value = if read.offset == [0; 3] {
                self.fields.given(own, tests)
            } else {
                self.fields.shift(seen, read.offset)
            };
            return self.fields.jump(value, indices, Reach::EVERYWHERE);
        };
        let (mut level, here) = self.level(slide, k, tests);
        let mut levels = Reach::EVERYWHERE;
        if self.flat.conventions == Conventions::Gtscript {
            if self.flat[variable].home.is_none() {
                levels = domain(Size::Any);
            }
            let (_, start, stop) = self.ranges(variable, Axis::K.into(), levels)[0];
            let last = self.fields.plus(stop, -1);
            for (op, end) in [(BinaryOp::Minimum, last), (BinaryOp::Maximum, start)] {
                let end = self.fields.cast(self.fields.facts(level).dtype, end);
                level = self.fields.binary(op, level, end);
            }
        }
        indices.push((Dimension::K, level));
        let beside = self.fields.shift(seen, [i, j, 0]);
        let value = self.fields.jump(beside, indices, levels);
        if own == seen || [i, j] != [0, 0] {
            return value;
        }
        let stays = self.fields.binary(BinaryOp::Eq, level, here);
        self.fields.select(stays, own, value)
    }

    /// The level that a run-time offset leads to, and in the same dtype the one that it starts from.
    fn level(&mut self, slide: FormulaId, offset: i32, tests: &[Test]) -> (FieldId, FieldId) {
        let position = self.fields.integer(Field::Position(Axis::K));
        let (here, slide) = (self.fields.cast(Dtype::Int64, position), self.evaluate(slide, tests));
        let mut level = match self.fields[slide] {
            Field::Binary(BinaryOp::Minus, absolute, from) if from == here => absolute,
            _ => self.fields.binary(BinaryOp::Plus, here, slide),
        };
        if offset != 0 {
            let offset = self.fields.constant(i64::from(offset));
            level = self.fields.binary(BinaryOp::Plus, level, offset);
        }
        let level = self.fields.narrow_level(level);
        (level, self.fields.cast(self.fields.facts(level).dtype, position))
    }

    /// Adds the last statement. Its ranges are tight, since an array may end where its intervals do.
    fn store_arguments(&mut self) {
        let mut stores = Vec::new();
        for (variable, boxes) in self.written([(Range::DOMAIN, &self.flat.steps)]) {
            let Variable { axes, home: Some(home), .. } = &self.flat[variable] else { continue };
            let ranges = self.hull(variable, *axes, &boxes);
            let (reach, value) = (Reach::around(&boxes), self.values[variable.index()]);
            let (target, element) = (Memory::Argument(home.argument), home.element.clone());
            stores.push(Store { target, element, ranges, reach, value });
        }
        self.push(stores);
    }

    /// For each variable that these sections assign, boxes around the points that they may assign.
    /// None includes another.
    fn written<'s>(
        &self,
        sections: impl IntoIterator<Item = (Range, &'s Vec<Step>)>,
    ) -> IndexMap<VariableId, Vec<Reach>> {
        let mut written = IndexMap::<_, Vec<Reach>>::new();
        let mut pending = VecDeque::from_iter(sections);
        while let Some((interval, steps)) = pending.pop_front() {
            for step in steps {
                match step {
                    Step::Assign(assign) => {
                        let Some(new) = self.reach(assign, interval) else { continue };
                        let boxes = written.entry(assign.target.variable).or_default();
                        if !boxes.iter().any(|old| old.includes(new)) {
                            boxes.retain(|&old| !new.includes(old));
                            boxes.push(new);
                        }
                    }
                    Step::While(repeat) => pending.push_back((interval, &repeat.body)),
                    Step::Sweep(sweep) => pending.extend(sweep.intervals()),
                }
            }
        }
        written
    }

    /// It has no vertical ends for a run-time offset into an argument, whose array bounds it.
    fn reach(&self, assign: &Assign, interval: Range) -> Option<Reach> {
        let mut reach = columns_of(assign).with(Axis::K, levels(interval)?);
        for guard in assign.guards.iter().filter(|guard| guard.holds) {
            if let Formula::Inside(region) = &self.flat[guard.condition] {
                reach = reach.within(region, Size::Any)?;
            }
        }
        Some(match (assign.target.slide, &self.flat[assign.target.variable].home) {
            (None, _) => reach.shifted(assign.target.offset),
            (Some(_), None) => reach.with(Axis::K, domain(Size::Any)),
            (Some(_), Some(_)) => reach.with(Axis::K, Reach::EVERYWHERE),
        })
    }

    /// Ranges that hold some boxes. Only a call knows which of their levels are the outermost.
    fn hull(&mut self, variable: VariableId, axes: Axes, boxes: &[Reach]) -> Ranges {
        let mut ranges = self.ranges(variable, axes, Reach::around(boxes));
        if let Some((Axis::K, start, stop)) = ranges.last_mut() {
            let levels = boxes.iter().map(|&part| self.ranges(variable, Axis::K.into(), part)[0]);
            let (starts, stops): (IndexSet<_>, IndexSet<_>) =
                levels.map(|(_, start, stop)| (start, stop)).unzip();
            for (end, ends, op) in
                [(start, starts, BinaryOp::Minimum), (stop, stops, BinaryOp::Maximum)]
            {
                if !ends.contains(end) {
                    *end = self.fields.outermost(op, ends);
                }
            }
        }
        ranges
    }

    /// The ranges of a box, or where it has no ends those of the variable's array.
    fn ranges(&mut self, variable: VariableId, axes: Axes, reach: Reach) -> Ranges {
        let argument = self.flat[variable].home.as_ref().map(|home| home.argument);
        let range = |axis| {
            let (start, stop) = self.fields.range(reach, axis).unwrap_or_else(|| {
                let argument = argument.expect("only a box in an argument lacks ends");
                [false, true].map(|end| self.fields.integer(Field::ArrayEnd(argument, end))).into()
            });
            (axis, start, stop)
        };
        axes.iter().map(range).collect()
    }

    fn push(&mut self, stores: Vec<Store>) {
        if !stores.is_empty() {
            self.body.push(Statement::Assign(stores));
        }
    }
}

/// The part of the domain that lies in an interval.
fn levels(interval: Range) -> Option<Reach> {
    domain(Size::Any).along(Axis::K, interval, Size::Any)
}

/// The columns where an assignment runs, before its guards.
fn columns_of(assign: &Assign) -> Reach {
    assign.extent.and_then(|extent| extent.assuming(Size::Any)).unwrap_or(domain(Size::Any))
}
