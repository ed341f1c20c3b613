//! The store of types: a union-find table in which every type is a box that unification fills.
//!
//! A term has at most two operands; longer sequences are rows. A [`Theory`] supplies the
//! constructors, so that ITIR's types and those of another frontend share this one unifier.
//!
//! # Levels
//!
//! A variable's level starts as its date of birth, and falls to the level of any variable whose
//! value comes to hold it. A term's level is at least that of each variable in it, and 0 if it is
//! known to hold none. So the variables that are local to a stretch of inference are those whose
//! level is no earlier than its start, and every traversal can skip the older terms.

mod unify;

use std::fmt::Debug;
use std::marker::PhantomData;

use ena::unify::{InPlace, InPlaceUnificationTable, NoError, UnifyKey, UnifyValue};
use itir::limits::deep;
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use unify::{Fault, Mismatch, Outcome};

/// The constructors of a type language, and its equations beyond the syntactic ones.
pub(crate) trait Theory: Copy + Debug + PartialEq {
    /// A constructor.
    type Con: Copy + Debug + Eq;
    /// Where a term came from.
    type Origin: Copy + Debug + Default;
    /// What the theory keeps beside the terms.
    type Context: Debug;

    /// Whether `con` builds members of `class`, and if so the class of its first operand.
    fn admits(_class: Class, _con: Self::Con) -> Option<Class> {
        Some(Class::ANY)
    }

    /// Unifies two distinct terms if the theory has a rule of its own for them.
    fn unify(_table: &mut Table<Self>, _a: Node<Self>, _b: Node<Self>) -> Option<Outcome> {
        None
    }
}

/// A type: a key into a [`Table`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Ty(u32);

impl Ty {
    /// The empty row. It also stands in for the operands that a constructor does not have.
    pub(crate) const EMPTY: Ty = Ty(0);

    /// Its place in its table.
    pub(crate) fn number(self) -> u32 {
        self.0
    }
}

/// The types that a variable may stand for, as one bit for each family of constructors.
///
/// The top bits are marks instead. A mark is a cleared bit, so that it spreads through `meet`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Class(pub(crate) u32);

impl Class {
    pub(crate) const ANY: Class = Class(!0);
    const MARKS: u32 = 0b111 << 29;

    pub(crate) const fn of(families: u32) -> Class {
        Class(families | Class::MARKS)
    }

    pub(crate) const fn meet(self, other: Class) -> Class {
        Class(self.0 & other.0)
    }

    pub(crate) const fn families(self) -> u32 {
        self.0 & !Class::MARKS
    }

    pub(crate) const fn is_free(self) -> bool {
        self.families() == Class::ANY.families()
    }
}

/// What a term is at its top.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Head<C> {
    /// A variable that is still open.
    Var(Class),
    /// A constructor of the theory.
    Con(C),
    /// The row without members.
    Empty,
    /// `[first, rest]`: a row.
    Cons,
    /// `[pattern, row]`: the row that has `pattern` around each member of `row`, in the place of
    /// the pattern's first operand. This is what makes variadic functions ordinary values.
    Each,
}

#[derive(Clone, Copy, Debug)]
struct Term<T: Theory> {
    head: Head<T::Con>,
    args: [Ty; 2],
    level: u32,
    origin: T::Origin,
}

/// What a box holds at the moment.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Node<T: Theory> {
    /// The same for all boxes that were unified with one variable.
    pub(crate) ty: Ty,
    pub(crate) head: Head<T::Con>,
    pub(crate) args: [Ty; 2],
    pub(crate) level: u32,
    pub(crate) origin: T::Origin,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Key<T>(u32, PhantomData<T>);

impl<T: Theory> UnifyKey for Key<T> {
    type Value = Term<T>;

    fn index(&self) -> u32 {
        self.0
    }

    fn from_index(index: u32) -> Self {
        Key(index, PhantomData)
    }

    fn tag() -> &'static str {
        "Ty"
    }

    /// [`Ty::EMPTY`] stays its own representative.
    fn order_roots(a: Self, _: &Term<T>, b: Self, _: &Term<T>) -> Option<(Self, Self)> {
        (a.0.min(b.0) == Ty::EMPTY.0).then_some(if a.0 < b.0 { (a, b) } else { (b, a) })
    }
}

impl<T> From<Ty> for Key<T> {
    fn from(ty: Ty) -> Self {
        Key(ty.0, PhantomData)
    }
}

/// The structure is unified before boxes are merged, so merging just keeps the newer content.
impl<T: Theory> UnifyValue for Term<T> {
    type Error = NoError;

    fn unify_values(_: &Self, new: &Self) -> Result<Self, NoError> {
        Ok(*new)
    }
}

/// A state of a [`Table`] to return to.
pub(crate) struct Snapshot<T: Theory> {
    boxes: ena::unify::Snapshot<InPlace<Key<T>>>,
    stuck: usize,
}

/// Replacements that were made, so that a shared term is rewritten once and stays shared.
pub(crate) type Substitution = FxHashMap<Ty, Ty>;

