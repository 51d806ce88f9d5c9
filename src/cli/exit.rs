//! Exit statuses. clap gives 2 for wrong usage.

pub const EXIT_BAD_INPUT: u8 = 1;
pub const EXIT_BUG: u8 = 3;
pub const EXIT_MISMATCH: u8 = 4;
