//! Random equations and the laws of the unifier, for the property tests and the fuzzer alike.
//!
//! Equations are written in the unifier's own [`Term`]s. Even variables stand for types and odd
//! ones for rows. A row's value is written as the tuple of its members.

use std::collections::HashMap;

use arbitrary::Unstructured;
use itir_infer::unifier::{Error, Row, Solution, Tail, Term, Type, Unifier};

const VARIABLES: usize = 12;
/// The variables from this one on stand only for what the members of an `Each` share.
const SHARED: usize = 8;

pub(crate) type Equation = [Term; 2];
type Substitution = HashMap<usize, Term>;

/// Makes terms from bytes.
pub(crate) struct Generator<'a> {
    bytes: Unstructured<'a>,
    variadic: bool,
}

impl<'a> Generator<'a> {
    pub(crate) fn new(bytes: &'a [u8], variadic: bool) -> Self {
        Generator { bytes: Unstructured::new(bytes), variadic }
    }

    fn below(&mut self, bound: usize) -> usize {
        self.bytes.choose_index(bound).unwrap_or(0)
    }

    /// Equations whose sides are mostly alike, so that a good share of them can be solved.
    pub(crate) fn equations(&mut self) -> Vec<Equation> {
        let equation = |this: &mut Self| {
            let term = this.term(3, true);
            [this.blur(&term), this.blur(&term)]
        };
        (0..=self.below(4)).map(|_| equation(self)).collect()
    }

    /// A value without variables for each variable.
    pub(crate) fn values(&mut self) -> Vec<Term> {
        let value = |variable| match variable % 2 {
            0 if variable >= SHARED => self.shared(false),
            0 => self.term(1, false),
            _ => self.tuple(1, false),
        };
        (0..VARIABLES).map(value).collect()
    }

    fn term(&mut self, depth: usize, open: bool) -> Term {
        match self.below(if depth == 0 { 2 } else { 6 }) {
            0 if open => Term::Variable(2 * self.below(SHARED / 2)),
            0 | 1 => self.shared(false),
            2 => Term::Constructor(
                "pair".into(),
                (0..2).map(|_| self.term(depth - 1, open)).collect(),
            ),
            3 => Term::Constructor(
                self.name().into(),
                vec![self.term(depth - 1, open), self.shared(open)],
            ),
            _ => self.tuple(depth, open),
        }
    }

    fn shared(&mut self, open: bool) -> Term {
        match self.below(4) {
            choice @ 2.. if open => Term::Variable(SHARED + 2 * (choice - 2)),
            choice => Term::Constructor(["int", "real"][choice % 2].into(), Vec::new()),
        }
    }

    fn name(&mut self) -> &'static str {
        ["val", "val", "list"][self.below(3)]
    }

    fn tuple(&mut self, depth: usize, open: bool) -> Term {
        let members = (0..self.below(3)).map(|_| self.term(depth - 1, open)).collect();
        Term::Tuple(members, (open && self.below(3) > 0).then(|| self.tail(depth)))
    }

    fn tail(&mut self, depth: usize) -> Tail {
        if !self.variadic || depth == 0 || self.below(3) == 0 {
            return Tail::Variable(2 * self.below(VARIABLES / 2) + 1);
        }
        Tail::Each(self.name().into(), self.tail(depth - 1).into(), vec![self.shared(true)])
    }

    /// `term` with some of its parts replaced.
    fn blur(&mut self, term: &Term) -> Term {
        match (self.below(12), term) {
            (9 | 10, _) => Term::Variable(2 * self.below(SHARED / 2)),
            (..11, Term::Constructor(name, operands)) if name == "val" || name == "list" => {
                Term::Constructor(name.clone(), vec![self.blur(&operands[0]), self.shared(true)])
            }
            (11, _) => self.term(1, true),
            (_, Term::Constructor(name, operands)) => Term::Constructor(
                name.clone(),
                operands.iter().map(|operand| self.blur(operand)).collect(),
            ),
            (choice, Term::Tuple(members, rest)) => {
                let cut = (choice > 4).then(|| self.below(members.len() + 1));
                let members = members[..cut.unwrap_or(members.len())].iter();
                let members = members.map(|member| self.blur(member)).collect();
                Term::Tuple(members, cut.map(|_| self.tail(2)).or(rest.clone()))
            }
            _ => term.clone(),
        }
    }
}

/// A unifier in which every variable is registered.
struct Problem {
    unifier: Unifier,
    types: Vec<Type>,
    rows: Vec<Row>,
}

