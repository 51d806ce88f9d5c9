//! Maps a region to a GPU, in three levels: the host's loops launch kernels, a kernel's blocks take independent
//! tiles, and the threads of a block share a tile's parallel loops with barriers between them.

mod block;
mod given;
mod grid;
mod host;
mod obstacles;

pub use obstacles::obstacle;

use crate::axes::Walk;
use crate::contraction::{Operands, Side};
use crate::group::{Axis, Group, cut_at};
use crate::tree::{Contraction, Names, Role, Tree};
use crate::{Knob, Options};
use polyopt_isl::Result;
use polyopt_model::{Index, Scop, Var};

/// Every device in use takes blocks of this size.
const BLOCK_THREADS: i64 = 256;
const WARP: i64 = 32;

pub struct Mapper<'a> {
    pub scop: &'a Scop,
    pub options: &'a Options,
    pub names: &'a Names,
}

/// The variable and the direction of the innermost sequential loop, at which counters can be cut.
type Position = Option<(Var, i64)>;

/// A sequential loop, and how many parallel loops it leaves inside.
struct Sweep {
    axis: Axis,
    sign: i64,
    parallelism: usize,
}

impl Mapper<'_> {
    /// The size that `--tile` gives a level, within what the hardware allows.
    fn tile_size(&self, level: usize, usual: i64, most: i64) -> i64 {
        self.options.size(level, Knob::GPU_TILES[level.min(2)], usual).min(most)
    }

    /// The first is the one along which neighbouring threads touch neighbouring elements.
    fn parallel_axes(&self, group: &Group) -> Result<Vec<(Var, Axis)>> {
        let mut axes = group.parallel_axes(self.scop)?;
        axes.sort_by_key(|(counter, axis)| {
            let walk = Walk::of(self.scop, group, axis);
            (walk.scattered, std::cmp::Reverse((walk.consecutive, *counter)))
        });
        Ok(axes)
    }

    /// Loops around `inner`, each given by its axis, tile size and role. The last is outermost.
    fn nest(
        &self,
        group: &Group,
        loops: &[(&Axis, i64, Role)],
        inner: &dyn Fn(&Group) -> Result<Tree>,
    ) -> Result<Tree> {
        match loops.split_last() {
            Some((&(axis, size, role), rest)) => {
                Tree::looped(group, self.names, axis, size, role, |body, _| self.nest(body, rest, inner))
            }
            None => inner(group),
        }
    }

    /// Whether the values of one step fit in shared memory, whatever the tile.
    fn has_few_operands(&self, group: &Group, contraction: &Contraction) -> bool {
        const MAX_OPERANDS: usize = 8;
        Operands::of(self.scop, &group.pieces[0], contraction.row, contraction.column).is_some_and(|operands| {
            operands.packed(Side::Row).len() + operands.packed(Side::Column).len() <= MAX_OPERANDS
        })
    }

    fn in_one_thread(&self, group: &Group) -> Result<Tree> {
        Tree::in_source_order(self.scop, group, self.names)
    }

    /// The fewest parallel loops that a deepest component has.
    fn parallelism(&self, group: &Group) -> Result<usize> {
        let mut fewest = group.depth();
        for part in group.components().iter().map(|component| group.select(component)) {
            if part.depth() == group.depth() {
                fewest = fewest.min(part.parallel_axes(self.scop)?.len());
            }
        }
        Ok(fewest)
    }

    /// The group cut at the row and column of the loop around it, if that frees a loop.
    fn cut(&self, group: &Group, position: Position) -> Result<Option<Group>> {
        let Some((var, sign)) = position else { return Ok(None) };
        if !group.is_regular()? {
            return Ok(None);
        }
        let parts = cut_at(group, &[(var, sign, 1)])?;
        Ok((self.parallelism(&parts)? > 0).then_some(parts))
    }

    /// The loop along a counter that leaves the most parallelism inside it, if that is more than `beyond`.
    fn best_sweep(&self, group: &Group, beyond: usize) -> Result<Option<Sweep>> {
        let mut best: Option<Sweep> = None;
        for &counter in &group.pieces[group.leader()].free {
            let Some(axis) = group.forward_axis(self.scop, counter)? else { continue };
            let (var, sign) = (self.names.fresh(), axis[group.leader()].coefficient(counter));
            let body = group.iteration(&axis, 1, var)?;
            let parallelism = match self.parallelism(&body)? {
                0 => self.cut(&body, Some((var, sign)))?.map_or(Ok(0), |parts| self.parallelism(&parts))?,
                found => found,
            };
            if parallelism > best.as_ref().map_or(beyond, |best| best.parallelism) {
                best = Some(Sweep { axis, sign, parallelism });
            }
            if parallelism + 1 >= group.depth() && parallelism > beyond {
                break;
            }
        }
        Ok(best)
    }

    /// The source's outer loop, if the group falls apart inside it or has loops to spare.
    fn source_sweep(&self, group: &Group) -> Result<Option<Sweep>> {
        let Some(axis) = group.source_axes(self.scop).into_iter().next() else { return Ok(None) };
        let helps = group.is_forward(&axis)?
            && (group.depth() > 2 || group.iteration(&axis, 1, self.names.fresh())?.components().len() > 1);
        Ok(helps.then_some(Sweep { axis, sign: 1, parallelism: 0 }))
    }
}

/// The axis across a band's members. Points with the same position on it are independent.
fn diagonal(band: &[Axis]) -> Axis {
    let pieces = band.first().map_or(0, Vec::len);
    (0..pieces).map(|piece| band.iter().map(|axis| axis[piece].clone()).sum::<Index>()).collect()
}
