//! One version of a file, and the three ways to name a place in it.
//!
//! | Who | Counts | Lines end at |
//! |---|---|---|
//! | An editor | UTF-16 units, from 0 | `\n`, `\r\n` and `\r` |
//! | A [`Span`] | Characters after a byte order mark, from 1 | `\n` |
//! | An offset | Bytes | |

use std::ops::Range;

use itir::Span;
use lsp_types::Position;

pub(super) struct Text {
    text: String,
    editor_lines: Vec<usize>,
    span_lines: Vec<usize>,
    /// The counts at the start, and after each character that is not ASCII.
    wide: Vec<Counts>,
}

/// How much text lies before a place, by [`Unit`].
type Counts = [usize; 3];

#[derive(Clone, Copy)]
enum Unit {
    Bytes,
    Characters,
    Utf16,
}

impl Text {
    pub(super) fn new(text: String) -> Text {
        let mark = text.len() - text.strip_prefix('\u{feff}').unwrap_or(&text).len();
        let (mut editor_lines, mut span_lines, mut wide) = (vec![0], vec![mark], vec![[0; 3]]);
        let mut units = 0;
        for (index, (offset, character)) in text.char_indices().enumerate() {
            let end = offset + character.len_utf8();
            units += character.len_utf16();
            match character {
                '\n' => {
                    [&mut editor_lines, &mut span_lines].into_iter().for_each(|it| it.push(end))
                }
                '\r' if !text[end..].starts_with('\n') => editor_lines.push(end),
                '\u{80}'.. => wide.push([end, index + 1, units]),
                _ => {}
            }
        }
        Text { text, editor_lines, span_lines, wide }
    }

    pub(super) fn as_str(&self) -> &str {
        &self.text
    }

    /// A position past the end of its line is at that end, and one inside a character is after it.
    pub(super) fn offset(&self, Position { line, character }: Position) -> usize {
        self.advance(&self.editor_lines, line, character, Unit::Utf16)
    }

    pub(super) fn position(&self, offset: usize) -> Position {
        let (line, character) = self.locate(&self.editor_lines, offset, Unit::Utf16);
        Position { line, character }
    }

    pub(super) fn range(&self, Range { start, end }: Range<usize>) -> lsp_types::Range {
        lsp_types::Range::new(self.position(start), self.position(end))
    }

    /// The line and the column that a span would give.
    pub(super) fn place(&self, offset: usize) -> (u32, u32) {
        let offset = offset.max(self.span_lines[0]);
        let (line, column) = self.locate(&self.span_lines, offset, Unit::Characters);
        (line + 1, column + 1)
    }

    pub(super) fn offsets(&self, Span { start, end, .. }: Span) -> Range<usize> {
        let [start, end] = [start, end].map(|(line, column)| {
            let (line, column) = (line.saturating_sub(1), column.saturating_sub(1));
            self.advance(&self.span_lines, line, column, Unit::Characters)
        });
        start..end
    }

    fn advance(&self, lines: &[usize], line: u32, column: u32, unit: Unit) -> usize {
        let Some(&start) = lines.get(line as usize) else { return self.text.len() };
        let next = lines.get(line as usize + 1).copied().unwrap_or(self.text.len());
        let end = start + self.text[start..next].trim_end_matches(['\r', '\n']).len();
        let wanted = self.convert(start, Unit::Bytes, unit) + column as usize;
        self.text.ceil_char_boundary(self.convert(wanted, unit, Unit::Bytes).min(end))
    }

    fn locate(&self, lines: &[usize], offset: usize, unit: Unit) -> (u32, u32) {
        let line = lines.partition_point(|&start| start <= offset) - 1;
        let [start, here] = [lines[line], offset].map(|at| self.convert(at, Unit::Bytes, unit));
        (line as u32, (here - start) as u32)
    }

    fn convert(&self, count: usize, from: Unit, to: Unit) -> usize {
        let last = self.wide.partition_point(|counts| counts[from as usize] <= count) - 1;
        self.wide[last][to as usize] + (count - self.wide[last][from as usize])
    }
}
