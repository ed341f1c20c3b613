//! The loops, temporaries and traffic of schedules. File tests hold their values to the interpreter.

use itir::arguments::{Argument, Array};
use itir::{Dtype, Scalar};
use itir_lowering::{Explanation, Fate, Inlined, Layout, Options, Temporaries, inline, lower};

use crate::support::typed;

const CUBE: &str = "Field[[I, J, K], float64]";
const BOX: &str = "c⟨ Iₕ: [0, n[, Jₕ: [0, n[, Kᵥ: [0, n[ ⟩";
const VERTICES: &str = "u⟨ Vertexₕ: [0, n[, Kᵥ: [0, n[ ⟩";

fn program(source: &str) -> Inlined {
    let typed = typed(source);
    inline(&typed, typed.entry(None).unwrap()).unwrap()
}

fn cartesian(definitions: &str, body: &str) -> Inlined {
    program(&format!("{definitions} f(a: {CUBE}, b: {CUBE}, c: {CUBE}, n: int32) {{ {body} }}"))
}

/// A function of edges, summed around each vertex.
fn around_vertices(flux: &str) -> Inlined {
    program(&format!(
        "flux = λ(p, q) → {flux};
        f(p: Field[[Edge, K], float64], q: Field[[Edge, K], float64],
          out: Field[[Vertex, K], float64], n: int32) {{
          out @ {VERTICES} ← (⇑(λ(e) → fold(plus, 0.0, neighbors(V2Eₒ, e))))((⇑flux)(p, q));
        }}"
    ))
}

fn explain(program: &Inlined, policy: Temporaries, layout: &Layout) -> Explanation {
    lower(program, &Options::default().with_temporaries(policy), layout).unwrap().explain()
}

fn automatic(program: &Inlined) -> Explanation {
    explain(program, Temporaries::Auto, &Layout::preferred(program))
}

/// The loops and the bytes a point of each pass.
fn passes(explanation: &Explanation) -> Vec<(usize, usize)> {
    explanation.passes.iter().map(|pass| (pass.loops.len(), pass.bytes)).collect()
}

fn count(explanation: &Explanation, fate: Fate) -> usize {
    explanation.functions.iter().filter(|function| function.fate == fate).count()
}

#[test]
fn outputs_over_the_same_points_share_a_loop() {
    let body = format!("{{b, c}} @ {BOX} ← (⇑(λ(a) → {{·a + 1.0, ·a × ·a}}))(a);");
    assert_eq!(passes(&automatic(&cartesian("", &body))), [(1, 24)]);
}

#[test]
fn statements_over_the_same_points_share_a_pass() {
    let body = format!("b @ {BOX} ← (⇑(λ(a) → ·a + 1.0))(a); c @ {BOX} ← (⇑(λ(b) → ·b × ·b))(b);");
    assert_eq!(passes(&automatic(&cartesian("", &body))), [(2, 24)]);
}

#[test]
fn a_read_from_another_block_waits_for_the_pass_to_end() {
    let body =
        format!("b @ {BOX} ← (⇑(λ(a) → ·a + 1.0))(a); c @ {BOX} ← (⇑(λ(b) → ·⟪Iₒ, 1ₒ⟫(b)))(b);");
    assert_eq!(passes(&automatic(&cartesian("", &body))), [(1, 16), (1, 16)]);
}

#[test]
fn a_row_that_reads_only_other_rows_is_written_in_place() {
    let stored = |rows: &str| {
        let domain = format!("c⟨ Iₕ: [{rows}[, Jₕ: [0, n[, Kᵥ: [0, n[ ⟩");
        let body = format!("a @ {domain} ← (⇑(λ(a) → ·⟪Iₒ, -2ₒ⟫(a)))(a);");
        count(&automatic(&cartesian("", &body)), Fate::Field)
    };
    assert_eq!(["3, 5", "maximum(n - 3, 2), n - 1", "3, 6", "3, n"].map(stored), [0, 0, 1, 1]);
}

#[test]
fn a_cheap_function_is_recomputed_and_a_costly_one_buffered() {
    let body = format!("b @ {BOX} ← (⇑(λ(t) → ·⟪Iₒ, 1ₒ⟫(t) - ·t))((⇑inner)(a));");
    let cheap = automatic(&cartesian("inner = λ(a) → 2.0 × ·a;", &body));
    assert_eq!((passes(&cheap), count(&cheap, Fate::Recomputed)), (vec![(1, 16)], 1));
    let costly = automatic(&cartesian("inner = λ(a) → exp(sin(·a));", &body));
    assert_eq!((passes(&costly), count(&costly, Fate::Buffer)), (vec![(2, 16)], 1));
}

