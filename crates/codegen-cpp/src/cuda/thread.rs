//! One loop nest as the scalar code of one GPU thread.

use std::collections::BTreeSet;

use itir::Dtype;
use itir::limits::deep;
use itir_lowering::graph::NodeId;
use itir_lowering::loops::{
    ArrayId, Base, Coordinate, Element, Instruction, Kernel, Loops, Memory, Nest, Op, ValueId,
};
use itir_lowering::program::Range;

use crate::call::Printer;
use crate::expression::{self, Operand};
use crate::names::{self, element_type, loop_name, scalar_type};
use crate::nest::summary;
use crate::text::{Code, counting, list, plus};

/// What a kernel takes from the host.
pub(super) struct Operands {
    pub(super) arrays: BTreeSet<ArrayId>,
    pub(super) scalars: BTreeSet<NodeId>,
    /// The arrays that it stores to.
    written: BTreeSet<ArrayId>,
}

impl Operands {
    /// Printing the kernel's nests adds the arrays and scalars.
    pub(super) fn of(kernel: &Kernel) -> Self {
        let stores = kernel.nests.iter().flat_map(|nest| &nest.stores);
        let written = stores.map(|(element, _)| element.array).collect();
        Operands { arrays: BTreeSet::new(), scalars: BTreeSet::new(), written }
    }
}

/// A block that runs the nest at the thread's own point.
pub(super) fn nest(
    printer: &mut Printer<'_>,
    operands: &mut Operands,
    kernel: &Kernel,
    nest: &Nest,
) -> Code {
    let loops = printer.loops;
    let mut thread = Thread { loops, printer, operands, kernel, nest, code: Code::default() };
    thread.code.line(summary(loops, nest));
    thread.enter();
    thread.instructions(&nest.levels[0]);
    for (range, instructions) in nest.outer.iter().zip(&nest.levels[1..]) {
        thread.open_loop(*range, true);
        thread.instructions(instructions);
    }
    thread.innermost();
    thread.code.close_all();
    thread.code
}

/// The range of a nest that is cut into strips, if any is.
pub(super) fn stripped(loops: &Loops, kernel: &Kernel, nest: &Nest) -> Option<Range> {
    nest.lanes.filter(|range| kernel.strip.is_some() && loops.columns.contains(range.dim))
}

struct Thread<'a, 'p> {
    loops: &'a Loops,
    printer: &'a mut Printer<'p>,
    operands: &'a mut Operands,
    kernel: &'a Kernel,
    nest: &'a Nest,
    code: Code,
}

impl Thread<'_, '_> {
    /// Opens a block for the threads that have work in the nest.
    fn enter(&mut self) {
        let (nest, strip) = (self.nest, stripped(self.loops, self.kernel, self.nest));
        self.code.open("");
        let mut tests = vec![self.scalar(nest.live).text];
        if self.kernel.strip.is_some() && strip.is_none() {
            tests.push("is_first_strip()".into());
        }
        for &range in nest.outer.iter().chain(&nest.lanes) {
            let (index, name) = self.names(range);
            let whole = self.range(range);
            tests.push(match self.is_own(range) {
                true => format!("contains({whole}, {index})"),
                false => format!("!is_empty({name})"),
            });
            if Some(range) == strip {
                self.code.line(format!("const Range {name} = meet(strip, {whole});"));
            } else if !self.is_own(range) {
                self.code.line(format!("const Range {name}{whole};"));
            }
        }
        tests.retain(|test| test != "true");
        if !tests.is_empty() {
            self.code.open(format!("if ({})", tests.join(" && ")));
        }
    }

    fn open_loop(&mut self, range: Range, forward: bool) {
        if !self.is_own(range) {
            let (index, name) = self.names(range);
            self.code.open(counting(&index, &name, forward));
        }
    }

    fn innermost(&mut self) {
        let nest = self.nest;
        let carried = |value: ValueId| match nest[value].op {
            Op::Carry(member) => Some(member),
            _ => None,
        };
        let carried: Vec<usize> = nest.computed().filter_map(carried).collect();
        for &member in &carried {
            let dtype = scalar_type(nest[nest.carries[member]].dtype);
            self.code.line(format!("{dtype} carry{member}{{}};"));
        }
        if let Some(range) = nest.lanes {
            self.open_loop(range, nest.scan.unwrap_or(true));
        }
        for value in nest.computed().filter(|&value| nest[value].escapes) {
            if !matches!(nest[value].op, Op::Scalar(_)) {
                let Operand { text, dtype, .. } = self.operand(value);
                self.code.line(format!("{} {text}{{}};", scalar_type(dtype)));
            }
        }
        self.instructions(&nest.levels[nest.innermost()]);

        for (element, value) in &nest.stores {
            let (address, value) = (self.address(element), self.operand(*value));
            let kind = element_type(value.dtype);
            self.code.line(format!("store<{kind}>({address}, {});", value.text));
        }
        for member in carried {
            let next = self.operand(nest.carries[member]).text;
            self.code.line(format!("carry{member} = {next};"));
        }
        for (site, details) in &nest.faults {
            let words = list([site].into_iter().chain(details).map(|&w| self.operand(w).text));
            self.code.line(format!("note_fault(call.fault, Fault{{{{{words}}}}});"));
        }
    }

    fn instructions(&mut self, instructions: &[Instruction]) {
        for instruction in instructions {
            match instruction {
                &Instruction::Compute(value) => {
                    let Some(text) = self.expression(value) else { continue };
                    let declaration = if self.nest[value].escapes { "" } else { "const auto " };
                    let name = self.operand(value).text;
                    self.code.line(format!("{declaration}{name} = {text};"));
                }
                Instruction::If(condition, holds, body) => {
                    let condition = self.operand(*condition).text;
                    self.code.open(format!("if ({}{condition})", if *holds { "" } else { "!" }));
                    deep(|| self.instructions(body));
                    self.code.close();
                }
                Instruction::While(instance, test, step) => {
                    deep(|| self.repeat(*instance, test, step));
                }
            }
        }
    }

