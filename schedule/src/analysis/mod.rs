//! Facts about a region and its groups. Nothing here changes a schedule.

pub mod band;
pub mod bounds;
pub mod contraction;
pub mod copies;
pub mod dependences;
pub mod dimensions;
pub mod footprint;
pub mod liveness;
pub mod narrow;
pub mod ranges;
pub mod reductions;
pub mod shifts;
pub mod strides;
pub mod work;