impl Problem {
    fn new() -> Problem {
        let mut unifier = Unifier::new();
        let types = (0..VARIABLES / 2).map(|_| unifier.variable()).collect();
        let rows = (0..VARIABLES / 2).map(|_| unifier.row_variable()).collect();
        let mut problem = Problem { unifier, types, rows };
        for number in 0..VARIABLES {
            let ty = problem.build(&variable(number));
            problem.unifier.register(ty);
        }
        problem
    }

    fn build(&mut self, term: &Term) -> Type {
        match term {
            Term::Variable(number) => self.types[number / 2],
            Term::Constructor(name, operands) => {
                let operands = self.build_all(operands);
                self.unifier.constructor(name, &operands)
            }
            Term::Tuple(members, rest) => {
                let members = self.build_all(members);
                let rest = rest.as_ref().map_or(Row::EMPTY, |rest| self.build_tail(rest));
                let row = self.unifier.row(&members, rest);
                self.unifier.tuple(row)
            }
        }
    }

    fn build_all(&mut self, terms: &[Term]) -> Vec<Type> {
        terms.iter().map(|term| self.build(term)).collect()
    }

    fn build_tail(&mut self, tail: &Tail) -> Row {
        match tail {
            Tail::Variable(number) => self.rows[number / 2],
            Tail::Each(name, inner, shared) => {
                let (inner, shared) = (self.build_tail(inner), self.build_all(shared));
                self.unifier.each(name, inner, &shared)
            }
        }
    }

    fn add(&mut self, equations: &[Equation]) -> Result<(), Error> {
        equations.iter().try_for_each(|[a, b]| {
            let (a, b) = (self.build(a), self.build(b));
            self.unifier.unify(a, b)
        })
    }

    fn solution(&mut self) -> Solution {
        self.unifier.solve().expect("the terms are small")
    }
}

fn variable(number: usize) -> Term {
    match number % 2 {
        0 => Term::Variable(number),
        _ => Term::Tuple(Vec::new(), Some(Tail::Variable(number))),
    }
}

pub(crate) fn solve(equations: &[Equation]) -> Option<Solution> {
    let mut problem = Problem::new();
    problem.add(equations).ok().map(|()| problem.solution())
}

/// `term` with the `values` of its variables, once.
fn apply(term: &Term, values: &Substitution) -> Term {
    let all = |terms: &[Term]| terms.iter().map(|term| apply(term, values)).collect::<Vec<_>>();
    match term {
        Term::Variable(number) => values.get(number).unwrap_or(term).clone(),
        Term::Constructor(name, operands) => Term::Constructor(name.clone(), all(operands)),
        Term::Tuple(members, None) => Term::Tuple(all(members), None),
        Term::Tuple(members, Some(rest)) => {
            let (more, rest) = apply_to_tail(rest, values);
            Term::Tuple([all(members), more].concat(), rest)
        }
    }
}

fn apply_to_tail(tail: &Tail, values: &Substitution) -> (Vec<Term>, Option<Tail>) {
    match tail {
        Tail::Variable(number) => match values.get(number) {
            Some(Term::Tuple(members, rest)) => (members.clone(), rest.clone()),
            _ => (Vec::new(), Some(tail.clone())),
        },
        Tail::Each(name, inner, shared) => {
            let shared: Vec<Term> = shared.iter().map(|term| apply(term, values)).collect();
            let (members, rest) = apply_to_tail(inner, values);
            let wrap =
                |member| Term::Constructor(name.clone(), [vec![member], shared.clone()].concat());
            (
                members.into_iter().map(wrap).collect(),
                rest.map(|rest| Tail::Each(name.clone(), rest.into(), shared.clone())),
            )
        }
    }
}

/// The variables of a term without `Each`, in order, and whether each stands for a row.
fn variables(term: &Term) -> Vec<(usize, bool)> {
    match term {
        Term::Variable(number) => vec![(*number, false)],
        Term::Constructor(_, operands) => operands.iter().flat_map(variables).collect(),
        Term::Tuple(members, rest) => {
            let rest = rest.iter().map(|rest| (open_end(rest), true));
            members.iter().flat_map(variables).chain(rest).collect()
        }
    }
}

fn open_end(tail: &Tail) -> usize {
    match tail {
        Tail::Variable(number) => *number,
        Tail::Each(_, inner, _) => open_end(inner),
    }
}

