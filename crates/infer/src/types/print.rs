//! Types as text, with their variables numbered by first appearance.

use indexmap::IndexSet;
use itir::Builtin;
use pretty::{Arena, DocAllocator, DocBuilder};
use rustc_hash::FxHashSet;

use super::{Con, Dim, DimSet, Need, Node, Type, Types, class};
use crate::table::{Class, Head, Ty};

/// A type can be exponentially longer than its program, so only this many terms of it are shown.
const LONGEST: usize = 2000;
const DEEPEST: usize = 40;
const LONGEST_IN_ERRORS: usize = 60;

pub(crate) type Doc<'a> = DocBuilder<'a, Arena<'a>>;

/// Prints types that share the numbers of their variables.
#[derive(Default)]
pub(crate) struct Printer {
    /// In a report, the literals' variables that are generic. The others show their defaults.
    generics: Option<FxHashSet<Ty>>,
    /// The variables so far. One that stands for a pair has a second number.
    numbers: IndexSet<(Ty, bool)>,
    /// The shapes and lengths that a type mentions in a way that matters. The rest go unnamed.
    named: FxHashSet<Ty>,
    lengths: FxHashSet<Ty>,
}

impl Printer {
    pub(crate) fn for_reports(generics: FxHashSet<Ty>) -> Self {
        Printer { generics: Some(generics), ..Printer::default() }
    }

    pub(crate) fn for_errors() -> Self {
        Printer::default()
    }

    /// Numbers variables from zero again.
    pub(crate) fn restart(&mut self) {
        (self.numbers, self.lengths) = Default::default();
    }

    /// A type in a sentence.
    pub(crate) fn phrase(&mut self, types: &mut Types, ty: Type) -> String {
        let (core, shape) = (types.get(ty.core), types.get(ty.shape));
        let is_open = |types: &mut Types, part: Ty| types.get(part).class().is_some();
        let words = match core.con() {
            None if shape.is_field() => None,
            None => {
                core.class().map(|class| if class.is_free() { "a value" } else { class.words().1 })
            }
            Some(Con::Iterator) => {
                let stored = types.get(core.args[0]);
                let [element, defined] = stored.args;
                let holds_anything =
                    types.get(element).class().is_some_and(|class| !class.is_scalar());
                let ends = [core.args[1], defined].map(|end| types.location(end)[0].con());
                match ends.iter().any(|end| matches!(end, Some(Con::Mesh(_)))) {
                    true => None,
                    false if stored.con().is_none() || holds_anything => Some("an iterator"),
                    false => {
                        let element = self.line(types, Type { core: element, shape: Ty::EMPTY });
                        return format!("an iterator over {element}");
                    }
                }
            }
            Some(Con::Offset) if types.get(core.args[1]).con() == Some(Con::Neighbours) => {
                Some("a connectivity")
            }
            Some(Con::Offset) => Some("an offset"),
            Some(con) if is_open(types, core.args[0]) => match con {
                Con::Tuple => Some("a tuple"),
                Con::List if is_open(types, core.args[1]) => Some("a list"),
                Con::Axis => Some("an axis"),
                Con::Range => Some("a named range"),
                Con::Domain => Some("a domain"),
                Con::Name => Some("the name of a dtype"),
                _ => None,
            },
            _ => None,
        };
        words.map_or_else(|| self.line(types, ty), str::to_owned)
    }

    /// The part of a type that an error is about, in a sentence.
    pub(crate) fn part(&mut self, types: &mut Types, part: Ty) -> String {
        let node = types.get(part);
        match node.con() {
            Some(Con::Length(length)) => format!("the length {length}"),
            Some(Con::Column(_)) => "the column".into(),
            Some(Con::Iterator) => "the iterator".into(),
            Some(Con::Function) => "the function".into(),
            Some(Con::Cartesian) => "the cartesian offset".into(),
            Some(Con::Neighbours) => "the connectivity".into(),
            _ if node.is_size() => "the single value".into(),
            _ if node.is_field() => "the field".into(),
            _ => self.phrase(types, Type { core: part, shape: Ty::EMPTY }),
        }
    }

    /// A type on one line.
    pub(crate) fn line(&mut self, types: &mut Types, ty: Type) -> String {
        let arena = Arena::new();
        render(self.doc(&arena, types, ty), usize::MAX / 2)
    }

