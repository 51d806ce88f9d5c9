//! What things cost, and every size that was tuned.

pub mod cpu;
pub mod gpu;
