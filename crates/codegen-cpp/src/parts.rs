//! Cuts a large program into parts that several compilers can build at once.

use std::cmp::Reverse;

use itir_lir::Program;

/// The work that is worth starting another compiler for, in operations.
const PART: usize = 500;
/// What a nest's loops cost the compiler, in the same unit.
const FRAME: usize = 40;
/// And the checks and the entry point, which are in the first part.
const ENTRY: usize = 200;
const MOST_PARTS: usize = 8;

/// The part of each nest. Their number is a power of two, so that most machines share them evenly.
pub(crate) fn of_nests(program: &Program) -> Vec<usize> {
    let costs: Vec<usize> = program.nests().map(|nest| FRAME + nest.operations).collect();
    let total = ENTRY + costs.iter().sum::<usize>();
    let mut loads = vec![0; 1 << (total / PART).clamp(1, MOST_PARTS).ilog2()];
    loads[0] = ENTRY;
    let mut order: Vec<usize> = (0..costs.len()).collect();
    order.sort_by_key(|&nest| Reverse(costs[nest]));
    let mut parts = vec![0; costs.len()];
    for nest in order {
        parts[nest] = (0..loads.len()).min_by_key(|&part| loads[part]).unwrap_or(0);
        loads[parts[nest]] += costs[nest];
    }
    parts
}
