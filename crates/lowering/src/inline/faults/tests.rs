//! Tests error values by storing them in place of their values and interpreting the program.

use itir::arguments::{Argument, Array};
use itir::{Dtype, Scalar};

use crate::program::Statement;
use crate::{Inlined, inline, inline_checked};

/// Four vertices with `a = [1, 2, 3, 4]`; the last has no neighbour.
fn program(body: &str, checked: bool) -> Inlined {
    let source = format!(
        "connectivity Next: K -> K [1, skip];
         p(a: Field[[K], int32], out: Field[[K], int32]) {{
           out @ c⟨ Kᵥ: [0, 4[ ⟩ ← (⇑(λ(a) → {body}))(a);
         }}"
    );
    let typed = itir_infer::infer(itir::text::parse("test.itir", &source).unwrap()).unwrap();
    let pass = if checked { inline_checked } else { inline };
    pass(&typed, typed.entry(None).unwrap()).unwrap()
}

/// The message at each point, up to its last clause.
fn faults(body: &str) -> Vec<String> {
    let program = program(body, true);
    let fault = program.stores().next().unwrap().fault.clone().unwrap();
    let [sites, details] = [fault.site, fault.details[0]].map(|node| {
        let mut program = program.clone();
        let Statement::Assign(stores) = &mut program.body[0] else { unreachable!() };
        stores[0].value = node;
        interpret(&program)
    });
    let message = |(site, detail): (usize, usize)| match site.checked_sub(1) {
        None => String::new(),
        Some(site) => {
            let message = program.faults[site].pieces.join(&detail.to_string());
            message.strip_suffix("; outputs may be partly written").unwrap().into()
        }
    };
    sites.into_iter().zip(details).map(message).collect()
}

fn interpret(program: &Inlined) -> Vec<usize> {
    let typed = itir_infer::infer(program.to_module().unwrap()).unwrap();
    let (entry, levels) = (typed.entry(None).unwrap(), 0..4);
    let arrays = [
        Array::from_values(Dtype::Int32, std::slice::from_ref(&levels), [1, 2, 3, 4]).unwrap(),
        Array::zeros(Dtype::Int32, std::slice::from_ref(&levels)).unwrap(),
        Array::from_values(Dtype::Int32, &[levels, 0..1], [1, 2, 3, -1]).unwrap(),
    ];
    let wanted = typed.signature(entry).unwrap().parameters.len();
    let arguments: Vec<_> = arrays[..wanted].iter().map(|a| Argument::Array(a.view())).collect();
    itir_eval::run(&typed, entry, &arguments, &Default::default()).unwrap();
    arrays[1].values().filter_map(Scalar::as_integer).map(|value| value as usize).collect()
}

#[test]
fn a_read_outside_names_its_field_and_index() {
    let outside = |k| format!("`a` is read at K = {k}, outside its array");
    assert_eq!(faults("·a + ·⟪Kₒ, ·a⟫(a)"), ["", "", &outside(5), &outside(7)]);
    assert_eq!(faults("if ·a < 4 then ·⟪Kₒ, ·a⟫(a) else 0"), ["", "", &outside(5), ""]);
    assert_eq!(faults("if ·⟪Kₒ, ·a⟫(a) > 0 then 1 else 0"), ["", "", &outside(5), &outside(7)]);
}

#[test]
fn a_read_at_a_missing_neighbour_is_a_fault() {
    let missing = "`a` is read at neighbour 0 of K = 3, which is missing from `Next`";
    assert_eq!(faults("·⟪Next, 0, Next, 0⟫(a)"), ["", "", missing, missing]);
    let lost = "a value is read at a missing neighbour";
    assert_eq!(faults("·⟪Next, ·a / 2⟫(a)"), ["", lost, lost, lost]);
}

#[test]
fn a_scan_carries_a_fault_until_it_drops_its_state() {
    let pass = "λ(c, a) → if ·a == 4 then 0 else c + ·⟪Kₒ, if ·a == 2 then 9 else 0⟫(a)";
    let outside = "`a` is read at K = 10, outside its array";
    assert_eq!(faults(&format!("scan({pass}, True, 0)(a)")), ["", outside, outside, ""]);
}

#[test]
fn a_fault_in_the_last_test_of_a_while_counts() {
    let search = "while_(9, λ(n) → n < 2 ∧ ·⟪Kₒ, n⟫(a) > 0, λ(n) → n + 1, 0)";
    let outside = "`a` is read at K = 4, outside its array";
    assert_eq!(faults(search), ["", "", outside, outside]);
}

#[test]
fn only_what_a_fault_reaches_has_an_error() {
    let has_fault = |body, checked| program(body, checked).stores().any(|s| s.fault.is_some());
    assert!(!has_fault("·⟪Kₒ, ·a⟫(a)", false));
    assert!(!has_fault("if can_deref(⟪Next, 0, Next, 0⟫(a)) then 1 else 2", false));
    assert!(!has_fault("{·⟪Kₒ, ·a⟫(a), 1}[1]", true));
    assert!(!has_fault("{·a, while_(1, λ(n) → True, λ(n) → n, 0)}[0]", false));
    assert!(has_fault("{·a, while_(1, λ(n) → True, λ(n) → n, 0)}[1]", false));
}
