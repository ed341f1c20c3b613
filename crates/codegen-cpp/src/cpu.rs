//! The file for a CPU, where a kernel is a function of a block.

use itir::UnaryOp;
use itir_lir::{Effect, Program};

use crate::function::Printer;
use crate::operation::Maths;
use crate::text::{Code, comment, list};
use crate::{file, parts};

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
    code.line(include_str!("runtime/head.hpp"));
    code.line("ITIR_NAMESPACE {\n");
    runtime(&mut code, program);
    file::tables(&mut code, program);
    nests(&mut code, program);

    code.line("#if ITIR_BUILDS(0)");
    code.line(include_str!("runtime/launch.hpp"));
    let host = Printer::of(program);
    for (number, kernel) in program.kernels.iter().enumerate() {
        code.open(format!("void kernel_{number}(Call& call, const Range* block)"));
        host.block(&mut code, &kernel.setup);
        (0..kernel.nests.len())
            .for_each(|nest| code.line(format!("nest_{number}_{nest}(call, block);")));
        code.close_with("}\n");
    }
    file::walks(&mut code, program, "Processor", |code, number| {
        let kernel = &program.kernels[number];
        let grid = list(
            kernel.grid.iter().map(|(range, length)| format!("{{{}, {length}}}", host.expr(range))),
        );
        code.line(format!(
            "launch(call, kernel_{number}, {}, {{{grid}}});",
            !kernel.setup.is_empty()
        ));
    });
    code.line(include_str!("runtime/entry.hpp"));
    code.line("#endif\n}  // namespace\n\n#if ITIR_BUILDS(0)");
    file::entry(&mut code, program, "*static_cast<const Host*>(context)", "openmp_host()");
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
    code.line(include_str!("runtime/scalar.hpp"));
    code.line(include_str!("runtime/array.hpp"));
    code.line(include_str!("runtime/vector.hpp"));
    code.line(include_str!("runtime/avx512.hpp"));
    code.line(include_str!("runtime/portable.hpp"));
    code.line(include_str!("runtime/masked.hpp"));
    let transposes =
        |effect: &Effect| matches!(effect, Effect::CopyTile { .. } | Effect::CopyTransposed { .. });
    if file::effects(program).any(|(effect, _)| transposes(effect)) {
        code.line(include_str!("runtime/tile.hpp"));
    }
    code.line(include_str!("runtime/checks.hpp"));
    code.line(include_str!("runtime/neighbours.hpp"));
    code.line(include_str!("runtime/slots.hpp"));
    code.line(include_str!("runtime/scratch.hpp"));
    code.line(include_str!("runtime/vector_math.hpp"));
    for (maths, is_vector) in file::functions(program) {
        match is_vector {
            true => vector_function(code, maths, program.strict_fp),
            false => code.line(format!("ITIR_SCALAR_FUNCTION({})", maths.name())),
        }
    }
}

/// Defines a maths function for vectors. In strict mode it calls the scalar one for each lane.
fn vector_function(code: &mut Code, maths: Maths, strict_fp: bool) {
    use UnaryOp::{
        Arccos, Arccosh, Arcsin, Arcsinh, Arctan, Arctanh, Cbrt, Ceil, Cos, Cosh, Erf, Erfc, Exp,
        Floor, Log, Log10, Round, Sin, Sinh, Tan, Tanh, Trunc,
    };
    let name = maths.name();
    // These are in the order of the modes of x86's instruction.
    let roundings = [Round, Floor, Ceil, Trunc].map(Maths::Unary);
    if let Some(mode) = roundings.iter().position(|&it| it == maths) {
        return code.line(format!("ITIR_ROUNDING({name}, {mode})"));
    }
    code.line(format!("ITIR_VECTOR_FUNCTION({name})"));
    match maths {
        _ if strict_fp => {}
        Maths::Unary(Exp) => code.line(include_str!("runtime/exp.hpp")),
        Maths::Unary(Log) => code.line(include_str!("runtime/log.hpp")),
        // glibc has these for vectors.
        Maths::Power => code.line("ITIR_VECTOR_MATH(pow, vv)"),
        Maths::Unary(
            Sin | Cos | Tan | Arcsin | Arccos | Arctan | Sinh | Cosh | Tanh | Arcsinh | Arccosh
            | Arctanh | Cbrt | Log10 | Erf | Erfc,
        ) => code.line(format!("ITIR_VECTOR_MATH({name}, v)")),
        Maths::Unary(_) => {}
    }
}

/// A function for each nest, inside the test for its part.
fn nests(code: &mut Code, program: &Program) {
    let mut parts = parts::of_nests(program).into_iter();
    for (number, kernel) in program.kernels.iter().enumerate() {
        for ((index, nest), part) in kernel.nests.iter().enumerate().zip(&mut parts) {
            let head = format!("void nest_{number}_{index}(const Call& call, const Range* block)");
            if part != 0 {
                code.line(format!("{head};"));
            }
            code.line(format!("#if ITIR_BUILDS({part})\n// {}", comment(&nest.summary)));
            Printer::of(program).define(code, &format!("ITIR_NEST {head}"), &nest.function);
            code.line("#endif\n");
        }
    }
}
