//! Reads Python's scalars, NumPy arrays and GT4Py fields as arguments, without copying an array.

use std::cell::Cell;

use itir::arguments::{Argument, Axis, Parameter, ParameterKind, View};
use itir::{Diagnostic, Dtype, Name, Scalar, Span};
use numpy::npyffi::NPY_ARRAY_WRITEABLE;
use numpy::{PyArrayDescr, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyFloat, PyString, PyTuple, PyType};
use smallvec::SmallVec;

use crate::error::{Failure, Outcome, boundary};
use crate::{Object, cuda, member};

/// An argument that may be used without the interpreter's lock. It keeps its array alive.
pub(crate) enum Held {
    Scalar(Scalar),
    Array {
        _owner: Py<PyAny>,
        first: usize,
        dtype: Dtype,
        axes: Axes,
        writable: bool,
        place: Place,
    },
}

/// Where an array lies. One on a GPU may name the stream that it is used on.
pub(crate) enum Place {
    Host,
    Device {
        stream: Option<itir_driver::Stream>,
        /// The field or connectivity of GT4Py whose array it is.
        field: Option<Py<PyAny>>,
    },
}

pub(crate) type Axes = SmallVec<[Axis; 4]>;

/// An array whose indices need not start at zero.
#[pyclass(frozen, get_all, module = "itir")]
pub(crate) struct Field {
    array: Py<PyAny>,
    start: Vec<i32>,
}

#[pymethods]
impl Field {
    #[new]
    fn new(array: Object<'_>, start: Vec<i32>) -> PyResult<Self> {
        if !cuda::is_on_device(&array)? {
            array.cast::<PyUntypedArray>()?;
        }
        Ok(Field { array: array.unbind(), start })
    }
}

impl Held {
    /// Reads `value` as what `parameter` takes. The kernel checks dtypes and ranks of arrays.
    pub(crate) fn new(parameter: &Parameter, value: &Object<'_>) -> Outcome<Self> {
        if let ParameterKind::Scalar(dtype) = parameter.kind {
            return scalar(dtype, value).map(Held::Scalar).ok_or_else(|| misfit(parameter, value));
        }
        if let Ok(array) = value.cast::<PyUntypedArray>() {
            Held::array(parameter, array, axes(array))
        } else if let Ok(field) = value.cast::<Field>() {
            let (array, start) = (field.get().array.bind(value.py()), &field.get().start);
            Held::anywhere(parameter, array, None, |axes| {
                if start.len() != axes.len() {
                    let (starts, rank) = (start.len(), axes.len());
                    return Err(wrong(parameter, &format!("has {rank} axes and {starts} starts")));
                }
                Ok(axes
                    .iter()
                    .zip(start)
                    .map(|(axis, &start)| starting(*axis, start.into()))
                    .collect())
            })
        } else if let Some(array) = value.getattr_opt(intern!(value.py(), "ndarray"))? {
            let domain = member!(value, "domain");
            Held::anywhere(parameter, &array, Some(value), |axes| {
                domain_axes(parameter, axes, &domain)
            })
        } else {
            cuda::hold(parameter, value, None, Ok)?
                .map_or_else(|| Held::constant(parameter, value), Ok)
        }
    }

    /// Reads an array whose index zero is at `origin`, which may leave out the data dimensions.
    pub(crate) fn at(
        parameter: &Parameter,
        value: &Object<'_>,
        origin: &Object<'_>,
        as_array: &Object<'_>,
    ) -> Outcome<Self> {
        let converted = (!value.is_instance_of::<PyUntypedArray>())
            .then(|| as_array.call1((value,)))
            .transpose()?;
        Held::anywhere(parameter, converted.as_ref().unwrap_or(value), None, |mut axes| {
            for (axis, index) in axes.iter_mut().zip(origin.try_iter()?) {
                *axis = starting(*axis, -i64::from(index?.extract::<i32>()?));
            }
            Ok(axes)
        })
    }

    /// Reads an array on the host or on a GPU. `indices` gets its axes, all from zero.
    fn anywhere(
        parameter: &Parameter,
        array: &Object<'_>,
        field: Option<&Object<'_>>,
        indices: impl FnOnce(Axes) -> Outcome<Axes>,
    ) -> Outcome<Self> {
        match array.cast::<PyUntypedArray>() {
            Ok(array) => Held::array(parameter, array, indices(axes(array))?),
            Err(_) => cuda::hold(parameter, array, field, indices)?
                .ok_or_else(|| misfit(parameter, array)),
        }
    }

