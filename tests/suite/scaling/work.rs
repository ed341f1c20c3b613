//! The basic blocks that a call executes, as its domain or its data dimension grows.

use itir_lowering::routine::Conventions;
use itir_tests::{File, Variant};

use super::{Mode, itir_text, routines};

/// The sizes `nx`, `ny` and `nz` of a domain.
type Domain = [i64; 3];

const DEEPER: [Domain; 2] = [[16, 2, 20], [16, 2, 200]];
const WIDER: [Domain; 2] = [[20, 20, 16], [200, 200, 16]];

const SCATTER: &str = "with computation(FORWARD), interval(...):
  t[K + by] = t + a[K + by]
  out[K + by] = out[K - 1] + t[K + by]
  out[K + 1] = out + t";
const WHILE_THAT_STORES: &str = "with computation(BACKWARD), interval(...):
  n = 0
  while n < 2:
    out[K + by] = out[K + n] + a
    n += 1";
const PLANES: &str = "with computation(FORWARD), interval(...):
  out = out[I + 1, K - 1] + a
  out[K + 1] = a";
const SCATTER_IN_PLANES: &str = "with computation(FORWARD), interval(...):
  out[K + by] = out[I + 1, K - 1] + a";
const READS_OF_A_SWEEP: &str = "with computation(FORWARD), interval(1, None):
  t = t[K - 1] + a
with computation(PARALLEL), interval(...):
  t = t[K + by] + t
  out = t[K + by] + t";
const CORNER: &str = "with computation(PARALLEL), interval(...):
  t = exp(a[I + 1]) + a
  with horizontal_region[:2, :2]:
    out = t[I + 1] + t[J - 1] + t";
const SWEEP_IN_A_CORNER: &str = "with computation(FORWARD), interval(...):
  with horizontal_region[:2, -2:]:
    out[K + by] = out[K - 1] + a";
const ONE_COMPONENT: &str = "with computation(PARALLEL), interval(...):
  store(w, z, load(w, z) + a)";
const COMPONENT_IN_A_SWEEP: &str = "with computation(FORWARD), interval(...):
  store(w, by, load(w, by) + a)";
const COMPONENT_IN_A_WHILE: &str = "with computation(PARALLEL), interval(...):
  n = 0
  while n < 2:
    store(w, n, load(w, n + 1) + a)
    n += 1";
const COMPONENT_PER_POINT: &str = "with computation(PARALLEL), interval(...):
  store(w, by, load(w, by) + a)";

#[test]
fn ten_times_the_levels() {
    let grows = |name, body, conventions, mode, bound| {
        check(name, routine(body, 2, conventions, mode, &DEEPER), bound);
    };
    grows("scatter", SCATTER, Conventions::Itir, Mode::Checked, 12.0);
    grows("scatter", SCATTER, Conventions::Gtscript, Mode::Default, 12.0);
    grows("while that stores", WHILE_THAT_STORES, Conventions::Gtscript, Mode::Strict, 12.0);
    grows("reads of a sweep", READS_OF_A_SWEEP, Conventions::Itir, Mode::Default, 12.0);
    grows("planes", PLANES, Conventions::Itir, Mode::Default, 12.0);
    // A known exception: in a loop over planes, a store at a run-time level visits every level.
    grows("scatter in planes", SCATTER_IN_PLANES, Conventions::Itir, Mode::Default, 100.0);

    let program = itir_text::text(&["1", "2"].map(|n| itir_text::ARRAYS.replace('#', n)));
    let calls = DEEPER.map(|[nx, _, nz]| {
        let arrays = ["p", "by", "out"].map(|name| format!("#: {name}[0:{nx}, 0:{nz}]\n"));
        format!("\n#: run main\n{}#: nx = {nx}\n#: nz = {nz}", arrays.concat())
    });
    check("arrays", executed(&(program + &calls.concat()), Mode::Default), 12.0);
}

#[test]
fn a_corner_of_a_domain_ten_times_as_wide() {
    check("corner", routine(CORNER, 2, Conventions::Gtscript, Mode::Default, &WIDER), 1.5);
    check("sweep", routine(SWEEP_IN_A_CORNER, 2, Conventions::Itir, Mode::Default, &WIDER), 1.5);
}

#[test]
fn one_of_ten_times_the_components() {
    let grows = |name, body, mode, bound| {
        let count = |n| routine(body, n, Conventions::Gtscript, mode, &DEEPER[..1])[0];
        check(name, [4, 40].map(count).into(), bound);
    };
    grows("scalar index", ONE_COMPONENT, Mode::Default, 1.5);
    grows("sweep", COMPONENT_IN_A_SWEEP, Mode::Default, 1.5);
    grows("while", COMPONENT_IN_A_WHILE, Mode::Default, 1.5);
    // A known exception: outside loops, a store at a per-point index visits every component.
    grows("per point", COMPONENT_PER_POINT, Mode::Default, 10.0);
}

#[track_caller]
fn check(name: &str, counts: Vec<u64>, bound: f64) {
    let factor = counts[1] as f64 / counts[0] as f64;
    println!("{name}: {} to {} blocks, × {factor:.1}", counts[0], counts[1]);
    assert!(
        factor <= bound,
        "{name}: the work grows {factor:.1} times, and may grow {bound} times"
    );
}

/// The counts of a routine on some domains. Its arrays hold zeros, and have `I` contiguous.
fn routine(
    body: &str,
    components: u32,
    conventions: Conventions,
    mode: Mode,
    domains: &[Domain],
) -> Vec<u64> {
    let mut text = itir::text::print(&routines::pure(body, components, conventions, mode).module);
    for &[nx, ny, nz] in domains {
        let ranges = [nx, ny, nz].map(|size| format!("-2:{}", size + 2)).join(", ");
        let (row, plane) = (nx + 4, (nx + 4) * (ny + 4));
        text += &format!("\n#: run main\n#: z = 0\n#: nx = {nx}\n#: ny = {ny}\n#: nz = {nz}\n");
        for name in ["a", "by", "out"] {
            text += &format!("#: {name}[{ranges}] strides(1,{row},{plane})\n");
        }
        let field = plane * (nz + 4);
        text += &format!("#: w[{ranges}, 0:{components}] strides(1,{row},{plane},{field})\n");
    }
    executed(&text, mode)
}

fn executed(text: &str, mode: Mode) -> Vec<u64> {
    let variant = Variant::named(["default", "strict, auto", "checked, auto"][mode as usize]);
    File::read("scaling.itir", text).unwrap().executed_blocks(&variant).unwrap()
}
