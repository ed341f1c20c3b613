//! Lays a module out. Every place where a line may break is a gap, where comments are put back.

mod expr;
mod item;

use std::collections::VecDeque;
use std::fmt::Display;

use pretty::{Arena, DocAllocator, DocBuilder};
use rustc_hash::FxHashMap;

use super::lexer::Position;
use super::trivia::{Note, Places};
use super::{bare, spelling};
use crate::limits::deep;
use crate::{Expr, ExprId, Module, Resolution, SymbolId, resolve};

/// With `places`, items keep the order that they have in the text that `notes` came from.
pub(super) fn print(
    module: &Module,
    notes: VecDeque<(Position, Note<'_>)>,
    places: Option<Places>,
) -> String {
    let arena = Arena::new();
    let resolution = resolve(module).ok();
    let resolution = resolution.as_ref();
    let ambiguous = resolution.map(|resolution| bare::meanings(module, resolution));
    let ambiguous = ambiguous.unwrap_or_default();
    let mut printer =
        Printer { arena: &arena, module, resolution, ambiguous, notes, places, indent: 0 };
    laid_out(&printer.file())
}

/// One expression, in time that does not depend on the rest of its module.
pub(super) fn expression(module: &Module, resolution: Option<&Resolution>, id: ExprId) -> String {
    let (arena, ambiguous, notes) = (Arena::new(), FxHashMap::default(), VecDeque::new());
    let mut printer =
        Printer { arena: &arena, module, resolution, ambiguous, notes, places: None, indent: 0 };
    laid_out(&printer.expr(id))
}

fn laid_out(document: &Doc<'_>) -> String {
    let text = document.pretty(WIDTH).to_string();
    text.trim().lines().flat_map(|line| [line.trim_end(), "\n"]).collect()
}

const WIDTH: usize = 100;
const STEP: isize = 2;
/// Indentation stops here, so that the output stays proportional to the module.
const DEEPEST_INDENT: isize = 40;

type Doc<'a> = DocBuilder<'a, Arena<'a>>;

struct Printer<'a> {
    arena: &'a Arena<'a>,
    module: &'a Module,
    /// `None` for a malformed module, which prints without operators.
    resolution: Option<&'a Resolution>,
    /// References that would read back as something else without quotes.
    ambiguous: FxHashMap<ExprId, Expr>,
    notes: VecDeque<(Position, Note<'a>)>,
    places: Option<Places>,
    indent: isize,
}

impl<'a> Printer<'a> {
    fn text(&self, text: impl Display) -> Doc<'a> {
        self.arena.as_string(text)
    }

    fn symbol(&self, id: SymbolId) -> Doc<'a> {
        let symbol = &self.module[id];
        let name = spelling::name(&symbol.name);
        match &symbol.annotation {
            Some(annotation) => self.text(format_args!("{name}: {annotation}")),
            None => self.text(name),
        }
    }

    fn indented(&mut self, body: impl FnOnce(&mut Self) -> Doc<'a>) -> Doc<'a> {
        let step = if self.indent < DEEPEST_INDENT { STEP } else { 0 };
        self.indent += step;
        let doc = deep(|| body(self));
        self.indent -= step;
        doc.nest(step)
    }

    /// Items with commas between them, on one line or one to a line. `padding` is what follows the
    /// opening bracket on one line, and `end` is where the closing one is written.
    fn list<T: Placed>(
        &mut self,
        (open, padding, close): (&'a str, Doc<'a>, &'a str),
        items: &[T],
        end: Option<Position>,
        mut print: impl FnMut(&mut Self, T) -> Doc<'a>,
    ) -> Doc<'a> {
        let mut last_gap = if items.is_empty() { self.arena.nil() } else { padding.clone() };
        let inside = self.indented(|printer| {
            let mut doc = printer.arena.nil();
            for (index, &item) in items.iter().enumerate() {
                let (comma, soft) =
                    if index == 0 { ("", padding.clone()) } else { (",", printer.arena.line()) };
                doc = doc + comma + printer.gap(item, soft) + print(printer, item);
            }
            if let Some(comments) = printer.comments(end, false) {
                doc += comments;
                last_gap = printer.arena.hardline();
            }
            doc
        });
        (self.text(open) + inside + last_gap + close).group()
    }

    /// `soft`, unless comments come before `next` and so force a break.
    fn gap(&mut self, next: impl Placed, soft: Doc<'a>) -> Doc<'a> {
        let comments = self.comments(next.start(self.module), false);
        comments.map_or(soft, |comments| comments + self.arena.hardline())
    }

    /// Takes the notes before `next`. What they print as needs a line break after it.
    fn comments(&mut self, next: Option<Position>, keep_blanks: bool) -> Option<Doc<'a>> {
        let mut doc: Option<Doc<'a>> = None;
        let mut blank = false;
        while let Some((_, note)) = self.notes.pop_front_if(|(at, _)| Some(*at) < next) {
            let after_blank = std::mem::replace(&mut blank, matches!(note, Note::Blank));
            let part = match note {
                Note::Trailing(comment) if doc.is_none() => self.arena.space() + comment,
                Note::Trailing(comment) | Note::Line(comment) => self.arena.hardline() + comment,
                Note::Blank if keep_blanks && !after_blank => self.arena.hardline(),
                Note::Blank => continue,
            };
            doc = Some(doc.unwrap_or(self.arena.nil()) + part);
        }
        doc
    }
}

/// Something that may know where it is written.
trait Placed: Copy {
    fn start(self, module: &Module) -> Option<Position>;
}

impl Placed for ExprId {
    fn start(self, module: &Module) -> Option<Position> {
        module.span(self).map(|span| span.start)
    }
}

impl Placed for SymbolId {
    fn start(self, module: &Module) -> Option<Position> {
        module[self].span.map(|span| span.start)
    }
}