    pub(crate) fn doc<'a>(&mut self, arena: &'a Arena<'a>, types: &mut Types, ty: Type) -> Doc<'a> {
        self.lengths.clear();
        self.writer(arena, types).ty(ty)
    }

    /// A type, then the classes and the `constraints` of its variables.
    pub(crate) fn scheme<'a>(
        &mut self,
        arena: &'a Arena<'a>,
        types: &mut Types,
        ty: Type,
        constraints: &[Ty],
    ) -> Doc<'a> {
        // A first pass finds which variables need a name.
        let mut write = |printer: &mut Self| {
            printer.restart();
            let mut writer = printer.writer(arena, types);
            let doc = writer.ty(ty);
            let shown =
                writer.printer.in_order(writer.types, constraints).into_iter().take(LONGEST);
            (doc, shown.map(|constraint| writer.constraint(constraint)).collect::<Vec<_>>())
        };
        write(self);
        let (doc, constraints) = write(self);
        self.with_clauses(arena, types, doc, constraints)
    }

    /// Shows what is open in the type of a program's parameter: a field's dimensions, and a dtype
    /// that only a literal's default would decide.
    pub(crate) fn leave_open(&mut self, types: &mut Types, ty: Type) {
        let shapes = types.variables(&[ty.shape], 1).into_iter().filter(|shape| !shape.is_size());
        self.named.extend(shapes.map(|shape| shape.ty));
        let dtypes = types.variables(&[ty.core], 1).into_iter().map(|dtype| dtype.ty);
        self.generics.get_or_insert_default().extend(dtypes);
    }

    /// `doc`, then the classes of the variables so far and `constraints`.
    pub(crate) fn with_clauses<'a>(
        &self,
        arena: &'a Arena<'a>,
        types: &mut Types,
        doc: Doc<'a>,
        constraints: Vec<Doc<'a>>,
    ) -> Doc<'a> {
        let classes = self.numbers.iter().enumerate().filter_map(|(number, &(variable, _))| {
            let node = types.get(variable);
            let word = node.class().filter(|_| !node.is_size())?.words().0;
            (word != "data").then(|| arena.text(format!("{}: {word}", variable_name(number))))
        });
        let clauses: Vec<Doc> = classes.chain(constraints).collect();
        if clauses.is_empty() {
            return doc;
        }
        let clauses = arena.intersperse(clauses, arena.text(",").append(arena.softline()));
        doc.append(arena.softline().append("where ").append(clauses).nest(4))
    }

    /// `constraints` in the order of the variables that they are about.
    fn in_order(&self, types: &mut Types, constraints: &[Ty]) -> Vec<Ty> {
        let mut constraints = constraints.to_vec();
        constraints.sort_by_cached_key(|&term| types.rank(term, |variable| self.number(variable)));
        constraints
    }

    /// The number of a variable, if it has one yet, and otherwise a later one.
    fn number(&self, variable: Ty) -> usize {
        self.numbers.get_index_of(&(variable, false)).unwrap_or(usize::MAX)
    }

    fn writer<'a, 'w>(&'w mut self, arena: &'a Arena<'a>, types: &'w mut Types) -> Writer<'a, 'w> {
        let left = if self.generics.is_some() { LONGEST } else { LONGEST_IN_ERRORS };
        Writer { printer: self, arena, types, left, depth: 0 }
    }
}

pub(crate) fn render(doc: Doc<'_>, width: usize) -> String {
    doc.pretty(width).to_string()
}

/// `items` between brackets, on one line or on a line each.
pub(crate) fn enclosed<'a>(
    arena: &'a Arena<'a>,
    [open, close]: [&'static str; 2],
    items: Vec<Doc<'a>>,
) -> Doc<'a> {
    let items = arena.intersperse(items, arena.text(",").append(arena.line()));
    arena
        .text(open)
        .append(arena.line_().append(items).nest(4))
        .append(arena.line_())
        .append(close)
        .group()
}

pub(crate) fn variable_name(number: usize) -> String {
    format!("T{}", digits(number, "₀₁₂₃₄₅₆₇₈₉"))
}

fn digits(number: usize, script: &str) -> String {
    number
        .to_string()
        .bytes()
        .filter_map(|digit| script.chars().nth((digit - b'0').into()))
        .collect()
}

