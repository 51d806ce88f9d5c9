//! What programs compute, and how two results differ.

mod compare;
mod dump;
mod raw;
pub mod text;

pub use compare::{Array, Tolerance, differences, largest_difference};
pub use dump::Dump;
pub use raw::{Layout, read_raw};
