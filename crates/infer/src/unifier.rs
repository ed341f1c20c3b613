//! The unifier behind [`infer`](crate::infer), for a type language of your own.
//!
//! Make variables and types, state which are equal, register the types that you want to know,
//! and read them all back resolved, with their variables numbered from zero.
//!
//! ```
//! use itir_infer::unifier::Unifier;
//!
//! let mut unifier = Unifier::new();
//! let (a, b) = (unifier.variable(), unifier.variable());
//! let int = unifier.constructor("int", &[]);
//! let (left, right) = (unifier.constructor("pair", &[a, b]), unifier.constructor("pair", &[int, b]));
//! unifier.unify(left, right)?;
//! unifier.register(left);
//! assert_eq!(unifier.solve()?.types[0].to_string(), "pair[int, T₀]");
//! assert!(unifier.unify(a, right).is_err());
//! # Ok::<(), itir_infer::unifier::Error>(())
//! ```

mod term;

use std::fmt;

use indexmap::IndexSet;
use itir::Name;

pub use term::{Tail, Term};

use crate::table::{Fault, Head, Outcome, Table, Theory, Ty};

/// The work that one call may take, as a number of terms.
const BUDGET: usize = 4_000_000;
/// How deeply a type that is read back may nest. A [`Term`] is a tree, and dropping it recurses.
const DEPTH: usize = 200;

/// A set of types, and the equations between them so far.
#[derive(Debug)]
pub struct Unifier {
    table: Table<Free>,
    registered: Vec<Ty>,
    /// Equations between rows that hold for certain only if the rows are empty.
    undecided: Vec<[Ty; 2]>,
}

/// A type. It belongs to the [`Unifier`] that made it, and means nothing to another.
#[derive(Clone, Copy, Debug)]
pub struct Type(Ty);

/// The members of a tuple, or the rest of them. It belongs to its [`Unifier`] too.
#[derive(Clone, Copy, Debug)]
pub struct Row(Ty);

impl Row {
    /// No members.
    pub const EMPTY: Row = Row(Ty::EMPTY);
}

/// The most general solution of a unifier's equations.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Solution {
    /// The registered types, in order, with variables numbered by first appearance.
    pub types: Vec<Term>,
    /// Pairs of [`each`](Unifier::each) rows of unknown length, as tuples. Either they are empty,
    /// or what their members share is equal, and neither answer is more general than the other.
    pub undecided: Vec<[Term; 2]>,
}

/// Why an equation cannot hold, with the parts of its two sides that are to blame.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// Their constructors differ, or the lengths of these rests of two tuples.
    Mismatch(Box<[Term; 2]>),
    /// One would contain itself.
    Infinite(Box<[Term; 2]>),
    /// A type is too large to work with.
    TooLarge,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Mismatch(parts) => write!(f, "{} is not {}", parts[0], parts[1]),
            Error::Infinite(parts) => {
                write!(f, "{} = {} needs an infinite type", parts[0], parts[1])
            }
            Error::TooLarge => f.write_str("a type is too large"),
        }
    }
}

impl std::error::Error for Error {}

/// Constructors without any equations of their own.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Free;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Con {
    /// `[row]`
    Tuple,
    /// `[first operand, row of the others]`, by the index of its name and arity.
    Named(usize),
}

impl Theory for Free {
    type Con = Con;
    type Origin = ();
    type Context = IndexSet<(Name, usize)>;
}

impl Default for Unifier {
    fn default() -> Self {
        Unifier::new()
    }
}

impl Unifier {
    /// A unifier without types.
    pub fn new() -> Self {
        let table = Table::new(IndexSet::new(), BUDGET);
        Unifier { table, registered: Vec::new(), undecided: Vec::new() }
    }

    /// A type that is not known yet.
    pub fn variable(&mut self) -> Type {
        Type(self.table.fresh())
    }

    /// The type `name[operands…]`. Any name will do.
    pub fn constructor(&mut self, name: &str, operands: &[Type]) -> Type {
        let con = self.named(name, operands.len());
        Type(match operands {
            [] => self.table.constant(con),
            [first, others @ ..] => {
                let others = self.row(others, Row::EMPTY);
                self.table.binary(con, first.0, others.0)
            }
        })
    }

    /// The tuple of the members of `row`.
    pub fn tuple(&mut self, row: Row) -> Type {
        Type(self.table.unary(Con::Tuple, row.0))
    }

    /// Any number of members that are not known yet.
    pub fn row_variable(&mut self) -> Row {
        Row(self.table.fresh())
    }

    /// `members`, then those of `rest`.
    pub fn row(&mut self, members: &[Type], rest: Row) -> Row {
        let members: Vec<Ty> = members.iter().map(|member| member.0).collect();
        Row(self.table.row(&members, rest.0))
    }

