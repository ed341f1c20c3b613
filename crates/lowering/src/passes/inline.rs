//! Inlining that keeps code generic.
//!
//! The compiler's [inliner](crate::inline()) evaluates a program down to scalars of known dtypes.
//! This one evaluates only functions and lifted iterators, and leaves all else as terms.

use std::rc::Rc;

use itir::build::{self, Term, Var};
use itir::limits::{self, deep};
use itir::rewrite::{Original, Rewriter, rewrite};
use itir::{
    Binding, Builtin, Class, Definition, Diagnostic, Dtype, Expr, ExprId, Literal, Report, SymbolId,
};
use itir_infer::Typed;
use itir_infer::ty::{self, Type, Variable};
use rustc_hash::FxHashMap;

use super::retyped;

/// Replaces each call of a known function by its body, and each read of a lifted iterator by its
/// stencil. Nothing is computed twice at one position: an argument becomes a `let`.
///
/// It works on any well-typed module, and what was generic stays so. Functions that programs or a
/// bare expression use are dropped. In a module of definitions alone, each is inlined in place.
///
/// A `lift` stays where reading through it could differ from calling its stencil: behind a distance
/// that is no literal or an offset that may lead to a missing neighbour, and in an expression with a scan or a lift of no
/// arguments. The iterators that an outermost stencil gets are taken to be valid.
///
/// # Errors
///
/// If the result would be past the [limits].
pub fn inline(typed: &Typed) -> Result<Typed, Report> {
    let module = typed.module();
    let definitions =
        module.programs.iter().flat_map(|it| &it.definitions).chain(&module.definitions);
    let functions = definitions.filter(|definition| is_generic(typed, definition.symbol));
    let mut pass = Pass {
        typed,
        functions: functions.map(|it| (it.symbol, it.value)).collect(),
        steps: limits::NODES,
        lift_steps: LIFT_STEPS + LIFT_STEPS_PER_NODE * module.expr_ids().len(),
        error: None,
    };
    let result = rewrite(module, &mut pass);
    retyped(typed, pass.error.map_or(result, Err))
}

/// Nested lifts multiply when they are inlined. Past this much work they stay.
const LIFT_STEPS: usize = 100_000;
const LIFT_STEPS_PER_NODE: usize = 16;

/// Whether each use of a let or a definition may have a type of its own.
fn is_generic(typed: &Typed, symbol: SymbolId) -> bool {
    matches!(typed.type_of(symbol), Some(Type::Function { .. } | Type::Offset { .. }))
}

struct Pass<'a> {
    typed: &'a Typed,
    /// The definitions that are evaluated at each use.
    functions: FxHashMap<SymbolId, ExprId>,
    /// The work that is left for attempts without and with the inlining of lifts.
    steps: usize,
    lift_steps: usize,
    error: Option<Diagnostic>,
}

impl Rewriter for Pass<'_> {
    /// This meets only outermost expressions.
    fn expr(&mut self, from: &Original, id: ExprId) -> Term {
        let (typed, functions) = (self.typed, &self.functions);
        for (inlines_lifts, steps) in [(true, &mut self.lift_steps), (false, &mut self.steps)] {
            let mut inliner =
                Inliner { typed, from, functions, inlines_lifts, steps, lets: Vec::new() };
            if let Ok(term) = inliner.block(|this| this.evaluate(id, &Scope::default()), true) {
                return term;
            }
        }
        let message = format!("inlining takes more than {} steps", limits::NODES);
        let error = Diagnostic::new("E0301", message).with_label(from.module().span(id), "");
        self.error.get_or_insert(error);
        build::infinity()
    }

    fn definition(&mut self, from: &Original, definition: Definition) -> Option<Term> {
        let is_library = from.module().programs.is_empty() && from.module().expression.is_none();
        (is_library || !self.functions.contains_key(&definition.symbol))
            .then(|| from.term(self, definition.value))
    }
}

/// An attempt has taken too long, or has met what lifts cannot be inlined beside.
struct GiveUp;

type Outcome<T = Value> = Result<T, GiveUp>;

