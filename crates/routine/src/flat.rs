//! A routine after expansion: no calls, tuples, vectors or branches, and a type on everything.
//!
//! What is left are assignments, each with the guards that it runs under, and two kinds of loop.

use std::ops::Index;

use indexmap::IndexSet;
use itir::limits::deep;
use itir::{BinaryOp, Builtin, Dtype, Name, Scalar, Span, UnaryOp, index_type};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::aliases::Aliases;
use super::extent::Extent;
use super::{Argument, Axes, Axis, Conventions, Range, Region};

/// The most loops around a statement.
pub(super) const LOOP_DEPTH: usize = 32;

index_type! {
    pub(super) struct VariableId;
    pub(super) struct FormulaId;
}

pub(super) struct Flat {
    pub(super) arguments: Vec<Argument>,
    pub(super) variables: Vec<Variable>,
    /// The lengths of the data dimensions, for the variables that have some.
    pub(super) shapes: FxHashMap<VariableId, Vec<u32>>,
    pub(super) formulas: IndexSet<Formula, FxBuildHasher>,
    pub(super) steps: Vec<Step>,
    pub(super) conventions: Conventions,
    /// The locals that the routines name.
    pub(super) temporaries: Vec<VariableId>,
    pub(super) aliases: Aliases,
    /// Whether faults are stated, for checked mode.
    pub(super) checked: bool,
}

#[derive(Clone)]
pub(super) struct Variable {
    /// It is `None` for a variable that the expansion has introduced.
    pub(super) name: Option<Name>,
    pub(super) dtype: Dtype,
    pub(super) axes: Axes,
    pub(super) home: Option<Home>,
    /// How many guards and loops enclose the routine that it belongs to. Those do not restrict its
    /// assignments, so a callee's locals have a value even where the call's condition fails.
    pub(super) depth: usize,
    pub(super) span: Option<Span>,
}

/// The argument in which a variable is stored. A variable for one [component](crate::components)
/// also has its indices.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Home {
    pub(super) argument: usize,
    pub(super) element: Vec<u32>,
}

/// A value at every point, which changes as the variables that it reads are assigned.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Formula {
    Const(Scalar),
    Read(Read),
    /// An `int32`.
    Position(Axis),
    Inside(Region),
    Unary(UnaryOp, FormulaId),
    Binary(BinaryOp, FormulaId, FormulaId),
    /// A power of integers whose exponent may be negative, and where it is written.
    IntegerPower(FormulaId, FormulaId, Option<Span>),
    Cast(Dtype, FormulaId),
    Select(FormulaId, FormulaId, FormulaId),
    /// A call of `unassigned` or `out_of_range` for a variable. Its value is zero, and checked mode
    /// reports it.
    Fault(Builtin, VariableId),
}

impl Formula {
    /// The same operation on new operands.
    pub(super) fn map(self, new: impl Fn(FormulaId) -> FormulaId) -> Formula {
        match self {
            Formula::Read(read) => Formula::Read(Read {
                variable_k: read.variable_k.map(&new),
                element: read.element.into_iter().map(new).collect(),
                ..read
            }),
            Formula::Unary(op, a) => Formula::Unary(op, new(a)),
            Formula::Binary(op, a, b) => Formula::Binary(op, new(a), new(b)),
            Formula::IntegerPower(a, b, span) => Formula::IntegerPower(new(a), new(b), span),
            Formula::Cast(dtype, a) => Formula::Cast(dtype, new(a)),
            Formula::Select(test, a, b) => Formula::Select(new(test), new(a), new(b)),
            Formula::Const(_) | Formula::Position(_) | Formula::Inside(_) | Formula::Fault(..) => {
                self
            }
        }
    }
}

/// A read of a variable at an offset. The offset is zero along the axes that the variable lacks.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Read {
    pub(super) variable: VariableId,
    pub(super) offset: [i32; 3],
    /// The variable K offset: an `int64` that is added to the constant one at run time.
    pub(super) variable_k: Option<FormulaId>,
    /// An `int64` for each data dimension.
    pub(super) element: Vec<FormulaId>,
}

