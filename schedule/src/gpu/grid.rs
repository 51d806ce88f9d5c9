//! The shapes of kernels: how a group's parallel loops are divided among blocks.

use super::{BLOCK_THREADS, Mapper, WARP};
use crate::contraction::Fit;
use crate::group::{Axis, Group};
use crate::tree::{Role, Shape, Tree};
use polyopt_isl::Result;
use polyopt_model::Var;

/// The points that one thread computes side by side.
const JAMMED_POINTS: i64 = 4;
/// The side of the tile of a product that one block computes.
const PRODUCT_TILE: i64 = 64;
const MAX_PRODUCT_TILE: i64 = 128;
/// The elements of that tile that one thread keeps in registers, unless the block is full.
const CELLS_PER_THREAD: i64 = 32;
/// A strip is one cache line of doubles wide. Narrow strips make many blocks.
const STRIP: i64 = 16;

impl Mapper<'_> {
    /// Each thread takes whole points of up to three parallel axes, and needs nothing from the others.
    pub(super) fn point_kernel(
        &self,
        group: &Group,
        axes: &[&Axis],
        point: &dyn Fn(&Group) -> Result<Tree>,
    ) -> Result<Tree> {
        let jam = if axes.len() > 1 && axes.len() == group.depth() { JAMMED_POINTS } else { 1 };
        let usual_width = if axes.len() == 1 {
            BLOCK_THREADS
        } else if axes.len() == 2 {
            2 * WARP
        } else {
            WARP
        };
        let width = self.tile_size(axes.len() - 1, usual_width, BLOCK_THREADS);
        let (mut blocks, mut threads, mut stride) = (Vec::new(), Vec::new(), 1);
        for (dimension, &axis) in axes.iter().enumerate() {
            let each = if dimension + 1 == axes.len() { jam } else { 1 };
            let room = if dimension == 0 { width } else { BLOCK_THREADS / stride };
            let asked = self.tile_size(axes.len() - 1 - dimension, room * each, room * each);
            let count = (asked + each - 1) / each;
            blocks.push((axis, count * each, Role::Blocks(dimension)));
            threads.push((axis, each, Role::Threads { stride, count }));
            stride *= count;
        }
        let jammed = axes.last().filter(|_| jam > 1).map(|&axis| (axis, 1, Role::Vector));
        let loops: Vec<_> = jammed.into_iter().chain(threads).chain(blocks).collect();
        let points = Group::unordered(group.pieces.clone());
        Ok(self.nest(&points, &loops, point)?.launched(stride))
    }

    /// Each block takes a tile of a contraction's elements.
    pub(super) fn product_kernel(&self, group: &Group) -> Result<Option<Tree>> {
        let sides = [0, 1].map(|level| self.tile_size(level, PRODUCT_TILE, MAX_PRODUCT_TILE));
        let threads = ((sides[0] * sides[1] / CELLS_PER_THREAD).max(1) as u64).next_power_of_two() as i64;
        let tiles = self.product_tiles(group, sides, Role::Blocks(2))?;
        Ok(tiles.map(|tiles| tiles.launched(threads.clamp(2 * WARP, BLOCK_THREADS))))
    }

    /// `batches` is the role of a loop over whole products.
    fn product_tiles(&self, group: &Group, sides: [i64; 2], batches: Role) -> Result<Option<Tree>> {
        match group.as_contraction(self.scop)? {
            Some(Fit::Whole(contraction)) if self.has_few_operands(group, &contraction) => {
                let [rows, columns] = [contraction.row, contraction.column].map(|var| group.along(var, 1));
                let loops = [(&columns, sides[1], Role::Blocks(0)), (&rows, sides[0], Role::Blocks(1))];
                let tile = |tile: &Group| Ok(Tree::new(tile, Shape::Contraction(contraction.clone())));
                self.nest(&Group::unordered(group.pieces.clone()), &loops, &tile).map(Some)
            }
            Some(Fit::Batched(axis)) => {
                let var = self.names.fresh();
                let body = self.product_tiles(&group.iteration(&axis, 1, var)?, sides, Role::Sequential)?;
                Ok(body.map(|body| {
                    Tree::new(group, Shape::Loop { var, axis, size: 1, role: batches, body: Box::new(body) })
                }))
            }
            _ => Ok(None),
        }
    }
    /// Each block takes a strip of a parallel axis, or one block takes all.
    pub(super) fn strip_kernel(&self, group: &Group, axis: Option<&(Var, Axis)>) -> Result<Tree> {
        let tree = match axis {
            None => self.block(group)?,
            Some((_, axis)) => {
                let one = group.iteration(axis, 1, self.names.fresh())?;
                let combines = one.is_reduction(self.scop) && self.walks_along_rows(&one);
                let size = if combines { 1 } else { self.tile_size(0, STRIP, BLOCK_THREADS) };
                Tree::looped(group, self.names, axis, size, Role::Blocks(0), |strip, _| self.block(strip))?
            }
        };
        Ok(tree.launched_as_blocks())
    }

    fn walks_along_rows(&self, group: &Group) -> bool {
        let piece = &group.pieces[0];
        piece.free.iter().any(|&var| crate::axes::Walk::along(self.scop, piece, var).suits_vectors())
    }
}

impl Tree {
    /// This as a kernel whose blocks have threads only if there is work for them.
    pub(super) fn launched_as_blocks(self) -> Tree {
        let threads = if self.any(&Shape::occupies_block) { BLOCK_THREADS } else { 1 };
        self.launched(threads)
    }
}
