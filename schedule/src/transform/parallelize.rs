//! Loops that a CPU's threads share.

use super::refusal::Attempt;
use super::tile::ensure_independent;
use crate::tree::{Role, Shape, Tree};
use polyopt_model::Index;

impl Tree {
    /// Threads claim tiles of `size` positions along a dimension.
    pub fn parallelize(self, dim: &[Index], size: i64) -> Attempt<Tree> {
        self.at_once(dim, size, Role::Shared)
    }

    /// Each thread takes one range of a dimension, along which the instances stay open.
    pub fn parallelize_in_ranges(self, dim: &[Index]) -> Attempt<Tree> {
        self.fill(|group| {
            ensure_independent(group, dim, 1)?;
            let (first, last) = (group.names.fresh(), group.names.fresh());
            let body = Box::new(Tree::open(&group.given(|piece| dim[piece].within(first, last))?));
            Ok(Tree::new(group, Shape::Ranges { first, last, dim: dim.to_vec(), body }))
        })
    }

    /// Threads claim tiles in their order. What depends on an earlier tile must then go into [`Tree::stage`].
    pub fn pipeline(self, dim: &[Index], size: i64) -> Attempt<Tree> {
        self.in_order(dim, size, Role::Pipelined)
    }

    /// Tiles that each wait for those at the same position in the pipeline's earlier iterations.
    pub fn stage(self, dim: &[Index], size: i64) -> Attempt<Tree> {
        self.in_order(dim, size, Role::Stages)
    }
}
