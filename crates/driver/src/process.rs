//! A compiler's process and its folder, neither of which outlives this process, however that ends.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, PipeWriter, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use itir::Diagnostic;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, getpriority_process, setpriority_pgrp};

use crate::environment::Environment;
use crate::fork::Private;
use crate::interrupt;

/// Runs a command, and ends its whole process group when the input is closed. It also prints the exit
/// status, which a host that ignores SIGCHLD could not get from the system.
const SUPERVISOR: &str = r#"
exec 3<&0
{ read -r _ <&3; kill 0; } >/dev/null 2>&1 &
"$@" </dev/null >&2 3<&-
echo $?
kill $!
wait 2>/dev/null"#;

/// Removes a folder if the input is closed without a line.
const JANITOR: &str = r#"read -r _ || command -p rm -rf -- "$1""#;

/// How much a process yields to others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Priority {
    /// Its caller waits for it and for nothing else.
    Alone,
    /// Its caller waits for enough builds to occupy all processors.
    Shared,
    /// It gets about a tenth of a core that the model wants too.
    Low,
}

/// A shell in a process group of its own. It gets a line when this is dropped, and sees its input
/// closed if this process ends first.
struct Shell {
    child: Child,
    input: Private<PipeWriter>,
}

impl Shell {
    fn command(script: &str, environment: &Environment) -> Command {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script, "itir"]).process_group(0).env_clear().envs(environment.all());
        command
    }

    fn start(command: &mut Command) -> io::Result<Shell> {
        let (reader, input) = Private::open(io::pipe)?;
        Ok(Shell { child: command.stdin(reader).spawn()?, input })
    }
}

impl Drop for Shell {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            self.input.file().write_all(b"\n").ok();
            self.child.wait().ok();
        }
    }
}

/// A private folder for one build.
pub(crate) struct Scratch {
    folder: tempfile::TempDir,
    _janitor: Shell,
}

impl Scratch {
    pub(crate) fn new(environment: &Environment) -> io::Result<Scratch> {
        let folder = tempfile::Builder::new().prefix("itir-").tempdir_in(&environment.temporary)?;
        let mut janitor = Shell::command(JANITOR, environment);
        janitor.arg(folder.path()).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Scratch { _janitor: Shell::start(&mut janitor)?, folder })
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }
}

pub(crate) struct Process {
    shell: Shell,
    log: PathBuf,
}

/// How a process ended.
pub(crate) struct Exit {
    /// As a shell gives it. `None` if the shell itself was killed.
    pub(crate) status: Option<u8>,
    pub(crate) output: String,
}

impl Process {
    /// Starts a command. Its output goes to the file `log`, and its temporary files beside that.
    pub(crate) fn start(
        words: &[OsString],
        log: &Path,
        environment: &Environment,
        priority: Priority,
    ) -> io::Result<Process> {
        let mut command = Shell::command(SUPERVISOR, environment);
        command.args(words).envs(log.parent().map(|folder| ("TMPDIR", folder)));
        let shell = Shell::start(command.stdout(Stdio::piped()).stderr(File::create(log)?))?;
        if priority == Priority::Low {
            let nice = getpriority_process(None).unwrap_or(0) + 10;
            setpriority_pgrp(Some(Pid::from_child(&shell.child)), nice).ok();
        }
        Ok(Process { shell, log: log.into() })
    }

    /// Waits for its end, unless this thread is [interrupted](interrupt::interruptible).
    pub(crate) fn finish(mut self) -> Result<Exit, Diagnostic> {
        let mut pipe = self.shell.child.stdout.take().expect("its output is a pipe");
        let patience = Timespec::try_from(interrupt::PATIENCE).ok();
        while !matches!(poll(&mut [PollFd::new(&pipe, PollFlags::IN)], patience.as_ref()), Ok(1)) {
            interrupt::check()?;
        }
        let mut status = [0; 4];
        let length = pipe.read(&mut status).unwrap_or(0);
        // The shell now ends by itself, once it has reaped its watchdog.
        self.shell.child.wait().ok();
        Ok(Exit {
            status: String::from_utf8_lossy(&status[..length]).trim().parse().ok(),
            output: String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into(),
        })
    }
}
