//! Declarations of dimensions and offsets, and the kinds that suffixes imply.

use super::{Parsed, Parser};
use crate::text::lexer::{Kind, Token};
use crate::{Connectivity, Diagnostic, DimensionKind, Name, OffsetMeaning, limits};

impl Parser<'_> {
    pub(super) fn at_declaration(&self) -> bool {
        ["dimension", "connectivity", "offset"].iter().any(|word| self.token.is_word(word))
            && matches!(self.ahead::<1>()[0].kind, Kind::Name | Kind::Offset | Kind::Axis(_))
    }

    pub(super) fn declaration(&mut self) -> Parsed<()> {
        self.count_node()?;
        let Token { text: keyword, start, .. } = self.advance();
        let token = self.token;
        let name = match token.kind {
            Kind::Offset => self.advance().name(),
            _ => self.dimension()?,
        };
        self.expect(Kind::Colon, "`:`")?;
        let repeated = if keyword == "dimension" {
            let Some(kind) = DimensionKind::from_name(self.token.text) else {
                return Err(self.expected("`horizontal`, `vertical` or `local`"));
            };
            self.advance();
            self.give_kind(token, kind)?;
            self.places.dimensions.push(start);
            self.module.grid.declare_dimension(&name, kind).is_some()
        } else {
            let meaning = match keyword {
                "offset" => OffsetMeaning::Along(self.dimension()?),
                _ => OffsetMeaning::Connectivity(self.connectivity(&name)?),
            };
            self.places.offsets.push(start);
            self.module.grid.declare_offset(&name, meaning).is_some()
        };
        if repeated {
            let error = Diagnostic::new("E0104", format!("`{name}` is declared twice"));
            return Err(self.fail(error.with_label(Some(self.span_of(token)), "declared again")));
        }
        self.semicolon()
    }

    /// `Vertex -> Edge [6, skip]`, or `[V2EDim: 6, skip]` if the local dimension is not the tag.
    fn connectivity(&mut self, tag: &Name) -> Parsed<Connectivity> {
        let source = self.dimension()?;
        self.expect(Kind::Arrow, "`->`")?;
        let target = self.dimension()?;
        self.expect(Kind::OpenBracket, "`[` and the number of neighbours")?;
        let mut local = tag.clone();
        if self.ahead::<1>()[0].kind == Kind::Colon {
            local = self.dimension()?;
            self.expect(Kind::Colon, "`:`")?;
        }
        let lengths = 1..=limits::LIST_LENGTH;
        let length = self.token.text.parse().ok().filter(|length| lengths.contains(length));
        let open = self.eat_word("_").then_some(Connectivity::OPEN);
        let Some(length) = open.or_else(|| length.filter(|_| self.eat(Kind::Number))) else {
            return Err(
                self.expected(&format!("a number of neighbours from 1 to {}", lengths.end()))
            );
        };
        let skip = self.eat(Kind::Comma);
        if skip && !self.eat_word("skip") {
            return Err(self.expected("`skip`"));
        }
        self.expect(Kind::CloseBracket, "`]`")?;
        Ok(Connectivity::new(&source, &target, &local, length).with_skip(skip))
    }

    /// A dimension's name, with or without a suffix.
    pub(super) fn dimension(&mut self) -> Parsed<Name> {
        match self.token.kind {
            Kind::Name => {}
            Kind::Axis(kind) => self.give_kind(self.token, kind)?,
            _ => return Err(self.expected("a dimension")),
        }
        Ok(self.advance().name())
    }

    fn give_kind(&mut self, token: Token<'_>, kind: DimensionKind) -> Parsed<()> {
        let (name, span) = (token.name(), self.span_of(token));
        let (first, first_span) = *self.kinds.entry(name.clone()).or_insert((kind, span));
        if first == kind {
            return Ok(());
        }
        let (first, kind) = (first.name(), kind.name());
        let error = Diagnostic::new("E0104", format!("`{name}` is both {first} and {kind}"))
            .with_label(Some(span), format!("{kind} here"))
            .with_label(Some(first_span), format!("{first} here"));
        Err(self.fail(error))
    }

    /// Declares the dimensions whose suffix says what the grid does not. Printed text has none, so
    /// it reads back with the same grid.
    pub(super) fn declare_suffixes(&mut self) {
        let grid = &mut self.module.grid;
        let kinds = self.kinds.iter().map(|(name, (kind, _))| (name, *kind));
        let mut news: Vec<_> =
            kinds.map(|(name, kind)| (name, kind, grid.kind(name) != kind)).collect();
        // The first vertical dimension is the default column axis, so it must stay the first.
        let vertical = |kind| kind == DimensionKind::Vertical;
        let new_vertical = news.iter().any(|&(_, kind, new)| new && vertical(kind));
        news.retain(|&(_, kind, new)| new || new_vertical && vertical(kind));
        for (name, kind, _) in news {
            grid.declare_dimension(name, kind);
        }
    }
}