#[test]
fn behind_a_table_only_a_costly_function_is_stored() {
    let cheap = automatic(&around_vertices("·p × ·q"));
    assert_eq!(passes(&cheap), [(1, 24)]);
    let costly = automatic(&around_vertices("exp(·p) × ·q"));
    assert_eq!((passes(&costly), count(&costly, Fate::Field)), (vec![(1, 24), (1, 16)], 1));
}

#[test]
fn a_policy_overrules_the_cost_model() {
    let with = |flux, policy| {
        let program = around_vertices(flux);
        explain(&program, policy, &Layout::preferred(&program)).passes.len()
    };
    assert_eq!(with("exp(·p) × ·q", Temporaries::None), 1);
    assert_eq!(with("·p × ·q", Temporaries::All), 2);
    assert_eq!(with("·p × ·q", Temporaries::Named(vec!["flux".into()])), 2);
}

#[test]
fn a_name_needs_no_version() {
    let body =
        format!("b @ {BOX} ← let tᐞ0 = (⇑(λ(a) → 2.0 × ·a))(a) in (⇑(λ(t) → ·t + 1.0))(tᐞ0);");
    let program = cartesian("", &body);
    let policy = Temporaries::Named(vec!["t".into()]);
    assert_eq!(count(&explain(&program, policy, &Layout::preferred(&program)), Fate::Buffer), 1);
}

#[test]
fn table_entries_leave_the_loop_over_levels() {
    let explanation = automatic(&around_vertices("·p × ·q"));
    let nest = &explanation.passes[0].loops[0];
    assert_eq!(nest.dimensions, ["Vertex", "K"]);
    assert_eq!(nest.loads, 2 * 3);
}

#[test]
fn two_scans_and_what_lies_around_them_make_one_pass() {
    let definitions = "down = scan(λ(s, a) → 1.0 / (·a - s), True, 0.0);
        up = scan(λ(s, t) → ·t × s + 1.0, False, 0.0);";
    let body = format!("b @ {BOX} ← (⇑(λ(x, a) → ·x + ·a))((⇑up)((⇑down)(a)), a);");
    let explanation = automatic(&cartesian(definitions, &body));
    assert_eq!(passes(&explanation), [(3, 16)]);
    let scans = explanation.passes[0].loops.iter().filter(|nest| nest.scan);
    assert!(scans.map(|nest| &nest.dimensions).eq([&["I", "K", "J"]; 2]), "columns are the lanes");
}

#[test]
fn an_update_in_place_is_copied_only_as_far_as_it_reads() {
    let update = |read: &str| {
        let explanation =
            automatic(&cartesian("", &format!("a @ {BOX} ← (⇑(λ(a) → 2.0 × {read}))(a);")));
        (count(&explanation, Fate::Buffer), count(&explanation, Fate::Field))
    };
    assert_eq!(update("·a"), (0, 0));
    assert_eq!(update("·⟪Kₒ, 1ₒ⟫(a)"), (1, 0));
    assert_eq!(update("·⟪Iₒ, 1ₒ⟫(a)"), (0, 1));
}

#[test]
fn one_array_as_input_and_output_of_a_pointwise_stencil_is_not_copied() {
    let program = cartesian("", &format!("b @ {BOX} ← (⇑(λ(a) → 2.0 × ·a))(a);"));
    let array = Array::from_values(Dtype::Float64, &[0..2, 0..2, 0..2], [0.0; 8]).unwrap();
    let mut arguments: Vec<_> = (0..3).map(|_| Argument::Array(array.view())).collect();
    arguments.push(Argument::Scalar(Scalar::Int32(2)));
    let explanation = explain(&program, Temporaries::Auto, &Layout::of(&program, &arguments));
    assert_eq!(passes(&explanation), [(1, 16)]);
}

