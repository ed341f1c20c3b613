//! Runs a flat routine on pure fields in place of arrays.
//!
//! An assignment only changes which field its variable stands for, so the [`arguments`] mostly stay
//! as they are until one last statement stores them all. A sweep becomes scans over [`columns`]
//! where it can, and otherwise a loop over [`planes`]. A `while` is a pure loop at each point where
//! it can, and otherwise runs in [`lockstep`].

mod arguments;
mod boxes;
mod columns;
mod lockstep;
mod patches;
mod planes;

use indexmap::IndexMap;
use itir::limits::{self, deep};
use itir::{BinaryOp, Builtin, Diagnostic, Dtype, Scalar, Span};
use rustc_hash::FxHashMap;

use self::arguments::Arguments;
use self::boxes::levels;
use self::columns::Columns;
use self::planes::Planes;
use super::fields::{Dimension, Field, FieldId, Fields, Loop, LoopKind, Memory, Test};
use super::flat::{
    Assign, Flat, Formula, FormulaId, Guard, Read, Step, Sweep, VariableId, While, assignments,
};
use super::program::{Buffer, Program, Statement, Store};
use super::reach::{Reach, Size, domain, join};
use super::{Axes, Axis, Conventions};

/// The steps of a `while`, unless a routine says otherwise.
const WHILE_LIMIT: u32 = 100_000;

pub(super) fn execute(flat: &Flat) -> Result<Program, Diagnostic> {
    let mut executor = Executor {
        flat,
        fields: Fields::default(),
        values: Vec::new(),
        arguments: Arguments::new(flat),
        before_loop: FxHashMap::default(),
        loops: Vec::new(),
        mode: Mode::Parallel,
        buffers: Vec::new(),
        body: Vec::new(),
    };
    executor.values =
        (0..flat.variables.len()).map(|index| executor.stored(VariableId::new(index))).collect();
    executor.routine()?;
    let Executor { fields, buffers, body, .. } = executor;
    Ok(Program { fields, buffers, body, snapshots: FxHashMap::default() })
}

type Outcome = Result<(), Diagnostic>;

struct Executor<'a> {
    flat: &'a Flat,
    fields: Fields,
    /// What each variable holds.
    values: Vec<FieldId>,
    arguments: Arguments,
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
    /// What a variable's argument holds now, or for a local what it starts as.
    fn stored(&mut self, variable: VariableId) -> FieldId {
        let variable = &self.flat[variable];
        let Some(home) = &variable.home else {
            return self.fields.constant(Scalar::zero(variable.dtype));
        };
        let array = self.fields.leaf(
            Field::Memory(Memory::Argument(self.arguments.version(home.argument))),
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
                    let known = [self.level_test(assign.target.variable), tests.clone()].concat();
                    let value = self.evaluate(assign.value, &known);
                    self.set(assign, tests, value);
                }
                Step::While(repeat) if lockstep::is_needed(self.flat, repeat) => {
                    self.in_lockstep(step, repeat)?
                }
                Step::While(repeat) => self.while_(repeat)?,
                Step::Sweep(sweep) => self.sweep(sweep)?,
            }
            self.store_in_place(step);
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
        let (before, in_place) = (self.values.clone(), self.swept_in_place(sweep));
        if !in_place.is_empty() || !self.by_columns(sweep, column)? {
            (self.values, self.mode) = (before, Mode::Parallel);
            self.by_planes(sweep, column, in_place)?;
        }
        self.mode = Mode::Parallel;
        Ok(())
    }

    /// The guards of an assignment that lie inside the innermost open `while`, as tests.
    fn tests(&mut self, guards: &[Guard], target: VariableId) -> Vec<Test> {
        let innermost = self.loops.last().copied();
        let inner = guards.iter().filter(|guard| Some(guard.depth) > innermost);
        let mut tests = match &self.mode {
            Mode::Planes(planes) if innermost.is_none() => planes.tests(self.flat[target].depth),
            _ => Vec::new(),
        };
        tests.extend(inner.map(|guard| (self.evaluate(guard.condition, &[]), guard.holds)));
        tests
    }

    /// The test for the current level, if that alone is assigned to a variable.
    fn level_test(&self, target: VariableId) -> Vec<Test> {
        match &self.mode {
            Mode::Planes(planes) if self.loops.is_empty() && planes.holds(target) => {
                Vec::from_iter(planes.level.map(|level| (level, true)))
            }
            _ => Vec::new(),
        }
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
            self.check_result(assign.target.variable, result, repeat.span)?;
            self.set(assign, tests, result);
        }
        Ok(())
    }

    fn step_limit(&mut self, repeat: &While) -> FieldId {
        self.fields.constant(i32::try_from(repeat.limit.unwrap_or(WHILE_LIMIT)).unwrap_or(i32::MAX))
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
            Formula::Fault(builtin, variable) => self.fault(builtin, variable),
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
        let (wanted, here) = self.level(slide, k, tests);
        let (level, levels) = match self.flat.conventions {
            Conventions::Gtscript => self.nearest_level(variable, wanted),
            Conventions::Itir => (wanted, Reach::EVERYWHERE),
        };
        indices.push((Dimension::K, level));
        let beside = self.fields.shift(seen, [i, j, 0]);
        let mut value = self.fields.jump(beside, indices, levels);
        if own != seen && [i, j] == [0, 0] {
            let stays = self.fields.binary(BinaryOp::Eq, level, here);
            value = self.fields.select(stays, own, value);
        }
        self.unless_moved(variable, [wanted, level], value)
    }

    /// The level of a variable that is nearest to `level`, and a box that holds all its levels.
    fn nearest_level(&mut self, variable: VariableId, mut level: FieldId) -> (FieldId, Reach) {
        let levels =
            if self.flat[variable].home.is_some() { Reach::EVERYWHERE } else { domain(Size::Any) };
        let (_, start, stop) = self.ranges(variable, Axis::K.into(), levels)[0];
        let last = self.fields.plus(stop, -1);
        for (op, end) in [(BinaryOp::Minimum, last), (BinaryOp::Maximum, start)] {
            let end = self.fields.cast(self.fields.facts(level).dtype, end);
            level = self.fields.binary(op, level, end);
        }
        (level, levels)
    }

    /// In checked mode, a fault in place of `value` where the nearest level is not the wanted one.
    fn unless_moved(
        &mut self,
        variable: VariableId,
        [wanted, nearest]: [FieldId; 2],
        value: FieldId,
    ) -> FieldId {
        if !self.flat.checked || wanted == nearest {
            return value;
        }
        let is_inside = self.fields.binary(BinaryOp::Eq, wanted, nearest);
        let fault = self.fault(Builtin::OutOfRange, variable);
        self.fields.select(is_inside, value, fault)
    }

    fn fault(&mut self, builtin: Builtin, variable: VariableId) -> FieldId {
        let (name, dtype) = (self.flat[variable].name.clone(), self.flat[variable].dtype);
        let name = name.unwrap_or("temporary".into());
        self.fields.leaf(Field::Fault(builtin, name, dtype), dtype, Axes::default())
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

    fn push(&mut self, stores: Vec<Store>) {
        if !stores.is_empty() {
            self.body.push(Statement::Assign(stores));
        }
    }
}
