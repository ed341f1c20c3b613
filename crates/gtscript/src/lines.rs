//! From byte offsets to lines and columns.

use itir::{SourceId, Span};
use ruff_text_size::{Ranged, TextSize};

pub(crate) struct Lines {
    source: SourceId,
    starts: Vec<usize>,
    /// The offsets of the bytes that start no character.
    continuations: Vec<usize>,
}

impl Lines {
    pub(crate) fn new(source: SourceId, text: &str) -> Lines {
        let starts = text.match_indices('\n').map(|(offset, _)| offset + 1);
        let continuations = (0..text.len()).filter(|&offset| !text.is_char_boundary(offset));
        Lines {
            source,
            starts: [0].into_iter().chain(starts).collect(),
            continuations: continuations.collect(),
        }
    }

    pub(crate) fn span(&self, node: impl Ranged) -> Option<Span> {
        Some(Span::new(self.source, self.position(node.start()), self.position(node.end())))
    }

    fn position(&self, offset: TextSize) -> (u32, u32) {
        let characters =
            |offset| offset - self.continuations.partition_point(|&byte| byte < offset);
        let line = self.starts.partition_point(|&start| start <= offset.to_usize());
        (
            line as u32,
            (characters(offset.to_usize()) - characters(self.starts[line - 1])) as u32 + 1,
        )
    }
}
