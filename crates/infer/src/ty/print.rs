//! Types as text, with their variables numbered by first appearance.

use std::fmt;

use indexmap::IndexSet;
use itir::Name;
use pretty::{Arena, DocAllocator, DocBuilder};
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::{
    Constraint, Dims, Length, Location, Mesh, Move, Neighbors, Row, Scheme, Size, Type, Value,
    Variable,
};

const ONE_LINE: usize = usize::MAX / 2;

type Doc<'a> = DocBuilder<'a, Arena<'a>>;

/// Prints types that share the numbers of their variables.
#[derive(Default)]
pub(crate) struct Printer {
    /// An error shows `{float}` for a variable of that class, and no open size or length.
    is_for_errors: bool,
    numbers: IndexSet<Variable, FxBuildHasher>,
    /// The open lengths that some type mentions twice. The others go unnamed.
    shared_lengths: FxHashSet<Variable>,
}

impl Printer {
    pub(crate) fn for_errors() -> Self {
        Printer { is_for_errors: true, ..Printer::default() }
    }

    pub(crate) fn ty(&mut self, ty: &Type) -> String {
        self.print(&Arena::new(), ONE_LINE, |writer| writer.ty(ty))
    }

    pub(crate) fn value(&mut self, value: &Value) -> String {
        self.print(&Arena::new(), ONE_LINE, |writer| writer.value(value))
    }

    /// A type, then the classes and the constraints of its variables.
    pub(crate) fn scheme(&mut self, scheme: &Scheme, width: Option<usize>) -> String {
        self.print(&Arena::new(), width.unwrap_or(ONE_LINE), |writer| {
            let ty = writer.ty(&scheme.ty);
            let mut constraints: Vec<&Constraint> = scheme.constraints.iter().collect();
            constraints.sort_by_cached_key(|constraint| writer.rank(constraint));
            let constraints = constraints.into_iter().map(|each| writer.constraint(each)).collect();
            writer.with_clauses(ty, constraints)
        })
    }

    /// `program(a: T₀) where T₀: float`
    pub(crate) fn program(
        &mut self,
        parameters: &[(&Name, &Type)],
        width: Option<usize>,
    ) -> String {
        self.print(&Arena::new(), width.unwrap_or(ONE_LINE), |writer| {
            let parameters = parameters.iter().map(|(name, ty)| {
                writer.lengths.clear();
                writer.text(format_args!("{name}: ")) + writer.ty(ty)
            });
            let parameters = parameters.collect();
            writer.with_clauses(writer.enclosed(["program(", ")"], parameters), Vec::new())
        })
    }

    /// Writes again if a length turns out to be shared, since its first mention then needs a name.
    fn print<'a>(
        &mut self,
        arena: &'a Arena<'a>,
        width: usize,
        write: impl Fn(&mut Writer<'a, '_>) -> Doc<'a>,
    ) -> String {
        loop {
            let (numbered, shared) = (self.numbers.len(), self.shared_lengths.len());
            let mut writer =
                Writer { printer: self, arena, lengths: FxHashSet::default(), seen: Vec::new() };
            let doc = write(&mut writer);
            if self.shared_lengths.len() == shared {
                return doc.pretty(width).to_string();
            }
            self.numbers.truncate(numbered);
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&Printer::default().ty(self))
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&Printer::default().value(self))
    }
}

impl fmt::Display for Scheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&Printer::default().scheme(self, None))
    }
}

pub(crate) fn variable_name(number: usize) -> String {
    format!("T{}", digits(number, "₀₁₂₃₄₅₆₇₈₉"))
}

fn digits(number: usize, script: &str) -> String {
    let digit = |digit: u8| script.chars().nth((digit - b'0').into());
    number.to_string().bytes().filter_map(digit).collect()
}

struct Writer<'a, 'w> {
    printer: &'w mut Printer,
    arena: &'a Arena<'a>,
    /// The open lengths so far.
    lengths: FxHashSet<Variable>,
    /// The number of each mention of a variable so far.
    seen: Vec<usize>,
}