#[derive(Clone)]
enum Value {
    Code(Code),
    Builtin(Builtin, ExprId),
    Closure(ExprId, Scope),
    /// `lift(stencil)`
    Lift(Rc<Value>),
    /// `lift(stencil)(iterators…)`, all of which are valid.
    Lifted(Rc<Value>, Rc<[Value]>),
    /// `shift(operands…)`, which leads to no missing neighbour.
    Shift(Term),
}

/// What is left for run time.
#[derive(Clone)]
struct Code {
    term: Term,
    /// Whether it may be repeated, and needs no `let`.
    is_atom: bool,
    /// Whether it is a constant, an offset that leads to no missing neighbour, or an iterator that
    /// only those have moved.
    is_sure: bool,
}

impl From<Term> for Value {
    fn from(term: Term) -> Self {
        Value::Code(Code { term, is_atom: false, is_sure: false })
    }
}

impl Value {
    fn atom(term: impl Into<Term>, is_sure: bool) -> Self {
        Value::Code(Code { term: term.into(), is_atom: true, is_sure })
    }

    fn is_sure(&self) -> bool {
        matches!(self, Value::Lifted(..) | Value::Code(Code { is_sure: true, .. }))
    }
}

#[derive(Clone, Default)]
struct Scope {
    symbols: im::OrdMap<SymbolId, Bound>,
    /// The dtypes that the uses of the enclosing generic functions have set, by the variable's id.
    dtypes: im::OrdMap<u32, Dtype>,
}

#[derive(Clone)]
enum Bound {
    Value(Value),
    /// A generic let, which each use evaluates with its own dtypes.
    Generic(ExprId, Scope),
}

/// Closures nest as deeply as expressions do.
impl Drop for Scope {
    fn drop(&mut self) {
        deep(|| self.symbols.clear());
    }
}

struct Inliner<'a> {
    typed: &'a Typed,
    from: &'a Original<'a>,
    functions: &'a FxHashMap<SymbolId, ExprId>,
    inlines_lifts: bool,
    steps: &'a mut usize,
    /// The lets that the values under evaluation refer to, outermost first.
    lets: Vec<(Var, Term)>,
}

