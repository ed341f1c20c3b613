//! The whole file: the runtime, each kernel, the checks, and the entry point that ties them up.

use indexmap::IndexMap;
use itir::arguments::ParameterKind;
use itir::limits::deep;
use itir_lowering::graph::CounterId;
use itir_lowering::loops::{
    Access, ArrayId, Kernel, Loops, Memory, Nest, Pattern, Requirement, Route, Storage, Task,
};

use crate::expression::Expressions;
use crate::scalars::Scalars;
use crate::text::{Code, comment, list, string};
use crate::{header, names, nest, parts};

/// Arrays with fewer elements than this are not worth waking other threads for.
const PARALLEL_ELEMENTS: usize = 8192;

pub(crate) fn source(loops: &Loops) -> String {
    let mut printer = Printer::new(loops);
    let (nests, mut kernels) = (printer.nests(), Code::default());
    loops
        .kernels()
        .enumerate()
        .for_each(|(number, kernel)| printer.kernel(&mut kernels, number, kernel));
    let walks = printer.settled_walks();

    let mut code = Code::default();
    code.line(format!("// `{}`, compiled by itir.", comment(&loops.signature.name)));
    code.line(format!("// Build it with g++ or clang++ and {}.\n", flags().join(" ")));
    printer.runtime(&mut code);
    printer.declarations(&mut code);
    code.append(nests);
    code.line("#if ITIR_BUILDS(0)");
    code.append(kernels);
    code.append(walks);
    code.line("#endif\n}  // namespace\n\n#if ITIR_BUILDS(0)");
    printer.entry(&mut code);
    code.line("#endif");
    code.finish()
}

pub(crate) fn flags() -> Vec<&'static str> {
    vec![
        "-std=c++17",
        "-O2",
        "-march=native",
        "-fopenmp",
        "-fno-exceptions",
        "-fno-math-errno",
        "-fno-tree-vectorize",
        "-ffp-contract=off",
        "-lm",
    ]
}

/// Whether a nest gathers and has a `while`. Each step then waits for a gather, and the longest
/// search holds up all lanes, so AVX2's narrower vectors are faster than AVX-512's.
fn searches(nest: &Nest) -> bool {
    !nest.whiles.is_empty() && nest.elements().any(|element| element.pattern == Pattern::Scattered)
}

pub(crate) fn has_while_statement(loops: &Loops) -> bool {
    loops.all_tasks().any(|task| matches!(task, Task::While { .. }))
}

/// Tasks are walked twice: by one thread to check and measure, then by all to run.
#[derive(Clone, Copy, PartialEq)]
enum Walk {
    Check,
    Run,
}

pub(crate) struct Printer<'a> {
    pub(crate) loops: &'a Loops,
    pub(crate) scalars: Scalars<'a>,
    pub(crate) expressions: Expressions,
    counted: IndexMap<Option<CounterId>, Vec<String>>,
}

impl<'a> Printer<'a> {
    pub(crate) fn new(loops: &'a Loops) -> Self {
        Printer {
            loops,
            scalars: Scalars::new(loops),
            expressions: Expressions::new(loops.target),
            counted: IndexMap::new(),
        }
    }

    /// What the runtime is specialised to.
    pub(crate) fn constants(&self, code: &mut Code) {
        let loops = self.loops;
        let nests = loops.kernels().flat_map(|kernel| &kernel.nests);
        let rank = loops.arrays.iter().map(|array| array.axes.len()).max().unwrap_or(0).max(2);
        let details = nests.flat_map(|nest| &nest.faults).map(|(_, details)| details.len());
        let details =
            details.chain(loops.faults.iter().map(|site| site.pieces.len())).max().unwrap_or(0);
        code.line(format!("constexpr bool strict = {};", loops.strict_fp));
        code.line(format!("constexpr int max_rank = {rank}, fault_words = {};\n", details + 1));
    }

