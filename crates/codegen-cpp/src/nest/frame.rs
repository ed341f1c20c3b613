//! The loops around a nest's instructions.
//!
//! The innermost body is compiled twice: without masks for vectors that lie wholly inside every
//! array, and with them for the rest. Where vectors are half a cache line or less, the first form
//! computes two side by side, which share their addresses and hide each other's latency. The loop
//! around it runs one row ahead, so that the body can prefetch from the addresses that come next.

use itir_lowering::loops::Pattern;
use itir_lowering::program::Range;

use super::repeat::OVERRUN;
use super::{Bodies, Printer};
use crate::expression::cpp_type;
use crate::text::{Code, counting, list};

/// The columns that a scan without panels steps together. Their carries lie on the stack.
const SCAN_COLUMNS: usize = 256;
/// A body with more values than this is bound by arithmetic, and not worth compiling twice.
const LARGEST_TWINNED: usize = 700;

impl Printer<'_, '_> {
    /// Declares the width of vectors and the range of each loop, and leaves if one is empty.
    pub(super) fn ranges(&mut self, code: &mut Code) {
        let nest = self.nest;
        let vectors = nest.computed().filter(|&value| self.is_vector(value));
        let values = vectors.flat_map(|value| nest[value].op.operands().into_iter().chain([value]));
        let values = values.chain(nest.stores.iter().map(|(_, value)| *value));
        let widest = values.map(|value| nest[value].dtype.bytes()).fold(4, usize::max);
        code.line(format!("[[maybe_unused]] constexpr int W = vector_bytes / {widest};"));
        let mut idle = Vec::new();
        if !self.loops.graph.is(nest.live, true) {
            idle.push(format!("!{}", self.scalars.operand(nest.live).text));
        }
        for range in nest.outer.iter().chain(&nest.lanes) {
            let (name, whole) = (self.range_name(range), self.scalars.range(*range));
            let block = self.kernel.blocks.iter().position(|(block, _)| block.dim == range.dim);
            code.line(match (block, nest.margins.along(range.dim)) {
                (None, _) => format!("const Range {name}{whole};"),
                (Some(index), (0, 0)) => {
                    format!("const Range {name} = meet(block[{index}], {whole});")
                }
                (Some(index), (low, high)) => format!(
                    "const Range {name} = meet(moved(block[{index}], {low}, {high}), {whole});"
                ),
            });
            idle.push(format!("is_empty({name})"));
        }
        if !idle.is_empty() {
            code.line(format!("if ({}) return;", idle.join(" || ")));
        }
    }

    /// Opens the loops, with each level's code inside them.
    pub(super) fn loops(&mut self, code: &mut Code, bodies: Bodies) {
        let nest = self.nest;
        let lanes = self.lanes_name();
        code.append(std::mem::take(&mut self.levels[0]));
        if self.has_whole_vectors() {
            code.line(
                "// Vectors that start here need no mask, in rows that are inside their arrays.",
            );
            code.line(format!("Range window = {lanes};"));
            self.windows
                .iter()
                .for_each(|window| code.line(format!("window = meet(window, {window});")));
            code.line("window.stop = greatest(window.start, window.stop - W + 1);");
        }
        // Vectors start at multiples of their width, where our arrays are aligned.
        let aligned = format!("round_down_to({lanes}.start, W)");
        let Some((last, outer)) = nest.outer.split_last() else {
            return self.vectors(code, &aligned, &lanes, bodies);
        };
        for (level, range) in (1..).zip(outer) {
            code.open(counting(&self.index_name(range), &self.range_name(range), true));
            code.append(std::mem::take(&mut self.levels[level]));
        }
        let mut rows = self.range_name(last);
        let Some(forward) = nest.scan else {
            self.rows(code, last, &rows, true);
            return self.vectors(code, &aligned, &lanes, bodies);
        };

        // No line of an output may lie in two groups, since a `Stream` collects one at a time.
        let (together, start) = match self.transposes {
            true => ("panel_size".to_owned(), aligned),
            false => (SCAN_COLUMNS.to_string(), format!("round_down_to({lanes}.start, 64)")),
        };
        code.open(format!(
            "for (Index first = {start}; first < {lanes}.stop; first += {together})"
        ));
        code.line(format!("const Range columns = meet({lanes}, {{first, first + {together}}});"));
        for member in self.carried() {
            let kind = cpp_type(nest[nest.carries[member]].dtype, true);
            code.line(format!("{kind} carry{member}[{together} / W] = {{}};"));
        }
        if self.transposes {
            code.line(format!("const Blocks<panel_size> tiles{{{rows}}};"));
            code.open(counting("tile", "Range{0, tiles.count()}", forward));
            code.line(format!("const Range levels = meet({rows}, tiles[tile]);"));
            code.line("const Index top = tiles[tile].start;");
            code.append(std::mem::take(&mut self.panels));
            rows = "levels".to_owned();
        }
        self.rows(code, last, &rows, forward);
        self.vectors(code, "round_down_to(columns.start, W)", "columns", bodies);
        code.close();
        code.append(std::mem::take(&mut self.flushes));
    }

