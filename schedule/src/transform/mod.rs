//! Changes that keep a region's meaning. None judges profit.
//!
//! Those on a tree act on its open leaves, and leave open what they put inside. So they chain, from the outermost loop
//! to the innermost, and [`Tree::fill`](crate::tree::Tree::fill) hands what is left to another recipe. The others rewrite
//! a region's statements before it has a tree.

pub mod borders;
pub mod canonical;
pub mod delay;
mod distribute;
pub mod for_device;
mod grid;
pub mod if_convert;
pub mod inline;
pub mod interchange;
pub mod layout;
pub mod locals;
mod pack;
mod parallelize;
pub mod privatize;
pub mod promote;
mod refusal;
pub mod reindex;
pub mod rename;
pub mod restrict;
mod source_order;
mod split;
mod tile;
pub mod transpose;
pub mod unroll;
mod vectorize;

pub use refusal::{Attempt, Refusal, fits, optional};
pub use split::Slab;
