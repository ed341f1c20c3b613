//! Joins GT4Py's vertical loops, of which it has one for each interval, into computations.
//!
//! Intervals that continue each other in the same order become one computation, so that a
//! recurrence across them is one scan.

use itir::{BinaryOp, Dtype, Span};

use super::Expression;
use crate::{Axis, Bound, Expr, Order, Range, Section, Stmt};

/// One of GT4Py's vertical loops.
#[derive(Debug)]
pub struct Interval {
    /// How it goes through its levels.
    pub order: Order,
    /// Its first level, and the one after its last.
    pub bounds: [IntervalBound; 2],
    /// What it does at each level.
    pub body: Vec<Stmt>,
    /// Where it is written.
    pub span: Option<Span>,
}

/// One end of an [`Interval`].
#[derive(Debug)]
pub enum IntervalBound {
    /// A constant distance from an end of the domain.
    Fixed(Bound),
    /// A level that a scalar or a horizontal field holds at run time.
    Variable(Expression),
}

/// The statements that run these intervals in turn. `span` is the place of the stencil.
pub fn computations(intervals: Vec<Interval>, span: Option<Span>) -> Vec<Stmt> {
    let (mut statements, mut open) = (Vec::new(), None::<Computation>);
    for (number, interval) in intervals.into_iter().enumerate() {
        let order = interval.order;
        let (reads, section) = with_fixed_bounds(interval, number);
        if !reads.is_empty() {
            statements.extend(open.take().map(|done| done.finish(span)));
            statements.extend(reads);
        }
        let (start, stop) = section.interval.closed();
        match &mut open {
            Some(computation) if computation.is_continued_by(order, &section) => {
                computation.sections.push(section);
            }
            _ if start < stop => {
                let done = open.replace(Computation { order, sections: vec![section] });
                statements.extend(done.map(|done| done.finish(span)));
            }
            // GT4Py accepts an interval without levels, and a routine does not.
            _ => {}
        }
    }
    statements.extend(open.map(|done| done.finish(span)));
    statements
}

/// A computation that later intervals may still join.
struct Computation {
    order: Order,
    sections: Vec<Section>,
}

impl Computation {
    fn is_continued_by(&self, order: Order, next: &Section) -> bool {
        let adjoins = |last: &Section| match order {
            Order::Backward => last.interval.start == next.interval.stop,
            Order::Parallel | Order::Forward => last.interval.stop == next.interval.start,
        };
        order == self.order && self.sections.last().is_some_and(adjoins)
    }

    fn finish(self, span: Option<Span>) -> Stmt {
        Stmt::computation(self.order, self.sections).at(span)
    }
}

/// Replaces each variable bound with the end of the domain and a condition on `K`.
///
/// The bound is read once, before the interval, because the body may assign the field that holds
/// it. Returns those reads and the section. `number` keeps the names of the bounds apart.
fn with_fixed_bounds(interval: Interval, number: usize) -> (Vec<Stmt>, Section) {
    let Interval { bounds, mut body, span, .. } = interval;
    let (mut reads, mut fixed) = (Vec::new(), <[Bound; 2]>::from(Range::DOMAIN.closed()));
    for (end, bound) in bounds.into_iter().enumerate() {
        match bound {
            IntervalBound::Fixed(bound) => fixed[end] = bound,
            IntervalBound::Variable(value) => {
                // No name in Python has a dot, so this one is free.
                let level = Expr::name(&format!("bound.{}", 2 * number + end));
                let value = value.to_expr().cast(Dtype::Int64);
                reads.push(Stmt::assign(level.clone().at(span), value).at(span));
                let test = [BinaryOp::GreaterEqual, BinaryOp::Less][end];
                let is_inside = Expr::binary(test, Expr::position(Axis::K), level);
                body = vec![Stmt::if_else(is_inside, body, []).at(span)];
            }
        }
    }
    (reads, Section::new(Range::between(fixed[0], fixed[1]), body))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Bound::{End, Start};
    use crate::Order::{Backward, Forward};
    use crate::cartesian::Operation;
    use crate::stmt::Action;

    fn fixed(order: Order, start: Bound, stop: Bound) -> Interval {
        let bounds = [start, stop].map(IntervalBound::Fixed);
        Interval { order, bounds, body: Vec::new(), span: None }
    }

    /// The number of sections in each statement, which is 0 for the read of a bound.
    fn sections<const N: usize>(intervals: [Interval; N]) -> Vec<usize> {
        let count = |stmt: &Stmt| match &*stmt.action {
            Action::Computation(_, sections) => sections.len(),
            _ => 0,
        };
        computations(intervals.into(), None).iter().map(count).collect()
    }

    #[test]
    fn intervals_join_only_in_their_order_of_execution() {
        let top = |order| fixed(order, Start(0), Start(1));
        let rest = |order| fixed(order, Start(1), End(0));
        assert_eq!(sections([top(Forward), rest(Forward), rest(Backward), top(Backward)]), [2, 2]);
        assert_eq!(sections([rest(Forward), top(Forward)]), [1, 1]);
        assert_eq!(sections([top(Backward), rest(Backward)]), [1, 1]);
        assert_eq!(sections([top(Forward), fixed(Forward, End(0), End(0)), rest(Forward)]), [2]);
    }

    #[test]
    fn a_variable_bound_is_read_after_the_intervals_before_it() {
        let last = Expression::new(Operation::Name("last".into()), None, Vec::new()).unwrap();
        let mut second = fixed(Forward, Start(1), End(0));
        second.bounds[1] = IntervalBound::Variable(last);
        assert_eq!(sections([fixed(Forward, Start(0), Start(1)), second]), [1, 0, 1]);
    }
}
