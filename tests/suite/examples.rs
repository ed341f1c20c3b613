//! The programs in `examples/`, against plain loops.

use itir_tests::{File, Variant};

/// Runs an example through every stage, with these `#:` lines.
fn check(name: &str, source: &str, directives: &[String]) {
    let text = format!("{source}#: run {name}\n#: {}", directives.join("\n#: "));
    let file = File::read(name, &text).unwrap();
    let [case] = file.cases() else { panic!("there is one run") };
    case.check_expectations().unwrap();
    case.check_passes().unwrap();
    case.check_compiled(&Variant::named("default")).unwrap();
}

fn values<T: ToString>(rows: &[Vec<T>]) -> String {
    rows.iter().flatten().map(T::to_string).collect::<Vec<_>>().join(" ")
}

fn array<T: ToString>(name: &str, rows: &[Vec<T>]) -> String {
    format!("{name}[0:{}, 0:{}] = {}", rows.len(), rows[0].len(), values(rows))
}

/// Irregular numbers between -1 and 1.
fn noise(rows: usize, columns: usize, seed: f64) -> Vec<Vec<f64>> {
    let element = |i: usize, j: usize| (seed + (i * i + 3 * j * j + i * j) as f64).sin();
    (0..rows).map(|i| (0..columns).map(|j| element(i, j)).collect()).collect()
}

#[test]
fn diffusion() {
    let start = noise(7, 10, 1.0);
    let mut heat = start.clone();
    for _ in 0..3 {
        let old = heat.clone();
        for (i, j) in (1..6).flat_map(|i| (1..9).map(move |j| (i, j))) {
            let around = old[i - 1][j] + old[i + 1][j] + old[i][j - 1] + old[i][j + 1];
            heat[i][j] = 0.4 * old[i][j] + 0.15 * around;
        }
    }
    let expected = format!("-> heat ~ {}", values(&heat));
    let directives = [array("heat", &start), "rate = 0.15".into(), "steps = 3".into(), expected];
    check("diffusion", include_str!("../../examples/diffusion.itir"), &directives);
}

/// The right-hand side is made from a solution, which must come back.
#[test]
fn tridiagonal() {
    let [lower, upper, x] = [1.0, 2.0, 3.0].map(|seed| noise(5, 9, seed));
    let (mut diagonal, mut rhs) = (noise(5, 9, 4.0), noise(5, 9, 0.0));
    for (c, k) in (0..5).flat_map(|c| (0..9_usize).map(move |k| (c, k))) {
        diagonal[c][k] += 4.0;
        let at = |k: usize| x[c].get(k).copied().unwrap_or(0.0);
        rhs[c][k] =
            lower[c][k] * at(k.wrapping_sub(1)) + diagonal[c][k] * at(k) + upper[c][k] * at(k + 1);
    }
    let arrays = [("lower", &lower), ("diagonal", &diagonal), ("upper", &upper), ("rhs", &rhs)];
    let mut directives = arrays.map(|(name, rows)| array(name, rows)).to_vec();
    directives.extend(["x[0:5, 0:9]", "cells = 5", "levels = 9"].map(String::from));
    directives.push(format!("-> x ~ {}", values(&x)));
    check("tridiagonal", include_str!("../../examples/tridiagonal.itir"), &directives);
}

/// On a lattice of 3 by 4 vertices. The loop goes over edges, where the program goes over vertices.
#[test]
fn divergence() {
    let across = (0..12).filter(|v| v % 4 < 3).map(|v| vec![v, v + 1]);
    let edges: Vec<Vec<usize>> = across.chain((0..8).map(|v| vec![v + 4, v])).collect();
    let (density, velocity) = (noise(12, 3, 1.0), noise(edges.len(), 3, 2.0));
    let width: Vec<f64> = (0..edges.len()).map(|edge| 1.0 + edge as f64 / 8.0).collect();
    let area: Vec<f64> = (0..12).map(|vertex| 2.0 + f64::from(vertex)).collect();

    // The sign of a missing edge must not matter.
    let (mut around, mut outward) = (vec![vec![-1; 4]; 12], vec![vec![f64::NAN; 4]; 12]);
    let mut expected = vec![vec![0.0; 3]; 12];
    for (edge, ends) in edges.iter().enumerate() {
        for (&vertex, sign) in ends.iter().zip([1.0, -1.0]) {
            let slot = around[vertex].iter().position(|&entry| entry == -1).unwrap();
            (around[vertex][slot], outward[vertex][slot]) = (edge as i64, sign);
            for k in 0..3 {
                let mean = (density[ends[0]][k] + density[ends[1]][k]) / 2.0;
                expected[vertex][k] += sign * mean * velocity[edge][k] * width[edge] / area[vertex];
            }
        }
    }
    let mut directives = vec![
        array("density", &density),
        array("velocity", &velocity),
        format!("width = {}", values(&[width])),
        array("outward", &outward),
        format!("area = {}", values(&[area])),
        array("E2V", &edges),
        array("V2E", &around),
        format!("-> out ~ {}", values(&expected)),
    ];
    directives.extend(["out[0:12, 0:3]", "vertices = 12", "levels = 3"].map(String::from));
    check("divergence", include_str!("../../examples/divergence.itir"), &directives);
}