impl Read {
    pub(super) fn centre(variable: VariableId) -> Read {
        Read { variable, offset: [0; 3], variable_k: None, element: Vec::new() }
    }

    /// Whether it may read another level.
    pub(super) fn is_vertical(&self) -> bool {
        self.offset[2] != 0 || self.variable_k.is_some()
    }
}

pub(super) enum Step {
    Assign(Assign),
    While(While),
    Sweep(Sweep),
}

pub(super) struct Assign {
    /// It has no horizontal offset, and a vertical one only in a sweep.
    pub(super) target: Read,
    /// Outermost first.
    pub(super) guards: Vec<Guard>,
    /// Its value is used only where these hold, so reads may be simplified by them.
    pub(super) assumptions: Vec<Guard>,
    pub(super) value: FormulaId,
    /// The columns where it has to run, or `None` if nothing reads it. Extent inference fills it
    /// in.
    pub(super) extent: Option<Extent>,
    pub(super) span: Option<Span>,
}

impl Assign {
    /// The formulas that it evaluates: its guards, its target's offset and indices, and its value.
    pub(super) fn formulas(&self) -> impl Iterator<Item = FormulaId> {
        let guards = self.guards.iter().map(|guard| guard.condition);
        let place = self.target.element.iter().copied().chain(self.target.variable_k);
        guards.chain(place).chain([self.value])
    }
}

/// A statement runs where this condition has this value.
#[derive(Clone, Copy)]
pub(super) struct Guard {
    pub(super) condition: FormulaId,
    pub(super) holds: bool,
    /// How many guards and loops enclose it.
    pub(super) depth: usize,
}

/// A `while` loop. Its state is the variables that it assigns, except for the locals of routines
/// that its body calls.
pub(super) struct While {
    pub(super) condition: FormulaId,
    /// The guards that enclose it.
    pub(super) guards: Vec<Guard>,
    pub(super) body: Vec<Step>,
    /// The limit on its iterations, if a routine states one.
    pub(super) limit: Option<u32>,
    pub(super) depth: usize,
    pub(super) span: Option<Span>,
}

/// A FORWARD or BACKWARD computation. It assigns variables level by level, except for the locals of
/// routines that its body calls, which are whole fields.
pub(super) struct Sweep {
    pub(super) forward: bool,
    /// The steps of each interval. If there are several intervals, each is also a guard of its
    /// steps.
    pub(super) sections: Vec<(Range, Vec<Step>)>,
    pub(super) depth: usize,
    pub(super) span: Option<Span>,
}

impl Sweep {
    pub(super) fn intervals(&self) -> impl Iterator<Item = (Range, &Vec<Step>)> {
        self.sections.iter().map(|(interval, steps)| (*interval, steps))
    }

    pub(super) fn steps(&self) -> impl Iterator<Item = &Step> {
        self.sections.iter().flat_map(|(_, steps)| steps)
    }
}

/// The assignments in these steps and in their loops, in the order of the text.
pub(super) fn assignments<'a>(steps: impl IntoIterator<Item = &'a Step>) -> Vec<&'a Assign> {
    let inner = |step: &'a Step| match step {
        Step::Assign(assign) => vec![assign],
        Step::While(repeat) => assignments(&repeat.body),
        Step::Sweep(sweep) => assignments(sweep.steps().collect::<Vec<_>>()),
    };
    steps.into_iter().flat_map(inner).collect()
}