    fn runtime(&self, code: &mut Code) {
        let loops = self.loops;
        let nests = || loops.kernels().flat_map(|kernel| &kernel.nests);
        code.line(header::ABI);
        code.line(include_str!("runtime/head.hpp"));
        code.line("ITIR_NAMESPACE {\n");
        self.constants(code);
        if nests().any(searches) {
            code.line("#define ITIR_NARROW 1\n");
        }
        code.line(include_str!("runtime/scalar.hpp"));
        code.line(include_str!("runtime/array.hpp"));
        code.line(include_str!("runtime/vector.hpp"));
        code.line(include_str!("runtime/avx512.hpp"));
        code.line(include_str!("runtime/portable.hpp"));
        code.line(include_str!("runtime/masked.hpp"));
        if nests()
            .flat_map(|nest| nest.elements())
            .any(|element| element.pattern == Pattern::Columns)
        {
            code.line(include_str!("runtime/panel.hpp"));
        }
        if self.expressions.has_vector_math() && !loops.strict_fp {
            code.line(include_str!("runtime/vector_math.hpp"));
        }
        code.line(include_str!("runtime/checks.hpp"));
        code.line(include_str!("runtime/reach.hpp"));
        code.line(include_str!("runtime/slots.hpp"));
        code.line(include_str!("runtime/scratch.hpp"));
        if has_while_statement(loops) {
            code.line(include_str!("runtime/repeat.hpp"));
        }
        self.expressions.definitions(code, loops.strict_fp);
    }

    pub(crate) fn declarations(&self, code: &mut Code) {
        let loops = self.loops;
        code.line("\n// The program.\n");
        code.open("enum");
        for (position, array) in loops.arrays.iter().enumerate() {
            code.line(format!("{},", names::tagged(&array.name, 'a', position)));
        }
        code.line("array_count");
        code.close_with("};\n");
        code.open("const Description descriptions[array_count + 1] =");
        for array in &loops.arrays {
            let (argument, written) = match array.memory {
                Memory::Argument { index, written } => (index as isize, written),
                Memory::Temporary { .. } => (-1, false),
            };
            let unit = array.unit_axis.map_or(-1, |axis| axis as isize);
            let axes = list(array.axes.iter().map(|(name, _)| string(name)));
            let (name, bytes, rank) = (string(&array.name), array.dtype.bytes(), array.axes.len());
            let parameter = loops.signature.parameters.get(argument as usize);
            let neighbours = match parameter.map(|parameter| &parameter.kind) {
                Some(ParameterKind::Table(table)) => table.length as isize,
                _ => -1,
            };
            code.line(format!(
                "{{{name}, {argument}, {bytes}, {rank}, {unit}, {neighbours}, {written}, {{{axes}}}}},"
            ));
        }
        code.line("{}");
        code.close_with("};\n");
        code.line(format!(
            "constexpr int field_count = {}, buffer_count = {};\n",
            self.slots(true),
            self.slots(false)
        ));
        code.line("// What a call knows. Each thread has a copy.");
        code.open("struct Call");
        code.line("Array arrays[array_count + 1];");
        code.line("Slot fields[field_count + 1], buffers[buffer_count + 1];");
        code.line("Fault* fault;");
        self.scalars.members(code);
        code.close_with("};\n");
    }

    /// How many slots there are for whole fields, or for buffers.
    fn slots(&self, whole: bool) -> usize {
        let count = |memory: &Memory| match memory {
            Memory::Temporary { storage, slot, .. } if (*storage == Storage::Field) == whole => {
                slot + 1
            }
            _ => 0,
        };
        self.loops.arrays.iter().map(|array| count(&array.memory)).max().unwrap_or(0)
    }

    /// A function for each nest, inside the test for its part.
    fn nests(&mut self) -> Code {
        let (loops, mut code) = (self.loops, Code::default());
        let mut parts = parts::of_nests(loops).into_iter();
        for (number, kernel) in loops.kernels().enumerate() {
            for ((index, nest), part) in kernel.nests.iter().enumerate().zip(&mut parts) {
                let name = format!("nest_{number}_{index}");
                if part != 0 {
                    code.line(format!("void {name}(const Call& call, const Range* block);"));
                }
                code.line(format!("#if ITIR_BUILDS({part})"));
                let (scalars, expressions) = (&mut self.scalars, &mut self.expressions);
                code.append(nest::function(&name, loops, kernel, nest, scalars, expressions));
                code.line("#endif\n");
            }
        }
        code
    }

