//! The maths functions that a program calls: the C library's, and our own.

use indexmap::IndexSet;
use itir::UnaryOp;
use itir_lir::{Definition, Expr, Function, Intrinsic, Maths, Program, Stmt, Type, statements};
use itir_runtime::text as runtime;

use crate::function::Printer;
use crate::names::{self, cpp_type, scalar_type};
use crate::text::{Code, list};

/// The functions that round, in the order of the modes of x86's instruction.
const ROUNDINGS: [UnaryOp; 4] = [UnaryOp::Round, UnaryOp::Floor, UnaryOp::Ceil, UnaryOp::Trunc];
/// The last letters of ARM's instructions for those.
const LETTERS: [char; 4] = ['n', 'm', 'p', 'z'];

/// Defines all that a CPU's file needs.
pub(crate) fn define(code: &mut Code, program: &Program) {
    let own =
        IndexSet::<_>::from_iter(parts(program.functions()).filter_map(|(part, function)| {
            let Expr::Call(Intrinsic::Maths(maths), _) = part else { return None };
            Some((*maths, part.ty(&function.variables)))
        }));
    let definitions = Vec::from_iter(own.iter().map(|&(maths, ty)| maths.definition(ty)));
    let bodies = || definitions.iter().map(|definition| &definition.function);

    code.line(runtime::MATHS);
    for (maths, is_vector) in library_calls(program.functions().chain(bodies())) {
        let name = maths.name();
        code.line(match ROUNDINGS.iter().position(|&op| Maths::Unary(op) == maths) {
            _ if !is_vector => format!("ITIR_SCALAR_FUNCTION({name})"),
            Some(mode) => format!("ITIR_ROUNDING({name}, {mode}, {})", LETTERS[mode]),
            None => format!("ITIR_VECTOR_FUNCTION({name})"),
        });
    }
    let tables = parts(bodies()).filter_map(|(part, _)| match *part {
        Expr::Call(Intrinsic::LookUp(table, dtype), _) => Some((table, dtype)),
        _ => None,
    });
    for (table, dtype) in IndexSet::<_>::from_iter(tables) {
        let (kind, name) = (scalar_type(dtype), names::table(table, dtype));
        code.open(format!("alignas(64) constexpr {kind} {name}[] ="));
        for row in table.entries(dtype).chunks(4) {
            code.line(list(row.iter().map(|&entry| crate::operation::literal(entry))) + ",");
        }
        code.close_with("};\n");
    }
    for (&(maths, ty), definition) in own.iter().zip(&definitions) {
        own_function(code, program, maths, ty, definition);
    }
}

/// Defines all that a GPU's file needs.
pub(crate) fn define_scalar(code: &mut Code, program: &Program) {
    for (maths, _) in library_calls(program.functions()) {
        code.line(format!("ITIR_SCALAR_FUNCTION({})", maths.name()));
    }
}

fn own_function(code: &mut Code, program: &Program, maths: Maths, ty: Type, it: &Definition) {
    let (kind, name) = (cpp_type(ty), |variable| names::variable(&it.function, variable));
    let parameters = list(it.parameters.iter().map(|&own| format!("{kind} {}", name(own))));
    let generic = if ty.is_vector() { "template <int W> " } else { "" };
    code.open(format!("{generic}ITIR_OUTLINE {kind} own_{}({parameters})", maths.name()));
    Printer { function: &it.function, ..Printer::of(program) }.block(code, &it.function.body);
    code.line(format!("return {};", name(it.result)));
    code.close_with("}\n");
}

/// The C library's functions that some code calls, each for scalars and then perhaps for vectors.
fn library_calls<'a>(functions: impl Iterator<Item = &'a Function>) -> IndexSet<(Maths, bool)> {
    let calls = parts(functions).filter(|(part, it)| part.is_library_call(&it.variables));
    let forms = calls.flat_map(|(call, function)| {
        let maths = if let Expr::Unary(op, _) = call { Maths::Unary(*op) } else { Maths::Power };
        [(maths, false), (maths, call.ty(&function.variables).is_vector())]
    });
    forms.collect()
}

/// Each expression of some functions, with its function.
fn parts<'a>(
    functions: impl Iterator<Item = &'a Function>,
) -> impl Iterator<Item = (&'a Expr, &'a Function)> {
    functions.flat_map(|function| {
        let exprs = statements(&function.body).flat_map(Stmt::exprs);
        exprs.flat_map(Expr::parts).map(move |part| (part, function))
    })
}
