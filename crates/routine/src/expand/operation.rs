//! Expressions: names, arithmetic with its promotions, and selections.

use itir::limits::{DEPTH, deep, too_deep};
use itir::{BinaryOp, Class, Dtype, Name, Scalar, Span, UnaryOp};

use super::guesses::Demand;
use super::value::{Offset, Point, Value};
use super::{Checked, Context, Expander, error};
use crate::expr::Form;
use crate::flat::Formula;
use crate::types::{class, is_identity, kind, operand, promote};
use crate::{Axes, Conventions, Expr};

/// The deepest nesting of tuples and vectors.
const TUPLE_DEPTH: usize = 32;

impl Expander<'_> {
    /// The value of an expression, all of which has been assigned.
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
                self.demand(point, Demand::AtMost(Dtype::Bool));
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
            &Form::Axis(axis) => Ok(Value::Offset(Offset { axis, by: 0, slide: None })),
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
                Ok(known(to.map(|to| self.convert(a, to))))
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
            let value = self.after(&mut values, |this| this.value(operand))?;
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
            Value::Offset(Offset { axis, by: 0, slide: None }) => axis,
            Value::Unknown => return Ok(Value::Unknown),
            other => {
                let error = error("E0606", axis.span, "`index` takes an axis: I, J or K");
                return Err(self.demanding([&other], Demand::Passed, error));
            }
        };
        let index = Point::new(self.formula(Formula::Position(axis)), Dtype::Int32, axis.into());
        Ok(Value::Point(self.convert(index, self.default_dtype("int"))))
    }

    pub(super) fn constant(&mut self, value: Scalar) -> Point {
        Point::new(self.formula(Formula::Const(value)), value.dtype(), Axes::default())
    }

    /// A literal in the default type of its kind, or in 64 bits if it does not fit that.
    pub(super) fn literal(&mut self, value: Scalar) -> Point {
        let dtype = self.default_dtype(if value.dtype().is_float() { "float" } else { "int" });
        let constant = self.constant(narrowed(value, dtype).unwrap_or(value));
        Point { firm: None, literal: Some(value), ..constant }
    }

    pub(super) fn convert(&mut self, a: Point, to: Dtype) -> Point {
        if let Some(value) = a.literal.and_then(|value| narrowed(value, to)) {
            return self.constant(value);
        }
        let formula =
            if a.dtype == to { a.formula } else { self.formula(Formula::Cast(to, a.formula)) };
        Point::new(formula, to, a.axes)
    }

    /// The value of an integer that is known now.
    pub(super) fn integer(&self, point: Point) -> Option<i128> {
        match self.flat[point.formula] {
            Formula::Const(value) => value.as_integer(),
            _ => None,
        }
    }

    pub(super) fn unary(&mut self, op: UnaryOp, a: Point, span: Option<Span>) -> Checked<Point> {
        let negated = match (op, a.literal) {
            (UnaryOp::Neg, Some(Scalar::Int64(value))) => value.checked_neg().map(Scalar::from),
            (UnaryOp::Neg, Some(Scalar::Float64(value))) => Some((-value).into()),
            _ => None,
        };
        if let Some(value) = negated {
            return Ok(self.literal(value));
        }
        if is_identity(op, a.dtype) {
            return Ok(a);
        }
        let (dtype, firm) = self.meet(op.class(), &[a], span)?;
        let operand = self.convert(a, dtype);
        let formula = self.formula(Formula::Unary(op, operand.formula));
        let result = Point { formula, firm, open: a.open, ..operand };
        Ok(if op.is_predicate() { Point::new(result.formula, Dtype::Bool, a.axes) } else { result })
    }

    /// A binary operation on any two values.
    pub(super) fn combine(
        &mut self,
        op: BinaryOp,
        a: Value,
        b: Value,
        span: Option<Span>,
    ) -> Checked<Value> {
        match (op, &a, &b) {
            (BinaryOp::Plus | BinaryOp::Minus, Value::Offset(_), Value::Unknown)
            | (BinaryOp::Plus, Value::Unknown, Value::Offset(_)) => Ok(Value::Unknown),
            (BinaryOp::Plus | BinaryOp::Minus, &Value::Offset(offset), &Value::Point(by))
            | (BinaryOp::Plus, &Value::Point(by), &Value::Offset(offset)) => {
                self.moved(offset, op, by, span).map(Value::Offset)
            }
            _ => match (as_point(&a, span)?, as_point(&b, span)?) {
                (Some(a), Some(b)) => self.binary(op, a, b, span).map(Value::Point),
                _ => Ok(Value::Unknown),
            },
        }
    }

    pub(super) fn binary(
        &mut self,
        op: BinaryOp,
        a: Point,
        b: Point,
        span: Option<Span>,
    ) -> Checked<Point> {
        if let (Some(Scalar::Int64(a)), Some(Scalar::Int64(b))) = (a.literal, b.literal)
            && let Some(value) = folded(op, a, b, span)?
        {
            return Ok(self.literal(value));
        }
        let open = a.open | b.open;
        let is_reciprocal = op == BinaryOp::Power && matches!(b.literal, Some(Scalar::Int64(..0)));
        let a = match is_reciprocal && a.dtype.is_integer() {
            true => self.convert(a, self.default_dtype("float")),
            false => a,
        };
        let op = match (op, promote(a.dtype, b.dtype)) {
            (BinaryOp::Minimum, Dtype::Bool) => BinaryOp::And,
            (BinaryOp::Maximum, Dtype::Bool) => BinaryOp::Or,
            _ => op,
        };
        let (dtype, firm) = self.meet(class(op), &[a, b], span)?;
        let keeps_exponent = op == BinaryOp::Power && b.dtype.is_integer();
        let (a, b) =
            (self.convert(a, dtype), if keeps_exponent { b } else { self.convert(b, dtype) });
        // GTScript's `and` and `or` ignore a fault in an operand that does not matter.
        let is_lazy = dtype == Dtype::Bool
            && self.flat.checked
            && self.flat.conventions == Conventions::Gtscript;
        let formula = self.formula(match op {
            BinaryOp::And if is_lazy => Formula::Select(a.formula, b.formula, a.formula),
            BinaryOp::Or if is_lazy => Formula::Select(a.formula, a.formula, b.formula),
            _ => Formula::Binary(op, a.formula, b.formula),
        });
        let result = |dtype| Point::new(formula, dtype, a.axes | b.axes);
        Ok(if op.is_predicate() {
            result(Dtype::Bool)
        } else {
            Point { firm, open, ..result(dtype) }
        })
    }

    /// The type in which an operation takes these operands, and its [firm](Point::firm) type.
    fn meet(
        &mut self,
        class: Class,
        operands: &[Point],
        span: Option<Span>,
    ) -> Checked<(Dtype, Option<Dtype>)> {
        let promoted = operands.iter().map(|operand| operand.dtype).fold(Dtype::Bool, promote);
        let firm = operands.iter().filter_map(|operand| operand.firm).reduce(promote);
        match operand(class, promoted) {
            Some(dtype) if dtype != promoted && firm.is_none() => {
                Ok((self.default_dtype("float"), None))
            }
            Some(dtype) => {
                Ok((dtype, firm.map(|firm| if kind(firm) == kind(dtype) { firm } else { dtype })))
            }
            None => {
                let (wanted, widest) = match class {
                    Class::Bool => ("a bool", Dtype::Bool),
                    Class::Logical => ("bools or integers", Dtype::Int64),
                    _ => ("numbers", Dtype::Float64),
                };
                operands.iter().for_each(|&operand| self.demand(operand, Demand::AtMost(widest)));
                Err(error("E0605", span, format!("this operation takes {wanted}, not {promoted}")))
            }
        }
    }

    fn conditional(&mut self, operands: &[Expr], span: Option<Span>) -> Checked<Value> {
        let mut condition = self.condition(&operands[0])?;
        let calls = operands[1..].iter().any(|branch| branch.node.calls);
        if calls {
            self.check_nesting(span)?;
            condition = self.snapshot(condition);
        }
        let branch = |this: &mut Self, holds, expr| match calls {
            true => this.inside(Context::Guard { condition, holds }, |this| this.value(expr)),
            false => this.value(expr),
        };
        let mut a = [branch(self, true, &operands[1])?];
        let b = self.after(&mut a, |this| branch(this, false, &operands[2]))?;
        self.choose(condition, &a[0], &b, span)
    }

    /// `left < a < b …`, which stops at the first comparison that fails.
    fn comparisons(
        &mut self,
        left: Value,
        ops: &[BinaryOp],
        operands: &[Expr],
        span: Option<Span>,
    ) -> Checked<Value> {
        let depth = self.context.len();
        let mut chain = || {
            let (mut left, mut all) = ([left.clone()], None);
            for (&op, operand) in ops.iter().zip(operands) {
                if let (Some(Value::Point(so_far)), true) = (&all, operand.node.calls) {
                    self.check_nesting(span)?;
                    let condition = self.snapshot(*so_far);
                    all = Some(Value::Point(condition));
                    self.context.push(Context::Guard { condition, holds: true });
                }
                let right = self.after(&mut left, |this| this.value(operand))?;
                let [old] = std::mem::replace(&mut left, [right.clone()]);
                let (test, no) = (self.combine(op, old, right, span)?, self.constant(false.into()));
                all = Some(match all {
                    None => test,
                    Some(Value::Point(so_far)) => {
                        self.choose(so_far, &test, &Value::Point(no), span)?
                    }
                    Some(unknown) => unknown,
                });
            }
            Ok(all.unwrap_or(Value::Unknown))
        };
        let result = chain();
        self.context.truncate(depth);
        result
    }

    fn choose(
        &mut self,
        condition: Point,
        a: &Value,
        b: &Value,
        span: Option<Span>,
    ) -> Checked<Value> {
        match (a, b) {
            (Value::Unknown, _) | (_, Value::Unknown) => Ok(Value::Unknown),
            (&Value::Point(a), &Value::Point(b)) => self.select(condition, a, b).map(Value::Point),
            (Value::Tuple(a), Value::Tuple(b)) if a.len() == b.len() => {
                let members = a.iter().zip(b).map(|(a, b)| self.choose(condition, a, b, span));
                members.collect::<Checked<_>>().map(Value::Tuple)
            }
            (Value::Vector(members), Value::Vector(others)) if members.len() == others.len() => {
                let member = |(name, a): &(Name, Value)| {
                    let b = super::index::component(b, name, span)?;
                    Ok((name.clone(), self.choose(condition, a, &b, span)?))
                };
                members.iter().map(member).collect::<Checked<_>>().map(Value::Vector)
            }
            _ => {
                let message = format!("a condition cannot choose between {a} and {b}");
                Err(self.demanding_alike([a, b], error("E0605", span, message)))
            }
        }
    }

    pub(super) fn select(&mut self, condition: Point, a: Point, b: Point) -> Checked<Point> {
        let ((dtype, firm), open) = (self.meet(Class::Scalar, &[a, b], None)?, a.open | b.open);
        let (a, b) = (self.convert(a, dtype), self.convert(b, dtype));
        let formula = self.formula(Formula::Select(condition.formula, a.formula, b.formula));
        Ok(Point { firm, open, ..Point::new(formula, dtype, condition.axes | a.axes | b.axes) })
    }
}