    fn kernel(&mut self, code: &mut Code, number: usize, kernel: &Kernel) {
        code.open(format!("void kernel_{number}(Call& call)"));
        if !self.loops.graph.is(kernel.live, true) {
            code.line(format!("if (!{}) return;", self.scalars.operand(kernel.live).text));
        }
        for (index, &(range, length)) in kernel.blocks.iter().enumerate() {
            code.line(format!(
                "const Blocks<{length}> blocks{index}{{{}}};",
                self.scalars.range(range)
            ));
        }
        let counts = |from: usize| {
            (from..kernel.blocks.len())
                .map(|index| format!("blocks{index}.count() * "))
                .collect::<String>()
                + "1"
        };
        code.line(format!("const Index count = {};", counts(0)));
        code.line("ITIR_PRAGMA(omp for schedule(static) nowait)");
        code.open("for (Index n = 0; n < count; ++n)");
        let block = |index: usize| match (index, kernel.blocks.len()) {
            (_, 1) => "blocks0[n]".to_owned(),
            _ => format!("blocks{index}[n / ({}) % blocks{index}.count()]", counts(index + 1)),
        };
        code.line(format!(
            "const Range block[{}] = {{{}}};",
            kernel.blocks.len().max(1),
            list((0..kernel.blocks.len()).map(block))
        ));
        kernel.buffers.iter().for_each(|&buffer| self.place(code, buffer, Some(kernel), Walk::Run));
        (0..kernel.nests.len())
            .for_each(|index| code.line(format!("nest_{number}_{index}(call, block);")));
        code.close();
        code.line("finish_streams();");
        code.line("ITIR_PRAGMA(omp barrier)");
        code.close();
        code.line("");
    }

    /// The functions `check` and `run`, once all kernels are printed.
    pub(crate) fn settled_walks(&mut self) -> Code {
        // Walking the tasks once finds the scalars that they use, which the second walk computes.
        self.walks();
        self.counted = self.scalars.assignments(&mut self.expressions);
        self.walks()
    }

    fn walks(&mut self) -> Code {
        let mut code = Code::default();
        code.open("ITIR_UNOPTIMISED void check(Call& call, [[maybe_unused]] const itir_argument* arguments, [[maybe_unused]] Report& report)");
        code.line("[[maybe_unused]] const Arrays arrays{call.arrays, descriptions, array_count};");
        self.assign(&mut code, None);
        self.tasks(&mut code, &self.loops.tasks, Walk::Check, &mut 0);
        code.close_with("}\n");
        code.open("void run([[maybe_unused]] Call& call)");
        self.tasks(&mut code, &self.loops.tasks, Walk::Run, &mut 0);
        code.close_with("}\n");
        code
    }

    fn assign(&self, code: &mut Code, counter: Option<CounterId>) {
        self.counted.get(&counter).into_iter().flatten().for_each(|line| code.line(line));
    }

    fn tasks(&mut self, code: &mut Code, tasks: &[Task], walk: Walk, kernels: &mut usize) {
        for task in tasks {
            match (task, walk) {
                (Task::Require(requirement), Walk::Check) => self.require(code, requirement),
                (Task::Require(_), Walk::Run) => {}
                (Task::Place(field), _) => self.place(code, *field, None, walk),
                (Task::Run(kernel), Walk::Check) => kernel
                    .buffers
                    .iter()
                    .for_each(|&buffer| self.place(code, buffer, Some(kernel), walk)),
                (Task::Run(_), Walk::Run) => {
                    code.line(format!("kernel_{kernels}(call);"));
                    *kernels += 1;
                }
                (&Task::For { counter, start, stop, forward, ref body }, _) => {
                    let (name, start, stop) = (
                        format!("counter{}", counter.index()),
                        self.scalars.bound(start),
                        self.scalars.bound(stop),
                    );
                    let until = if walk == Walk::Check { " && report.status == 0" } else { "" };
                    code.open(match forward {
                        true => format!("for (Index {name} = {start}; {name} < {stop}{until}; ++{name})"),
                        false => format!("for (Index {name} = {stop}; {name} > {start}{until} && (--{name}, true);)"),
                    });
                    self.assign(code, Some(counter));
                    deep(|| self.tasks(code, body, walk, kernels));
                    code.close();
                }
                (Task::While { test, body }, Walk::Check) => {
                    code.open(format!("if ({})", self.scalars.operand(test.condition).text));
                    deep(|| self.tasks(code, body, walk, kernels));
                    code.close();
                }
                (Task::While { test, body }, Walk::Run) => {
                    let (condition, limit) =
                        (self.scalars.operand(test.condition).text, self.scalars.bound(test.limit));
                    let running = names::array(self.loops, ArrayId::Field(test.running));
                    let any = format!("any_true(call.arrays[{running}], descriptions[{running}])");
                    code.open(format!("for (Index steps = 0; {condition} && {any}; ++steps)"));
                    code.line(format!(
                        "if (steps >= {limit}) return give_up(call.fault, {});",
                        test.site
                    ));
                    deep(|| self.tasks(code, body, walk, kernels));
                    code.close();
                }
            }
        }
    }

