//! A recursive-descent parser: its state, its errors and how it recovers from them.

mod annotation;
mod expr;
mod grid;
mod item;

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::lexer::{Kind, Lexer, Position, Token, is_number_word};
use super::trivia::Places;
use super::{bare, spelling};
use crate::limits::{self, deep};
use crate::{
    Annotation, Binding, Diagnostic, DimensionKind, Expr, ExprId, Literal, Module, Name, Source,
    SourceId, Span, SymbolId, resolve,
};

pub(super) fn parse(name: &str, text: &str) -> Result<(Module, Places), Vec<Diagnostic>> {
    limits::check_source(name, text.len()).map_err(|error| vec![error])?;
    let mut parser = Parser::new(name, text);
    if parser.file().is_ok() {
        parser.declare_suffixes();
    }
    if !parser.errors.is_empty() {
        return Err(parser.errors);
    }
    parser.finish().map_err(|error| vec![error])
}

/// Reads a type alone. `nodes` counts the parts of all the types of a module, which has a limit.
pub(crate) fn parse_annotation(text: &str, nodes: &mut usize) -> Result<Annotation, Diagnostic> {
    let mut parser = Parser { other_nodes: *nodes, ..Parser::new("", text) };
    let annotation = parser
        .annotation()
        .and_then(|annotation| parser.expect(Kind::End, "the end of the type").map(|_| annotation));
    *nodes = parser.other_nodes;
    annotation.map_err(|_| parser.errors.swap_remove(0))
}

/// Past this many errors the file is not ITIR, and more would not help.
const MOST_ERRORS: usize = 50;

/// Why a rule gave up. The error has been recorded.
enum Stop {
    /// Parsing can go on after the statement.
    Statement,
    File,
}

type Parsed<T> = Result<T, Stop>;

struct Parser<'a> {
    token: Token<'a>,
    /// Stands after `token`.
    lexer: Lexer<'a>,
    previous_end: Position,
    module: Module,
    source: SourceId,
    places: Places,
    errors: Vec<Diagnostic>,
    depth: usize,
    /// How many `{` are open.
    braces: usize,
    /// How many symbols, types and declarations there are, which take memory as nodes do.
    other_nodes: usize,
    /// The kind that each dimension was first given, and where.
    kinds: IndexMap<Name, (DimensionKind, Span)>,
    /// References that are never anything else: those in backquotes that their names do not need,
    /// and those in backquotes and parentheses.
    quoted: FxHashSet<ExprId>,
    /// Symbols written `inf` or `nan`, in whose scope these words are no numbers.
    named_like_numbers: FxHashSet<SymbolId>,
}

impl<'a> Parser<'a> {
    fn new(name: &str, text: &'a str) -> Self {
        let mut module = Module::default();
        let source = module.add_source(Source::new(name, Some(text)));
        let mut lexer = Lexer::new(text);
        Parser {
            token: lexer.token(),
            lexer,
            previous_end: (1, 1),
            module,
            source,
            places: Places::default(),
            errors: Vec::new(),
            depth: 0,
            braces: 0,
            other_nodes: 0,
            kinds: IndexMap::new(),
            quoted: FxHashSet::default(),
            named_like_numbers: FxHashSet::default(),
        }
    }

    /// Settles the names whose meaning depends on what is in scope.
    fn finish(self) -> Result<(Module, Places), Diagnostic> {
        let mut module = self.module;
        let resolution = resolve(&module)?;
        for id in module.expr_ids().filter(|id| !self.quoted.contains(id)) {
            let Expr::Ref(word) = &module[id] else { continue };
            let bound = matches!(resolution.binding(id),
                Some(Binding::Symbol(symbol)) if self.named_like_numbers.contains(&symbol));
            if is_number_word(word)
                && !bound
                && let Some(literal) = Literal::bare(word)
            {
                *module.expr_mut(id) = Expr::Literal(literal);
            }
        }
        for (id, meaning) in bare::meanings(&module, &resolution) {
            if !self.quoted.contains(&id) {
                *module.expr_mut(id) = meaning;
            }
        }
        Ok((module, self.places))
    }

