use itir::build::*;
use itir::{Builtin, Scalar, limits};

fn alone(term: Term) -> Result<itir::Module, itir::Diagnostic> {
    ModuleBuilder::default().finish_with(term)
}

#[track_caller]
fn check(term: Term, expected: &str) {
    assert_eq!(itir::text::print(&alone(term).unwrap()).trim_end(), expected);
}

#[test]
fn operators() {
    let x = name("x");
    check(2.0 * (&x + 1) % -&x - Scalar::from(0.5_f32), "mod(2.0 × (x + 1), -x) - float32(0.5)");
    check(
        if_(!x.lt(0) & x.not_equals(f64::NAN), x.get(1), true),
        "if ¬(x < 0) ∧ x != nan then x[1] else True",
    );
}

#[test]
fn shadowing_is_kept_where_it_hides_nothing() {
    check(let_("x", 1, |x| let_("x", x + 1, |x| x)), "let x = 1 in let x = x + 1 in x");
}

#[test]
fn a_variable_never_captures() {
    check(function(["x", "x"], 1), "λ(x, x_1) → 1");
    check(
        lambda(["x"], |[outer]| lambda(["x"], |[inner]| outer - inner)),
        "λ(x) → λ(x_1) → x - x_1",
    );
    check(lambda(["x"], |[x]| x + name("x") + name("x_1")), "λ(x_2) → x_2 + x + x_1");
    check(function(["plus"], name("plus") + 1), "λ(plus_1) → plus_1 + 1");
}

#[test]
fn names_find_the_innermost_named_variable() {
    check(bind([("sin", 1)], name("sin")), "let sin = 1 in sin");
    let (outer, inner) = (Var::new("x"), Var::new("x"));
    check(function([&outer], function([inner], name("x") - &outer)), "λ(x) → λ(x_1) → x_1 - x");
}

#[test]
fn a_shared_lambda_gets_symbols_of_its_own() {
    let identity = lambda(["x"], |[x]| x);
    let module = alone(tuple([&identity, &identity])).unwrap();
    assert_eq!(module.symbol_ids().len(), 2);
    assert!(itir::resolve(&module).is_ok());
}

#[test]
fn a_program() {
    let mut program = ProgramBuilder::new("p").along("Z");
    let out = program.parameter("out");
    let levels = domain([range("K", 0, infinity())]);
    let t = program.temporary("t", &levels, itir::Annotation::Inferred);
    let step = Var::new("step");
    program.push(for_(
        &step,
        0,
        3,
        false,
        [if_else(Term::from(&step).gt(0), [set_at(out, levels, t)], [])],
    ));
    let mut module = ModuleBuilder::default();
    module.program(program);
    let expected = "\
p(out) along Z {
  t = temporary(domain=c⟨ Kᵥ: [0, ∞[ ⟩, dtype=_);
  for backward (step in 0, 3) {
    if (step > 0) {
      out @ c⟨ Kᵥ: [0, ∞[ ⟩ ← t;
    }
  }
}
";
    assert_eq!(itir::text::print(&module.finish().unwrap()), expected);
}

#[test]
fn a_variable_outside_its_scope_is_an_error() {
    assert_eq!(alone(deref(&Var::new("x"))).unwrap_err().code, "E0112");
}

#[test]
fn sharing_is_refused_before_it_is_expanded() {
    let doubled = (0..100).fold(name("x"), |x, _| &x + &x);
    assert_eq!(alone(doubled).unwrap_err().code, "E0110");
}

#[test]
fn depth_is_limited_and_dropped_without_overflow() {
    let nest = |depth| (0..depth).fold(name("x"), |x, _| call(Builtin::Deref, [x]));
    assert!(itir::resolve(&alone(nest(limits::DEPTH)).unwrap()).is_ok());
    assert_eq!(alone(nest(limits::DEPTH + 1)).unwrap_err().code, "E0110");
    let blocks = (0..limits::DEPTH).fold(set_at(0, 0, 0), |inner, _| if_else(true, [inner], []));
    drop(blocks);
}
