//! Prints expressions, with the fewest parentheses that read back as the same tree.
//!
//! Chains of operators, calls, `let`s and `else if`s are laid out as sequences. That keeps them
//! from drifting to the right, and the layout algorithm from searching down their spines.

use pretty::DocAllocator;

use super::{Doc, Printer};
use crate::limits::deep;
use crate::text::lexer::Kind;
use crate::text::operators::{BRACKETS, INFIX, Level, PREFIX};
use crate::text::spelling;
use crate::{Binding, Builtin, Dtype, Expr, ExprId, SymbolId, UnaryOp};

/// How an expression is written.
#[derive(Clone, Copy)]
enum Form<'a> {
    /// A leaf that may begin with a sign.
    Number,
    Atom,
    Lambda(&'a [SymbolId], ExprId),
    Let(&'a [SymbolId], &'a [ExprId], ExprId),
    If([ExprId; 3]),
    Range([ExprId; 3]),
    Infix(&'static str, Level, ExprId, ExprId),
    Prefix(&'static str, Builtin, ExprId),
    Brackets(&'static str, &'static str, &'a [ExprId]),
    Member(ExprId, ExprId),
    Call(ExprId, &'a [ExprId]),
}

impl Form<'_> {
    fn level(self) -> Level {
        match self {
            Form::Lambda(..) | Form::Let(..) | Form::If(_) | Form::Range(_) => Level::Open,
            Form::Infix(_, level, ..) => level,
            Form::Number | Form::Prefix(..) => Level::Prefix,
            Form::Atom | Form::Brackets(..) | Form::Member(..) | Form::Call(..) => Level::Postfix,
        }
    }
}

impl<'a> Printer<'a> {
    pub(super) fn expr(&mut self, id: ExprId) -> Doc<'a> {
        self.operand(id, Level::Open)
    }

    /// In parentheses, unless it binds at least as tightly as `least`.
    pub(super) fn operand(&mut self, id: ExprId, least: Level) -> Doc<'a> {
        let form = self.form(id);
        let doc = deep(|| self.written(id, form));
        if form.level() < least { doc.parens() } else { doc }.group()
    }

    fn form(&self, id: ExprId) -> Form<'a> {
        let (function, arguments) = match &self.module[id] {
            Expr::Call(function, arguments) => (*function, arguments.as_slice()),
            Expr::Lambda(parameters, body) => return Form::Lambda(parameters, *body),
            Expr::Literal(literal) if literal.dtype().is_none() => return Form::Number,
            Expr::Infinity | Expr::NegativeInfinity | Expr::OffsetIndex(_) => return Form::Number,
            _ => return Form::Atom,
        };
        if let Expr::Lambda(parameters, body) = &self.module[function]
            && parameters.len() == arguments.len()
            && !arguments.is_empty()
        {
            return Form::Let(parameters, arguments, *body);
        }
        let sugar = match self.resolution.and_then(|names| names.binding(function)) {
            Some(Binding::Builtin(builtin)) => self.sugar(builtin, arguments),
            _ => None,
        };
        sugar.unwrap_or(Form::Call(function, arguments))
    }

    fn sugar(&self, builtin: Builtin, arguments: &'a [ExprId]) -> Option<Form<'a>> {
        if let Some(((_, open), (_, close), _)) = BRACKETS.iter().find(|row| row.2 == builtin) {
            return Some(Form::Brackets(open, close, arguments));
        }
        match (builtin, arguments) {
            (Builtin::If, &[condition, a, b]) => Some(Form::If([condition, a, b])),
            (Builtin::TupleGet, &[index, tuple]) => Some(Form::Member(tuple, index)),
            (Builtin::NamedRange, &[axis, start, stop]) => {
                matches!(self.module[axis], Expr::Axis(_))
                    .then_some(Form::Range([axis, start, stop]))
            }
            (Builtin::Binary(op), &[left, right]) => {
                let &(_, symbol, _, level) = INFIX.iter().find(|row| row.2 == op)?;
                Some(Form::Infix(symbol, level, left, right))
            }
            (_, &[operand]) => {
                let &(_, symbol, ..) = PREFIX.iter().find(|row| row.2 == builtin)?;
                Some(Form::Prefix(symbol, builtin, operand))
            }
            _ => None,
        }
    }

    fn written(&mut self, id: ExprId, form: Form<'a>) -> Doc<'a> {
        match form {
            Form::Number | Form::Atom => self.leaf(id),
            Form::Lambda(parameters, body) => {
                self.text("λ") + self.parameters(parameters) + " →" + self.hanging("", body)
            }
            Form::Let(..) => self.lets(id),
            Form::If(_) => self.conditionals(id),
            Form::Range([axis, start, stop]) => {
                self.expr(axis) + ": [" + self.expr(start) + ", " + self.expr(stop) + "["
            }
            Form::Infix(_, level, ..) => self.infixes(id, level),
            Form::Prefix(symbol, builtin, operand) => {
                // `-3` would be one literal.
                let joins = builtin == Builtin::Unary(UnaryOp::Neg)
                    && matches!(self.form(operand), Form::Number);
                self.text(symbol)
                    + self.operand(operand, if joins { Level::Postfix } else { Level::Prefix })
            }
            Form::Brackets(open, close, members) => {
                let padding = if close == "⟩" { self.arena.line() } else { self.arena.line_() };
                self.list((open, padding, close), members, self.end(id), Self::expr)
            }
            Form::Member(..) | Form::Call(..) => self.postfixes(id),
        }
    }

    fn leaf(&self, id: ExprId) -> Doc<'a> {
        let axis = |name| spelling::suffixed(name, Kind::Axis(self.module.grid.kind(name)));
        match &self.module[id] {
            Expr::Literal(literal) => match literal.dtype() {
                None | Some(Dtype::Bool) => self.text(literal.text()),
                Some(dtype) => self.text(format_args!("{dtype}({})", literal.text())),
            },
            Expr::Infinity => self.text("∞"),
            Expr::NegativeInfinity => self.text("-∞"),
            Expr::Axis(name) => self.text(axis(name)),
            Expr::Offset(tag) => self.text(spelling::suffixed(tag, Kind::Offset)),
            Expr::OffsetIndex(index) => self.text(format_args!("{index}ₒ")),
            Expr::CartesianOffset(from, to) => {
                self.text(format_args!("{}→{}", axis(from), axis(to)))
            }
            Expr::Ref(name) if self.ambiguous.contains_key(&id) => {
                let quoted = self.text(spelling::quoted(name));
                if spelling::is_word(name) { quoted } else { quoted.parens() }
            }
            Expr::Ref(name) => self.text(spelling::name(name)),
            Expr::Lambda(..) | Expr::Call(..) => unreachable!("these have forms of their own"),
        }
    }

    pub(super) fn parameters(&mut self, parameters: &[SymbolId]) -> Doc<'a> {
        self.list(("(", self.arena.line_(), ")"), parameters, None, |printer, id| {
            printer.symbol(id)
        })
    }

    /// `prefix` and an expression, after a space or indented on the next line.
    pub(super) fn hanging(&mut self, prefix: &'a str, id: ExprId) -> Doc<'a> {
        self.indented(|printer| printer.gap(id, printer.arena.line()) + prefix + printer.expr(id))
    }

    fn lets(&mut self, mut id: ExprId) -> Doc<'a> {
        let mut doc = self.arena.nil();
        while let Form::Let(symbols, values, body) = self.form(id) {
            let mut bindings = self.text("let ") + self.binding(symbols[0], values[0]);
            for (&symbol, &value) in symbols.iter().zip(values).skip(1) {
                let gap = |printer: &mut Self| printer.gap(symbol, printer.arena.line());
                bindings = bindings
                    + ","
                    + self.indented(|printer| gap(printer) + printer.binding(symbol, value));
            }
            doc = doc + (bindings + " in").group() + self.gap(body, self.arena.line());
            id = body;
        }
        doc + self.expr(id)
    }

    /// `symbol = value`. A lambda's parameters stay on the first line.
    pub(super) fn binding(&mut self, symbol: SymbolId, value: ExprId) -> Doc<'a> {
        let value = match self.form(value) {
            Form::Let(..) | Form::If(_) | Form::Infix(..) => self.hanging("", value).group(),
            _ => self.arena.space() + self.expr(value),
        };
        self.symbol(symbol) + " =" + value
    }

    fn conditionals(&mut self, mut id: ExprId) -> Doc<'a> {
        let mut doc = self.arena.nil();
        while let Form::If([condition, then, otherwise]) = self.form(id) {
            let head =
                self.text("if ") + self.indented(|printer| printer.operand(condition, Level::Or));
            let branch = (self.text(" then") + self.hanging("", then)).group();
            doc = doc + head + branch + self.gap(otherwise, self.arena.line()) + "else ";
            id = otherwise;
        }
        doc + self.indented(|printer| printer.expr(id))
    }

    fn infixes(&mut self, mut id: ExprId, level: Level) -> Doc<'a> {
        let mut rest = Vec::new();
        while let Form::Infix(symbol, inner, left, right) = self.form(id)
            && inner == level
        {
            rest.push((symbol, right));
            id = left;
        }
        let first = self.indented(|printer| printer.operand(id, level));
        rest.into_iter().rev().fold(first, |doc, (symbol, right)| {
            let gap = self.gap(right, self.arena.line());
            doc + gap
                + symbol
                + " "
                + self.indented(|printer| printer.operand(right, level.tighter()))
        })
    }

    fn postfixes(&mut self, mut id: ExprId) -> Doc<'a> {
        let mut chain = Vec::new();
        while let form @ (Form::Member(base, _) | Form::Call(base, _)) = self.form(id) {
            chain.push((id, form));
            id = base;
        }
        let base = self.operand(id, Level::Postfix);
        chain.into_iter().rev().fold(base, |doc, (id, form)| match form {
            Form::Member(_, index) => doc + self.expr(index).brackets(),
            Form::Call(function, &[argument]) if self.looks_like_literal(function, argument) => {
                doc + self.expr(argument).parens().parens()
            }
            Form::Call(_, arguments) => {
                doc + self.list(("(", self.arena.line_(), ")"), arguments, self.end(id), Self::expr)
            }
            _ => unreachable!("the chain has members and calls"),
        })
    }

    /// Whether the call would read back as a typed literal.
    fn looks_like_literal(&self, function: ExprId, argument: ExprId) -> bool {
        matches!((&self.module[function], &self.module[argument]),
            (Expr::Ref(name), Expr::Literal(literal))
                if Dtype::from_name(name).is_some() && matches!(literal.dtype(), None | Some(Dtype::Bool)))
    }

    fn end(&self, id: ExprId) -> Option<(u32, u32)> {
        self.module.span(id).map(|span| span.end)
    }
}
