//! The sizes that recipes and lowering choose for a CPU.
//!
//! Unless another origin is given, a value is the best of its neighbours on PolyBench at LARGE, on Zen 3 and Zen 4.

/// In bytes, on every supported CPU but Apple's.
pub const CACHE_LINE: i64 = 64;

// Contractions

/// Rows or columns. Below these constant extents, packing costs more than it saves.
pub const MIN_CONTRACTION_CELLS: i64 = 8;
pub const MIN_CONTRACTION_STEPS: i64 = 4;
/// Rows of a register tile. More would need more address registers than x86 has.
pub const MAX_REGISTER_ROWS: i64 = 8;
/// A step of doubles takes one line of a row strip that stays, and one of a column strip that passes.
pub const L1_BYTES_PER_STEP: i64 = 2 * CACHE_LINE;
/// Row strips in one task.
pub const TASK_STRIPS: i64 = 32;
/// Strips that are packed together, so that each visit to a row of the source reads several cache lines.
pub const PACKED_TOGETHER: i64 = 8;
/// Rows that are packed at a time. Each such panel packs the columns again, which then costs a 4096th of the work.
pub const PACKED_ROWS: i64 = 4096;
/// With several threads, a panel of columns has so many tasks' columns for each, which evens out their shares.
pub const COLUMN_TASKS_PER_THREAD: i64 = 4;
/// Steps in one iteration of a register tile's loop.
pub const REGISTER_TILE_UNROLLING: u32 = 4;

/// Rows and columns of a product that is added to others while it is in the second-level cache.
pub const SUMMED_TILE_SIDE: i64 = 192;

// Blocking of a sequential loop

/// Steps in a block, and in the blocks inside its panels. Both are multiples of register tiles of 4, 6 and 8 rows.
pub const BLOCK_STEPS: i64 = 192;
pub const PANEL_STEPS: i64 = 12;
/// Steps up to which the block on the diagonal takes them one by one.
pub const MAX_UNBLOCKED_DIAGONAL: i64 = 64;
/// Rows or columns of a panel that one thread solves at a time.
pub const PANEL_ROWS: i64 = 192;
/// Steps that a row takes at once. As many rows must stay in the second-level cache.
pub const ROW_STEPS: i64 = 16;
/// Steps that a strip of columns takes while its copy is in the second-level cache.
pub const STRIP_STEPS: i64 = 32;
/// Rows in a transposed copy: four vectors of doubles on the widest CPU.
pub const TRANSPOSED_ROWS: i64 = 32;

// Cache tiles

/// Bytes along the innermost side of a tile: a page, which is as far as prefetchers follow a stream.
pub const TILE_ROW_BYTES: i64 = 4096;
/// Iterations along the outer sides of a tile: of two loops, of three, and of more.
pub const LONG_TILE_SIDE: i64 = 64;
pub const TILE_SIDE: i64 = 32;
pub const SHORT_TILE_SIDE: i64 = 8;
/// Iterations that a loop is taken to run where it is not tiled.
pub const USUAL_EXTENT: i64 = 1024;
/// Rows that advance together along a diagonal.
pub const DIAGONAL_ROWS: i64 = 16;
/// Iterations up to which a loop counts as short: a little above a block of steps.
pub const MAX_SHORT_LOOP: i64 = 256;

// Vectors

