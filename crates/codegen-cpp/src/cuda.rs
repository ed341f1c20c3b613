//! The file for a GPU, where a kernel is a launch on the caller's stream.

use std::collections::BTreeSet;

use itir_lir::{Effect, Expr, Kernel, Memory, Program, ScalarId, Stmt, statements};
use itir_runtime::text as runtime;

use crate::function::Printer;
use crate::names::{self, scalar_type};
use crate::text::{Code, comment, list};
use crate::{file, maths};

pub(crate) const FLAGS: &[&str] = &["-std=c++17", "--fmad=false", "-Xcompiler=-ffp-contract=off"];

pub(crate) fn source(program: &Program) -> String {
    let has_tables = program.arrays.iter().any(|array| matches!(array.memory, Memory::Table(..)));
    let gives_up = file::effects(program).any(|(effect, _)| matches!(effect, Effect::GiveUp(_)));
    let can_fault =
        gives_up || file::effects(program).any(|(effect, _)| *effect == Effect::NoteFault);
    let mut code = file::title(program, "nvcc, -arch", FLAGS);
    code.line(runtime::CUDA_HEAD);
    if has_tables {
        code.line("#include <vector>\n");
    }
    code.line("namespace {\n");
    file::constants(&mut code, program);
    code.line(format!("constexpr bool can_fault = {can_fault};\n"));
    code.line(runtime::SCALAR);
    code.line(runtime::ARRAY);
    code.line(runtime::CHECKS);
    code.line(runtime::SLOTS);
    code.line(runtime::CUDA_THREAD);
    maths::define_scalar(&mut code, program);
    file::tables(&mut code, program);
    code.line(runtime::CUDA_DEVICE);
    if has_tables {
        code.line(runtime::CUDA_TABLES);
    }
    (0..program.kernels.len()).for_each(|number| kernel(&mut code, program, number));
    let base = if has_tables { "Tables" } else { "Device" };
    file::walks(&mut code, program, base, |code, number| launch(code, program, number));
    code.line(runtime::CUDA_ENTRY);
    code.line("}  // namespace\n");

    file::entry(&mut code, program, "cudaStream_t(context)", "cudaStream_t(stream)");
    code.finish()
}

/// A kernel's parameter holds only the arrays and the scalars that it uses.
fn scalars(kernel: &Kernel) -> BTreeSet<ScalarId> {
    let stmts = kernel.nests.iter().flat_map(|nest| statements(&nest.function.body));
    let parts = stmts.flat_map(Stmt::exprs).flat_map(Expr::parts);
    parts.filter_map(|part| if let Expr::Scalar(id, _) = part { Some(*id) } else { None }).collect()
}

fn kernel(code: &mut Code, program: &Program, number: usize) {
    let kernel = &program.kernels[number];
    code.open(format!("struct Operands{number}"));
    code.line("Fault* fault;");
    for &array in kernel.read.union(&kernel.written) {
        code.line(format!("Array {};", names::array(program, array)));
    }
    for scalar in scalars(kernel) {
        let dtype = scalar_type(program.scalars[scalar.index()].1);
        code.line(format!("{dtype} {};", names::scalar(program, scalar)));
    }
    code.close_with("};\n");

    let device = Printer { is_on_device: true, ..Printer::of(program) };
    for (index, nest) in kernel.nests.iter().enumerate() {
        let head = format!(
            "ITIR_DEVICE void nest_{number}_{index}(const Corner corner, const Operands{number}& call)"
        );
        code.line(format!("// {}", comment(&nest.summary)));
        device.define(code, &head, &nest.function);
        code.line("");
    }
    let threads: i64 = kernel.grid.iter().map(|(_, length)| length).product();
    code.open(format!(
        "__global__ __launch_bounds__({threads}) void kernel_{number}(const Corner corner, const Operands{number} call)"
    ));
    (0..kernel.nests.len())
        .for_each(|nest| code.line(format!("nest_{number}_{nest}(corner, call);")));
    code.close_with("}\n");
}

fn launch(code: &mut Code, program: &Program, number: usize) {
    let (kernel, host) = (&program.kernels[number], Printer::of(program));
    let arrays = kernel.read.union(&kernel.written).map(|&array| host.array(array));
    let scalars =
        scalars(kernel).into_iter().map(|id| format!("call.{}", names::scalar(program, id)));
    let members = list(["call.fault".to_owned()].into_iter().chain(arrays).chain(scalars));
    code.line(format!("Operands{number} operands{{{members}}};"));
    let mut grid = kernel.grid.iter().rev();
    let tilings = [kernel.strip.as_ref(), grid.next(), grid.next()].map(|tiling| match tiling {
        Some((range, length)) => format!("{{{}, {length}}}", host.expr(range)),
        None => "{{0, 1}, 1}".into(),
    });
    code.line(format!("launch(kernel_{number}, operands, {});", list(tilings)));
}