struct Writer<'a, 'w> {
    printer: &'w mut Printer,
    arena: &'a Arena<'a>,
    types: &'w mut Types,
    left: usize,
    depth: usize,
}

impl<'a> Writer<'a, '_> {
    fn ty(&mut self, ty: Type) -> Doc<'a> {
        if self.left == 0 || self.depth == DEEPEST {
            return self.arena.text("…");
        }
        self.left -= 1;
        self.depth += 1;
        let doc = self.shaped(ty);
        self.depth -= 1;
        doc
    }

    fn core(&mut self, core: Ty) -> Doc<'a> {
        self.ty(Type { core, shape: Ty::EMPTY })
    }

    fn shaped(&mut self, ty: Type) -> Doc<'a> {
        let (core, mut shape) = (self.types.get(ty.core), self.types.get(ty.shape));
        let is_named = self.printer.named.contains(&shape.ty) || shape.is_untraced();
        let mut is_field = shape.is_field() || is_named && !shape.is_size();
        if shape.con() == Some(Con::Join) {
            let spread = self.types.spread(shape.ty, 0);
            let joined: Vec<Node> =
                spread.joined.iter().map(|&shape| self.types.get(shape)).collect();
            is_field = spread.dims.is_some();
            if core.con() == Some(Con::Tuple)
                && joined.iter().any(|node| node.con() == Some(Con::Members))
            {
                return self.tuple(core.args[0], shape.ty);
            }
            shape = if is_field {
                shape
            } else {
                joined.into_iter().find(|node| node.is_size()).unwrap_or(shape)
            };
        }
        let text = |text: &'static str| self.arena.text(text);
        match core.con() {
            Some(Con::Tuple) if !is_field || shape.is_field() => self.tuple(core.args[0], shape.ty),
            Some(Con::Function) => self.function(core.args[0], core.args[1]),
            Some(Con::Iterator) => {
                let (current, stored) = (self.location(core.args[1]), self.types.get(core.args[0]));
                let [defined, element] = match stored.con() {
                    Some(_) => [self.location(stored.args[1]), self.core(stored.args[0])],
                    None => [false, true].map(|second| self.variable(stored.ty, second)),
                };
                let element = element.append(self.size(shape));
                text("It[")
                    .append(current)
                    .append(", ")
                    .append(defined)
                    .append(", ")
                    .append(element)
                    .append("]")
            }
            _ if is_field || shape.con() == Some(Con::Members) && self.has_dims(shape) => {
                self.field(core, shape)
            }
            _ if matches!(shape.con(), Some(Con::Column(_))) => self.plain(core).append("ᶜ"),
            _ => self.plain(core),
        }
    }

    fn has_dims(&mut self, shape: Node) -> bool {
        self.types.known_dims(shape.ty).is_some_and(|dims| dims != DimSet::EMPTY)
    }

    /// Something whose shape does not show.
    fn plain(&mut self, node: Node) -> Doc<'a> {
        let (arena, [first, second]) = (self.arena, node.args);
        let bracketed =
            |name: &'static str, inner: Doc<'a>| arena.text(name).append(inner.brackets());
        match node.head {
            Head::Var(class) => self.dtype_variable(node.ty, class),
            Head::Con(Con::Dtype(dtype)) => arena.text(dtype.name()),
            Head::Con(Con::List) => self.core(first).append(self.neighbours(second)).brackets(),
            Head::Con(con @ (Con::Axis | Con::Range | Con::Domain)) => {
                let name = match con {
                    Con::Axis => "Axis",
                    Con::Range => "Range",
                    _ => "Domain",
                };
                match self.types.known_dims(first) {
                    Some(dims) => arena.text(name).append(self.types.theory.spell(dims)),
                    None => bracketed(name, self.dims(first, DimSet::EMPTY)),
                }
            }
            Head::Con(Con::Offset) => {
                let [from, to] = self.types.get(first).args.map(|end| self.location(end));
                bracketed("Offset", from.append(" → ").append(to).append(self.neighbours(second)))
            }
            Head::Con(Con::Name) => bracketed("Dtype", self.core(first)),
            Head::Con(Con::Location | Con::Mesh(_) | Con::Moved(_)) => self.location(node.ty),
            Head::Con(Con::Val) => self.ty(Type { core: first, shape: second }),
            Head::Con(_) if node.is_size() => arena.text("Size").append(self.size(node)),
            Head::Con(Con::Tuple) => self.tuple(first, Ty::EMPTY),
            Head::Con(_) => self.dims(node.ty, DimSet::EMPTY),
            Head::Empty | Head::Cons | Head::Each => {
                let members = self.row(node.ty, Ty::EMPTY);
                enclosed(arena, ["(", ")"], members)
            }
        }
    }

    fn dtype_variable(&mut self, variable: Ty, class: Class) -> Doc<'a> {
        let (word, _) = class.words();
        match (&self.printer.generics, class::default_of_literal(class)) {
            (None, _) if word != "data" => self.arena.text(word).braces(),
            (Some(generics), Some(dtype)) if !generics.contains(&variable) => {
                self.arena.text(dtype.name())
            }
            _ => self.variable(variable, false),
        }
    }

    fn variable(&mut self, variable: Ty, second: bool) -> Doc<'a> {
        self.arena.text(variable_name(self.printer.numbers.insert_full((variable, second)).0))
    }

    fn size(&mut self, size: Node) -> String {
        match size.head {
            // No error is about a size that is still open.
            Head::Var(_) if self.printer.generics.is_some() => {
                digits(self.printer.numbers.insert_full((size.ty, false)).0, "⁰¹²³⁴⁵⁶⁷⁸⁹")
            }
            Head::Con(Con::Column(_)) => "ᶜ".into(),
            Head::Con(Con::Scalar) => "ˢ".into(),
            _ => String::new(),
        }
    }

    fn location(&mut self, location: Ty) -> Doc<'a> {
        let [mesh, moves] = self.types.location(location);
        let moves = self.types.moves(moves).1;
        let doc = match mesh.con() {
            Some(Con::Mesh(dim)) => self.name(dim),
            _ => self.variable(mesh.ty, false),
        };
        moves.0.iter().take(DEEPEST).fold(doc, |doc, step| {
            doc.append(
                self.name(step.from).append("→").append(self.name(step.to)).enclose("⟪", "⟫"),
            )
        })
    }

    fn name(&self, dim: Dim) -> Doc<'a> {
        self.arena
            .text(if dim == Dim::NOWHERE { "" } else { self.types.theory.name(dim) }.to_owned())
    }

    /// What follows a list's element type: its length, if it is known or shared, and `skip`.
    fn neighbours(&mut self, neighbours: Ty) -> Doc<'a> {
        let node = self.types.get(neighbours);
        let (length, skips) = match node.con() {
            Some(Con::Neighbours) => {
                let origin = self.types.get(node.args[1]);
                (self.types.get(node.args[0]), self.types.get(origin.args[0]).con().is_some())
            }
            _ => (node, false),
        };
        let length = match length.head {
            Head::Con(Con::Length(length)) => self.arena.as_string(length),
            Head::Var(_) if self.printer.named.contains(&length.ty) => {
                self.variable(length.ty, false)
            }
            _ => {
                if length.class().is_some()
                    && self.printer.generics.is_some()
                    && !self.printer.lengths.insert(length.ty)
                {
                    self.printer.named.insert(length.ty);
                }
                return self.arena.nil();
            }
        };
        self.arena.text("; ").append(length).append(if skips { ", skip" } else { "" })
    }

    /// A field of lists over a known local dimension is spelled as GT4Py spells a sparse field.
    fn field(&mut self, mut core: Node, shape: Node) -> Doc<'a> {
        let mut local = DimSet::EMPTY;
        if core.con() == Some(Con::List) {
            let origin = self.types.get(core.args[1]).args[1];
            let name = self.types.get(origin).args[1];
            if let Some(Con::Local(dim)) = self.types.get(name).con() {
                (local, core) = (dim.into(), self.types.get(core.args[0]));
            }
        }
        let dims = self.dims(shape.ty, local);
        self.arena.text("Field[").append(dims).append(", ").append(self.core(core.ty)).append("]")
    }

    /// `T₀ ∪ T₁∖mesh ∪ [K]`
    fn dims(&mut self, shape: Ty, extra: DimSet) -> Doc<'a> {
        let mut spread = self.types.gather(shape, 0, DimSet::EMPTY, &mut Default::default());
        spread.viewed.sort_by_key(|(unknown, _)| self.printer.number(*unknown));
        let mut parts = Vec::new();
        for (unknown, view) in spread.viewed.iter().take(LONGEST) {
            self.printer.named.insert(*unknown);
            let doc =
                self.variable(*unknown, false).append(if view.off_mesh { "∖mesh" } else { "" });
            parts.push(view.moves.0.iter().rev().take(DEEPEST).fold(doc, |doc, step| {
                doc.append(
                    self.name(step.from).append("←").append(self.name(step.to)).enclose("⟪", "⟫"),
                )
            }));
        }
        let known = spread.dims.unwrap_or_default() | extra;
        if known != DimSet::EMPTY || parts.is_empty() {
            parts.push(self.arena.text(self.types.theory.spell(known)));
        }
        self.arena.intersperse(parts, self.arena.softline().append("∪ "))
    }

    /// The members of a row, whose shape is spread over them. An open rest ends in `…`.
    fn row(&mut self, mut row: Ty, mut shape: Ty) -> Vec<Doc<'a>> {
        let mut docs = Vec::new();
        loop {
            let node = self.types.unfold(row);
            // Splitting a variable would bind it.
            let [first, rest] = if self.types.get(shape).con().is_some() {
                self.types.split(shape)
            } else {
                [shape; 2]
            };
            match node.head {
                Head::Empty => return docs,
                Head::Cons if self.left > 0 => {
                    docs.push(self.ty(Type { core: node.args[0], shape: first }))
                }
                Head::Cons => {
                    docs.push(self.arena.text("…"));
                    return docs;
                }
                _ => {
                    let member = self.any_member(node);
                    docs.push(self.core(member).append("…"));
                    return docs;
                }
            }
            (row, shape) = (node.args[1], rest);
        }
    }

    /// What each member of an open row looks like, with the row's variable in the member's place.
    fn any_member(&mut self, row: Node) -> Ty {
        if row.head != Head::Each {
            return row.ty;
        }
        let inner = self.types.get(row.args[1]);
        let member = self.any_member(inner);
        self.types.fill(row.args[0], member)
    }

    fn tuple(&mut self, row: Ty, shape: Ty) -> Doc<'a> {
        let is_single = matches!(self.types.members(row), (members, None) if members.len() == 1);
        let members = self.row(row, shape);
        enclosed(self.arena, ["(", if is_single { ",)" } else { ")" }], members)
    }

    fn function(&mut self, parameters: Ty, result: Ty) -> Doc<'a> {
        let is_bare = match self.types.members(parameters) {
            (members, None) if members.len() == 1 => {
                let core = self.types.get(members[0]).args[0];
                !matches!(self.types.get(core).con(), Some(Con::Tuple | Con::Function))
            }
            _ => false,
        };
        let mut docs = self.row(parameters, Ty::EMPTY);
        let parameters =
            if is_bare { docs.remove(0) } else { enclosed(self.arena, ["(", ")"], docs) };
        parameters.append(" → ").append(self.core(result))
    }

    fn constraint(&mut self, constraint: Ty) -> Doc<'a> {
        let node = self.types.get(constraint);
        let [a, b] = node.args;
        let call = |writer: &mut Self, builtin: Builtin, row| {
            let operands = writer.row(row, Ty::EMPTY);
            writer.arena.text(builtin.name()).append(enclosed(writer.arena, ["(", ")"], operands))
        };
        match node.con() {
            Some(Con::Within(Need::ReadOn(dim))) => {
                self.dims(a, DimSet::EMPTY).append(" on ").append(self.name(dim))
            }
            Some(Con::Within(Need::MovedOff(dim))) => {
                self.dims(a, DimSet::EMPTY).append(" without ").append(self.name(dim))
            }
            Some(Con::Within(_)) => {
                self.dims(a, DimSet::EMPTY).append(" ⊆ ").append(self.dims(b, DimSet::EMPTY))
            }
            Some(Con::Applied(builtin)) => {
                self.core(b).append(" = ").append(call(self, builtin, a))
            }
            Some(Con::FieldOp { .. }) => {
                let parts = self.types.members(a).0;
                let (arguments, result) = (parts[1], parts[5]);
                self.dims(result, DimSet::EMPTY).append(" from ").append(call(
                    self,
                    Builtin::AsFieldop,
                    arguments,
                ))
            }
            _ => self.core(a).append(" = ").append(self.core(b)),
        }
    }
}
