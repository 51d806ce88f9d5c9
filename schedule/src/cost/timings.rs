//! What operations and memory cost on one core, in cycles.
//!
//! One description serves all CPUs; only vector width and cache sizes come from the `Machine`. Operations are from
//! Agner Fog's instruction tables, between Zen 4 and Golden Cove. The rest is fitted with `benches/nests` on Zen 5.

// Operations that start in one cycle

pub const OPERATIONS_PER_CYCLE: f64 = 5.0;
pub const LOADS_PER_CYCLE: f64 = 2.0;
/// The loads that one across two cache lines counts as.
pub const SPLIT_LOAD: f64 = 2.5;
pub const STORES_PER_CYCLE: f64 = 1.3;
/// Floating-point or vector operations.
pub const ARITHMETIC_PER_CYCLE: f64 = 2.5;
/// The operations of an address that is clamped, wraps around or is divided.
pub const UNEVEN_ADDRESS: f64 = 6.0;

// Cycles for which an operation holds the one unit that can run it

pub const SCALAR_DIVISION: f64 = 4.0;
pub const VECTOR_DIVISION: f64 = 8.0;
pub const INTEGER_DIVISION: f64 = 7.0;
pub const LIBRARY_CALL: f64 = 25.0;
/// Of a lane that is loaded or stored by itself, and of the branch before it if it has a condition.
pub const GATHERED_LANE: f64 = 1.0;
pub const GATHERED_NARROW_LANE: f64 = 1.6;
pub const SCATTERED_LANE: f64 = 2.5;
pub const GUARDED_LANE: f64 = 8.0;
/// What new code adds to a call, to see whether it sets `errno`.
pub const ERRNO_WATCH: f64 = 6.0;

// Cycles until a result can be used

pub const ADD_LATENCY: f64 = 2.5;
pub const MULTIPLY_LATENCY: f64 = 3.0;
pub const MULTIPLY_ADD_LATENCY: f64 = 4.0;
/// Of integers in a vector that become wider or narrower.
pub const RESIZE_LATENCY: f64 = 6.0;
pub const DIVISION_LATENCY: f64 = 14.0;
pub const LIBRARY_LATENCY: f64 = 50.0;
/// From a store to a load of its place, and the same if the store has a mask or only some of the lanes.
pub const FORWARDING_LATENCY: f64 = 8.0;
pub const STALLED_FORWARDING_LATENCY: f64 = 40.0;
/// Cycles of work that a core looks ahead, which lets the recurrences of short loops overlap.
pub const LOOK_AHEAD: f64 = 40.0;
pub const MAX_OVERLAP: f64 = 1.5;

// Loops

pub const ITERATION: f64 = 0.5;
pub const LOOP_ENTRY: f64 = 2.0;
/// What LLVM's vector loops add to that, for their tests.
pub const VECTOR_LOOP_ENTRY: f64 = 2.0;
/// What a vector loop waits for the stores of its run before, and for each of its first few vectors, since few rows
/// begin on a cache line.
pub const ROW_UPDATE: f64 = 4.0;
pub const SPLIT_STORE: f64 = 0.8;
pub const STALLED_VECTORS: f64 = 16.0;
/// The end of a loop is mispredicted from so many iterations on.
pub const MISPREDICTION: f64 = 15.0;
pub const PREDICTED_ITERATIONS: f64 = 64.0;
/// Of a new loop whose length changes from one run to the next, in mispredictions.
pub const CHANGING_LENGTH: f64 = 4.0;
/// Iterations that a loop is taken to run if its data ends it.
pub const TRIPS_ON_DATA: i64 = 16;
/// How much longer the slowest of its lanes is taken to run than their mean.
pub const DIVERGENCE: i64 = 2;
/// Of a function that runs some of a team's tasks.
pub const TASK_CALL: f64 = 30.0;
pub const FLAGS_ACCESS: f64 = 25.0;

// What LLVM does at -O3, from its sources

/// Iterations times operations up to which it unrolls a loop in full.
pub const MAX_UNROLLED_SIZE: usize = 300;
/// Vectors in one iteration of a vectorised loop.
pub const INTERLEAVING: f64 = 4.0;
/// Elements up to which a stride becomes wide accesses and shuffles.
pub const MAX_INTERLEAVED_STRIDE: i64 = 8;

// Memory

/// What a line costs when it misses the first, second and third level of cache, on top of the levels before.
pub const MISS: [f64; 3] = [1.5, 2.0, 6.0];
pub const L3_BYTES: f64 = (24 << 20) as f64;
/// The pages that the two levels of the TLB hold, and what a miss in each costs.
pub const TLB_PAGES: [f64; 2] = [96.0, 3072.0];
pub const TLB_MISS: [f64; 2] = [0.7, 10.0];
pub const PAGE_BYTES: f64 = 4096.0;
/// Further lines that a stretch of memory costs before prefetching takes hold of it, beyond the second level.
/// That varies widely, so new code is given the worse figure.
pub const STRETCH_START: f64 = 6.0;
pub const STRETCH_START_IN_SOURCE: f64 = 1.5;
/// Stretches that prefetchers follow at a time.
pub const STREAMS: f64 = 16.0;
/// A written line goes back, partly behind other work.
pub const WRITE_BACK: f64 = 0.5;
/// For each byte of buffers that are mapped afresh, which those beyond `KEPT_BYTES` are.
pub const PAGE_FAULTS: f64 = 0.5;
pub const KEPT_BYTES: f64 = (4 << 20) as f64;

// Decisions

/// The call of new code, its guard and its buffers, with cold code and branch predictors.
pub const ENTRY: f64 = 1000.0;
/// What the original must take, in one call or in several, to repay the page faults of a first call: those of the code
/// alone, and with those of buffers.
pub const FIRST_CALL: f64 = 3e4;
pub const FIRST_CALL_WITH_BUFFERS: f64 = 1e5;
/// The work that pays for one more thread.
pub const THREAD_SHARE: f64 = 1e6;
/// Where threads are the only gain, the original must take this many times as long as the guard's walks.
pub const WALKS_PER_ORIGINAL: usize = 3;
/// Sorting rows by their addresses takes as long as so many walks through their tables.
pub const WALKS_PER_SORT: usize = 8;
/// The original runs where new code is not expected to be this much faster. That is about the model's error.
pub const LEAST_GAIN: f64 = 1.2;
/// The misses of new loops count so many times over, since caches and prefetchers are the least certain part.
pub const DOUBT_OF_MISSES: f64 = 1.25;
/// What a tile is taken to hold at least, in the mean, of one that was looked at. Skewed tiles are partial at both ends.
pub const LEAST_SHARE_OF_TILES: f64 = 0.7;
/// From this gain on, sizes are worth a condition that lets them in.
pub const CLEAR_GAIN: f64 = 1.3;
/// Code that branches on data as the source does needs only a tie where no condition holds. Its gain there counts so
/// many times over.
pub const CREDIT_FOR_SKIPPING: f64 = 1.6;
/// How often such conditions must hold in a sample: for code that only ties where none does, and for code that loses.
pub const SPARSE_EIGHTHS: i64 = 1;
pub const DENSE_EIGHTHS: i64 = 7;
/// Of finding out that a page can be read, and of the call for it.
pub const PROBE_PAGE: f64 = 300.0;
pub const PROBE_CALL: f64 = 2500.0;
/// Statement instances below which no size is tried.
pub const MIN_WORK: i64 = 1 << 12;
