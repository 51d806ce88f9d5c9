//! Sequences of transformations that suit a kind of loop nest. They propose; the cost model chooses.

pub mod cpu;
pub mod gpu;
pub mod prepare;
