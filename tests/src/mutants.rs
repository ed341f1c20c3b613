//! What checks, compiles: a property of generated programs after careless edits.

use fastrand::Rng;
use itir::build::{self, Term, call};
use itir::rewrite::{Original, Rewriter, rewrite};
use itir::{Annotation, BinaryOp, Builtin, Expr, ExprId, Grid, Module, Report, SymbolId};
use itir_infer::Typed;
use itir_lowering::{Layout, Options, passes};

use crate::Checked;

/// Edits `typed` in `count` ways, and holds the checker to the compiler on each result. Says for
/// each how far it got.
///
/// A program that the checker passes must become C++, unless it warns that an offset is not
/// declared. And one that compiles must check without its annotations, since arguments can mend that.
pub fn check_mutants(typed: &Typed, seed: u64, count: usize) -> Checked<Vec<&'static str>> {
    let mut random = Rng::with_seed(seed);
    let judge = |_| {
        let Some(module) = mutant(typed, &mut random) else { return Ok("is malformed") };
        let text = module.to_string();
        verdict(module).map_err(|fault| format!("checker: {fault}\n{text}"))
    };
    (0..count).map(judge).collect()
}

fn verdict(module: Module) -> Checked<&'static str> {
    let Ok(typed) = itir_infer::infer(module) else { return Ok("has a type error") };
    let found = passes::check(&typed);
    if found.iter().any(itir::Diagnostic::is_error) {
        return Ok("has types, and the checker refuses it");
    }
    match compile(&typed) {
        Err(_) if found.iter().any(|warning| warning.code == "W0204") => {
            return Ok("lacks an offset, and the checker warns");
        }
        Err(report) => return Err(format!("this checks, and does not compile: {report}")),
        Ok(()) => {}
    }
    let bare =
        rewrite(typed.module(), &mut Undeclared(&typed)).map_err(|error| error.to_string())?;
    // Some builtins need to know that an operand is a tuple, and only an annotation may tell.
    let Ok(bare) = itir_infer::infer(bare) else { return Ok("compiles") };
    match passes::check(&bare).into_iter().find(itir::Diagnostic::is_error) {
        Some(error) => Err(format!("this compiles, and without annotations it has {error}")),
        None => Ok("compiles, and checks without annotations"),
    }
}

fn compile(typed: &Typed) -> Result<(), Report> {
    let typed = passes::specialise(typed)?;
    let program = itir_lowering::inline(&typed, typed.entry(None)?)?;
    let layout = Layout::preferred(&program);
    itir_codegen_cpp::source(&itir_lowering::lower(&program, &Options::default(), &layout)?);
    Ok(())
}

/// Drops the annotations of the programs' parameters.
struct Undeclared<'a>(&'a Typed);

impl Rewriter for Undeclared<'_> {
    fn annotation(&mut self, module: &Module, symbol: SymbolId) -> Option<Annotation> {
        let is_parameter = self.0.module().programs.iter().any(|p| p.parameters.contains(&symbol));
        module[symbol].annotation.clone().filter(|_| !is_parameter)
    }
}

/// The module after one careless edit, unless that leaves it malformed.
pub fn mutant(typed: &Typed, random: &mut Rng) -> Option<Module> {
    let module = typed.module();
    if random.u8(..8) == 0 {
        return Some(without_an_offset(module, random));
    }
    let is_operand = |id: &ExprId| {
        typed
            .resolution()
            .binding(*id)
            .is_none_or(|binding| matches!(binding, itir::Binding::Symbol(_)))
    };
    let operands: Vec<ExprId> = module.expr_ids().filter(is_operand).collect();
    let site = *random.choice(&operands)?;
    let ty = typed.type_of(site);
    let alike = operands.iter().copied().filter(|&id| id != site && typed.type_of(id) == ty);
    let other = random.choice(Vec::from_iter(alike)).or_else(|| random.choice(operands))?;
    rewrite(module, &mut Edit { site, other, kind: random.u8(..10) }).ok()
}

fn without_an_offset(module: &Module, random: &mut Rng) -> Module {
    let dropped = random.choice(Vec::from_iter(module.grid.offsets().map(|(tag, _)| tag)));
    let mut grid = Grid::default();
    for (name, kind) in module.grid.dimensions() {
        grid.declare_dimension(name, kind);
    }
    for (tag, meaning) in module.grid.offsets().filter(|(tag, _)| Some(*tag) != dropped) {
        grid.declare_offset(tag, meaning.clone());
    }
    let mut module = module.clone();
    module.grid = grid;
    module
}

/// Changes one expression, mostly in a way that keeps its type.
struct Edit {
    site: ExprId,
    other: ExprId,
    kind: u8,
}

impl Rewriter for Edit {
    fn expr(&mut self, from: &Original, id: ExprId) -> Term {
        if id != self.site {
            return from.rebuild(self, id);
        }
        let (own, other) = (from.copy(id), from.copy(self.other));
        let first = build::lambda(["a", "b"], |[a, _]| a);
        match (self.kind, &from.module()[id]) {
            (0..3, Expr::Literal(_) | Expr::OffsetIndex(_)) => {
                [build::infinity(), build::negative_infinity(), 77.into()][self.kind as usize]
                    .clone()
            }
            (3, _) => {
                let same = build::lambda(["state"], |[state]| state);
                call(Builtin::While, [3.into(), build::lambda(["_"], |_| false.into()), same, own])
            }
            (4, _) => build::fold(first, &own, [call(Builtin::MakeConstList, [&own])]),
            (5, _) => call(BinaryOp::Or, [own, other]),
            (6, _) => build::if_(own.equals(&other), own, other),
            (7, _) => call(Builtin::ListGet, [0.into(), call(Builtin::MakeList, [own, other])]),
            _ => other,
        }
    }
}