/// Lets `change` replace each formula that these steps and their loops evaluate, and `visit` change
/// each assignment after that.
pub(super) fn rewrite(
    steps: &mut [Step],
    change: &impl Fn(FormulaId) -> FormulaId,
    visit: &mut impl FnMut(&mut Assign),
) {
    let guard = |guard: &mut Guard| guard.condition = change(guard.condition);
    for step in steps {
        match step {
            Step::Assign(assign) => {
                assign.guards.iter_mut().chain(&mut assign.assumptions).for_each(guard);
                let Assign { target: Read { variable_k, element, .. }, value, .. } = assign;
                element
                    .iter_mut()
                    .chain(variable_k)
                    .chain([value])
                    .for_each(|it| *it = change(*it));
                visit(assign);
            }
            Step::While(repeat) => {
                repeat.guards.iter_mut().for_each(guard);
                repeat.condition = change(repeat.condition);
                rewrite(&mut repeat.body, change, visit);
            }
            Step::Sweep(sweep) => {
                sweep.sections.iter_mut().for_each(|(_, steps)| rewrite(steps, change, visit));
            }
        }
    }
}

/// The formulas that these steps and their loops evaluate.
pub(super) fn formulas<'a>(steps: impl IntoIterator<Item = &'a Step>) -> Vec<FormulaId> {
    let inner = |step: &'a Step| match step {
        Step::Assign(assign) => assign.formulas().collect(),
        Step::While(repeat) => [vec![repeat.condition], formulas(&repeat.body)].concat(),
        Step::Sweep(sweep) => formulas(sweep.steps().collect::<Vec<_>>()),
    };
    steps.into_iter().flat_map(inner).collect()
}

impl Flat {
    pub(super) fn formula(&mut self, formula: Formula) -> FormulaId {
        FormulaId::new(self.formulas.insert_full(formula).0)
    }

    /// The argument that holds a variable.
    pub(super) fn argument(&self, variable: VariableId) -> Option<usize> {
        self[variable].home.as_ref().map(|home| home.argument)
    }

    /// The lengths of a variable's data dimensions.
    pub(super) fn shape(&self, variable: VariableId) -> &[u32] {
        self.shapes.get(&variable).map_or(&[], Vec::as_slice)
    }

    /// Whether an assignment to one variable may change another.
    pub(super) fn overlap(&self, a: VariableId, b: VariableId) -> bool {
        self.argument(a).zip(self.argument(b)).is_some_and(|(a, b)| self.aliases.overlap(a, b))
    }

    /// The regions and intervals that these guards confine a statement to.
    pub(super) fn regions<'a>(&'a self, guards: &'a [Guard]) -> impl Iterator<Item = &'a Region> {
        guards.iter().filter_map(|guard| match &self[guard.condition] {
            Formula::Inside(region) if guard.holds => Some(region),
            _ => None,
        })
    }

    /// The reads in these formulas.
    pub(super) fn reads(&self, roots: impl IntoIterator<Item = FormulaId>) -> Vec<&Read> {
        let (mut seen, mut reads) = (FxHashSet::default(), Vec::new());
        roots.into_iter().for_each(|root| self.collect(root, &mut seen, &mut reads));
        reads
    }

    fn collect<'a>(
        &'a self,
        id: FormulaId,
        seen: &mut FxHashSet<FormulaId>,
        reads: &mut Vec<&'a Read>,
    ) {
        if !seen.insert(id) {
            return;
        }
        let operands = match self[id] {
            Formula::Const(_) | Formula::Position(_) | Formula::Inside(_) | Formula::Fault(..) => {
                Vec::new()
            }
            Formula::Read(ref read) => {
                reads.push(read);
                read.element.iter().copied().chain(read.variable_k).collect()
            }
            Formula::Unary(_, a) | Formula::Cast(_, a) => vec![a],
            Formula::Binary(_, a, b) | Formula::IntegerPower(a, b, _) => vec![a, b],
            Formula::Select(condition, a, b) => vec![condition, a, b],
        };
        deep(|| operands.into_iter().for_each(|operand| self.collect(operand, seen, reads)));
    }
}

impl Index<VariableId> for Flat {
    type Output = Variable;

    fn index(&self, id: VariableId) -> &Variable {
        &self.variables[id.index()]
    }
}

impl Index<FormulaId> for Flat {
    type Output = Formula;

    fn index(&self, id: FormulaId) -> &Formula {
        &self.formulas[id.index()]
    }
}
