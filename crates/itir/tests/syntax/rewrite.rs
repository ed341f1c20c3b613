use itir::build::{self, Stmt, Term};
use itir::rewrite::{Original, Rewriter, rewrite};
use itir::visit::Visitor;
use itir::{Builtin, ExprId, Module, Statement, StatementKind, SymbolId};

use crate::parsed;
use crate::shape::shape;

const PROGRAM: &str = "
    connectivity E2V: Edge -> Vertex [2];
    f = λ(x) → ·x;
    p(a, n: int32) {
      g = λ(y) → y;
      t = temporary(domain=c⟨⟩, dtype=bool);
      for (i in 0, n) { if (i < 2) { a @ c⟨⟩ ← (⇑f)(a); } else { t @ c⟨⟩ ← True; } }
      while any(t) limit 3 { t @ c⟨⟩ ← g(False); }
    }";

struct Unchanged;

impl Rewriter for Unchanged {}

#[test]
fn by_default_a_rewriter_keeps_every_node_and_place() {
    let module = parsed(PROGRAM);
    let copy = rewrite(&module, &mut Unchanged).unwrap();
    assert_eq!(shape(&copy), shape(&module));
    let places = |module: &Module| {
        let statements = module.programs[0].statements().map(|statement| statement.span);
        let mut places: Vec<_> =
            module.expr_ids().map(|id| module.span(id)).chain(statements).collect();
        places.sort();
        places
    };
    assert_eq!((places(&copy), copy.sources()), (places(&module), module.sources()));
}

#[test]
fn a_visitor_meets_each_node_once() {
    #[derive(Default)]
    struct Seen(Vec<ExprId>, Vec<SymbolId>);
    impl Visitor for Seen {
        fn expr(&mut self, module: &Module, id: ExprId) {
            self.0.push(id);
            itir::visit::walk_expr(self, module, id);
        }
        fn symbol(&mut self, _: &Module, id: SymbolId) {
            self.1.push(id);
        }
    }
    let (module, mut seen) = (parsed(PROGRAM), Seen::default());
    seen.module(&module);
    seen.0.sort();
    seen.1.sort();
    assert!(module.expr_ids().eq(seen.0) && module.symbol_ids().eq(seen.1));
}

#[test]
fn new_terms_capture_nothing_and_take_the_old_place() {
    struct Bind;
    impl Rewriter for Bind {
        fn expr(&mut self, from: &Original, id: ExprId) -> Term {
            match from.builtin_call(id) {
                Some((Builtin::MakeTuple, &[a, b])) => {
                    build::let_("x", from.copy(a), |x| x + from.copy(b))
                }
                _ => from.rebuild(self, id),
            }
        }
    }
    let module = parsed("λ(x, plus) → {1, x}");
    let result = rewrite(&module, &mut Bind).unwrap();
    assert_eq!(result.to_string(), "λ(x, plus_1) → let x_1 = 1 in x_1 + x\n");
    let body = |module: &Module| module.span(module[module.expression?].operands().next()?);
    assert_eq!(body(&result), body(&module));
}

#[test]
fn a_statement_can_become_several() {
    struct Unswitch;
    impl Rewriter for Unswitch {
        fn statement(&mut self, from: &Original, statement: &Statement) -> Vec<Stmt> {
            match statement.kind {
                StatementKind::If { .. } => {
                    statement.inner().flat_map(|inner| self.statement(from, inner)).collect()
                }
                _ => vec![from.rebuild_statement(self, statement)],
            }
        }
    }
    let result = rewrite(&parsed(PROGRAM), &mut Unswitch).unwrap();
    assert_eq!(result.programs[0].body[0].inner().count(), 2);
}

#[test]
fn the_deepest_module_can_be_rewritten() {
    let module = parsed(&format!("{}x", "¬".repeat(itir::limits::DEPTH)));
    assert_eq!(rewrite(&module, &mut Unchanged).unwrap().expr_ids().len(), module.expr_ids().len());
}
