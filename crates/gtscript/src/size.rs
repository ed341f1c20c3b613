//! Measures a file from its tokens, so that one past the limits is refused before it is parsed.
//!
//! Python's parser has no limits of its own. Its tree takes some hundred bytes for a token, it
//! needs kilobytes of stack for a level of nesting, and the tree is dropped by recursion.

use itir::Diagnostic;
use itir::limits::{DEPTH, NODES, too_deep};
use ruff_python_ast::token::TokenKind;
use ruff_python_parser::{Mode, lexer};
use ruff_text_size::{TextRange, TextSize};

use crate::lines::Lines;

/// The most tokens in a file, apart from comments and blank lines.
const TOKENS: usize = NODES;
/// The deepest nesting of tokens. It exceeds the limit on expressions, which the reader applies
/// later, because parentheses count only here.
const LEVELS: usize = 2 * DEPTH + 2;

/// The part of a file that is to be parsed, and about how deeply its expressions nest.
///
/// That is the whole file, unless it has a stray closing bracket. The part then ends there and holds
/// the first syntax error, because the parser's recovery could nest what follows to any depth.
///
/// # Errors
///
/// If it has too many tokens or nests too deeply, with the place where it passes the limit.
pub(crate) fn measure<'a>(text: &'a str, lines: &Lines) -> Result<(&'a str, usize), Diagnostic> {
    let mut stop = match scan(text) {
        Ok(depth) => return Ok((text, depth)),
        Err(stop) => stop,
    };
    // The lexer reports no positions, so this bisects for the shortest prefix of the text at which
    // the scan stops.
    let (mut passed, mut stopped) = (0, text.len());
    while passed + 1 < stopped {
        let middle = passed.midpoint(stopped);
        match scan(&text[..text.floor_char_boundary(middle)]) {
            Ok(_) => passed = middle,
            Err(earlier) => (stopped, stop) = (middle, earlier),
        }
    }
    let error = match stop {
        Stop::StrayBracket(depth) => return Ok((&text[..stopped], depth)),
        Stop::TooLong => Diagnostic::new("E0110", format!("the file has over {TOKENS} tokens")),
        Stop::TooDeep => too_deep(),
    };
    let [start, end] =
        [text.floor_char_boundary(passed), stopped].map(|at| TextSize::new(at as u32));
    Err(error.with_label(lines.span(TextRange::new(start, end)), ""))
}

#[derive(Debug)]
enum Stop {
    /// A closing bracket closes nothing. The number is the greatest depth before it.
    StrayBracket(usize),
    TooLong,
    TooDeep,
}

fn scan(text: &str) -> Result<usize, Stop> {
    let mut lexer = lexer::lex(text, Mode::Module);
    let tokens = std::iter::repeat_with(|| lexer.next_token()).take_while(|token| !token.is_eof());
    let (mut nesting, mut deepest) = (Nesting::default(), 0);
    for (count, token) in tokens.filter(|token| !token.is_trivia()).enumerate() {
        nesting.take(token).ok_or(Stop::StrayBracket(deepest))?;
        deepest = deepest.max(nesting.depth());
        if count == TOKENS {
            return Err(Stop::TooLong);
        } else if deepest > LEVELS || nesting.brackets > DEPTH {
            return Err(Stop::TooDeep);
        }
    }
    Ok(deepest)
}

/// Parses by operator precedence, and keeps only the height of each tree.
#[derive(Default)]
struct Nesting {
    /// The operators and brackets that still lack their last operand, each with the height of its
    /// operands so far.
    open: Vec<(Level, usize)>,
    /// How many of them are brackets.
    brackets: usize,
    /// The height of the operand that was read last.
    height: usize,
    after_operand: bool,
    /// The sum of the depths of all `lambda`s so far. After a malformed one, the parser can nest
    /// the following statements inside it.
    carried: usize,
}

