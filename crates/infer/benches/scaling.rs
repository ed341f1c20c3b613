//! How the time and memory of inference grow up to a million nodes. It needs Linux.
//!
//! Each measurement has a process of its own, so that none finds its memory mapped already.

use std::process::Command;
use std::time::Instant;
use std::{env, fs};

#[path = "../tests/infer/generated.rs"]
mod generated;

const REPEATS: usize = 5;

fn main() {
    if let [_, kind, nodes] = &env::args().collect::<Vec<_>>()[..] {
        return measure(kind, nodes.parse().expect("a number of nodes"));
    }
    println!(
        "{:12} {:>9} {:>9} {:>7} {:>8} {:>7}",
        "program", "nodes", "ms", "growth", "MB", "growth"
    );
    for (kind, _) in generated::KINDS {
        let mut before: Option<[f64; 3]> = None;
        for nodes in ["10000", "100000", "1000000"] {
            let runs = (0..REPEATS).map(|_| spawn(kind, nodes));
            let now = runs.min_by(|a, b| a[1].total_cmp(&b[1])).expect("some repeats");
            let growth = |index: usize| {
                before.map_or(String::new(), |old| format!("{:.1}", now[index] / old[index]))
            };
            let [nodes, ms, mb] = now;
            println!("{kind:12} {nodes:9} {ms:9.1} {:>7} {mb:8.1} {:>7}", growth(1), growth(2));
            before = Some(now);
        }
    }
}

fn spawn(kind: &str, nodes: &str) -> [f64; 3] {
    let output = Command::new(env::current_exe().unwrap()).args([kind, nodes]).output().unwrap();
    let figures: Vec<f64> =
        String::from_utf8_lossy(&output.stdout).split_whitespace().flat_map(str::parse).collect();
    figures.try_into().unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)))
}

/// Prints the nodes, the milliseconds and the megabytes that the process grew by, module included.
fn measure(kind: &str, nodes: usize) {
    let (_, generate) =
        generated::KINDS.iter().find(|(name, _)| *name == kind).expect("a known kind");
    let size = |steps| itir::text::parse("", &generate(steps)).unwrap().expr_ids().len();
    let steps = nodes * 100 / (size(200) - size(100));
    let before = megabytes("VmRSS:");
    let module = itir::text::parse("", &generate(steps)).unwrap();
    let nodes = module.expr_ids().len();
    fs::write("/proc/self/clear_refs", "5").expect("the peak can be reset");
    let start = Instant::now();
    let _typed = itir_infer::infer(module).unwrap();
    println!("{nodes} {} {}", start.elapsed().as_secs_f64() * 1e3, megabytes("VmHWM:") - before);
}

fn megabytes(key: &str) -> f64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(key)).unwrap();
    line.trim_end_matches("kB").trim().parse::<f64>().unwrap() / 1e3
}