impl<'a> Writer<'a, '_> {
    fn ty(&mut self, ty: &Type) -> Doc<'a> {
        match ty {
            Type::Variable(Variable { class, .. })
                if self.printer.is_for_errors && class.is_scalar() =>
            {
                self.text(class.name()).braces()
            }
            Type::Variable(variable) => self.variable(*variable),
            Type::Scalar(dtype) => self.text(dtype),
            Type::Tuple(row) => {
                let is_single = row.members.len() == 1 && row.rest.is_none();
                let members = self.row(row);
                self.enclosed(["(", if is_single { ",)" } else { ")" }], members)
            }
            Type::List { element, neighbors } => {
                (self.ty(element) + self.neighbors(neighbors)).brackets()
            }
            Type::Array { rank, element } => {
                self.text(format_args!("Array[{rank}, ")) + self.ty(element) + "]"
            }
            Type::Column(element) => self.ty(element) + "ᶜ",
            Type::Field { dims, element } => {
                // A sparse field is spelled as GT4Py spells it.
                let element = match &**element {
                    Type::List { element, neighbors: Neighbors { local: Some(_), .. } } => element,
                    _ => element,
                };
                self.text("Field[") + self.dims(dims) + ", " + self.ty(element) + "]"
            }
            Type::Iterator { position, defined, element, size } => {
                let locations = self.location(position) + ", " + self.location(defined);
                self.text("It[") + locations + ", " + self.ty(element) + self.size(*size) + "]"
            }
            Type::Function { parameters, result } => {
                let parameters = match (&parameters.members[..], &parameters.rest) {
                    ([only], None) if !matches!(only, Type::Tuple(_) | Type::Function { .. }) => {
                        self.ty(only)
                    }
                    _ => self.parenthesised(parameters),
                };
                parameters + " → " + self.ty(result)
            }
            Type::Axis(dims) => self.over("Axis", dims),
            Type::Range(dims) => self.over("Range", dims),
            Type::Domain(dims) => self.over("Domain", dims),
            Type::Offset { source, target, neighbors } => {
                let ends = self.location(source) + " → " + self.location(target);
                let neighbors = neighbors.as_ref().map(|neighbors| self.neighbors(neighbors));
                self.text("Offset") + ends.append(neighbors).brackets()
            }
            Type::Dtype(dtype) => self.text("Dtype") + self.ty(dtype).brackets(),
            Type::Unknown => self.text("?"),
            Type::Elided => self.text("…"),
        }
    }

    fn value(&mut self, value: &Value) -> Doc<'a> {
        match value {
            Value::Type(ty) => self.ty(ty),
            Value::Location(location) => self.location(location),
            Value::Size(size) => self.text("Size") + self.size(*size),
            Value::Dims(dims) => self.dims(dims),
            Value::Length(Length::Known(length)) => self.text(length),
            Value::Length(Length::Variable(variable)) => self.variable(*variable),
            Value::Row(row) => self.parenthesised(row),
        }
    }

    fn constraint(&mut self, constraint: &Constraint) -> Doc<'a> {
        match constraint {
            Constraint::On(dims, location) => self.dims(dims) + " on " + self.text(location),
            Constraint::Without(dims, name) => self.dims(dims) + " without " + self.text(name),
            Constraint::Within(dims, limit) => self.dims(dims) + " ⊆ " + self.dims(limit),
            Constraint::Call(result, builtin, operands) => {
                self.ty(result) + " = " + self.text(builtin) + self.parenthesised(operands)
            }
            Constraint::FieldOperator(dims, arguments) => {
                self.dims(dims) + " from as_fieldop" + self.parenthesised(arguments)
            }
            Constraint::Equal(a, b) => self.value(a) + " = " + self.value(b),
        }
    }

    /// Orders constraints by the numbers of their variables, and so independently of the order in
    /// which inference met them. A variable without a number yet counts as a late one.
    fn rank(&mut self, constraint: &Constraint) -> Vec<usize> {
        let (numbered, lengths) = (self.printer.numbers.len(), std::mem::take(&mut self.lengths));
        self.seen.clear();
        self.constraint(constraint);
        self.printer.numbers.truncate(numbered);
        self.lengths = lengths;
        self.seen.iter().map(|&number| number.min(numbered)).collect()
    }

    /// `doc`, then the classes of the variables so far and `constraints`.
    fn with_clauses(&self, doc: Doc<'a>, constraints: Vec<Doc<'a>>) -> Doc<'a> {
        let variables = self.printer.numbers.iter().enumerate();
        let classes = variables.filter(|(_, variable)| variable.class.is_scalar());
        let classes = classes.map(|(number, variable)| {
            self.text(format_args!("{}: {}", variable_name(number), variable.class.name()))
        });
        let clauses: Vec<Doc> = classes.chain(constraints).collect();
        if clauses.is_empty() {
            return doc;
        }
        let clauses = self.arena.intersperse(clauses, self.text(",") + self.arena.softline());
        doc + (self.arena.softline() + "where " + clauses).nest(4)
    }

    fn text(&self, text: impl fmt::Display) -> Doc<'a> {
        self.arena.as_string(text)
    }

    fn number(&mut self, variable: Variable) -> usize {
        let number = self.printer.numbers.insert_full(variable).0;
        self.seen.push(number);
        number
    }

    fn variable(&mut self, variable: Variable) -> Doc<'a> {
        let name = variable_name(self.number(variable));
        self.text(name)
    }

    fn size(&mut self, size: Size) -> String {
        match size {
            Size::Variable(variable) if !self.printer.is_for_errors => {
                digits(self.number(variable), "⁰¹²³⁴⁵⁶⁷⁸⁹")
            }
            Size::Column => "ᶜ".into(),
            Size::Scalar => "ˢ".into(),
            _ => String::new(),
        }
    }

    fn location(&mut self, location: &Location) -> Doc<'a> {
        let mesh = match &location.mesh {
            Mesh::Known(name) => self.text(name),
            Mesh::Variable(variable) => self.variable(*variable),
        };
        mesh + self.moves(&location.moves, "→")
    }

    fn moves(&self, moves: &[Move], arrow: &str) -> Doc<'a> {
        self.arena.concat(moves.iter().map(|Move { source, target }| {
            self.text(format_args!("⟪{}{arrow}{target}⟫", source.as_deref().unwrap_or("")))
        }))
    }

    /// What follows a list's element type: its length, if it is known or shared, and `skip`.
    fn neighbors(&mut self, neighbors: &Neighbors) -> Doc<'a> {
        if let Length::Variable(variable) = neighbors.length
            && !self.printer.shared_lengths.contains(&variable)
        {
            if !self.lengths.insert(variable) && !self.printer.is_for_errors {
                self.printer.shared_lengths.insert(variable);
            }
            return self.arena.nil();
        }
        let skip = if neighbors.skip { ", skip" } else { "" };
        self.text("; ") + self.value(&Value::Length(neighbors.length)) + skip
    }

    /// `Domain[I, K]` or `Domain[T₀]`
    fn over(&mut self, name: &str, dims: &Dims) -> Doc<'a> {
        let doc = self.dims(dims);
        self.text(name) + if dims.open.is_empty() { doc } else { doc.brackets() }
    }

    /// `T₀ ∪ T₁∖mesh ∪ [K]`
    fn dims(&mut self, dims: &Dims) -> Doc<'a> {
        let mut open: Vec<_> = dims.open.iter().collect();
        let numbers = &self.printer.numbers;
        open.sort_by_key(|set| numbers.get_index_of(&set.variable).unwrap_or(usize::MAX));
        let mut parts = Vec::new();
        for set in open {
            let off_mesh = if set.off_mesh { "∖mesh" } else { "" };
            parts.push(self.variable(set.variable) + off_mesh + self.moves(&set.moves, "←"));
        }
        if !dims.known.is_empty() || parts.is_empty() {
            parts.push(self.text(dims.known.join(", ")).brackets());
        }
        self.arena.intersperse(parts, self.arena.softline() + "∪ ")
    }

    /// An open rest ends in `…`.
    fn row<T: Member>(&mut self, row: &Row<T>) -> Vec<Doc<'a>> {
        let mut docs: Vec<Doc> = row.members.iter().map(|member| member.write(self)).collect();
        docs.extend(row.rest.as_ref().map(|rest| rest.write_rest(self)));
        docs
    }

    fn parenthesised<T: Member>(&mut self, row: &Row<T>) -> Doc<'a> {
        let members = self.row(row);
        self.enclosed(["(", ")"], members)
    }

    /// `items` between brackets, on one line or on a line each.
    fn enclosed(&self, [open, close]: [&'static str; 2], items: Vec<Doc<'a>>) -> Doc<'a> {
        let arena = self.arena;
        let items = arena.intersperse(items, arena.text(",") + arena.line());
        (arena.text(open) + (arena.line_() + items).nest(4) + arena.line_() + close).group()
    }
}

/// What a [`Row`] holds.
trait Member {
    fn write<'a>(&self, writer: &mut Writer<'a, '_>) -> Doc<'a>;

    fn write_rest<'a>(&self, writer: &mut Writer<'a, '_>) -> Doc<'a> {
        self.write(writer) + "…"
    }
}

impl Member for Type {
    fn write<'a>(&self, writer: &mut Writer<'a, '_>) -> Doc<'a> {
        writer.ty(self)
    }

    fn write_rest<'a>(&self, writer: &mut Writer<'a, '_>) -> Doc<'a> {
        writer.ty(self) + if *self == Type::Elided { "" } else { "…" }
    }
}

impl Member for Value {
    fn write<'a>(&self, writer: &mut Writer<'a, '_>) -> Doc<'a> {
        writer.value(self)
    }
}
