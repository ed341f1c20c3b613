//! The laws of the unifier, on seeded random equations.

use itir_infer::unifier::{Error, Row, Unifier};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::equations::{self, Equation, Generator};

fn config() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(13),
        failure_persistence: None,
        ..ProptestConfig::with_cases(1000)
    }
}

fn bytes() -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(any::<u8>(), 200)
}

fn problems(variadic: bool) -> impl Strategy<Value = Vec<Equation>> {
    bytes().prop_map(move |bytes| Generator::new(&bytes, variadic).equations())
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn the_solution_unifies(problem in problems(true)) {
        equations::the_solution_unifies(&problem);
    }

    #[test]
    fn it_agrees_with_substitution(problem in problems(false)) {
        equations::it_agrees_with_substitution(&problem);
    }

    #[test]
    fn it_excludes_no_solution(problem in problems(true), bytes in bytes()) {
        equations::it_excludes_no_solution(&problem, Generator::new(&bytes, true).values());
    }

    #[test]
    fn it_is_idempotent(problem in problems(true)) {
        equations::it_is_idempotent(&problem);
    }

    #[test]
    fn it_is_symmetric(problem in problems(true)) {
        equations::it_is_symmetric(&problem);
    }

    #[test]
    fn order_does_not_matter(problem in problems(true)) {
        equations::order_does_not_matter(&problem);
    }

    #[test]
    fn a_failure_leaves_no_trace(problem in problems(true)) {
        equations::a_failure_leaves_no_trace(&problem);
    }
}

#[test]
fn the_laws_meet_every_verdict() {
    let mut runner = TestRunner::new(config());
    let (mut failed, mut solved, mut undecided) = (0, 0, 0);
    for _ in 0..1000 {
        match equations::solve(&problems(true).new_tree(&mut runner).unwrap().current()) {
            None => failed += 1,
            Some(solution) if solution.undecided.is_empty() => solved += 1,
            Some(_) => undecided += 1,
        }
    }
    assert!(failed > 200 && solved > 200 && undecided > 10, "{failed} {solved} {undecided}");
}

#[test]
fn a_row_of_values_and_a_row_of_lists_grow_together() {
    let mut unifier = Unifier::new();
    let (elements, size) = (unifier.row_variable(), unifier.variable());
    let (values, lists) =
        (unifier.each("val", elements, &[size]), unifier.each("list", elements, &[]));
    let (values, lists) = (unifier.tuple(values), unifier.tuple(lists));
    unifier.register(values);
    assert_eq!(unifier.solve().unwrap().types[0].to_string(), "(val[T₀, T₁]…)");

    let given = ["int", "real"].map(|name| {
        let element = unifier.constructor(name, &[]);
        unifier.constructor("list", &[element])
    });
    let given = unifier.row(&given, Row::EMPTY);
    let given = unifier.tuple(given);
    unifier.unify(lists, given).unwrap();
    assert_eq!(unifier.solve().unwrap().types[0].to_string(), "(val[int, T₀], val[real, T₀])");
    assert_eq!(
        unifier.unify(values, given).unwrap_err().to_string(),
        "val[int, T₀] is not list[int]"
    );
}

#[test]
fn huge_types_unify_but_are_not_written_out() {
    let mut unifier = Unifier::new();
    let [a, b] = [(); 2].map(|()| {
        let leaf = unifier.variable();
        (0..10_000).fold(leaf, |half, _| unifier.constructor("pair", &[half, half]))
    });
    unifier.unify(a, b).unwrap();
    unifier.register(a);
    assert_eq!(unifier.solve(), Err(Error::TooLarge));
}
