//! Checks a routine for the types of its arguments, and flattens it.
//!
//! Calls are expanded where they stand, so a routine without annotations is generic, and offsets,
//! tuples and vectors exist only here. After an error, or for a parameter that nobody has passed
//! yet, checking goes on with an [unknown](Value::Unknown) value that fits everywhere.

mod annotation;
mod arithmetic;
mod assign;
mod call;
mod computation;
mod control;
mod elements;
mod entry;
mod expression;
mod guesses;
mod index;
mod levels;
mod locals;
mod order;
mod outputs;
mod results;
mod select;
mod trials;
mod value;
mod warnings;
mod write;

use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use itir::{Diagnostic, Dtype, Name, Span, limits};
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use self::guesses::Guesses;
use self::guesses::Open;
pub(super) use self::trials::{Expansion, Trials};
use self::value::{Point, Value};
use super::aliases::Aliases;
use super::flat::{Flat, Formula, FormulaId, Read, Step, Variable, VariableId};
use super::{Access, Axes, Conventions, Kind, Library, Range, Routine, Specialisation, Type};

/// The most guards and loops around a statement, those of its callers included.
const NESTING: usize = 1000;

/// Flattens a routine that is to be run.
pub(super) fn entry(
    library: &Library,
    routine: &Routine,
    specialisation: &Specialisation,
) -> Result<Flat, Vec<Diagnostic>> {
    let mut expander = Expander::new(library, routine);
    expander.flat.aliases = Aliases::new(&specialisation.aliases);
    expander.flat.checked = specialisation.checked;
    expander.program(routine, Some(&specialisation.given));
    if expander.errors.is_empty() { Ok(expander.flat) } else { Err(expander.errors) }
}

type Checked<T> = Result<T, Diagnostic>;

fn error(code: &'static str, span: Option<Span>, message: impl Into<String>) -> Diagnostic {
    Diagnostic::new(code, message).with_label(span, "")
}

struct Expander<'a> {
    library: &'a Library,
    /// The routine so far. Its steps are those of the innermost open block.
    flat: Flat,
    /// By [`VariableId::index`].
    states: Vec<State>,
    /// The variables in the order of their first assignments, so that leaving a branch can mark
    /// them unassigned again.
    trail: Vec<VariableId>,
    context: Vec<Context>,
    frame: Frame,
    /// The routines being expanded, with the places of their calls.
    callers: IndexMap<Name, Option<Span>>,
    /// For each routine met, how often it assigns each name.
    targets: FxHashMap<Name, Rc<FxHashMap<Name, usize>>>,
    /// The results of calls that changed none of their arguments.
    results: FxHashMap<call::Key, Value>,
    /// The variables that are stored in arguments.
    argument_variables: Vec<VariableId>,
    /// How many assignments any routine has made to variables of its callers.
    effects: usize,
    /// The values assigned so far to each [output](Expander::output_dtypes) whose dtype is being
    /// inferred.
    watched: IndexMap<VariableId, Vec<Point>>,
    /// How many more expressions and guards may be expanded.
    fuel: usize,
    types: Option<IndexMap<Span, String>>,
    guesses: Guesses,
    /// The routines that have been called.
    called: FxHashSet<Name>,
    /// The sequential computation that is being expanded.
    sweep: Option<levels::Sweep>,
    /// Whether there has been a power of integers whose exponent may be negative.
    has_integer_power: bool,
    errors: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
}

/// What checking knows about a variable.
#[derive(Clone)]
struct State {
    role: Role,
    /// Whether it is assigned on every path to here.
    assigned: bool,
    /// The levels at which it is certain to be still unassigned.
    gaps: Vec<levels::Levels>,
    /// The number of assignments to it so far.
    writes: usize,
    /// Whether it holds an [unknown](Value::Unknown) value.
    unknown: bool,
    /// The variable that it replaced when it got a wider type, or else itself.
    original: VariableId,
    /// The [guessed](guesses) parameters that its dtype depends on, and those that its axes depend
    /// on.
    open: Open,
    open_axes: Open,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// An argument, which converts the values that it is assigned to its own dtype.
    Argument,
    /// An argument that may not be assigned.
    Input,
    /// A local with an annotation, which its values must agree with.
    Declared,
    /// A local that takes the widest type of its values.
    Inferred,
    /// The result of a routine. It is like an inferred local, but is not assigned at points that
    /// have returned.
    Result,
    /// Whether a point has returned.
    Returned,
    /// A value that is never assigned again.
    Snapshot,
}

