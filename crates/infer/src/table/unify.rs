//! Unification, with the occurs check, levels and classes.

use itir::limits::deep;
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

use super::{Class, Head, Node, Table, Theory, Ty};

/// After this many steps a traversal remembers what it has met, so that it takes time linear in
/// the number of boxes and not in the size of the tree that they spell. Most end sooner.
const PATIENCE: u64 = 64;

pub(crate) type Outcome = Result<(), Box<Mismatch>>;

/// Why two types do not unify. It describes the table as the failure left it.
#[derive(Debug)]
pub(crate) struct Mismatch {
    pub(crate) fault: Fault,
    /// The parts that disagree, expected then found.
    pub(crate) parts: [Ty; 2],
    /// The pairs of terms around them, innermost first, each with the operand that leads here.
    pub(crate) path: Vec<([Ty; 2], usize)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    /// Two constructors differ.
    Clash,
    /// One part is a variable, and the other is not in its class.
    Class,
    /// One part is a variable that occurs in the other.
    Occurs,
    /// The table is exhausted.
    TooLarge,
}

impl Fault {
    pub(crate) fn between(self, expected: Ty, found: Ty) -> Outcome {
        Err(Box::new(Mismatch { fault: self, parts: [expected, found], path: Vec::new() }))
    }
}

impl<T: Theory> Table<T> {
    /// Makes two types equal. A failure leaves them partly unified: take a snapshot first.
    pub(crate) fn equate(&mut self, expected: Ty, found: Ty) -> Outcome {
        self.began = self.steps;
        if !self.met.is_empty() {
            self.met = FxHashSet::default();
        }
        self.unify(expected, found)
    }

    /// A part of [`equate`](Self::equate), for a theory's own rules to call.
    pub(crate) fn unify(&mut self, expected: Ty, found: Ty) -> Outcome {
        let (a, b) = (self.unfold(expected), self.unfold(found));
        if a.ty == b.ty {
            return Ok(());
        }
        if !self.step() {
            return Fault::TooLarge.between(a.ty, b.ty);
        }
        if self.steps - self.began > PATIENCE && !self.met.insert([a.ty, b.ty]) {
            return Ok(());
        }
        if let Some(outcome) = T::unify(self, a, b) {
            return outcome;
        }
        match (a.head, b.head) {
            (Head::Var(_), _) | (_, Head::Var(_)) => self.bind(a, b),
            (Head::Each, _) | (_, Head::Each) => deep(|| self.unify_each(a, b)),
            _ if a.head == b.head => self.unify_operands(a, b),
            _ => Fault::Clash.between(a.ty, b.ty),
        }
    }

    fn unify_operands(&mut self, a: Node<T>, b: Node<T>) -> Outcome {
        if a.args == b.args {
            return Ok(());
        }
        deep(|| {
            (0..2).try_for_each(|operand| {
                self.unify(a.args[operand], b.args[operand]).map_err(|mut mismatch| {
                    mismatch.path.push(([a.ty, b.ty], operand));
                    mismatch
                })
            })
        })
    }

    /// Unifies two rows, of which at least one is an `Each` over an open row.
    fn unify_each(&mut self, a: Node<T>, b: Node<T>) -> Outcome {
        let (each, other) = if a.head == Head::Each { (a, b) } else { (b, a) };
        let open = self.open_end(each);
        match other.head {
            Head::Empty => self.unify(open.ty, Ty::EMPTY),
            Head::Cons => {
                let (members, rest) = self.members(other.ty);
                let end = rest.map(|rest| self.get(rest)).map(|rest| self.open_end(rest).ty);
                if end == Some(open.ty) {
                    return Fault::Occurs.between(open.ty, other.ty);
                }
                let members: Vec<Ty> = members.iter().map(|_| self.fresh()).collect();
                let rest = self.fresh();
                let longer = self.row(&members, rest);
                self.unify(open.ty, longer)?;
                self.unify_again(a.ty, b.ty)
            }
            Head::Each => {
                let [x, y] = [a, b].map(|each| self.get(each.args[0]));
                if x.head != y.head {
                    self.unify(a.args[1], Ty::EMPTY)?;
                    return self.unify(b.args[1], Ty::EMPTY);
                }
                self.unify(a.args[1], b.args[1])?;
                if self.unfold(a.ty).head != Head::Each {
                    return self.unify_again(a.ty, b.ty);
                }
                // What the members share matters only if there turn out to be members.
                if !self.are_plainly_equal(x.args[1], y.args[1], &mut { PATIENCE }) {
                    self.stuck.push([a.ty, b.ty]);
                }
                Ok(())
            }
            _ => Fault::Clash.between(a.ty, b.ty),
        }
    }

    /// Unifies a pair that this unification has met already, when less was known of it.
    fn unify_again(&mut self, a: Ty, b: Ty) -> Outcome {
        let (a, b) = (self.unfold(a), self.unfold(b));
        self.met.remove(&[a.ty, b.ty]);
        self.unify(a.ty, b.ty)
    }

    /// Whether two terms are seen to be the same in at most `steps` steps.
    fn are_plainly_equal(&mut self, a: Ty, b: Ty, steps: &mut u64) -> bool {
        let (a, b) = (self.unfold(a), self.unfold(b));
        let may_be = *steps > 0 && a.head == b.head && !matches!(a.head, Head::Var(_));
        *steps = steps.saturating_sub(1);
        a.ty == b.ty
            || may_be && (0..2).all(|i| self.are_plainly_equal(a.args[i], b.args[i], steps))
    }