    fn require(&mut self, code: &mut Code, Requirement { live, extent, axes }: &Requirement) {
        let (mut rows, mut hops) = (extent, Vec::new());
        while let Route::Via(hop) = &rows.route {
            let (table, skip) = (
                names::array(self.loops, ArrayId::Table(hop.table)),
                self.loops.graph[hop.table].skip,
            );
            hops.insert(
                0,
                format!(
                    "{{{table}, {skip}, {:#x}, {}}}",
                    hop.slots,
                    self.scalars.range(rows.range)
                ),
            );
            rows = &hop.rows;
        }
        code.open(match self.loops.graph.is(*live, true) {
            true => String::new(),
            false => format!("if ({})", self.scalars.operand(*live).text),
        });
        let need = |&(array, axis, access)| {
            format!("{{{}, {axis}, {}}}", names::array(self.loops, array), access == Access::Write)
        };
        code.line(format!("static const Need needs[] = {{{}}};", list(axes.iter().map(need))));
        let mut arguments =
            format!("arrays, report, needs, {}, {}", axes.len(), self.scalars.range(rows.range));
        if !hops.is_empty() {
            code.line(format!("const Hop hops[] = {{{}}};", list(&hops)));
            arguments += &format!(", hops, {}", hops.len());
        }
        code.line(format!("require({arguments});"));
        code.close();
    }

    /// Lays a temporary out, for the current block if it is a buffer of `kernel`.
    fn place(&mut self, code: &mut Code, id: ArrayId, kernel: Option<&Kernel>, walk: Walk) {
        let array = &self.loops[id];
        let Memory::Temporary { domain, storage, slot, .. } = &array.memory else { return };
        let ranges =
            array.axes.iter().filter_map(|(_, dim)| domain.extent((*dim)?)).map(|extent| {
                let dim = extent.range.dim;
                let block = kernel.and_then(|kernel| {
                    kernel.blocks.iter().enumerate().find(|(_, (range, _))| range.dim == dim)
                });
                match (block, storage) {
                    (Some((index, (_, length))), Storage::Block(margins)) => {
                        match (margins.along(dim), walk) {
                            ((low, high), Walk::Check) => format!("{{{low}, {}}}", length + high),
                            ((low, high), Walk::Run) => {
                                format!("moved(block[{index}], {low}, {high})")
                            }
                        }
                    }
                    _ => self.scalars.range(extent.range),
                }
            });
        let (ranges, name) = (list(ranges), names::array(self.loops, id));
        let slot = format!("call.{}[{slot}]", if kernel.is_some() { "buffers" } else { "fields" });
        let live = self.scalars.operand(domain.live).text;
        let laid_out = format!(
            "lay_out(call.arrays[{name}], descriptions[{name}], {slot}.address, {live}, Ranges{{{{{ranges}}}}})"
        );
        code.line(if walk == Walk::Check {
            format!("reserve({slot}, {laid_out});")
        } else {
            format!("{laid_out};")
        });
    }

    fn entry(&self, code: &mut Code) {
        header::describe(self.loops, code);
        code.open(format!("extern \"C\" {}", header::prototype(self.loops)));
        code.line(format!("constexpr bool disjoint = {};", self.loops.disjoint));
        code.line(format!("constexpr Index parallel_elements = {PARALLEL_ELEMENTS};"));
        include_str!("runtime/entry.hpp").lines().for_each(|line| code.line(line));
        self.report(code);
    }

    /// Ends the entry point, with the message for its `fault`.
    pub(crate) fn report(&self, code: &mut Code) {
        for (number, site) in (1..).zip(&self.loops.faults) {
            let pieces: Vec<String> =
                site.pieces.iter().map(|piece| piece.replace('%', "%%")).collect();
            let place = site
                .span
                .map(|span| format!(" ({})", nest::place(self.loops, span).replace('%', "%%")));
            let format = string(&(pieces.join("%d") + &place.unwrap_or_default()));
            let details: String =
                (1..pieces.len()).map(|word| format!(", int(fault.words[{word}])")).collect();
            let status = site.code.trim_start_matches(['E', '0']);
            code.line(format!(
                "if (fault.words[0] == {number}) report.fail({status}, {format}{details});"
            ));
        }
        code.line("return report.status;");
        code.close();
    }
}
