//! No command writes to a file that it was given to read.

use std::fs::{self, File};
use std::os::unix::fs::symlink;

use crate::run::{OTHERS, RUN, difference};
use crate::{DIFFERENCE, Folder, Ran};

const REFUSAL: &str = "that would change the input";

#[test]
fn the_program_is_safe_under_every_name() {
    let folder = Folder::with(&[("a.itir", DIFFERENCE)]);
    symlink("a.itir", folder.path("soft")).unwrap();
    symlink(".", folder.path("here")).unwrap();
    fs::hard_link(folder.path("a.itir"), folder.path("hard")).unwrap();
    for name in ["a.itir", "./a.itir", "soft", "hard", "here/a.itir"] {
        folder.run(&format!("itir compile a.itir --emit cpp -o {name}")).fails(2, REFUSAL);
        folder.run(&format!("itir compile {name} --emit json -o a.itir")).fails(2, REFUSAL);
        folder.run(&format!("itir explain a.itir --picture {name}")).fails(2, REFUSAL);
    }
    assert_eq!([folder.read("a.itir"), folder.read("hard")], [DIFFERENCE; 2]);
}

#[test]
fn redirections_count() {
    let folder = Folder::with(&[("a.itir", DIFFERENCE)]);
    let file = || File::options().read(true).append(true).open(folder.path("a.itir")).unwrap();
    let mut command = folder.command("itir compile - --emit cpp -o a.itir");
    Ran::from(command.stdin(file()).output().unwrap()).fails(2, "on standard input");
    for line in ["itir fmt", "itir-check", "itir explain", "itir compile --emit cpp", "itir run"] {
        let mut command = folder.command(&format!("{line} a.itir"));
        Ran::from(command.stdout(file()).output().unwrap()).fails(2, "standard output");
    }
    assert_eq!(folder.read("a.itir"), DIFFERENCE);
}

#[test]
fn a_run_refuses_before_it_makes_anything() {
    let folder = difference();
    let before = fs::read(folder.path("a.npy")).unwrap();
    fs::hard_link(folder.path("a.npy"), folder.path("out.npy")).unwrap();
    for out in [".", "new/..", "new/deeper/../.."] {
        let line = format!("itir run a.itir --arg a=a.npy {OTHERS} --out {out}");
        folder.run(&line).fails(2, "that would change the input a.npy");
    }
    assert!(!folder.path("new").exists());
    assert_eq!(fs::read(folder.path("out.npy")).unwrap(), before);

    // An earlier result that is no input is replaced.
    fs::copy(folder.path("a.npy"), folder.path("b.npy")).unwrap();
    folder.run(&format!("{RUN} --arg a=b.npy {OTHERS} --out .")).ok();
    assert_ne!(fs::read(folder.path("out.npy")).unwrap(), before);
}