    /// The variable under the `Each`es at the top of `row`.
    fn open_end(&mut self, mut row: Node<T>) -> Node<T> {
        while row.head == Head::Each {
            row = self.get(row.args[1]);
        }
        row
    }

    /// Unifies two terms of which at least one is a variable.
    pub(crate) fn bind(&mut self, a: Node<T>, b: Node<T>) -> Outcome {
        let (variable, class, value) = match (a.head, b.head) {
            (Head::Var(x), Head::Var(y)) => {
                let class = x.meet(y);
                if class.families() == 0 {
                    return Fault::Class.between(a.ty, b.ty);
                }
                // Errors blame the origin, so it is that of the variable that says more.
                let blamed = if class.families() == y.families() && class != x { b } else { a };
                self.set(Node {
                    head: Head::Var(class),
                    level: a.level.min(b.level),
                    origin: blamed.origin,
                    ..b
                });
                self.forward(a.ty, b.ty);
                return Ok(());
            }
            (Head::Var(class), _) => (a, class, b),
            (_, Head::Var(class)) => (b, class, a),
            _ => unreachable!("one term is a variable"),
        };
        let order = |variable, value| {
            if a.head == Head::Var(class) { (variable, value) } else { (value, variable) }
        };
        let is_cyclic = value.level >= variable.level
            && self.lower(value.ty, variable, &mut (0, FxHashSet::default())).is_none();
        // Of the two faults, one of class is the easier to understand.
        if !(class.is_free() || is_cyclic && value.head == Head::Each)
            && let Err(part) = self.restrict(value.ty, class)
        {
            let (expected, found) = order(variable.ty, part);
            return Fault::Class.between(expected, found);
        }
        if is_cyclic {
            return self.unify_cyclic(variable, value, [a, b]);
        }
        self.forward(variable.ty, value.ty);
        Ok(())
    }

    /// A variable equals no term that holds it, except that `row = Each(pattern, row)` is true of
    /// the empty row.
    fn unify_cyclic(&mut self, variable: Node<T>, value: Node<T>, [a, b]: [Node<T>; 2]) -> Outcome {
        if value.head != Head::Each {
            return Fault::Occurs.between(a.ty, b.ty);
        }
        self.unify(variable.ty, Ty::EMPTY)?;
        self.unify(value.ty, Ty::EMPTY)
    }

    /// Lowers the variables in `ty` to the level of `to`, and returns the new level of `ty`.
    /// Fails if `to` is among them.
    fn lower(&mut self, ty: Ty, to: Node<T>, seen: &mut (u64, FxHashSet<Ty>)) -> Option<u32> {
        let node = self.unfold(ty);
        if node.level < to.level {
            return Some(node.level);
        }
        self.steps += 1;
        seen.0 += 1;
        let level = match node.head {
            Head::Var(_) if node.ty == to.ty => return None,
            Head::Var(_) => to.level,
            _ if seen.0 > PATIENCE && !seen.1.insert(node.ty) => node.level,
            Head::Each if deep(|| self.lower(node.args[0], to, seen)).is_none() => {
                // Only a row without members can do without what they share.
                let end = self.open_end(node).ty;
                if end == to.ty {
                    return None;
                }
                self.forward(end, Ty::EMPTY);
                seen.1.clear();
                return self.lower(node.ty, to, seen);
            }
            _ => deep(|| {
                let first = self.lower(node.args[0], to, seen)?;
                Some(first.max(self.lower(node.args[1], to, seen)?))
            })?,
        };
        if level != node.level {
            self.set(Node { level, ..node });
        }
        Some(level)
    }

    /// Confines `ty` to `class`, or returns the part of it that lies outside.
    pub(crate) fn restrict(&mut self, ty: Ty, class: Class) -> Result<(), Ty> {
        let mut stack: SmallVec<[(Ty, Class); 4]> = smallvec![(ty, class)];
        let (began, mut seen) = (self.steps, FxHashSet::default());
        while let Some((ty, class)) = stack.pop() {
            self.steps += 1;
            let node = self.unfold(ty);
            if self.steps - began > PATIENCE && !seen.insert(node.ty) {
                continue;
            }
            let mut inside = |con, operand| {
                let class = T::admits(class, con).ok_or(node.ty)?;
                stack.extend((!class.is_free()).then_some((operand, class)));
                Ok(())
            };
            match node.head {
                Head::Var(old) if old.meet(class).families() == 0 => return Err(node.ty),
                Head::Var(old) if old.meet(class) == old => {}
                Head::Var(old) => {
                    let origin = if old.is_free() { self.origin } else { node.origin };
                    self.set(Node { head: Head::Var(old.meet(class)), origin, ..node });
                }
                Head::Con(con) => inside(con, node.args[0])?,
                Head::Each => {
                    if let Head::Con(con) = self.get(node.args[0]).head {
                        inside(con, node.args[1])?;
                    }
                }
                Head::Cons => stack.extend(node.args.map(|arg| (arg, class))),
                Head::Empty => {}
            }
        }
        Ok(())
    }
}
