//! LIR's statements as C++.

use itir::limits::deep;
use itir_lir::{Effect, Expr, For, Function, Hint, Kind, Program, Stmt, VarId, statements};

use crate::names::{self, cpp_type, scalar_type};
use crate::text::{Code, list};

/// Prints the parts of one function.
#[derive(Clone, Copy)]
pub(crate) struct Printer<'a> {
    pub(crate) program: &'a Program,
    pub(crate) function: &'a Function,
    pub(crate) is_on_device: bool,
    /// The vectors of the `Advance` around this, which tell its label from another's.
    pub(crate) advancing: i64,
}

impl<'a> Printer<'a> {
    /// For the host's code outside all functions.
    pub(crate) fn of(program: &'a Program) -> Self {
        Printer { program, function: &program.run, is_on_device: false, advancing: 0 }
    }

    /// Defines a function that starts with `head`.
    pub(crate) fn define(self, code: &mut Code, head: &str, function: &Function) {
        code.open(head);
        if let Some(bytes) = function.lane_bytes {
            code.line(format!("constexpr int W = vector_bytes / {bytes};"));
        }
        Printer { function, ..self }.block(code, &function.body);
        code.close();
    }

    pub(crate) fn block(&self, code: &mut Code, block: &[Stmt]) {
        block.iter().for_each(|stmt| deep(|| self.statement(code, stmt)));
    }

    fn braced(&self, code: &mut Code, head: String, body: &[Stmt]) {
        code.open(head);
        self.block(code, body);
        code.close();
    }

    fn statement(&self, code: &mut Code, stmt: &Stmt) {
        let name = |variable: &VarId| names::variable(self.function, *variable);
        match stmt {
            Stmt::Let(variable, value) => {
                let kind = cpp_type(self.function[*variable].ty);
                code.line(format!("const {kind} {} = {};", name(variable), self.expr(value)));
            }
            Stmt::Declare(variable, value) => {
                code.line(self.declaration(*variable, value.as_ref()))
            }
            Stmt::Assign(target, value) | Stmt::Overwrite(target, value) => {
                code.line(format!("{} = {};", self.expr(target), self.expr(value)));
            }
            Stmt::Store(access, values) => code.line(self.store(access, values) + ";"),
            Stmt::If(condition, Hint::None, body) => {
                self.braced(code, format!("if ({})", self.expr(condition)), body)
            }
            Stmt::If(condition, hint, body) => {
                let (condition, usual) = (self.expr(condition), *hint == Hint::Likely);
                self.braced(code, format!("if (__builtin_expect({condition}, {usual}))"), body);
            }
            Stmt::For(repeat) => self.braced(code, self.loop_head(repeat), &repeat.body),
            Stmt::Loop(body) => self.braced(code, "for (;;)".into(), body),
            Stmt::Break => code.line("break;"),
            Stmt::Return => code.line("return;"),
            Stmt::Advance { index, stop, vectors, body } => {
                let (index, stop) = (name(index), name(stop));
                let lanes = if self.function.lane_bytes.is_some() { " * W" } else { "" };
                Printer { advancing: *vectors, ..*self }.braced(
                    code,
                    format!("for (; {index} < {stop}; {index} += {vectors}{lanes})"),
                    body,
                );
                if statements(body).any(|stmt| matches!(stmt, Stmt::Bail)) {
                    code.line(format!("bail_{vectors}:;"));
                }
            }
            Stmt::Bail => code.line(format!("goto bail_{};", self.advancing)),
            Stmt::ByWidth([wide, narrow]) => {
                code.line("#if ITIR_BITS == 512");
                self.block(code, wide);
                code.line("#else");
                self.block(code, narrow);
                code.line("#endif");
            }
            Stmt::Do(effect, operands) => code.line(self.effect(effect, operands) + ";"),
        }
    }

