//! Declares the dimensions and offsets that a GT4Py program uses.

use itir::{Connectivity, Diagnostic, DimensionKind, Name, OffsetMeaning};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::{Transcriber, class, name, unknown};
use crate::error::Outcome;
use crate::{Object, member};

impl Transcriber {
    /// Declares a `Dimension` or an `AxisLiteral`.
    pub(super) fn dimension(&mut self, dimension: &Object<'_>) -> Outcome<Name> {
        let kind = match name(&member!(dimension, "kind"))?.as_str() {
            "vertical" => DimensionKind::Vertical,
            "local" => DimensionKind::Local,
            _ => DimensionKind::Horizontal,
        };
        let name = name(&member!(dimension, "value"))?;
        match self.module.grid.declare_dimension(&name, kind) {
            Some(earlier) if earlier != kind => {
                let message = format!("two dimensions of different kinds are both called `{name}`");
                Err(Diagnostic::new("E0120", message).with_help("rename one of them").into())
            }
            _ => Ok(name),
        }
    }

    /// Declares the offsets that the program names, and those that count its sparse fields' slots.
    /// They go by name, so that the order of an offset provider does not reach the build cache.
    pub(super) fn declare_offsets(&mut self, offsets: &Object<'_>) -> Outcome<()> {
        let mut used = Vec::new();
        for (tag, offset) in offsets.cast::<PyDict>().map_err(PyErr::from)? {
            let tag = name(&tag)?;
            if self.tags.iter().any(|(used, _)| *used == tag) || self.counts_slots(&offset)? {
                used.push((tag, offset));
            }
        }
        used.sort_by(|(a, _), (b, _)| a.cmp(b));
        for (tag, offset) in used {
            let meaning = self.meaning(&tag, &offset)?;
            self.module.grid.declare_offset(&tag, meaning);
        }
        // In ITIR such a tag would be a step along its namesake. In GT4Py it never is.
        let grid = &self.module.grid;
        let is_axis = |tag| {
            grid.dimensions().any(|(name, _)| name == tag) && grid.kind(tag) != DimensionKind::Local
        };
        match self.tags.iter().find(|(tag, _)| grid.offset(tag).is_none() && is_axis(tag)) {
            None => Ok(()),
            Some((tag, span)) => {
                let message = format!("the offset `{tag}` is missing from `offset_provider`");
                Err(Diagnostic::new("E0218", message).with_label(*span, "").into())
            }
        }
    }

    fn counts_slots(&self, offset: &Object<'_>) -> PyResult<bool> {
        let Some(local) = offset.getattr_opt("neighbor_dim")? else { return Ok(false) };
        let local = name(&member!(local, "value"))?;
        Ok(self.module.grid.dimensions().any(|(name, _)| *name == local))
    }

    fn meaning(&mut self, tag: &str, offset: &Object<'_>) -> Outcome<OffsetMeaning> {
        match class(offset)?.to_str()? {
            "Dimension" => Ok(OffsetMeaning::Along(self.dimension(offset)?)),
            "NeighborConnectivityType" => {
                let source = self.dimension(&member!(offset, "source_dim"))?;
                let target = self.dimension(&member!(offset, "codomain"))?;
                let local = self.dimension(&member!(offset, "neighbor_dim"))?;
                let length = member!(offset, "max_neighbors").extract()?;
                let skip = match member!(offset, "skip_value").extract::<Option<i64>>()? {
                    None => false,
                    Some(-1) => true,
                    Some(other) => {
                        return Err(unknown(&format!("the skip value {other} of `{tag}`"), None));
                    }
                };
                let connectivity = Connectivity::new(&source, &target, &local, length);
                Ok(OffsetMeaning::Connectivity(connectivity.with_skip(skip)))
            }
            other => Err(unknown(&format!("the `{other}` that provides `{tag}`"), None)),
        }
    }
}
