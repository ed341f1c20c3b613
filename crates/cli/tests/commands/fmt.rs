use crate::Folder;

const MESSY: &str = "\u{feff}# Twice.\r\nf=\\(x)->x*2;\t# Exact.\r\n";
const TIDY: &str = "# Twice.\nf = λ(x) → x × 2; # Exact.\n";

#[test]
fn it_prints_unless_told_to_write() {
    let folder = Folder::with(&[("a.itir", MESSY)]);
    assert_eq!(folder.run("itir fmt a.itir").ok(), TIDY);
    assert_eq!(folder.pipe(MESSY, "itir fmt -").ok(), TIDY);
    let checked = folder.run("itir fmt --check a.itir");
    assert_eq!((checked.status, checked.stdout.as_str()), (Some(1), "a.itir\n"));
    assert_eq!(folder.read("a.itir"), MESSY);

    std::os::unix::fs::symlink("a.itir", folder.path("link.itir")).unwrap();
    assert_eq!(folder.run("itir fmt --write link.itir").ok(), "");
    assert_eq!(folder.read("a.itir"), TIDY);
    assert_eq!(folder.run("itir fmt --check a.itir").ok(), "");
}

#[test]
fn it_leaves_alone_what_it_cannot_format() {
    let json = r#"{"itir": 1, "nodes": ["infinity"], "expression": 0}"#;
    let folder = Folder::with(&[("bad.itir", "f = ;"), ("a.json", json)]);
    folder.run("itir fmt --write bad.itir").fails(1, "bad.itir:1:5");
    folder.run("itir fmt --write a.json").fails(2, "a.json is not ITIR text");
    assert_eq!([folder.read("bad.itir"), folder.read("a.json")], ["f = ;", json]);
    assert_eq!(folder.run("itir fmt a.json").ok(), "∞\n");
}