    /// GT4Py lets a scalar stand for a field without dimensions.
    fn constant(parameter: &Parameter, value: &Object<'_>) -> Outcome<Self> {
        match &parameter.kind {
            ParameterKind::Field(dtype, dims)
                if dims.is_empty() && scalar(*dtype, value).is_some() =>
            {
                let array =
                    value.py().import("numpy")?.call_method1("array", (value, dtype.name()))?;
                array.call_method1("setflags", (false,))?;
                Held::new(parameter, &array)
            }
            _ => Err(misfit(parameter, value)),
        }
    }

    fn array(
        parameter: &Parameter,
        array: &Bound<'_, PyUntypedArray>,
        axes: Axes,
    ) -> Outcome<Self> {
        if !array.is_exact_instance_of::<PyUntypedArray>() {
            refuse_mask(&parameter.name, array, parameter.span)?;
        }
        let dtype = dtype(&array.dtype())
            .ok_or_else(|| wrong(parameter, &format!("is an array of {}", array.dtype())))?;
        // SAFETY: the object is a live NumPy array, and we hold the interpreter's lock.
        let raw = unsafe { &(*array.as_array_ptr()).fields };
        Ok(Held::Array {
            _owner: array.clone().into_any().unbind(),
            first: raw.data.expose_provenance(),
            dtype,
            axes,
            writable: raw.flags & NPY_ARRAY_WRITEABLE != 0,
            place: Place::Host,
        })
    }

    pub(crate) fn argument(&self) -> Result<Argument<'_>, Diagnostic> {
        let (first, dtype, axes, writable, place) = match self {
            Held::Scalar(value) => return Ok(Argument::Scalar(*value)),
            Held::Array { first, dtype, axes, writable, place, .. } => {
                (*first, *dtype, axes, *writable, place)
            }
        };
        let view = if let Place::Device { .. } = place {
            View::on_device(first, dtype, axes)?
        } else {
            let bytes = View::footprint(dtype, axes).unwrap_or_default();
            let lowest =
                std::ptr::with_exposed_provenance::<Cell<u8>>(first).wrapping_offset(bytes.start);
            // SAFETY: NumPy keeps all elements of an array in one allocation while the array lives.
            let memory = unsafe { std::slice::from_raw_parts(lowest, bytes.len()) };
            View::new(memory, bytes.start.unsigned_abs(), dtype, axes)?
        };
        Ok(Argument::Array(if writable { view } else { view.read_only() }))
    }
}

/// A kernel would take the values under a mask for data, and leave the mask of an output stale.
fn refuse_mask(name: &str, value: &Object<'_>, span: Option<Span>) -> Outcome<()> {
    static MASKED: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    if !value.is_instance(MASKED.import(value.py(), "numpy.ma", "MaskedArray")?)? {
        return Ok(());
    }
    Err(Diagnostic::new("E0407", format!("`{name}` is a masked array, and its mask would be lost"))
        .with_label(span, "declared here")
        .with_help(format!("pass `{name}.filled(np.nan)`, or `{name}.data` if nothing is masked"))
        .into())
}

/// Refuses the masked arrays among some values by name, which GT4Py would strip of their masks.
#[pyfunction]
pub(crate) fn refuse_masks(values: &Bound<'_, PyDict>) -> PyResult<()> {
    let mut others = values.iter().filter(|(_, value)| {
        value.is_instance_of::<PyUntypedArray>() && !value.is_exact_instance_of::<PyUntypedArray>()
    });
    boundary(&[], || {
        others.try_for_each(|(name, value)| refuse_mask(&name.to_string(), &value, None))
    })
}

fn axes(array: &Bound<'_, PyUntypedArray>) -> Axes {
    let extents = array.shape().iter().zip(array.strides());
    extents.map(|(&length, &stride)| Axis::new(0..length as i64, stride)).collect()
}

/// An axis from zero, moved to another start.
fn starting(axis: Axis, start: i64) -> Axis {
    Axis::new(start..start + axis.stop, axis.stride)
}