#[test]
fn column_major_fields_are_transposed_only_for_the_sake_of_many_neighbours() {
    let lanes = |program: Inlined| {
        let explanation = explain(&program, Temporaries::Auto, &Layout::column_major(&program));
        let nests = explanation.passes.iter().flat_map(|pass| &pass.loops);
        let working = nests.max_by_key(|nest| nest.operations).unwrap();
        working.dimensions.last().unwrap().to_string()
    };
    assert_eq!(lanes(cartesian("", &format!("b @ {BOX} ← (⇑(λ(a) → 2.0 × ·a))(a);"))), "I");
    // Three neighbours are read, of three fields or of two.
    assert_eq!(lanes(around_vertices("·p × ·q")), "Vertex");
    let two = "f(p: Field[[Edge, K], float64], out: Field[[Vertex, K], float64], n: int32)";
    let sum = "(⇑(λ(e) → fold(plus, 0.0, neighbors(V2Eₒ, e))))(p)";
    assert_eq!(lanes(program(&format!("{two} {{ out @ {VERTICES} ← {sum}; }}"))), "K");
}

#[test]
fn a_small_power_is_a_product_unless_floats_are_strict() {
    let program = cartesian("", &format!("b @ {BOX} ← (⇑(λ(a) → power(·a, 4.0)))(a);"));
    let operations = |strict| {
        let options = Options::default().with_strict_fp(strict);
        let schedule = lower(&program, &options, &Layout::preferred(&program)).unwrap();
        schedule.explain().passes[0].loops[0].operations
    };
    assert_eq!((operations(false), operations(true)), (2, 1));
}

#[test]
fn halos_add_up_along_a_chain_of_shifts() {
    let body = "b @ c⟨ Iₕ: [0, 3[, Jₕ: [0, n[, Kᵥ: [0, n[ ⟩
          ← (⇑(λ(t) → ·⟪Iₒ, -2ₒ⟫(t) + ·t))((⇑(λ(a) → ·⟪Iₒ, 1ₒ⟫(a) - ·⟪Kₒ, -1ₒ⟫(a)))(a));";
    let extents = itir_lowering::extents(&cartesian("", body));
    let along = |dimension| {
        let extent = extents.get("a", dimension).unwrap();
        (extent.halo.low, extent.halo.high, extent.indices.clone())
    };
    assert_eq!(["I", "J", "K"].map(along), [(-2, 1, Some(-2..4)), (0, 0, None), (-1, 0, None)]);
    assert!(extents.get("c", "I").is_none());

    let extents = itir_lowering::extents(&around_vertices("·p × ·q"));
    assert_eq!(extents.get("p", "Edge").unwrap().halo.hops, 1);
}

#[test]
fn halos_add_up_through_temporaries() {
    let mean = "mean = λ(a) → ·⟪Iₒ, -1ₒ⟫(a) + ·⟪Iₒ, 1ₒ⟫(a);";
    let twice = cartesian(mean, &format!("b @ {BOX} ← (⇑mean)((⇑mean)(a));"));
    let stored = itir_lowering::extract_temporaries(&twice, &Temporaries::All).unwrap();
    let halo = itir_lowering::extents(&stored).get("a", "I").unwrap().halo.clone();
    assert_eq!((halo.low, halo.high), (-2, 2));
}

#[test]
fn a_stated_column_has_no_fixed_halo() {
    let total = "total = scan(λ(sum, a) → sum + ·a, True, 0.0);";
    let body = format!("b @ {BOX} ← as_fieldop(total, c⟨ Kᵥ: [-5, n[ ⟩)(a);");
    assert!(itir_lowering::extents(&cartesian(total, &body)).get("a", "K").unwrap().halo.dynamic);
}

#[test]
fn names_stay_text_in_the_picture() {
    let program = program(&format!(
        "f(`<a>&`: {CUBE}, b: {CUBE}, n: int32) {{ b @ {BOX} ← (⇑(λ(a) → 2.0 × ·a))(`<a>&`); }}"
    ));
    let picture = automatic(&program).to_svg();
    assert!(picture.contains("&lt;a&gt;&amp;") && !picture.contains("<a>"), "{picture}");
}

/// The schedule for arrays whose `I` is contiguous.
fn across_columns(definitions: &str, body: &str) -> Explanation {
    let program = cartesian(definitions, body);
    explain(&program, Temporaries::Auto, &Layout::column_major(&program))
}