    fn declaration(&self, id: VarId, value: Option<&Expr>) -> String {
        let (name, ty) = (names::variable(self.function, id), self.function[id].ty);
        let (kind, value) = (cpp_type(ty), value.map(|value| self.expr(value)));
        let zeros = if value.is_some() { " = {}" } else { "" };
        match (self.function[id].kind, value) {
            (Kind::Array(length), _) if ty.is_vector() => {
                format!("alignas(64) {kind} {name}[{length} / W]{zeros};")
            }
            (Kind::Array(length), _) => format!("{kind} {name}[{length}]{zeros};"),
            (Kind::Stream(array), range) => {
                let element = scalar_type(self.program[array].element);
                format!(
                    "Stream<{element}, W> {name}({}, {});",
                    self.array(array),
                    range.unwrap_or_default()
                )
            }
            (Kind::Single, Some(value)) => format!("{kind} {name} = {value};"),
            (Kind::Single, None) => format!("{kind} {name};"),
        }
    }

    fn loop_head(&self, For { index, range, pieces, forward, .. }: &For) -> String {
        let index = names::variable(self.function, *index);
        let (start, stop) = (self.operand(&range.start()).text, self.operand(&range.stop()).text);
        let (first, rest) =
            match (pieces.as_ref().map(|it| it.each_ref().map(|it| self.expr(it))), forward) {
                (None, true) => (start, format!("{index} < {stop}; ++{index}")),
                (None, false) => (format!("{stop} - 1"), format!("{index} >= {start}; --{index}")),
                (Some([step, alignment]), true) => (
                    format!("round_down_to({start}, {alignment})"),
                    format!("{index} < {stop}; {index} += {step}"),
                ),
                (Some([step, alignment]), false) => (
                    format!("round_down_to({stop} - 1, {alignment})"),
                    format!("{index} + {step} > {start}; {index} -= {step}"),
                ),
            };
        format!("for (Index {index} = {first}; {rest})")
    }

    fn effect(&self, effect: &Effect, operands: &[Expr]) -> String {
        let (array, all) = (|id| names::array(self.program, id), self.exprs(operands));
        let split = |at: usize| (self.exprs(&operands[..at]), self.exprs(&operands[at..]));
        match effect {
            Effect::Prefetch => format!("prefetch({all})"),
            Effect::NoteFault if self.ty(&operands[0]).is_vector() => {
                format!("note_faults(call.fault, {all})")
            }
            Effect::NoteFault => format!("note_fault(call.fault, Fault{{{{{all}}}}})"),
            Effect::CopyTile { fills } => {
                let (tile, place) = split(1);
                format!("copy_tile<{fills}>({tile}, {{{place}}})")
            }
            Effect::CopyTransposed { to, inward } => {
                let [from, into, rest] =
                    [0..4, 4..8, 8..operands.len()].map(|part| self.exprs(&operands[part]));
                let element = scalar_type(self.program[*to].element);
                format!("copy_transposed<{inward}, {element}>({{{from}}}, {{{into}}}, {rest})")
            }
            Effect::Require(needs, hops) => {
                let needs = list(
                    needs
                        .iter()
                        .map(|it| format!("{{{}, {}, {}}}", array(it.array), it.axis, it.write)),
                );
                let hops = hops.iter().zip(&operands[1..]).map(|(hop, kept)| {
                    format!(
                        "{{{}, {}, {:#x}, {}}}",
                        array(hop.table),
                        hop.skip,
                        hop.slots,
                        self.expr(kept)
                    )
                });
                format!(
                    "require(call, {{{needs}}}, {}, {{{}}})",
                    self.expr(&operands[0]),
                    list(hops)
                )
            }
            Effect::Reserve(id) | Effect::LayOut(id) => {
                let (function, (live, ranges)) = (
                    if matches!(effect, Effect::Reserve(_)) { "reserve" } else { "lay_out" },
                    split(1),
                );
                format!("{function}(call, {}, {live}, {{{ranges}}})", array(*id))
            }
            Effect::Run(number) => format!("launch_{number}(call)"),
            Effect::GiveUp(site) => format!("give_up(call.fault, {site})"),
        }
    }
}