/// The axes of a GT4Py field. Under `python -O` nobody else checks its dimensions.
fn domain_axes(parameter: &Parameter, mut axes: Axes, domain: &Object<'_>) -> Outcome<Axes> {
    let dims = member!(domain, "dims").cast_into::<PyTuple>().map_err(PyErr::from)?;
    let fits = match &parameter.kind {
        ParameterKind::Field(_, names) => are_named(&dims, names.iter())?,
        ParameterKind::Table(table) => are_named(&dims, [&table.source, &table.local].into_iter())?,
        _ => false,
    };
    if !fits {
        let names = dims.iter().map(|dim| member!(dim, "value").extract::<String>());
        let names = names.collect::<PyResult<Vec<_>>>()?.join(", ");
        return Err(wrong(parameter, &format!("is a field over [{names}]")));
    }
    let ranges = member!(domain, "ranges");
    for (axis, range) in axes.iter_mut().zip(ranges.cast::<PyTuple>().map_err(PyErr::from)?) {
        let start = member!(range, "start").extract();
        *axis = if axis.length() == 1 {
            // One element stands for a whole range, even an endless one, if it was broadcast.
            let stop = member!(range, "stop").extract().unwrap_or(i32::MAX.into());
            let start = start.unwrap_or(i32::MIN.into());
            Axis::new(start..stop, if stop == start + 1 { axis.stride } else { 0 })
        } else {
            let start: i64 = start?;
            Axis::new(start..start.saturating_add(axis.stop), axis.stride)
        };
    }
    Ok(axes)
}

fn are_named<'a>(
    dims: &Bound<'_, PyTuple>,
    names: impl ExactSizeIterator<Item = &'a Name>,
) -> PyResult<bool> {
    let mut same = dims.len() == names.len();
    for (dim, name) in dims.iter_borrowed().zip(names) {
        same &= member!(dim, "value").cast::<PyString>()?.to_str()? == name;
    }
    Ok(same)
}

pub(crate) fn dtype(descriptor: &Bound<'_, PyArrayDescr>) -> Option<Dtype> {
    let kind = |dtype: Dtype| match dtype {
        Dtype::Bool => b'b',
        _ if dtype.is_float() => b'f',
        _ if dtype.is_unsigned() => b'u',
        _ => b'i',
    };
    let wanted = (descriptor.kind(), descriptor.itemsize());
    let found = Dtype::ALL.iter().copied().find(|&dtype| (kind(dtype), dtype.bytes()) == wanted);
    found.filter(|_| descriptor.is_native_byteorder() != Some(false))
}

/// A `bool` takes only truth values, an integer type the integers that fit, a float any real
/// number.
fn scalar(dtype: Dtype, value: &Object<'_>) -> Option<Scalar> {
    let float = || match value.cast::<PyFloat>() {
        Ok(float) => Some(float.value()),
        Err(_) if value.is_instance_of::<PyUntypedArray>() || is_complex(value) => None,
        Err(_) => value.extract::<f64>().ok(),
    };
    match dtype {
        Dtype::Bool => value.extract::<bool>().ok().map(Scalar::from),
        Dtype::Float32 => float().map(|value| Scalar::from(value as f32)),
        Dtype::Float64 => float().map(Scalar::from),
        Dtype::UInt64 => value.extract::<u64>().ok().map(Scalar::from),
        _ => {
            let integer: i64 = value.extract().ok()?;
            let scalar = Scalar::from_bits(dtype, integer as u64);
            (scalar.as_integer() == Some(integer.into())).then_some(scalar)
        }
    }
}

/// NumPy converts its complex numbers to floats, with no more than a warning.
fn is_complex(value: &Object<'_>) -> bool {
    static COMPLEX: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let class = COMPLEX.import(value.py(), "numpy", "complexfloating");
    class.and_then(|class| value.is_instance(class)).unwrap_or(false)
}

/// The error for a value of the wrong kind.
fn misfit(parameter: &Parameter, value: &Object<'_>) -> Failure {
    wrong(parameter, &format!("is {}", describe(value)))
}

/// A value's class, and the value too if that is short.
pub(crate) fn describe(value: &Object<'_>) -> String {
    let class = value.get_type().name().map(|name| name.to_string()).unwrap_or_default();
    match value.to_string() {
        text if text.len() <= 40 && !text.contains('\n') => format!("the {class} {text}"),
        _ => format!("a {class}"),
    }
}

pub(crate) fn wrong(Parameter { name, kind, span, .. }: &Parameter, fact: &str) -> Failure {
    let message = format!("`{name}` must be {kind}, but {fact}");
    Diagnostic::new("E0402", message).with_label(*span, "declared here").into()
}