impl Inliner<'_> {
    fn evaluate(&mut self, id: ExprId, scope: &Scope) -> Outcome {
        self.spend()?;
        let (module, span) = (self.from.module(), self.from.module().span(id));
        Ok(match (&module[id], self.from.resolution().binding(id)) {
            (_, Some(Binding::Symbol(symbol))) => match deep(|| self.reference(id, symbol, scope))?
            {
                Value::Code(code) if code.is_atom => Value::atom(code.term.at(span), code.is_sure),
                value => value,
            },
            (_, Some(Binding::Builtin(Builtin::Scan))) if self.inlines_lifts => return Err(GiveUp),
            (_, Some(Binding::Builtin(builtin))) => Value::Builtin(builtin, id),
            (Expr::Lambda(..), _) => Value::Closure(id, scope.clone()),
            (Expr::Call(function, arguments), _) => {
                let mark = self.lets.len();
                match deep(|| self.call(*function, arguments, scope))? {
                    Value::Code(mut code) => {
                        code.is_atom &= self.lets.len() == mark;
                        code.term = self.under_lets(mark, code.term.or_at(span)).or_at(span);
                        Value::Code(code)
                    }
                    value => value,
                }
            }
            (Expr::Literal(literal), _) => self.literal(id, literal, scope),
            (leaf, _) => {
                let is_sure = match leaf {
                    Expr::Offset(_) => {
                        matches!(self.typed.type_of(id), Some(Type::Offset { neighbors: None, .. }))
                    }
                    _ => matches!(
                        leaf,
                        Expr::Axis(_) | Expr::CartesianOffset(..) | Expr::OffsetIndex(_)
                    ),
                };
                Value::atom(self.from.copy(id), is_sure)
            }
        })
    }

    fn reference(&mut self, id: ExprId, symbol: SymbolId, scope: &Scope) -> Outcome {
        let (value, mut inner) = match (scope.symbols.get(&symbol), self.functions.get(&symbol)) {
            (Some(Bound::Value(value)), _) => return Ok(value.clone()),
            (Some(Bound::Generic(value, inner)), _) => (*value, inner.clone()),
            (None, Some(&value)) => (value, Scope::default()),
            (None, None) => return Ok(Value::atom(self.from.variable(symbol), false)),
        };
        if !self.typed.instantiation(id).is_empty() {
            for (Variable { id, .. }, value) in self.typed.instance_of(id) {
                if let ty::Value::Type(ty) = value {
                    inner.dtypes.extend(dtype(&ty, scope).map(|dtype| (id, dtype)));
                }
            }
        }
        self.evaluate(value, &inner)
    }

    /// A literal states its dtype, unless that is open or is what it would default to. One with an
    /// open dtype is no atom, since all its uses must agree on that.
    fn literal(&self, id: ExprId, literal: &Literal, scope: &Scope) -> Value {
        let default = if literal.class() == Class::Float { Dtype::Float64 } else { Dtype::Int32 };
        let known = literal.dtype().or_else(|| dtype(&self.typed.type_of(id)?, scope));
        let stated = known.filter(|&dtype| dtype != default);
        let stated = stated.and_then(|dtype| Literal::typed(literal.text(), dtype));
        let term =
            Term::from(stated.unwrap_or_else(|| literal.clone())).at(self.from.module().span(id));
        Value::Code(Code { term, is_atom: known.is_some(), is_sure: true })
    }

    fn call(&mut self, function: ExprId, arguments: &[ExprId], scope: &Scope) -> Outcome {
        if let Expr::Lambda(symbols, body) = &self.from.module()[function] {
            let mut inner = scope.clone();
            for (&symbol, &argument) in symbols.iter().zip(arguments) {
                let bound = if is_generic(self.typed, symbol) {
                    Bound::Generic(argument, scope.clone())
                } else {
                    let value = self.evaluate(argument, scope)?;
                    Bound::Value(self.bind(symbol, value))
                };
                inner.symbols.insert(symbol, bound);
            }
            return self.evaluate(*body, &inner);
        }
        let function = self.evaluate(function, scope)?;
        let arguments = arguments.iter().map(|&argument| self.evaluate(argument, scope));
        let arguments: Vec<Value> = arguments.collect::<Outcome<_>>()?;
        self.apply(&function, &arguments)
    }

    fn apply(&mut self, function: &Value, arguments: &[Value]) -> Outcome {
        self.spend()?;
        Ok(match (function, arguments) {
            (Value::Closure(lambda, captured), _) => {
                return self.body(*lambda, captured, |this, index, symbol| {
                    this.bind(symbol, arguments[index].clone())
                });
            }
            (Value::Builtin(Builtin::Deref, _), [Value::Lifted(stencil, iterators)]) => {
                return deep(|| self.apply(stencil, iterators));
            }
            (Value::Builtin(Builtin::Lift, _), [stencil]) if self.inlines_lifts => {
                Value::Lift(self.repeatable(stencil, "stencil").into())
            }
            (Value::Builtin(Builtin::Shift, _), _) if arguments.iter().all(Value::is_sure) => {
                let operands = arguments.iter().map(|operand| self.repeatable(operand, "by"));
                let operands: Vec<Value> = operands.collect();
                Value::Shift(self.residual_call(function, &operands)?)
            }
            (Value::Lift(_) | Value::Code(_), []) if self.inlines_lifts => return Err(GiveUp),
            (Value::Lift(stencil), _) if arguments.iter().all(Value::is_sure) => {
                let iterators = arguments.iter().map(|iterator| self.repeatable(iterator, "it"));
                Value::Lifted(stencil.clone(), iterators.collect())
            }
            (Value::Shift(_), [Value::Lifted(stencil, iterators)]) => {
                let shifted = iterators.chunks(1).map(|one| deep(|| self.apply(function, one)));
                Value::Lifted(stencil.clone(), shifted.collect::<Outcome<_>>()?)
            }
            _ => Value::Code(Code {
                term: self.residual_call(function, arguments)?,
                is_atom: false,
                is_sure: matches!((function, arguments), (Value::Shift(_), [it]) if it.is_sure()),
            }),
        })
    }

    /// The body of a closure, with what `argument` gives for each parameter.
    fn body(
        &mut self,
        lambda: ExprId,
        captured: &Scope,
        mut argument: impl FnMut(&mut Self, usize, SymbolId) -> Value,
    ) -> Outcome {
        let Expr::Lambda(symbols, body) = &self.from.module()[lambda] else {
            unreachable!("a closure is made of a lambda")
        };
        let mut scope = captured.clone();
        for (index, &symbol) in symbols.iter().enumerate() {
            scope.symbols.insert(symbol, Bound::Value(argument(self, index, symbol)));
        }
        deep(|| self.evaluate(*body, &scope))
    }

    /// What `symbol` stands for if it is given `value`. A declared type keeps its `let`.
    fn bind(&mut self, symbol: SymbolId, value: Value) -> Value {
        match value {
            Value::Code(code)
                if !code.is_atom || self.from.module()[symbol].annotation.is_some() =>
            {
                self.let_(self.copy_of(symbol), code)
            }
            value => value,
        }
    }

    fn repeatable(&mut self, value: &Value, name: &str) -> Value {
        match value {
            Value::Code(code) if !code.is_atom => self.let_(Var::new(name), code.clone()),
            value => value.clone(),
        }
    }

    fn let_(&mut self, variable: Var, code: Code) -> Value {
        let reference = Value::atom(&variable, code.is_sure);
        self.lets.push((variable, code.term));
        reference
    }

    fn copy_of(&self, symbol: SymbolId) -> Var {
        let symbol = &self.from.module()[symbol];
        Var::new(&symbol.name).typed(symbol.annotation.clone()).at(symbol.span)
    }

    fn under_lets(&mut self, mark: usize, body: Term) -> Term {
        self.lets.drain(mark..).rev().fold(body, |body, binding| build::bind([binding], body))
    }

    /// The term of what `evaluate` gives, under the lets that it needs.
    fn block(
        &mut self,
        evaluate: impl FnOnce(&mut Self) -> Outcome,
        is_stencil: bool,
    ) -> Outcome<Term> {
        let mark = self.lets.len();
        let value = evaluate(self)?;
        let term = self.residual(&value, is_stencil)?;
        Ok(self.under_lets(mark, term))
    }

    /// A value as a term. A function that `is_stencil` gets only valid iterators.
    fn residual(&mut self, value: &Value, is_stencil: bool) -> Outcome<Term> {
        self.spend()?;
        let module = self.from.module();
        deep(|| match value {
            Value::Code(Code { term, .. }) | Value::Shift(term) => Ok(term.clone()),
            &Value::Builtin(builtin, id) => Ok(Term::from(builtin).at(module.span(id))),
            Value::Closure(lambda, captured) => {
                let mut variables = Vec::new();
                let parameter = |this: &mut Self, index, symbol| {
                    variables.push(this.copy_of(symbol));
                    Value::atom(&variables[index], is_stencil)
                };
                let body = self.block(|this| this.body(*lambda, captured, parameter), false)?;
                Ok(build::function(variables, body).at(module.span(*lambda)))
            }
            Value::Lift(stencil) => Ok(build::call(Builtin::Lift, [self.residual(stencil, true)?])),
            Value::Lifted(stencil, iterators) => {
                self.residual_call(&Value::Lift(stencil.clone()), iterators)
            }
        })
    }

    fn residual_call(&mut self, function: &Value, arguments: &[Value]) -> Outcome<Term> {
        let takes_stencil =
            matches!(function, Value::Builtin(Builtin::AsFieldop | Builtin::Lift, _));
        let function = self.residual(function, false)?;
        let arguments = arguments.iter().map(|argument| self.residual(argument, takes_stencil));
        Ok(function.call(arguments.collect::<Outcome<Vec<Term>>>()?))
    }

    fn spend(&mut self) -> Outcome<()> {
        *self.steps = self.steps.checked_sub(1).ok_or(GiveUp)?;
        Ok(())
    }
}

/// The dtype in `ty`, unless it is a variable that `scope` leaves open.
fn dtype(ty: &Type, scope: &Scope) -> Option<Dtype> {
    match ty {
        Type::Scalar(dtype) => Some(*dtype),
        Type::Variable(variable) => scope.dtypes.get(&variable.id).copied(),
        _ => dtype(ty.element()?, scope),
    }
}
