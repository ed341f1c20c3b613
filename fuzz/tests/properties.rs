//! The targets' properties, without the fuzzer. Cargo builds the targets along with this test.

use std::fs;

#[test]
fn they_hold_for_the_seeds() {
    let mut texts = Vec::new();
    for folder in ["../examples", "../tests/files", "../tests/stored"] {
        let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        let files = paths.filter(|path| path.extension().is_some_and(|end| end == "itir"));
        texts.extend(files.map(|path| fs::read_to_string(path).unwrap()));
    }
    assert!(texts.len() > 20);
    for text in texts {
        itir_fuzz::parser(&text);
        itir_fuzz::json(&itir::json::write(&itir::text::parse("", &text).unwrap()));
    }
}

#[test]
fn they_hold_for_random_trees() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..1000 {
        let mut bytes = [0; 200];
        random.fill(&mut bytes);
        itir_fuzz::inference(&bytes);
    }
}
