//! Places each value under the innermost guard that all its uses share, and finds the loads that
//! the checks before the call have covered.
//!
//! Any value may be computed where it is not selected: no operation traps, and a load that is
//! not covered tests its index. So a branch is only ever a way to save work.

use indexmap::IndexSet;
use itir::limits::deep;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::graph::DimSet;
use crate::loops::{Guard, Instruction, Nest, Op, ValueId};
use crate::temporaries::Trust;
use crate::temporaries::cost::{binary_cycles, unary_cycles};

/// Deeper selections evaluate both branches, since C++ compilers limit nesting.
const DEEPEST: usize = 40;
/// A per-point branch that costs less than this is not worth a test that may be mispredicted.
const WORTH_SKIPPING: u32 = 56;
/// The same for a test whose outcome seldom changes along the innermost loop.
const WORTH_PREDICTING: u32 = 8;

/// Fills in a nest's instructions. Returns for each value the loops along which a load there is
/// inside its array.
pub(super) fn place(nest: &mut Nest, trust: Trust) -> Vec<DimSet> {
    let mut placer = Placer::new(nest, trust);
    let roots = roots(nest);
    for &root in &roots {
        placer.uses[root.index()].push((ROOT, trust.inside));
    }
    (0..nest.values.len()).rev().for_each(|index| placer.settle(ValueId::new(index)));
    let branches = placer.branches();

    let mut emitter = Emitter {
        levels: vec![Vec::new(); nest.innermost() + 1],
        blocks: vec![None; nest.values.len()],
        open: vec![0],
        opened: 1,
        escaping: Vec::new(),
        repeated: FxHashSet::default(),
        branches,
        placer: &placer,
    };
    let mut body = Vec::new();
    roots.iter().for_each(|&root| emitter.emit(root, &mut body));
    let Emitter { mut levels, escaping, .. } = emitter;
    let trusted = placer.trusted;
    levels[nest.innermost()] = body;
    nest.levels = levels;
    escaping.into_iter().for_each(|value| nest.values[value.index()].escapes = true);
    trusted
}

fn roots(nest: &Nest) -> Vec<ValueId> {
    let faults = nest.faults.iter().flat_map(|(site, details)| details.iter().chain([site]));
    let values = nest.stores.iter().map(|(_, value)| value).chain(&nest.carries).chain(faults);
    let places = nest.stores.iter().flat_map(|(element, _)| element.operands());
    values.copied().chain(places).collect()
}

type ScopeId = usize;
const ROOT: ScopeId = 0;

/// A set of lanes and steps inside its parent's.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Scope {
    parent: ScopeId,
    depth: usize,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Root,
    Branch { guard: Guard, condition: ValueId, holds: bool },
    While(usize),
}

struct Placer<'a> {
    nest: &'a Nest,
    dense: DimSet,
    scopes: IndexSet<Scope>,
    /// Where each value is used, with the trust that each use has.
    uses: Vec<SmallVec<[(ScopeId, DimSet); 2]>>,
    /// The `while`s whose state each value depends on from inside.
    loops: Vec<SmallVec<[usize; 2]>>,
    /// The members of each `while`'s result.
    finals: Vec<Vec<ValueId>>,
    homes: Vec<ScopeId>,
    trusted: Vec<DimSet>,
}

impl<'a> Placer<'a> {
    fn new(nest: &'a Nest, trust: Trust) -> Self {
        let count = nest.values.len();
        let mut loops: Vec<SmallVec<[usize; 2]>> = Vec::with_capacity(count);
        let mut finals = vec![Vec::new(); nest.whiles.len()];
        for (index, value) in nest.values.iter().enumerate() {
            let mut open: SmallVec<[usize; 2]> =
                needs(nest, &value.op).iter().flat_map(|a| loops[a.index()].clone()).collect();
            match value.op {
                Op::State(instance, _) => open.push(instance),
                Op::Final(instance, _) => {
                    open.retain(|open| *open != instance);
                    finals[instance].push(ValueId::new(index));
                }
                _ => {}
            }
            open.sort_unstable();
            open.dedup();
            loops.push(open);
        }
        let scopes = [Scope { parent: ROOT, depth: 0, kind: Kind::Root }].into_iter().collect();
        let (uses, homes, trusted) =
            (vec![SmallVec::new(); count], vec![ROOT; count], vec![DimSet::EMPTY; count]);
        Placer { nest, dense: trust.dense, scopes, uses, loops, finals, homes, trusted }
    }

