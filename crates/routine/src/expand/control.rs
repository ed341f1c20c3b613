//! Statements: branches and returns become guards, and loops get bodies of their own.

use itir::limits::deep;
use itir::{BinaryOp, Dtype, Name, Span, UnaryOp};

use super::value::{Point, Value};
use super::{Checked, Context, Expander, NESTING, Role, error};
use crate::flat::{Formula, Guard, LOOP_DEPTH, Read, Step, VariableId, While};
use crate::stmt::Action;
use crate::{Axes, Expr, Range, Region, Stmt};

impl Expander<'_> {
    /// Expands statements, and says whether every path through them returns.
    pub(super) fn block(&mut self, body: &[Stmt]) -> bool {
        let (depth, mut returns) = (self.context.len(), false);
        for stmt in body {
            let exits = self.frame.exits;
            returns |=
                deep(|| self.statement(stmt)).unwrap_or_else(|error| self.recover(stmt, error));
            if self.fuel == 0 {
                break;
            }
            if self.frame.exits > exits {
                self.context.truncate(depth);
                self.after_return();
            }
        }
        self.context.truncate(depth);
        returns
    }

    /// Guards the following statements, so that they skip the points that have returned.
    fn after_return(&mut self) {
        let returned = self.returned();
        let returned = self.read(Read::centre(returned));
        let returned = Point { axes: Axes::default(), ..self.snapshot(returned) };
        self.context.push(Context::Running { returned, first_local: self.frame.first_local });
    }

    /// Reports a statement's error, and gives its target an unknown value, so that no further
    /// errors follow from it.
    fn recover(&mut self, stmt: &Stmt, error: itir::Diagnostic) -> bool {
        self.report(if error.labels.is_empty() { error.with_label(stmt.span, "") } else { error });
        let target = match &*stmt.action {
            Action::Assign(target, _) => target.clone(),
            Action::Declare(name, _, Some(_)) => Expr::name(name),
            Action::Return(_) => {
                self.frame.result = Some(Value::Unknown);
                return true;
            }
            _ => return false,
        };
        _ = self.assign(&target, Value::Unknown);
        false
    }

    fn statement(&mut self, stmt: &Stmt) -> Checked<bool> {
        let span = stmt.span;
        self.spend(1, span)?;
        match &*stmt.action {
            Action::Assign(target, value) => {
                let value = self.value(value)?;
                self.assign(target, value)?;
            }
            Action::Update(target, op, value) => self.update(target, *op, value)?,
            Action::Declare(name, annotation, value) => {
                self.declare(name, annotation, value.as_ref(), span)?
            }
            Action::Evaluate(call) => drop(self.value(call)?),
            Action::Return(value) => return self.return_(value.as_ref(), span).map(|()| true),
            Action::If(condition, then, otherwise) => {
                return self.branch(condition, [then, otherwise], span);
            }
            Action::While(condition, body) => self.while_(condition, body, span)?,
            Action::Within(region, body) => {
                check_region(region, span)?;
                let is_part = self.frame.is_fencil && self.context.len() == self.frame.depth;
                let body =
                    |this: &mut Self| if is_part { this.scope(body) } else { this.block(body) };
                return self.within(region.clone(), span, body);
            }
            Action::Scope(body) => return Ok(self.scope(body)),
            Action::Computation(order, sections) => {
                return self.computation(*order, sections, span);
            }
        }
        Ok(false)
    }

    pub(super) fn check_nesting(&self, span: Option<Span>) -> Checked<()> {
        let loops =
            self.context.iter().filter(|one| matches!(one, Context::While | Context::Sweep(_)));
        let message = match () {
            () if self.context.len() >= NESTING => {
                format!("blocks nest over {NESTING} levels deep")
            }
            () if loops.count() >= LOOP_DEPTH => {
                format!("loops nest over {LOOP_DEPTH} levels deep")
            }
            () => return Ok(()),
        };
        Err(error("E0110", span, message))
    }

    /// Evaluates a condition. If that fails, it reports the error and goes on with `True`.
    fn test(&mut self, condition: &Expr) -> Point {
        let test = self.condition(condition);
        let test = test.and_then(|test| self.check_levels(test, condition.span).map(|()| test));
        test.unwrap_or_else(|error| {
            self.report(error);
            self.constant(true.into())
        })
    }

    fn branch(
        &mut self,
        condition: &Expr,
        blocks: [&[Stmt]; 2],
        span: Option<Span>,
    ) -> Checked<bool> {
        self.check_nesting(span)?;
        let condition = self.test(condition);
        let condition = self.keep_condition(condition);
        let [(then_returns, then), (otherwise_returns, otherwise)] =
            [(true, blocks[0]), (false, blocks[1])].map(|(holds, body)| {
                self.tentatively(|this| {
                    this.inside(Context::Guard { condition, holds }, |this| this.block(body))
                })
            });
        let in_otherwise = rustc_hash::FxHashSet::from_iter(otherwise.iter().copied());
        let on_both =
            then.iter().filter(|variable| otherwise_returns || in_otherwise.contains(variable));
        for &variable in on_both.chain(otherwise.iter().filter(|_| then_returns)) {
            self.mark_assigned(variable);
        }
        Ok(then_returns && otherwise_returns)
    }

    /// Takes a snapshot of a branch's condition. It decides only where the conditions around it
    /// hold, so it need not select between the values that they assign. Otherwise nested branches
    /// would take quadratic work.
    fn keep_condition(&mut self, condition: Point) -> Point {
        let (steps, kept) = (self.flat.steps.len(), self.snapshot(condition));
        let assumption = |(depth, context): (usize, &Context)| match *context {
            Context::Guard { condition, holds }
                if !matches!(self.flat[condition.formula], Formula::Inside(_)) =>
            {
                Some(Guard { condition: condition.formula, holds, depth })
            }
            _ => None,
        };
        let around = self.context.iter().enumerate().skip(self.frame.scope);
        let assumptions = around.filter_map(assumption).collect();
        if let Some(Step::Assign(assign)) = self.flat.steps.get_mut(steps) {
            assign.assumptions = assumptions;
        }
        kept
    }

    /// Expands statements that may not run. The variables that they assign for the first time are
    /// returned, and still count as unassigned.
    fn tentatively<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> (T, Vec<VariableId>) {
        let mark = self.trail.len();
        let result = body(self);
        let assigned = self.trail.split_off(mark);
        assigned.iter().for_each(|variable| self.states[variable.index()].assigned = false);
        (result, assigned)
    }

    pub(super) fn within(
        &mut self,
        region: Region,
        span: Option<Span>,
        body: impl FnOnce(&mut Self) -> bool,
    ) -> Checked<bool> {
        self.check_nesting(span)?;
        let axes = region.axes();
        if axes == Axes::default() {
            return Ok(body(self));
        }
        let condition = Point::new(self.formula(Formula::Inside(region)), Dtype::Bool, axes);
        Ok(self.inside(Context::Guard { condition, holds: true }, body))
    }

    fn scope(&mut self, body: &[Stmt]) -> bool {
        let names = self.frame.names.len();
        let outer = std::mem::replace(&mut self.frame.scope, self.context.len());
        let returns = self.block(body);
        self.frame.names.truncate(names);
        self.frame.scope = outer;
        returns
    }

    fn returned(&mut self) -> VariableId {
        self.frame.returned.unwrap_or_else(|| {
            let flag = self.local(
                &Name::new_static("returned"),
                (Dtype::Bool, Axes::IJK),
                Role::Returned,
                None,
            );
            *self.frame.returned.insert(flag)
        })
    }

    fn return_(&mut self, value: Option<&Expr>, span: Option<Span>) -> Checked<()> {
        let span = value.map_or(span, |value| value.span);
        let mut value = value.map_or(Ok(Value::Nothing), |value| self.value(value))?;
        let name = self.callers.last().map(|(name, _)| name.clone()).unwrap_or_default();
        if let Some(annotation) = self.frame.returns.clone() {
            value = self.conform(value, &annotation, &format!("the result of `{name}`"), span)?;
        }
        let old = self.frame.result.take();
        self.frame.result = Some(self.store(old, &name, value, Role::Result, span)?);
        let (returned, yes) = (self.returned(), self.constant(true.into()));
        self.frame.exits += 1;
        self.write(Read::centre(returned), yes, span)
    }

    fn while_(&mut self, condition: &Expr, body: &[Stmt], span: Option<Span>) -> Checked<()> {
        self.check_nesting(span)?;
        let (depth, exits) = (self.context.len(), self.frame.exits);
        // A condition with calls has steps of its own, which run before each test.
        let mut test = self.test(condition);
        let flag = condition.node.calls.then(|| self.copy(None, test, Role::Argument, None));
        let ((body, ()), _) = self.tentatively(|this| {
            this.looped(Context::While, |this| {
                this.block(body);
                if let Some(flag) = flag {
                    let test = this.test(condition);
                    this.emit(Read::centre(flag), Vec::new(), test.formula, span);
                }
            })
        });
        if let Some(flag) = flag {
            test = self.read(Read::centre(flag));
        }
        if self.frame.exits > exits {
            let returned = self.returned();
            let returned = self.read(Read::centre(returned));
            let running = self.unary(UnaryOp::Not, returned, span)?;
            test = self.binary(BinaryOp::And, running, test, span)?;
        }
        let guard = |(depth, context): (usize, &Context)| match *context {
            Context::Guard { condition, holds } => {
                Some(Guard { condition: condition.formula, holds, depth })
            }
            Context::Running { returned, .. } => {
                Some(Guard { condition: returned.formula, holds: false, depth })
            }
            Context::While | Context::Sweep(_) => None,
        };
        let guards = self.context.iter().enumerate().filter_map(guard).collect();
        let (condition, limit) = (test.formula, self.frame.while_limit);
        self.flat.steps.push(Step::While(While { condition, guards, body, limit, depth, span }));
        Ok(())
    }
}

fn check_region(region: &Region, span: Option<Span>) -> Checked<()> {
    let is_empty =
        |range: &Range| range.start.zip(range.stop).is_some_and(|(start, stop)| start > stop);
    if region.0.iter().flatten().any(is_empty) {
        return Err(error("E0607", span, "this region ends before it starts"));
    }
    Ok(())
}
