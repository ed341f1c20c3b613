//! Inference and the passes, for frontends. Trees and types cross as their JSON.

use itir::{Report, Source};
use itir_driver::SourceFile;
use itir_infer::ty::{Scheme, Type};
use itir_infer::{Node, Typed};
use itir_lowering::passes;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Finding, Outcome, boundary, finding};
use crate::kernel::Options;
use crate::module::Module;

/// A module with its types and errors.
#[pyclass(frozen, module = "itir._native")]
pub(crate) struct Analysis {
    analysis: itir_infer::Analysis,
    /// Its expressions and then its symbols, as Python numbers them.
    nodes: Vec<Node>,
}

#[pymethods]
impl Analysis {
    #[staticmethod]
    fn of_text(py: Python<'_>, name: &str, text: &str) -> PyResult<Self> {
        let read = || Ok(SourceFile::read(name, text.as_bytes())?.module()?);
        Analysis::new(py, boundary(&[Source::new(name, Some(text))], || py.detach(read))?)
    }

    #[staticmethod]
    fn of_json(py: Python<'_>, json: &str) -> PyResult<Self> {
        Analysis::new(py, built(json)?)
    }

    #[staticmethod]
    fn print(json: &str) -> PyResult<String> {
        let module = built(json)?;
        boundary(&[], || Ok(module.to_string()))
    }

    #[staticmethod]
    fn print_type(json: &str) -> PyResult<String> {
        printed::<Type>(json)
    }

    #[staticmethod]
    fn print_scheme(json: &str) -> PyResult<String> {
        printed::<Scheme>(json)
    }

    fn json(&self) -> PyResult<String> {
        self.run(|| Ok(itir::json::write(self.analysis.module())))
    }

    fn module(&self) -> Module {
        self.analysis.module().clone().into()
    }

    fn report(&self) -> PyResult<String> {
        self.run(|| Ok(self.analysis.report()))
    }

    fn refuse_errors(&self) -> PyResult<()> {
        self.run(|| Ok(self.analysis.typed().map(drop)?))
    }

    fn errors(&self) -> PyResult<Vec<Finding>> {
        self.run(|| Ok(self.findings(self.analysis.errors())))
    }

    fn check(&self, py: Python<'_>) -> PyResult<Vec<Finding>> {
        let check = || self.analysis.typed().map_or_else(|errors| errors, |it| passes::check(&it));
        self.run(|| Ok(self.findings(&py.detach(check))))
    }

    fn type_of(&self, node: usize) -> PyResult<String> {
        self.answer(|| self.analysis.type_of(self.nodes[node]))
    }

    fn scheme_of(&self, node: usize) -> PyResult<String> {
        self.answer(|| self.analysis.scheme_of(self.nodes[node]))
    }

    fn program_scheme(&self, name: &str) -> PyResult<String> {
        let program = self.analysis.module().programs.iter().find(|program| program.name == name);
        self.answer(|| self.analysis.program_scheme(program?))
    }

    fn instance_of(&self, node: usize) -> PyResult<String> {
        self.answer(|| match self.nodes[node] {
            Node::Expr(id) => self.analysis.instance_of(id),
            Node::Symbol(_) => Vec::new(),
        })
    }

    fn symbol_of(&self, node: usize) -> PyResult<String> {
        self.answer(|| match self.nodes[node] {
            Node::Expr(id) => self.analysis.resolution().symbol(id).map(|symbol| symbol.index()),
            Node::Symbol(symbol) => Some(symbol.index()),
        })
    }

    fn inline(&self, py: Python<'_>) -> PyResult<Self> {
        self.pass(py, passes::inline)
    }

    fn specialise(&self, py: Python<'_>) -> PyResult<Self> {
        self.pass(py, passes::specialise)
    }

    fn to_program(&self, py: Python<'_>) -> PyResult<Self> {
        self.pass(py, passes::to_program)
    }

    fn fuse(&self, py: Python<'_>) -> PyResult<Self> {
        self.pass(py, passes::fuse)
    }

    fn extract_temporaries(&self, py: Python<'_>, options: &Options) -> PyResult<Self> {
        self.pass(py, |typed| passes::extract_temporaries(typed, options.temporaries()))
    }
}

impl Analysis {
    fn new(py: Python<'_>, module: itir::Module) -> PyResult<Self> {
        let sources = module.sources().to_vec();
        boundary(&sources, || Ok(py.detach(|| itir_infer::analyse(module))?.into()))
    }

    fn run<T>(&self, body: impl FnOnce() -> Outcome<T>) -> PyResult<T> {
        boundary(self.analysis.module().sources(), body)
    }

    fn answer<T: Serialize>(&self, question: impl FnOnce() -> T) -> PyResult<String> {
        self.run(|| Ok(serde_json::to_string(&question()).expect("types serialise")))
    }

    fn findings(&self, found: &[itir::Diagnostic]) -> Vec<Finding> {
        found.iter().map(|each| finding(each, self.analysis.module().sources())).collect()
    }

    fn pass(
        &self,
        py: Python<'_>,
        pass: impl FnOnce(&Typed) -> Result<Typed, Report> + Send,
    ) -> PyResult<Self> {
        let result = || pass(&self.analysis.typed()?);
        self.run(|| Ok((*py.detach(result).map_err(|it| it.diagnostics)?).clone().into()))
    }
}

impl From<itir_infer::Analysis> for Analysis {
    fn from(analysis: itir_infer::Analysis) -> Self {
        let (exprs, symbols) = (analysis.module().expr_ids(), analysis.module().symbol_ids());
        Analysis { nodes: exprs.map(Node::from).chain(symbols.map(Node::from)).collect(), analysis }
    }
}

/// The module of a tree that Python has built.
fn built(json: &str) -> PyResult<itir::Module> {
    let module = itir::json::read("the module", json).map_err(|mut errors| {
        for error in errors.iter_mut().filter(|error| error.code == "E0106") {
            // The caller never sees the JSON, so a place in it such as `nodes[3]: ` is no help.
            let mut rest = error.message.trim_start_matches("the module: ");
            while let Some((_, cause)) =
                rest.split_once("]: ").filter(|(place, _)| !place.contains([' ', '`']))
            {
                rest = cause;
            }
            error.message = rest.to_owned();
        }
        errors
    });
    boundary(&[], || Ok(module?))
}

fn printed<T: DeserializeOwned + ToString>(json: &str) -> PyResult<String> {
    let value: T = serde_json::from_str(json)
        .map_err(|error| PyValueError::new_err(format!("this is no well-formed type: {error}")))?;
    boundary(&[], || Ok(value.to_string()))
}
