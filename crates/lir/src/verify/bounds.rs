//! Checks that each subscript's [`Proof`] holds where the access stands.
//!
//! It collects what each condition and mask implies. An access may use what its own mask implies and
//! what the branches around it do. A branch on a mask only says that some lane is active, which is
//! enough for a subscript that is the same in all lanes.

use itir::limits::deep;
use itir::{BinaryOp, UnaryOp};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Verdict;
use crate::{
    Access, ArrayId, Effect, Expr, Function, Intrinsic, Program, Proof, Stmt, Type, VarId,
    statements,
};

type Axis = (ArrayId, usize);

/// The axes of arguments that the call checks before it runs.
pub(super) fn required(program: &Program) -> FxHashSet<Axis> {
    let needs = statements(&program.check.body).flat_map(|stmt| match stmt {
        Stmt::Do(Effect::Require(needs, _), _) => &needs[..],
        _ => &[],
    });
    needs.map(|need| (need.array, need.axis)).collect()
}

/// Checks that no access still waits for its bounds check.
pub(crate) fn are_complete(program: &Program) -> Verdict {
    let mut accesses = program.functions().flat_map(|it| it.loads().chain(it.stores()));
    match accesses.find(|access| access.subscripts.iter().any(|it| it.proof.needs_test())) {
        Some(access) => Err(format!("`{}` has no bounds check", program[access.array].name)),
        None => Ok(()),
    }
}

pub(super) fn check(program: &Program, function: &Function, required: &FxHashSet<Axis>) -> Verdict {
    let (implied, known) = Default::default();
    Prover { program, function, required, implied, known }.block(&function.body)
}

#[derive(Clone, PartialEq)]
enum Fact {
    /// A condition has this value.
    Is(VarId, bool),
    /// The lane is in its loop's range.
    Active,
    /// An axis holds this index.
    Holds(Axis, Expr),
    NotEmpty(Axis),
    SameStride(Axis, Axis),
    /// Of a range, or an index in it: with this offset added, it lies in the axis.
    Within(Axis, i64),
    /// This holds in at least one lane.
    Somewhere(Box<Fact>),
}

struct Prover<'a> {
    program: &'a Program,
    function: &'a Function,
    required: &'a FxHashSet<Axis>,
    /// What follows where each variable is true.
    implied: FxHashMap<VarId, Vec<Fact>>,
    /// What the branches around the current statement imply.
    known: Vec<Fact>,
}