    /// Finds the scope of a value whose users are settled, and notes its own uses.
    fn settle(&mut self, value: ValueId) {
        let op = &self.nest[value].op;
        let mut group = vec![value];
        if let Op::Final(instance, _) = *op {
            // The first member comes after the loop's values and before all users of any member.
            if self.finals[instance][0] != value {
                return;
            }
            group.clone_from(&self.finals[instance]);
        }
        let uses: Vec<(ScopeId, DimSet)> =
            group.iter().flat_map(|value| std::mem::take(&mut self.uses[value.index()])).collect();
        let Some(mut home) = uses.iter().map(|&(scope, _)| scope).reduce(|a, b| self.common(a, b))
        else {
            return;
        };
        if self.nest[value].level < self.nest.innermost() {
            home = ROOT;
        }
        // What does not depend on a loop's state is computed before the loop.
        for scope in self.ancestors(home).collect::<Vec<_>>() {
            match self.scopes[scope].kind {
                Kind::While(instance) if self.loops[value.index()].contains(&instance) => break,
                Kind::While(_) => home = self.scopes[scope].parent,
                _ => {}
            }
        }
        let trust = self.trust_at(home, uses);
        for value in group {
            (self.homes[value.index()], self.trusted[value.index()]) = (home, trust);
        }

        match *op {
            Op::Select(guard, condition, a, b) if guard != Guard::Neither => {
                self.uses[condition.index()].push((home, trust));
                for (branch, holds) in [(a, true), (b, false)] {
                    let scope = self.branch(value, holds);
                    let covered = scope != home
                        && matches!(guard, Guard::Region(dims) if (dims - self.dense).is_empty());
                    self.uses[branch.index()]
                        .push((scope, if covered { trust } else { DimSet::EMPTY }));
                }
            }
            Op::Uncertain(operand) => self.uses[operand.index()].push((home, DimSet::EMPTY)),
            Op::Final(instance, _) => {
                let (body, scope) =
                    (&self.nest.whiles[instance], self.child(home, Kind::While(instance)));
                body.init.iter().for_each(|init| self.uses[init.index()].push((home, trust)));
                body.next
                    .iter()
                    .chain([&body.condition])
                    .for_each(|a| self.uses[a.index()].push((scope, DimSet::EMPTY)));
            }
            _ => op
                .operands()
                .into_iter()
                .for_each(|operand| self.uses[operand.index()].push((home, trust))),
        }
    }

    /// The trust of a value at `home`: that of a use there, or of uses on both sides of a branch.
    fn trust_at(&self, home: ScopeId, mut uses: Vec<(ScopeId, DimSet)>) -> DimSet {
        uses.retain(|(_, trust)| !trust.is_empty());
        uses.sort_unstable_by_key(|&(scope, _)| scope);
        let mut trust = DimSet::EMPTY;
        // Children have greater ids than their parents.
        while let Some((scope, inside)) = uses.pop() {
            let Scope { parent, depth, kind } = self.scopes[scope];
            if scope == home {
                trust |= inside;
            } else if let Kind::Branch { guard, condition, holds } = kind {
                let other =
                    Scope { parent, depth, kind: Kind::Branch { guard, condition, holds: !holds } };
                let other = self.scopes.get_index_of(&other);
                if let Some(&(_, there)) = uses.iter().rfind(|&&(scope, _)| Some(scope) == other) {
                    uses.insert(
                        uses.partition_point(|&(scope, _)| scope <= parent),
                        (parent, inside & there),
                    );
                }
            }
        }
        trust
    }

    /// The scope of one branch of a settled selection.
    fn branch(&mut self, select: ValueId, holds: bool) -> ScopeId {
        let home = self.homes[select.index()];
        match self.branch_kind(select, holds) {
            Some(kind) => self.child(home, kind),
            None => home,
        }
    }

    fn branch_kind(&self, select: ValueId, holds: bool) -> Option<Kind> {
        let Op::Select(guard, condition, ..) = self.nest[select].op else { return None };
        let inner = self.nest[select].level == self.nest.innermost();
        (guard != Guard::Neither
            && inner
            && self.scopes[self.homes[select.index()]].depth < DEEPEST)
            .then_some(Kind::Branch { guard, condition, holds })
    }

    fn child(&mut self, parent: ScopeId, kind: Kind) -> ScopeId {
        self.scopes.insert_full(Scope { parent, depth: self.scopes[parent].depth + 1, kind }).0
    }

    fn existing_child(&self, parent: ScopeId, kind: Kind) -> Option<ScopeId> {
        self.scopes.get_index_of(&Scope { parent, depth: self.scopes[parent].depth + 1, kind })
    }

