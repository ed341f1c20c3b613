//! The evaluation of expressions, within one statement.

mod array;
mod builtin;
mod field;
mod iterator;
mod list;
mod recurrence;
mod select;
mod statement;
mod survey;

pub(crate) use array::Array;
pub(crate) use statement::Assignment;

use std::ops::Range;

use itir::limits::deep;
use itir::{
    Binding, Builtin, Diagnostic, Dtype, Expr, ExprId, Literal, Name, OffsetMeaning, SymbolId,
};
use itir_infer::{DtypeSlot, Typed};
use rustc_hash::FxHashMap;

use crate::memory::{BufferId, Memory};
use crate::program::placed;
use crate::region::{Dim, Position};
use crate::scope::{Caller, Chain, Chains, Link, Scope};
use crate::trace::Traces;
use crate::value::{Function, Number, Value};
use crate::{Options, Outcome, ill_typed};

/// What lasts from one statement to the next.
pub(crate) struct World<'a> {
    pub(crate) typed: &'a Typed,
    pub(crate) options: Options,
    pub(crate) memory: Memory<'a>,
    /// The dimension that scans run along.
    pub(crate) column_axis: Dim,
    /// By [`SymbolId::index`].
    pub(crate) homes: Vec<Home>,
    pub(crate) chains: Chains,
}

/// Where to find a symbol's value.
#[derive(Clone)]
pub(crate) enum Home {
    Unbound,
    /// A program's parameter, a temporary or a loop counter.
    Global(Value),
    Definition(ExprId),
    /// A lambda's parameter: the depth of the lambda's body, and the place in its frame.
    Local(usize, usize),
}

/// The levels of each application of a scan in one statement.
pub(crate) type Columns = FxHashMap<Chain, Range<i64>>;

/// Evaluates while memory does not change, so that results can be remembered.
pub(crate) struct Machine<'w, 'a> {
    world: &'w mut World<'a>,
    traces: Traces,
    columns: Columns,
    /// The least range that holds the levels that the statement writes.
    levels: Range<i64>,
    definitions: FxHashMap<SymbolId, Value>,
    /// An array whose reads the survey records even where they lie inside.
    watched: Option<BufferId>,
    /// Whether the current stencil stands at an index that a probe has left open.
    probing: bool,
}

impl<'w, 'a> Machine<'w, 'a> {
    /// A machine that reads no field, and takes both branches where data would choose.
    pub(crate) fn surveying(world: &'w mut World<'a>) -> Self {
        Machine { traces: Traces::new(true), ..Machine::running(world, Columns::default()) }
    }

    /// A machine that computes, with the columns that the survey found.
    pub(crate) fn running(world: &'w mut World<'a>, columns: Columns) -> Self {
        let definitions = FxHashMap::default();
        Machine {
            world,
            traces: Traces::new(false),
            columns,
            levels: 0..0,
            definitions,
            watched: None,
            probing: false,
        }
    }

    /// The value of an expression that no lambda encloses.
    fn outermost(&mut self, expr: ExprId) -> Outcome<Value> {
        self.eval(expr, &Scope::default(), &Caller::default())
    }

    fn eval(&mut self, expr: ExprId, scope: &Scope, caller: &Caller) -> Outcome<Value> {
        let typed = self.world.typed;
        Ok(match &typed.module()[expr] {
            Expr::Literal(literal) => return self.literal(expr, literal, scope),
            Expr::Infinity => Value::Infinity(i64::MAX),
            Expr::NegativeInfinity => Value::Infinity(i64::MIN),
            Expr::Axis(name) => Value::Axis(self.world.memory.dim(name)),
            Expr::Offset(tag) => return self.offset(tag),
            Expr::OffsetIndex(index) => Value::scalar(*index),
            Expr::CartesianOffset(from, to) => {
                Value::Along(self.world.memory.dim(from), self.world.memory.dim(to))
            }
            Expr::Ref(_) => match typed.resolution().binding(expr) {
                Some(Binding::Builtin(builtin)) => Value::Function(Function::Builtin(builtin)),
                Some(Binding::Symbol(symbol)) => return self.symbol(expr, symbol, scope, caller),
                _ => return ill_typed("a known name"),
            },
            Expr::Lambda(..) => Value::Function(Function::Closure(expr, scope.clone())),
            Expr::Call(function, operands) => {
                let result = deep(|| self.call(expr, *function, operands, scope, caller));
                return result.map_err(|error| placed(typed.module().span(expr))(error));
            }
            _ => return ill_typed("a known kind of expression"),
        })
    }

    fn call(
        &mut self,
        call: ExprId,
        function: ExprId,
        operands: &[ExprId],
        scope: &Scope,
        caller: &Caller,
    ) -> Outcome<Value> {
        let callee = self.eval(function, scope, caller)?;
        if let (Value::Function(Function::Builtin(Builtin::If)), &[condition, a, b]) =
            (&callee, operands)
        {
            let condition = self.eval(condition, scope, caller)?;
            let condition = self.number(&condition)?;
            return self.branch(condition, |machine, holds| {
                machine.eval(if holds { a } else { b }, scope, caller)
            });
        }
        let mut arguments = Vec::with_capacity(operands.len());
        for &operand in operands {
            arguments.push(self.eval(operand, scope, caller)?);
        }
        match (&self.world.typed.module()[function], &callee) {
            (Expr::Lambda(..), _) => self.enter(function, scope, arguments, Some(call), caller),
            (
                _,
                &Value::Function(Function::Builtin(
                    fault @ (Builtin::Unassigned | Builtin::OutOfRange),
                )),
            ) => {
                let module = self.world.typed.module();
                self.stated_fault(fault, &arguments[0], module.name(operands[0]), module.span(call))
            }
            (_, Value::Function(Function::Builtin(Builtin::Element))) => {
                self.element(&arguments, self.world.typed.module().span(call))
            }
            (_, Value::Function(Function::Builtin(Builtin::Update))) => {
                self.update(&arguments, self.world.typed.module().span(call))
            }
            // These call nothing, so the chain of calls need not grow.
            (_, Value::Function(Function::Builtin(Builtin::Unary(_) | Builtin::Binary(_)))) => {
                self.apply(&callee, arguments, caller)
            }
            _ => {
                let caller = self.linked(caller, Link::Call(call));
                self.apply(&callee, arguments, &caller)
            }
        }
    }