/// An operation on two integer literals as Python has it; `None` leaves it to run time.
fn folded(op: BinaryOp, a: i64, b: i64, span: Option<Span>) -> Checked<Option<Scalar>> {
    let exact = match op {
        BinaryOp::Plus => a.checked_add(b),
        BinaryOp::Minus => a.checked_sub(b),
        BinaryOp::Multiplies => a.checked_mul(b),
        BinaryOp::Power if b < 0 => return Ok(Some((a as f64).powf(b as f64).into())),
        BinaryOp::Power => u32::try_from(b).ok().and_then(|b| a.checked_pow(b)),
        _ => return Ok(None),
    };
    exact.map(|value| Some(value.into())).ok_or_else(|| {
        error("E0604", span, "this number does not fit in int64")
            .with_help("make it a float, as in `10.0**20`")
    })
}

fn as_point(value: &Value, span: Option<Span>) -> Checked<Option<Point>> {
    let error = || error("E0605", span, format!("expected a number or a bool, but found {value}"));
    match value {
        Value::Point(point) => Ok(Some(*point)),
        Value::Unknown => Ok(None),
        Value::Offset(_) => Err(error().with_help("`index(K)` is the number of the level")),
        _ => Err(error()),
    }
}

/// A literal's value in a type of its own kind or a higher one, if it fits.
pub(super) fn narrowed(value: Scalar, to: Dtype) -> Option<Scalar> {
    match (value, to) {
        (Scalar::Float64(value), Dtype::Float32) => Some((value as f32).into()),
        _ => Scalar::parse(&value.to_string(), to),
    }
}
