//! One loop nest as a function of a block.

mod frame;
mod memory;
mod prefetch;
mod repeat;

use indexmap::{IndexMap, IndexSet};
use itir::Span;
use itir::limits::deep;
use itir_lowering::graph::DimId;
use itir_lowering::loops::{
    ArrayId, Coordinate, Instruction, Kernel, Loops, Nest, Op, Pattern, ValueId,
};
use itir_lowering::program::Range;

use crate::expression::{self, Expressions, Operand, cpp_type};
use crate::names;
use crate::scalars::Scalars;
use crate::text::{Code, comment, list};

pub(crate) fn function(
    name: &str,
    loops: &Loops,
    kernel: &Kernel,
    nest: &Nest,
    scalars: &mut Scalars<'_>,
    expressions: &mut Expressions,
) -> Code {
    let mut printer = Printer {
        loops,
        kernel,
        nest,
        scalars,
        expressions,
        levels: (0..=nest.innermost()).map(|_| Code::default()).collect(),
        hoisted: IndexMap::new(),
        panels: Code::default(),
        flushes: Code::default(),
        numbers: 0,
        transposes: nest.elements().any(|element| element.pattern == Pattern::Columns),
        inner: false,
        abreast: 1,
        second: false,
        streams: IndexMap::new(),
        row: IndexMap::new(),
        row_tests: IndexSet::new(),
        windows: IndexSet::new(),
        prefetched: IndexSet::new(),
        faultless: Vec::new(),
        loaded: nest.loads().map(|element| (element.array, element.index.to_vec())).collect(),
    };
    let mut code = Code::default();
    code.line(summary(loops, nest));
    code.open(format!(
        "ITIR_NEST void {name}([[maybe_unused]] const Call& call, [[maybe_unused]] const Range* block)"
    ));
    printer.ranges(&mut code);
    if printer.transposes && nest.scan.is_none() {
        printer.transposed_copy(&mut code);
    } else {
        for (level, instructions) in nest.levels[..nest.innermost()].iter().enumerate() {
            printer.instructions(instructions, level, "active");
        }
        let single = printer.body(1);
        let pair = printer.has_whole_vectors().then(|| printer.body(2));
        printer.loops(&mut code, Bodies { single, pair });
    }
    code.close_all();
    code
}

/// A comment on what a nest stores, and on the named stencils that it computes on the way.
pub(crate) fn summary(loops: &Loops, nest: &Nest) -> String {
    let stored: IndexSet<&str> =
        nest.stores.iter().map(|(element, _)| loops[element.array].name.as_str()).collect();
    let place = nest.span.map(|span| format!(" ({})", place(loops, span))).unwrap_or_default();
    let verb = if nest.scan.is_some() { "Scans into" } else { "Computes" };
    let computed = nest.computed().filter(|&value| !matches!(nest[value].op, Op::Load(_)));
    let stencils: IndexSet<&str> = computed.filter_map(|v| nest[v].name.as_deref()).collect();
    let stencils =
        if stencils.is_empty() { "".into() } else { format!(", with {}", list(stencils)) };
    format!("// {verb} {}.", comment(&format!("{}{place}{stencils}", list(stored))))
}

/// A span's file, without its folder, and line.
pub(crate) fn place(loops: &Loops, span: Span) -> String {
    let path = loops.sources.get(span.source.index()).map_or("", |source| &source.name);
    format!("{}:{}", path.rsplit(['/', '\\']).next().unwrap_or(path), span.start.0)
}

/// What the innermost loop does for one vector, and for two whole ones.
struct Bodies {
    single: Code,
    pair: Option<Code>,
}

struct Printer<'a, 's> {
    loops: &'a Loops,
    kernel: &'a Kernel,
    nest: &'a Nest,
    scalars: &'a mut Scalars<'s>,
    expressions: &'a mut Expressions,
    levels: Vec<Code>,
    /// The variable that holds each address or test outside the innermost loop.
    hoisted: IndexMap<String, String>,
    /// What a scan does before and after the levels of a panel.
    panels: Code,
    flushes: Code,
    /// How many masks, panels and streams have a number.
    numbers: usize,
    /// Whether it is a scan that works on panels, or a transposed copy.
    transposes: bool,
    /// Whether the innermost level is being printed.
    inner: bool,
    /// How many vectors the code being printed computes side by side: one or two.
    abreast: usize,
    /// Whether a line for the second of them is being printed.
    second: bool,
    /// The variable that collects the lines of each output, by its row.
    streams: IndexMap<String, String>,
    /// The names and types of what the innermost loop takes from the one around it.
    row: IndexMap<String, String>,
    /// What must hold for contiguous loads to need no masks: these tests of the row, and that
    /// a vector lies in each of these ranges.
    row_tests: IndexSet<String>,
    windows: IndexSet<String>,
    /// The rows whose successors the current branch, or one around it, has asked for.
    prefetched: IndexSet<String>,
    /// The members of a scan's state that the code being printed knows to be zero.
    faultless: Vec<usize>,
    /// All that the nest loads.
    loaded: IndexSet<(ArrayId, Vec<Coordinate>)>,
}

