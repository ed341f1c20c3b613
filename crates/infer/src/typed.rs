//! A module with its types, and what later stages ask of it.

mod report;
mod signature;

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use itir::{Diagnostic, Dtype, Expr, ExprId, Module, Program, Resolution};
use rustc_hash::FxHashMap;

pub use report::NodeType;
pub(crate) use report::Reporter;
pub use signature::Nesting;

use crate::check::{Checker, Inference, Recorded};
use crate::names;
use crate::table::Ty;
use crate::types::{Con, Dimensions};

/// Types every node of `module`.
///
/// # Errors
///
/// All its independent errors, in the order of their places.
pub fn infer(module: impl Into<Arc<Module>>) -> Result<Typed, Vec<Diagnostic>> {
    let module = module.into();
    let resolution = itir::resolve(&module).map_err(|error| vec![error])?;
    let dimensions = Dimensions::new(&module).map_err(|error| vec![error])?;
    let mut checker = Checker::new(&module, &resolution, dimensions);
    checker.module();
    let (mut inference, mut errors) = checker.finish();
    errors.extend(names::declarations(&module));
    if !errors.is_empty() {
        names::sort(&mut errors);
        return Err(errors);
    }

    let mut literals = FxHashMap::default();
    for id in module.expr_ids() {
        let is_bare = match &module[id] {
            Expr::Literal(literal) => literal.dtype().is_none(),
            expr => matches!(expr, Expr::Infinity | Expr::NegativeInfinity),
        };
        if let (true, Recorded::Type(ty)) = (is_bare, inference.exprs[id.index()]) {
            literals.insert(id, slot(&mut inference, ty.core));
        }
    }
    let mut instances = FxHashMap::<_, Vec<_>>::default();
    for (reference, generic, ty) in std::mem::take(&mut inference.instances) {
        instances.entry(reference).or_default().push((generic, slot(&mut inference, ty)));
    }
    let inference = Mutex::new(inference);
    Ok(Typed(Arc::new(Shared { module, resolution, literals, instances, inference })))
}

fn slot(inference: &mut Inference, dtype: Ty) -> DtypeSlot {
    let node = inference.types.get(dtype);
    match (node.con(), inference.generics.get(&node.ty)) {
        (Some(Con::Dtype(dtype)), _) => DtypeSlot::Known(dtype),
        (_, Some(&generic)) => DtypeSlot::Generic(generic),
        _ => DtypeSlot::Known(
            node.class().and_then(|class| class.default()).expect("a literal is a number"),
        ),
    }
}

/// A module that is well typed. It is cheap to clone.
#[derive(Clone)]
pub struct Typed(Arc<Shared>);

struct Shared {
    module: Arc<Module>,
    resolution: Resolution,
    literals: FxHashMap<ExprId, DtypeSlot>,
    instances: FxHashMap<ExprId, Vec<(GenericId, DtypeSlot)>>,
    /// Reading a type shortens paths in the table, and so needs it alone.
    inference: Mutex<Inference>,
}

/// The dtype of a literal, which in a generic function may depend on the use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DtypeSlot {
    /// The same at every use.
    Known(Dtype),
    /// Set by [`Typed::instantiation`] at each use of an enclosing function.
    Generic(GenericId),
}

itir::index_type! {
    /// A dtype that a generic function leaves to its users. It is unique in its module.
    pub struct GenericId;
}

impl Typed {
    /// The module.
    pub fn module(&self) -> &Module {
        &self.0.module
    }

    /// What its references mean.
    pub fn resolution(&self) -> &Resolution {
        &self.0.resolution
    }

    /// The program of this name, or else the only one.
    ///
    /// # Errors
    ///
    /// If there is no such program, or there are several to choose from.
    pub fn entry(&self, name: Option<&str>) -> Result<&Program, Diagnostic> {
        let programs = &self.module().programs;
        let message = match (name, &programs[..]) {
            (None, [only]) => return Ok(only),
            (_, []) => return Err(Diagnostic::new("E0219", "there is no program to run")),
            (None, _) => "there are several programs, and none is named as the entry".to_owned(),
            (Some(name), _) => match programs.iter().find(|program| program.name == name) {
                Some(program) => return Ok(program),
                None => format!("there is no program `{name}`"),
            },
        };
        let names: Vec<String> =
            programs.iter().map(|program| format!("`{}`", program.name)).collect();
        Err(Diagnostic::new("E0219", message)
            .with_help(format!("choose among {}", names.join(", "))))
    }

    /// The dtype of a literal, of `∞` or of an offset's index.
    pub fn literal_dtype(&self, literal: ExprId) -> DtypeSlot {
        match &self.module()[literal] {
            Expr::Literal(literal) if let Some(dtype) = literal.dtype() => DtypeSlot::Known(dtype),
            _ => self.0.literals.get(&literal).copied().unwrap_or(DtypeSlot::Known(Dtype::Int32)),
        }
    }

    /// The generics that this use of a function sets. An evaluator computes the function's value
    /// again with them. It is empty unless literals in the function depend on the use.
    pub fn instantiation(&self, reference: ExprId) -> &[(GenericId, DtypeSlot)] {
        self.0.instances.get(&reference).map_or(&[], Vec::as_slice)
    }

    fn inference(&self) -> MutexGuard<'_, Inference> {
        let mut inference = self.0.inference.lock().unwrap_or_else(PoisonError::into_inner);
        inference.types.refuel();
        inference
    }
}

impl fmt::Debug for Typed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Typed").field(&self.report()).finish()
    }
}
