//! Lets Python's signal handlers run during a build or a long call, so that Ctrl-C ends it.

use std::cell::Cell;

use itir::Diagnostic;
use pyo3::prelude::*;

use crate::error::Outcome;

thread_local! {
    /// The exception of the handler that stopped this thread's work.
    static RAISED: Cell<Option<PyErr>> = const { Cell::new(None) };
}

/// Runs `work` without the GIL. If a signal handler raises meanwhile, that ends it.
pub(crate) fn detached<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T, Diagnostic> + Send,
) -> Outcome<T> {
    let outcome = py.detach(|| itir_driver::interruptible(has_raised, work));
    RAISED.take().map_or(Ok(()), Err)?;
    Ok(outcome?)
}

/// Ends the current work with an exception that Python raised in a callback, as it may for a signal.
pub(crate) fn raise_later(exception: PyErr) {
    RAISED.set(Some(exception));
}

fn has_raised() -> bool {
    let raised = RAISED.take().or_else(|| Python::try_attach(|py| py.check_signals().err())?);
    raised.map(|exception| RAISED.set(Some(exception))).is_some()
}
