//! Which stretches of a function may become regions.

pub mod calls;
pub mod exits;
pub mod lifetimes;
pub mod region;
