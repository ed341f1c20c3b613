//! Inference: one walk over a module that unifies as it goes.
//!
//! A rule that fails reports the error, undoes what it did and gives its node a faulty type,
//! which fits every use. So one run finds all independent errors and none that follow from them.

mod annotation;
mod arrays;
mod builtins;
mod deferred;
mod errors;
mod expr;
mod fields;
mod hints;
mod mismatch;
mod phrase;
mod scheme;
mod signatures;
mod statement;

use itir::{Definition, Diagnostic, ExprId, Module, Program, Resolution, SymbolId};
use rustc_hash::FxHashMap;

pub(crate) use deferred::Constraint;
pub(crate) use scheme::Scheme;

use crate::GenericId;
use crate::parts::Key;
use crate::table::Ty;
use crate::types::{Dim, Dimensions, Origin, Type, Types};

/// A module may make this many terms, and [`TERMS_PER_NODE`] more for each of its nodes. Real
/// programs make fewer than ten a node, but a few lines can spell a type of any size.
const TERMS: usize = 2_000_000;
const TERMS_PER_NODE: usize = 64;
/// No module may make more, which keeps a refusal within 2 GiB.
const MOST_TERMS: usize = 40_000_000;

/// The types of a module's nodes.
#[derive(Debug)]
pub(crate) struct Inference {
    pub(crate) types: Types,
    pub(crate) exprs: Vec<Recorded>,
    pub(crate) symbols: Vec<Option<Bound>>,
    pub(crate) schemes: Vec<Scheme>,
    /// The scheme of the module's bare expression.
    pub(crate) expression: Option<usize>,
    /// The scheme of each program that was typed, which has only constraints.
    pub(crate) programs: Vec<Option<usize>>,
    /// For each reference to a scheme, each generic variable with its copy.
    pub(crate) copies: Vec<(ExprId, Ty, Ty)>,
    /// The generalised variables that literals depend on.
    pub(crate) generics: FxHashMap<Ty, GenericId>,
    /// What each reference sets those variables to.
    pub(crate) instances: Vec<(ExprId, GenericId, Ty)>,
}

impl Inference {
    pub(crate) fn symbol_type(&self, symbol: SymbolId) -> Option<Type> {
        self.symbols[symbol.index()].map(|bound| match bound {
            Bound::Type(ty, _) => ty,
            Bound::Scheme(scheme) => self.schemes[scheme].ty,
        })
    }
}

/// The type of an expression.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Recorded {
    /// No definition or program holds it.
    Unreached,
    Type(Type),
    /// The function from the operands of this call to its result, which is built on demand.
    CalleeOf(ExprId),
}

/// What a symbol stands for.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Bound {
    /// One type, and how many `as_fieldop`s were around the binding.
    Type(Type, u32),
    /// An index into [`Inference::schemes`].
    Scheme(usize),
}

pub(crate) struct Checker<'m> {
    module: &'m Module,
    resolution: &'m Resolution,
    pub(crate) types: Types,
    exprs: Vec<Recorded>,
    pub(crate) symbols: Vec<Option<Bound>>,
    pub(crate) schemes: Vec<Scheme>,
    expression: Option<usize>,
    programs: Vec<Option<usize>>,
    copies: Vec<(ExprId, Ty, Ty)>,
    generics: FxHashMap<Ty, GenericId>,
    instances: Vec<(ExprId, GenericId, Ty)>,
    /// Deferred constraints that will tell more about types.
    pending: Vec<Constraint>,
    /// Deferred constraints on dimensions, which can only fail.
    checks: Vec<Constraint>,
    /// The axis of the scans in the current definition or program.
    pub(crate) column: Dim,
    /// How many `as_fieldop`s have the current node in their stencil.
    stencils: u32,
    site: Site,
    /// For the row or the shape of a tuple, what is left of it after each member walked so far.
    tails: FxHashMap<Ty, Vec<Ty>>,
    errors: errors::Errors,
}