/// What a new term counts as, in steps.
const STEPS_PER_TERM: u64 = 16;

#[derive(Debug)]
pub(crate) struct Table<T: Theory> {
    boxes: InPlaceUnificationTable<Key<T>>,
    pub(crate) theory: T::Context,
    /// The origin that new terms get.
    pub(crate) origin: T::Origin,
    /// Equations that cannot be decided until more is known. They are the caller's to retry.
    pub(crate) stuck: Vec<[Ty; 2]>,
    /// The pairs that the current unification has met, once it has run for long.
    met: FxHashSet<[Ty; 2]>,
    /// When the current unification began, in `steps`.
    began: u64,
    steps: u64,
    budget: u64,
    bindings: u64,
}

impl<T: Theory> Table<T> {
    /// A table that is exhausted after as much work as making `terms` terms takes.
    pub(crate) fn new(theory: T::Context, terms: usize) -> Self {
        let mut boxes = InPlaceUnificationTable::new();
        let origin = T::Origin::default();
        boxes.new_key(Term { head: Head::Empty, args: [Ty::EMPTY; 2], level: 0, origin });
        let budget = (terms as u64).saturating_mul(STEPS_PER_TERM);
        let (stuck, met) = Default::default();
        Table { boxes, theory, origin, stuck, met, began: 0, steps: 0, budget, bindings: 0 }
    }

    pub(crate) fn reserve(&mut self, terms: usize) {
        self.boxes.reserve(terms);
    }

    /// Every box so far, from the oldest.
    pub(crate) fn all(&self) -> impl Iterator<Item = Ty> + use<T> {
        (0..self.boxes.len() as u32).map(Ty)
    }

    /// The level of the next variable.
    pub(crate) fn now(&self) -> u32 {
        self.boxes.len() as u32 + 1
    }

    /// Counts a step of work, and tells whether to go on. Types can grow exponentially, so every
    /// loop over them asks.
    pub(crate) fn step(&mut self) -> bool {
        self.steps += 1;
        !self.is_exhausted()
    }

    /// Counts as much work as making a term takes.
    pub(crate) fn spend(&mut self) {
        self.steps += STEPS_PER_TERM;
    }

    /// Adds the work of making this many terms to what is allowed.
    pub(crate) fn allow(&mut self, terms: usize) {
        self.budget += 2 * STEPS_PER_TERM * terms as u64;
    }

    /// How often boxes have been merged. While it stays the same, nothing new is known.
    pub(crate) fn bindings(&self) -> u64 {
        self.bindings
    }

    pub(crate) fn is_exhausted(&self) -> bool {
        self.steps > self.budget
    }

    /// Allows as much work again as was allowed at first.
    pub(crate) fn refuel(&mut self) {
        (self.steps, self.began) = (0, 0);
    }

    /// Runs `make`, and gives the terms that it makes this `origin`.
    pub(crate) fn with_origin<R>(
        &mut self,
        origin: T::Origin,
        make: impl FnOnce(&mut Self) -> R,
    ) -> R {
        let outer = std::mem::replace(&mut self.origin, origin);
        let made = make(self);
        self.origin = outer;
        made
    }

    pub(crate) fn variable(&mut self, class: Class) -> Ty {
        self.push(Head::Var(class), [Ty::EMPTY; 2], self.now())
    }

    pub(crate) fn fresh(&mut self) -> Ty {
        self.variable(Class::ANY)
    }

    pub(crate) fn constant(&mut self, con: T::Con) -> Ty {
        self.push(Head::Con(con), [Ty::EMPTY; 2], 0)
    }

    pub(crate) fn unary(&mut self, con: T::Con, operand: Ty) -> Ty {
        self.binary(con, operand, Ty::EMPTY)
    }

    pub(crate) fn binary(&mut self, con: T::Con, first: Ty, second: Ty) -> Ty {
        self.term(Head::Con(con), [first, second])
    }

    /// The row of `members`, then those of `rest`.
    pub(crate) fn row(&mut self, members: &[Ty], rest: Ty) -> Ty {
        members.iter().rev().fold(rest, |rest, &first| self.term(Head::Cons, [first, rest]))
    }

    /// The row of `con(member, shared)` for each member of `row`.
    pub(crate) fn each(&mut self, con: T::Con, row: Ty, shared: Ty) -> Ty {
        let pattern = self.binary(con, Ty::EMPTY, shared);
        self.term(Head::Each, [pattern, row])
    }

    /// The pattern of an [`Each`](Head::Each) around `member`.
    pub(crate) fn fill(&mut self, pattern: Ty, member: Ty) -> Ty {
        let pattern = self.get(pattern);
        self.term(pattern.head, [member, pattern.args[1]])
    }

    pub(crate) fn term(&mut self, head: Head<T::Con>, args: [Ty; 2]) -> Ty {
        let level = self.get(args[0]).level.max(self.get(args[1]).level);
        self.push(head, args, level)
    }

    fn push(&mut self, head: Head<T::Con>, args: [Ty; 2], level: u32) -> Ty {
        self.spend();
        Ty(self.boxes.new_key(Term { head, args, level, origin: self.origin }).0)
    }

