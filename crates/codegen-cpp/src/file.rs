//! The parts of a file that are the same for a CPU and a GPU: the tables that drive the runtime, and
//! the host's two walks through the program.

use itir_lir::{ArrayId, Effect, Expr, Program, ScalarId, Stmt, statements};
use itir_runtime::text as runtime;

use crate::function::Printer;
use crate::header;
use crate::names::{self, scalar_type};
use crate::text::{Code, comment, list, string};

/// The file's first lines, up to the runtime.
pub(crate) fn title(program: &Program, compilers: &str, flags: &[&str]) -> Code {
    let mut code = Code::default();
    code.line(format!("// `{}`, compiled by itir.", comment(&program.signature.name)));
    code.line(format!("// Build it with {compilers} and {}.\n", flags.join(" ")));
    code.line(runtime::ABI);
    code
}

/// The effects in all functions of a program, with their operands.
pub(crate) fn effects(program: &Program) -> impl Iterator<Item = (&Effect, &[Expr])> {
    program.functions().flat_map(|function| statements(&function.body)).filter_map(
        |stmt| match stmt {
            Stmt::Do(effect, operands) => Some((effect, &operands[..])),
            _ => None,
        },
    )
}

/// What the runtime is specialised to.
pub(crate) fn constants(code: &mut Code, program: &Program) {
    let rank = program.arrays.iter().map(|array| array.axes.len()).fold(2, usize::max);
    let faults = effects(program).filter(|(effect, _)| **effect == Effect::NoteFault);
    let words = faults.map(|(_, operands)| operands.len());
    let words =
        words.chain(program.faults.iter().map(|site| site.pieces.len())).fold(1, usize::max);
    let machine = &program.machine;
    code.line(format!(
        "constexpr bool strict = {}, disjoint = {};",
        program.strict_fp, program.disjoint
    ));
    code.line(format!("constexpr int max_rank = {rank}, fault_words = {words};"));
    code.line(format!("constexpr uint64_t streaming_bytes = {};\n", machine.streaming_bytes));
}

/// Describes the arrays and the faults, and defines the type of a call.
pub(crate) fn tables(code: &mut Code, program: &Program) {
    code.line("\n// The program.\n");
    let ids = (0..program.arrays.len()).map(ArrayId::at);
    code.line(format!(
        "enum {{ {} }};\n",
        list(ids.map(|id| names::array(program, id)).chain(["array_count".into()]))
    ));
    code.open("const Description descriptions[array_count + 1] =");
    for array in &program.arrays {
        let (memory, _, place, neighbours) = itir_runtime::describe(array.memory);
        let (name, bytes, rank) = (string(&array.name), array.element.bytes(), array.axes.len());
        let unit = array.unit_axis.map_or(-1, |axis| axis as isize);
        let axes = list(array.axes.iter().map(|axis| string(axis)));
        code.line(format!("{{{name}, Memory::{memory}, {place}, {bytes}, {rank}, {unit}, {neighbours}, {{{axes}}}}},"));
    }
    code.line("{}");
    code.close_with("};\n");

    code.open("const FaultSite fault_sites[] =");
    for (status, format) in program.faults.iter().map(itir_runtime::fault) {
        code.line(format!("{{{status}, {}}},", string(&format)));
    }
    code.line("{0, \"\"}");
    code.close_with("};\n");

    let [fields, buffers] = itir_runtime::slots(program);
    code.line(format!("constexpr int field_count = {fields}, buffer_count = {buffers};\n"));
    code.line("// What a call knows.");
    code.open("struct Call");
    code.line("Array arrays[array_count + 1];");
    code.line("Slot fields[field_count + 1], buffers[buffer_count + 1];");
    code.line("Fault* fault;");
    code.line("Interrupt* interrupt;");
    for (index, (_, dtype)) in program.scalars.iter().enumerate() {
        code.line(format!(
            "{} {};",
            scalar_type(*dtype),
            names::scalar(program, ScalarId::at(index))
        ));
    }
    code.close_with("};\n");
    code.open("inline Parts parts_of(Call& call)");
    code.line("return {{call.arrays, descriptions, array_count}, {call.fields, field_count}, {call.buffers, buffer_count}, fault_sites, sizeof call};");
    code.close_with("}\n");
    code.line(runtime::CALL);
}

/// The host's part of a call, on top of a `base` from the runtime. `launch` prints the body of the
/// function that runs each kernel.
pub(crate) fn walks(
    code: &mut Code,
    program: &Program,
    base: &str,
    launch: impl Fn(&mut Code, usize),
) {
    code.line("// The host's part of a call.");
    code.open(format!("struct Walk : {base}"));
    for number in 0..program.kernels.len() {
        code.open(format!("void launch_{number}(Call& call)"));
        launch(code, number);
        code.close_with("}\n");
    }
    let host = Printer::of(program);
    host.define(
        code,
        "ITIR_UNOPTIMISED void check(Call& call, [[maybe_unused]] const itir_argument* arguments)",
        &program.check,
    );
    code.line("");
    host.define(code, "ITIR_NEST void run(Call& call)", &program.run);
    code.close_with("};\n");
}

/// The public entry point, which gives the runtime a `host`.
pub(crate) fn entry(code: &mut Code, program: &Program, host: &str) {
    header::describe(program, code);
    code.open(format!("extern \"C\" {}", header::prototype(program)));
    code.line("Report report{message, capacity};");
    code.line(format!("return enter(arguments, report, {host});"));
    code.close();
}
