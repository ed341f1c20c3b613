//! The C declaration of a program, with its arguments described.

use itir::arguments::ParameterKind;
use itir_lowering::Target;
use itir_lowering::loops::{Loops, Memory};

use crate::names;
use crate::text::{Code, comment, list};

pub(crate) const ABI: &str = include_str!("runtime/abi.h");

pub(crate) fn header(loops: &Loops) -> String {
    let mut code = Code::default();
    let guard = format!("{}_DECLARED", names::entry(&loops.signature, loops.target));
    code.line(format!("#ifndef {guard}\n#define {guard}\n\n{ABI}"));
    code.line("#ifdef __cplusplus\nextern \"C\" {\n#endif\n");
    describe(loops, &mut code);
    code.line(format!("{};", prototype(loops)));
    code.line("\n#ifdef __cplusplus\n}\n#endif\n\n#endif");
    code.finish()
}

pub(crate) fn prototype(loops: &Loops) -> String {
    let stream = if loops.target == Target::Cuda { ", void* stream" } else { "" };
    format!(
        "int32_t {}(const itir_argument* arguments, char* message, size_t capacity{stream})",
        names::entry(&loops.signature, loops.target)
    )
}

/// The comment on the entry point.
pub(crate) fn describe(loops: &Loops, code: &mut Code) {
    code.line(format!("/* Runs `{}` on these arguments:\n", comment(&loops.signature.name)));
    for (index, parameter) in loops.signature.parameters.iter().enumerate() {
        let is_it = |memory: &Memory| matches!(*memory, Memory::Argument { index: known, .. } if known == index);
        let array = loops.arrays.iter().find(|array| is_it(&array.memory));
        let mut facts = vec![match (&parameter.kind, array) {
            (ParameterKind::Table(table), Some(array)) => {
                format!("a table of {} over [{}, {}]", array.dtype, table.source, table.length)
            }
            (kind, _) => kind.to_string(),
        }];
        facts.extend(array.and_then(|array| {
            Some(format!("contiguous along {}", array.axes.get(array.unit_axis?)?.0))
        }));
        facts.extend(
            array
                .filter(|array| matches!(array.memory, Memory::Argument { written: true, .. }))
                .map(|_| "written".into()),
        );
        code.line(format!(
            "   {index:>3}  {}: {}",
            comment(&parameter.name),
            comment(&list(facts))
        ));
    }
    if loops.target == Target::Cuda {
        code.line("\n   Arrays lie on the current GPU, and scalars on the host. The work goes into `stream`, a");
        code.line("   cudaStream_t, and may still be under way when this returns.");
    }
    code.line("\n   Returns 0, or the number of an error code, such as 403 for E0403. Then `message` says what");
    code.line("   is wrong, in at most `capacity` bytes with its terminator. It may be null. */");
}
