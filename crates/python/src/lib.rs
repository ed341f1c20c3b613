//! `itir._native`, the extension module of the Python package. `python/itir/_native.pyi` lists it.
//!
//! ```python
//! module = _native.Module.from_gt4py(program, parameter_types, offsets, column_axis)
//! kernel = module.kernel(None, _native.Options("cpu", False, False, "auto"))
//! kernel.call(arguments, tables)
//! ```

mod analysis;
mod arguments;
mod cartesian;
mod check;
mod cuda;
mod error;
mod halos;
mod kernel;
mod library;
mod logging;
mod module;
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
        halos::halos,
        kernel::{Kernel, Options, finish_builds, set_threads},
        library::{Library, Specialised},
        module::Module,
    };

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
