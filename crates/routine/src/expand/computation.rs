//! Computations: parallel intervals become guards, and sequential ones the sections of a sweep.

use itir::Span;

use super::{Checked, Context, Expander, error, levels};
use crate::flat::{Step, Sweep};
use crate::{Bound, Order, Range, Region, Section};

impl Expander<'_> {
    pub(super) fn computation(
        &mut self,
        order: Order,
        sections: &[Section],
        span: Option<Span>,
    ) -> Checked<bool> {
        self.check_nesting(span)?;
        if let Err(error) = check_intervals(order, sections) {
            self.report(error);
        }
        let (depth, mut returns) = (self.context.len(), false);
        if order == Order::Parallel {
            for section in sections {
                // An interval that touches an end of the domain is left open there, so that its
                // locals have values beyond the domain for reads at an offset.
                let (start, stop) = section.interval.closed();
                let open = |bound, end| Some(bound).filter(|&bound| bound != end);
                let levels =
                    Range { start: open(start, Bound::Start(0)), stop: open(stop, Bound::End(0)) };
                returns |=
                    self.within(Region::vertical(levels), span, |this| this.block(&section.body))?;
            }
            return Ok(returns);
        }
        if self.context.iter().any(|context| matches!(context, Context::While | Context::Sweep(_)))
        {
            let message = "a FORWARD or BACKWARD computation cannot run inside a loop";
            let help = "run it before the loop, and keep its result in a local";
            self.report(error("E0610", span, message).with_help(help));
        }
        let (mut bodies, forward) = (Vec::new(), order == Order::Forward);
        self.sweep = Some(levels::Sweep { forward, gaps: Default::default() });
        for section in sections {
            let (start, stop) = section.interval.closed();
            let interval = Range::between(start, stop);
            let guard =
                Region::vertical(if sections.len() > 1 { interval } else { Range::default() });
            let body = |this: &mut Self| this.within(guard, span, |this| this.block(&section.body));
            let (steps, outcome) = self.looped(Context::Sweep(interval), body);
            returns |= outcome?;
            bodies.push((interval, steps));
        }
        self.sweep = None;
        self.flat.steps.push(Step::Sweep(Sweep { forward, sections: bodies, depth, span }));
        Ok(returns)
    }
}

/// Intervals are compared on a domain that is deep enough to keep its two ends apart.
fn check_intervals(order: Order, sections: &[Section]) -> Checked<()> {
    let bounds = |section: &Section| section.interval.closed();
    if let Some(empty) = sections.iter().find(|&section| bounds(section).0 >= bounds(section).1) {
        return Err(error("E0607", empty.span, "this interval has no levels"));
    }
    let mut sorted = Vec::from_iter(sections);
    sorted.sort_by_key(|&section| bounds(section));
    if let Some(pair) = sorted.windows(2).find(|pair| bounds(pair[0]).1 > bounds(pair[1]).0) {
        let (first, second) = (pair[0].span.min(pair[1].span), pair[0].span.max(pair[1].span));
        return Err(error("E0607", second, "two intervals of one computation overlap")
            .with_label(first, "it shares levels with this one"));
    }
    let (name, direction) = match order {
        Order::Parallel => return Ok(()),
        Order::Forward => ("FORWARD", "increasing"),
        Order::Backward => ("BACKWARD", "decreasing"),
    };
    let forward = order == Order::Forward;
    match sections.windows(2).find(|pair| (bounds(&pair[0]) < bounds(&pair[1])) != forward) {
        None => Ok(()),
        Some(pair) => {
            let message =
                format!("the intervals of a {name} computation must be in {direction} order");
            Err(error("E0607", pair[1].span, message)
                .with_label(pair[0].span, "it runs before this one"))
        }
    }
}
