//! Maps loops to a GPU's blocks and threads.

use super::refusal::Attempt;
use crate::tree::{Role, Shape, Tree};
use polyopt_model::{Cond, Index};

impl Tree {
    /// Each block along x, y or z of the grid takes one tile.
    pub fn map_to_blocks(self, dim: &[Index], size: i64, grid_dimension: usize) -> Attempt<Tree> {
        self.at_once(dim, size, Role::Blocks(grid_dimension))
    }

    /// A block's threads form `count` sets of `stride` neighbours, which take the tiles in turn.
    pub fn map_to_threads(self, dim: &[Index], size: i64, stride: i64, count: i64) -> Attempt<Tree> {
        self.at_once(dim, size, Role::Threads { stride, count })
    }

    /// All of this on copies of its data in shared memory. `usual` is a case that deserves code of its own.
    pub fn staged(self, usual: Cond) -> Tree {
        Tree { pieces: self.pieces.clone(), notes: Vec::new(), shape: Shape::Staged { body: Box::new(self), usual } }
    }

    /// All of this as one kernel, with so many threads in a block.
    pub fn launched(self, threads: i64) -> Tree {
        Tree { pieces: self.pieces.clone(), notes: Vec::new(), shape: Shape::Launch { threads, body: Box::new(self) } }
    }
}
