//! The sizes that recipes and lowering choose for a GPU.
//!
//! The limits are from CUDA's programming guide. No choice has been measured on a GPU: each follows from those limits
//! and from the registers that `ptxas` reports.

/// Threads in a warp, and in a block. Every device in use takes blocks of this size.
pub const WARP: i64 = 32;
pub const BLOCK_THREADS: i64 = 256;
/// Bytes of shared memory that CUDA gives a block without being asked.
pub const MAX_SHARED_BYTES: i64 = 48 << 10;
/// Bytes in the widest load from shared memory.
pub const SHARED_ALIGNMENT: i64 = 16;
/// Blocks along one dimension that every back end takes. A larger grid is launched in parts.
pub const MAX_GRID: i64 = 65535;

/// Blocks that share a sum.
pub const SUM_BLOCKS: i64 = 512;

/// Points that one thread computes side by side.
pub const JAMMED_POINTS: i64 = 4;
/// Rows in a strip: one cache line of doubles. Narrow strips make many blocks.
pub const STRIP: i64 = 16;

/// Elements along each side of the tile of a product that one block computes, usually and at most.
pub const PRODUCT_TILE: i64 = 64;
pub const MAX_PRODUCT_TILE: i64 = 128;
/// Elements of that tile that one thread keeps in registers, unless the block is full.
pub const CELLS_PER_THREAD: i64 = 32;
/// Values of one step that fit in shared memory, whatever the tile.
pub const MAX_OPERANDS: usize = 8;
/// Steps in a chunk of a product. With 16, what is fetched takes so many registers that two blocks fill a multiprocessor.
pub const PRODUCT_CHUNK: i64 = 8;

/// Steps of an elimination between two updates of the rest. A square of so many doubles fits in shared memory.
pub const BLOCK_STEPS: i64 = 64;
/// Points along the side of a tile in a wavefront, and along its outermost member where the band has three or more.
pub const WAVE_TILE: i64 = 32;
pub const WAVE_STEPS: i64 = 16;

/// The widest row of a diamond in a grid of one dimension and of two, and the columns that its block stages at a time.
/// Two grids of doubles then fit in shared memory.
pub const DIAMOND_POINTS: i64 = 512;
pub const DIAMOND_ROWS: i64 = 24;
pub const DIAMOND_COLUMNS: i64 = 64;
/// Rows by which a stencil may reach out in one step, and the steps that a launch must then take.
pub const MAX_SLOPE: i64 = 4;
pub const MIN_DIAMOND_STEPS: i64 = 2;

/// Bytes that one chunk of a long loop should stage, and the fewest and most iterations that it takes.
pub const CHUNK_BYTES: i64 = 40 << 10;
pub const MIN_CHUNK: i64 = 16;
pub const MAX_CHUNK: i64 = 1024;
/// Iterations up to which a loop is staged whole.
pub const MAX_SHORT_LOOP: i64 = 256;
/// Elements that one thread has in flight while it stages, and the size of a condition up to which that holds.
pub const COPIES_AT_ONCE: i64 = 8;
pub const SIMPLE_TEST: usize = 60;
