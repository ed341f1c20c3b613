//! The C declaration of a program, with its arguments described.

use itir::arguments::ParameterKind;
use itir_lir::{Memory, Program, Target};
use itir_runtime::text as runtime;

use crate::names;
use crate::text::{Code, comment, list};

pub(crate) fn header(program: &Program) -> String {
    let mut code = Code::default();
    let guard = format!("{}_DECLARED", names::entry(&program.signature, program.target));
    code.line(format!("#ifndef {guard}\n#define {guard}\n\n{}", runtime::ABI));
    code.line("#ifdef __cplusplus\nextern \"C\" {\n#endif\n");
    describe(program, &mut code);
    code.line(format!("{};", prototype(program)));
    code.line("\n#ifdef __cplusplus\n}\n#endif\n\n#endif");
    code.finish()
}

pub(crate) fn prototype(program: &Program) -> String {
    let stream = if program.target == Target::Cuda { ", void* stream" } else { "" };
    format!(
        "int32_t {}(const itir_argument* arguments, char* message, size_t capacity{stream})",
        names::entry(&program.signature, program.target)
    )
}

/// The comment on the entry point.
pub(crate) fn describe(program: &Program, code: &mut Code) {
    code.line(format!("/* Runs `{}` on these arguments:\n", comment(&program.signature.name)));
    for (index, parameter) in program.signature.parameters.iter().enumerate() {
        let array = program.arrays.iter().find(|array| array.memory.argument() == Some(index));
        let mut facts = vec![match (&parameter.kind, array) {
            (ParameterKind::Table(table), Some(array)) => {
                format!("a table of {} over [{}, {}]", array.element, table.source, table.length)
            }
            (kind, _) => kind.to_string(),
        }];
        facts.extend(array.and_then(|array| {
            Some(format!("contiguous along {}", array.axes.get(array.unit_axis?)?))
        }));
        facts.extend(
            array
                .filter(|array| matches!(array.memory, Memory::Output(_)))
                .map(|_| "written".into()),
        );
        code.line(format!(
            "   {index:>3}  {}: {}",
            comment(&parameter.name),
            comment(&list(facts))
        ));
    }
    if program.target == Target::Cuda {
        code.line("\n   Arrays lie on the current GPU, and scalars on the host. The work goes into `stream`, a");
        code.line("   cudaStream_t, and may still be under way when this returns.");
    }
    code.line("\n   Returns 0, or the number of an error code, such as 403 for E0403. Then `message` says what");
    code.line("   is wrong, in at most `capacity` bytes with its terminator. It may be null. */");
}
