//! What runs outside the loop nests: the checks, the temporaries' places and the launches.

use indexmap::IndexSet;
use itir::BinaryOp;
use itir::limits::deep;
use itir_lir::{self as lir, Block, Effect, Expr, For, Function, Intrinsic, Stmt, Type, VarId};
use rustc_hash::FxHashMap;

use super::{Emitter, id};
use crate::graph::CounterId;
use crate::loops::{Access, ArrayId, Kernel, Memory, Requirement, Route, Storage, Task};

/// The tasks are walked twice: to check and measure, and then to run.
struct Walk {
    checks: bool,
    function: Function,
    counters: FxHashMap<CounterId, VarId>,
    /// How many kernels it has passed.
    kernels: usize,
}

impl Emitter<'_> {
    /// The functions `check` and `run`. They come after the kernels, whose scalars they compute.
    pub(super) fn host(&mut self) -> [Function; 2] {
        let walks = [true, false].map(|checks| {
            let (function, counters) = Default::default();
            let mut walk = Walk { checks, function, counters, kernels: 0 };
            (self.tasks(&self.loops.tasks, &mut walk), walk)
        });
        walks.map(|(mut body, Walk { checks, mut function, counters, .. })| {
            let mut assignments = self.scalars.assignments(&mut function, &counters);
            for stmt in &mut body {
                stmt.walk(&mut |stmt| {
                    if let Stmt::For(it) = stmt {
                        it.body
                            .splice(0..0, assignments.remove(&Some(it.index)).unwrap_or_default());
                    }
                });
            }
            body.splice(0..0, assignments.remove(&None).filter(|_| checks).unwrap_or_default());
            Function { body, ..function }
        })
    }

    pub(super) fn kernel(&mut self, kernel: &Kernel) -> lir::Kernel {
        let grid = kernel.blocks.iter().map(|&(range, length)| (self.scalars.range(range), length));
        let grid = grid.collect();
        let strip = kernel.strip.map(|length| {
            let nothing = Intrinsic::Range.of([0, 0].map(Expr::Index));
            let levels = kernel.nests.iter().filter_map(|nest| {
                let range = self
                    .scalars
                    .range(nest.lanes.filter(|it| self.loops.columns.contains(it.dim))?);
                Some(self.scalars.value(nest.live).select(range, nothing.clone()))
            });
            (Intrinsic::Hull.of(IndexSet::<_>::from_iter(levels)), length)
        });
        let loads = kernel.nests.iter().flat_map(|nest| nest.loads().chain(nest.updates()));
        let stores = kernel.nests.iter().flat_map(|nest| nest.writes());
        let levels = IndexSet::<_>::from_iter(kernel.levels(self.loops.columns));
        lir::Kernel {
            grid,
            levels: levels.into_iter().map(|range| self.scalars.range(range)).collect(),
            strip,
            setup: kernel
                .buffers
                .iter()
                .map(|&buffer| self.place(buffer, Some(kernel), false))
                .collect(),
            read: loads.map(|element| id(self.loops, element.array)).collect(),
            written: stores.map(|element| id(self.loops, element.array)).collect(),
            nests: kernel.nests.iter().map(|nest| self.nest(kernel, nest)).collect(),
        }
    }

    fn tasks(&mut self, tasks: &[Task], walk: &mut Walk) -> Block {
        tasks.iter().flat_map(|task| deep(|| self.task(task, walk))).collect()
    }

    fn task(&mut self, task: &Task, walk: &mut Walk) -> Block {
        let unless_failed = Stmt::when(Intrinsic::HasFailed.of([]), [Stmt::Return]);
        match task {
            Task::Require(requirement) if walk.checks => self.require(requirement),
            Task::Require(_) => Vec::new(),
            Task::Place(field) => vec![self.place(*field, None, walk.checks)],
            Task::Run(kernel) if walk.checks => kernel
                .buffers
                .iter()
                .map(|&buffer| self.place(buffer, Some(kernel), true))
                .collect(),
            Task::Run(kernel) => {
                walk.kernels += 1;
                self.scalars
                    .only_if(kernel.live, vec![Stmt::Do(Effect::Run(walk.kernels - 1), Vec::new())])
            }
            &Task::For { counter, start, stop, forward, ref body } => {
                let index = walk.function.variable("counter", Type::Index);
                walk.counters.insert(counter, index);
                let [start, stop] = [start, stop].map(|end| self.scalars.index(end));
                // Going backward starts at `stop - 1`, which this keeps from overflowing.
                let has_steps = start.clone().binary(BinaryOp::Less, stop.clone());
                let body = [vec![unless_failed], self.tasks(body, walk)].concat();
                let repeat =
                    For { forward, ..For::new(index, Intrinsic::Range.of([start, stop]), body) };
                vec![Stmt::when(has_steps, [repeat.into()])]
            }
            Task::While { test, body } if walk.checks => {
                let body = self.tasks(body, walk);
                self.scalars.only_if(test.condition, body)
            }
            Task::While { test, body } => {
                let steps = walk.function.variable("steps", Type::Index);
                let running = Intrinsic::HasTrue(id(self.loops, ArrayId::Field(test.running)));
                let is_at_limit =
                    self.scalars.index(test.limit).binary(BinaryOp::LessEqual, steps.into());
                let mut step = vec![
                    unless_failed,
                    Stmt::when(!running.of([]), [Stmt::Break]),
                    Stmt::when(
                        is_at_limit,
                        [Stmt::Do(Effect::GiveUp(test.site), Vec::new()), Stmt::Return],
                    ),
                    Stmt::Assign(steps.into(), Expr::from(steps).plus(1)),
                ];
                step.extend(self.tasks(body, walk));
                let repeat = vec![Stmt::Declare(steps, Some(Expr::Index(0))), Stmt::Loop(step)];
                self.scalars.only_if(test.condition, repeat)
            }
        }
    }

    fn require(&mut self, Requirement { live, extent, axes }: &Requirement) -> Block {
        let (mut rows, mut hops, mut ranges) = (extent, Vec::new(), Vec::new());
        loop {
            ranges.insert(0, self.scalars.range(rows.range));
            let Route::Via(hop) = &rows.route else { break };
            let (table, skip) =
                (id(self.loops, ArrayId::Table(hop.table)), self.loops.graph[hop.table].skip);
            hops.insert(0, lir::Hop { table, skip, slots: hop.slots });
            rows = &hop.rows;
        }
        let need = |&(array, axis, access)| lir::Need {
            array: id(self.loops, array),
            axis,
            write: access == Access::Write,
        };
        let effect = Effect::Require(axes.iter().map(need).collect(), hops);
        self.scalars.only_if(
            *live,
            if axes.is_empty() { Vec::new() } else { vec![Stmt::Do(effect, ranges)] },
        )
    }

    /// Measures a temporary or lays it out; for one block, if it is a buffer of `kernel`.
    fn place(&mut self, array: ArrayId, kernel: Option<&Kernel>, measures: bool) -> Stmt {
        let Memory::Temporary { domain, storage, .. } = &self.loops[array].memory else {
            unreachable!("only temporaries are placed")
        };
        let blocks = kernel.map_or(&[][..], |kernel| &kernel.blocks);
        let mut operands = vec![self.scalars.value(domain.live)];
        for extent in self.loops[array].axes.iter().filter_map(|(_, dim)| domain.extent((*dim)?)) {
            let dim = extent.range.dim;
            operands.push(match (blocks.iter().position(|(range, _)| range.dim == dim), storage) {
                (Some(axis), Storage::Block(margins)) => match margins.along(dim) {
                    (low, high) if measures => {
                        Intrinsic::Range.of([low, blocks[axis].1 + high].map(Expr::Index))
                    }
                    (low, high) => Intrinsic::Block(axis).of([]).moved(low, high),
                },
                _ => self.scalars.range(extent.range),
            });
        }
        let array = id(self.loops, array);
        Stmt::Do(if measures { Effect::Reserve(array) } else { Effect::LayOut(array) }, operands)
    }
}