    /// Opens the loop around the innermost one.
    fn rows(&mut self, code: &mut Code, range: &Range, rows: &str, forward: bool) {
        let index = self.index_name(range);
        let prologue = std::mem::take(&mut self.levels[self.nest.outer.len()]);
        if !self.looks_ahead() {
            code.open(counting(&index, rows, forward));
            return code.append(prologue);
        }
        code.open("struct Row");
        self.row.iter().for_each(|(name, kind)| code.line(format!("{kind} {name};")));
        code.line("bool is_inside;");
        code.close_with("} pair[2];");
        // A buffer ends with its block, but other arrays can be read on into the next one.
        let reads_buffer = self
            .nest
            .loads()
            .any(|e| e.pattern == Pattern::Uniform && self.kernel.buffers.contains(&e.array));
        let (turns, ahead, idle) = if forward {
            let stop =
                if reads_buffer { format!("{rows}.stop") } else { self.scalars.bound(range.stop) };
            (
                format!("moved({rows}, -1, 0)"),
                format!("least(turn + 1, {stop} - 1)"),
                format!("turn < {rows}.start"),
            )
        } else {
            (
                format!("moved({rows}, 0, 1)"),
                format!("greatest(turn - 1, {rows}.start)"),
                format!("turn == {rows}.stop"),
            )
        };
        code.open(counting("turn", &turns, forward));
        code.line("Row& next = pair[~turn & 1];");
        code.open("");
        code.line(format!("[[maybe_unused]] const Index {index} = {ahead};"));
        code.append(prologue);
        code.line(format!("next = {{{}}};", list(self.row.keys().chain([&self.row_test_all()]))));
        code.close();
        code.line(format!("if ({idle}) continue;"));
        // A copy can stay in registers, which pays along rows of many columns.
        let is_short = self.nest.lanes.is_some_and(|lanes| self.loops.columns.contains(lanes.dim));
        let kind = if is_short { "Row&" } else { "Row" };
        code.line(format!("[[maybe_unused]] const {kind} now = pair[turn & 1];"));
        code.line(format!("[[maybe_unused]] const Index {index} = turn;"));
    }

    /// The innermost loop.
    fn vectors(&mut self, code: &mut Code, start: &str, lanes: &str, bodies: Bodies) {
        let lane = self.lane_name();
        code.open(format!("for (Index {lane} = {start}; {lane} < {lanes}.stop; {lane} += W)"));
        code.open("const auto step = [&]([[maybe_unused]] auto whole, [[maybe_unused]] Mask<W> active) __attribute__((always_inline))");
        code.append(bodies.single);
        code.close_with("};");
        let masked = format!("step(Whole<false>{{}}, mask_of<W>(within<W>({lanes}, {lane})));");
        let Some(pair) = bodies.pair else {
            code.line(masked);
            return code.close();
        };
        let row = if self.looks_ahead() { "now.is_inside".to_owned() } else { self.row_test_all() };
        let whole = format!("{row} && holds(window, {lane})");
        let stop = match self.nest.scan {
            Some(_) => format!("least(window.stop, {lanes}.stop)"),
            None => "window.stop".to_owned(),
        };
        code.line("#ifdef ITIR_AVX512");
        code.open(format!("if (__builtin_expect({whole}, 1))"));
        code.line(format!("for (const Index stop = {stop}; {lane} < stop; {lane} += W) step(Whole<true>{{}}, splat<W>(true));"));
        code.close();
        code.line("#else");
        code.open(format!("if (__builtin_expect({whole} && {lane} % (2 * W) == 0, 1))"));
        code.line("[[maybe_unused]] constexpr Whole<true> whole{};");
        code.line("[[maybe_unused]] const Mask<W> active = splat<W>(true), activeb = active;");
        code.open(format!("for (const Index stop = {stop} - W; {lane} < stop; {lane} += 2 * W)"));
        code.append(pair);
        code.close();
        if self.nest.whiles.iter().any(|body| body.limit.is_some()) {
            code.line(format!("{OVERRUN}: __attribute__((unused));"));
        }
        code.close();
        code.line("#endif");
        code.line(format!("if ({lane} < {lanes}.stop) {masked}"));
        code.close();
    }

    fn row_test_all(&self) -> String {
        if self.row_tests.is_empty() {
            "true".into()
        } else {
            self.row_tests.iter().cloned().collect::<Vec<_>>().join(" && ")
        }
    }

    pub(super) fn looks_ahead(&self) -> bool {
        !self.nest.outer.is_empty() && self.nest.lanes.is_some() && !self.transposes
    }

    pub(super) fn has_whole_vectors(&self) -> bool {
        self.nest.lanes.is_some() && !self.transposes && self.nest.values.len() <= LARGEST_TWINNED
    }
}
