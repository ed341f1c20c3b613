//! Makes the steps of the innermost loop into the lanes of vectors.
//!
//! Every value that may differ between the steps becomes a vector, and control flow becomes masks. A branch runs
//! if any lane takes it, and a `Loop` until its last lane has left. Lanes whose condition has failed
//! keep executing the body, with their results masked out, so no step waits for the test before it.
//! The ends of the range are masked too, so there is no loop for a remainder.

use itir::limits::deep;
use itir::{BinaryOp, Dtype, Scalar};

use rustc_hash::{FxHashMap, FxHashSet};

use super::Context;
use super::loops::{depth_of, exits, loop_at};
use crate::{
    Access, Block, Effect, Expr, Form, Function, Intrinsic, Kind, Nest, Role, Stmt, Type, VarId,
    statements,
};

pub(super) fn vectorise(nest: &mut Nest, context: &Context<'_>) {
    let function = &mut nest.function;
    let Some(depth) = depth_of(&function.body, Role::Lanes) else { return };
    let lanes = loop_at(&mut function.body, depth);
    let (index, range, scalar) =
        (lanes.index, lanes.range.clone(), std::mem::take(&mut lanes.body));
    lanes.pieces = Some([(); 2].map(|()| Intrinsic::Width.of([])));

    let arrays = function.variables.iter().filter(|it| matches!(it.kind, Kind::Array(_)));
    let arrays = Vec::from_iter(arrays.map(|it| it.original));
    for variable in varying(&scalar, arrays, index) {
        let ty = &mut function.variables[variable.index()].ty;
        *ty = ty.dtype().map_or(*ty, Type::Vector);
    }
    let active = function.variable("active", Type::MASK);
    let mut body = vec![Stmt::Let(active, Intrinsic::Within.of([range, index.into()]))];
    let mut vectoriser = Vectoriser { function, context, index, widest: 4 };
    body.extend(vectoriser.block(scalar, active));
    function.lane_bytes = Some(vectoriser.widest);
    loop_at(&mut function.body, depth).body = body;
}

/// The variables that may differ from lane to lane: these arrays, what a loop's body computes from
/// them or from the loop's index, and the results of a `Loop` that lanes leave at different steps. The
/// counter of a `while` that starts at zero is not among them, so a load that it indexes stays contiguous.
pub(super) fn varying(body: &[Stmt], mut pending: Vec<VarId>, index: VarId) -> FxHashSet<VarId> {
    let mut users = FxHashMap::<VarId, Vec<VarId>>::default();
    let mut depend = |target: VarId, value: &Expr| {
        value.variables().for_each(|it| users.entry(it).or_default().push(target));
    };
    for stmt in statements(body) {
        match stmt {
            Stmt::Let(target, value)
            | Stmt::Declare(target, Some(value))
            | Stmt::Assign(Expr::Var(target), value)
            | Stmt::Overwrite(Expr::Var(target), value) => depend(*target, value),
            Stmt::Loop(body) => {
                let on_exit = exits(body).flat_map(|(_, last)| last);
                for stmt in body.iter().chain(on_exit) {
                    if let Stmt::Assign(Expr::Var(result), _) = stmt {
                        exits(body).for_each(|(condition, _)| depend(*result, condition));
                    }
                }
            }
            _ => {}
        }
    }
    pending.extend(users.remove(&index).unwrap_or_default());
    let mut varying = FxHashSet::default();
    while let Some(variable) = pending.pop() {
        varying.insert(variable);
        pending.extend(users.remove(&variable).unwrap_or_default());
    }
    varying
}

struct Vectoriser<'a> {
    function: &'a mut Function,
    context: &'a Context<'a>,
    /// The loop's index, which is now that of the first lane.
    index: VarId,
    /// The bytes of the widest lane so far. Indices take 4.
    widest: usize,
}