impl Prover<'_> {
    fn block(&mut self, block: &[Stmt]) -> Verdict {
        for stmt in block {
            let loads = stmt.exprs().into_iter().flat_map(Expr::parts).filter_map(Expr::as_load);
            let store = if let Stmt::Store(access, _) = stmt { Some(&**access) } else { None };
            loads.chain(store).try_for_each(|access| self.access(access)).map_err(|fault| {
                format!("{fault}, in `{}`", crate::print::line(self.program, self.function, stmt))
            })?;
            let outside = self.known.len();
            match stmt {
                Stmt::Let(variable, value)
                | Stmt::Declare(variable, Some(value))
                | Stmt::Assign(Expr::Var(variable) | Expr::Element(variable, _), value)
                | Stmt::Overwrite(Expr::Var(variable), value) => {
                    self.implied.insert(*variable, self.facts(value));
                }
                Stmt::If(condition, ..) => self.known.extend(self.facts(condition)),
                Stmt::Advance { .. } => self.known.push(Fact::Active),
                _ => {}
            }
            for inner in stmt.blocks() {
                self.inner_block(inner)?;
            }
            self.known.truncate(outside);
        }
        Ok(())
    }

    /// A block may not run, so a variable that it assigns keeps only what it also implied before.
    fn inner_block(&mut self, block: &[Stmt]) -> Verdict {
        let assigned = statements(block).filter_map(|stmt| match stmt {
            Stmt::Assign(Expr::Var(it), _) | Stmt::Overwrite(Expr::Var(it), _) => Some(*it),
            _ => None,
        });
        let before = Vec::from_iter(assigned.map(|it| (it, self.implied.get(&it).cloned())));
        deep(|| self.block(block))?;
        for (variable, before) in before {
            if let (Some(before), Some(after)) = (before, self.implied.get_mut(&variable)) {
                after.retain(|fact| before.contains(fact));
            }
        }
        Ok(())
    }

    fn access(&self, access: &Access) -> Verdict {
        let array = &self.program[access.array];
        let masked = access.mask.as_ref().map(|mask| self.facts(mask)).unwrap_or_default();
        for (number, subscript) in access.subscripts.iter().enumerate() {
            let holds = |wanted: &dyn Fn(&Fact) -> bool| {
                masked.iter().chain(&self.known).any(|fact| match fact {
                    Fact::Somewhere(fact) => !subscript.varies && wanted(fact),
                    fact => wanted(fact),
                })
            };
            let (axis, has) = ((access.array, number), |fact: Fact| holds(&|known| *known == fact));
            let is_proven = match &subscript.proof {
                Proof::Unknown | Proof::Clamped => subscript.index.is_some(),
                Proof::Slot => matches!(array.memory, crate::Memory::Table(..)) && number == 1,
                Proof::Inferred(guards) => {
                    guards.iter().all(|&(condition, value)| has(Fact::Is(condition, value)))
                        && (!subscript.varies || has(Fact::Active))
                        && (array.memory.argument().is_none() || self.required.contains(&axis))
                }
                Proof::Tested => holds(&|fact| {
                    matches!(fact, Fact::Holds(tested, index)
                        if *tested == axis && subscript.index.as_ref().is_none_or(|own| own == index))
                }),
                Proof::NotEmpty => has(Fact::NotEmpty(axis)),
                Proof::Window(offset) => {
                    has(Fact::Within(axis, *offset)) && (!subscript.varies || has(Fact::Active))
                }
            };
            if !is_proven || subscript.like.is_some_and(|like| !has(Fact::SameStride(axis, like))) {
                return Err(format!(
                    "`{}` may be out of bounds along {}",
                    array.name, array.axes[number]
                ));
            }
        }
        Ok(())
    }

    /// What follows where a condition or a mask is true, or what is known of a range.
    fn facts(&self, expr: &Expr) -> Vec<Fact> {
        use Intrinsic::{
            All, Any, Extent, Holds, Inside, IsEmpty, Meet, Moved, Splat, Stride, VectorStarts,
            Within,
        };
        let is = |variable: &VarId, value| Fact::Is(self.function[*variable].original, value);
        let all = || expr.operands().flat_map(|operand| self.facts(operand)).collect();
        match expr {
            _ if ![Type::BOOL, Type::MASK, Type::Range]
                .contains(&expr.ty(&self.function.variables)) =>
            {
                Vec::new()
            }
            Expr::Var(it) | Expr::Element(it, _) => {
                self.implied.get(it).into_iter().flatten().cloned().chain([is(it, true)]).collect()
            }
            Expr::Unary(UnaryOp::Not, operand) => match &**operand {
                Expr::Var(it) | Expr::Element(it, _) => vec![is(it, false)],
                Expr::Call(IsEmpty, range)
                    if let [Expr::Call(Extent(array, axis), _)] = range[..] =>
                {
                    vec![Fact::NotEmpty((array, axis))]
                }
                _ => Vec::new(),
            },
            Expr::Binary(BinaryOp::And, _) | Expr::Call(All | Splat | Meet | VectorStarts, _) => {
                all()
            }
            Expr::Binary(BinaryOp::Eq, both) => match **both {
                [Expr::Call(Stride(a, own), _), Expr::Call(Stride(b, other), _)] => {
                    vec![Fact::SameStride((a, own), (b, other))]
                }
                _ => Vec::new(),
            },
            Expr::Binary(BinaryOp::Or, both) => {
                let [a, b] = both.each_ref().map(|side| self.facts(side));
                a.into_iter().filter(|fact| b.contains(fact)).collect()
            }
            // Where the condition holds, what it says about an axis stands in for a test.
            Expr::Select(all) => {
                let [mut first, second] = [&all[1], &all[2]].map(|side| self.facts(side));
                first.extend(self.facts(&all[0]));
                let is_within = |axis: &Axis| {
                    first.iter().any(|it| matches!(it, Fact::Within(own, _) | Fact::Holds(own, _) if own == axis))
                };
                let is_shared = |fact: &Fact| {
                    first.contains(fact) || matches!(fact, Fact::Holds(axis, _) if is_within(axis))
                };
                second.into_iter().filter(is_shared).collect()
            }
            Expr::Call(Any, mask) => {
                self.facts(&mask[0]).into_iter().map(|fact| Fact::Somewhere(fact.into())).collect()
            }
            Expr::Call(Within, _) => vec![Fact::Active],
            Expr::Call(Extent(array, axis), _) => vec![Fact::Within((*array, *axis), 0)],
            Expr::Call(Moved, operands) => match operands[..] {
                [Expr::Call(Extent(array, axis), _), Expr::Index(a), Expr::Index(b)] if a == b => {
                    vec![Fact::Within((array, axis), -a)]
                }
                _ => Vec::new(),
            },
            Expr::Call(Holds | Inside, operands) => match operands[0] {
                Expr::Call(Extent(array, axis), _) => {
                    vec![Fact::Holds((array, axis), operands[1].clone())]
                }
                ref range => self.facts(range),
            },
            _ => Vec::new(),
        }
    }
}
