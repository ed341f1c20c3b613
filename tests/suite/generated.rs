//! A few generated programs. The `generated` command runs many.

use std::collections::BTreeSet;

use itir_generate::Generated;
use itir_tests::{Variant, check_generated, random_machine, run_generated};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 40,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_bytes_give_a_program_that_the_passes_preserve(
        generated in prop::collection::vec(any::<u8>(), 0..600)
            .prop_map(|bytes| Generated::from_bytes(&bytes))
    ) {
        check_generated(&generated, &[]).map_err(TestCaseError::fail)?;
    }
}

#[test]
fn compiled_programs_match_the_interpreter() {
    for (seed, variant) in (0..).zip(Variant::all()) {
        let generated = Generated::from_seed(seed);
        let variants = [variant.in_cpp().with_sanitizers(seed == 2)];
        check_generated(&generated, &variants)
            .unwrap_or_else(|fault| panic!("{generated:?}{fault}"));
    }
}

#[test]
fn the_jit_matches_the_interpreter() {
    for (seed, variant) in (100..220).zip(Variant::all().into_iter().cycle()) {
        let generated = Generated::from_seed(seed);
        let variant =
            if seed % 5 == 0 { variant.with_machine(random_machine(seed)) } else { variant };
        run_generated(&generated, &[variant])
            .unwrap_or_else(|fault| panic!("{generated:?}{fault}"));
    }
}

#[test]
fn no_machine_changes_a_bit() {
    for seed in 10..22 {
        let generated = Generated::from_seed(seed);
        let variants = [Variant::named("default").in_cpp().with_machine(random_machine(seed))];
        check_generated(&generated, &variants)
            .unwrap_or_else(|fault| panic!("{generated:?}{fault}"));
    }
}

#[test]
#[ignore = "some builtins take thousands of programs to appear"]
fn every_builtin_of_a_stencil_is_generated() {
    let never = ["array", "element", "map_tuple", "neighbor_range", "tree_map_tuple", "update"];
    let mut missing: BTreeSet<&str> = itir::Builtin::all().map(|builtin| builtin.name()).collect();
    for seed in 0..3000 {
        let module = itir::text::parse("generated.itir", &Generated::from_seed(seed).text).unwrap();
        for id in module.expr_ids() {
            if let itir::Expr::Ref(name) = &module[id] {
                missing.remove(name.as_str());
            }
        }
        if missing.len() <= never.len() {
            break;
        }
    }
    assert_eq!(Vec::from_iter(missing), never);
}

#[test]
fn shrinking_keeps_the_fault_and_little_else() {
    let scans = |generated: &Generated| generated.text.contains("scan(");
    let large =
        |generated: &Generated| scans(generated) && generated.text.matches('λ').count() > 12;
    let large = (0..).map(Generated::from_seed).find(large).unwrap();
    let small = large.shrink(1000, scans);
    assert!(scans(&small) && small.text.matches('λ').count() <= 3, "{small:?}");
}