impl Printer<'_, '_> {
    /// The members of a scan's state that a later level reads.
    fn carried(&self) -> Vec<usize> {
        let member = |value: ValueId| match self.nest[value].op {
            Op::Carry(member) => Some(member),
            _ => None,
        };
        self.nest.computed().filter_map(member).collect()
    }

    /// One turn of the innermost loop.
    fn body(&mut self, abreast: usize) -> Code {
        let (nest, level) = (self.nest, self.nest.innermost());
        (self.inner, self.abreast) = (true, abreast);
        self.prefetched.clear();
        if abreast == 2 {
            self.assume_no_overrun();
        }
        for value in nest.computed().filter(|&value| nest[value].escapes) {
            if self.has_variable(value) {
                let kind = cpp_type(nest[value].dtype, true);
                self.lines(level, |this| format!("{kind} {}{{}};", this.name(value)));
            }
        }
        self.instructions(&nest.levels[level], level, "active");
        self.effects();
        std::mem::take(&mut self.levels[level])
    }

    /// What `print` makes for each of the vectors that are computed side by side.
    fn each<T>(&mut self, mut print: impl FnMut(&mut Self) -> T) -> Vec<T> {
        let vectors = 0..self.abreast;
        let for_one = |n| {
            self.second = n == 1;
            print(self)
        };
        let printed = vectors.map(for_one).collect();
        self.second = false;
        printed
    }

    fn lines(&mut self, level: usize, print: impl FnMut(&mut Self) -> String) {
        self.each(print).iter().for_each(|line| self.levels[level].line(line));
    }

    /// The name of a vector's variable, for the one being printed.
    fn own(&self, name: &str) -> String {
        format!("{name}{}", if self.second { "b" } else { "" })
    }

    /// The test whether a mask names any lane.
    fn any(&mut self, mask: &str) -> String {
        format!("lanes_of({})", self.each(|this| this.own(mask)).join(" | "))
    }

    /// Prints instructions that run in the lanes of `mask`.
    fn instructions(&mut self, instructions: &[Instruction], level: usize, mask: &str) {
        for instruction in instructions {
            match instruction {
                &Instruction::Compute(value) if self.has_variable(value) => {
                    let kind = match self.nest[value].op {
                        _ if self.nest[value].escapes => "",
                        Op::Final(..) => "[[maybe_unused]] const auto ",
                        _ => "const auto ",
                    };
                    self.lines(level, |this| {
                        let text = this.expression(value, &this.own(mask));
                        format!("{kind}{} = {text};", this.name(value))
                    });
                }
                Instruction::Compute(_) => {}
                Instruction::If(condition, holds, body) => {
                    let inner = self.branch(*condition, *holds, level, mask);
                    let prefetched = self.prefetched.len();
                    deep(|| self.instructions(body, level, &inner));
                    self.prefetched.truncate(prefetched);
                    self.levels[level].close();
                }
                Instruction::While(instance, test, step) => {
                    deep(|| self.repeat(*instance, test, step, mask))
                }
            }
        }
    }

    /// Opens a branch, and returns its mask.
    fn branch(&mut self, condition: ValueId, holds: bool, level: usize, mask: &str) -> String {
        if !self.is_vector(condition) {
            let condition = self.operand(condition).text;
            self.levels[level].open(format!("if ({}{condition})", if holds { "" } else { "!" }));
            return mask.to_owned();
        }
        let (inner, not) = (self.new_mask(), if holds { "" } else { "~" });
        let masks = self.each(|this| {
            let condition = this.operand(condition).text;
            format!("{} = {} & {not}{condition}", this.own(&inner), this.own(mask))
        });
        let any = self.any(&inner);
        self.levels[level].open(format!("if (const Mask<W> {}; {any})", list(masks)));
        inner
    }

