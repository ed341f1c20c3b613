//! How far a program reads, for callers that split a domain.

use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::error::boundary;
use crate::module::Module;

/// For each field that is read and each of its dimensions, the members of an `itir.Halo`.
#[pyfunction]
pub(crate) fn halos<'py>(
    py: Python<'py>,
    module: &Module,
    entry: &str,
) -> PyResult<Bound<'py, PyDict>> {
    boundary(module.sources(), || {
        let typed = module.typed()?;
        let extents =
            itir_lowering::extents(&itir_lowering::inline(typed, typed.entry(Some(entry))?)?);
        let fields = PyDict::new(py);
        for inputs in extents.inputs().chunk_by(|a, b| a.argument == b.argument) {
            let dimensions = PyDict::new(py);
            for itir_lowering::InputExtent { dimension, halo, .. } in inputs {
                let members = (halo.low, halo.high, halo.hops, halo.dynamic);
                dimensions.set_item(dimension.as_str(), members)?;
            }
            fields.set_item(inputs[0].argument.as_str(), dimensions)?;
        }
        Ok(fields)
    })
}
