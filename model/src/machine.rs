//! What scheduling needs to know of a CPU.

use crate::Packed;

/// One core, with its own caches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Machine {
    pub vector_bytes: i64,
    pub vector_registers: i64,
    /// Whether `llvm.fmuladd` rounds once.
    pub fuses_multiply_add: bool,
    /// The operations on bytes that take one instruction, at the full width of its vectors.
    pub byte_sums: &'static [Packed],
    pub l1_bytes: i64,
    pub l2_bytes: i64,
}
