//! Finds the declarations of dimensions and offsets, which have no spans in a module.

use super::lexer::{Kind, Lexer, Position};

/// For the name at `position` in `text`, the start and the end of that name in its declaration.
///
/// It reads only tokens, so the text may have syntax errors.
pub fn declaration(text: &str, position: Position) -> Option<(Position, Position)> {
    let tokens = || {
        let mut lexer = Lexer::new(text);
        std::iter::repeat_with(move || lexer.token()).take_while(|token| token.kind != Kind::End)
    };
    let is_name = |kind| matches!(kind, Kind::Name | Kind::Offset | Kind::Axis(_));
    let used = tokens().find(|token| position < token.end)?;
    let name = (used.start <= position && is_name(used.kind)).then(|| used.name())?;
    let (_, declared) = tokens().zip(tokens().skip(1)).find(|(keyword, token)| {
        ["dimension", "connectivity", "offset"].iter().any(|word| keyword.is_word(word))
            && is_name(token.kind)
            && token.name() == name
    })?;
    Some((declared.start, declared.end))
}
