//! What checks, compiles.

use std::collections::BTreeMap;

use itir_generate::Generated;

/// How many mutants of these programs got how far.
fn verdicts(programs: std::ops::Range<u64>) -> BTreeMap<&'static str, usize> {
    let (mut verdicts, mut faults) = (BTreeMap::new(), Vec::new());
    for seed in programs {
        let text = Generated::from_seed(seed).text;
        let typed = itir::text::parse("generated.itir", &text).and_then(itir_infer::infer).unwrap();
        match itir_tests::check_mutants(&typed, seed, 10) {
            Ok(all) => all.into_iter().for_each(|one| *verdicts.entry(one).or_default() += 1),
            Err(fault) => faults.push(format!("program {seed}: {fault}")),
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    verdicts
}

#[test]
fn mutants_that_check_compile() {
    let verdicts = verdicts(0..30);
    for verdict in
        ["has types, and the checker refuses it", "compiles, and checks without annotations"]
    {
        assert!(verdicts.get(verdict) >= Some(&5), "{verdicts:#?}");
    }
}

#[test]
#[ignore = "it takes minutes"]
fn many_mutants_that_check_compile() {
    println!("{:#?}", verdicts(0..1000));
}
