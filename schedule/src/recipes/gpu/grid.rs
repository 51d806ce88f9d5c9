//! The shapes of kernels: how a group's parallel loops are divided among blocks.

use super::GpuRecipes;
use crate::analysis::contraction::Fit;
use crate::analysis::strides::Strides;
use crate::cost::gpu::{BLOCK_THREADS, CELLS_PER_THREAD, JAMMED_POINTS, MAX_PRODUCT_TILE, PRODUCT_TILE, STRIP, WARP};
use crate::transform::{Attempt, Refusal::DoesNotFit, fits};
use crate::tree::{Dimension, Group, Shape, Tree};
use polyopt_model::Var;

impl GpuRecipes<'_> {
    /// Each thread takes whole points of up to three parallel dimensions. What a point does is left open.
    pub(super) fn point_kernel(&self, group: &Group, dims: &[&Dimension]) -> Attempt<Tree> {
        let jam = if dims.len() > 1 && dims.len() == group.depth() { JAMMED_POINTS } else { 1 };
        let width = self.tile_size(dims.len() - 1, [BLOCK_THREADS, 2 * WARP, WARP][dims.len() - 1], BLOCK_THREADS);
        // For each dimension: the points of one thread, the distance between its threads, and their number.
        let (mut shares, mut threads) = (Vec::new(), 1);
        for level in (0..dims.len()).rev() {
            let each = if level == 0 { jam } else { 1 };
            let most = if shares.is_empty() { width } else { BLOCK_THREADS / threads };
            let count = (self.tile_size(level, most * each, most * each) + each - 1) / each;
            shares.push((each, threads, count));
            threads *= count;
        }
        let mut tree = Tree::open(&group.unordered());
        for (position, (dim, &(each, _, count))) in dims.iter().zip(&shares).enumerate().rev() {
            tree = tree.map_to_blocks(dim, count * each, position)?;
        }
        for (dim, &(each, stride, count)) in dims.iter().zip(&shares).rev() {
            tree = tree.map_to_threads(dim, each, stride, count)?;
        }
        if jam > 1 {
            tree = tree.vectorize(dims[dims.len() - 1])?;
        }
        Ok(tree.launched(threads))
    }

    /// Each block takes a tile of a contraction's elements.
    pub(super) fn product_kernel(&self, group: &Group) -> Attempt<Tree> {
        let sides = [0, 1].map(|level| self.tile_size(level, PRODUCT_TILE, MAX_PRODUCT_TILE));
        let threads = ((sides[0] * sides[1] / CELLS_PER_THREAD).max(1) as u64).next_power_of_two() as i64;
        Ok(self.product_tiles(group, sides, true)?.launched(threads.clamp(2 * WARP, BLOCK_THREADS)))
    }

    /// The outermost loop over whole products goes along z.
    fn product_tiles(&self, group: &Group, [rows, columns]: [i64; 2], is_outermost: bool) -> Attempt<Tree> {
        match group.as_contraction(self.scop)? {
            Some(Fit::Whole(contraction)) if self.suits_register_tiles(group, &contraction) => {
                let down = Tree::open(&group.unordered()).map_to_blocks(&group.along(contraction.row, 1), rows, 1)?;
                let tiles = down.map_to_blocks(&group.along(contraction.column, 1), columns, 0)?;
                tiles.fill(|tile| {
                    fits(self.is_tile(tile, &contraction)?)?;
                    Ok(Tree::new(tile, Shape::Contraction(contraction.clone())))
                })
            }
            Some(Fit::Batched(dim)) => {
                let tree = Tree::open(group);
                let batches = if is_outermost { tree.map_to_blocks(&dim, 1, 2)? } else { tree.iterate(&dim)? };
                batches.fill(|product| self.product_tiles(product, [rows, columns], false))
            }
            _ => Err(DoesNotFit),
        }
    }

    /// Each block takes a strip of a parallel dimension, or one block takes all.
    pub(super) fn strip_kernel(&self, group: &Group, parallel: Option<&(Var, Dimension)>) -> Attempt<Tree> {
        let mut tree = Tree::open(group);
        if let Some((_, dim)) = parallel {
            let (one, _) = group.probe(dim, 1)?;
            let along_rows = |&var: &Var| Strides::along(self.scop, &one.pieces[0], var).suits_vectors();
            let combines = one.is_reduction(self.scop) && one.pieces[0].free.iter().any(along_rows);
            tree = tree.map_to_blocks(dim, if combines { 1 } else { self.tile_size(0, STRIP, BLOCK_THREADS) }, 0)?;
        }
        Ok(tree.fill(|strip| self.block(strip))?.launched_as_blocks())
    }
}

impl Tree {
    /// This as a kernel whose blocks have threads only if there is work for them.
    pub(super) fn launched_as_blocks(self) -> Tree {
        let threads = if self.any(&Shape::occupies_block) { BLOCK_THREADS } else { 1 };
        self.launched(threads)
    }
}
