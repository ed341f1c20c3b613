//! Expressions, by precedence climbing.

use smallvec::{SmallVec, smallvec};

use super::{Parsed, Parser};
use crate::text::lexer::{Kind, Position, Token, is_number_word};
use crate::text::operators::{BRACKETS, INFIX, Level, PREFIX};
use crate::text::spelling;
use crate::{Builtin, Diagnostic, Dtype, Expr, ExprId, Literal, Name, Span};

pub(super) type Arguments = SmallVec<[ExprId; 4]>;

impl Parser<'_> {
    pub(super) fn expr(&mut self) -> Parsed<ExprId> {
        self.operand(Level::Open)
    }

    /// An expression whose infix operators bind at least as tightly as `least`.
    fn operand(&mut self, least: Level) -> Parsed<ExprId> {
        self.nested(|parser| {
            let start = parser.token.start;
            let mut left = parser.prefixed()?;
            while let Some(&(_, _, op, level)) =
                INFIX.iter().find(|(kind, _, _, level)| parser.at(*kind) && *level >= least)
            {
                parser.refuse_power()?;
                let function = parser.operator(Builtin::Binary(op))?;
                let right = parser.operand(level.tighter())?;
                left = parser.call(function, smallvec![left, right], start)?;
            }
            Ok(left)
        })
    }

    /// `a**b` is `a × ·b`, but `a ** b` and `a**2` can only be meant as powers.
    fn refuse_power(&mut self) -> Parsed<()> {
        if !self.at(Kind::Star) {
            return Ok(());
        }
        let [second, next] = self.ahead();
        let is_double = second.kind == Kind::Star && second.start == self.token.end;
        if is_double && (next.kind == Kind::Number || next.start != second.end) {
            let error = Diagnostic::new("E0101", "`**` is no operator")
                .with_label(Some(self.span_of(Token { end: second.end, ..self.token })), "")
                .with_help("write a power as `power(a, b)`");
            return Err(self.fail(error));
        }
        Ok(())
    }

    fn prefixed(&mut self) -> Parsed<ExprId> {
        let start = self.token.start;
        let prefix = PREFIX.iter().find(|(kind, ..)| self.at(*kind) && !self.at_signed_number());
        if let Some(&(_, _, builtin, level)) = prefix {
            let function = self.operator(builtin)?;
            let operand = self.operand(level)?;
            return self.call(function, smallvec![operand], start);
        }
        match self.token.kind {
            Kind::Lambda => self.lambda(),
            Kind::If => self.conditional(),
            Kind::Name if self.at_let() => self.let_in(),
            _ => self.postfixed(),
        }
    }

    fn lambda(&mut self) -> Parsed<ExprId> {
        let start = self.advance().start;
        self.expect(Kind::OpenParen, "`(` and the parameters")?;
        let parameters = self.list((Kind::CloseParen, ")"), Self::symbol)?;
        self.expect(Kind::Arrow, "`→`")?;
        let body = self.expr()?;
        self.add(Expr::Lambda(parameters, body), self.since(start))
    }

    fn conditional(&mut self) -> Parsed<ExprId> {
        let start = self.token.start;
        let function = self.operator(Builtin::If)?;
        let condition = self.expr()?;
        if !self.eat_word("then") {
            return Err(self.expected("`then`"));
        }
        let then = self.expr()?;
        self.expect(Kind::Else, "`else`")?;
        let otherwise = self.expr()?;
        self.call(function, smallvec![condition, then, otherwise], start)
    }

    /// `let` is a name too, but only `then` can follow a name.
    fn at_let(&self) -> bool {
        self.token.is_word("let") && {
            let [name, next] = self.ahead();
            let binds = matches!(next.kind, Kind::Assign | Kind::Colon);
            binds || name.kind == Kind::Name && !name.is_word("then")
        }
    }

    fn let_in(&mut self) -> Parsed<ExprId> {
        let start = self.advance().start;
        let mut values = Arguments::new();
        let symbols = self.list((Kind::In, "in"), |parser| {
            let symbol = parser.symbol()?;
            parser.expect(Kind::Assign, "`=`")?;
            values.push(parser.expr()?);
            Ok(symbol)
        })?;
        let body = self.expr()?;
        let function = self.add(Expr::Lambda(symbols, body), self.since(start))?;
        self.call(function, values, start)
    }

    fn postfixed(&mut self) -> Parsed<ExprId> {
        let start = self.token.start;
        let mut expr = self.atom()?;
        loop {
            if self.at(Kind::OpenParen) {
                let arguments = self.arguments()?;
                expr = self.call(expr, arguments, start)?;
            } else if self.at(Kind::OpenBracket) && starts_expression(self.ahead::<1>()[0].kind) {
                // Any other `[` closes a range.
                let function = self.operator(Builtin::TupleGet)?;
                let index = self.expr()?;
                self.expect(Kind::CloseBracket, "`]`")?;
                expr = self.call(function, smallvec![index, expr], start)?;
            } else {
                return Ok(expr);
            }
        }
    }

    pub(super) fn arguments(&mut self) -> Parsed<Arguments> {
        self.expect(Kind::OpenParen, "`(` and the arguments")?;
        self.list((Kind::CloseParen, ")"), Self::expr)
    }

    pub(super) fn atom(&mut self) -> Parsed<ExprId> {
        let start = self.token.start;
        if let Some(&(_, close, builtin)) = BRACKETS.iter().find(|((open, _), ..)| self.at(*open)) {
            let function = self.operator(builtin)?;
            let members = self.list(close, Self::expr)?;
            return self.call(function, members, start);
        }
        if self.eat(Kind::OpenParen) {
            let is_quoted = self.token.is_quoted();
            let inner = self.expr()?;
            self.expect(Kind::CloseParen, "`)`")?;
            self.quoted.extend(is_quoted.then_some(inner));
            return Ok(inner);
        }
        let leaf = self.leaf()?;
        if self.eat(Kind::Colon) { self.range(leaf, start) } else { Ok(leaf) }
    }

    /// The rest of `axis: [start, stop[`, which GT4Py 1.0 closes with `)`.
    fn range(&mut self, axis: ExprId, start: Position) -> Parsed<ExprId> {
        self.expect(Kind::OpenBracket, "`[` and the bounds of a range")?;
        let first = self.expr()?;
        self.expect(Kind::Comma, "`,`")?;
        let stop = self.expr()?;
        if !self.eat(Kind::CloseParen) {
            self.expect(Kind::OpenBracket, "`[` to end the half-open range")?;
        }
        let function = self.builtin(Builtin::NamedRange, self.since(start))?;
        self.call(function, smallvec![axis, first, stop], start)
    }

    fn leaf(&mut self) -> Parsed<ExprId> {
        let token = self.token;
        let expr = match token.kind {
            Kind::Number | Kind::OffsetIndex | Kind::Truth | Kind::Infinity => self.number()?,
            Kind::Minus if self.at_signed_number() => self.number()?,
            Kind::Offset => Expr::Offset(self.advance().name()),
            Kind::Name if let Some(dtype) = self.at_typed_literal() => self.typed_literal(dtype)?,
            Kind::Name | Kind::Axis(_) => {
                let name = self.dimension()?;
                if self.eat(Kind::Arrow) {
                    Expr::CartesianOffset(name, self.dimension()?)
                } else if token.kind == Kind::Name {
                    Expr::Ref(name)
                } else {
                    Expr::Axis(name)
                }
            }
            _ => return Err(self.expected("an expression")),
        };
        let id = self.add(expr, self.since(token.start))?;
        if token.is_quoted() && spelling::is_word(&token.name()) {
            self.quoted.insert(id);
        }
        Ok(id)
    }

    /// Whether a `-` touches a number, and so belongs to it.
    fn at_signed_number(&self) -> bool {
        self.at(Kind::Minus) && {
            let [next] = self.ahead();
            let numeric =
                is_number(next) || matches!(next.kind, Kind::OffsetIndex | Kind::Infinity);
            numeric && next.start == self.token.end
        }
    }

    /// The text of a number with its sign, and the number's token kind.
    fn signed(&mut self) -> (Name, Kind) {
        let sign = if self.eat(Kind::Minus) { "-" } else { "" };
        let token = self.advance();
        (smol_str::format_smolstr!("{sign}{}", token.text), token.kind)
    }

    fn number(&mut self) -> Parsed<Expr> {
        let start = self.token.start;
        let (text, kind) = self.signed();
        let expr = match kind {
            Kind::Infinity if text.starts_with('-') => Some(Expr::NegativeInfinity),
            Kind::Infinity => Some(Expr::Infinity),
            Kind::OffsetIndex => text.parse().ok().map(Expr::OffsetIndex),
            _ => Literal::bare(&text).map(Expr::Literal),
        };
        expr.ok_or_else(|| self.fail(not_a_value(&text, Dtype::Int32, self.since(start))))
    }

    fn at_typed_literal(&self) -> Option<Dtype> {
        let dtype = Dtype::from_name(self.token.text)?;
        let [open, first, second, third] = self.ahead();
        let (value, close) =
            if first.kind == Kind::Minus { (second, third) } else { (first, second) };
        let literal = is_number(value) || first.kind == Kind::Truth;
        (open.kind == Kind::OpenParen && literal && close.kind == Kind::CloseParen).then_some(dtype)
    }

    fn typed_literal(&mut self, dtype: Dtype) -> Parsed<Expr> {
        let start = self.advance().start;
        self.advance();
        let (text, _) = self.signed();
        self.advance();
        Literal::typed(&text, dtype).map(Expr::Literal).ok_or_else(|| {
            let help = format!("to convert it, write `cast_({text}, {dtype})`");
            self.fail(not_a_value(&text, dtype, self.since(start)).with_help(help))
        })
    }

    /// Takes the current token as a reference to `builtin`.
    fn operator(&mut self, builtin: Builtin) -> Parsed<ExprId> {
        let token = self.advance();
        self.builtin(builtin, self.span_of(token))
    }

    pub(super) fn builtin(&mut self, builtin: Builtin, span: Span) -> Parsed<ExprId> {
        self.add(Expr::Ref(Name::new_static(builtin.name())), span)
    }

    pub(super) fn call(
        &mut self,
        function: ExprId,
        arguments: Arguments,
        start: Position,
    ) -> Parsed<ExprId> {
        self.add(Expr::Call(function, arguments), self.since(start))
    }
}

fn not_a_value(text: &str, dtype: Dtype, span: Span) -> Diagnostic {
    Diagnostic::new("E0102", format!("`{text}` is no value of type {dtype}"))
        .with_label(Some(span), "")
}

fn is_number(token: Token<'_>) -> bool {
    token.kind == Kind::Number || token.kind == Kind::Name && is_number_word(token.text)
}

fn starts_expression(kind: Kind) -> bool {
    use Kind::*;
    matches!(kind, Name | Offset | Axis(_) | Number | OffsetIndex | Truth | Infinity)
        || matches!(kind, Lambda | If | OpenParen | Invalid(_))
        || PREFIX.iter().any(|(prefix, ..)| *prefix == kind)
        || BRACKETS.iter().any(|((open, _), ..)| *open == kind)
}
