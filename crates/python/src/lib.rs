//! `itir._native`, the extension module of the Python package. `python/itir/_native.pyi` lists it.
//!
//! ```python
//! module = _native.Module.from_gt4py(program, parameter_types, offsets, column_axis)
//! kernel = module.kernel(None, _native.Options("cpu", False, False, "auto", False), {})
//! kernel.call(arguments, tables)
//! ```

mod analysis;
mod arguments;
mod cartesian;
mod check;
mod cuda;
mod deferred;
mod error;
mod halos;
mod kernel;
mod library;
mod logging;
mod module;
mod profile;
mod signals;
mod transcribe;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::analysis::Analysis;
    #[pymodule_export]
    const MOST_NODES: usize = itir::limits::NODES;

    #[pymodule_export]
    use crate::{
        arguments::{Field, refuse_masks},
        cartesian::cartesian_library,
        check::{check, render},
        cuda::offer_nvrtc,
        deferred::Queue,
        halos::halos,
        kernel::{Kernel, Options, finish_builds, set_threads},
        library::{Library, Specialised},
        module::Module,
        profile::Profiler,
    };

    /// Runs `itir` or `itir-check`, as the first argument says, and returns its exit status.
    #[pyo3::pyfunction]
    fn command(py: pyo3::Python<'_>, arguments: Vec<std::ffi::OsString>) -> u8 {
        let is_check = arguments.first().is_some_and(|name| name == "itir-check");
        py.detach(|| {
            if is_check { itir_cli::itir_check(arguments) } else { itir_cli::itir(arguments) }
        })
    }

    #[pyo3::pyfunction]
    fn is_switched_on(variable: &str) -> bool {
        itir_driver::is_switched_on(variable)
    }

    #[pymodule_init]
    fn start(_module: &pyo3::Bound<'_, pyo3::types::PyModule>) -> pyo3::PyResult<()> {
        crate::logging::install();
        Ok(())
    }
}

type Object<'py> = pyo3::Bound<'py, pyo3::PyAny>;

/// `object.name`, with the name interned.
macro_rules! member {
    ($object:expr, $name:literal) => {
        $object.getattr(pyo3::intern!($object.py(), $name))?
    };
}
use member;
