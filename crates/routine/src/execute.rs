//! Executes a flat routine symbolically, on pure fields in place of arrays.
//!
//! An assignment only changes which field its variable stands for, so most [`arguments`] are stored
//! only by one last statement. A sweep becomes scans over [`columns`] if it can, and otherwise a
//! loop over [`planes`]. A `while` becomes a [`pointwise`] pure loop if it can, and otherwise runs
//! in [`lockstep`]. Scans and pure loops keep what they assign at computed indices in [`arrays`].

mod arguments;
mod arrays;
mod boxes;
mod columns;
mod formulas;
mod lockstep;
mod patches;
mod planes;
mod pointwise;

use itir::limits::{self};
use itir::{Diagnostic, Scalar};
use rustc_hash::FxHashMap;

use self::arguments::Arguments;
use self::arrays::Array;
use self::boxes::levels;
use self::columns::Columns;
use self::planes::Planes;
use super::extent::{Extent, Size, domain, join};
use super::fields::{Dimension, Field, FieldId, Fields, Memory, Test};
use super::flat::{Assign, Flat, Guard, Step, Sweep, VariableId};
use super::program::{Buffer, Program, Statement, Store};

pub(super) fn execute(flat: &Flat) -> Result<Program, Diagnostic> {
    let mut executor = Executor {
        flat,
        fields: Fields::default(),
        values: Vec::new(),
        arguments: Arguments::new(flat),
        arrays: FxHashMap::default(),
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
    /// The variables whose values are arrays in the state of an open loop.
    arrays: FxHashMap<VariableId, Array>,
    /// The value that each variable of the open `while` loops had before them. A read at an offset
    /// sees this value.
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
        self.fields.jump(array, indices, Extent::EVERYWHERE)
    }

    fn steps<'s>(&mut self, steps: impl IntoIterator<Item = &'s Step>) -> Outcome {
        for step in steps {
            match step {
                Step::Assign(assign) => {
                    let tests = self.tests(&assign.guards, assign.target.variable);
                    let assumed = self.tests(&assign.assumptions, assign.target.variable);
                    let known =
                        [self.level_test(assign.target.variable), tests.clone(), assumed].concat();
                    let value = self.evaluate(assign.value, &known);
                    if self.arrays.contains_key(&assign.target.variable) {
                        self.update_array(assign, &tests, value);
                    } else {
                        let value = self.with_element(assign, &known, value);
                        self.set(assign, tests, value);
                    }
                }
                Step::While(repeat)
                    if !matches!(self.mode, Mode::Columns(_))
                        && lockstep::is_needed(self.flat, repeat) =>
                {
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
            self.arrays.clear();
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

    /// The test for the current level, if the target is assigned one plane at a time.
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

    fn push(&mut self, stores: Vec<Store>) {
        if !stores.is_empty() {
            self.body.push(Statement::Assign(stores));
        }
    }
}
