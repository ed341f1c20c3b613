//! One loop nest as a function of a block.

mod frame;
mod memory;

use indexmap::{IndexMap, IndexSet};
use itir::limits::deep;
use itir::{Dtype, Span};
use itir_lowering::loops::{Instruction, Kernel, Loops, Nest, Op, Pattern, ValueId};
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
        row: IndexMap::new(),
        row_tests: IndexSet::new(),
        windows: IndexSet::new(),
        prefetched: IndexSet::new(),
    };
    let mut code = Code::default();
    code.line(summary(loops, nest));
    code.open(format!(
        "ITIR_OUTLINE void {name}([[maybe_unused]] const Call& call, [[maybe_unused]] const Range* block)"
    ));
    printer.ranges(&mut code);
    if printer.transposes && nest.scan.is_none() {
        printer.transposed_copy(&mut code);
    } else {
        for (level, instructions) in nest.levels.iter().enumerate() {
            printer.inner = level == nest.innermost();
            printer.instructions(instructions, level, "active");
        }
        printer.effects();
        printer.loops(&mut code);
    }
    code.close_all();
    code.line("");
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
    /// The names and types of what the innermost loop takes from the one around it.
    row: IndexMap<String, String>,
    /// What must hold for contiguous loads to need no masks: these tests of the row, and that
    /// a vector lies in each of these ranges.
    row_tests: IndexSet<String>,
    windows: IndexSet<String>,
    /// The rows whose successors the current branch, or one around it, has asked for.
    prefetched: IndexSet<String>,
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

    /// Prints instructions that run in the lanes of `mask`.
    fn instructions(&mut self, instructions: &[Instruction], level: usize, mask: &str) {
        for instruction in instructions {
            match instruction {
                &Instruction::Compute(value) if self.has_variable(value) => {
                    let (name, text) = (self.name(value), self.expression(value, mask));
                    self.levels[level].line(format!(
                        "{}{name} = {text};",
                        if self.nest[value].escapes { "" } else { "const auto " }
                    ));
                }
                Instruction::Compute(_) => {}
                Instruction::If(condition, holds, body) => {
                    let condition = self.operand(*condition);
                    let mut inner = mask.to_owned();
                    if condition.vector {
                        inner = self.new_mask();
                        self.levels[level].open(format!(
                            "if (const Mask<W> {inner} = {mask} & {}{}; lanes_of({inner}))",
                            if *holds { "" } else { "~" },
                            condition.text
                        ));
                    } else {
                        self.levels[level].open(format!(
                            "if ({}{})",
                            if *holds { "" } else { "!" },
                            condition.text
                        ));
                    }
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

    fn repeat(&mut self, instance: usize, test: &[Instruction], step: &[Instruction], mask: &str) {
        let (body, level, running) =
            (&self.nest.whiles[instance], self.nest.innermost(), self.new_mask());
        for (member, &init) in body.init.iter().enumerate() {
            let init = self.vector(init);
            self.levels[level].line(format!(
                "{} state{instance}_{member} = {};",
                init.cpp_type(),
                init.text
            ));
        }
        self.levels[level].open(format!("for (Mask<W> {running} = {mask};;)"));
        self.instructions(test, level, &running);
        let condition = self.vector(body.condition).text;
        self.levels[level].line(format!("if (!lanes_of({running} &= {condition})) break;"));
        self.instructions(step, level, &running);
        let running = Operand { text: running, dtype: Dtype::Bool, vector: true };
        for (member, &next) in body.next.iter().enumerate() {
            let next = self.vector(next);
            let state = Operand { text: format!("state{instance}_{member}"), ..next.clone() };
            self.levels[level].line(format!(
                "{} = {};",
                state.text,
                expression::select(&running, &next, &state)
            ));
        }
        self.levels[level].close();
    }

    fn expression(&mut self, value: ValueId, mask: &str) -> String {
        let nest = self.nest;
        match nest[value].op {
            Op::Scalar(node) => self.scalars.operand(node).text,
            Op::Index(dim) if self.is_vector(value) => {
                format!("iota<W>({})", self.loop_name(dim, 'i'))
            }
            Op::Index(dim) => format!("int32_t({})", self.loop_name(dim, 'i')),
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
            Op::Carry(member) => self.carry(member),
            Op::State(instance, member) | Op::Final(instance, member) => {
                format!("state{instance}_{member}")
            }
        }
    }

    /// The stores, carries and faults that end each turn of the innermost loop.
    fn effects(&mut self) {
        let (nest, level) = (self.nest, self.nest.innermost());
        for (element, value) in &nest.stores {
            let value = self.vector(*value);
            self.store(element, &value);
        }
        let carried = self.carried();
        for (member, &next) in nest.carries.iter().enumerate() {
            let next = self.vector(next).text;
            let line = if carried.contains(&member) {
                format!("{} = {next};", self.carry(member))
            } else {
                format!("(void){next};")
            };
            self.levels[level].line(line);
        }
        for (site, details) in &nest.faults {
            let words: Vec<String> =
                [site].into_iter().chain(details).map(|&word| self.vector(word).text).collect();
            let code = &mut self.levels[level];
            code.open(format!(
                "if (const Mask<W> faulty = active & compare<not_equal>({}, splat<W>(0)); lanes_of(faulty))",
                words[0]
            ));
            code.line(format!("const Vec<int32_t, W> words[] = {{{}}};", list(words)));
            code.line("note_fault(*call.fault, faulty, words);");
            code.close();
        }
    }

    fn carry(&self, member: usize) -> String {
        format!("carry{member}[size_t({} - first) / W]", self.lane_name())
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
        names::value(self.loops, self.nest, value)
    }

    fn new_mask(&mut self) -> String {
        format!("mask{}", self.numbered())
    }

    fn numbered(&mut self) -> usize {
        self.numbers += 1;
        self.numbers
    }

    fn loop_name(&self, dim: itir_lowering::graph::DimId, tag: char) -> String {
        names::loop_name(self.loops, dim, tag)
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