/// Rows whose recurrences run side by side: the latency of an addition, times the additions that start in a cycle.
pub const JAMMED_ROWS: i64 = 8;
/// Elements up to which a row is too short for vectors, and LLVM unrolls it.
pub const MAX_SHORT_ROW: i64 = 8;
/// Terms from which partial sums pay.
pub const LONG_SUM: i64 = 256;
/// Vectors of sums that hide the latency of an addition, and the most lanes that they have together.
pub const SUM_VECTORS: i64 = 4;
pub const MAX_SUM_LANES: i64 = 64;
/// Vectors up to which a loop of known length is written out.
pub const MAX_STRAIGHT_VECTORS: i64 = 8;
/// Vectors from which it pays to run a few scalar iterations first, to align the stores.
pub const MIN_VECTORS_TO_PEEL: i64 = 16;
/// The same where one masked vector does that.
pub const MIN_VECTORS_TO_ALIGN: i64 = 6;
/// Operations from which a masked vector beats the scalar iterations at an end, though its stores cannot be forwarded.
pub const MIN_MASKED_OPS: usize = 6;
/// Operations up to which a short body is unrolled, since counting would take a good part of its time.
pub const MAX_UNROLLED_OPS: usize = 32;
/// Lanes up to which a strip gets a version without tests for when it is full.
pub const MAX_ISOLATED_STRIP: i64 = 32;
/// Lanes up to which a partial strip is not worth vectors.
pub const MAX_SCALAR_STRIP: i64 = 16;
/// Operations and lanes up to which a loop's body is written out for each step of a square that is transposed in
/// registers, and the steps by which one access may be ahead of another there. They limit code size and spills.
pub const MAX_SQUARE_OPS: i64 = 1600;
pub const MAX_SQUARE_SIDE: i64 = 16;
pub const MAX_SQUARE_SHIFT: i64 = 4;
/// Iterations without an instance that cost about as much as finding the next stretch of a loop. From counting
/// operations.
pub const MAX_IDLE_RUN: i64 = 16;
/// Iterations up to which a loop around others is not searched for such stretches. The usual tiles are within it.
pub const MAX_IDLE_TILE: i64 = 64;

// Stencils

/// Rows that one vector loop takes at a time.
pub const STENCIL_ROWS: i64 = 4;
/// The share of the rows that they would each load, up to which that pays.
pub const MAX_SHARE_OF_ROWS: f64 = 0.6;
/// Operations in such a loop, and rows that it loads if each needs a pointer of its own. They limit spills.
pub const MAX_JAMMED_OPS: i64 = 200;
pub const MAX_JAMMED_POINTERS: usize = 24;
/// Rows that keep two vectors each in registers, of the 32.
pub const MAX_SLIDING_ROWS: usize = 10;
/// Loaded rows up to which a tile is no higher than one such loop, so that its next step finds them in the first-level cache.
pub const MAX_ROWS_IN_L1: usize = 6;
/// Rows by which a consumer may lag behind its producers.
pub const MAX_SHIFT: i64 = 64;
/// The rows, and the planes, that a thread takes of such a chain for each in the seam to the next thread's.
pub const CHUNK_PER_SEAM: [i64; 2] = [32, 8];
/// How many times as many operations a chain may have once its temporaries are computed where they are read.
pub const MAX_RECOMPUTATION: usize = 3;

// Threads

/// Rows that a thread of a pipeline of fused loops takes at a time, and the bytes of each row in one stage.
pub const PIPELINE_ROWS: i64 = 16;
pub const STAGE_BYTES: i64 = 4096;
/// Elements that a core fetches ahead along a row. It takes the lines of a thread that is any nearer.
pub const PREFETCHED_ELEMENTS: i64 = 128;
/// Parts of a sum that threads share. Their number is fixed so that the result does not depend on the threads'.
pub const SUM_PARTS: i64 = 256;
/// Statement instances that a task is said to have under `--force`: enough for the runtime to share two of them.
pub const FORCED_TASK_WORK: i64 = 1 << 12;

// Temporaries

/// Bytes up to which a temporary lies on the stack, where LLVM can keep it in registers.
pub const MAX_STACK_BYTES: i64 = 512;
/// Copies of a row, and bytes of a fixed size, up to which a temporary counts as a packing buffer.
pub const FEW_COPIES: i64 = 8;
pub const SMALL_TEMPORARY_BYTES: i64 = 1 << 22;

// Loops that depend on their data

/// Lanes for each one that finishes a masked loop by itself: about what vectors take over scalars for one iteration.
pub const LANES_PER_STRAGGLER: i64 = 12;
/// Steps that the rest of a panel is updated by at a time, where rows are exchanged in between.
pub const EXCHANGE_STEPS: i64 = 16;
