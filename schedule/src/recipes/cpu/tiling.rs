//! Cache tiles on a permutable band from isl's scheduler, with a wavefront of tiles where no member is parallel.

use super::blocking::LAST_BLOCK_LEVEL;
use super::context::{Around, CpuRecipes};
use crate::analysis::contraction::Roles;
use crate::analysis::dimensions::diagonal;
use crate::analysis::strides::Strides;
use crate::cost::cpu::*;
use crate::knobs::Knob;
use crate::transform::{Attempt, Slab, fits, optional};
use crate::tree::{Dimension, Group, Tree};
use polyopt_isl::Result;
use polyopt_model::Var;
use std::collections::BTreeSet;

impl CpuRecipes<'_> {
    pub(super) fn tiled(&self, group: &Group, parallel: &[(Var, Dimension)], around: Around) -> Attempt<Tree> {
        let leader = &group.pieces[group.leader()];
        let strides =
            Vec::from_iter(leader.free.iter().map(|&counter| (counter, Strides::along(self.scop, leader, counter))));
        let reuses = group.depth() > 2
            && strides.iter().any(|along| along.1.fixed > 0)
            && !self.keeps_sums(group, parallel, around);
        let transposes = parallel.len() == group.depth() && strides.iter().all(|along| along.1.scattered > 0);
        let is_wanted = !self.options.tile.is_empty() || reuses || transposes || parallel.is_empty();
        fits(is_wanted && !around.is_tiled && group.depth() > 1 && group.is_regular()?)?;
        if group.depth() == 2
            && parallel.is_empty()
            && let Some(tree) = optional(self.rows_in_strips(group, around))?
        {
            return Ok(tree);
        }

        // The sizes of blocks make isl's scheduler very slow.
        fits(self.scop.pinned.is_empty() || group.dependences.is_empty())?;
        let mut band = group.permutable_band(self.scop)?;
        fits(band.len() > 1)?;
        // The member that walks along rows goes innermost, where tiles are long.
        let along_rows =
            strides.iter().max_by_key(|(_, along)| (along.consecutive, std::cmp::Reverse(along.scattered)));
        band.sort_by_key(|dim| along_rows.is_some_and(|&(var, _)| leader.resolve(&dim[group.leader()]).uses(var)));
        let sizes = self.tile_sizes(group, band.len(), transposes);

        let (tiles, order) = self.tile_loops(group, &band, &sizes, around)?;
        let mut numbers = Vec::from_iter(order.into_iter().zip(tiles.counters()));
        numbers.sort();
        let slabs =
            Vec::from_iter(numbers.into_iter().map(|(at, var)| Slab::new(var, group.direction(&band[at]), sizes[at])));
        let inside = if tiles.uses_threads() { around.shared() } else { around };
        let change = format!("tiled {}", Vec::from_iter(sizes.iter().map(i64::to_string)).join("×"));
        tiles.noting(change).fill(|tile| self.points(tile, &band, &slabs, inside.tiled()))
    }

    /// One step of the outermost member should find its data where the step before left it.
    fn tile_sizes(&self, group: &Group, members: usize, transposes: bool) -> Vec<i64> {
        if let Some(asked) = (0..members).map(|member| self.options.tile_size(member)).collect() {
            return asked;
        }
        let statements = group.pieces.iter().map(|piece| &self.scop.statements[piece.statement]);
        let accesses = statements.flat_map(|statement| statement.body.accesses());
        let large = accesses.filter(|(_, access)| access.subscripts.len() + 1 >= group.depth());
        let arrays = BTreeSet::from_iter(large.map(|(op, access)| (access.array, op.ty.bytes())));
        let point_bytes = arrays.iter().map(|array| array.1).sum::<i64>().max(1);
        let (points, row) = (self.machine.l2_bytes / 2 / point_bytes, TILE_ROW_BYTES / self.element_bytes(group));
        let mut sizes = match (members, group.depth() - members) {
            _ if transposes => vec![TILE_SIDE; members],
            (2, 0) => vec![LONG_TILE_SIDE, self.machine.l1_bytes / 2 / point_bytes],
            (3, 0) => vec![TILE_SIDE, (points / row / 2).clamp(SHORT_TILE_SIDE, TILE_SIDE), row],
            (_, 0) => {
                // Rows are short here, and a skewed tile should seldom cut one in two.
                let rows = (points / (SHORT_TILE_SIDE * row / 2)).clamp(SHORT_TILE_SIDE / 2, TILE_SIDE);
                [vec![SHORT_TILE_SIDE; members - 2], vec![rows, 2 * row]].concat()
            }
            _ if points < TILE_SIDE * USUAL_EXTENT => vec![TILE_SIDE; members],
            _ => [vec![TILE_SIDE; members - 1], vec![LONG_TILE_SIDE]].concat(),
        };
        if let (Some((count, loaded)), [.., rows, _]) = (self.stencil_rows(group), &mut sizes[..]) {
            *rows = if members == 3 && loaded <= MAX_ROWS_IN_L1 { count } else { (*rows + count / 2) / count * count };
        }
        sizes.iter_mut().zip(Knob::TILES).for_each(|(size, knob)| *size = self.choose(knob, *size));
        sizes
    }

    /// The loops over tiles, and the member of the band that each is for.
    fn tile_loops(
        &self,
        group: &Group,
        band: &[Dimension],
        sizes: &[i64],
        around: Around,
    ) -> Attempt<(Tree, Vec<usize>)> {
        let (mut tree, mut order) = (Tree::open(group), Vec::from_iter(0..band.len()));
        let are_parallel = band.iter().map(|dim| group.is_parallel(dim)).collect::<Result<Vec<_>>>()?;
        match are_parallel.iter().position(|&is_parallel| is_parallel) {
            Some(member) if around.has_threads => {
                order[..=member].rotate_right(1);
                tree = tree.parallelize(&band[member], sizes[member])?;
            }
            None if around.has_threads && group.keeps_all_along(&band[..2])? => {
                tree = tree.noting("wavefront of tiles").pipeline(&band[0], sizes[0])?.stage(&band[1], sizes[1])?;
            }
            _ => {}
        }
        for &member in &order[tree.counters().len()..] {
            tree = tree.tile(&band[member], sizes[member])?;
        }
        Ok((tree, order))
    }

    /// Inside one tile.
    fn points(&self, tile: &Group, band: &[Dimension], slabs: &[Slab], around: Around) -> Attempt<Tree> {
        if band.len() < tile.depth() && Roles::of(self.scop, &tile.pieces[tile.leader()])?.is_some() {
            // A loop that is not tiled may run through finished tiles for most of its length.
            let parts = tile.split_at(slabs, &[])?;
            if parts.has_bulk(self.scop)? {
                return self.off_diagonal(&parts, Around { block_level: LAST_BLOCK_LEVEL, ..around });
            }
        }
        if tile.components().len() > 1 || !tile.parallel_dims(self.scop)?.is_empty() || band.len() < tile.depth() {
            return self.group(tile, around);
        }
        self.band_loops(tile, band, around)
    }

    /// Loops along the members until what is left has independent iterations.
    fn band_loops(&self, group: &Group, band: &[Dimension], around: Around) -> Attempt<Tree> {
        let tree = Tree::open(group);
        match band {
            [outer, _] if self.has_sequential_part(&group.probe(outer, 1)?.0)? => {
                let strips = tree.tile(outer, self.choose(Knob::DiagonalRows, DIAGONAL_ROWS))?;
                self.finish(strips.iterate(&diagonal(band))?.noting("diagonals in vectors"), around)
            }
            [rows, _] if let Some((count, _)) = self.stencil_rows(group) => {
                self.finish(tree.tile(rows, count)?, around)
            }
            // Statements that alternate row by row find each other's rows in the first-level cache.
            [outer, rest @ ..]
                if !rest.is_empty() && (group.components().len() > 1 || self.has_sequential_part(group)?) =>
            {
                tree.iterate(outer)?.fill(|body| self.band_loops(body, rest, around))
            }
            _ => self.group(group, around),
        }
    }

    /// The most rows that one of the deepest pieces takes at a time, and those that it then loads.
    pub(super) fn stencil_rows(&self, group: &Group) -> Option<(i64, usize)> {
        let deepest = group.pieces.iter().filter(|piece| piece.free.len() == group.depth());
        deepest.filter_map(|piece| self.rows_at_a_time(piece)).max()
    }

    /// Whether some component has loops, and no parallel one.
    fn has_sequential_part(&self, group: &Group) -> Result<bool> {
        let mut parts = group.parts().into_iter().filter(|part| part.depth() > 0);
        parts.try_fold(false, |found, part| Ok(found || part.parallel_dims(self.scop)?.is_empty()))
    }
}
