//! Splits text into tokens, on demand. A symbol and its ASCII spelling are the same token.

use crate::{DimensionKind, Name};

/// A line and a column, both from 1.
pub(super) type Position = (u32, u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Name,
    /// `V2Eₒ`
    Offset,
    /// `Kᵥ`
    Axis(DimensionKind),
    Number,
    /// `1ₒ`
    OffsetIndex,
    /// `True` or `False`
    Truth,
    Infinity,
    Lambda,
    If,
    Else,
    For,
    In,
    /// The word `not`, which binds less tightly than `¬`.
    NotWord,
    Or,
    And,
    Not,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Plus,
    Minus,
    Times,
    Slash,
    Dot,
    /// `*`, which is `×` after an operand and `·` before one.
    Star,
    Lift,
    AsFieldop,
    Arrow,
    LeftArrow,
    At,
    Assign,
    Colon,
    Comma,
    Semicolon,
    Ellipsis,
    OpenParen,
    CloseParen,
    OpenBracket,
    CloseBracket,
    OpenBrace,
    CloseBrace,
    OpenShift,
    CloseShift,
    OpenCartesian,
    OpenUnstructured,
    CloseDomain,
    /// Text that is no token, and what it is instead.
    Invalid(&'static str),
    End,
}

/// Every spelling of every symbol. One that begins another comes after it.
const SYMBOLS: &[(&str, Kind)] = &[
    ("(", Kind::OpenParen),
    (")", Kind::CloseParen),
    (",", Kind::Comma),
    ("·", Kind::Dot),
    ("+", Kind::Plus),
    ("×", Kind::Times),
    ("*", Kind::Star),
    ("/", Kind::Slash),
    ("[", Kind::OpenBracket),
    ("]", Kind::CloseBracket),
    ("{", Kind::OpenBrace),
    ("}", Kind::CloseBrace),
    (":", Kind::Colon),
    (";", Kind::Semicolon),
    ("@", Kind::At),
    ("→", Kind::Arrow),
    ("->", Kind::Arrow),
    ("-", Kind::Minus),
    ("←", Kind::LeftArrow),
    ("<-", Kind::LeftArrow),
    ("⟪", Kind::OpenShift),
    ("<<", Kind::OpenShift),
    ("⟫", Kind::CloseShift),
    (">>", Kind::CloseShift),
    ("⟩", Kind::CloseDomain),
    ("|>", Kind::CloseDomain),
    ("==", Kind::Equal),
    ("=", Kind::Assign),
    ("!=", Kind::NotEqual),
    ("<=", Kind::LessEqual),
    ("<", Kind::Less),
    (">=", Kind::GreaterEqual),
    (">", Kind::Greater),
    ("∧", Kind::And),
    ("&&", Kind::And),
    ("∨", Kind::Or),
    ("||", Kind::Or),
    ("¬", Kind::Not),
    ("!", Kind::Not),
    ("⇑", Kind::AsFieldop),
    ("^^", Kind::AsFieldop),
    ("↑", Kind::Lift),
    ("^", Kind::Lift),
    ("\\", Kind::Lambda),
    ("∞", Kind::Infinity),
    ("'inf", Kind::Infinity),
    ("...", Kind::Ellipsis),
];

/// The suffixes that make a name an offset or an axis, with their ASCII spellings.
pub(super) const SUFFIXES: &[(&str, &str, Kind)] = &[
    ("ₒ", "'o", Kind::Offset),
    ("ₕ", "'h", Kind::Axis(DimensionKind::Horizontal)),
    ("ₗ", "'l", Kind::Axis(DimensionKind::Local)),
    ("ᵥ", "'v", Kind::Axis(DimensionKind::Vertical)),
];

/// Apart from `λ`, only words that Python reserves are reserved, so GT4Py's names need no quotes.
fn keyword(word: &str) -> Option<Kind> {
    Some(match word {
        "λ" | "lambda" => Kind::Lambda,
        "if" => Kind::If,
        "else" => Kind::Else,
        "for" => Kind::For,
        "in" => Kind::In,
        "not" => Kind::NotWord,
        "and" => Kind::And,
        "or" => Kind::Or,
        "True" | "False" => Kind::Truth,
        _ => return None,
    })
}

/// These words are literals, unless a symbol has the name.
pub(super) fn is_number_word(word: &str) -> bool {
    matches!(word, "inf" | "nan")
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub(super) kind: Kind,
    /// As it is written, less any suffix.
    pub(super) text: &'a str,
    pub(super) start: Position,
    pub(super) end: Position,
}

impl Token<'_> {
    /// Whether this is `word`, without quotes or suffix.
    pub(super) fn is_word(&self, word: &str) -> bool {
        self.kind == Kind::Name && self.text == word
    }

    pub(super) fn is_quoted(&self) -> bool {
        self.text.starts_with('`')
    }

    /// The name that a [`Kind::Name`], [`Kind::Offset`] or [`Kind::Axis`] spells.
    pub(super) fn name(&self) -> Name {
        if self.is_quoted() { unquote(self.text).unwrap_or_default() } else { self.text.into() }
    }
}

