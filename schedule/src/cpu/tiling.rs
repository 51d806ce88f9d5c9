//! Cache tiles on a permutable band from isl's scheduler, with a wavefront of tiles where no member is parallel.

use super::{Around, Scheduler};
use crate::Knob;
use crate::axes::Walk;
use crate::contraction::Roles;
use crate::group::{Axis, Group, cut_at};
use crate::tree::{Role, Shape, Tree};
use polyopt_isl::Result;
use polyopt_model::Var;
use std::collections::BTreeSet;

/// What a loop that is not tiled is taken to run.
const USUAL_EXTENT: i64 = 1024;
/// The rows that advance together along a diagonal.
const DIAGONAL_ROWS: i64 = 16;

impl Scheduler<'_> {
    pub(super) fn tiled(&self, group: &Group, parallel: &[(Var, Axis)], around: Around) -> Result<Option<Tree>> {
        let leader = &group.pieces[group.leader()];
        let walks: Vec<Walk> = leader.free.iter().map(|&counter| Walk::along(self.scop, leader, counter)).collect();
        let is_asked = self.options.tile_size(0).is_some();
        let reuses =
            group.depth() > 2 && walks.iter().any(|walk| walk.fixed > 0) && !self.keeps_sums(group, parallel, around);
        let transposes = parallel.len() == group.depth() && walks.iter().all(|walk| walk.scattered > 0);
        if around.is_tiled
            || group.depth() < 2
            || !(is_asked || reuses || transposes || parallel.is_empty())
            || !group.is_regular()?
        {
            return Ok(None);
        }
        if group.depth() == 2
            && parallel.is_empty()
            && let Some(tree) = self.rows_in_strips(group, around)?
        {
            return Ok(Some(tree));
        }
        let mut band = group.permutable_band(self.scop)?;

        if band.len() < 2 {
            return Ok(None);
        }
        // The member that walks along rows goes innermost, where tiles are long.
        let along_rows = leader
            .free
            .iter()
            .zip(&walks)
            .max_by_key(|(_, walk)| (walk.consecutive, std::cmp::Reverse(walk.scattered)))
            .map(|(var, _)| *var);
        band.sort_by_key(|axis| along_rows.is_some_and(|var| leader.resolve(&axis[group.leader()]).uses(var)));
        let sizes = self.tile_sizes(group, band.len(), transposes)?;
        self.gain(format!("tiled {}", sizes.iter().map(i64::to_string).collect::<Vec<_>>().join("×")));

        let vars: Vec<Var> = band.iter().map(|_| self.names.fresh()).collect();
        let tiles = Tiles { band: &band, sizes: &sizes, vars: &vars };
        let mut order: Vec<usize> = (0..band.len()).collect();
        let free = band
            .iter()
            .map(|axis| group.is_parallel(axis))
            .collect::<Result<Vec<_>>>()?
            .iter()
            .position(|&is_parallel| is_parallel);
        match free {
            Some(member) if around.has_threads => {
                order[..=member].rotate_right(1);
                self.tile_loops(group, &tiles, &order, Role::Shared, around.shared())
            }
            None if around.has_threads && group.keeps_all_along(&band[..2])? => {
                self.gain("wavefront of tiles");
                self.tile_loops(group, &tiles, &order, Role::Pipelined, around.shared())
            }
            _ => self.tile_loops(group, &tiles, &order, Role::Sequential, around),
        }
        .map(Some)
    }

    fn tile_sizes(&self, group: &Group, members: usize, transposes: bool) -> Result<Vec<i64>> {
        if let Some(asked) = (0..members).map(|member| self.options.tile_size(member)).collect() {
            return Ok(asked);
        }
        // One step of the outermost member should find its data where the step before left it.
        let statements = group.pieces.iter().map(|piece| &self.scop.statements[piece.statement]);
        let accesses = statements.flat_map(|statement| statement.body.accesses());
        let arrays: BTreeSet<_> = accesses
            .filter(|(_, access)| access.subscripts.len() + 1 >= group.depth())
            .map(|(op, access)| (access.array, op.ty.bytes()))
            .collect();
        let point_bytes = arrays.iter().map(|array| array.1).sum::<i64>().max(1);
        let points = self.machine.l2_bytes / 2 / point_bytes;
        let row = 4096 / self.element_bytes(group);
        let mut sizes = match (members, group.depth() - members) {
            _ if transposes => vec![32; members],
            (2, 0) => vec![64, self.machine.l1_bytes / 2 / point_bytes],
            (3, 0) => vec![32, (points / row / 2).clamp(8, 32), row],
            (_, 0) => [vec![8; members - 3], vec![8, (points / (8 * row / 2)).clamp(4, 32), row / 2]].concat(),
            _ => [vec![32; members - 1], vec![if points < 32 * USUAL_EXTENT { 32 } else { 64 }]].concat(),
        };
        sizes.iter_mut().zip(Knob::TILES).for_each(|(size, knob)| *size = self.options.choices.choose(knob, *size));
        Ok(sizes)
    }

    /// The loops over tiles of the members in `order`, the first of them in the given role.
    fn tile_loops(&self, group: &Group, tiles: &Tiles, order: &[usize], role: Role, around: Around) -> Result<Tree> {
        let Some((&member, rest)) = order.split_first() else { return self.points(group, tiles, around.tiled()) };
        let (var, axis, size) = (tiles.vars[member], tiles.band[member].clone(), tiles.sizes[member]);
        let tile = group.iteration(&axis, size, var)?;
        let next = if role == Role::Pipelined { Role::Stages } else { Role::Sequential };
        let body = Box::new(Tree::sequence(&tile, vec![self.tile_loops(&tile, tiles, rest, next, around)?]));
        Ok(Tree::new(group, Shape::Loop { var, axis, size, role, body }))
    }

    /// Inside one tile.
    fn points(&self, tile: &Group, tiles: &Tiles, around: Around) -> Result<Tree> {
        let leader = tile.leader();
        if tiles.band.len() < tile.depth() && Roles::of(self.scop, &tile.pieces[leader])?.is_some() {
            // A loop that is not tiled may run through finished tiles for most of its length.
            let direction = |axis: &Axis| {
                axis[leader].terms().find(|(_, factors)| !factors.is_empty()).map_or(1, |term| term.0.signum())
            };
            let ranges: Vec<_> =
                (0..tiles.band.len()).map(|m| (tiles.vars[m], direction(&tiles.band[m]), tiles.sizes[m])).collect();
            let parts = cut_at(tile, &ranges)?;
            if parts.has_bulk(self.scop)? {
                return self.off_diagonal(&parts, Around { step_level: super::steps::NO_MORE_STEPS, ..around });
            }
        }
        if tile.components().len() > 1 || !tile.parallel_axes(self.scop)?.is_empty() || tiles.band.len() < tile.depth()
        {
            return self.group(tile, around);
        }
        self.band_loops(tile, tiles.band, around)
    }

    /// Loops along the members until what is left has independent iterations.
    fn band_loops(&self, group: &Group, band: &[Axis], around: Around) -> Result<Tree> {
        let any_stuck = |group: &Group| -> Result<bool> {
            let loops = group
                .components()
                .into_iter()
                .map(|component| group.select(&component))
                .filter(|part| part.depth() > 0);
            Ok(loops.map(|part| part.parallel_axes(self.scop)).collect::<Result<Vec<_>>>()?.iter().any(Vec::is_empty))
        };
        match band {
            [outer, inner] if any_stuck(&group.iteration(outer, 1, self.names.fresh())?)? => {
                self.gain("diagonals in vectors");
                let diagonal: Axis = outer.iter().zip(inner).map(|(a, b)| a + b).collect();
                self.looped(
                    group,
                    outer,
                    self.options.choices.choose(Knob::DiagonalRows, DIAGONAL_ROWS),
                    Role::Sequential,
                    |strip, _| self.looped(strip, &diagonal, 1, Role::Sequential, |body, _| self.group(body, around)),
                )
            }
            // Statements that alternate row by row find each other's rows in the first-level cache.
            [outer, rest @ ..] if !rest.is_empty() && (group.components().len() > 1 || any_stuck(group)?) => {
                self.looped(group, outer, 1, Role::Sequential, |body, _| self.band_loops(body, rest, around))
            }
            _ => self.group(group, around),
        }
    }
}

struct Tiles<'a> {
    band: &'a [Axis],
    sizes: &'a [i64],
    vars: &'a [Var],
}
