//! What an editor asks about a place in a file.
//!
//! A session made by [`Session::once`](super::Session::once) has no answers for ITIR.

use std::ops::RangeInclusive;

use itir::{Binding, Expr, Module, Span};
use itir_infer::Node;

use super::incremental::TypedPart;
use super::{Types, Verdict};

/// A line and a column, as in a [`Span`].
pub(super) type Position = (u32, u32);

impl Verdict {
    /// Whether the file was understood well enough for the questions below. It is, even with
    /// type errors.
    pub fn has_types(&self) -> bool {
        match &self.types {
            Types::Parts(..) => true,
            Types::Routines(routines) => routines.has_types(),
            Types::None | Types::Whole(_) => false,
        }
    }

    /// The innermost name or expression at a line and a column, and a description of its type.
    pub fn type_at(&self, position: Position) -> Option<(Span, String)> {
        match &self.types {
            Types::Parts(module, parts) => type_at(module, parts, position),
            Types::Routines(routines) => routines.type_at(position),
            Types::None | Types::Whole(_) => None,
        }
    }

    /// The names that these lines bind without stating a type, each with its inferred type.
    pub fn inferred_types(&self, lines: RangeInclusive<u32>) -> Vec<(Span, String)> {
        let mut types = match &self.types {
            Types::Parts(module, parts) => {
                let place = |node| match node {
                    Node::Symbol(id) if module[id].annotation.is_none() => {
                        module[id].span.filter(|span| lines.contains(&span.end.0))
                    }
                    _ => None,
                };
                let types = spell(parts, |node| place(node).is_some());
                types.filter_map(|(node, ty)| Some((place(node)?, ty))).collect()
            }
            Types::Routines(routines) => routines.inferred_types(lines),
            Types::None | Types::Whole(_) => Vec::new(),
        };
        types.sort();
        types
    }

    /// Where the name at a line and a column is defined or declared.
    pub fn definition_at(&self, position: Position) -> Option<Span> {
        match &self.types {
            Types::Parts(module, _) => definition_at(module, position),
            Types::Routines(routines) => routines.definition_at(position),
            Types::None | Types::Whole(_) => None,
        }
    }
}

pub(super) fn holds(span: Span, position: Position) -> bool {
    (span.start..span.end).contains(&position)
}

/// Of the candidates that hold `position`, the first that has no other strictly inside it.
pub(super) fn innermost<T>(
    candidates: impl Iterator<Item = (Span, T)>,
    position: Position,
) -> Option<(Span, T)> {
    let around = candidates.filter(|(span, _)| holds(*span, position));
    around.min_by_key(|(span, _)| (std::cmp::Reverse(span.start), span.end))
}

fn node_at(module: &Module, position: Position) -> Option<(Span, Node)> {
    let symbols = module.symbol_ids().filter_map(|id| Some((module[id].span?, id.into())));
    let exprs = module.expr_ids().filter_map(|id| Some((module.span(id)?, id.into())));
    let (span, node) = innermost(symbols.chain(exprs), position)?;
    // A `let` is a call of a lambda that has the same span.
    let call = module.expr_ids().find(|&id| {
        matches!(module[id], Expr::Call(callee, _) if node == callee.into())
            && module.span(id) == Some(span)
    });
    Some((span, call.map_or(node, Node::from)))
}

fn spell(
    parts: &[TypedPart],
    wanted: impl Fn(Node) -> bool,
) -> impl Iterator<Item = (Node, String)> {
    parts.iter().flat_map(move |part| part.types.spell(&part.places, &wanted))
}

fn type_at(module: &Module, parts: &[TypedPart], position: Position) -> Option<(Span, String)> {
    let programs = parts.iter().filter(|part| part.key.is_program()).zip(&module.programs);
    let programs = programs.filter_map(|(part, program)| Some((program.span?, part)));
    if let Some((span, part)) = innermost(programs, position) {
        return Some((span, part.report.trim_end().into()));
    }
    let (span, node) = node_at(module, position)?;
    let (_, ty) = spell(parts, |other| other == node).next()?;
    let name = match node {
        Node::Symbol(id) => Some(module[id].name.as_str()),
        Node::Expr(id) => module.name(id),
    };
    Some((span, name.map(|name| format!("{name} :: {ty}")).unwrap_or(ty)))
}

fn definition_at(module: &Module, position: Position) -> Option<Span> {
    let symbol = node_at(module, position).and_then(|(_, node)| match node {
        Node::Symbol(symbol) => Some(symbol),
        Node::Expr(id) => match itir::resolve(module).ok()?.binding(id)? {
            Binding::Symbol(symbol) => Some(symbol),
            _ => None,
        },
    });
    if let Some(symbol) = symbol {
        return module[symbol].span;
    }
    let source = module.source_ids().next()?;
    let text = module.sources()[source.index()].text.as_ref()?;
    let (start, end) = itir::text::declaration(text, position)?;
    Some(Span::new(source, start, end))
}
