//! What things cost, and every size that was tuned.
//!
//! [`CostModel`] prices the original loops and new ones in the same way: `profile` reduces loops to the cycles of their
//! bodies, `estimate` sums those and the traffic of the caches at one size, and `condition` learns from many `sizes`
//! where the new loops win.

mod branches;
mod code;
mod condition;
pub mod cpu;
pub mod device;
mod estimate;
pub mod gpu;
mod model;
mod profile;
mod recurrence;
mod scope;
mod sizes;
mod source;
mod throughput;
pub mod timings;
mod traffic;
mod values;

pub use model::{CostModel, DeviceVerdict, Example, Verdict};
