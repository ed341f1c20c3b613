//! Writes stores of pure fields as an ITIR program.

mod stencils;

use itir::build::{self, ModuleBuilder, ProgramBuilder, Stmt, Term, Var};
use itir::{Annotation, BinaryOp, Builtin, Diagnostic, Dtype, Module, Name};
use rustc_hash::{FxHashMap, FxHashSet};

use self::stencils::Stencils;
use super::fields::{Dimension, Field, FieldId, Fields, Limit, Memory, Side, Version};
use super::program::{Program, Ranges, Statement, Store};
use super::{Argument, Axis, Bound, Library, Routine};

pub(super) fn emit(
    library: &Library,
    routine: &Routine,
    arguments: &[Argument],
    program: &Program,
) -> Result<Module, Diagnostic> {
    let mut builder = ProgramBuilder::new(&routine.name).at(routine.span);
    let mut names = Names::default();
    names.taken.extend(Builtin::all().map(|builtin| builtin.name().into()));
    names.taken.extend(arguments.iter().map(|argument| argument.name.clone()));
    let arguments = arguments.iter().map(|argument| {
        let variable = Var::new(&argument.name).typed(annotation(argument)).at(argument.span);
        (argument.name.clone(), builder.parameter(variable))
    });
    let arguments = arguments.collect();
    let sizes = ["nx", "ny", "nz"]
        .map(|name| builder.parameter(names.fresh(name).typed(Annotation::Scalar(Dtype::Int32))));
    let plane = names.fresh("level");
    let mut emitter = Emitter {
        fields: &program.fields,
        builder,
        names,
        arguments,
        buffers: Vec::new(),
        snapshots: &program.snapshots,
        overwritten: FxHashSet::default(),
        sizes,
        plane,
    };
    for buffer in &program.buffers {
        let (variable, domain) =
            (emitter.names.fresh(&buffer.name), emitter.domain(&buffer.ranges, &buffer.elements));
        let term = emitter.builder.temporary(variable, domain, Annotation::Scalar(buffer.dtype));
        emitter.buffers.push((buffer.name.clone(), term));
    }
    let body = emitter.block(&program.body, routine);
    let [nx, ny, nz] = &emitter.sizes;
    emitter.builder.push(build::if_else(nx.gt(0) & ny.gt(0) & nz.gt(0), body, []));

    let mut module = ModuleBuilder::default();
    for source in library.sources() {
        module.add_source(source.clone());
    }
    module.program(emitter.builder);
    module.finish()
}

fn dimension_name(dimension: Dimension) -> Name {
    match dimension {
        Dimension::K => Axis::K.name().into(),
        Dimension::Data(index) => format!("D{index}").into(),
    }
}

fn annotation(argument: &Argument) -> Annotation {
    let element = Annotation::Scalar(argument.dtype);
    let Some(axes) = argument.axes else { return element };
    let dimensions = axes
        .iter()
        .map(|axis| axis.name().into())
        .chain((0..argument.shape.len()).map(Dimension::Data).map(dimension_name));
    Annotation::Field(Some(dimensions.collect()), Box::new(element))
}

/// Hands out names that differ from each other.
#[derive(Default)]
struct Names {
    taken: FxHashSet<Name>,
    counts: FxHashMap<Name, usize>,
}

impl Names {
    fn fresh(&mut self, stem: &str) -> Var {
        let stem = stem.replace('.', "_");
        let (mut name, count) =
            (Name::from(&stem), self.counts.entry(Name::from(&stem)).or_default());
        while !self.taken.insert(name.clone()) {
            *count += 1;
            name = format!("{stem}_{count}").into();
        }
        Var::new(&name)
    }
}

struct Emitter<'a> {
    fields: &'a Fields,
    builder: ProgramBuilder,
    names: Names,
    arguments: Vec<(Name, Term)>,
    buffers: Vec<(Name, Term)>,
    snapshots: &'a FxHashMap<Version, usize>,
    /// The versions that the statements so far have overwritten.
    overwritten: FxHashSet<Version>,
    sizes: [Term; 3],
    plane: Var,
}

