//! Conditional expressions and chains of comparisons, which evaluate an operand only where it is
//! needed.

use itir::{BinaryOp, Class, Name, Span};

use super::value::{Point, Value};
use super::{Checked, Context, Expander, error};
use crate::Expr;
use crate::flat::Formula;

impl Expander<'_> {
    pub(super) fn conditional(&mut self, operands: &[Expr], span: Option<Span>) -> Checked<Value> {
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
        let b = self.preserving(&mut a, |this| branch(this, false, &operands[2]))?;
        self.choose(condition, &a[0], &b, span)
    }

    /// `left < a < b …`, which stops at the first comparison that fails.
    pub(super) fn comparisons(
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
                let right = self.preserving(&mut left, |this| this.value(operand))?;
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
                Err(self.constraining_alike([a, b], error("E0605", span, message)))
            }
        }
    }

    pub(super) fn select(&mut self, condition: Point, a: Point, b: Point) -> Checked<Point> {
        let ((dtype, strong), open) = (self.meet(Class::Scalar, &[a, b], None)?, a.open | b.open);
        let (a, b) = (self.convert(a, dtype), self.convert(b, dtype));
        let formula = self.formula(Formula::Select(condition.formula, a.formula, b.formula));
        Ok(Point { strong, open, ..Point::new(formula, dtype, condition.axes | a.axes | b.axes) })
    }
}
