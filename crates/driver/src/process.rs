//! A compiler's process, which never outlives the one that waits for it.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use itir::Diagnostic;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::interrupt;

/// A shell runs the command in a process group of its own. It ends that whole group when its input
/// is closed, as happens however we end. It also prints the exit status, which a host that ignores
/// SIGCHLD could not get from the system.
const SUPERVISOR: &str = r#"
exec 3<&0
{ read -r _ <&3; kill 0; } >/dev/null 2>&1 &
"$@" </dev/null >&2 3<&-
echo $?
kill $!
wait 2>/dev/null"#;

pub(crate) struct Process {
    shell: Child,
    log: PathBuf,
}

/// How a process ended.
pub(crate) struct Exit {
    /// As a shell gives it. `None` if the shell itself was killed.
    pub(crate) status: Option<u8>,
    pub(crate) output: String,
}

impl Process {
    /// Starts the program and the arguments of `command`. Its output goes to the file `log`.
    pub(crate) fn start(command: &Command, log: &Path) -> io::Result<Process> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SUPERVISOR, "itir"]).arg(command.get_program()).args(command.get_args());
        shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(File::create(log)?);
        Ok(Process { shell: shell.process_group(0).spawn()?, log: log.into() })
    }

    /// Waits for its end, unless this thread is [interrupted](interrupt::interruptible).
    pub(crate) fn finish(mut self) -> Result<Exit, Diagnostic> {
        let mut pipe = self.shell.stdout.take().expect("its output is a pipe");
        let patience = Timespec::try_from(interrupt::PATIENCE).ok();
        while !matches!(poll(&mut [PollFd::new(&pipe, PollFlags::IN)], patience.as_ref()), Ok(1)) {
            interrupt::check()?;
        }
        let mut status = [0; 4];
        let length = pipe.read(&mut status).unwrap_or(0);
        // The shell now ends by itself, once it has reaped its watchdog.
        let input = self.shell.stdin.take();
        self.shell.wait().ok();
        drop(input);
        Ok(Exit {
            status: String::from_utf8_lossy(&status[..length]).trim().parse().ok(),
            output: String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into(),
        })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // A forked child may hold the pipe open, so closing it is not enough.
        if let Some(mut input) = self.shell.stdin.take() {
            io::Write::write_all(&mut input, b"\n").ok();
            self.shell.wait().ok();
        }
    }
}
