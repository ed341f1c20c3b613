//! Scheduling: from an inlined program to checks, kernels and the instructions of their loops.

mod blocks;
mod edges;
mod expand;
mod fuse;
mod gpu;
mod guards;
mod nest;
mod requirements;
mod storage;
mod thin;

use itir::Diagnostic;
use itir::limits::deep;

use crate::graph::NodeId;
use crate::layout::Layout;
use crate::loops::{Loops, Task};
use crate::program::{Home, Inlined, Statement, Store};
use crate::rewrite::without_padding;
use crate::temporaries::{self, Plan, Reason, Step};
use crate::{Options, Target, emit};

/// Schedules a program for arguments that lie in memory as `layout` says.
///
/// # Errors
///
/// As [`extract_temporaries`](crate::extract_temporaries).
pub fn lower(
    program: &Inlined,
    options: &Options,
    layout: &Layout,
) -> Result<Schedule, Diagnostic> {
    let mut schedule = lower_to_scalar_loops(program, options, layout)?;
    itir_lir::optimise(&mut schedule.lir)?;
    Ok(schedule)
}

/// As [`lower`], but no pass has run on the LIR.
///
/// # Errors
///
/// As [`lower`].
#[doc(hidden)]
pub fn lower_to_scalar_loops(
    program: &Inlined,
    options: &Options,
    layout: &Layout,
) -> Result<Schedule, Diagnostic> {
    let cleared = without_padding(clear_temporaries(program));
    let mut plan = temporaries::plan(&cleared, options, layout, true)?;
    if options.target == Target::Cuda {
        gpu::place_temporaries(&mut plan);
    }
    let steps = std::mem::take(&mut plan.steps);
    let mut tasks = tasks(&mut plan, &steps, options, layout)?;
    let arrays = storage::arrays(&mut plan, &mut tasks, layout);
    let Plan {
        program: Inlined { signature, dimensions, graph, faults, sources, .. },
        recomputed,
        order,
        ..
    } = plan;
    let columns = order.columns;
    let loops = Loops { signature, dimensions, columns, graph, arrays, tasks, faults, sources };
    let lir = emit::program(&loops, options, layout);
    Ok(Schedule { loops, lir, recomputed, program: program.clone() })
}

/// A program as loops, ready to print.
#[derive(Debug)]
pub struct Schedule {
    pub(crate) loops: Loops,
    lir: itir_lir::Program,
    pub(crate) recomputed: Vec<(NodeId, Reason)>,
    /// What it was made from.
    pub(crate) program: Inlined,
}

impl Schedule {
    #[doc(hidden)]
    pub fn loops(&self) -> &Loops {
        &self.loops
    }

    /// What a code generator prints.
    #[doc(hidden)]
    pub fn lir(&self) -> &itir_lir::Program {
        &self.lir
    }
}

/// The checks of a sequence of steps, then its kernels and loops.
fn tasks(
    plan: &mut Plan,
    steps: &[Step],
    options: &Options,
    layout: &Layout,
) -> Result<Vec<Task>, Diagnostic> {
    let mut tasks = requirements::of(plan, steps);
    for run in steps.chunk_by(|a, b| matches!((a, b), (Step::Assign(_), Step::Assign(_)))) {
        if let [Step::For { counter, start, stop, forward, body }] = run {
            let body = deep(|| self::tasks(plan, body, options, layout))?;
            tasks.push(Task::For {
                counter: *counter,
                start: *start,
                stop: *stop,
                forward: *forward,
                body,
            });
        } else if let [Step::While { test, body }] = run {
            let body = deep(|| self::tasks(plan, body, options, layout))?;
            tasks.push(Task::While { test: *test, body });
        } else {
            let mut kernels = Vec::new();
            for group in fuse::groups(&plan.program, run, layout, &options.machine) {
                kernels.extend(match options.target {
                    Target::Cuda => gpu::kernels(plan, &group, options, layout)?,
                    _ => vec![nest::kernel(plan, group.dims, &group.stages, options, layout)?],
                });
            }
            tasks.extend(thin::joined(plan, kernels, options, layout).into_iter().map(Task::Run));
        }
    }
    Ok(tasks)
}

/// The program with its declared temporaries set to zero first, unless the first statement to
/// touch one overwrites it whole.
fn clear_temporaries(program: &Inlined) -> Inlined {
    let mut cleared = program.clone();
    let first_writes = program.first_writes();
    let mut statements = Vec::new();
    for (field, declared) in program.fields() {
        let Home::Declared(domain) = &declared.home else { continue };
        let overwrites = |store: &&Store| {
            program.graph.is(store.condition, true)
                && domain.iter().all(|range| store.domain.contains(range))
        };
        if !first_writes.get(&field).is_some_and(overwrites) {
            let (value, condition) = (
                cleared.graph.constant(itir::Scalar::zero(declared.dtype)),
                cleared.graph.constant(true),
            );
            let store = Store {
                field,
                slot: None,
                value,
                domain: domain.clone(),
                condition,
                fault: None,
                span: None,
            };
            statements.push(Statement::Assign(vec![store]));
        }
    }
    cleared.body.splice(0..0, statements);
    cleared
}

impl Inlined {
    /// For each field that is written before anything reads it and before any loop, that write.
    fn first_writes(&self) -> rustc_hash::FxHashMap<crate::graph::FieldId, &Store> {
        let mut read = rustc_hash::FxHashSet::default();
        let mut writes = rustc_hash::FxHashMap::default();
        for statement in &self.body {
            let Statement::Assign(stores) = statement else { break };
            for node in crate::live::Live::of(&self.graph, stores).order {
                if let crate::graph::Node::Read(field, _) = self.graph[node] {
                    read.insert(field);
                }
            }
            for store in stores.iter().filter(|store| !read.contains(&store.field)) {
                writes.entry(store.field).or_insert(store);
            }
        }
        writes
    }
}
