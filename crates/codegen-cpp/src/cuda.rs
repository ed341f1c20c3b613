//! The whole CUDA file. The checks, the scalars and the walk over tasks are the CPU's, and run on
//! the host; each kernel becomes a launch on the caller's stream.

mod thread;

use itir_lowering::loops::{Kernel, Loops};

use crate::call::{Printer, has_while_statement};
use crate::header;
use crate::names;
use crate::text::{Code, comment, list};
use thread::Operands;

pub(crate) fn source(loops: &Loops) -> String {
    let mut printer = Printer::new(loops);
    let (mut kernels, mut launches) = (Code::default(), Code::default());
    for (number, kernel) in loops.kernels().enumerate() {
        let operands = device_function(&mut printer, &mut kernels, number, kernel);
        launch(&mut printer, &mut launches, number, kernel, &operands);
    }
    let walks = printer.settled_walks();
    let has_tables = loops.graph.tables().next().is_some();
    let repeats = has_while_statement(loops);

    let mut code = Code::default();
    code.line(format!("// `{}`, compiled by itir.", comment(&loops.signature.name)));
    code.line(format!("// Build it with nvcc, -arch and {}.\n", flags().join(" ")));
    code.line(header::ABI);
    code.line(include_str!("runtime/cuda/head.hpp"));
    if has_tables || repeats {
        code.line("#include <vector>\n");
    }
    code.line("namespace {\n");
    printer.constants(&mut code);
    code.line(include_str!("runtime/scalar.hpp"));
    code.line(include_str!("runtime/array.hpp"));
    code.line(include_str!("runtime/checks.hpp"));
    code.line(include_str!("runtime/slots.hpp"));
    code.line(include_str!("runtime/cuda/thread.hpp"));
    code.line(include_str!("runtime/cuda/device.hpp"));
    if has_tables {
        code.line(include_str!("runtime/cuda/tables.hpp"));
    }
    printer.expressions.definitions(&mut code, loops.strict_fp);
    printer.declarations(&mut code);
    code.append(kernels);
    code.line("// The host's part of a call.");
    code.open(format!("struct Host : {}", if has_tables { "Tables" } else { "Device" }));
    if repeats {
        include_str!("runtime/cuda/repeat.hpp").lines().for_each(|line| code.line(line));
    }
    code.append(launches);
    code.append(walks);
    code.close_with("};\n");
    code.line("}  // namespace\n");

    header::describe(loops, &mut code);
    code.open(format!("extern \"C\" {}", header::prototype(loops)));
    let can_fault =
        repeats || loops.kernels().flat_map(|k| &k.nests).any(|nest| !nest.faults.is_empty());
    code.line(format!("constexpr bool disjoint = {}, can_fault = {can_fault};", loops.disjoint));
    include_str!("runtime/cuda/entry.hpp").lines().for_each(|line| code.line(line));
    printer.report(&mut code);
    code.finish()
}

pub(crate) fn flags() -> Vec<&'static str> {
    vec!["-std=c++17", "--fmad=false", "-Xcompiler=-ffp-contract=off"]
}

/// The threads of a block along x and y.
fn threads(kernel: &Kernel) -> [i64; 2] {
    let mut lengths = kernel.blocks.iter().rev().map(|&(_, length)| length);
    [(); 2].map(|()| lengths.next().unwrap_or(1))
}

/// Prints a kernel with the type of its parameter, and returns what that holds.
fn device_function(
    printer: &mut Printer<'_>,
    code: &mut Code,
    number: usize,
    kernel: &Kernel,
) -> Operands {
    let loops = printer.loops;
    let mut operands = Operands::of(kernel);
    let mut nests = Code::default();
    for nest in &kernel.nests {
        nests.append(thread::nest(printer, &mut operands, kernel, nest));
    }

    code.open(format!("struct Operands{number}"));
    code.line("Fault* fault;");
    for &array in &operands.arrays {
        code.line(format!("Array {};", names::array(loops, array)));
    }
    for &node in &operands.scalars {
        let dtype = names::scalar_type(loops.graph.dtype(node));
        code.line(format!("{dtype} {};", printer.scalars.name(node)));
    }
    code.close_with("};\n");

    let [x, y] = threads(kernel);
    code.open(format!(
        "__global__ __launch_bounds__({}) void device_kernel_{number}(const Corner corner, const Operands{number} call)",
        x * y
    ));
    for (&(range, length), axis) in kernel.blocks.iter().rev().zip(['x', 'y']) {
        let index = names::loop_name(loops, range.dim, 'i');
        code.line(format!("const Index {index} = point_{axis}(corner, {length});"));
    }
    if let Some(length) = kernel.strip {
        code.line(format!("const Range strip = own_strip(corner, {length});"));
    }
    code.append(nests);
    code.close_with("}\n");
    operands
}

/// Prints the host's function that launches a kernel.
fn launch(
    printer: &mut Printer<'_>,
    code: &mut Code,
    number: usize,
    kernel: &Kernel,
    operands: &Operands,
) {
    let (loops, scalars) = (printer.loops, &mut printer.scalars);
    code.open(format!("void kernel_{number}(const Call& call)"));
    if !loops.graph.is(kernel.live, true) {
        code.line(format!("if (!{}) return;", scalars.operand(kernel.live).text));
    }
    code.line("Range levels{0, 0};");
    for nest in &kernel.nests {
        if let Some(range) = thread::stripped(loops, kernel, nest) {
            let (live, range) = (scalars.operand(nest.live).text, scalars.range(range));
            code.line(format!("if ({live}) levels = join(levels, {range});"));
        }
    }
    let arrays =
        operands.arrays.iter().map(|&a| format!("call.arrays[{}]", names::array(loops, a)));
    let values = operands.scalars.iter().map(|&node| scalars.operand(node).text);
    let members = list(["call.fault".to_owned()].into_iter().chain(arrays).chain(values));
    code.line(format!("Operands{number} operands{{{members}}};"));
    let mut blocks = kernel.blocks.iter().rev();
    let [x, y] = threads(kernel).map(|length| {
        let range = blocks.next().map_or("{0, 1}".into(), |&(range, _)| scalars.range(range));
        format!("{{{range}, {length}}}")
    });
    let strip = kernel.strip.unwrap_or(1);
    code.line(format!("launch(device_kernel_{number}, operands, {{levels, {strip}}}, {x}, {y});"));
    code.close_with("}\n");
}
