//! The calling thread's queue of deferred calls.

use itir_driver::deferred;
use pyo3::prelude::*;

use crate::error::boundary;
use crate::signals::detached;

#[pyfunction]
pub(crate) fn begin_deferring() {
    deferred::begin();
}

#[pyfunction]
pub(crate) fn end_deferring(py: Python<'_>) -> PyResult<()> {
    boundary(&[], || detached(py, deferred::end))
}

/// A profile shows the `reason`.
#[pyfunction]
pub(crate) fn flush(py: Python<'_>, reason: &str) -> PyResult<()> {
    if !deferred::is_on() {
        return Ok(());
    }
    boundary(&[], || detached(py, || deferred::flush(|| reason.into())))
}
