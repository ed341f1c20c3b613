//! Inlining by partial evaluation.
//!
//! The program is evaluated once, on symbolic values. Functions, tuples, lists, iterators and
//! domains exist only during that evaluation, and operations on scalars and fields remain as nodes
//! of a [`Graph`].
//!
//! Every node is a function of one implicit position, the *ambient position*. A field and the value
//! of a stencil are therefore the same thing, and `as_fieldop` is a plain call.

mod arrays;
mod builtins;
mod domains;
mod evaluate;
mod faults;
mod iterators;
mod lists;
mod loops;
mod statements;
mod statics;
mod symbols;
mod trail;
mod value;

use indexmap::{IndexMap, IndexSet};
use itir::arguments::{Parameter, ParameterKind, Signature};
use itir::{Diagnostic, DimensionKind, Dtype, Module, Name, Program, Scalar, Span, SymbolId};
use itir_infer::Typed;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::Inlined;
use crate::extents::share_columns;
use crate::graph::{DimId, DimSet, Graph, LoopId, NodeId, TableId};
use crate::in_place::Order;
use crate::live::Live;
use crate::program::{Dimension, FaultSite, Field};
use evaluate::Generics;
pub(crate) use faults::Suspect;
pub use faults::{Clue, Probe};
use symbols::Symbols;
use trail::Trails;
use value::{Form, Value, Values};

/// Inlines every function of `program`, which belongs to `typed`.
///
/// # Errors
///
/// If the result would be too large, or the program asks for what no loop nest can do.
pub fn inline(typed: &Typed, program: &Program) -> Result<Inlined, Diagnostic> {
    inline_for(typed, program, &Request::default())
}

/// As [`inline`], and the result reports any read outside an array or at a missing neighbour
/// whose value reaches an output.
///
/// # Errors
///
/// As [`inline`].
pub fn inline_checked(typed: &Typed, program: &Program) -> Result<Inlined, Diagnostic> {
    inline_for(typed, program, &Request { checked: true, ..Request::default() })
}

/// What the driver asks of inlining.
#[doc(hidden)]
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// As for [`inline_checked`].
    pub checked: bool,
    /// Makes a NaN or an infinity a fault where it is stored in an argument, at least this many
    /// points from the array's horizontal ends.
    pub nan_margin: Option<u16>,
    /// An element whose NaN is traced. No other fault is then reported.
    pub probe: Option<Probe>,
    /// The scalar parameters that every call gives these values. Some are compiled in.
    pub known: Vec<(Name, Scalar)>,
}

/// As [`inline`], in any mode.
///
/// # Errors
///
/// As [`inline`].
#[doc(hidden)]
pub fn inline_for(
    typed: &Typed,
    program: &Program,
    request: &Request,
) -> Result<Inlined, Diagnostic> {
    let signature = typed.signature(program)?;
    let known = request.known.iter().filter_map(|(name, value)| {
        let is_it =
            |it: &Parameter| it.name == *name && it.kind == ParameterKind::Scalar(value.dtype());
        Some((signature.parameters.iter().position(is_it)?, *value))
    });
    let (mut fixed, numbers): (Vec<_>, Vec<_>) =
        known.partition(|(_, it)| it.dtype() == Dtype::Bool);
    let run = |fixed: &[_]| {
        run(typed, program, signature.clone(), request, fixed).map_err(|error| *error)
    };
    let general = run(&fixed)?;
    let worthwhile =
        if numbers.is_empty() { numbers } else { statics::worth_fixing(&general, &numbers) };
    if worthwhile.is_empty() {
        return Ok(general);
    }
    fixed.extend(worthwhile);
    run(&fixed)
}

fn run(
    typed: &Typed,
    program: &Program,
    signature: Signature,
    request: &Request,
    fixed: &[(usize, Scalar)],
) -> Outcome<Inlined> {
    let checked = request.checked && request.probe.is_none();
    let mut inliner = Inliner { checked, fixed, ..Inliner::new(typed, program) };
    let body = inliner.program(program, &signature)?;
    let Inliner { graph, dimensions, fields, mut whiles, faults, originals, .. } = inliner;
    let mut inlined = Inlined {
        signature,
        dimensions: dimensions.into_iter().map(|(name, kind)| Dimension { name, kind }).collect(),
        fields,
        graph,
        body,
        faults,
        sources: typed.module().sources().to_vec(),
    };
    if !originals.is_empty() {
        for (old, new) in share_columns(&mut inlined, &originals) {
            whiles.extend(whiles.get(&old).map(|&span| (new, span)));
        }
    }
    faults::track(&mut inlined, &whiles, checked, request.probe.as_ref());
    if let (Some(margin), None) = (request.nan_margin, &request.probe) {
        faults::watch(&mut inlined, margin);
    }
    if !inlined.graph.array_axes().is_empty() {
        for stores in inlined.assignments() {
            Order::of(&inlined.graph, &Live::of(&inlined.graph, stores))?;
        }
    }
    Ok(inlined)
}

