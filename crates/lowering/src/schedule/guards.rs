//! Places each value under the innermost branch that all its uses share, and finds the loads that
//! extent inference has proven to be in bounds.
//!
//! Any value may be computed where it is not selected: no operation traps, and a load without a
//! proof gets a bounds check. So a branch only saves work, unless a proof rests on its condition. In
//! `concat_where(K > 0, a(K - 1), 0)` the load is in bounds only where `K > 0`. It records that
//! condition, the branch stays whatever it costs, and LIR's verifier holds the two together.

use indexmap::IndexSet;
use itir::limits::deep;
use itir_lir::Machine;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::graph::DimSet;
use crate::loops::{Guard, Instruction, Nest, Op, ValueId};
use crate::temporaries::Inferred;
use crate::temporaries::cost::{binary_cycles, unary_cycles};

/// Deeper selections evaluate both branches, since C++ compilers limit nesting.
const DEEPEST: usize = 40;

/// Fills in a nest's instructions. Returns for each value the loops along which a load there is
/// inside its array.
pub(super) fn place(nest: &mut Nest, inferred: Inferred, machine: &Machine) -> Vec<DimSet> {
    let mut placer = Placer::new(nest, inferred);
    let roots = roots(nest);
    for &root in &roots {
        placer.uses[root.index()].push((ROOT, inferred.inside));
    }
    (0..nest.values.len()).rev().for_each(|index| placer.settle(ValueId::new(index)));
    let branches = placer.branches(machine);

    let mut emitter = Emitter {
        depths: vec![Vec::new(); nest.innermost() + 1],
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
    let Emitter { mut depths, escaping, .. } = emitter;
    let guards = Vec::from_iter((0..nest.values.len()).map(|index| placer.guards(index)));
    let proven = placer.proven;
    nest.values.iter_mut().zip(guards).for_each(|(value, guards)| value.guards = guards);
    depths[nest.innermost()] = body;
    nest.depths = depths;
    escaping.into_iter().for_each(|value| nest.values[value.index()].escapes = true);
    proven
}

fn roots(nest: &Nest) -> Vec<ValueId> {
    let faults = nest.faults.iter().flat_map(|(site, details)| details.iter().chain([site]));
    let values = nest.stores.iter().map(|(_, value)| value).chain(&nest.carries);
    let values = values.chain(&nest.versions).chain(faults);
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
    /// Where each value is used, with the loops along which a load there would be in bounds.
    uses: Vec<SmallVec<[(ScopeId, DimSet); 2]>>,
    /// The `while`s whose state each value depends on from inside.
    loops: Vec<SmallVec<[usize; 2]>>,
    /// The members of each `while`'s result.
    finals: Vec<Vec<ValueId>>,
    homes: Vec<ScopeId>,
    proven: Vec<DimSet>,
}

impl<'a> Placer<'a> {
    fn new(nest: &'a Nest, inferred: Inferred) -> Self {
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
        let (uses, homes, proven) =
            (vec![SmallVec::new(); count], vec![ROOT; count], vec![DimSet::EMPTY; count]);
        Placer { nest, dense: inferred.dense, scopes, uses, loops, finals, homes, proven }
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
        if self.nest[value].depth < self.nest.innermost() {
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
        let inferred = self.proven_at(home, uses);
        for value in group {
            (self.homes[value.index()], self.proven[value.index()]) = (home, inferred);
        }

        match *op {
            Op::Select(guard, condition, a, b) if guard != Guard::Neither => {
                self.uses[condition.index()].push((home, inferred));
                for (branch, holds) in [(a, true), (b, false)] {
                    let scope = self.branch(value, holds);
                    let covered = scope != home
                        && matches!(guard, Guard::Region(dims) if (dims - self.dense).is_empty());
                    self.uses[branch.index()]
                        .push((scope, if covered { inferred } else { DimSet::EMPTY }));
                }
            }
            Op::Uncertain(operand) => self.uses[operand.index()].push((home, DimSet::EMPTY)),
            Op::Update(ref element, value, _) => {
                for operand in op.operands() {
                    let is_certain =
                        [Some(value), element.condition, element.version].contains(&Some(operand));
                    self.uses[operand.index()]
                        .push((home, if is_certain { inferred } else { DimSet::EMPTY }));
                }
            }
            Op::Final(instance, _) => {
                let (body, scope) =
                    (&self.nest.whiles[instance], self.child(home, Kind::While(instance)));
                body.readers
                    .iter()
                    .for_each(|it| self.uses[it.index()].push((home, DimSet::EMPTY)));
                body.init.iter().for_each(|init| self.uses[init.index()].push((home, inferred)));
                body.next
                    .iter()
                    .chain([&body.condition])
                    .for_each(|a| self.uses[a.index()].push((scope, DimSet::EMPTY)));
            }
            _ => op
                .operands()
                .into_iter()
                .for_each(|operand| self.uses[operand.index()].push((home, inferred))),
        }
    }

    /// The loops along which a load at `home` is in bounds: those of a use there, or those that
    /// uses on both sides of a branch share.
    fn proven_at(&self, home: ScopeId, mut uses: Vec<(ScopeId, DimSet)>) -> DimSet {
        uses.retain(|(_, inferred)| !inferred.is_empty());
        uses.sort_unstable_by_key(|&(scope, _)| scope);
        let mut inferred = DimSet::EMPTY;
        // Children have greater ids than their parents.
        while let Some((scope, inside)) = uses.pop() {
            let Scope { parent, depth, kind } = self.scopes[scope];
            if scope == home {
                inferred |= inside;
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
        inferred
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
        let inner = self.nest[select].depth == self.nest.innermost();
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

    fn is_proven_load(&self, index: usize) -> bool {
        matches!(self.nest.values[index].op, Op::Load(_)) && !self.proven[index].is_empty()
    }

    /// The conditions that a load's proof rests on: those of all branches around it.
    fn guards(&self, index: usize) -> Vec<(ValueId, bool)> {
        let scopes = self.ancestors(self.homes[index]).filter(|_| self.is_proven_load(index));
        let condition = |scope| match self.scopes[scope] {
            Scope { kind: Kind::Branch { condition, holds, .. }, .. } => Some((condition, holds)),
            _ => None,
        };
        scopes.filter_map(condition).collect()
    }

    /// Which scopes become branches: those that a proof needs, and those that save enough work.
    fn branches(&self, machine: &Machine) -> Vec<bool> {
        let mut cycles = vec![0_u32; self.scopes.len()];
        let mut is_needed = vec![false; self.scopes.len()];
        for (index, value) in self.nest.values.iter().enumerate() {
            let own = match value.op {
                Op::Final(..) => machine.worth_skipping,
                // It may save a trip to memory.
                Op::Load(_) => machine.cycles.traffic / 3,
                Op::Unary(op, _) => unary_cycles(&machine.cycles, op),
                Op::Binary(op, ..) => binary_cycles(&machine.cycles, op),
                _ => machine.cycles.operation,
            };
            let home = self.homes[index];
            cycles[home] = cycles[home].saturating_add(own);
            is_needed[home] |= self.is_proven_load(index);
        }
        for scope in (1..self.scopes.len()).rev() {
            let parent = self.scopes[scope].parent;
            cycles[parent] = cycles[parent].saturating_add(cycles[scope]);
            is_needed[parent] |= is_needed[scope];
        }
        let least = |scope: &Scope| match scope.kind {
            Kind::Branch { guard: Guard::Region(_), .. } => machine.worth_predicting,
            Kind::Branch { condition, .. }
                if self.nest[condition].depth < self.nest.innermost() =>
            {
                machine.worth_predicting
            }
            _ => machine.worth_skipping,
        };
        let scopes = self.scopes.iter().enumerate();
        scopes.map(|(id, scope)| is_needed[id] || cycles[id] >= least(scope)).collect()
    }
}

/// The values that an operation needs, those of a `while` included.
fn needs(nest: &Nest, op: &Op) -> SmallVec<[ValueId; 3]> {
    match *op {
        Op::Final(instance, _) => {
            let body = &nest.whiles[instance];
            let before = body.init.iter().chain(&body.readers);
            before.chain([&body.condition]).chain(&body.next).copied().collect()
        }
        _ => op.operands(),
    }
}

/// Orders the values so that each branch is one block where it can be.
struct Emitter<'a> {
    placer: &'a Placer<'a>,
    branches: Vec<bool>,
    depths: Vec<Vec<Instruction>>,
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
                body.init.iter().chain(&body.readers).for_each(|&before| self.emit(before, out));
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
        let (block, out) = match nest[value].depth {
            depth if depth < nest.innermost() => (0, &mut self.depths[depth]),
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
