//! Turns GT4Py's source locations into spans, and loads the Python files that they point into.

use itir::{Module, Source, SourceId, Span};
use pyo3::prelude::*;
use rustc_hash::FxHashMap;

use super::name;
use crate::{Object, member};

/// The files met so far, by their names.
#[derive(Default)]
pub(crate) struct Spans {
    files: FxHashMap<itir::Name, File>,
}

struct File {
    id: SourceId,
    lines: Vec<String>,
}

impl Spans {
    /// The span of a `SourceLocation`, if it is one and names a file.
    pub(super) fn of(&mut self, at: &Object<'_>, module: &mut Module) -> PyResult<Option<Span>> {
        if at.is_none() {
            return Ok(None);
        }
        let path = member!(at, "filename");
        if path.is_none() {
            return Ok(None);
        }
        let (line, column) = (member!(at, "line").extract()?, member!(at, "column").extract()?);
        let end_line: Option<u32> = member!(at, "end_line").extract()?;
        let end_column: Option<u32> = member!(at, "end_column").extract()?;
        let end = (end_line.unwrap_or(line), end_column.unwrap_or(column));
        self.between(at.py(), &name(&path)?, [(line, column), end], module).map(Some)
    }

    /// The span between two of Python's positions in a file.
    pub(crate) fn between(
        &mut self,
        py: Python<'_>,
        path: &str,
        ends: [(u32, u32); 2],
        module: &mut Module,
    ) -> PyResult<Span> {
        if !self.files.contains_key(path) {
            // `linecache` also knows the cells of notebooks.
            let lines: Vec<String> =
                py.import("linecache")?.call_method1("getlines", (path,))?.extract()?;
            let text = (!lines.is_empty()).then(|| lines.concat());
            let id = module.add_source(Source::new(path, text.as_deref()));
            self.files.insert(path.into(), File { id, lines });
        }
        let file = &self.files[path];
        let [start, end] = ends.map(|(line, column)| file.position(line, column));
        Ok(Span::new(file.id, start, end))
    }
}

impl File {
    /// Python counts columns in bytes, and spans count them in characters.
    fn position(&self, line: u32, column: u32) -> (u32, u32) {
        let text = self.lines.get(line.wrapping_sub(1) as usize);
        let before = text.and_then(|text| text.get(..column.wrapping_sub(1) as usize));
        (line, before.map_or(column, |before| before.chars().count() as u32 + 1))
    }
}
