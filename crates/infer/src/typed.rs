//! A module with its types.

use std::sync::Arc;

use itir::arguments::Signature;
use itir::{Diagnostic, Dtype, ExprId, Module, Program, Resolution, SymbolId};

/// Types every node of `module`.
pub fn infer(module: impl Into<Arc<Module>>) -> Result<Typed, Vec<Diagnostic>> {
    let module = module.into();
    let resolution = itir::resolve(&module).map_err(|error| vec![error])?;
    Ok(Typed { module, resolution })
}

/// A module that is well typed.
#[derive(Clone, Debug)]
pub struct Typed {
    module: Arc<Module>,
    resolution: Resolution,
}

/// How a program's parameter splits into the leaves of its [`Signature`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Nesting {
    /// One scalar or one field.
    Leaf,
    /// A tuple of these.
    Tuple(Vec<Nesting>),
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
        &self.module
    }

    /// What its references mean.
    pub fn resolution(&self) -> &Resolution {
        &self.resolution
    }

    /// The program of this name, or else the only one.
    pub fn entry(&self, _name: Option<&str>) -> Result<&Program, Diagnostic> {
        todo!()
    }

    /// What `program` is called with.
    pub fn signature(&self, _program: &Program) -> Result<Signature, Diagnostic> {
        todo!()
    }

    /// How a program's parameter splits into leaves.
    pub fn nesting(&self, _parameter: SymbolId) -> Nesting {
        todo!()
    }

    /// The dtype of a literal.
    pub fn literal_dtype(&self, _literal: ExprId) -> DtypeSlot {
        DtypeSlot::Generic(GenericId::new(todo!()))
    }

    /// The generics that this use of a function sets.
    pub fn instantiation(&self, _reference: ExprId) -> &[(GenericId, DtypeSlot)] {
        todo!()
    }
}