    fn apply(&mut self, callee: &Value, arguments: Vec<Value>, caller: &Caller) -> Outcome<Value> {
        deep(|| match callee {
            Value::Function(Function::Builtin(builtin)) => {
                self.builtin(*builtin, arguments, caller)
            }
            Value::Function(Function::Curried(builtin, first)) => {
                self.curried(*builtin, first, arguments, caller)
            }
            Value::Function(Function::Closure(lambda, scope)) => {
                self.enter(*lambda, scope, arguments, None, caller)
            }
            Value::Choice(choice) => self.branch(choice.0, |machine, holds| {
                machine.apply(if holds { &choice.1 } else { &choice.2 }, arguments.clone(), caller)
            }),
            _ => ill_typed("a function"),
        })
    }

    fn enter(
        &mut self,
        lambda: ExprId,
        scope: &Scope,
        arguments: Vec<Value>,
        binder: Option<ExprId>,
        caller: &Caller,
    ) -> Outcome<Value> {
        let Expr::Lambda(parameters, body) = &self.world.typed.module()[lambda] else {
            return ill_typed("a lambda");
        };
        if parameters.len() != arguments.len() {
            return ill_typed("an argument for each parameter");
        }
        let scope = scope.enter(arguments, binder);
        for (place, parameter) in parameters.iter().enumerate() {
            self.world.homes[parameter.index()] = Home::Local(scope.depth(), place);
        }
        self.eval(*body, &scope, caller)
    }

    fn linked(&mut self, caller: &Caller, link: Link) -> Caller {
        Caller { chain: self.world.chains.extend(caller.chain, link), ..caller.clone() }
    }

    fn symbol(
        &mut self,
        reference: ExprId,
        symbol: SymbolId,
        scope: &Scope,
        caller: &Caller,
    ) -> Outcome<Value> {
        let typed = self.world.typed;
        let settle = |&(generic, slot)| (generic, dtype(slot, scope));
        let generics: Vec<_> = typed.instantiation(reference).iter().map(settle).collect();
        match self.world.homes[symbol.index()] {
            Home::Unbound => ill_typed("a name in scope"),
            Home::Global(ref value) => Ok(value.clone()),
            Home::Definition(value) if generics.is_empty() => {
                if let Some(known) = self.definitions.get(&symbol) {
                    return Ok(known.clone());
                }
                let value = deep(|| self.outermost(value))?;
                self.definitions.insert(symbol, value.clone());
                Ok(value)
            }
            Home::Definition(value) => {
                deep(|| self.eval(value, &Scope::default().with_generics(generics), caller))
            }
            Home::Local(depth, place) => {
                let Some(frame) = scope.frame(depth) else { return ill_typed("a name in scope") };
                match frame.binder.map(|call| &typed.module()[call]) {
                    Some(Expr::Call(_, operands)) if !generics.is_empty() => {
                        let scope = frame.outer.with_generics(generics);
                        deep(|| self.eval(operands[place], &scope, caller))
                    }
                    _ => Ok(frame.values[place].clone()),
                }
            }
        }
    }

    fn literal(&self, expr: ExprId, literal: &Literal, scope: &Scope) -> Outcome<Value> {
        let inferred = || dtype(self.world.typed.literal_dtype(expr), scope);
        match literal.value(literal.dtype().unwrap_or_else(inferred)) {
            Some(value) => Ok(Value::scalar(value)),
            None => ill_typed("a literal that fits its type"),
        }
    }

    fn offset(&mut self, tag: &Name) -> Outcome<Value> {
        let memory = &mut self.world.memory;
        if let Some(table) = memory.tables.get(tag) {
            return Ok(Value::Table(*table));
        }
        let dim = match self.world.typed.module().grid.offset(tag) {
            Some(OffsetMeaning::Along(dimension)) => memory.dim(dimension),
            None => memory.dim(tag),
            Some(_) => return ill_typed("a table for each connectivity in use"),
        };
        Ok(Value::Along(dim, dim))
    }

    /// A number, which may come as a field without dimensions.
    fn number(&mut self, value: &Value) -> Outcome<Number> {
        match self.at(value, &Position::default())? {
            Value::Number(number) => Ok(number),
            Value::Infinity(_) => Err(Diagnostic::new("E0304", "∞ can only bound a range").into()),
            _ => ill_typed("a number"),
        }
    }
}

/// A generic is unset only while a `let` evaluates a generic function that no use will see, since
/// each evaluates it again. Then any dtype does, and every bare literal fits `float64`.
fn dtype(slot: DtypeSlot, scope: &Scope) -> Dtype {
    match slot {
        DtypeSlot::Known(dtype) => dtype,
        DtypeSlot::Generic(generic) => scope.generic(generic).unwrap_or(Dtype::Float64),
    }
}
