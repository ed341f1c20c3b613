//! `with` blocks: computations, intervals and regions.

use itir::limits::deep;
use itir_routine::{Axes, Bound, Order, Range, Region, Section, Stmt, Type};
use ruff_python_ast as ast;

use crate::annotation::members;
use crate::file::{Read, Reader};
use crate::statement::is_blank;

/// The items of one `with`.
#[derive(Default)]
struct Items<'a> {
    order: Option<Order>,
    interval: Option<(Range, &'a ast::Expr)>,
    region: Option<Region>,
}

impl Reader<'_> {
    /// Reads the body of a routine whose intervals run in this order. If the order is sequential
    /// and the body has no interval, the statements between its declarations and its `return`
    /// become one interval over the whole column.
    pub(crate) fn routine_body(&mut self, body: &[ast::Stmt], order: Order) -> Vec<Stmt> {
        self.order = Some(order);
        if order == Order::Parallel || body.iter().any(|stmt| self.states_levels(stmt)) {
            return self.block(body);
        }
        let start = body.iter().take_while(|stmt| self.precedes_levels(stmt)).count();
        let stop =
            start.max(body.len() - usize::from(body.last().is_some_and(ast::Stmt::is_return_stmt)));
        let mut read = self.block(&body[..start]);
        let column = Section::new(Range::DOMAIN, self.levels(&body[start..stop]));
        read.push(
            Stmt::computation(order, [column]).at(body.get(start).and_then(|stmt| self.span(stmt))),
        );
        read.extend(self.block(&body[stop..]));
        read
    }

    /// Reads statements. Outside a computation, consecutive intervals among them form one
    /// computation.
    pub(crate) fn block(&mut self, body: &[ast::Stmt]) -> Vec<Stmt> {
        let (mut read, mut rest) = (Vec::new(), body);
        while let Some(first) = rest.first() {
            match self.order.filter(|_| self.is_interval(first)) {
                Some(order) => {
                    let run = rest
                        .iter()
                        .take_while(|stmt| self.is_interval(stmt) || is_declaration(stmt))
                        .count();
                    let intervals = rest.split_off(..run).unwrap_or_default();
                    self.computation(order, intervals, &mut read);
                }
                None => {
                    self.statement(first, &mut read);
                    rest = &rest[1..];
                }
            }
        }
        read
    }

    /// Statements inside an interval.
    fn levels(&mut self, body: &[ast::Stmt]) -> Vec<Stmt> {
        let order = self.order.take();
        let read = self.block(body);
        self.order = order;
        read
    }

    /// Adds the declarations among some intervals, and then their computation.
    fn computation(&mut self, order: Order, body: &[ast::Stmt], into: &mut Vec<Stmt>) {
        let mut sections = Vec::new();
        for stmt in body {
            match stmt {
                ast::Stmt::With(with) if self.is_interval(stmt) => match self.items(with) {
                    Ok(items) => sections.push(self.section(items, &with.body)),
                    Err(error) => self.errors.push(error),
                },
                _ if self.precedes_levels(stmt) => self.statement(stmt, into),
                _ => self.errors.push(self.error(
                    "E0607",
                    stmt,
                    "in a computation with intervals, this must be inside one",
                )),
            }
        }
        let first = body.iter().filter_map(ast::Stmt::as_with_stmt).next();
        into.push(
            Stmt::computation(order, sections).at(first.and_then(|with| self.span(&with.items[0]))),
        );
    }

    fn section(&mut self, items: Items<'_>, body: &[ast::Stmt]) -> Section {
        let span = items.interval.and_then(|(_, written)| self.span(written));
        let body = match (items.region, self.levels(body)) {
            (Some(region), body) => vec![Stmt::within(region, body).at(span)],
            (None, body) => body,
        };
        Section::new(items.interval.map_or(Range::DOMAIN, |(interval, _)| interval), body).at(span)
    }

    pub(crate) fn with(&mut self, with: &ast::StmtWith) -> Read<Vec<Stmt>> {
        let mut items = self.items(with)?;
        if self.order.is_none() && (items.order.is_some() || items.interval.is_some()) {
            return Err(self.error("E0607", &with.items[0], "this is inside an interval already"));
        }
        let region = items.region.take();
        let mut read = Vec::new();
        match items.order {
            None => read = self.block(&with.body),
            Some(order)
                if items.interval.is_none()
                    && with.body.iter().any(|stmt| self.is_interval(stmt)) =>
            {
                self.computation(order, &with.body, &mut read);
            }
            Some(order) => {
                let section = self.section(items, &with.body);
                read.push(Stmt::computation(order, [section]).at(self.span(&with.items[0])));
            }
        }
        Ok(match region {
            Some(region) => vec![Stmt::within(region, read)],
            None => read,
        })
    }

    /// The name of the language that an item of a `with` calls, such as `interval`.
    fn callee<'a>(&'a self, item: &'a ast::WithItem) -> Option<&'a str> {
        self.word(&item.context_expr.as_call_expr()?.func)
    }

    /// Whether a statement is `with interval(…)`, and starts no computation.
    fn is_interval(&self, stmt: &ast::Stmt) -> bool {
        let has = |word| {
            stmt.as_with_stmt()
                .is_some_and(|with| with.items.iter().any(|item| self.callee(item) == Some(word)))
        };
        has("interval") && !has("computation")
    }

    /// Whether a statement is a computation or an interval, or a region that holds one.
    fn states_levels(&self, stmt: &ast::Stmt) -> bool {
        stmt.as_with_stmt().is_some_and(|with| {
            let is_vertical = |item| matches!(self.callee(item), Some("interval" | "computation"));
            with.items.iter().any(is_vertical)
                || with.body.iter().any(|inner| self.states_levels(inner))
        })
    }

    /// Whether a statement runs once, before a computation goes through its levels. That is so for
    /// a declaration without a value, and for the declaration of a field without levels.
    fn precedes_levels(&self, stmt: &ast::Stmt) -> bool {
        let is_flat = |declaration: &ast::StmtAnnAssign| {
            matches!(
                self.annotation(&declaration.annotation),
                Ok(Type::Field(Axes::IJ, _) | Type::Offset)
            )
        };
        is_declaration(stmt) || stmt.as_ann_assign_stmt().is_some_and(is_flat)
    }

    fn items<'a>(&self, with: &'a ast::StmtWith) -> Read<Items<'a>> {
        let mut items = Items::default();
        for item in &with.items {
            let expr = &item.context_expr;
            let arguments = expr
                .as_call_expr()
                .map(|call| &call.arguments)
                .filter(|arguments| arguments.keywords.is_empty());
            let is_second =
                match (self.callee(item), arguments.map(|arguments| &arguments.args[..])) {
                    _ if with.is_async || item.optional_vars.is_some() => {
                        return Err(self.refuse(item, "`with … as` or `async with`"));
                    }
                    (Some("computation"), Some([])) => {
                        items.order.replace(Order::Parallel).is_some()
                    }
                    (Some("computation"), Some([order])) => {
                        items.order.replace(self.order_of(order)?).is_some()
                    }
                    (Some("computation"), _) => {
                        return Err(self.error(
                            "E0607",
                            expr,
                            "`computation` takes nothing, `FORWARD` or `BACKWARD`",
                        ));
                    }
                    (Some("interval"), bounds) => {
                        items.interval.replace((self.interval(bounds, expr)?, expr)).is_some()
                    }
                    _ => items.region.replace(self.region(expr)?).is_some(),
                };
            if is_second {
                return Err(self.error("E0607", expr, "this `with` has such an item already"));
            }
        }
        Ok(items)
    }

    pub(crate) fn order_of(&self, expr: &ast::Expr) -> Read<Order> {
        match self.word(expr) {
            Some("PARALLEL") => Ok(Order::Parallel),
            Some("FORWARD") => Ok(Order::Forward),
            Some("BACKWARD") => Ok(Order::Backward),
            _ => Err(self.error("E0607", expr, "expected `FORWARD`, `BACKWARD` or `PARALLEL`")),
        }
    }

    fn interval(&self, bounds: Option<&[ast::Expr]>, whole: &ast::Expr) -> Read<Range> {
        match bounds {
            Some([ast::Expr::EllipsisLiteral(_)]) => Ok(Range::DOMAIN),
            Some([start, stop]) => {
                Ok(Range { start: self.bound(Some(start))?, stop: self.bound(Some(stop))? })
            }
            _ => Err(self.error("E0607", whole, "`interval` takes two bounds, or `...`")),
        }
    }

    /// A bound as in a slice: a negative one counts from the end.
    fn bound(&self, expr: Option<&ast::Expr>) -> Read<Option<Bound>> {
        let Some(expr) = expr.filter(|expr| !expr.is_none_literal_expr()) else { return Ok(None) };
        let index = self.integer(expr).ok_or_else(|| {
            self.error("E0607", expr, "a bound must be a constant integer, or `None`")
                .with_help("for one that is computed, use `if` and `index`")
        })?;
        Ok(Some(if index < 0 { Bound::End(index) } else { Bound::Start(index) }))
    }

    fn region(&self, expr: &ast::Expr) -> Read<Region> {
        match expr {
            ast::Expr::BinOp(union) if union.op.is_bit_or() => {
                deep(|| Ok(self.region(&union.left)? | self.region(&union.right)?))
            }
            ast::Expr::Subscript(region)
                if self.word(&region.value) == Some("horizontal_region") =>
            {
                match members(&region.slice) {
                    [i, j] => Ok(Region::horizontal(self.side(i)?, self.side(j)?)),
                    _ => Err(self.error(
                        "E0607",
                        &*region.slice,
                        "a region has a range for I and one for J",
                    )),
                }
            }
            _ => Err(self
                .refuse(expr, "this item of `with`")
                .with_help("use `computation(…)`, `interval(…)` or `horizontal_region[…]`")),
        }
    }

    fn side(&self, expr: &ast::Expr) -> Read<Range> {
        let ast::Expr::Slice(slice) = expr else {
            let start = self.bound(Some(expr))?;
            return Ok(Range { start, stop: start.map(|start| start.moved(1)) });
        };
        match &slice.step {
            Some(step) => Err(self.refuse(&**step, "a step in a region")),
            None => Ok(Range {
                start: self.bound(slice.lower.as_deref())?,
                stop: self.bound(slice.upper.as_deref())?,
            }),
        }
    }
}

/// Whether a statement has no value to compute.
fn is_declaration(stmt: &ast::Stmt) -> bool {
    is_blank(stmt)
        || stmt.as_ann_assign_stmt().is_some_and(|declaration| declaration.value.is_none())
}