    /// A scope, its parent, and so on, without the root.
    fn ancestors(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |&scope| Some(self.scopes[scope].parent))
            .take_while(|&scope| scope != ROOT)
    }

    fn common(&self, mut a: ScopeId, mut b: ScopeId) -> ScopeId {
        while a != b {
            (a, b) = (self.scopes[a.max(b)].parent, a.min(b));
        }
        a
    }

    /// Which scopes become branches. One that holds a covered load must.
    fn branches(&self) -> Vec<bool> {
        let mut cycles = vec![0_u32; self.scopes.len()];
        for (index, value) in self.nest.values.iter().enumerate() {
            let own = match value.op {
                Op::Load(_) if !self.trusted[index].is_empty() => WORTH_SKIPPING,
                Op::Final(..) => WORTH_SKIPPING,
                // It may save a trip to memory.
                Op::Load(_) => 8,
                Op::Unary(op, _) => unary_cycles(op),
                Op::Binary(op, ..) => binary_cycles(op),
                _ => 1,
            };
            cycles[self.homes[index]] = cycles[self.homes[index]].saturating_add(own);
        }
        for scope in (1..self.scopes.len()).rev() {
            let parent = self.scopes[scope].parent;
            cycles[parent] = cycles[parent].saturating_add(cycles[scope]);
        }
        let worth = |(scope, cycles): (&Scope, u32)| match scope.kind {
            Kind::Branch { guard: Guard::Region(_), .. } => cycles >= WORTH_PREDICTING,
            Kind::Branch { condition, .. }
                if self.nest[condition].level < self.nest.innermost() =>
            {
                cycles >= WORTH_PREDICTING
            }
            _ => cycles >= WORTH_SKIPPING,
        };
        self.scopes.iter().zip(cycles).map(worth).collect()
    }
}

/// The values that an operation needs, those of a `while` included.
fn needs(nest: &Nest, op: &Op) -> SmallVec<[ValueId; 3]> {
    match *op {
        Op::Final(instance, _) => {
            let body = &nest.whiles[instance];
            body.init.iter().chain([&body.condition]).chain(&body.next).copied().collect()
        }
        _ => op.operands(),
    }
}

/// Orders the values so that each branch is one block where it can be.
struct Emitter<'a> {
    placer: &'a Placer<'a>,
    branches: Vec<bool>,
    levels: Vec<Vec<Instruction>>,
    /// The block that computes each value, once it is emitted.
    blocks: Vec<Option<usize>>,
    open: Vec<usize>,
    opened: usize,
    escaping: Vec<ValueId>,
    repeated: FxHashSet<usize>,
}

impl Emitter<'_> {
    fn emit(&mut self, value: ValueId, out: &mut Vec<Instruction>) {
        if self.blocks[value.index()].is_none() {
            deep(|| self.emit_new(value, out));
        }
        if self.blocks[value.index()].is_some_and(|block| self.open.binary_search(&block).is_err())
        {
            self.escaping.push(value);
        }
    }

    fn emit_new(&mut self, value: ValueId, out: &mut Vec<Instruction>) {
        let (placer, nest) = (self.placer, self.placer.nest);
        let home = placer.homes[value.index()];
        match nest[value].op {
            Op::Select(_, condition, a, b) => {
                self.emit(condition, out);
                for (branch, holds) in [(a, true), (b, false)] {
                    let scope = placer
                        .branch_kind(value, holds)
                        .and_then(|kind| placer.existing_child(home, kind));
                    if let Some(scope) = scope.filter(|&scope| self.branches[scope]) {
                        let [body] = self.block(scope, [&[branch]], out);
                        out.extend(
                            (!body.is_empty()).then_some(Instruction::If(condition, holds, body)),
                        );
                    }
                    self.emit(branch, out);
                }
            }
            Op::Final(instance, _) if self.repeated.insert(instance) => {
                let body = &nest.whiles[instance];
                body.init.iter().for_each(|&init| self.emit(init, out));
                let scope = placer
                    .existing_child(home, Kind::While(instance))
                    .expect("the loop is settled");
                let [test, step] = self.block(scope, [&[body.condition], &body.next], out);
                out.push(Instruction::While(instance, test, step));
                placer.finals[instance]
                    .iter()
                    .filter(|&&other| other != value)
                    .for_each(|&other| self.emit(other, out));
            }
            ref op => op.operands().into_iter().for_each(|operand| self.emit(operand, out)),
        }
        let (block, out) = match nest[value].level {
            level if level < nest.innermost() => (0, &mut self.levels[level]),
            _ => (self.open[self.open.len() - 1], out),
        };
        out.push(Instruction::Compute(value));
        self.blocks[value.index()] = Some(block);
    }

    /// The instructions of a scope for each list of values, after emitting to `out` what they
    /// need from outside it.
    fn block<const N: usize>(
        &mut self,
        scope: ScopeId,
        parts: [&[ValueId]; N],
        out: &mut Vec<Instruction>,
    ) -> [Vec<Instruction>; N] {
        let placer = self.placer;
        let mut seen = FxHashSet::default();
        let mut pending: Vec<ValueId> =
            parts.iter().flat_map(|part| part.iter()).rev().copied().collect();
        while let Some(value) = pending.pop() {
            if self.blocks[value.index()].is_some() || !seen.insert(value) {
                continue;
            } else if placer.common(placer.homes[value.index()], scope) == scope {
                pending.extend(needs(placer.nest, &placer.nest[value].op).into_iter().rev());
            } else {
                self.emit(value, out);
            }
        }
        self.open.push(self.opened);
        self.opened += 1;
        let blocks = parts.map(|part| {
            let mut body = Vec::new();
            part.iter().for_each(|&value| self.emit(value, &mut body));
            body
        });
        self.open.pop();
        blocks
    }
}
