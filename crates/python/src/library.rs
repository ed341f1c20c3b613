//! Routines of the stencil language and of GTScript as Python holds them.

use std::path::PathBuf;
use std::sync::Arc;

use itir::{Diagnostic, Dtype, Name, Scalar};
use itir_driver::SourceFile;
use itir_lowering::routine::{self, Element, Given, Pure, Type};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::Object;
use crate::error::boundary;
use crate::kernel::{Kernel, Options};
use crate::module::Module;

/// Checked routines.
#[pyclass(frozen, module = "itir._native")]
pub(crate) struct Library(pub(crate) Arc<routine::Library>);

/// An argument's dtype, its rank, and its components if it is a vector.
type Description = (String, usize, Vec<String>);

#[pymethods]
impl Library {
    #[staticmethod]
    fn read(path: PathBuf) -> PyResult<Self> {
        let file = boundary(&[], || Ok(SourceFile::open(&path)?))?;
        boundary(&[file.source()], || Ok(Library(file.library()?.0.into())))
    }

    /// Each routine's name, with those of its parameters.
    fn routines(&self) -> Vec<(&str, Vec<&str>)> {
        let routines = self.0.routines().map(|routine| {
            let parameters = routine.parameters.iter().map(|parameter| parameter.name.as_str());
            (routine.name.as_str(), parameters.collect())
        });
        routines.collect()
    }

    /// The reports of the warnings about its routines.
    fn warnings(&self) -> PyResult<Vec<String>> {
        let sources = self.0.sources();
        boundary(sources, || {
            let warnings = routine::check(&self.0)?.into_iter().flat_map(|report| report.warnings);
            Ok(warnings.map(|warning| warning.render(sources, false)).collect())
        })
    }

    /// The program of a routine, for the types that its annotations state or imply.
    fn module(&self, entry: &str) -> PyResult<Module> {
        boundary(self.0.sources(), || Ok(routine::purify(&self.0, entry, &[])?.module.into()))
    }

    fn specialise(
        &self,
        py: Python<'_>,
        entry: &str,
        arguments: Vec<Option<Description>>,
        options: &Options,
    ) -> PyResult<(Specialised, Kernel)> {
        let given = arguments.into_iter().map(|argument| {
            let (dtype, rank, components) = argument?;
            let element = match Dtype::from_name(&dtype) {
                Some(dtype) => dtype.into(),
                None if dtype == "int" || dtype == "float" => Element::Named(dtype.into()),
                None => Element::Any,
            };
            Some(match components.is_empty() {
                true => Type::of_rank(rank, element),
                false => Type::Vector(element, components.iter().map(Name::new).collect()),
            })
        });
        let given = Vec::from_iter(given);
        boundary(self.0.sources(), || {
            let (kernel, pure) =
                py.detach(|| Kernel::for_routine(&self.0, entry, &given, options))?;
            Ok((Specialised(pure), kernel))
        })
    }
}

/// A routine for the types of some arguments.
#[pyclass(frozen, module = "itir._native")]
pub(crate) struct Specialised(Pure);

type Placement = ([i32; 3], Vec<Vec<i32>>, Vec<Vec<usize>>);

#[pymethods]
impl Specialised {
    /// Each argument's name, dtype and default, and whether it may be allocated.
    fn arguments<'py>(&self, py: Python<'py>) -> PyResult<Vec<(&str, &str, Object<'py>, bool)>> {
        let arguments = self.0.arguments.iter().map(|argument| {
            let default = match argument.default {
                Some(Scalar::Bool(value)) => value.into_bound_py_any(py),
                Some(value) if value.dtype().is_float() => value.as_float().into_bound_py_any(py),
                value => value.and_then(Scalar::as_integer).into_bound_py_any(py),
            };
            Ok((argument.name.as_str(), argument.dtype.name(), default?, argument.is_output))
        });
        arguments.collect()
    }

    /// The domain, and each argument's origin and shape.
    fn place(
        &self,
        shapes: Vec<Option<Vec<usize>>>,
        origins: Vec<Option<Vec<i32>>>,
        domain: Option<Vec<i32>>,
    ) -> PyResult<Placement> {
        boundary(self.0.module.sources(), || {
            let domain = domain.map(<[i32; 3]>::try_from).transpose().map_err(|sizes| {
                Diagnostic::new("E0612", format!("a domain has three sizes, and not {sizes:?}"))
            })?;
            let given =
                shapes.into_iter().zip(origins).map(|(shape, origin)| Given { shape, origin });
            let placement = self.0.place(&Vec::from_iter(given), domain)?;
            Ok((placement.domain, placement.origins, placement.shapes))
        })
    }
}
