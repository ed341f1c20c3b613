//! The file for a CPU, where a kernel is a function of a block.

use itir_lir::{Effect, Program};
use itir_runtime::text as runtime;

use crate::function::Printer;
use crate::text::{Code, comment, list};
use crate::{file, maths, names, parts};

pub(crate) const FLAGS: &[&str] = &[
    "-std=c++17",
    "-O2",
    "-march=native",
    "-fopenmp",
    "-fno-exceptions",
    "-fno-math-errno",
    "-fno-tree-vectorize",
    "-ffp-contract=off",
    "-lm",
];

pub(crate) fn source(program: &Program) -> String {
    let mut code = file::title(program, "g++ or clang++", FLAGS);
    code.line(runtime::HEAD);
    code.line("ITIR_NAMESPACE {\n");
    runtime(&mut code, program);
    file::tables(&mut code, program);
    nests(&mut code, program);

    code.line("#if ITIR_BUILDS(0)");
    code.line(runtime::LAUNCH);
    let (host, stem) = (Printer::of(program), names::entry(&program.signature, program.target));
    for (number, kernel) in program.kernels.iter().enumerate() {
        code.open(format!("void {stem}_kernel_{number}(Call& call, const Range* block)"));
        host.block(&mut code, &kernel.setup);
        (0..kernel.nests.len())
            .for_each(|nest| code.line(format!("{stem}_nest_{number}_{nest}(call, block);")));
        code.close_with("}\n");
    }
    file::walks(&mut code, program, "Processor", |code, number| {
        let kernel = &program.kernels[number];
        let grid = list(
            kernel.grid.iter().map(|(range, length)| format!("{{{}, {length}}}", host.expr(range))),
        );
        let (has_buffers, levels) = (!kernel.setup.is_empty(), host.exprs(&kernel.levels));
        code.line(format!("launch(call, {stem}_kernel_{number}, {number}, {has_buffers}, {{{grid}}}, {{{levels}}});"));
    });
    code.line(runtime::ENTRY);
    code.line("#endif\n}  // namespace\n\n#if ITIR_BUILDS(0)");
    code.line("#ifdef ITIR_HOSTED");
    code.open(format!(
        "extern \"C\" void {stem}(const itir_argument* arguments, void* report, void* host)"
    ));
    code.line("enter(arguments, *static_cast<Report*>(report), *static_cast<const Host*>(host));");
    code.close();
    code.line("#else");
    file::entry(&mut code, program, "openmp_host()");
    code.line("#endif");
    code.line("#endif\n#pragma GCC diagnostic pop");
    code.finish()
}

fn runtime(code: &mut Code, program: &Program) {
    file::constants(code, program);
    let rank = program.kernels.iter().map(|kernel| kernel.grid.len()).fold(1, usize::max);
    code.line(format!("constexpr int max_grid_rank = {rank};"));
    code.line(format!(
        "constexpr int64_t parallel_elements = {};",
        program.machine.parallel_elements
    ));
    code.line(format!("#define ITIR_MOST_BITS {}\n", program.machine.vector_bits));
    code.line(runtime::SCALAR);
    code.line(runtime::RANGE);
    code.line(runtime::ARRAY);
    code.line(runtime::VECTOR);
    code.line(runtime::AVX512);
    code.line(runtime::PORTABLE);
    code.line(runtime::MASKED);
    let transposes =
        |effect: &Effect| matches!(effect, Effect::CopyTile { .. } | Effect::CopyTransposed { .. });
    if file::effects(program).any(|(effect, _)| transposes(effect)) {
        code.line(runtime::TILE);
    }
    code.line(runtime::CHECKS);
    code.line(runtime::NEIGHBOURS);
    code.line(runtime::SLOTS);
    code.line(runtime::SCRATCH);
    maths::define(code, program);
}

/// A function for each nest, inside the test for its part. It has the program's name, for profilers.
fn nests(code: &mut Code, program: &Program) {
    let stem = names::entry(&program.signature, program.target);
    let mut parts = parts::of_nests(program).into_iter();
    for (number, kernel) in program.kernels.iter().enumerate() {
        for ((index, nest), part) in kernel.nests.iter().enumerate().zip(&mut parts) {
            let head =
                format!("void {stem}_nest_{number}_{index}(const Call& call, const Range* block)");
            if part != 0 {
                code.line(format!("{head};"));
            }
            code.line(format!("#if ITIR_BUILDS({part})\n// {}", comment(&nest.summary)));
            Printer::of(program).define(code, &format!("ITIR_NEST {head}"), &nest.function);
            code.line("#endif\n");
        }
    }
}
