//! Machines to tune for, absurd ones included. None may change a bit of any result.

use fastrand::Rng;
use itir_lir::{BlockLengths, Cycles, Machine};

/// A machine in which each cost and threshold is zero, tiny, usual or huge.
pub fn random_machine(seed: u64) -> Machine {
    let random = &mut Rng::with_seed(seed);
    let number = |random: &mut Rng| [0, 1, 2, 8, 60, 1000][random.usize(..6)];
    let [operation, load, division, gather, lane, misprediction, transcendental, traffic, stage] =
        [(); 9].map(|()| number(random));
    let [columns, transposed, lanes, streamed_lanes, rows, plane_rows] =
        [(); 6].map(|()| 1 << random.u32(..7));
    Machine {
        vector_bits: [0, 128, 256, 512, 512][random.usize(..5)],
        search_bits: [128, 512][random.usize(..2)],
        steers_cache: !seed.is_multiple_of(5),
        cycles: Cycles {
            operation,
            load,
            division,
            gather,
            lane,
            misprediction,
            transcendental,
            traffic,
            stage,
        },
        worth_skipping: [0, 56, u32::MAX][random.usize(..3)],
        worth_predicting: [0, 8, u32::MAX][random.usize(..3)],
        widest_margin: number(random).into(),
        most_copies: [0, 2, 16][random.usize(..3)],
        fewest_edges: [1, 1, 3][random.usize(..3)],
        worth_peeling: [0, 0, 32][random.usize(..3)],
        peeled_percent: [0, 0, 50][random.usize(..3)],
        fewest_lanes: [0, 0, 4][random.usize(..3)],
        most_streams: [1, 24, 24][random.usize(..3)],
        largest_loop: number(random) as usize,
        largest_versioned: [0, 700, 700][random.usize(..3)],
        fusion_distance: number(random) as usize,
        most_thin_passes: number(random) as usize,
        gathers_to_transpose: number(random) as usize,
        blocks: BlockLengths { columns, transposed, lanes, streamed_lanes, rows, plane_rows },
        scan_columns: number(random).into(),
        points_ahead: number(random).into(),
        levels_ahead: number(random).into(),
        streaming_bytes: [0, 4 << 20][random.usize(..2)],
        parallel_elements: [0, 0, 8192][random.usize(..3)],
        gpu_strip: random.i64(1..9),
    }
}