/// Something that encloses a statement.
#[derive(Clone, Copy)]
enum Context {
    Guard {
        condition: Point,
        holds: bool,
    },
    /// The rest of a routine after a `return` that only some points took. The routine's locals,
    /// which start at `first_local`, are still computed at those points, because their neighbours
    /// may read them.
    Running {
        returned: Point,
        first_local: usize,
    },
    While,
    /// A section of a sequential computation, with its interval.
    Sweep(Range),
}

/// One expansion of a routine.
#[derive(Default)]
struct Frame {
    names: IndexMap<Name, Value>,
    targets: Rc<FxHashMap<Name, usize>>,
    inputs: Vec<(Name, Option<Span>)>,
    dtypes: Rc<IndexMap<Name, Dtype>>,
    while_limit: Option<u32>,
    /// Whether a caller may still define named dtypes.
    open_dtypes: bool,
    is_fencil: bool,
    /// The length of the context at the call.
    depth: usize,
    /// The depth of new locals, which a scope raises.
    scope: usize,
    first_local: usize,
    returns: Option<Type>,
    result: Option<Value>,
    returned: Option<VariableId>,
    /// The `return` statements expanded so far.
    exits: usize,
}

impl<'a> Expander<'a> {
    fn new(library: &'a Library, entry: &Routine) -> Self {
        let flat = Flat {
            arguments: Vec::new(),
            variables: Vec::new(),
            shapes: FxHashMap::default(),
            formulas: IndexSet::default(),
            steps: Vec::new(),
            conventions: entry.conventions,
            temporaries: Vec::new(),
            aliases: Aliases::default(),
            checked: false,
        };
        Expander {
            library,
            flat,
            states: Vec::new(),
            trail: Vec::new(),
            context: Vec::new(),
            frame: Frame::default(),
            callers: IndexMap::new(),
            targets: FxHashMap::default(),
            results: FxHashMap::default(),
            argument_variables: Vec::new(),
            effects: 0,
            watched: IndexMap::new(),
            fuel: limits::NODES,
            types: None,
            guesses: Guesses::default(),
            called: FxHashSet::default(),
            sweep: None,
            has_integer_power: false,
            errors: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// A frame for a routine that the current one calls.
    fn frame_for(&mut self, routine: &Routine) -> Frame {
        let mut dtypes = self.frame.dtypes.clone();
        if !routine.dtypes.is_empty() {
            Rc::make_mut(&mut dtypes).extend(routine.dtypes.clone());
        }
        let inputs = routine.parameters.iter().filter(|parameter| parameter.access == Access::In);
        Frame {
            targets: self.targets_of(routine),
            inputs: inputs.map(|input| (input.name.clone(), input.span)).collect(),
            dtypes,
            while_limit: routine.while_limit.or(self.frame.while_limit),
            open_dtypes: self.frame.open_dtypes,
            is_fencil: routine.kind == Kind::Fencil,
            depth: self.context.len(),
            scope: self.context.len(),
            first_local: self.states.len(),
            returns: routine.returns.clone(),
            ..Frame::default()
        }
    }

    /// Records an error, with the calls that led to it.
    fn report(&mut self, mut error: Diagnostic) {
        for (name, span) in self.callers.iter().skip(1).rev().take(3) {
            error = error.with_label(*span, format!("in this call of `{name}`"));
        }
        if self.fuel > 0 || self.errors.iter().all(|earlier| earlier.code != "E0110") {
            self.errors.push(error);
        }
    }

    fn spend(&mut self, amount: usize, span: Option<Span>) -> Checked<()> {
        self.fuel = self.fuel.saturating_sub(amount);
        if self.fuel > 0 {
            return Ok(());
        }
        let message = format!("with its calls expanded, this has over {} parts", limits::NODES);
        Err(error("E0110", span, message))
    }

    /// Notes the type of what is written at `span`, if that is in the routine being checked.
    fn note(&mut self, span: Option<Span>, value: &Value) {
        if let (Some(_), Some(span), 1) = (&self.types, span, self.callers.len()) {
            let shown = self.shown(value);
            self.types.get_or_insert_default().insert(span, shown);
        }
    }

    fn shown(&self, value: &Value) -> String {
        self.as_known(value.clone()).to_string()
    }

    /// Replaces each variable in a value with [`Value::Unknown`] if it was assigned an unknown
    /// value.
    fn as_known(&self, value: Value) -> Value {
        let is_unknown =
            |point| self.as_variable(point).is_some_and(|one| self.states[one.index()].unknown);
        value.replace(|leaf| match leaf {
            Value::Point(point) if is_unknown(point) => Value::Unknown,
            leaf => leaf,
        })
    }

    fn formula(&mut self, formula: Formula) -> FormulaId {
        self.flat.formula(formula)
    }

    fn variable(&mut self, variable: Variable, role: Role) -> VariableId {
        let original = VariableId::new(self.states.len());
        let is_local = variable.home.is_none();
        let assigned = !is_local || self.flat.conventions == Conventions::Gtscript;
        self.flat.variables.push(variable);
        if matches!(role, Role::Declared | Role::Inferred) {
            self.flat.temporaries.push(original);
        }
        let gaps = Vec::from_iter(is_local.then(|| Range::DOMAIN.closed()));
        let (writes, unknown, open, open_axes) = Default::default();
        self.states.push(State {
            role,
            assigned,
            gaps,
            writes,
            unknown,
            original,
            open,
            open_axes,
        });
        original
    }

    /// Adds a local to the current scope. A result belongs to the whole routine instead.
    fn local(
        &mut self,
        name: &Name,
        like: (Dtype, Axes),
        role: Role,
        span: Option<Span>,
    ) -> VariableId {
        let outlives_scope = matches!(role, Role::Result | Role::Returned);
        let depth = if outlives_scope { self.frame.depth } else { self.frame.scope };
        let (name, (dtype, axes)) = (Some(name.clone()), like);
        self.variable(Variable { name, dtype, axes, home: None, depth, span }, role)
    }

    fn read(&mut self, read: Read) -> Point {
        let Variable { dtype, axes, .. } = self.flat[read.variable];
        let open = self.states[read.variable.index()].open;
        Point { open, ..Point::new(self.formula(Formula::Read(read)), dtype, axes) }
    }

    /// The variable that a value reads, if the value is just that read and has no offset.
    fn as_variable(&self, point: Point) -> Option<VariableId> {
        match &self.flat[point.formula] {
            Formula::Read(read) if *read == Read::centre(read.variable) => Some(read.variable),
            _ => None,
        }
    }

    /// Whether a variable is assigned level by level here.
    fn is_swept(&self, variable: VariableId) -> bool {
        self.context[self.flat[variable].depth.min(self.context.len())..]
            .iter()
            .any(|context| matches!(context, Context::Sweep(_)))
    }

    /// Runs `body` inside a guard or a loop.
    fn inside<T>(&mut self, context: Context, body: impl FnOnce(&mut Self) -> T) -> T {
        let depth = self.context.len();
        self.context.push(context);
        let result = body(self);
        self.context.truncate(depth);
        result
    }

    /// Runs `body` as that of a loop, and returns its steps.
    fn looped<T>(&mut self, kind: Context, body: impl FnOnce(&mut Self) -> T) -> (Vec<Step>, T) {
        // A call in a loop sees new values in each iteration, so no result is reused across the
        // loop's boundary.
        self.results.clear();
        let outer = std::mem::take(&mut self.flat.steps);
        let result = self.inside(kind, body);
        self.results.clear();
        (std::mem::replace(&mut self.flat.steps, outer), result)
    }
}
