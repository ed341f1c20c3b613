//! Files, programs, definitions and statements.

use smallvec::smallvec;

use super::{Parsed, Parser, Stop};
use crate::text::lexer::Kind;
use crate::{
    Annotation, Builtin, Definition, Diagnostic, ExprId, Program, Statement, StatementKind,
    SymbolId, Temporary,
};

impl Parser<'_> {
    pub(super) fn file(&mut self) -> Parsed<()> {
        while !self.at(Kind::End) {
            self.recovering(false, |parser| {
                if parser.at_declaration() {
                    parser.declaration()
                } else if parser.at_definition() {
                    let symbol = parser.defined()?;
                    let definition = parser.definition(symbol)?;
                    parser.module.definitions.push(definition);
                    Ok(())
                } else if parser.at_program() {
                    parser.program()
                } else {
                    parser.bare_expression()
                }
            })?;
        }
        Ok(())
    }

    fn bare_expression(&mut self) -> Parsed<()> {
        let expression = self.expr()?;
        if !self.module.programs.is_empty() || self.at(Kind::At) || self.at(Kind::LeftArrow) {
            let error = Diagnostic::new("E0105", "this is outside every program")
                .with_label(self.module.span(expression), "")
                .with_help("a file holds one expression, or programs: `name(parameters) { … }`");
            return Err(self.fail(error));
        }
        self.module.expression = Some(expression);
        self.eat(Kind::Semicolon);
        if !self.at(Kind::End) {
            self.expected("an operator or the end of the file");
            return Err(Stop::File);
        }
        Ok(())
    }

    /// `name =` or `name: type`, but not the range `name: [`.
    fn at_definition(&self) -> bool {
        self.at(Kind::Name)
            && matches!(
                self.ahead().map(|token| token.kind),
                [Kind::Assign, _] | [Kind::Colon, Kind::Name]
            )
    }

    /// `name =`
    fn defined(&mut self) -> Parsed<SymbolId> {
        let symbol = self.symbol()?;
        self.expect(Kind::Assign, "`=`")?;
        Ok(symbol)
    }

    fn definition(&mut self, symbol: SymbolId) -> Parsed<Definition> {
        let value = self.expr()?;
        self.semicolon()?;
        Ok(Definition::new(symbol, value))
    }

    /// A program begins like a call. A typed parameter or the body tells them apart.
    fn at_program(&self) -> bool {
        let mut lexer = self.lexer;
        if !self.at(Kind::Name) || lexer.token().kind != Kind::OpenParen {
            return false;
        }
        if matches!(self.ahead().map(|token| token.kind), [_, Kind::Name, Kind::Colon, Kind::Name])
        {
            return true;
        }
        loop {
            match lexer.token().kind {
                Kind::CloseParen => break,
                Kind::OpenParen | Kind::Semicolon | Kind::If | Kind::End => return false,
                _ => {}
            }
        }
        let next = lexer.token();
        next.kind == Kind::OpenBrace || next.is_word("along")
    }

    fn program(&mut self) -> Parsed<()> {
        self.count_node()?;
        let name = self.advance();
        let mut program = Program { span: Some(self.span_of(name)), ..Program::new(&name.name()) };
        self.head(|parser| {
            parser.advance();
            program.parameters = parser.list((Kind::CloseParen, ")"), Self::symbol)?;
            if parser.eat_word("along") {
                program.column_axis = Some(parser.dimension()?);
            }
            Ok(())
        })?;
        program.body = self.block(Some(&mut program))?;
        self.places.program_ends.push_back(self.previous_end);
        self.module.programs.push(program);
        Ok(())
    }

    /// Runs the rule of what comes before a block. After an error, skips to the block.
    fn head<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<Option<T>> {
        match rule(self) {
            Err(Stop::Statement) => loop {
                match self.token.kind {
                    Kind::OpenBrace => return Ok(None),
                    Kind::Semicolon | Kind::End => return Err(Stop::Statement),
                    _ => self.advance(),
                };
            },
            result => result.map(Some),
        }
    }

    /// Statements in braces. A program's own block also has its definitions and temporaries.
    fn block(&mut self, mut program: Option<&mut Program>) -> Parsed<Vec<Statement>> {
        let open = self.expect(Kind::OpenBrace, "`{`")?;
        let mut statements = Vec::new();
        while !self.eat(Kind::CloseBrace) {
            if self.at(Kind::End) {
                let error = Diagnostic::new("E0101", "expected `}`, found the end of the file");
                self.fail(error.with_label(Some(self.span_of(open)), "this is never closed"));
                return Err(Stop::File);
            }
            self.recovering(true, |parser| match (parser.at_definition(), &mut program) {
                (true, Some(program)) => parser.member(program),
                (true, None) => {
                    let error = Diagnostic::new("E0105", "a definition inside `if` or a loop")
                        .with_label(Some(parser.span_of(parser.token)), "")
                        .with_help("move it to the program's own block, or use `let`");
                    Err(parser.fail(error))
                }
                (false, _) => parser.statement().map(|statement| statements.extend(statement)),
            })?;
        }
        Ok(statements)
    }

    /// A program's definition or temporary.
    fn member(&mut self, program: &mut Program) -> Parsed<()> {
        let symbol = self.defined()?;
        let [open, _, assign] = self.ahead().map(|token| token.kind);
        if (open, assign) != (Kind::OpenParen, Kind::Assign) || !self.eat_word("temporary") {
            program.definitions.push(self.definition(symbol)?);
            return Ok(());
        }
        self.advance();
        self.keyword_argument("domain")?;
        let domain = self.expr()?;
        let mut element = Annotation::Inferred;
        if self.eat(Kind::Comma) && !self.at(Kind::CloseParen) {
            self.keyword_argument("dtype")?;
            element = self.annotation()?;
            self.eat(Kind::Comma);
        }
        self.expect(Kind::CloseParen, "`)`")?;
        program.temporaries.push(Temporary::new(symbol, domain, element));
        self.semicolon()
    }

    pub(super) fn keyword_argument(&mut self, keyword: &str) -> Parsed<()> {
        if self.eat_word(keyword) && self.eat(Kind::Assign) {
            return Ok(());
        }
        Err(self.expected(&format!("`{keyword}=`")))
    }

    /// `None` if its head had an error, which did not keep its blocks from being read.
    fn statement(&mut self) -> Parsed<Option<Statement>> {
        let start = self.token.start;
        let kind = self.nested(|parser| match parser.token.kind {
            Kind::If => parser.if_statement(),
            Kind::For => parser.for_statement(),
            _ if parser.at_while() => parser.while_statement(),
            _ => parser.set_at().map(Some),
        })?;
        Ok(kind.map(|kind| Statement::new(kind, Some(self.since(start)))))
    }

    fn if_statement(&mut self) -> Parsed<Option<StatementKind>> {
        self.advance();
        let condition = self.head(Self::expr)?;
        let then = self.block(None)?;
        let otherwise = match self.eat(Kind::Else) {
            true if self.at(Kind::If) => self.statement()?.into_iter().collect(),
            true => self.block(None)?,
            false => Vec::new(),
        };
        Ok(condition.map(|condition| StatementKind::If { condition, then, otherwise }))
    }

    fn for_statement(&mut self) -> Parsed<Option<StatementKind>> {
        self.advance();
        let forward = !self.eat_word("backward");
        let head = self.head(|parser| {
            parser.expect(Kind::OpenParen, "`(`")?;
            let counter = parser.symbol()?;
            parser.expect(Kind::In, "`in`")?;
            let start = parser.expr()?;
            parser.expect(Kind::Comma, "`,`")?;
            let stop = parser.expr()?;
            parser.expect(Kind::CloseParen, "`)`")?;
            Ok((counter, start, stop))
        })?;
        let body = self.block(None)?;
        Ok(head.map(|(counter, start, stop)| StatementKind::For {
            counter,
            start,
            stop,
            forward,
            body,
        }))
    }

    /// `while` is no keyword, so a field may have that name.
    fn at_while(&self) -> bool {
        self.token.is_word("while") && self.ahead::<1>()[0].is_word("any")
    }

    fn while_statement(&mut self) -> Parsed<Option<StatementKind>> {
        self.advance();
        self.advance();
        let head = self.head(|parser| {
            parser.expect(Kind::OpenParen, "`(`")?;
            let running = parser.expr()?;
            parser.expect(Kind::CloseParen, "`)`")?;
            if !parser.eat_word("limit") {
                return Err(parser.expected("`limit` and a number of steps"));
            }
            Ok((running, parser.expr()?))
        })?;
        let body = self.block(None)?;
        Ok(head.map(|(running, limit)| StatementKind::While { running, limit, body }))
    }

    /// `target @ domain ← value;`, or the closure `target ← (stencil)(inputs) @ domain;`.
    fn set_at(&mut self) -> Parsed<StatementKind> {
        let target = self.expr()?;
        let (domain, value);
        if self.eat(Kind::LeftArrow) {
            value = self.closure()?;
            self.expect(Kind::At, "`@` and the closure's domain")?;
            domain = self.expr()?;
        } else {
            self.expect(Kind::At, "`@` and a domain")?;
            domain = self.expr()?;
            self.expect(Kind::LeftArrow, "`←`")?;
            value = self.expr()?;
        }
        self.semicolon()?;
        Ok(StatementKind::SetAt { target, domain, value })
    }

    fn closure(&mut self) -> Parsed<ExprId> {
        let start = self.token.start;
        let stencil = self.atom()?;
        let as_fieldop = self.builtin(Builtin::AsFieldop, self.since(start))?;
        let operator = self.call(as_fieldop, smallvec![stencil], start)?;
        let inputs = self.arguments()?;
        self.call(operator, inputs, start)
    }
}