#[test]
fn a_scan_writes_its_outputs_itself_where_columns_are_the_lanes() {
    let definitions = "down = scan(λ(s, a) → 1.0 / (·a - s), True, 0.0);
        up = scan(λ(s, t) → ·t × s + 1.0, False, 0.0);";
    let body = format!("b @ {BOX} ← (⇑(λ(x, a) → ·x + ·a))((⇑up)((⇑down)(a)), a);");
    let explanation = across_columns(definitions, &body);
    assert_eq!((passes(&explanation), count(&explanation, Fate::Buffer)), (vec![(2, 16)], 1));
}

#[test]
fn a_scan_writes_outputs_that_have_more_levels_than_it() {
    let sum = "as_fieldop(scan(λ(s, a) → s + ·a, False, 0.0), c⟨ Kᵥ: [0, n - 1[ ⟩)(a)";
    let explanation =
        across_columns("", &format!("b @ {BOX} ← concat_where(Kᵥ < n - 1, {sum}, a);"));
    assert_eq!((passes(&explanation), count(&explanation, Fate::Buffer)), (vec![(1, 16)], 0));
}

#[test]
fn a_block_is_one_level_unless_a_buffer_is_read_at_another() {
    let block = |read: &str| {
        let body = format!("b @ {BOX} ← (⇑(λ(t) → {read} - ·t))((⇑inner)(a));");
        let explanation = across_columns("inner = λ(a) → exp(sin(·a));", &body);
        let lengths = explanation.passes[0].block.iter().map(|(name, n)| format!("{n} {name}"));
        lengths.collect::<Vec<_>>()
    };
    assert_eq!(block("·⟪Jₒ, 1ₒ⟫(t)"), ["64 J", "256 I", "1 K"]);
    assert_eq!(block("·⟪Jₒ, 1ₒ, Kₒ, 1ₒ⟫(t)"), ["8 J", "256 I"]);
}

#[test]
fn what_a_search_has_found_is_not_loaded_again() {
    let loads = |found: &str| {
        let search = "while_(9, λ(n) → ·⟪Kₒ, n⟫(a) < 0.0, λ(n) → n + 1, 0)";
        let body = format!("b @ {BOX} ← (⇑(λ(a) → let n = {search} in ·⟪Kₒ, {found}⟫(a)))(a);");
        across_columns("", &body).passes[0].loops[0].loads
    };
    assert_eq!((loads("n"), loads("n + 1")), (1, 2));
}

#[test]
fn only_costly_edges_across_the_lanes_are_peeled() {
    let loops = |steps: usize, dim: &str| {
        let formula = (0..steps).fold("·a".to_owned(), |it, n| format!("({it} + {n}.0) × ·a"));
        let edge = |field: &str| format!("(⇑(λ(a) → {formula}))({field})");
        let (first, last) = (edge("a"), edge("b"));
        let program = cartesian(
            "",
            &format!(
                "c @ {BOX} ← concat_where(c⟨ {dim}ₕ: [0, 2[ ⟩, {first},
                   concat_where(c⟨ {dim}ₕ: [n - 2, n[ ⟩, {last}, a));"
            ),
        );
        passes(&explain(&program, Temporaries::Auto, &Layout::column_major(&program)))[0].0
    };
    assert_eq!([loops(20, "I"), loops(2, "I"), loops(20, "J")], [3, 1, 1]);
}

#[test]
fn a_store_of_what_is_there_already_has_no_loop() {
    let program = cartesian("", &format!("c @ {BOX} ← (⇑(λ(c) → ·c))(c);"));
    assert!(passes(&automatic(&program)).iter().all(|&(loops, _)| loops == 0));
}

#[test]
fn a_field_that_is_read_only_at_run_time_offsets_can_be_transposed() {
    let reads = (0..6).map(|n| format!("·⟪Kₒ, ·by, V2Vₒ, {}ₒ, V2Eₒ, {}ₒ⟫(p)", n / 3, n % 3));
    let program = program(&format!(
        "f(p: Field[[Edge, K], float64], by: Field[[Vertex, K], int32],
           out: Field[[Vertex, K], float64], n: int32) {{
          out @ {VERTICES} ← (⇑(λ(p, by) → {}))(p, by);
        }}",
        Vec::from_iter(reads).join(" + ")
    ));
    let explanation = explain(&program, Temporaries::Auto, &Layout::column_major(&program));
    assert_eq!(explanation.passes.len(), 2);
}