/// The text between backquotes; `None` if it has an unknown escape.
fn unquote(quoted: &str) -> Option<Name> {
    let mut rest = quoted.strip_prefix('`')?.strip_suffix('`')?;
    let mut name = String::new();
    while let Some((plain, escape)) = rest.split_once('\\') {
        name.push_str(plain);
        if let Some(code) = escape.strip_prefix("u{") {
            let (digits, after) = code.split_once('}')?;
            name.push(char::from_u32(u32::from_str_radix(digits, 16).ok()?)?);
            rest = after;
        } else {
            rest = escape.strip_prefix(['`', '\\'])?;
            name.push_str(&escape[..1]);
        }
    }
    Some((name + rest).into())
}

/// A place in the text. A copy of it looks ahead.
#[derive(Clone, Copy)]
pub(super) struct Lexer<'a> {
    rest: &'a str,
    position: Position,
}

impl<'a> Lexer<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Lexer { rest: text.strip_prefix('\u{feff}').unwrap_or(text), position: (1, 1) }
    }

    /// The next token, or [`Kind::End`] for ever.
    pub(super) fn token(&mut self) -> Token<'a> {
        while self.comment().is_some() {}
        let (source, start) = (self.rest, self.position);
        let mut kind = self.scan();
        let mut text = &source[..source.len() - self.rest.len()];
        if matches!(kind, Kind::Name | Kind::Number) {
            let suffix = self.suffix(&mut text);
            kind = match (kind, suffix) {
                (Kind::Name, None) => keyword(text).unwrap_or(kind),
                (Kind::Name, Some(suffix)) => suffix,
                (_, None) if text.parse::<f64>().is_ok() => kind,
                (_, Some(Kind::Offset)) => Kind::OffsetIndex,
                _ => Kind::Invalid("a malformed number"),
            };
        }
        Token { kind, text, start, end: self.position }
    }

    /// Skips white space, and takes a comment if one follows.
    pub(super) fn comment(&mut self) -> Option<(Position, &'a str)> {
        self.take_while(char::is_whitespace);
        let start = self.position;
        self.rest
            .starts_with('#')
            .then(|| (start, self.take_while(|c| c != '\n' && c != '\r').trim_end()))
    }

    /// Takes the text up to the `)` that closes a `(` just taken, if that is on this line.
    pub(super) fn parenthesised(&mut self) -> Option<&'a str> {
        let mut open = 1;
        let inside = self.take_while(|c| {
            open += i32::from(c == '(') - i32::from(c == ')');
            open > 0 && c != '\n'
        });
        self.eat(")").then_some(inside)
    }

    fn scan(&mut self) -> Kind {
        let mut characters = self.rest.chars();
        let Some(first) = characters.next() else { return Kind::End };
        if first.is_alphabetic() || first == '_' {
            return match self.take_while(continues_word) {
                "c" if self.eat("⟨") || self.eat("<|") => Kind::OpenCartesian,
                "u" if self.eat("⟨") || self.eat("<|") => Kind::OpenUnstructured,
                _ => Kind::Name,
            };
        }
        let digit_follows = characters.next().is_some_and(|c| c.is_ascii_digit());
        if first.is_ascii_digit() || first == '.' && digit_follows {
            let mut previous = first;
            self.take_while(|c| {
                let after_exponent = matches!(std::mem::replace(&mut previous, c), 'e' | 'E');
                continues_word(c) || c == '.' || after_exponent && matches!(c, '+' | '-')
            });
            return Kind::Number;
        }
        if first == '`' {
            return self.quoted();
        }
        match SYMBOLS.iter().find(|(spelling, _)| self.eat(spelling)) {
            Some((_, kind)) => *kind,
            None => {
                self.take(first.len_utf8());
                Kind::Invalid("a character that ITIR does not use")
            }
        }
    }

    fn quoted(&mut self) -> Kind {
        let source = self.rest;
        self.take(1);
        let mut escaped = false;
        self.take_while(|c| {
            let inside = c != '\n' && (c != '`' || escaped);
            escaped = c == '\\' && !escaped;
            inside
        });
        if !self.eat("`") {
            return Kind::Invalid("a quoted name that does not end on its line");
        }
        match unquote(&source[..source.len() - self.rest.len()]) {
            Some(_) => Kind::Name,
            None => Kind::Invalid("a quoted name with an unknown escape"),
        }
    }

    /// Takes the suffix of `word`. Those that are letters were scanned as part of the word.
    fn suffix(&mut self, word: &mut &'a str) -> Option<Kind> {
        let apart = SUFFIXES.iter().find(|(letter, ascii, _)| self.eat(letter) || self.eat(ascii));
        apart.map(|(_, _, kind)| *kind).or_else(|| {
            SUFFIXES.iter().find_map(|(letter, _, kind)| {
                *word = word.strip_suffix(letter).filter(|stem| !stem.is_empty())?;
                Some(*kind)
            })
        })
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.starts_with(prefix) && !self.take(prefix.len()).is_empty()
    }

    fn take_while(&mut self, mut belongs: impl FnMut(char) -> bool) -> &'a str {
        self.take(self.rest.find(|c| !belongs(c)).unwrap_or(self.rest.len()))
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        for character in taken.chars() {
            let (line, column) = self.position;
            self.position = if character == '\n' { (line + 1, 1) } else { (line, column + 1) };
        }
        self.rest = rest;
        taken
    }
}

fn continues_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}
