//! Passes the driver's log to Python. Only threads that Python has called into us ever log.

use log::{Level, LevelFilter, Log, Metadata, Record};
use pyo3::prelude::*;

struct Logger;

impl Log for Logger {
    /// Cranelift logs too, but only for those who work on it.
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("itir")
    }

    fn log(&self, record: &Record<'_>) {
        if !self.enabled(record.metadata()) {
            return;
        }
        let (message, is_warning) = (record.args().to_string(), record.level() <= Level::Warn);
        Python::try_attach(|py| {
            let function = if is_warning { "warn" } else { "note" };
            let said =
                py.import("itir._log").and_then(|log| log.call_method1(function, (message,)));
            said.map(drop).unwrap_or_else(crate::signals::raise_later);
        });
    }

    fn flush(&self) {}
}

pub(crate) fn install() {
    log::set_logger(&Logger).ok();
    log::set_max_level(LevelFilter::Info);
}
