//! Expressions, scopes and the application of functions.

use std::rc::Rc;

use im::GenericHashMap;
use im::shared_ptr::RcK;
use itir::limits::deep;
use itir::{Binding, Builtin, Class, Dtype, Expr, ExprId, Literal, SymbolId};
use itir_infer::{DtypeSlot, GenericId};
use rustc_hash::FxBuildHasher;

use super::symbols::Usage;
use super::value::{Form, Value, Values};
use super::{Inliner, Outcome};
use crate::graph::End;

itir::index_type! {
    /// An interned set of [`Generics`]. Id 0 is the empty set.
    pub(super) struct GenericsId;
}

/// The dtypes that the uses of the enclosing generic functions have set, sorted.
pub(super) type Generics = Vec<(GenericId, Dtype)>;

#[derive(Clone)]
pub(super) struct Scope {
    values: GenericHashMap<SymbolId, Value, FxBuildHasher, RcK>,
    generics: GenericsId,
}

impl Default for Scope {
    fn default() -> Self {
        Scope { values: GenericHashMap::default(), generics: GenericsId::new(0) }
    }
}

impl Scope {
    pub(super) fn bind(&mut self, symbol: SymbolId, value: Value) {
        self.values.insert(symbol, value);
    }
}

impl Inliner<'_> {
    pub(super) fn evaluate(&mut self, expr: ExprId, scope: &Scope) -> Outcome {
        self.spend(1)?;
        let form = match &self.module[expr] {
            Expr::Call(function, arguments) => {
                let outer = self.span;
                self.span = self.module.span(expr).or(outer);
                let value = deep(|| self.call(*function, arguments, scope))?;
                if let Value::Node(node) = value {
                    let origin = self.graph.origin_mut(node);
                    origin.span = origin.span.or(self.span);
                }
                self.span = outer;
                return Ok(value);
            }
            Expr::Ref(_) => match self.typed.resolution().binding(expr) {
                Some(Binding::Symbol(symbol)) => return self.reference(expr, symbol, scope),
                Some(Binding::Builtin(builtin)) => Form::Builtin(builtin),
                _ => unreachable!("a typed module has no unknown names"),
            },
            Expr::Literal(literal) => return self.literal(expr, literal, scope),
            Expr::Lambda(..) => Form::Closure(expr, self.capture(expr, scope)?, scope.generics),
            Expr::OffsetIndex(index) => Form::Node(self.graph.constant(*index)),
            Expr::Infinity => Form::Infinity(End::Stop),
            Expr::NegativeInfinity => Form::Infinity(End::Start),
            Expr::Axis(name) => Form::Axis(name.clone()),
            Expr::Offset(tag) => Form::Offset(tag.clone()),
            Expr::CartesianOffset(from, to) => Form::Translation(from.clone(), to.clone()),
            other => return self.refuse(format!("{other:?} cannot be compiled")),
        };
        Ok(self.intern(form))
    }

    pub(super) fn apply(&mut self, function: Value, arguments: &[Value]) -> Outcome {
        self.spend(1)?;
        deep(|| match self.form(function) {
            Form::Closure(lambda, captured, generics) => {
                self.memoised(function, arguments, |this| {
                    let Expr::Lambda(parameters, body) = &this.module[lambda] else {
                        unreachable!("a closure is made of a lambda")
                    };
                    let mut scope = this.restore(lambda, &captured, generics)?;
                    scope.values.extend(parameters.iter().copied().zip(arguments.iter().copied()));
                    let result = this.evaluate(*body, &scope)?;
                    if let Some(symbol) = this.symbols.function(lambda) {
                        this.name(result, symbol);
                    }
                    Ok(result)
                })
            }
            Form::Choice(condition, a, b) => self.memoised(function, arguments, |this| {
                let (a, b) = (this.apply(a, arguments)?, this.apply(b, arguments)?);
                this.select(condition, a, b)
            }),
            Form::Builtin(builtin) => self.builtin(builtin, arguments),
            Form::Partial(builtin, first) => self.curried(builtin, &first, arguments),
            Form::Shift(step) => self.memoised(function, arguments, |this| {
                let distributed = this.distribute(function, arguments)?;
                distributed.map_or_else(|| this.step(arguments[0], step), Ok)
            }),
            _ => self.unexpected("a function", function),
        })
    }

    /// If an argument is a [`Form::Choice`], the choice between the two applications.
    pub(super) fn distribute(
        &mut self,
        function: Value,
        arguments: &[Value],
    ) -> Outcome<Option<Value>> {
        for (index, &argument) in arguments.iter().enumerate() {
            if let Form::Choice(condition, a, b) = self.form(argument) {
                let result = self.memoised(function, arguments, |this| {
                    let mut arguments = Values::from(arguments);
                    arguments[index] = a;
                    let a = this.apply(function, &arguments)?;
                    arguments[index] = b;
                    let b = this.apply(function, &arguments)?;
                    this.select(condition, a, b)
                });
                return result.map(Some);
            }
        }
        Ok(None)
    }

    /// Applies a function, and caches the result. A result that holds a new scan is not cached,
    /// because each application of a scan has a column of its own.
    fn memoised(
        &mut self,
        function: Value,
        arguments: &[Value],
        compute: impl FnOnce(&mut Self) -> Outcome,
    ) -> Outcome {
        let key = (function, Values::from(arguments), self.lifting);
        if let Some(&known) = self.applications.get(&key) {
            return Ok(known);
        }
        let scans = self.scans.len();
        let result = compute(self)?;
        if self.scans.len() == scans {
            self.applications.insert(key, result);
        }
        Ok(result)
    }

    fn call(&mut self, function: ExprId, arguments: &[ExprId], scope: &Scope) -> Outcome {
        if let Expr::Lambda(parameters, body) = &self.module[function] {
            let mut inner = scope.clone();
            for (&symbol, &bound) in parameters.iter().zip(arguments) {
                if self.symbols.usage(symbol) != Usage::Unused {
                    inner.bind(symbol, self.bound_value(symbol, bound, scope)?);
                }
            }
            return self.evaluate(*body, &inner);
        }
        let function = self.evaluate(function, scope)?;
        if let (Form::Builtin(Builtin::If), &[condition, a, b]) = (self.form(function), arguments) {
            let condition = self.evaluate(condition, scope)?;
            let condition = self.node(condition)?;
            if let Some(constant) = self.graph.as_const(condition) {
                return self.evaluate(if constant == true.into() { a } else { b }, scope);
            }
            let (a, b) = (self.evaluate(a, scope)?, self.evaluate(b, scope)?);
            return self.select(condition, a, b);
        }
        let values = arguments.iter().map(|&argument| self.evaluate(argument, scope));
        let values = values.collect::<Outcome<Values>>()?;
        if let Form::Builtin(fault @ (Builtin::Unassigned | Builtin::OutOfRange)) =
            self.form(function)
        {
            return self.stated_fault(fault, values[0], self.module.name(arguments[0]));
        }
        self.apply(function, &values)
    }

    /// What a let or a definition binds `symbol` to.
    fn bound_value(&mut self, symbol: SymbolId, expr: ExprId, scope: &Scope) -> Outcome {
        if self.symbols.usage(symbol) == Usage::Generic {
            let captured = self.capture(expr, scope)?;
            return Ok(self.intern(Form::Generic(expr, captured, scope.generics)));
        }
        let value = self.evaluate(expr, scope)?;
        self.name(value, symbol);
        Ok(value)
    }

    fn reference(&mut self, reference: ExprId, symbol: SymbolId, scope: &Scope) -> Outcome {
        let value = match self.symbols.definition(symbol) {
            None => scope.values[&symbol],
            Some(_) if let Some(&known) = self.definitions.get(&symbol) => known,
            Some(expr) => {
                let scans = self.scans.len();
                let value = deep(|| self.bound_value(symbol, expr, &Scope::default()))?;
                self.definitions_scan |= self.scans.len() != scans;
                *self.definitions.entry(symbol).or_insert(value)
            }
        };
        let Form::Generic(expr, captured, outer) = self.form(value) else { return Ok(value) };
        let set = self.typed.instantiation(reference).iter();
        let mut generics: Generics =
            set.filter_map(|&(generic, slot)| Some((generic, self.dtype(slot, scope)?))).collect();
        generics.extend_from_slice(&self.generics[outer.index()]);
        generics.sort_by_key(|&(generic, _)| generic);
        generics.dedup_by_key(|&mut (generic, _)| generic);
        self.spend(generics.len())?;
        let generics = GenericsId::new(self.generics.insert_full(generics).0);
        let instance = self.intern(Form::Generic(expr, captured.clone(), generics));
        self.memoised(instance, &[], |this| {
            let scope = this.restore(expr, &captured, generics)?;
            deep(|| this.evaluate(expr, &scope))
        })
    }

    fn capture(&mut self, expr: ExprId, scope: &Scope) -> Outcome<Rc<[Value]>> {
        let free = self.symbols.free(expr);
        self.spend(free.len())?;
        Ok(free.iter().map(|symbol| scope.values[symbol]).collect())
    }

    /// Rebuilds a scope for `expr` from the values that [`Self::capture`] took of its free symbols.
    fn restore(
        &mut self,
        expr: ExprId,
        captured: &[Value],
        generics: GenericsId,
    ) -> Outcome<Scope> {
        let mut scope = Scope { generics, ..Scope::default() };
        if !captured.is_empty() {
            self.spend(captured.len())?;
            scope
                .values
                .extend(self.symbols.free(expr).iter().copied().zip(captured.iter().copied()));
        }
        Ok(scope)
    }

    fn dtype(&self, slot: DtypeSlot, scope: &Scope) -> Option<Dtype> {
        match slot {
            DtypeSlot::Known(dtype) => Some(dtype),
            DtypeSlot::Generic(generic) => {
                let generics = &self.generics[scope.generics.index()];
                let index = generics.binary_search_by_key(&generic, |&(generic, _)| generic);
                index.ok().map(|index| generics[index].1)
            }
        }
    }

    fn literal(&mut self, expr: ExprId, literal: &Literal, scope: &Scope) -> Outcome {
        let default = if literal.class() == Class::Float { Dtype::Float64 } else { Dtype::Int32 };
        let dtype = literal.dtype().or_else(|| self.dtype(self.typed.literal_dtype(expr), scope));
        let dtype = dtype.unwrap_or(default);
        let Some(value) = literal.value(dtype) else {
            self.span = self.module.span(expr).or(self.span);
            return self.refuse(format!("{} does not fit in {dtype}", literal.text()));
        };
        Ok(self.graph.constant(value).into())
    }

    /// Records a name in the origin of each computed node of `value`.
    fn name(&mut self, value: Value, symbol: SymbolId) {
        let name = &self.module[symbol].name;
        if !self.named.insert((value, name)) {
            return;
        }
        self.steps += 1;
        deep(|| match self.form(value) {
            Form::Node(node) if !self.graph.is_leaf(node) => {
                self.graph.origin_mut(node).names.push(name.clone());
            }
            Form::Tuple(members) => members.iter().for_each(|&member| self.name(member, symbol)),
            Form::List(elements) => elements.iter().for_each(|e| self.name(e.value, symbol)),
            Form::Cursor(cursor) if cursor.is_lifted() => self.name(cursor.field, symbol),
            _ => {}
        });
    }
}
