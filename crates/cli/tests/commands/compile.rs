use crate::{DIFFERENCE, Folder};

#[test]
fn emitted_itir_computes_the_same() {
    let folder = Folder::with(&[("a.itir", DIFFERENCE)]);
    folder.array("a.npy", "<f8", false, &[4, 2], crate::run::SQUARES);
    let arguments =
        "--backend interpreter --arg a=a.npy --origin a=1,0 --arg out=zeros:2x2 --arg s=0.5";
    let expected = folder.run(&format!("itir run a.itir {arguments}")).ok();
    for (emit, file) in
        [("pure", "b.itir"), ("inlined", "c.itir"), ("temporaries", "d.itir"), ("json", "e.json")]
    {
        assert_eq!(folder.run(&format!("itir compile a.itir --emit {emit} -o {file}")).ok(), "");
        assert_eq!(
            folder.run(&format!("itir compile a.itir --emit {emit}")).ok(),
            folder.read(file)
        );
        assert_eq!(folder.run(&format!("itir run {file} {arguments}")).ok(), expected);
    }
}

#[test]
fn several_programs_need_an_entry() {
    let folder = Folder::with(&[("a.itir", "first() {} second() {}")]);
    folder.run("itir compile a.itir --emit inlined").fails(2, "second");
    folder.run("itir compile a.itir --emit inlined --entry third").fails(2, "third");
    assert_eq!(
        folder.run("itir compile a.itir --emit pure --entry second").ok(),
        "second() {\n}\n"
    );
}

#[test]
fn a_failure_leaves_the_output_as_it_was() {
    let folder = Folder::with(&[("bad.itir", "¬1.5"), ("good.itir", "1"), ("out", "before")]);
    folder.run("itir compile bad.itir --emit json -o out").fails(1, "bad.itir:1:");
    assert_eq!(folder.read("out"), "before");
    folder
        .run("itir compile good.itir --emit json -o absent/out")
        .fails(2, "cannot write absent/out");
}

#[test]
fn the_options_reach_the_generated_code() {
    let chained = DIFFERENCE.replace("(a, s);", "((⇑difference)(a, s), s);");
    let folder = Folder::with(&[("a.itir", &chained)]);
    let emit = |options: &str| folder.run(&format!("itir compile a.itir --emit {options}")).ok();
    assert!(emit("header").contains("itir_main(") && emit("cpp").contains("itir_main("));
    assert!(emit("temporaries --temporaries all").contains("temporary("));
    assert!(!emit("temporaries --temporaries none").contains("temporary("));
    assert_ne!(emit("cpp --temporaries all"), emit("cpp --temporaries none"));
    assert_ne!(emit("cpp --layout column-major"), emit("cpp"));
}

#[test]
fn each_name_and_target_has_its_own_symbol() {
    let folder = Folder::with(&[("a.itir", &DIFFERENCE.replace("main", "`Δ`"))]);
    assert!(folder.run("itir compile a.itir --emit header").ok().contains(" itir__u0394("));
    assert!(folder.run("itir compile a.itir --emit cuda").ok().contains(" itir__u0394_cuda("));
}

#[test]
fn an_explanation_has_text_and_a_picture() {
    let folder = Folder::with(&[("a.itir", DIFFERENCE)]);
    let text = folder.run("itir explain a.itir --picture a.svg").ok();
    assert!(
        ["16 bytes", "2 loads", "a: I from -1 to +1"].iter().all(|fact| text.contains(fact)),
        "{text}"
    );
    assert!(folder.read("a.svg").contains("</svg>"));
}
