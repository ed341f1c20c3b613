//! Temporary extraction: which functions are stored, where, and in which order.
//!
//! Each statement becomes clusters of stages. A stage is one loop nest. The stages of a cluster
//! run block by block, so what passes between them stays in cache; between clusters it passes
//! through whole fields.

mod choose;
pub(crate) mod cost;
mod donate;
mod extract;
mod hazards;
mod stage;

use std::collections::BTreeSet;

use indexmap::IndexMap;
use itir::limits::deep;
use itir::{Diagnostic, Name};
use itir_lir::Machine;

pub use cost::Reason;
pub use extract::extract_temporaries;
pub(crate) use stage::{
    Assignment, Cluster, Inferred, Plan, Reach, Stage, Step, Temporary, Write, WriteKind,
};
pub use stage::{Margins, Storage};

use crate::edges::Edges;
use crate::extents::Demands;
use crate::graph::{DimId, DimSet, FieldId, Origin};
use crate::in_place::Order;
use crate::layout::{Layout, LoopOrder};
use crate::live::Live;
use crate::program::{Axis, Field, Home, Inlined, Statement, Store};
use crate::{Options, Target};

/// Which functions to store. Whatever the policy, a scan is never recomputed, and an output that
/// cannot be written in place goes through a temporary.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Temporaries {
    /// A cost model chooses between recomputing, a buffer for each block, and a whole field.
    #[default]
    Auto,
    /// Everything else is recomputed wherever it is read.
    None,
    /// Every function that has a name or is read through a shift becomes a whole field.
    All,
    /// The results of these definitions and lets are stored.
    Named(Vec<Name>),
}

/// Turns each statement into clusters of stages. If whoever runs them `clamps` reads to each
/// [`Temporary::windows`], no entry of a table can make a temporary large.
pub(crate) fn plan(
    program: &Inlined,
    options: &Options,
    layout: &Layout,
    clamps: bool,
) -> Result<Plan, Diagnostic> {
    let Options { temporaries: ref policy, target, ref machine, .. } = *options;
    let mut planner = Planner {
        order: layout.loop_order(program, target),
        program: program.clone(),
        temporaries: IndexMap::new(),
        recomputed: Vec::new(),
        policy,
        layout,
        target,
        machine,
        clamps,
    };
    if let Temporaries::Named(names) = policy
        && let Some(name) =
            names.iter().find(|name| !program.graph.origins().any(|origin| origin.is_called(name)))
    {
        let message = format!("`{}` computes no function called `{name}`", program.signature.name);
        let known: BTreeSet<&str> = program.graph.origins().flat_map(Origin::stems).collect();
        let help = format!("it computes {}", Vec::from_iter(known).join(", "));
        return Err(Diagnostic::new("E0311", message).with_help(help));
    }
    if *policy == Temporaries::Auto && target == Target::Cpu {
        layout.transpose_if_cheaper(program, machine, &mut planner.order);
    }
    for field in
        planner.program.fields.iter_mut().filter(|field| matches!(field.home, Home::Declared(_)))
    {
        field.axes = planner.order.sorted(field.dims()).into_iter().map(Axis::Dim).collect();
    }
    let steps = planner.steps(&program.body)?;
    let Planner { program, temporaries, recomputed, order, .. } = planner;
    Ok(Plan { program, temporaries, recomputed, order, steps })
}

struct Planner<'a> {
    program: Inlined,
    temporaries: IndexMap<FieldId, Temporary>,
    recomputed: Vec<(crate::graph::NodeId, Reason)>,
    policy: &'a Temporaries,
    layout: &'a Layout,
    target: Target,
    machine: &'a Machine,
    clamps: bool,
    order: LoopOrder,
}

impl Planner<'_> {
    fn steps(&mut self, body: &[Statement]) -> Result<Vec<Step>, Diagnostic> {
        let step = |statement: &Statement| match *statement {
            Statement::Assign(ref stores) => self.assignment(stores),
            Statement::For { counter, start, stop, forward, ref body } => {
                Ok(Step::For { counter, start, stop, forward, body: deep(|| self.steps(body))? })
            }
            Statement::While { test, ref body } => {
                Ok(Step::While { test, body: deep(|| self.steps(body))? })
            }
        };
        body.iter().map(step).collect()
    }

    fn assignment(&mut self, stores: &[Store]) -> Result<Step, Diagnostic> {
        let live = Live::of(&self.program.graph, stores);
        let demands = Demands::of(&mut self.program, stores, &live);
        let order = Order::of(&self.program.graph, &live)?;
        // A contiguous column is too short to have many whole vectors or tiles in its interior.
        let all: DimSet = (0..self.program.dimensions.len()).map(DimId::new).collect();
        let lanes = self.order.innermost(all).into_iter().collect::<DimSet>() & self.order.columns;
        let edges = Edges::of(&self.program, &live, all - lanes);
        let choose::Choice { stages, stored, arrays, evaluated } =
            choose::stages(self, stores, &live, &demands, &edges)?;
        let clusters = hazards::clusters(self, stages);
        let assignment =
            Assignment { clusters, stored, arrays, evaluated, live, demands, order, edges };
        Ok(Step::Assign(assignment.into()))
    }

    fn horizontal(&self, dims: DimSet) -> DimSet {
        dims - self.order.columns
    }

    fn add_temporary(&mut self, name: &str, dtype: itir::Dtype, temporary: Temporary) -> FieldId {
        let axes = self.order.sorted(temporary.domain.dims()).into_iter().map(Axis::Dim).collect();
        let name = format!("{name}_{}", self.temporaries.len()).into();
        self.program.fields.push(Field { name, dtype, axes, home: Home::Extracted });
        let field = FieldId::new(self.program.fields.len() - 1);
        self.temporaries.insert(field, temporary);
        field
    }
}

impl Inlined {
    /// The node that reads a field that is not sparse.
    pub(crate) fn read(&mut self, field: FieldId) -> crate::graph::NodeId {
        self.graph.read(field, None, self[field].dtype, self[field].dims())
    }
}
