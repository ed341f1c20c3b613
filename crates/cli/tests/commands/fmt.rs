use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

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

    symlink("a.itir", folder.path("link.itir")).unwrap();
    assert_eq!(folder.run("itir fmt --write link.itir").ok(), "");
    assert_eq!(folder.read("a.itir"), TIDY);
    assert_eq!(folder.run("itir fmt --check a.itir").ok(), "");
}

#[test]
fn a_rewritten_file_keeps_its_mode_and_its_links() {
    // The second text grows, and the first shrinks.
    for (messy, tidy) in [(MESSY, TIDY), ("a=1;", "a = 1;\n")] {
        for (mode, hard_link) in [(0o666, false), (0o400, false), (0o775, false), (0o660, true)] {
            let folder = Folder::with(&[("a.itir", messy)]);
            fs::set_permissions(folder.path("a.itir"), Permissions::from_mode(mode)).unwrap();
            let link = if hard_link { fs::hard_link } else { symlink };
            link(folder.path("a.itir"), folder.path("link.itir")).unwrap();
            folder.run("itir fmt --write link.itir").ok();
            assert_eq!([folder.read("a.itir"), folder.read("link.itir")], [tidy; 2]);
            assert_eq!(folder.path("link.itir").metadata().unwrap().mode() & 0o7777, mode);
            assert_eq!(folder.path("link.itir").is_symlink(), !hard_link);
            assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 2);
        }
    }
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
