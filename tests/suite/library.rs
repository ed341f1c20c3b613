//! The passes, called one by one.

use itir_generate::Generated;
use itir_lowering::{Inlined, Layout, Options, Temporaries, extents, extract_temporaries, lower};
use itir_tests::{File, Variant};

const SMOOTH: &str = "
    square = λ(f) → (⇑(λ(it) → ·it × ·it))(f);
    slope = λ(f) → (⇑(λ(it) → ·⟪Kₒ, 1ₒ⟫(it) - ·it))(f);
    main(p: Field[[K], int32], out: Field[[K], int32]) {
      out @ c⟨ K: [0, 2[ ⟩ ← let s = slope(square(p)) in (⇑(λ(s) → ·s + ·⟪Kₒ, -2ₒ⟫(s)))(s);
    }";
const SMOOTH_CALL: &str = "
    #: run main
    #: p[-2:3] = 1 2 3 4 5
    #: out[0:2]
    #: -> out = 10 14";

fn inline(text: &str) -> Inlined {
    let typed = itir::text::parse("library.itir", text).and_then(itir_infer::infer).unwrap();
    itir_lowering::inline(&typed, typed.entry(None).unwrap()).unwrap()
}

fn extracted(text: &str, policy: &Temporaries) -> String {
    itir::text::print(&extract_temporaries(&inline(text), policy).unwrap().to_module().unwrap())
}

fn cpp(text: &str) -> String {
    let program = inline(text);
    let schedule = lower(&program, &Options::default(), &Layout::preferred(&program));
    itir_codegen_cpp::source(&schedule.unwrap())
}

#[test]
fn extraction_stores_what_the_caller_names_where_it_is_read() {
    let named = |name: &str| Temporaries::Named(vec![name.into()]);
    for (policy, ranges) in [
        (Temporaries::None, &[][..]),
        (named("square"), &["[-2, 3["]),
        (named("s"), &["[-2, 2["]),
        (Temporaries::All, &["[-2, 2[", "[-2, 3["]),
    ] {
        let text = extracted(SMOOTH, &policy);
        let declared: Vec<_> = text.lines().filter(|line| line.contains("temporary(")).collect();
        assert_eq!(declared.len(), ranges.len(), "{text}");
        assert!(declared.iter().zip(ranges).all(|(line, range)| line.contains(range)), "{text}");
        let file = File::read("extracted.itir", &(text + SMOOTH_CALL)).unwrap();
        file.cases()[0].check_expectations().unwrap();
    }
    assert_eq!(extract_temporaries(&inline(SMOOTH), &named("cube")).unwrap_err().code, "E0311");
}

#[test]
fn extents_give_the_indices_and_the_halo_of_each_input() {
    let extents = extents(&inline(SMOOTH));
    let [input] = extents.inputs() else { panic!("{extents:?}") };
    assert_eq!((&*input.argument, &*input.dimension, &input.indices), ("p", "K", &Some(-2..3)));
    assert_eq!((input.halo.low, input.halo.high), (-2, 1));
}

/// A temporary over all the edges in this table would take two terabytes.
#[test]
fn with_run_time_bounds_a_temporary_covers_only_what_their_rows_reach() {
    let text = "
        connectivity V2E: Vertex -> Edge [2];
        main(e: Field[[Edge], int64], v: Field[[Vertex, K], int64], start: int32, stop: int32) {
          v @ u⟨ Vertex: [start, stop[, K: [0, 128[ ⟩
            ← let t = (⇑(λ(e, k) → ·e + int64(·k)))(e, index(K))
              in (⇑(λ(t) → reduce(plus, 0)(neighbors(V2Eₒ, t))))(t);
        }
        #: run main
        #: e[5:7] = 1 2
        #: v[1:2, 0:128]
        #: start = 1
        #: stop = 2
        #: V2E[0:3, 0:2] = 0 2000000000 | 5 6 | 2000000000 0
        #: -> v =";
    assert!(extracted(text, &Temporaries::All).contains("temporary("));
    let sums: String = (0..128).map(|level| format!(" {}", 3 + 2 * level)).collect();
    let file = File::read("rows.itir", &format!("{text}{sums}")).unwrap();
    file.cases()[0].check_expectations().unwrap();
    file.cases()[0].check_compiled(&Variant::named("strict, all")).unwrap();
}

#[test]
fn a_name_used_twice_is_computed_once() {
    let text = |value| {
        format!(
            "main(p: Field[[K], float64]) {{
              p @ c⟨ K: [0, 3[ ⟩ ← (⇑(λ(it) → let e = exp(·it) in {value}))(p);
            }}"
        )
    };
    assert_eq!(extracted(&text("e × e"), &Temporaries::None).matches("exp(").count(), 1);
    let calls = |value| cpp(&text(value)).matches("exp").count();
    assert_eq!(calls("e × e"), calls("e"));
    assert!(calls("e") < calls("e × exp(e)"));
}

#[test]
fn only_a_program_that_searches_gives_up_the_widest_vectors() {
    let is_narrow = |value: &str| {
        let text = format!(
            "main(p: Field[[I, K], int32], out: Field[[I, K], int32]) {{
              out @ c⟨ I: [0, 16[, K: [0, 16[ ⟩ ← (⇑(λ(p) → {value}))(p);
            }}"
        );
        cpp(&text).contains("#define ITIR_MOST_BITS 256")
    };
    assert!(is_narrow("while_(5, λ(k) → ·⟪Kₒ, k⟫(p) < 3, λ(k) → k + 1, ·p)"));
    assert!(!is_narrow("while_(5, λ(k) → k < 3, λ(k) → k + 1, ·p)"));
    assert!(!is_narrow("·⟪Kₒ, ·p⟫(p)"));
}

#[test]
fn compiling_twice_gives_the_same_bytes() {
    for seed in 0..8 {
        let text = Generated::from_seed(seed).text;
        assert_eq!(cpp(&text), cpp(&text));
    }
}