    fn expression(&mut self, value: ValueId, mask: &str) -> String {
        let nest = self.nest;
        match nest[value].op {
            Op::Scalar(node) => self.scalars.operand(node).text,
            Op::Index(dim) if self.is_vector(value) => {
                format!("iota<W>({})", self.loop_index(dim))
            }
            Op::Index(dim) => format!("int32_t({})", self.loop_index(dim)),
            Op::Load(ref element) => self.load(element, mask),
            Op::Unary(op, a) => {
                let a = self.operand(a);
                self.expressions.unary(op, &a, mask)
            }
            Op::Binary(op, a, b) => {
                let (a, b) = (self.operand(a), self.operand(b));
                self.expressions.binary(op, &a, &b, mask)
            }
            Op::Cast(a) => expression::cast(nest[value].dtype, &self.operand(a)),
            Op::Select(_, condition, a, b) => {
                expression::select(&self.operand(condition), &self.operand(a), &self.operand(b))
            }
            Op::Uncertain(a) => self.operand(a).text,
            Op::Carry(member) if self.faultless.contains(&member) => "splat<W>(0)".into(),
            Op::Carry(member) => self.carry(member),
            Op::State(instance, member) => self.state(instance, member),
            Op::Final(instance, member) => self.last(instance, member),
        }
    }

    /// The stores, carries and faults that end each turn of the innermost loop.
    fn effects(&mut self) {
        let (nest, level) = (self.nest, self.nest.innermost());
        nest.stores.iter().for_each(|(element, value)| self.store(element, *value));
        let carried = self.carried();
        for (member, &next) in nest.carries.iter().enumerate() {
            self.lines(level, |this| match this.vector(next).text {
                next if carried.contains(&member) => format!("{} = {next};", this.carry(member)),
                next => format!("(void){next};"),
            });
        }
        for (site, details) in &nest.faults {
            self.lines(level, |this| {
                let words = [site].into_iter().chain(details).map(|&word| this.vector(word).text);
                let words = list(words.collect::<Vec<_>>());
                format!("note_fault(*call.fault, {}, {words});", this.own("active"))
            });
        }
    }

    fn carry(&self, member: usize) -> String {
        format!("carried<W>(carry{member}, {} - first)", self.first_lane())
    }

    fn operand(&mut self, value: ValueId) -> Operand {
        match self.nest[value].op {
            Op::Scalar(node) => self.scalars.operand(node),
            _ => {
                let (dtype, level) = (self.nest[value].dtype, self.nest[value].level);
                let text = self.reference(self.name(value), &cpp_type(dtype, false), level);
                Operand { text, dtype, vector: self.is_vector(value) }
            }
        }
    }

    /// How the code being printed refers to a variable of some level.
    fn reference(&mut self, name: String, kind: &str, level: usize) -> String {
        if !(self.inner && self.looks_ahead() && level == self.nest.outer.len()) {
            return name;
        }
        let member = format!("now.{name}");
        self.row.insert(name, kind.to_owned());
        member
    }

    fn vector(&mut self, value: ValueId) -> Operand {
        self.operand(value).widened(true)
    }

    fn is_vector(&self, value: ValueId) -> bool {
        self.nest[value].level == self.nest.innermost()
    }

    fn has_variable(&self, value: ValueId) -> bool {
        !matches!(self.nest[value].op, Op::Scalar(_))
    }

    fn name(&self, value: ValueId) -> String {
        let name = names::value(self.loops, self.nest, value);
        if self.is_vector(value) { self.own(&name) } else { name }
    }

    fn new_mask(&mut self) -> String {
        format!("mask{}", self.numbered())
    }

    fn numbered(&mut self) -> usize {
        self.numbers += 1;
        self.numbers
    }

    fn loop_name(&self, dim: DimId, tag: char) -> String {
        names::loop_name(self.loops, dim, tag)
    }

    /// A loop's index; for the loop over lanes, that of the first.
    fn loop_index(&self, dim: DimId) -> String {
        match self.nest.lanes {
            Some(lanes) if lanes.dim == dim => self.first_lane(),
            _ => self.loop_name(dim, 'i'),
        }
    }

    fn first_lane(&self) -> String {
        format!("{}{}", self.lane_name(), if self.second { " + W" } else { "" })
    }

    fn index_name(&self, range: &Range) -> String {
        self.loop_name(range.dim, 'i')
    }

    fn range_name(&self, range: &Range) -> String {
        self.loop_name(range.dim, 'r')
    }

    fn lanes_name(&self) -> String {
        self.nest.lanes.as_ref().map_or("Range{0, 1}".to_owned(), |range| self.range_name(range))
    }

    fn lane_name(&self) -> String {
        self.nest.lanes.as_ref().map_or("lane".to_owned(), |range| self.index_name(range))
    }
}
