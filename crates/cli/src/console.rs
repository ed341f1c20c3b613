//! Results to standard output, errors and progress to standard error, and the exit status.

use std::io::{self, Write};
use std::time::Duration;

use indicatif::ProgressBar;
use itir::{Diagnostic, Source};
use log::{Level, LevelFilter, Log, Metadata, Record};

/// The code of a file that cannot be read or written.
pub(crate) const UNREADABLE: &str = "E0108";

/// Why a command ends early, from the mildest. It has been reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Failure {
    /// Nobody reads the results any more, which is no error.
    ClosedPipe = 0,
    /// A fault in the program or its data.
    Fault = 1,
    /// Wrong usage, or a file that cannot be read or written.
    Usage = 2,
}

impl Failure {
    pub(crate) fn of(errors: &[Diagnostic]) -> Failure {
        let unreadable = errors.iter().any(|error| error.code == UNREADABLE);
        if unreadable { Failure::Usage } else { Failure::Fault }
    }
}

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

pub(crate) fn exit_code(outcome: Outcome) -> u8 {
    outcome.map_or_else(|failure| failure as u8, |()| 0)
}

pub(crate) fn print(text: &str) -> Outcome {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()).map_err(|error| {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Failure::ClosedPipe,
            _ => usage(&format!("cannot write the results: {error}")),
        }
    })
}

/// A line on standard error. Its colours are dropped unless that is a terminal without `NO_COLOR`.
pub(crate) fn remark(text: &str) {
    // If this fails, there is nowhere left to say so.
    let _ = writeln!(anstream::stderr(), "{text}");
}

/// Shows the driver's warnings, and its notes too if `ITIR_LOG` is set.
pub(crate) fn show_log() {
    struct Logger;

    impl Log for Logger {
        fn enabled(&self, metadata: &Metadata<'_>) -> bool {
            metadata.target().starts_with("itir")
        }

        fn log(&self, record: &Record<'_>) {
            if self.enabled(record.metadata()) {
                let kind = if record.level() <= Level::Warn { "warning" } else { "itir" };
                remark(&format!("{kind}: {}", record.args()));
            }
        }

        fn flush(&self) {}
    }

    let is_wanted = itir_driver::is_switched_on("ITIR_LOG");
    log::set_logger(&Logger).ok();
    log::set_max_level(if is_wanted { LevelFilter::Info } else { LevelFilter::Warn });
}

pub(crate) fn usage(message: &str) -> Failure {
    remark(&format!("error: {message}"));
    Failure::Usage
}

pub(crate) fn report(errors: &[Diagnostic], sources: &[Source]) -> Failure {
    /// Past this many, the first would scroll away.
    const MOST_SHOWN: usize = 100;
    for error in errors.iter().take(MOST_SHOWN) {
        remark(&(error.render(sources, true) + "\n"));
    }
    if errors.len() > MOST_SHOWN {
        remark(&format!(
            "{} more errors and warnings; `itir-check --format json` lists all",
            errors.len() - MOST_SHOWN
        ));
    }
    Failure::of(errors)
}

/// Reports an error that has no place in a source.
impl From<Diagnostic> for Failure {
    fn from(error: Diagnostic) -> Self {
        report(&[error], &[])
    }
}

/// Does `work` on each item and then `show`s it, whatever became of the others, and gives the worst
/// failure. A terminal gets a progress bar once the batch has taken a while.
pub(crate) fn batch<T, R>(
    items: &[T],
    mut work: impl FnMut(&T) -> R,
    mut show: impl FnMut(R) -> Outcome,
) -> Outcome {
    let progress = ProgressBar::new(items.len() as u64);
    let mut worst = None;
    for (done, item) in (0..).zip(items) {
        if progress.elapsed() > Duration::from_millis(500) {
            progress.set_position(done);
        }
        let result = work(item);
        let shown =
            if progress.position() > 0 { progress.suspend(|| show(result)) } else { show(result) };
        worst = worst.max(shown.err());
    }
    progress.finish_and_clear();
    worst.map_or(Ok(()), Err)
}