/// Robinson's algorithm, by substitution, for equations without `Each`.
fn naive(equations: &[Equation]) -> Option<Vec<Term>> {
    let mut values: Vec<Term> = (0..VARIABLES).map(variable).collect();
    let mut work = equations.to_vec();
    while let Some([a, b]) = work.pop() {
        let (number, value) = match (a, b) {
            (a, b) if a == b => continue,
            (Term::Variable(number), value) | (value, Term::Variable(number)) => (number, value),
            (Term::Constructor(a, x), Term::Constructor(b, y)) if a == b && x.len() == y.len() => {
                work.extend(x.into_iter().zip(y).map(Equation::from));
                continue;
            }
            (Term::Tuple(mut x, a), Term::Tuple(mut y, b)) if !x.is_empty() && !y.is_empty() => {
                work.extend([[x.remove(0), y.remove(0)], [Term::Tuple(x, a), Term::Tuple(y, b)]]);
                continue;
            }
            (Term::Tuple(none, Some(rest)), value @ Term::Tuple(..)) if none.is_empty() => {
                (open_end(&rest), value)
            }
            (value @ Term::Tuple(..), Term::Tuple(none, Some(rest))) if none.is_empty() => {
                (open_end(&rest), value)
            }
            _ => return None,
        };
        if variables(&value).iter().any(|&(other, _)| other == number) {
            return None;
        }
        let step = Substitution::from([(number, value)]);
        values
            .iter_mut()
            .chain(work.iter_mut().flatten())
            .for_each(|term| *term = apply(term, &step));
    }
    let mut numbers = Substitution::new();
    for (old, is_row) in values.iter().flat_map(variables) {
        let new = numbers.len();
        let new = if is_row {
            Term::Tuple(Vec::new(), Some(Tail::Variable(new)))
        } else {
            Term::Variable(new)
        };
        numbers.entry(old).or_insert(new);
    }
    Some(values.iter().map(|value| apply(value, &numbers)).collect())
}

/// The solution makes both sides of each equation equal, if undecided rows are taken as empty.
pub(crate) fn the_solution_unifies(equations: &[Equation]) {
    let Some(solution) = solve(equations) else { return };
    let undecided = solution.undecided.iter().flatten().flat_map(variables);
    let empty: Substitution =
        undecided.map(|(row, _)| (row, Term::Tuple(Vec::new(), None))).collect();
    let values = solution.types.into_iter().enumerate().collect();
    for equation in equations {
        let [a, b] = equation.each_ref().map(|side| apply(&apply(side, &values), &empty));
        assert_eq!(a, b, "{equations:?}");
    }
}

/// Without `Each`, verdict and solution are those of the naive algorithm.
pub(crate) fn it_agrees_with_substitution(equations: &[Equation]) {
    assert_eq!(solve(equations).map(|solution| solution.types), naive(equations), "{equations:?}");
}

/// Any `values` are an instance of the solution of the equations that they satisfy.
pub(crate) fn it_excludes_no_solution(equations: &[Equation], values: Vec<Term>) {
    let values: Substitution = values.into_iter().enumerate().collect();
    let holds = |[a, b]: &&Equation| apply(a, &values) == apply(b, &values);
    let mut satisfied: Vec<Equation> = equations.iter().filter(holds).cloned().collect();
    satisfied.extend(equations.iter().map(|[side, _]| [side.clone(), apply(side, &values)]));
    satisfied.extend((0..VARIABLES).map(|number| [variable(number), values[&number].clone()]));
    assert!(solve(&satisfied).is_some(), "{satisfied:?}");
}

pub(crate) fn it_is_idempotent(equations: &[Equation]) {
    let types = |solution: Solution| solution.types;
    let twice = [equations, equations].concat();
    assert_eq!(solve(&twice).map(types), solve(equations).map(types), "{equations:?}");
}

pub(crate) fn it_is_symmetric(equations: &[Equation]) {
    let swapped: Vec<Equation> = equations.iter().map(|[a, b]| [b.clone(), a.clone()]).collect();
    assert_alike(equations, &swapped);
}

pub(crate) fn order_does_not_matter(equations: &[Equation]) {
    let mut reordered = equations.to_vec();
    reordered.reverse();
    for _ in equations {
        assert_alike(equations, &reordered);
        reordered.rotate_left(1);
    }
}

/// An undecided equation leaves a choice of which side to show, so then only the verdicts compare.
fn assert_alike(first: &[Equation], second: &[Equation]) {
    let decided = |solution: Solution| solution.undecided.is_empty().then_some(solution.types);
    assert_eq!(solve(first).map(decided), solve(second).map(decided), "{first:?}\n{second:?}");
}

/// After some equations fail, the solution is that of the others alone.
pub(crate) fn a_failure_leaves_no_trace(equations: &[Equation]) {
    let mut problem = Problem::new();
    let accepted = equations.chunks(1).filter(|equation| problem.add(equation).is_ok());
    let accepted: Vec<Equation> = accepted.flatten().cloned().collect();
    assert_eq!(Some(problem.solution()), solve(&accepted), "{equations:?}");
}
