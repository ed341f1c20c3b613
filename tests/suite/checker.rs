//! What checks, compiles, and checking in steps finds what checking at once does.

use std::collections::BTreeMap;

use itir_driver::{Session, SourceFile};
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

#[test]
fn a_session_reports_what_a_fresh_check_does() {
    let mut random = fastrand::Rng::with_seed(0);
    let (mut errors, mut warnings) = (0, 0);
    for seed in 0..20 {
        let parse = |text: &str| itir::text::parse("edited.itir", text);
        let mut typed =
            parse(&Generated::from_seed(seed).text).and_then(itir_infer::infer).unwrap();
        let mut session = Session::default();
        for _ in 0..12 {
            let Some(module) = itir_tests::mutant(&typed, &mut random) else { continue };
            let file = SourceFile::new("edited.itir", &module.to_string());
            let [kept, fresh] = [&mut session, &mut Session::once()].map(|it| it.check_file(&file));
            assert_eq!(kept.findings.diagnostics, fresh.findings.diagnostics, "{}", file.text());
            errors += usize::from(!fresh.is_ok());
            if fresh.is_ok() {
                assert_eq!(kept.findings.report, fresh.findings.report, "{}", file.text());
                warnings += fresh.findings.diagnostics.len();
                typed = parse(file.text()).and_then(itir_infer::infer).unwrap();
            }
        }
    }
    assert!(errors > 20 && warnings > 5, "{errors} errors, {warnings} warnings");
}
