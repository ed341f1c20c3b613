//! How names, axes and declared types are written.

use std::fmt::{self, Display, Formatter, Write};

use super::lexer::{Kind, Lexer, SUFFIXES, is_number_word};
use crate::{Annotation, Dims};

/// A name, in backquotes if it would not read back without.
pub(super) fn name(text: &str) -> impl Display {
    fmt::from_fn(move |f| {
        if is_word(text) && text != "let" && !is_number_word(text) {
            f.write_str(text)
        } else {
            quoted(text).fmt(f)
        }
    })
}

/// Whether the lexer takes `text` for one name, without backquotes.
pub(super) fn is_word(text: &str) -> bool {
    Lexer::new(text).token().is_word(text) && !text.starts_with('`')
}

pub(super) fn quoted(text: &str) -> impl Display {
    fmt::from_fn(move |f| {
        f.write_char('`')?;
        text.chars().try_for_each(|character| match character {
            '`' | '\\' => write!(f, "\\{character}"),
            _ if character.is_control() => character.escape_unicode().fmt(f),
            _ => f.write_char(character),
        })?;
        f.write_char('`')
    })
}

/// A name with the suffix that makes it a token of this kind.
pub(super) fn suffixed(text: &str, kind: Kind) -> String {
    let suffix = SUFFIXES.iter().find(|row| row.2 == kind).map_or("", |row| row.0);
    format!("{}{suffix}", name(text))
}

/// As programs write it.
impl Display for Annotation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Annotation::Inferred => f.write_str("_"),
            Annotation::Scalar(dtype) => dtype.fmt(f),
            Annotation::Tuple(members) => write!(f, "tuple{}", bracketed(members.iter())),
            Annotation::List(element, None) => write!(f, "List[{element}]"),
            Annotation::List(element, Some(local)) => write!(f, "List[{element}, {}]", name(local)),
            Annotation::Array(rank, element) => write!(f, "Array[{rank}, {element}]"),
            Annotation::Field(over, element) => write!(f, "Field[{}, {element}]", dims(over)),
            Annotation::Iterator(position, over, element) => {
                write!(f, "It[{}, {}, {element}]", location(position), location(over))
            }
        }
    }
}

fn dims(dims: &Dims) -> impl Display {
    fmt::from_fn(move |f| match dims {
        Some(names) => bracketed(names.iter().map(|dimension| name(dimension))).fmt(f),
        None => f.write_str("_"),
    })
}

fn location(location: &Dims) -> impl Display {
    fmt::from_fn(move |f| match location.as_deref() {
        Some([only]) if only != "_" => name(only).fmt(f),
        _ => dims(location).fmt(f),
    })
}

fn bracketed(items: impl Iterator<Item = impl Display>) -> String {
    format!("[{}]", items.map(|item| item.to_string()).collect::<Vec<_>>().join(", "))
}

/// The symbol that a character from a word processor or from typeset mathematics is taken for.
pub(super) fn lookalike(character: &str) -> Option<&'static str> {
    Some(match character {
        "−" | "–" | "—" | "‐" | "‑" => "-",
        "⋅" | "∙" | "•" | "\u{387}" => "·",
        "∗" | "✕" | "⨯" => "×",
        "÷" | "∕" | "⁄" => "/",
        "≤" | "⩽" => "<=",
        "≥" | "⩾" => ">=",
        "≠" => "!=",
        "⟶" | "↦" | "⇒" => "→",
        "⟵" => "←",
        "\u{2329}" | "\u{3008}" => "⟨",
        "\u{232a}" | "\u{3009}" => "⟩",
        "《" | "«" => "⟪",
        "》" | "»" => "⟫",
        "’" | "‘" | "′" => "'",
        "\u{37e}" | "；" => ";",
        "，" => ",",
        _ => return None,
    })
}
