//! Routines from the public builder: their pure functions, and what they compute.

use itir::arguments::{Argument, Array};
use itir::{BinaryOp, Dtype, Name, Scalar};
use itir_routine::{
    Access, Axis, Bound, Element, Expr, Kind, Library, Parameter, Pure, Range, Region, Routine,
    Stmt, Type, fuse, purify,
};

/// Every array has these points along `I`, and the domain is the four from index 0.
const POINTS: std::ops::Range<i64> = -1..5;
const A: [f64; 6] = [1.0, -2.0, 3.0, 5.0, -8.0, 13.0];
const B: [f64; 6] = [2.0, 7.0, 1.0, 8.0, 4.0, 9.0];

fn routine<const N: usize>(name: &str, parameters: [&str; N], body: Vec<Stmt>) -> Routine {
    Routine::new(name, Kind::Stencil, parameters.map(Parameter::new), body)
}

fn call<const N: usize>(name: &str, arguments: [&Expr; N]) -> Expr {
    Expr::call(name, arguments.map(Expr::clone), [])
}

fn east() -> Expr {
    Expr::from(Axis::I) + 1
}

/// The last routine as a program.
fn pure<const N: usize>(routines: [Routine; N]) -> Pure {
    let (entry, mut library) = (routines[N - 1].name.clone(), Library::default());
    routines.into_iter().for_each(|routine| library.add(routine).unwrap());
    purify(&library, &entry, &[]).unwrap()
}

/// The name and the number of parameters of each pure function.
fn functions(pure: &Pure) -> Vec<(String, usize)> {
    let text = itir::text::print(&pure.module);
    let heads = text.lines().filter_map(|line| line.trim().split_once(" = λ("));
    let arity = |rest: &str| rest.split(')').next().unwrap().split(',').count();
    heads.map(|(name, rest)| (name.to_owned(), arity(rest))).collect()
}

/// What each argument holds in the domain afterwards. Those without values start as zeros.
fn run(pure: &Pure, values: &[[f64; 6]]) -> Vec<[f64; 4]> {
    let array = |index| {
        let values = values.get(index).copied().unwrap_or_default();
        Array::from_values(Dtype::Float64, &[POINTS, 0..1, 0..1], values).unwrap()
    };
    let arrays: Vec<Array> = (0..pure.arguments.len()).map(array).collect();
    let sizes = [4, 1, 1].map(|size| Argument::Scalar(Scalar::Int32(size)));
    let arguments: Vec<_> = arrays.iter().map(|a| Argument::Array(a.view())).chain(sizes).collect();
    let typed = itir_infer::infer(pure.module.clone()).unwrap();
    itir_eval::run(&typed, typed.entry(None).unwrap(), &arguments, &Default::default()).unwrap();
    let inside = |array: &Array| {
        [0, 1, 2, 3].map(|i| array.view().get(&[i, 0, 0]).unwrap().as_float().unwrap())
    };
    arrays.iter().map(inside).collect()
}

/// A formula at the points of the domain, given their indices into `A` and `B`.
fn each(formula: impl Fn(usize) -> f64) -> [f64; 4] {
    [1, 2, 3, 4].map(formula)
}

#[test]
fn each_assignment_is_a_function_of_only_what_it_reads() {
    let [a, b, t, u] = ["a", "b", "t", "u"].map(Expr::name);
    let body = vec![
        Stmt::assign(&t, &a * &a),
        Stmt::assign(&u, t.index([east()]) - &t),
        Stmt::assign(&t, &b + 1.0),
        Stmt::return_(Some(&t * &u)),
    ];
    let pure = pure([routine("f", ["a", "b", "unused"], body)]);
    let expected = [("t", 1), ("t_2", 1), ("u", 1), ("f", 2)];
    assert_eq!(functions(&pure).len(), expected.len());
    assert!(functions(&pure).iter().map(|f| f.1).eq(expected.map(|f| f.1)));
    let product = each(|i| (B[i] + 1.0) * (A[i + 1] * A[i + 1] - A[i] * A[i]));
    assert_eq!(run(&pure, &[A, B])[3], product);
}

#[test]
fn a_callee_assigns_its_callers_fields_and_its_locals_keep_their_values() {
    let [a, b, c, sum] = ["a", "b", "c", "sum"].map(Expr::name);
    let callee = vec![
        Stmt::assign(&sum, &a + &b),
        Stmt::assign(&a, &b),
        Stmt::assign(&b, &sum * 2.0),
        Stmt::return_(Some(&sum - 1.0)),
    ];
    let caller = vec![Stmt::assign(&c, call("g", [&a, &b]))];
    let pure = pure([routine("g", ["a", "b"], callee), routine("f", ["a", "b", "c"], caller)]);
    let expected = [each(|i| B[i]), each(|i| 2.0 * (A[i] + B[i])), each(|i| A[i] + B[i] - 1.0)];
    assert_eq!(run(&pure, &[A, B]), expected);
}

