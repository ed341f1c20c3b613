//! The files for a GPU, where a kernel is a launch on the caller's stream.

use itir_lir::{Expr, Program};
use itir_runtime::text as runtime;

use crate::function::Printer;
use crate::names::{self, cpp_type};
use crate::text::{Code, comment, list};
use crate::{file, maths};

pub(crate) const FLAGS: &[&str] = &["-std=c++17", "--fmad=false", "-Xcompiler=-ffp-contract=off"];

/// The kernels alone, under names that the driver can look up.
pub(crate) fn device_source(program: &Program) -> String {
    let mut code = Code::default();
    code.line(runtime::CUDA_PRELUDE);
    code.line("#define ITIR_KERNEL extern \"C\" __global__\n");
    kernels(&mut code, program);
    code.finish()
}

/// The kernels, the host's part of a call, and an entry point.
pub(crate) fn source(program: &Program) -> String {
    let mut code = file::title(program, "nvcc, -arch", FLAGS);
    code.line(runtime::CUDA_HEAD);
    code.line(runtime::CUDA_PRELUDE);
    code.line("#define ITIR_KERNEL __global__\n");
    code.line("namespace {\n");
    kernels(&mut code, program);
    let (count, can_fault) = (program.kernels.len(), program.can_fault());
    let survey = if program.has_tables() { "survey" } else { "0" };
    let names = (0..count).map(|number| format!("kernel_{number}")).chain([survey.into()]);
    code.line(format!(
        "const void* const kernels[] = {{{}}};",
        list(names.map(|it| format!("(const void*){it}")))
    ));
    code.line(format!(
        "constexpr int kernel_count = {count};\nconstexpr bool can_fault = {can_fault};\n"
    ));
    code.line(runtime::ARRAY);
    code.line(runtime::CHECKS);
    code.line(runtime::SLOTS);
    file::tables(&mut code, program);
    code.line(runtime::CUDA_DEVICE);
    code.line(runtime::CUDA_TABLES);
    file::walks(&mut code, program, "Tables", |code, number| launch(code, program, number));
    code.line(runtime::CUDA_ENTRY);
    code.line("}  // namespace\n");
    file::entry(&mut code, program, "stream");
    code.finish()
}

fn kernels(code: &mut Code, program: &Program) {
    file::constants(code, program);
    code.line(runtime::SCALAR);
    code.line(runtime::RANGE);
    code.line(runtime::CUDA_PARAMETERS);
    code.line(runtime::CUDA_THREAD);
    if program.has_tables() {
        code.line(runtime::CUDA_SURVEY);
    }
    maths::define_scalar(code, program);
    (0..program.kernels.len()).for_each(|number| kernel(code, program, number));
}

fn kernel(code: &mut Code, program: &Program, number: usize) {
    let (kernel, device) =
        (&program.kernels[number], Printer { is_on_device: true, ..Printer::of(program) });
    code.open(format!("struct Operands{number}"));
    code.line("Fault* fault;");
    for operand in kernel.operands() {
        let (kind, name) = (cpp_type(device.ty(&operand)), names::operand(program, &operand));
        code.line(format!("alignas(8) {kind} {name};"));
    }
    code.close_with("};\n");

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
        "ITIR_KERNEL __launch_bounds__({threads}) void kernel_{number}(const Parameters<Operands{number}> given)"
    ));
    (0..kernel.nests.len()).for_each(|nest| {
        code.line(format!("nest_{number}_{nest}(given.corner, given.operands());"))
    });
    code.close_with("}\n");
}

fn launch(code: &mut Code, program: &Program, number: usize) {
    let (kernel, host) = (&program.kernels[number], Printer::of(program));
    let operands = host.exprs(&Vec::<Expr>::from_iter(kernel.operands()));
    code.line(format!("const Operands{number} operands{{call.fault, {operands}}};"));
    let tilings =
        kernel.tilings().map(|(range, length)| format!("{{{}, {length}}}", host.expr(&range)));
    code.line(format!("launch({number}, &operands, sizeof operands, {});", list(tilings)));
}
