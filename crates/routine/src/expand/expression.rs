//! Evaluates an expression by its form, and looks up its names.

use itir::limits::{DEPTH, deep, too_deep};
use itir::{Dtype, Name, Span, UnaryOp};

use super::guesses::Constraint;
use super::value::{Offset, Point, Value, as_point};
use super::{Checked, Expander, error};
use crate::expr::Form;
use crate::flat::Formula;
use crate::{Conventions, Expr};

/// The deepest nesting of tuples and vectors.
const TUPLE_DEPTH: usize = 32;

impl Expander<'_> {
    /// The value of an expression. It is an error if it reads a variable that is still unassigned.
    pub(super) fn value(&mut self, expr: &Expr) -> Checked<Value> {
        let value = self.place(expr)?;
        value.map(&mut |leaf| self.readable(leaf, expr.span))
    }

    /// The value of an expression, which may name a variable that is still to be assigned.
    pub(super) fn place(&mut self, expr: &Expr) -> Checked<Value> {
        self.spend(1, expr.span)?;
        if expr.node.depth > DEPTH {
            return Err(too_deep().with_label(expr.span, ""));
        }
        let value = deep(|| self.evaluate(expr))?;
        self.admit(&value, expr.span)?;
        self.note(expr.span, &value);
        Ok(value)
    }

    /// Refuses tuples that would take too long, or too deep a stack, to go through.
    pub(super) fn admit(&mut self, value: &Value, span: Option<Span>) -> Checked<()> {
        let (depth, size) = value.measure();
        if depth > TUPLE_DEPTH {
            return Err(error(
                "E0110",
                span,
                format!("tuples nest over {TUPLE_DEPTH} levels deep"),
            ));
        }
        self.spend(size - 1, span)
    }

    /// The value of an expression that must be a number or a truth value; `None` if unknown.
    pub(super) fn point(&mut self, expr: &Expr) -> Checked<Option<Point>> {
        let value = self.value(expr)?;
        as_point(&value, expr.span)
    }

    /// The value of an expression that must be a `bool`.
    pub(super) fn condition(&mut self, expr: &Expr) -> Checked<Point> {
        match self.point(expr)? {
            Some(point) if point.dtype != Dtype::Bool => {
                self.constrain(point, Constraint::AtMost(Dtype::Bool));
                let message = format!("a condition must be bool, but this is {}", point.dtype);
                Err(error("E0605", expr.span, message).with_help("compare it, as in `x != 0`"))
            }
            point => Ok(point.unwrap_or_else(|| self.constant(true.into()))),
        }
    }

    fn evaluate(&mut self, expr: &Expr) -> Checked<Value> {
        let (operands, span) = (&expr.node.operands[..], expr.span);
        let known = |point: Option<Point>| point.map_or(Value::Unknown, Value::Point);
        match &expr.node.form {
            Form::Literal(value) => Ok(Value::Point(self.literal(*value))),
            Form::Typed(value) => Ok(Value::Point(self.constant(*value))),
            Form::Name(name) => self.lookup(name, span),
            &Form::Axis(axis) => Ok(Value::Offset(Offset { axis, by: 0, variable_k: None })),
            Form::Position => self.position(&operands[0]),
            Form::Unary(op) => match self.value(&operands[0])? {
                Value::Offset(offset) if *op == UnaryOp::Neg => self.reversed(offset, span),
                a => as_point(&a, span)?.map(|a| self.unary(*op, a, span)).transpose().map(known),
            },
            Form::Binary(op) => {
                let values = self.values(operands)?;
                self.combine(*op, values[0].clone(), values[1].clone(), span)
            }
            Form::Comparisons(ops) => {
                let first = self.value(&operands[0])?;
                self.comparisons(first, ops, &operands[1..], span)
            }
            Form::Truth => self.condition(&operands[0]).map(Value::Point),
            Form::Select => self.conditional(operands, span),
            Form::Cast(element) => {
                let (to, a) = (self.element(element, span)?, self.point(&operands[0])?);
                let a = a.unwrap_or_else(|| self.constant(false.into()));
                let converted = to.map(|to| self.convert(a, to));
                // In GTScript every assignment has a cast, which the author did not ask for.
                let is_written = self.flat.conventions == Conventions::Itir;
                Ok(known(converted.map(|a| if is_written { self.truncated(a) } else { a })))
            }
            Form::Annotated(name, annotation) => {
                let value = self.value(&operands[0])?;
                self.conform(value, annotation, &format!("`{name}`"), operands[0].span)
            }
            Form::Index => self.index(&operands[0], &operands[1..], span),
            Form::Level => self.level(&operands[0], &operands[1], span),
            Form::Element => self.element_of(&operands[0], &operands[1..], span),
            Form::Member(name) => self.member(&operands[0], name, span),
            Form::Tuple => self.values(operands).map(Value::Tuple),
            Form::Call(name, keywords) => self.call(name, operands, keywords, span),
        }
    }

    /// The values of operands, from left to right.
    fn values(&mut self, operands: &[Expr]) -> Checked<Vec<Value>> {
        let mut values = Vec::new();
        for operand in operands {
            let value = self.preserving(&mut values, |this| this.value(operand))?;
            values.push(value);
        }
        Ok(values)
    }

    fn lookup(&mut self, name: &Name, span: Option<Span>) -> Checked<Value> {
        if let Some(value) = self.frame.names.get(name) {
            return Ok(value.clone());
        }
        Err(if self.frame.targets.contains_key(name) {
            error("E0603", span, format!("`{name}` is read before it is assigned"))
        } else if self.library.get(name).is_some() {
            error("E0602", span, format!("`{name}` is no value; it can only be called"))
        } else {
            error("E0602", span, format!("there is no parameter or local `{name}`"))
                .with_suggestion(name, self.frame.names.keys().map(Name::as_str))
        })
    }

    /// Refuses a variable that may not be assigned yet, except at another level of a sweep.
    fn readable(&self, leaf: Value, span: Option<Span>) -> Checked<Value> {
        let Value::Point(point) = leaf else { return Ok(leaf) };
        let Formula::Read(read) = &self.flat[point.formula] else { return Ok(leaf) };
        let (variable, state) = (&self.flat[read.variable], &self.states[read.variable.index()]);
        let assigned = self.states[state.original.index()].assigned;
        if assigned || read.is_vertical() && self.is_swept(read.variable) {
            return Ok(if state.unknown { Value::Unknown } else { leaf });
        }
        let name = variable.name.clone().unwrap_or_default();
        Err(if state.writes == 0 {
            error("E0603", span, format!("`{name}` is read before it is assigned"))
                .with_label(variable.span, "declared here, without a value")
        } else {
            error("E0603", span, format!("`{name}` may be read before it is assigned"))
                .with_label(variable.span, "not every path to the read assigns it")
        })
    }

    fn position(&mut self, axis: &Expr) -> Checked<Value> {
        let axis = match self.value(axis)? {
            Value::Offset(Offset { axis, by: 0, variable_k: None }) => axis,
            Value::Unknown => return Ok(Value::Unknown),
            other => {
                let error = error("E0606", axis.span, "`index` takes an axis: I, J or K");
                return Err(self.constraining([&other], Constraint::Passed, error));
            }
        };
        let index = Point::new(self.formula(Formula::Position(axis)), Dtype::Int32, axis.into());
        Ok(Value::Point(self.convert(index, self.default_dtype("int"))))
    }
}
