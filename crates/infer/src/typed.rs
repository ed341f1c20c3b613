//! A module with its types, and what later stages ask of it.

mod signature;

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use itir::{Diagnostic, Dtype, Expr, ExprId, Module, Program, Resolution};
use rustc_hash::FxHashMap;

pub use signature::Nesting;

use crate::check::{Inference, Recorded};
use crate::table::Ty;
use crate::types::Con;
use crate::{Analysis, NodeType, analyse};

/// Types every node of `module`.
///
/// # Errors
///
/// All its independent errors, in the order of their places.
pub fn infer(module: impl Into<Arc<Module>>) -> Result<Typed, Vec<Diagnostic>> {
    analyse(module).map_err(|error| vec![error])?.typed()
}

impl Analysis {
    /// The same module, as the passes and the evaluators take it.
    ///
    /// # Errors
    ///
    /// Its [errors](Self::errors), if it has any.
    pub fn typed(&self) -> Result<Typed, Vec<Diagnostic>> {
        if !self.errors().is_empty() {
            return Err(self.errors().into());
        }
        let (module, inference) = (self.module(), &mut self.solution().inference);
        let mut dtypes = Dtypes::default();
        for id in module.expr_ids() {
            let is_bare = match &module[id] {
                Expr::Literal(literal) => literal.dtype().is_none(),
                expr => matches!(expr, Expr::Infinity | Expr::NegativeInfinity),
            };
            if let (true, Recorded::Type(ty)) = (is_bare, inference.exprs[id.index()]) {
                dtypes.literals.insert(id, slot(inference, ty.core));
            }
        }
        for (reference, generic, ty) in inference.instances.clone() {
            dtypes.instances.entry(reference).or_default().push((generic, slot(inference, ty)));
        }
        Ok(Typed { analysis: self.clone(), dtypes: dtypes.into() })
    }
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

/// A module that is well typed. It is cheap to clone, and has all the methods of its [`Analysis`].
#[derive(Clone)]
pub struct Typed {
    analysis: Analysis,
    dtypes: Arc<Dtypes>,
}

/// What evaluators ask at each step, and so can read without a lock.
#[derive(Default)]
struct Dtypes {
    literals: FxHashMap<ExprId, DtypeSlot>,
    instances: FxHashMap<ExprId, Vec<(GenericId, DtypeSlot)>>,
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
        self.analysis.module()
    }

    /// What its references mean.
    pub fn resolution(&self) -> &Resolution {
        self.analysis.resolution()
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
            _ => self
                .dtypes
                .literals
                .get(&literal)
                .copied()
                .unwrap_or(DtypeSlot::Known(Dtype::Int32)),
        }
    }

    /// The generics that this use of a function sets. An evaluator computes the function's value
    /// again with them. It is empty unless literals in the function depend on the use.
    pub fn instantiation(&self, reference: ExprId) -> &[(GenericId, DtypeSlot)] {
        self.dtypes.instances.get(&reference).map_or(&[], Vec::as_slice)
    }

    /// As [`Analysis::report`].
    pub fn report(&self) -> String {
        self.analysis.report()
    }

    /// As [`Analysis::items`].
    pub fn items(&self) -> Vec<NodeType> {
        self.analysis.items()
    }

    /// As [`Analysis::nodes`].
    pub fn nodes(&self) -> Vec<NodeType> {
        self.analysis.nodes()
    }

    /// As [`Analysis::annotated`].
    pub fn annotated(&self) -> String {
        self.analysis.annotated()
    }
}

impl Deref for Typed {
    type Target = Analysis;

    fn deref(&self) -> &Analysis {
        &self.analysis
    }
}

impl fmt::Debug for Typed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Typed").field(&self.report()).finish()
    }
}
