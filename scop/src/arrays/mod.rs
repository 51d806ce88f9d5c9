//! The arrays that a region touches, and their dimensions.

pub mod memory;
pub mod shape;