    /// `name[member, shared…]` for each member of `row`. Two such rows over one row variable give
    /// the parameters of a variadic function, as a `ValTuple` and a `ValListTuple` do for `fold`.
    ///
    /// Solutions are most general as long as `shared` never comes to hold such a row itself.
    pub fn each(&mut self, name: &str, row: Row, shared: &[Type]) -> Row {
        let (con, shared) = (self.named(name, 1 + shared.len()), self.row(shared, Row::EMPTY));
        Row(self.table.each(con, row.0, shared.0))
    }

    /// Adds the constraint that two types are equal.
    ///
    /// # Errors
    ///
    /// If that contradicts the constraints so far. The unifier is then as it was before.
    pub fn unify(&mut self, a: Type, b: Type) -> Result<(), Error> {
        self.table.refuel();
        let snapshot = self.table.snapshot();
        let Err(mismatch) = self.table.equate(a.0, b.0).and_then(|()| self.retry()) else {
            self.table.commit(snapshot);
            self.undecided = std::mem::take(&mut self.table.stuck);
            return Ok(());
        };
        let mut reader = Reader { table: &mut self.table, numbers: IndexSet::new() };
        let error = match (mismatch.fault, reader.pair(mismatch.parts)) {
            (Fault::TooLarge, _) | (_, None) => Error::TooLarge,
            (Fault::Occurs, Some(parts)) => Error::Infinite(parts.into()),
            (_, Some(parts)) => Error::Mismatch(parts.into()),
        };
        self.table.roll_back(snapshot);
        Err(error)
    }

    /// Asks for `ty` in the solution, and returns its index there.
    pub fn register(&mut self, ty: Type) -> usize {
        self.registered.push(ty.0);
        self.registered.len() - 1
    }

    /// The registered types under the constraints so far.
    ///
    /// # Errors
    ///
    /// If they are too large to be written out.
    pub fn solve(&mut self) -> Result<Solution, Error> {
        self.table.refuel();
        let mut reader = Reader { table: &mut self.table, numbers: IndexSet::new() };
        let types: Option<_> = self.registered.iter().map(|&ty| reader.term(ty, 0)).collect();
        let undecided: Option<_> = self.undecided.iter().map(|&pair| reader.pair(pair)).collect();
        types
            .zip(undecided)
            .map(|(types, undecided)| Solution { types, undecided })
            .ok_or(Error::TooLarge)
    }

    fn named(&mut self, name: &str, arity: usize) -> Con {
        Con::Named(self.table.theory.insert_full((name.into(), arity)).0)
    }

    /// Tries the undecided equations again, until they stay as they are.
    fn retry(&mut self) -> Outcome {
        self.table.stuck.extend(&self.undecided);
        loop {
            let equations = std::mem::take(&mut self.table.stuck);
            let bound = self.table.bindings();
            equations.into_iter().try_for_each(|[a, b]| self.table.equate(a, b))?;
            if self.table.bindings() == bound {
                return Ok(());
            }
        }
    }
}

/// Writes types out as trees. Each step gives `None` if a type is too large.
struct Reader<'a> {
    table: &'a mut Table<Free>,
    numbers: IndexSet<Ty>,
}

impl Reader<'_> {
    fn pair(&mut self, [a, b]: [Ty; 2]) -> Option<[Term; 2]> {
        Some([self.term(a, 0)?, self.term(b, 0)?])
    }

    fn term(&mut self, ty: Ty, depth: usize) -> Option<Term> {
        let node = self.table.get(ty);
        self.table.spend();
        if depth > DEPTH || !self.table.step() {
            return None;
        }
        Some(match node.head {
            Head::Var(_) => Term::Variable(self.numbers.insert_full(node.ty).0),
            Head::Con(Con::Named(index)) => {
                let (name, arity) = self.table.theory[index].clone();
                let first = (arity > 0).then_some(node.args[0]);
                let operands = first.into_iter().chain(self.table.members(node.args[1]).0);
                Term::Constructor(name, self.terms(operands, depth)?)
            }
            head => {
                let row = if head == Head::Con(Con::Tuple) { node.args[0] } else { node.ty };
                let (members, rest) = self.table.members(row);
                let members = self.terms(members, depth)?;
                Term::Tuple(
                    members,
                    match rest {
                        Some(rest) => Some(self.tail(rest, depth + 1)?),
                        None => None,
                    },
                )
            }
        })
    }

    fn terms(&mut self, types: impl IntoIterator<Item = Ty>, depth: usize) -> Option<Vec<Term>> {
        types.into_iter().map(|ty| self.term(ty, depth + 1)).collect()
    }

    fn tail(&mut self, row: Ty, depth: usize) -> Option<Tail> {
        let node = self.table.get(row);
        let pattern = self.table.get(node.args[0]);
        let Head::Con(Con::Named(index)) = pattern.head else {
            return Some(Tail::Variable(self.numbers.insert_full(node.ty).0));
        };
        let inner = Box::new((depth <= DEPTH).then(|| self.tail(node.args[1], depth + 1))??);
        let shared = self.table.members(pattern.args[1]).0;
        Some(Tail::Each(self.table.theory[index].0.clone(), inner, self.terms(shared, depth)?))
    }
}
