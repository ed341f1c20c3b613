//! Kernels as Python calls them.

use std::collections::HashMap;
use std::sync::Arc;

use itir::arguments::{Parameter, ParameterKind};
use itir::limits::deep;
use itir::{Diagnostic, Name, Program, Scalar, Source, Symbol, SymbolId};
use itir_driver::deferred::Deferral;
use itir_driver::{Backend, Listing, OnGpu, Preparation, Temporaries};
use itir_infer::{Nesting, Typed};
use itir_lowering::routine::{Library, Pure, Type};
use pyo3::exceptions::{PyKeyError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::arguments::{Held, describe};
use crate::deferred::Queue;
use crate::error::{Outcome, boundary};
use crate::signals::detached;
use crate::{Object, cuda};

/// A program that takes a value for each parameter, and its neighbour tables by name.
#[pyclass(frozen, module = "itir._native")]
pub(crate) struct Kernel {
    kernel: itir_driver::Kernel,
    sources: Vec<Source>,
    /// Only a kernel for a GPU has them.
    known_tables: Option<cuda::KnownTables>,
    parameters: Vec<(Symbol, Nesting)>,
}

impl Kernel {
    /// `known` has the text of each scalar argument that is the same in all calls.
    pub(crate) fn new(
        typed: &Typed,
        program: &Program,
        options: &Options,
        known: &HashMap<String, String>,
    ) -> Outcome<Self> {
        let known = typed.signature(program)?.parameters.into_iter().filter_map(|parameter| {
            let ParameterKind::Scalar(dtype) = parameter.kind else { return None };
            let value = Scalar::parse(known.get(parameter.name.as_str())?, dtype)?;
            Some((parameter.name, value))
        });
        let own = options.0.clone().with_environment()?.with_known(known.collect());
        let parameter = |&id: &SymbolId| (typed.module()[id].clone(), typed.nesting(id));
        Ok(Kernel {
            kernel: itir_driver::Kernel::new(typed, program, &own)?,
            sources: typed.module().sources().to_vec(),
            known_tables: (options.1 == Backend::Cuda).then(Default::default),
            parameters: program.parameters.iter().map(parameter).collect(),
        })
    }

    pub(crate) fn for_routine(
        library: &Arc<Library>,
        entry: &str,
        given: &[Option<Type>],
        options: &Options,
    ) -> Outcome<(Self, Pure)> {
        let own = options.0.clone().with_environment()?;
        let (kernel, pure) = itir_driver::Kernel::for_routine(library, entry, given, &own)?;
        let symbols = pure.module.programs.iter().flat_map(|program| &program.parameters);
        let parameters = symbols.map(|&id| (pure.module[id].clone(), Nesting::Leaf)).collect();
        let (sources, known_tables) =
            (library.sources().to_vec(), (options.1 == Backend::Cuda).then(Default::default));
        Ok((Kernel { kernel, sources, known_tables, parameters }, pure))
    }

    fn hold(&self, values: &Bound<'_, PyTuple>, tables: &Object<'_>) -> Outcome<Vec<Held>> {
        let signature = self.kernel.signature();
        if values.len() != self.parameters.len() {
            let (name, wanted, given) = (&signature.name, self.parameters.len(), values.len());
            let message = format!("`{name}` takes {wanted} arguments, but got {given}");
            return Err(Diagnostic::new("E0401", message).into());
        }
        let mut held = Vec::with_capacity(signature.parameters.len());
        for ((symbol, nesting), value) in self.parameters.iter().zip(values.iter_borrowed()) {
            self.hold_leaves(symbol, nesting, &value, &mut held)?;
        }
        for parameter in &signature.parameters[held.len()..] {
            let table = match tables.get_item(parameter.name.as_str()) {
                Err(error) if error.is_instance_of::<PyKeyError>(tables.py()) => {
                    return Err(signature.missing(parameter).into());
                }
                table => table?,
            };
            held.push(Held::new(parameter, &table)?);
        }
        Ok(held)
    }

    fn run(&self, py: Python<'_>, held: Vec<Held>) -> Outcome<f64> {
        let (parameters, held) = (&self.kernel.signature().parameters, Arc::new(held));
        let stream =
            self.known_tables.as_ref().map(|_| cuda::stream(parameters, &held)).transpose()?;
        let findings =
            self.known_tables.as_ref().and_then(|known| known.findings(py, parameters, &held));
        let gpu = stream.map(|stream| OnGpu { stream, findings: findings.as_deref() });
        let queue = Queue::current(py)?;
        let queue = queue.as_ref().map(|queue| &queue.get().calls);
        detached(py, || {
            let mut arguments = Vec::with_capacity(held.len());
            for held in held.iter() {
                arguments.push(held.argument()?);
            }
            let deferral = queue.map(|queue| Deferral { queue, owner: held.clone() });
            // SAFETY: by `__cuda_array_interface__`, the stream exists, and an array's owner frees it
            // in the stream's order.
            Ok(unsafe { self.kernel.timed(&arguments, gpu, deferral) }?.as_secs_f64())
        })
    }

    fn hold_leaves(
        &self,
        symbol: &Symbol,
        nesting: &Nesting,
        value: &Object<'_>,
        held: &mut Vec<Held>,
    ) -> Outcome<()> {
        let Nesting::Tuple(members) = nesting else {
            held.push(Held::new(&self.kernel.signature().parameters[held.len()], value)?);
            return Ok(());
        };
        let Some(values) = value.cast::<PyTuple>().ok().filter(|t| t.len() == members.len()) else {
            let (name, wanted, given) = (&symbol.name, members.len(), describe(value));
            let message = format!("`{name}` needs a tuple of {wanted} in the place of {given}");
            return Err(Diagnostic::new("E0402", message)
                .with_label(symbol.span, "declared here")
                .into());
        };
        let mut pairs = members.iter().zip(values);
        pairs.try_for_each(|(nesting, value)| {
            deep(|| self.hold_leaves(symbol, nesting, &value, held))
        })
    }
}

#[pymethods]
impl Kernel {
    /// The names of the values that it takes.
    #[getter]
    fn parameters(&self) -> Vec<&str> {
        self.parameters.iter().map(|(symbol, _)| symbol.name.as_str()).collect()
    }

    /// Says which arrays to compile ahead for: by name, the contiguous axis and whether the elements
    /// have 64 bits. Without `layouts`, the first axis of each is contiguous.
    fn expect(&self, layouts: Option<HashMap<String, (usize, bool)>>) {
        let stated =
            |parameter: &Parameter| layouts.as_ref()?.get(parameter.name.as_str()).copied();
        self.kernel.expect(layouts.is_some().then_some(&stated));
    }

    fn lacks_library(&self) -> PyResult<bool> {
        boundary(&self.sources, || Ok(self.kernel.lacks_library()?))
    }

    /// The members of each [`Listing`].
    fn listings(&self, py: Python<'_>) -> PyResult<Vec<[String; 5]>> {
        let members = |it: Listing| [it.tier.into(), it.itir, it.explanation, it.lir, it.cpp];
        boundary(&self.sources, || {
            Ok(detached(py, || self.kernel.listings())?.into_iter().map(members).collect())
        })
    }

    /// `step` names a [`Preparation`].
    fn prepare(&self, py: Python<'_>, step: &str) -> PyResult<()> {
        let step = match step {
            "cache" => Preparation::Cache,
            "order" => Preparation::Order,
            "load" => Preparation::Load,
            "code" => Preparation::Code,
            _ => return Err(refusal("step", step, "'cache', 'order', 'load' or 'code'")),
        };
        boundary(&self.sources, || detached(py, || self.kernel.take(step)))
    }

    /// Runs the program, and returns the seconds that it took.
    fn call(&self, values: &Bound<'_, PyTuple>, tables: &Object<'_>) -> PyResult<f64> {
        boundary(&self.sources, || self.run(values.py(), self.hold(values, tables)?))
    }

    /// As `call`, for a routine. Index zero of each array is at its entry in `origins`, under its
    /// entry in `names`. `as_array` converts those that are no NumPy arrays.
    fn call_at(
        &self,
        values: &Bound<'_, PyTuple>,
        names: &Bound<'_, PyTuple>,
        origins: &Object<'_>,
        as_array: &Object<'_>,
    ) -> PyResult<f64> {
        let parameters = &self.kernel.signature().parameters;
        boundary(&self.sources, || {
            let mut held = Vec::with_capacity(parameters.len());
            for (index, (parameter, value)) in
                parameters.iter().zip(values.iter_borrowed()).enumerate()
            {
                held.push(match parameter.kind {
                    ParameterKind::Scalar(_) => Held::new(parameter, &value)?,
                    _ => {
                        let origin = origins.get_item(names.get_borrowed_item(index)?)?;
                        Held::at(parameter, &value, &origin, as_array)?
                    }
                });
            }
            self.run(values.py(), held)
        })
    }
}

/// The driver's options, from their spelling in Python.
#[pyclass(frozen, module = "itir._native")]
pub(crate) struct Options(itir_driver::Options, Backend, Temporaries);

impl Options {
    pub(crate) fn temporaries(&self) -> &Temporaries {
        &self.2
    }
}

#[derive(FromPyObject)]
enum Policy {
    Word(String),
    Names(Vec<String>),
}

#[pymethods]
impl Options {
    #[new]
    fn new(
        backend: &str,
        checked: bool,
        strict_fp: bool,
        temporaries: Policy,
        find_nans: bool,
    ) -> PyResult<Self> {
        let backend = match backend {
            "cpu" => Backend::Cpu,
            "cuda" => Backend::Cuda,
            "interpreter" => Backend::Interpreter,
            _ => return Err(refusal("backend", backend, "'cpu', 'cuda' or 'interpreter'")),
        };
        let temporaries = match temporaries {
            Policy::Names(names) => Temporaries::Named(names.iter().map(Name::new).collect()),
            Policy::Word(word) => match word.as_str() {
                "auto" => Temporaries::Auto,
                "none" => Temporaries::None,
                "all" => Temporaries::All,
                _ => return Err(refusal("temporaries", &word, "'auto', 'none', 'all' or a list")),
            },
        };
        let options = itir_driver::Options::default().with_backend(backend).with_checked(checked);
        let options = options
            .with_find_nans(find_nans)
            .with_strict_fp(strict_fp)
            .with_temporaries(temporaries.clone());
        Ok(Options(options, backend, temporaries))
    }
}

fn refusal(option: &str, value: &str, choices: &str) -> PyErr {
    PyValueError::new_err(format!("{option} must be {choices}, not '{value}'"))
}

/// Sets how many threads each later call may use, in the place of `OMP_NUM_THREADS`.
#[pyfunction]
pub(crate) fn set_threads(count: std::num::NonZero<usize>) {
    itir_driver::set_threads(count);
}

/// Builds the C++ of every kernel that has run or has been compiled ahead, and waits for it.
#[pyfunction]
pub(crate) fn finish_builds(py: Python<'_>) -> PyResult<()> {
    boundary(&[], || detached(py, itir_driver::finish_builds))
}
