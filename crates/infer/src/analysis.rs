//! All that inference found out about a module, whether or not it has errors.

mod report;
mod solution;

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use itir::{Diagnostic, ExprId, Module, Program, Resolution, SymbolId};

pub use report::NodeType;
pub(crate) use solution::Solution;

use crate::check::{Checker, Inference};
use crate::names;
use crate::parts::Key;
use crate::ty::{Scheme, Type, Value, Variable};
use crate::types::Dimensions;

/// Types as much of `module` as can be typed. [`infer`](crate::infer) insists on all of it.
///
/// What has an error gets [`Type::Unknown`], and everything else keeps its type:
///
/// ```
/// let module = itir::text::parse("", "half = λ(x) → x / float32(2); half(oops)").unwrap();
/// let analysis = itir_infer::analyse(module)?;
/// assert_eq!(analysis.errors()[0].message, "`oops` is not defined");
/// let half = analysis.module().definitions[0].symbol;
/// assert_eq!(analysis.type_of(half).unwrap().to_string(), "float32 → float32");
/// # Ok::<(), itir::Diagnostic>(())
/// ```
///
/// # Errors
///
/// If the module is past a [limit](itir::limits), or uses one node in two places.
pub fn analyse(module: impl Into<Arc<Module>>) -> Result<Analysis, Diagnostic> {
    analyse_only(module.into(), &|_| true)
}

/// As [`analyse`], but types only the [parts](crate::parts) that are `wanted`, among which must be
/// all that those use. The nodes of the others have no types.
///
/// # Errors
///
/// As [`analyse`].
pub fn analyse_only(
    module: Arc<Module>,
    wanted: &dyn Fn(&Key) -> bool,
) -> Result<Analysis, Diagnostic> {
    let resolution = itir::resolve(&module)?;
    let mut checker = Checker::new(&module, &resolution, Dimensions::new(&module)?);
    checker.module(wanted);
    let (inference, mut errors) = checker.finish();
    errors.extend(names::declarations(&module));
    names::sort(&mut errors);
    Ok(Analysis::new(module, resolution, inference, errors))
}

/// A module with its types and its errors. It is cheap to clone.
#[derive(Clone)]
pub struct Analysis(Arc<Shared>);

struct Shared {
    module: Arc<Module>,
    resolution: Resolution,
    errors: Vec<Diagnostic>,
    /// Reading a type shortens paths in the table, and so needs it alone.
    solution: Mutex<Solution>,
}

/// Something that has a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// An expression.
    Expr(ExprId),
    /// A parameter, a let, a definition, a temporary or a loop counter.
    Symbol(SymbolId),
}

impl From<ExprId> for Node {
    fn from(id: ExprId) -> Self {
        Node::Expr(id)
    }
}

impl From<SymbolId> for Node {
    fn from(id: SymbolId) -> Self {
        Node::Symbol(id)
    }
}

impl Analysis {
    pub(crate) fn new(
        module: Arc<Module>,
        resolution: Resolution,
        inference: Inference,
        errors: Vec<Diagnostic>,
    ) -> Self {
        let solution = Mutex::new(Solution::new(&module, inference));
        Analysis(Arc::new(Shared { module, resolution, errors, solution }))
    }

    /// The module.
    pub fn module(&self) -> &Module {
        &self.0.module
    }

    /// What its references mean.
    pub fn resolution(&self) -> &Resolution {
        &self.0.resolution
    }

    /// The text of one of its expressions.
    pub fn display(&self, id: ExprId) -> impl fmt::Display {
        self.resolution().display(self.module(), id)
    }

    /// All its independent errors, in the order of their places.
    pub fn errors(&self) -> &[Diagnostic] {
        &self.0.errors
    }

    /// The type of an expression or a symbol. That of a reference to a generic function is its type
    /// at this use. `None` if inference never reached the node, as after some errors around it.
    pub fn type_of(&self, node: impl Into<Node>) -> Option<Type> {
        self.scheme_of(node).map(|scheme| scheme.ty)
    }

    /// The scheme of a definition, of a let or of the module's bare expression. Any other node has
    /// one without generic variables.
    pub fn scheme_of(&self, node: impl Into<Node>) -> Option<Scheme> {
        self.solution().scheme_of(self.module(), node.into())
    }

    /// The scheme of one of the module's programs, as a function of its parameters that gives `()`.
    pub fn program_scheme(&self, program: &Program) -> Option<Scheme> {
        let index = self.module().programs.iter().position(|own| own.name == program.name)?;
        self.solution().program(self.module(), index)
    }

    /// The programs that have types: all of them, unless only [some parts](analyse_only) were typed.
    #[doc(hidden)]
    pub fn programs(&self) -> impl Iterator<Item = &Program> {
        let typed = self.solution().inference.programs.clone();
        self.module().programs.iter().zip(typed).filter_map(|(program, it)| it.map(|_| program))
    }

    /// What a reference sets the variables of its symbol's scheme to, in their order.
    ///
    /// ```
    /// let text = "first = λ(a, b) → a; first(True, float32(1))";
    /// let typed = itir::text::parse("", text).and_then(itir_infer::infer).unwrap();
    /// let itir::Expr::Call(first, _) = typed.module()[typed.module().expression.unwrap()]
    /// else { panic!() };
    /// let values = typed.instance_of(first).into_iter().map(|(_, value)| value.to_string());
    /// assert!(values.eq(["bool", "float32"]));
    /// ```
    pub fn instance_of(&self, reference: ExprId) -> Vec<(Variable, Value)> {
        let symbol = self.resolution().symbol(reference);
        symbol.and_then(|symbol| self.solution().instance(reference, symbol)).unwrap_or_default()
    }

    pub(crate) fn solution(&self) -> MutexGuard<'_, Solution> {
        let mut solution = self.0.solution.lock().unwrap_or_else(PoisonError::into_inner);
        solution.inference.types.refuel();
        solution
    }
}

impl fmt::Debug for Analysis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Analysis").field(&self.report()).field(&self.errors()).finish()
    }
}