/// How tightly a token binds, from the loosest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    /// A bracket, with the token that closes it.
    Bracket(TokenKind),
    /// A word such as `yield`, which a comma may not end.
    Clause,
    Conditional,
    Or,
    And,
    Not,
    Comparison,
    BitOr,
    BitXor,
    BitAnd,
    Shift,
    Sum,
    Product,
    Power,
    Member,
}

impl Nesting {
    /// Takes the next token. Returns `None` for a bracket that closes nothing.
    fn take(&mut self, token: TokenKind) -> Option<()> {
        use TokenKind::*;
        let after_operand = std::mem::take(&mut self.after_operand);
        match token {
            // After an error, the parser may take the end of a line or a keyword for an operand.
            Newline if after_operand || self.open.is_empty() => {
                *self = Nesting { carried: self.carried, ..Nesting::default() };
            }
            Lpar => self.open_bracket(Rpar),
            Lsqb => self.open_bracket(Rsqb),
            Lbrace => self.open_bracket(Rbrace),
            Rpar | Rsqb | Rbrace => self.close_bracket(token)?,
            Lambda => self.carried += 1 + self.open.len(),
            Yield | Async => self.push(Level::Clause),
            Comma | Semi | Colon | Equal => {
                self.reduce(|level| level > Level::Clause);
                let height = std::mem::take(&mut self.height);
                self.open.last_mut().into_iter().for_each(|open| open.1 = height.max(open.1));
            }
            Tilde | Await => self.push(Level::Power),
            Plus | Minus if !after_operand => self.push(Level::Power),
            Star if !after_operand => self.push(Level::Conditional),
            Not if !after_operand => self.push(Level::Not),
            _ if token.is_keyword() && !after_operand => self.after_operand = true,
            // These two group to the right. `if` and `else` make one level together.
            DoubleStar => self.push_above(Level::Power),
            If => self.push_above(Level::Conditional),
            Else => self.reduce(|level| level > Level::Conditional),
            _ if let Some(operator) = left_grouping(token) => {
                self.reduce(|level| level >= operator);
                self.push(operator);
            }
            _ => self.after_operand = true,
        }
        Some(())
    }

    fn depth(&self) -> usize {
        self.carried + self.open.len() + self.open.last().map_or(0, |open| open.1).max(self.height)
    }

    fn push(&mut self, level: Level) {
        self.open.push((level, std::mem::take(&mut self.height)));
    }

    fn push_above(&mut self, operator: Level) {
        self.reduce(|level| level > operator);
        self.push(operator);
    }

    fn open_bracket(&mut self, closer: TokenKind) {
        self.brackets += 1;
        self.push(Level::Bracket(closer));
    }

    fn close_bracket(&mut self, closer: TokenKind) -> Option<()> {
        self.reduce(|level| level >= Level::Clause);
        let (_, height) = self.open.pop_if(|open| open.0 == Level::Bracket(closer))?;
        self.brackets -= 1;
        self.height = self.height.max(height) + 1;
        self.after_operand = true;
        Some(())
    }

    fn reduce(&mut self, is_complete: impl Fn(Level) -> bool) {
        while let Some((_, height)) = self.open.pop_if(|open| is_complete(open.0)) {
            self.height = self.height.max(height) + 1;
        }
    }
}

fn left_grouping(token: TokenKind) -> Option<Level> {
    use TokenKind::*;
    Some(match token {
        Or => Level::Or,
        And => Level::And,
        Less | Greater | EqEqual | NotEqual | LessEqual | GreaterEqual | In | Is | Not => {
            Level::Comparison
        }
        Vbar => Level::BitOr,
        CircumFlex => Level::BitXor,
        Amper => Level::BitAnd,
        LeftShift | RightShift => Level::Shift,
        Plus | Minus => Level::Sum,
        Star | Slash | DoubleSlash | Percent | At => Level::Product,
        Dot => Level::Member,
        _ => return Option::None,
    })
}

#[cfg(test)]
mod tests;
