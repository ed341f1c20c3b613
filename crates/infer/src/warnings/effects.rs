//! Programs that do not write what they seem meant to.

use itir::{Builtin, Diagnostic, ExprId, Program, StatementKind, SymbolId};
use rustc_hash::FxHashSet;

use crate::Typed;
use crate::ty::Type;

/// The words that mark a parameter as an output, as in `flux_out`. ITIR has no other way to say so.
const OUTPUT_WORDS: [&str; 3] = ["out", "output", "result"];

/// Warns of a program without effect, or else of each output or temporary that it never assigns.
pub(super) fn lacking(typed: &Typed, program: &Program) -> Vec<Diagnostic> {
    let (module, Accesses { read, written }) = (typed.module(), Accesses::of(typed, program));
    if !program.parameters.iter().any(|symbol| written.contains(symbol)) {
        let warning = Diagnostic::new("W0202", format!("`{}` has no effect", program.name))
            .with_label(program.span, "it changes none of its parameters")
            .with_help("write the result to one, as in `out @ domain ← value;`");
        return vec![warning];
    }

    let never_assigned = |symbol: SymbolId, what: &str, remark: &str| {
        let message = format!("the {what} `{}` is never assigned", module[symbol].name);
        Diagnostic::new("W0201", message).with_label(module[symbol].span, remark)
    };
    let temporaries = program.temporaries.iter().map(|temporary| temporary.symbol);
    let zeros = temporaries.clone().filter(|it| read.contains(it) && !written.contains(it));
    let mut found: Vec<_> =
        zeros.map(|symbol| never_assigned(symbol, "temporary", "it is read as zeros")).collect();

    // A result that goes nowhere was probably meant for the field that nothing uses.
    let lost = temporaries.clone().find(|it| written.contains(it) && !read.contains(it));
    for &symbol in &program.parameters {
        let name = module[symbol].name.to_lowercase();
        let is_output = name.split('_').any(|word| OUTPUT_WORDS.contains(&word));
        let is_idle = !read.contains(&symbol) && !written.contains(&symbol);
        let is_like = |other| typed.type_of(symbol) == typed.type_of(other);
        let meant = lost.filter(|&temporary| is_idle && is_like(temporary));
        if (is_idle && is_output || meant.is_some())
            && matches!(typed.type_of(symbol), Some(Type::Field { .. }))
        {
            let warning = never_assigned(symbol, "output", "no statement reads or writes it");
            let place = meant.and_then(|temporary| module[temporary].span);
            found.push(warning.with_label(place, "this is written, and never read"));
        }
    }
    found
}

#[derive(Default)]
struct Accesses {
    read: FxHashSet<SymbolId>,
    written: FxHashSet<SymbolId>,
}

impl Accesses {
    fn of(typed: &Typed, program: &Program) -> Self {
        let (module, names) = (typed.module(), typed.resolution());
        let (mut accesses, mut sources) = (Accesses::default(), Vec::<ExprId>::new());
        for statement in program.statements() {
            match statement.kind {
                // `a @ domain ← a;` changes nothing.
                StatementKind::SetAt { target, value, .. }
                    if names.symbol(target).is_some_and(|it| names.symbol(value) == Some(it)) =>
                {
                    sources.push(value);
                }
                StatementKind::SetAt { target, value, .. } => {
                    let targets = module.subexpressions([target]);
                    accesses.written.extend(targets.filter_map(|id| names.symbol(id)));
                    sources.push(value);
                }
                _ => sources.extend(statement.operands()),
            }
        }
        while let Some(id) = sources.pop() {
            accesses.read.extend(names.symbol(id));
            if !matches!(names.builtin_call(module, id), Some((Builtin::GetDomainRange, _))) {
                sources.extend(module[id].operands());
            }
        }
        accesses
    }
}
