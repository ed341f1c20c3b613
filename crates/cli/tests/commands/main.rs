//! The commands as a user runs them, each test in a folder of its own.

mod check;
mod compile;
mod fmt;
mod given;
mod limits;
mod run;
mod stencil;

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

/// Takes `out = in[I+1] - in[I-1]`, scaled, on `[0, 2[ × [0, 2[`.
const DIFFERENCE: &str = "\
difference = λ(x, s) → (·⟪Iₒ, 1ₒ⟫(x) - ·⟪Iₒ, -1ₒ⟫(x)) × ·s;
main(a: Field[[I, K], float64], out: Field[[I, K], float64], s: float64) {
  out @ c⟨ Iₕ: [0, 2[, Kᵥ: [0, 2[ ⟩ ← (⇑difference)(a, s);
}
";

struct Folder(tempfile::TempDir);

#[derive(Debug)]
struct Ran {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Folder {
    fn with(files: &[(&str, &str)]) -> Folder {
        let folder = Folder(tempfile::Builder::new().prefix("with space é").tempdir().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// A command line, whose words have no spaces.
    fn command(&self, line: &str) -> Command {
        let mut words = line.split_whitespace();
        let mut command = Command::new(match words.next() {
            Some("itir") => env!("CARGO_BIN_EXE_itir"),
            Some("itir-check") => env!("CARGO_BIN_EXE_itir-check"),
            other => panic!("{other:?} is not ours"),
        });
        command.args(words).current_dir(self.0.path()).env("ITIR_CACHE_DIR", self.path("cache"));
        command.env_remove("CLICOLOR_FORCE").env_remove("NO_COLOR");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn run(&self, line: &str) -> Ran {
        finish(&mut self.command(line), "")
    }

    fn pipe(&self, input: &str, line: &str) -> Ran {
        finish(&mut self.command(line), input)
    }
}

fn finish(command: &mut Command, input: &str) -> Ran {
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    child.wait_with_output().unwrap().into()
}

impl From<Output> for Ran {
    fn from(Output { status, stdout, stderr }: Output) -> Ran {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran { status: status.code(), stdout: text(stdout), stderr: text(stderr) }
    }
}

impl Ran {
    /// Its results, after a success without remarks.
    #[track_caller]
    fn ok(self) -> String {
        assert_eq!((self.status, self.stderr.as_str()), (Some(0), ""));
        self.stdout
    }

    #[track_caller]
    fn fails(self, status: i32, cause: &str) {
        assert!(self.status == Some(status) && self.stderr.contains(cause), "{self:#?}");
        assert_eq!(self.stdout, "");
    }
}

#[test]
fn help_has_examples_and_wrong_usage_is_status_2() {
    let folder = Folder::with(&[]);
    for command in
        ["itir-check", "itir", "itir run", "itir compile", "itir explain", "itir fmt", "itir cache"]
    {
        assert!(folder.run(&format!("{command} --help")).ok().contains("Examples:"));
        folder.run(&format!("{command} --no-such-option")).fails(2, "--no-such-option");
    }
}

#[test]
fn completions_cover_both_commands() {
    let script = Folder::with(&[]).run("itir completions bash").ok();
    assert!(script.contains("--strict-fp") && script.contains("--all-nodes"));
}
