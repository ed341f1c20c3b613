//! Arrays on a GPU, as `__cuda_array_interface__` describes them.

use std::sync::{Arc, Mutex};

use itir::arguments::{Axis, Parameter, ParameterKind};
use itir_driver::{Stream, TableFindings};
use numpy::PyArrayDescr;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyWeakrefReference};

use crate::Object;
use crate::arguments::{Axes, Held, Place, dtype, wrong};
use crate::error::Outcome;

pub(crate) fn is_on_device(value: &Object<'_>) -> PyResult<bool> {
    value.hasattr(intern!(value.py(), "__cuda_array_interface__"))
}

/// Reads `value` if it is an array on a GPU. `indices` gets its axes, all from zero.
pub(crate) fn hold(
    parameter: &Parameter,
    value: &Object<'_>,
    field: Option<&Object<'_>>,
    indices: impl FnOnce(Axes) -> Outcome<Axes>,
) -> Outcome<Option<Held>> {
    let py = value.py();
    let Some(interface) = value.getattr_opt(intern!(py, "__cuda_array_interface__"))? else {
        return Ok(None);
    };
    let interface = interface.cast_into::<PyDict>().map_err(PyErr::from)?;
    let required = |key: &str| interface.as_any().get_item(key);
    let optional = |key: &str| Ok::<_, PyErr>(interface.get_item(key)?.filter(|v| !v.is_none()));

    let descriptor = PyArrayDescr::new(py, required("typestr")?)?;
    let dtype = dtype(&descriptor)
        .ok_or_else(|| wrong(parameter, &format!("is an array of {descriptor}")))?;
    if optional("mask")?.is_some() {
        return Err(wrong(parameter, "has a mask"));
    }
    let shape: Vec<u32> = required("shape")?.extract()?;
    let mut axes: Axes = shape.iter().map(|&length| Axis::new(0..length.into(), 0)).collect();
    if let Some(strides) = optional("strides")? {
        let strides: Vec<isize> = strides.extract()?;
        axes.iter_mut().zip(strides).for_each(|(axis, stride)| axis.stride = stride);
    } else {
        axes.iter_mut().rfold(dtype.bytes() as isize, |stride, axis| {
            axis.stride = stride;
            stride.saturating_mul(axis.length() as isize)
        });
    }
    let (first, read_only): (usize, bool) = required("data")?.extract()?;
    let stream = optional("stream")?.map(|handle| handle.extract()).transpose()?;
    Ok(Some(Held::Array {
        _owner: value.clone().unbind(),
        first,
        dtype,
        axes: indices(axes)?,
        writable: !read_only,
        place: Place::Device {
            stream: stream.map(Stream::from_handle),
            field: field.map(|it| it.clone().unbind()),
        },
    }))
}

/// The stream that a call's arrays name; CuPy's name the current one. Arrays on the host are
/// refused rather than copied at every call, unless they are single values.
pub(crate) fn stream(parameters: &[Parameter], held: &[Held]) -> Outcome<Stream> {
    let mut common = None;
    for (parameter, held) in parameters.iter().zip(held) {
        match held {
            Held::Array { place: Place::Host, axes, .. } if !axes.is_empty() => {
                return Err(wrong(
                    parameter,
                    "is on the host, and the cuda backend needs it on the GPU",
                ));
            }
            &Held::Array { place: Place::Device { stream: Some(own), .. }, .. }
                if *common.get_or_insert(own) != own =>
            {
                return Err(wrong(parameter, "is on another stream than the arrays before it"));
            }
            _ => {}
        }
    }
    Ok(common.unwrap_or(Stream::DEFAULT))
}

/// What a kernel's calls have found out about each set of connectivities that is still alive.
#[derive(Default)]
pub(crate) struct KnownTables(Mutex<Vec<Known>>);

struct Known {
    connectivities: Vec<Py<PyWeakrefReference>>,
    findings: Arc<TableFindings>,
}

impl KnownTables {
    /// The findings for a call whose tables are all GT4Py's connectivities. Those refuse assignment,
    /// which a field that serves as a table does not.
    pub(crate) fn findings(
        &self,
        py: Python<'_>,
        parameters: &[Parameter],
        held: &[Held],
    ) -> Option<Arc<TableFindings>> {
        let tables = parameters
            .iter()
            .zip(held)
            .filter(|(it, _)| matches!(it.kind, ParameterKind::Table(_)));
        let connectivities = tables.map(|(_, table)| {
            let Held::Array { place: Place::Device { field: Some(field), .. }, .. } = table else {
                return None;
            };
            let field = field.bind(py);
            field.getattr_opt(intern!(py, "skip_value")).ok()??;
            PyWeakrefReference::new(field).ok().map(Bound::unbind)
        });
        let connectivities = connectivities.collect::<Option<Vec<_>>>()?;
        let mut all = self.0.try_lock().ok()?;
        all.retain(|known| known.connectivities.iter().all(|it| it.bind(py).upgrade().is_some()));
        // Python has one plain weak reference for each object.
        let is_same =
            |known: &Known| known.connectivities.iter().zip(&connectivities).all(|(a, b)| a.is(b));
        let place = all.iter().position(is_same);
        let place = place.unwrap_or_else(|| {
            all.push(Known { connectivities, findings: Arc::default() });
            all.len() - 1
        });
        Some(all[place].findings.clone())
    }
}

/// Names a copy of NVRTC that the dynamic loader would not find.
#[pyfunction]
pub(crate) fn offer_nvrtc(library: std::path::PathBuf) {
    itir_driver::offer_nvrtc(library);
}