#[test]
fn branches_and_early_returns_select_and_offsets_are_arguments() {
    let [wind, q, step, flux] = ["wind", "q", "step", "flux"].map(Expr::name);
    let exceeds = |limit: f64| Expr::binary(BinaryOp::Greater, &wind, limit);
    let upwind = vec![
        Stmt::if_else(exceeds(4.0), [Stmt::return_(Some(0.5.into()))], []),
        Stmt::assign(&flux, &wind),
        Stmt::if_else(
            exceeds(0.0),
            [Stmt::update(&flux, BinaryOp::Multiplies, &q)],
            [Stmt::update(&flux, BinaryOp::Multiplies, q.index([&step]))],
        ),
        Stmt::return_(Some(flux)),
    ];
    let caller = vec![Stmt::return_(Some(call("upwind", [&wind, &q, &east()])))];
    let pure = pure([
        routine("upwind", ["wind", "q", "step"], upwind),
        routine("f", ["wind", "q"], caller),
    ]);
    assert_eq!(run(&pure, &[A, B])[2], [-2.0 * 1.0, 3.0 * 1.0, 0.5, -8.0 * 9.0]);
}

#[test]
fn vectors_are_split_by_component() {
    let [w, out] = ["w", "out"].map(Expr::name);
    let body = vec![
        Stmt::assign(out.member("x"), w.member("x") * w.member("y")),
        Stmt::assign(out.member("y"), w.member("y") + 1.0),
        Stmt::return_(Some(out)),
    ];
    let mut f = routine("f", ["w"], body);
    f.parameters[0].annotation = Some(Type::Vector(Element::Any, ["x", "y"].map(Name::new).into()));
    let pure = pure([f]);
    let names: Vec<&str> = pure.arguments.iter().map(|argument| argument.name.as_str()).collect();
    assert_eq!(names, ["w.x", "w.y", "result.x", "result.y"]);
    assert_eq!(functions(&pure), [("out_x".into(), 2), ("out_y".into(), 1)]);
    assert_eq!(run(&pure, &[A, B])[2..], [each(|i| A[i] * B[i]), each(|i| B[i] + 1.0)]);
}

/// Sums the neighbours inside, and doubles the value at the two ends.
fn fencil() -> Routine {
    let [old, new] = ["old", "new"].map(Expr::name);
    let along_i = |start, stop| Region::horizontal(Range::between(start, stop), Range::default());
    let inside = along_i(Bound::Start(1), Bound::End(-1));
    let ends = along_i(Bound::Start(0), Bound::Start(1)) | along_i(Bound::End(-1), Bound::End(0));
    let body = vec![
        Stmt::within(inside, [Stmt::assign(&new, old.index([east()]) + old.index([east() - 2]))]),
        Stmt::within(ends, [Stmt::assign(&new, &old * 2.0)]),
    ];
    let mut fencil = routine("step", ["old", "new"], body);
    (fencil.kind, fencil.parameters[1].access) = (Kind::Fencil, Access::Out);
    fencil
}

#[test]
fn a_fused_fencil_composes_at_the_boundary_and_needs_no_array_of_ids() {
    let [p, q, r, s] = run(&pure([fencil()]), &[A])[1];
    assert_eq!([p, q, r, s], [-4.0, 3.0, -5.0, -16.0]);
    let in_turn = run(&pure([fencil()]), &[[f64::NAN, p, q, r, s, f64::NAN]])[1];

    let (fusion, id) = (fuse(&fencil()).unwrap(), call("step_region", []));
    let once = call("step_fused", [&id, &Expr::name("old")]);
    let twice =
        routine("twice", ["old"], vec![Stmt::return_(Some(call("step_fused", [&id, &once])))]);
    let pure = pure([fusion.region, fusion.stencil, twice]);
    assert_eq!(run(&pure, &[A])[1], in_turn);
    assert_eq!((pure.arguments.len(), pure.arguments[0].halo), (2, [(0, 0); 3]));
    assert!(!itir::text::print(&pure.module).contains("int64"));
}

#[test]
fn a_fused_fencil_takes_its_regions_from_any_field() {
    let [old, marks] = ["old", "marks"].map(Expr::name);
    let fused = call("step_fused", [&marks.cast(Dtype::Int64), &old]);
    let caller = routine("f", ["old", "marks"], vec![Stmt::return_(Some(fused))]);
    let pure = pure([fuse(&fencil()).unwrap().stencil, caller]);
    assert_eq!(run(&pure, &[A, [0.0, 1.0, 2.0, 0.0, 3.0, 0.0]])[2], [4.0, 6.0, 0.0, -16.0]);
}

#[test]
fn a_counter_stays_in_32_bits() {
    let [f, n] = ["f", "n"].map(Expr::name);
    let ahead = f.index([Expr::from(Axis::K) + &n + 1]);
    let body = vec![
        Stmt::declare("n", Type::Scalar(Dtype::Int32.into()), Some(0.into())),
        Stmt::while_(Expr::binary(BinaryOp::Greater, ahead, &f), [Stmt::assign(&n, &n + 1)]),
        Stmt::return_(Some(n)),
    ];
    let text = itir::text::print(&pure([routine("rise", ["f"], body)]).module);
    assert!(text.contains("while_") && !text.contains("int64"), "{text}");
}