impl Vectoriser<'_> {
    fn block(&mut self, block: Block, mask: VarId) -> Block {
        let mut out = Vec::new();
        block.into_iter().for_each(|stmt| deep(|| self.statement(stmt, mask, &mut out)));
        out
    }

    fn statement(&mut self, mut stmt: Stmt, mask: VarId, out: &mut Block) {
        if let Stmt::Store(access, _) = &mut stmt {
            self.access(access, mask, true);
        }
        let mut expr = |expr: &mut Expr| self.expr(expr, mask);
        match &mut stmt {
            Stmt::Store(_, values) => values.iter_mut().for_each(expr),
            stmt => stmt.for_each_expr(&mut expr),
        }
        match &mut stmt {
            Stmt::Let(variable, value) | Stmt::Declare(variable, Some(value)) => {
                self.widen_if(self.function[*variable].ty.is_vector(), value);
            }
            Stmt::Overwrite(target, value) => self.widen_if(self.is_vector(target), value),
            Stmt::Assign(target, value) if self.is_vector(target) => {
                self.widen_if(true, value);
                let kept = Expr::from(mask).select(value.clone(), target.clone());
                stmt = Stmt::Overwrite(target.clone(), kept);
            }
            Stmt::Store(_, values) => {
                values.iter_mut().for_each(|value| self.widen_if(true, value))
            }
            Stmt::Do(Effect::NoteFault, words) => {
                words.iter_mut().for_each(|word| self.widen_if(true, word));
                words.insert(0, mask.into());
            }
            Stmt::If(condition, _, body) if !self.is_vector(condition) => {
                *body = self.block(std::mem::take(body), mask);
            }
            Stmt::If(condition, _, body) if matches!(body[..], [Stmt::Break]) => {
                let staying = Expr::from(mask).binary(BinaryOp::And, opposite(condition));
                out.push(Stmt::Overwrite(mask.into(), staying));
                *condition = !Intrinsic::Any.of([mask.into()]);
            }
            Stmt::If(condition, _, body) => {
                let taken = self.function.variable("mask", Type::MASK);
                out.push(Stmt::Let(
                    taken,
                    Expr::from(mask).binary(BinaryOp::And, condition.clone()),
                ));
                *condition = Intrinsic::Any.of([taken.into()]);
                *body = self.block(std::mem::take(body), taken);
            }
            Stmt::Loop(body) if !exits(body).any(|(condition, _)| self.is_vector(condition)) => {
                *body = self.block(std::mem::take(body), mask);
            }
            Stmt::Loop(body) => {
                let running = self.function.variable("running", Type::MASK);
                out.push(Stmt::Declare(running, Some(mask.into())));
                *body = self.block(std::mem::take(body), running);
            }
            _ => {}
        }
        out.push(stmt);
    }

    fn expr(&mut self, expr: &mut Expr, mask: VarId) {
        match expr {
            Expr::Cast(_, index) if **index == Expr::Var(self.index) => {
                *expr = Intrinsic::Iota.of([self.index.into()]);
            }
            Expr::Load(access) => self.access(access, mask, false),
            Expr::Element(..) => {}
            _ => expr.for_each_operand(|operand| self.expr(operand, mask)),
        }
        if expr.operands().any(|operand| self.is_vector(operand)) {
            match expr {
                Expr::Cast(to, _) => *to = to.dtype().map_or(*to, Type::Vector),
                Expr::Binary(_, both) => both.iter_mut().for_each(|it| self.widen_if(true, it)),
                Expr::Call(Intrinsic::Maths(_), all) => {
                    all.iter_mut().for_each(|it| self.widen_if(true, it))
                }
                Expr::Select(all) => all[1..].iter_mut().for_each(|it| self.widen_if(true, it)),
                _ => {}
            }
        }
        let Type::Vector(dtype) = expr.ty(&self.function.variables) else { return };
        self.widest = self.widest.max(dtype.bytes());
        if matches!(expr, Expr::Call(Intrinsic::Maths(_), _))
            || expr.is_library_call(&self.function.variables)
        {
            // Idle lanes get a harmless operand, or they would send the function down its slow paths.
            let one = Expr::Const(Scalar::parse("1", dtype).expect("it takes floats"));
            let tame =
                |operand| Expr::from(mask).select(operand, Intrinsic::Splat.of([one.clone()]));
            expr.for_each_operand(|operand| operand.wrap(tame));
        }
    }

    fn access(&mut self, access: &mut Access, mask: VarId, is_store: bool) {
        for subscript in &mut access.subscripts {
            let lanes = subscript.index.as_ref().and_then(|index| self.lanes_of(index));
            subscript.varies = lanes.is_some();
            subscript.index = lanes.or(subscript.index.take());
        }
        let unit = self.context[access.array].unit_axis;
        let varying = Vec::from_iter(access.indices_that(true));
        let along_unit = varying.iter().find(|(axis, _)| Some(*axis) == unit);
        access.form = match (varying.len(), along_unit.map(|(_, index)| index.as_iota().is_some()))
        {
            (1, Some(true)) => Form::Contiguous,
            _ if is_store => Form::Scattered { is_short: false },
            (0, _) => return,
            (1, Some(false)) => Form::Indexed,
            (_, Some(true)) => Form::Rows { is_short: false },
            _ => Form::Scattered { is_short: false },
        };
        // A gather that will test every index may read in idle lanes too, and is faster in all
        // lanes than in some.
        let tests_all =
            !is_store && access.subscripts.iter().all(|subscript| subscript.proof.needs_test());
        access.mask = (access.form == Form::Contiguous || !tests_all).then(|| mask.into());
        self.widest = self.widest.max(access.element.bytes());
    }

    /// An index as a vector of `int32`, if it differs from lane to lane.
    fn lanes_of(&self, index: &Expr) -> Option<Expr> {
        match index.split_offset() {
            (&Expr::Var(base), _) if base == self.index => {
                Some(Intrinsic::Iota.of([index.clone()]))
            }
            (Expr::Cast(_, base), 0) if self.is_vector(base) => Some((**base).clone()),
            (Expr::Cast(_, base), offset) if self.is_vector(base) => {
                let offset = Scalar::from_bits(Dtype::Int32, offset as u64);
                Some((**base).clone() + Intrinsic::Splat.of([Expr::Const(offset)]))
            }
            _ => None,
        }
    }

    fn is_vector(&self, expr: &Expr) -> bool {
        expr.ty(&self.function.variables).is_vector()
    }

    /// Puts a scalar into all lanes.
    fn widen_if(&mut self, wanted: bool, expr: &mut Expr) {
        if let (true, Type::Scalar(dtype)) = (wanted, expr.ty(&self.function.variables)) {
            self.widest = self.widest.max(dtype.bytes());
            expr.wrap(|scalar| Intrinsic::Splat.of([scalar]));
        }
    }
}

fn opposite(condition: &Expr) -> Expr {
    match condition {
        Expr::Unary(itir::UnaryOp::Not, inner) => (**inner).clone(),
        _ => !condition.clone(),
    }
}
