//! The queue of a `with itir.deferred():`, which belongs to one thread and one context of Python.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, ThreadId};

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::error::boundary;
use crate::signals::detached;

/// A `ContextVar`, so that another task of `asyncio` is not deferred while this one awaits.
static CURRENT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();

#[pyclass(frozen, module = "itir._native")]
pub(crate) struct Queue {
    pub(crate) calls: itir_driver::deferred::Queue,
    /// Another thread may inherit the context, and so may a task that outlives the block.
    thread: ThreadId,
    is_open: AtomicBool,
}

#[pymethods]
impl Queue {
    /// A new queue, which becomes the current one.
    #[staticmethod]
    fn open(py: Python<'_>) -> PyResult<Py<Self>> {
        let (calls, thread) = (Default::default(), thread::current().id());
        let queue = Py::new(py, Queue { calls, thread, is_open: true.into() })?;
        let variable = CURRENT.get_or_try_init(py, || {
            py.import("contextvars")?.call_method1("ContextVar", ("queue",)).map(Bound::unbind)
        })?;
        variable.call_method1(py, "set", (&queue,))?;
        Ok(queue)
    }

    /// The queue that a call would join.
    #[staticmethod]
    pub(crate) fn current(py: Python<'_>) -> PyResult<Option<Py<Self>>> {
        let Some(variable) = CURRENT.get(py) else { return Ok(None) };
        let queue: Option<Py<Self>> =
            variable.call_method1(py, intern!(py, "get"), (py.None(),))?.extract(py)?;
        Ok(queue.filter(|it| {
            it.get().is_open.load(Relaxed) && it.get().thread == thread::current().id()
        }))
    }

    /// Lets no more calls join.
    fn close(&self) {
        self.is_open.store(false, Relaxed);
    }

    /// A profile shows the `reason`.
    fn flush(&self, py: Python<'_>, reason: &str) -> PyResult<()> {
        boundary(&[], || detached(py, || self.calls.flush(|| reason.into())))
    }
}
