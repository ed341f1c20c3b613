//! An inlined program as ITIR again, to read, check and interpret.

mod expression;
mod sharing;

use itir::arguments::ParameterKind;
use itir::build::{self, ModuleBuilder, ProgramBuilder, Stmt, Term, Var};
use itir::limits::deep;
use itir::{Annotation, Diagnostic, DimensionKind, Grid, Module, OffsetMeaning};
use rustc_hash::FxHashMap;

use crate::Inlined;
use crate::graph::{CounterId, FieldId, NodeId};
use crate::program::{Axis, Home, Range, Statement, Store, Test};
use expression::Writer;

impl Inlined {
    /// A module with one program that computes the same values.
    ///
    /// Tuple parameters are split into their leaves, and it takes only the tables that it needs.
    /// What is computed point by point is one stencil, and what is shared is bound by a `let`.
    /// Parameters, assignments and operations keep their places in the source.
    ///
    /// # Errors
    ///
    /// If the module would be past the [limits](itir::limits).
    pub fn to_module(&self) -> Result<Module, Diagnostic> {
        let mut module = ModuleBuilder::default();
        for source in &self.sources {
            module.add_source(source.clone());
        }
        let program = self.to_program(module.grid());
        module.program(program);
        module.finish()
    }

    /// That program, for a module with its sources. It declares what it needs in `grid`.
    pub(crate) fn to_program(&self, grid: &mut Grid) -> ProgramBuilder {
        self.declare(grid);
        let mut reifier = Reifier {
            program: self,
            grid,
            builder: ProgramBuilder::new(&self.signature.name),
            arguments: Vec::new(),
            temporaries: FxHashMap::default(),
            counters: FxHashMap::default(),
        };
        reifier.parameters();
        reifier.temporaries();
        let body = reifier.statements(&self.body);
        let mut program = reifier.builder;
        body.into_iter().for_each(|statement| program.push(statement));
        if let Some(axis) = self.graph.scan_axes().iter().next() {
            program = program.along(&self[axis].name);
        }
        program
    }

    fn declare(&self, grid: &mut Grid) {
        for dimension in &self.dimensions {
            grid.declare_dimension(&dimension.name, dimension.kind);
        }
        for axis in self.fields.iter().flat_map(|field| &field.axes) {
            if let Axis::Slots(local) = axis {
                grid.declare_dimension(local, DimensionKind::Local);
            }
        }
        for parameter in &self.signature.parameters {
            if let ParameterKind::Table(connectivity) = &parameter.kind {
                let meaning = OffsetMeaning::Connectivity(connectivity.clone());
                grid.declare_offset(&parameter.name, meaning);
            }
        }
    }
}

/// The program under construction, and the variables that its statements see.
struct Reifier<'a> {
    program: &'a Inlined,
    grid: &'a Grid,
    builder: ProgramBuilder,
    arguments: Vec<Term>,
    /// By the index of the field.
    temporaries: FxHashMap<usize, Term>,
    counters: FxHashMap<CounterId, Term>,
}

