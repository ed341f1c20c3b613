//! A module as Python holds it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use itir::{Diagnostic, DimensionKind};
use itir_driver::SourceFile;
use itir_infer::Typed;
use pyo3::prelude::*;

use crate::Object;
use crate::error::{Outcome, boundary};
use crate::kernel::{Kernel, Options};
use crate::transcribe::transcribe;

/// Some programs, which are typed when the first is needed. It is pickled as its JSON.
#[pyclass(frozen, module = "itir._native")]
pub(crate) struct Module {
    module: Arc<itir::Module>,
    typed: OnceLock<Result<Typed, Vec<Diagnostic>>>,
}

#[pymethods]
impl Module {
    #[new]
    fn new(json: &str) -> PyResult<Self> {
        boundary(&[], || Ok(itir::json::read("pickle", json)?.into()))
    }

    fn __getnewargs__(&self) -> PyResult<(String,)> {
        boundary(&[], || Ok((itir::json::write(&self.module),)))
    }

    #[staticmethod]
    fn read(path: PathBuf) -> PyResult<Self> {
        let file = boundary(&[], || Ok(SourceFile::open(&path)?))?;
        boundary(&[file.source()], || Ok(file.module()?.into()))
    }

    #[staticmethod]
    fn from_gt4py(
        program: &Object<'_>,
        types: Vec<Object<'_>>,
        offsets: &Object<'_>,
        column_axis: Option<&Object<'_>>,
    ) -> PyResult<Self> {
        boundary(&[], || Ok(transcribe(program, &types, offsets, column_axis)?.into()))
    }

    fn to_text(&self) -> PyResult<String> {
        boundary(&[], || Ok(itir::text::print(&self.module)))
    }

    /// The names of its programs, if it is well typed.
    fn programs(&self) -> PyResult<Vec<&str>> {
        boundary(self.module.sources(), || self.typed())?;
        Ok(self.module.programs.iter().map(|program| program.name.as_str()).collect())
    }

    /// The names of its neighbour tables.
    fn tables(&self) -> Vec<&str> {
        self.module.grid.connectivities().map(|(tag, _)| tag.as_str()).collect()
    }

    /// Refuses a sum over a sparse field whose table is undeclared. The interpreter would run it,
    /// and count the missing neighbours.
    fn require_tables(&self) -> PyResult<()> {
        let grid = &self.module.grid;
        let mut locals = grid.dimensions().filter(|&(_, kind)| kind == DimensionKind::Local);
        if locals.all(|(local, _)| grid.connectivity_of(local).is_some()) {
            return Ok(());
        }
        boundary(self.module.sources(), || {
            let typed = self.typed()?;
            match itir_lowering::inline(typed, typed.entry(None)?) {
                Err(error) if error.code == "E0218" => Err(error.into()),
                _ => Ok(()),
            }
        })
    }

    fn kernel(
        &self,
        py: Python<'_>,
        entry: Option<&str>,
        options: &Options,
        known: HashMap<String, String>,
    ) -> PyResult<Kernel> {
        boundary(self.module.sources(), || {
            py.detach(|| {
                let typed = self.typed()?;
                Kernel::new(typed, typed.entry(entry)?, options, &known)
            })
        })
    }
}

impl Module {
    pub(crate) fn shared(&self) -> Arc<itir::Module> {
        self.module.clone()
    }

    pub(crate) fn sources(&self) -> &[itir::Source] {
        self.module.sources()
    }

    pub(crate) fn typed(&self) -> Outcome<&Typed> {
        let typed = self.typed.get_or_init(|| itir_infer::infer(self.module.clone()));
        typed.as_ref().map_err(|errors| errors.clone().into())
    }
}

impl From<itir::Module> for Module {
    fn from(module: itir::Module) -> Self {
        Module { module: module.into(), typed: OnceLock::new() }
    }
}
