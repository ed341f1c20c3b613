//! What a text has beyond its module, which formatting keeps.

use std::collections::VecDeque;

use super::lexer::{Kind, Lexer, Position};

pub(super) enum Note<'a> {
    /// A comment after code on its line.
    Trailing(&'a str),
    /// A comment on a line of its own.
    Line(&'a str),
    /// One or more empty lines.
    Blank,
}

/// The places in a text that its module has no spans for, each list in the module's order.
#[derive(Default)]
pub(super) struct Places {
    pub(super) program_ends: VecDeque<Position>,
    pub(super) dimensions: Vec<Position>,
    pub(super) offsets: Vec<Position>,
}

/// The comments and blank lines of a text, in order.
pub(super) fn notes(text: &str) -> VecDeque<(Position, Note<'_>)> {
    let mut notes = VecDeque::new();
    let mut lexer = Lexer::new(text);
    let mut last_line = 0;
    loop {
        let comment = lexer.comment();
        let start = match comment {
            Some((start, _)) => start,
            None => match lexer.token() {
                token if token.kind == Kind::End => return notes,
                token => token.start,
            },
        };
        if start.0 > last_line + 1 {
            notes.push_back(((start.0, 0), Note::Blank));
        }
        let note = if start.0 == last_line { Note::Trailing } else { Note::Line };
        notes.extend(comment.map(|(_, comment)| (start, note(comment))));
        last_line = start.0;
    }
}
