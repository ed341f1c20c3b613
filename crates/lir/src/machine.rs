//! All that tuning depends on. No value here can change a result or lead outside an array.

/// The kind of processor that a schedule is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// A few cores with vector units and large caches.
    #[default]
    Cpu,
    /// An NVIDIA GPU, on which column-major arrays are the fastest. This is experimental.
    Cuda,
}

/// The vector width, costs and thresholds that scheduling and the passes go by.
///
/// The default suits processors with 256-bit or 512-bit vectors and 512 KiB or more of
/// second-level cache for each core.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Machine {
    /// The widest vectors to use, if the processor has them. Below 128, loops stay scalar.
    pub vector_bits: u32,
    /// The same for a program that gathers in a `while`. Each step waits for its gather, and the
    /// longest search holds up all lanes, so fewer lanes are faster.
    pub search_bits: u32,
    /// Whether its code can prefetch, store past the cache and transpose tiles. The JIT's cannot.
    pub steers_cache: bool,
    /// What operations cost.
    pub cycles: Cycles,
    /// A per-point branch that costs fewer cycles is not worth a test that may be mispredicted.
    pub worth_skipping: u32,
    /// The same for a test whose outcome seldom changes along the innermost loop.
    pub worth_predicting: u32,
    /// The widest margin, on both sides together, that is worth recomputing around each block.
    pub widest_margin: i64,
    /// A function that reads at an offset is stored if it would be evaluated more often than this.
    pub most_copies: usize,
    /// A loop with this many tests for the edges of its range gets a version for its interior.
    pub fewest_edges: usize,
    /// Edges across the lanes get loops of their own if they add this many operations.
    pub worth_peeling: usize,
    /// Those must also be this share of the loop's operations.
    pub peeled_percent: usize,
    /// A loop that cannot have this many steps, as in a corner of a halo, stays scalar.
    pub fewest_lanes: i64,
    /// A loop with more outputs streams none, since each would hold one of the few buffers for that.
    pub most_streams: usize,
    /// A loop is cut at about this many operations, which keeps C++ compilers linear.
    pub largest_loop: usize,
    /// A loop with more operations is bound by arithmetic, and not worth an unmasked version.
    pub largest_versioned: usize,
    /// How many passes back a statement looks for one to join.
    pub fusion_distance: usize,
    /// How many passes over corners and edges may become one.
    pub most_thin_passes: usize,
    /// Column-major fields are transposed if a program has more gathers than this for every
    /// hundred of them.
    pub gathers_to_transpose: usize,
    /// How a pass is cut into blocks.
    pub blocks: BlockLengths,
    /// How many columns a scan steps together. Their carries lie on the stack.
    pub scan_columns: i64,
    /// How many points ahead rows are prefetched, if that is more than one row.
    pub points_ahead: i64,
    /// How many levels ahead of a run-time offset a scan prefetches.
    pub levels_ahead: i64,
    /// An output of this many bytes would not stay in cache, and is written past it.
    pub streaming_bytes: i64,
    /// A call whose arrays all have fewer elements is not worth waking other threads for.
    pub parallel_elements: i64,
    /// The levels that a GPU thread takes. More would spread the loads of table entries further,
    /// but leave small grids with too few threads.
    pub gpu_strip: i64,
}

/// Costs in about one cycle of one core, for one vector of points.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cycles {
    /// An addition, a comparison or a selection.
    pub operation: u32,
    /// A load or a store that hits the cache.
    pub load: u32,
    /// A division or a square root.
    pub division: u32,
    /// What a load costs more if its lanes go to different rows.
    pub gather: u32,
    /// Loading or storing one lane of a vector by itself.
    pub lane: u32,
    /// A branch that goes the other way than the processor has guessed.
    pub misprediction: u32,
    /// A function such as `exp`.
    pub transcendental: u32,
    /// Moving a vector to or from memory.
    pub traffic: u32,
    /// Starting another loop over a column, and what the first loses in overlap.
    pub stage: u32,
}

/// The lengths of blocks, each a power of two. A block's buffers should fit the second-level cache,
/// and its contiguous runs be long enough for the processor's prefetcher.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlockLengths {
    /// Columns, where each is contiguous.
    pub columns: i64,
    /// Columns, where they are transposed on their way in and out.
    pub transposed: i64,
    /// Points along a contiguous horizontal axis.
    pub lanes: i64,
    /// The same, in a pass that keeps nothing in cache.
    pub streamed_lanes: i64,
    /// Rows of whole columns, where a pass reads neighbouring ones; or levels of corners and edges.
    pub rows: i64,
    /// Rows of one level, in a pass with one buffer. More buffers take fewer, down to `rows`.
    pub plane_rows: i64,
}

impl Machine {
    /// Whether loops are vectorised.
    pub fn has_vectors(&self) -> bool {
        self.vector_bits >= 128
    }
}

impl Default for Machine {
    fn default() -> Self {
        Machine {
            vector_bits: 512,
            search_bits: 256,
            steers_cache: true,
            cycles: Cycles {
                operation: 1,
                load: 2,
                division: 8,
                gather: 22,
                lane: 6,
                misprediction: 15,
                transcendental: 60,
                traffic: 24,
                stage: 10,
            },
            worth_skipping: 56,
            worth_predicting: 8,
            widest_margin: 8,
            most_copies: 16,
            fewest_edges: 2,
            worth_peeling: 32,
            peeled_percent: 50,
            fewest_lanes: 4,
            most_streams: 24,
            largest_loop: 3000,
            largest_versioned: 700,
            fusion_distance: 8,
            most_thin_passes: 128,
            gathers_to_transpose: 125,
            blocks: BlockLengths {
                columns: 32,
                transposed: 64,
                lanes: 256,
                streamed_lanes: 1024,
                rows: 8,
                plane_rows: 64,
            },
            scan_columns: 256,
            points_ahead: 256,
            levels_ahead: 5,
            streaming_bytes: 4 << 20,
            parallel_elements: 8192,
            gpu_strip: 4,
        }
    }
}
