//! Stencils that take several steps in one launch: diamonds in time and along the rows, as in hybrid hexagonal tiling.
//!
//! All diamonds of one height are independent, and each has a block. It walks along the columns in skewed tiles, which
//! it keeps in shared memory.

use super::GpuRecipes;
use crate::analysis::shifts::shifted;
use crate::cost::gpu::{
    DIAMOND_COLUMNS, DIAMOND_POINTS, DIAMOND_ROWS, MAX_SHARED_BYTES, MAX_SLOPE, MIN_DIAMOND_STEPS, WARP,
};
use crate::transform::{Attempt, Refusal::DoesNotFit, fits};
use crate::tree::{Dimension, Group, Piece, Tree};
use polyopt_model::{Cond, Index};
use std::collections::BTreeSet;

impl GpuRecipes<'_> {
    pub(super) fn time_tiles(&self, group: &Group) -> Attempt<Tree> {
        let axes = group.depth() - 1;
        fits(self.tiles_time && (1..=2).contains(&axes) && !self.scop.depends_on_data() && group.is_regular()?)?;
        let time = group.source_dims(self.scop).into_iter().next().ok_or(DoesNotFit)?;
        fits(group.is_forward(&time)? && self.parallelism(&group.probe(&time, 1)?.0)? == axes)?;
        let [(rising, first), (falling, second)] =
            [self.skewed(group, &time, axes, 1)?, self.skewed(group, &time, axes, -1)?];
        let usual = if axes == 1 { DIAMOND_POINTS } else { DIAMOND_ROWS };
        let side = self.tile_size(0, usual, usual);
        fits(side >= MIN_DIAMOND_STEPS * (first + second))?;
        let columns = (axes == 2).then(|| self.skewed(group, &time, 1, 1)).transpose()?;
        let band = [rising, falling];
        fits(group.keeps_all_along(&band)?)?;

        let in_steps = |tile: &Group| {
            Attempt::Ok(
                Tree::open(tile)
                    .iterate(&time)?
                    .fill(|step| self.together(step, None))?
                    .staged(self.is_interior(tile)?),
            )
        };
        let tree = self.in_waves(group, &band, &[side; 2], |diamond, _| match &columns {
            Some((dim, slope)) => {
                let halo = 2 * side / (first + second) * slope + 2;
                let fitting = MAX_SHARED_BYTES / self.point_bytes(group) / (side + 2) - halo;
                let width = if fitting >= DIAMOND_COLUMNS { DIAMOND_COLUMNS } else { WARP };
                Tree::open(diamond).tile(dim, self.tile_size(1, width, DIAMOND_COLUMNS))?.fill(in_steps)
            }
            None => in_steps(diamond),
        })?;
        Ok(tree.noting(format!("{} steps in one launch", side / (first + second))))
    }

    /// The least skew by time that makes all dependences go forwards along a subscript of the stores, which is counted
    /// from the last. Also returns its slope.
    fn skewed(&self, group: &Group, time: &Dimension, from_last: usize, sign: i64) -> Attempt<(Dimension, i64)> {
        let position = |piece: &Piece| {
            let (_, target) = self.scop.statements[piece.statement].body.stores().next()?;
            let subscript = target.subscripts.iter().rev().nth(from_last - 1)?;
            (subscript.is_affine() && subscript.divisions() == 0).then(|| subscript * sign)
        };
        let positions = group.pieces.iter().map(position).collect::<Option<Vec<Index>>>().ok_or(DoesNotFit)?;
        fits(group.probe(time, 1)?.0.varies_along(&positions))?;
        for slope in 1..=MAX_SLOPE {
            let dim = Vec::from_iter(time.iter().zip(&positions).map(|(step, position)| step * slope + position));
            if let Some(shifts) = group.shifts(&dim)? {
                return Ok((shifted(&dim, &shifts, 1), slope));
            }
        }
        Err(DoesNotFit)
    }

    /// That a tile keeps clear of the faces of its domain. Its copies then need much simpler tests.
    fn is_interior(&self, tile: &Group) -> polyopt_isl::Result<Cond> {
        let (piece, mut tests) = (&tile.pieces[tile.leader()], Vec::new());
        let exists = piece.set.without_counters().hull();
        for face in self.scop.statements[piece.statement].domain.conjuncts() {
            let Cond::NonNegative(distance) = face else { return Ok(Cond::FALSE) };
            let touches = piece.set.given(&distance.is_le(MAX_SLOPE)).without_counters().hull();
            tests.extend(distance.uses_counters().then_some(!touches.gist(&exists).to_cond()?));
        }
        polyopt_isl::Set::new(&Cond::all(tests)).simplified().to_cond()
    }

    /// Of one element of each grid.
    fn point_bytes(&self, group: &Group) -> i64 {
        let accesses = group.pieces.iter().flat_map(|piece| self.scop.statements[piece.statement].body.accesses());
        let grids = accesses
            .filter(|(_, access)| access.subscripts.len() > 1)
            .map(|(op, access)| (access.array, op.ty.bytes()));
        BTreeSet::from_iter(grids).iter().map(|grid| grid.1).sum::<i64>().max(1)
    }
}