    fn advance(&mut self) -> Token<'a> {
        match self.token.kind {
            Kind::OpenBrace => self.braces += 1,
            Kind::CloseBrace => self.braces = self.braces.saturating_sub(1),
            _ => {}
        }
        self.previous_end = self.token.end;
        std::mem::replace(&mut self.token, self.lexer.token())
    }

    /// The tokens after the current one.
    fn ahead<const N: usize>(&self) -> [Token<'a>; N] {
        let mut lexer = self.lexer;
        std::array::from_fn(|_| lexer.token())
    }

    fn at(&self, kind: Kind) -> bool {
        self.token.kind == kind
    }

    fn eat(&mut self, kind: Kind) -> bool {
        self.at(kind).then(|| self.advance()).is_some()
    }

    fn eat_word(&mut self, word: &str) -> bool {
        self.token.is_word(word).then(|| self.advance()).is_some()
    }

    fn expect(&mut self, kind: Kind, wanted: &str) -> Parsed<Token<'a>> {
        if self.at(kind) { Ok(self.advance()) } else { Err(self.expected(wanted)) }
    }

    /// Items with commas between them, after an opening bracket and up to the closing one.
    fn list<T, C: Default + Extend<T>>(
        &mut self,
        (close, spelling): (Kind, &str),
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<C> {
        let mut items = C::default();
        while !self.eat(close) {
            items.extend([item(self)?]);
            if !self.eat(Kind::Comma) && !self.at(close) {
                return Err(self.expected(&format!("`,` or `{spelling}`")));
            }
        }
        Ok(items)
    }

    /// Runs a rule that may recurse. Parentheses nest without making a node, so this allows more
    /// than the limit, which [`resolve`] then applies exactly.
    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth > 2 * limits::DEPTH + 2 {
            return Err(self.past_limit(limits::too_deep()));
        }
        self.depth += 1;
        let result = deep(|| rule(self));
        self.depth -= 1;
        result
    }

    /// From `start` to the end of the last token taken.
    fn since(&self, start: Position) -> Span {
        Span::new(self.source, start, self.previous_end)
    }

    fn span_of(&self, token: Token<'_>) -> Span {
        Span::new(self.source, token.start, token.end)
    }

    fn add(&mut self, expr: Expr, span: Span) -> Parsed<ExprId> {
        if self.module.expr_ids().len() >= limits::NODES {
            return Err(self.past_limit(limits::too_many_nodes()));
        }
        Ok(self.module.add_expr(expr, Some(span)))
    }

    fn count_node(&mut self) -> Parsed<()> {
        self.other_nodes += 1;
        if self.other_nodes > limits::NODES {
            return Err(self.past_limit(limits::too_many_nodes()));
        }
        Ok(())
    }

    /// `name` or `name: type`, as a new symbol.
    fn symbol(&mut self) -> Parsed<SymbolId> {
        self.count_node()?;
        let token = self.expect(Kind::Name, "a name")?;
        let annotation = if self.eat(Kind::Colon) { Some(self.annotation()?) } else { None };
        let symbol = self.module.add_symbol(&token.name(), annotation, Some(self.span_of(token)));
        if is_number_word(token.text) {
            self.named_like_numbers.insert(symbol);
        }
        Ok(symbol)
    }

    fn expected(&mut self, wanted: &str) -> Stop {
        let token = self.token;
        let shown: String = token.text.chars().take(40).collect();
        let (code, found) = match token.kind {
            Kind::Invalid(what) => match token.text.parse::<char>() {
                Ok(stray) if stray != '`' => ("E0100", format!("{what} (U+{:04X})", stray as u32)),
                _ => ("E0100", what.to_owned()),
            },
            Kind::End => ("E0101", "the end of the file".to_owned()),
            Kind::Offset | Kind::OffsetIndex => ("E0101", format!("the offset `{shown}`")),
            Kind::Axis(_) => ("E0101", format!("the axis `{shown}`")),
            _ => ("E0101", format!("`{shown}`")),
        };
        let span =
            if self.at(Kind::End) { self.since(self.previous_end) } else { self.span_of(token) };
        let mut error = Diagnostic::new(code, format!("expected {wanted}, found {found}"))
            .with_label(Some(span), format!("expected {wanted}"));
        if token.text == "<-" && self.ahead::<1>()[0].start == token.end {
            error = error.with_help("to compare with a negative value, write `< -`");
        } else if let Some(meant) = spelling::lookalike(token.text).filter(|_| code == "E0100") {
            error = error.with_help(format!("it looks like `{meant}`; write that instead"));
        } else if wanted == "a name" && code == "E0101" && shown.starts_with(char::is_alphabetic) {
            error = error.with_help("any text is a name when it is put in backquotes");
        }
        self.fail(error)
    }

    fn fail(&mut self, error: Diagnostic) -> Stop {
        // Each construct that is open at a bad token would complain of it again.
        let place = |error: &Diagnostic| error.labels.first().map(|label| label.span);
        if self.errors.last().is_none_or(|last| place(last) != place(&error)) {
            self.errors.push(error);
        }
        if self.errors.len() < MOST_ERRORS { Stop::Statement } else { Stop::File }
    }

    fn past_limit(&mut self, error: Diagnostic) -> Stop {
        self.errors.push(error.with_label(Some(self.span_of(self.token)), ""));
        Stop::File
    }

    /// Runs the rule of something that ends in `;`. After an error, skips to that `;` or to the
    /// end of the enclosing block.
    fn recovering(
        &mut self,
        in_block: bool,
        rule: impl FnOnce(&mut Self) -> Parsed<()>,
    ) -> Parsed<()> {
        let braces = self.braces;
        let Err(stop) = rule(self) else { return Ok(()) };
        let Stop::Statement = stop else { return Err(stop) };
        while !self.eat(Kind::Semicolon) {
            if self.at(Kind::End) {
                return Err(Stop::File);
            }
            if in_block && self.at(Kind::CloseBrace) && self.braces <= braces {
                break;
            }
            self.advance();
        }
        self.braces = braces;
        Ok(())
    }

    /// Takes a `;`. One that is missing at the end of a line is reported, and costs nothing more.
    fn semicolon(&mut self) -> Parsed<()> {
        if self.eat(Kind::Semicolon) {
            return Ok(());
        }
        if self.token.start.0 == self.previous_end.0 {
            return Err(self.expected("`;`"));
        }
        let error = Diagnostic::new("E0101", "expected `;` at the end of this line")
            .with_label(Some(self.since(self.previous_end)), "expected `;`");
        match self.fail(error) {
            Stop::Statement => Ok(()),
            Stop::File => Err(Stop::File),
        }
    }
}