impl Emitter<'_> {
    fn block(&mut self, body: &[Statement], routine: &Routine) -> Vec<Stmt> {
        let statement = |statement: &Statement| match statement {
            Statement::Assign(stores) => Some(self.assign(stores).at(routine.span)),
            Statement::Overwrite(stores, versions) => {
                let assign = (!stores.is_empty()).then(|| self.assign(stores).at(routine.span));
                self.overwritten.extend(versions);
                assign
            }
            &Statement::For { start, stop, forward, ref body } => {
                let (plane, start, stop) =
                    (self.plane.clone(), self.scalar(start), self.scalar(stop));
                Some(build::for_(plane, start, stop, forward, self.block(body, routine)))
            }
            &Statement::While { running, limit, ref body, span } => {
                let (running, limit) = (self.buffers[running].1.clone(), self.scalar(limit));
                Some(build::while_any(running, limit, self.block(body, routine)).at(span))
            }
        };
        body.iter().filter_map(statement).collect()
    }

    fn assign(&mut self, stores: &[Store]) -> Stmt {
        let targets = packed(stores.iter().map(|store| self.memory(store.target).1.clone()));
        let domains =
            packed(stores.iter().map(|store| self.domain(&store.ranges, &store.elements)));
        build::set_at(targets, domains, Stencils::values(self, stores))
    }

    fn memory(&self, memory: Memory) -> &(Name, Term) {
        match memory {
            Memory::Argument(version) if self.overwritten.contains(&version) => {
                &self.buffers[self.snapshots[&version]]
            }
            Memory::Argument(version) => &self.arguments[version.argument],
            Memory::Buffer(index) => &self.buffers[index],
        }
    }

    fn domain(&self, ranges: &Ranges, elements: &[Side]) -> Term {
        let axes = ranges.iter().map(|&(axis, start, stop)| {
            build::range(axis.name(), self.scalar(start), self.scalar(stop))
        });
        let data = elements.iter().map(|&(dimension, start, stop)| {
            build::range(&dimension_name(dimension), self.scalar(start), self.scalar(stop))
        });
        build::domain(axes.chain(data))
    }

    /// A value that follows from scalar arguments, the sizes, the arrays' ranges and the current
    /// plane.
    fn scalar(&self, field: FieldId) -> Term {
        match self.fields[field] {
            Field::Const(value) => value.into(),
            Field::Size(axis) => self.sizes[axis as usize].clone(),
            Field::Plane => Term::from(&self.plane),
            Field::ArrayEnd(argument, axis, end) => {
                let array = self.arguments[argument].1.clone();
                build::call(Builtin::GetDomainRange, [array, build::axis(axis.name())])
                    .get(end.into())
            }
            Field::Binary(op, a, b) => build::call(op, [self.scalar(a), self.scalar(b)]),
            Field::Memory(memory) => self.memory(memory).1.clone(),
            Field::Unary(op, a) => build::call(op, [self.scalar(a)]),
            Field::Cast(dtype, a) => build::cast(self.scalar(a), dtype),
            Field::Select(condition, a, b) => {
                build::if_(self.scalar(condition), self.scalar(a), self.scalar(b))
            }
            ref other => unreachable!("{other:?} is no bound of a range"),
        }
    }
}

/// Splits a limit into the scalar that it counts from, if any, and an offset.
fn anchored(axis: Axis, limit: Limit) -> (Option<Field>, i32) {
    match limit {
        Limit::Domain(Bound::Start(index)) => (None, index),
        Limit::Domain(Bound::End(offset)) => (Some(Field::Size(axis)), offset),
        Limit::Plane(offset) => (Some(Field::Plane), offset),
    }
}

/// `anchor + offset`, without a missing anchor or a zero offset.
fn offset_from(anchor: Option<Term>, offset: i32) -> Term {
    match (anchor, offset) {
        (None, _) => offset.into(),
        (Some(anchor), 0) => anchor,
        (Some(anchor), ..0) => {
            build::call(BinaryOp::Minus, [anchor, offset.saturating_neg().into()])
        }
        (Some(anchor), _) => anchor + offset,
    }
}

/// The tuple of these terms, or the only one.
fn packed(terms: impl IntoIterator<Item = Term>) -> Term {
    match <[Term; 1]>::try_from(Vec::from_iter(terms)) {
        Ok([only]) => only,
        Err(terms) => build::tuple(terms),
    }
}