    fn repeat(&mut self, instance: usize, test: &[Instruction], step: &[Instruction]) {
        let body = &self.nest.whiles[instance];
        for (member, &init) in body.init.iter().enumerate() {
            let Operand { text, dtype, .. } = self.operand(init);
            self.code.line(format!("{} state{instance}_{member} = {text};", scalar_type(dtype)));
        }
        self.code.open("for (;;)");
        self.instructions(test);
        let condition = self.operand(body.condition).text;
        self.code.line(format!("if (!{condition}) break;"));
        self.instructions(step);
        for (member, &next) in body.next.iter().enumerate() {
            let next = self.operand(next).text;
            self.code.line(format!("state{instance}_{member} = {next};"));
        }
        self.code.close();
    }

    /// What a value's variable is set to; scalars have none.
    fn expression(&mut self, value: ValueId) -> Option<String> {
        let nest = self.nest;
        let operands = match nest[value].op {
            Op::Load(_) => Vec::new(),
            ref op => op.operands().into_iter().map(|a| self.operand(a)).collect(),
        };
        let expressions = &mut self.printer.expressions;
        Some(match nest[value].op {
            Op::Scalar(_) => return None,
            Op::Index(dim) => format!("int32_t({})", loop_name(self.loops, dim, 'i')),
            Op::Load(ref element) => self.load(element),
            Op::Unary(op, _) => expressions.unary(op, &operands[0], ""),
            Op::Binary(op, ..) => expressions.binary(op, &operands[0], &operands[1], ""),
            Op::Cast(_) => expression::cast(nest[value].dtype, &operands[0]),
            Op::Select(..) => expression::select(&operands[0], &operands[1], &operands[2]),
            Op::Uncertain(_) => operands[0].text.clone(),
            Op::Carry(member) => format!("carry{member}"),
            Op::State(instance, member) | Op::Final(instance, member) => {
                format!("state{instance}_{member}")
            }
        })
    }

    fn load(&mut self, element: &Element) -> String {
        let (dtype, array) = (self.loops[element.array].dtype, self.array(element));
        let (kind, address) = (element_type(dtype), self.address(element));
        let how = if self.may_change(element.array) { "load" } else { "load_constant" };
        let mut text = format!("{how}<{kind}>({address})");
        let tests: Vec<String> = (element.unsure.iter())
            .map(|&axis| {
                format!("holds({array}.range[{axis}], {})", self.index(element.index[axis]))
            })
            .collect();
        if !tests.is_empty() {
            let outside = if matches!(element.array, ArrayId::Table(_)) { -1 } else { 0 };
            text = format!("{} ? {text} : {kind}({outside})", tests.join(" && "));
        }
        if dtype == Dtype::Bool { format!("bool({text})") } else { text }
    }

    /// Whether the kernel may write to an array's memory, perhaps under another name.
    fn may_change(&self, array: ArrayId) -> bool {
        let is_argument = matches!(self.loops[array].memory, Memory::Argument { .. });
        self.operands.written.contains(&array) || is_argument && !self.loops.disjoint
    }

    /// The terms come in the order of the loops, so that each loop's part can be hoisted.
    fn address(&mut self, element: &Element) -> String {
        let (array, name) = (&self.loops[element.array], self.array(element));
        let mut axes: Vec<(usize, Coordinate)> =
            element.index.iter().copied().enumerate().collect();
        axes.retain(|(_, coordinate)| (coordinate.base, coordinate.offset) != (Base::Zero, 0));
        axes.sort_by_key(|&(_, coordinate)| self.nest.level(coordinate));
        let term = |(axis, coordinate)| match array.unit_axis == Some(axis) {
            true => format!(" + {} * Address({})", array.dtype.bytes(), self.index(coordinate)),
            false => format!(" + offset({name}, {axis}, {})", self.index(coordinate)),
        };
        format!("{name}.origin{}", axes.into_iter().map(term).collect::<String>())
    }

    fn index(&mut self, Coordinate { base, offset }: Coordinate) -> String {
        let base = match base {
            Base::Zero => return offset.to_string(),
            Base::Loop(dim) => loop_name(self.loops, dim, 'i'),
            Base::Computed(value) => format!("Index({})", self.operand(value).text),
        };
        plus(&base, offset.into())
    }

    fn array(&mut self, element: &Element) -> String {
        self.operands.arrays.insert(element.array);
        format!("call.{}", names::array(self.loops, element.array))
    }

    fn operand(&mut self, value: ValueId) -> Operand {
        match self.nest[value].op {
            Op::Scalar(node) => self.scalar(node),
            _ => Operand {
                text: names::value(self.loops, self.nest, value),
                dtype: self.nest[value].dtype,
                vector: false,
            },
        }
    }

    fn scalar(&mut self, node: NodeId) -> Operand {
        self.operands.scalars.extend(self.loops.graph.as_const(node).is_none().then_some(node));
        self.printer.scalars.operand(node)
    }

    fn range(&mut self, range: Range) -> String {
        format!("{{{}, {}}}", self.scalar(range.start).text, self.scalar(range.stop).text)
    }

    /// Whether the thread has one index of this dimension, and so no loop over it.
    fn is_own(&self, range: Range) -> bool {
        self.kernel.blocks.iter().any(|(block, _)| block.dim == range.dim)
    }

    /// The names of a loop's index and of its range.
    fn names(&self, range: Range) -> (String, String) {
        (loop_name(self.loops, range.dim, 'i'), loop_name(self.loops, range.dim, 'r'))
    }
}