    #[inline]
    pub(crate) fn get(&mut self, ty: Ty) -> Node<T> {
        let (root, Term { head, args, level, origin }) = self.boxes.inlined_probe_key_value(ty);
        Node { ty: Ty(root.0), head, args, level, origin }
    }

    fn set(&mut self, Node { ty, head, args, level, origin }: Node<T>) {
        self.boxes.union_value(ty, Term { head, args, level, origin });
    }

    /// Makes `old` the same box as `new`, which must be equal to it and hold no later variable.
    pub(crate) fn forward(&mut self, old: Ty, new: Ty) {
        self.bindings += 1;
        self.boxes.union(old, new);
    }

    /// `row` with any [`Each`](Head::Each) at its top worked out as far as its first member.
    #[inline]
    pub(crate) fn unfold(&mut self, row: Ty) -> Node<T> {
        let node = self.get(row);
        if node.head == Head::Each { deep(|| self.unfold_each(node)) } else { node }
    }

    fn unfold_each(&mut self, node: Node<T>) -> Node<T> {
        let (pattern, inner) = (node.args[0], self.unfold(node.args[1]));
        let unfolded = match inner.head {
            Head::Empty => Ty::EMPTY,
            Head::Cons => {
                let first = self.fill(pattern, inner.args[0]);
                let rest = self.term(Head::Each, [pattern, inner.args[1]]);
                self.term(Head::Cons, [first, rest])
            }
            _ => return node,
        };
        self.forward(node.ty, unfolded);
        self.get(unfolded)
    }

    /// The known members of `row`, and its rest if that is still open.
    pub(crate) fn members(&mut self, mut row: Ty) -> (Vec<Ty>, Option<Ty>) {
        let mut members = Vec::new();
        loop {
            self.steps += 1;
            let node = self.unfold(row);
            match node.head {
                Head::Cons => members.push(node.args[0]),
                Head::Empty => return (members, None),
                _ => return (members, Some(node.ty)),
            }
            row = node.args[1];
        }
    }

    /// Rewrites the parts of `ty` that may hold variables of level `start` or later. Where `rule`
    /// gives nothing, a term is rebuilt from its rewritten operands, and keeps its origin.
    pub(crate) fn rewrite(
        &mut self,
        ty: Ty,
        start: u32,
        done: &mut Substitution,
        rule: &mut impl FnMut(&mut Self, Node<T>) -> Option<Ty>,
    ) -> Ty {
        let node = self.get(ty);
        if node.level < start || !self.step() {
            return node.ty;
        }
        if let Some(&new) = done.get(&node.ty) {
            return new;
        }
        let origin = std::mem::replace(&mut self.origin, node.origin);
        let new = rule(self, node).unwrap_or_else(|| {
            let old = node.args.map(|arg| self.get(arg).ty);
            let args = deep(|| old.map(|arg| self.rewrite(arg, start, done, rule)));
            if args == old { node.ty } else { self.term(node.head, args) }
        });
        self.origin = origin;
        done.insert(node.ty, new);
        new
    }

    /// `ty` with fresh variables for those of level `start` or later. `note` gets each of them with
    /// its replacement.
    pub(crate) fn copy(
        &mut self,
        ty: Ty,
        start: u32,
        done: &mut Substitution,
        mut note: impl FnMut(Ty, Ty),
    ) -> Ty {
        self.rewrite(ty, start, done, &mut |table, node| {
            let Head::Var(class) = node.head else { return None };
            let fresh = table.variable(class);
            note(node.ty, fresh);
            Some(fresh)
        })
    }

    /// The variables in `roots` of level `start` or later, in the order of their appearance.
    pub(crate) fn variables(&mut self, roots: &[Ty], start: u32) -> Vec<Node<T>> {
        let mut stack: Vec<Ty> = roots.iter().rev().copied().collect();
        let (mut seen, mut found) = (FxHashSet::default(), Vec::new());
        while let Some(ty) = stack.pop() {
            self.steps += 1;
            let node = self.get(ty);
            if node.level >= start && seen.insert(node.ty) {
                match node.head {
                    Head::Var(_) => found.push(node),
                    _ => stack.extend([node.args[1], node.args[0]]),
                }
            }
        }
        found
    }

    /// Makes `variable` older than `start`, so that nothing from then on generalises it.
    pub(crate) fn pin(&mut self, variable: Node<T>, start: u32) {
        self.set(Node { level: variable.level.min(start - 1), ..variable });
    }

    pub(crate) fn snapshot(&mut self) -> Snapshot<T> {
        Snapshot { boxes: self.boxes.snapshot(), stuck: self.stuck.len() }
    }

    pub(crate) fn commit(&mut self, snapshot: Snapshot<T>) {
        self.boxes.commit(snapshot.boxes);
    }

    pub(crate) fn roll_back(&mut self, snapshot: Snapshot<T>) {
        self.boxes.rollback_to(snapshot.boxes);
        self.stuck.truncate(snapshot.stuck);
    }
}
