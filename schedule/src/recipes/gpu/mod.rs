//! Recipes for a GPU, in three levels: the host's loops launch kernels, a kernel's blocks take independent
//! tiles, and the threads of a block share a tile's parallel loops with barriers between them.

mod block;
mod controls;
mod grid;
mod host;
mod imported;
mod obstacles;
mod time_tiles;

pub use obstacles::obstacle;

use crate::analysis::bounds::{VALUE, short_side, values_of};
use crate::analysis::contraction::{Operands, Side, instances_of};
use crate::analysis::strides::Strides;
use crate::cost::gpu::MAX_OPERANDS;
use crate::imported::Times;
use crate::knobs::Knob;
use crate::options::Options;
use crate::transform::{Attempt, Slab};
use crate::tree::{Contraction, Dimension, Group, Tree};
use polyopt_isl::Result;
use polyopt_model::{Scop, Var};

pub struct GpuRecipes<'a> {
    pub scop: &'a Scop,
    pub options: &'a Options,
    pub tiles_time: bool,
}

/// The variable and the direction of the innermost sequential loop, at which counters can be split.
type Position = Option<(Var, i64)>;

/// A sequential loop, and how many parallel loops it leaves inside.
struct Sweep {
    dim: Dimension,
    sign: i64,
    parallelism: usize,
}

impl GpuRecipes<'_> {
    /// The user's schedule if there is one, and otherwise all that fits.
    pub fn schedule(&self, group: &Group) -> Attempt<Tree> {
        match &self.options.order {
            Some(order) => self.follow(&Times::start(group, order)?),
            None => self.around_controls(group),
        }
    }

    /// The size that `--tile` gives a level, within what the hardware allows.
    fn tile_size(&self, level: usize, usual: i64, most: i64) -> i64 {
        self.options.size(level, Knob::GPU_TILES[level.min(2)], usual).min(most)
    }

    /// The first is the one along which neighbouring threads touch neighbouring elements.
    fn parallel_dims(&self, group: &Group) -> Result<Vec<(Var, Dimension)>> {
        let mut dims = group.parallel_dims(self.scop)?;
        dims.sort_by_key(|(counter, dim)| {
            let strides = Strides::of(self.scop, &group.pieces, dim);
            (strides.scattered, std::cmp::Reverse((strides.consecutive, *counter)))
        });
        Ok(dims)
    }

    /// Whether the values of one step fit in shared memory, whatever the tile, and no step is skipped.
    fn suits_register_tiles(&self, group: &Group, contraction: &Contraction) -> bool {
        Operands::of(self.scop, &group.pieces[0], contraction.row, contraction.column).is_some_and(|operands| {
            operands.condition.is_none()
                && operands.packed(Side::Row).len() + operands.packed(Side::Column).len() <= MAX_OPERANDS
        })
    }

    /// Whether a block can tell where its rows and columns start.
    fn is_tile(&self, tile: &Group, contraction: &Contraction) -> Result<bool> {
        let instances = instances_of(&tile.pieces)?;
        let side = |counter: Var| short_side(&values_of(&instances, &counter.into()).relaxed(), VALUE);
        Ok(side(contraction.row)?.is_some() && side(contraction.column)?.is_some())
    }

    /// The fewest parallel loops that a deepest component has.
    fn parallelism(&self, group: &Group) -> Result<usize> {
        let mut fewest = group.depth();
        for part in group.parts() {
            if part.depth() == group.depth() {
                fewest = fewest.min(part.parallel_dims(self.scop)?.len());
            }
        }
        Ok(fewest)
    }

    /// The group split at the row and column of the loop around it, if that frees a loop.
    fn split_at_position(&self, group: &Group, position: Position) -> Result<Option<Group>> {
        let Some((var, sign)) = position else { return Ok(None) };
        if !group.is_regular()? {
            return Ok(None);
        }
        let parts = group.split_at(&[Slab::new(var, sign, 1)], &[])?;
        Ok((self.parallelism(&parts)? > 0).then_some(parts))
    }

    /// The loop along a counter that leaves the most parallelism inside it, if that is more than `beyond`.
    fn best_sweep(&self, group: &Group, beyond: usize) -> Result<Option<Sweep>> {
        let mut best: Option<Sweep> = None;
        for &counter in &group.pieces[group.leader()].free {
            let Some(dim) = group.forward_dim(self.scop, counter)? else { continue };
            let ((body, var), sign) = (group.probe(&dim, 1)?, group.direction(&dim));
            let parallelism = match self.parallelism(&body)? {
                0 => {
                    self.split_at_position(&body, Some((var, sign)))?.map_or(Ok(0), |parts| self.parallelism(&parts))?
                }
                found => found,
            };
            if parallelism > best.as_ref().map_or(beyond, |best| best.parallelism) {
                best = Some(Sweep { dim, sign, parallelism });
            }
            if parallelism + 1 >= group.depth() && parallelism > beyond {
                break;
            }
        }
        Ok(best)
    }

    /// The source's outer loop, if the group falls apart inside it or has loops to spare.
    fn source_sweep(&self, group: &Group) -> Result<Option<Sweep>> {
        let Some(dim) = group.source_dims(self.scop).into_iter().next() else { return Ok(None) };
        let helps = group.is_forward(&dim)? && (group.depth() > 2 || group.probe(&dim, 1)?.0.components().len() > 1);
        Ok(helps.then_some(Sweep { dim, sign: 1, parallelism: 0 }))
    }
}