impl Reifier<'_> {
    fn parameters(&mut self) {
        for parameter in &self.program.signature.parameters {
            let annotation = match &parameter.kind {
                ParameterKind::Scalar(dtype) => Annotation::Scalar(*dtype),
                ParameterKind::Field(dtype, dimensions) => {
                    Annotation::Field(Some(dimensions.clone()), Annotation::Scalar(*dtype).into())
                }
                _ => continue,
            };
            let variable = Var::new(&parameter.name).typed(annotation).at(parameter.span);
            self.arguments.push(self.builder.parameter(variable));
        }
    }

    fn temporaries(&mut self) {
        for (index, field) in self.program.fields.iter().enumerate() {
            if let Home::Declared(ranges) = &field.home {
                let domain = self.expression(&bounds(ranges), |writer| writer.domain(ranges));
                let element = Annotation::Scalar(field.dtype);
                self.temporaries
                    .insert(index, self.builder.temporary(&*field.name, domain, element));
            }
        }
    }

    fn statements(&mut self, statements: &[Statement]) -> Vec<Stmt> {
        let one = |statement: &Statement| match *statement {
            Statement::Assign(ref stores) => self.assignment(stores),
            Statement::For { counter, start, stop, forward, ref body } => {
                let [start, stop] =
                    [start, stop].map(|end| self.expression(&[end], |w| w.bound(end)));
                let variable = Var::new("step");
                self.counters.insert(counter, Term::from(&variable));
                Some(build::for_(variable, start, stop, forward, deep(|| self.statements(body))))
            }
            Statement::While { test: Test { condition, running, limit, .. }, ref body } => {
                let running = self.temporaries[&running.index()].clone();
                let limit = self.expression(&[limit], |writer| writer.bound(limit));
                let repeat = build::while_any(running, limit, deep(|| self.statements(body)));
                if self.program.graph.is(condition, true) {
                    return Some(repeat);
                }
                let condition = self.expression(&[condition], |writer| writer.field(condition));
                Some(build::if_else(condition, [repeat], []))
            }
        };
        statements.iter().filter_map(one).collect()
    }

    fn assignment(&self, stores: &[Store]) -> Option<Stmt> {
        // The slots of a sparse field are consecutive stores, and one list.
        let targets: Vec<&[Store]> = stores.chunk_by(|_, next| next.slot > Some(0)).collect();
        let first @ &Store { condition, .. } = stores.first()?;
        let common = stores.iter().all(|store| store.condition == condition);
        let own_condition = |store: &Store| Some(store.condition).filter(|_| !common);

        let one_domain = common && stores.iter().all(|store| store.domain == first.domain);
        let domains = if one_domain { &targets[..1] } else { &targets[..] };
        let roots = |target: &&[Store]| {
            let condition = target[0].domain.first().and(own_condition(&target[0]));
            [bounds(&target[0].domain), condition.into_iter().collect()].concat()
        };
        let roots: Vec<NodeId> = domains.iter().flat_map(roots).collect();
        let domain = self.expression(&roots, |writer| {
            let domain = |target: &&[Store]| {
                let store = &target[0];
                let domain = writer.domain(&store.domain);
                match own_condition(store).filter(|_| !store.domain.is_empty()) {
                    Some(condition) => {
                        build::if_(writer.field(condition), domain, self.nothing(store))
                    }
                    None => domain,
                }
            };
            tuple_or_only(domains.iter().map(domain).collect())
        });

        // A field without dimensions has no empty domain, so it keeps its value instead.
        let kept = |store: &Store| own_condition(store).filter(|_| store.domain.is_empty());
        let values = stores.iter().map(|store| store.value);
        let roots: Vec<NodeId> = values.chain(targets.iter().filter_map(|t| kept(&t[0]))).collect();
        let value = self.expression(&roots, |writer| {
            let value = |target: &&[Store]| {
                let value = match target[0].slot {
                    None => writer.field(target[0].value),
                    Some(_) => writer.sparse_field(target.iter().map(|store| store.value)),
                };
                match kept(&target[0]) {
                    Some(condition) => {
                        build::if_(writer.field(condition), value, self.array(target[0].field))
                    }
                    None => value,
                }
            };
            tuple_or_only(targets.iter().map(value).collect())
        });

        let target =
            tuple_or_only(targets.iter().map(|target| self.array(target[0].field)).collect());
        let assignment = build::set_at(target, domain, value).at(first.span);
        if !common || self.program.graph.as_const(condition) == Some(true.into()) {
            return Some(assignment);
        }
        let condition = self.expression(&[condition], |writer| writer.field(condition));
        Some(build::if_else(condition, [assignment], []).at(first.span))
    }

    /// The term that `write` makes of these nodes, under the lets that they share.
    fn expression(&self, roots: &[NodeId], write: impl FnOnce(&mut Writer<'_>) -> Term) -> Term {
        let mut writer = Writer::new(self, roots);
        let term = write(&mut writer);
        writer.finish(term)
    }

    fn array(&self, field: FieldId) -> Term {
        match self.program[field].home {
            Home::Argument(argument) => self.arguments[argument].clone(),
            Home::Declared(_) | Home::Extracted => self.temporaries[&field.index()].clone(),
        }
    }

    /// An empty domain over the dimensions of a store.
    fn nothing(&self, store: &Store) -> Term {
        build::domain(
            store.domain.iter().map(|range| build::range(&self.program[range.dim].name, 0, 0)),
        )
    }
}

fn bounds(ranges: &[Range]) -> Vec<NodeId> {
    ranges.iter().flat_map(|range| [range.start, range.stop]).collect()
}

fn tuple_or_only(terms: Vec<Term>) -> Term {
    match <[Term; 1]>::try_from(terms) {
        Ok([only]) => only,
        Err(terms) => build::tuple(terms),
    }
}
