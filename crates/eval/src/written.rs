//! Which arguments a program may write, read off its targets.

use std::collections::BTreeSet;

use itir::limits::deep;
use itir::{Binding, Builtin, Expr, ExprId, Program, Statement, StatementKind, SymbolId};
use itir_infer::{Nesting, Typed};
use rustc_hash::FxHashMap;

/// The indices of the arguments that some statement of `program` has as a target, ascending.
pub fn written(typed: &Typed, program: &Program) -> Vec<usize> {
    let mut first = 0;
    let place = |&parameter: &SymbolId| {
        let (start, nesting) = (first, typed.nesting(parameter));
        first += leaves(&nesting);
        (parameter, (start, nesting))
    };
    let parameters = program.parameters.iter().map(place).collect();
    let targets = Targets { typed, parameters };

    let mut written = BTreeSet::new();
    let mut pending: Vec<&Statement> = program.body.iter().collect();
    while let Some(statement) = pending.pop() {
        match &statement.kind {
            StatementKind::SetAt { target, .. } => targets.collect(*target, &[], &mut written),
            StatementKind::If { then, otherwise, .. } => {
                pending.extend(then.iter().chain(otherwise))
            }
            StatementKind::For { body, .. } | StatementKind::While { body, .. } => {
                pending.extend(body)
            }
            _ => {}
        }
    }
    written.into_iter().collect()
}

struct Targets<'a> {
    typed: &'a Typed,
    /// Each parameter's first argument, and how it splits into arguments.
    parameters: FxHashMap<SymbolId, (usize, Nesting)>,
}

impl Targets<'_> {
    /// Adds the arguments in the member of `target` that `path` leads to.
    fn collect(&self, target: ExprId, path: &[usize], written: &mut BTreeSet<usize>) {
        let (module, resolution) = (self.typed.module(), self.typed.resolution());
        if let Some(Binding::Symbol(symbol)) = resolution.binding(target)
            && let Some((first, nesting)) = self.parameters.get(&symbol)
        {
            let (mut first, mut nesting) = (*first, nesting);
            for &index in path {
                let Nesting::Tuple(members) = nesting else { break };
                first += members[..index].iter().map(leaves).sum::<usize>();
                nesting = &members[index];
            }
            written.extend(first..first + leaves(nesting));
        }
        let Expr::Call(function, operands) = &module[target] else { return };
        deep(|| match (resolution.binding(*function), &operands[..], path) {
            (Some(Binding::Builtin(Builtin::TupleGet)), &[index, tuple], _)
                if let Expr::Literal(index) = &module[index]
                    && let Ok(index) = index.text().parse() =>
            {
                self.collect(tuple, &[&[index], path].concat(), written);
            }
            (Some(Binding::Builtin(Builtin::MakeTuple)), _, [index, rest @ ..]) => {
                self.collect(operands[*index], rest, written);
            }
            _ => operands.iter().for_each(|&operand| self.collect(operand, &[], written)),
        });
    }
}

fn leaves(nesting: &Nesting) -> usize {
    match nesting {
        Nesting::Leaf => 1,
        Nesting::Tuple(members) => deep(|| members.iter().map(leaves).sum()),
    }
}
