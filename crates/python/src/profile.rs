//! Profiles as Python holds them.

use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;

/// Records from its creation until `stop`.
#[pyclass(frozen, module = "itir._native")]
pub(crate) struct Profiler(Mutex<State>);

enum State {
    Running(itir_driver::Profiler),
    Stopped(itir_driver::Profile),
}

impl Profiler {
    fn profile(&self) -> itir_driver::Profile {
        match &*self.0.lock().unwrap_or_else(PoisonError::into_inner) {
            State::Running(profiler) => profiler.profile(),
            State::Stopped(profile) => profile.clone(),
        }
    }
}

#[pymethods]
impl Profiler {
    #[new]
    fn new() -> Self {
        Profiler(State::Running(itir_driver::Profiler::start()).into())
    }

    fn stop(&self) {
        let stopped = State::Stopped(self.profile());
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = stopped;
    }

    fn table(&self) -> String {
        self.profile().to_string()
    }

    fn json(&self) -> String {
        self.profile().to_json()
    }

    fn groups(&self) -> String {
        self.profile().groups_to_json()
    }

    fn trace(&self) -> String {
        self.profile().to_trace()
    }
}
