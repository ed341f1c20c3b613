//! Prints what takes whole lines: declarations, definitions, programs and statements.

use std::mem::discriminant;

use pretty::DocAllocator;

use super::{Doc, Placed, Printer};
use crate::text::lexer::Position;
use crate::text::operators::Level;
use crate::text::spelling::name;
use crate::{
    Connectivity, Definition, DimensionKind, ExprId, OffsetMeaning, Program, Statement,
    StatementKind, Temporary,
};

#[derive(Clone, Copy)]
enum Item<'a> {
    Dimension(&'a str, DimensionKind),
    Offset(&'a str, &'a OffsetMeaning),
    Definition(Definition),
    Temporary(&'a Temporary),
    Statement(&'a Statement),
    Program(&'a Program),
    Expression(ExprId),
}

type Items<'a> = Vec<(Option<Position>, Item<'a>)>;

impl<'a> Printer<'a> {
    pub(super) fn file(&mut self) -> Doc<'a> {
        let module = self.module;
        let (dimensions, offsets) = match &self.places {
            Some(places) => (&places.dimensions[..], &places.offsets[..]),
            None => Default::default(),
        };
        // Those that a suffix declared have no place, and follow the others.
        let place =
            |places: &[Position], index| places.get::<usize>(index).or(places.last()).copied();
        let mut items = Items::new();
        for (index, (name, kind)) in module.grid.dimensions().enumerate() {
            items.push((place(dimensions, index), Item::Dimension(name, kind)));
        }
        for (index, (tag, meaning)) in module.grid.offsets().enumerate() {
            items.push((place(offsets, index), Item::Offset(tag, meaning)));
        }
        items.extend(self.definitions(&module.definitions));
        items.extend(
            module.programs.iter().map(|p| (p.span.map(|span| span.start), Item::Program(p))),
        );
        items.extend(module.expression.map(|id| (id.start(module), Item::Expression(id))));
        self.lines(items, Some((u32::MAX, u32::MAX)))
    }

    fn definitions(&self, definitions: &[Definition]) -> Items<'a> {
        definitions.iter().map(|&d| (d.symbol.start(self.module), Item::Definition(d))).collect()
    }

    /// Each item after a line break, then the comments up to `end`.
    fn lines(&mut self, mut items: Items<'a>, end: Option<Position>) -> Doc<'a> {
        let has_text = self.places.is_some();
        if has_text {
            items.sort_by_key(|(start, _)| *start);
        }
        let mut doc = self.arena.nil();
        let mut previous = None;
        for (start, item) in items {
            let at_top = self.indent == 0;
            doc += self.comments(start, previous.is_some() || at_top);
            let apart = previous.replace(item).is_some_and(|previous| is_apart(previous, item));
            doc += (at_top && apart && !has_text).then(|| self.arena.hardline());
            doc = doc + self.arena.hardline() + self.item(item).group();
        }
        doc + self.comments(end, self.indent == 0)
    }

    fn block(&mut self, items: Items<'a>, end: Option<Position>) -> Doc<'a> {
        self.text(" {")
            + self.indented(|printer| printer.lines(items, end))
            + self.arena.hardline()
            + "}"
    }

    fn item(&mut self, item: Item<'a>) -> Doc<'a> {
        match item {
            Item::Dimension(dimension, kind) => {
                self.text(format_args!("dimension {}: {};", name(dimension), kind.name()))
            }
            Item::Offset(tag, OffsetMeaning::Along(dimension)) => {
                self.text(format_args!("offset {}: {};", name(tag), name(dimension)))
            }
            Item::Offset(tag, OffsetMeaning::Connectivity(connectivity)) => {
                let Connectivity { source, target, local, skip, .. } = connectivity;
                let length = connectivity.known_length().map_or("_".into(), |n| n.to_string());
                let local = if local == tag { String::new() } else { format!("{}: ", name(local)) };
                let (tag, source, target) = (name(tag), name(source), name(target));
                let skip = if *skip { ", skip" } else { "" };
                self.text(format_args!(
                    "connectivity {tag}: {source} -> {target} [{local}{length}{skip}];"
                ))
            }
            Item::Definition(Definition { symbol, value }) => self.binding(symbol, value) + ";",
            Item::Temporary(Temporary { symbol, domain, element }) => {
                let head = self.symbol(*symbol) + " = temporary(domain=" + self.expr(*domain);
                head + self.text(format_args!(", dtype={element});"))
            }
            Item::Statement(statement) => self.statement(statement),
            Item::Program(program) => self.program(program),
            Item::Expression(id) => self.expr(id),
        }
    }

    fn program(&mut self, program: &'a Program) -> Doc<'a> {
        let head = self.text(name(&program.name)) + self.parameters(&program.parameters);
        let axis = program
            .column_axis
            .as_ref()
            .map(|axis| self.text(format_args!(" along {}", name(axis))));
        let mut items = self.definitions(&program.definitions);
        items.extend(
            program.temporaries.iter().map(|t| (t.symbol.start(self.module), Item::Temporary(t))),
        );
        items.extend(statements(&program.body));
        let end = self.places.as_mut().and_then(|places| places.program_ends.pop_front());
        head + axis + self.block(items, end)
    }

    fn statement(&mut self, statement: &'a Statement) -> Doc<'a> {
        let end = statement.span.map(|span| span.end);
        match &statement.kind {
            StatementKind::SetAt { target, domain, value } => {
                let head = self.operand(*target, Level::Or) + " @ " + self.expr(*domain);
                head + self.hanging("← ", *value).group() + ";"
            }
            StatementKind::If { condition, then, otherwise } => {
                let head = self.text("if ") + self.expr(*condition).parens();
                if otherwise.is_empty() {
                    return head + self.block(statements(then), end);
                }
                let then_end =
                    then.last().and_then(|last| last.span).map(|span| (span.end.0 + 1, 0));
                let then = self.block(
                    statements(then),
                    then_end.min(otherwise[0].span.map(|span| span.start)),
                );
                head + then + " else" + self.block(statements(otherwise), end)
            }
            StatementKind::For { counter, start, stop, forward, body } => {
                let keyword = self.text(if *forward { "for (" } else { "for backward (" });
                let head = keyword
                    + self.symbol(*counter)
                    + " in "
                    + self.expr(*start)
                    + ", "
                    + self.expr(*stop)
                    + ")";
                head + self.block(statements(body), end)
            }
            StatementKind::While { running, limit, body } => {
                let test = self.text("while any") + self.expr(*running).parens();
                test + " limit " + self.expr(*limit) + self.block(statements(body), end)
            }
        }
    }
}

fn statements(statements: &[Statement]) -> Items<'_> {
    statements.iter().map(|s| (s.span.map(|span| span.start), Item::Statement(s))).collect()
}

/// Whether a blank line goes between two items of a file.
fn is_apart(previous: Item<'_>, next: Item<'_>) -> bool {
    match next {
        Item::Dimension(..) | Item::Offset(..) => false,
        Item::Program(_) => true,
        _ => discriminant(&previous) != discriminant(&next),
    }
}