/// Where the current node is evaluated, as far as the lambdas around it tell.
#[derive(Clone, Copy)]
enum Site {
    /// In no function, and so at no position.
    Outside,
    /// In the lambda of an `as_fieldop` that stands on this location.
    Stencil(Ty),
    /// In any other function.
    Function,
}

/// A typed expression that a rule takes.
#[derive(Clone, Copy, Debug)]
struct Operand {
    ty: Type,
    at: Origin,
}

impl<'m> Checker<'m> {
    pub(crate) fn new(
        module: &'m Module,
        resolution: &'m Resolution,
        dimensions: Dimensions,
    ) -> Self {
        let (nodes, symbols) = (module.expr_ids().len(), module.symbol_ids().len());
        let terms = MOST_TERMS.min(TERMS + TERMS_PER_NODE * (nodes + symbols));
        let mut types = Types::new(dimensions, terms);
        types.reserve(4 * (nodes + symbols));
        Checker {
            module,
            resolution,
            column: types.theory.shared_column(module),
            types,
            exprs: vec![Recorded::Unreached; nodes],
            symbols: vec![None; symbols],
            schemes: Vec::new(),
            expression: None,
            programs: Vec::new(),
            copies: Vec::new(),
            generics: FxHashMap::default(),
            instances: Vec::new(),
            pending: Vec::new(),
            checks: Vec::new(),
            stencils: 0,
            site: Site::Outside,
            tails: FxHashMap::default(),
            errors: errors::Errors::default(),
        }
    }

    /// Types the parts of the module that are `wanted`, among which must be all that those use.
    pub(crate) fn module(&mut self, wanted: &dyn Fn(&Key) -> bool) {
        let module = self.module;
        self.definitions(None, &module.definitions, wanted);
        if wanted(&Key::new(None, None)) {
            self.expression();
        }
        for program in &module.programs {
            self.column = self.types.theory.dim(&module.column_axis(program));
            self.definitions(Some(program), &program.definitions, wanted);
            if wanted(&Key::new(Some(program), None)) {
                self.program(program);
            } else {
                self.programs.push(None);
            }
        }
    }

    fn definitions(
        &mut self,
        program: Option<&Program>,
        definitions: &[Definition],
        wanted: &dyn Fn(&Key) -> bool,
    ) {
        let (ordered, cycles) = crate::names::order(self.module, self.resolution, definitions);
        self.errors.found.extend(cycles);
        for definition in ordered {
            if wanted(&Key::new(program, Some(&self.module[definition.symbol]))) {
                self.definition(definition);
            }
        }
    }

    /// Types a definition whose uses are typed already. One that is not is part of a cycle.
    pub(crate) fn definition(&mut self, definition: Definition) {
        let scope = self.enter();
        let ty = self.bound_value(definition.symbol, definition.value);
        let scheme = self.close(scope, ty);
        self.note_exhaustion(Origin::Symbol(definition.symbol));
        self.symbols[definition.symbol.index()] = Some(Bound::Scheme(scheme));
    }

    pub(crate) fn expression(&mut self) {
        if let Some(expression) = self.module.expression {
            let scope = self.enter();
            let ty = self.expr(expression);
            self.expression = Some(self.close(scope, ty));
            self.note_exhaustion(Origin::Expr(expression));
        }
    }

    pub(crate) fn program(&mut self, program: &Program) {
        let scope = self.enter();
        self.program_body(program);
        let scheme = self.generalise(scope, None);
        self.programs.push(Some(scheme));
    }

    fn bind(&mut self, symbol: SymbolId, ty: Type) {
        self.symbols[symbol.index()] = Some(Bound::Type(ty, self.stencils));
    }

    pub(crate) fn finish(mut self) -> (Inference, Vec<Diagnostic>) {
        let errors = self.take_errors();
        let Checker {
            types,
            exprs,
            symbols,
            schemes,
            expression,
            programs,
            copies,
            generics,
            instances,
            ..
        } = self;
        (
            Inference {
                types,
                exprs,
                symbols,
                schemes,
                expression,
                programs,
                copies,
                generics,
                instances,
            },
            errors,
        )
    }
}