/// The error is boxed to keep the frames of deep recursions small.
type Outcome<T = Value> = Result<T, Box<Diagnostic>>;

/// A limit on the work of inlining. It grows with the module, so that only blow-up exceeds it.
struct Limit {
    base: usize,
    per_expression: usize,
    unit: &'static str,
}

const STEPS: Limit = Limit { base: 4_000_000, per_expression: 16, unit: "steps" };
const NODES: Limit = Limit { base: 250_000, per_expression: 4, unit: "nodes" };

struct Inliner<'a> {
    typed: &'a Typed,
    module: &'a Module,
    symbols: Symbols<'a>,
    column_axis: Name,

    graph: Graph,
    dimensions: IndexMap<Name, DimensionKind, FxBuildHasher>,
    fields: Vec<Field>,
    tables: FxHashMap<Name, TableId>,
    /// Where each `while_` is written.
    whiles: FxHashMap<LoopId, Option<Span>>,
    checked: bool,
    /// The scalar arguments that are constants.
    fixed: &'a [(usize, Scalar)],
    /// The faults that the program itself states.
    faults: Vec<FaultSite>,

    /// The interned values other than nodes, each with whether it depends on the position.
    forms: IndexMap<Form, bool, FxBuildHasher>,
    trails: Trails,
    generics: IndexSet<Generics, FxBuildHasher>,
    /// The results of calls so far, by function, arguments and [`Inliner::lifting`].
    applications: FxHashMap<(Value, Values, bool), Value>,
    /// Whether a lifted stencil is under evaluation.
    lifting: bool,
    /// The cached [validity](Inliner::validity) of each choice between iterators.
    validities: FxHashMap<Value, Option<NodeId>>,
    definitions: FxHashMap<SymbolId, Value>,
    /// Whether the value of a definition holds an application of a scan.
    definitions_scan: bool,
    named: FxHashSet<(Value, &'a str)>,

    counters: usize,
    /// The scans so far, in the order of their evaluation.
    scans: Vec<LoopId>,
    /// For each scan that a lifted stencil has made again, the first one of its application.
    originals: FxHashMap<LoopId, LoopId>,
    steps: usize,
    /// The innermost call or statement under evaluation that has a place.
    span: Option<Span>,
}

impl<'a> Inliner<'a> {
    fn new(typed: &'a Typed, program: &Program) -> Self {
        let module = typed.module();
        Inliner {
            typed,
            module,
            symbols: Symbols::new(typed, program),
            column_axis: module.column_axis(program),
            graph: Graph::default(),
            dimensions: IndexMap::default(),
            fields: Vec::new(),
            tables: FxHashMap::default(),
            whiles: FxHashMap::default(),
            checked: false,
            fixed: &[],
            faults: Vec::new(),
            forms: IndexMap::default(),
            trails: Trails::default(),
            generics: IndexSet::from_iter([Generics::new()]),
            applications: FxHashMap::default(),
            lifting: false,
            validities: FxHashMap::default(),
            definitions: FxHashMap::default(),
            definitions_scan: false,
            named: FxHashSet::default(),
            counters: 0,
            scans: Vec::new(),
            originals: FxHashMap::default(),
            steps: 0,
            span: program.span,
        }
    }

    /// Accounts for work, and gives up once there has been too much.
    fn spend(&mut self, steps: usize) -> Outcome<()> {
        self.steps += steps;
        for (used, limit) in [(self.steps, STEPS), (self.graph.size(), NODES)] {
            let allowed = limit.base + limit.per_expression * self.module.expr_ids().len();
            if used > allowed {
                let message = format!("inlining takes more than {allowed} {}", limit.unit);
                let help = "each call with new arguments copies its function; \
                            store a result in a temporary, or repeat it in a loop";
                return Err(self.error("E0301", message).with_help(help).into());
            }
        }
        Ok(())
    }

    fn dim(&mut self, name: &Name) -> Outcome<DimId> {
        if let Some(index) = self.dimensions.get_index_of(name) {
            return Ok(DimId::new(index));
        }
        let kind = self.module.grid.kind(name);
        if kind == DimensionKind::Local {
            return self.refuse(format!("`{name}` counts neighbours, and is no axis of positions"));
        }
        if self.dimensions.len() == DimSet::CAPACITY {
            let message = format!("the program has more than {} dimensions", DimSet::CAPACITY);
            return Err(self.error("E0301", message).into());
        }
        Ok(DimId::new(self.dimensions.insert_full(name.clone(), kind).0))
    }

    fn dimension_name(&self, dim: DimId) -> &Name {
        self.dimensions.get_index(dim.index()).expect("ids are dense").0
    }

    fn error(&self, code: &'static str, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(code, message).with_label(self.span, "")
    }

    /// Fails on a construct that types allow but no graph can express.
    fn refuse<T>(&self, message: impl Into<String>) -> Outcome<T> {
        Err(self.error("E0304", message).into())
    }
}
