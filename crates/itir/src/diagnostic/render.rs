//! Shows a diagnostic the way rustc does.

use std::ops::Range;

use annotate_snippets::{
    AnnotationKind, Element, Level, Origin, Renderer, Snippet, normalize_untrusted_str,
};
use indexmap::IndexMap;

use super::{Diagnostic, Label, Source};

/// A span of more lines is shown by its first, since the marks would hide what they mark.
const MOST_LINES: u32 = 6;
/// A longer line is not quoted, since each error on it would cost the time to lay it all out.
const MOST_BYTES: usize = 512 << 10;

impl Diagnostic {
    /// The report with the lines that it points at, without a final newline. `sources` are those of
    /// its module. Where the text of one is not at hand, its name, line and column are shown.
    pub fn render(&self, sources: &[Source], colour: bool) -> String {
        let mut by_source: IndexMap<usize, Vec<(AnnotationKind, &Label)>> = IndexMap::new();
        for (index, label) in self.labels.iter().enumerate() {
            let kind = if index == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
            by_source.entry(label.span.source.index()).or_default().push((kind, label));
        }

        let mut elements: Vec<Element<'_>> = Vec::new();
        for (index, labels) in by_source {
            let Some(source) = sources.get(index) else { continue };
            match snippet(source, &labels) {
                Some(snippet) => elements.push(snippet),
                None => elements.extend(labels.iter().flat_map(|(_, label)| place(source, label))),
            }
        }
        elements.extend(
            self.help
                .as_deref()
                .map(|help| Level::HELP.message(normalize_untrusted_str(help)).into()),
        );

        let level = if self.is_error() { Level::ERROR } else { Level::WARNING };
        let report = level.primary_title(&self.message).id(self.code).elements(elements);
        if colour { Renderer::styled() } else { Renderer::plain() }.render(&[report])
    }
}

/// `None` if the source has no text, or a labelled line is missing or too long.
fn snippet<'a>(source: &'a Source, labels: &[(AnnotationKind, &'a Label)]) -> Option<Element<'a>> {
    let text = source.text.as_deref()?;
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let first_line = labels.iter().map(|(_, label)| label.span.start.0).min()?;
    let text = &text[line(text, first_line.checked_sub(1)?)?.start..];

    let mut annotations = Vec::new();
    let mut used = 0;
    for (kind, Label { span, message }) in labels {
        let first = line(text, span.start.0 - first_line)?;
        let start = column(text, &first, span.start.1);
        let lines = span.end.0.checked_sub(span.start.0).filter(|lines| *lines < MOST_LINES);
        let (last, end) = match lines.and_then(|lines| line(&text[first.start..], lines)) {
            Some(last) => {
                let last = first.start + last.start..first.start + last.end;
                (last.end, column(text, &last, span.end.1))
            }
            None => (first.end, first.end),
        };
        if last - first.start > MOST_BYTES {
            return None;
        }
        used = used.max(last);
        let message = Some(message).filter(|message| !message.is_empty());
        annotations.push(kind.span(start..end.max(start)).label(message));
    }
    let snippet = Snippet::source(&text[..used]).line_start(first_line as usize);
    Some(snippet.path(&source.name).annotations(annotations).into())
}

fn place<'a>(source: &'a Source, label: &'a Label) -> impl Iterator<Item = Element<'a>> {
    let (line, column) = label.span.start;
    let origin = Origin::path(&source.name).line(line as usize).char_column(column as usize);
    let remark = Some(label.message.as_str()).filter(|message| !message.is_empty());
    let remark = remark.map(|message| Level::NOTE.message(normalize_untrusted_str(message)).into());
    std::iter::once(origin.into()).chain(remark)
}

/// The bytes of the line after `skipped` others, without its ending.
fn line(text: &str, skipped: u32) -> Option<Range<usize>> {
    let start = match skipped.checked_sub(1) {
        Some(breaks) => text.match_indices('\n').nth(breaks as usize)?.0 + 1,
        None => 0,
    };
    Some(start..start + text[start..].lines().next().unwrap_or_default().len())
}

/// The byte at a column of a line, or else the end of the line.
fn column(text: &str, line: &Range<usize>, column: u32) -> usize {
    let mut characters = text[line.clone()].char_indices();
    characters.nth(column.saturating_sub(1) as usize).map_or(line.end, |(at, _)| line.start + at)
}
