//! Follows a user's schedule: its first parallel loops make the grid, and those inside a tile go to a block's threads.

use super::GpuRecipes;
use super::host::{in_sequence, sunk};
use crate::imported::{Level, Step, Times};
use crate::transform::Attempt;
use crate::tree::{Dimension, Group, Tree};
use polyopt_model::Cond;

type Follow<'a> = &'a dyn Fn(&Times) -> Attempt<Tree>;

fn innermost_first(band: &[Level]) -> Vec<&Dimension> {
    band.iter().rev().map(|level| &level.dim).collect()
}

fn in_order(group: &Group, level: &Level, inner: Follow) -> Attempt<Tree> {
    Tree::open(group).tile(&level.dim, level.size)?.fill(|body| inner(&level.inside(body)?))
}

impl GpuRecipes<'_> {
    pub(super) fn follow(&self, times: &Times) -> Attempt<Tree> {
        let group = &times.group;
        let level = match times.step()? {
            Step::Open => return self.host(group, None),
            Step::Sequence(parts) => {
                return Ok(in_sequence(group, parts.iter().map(|part| self.follow(part)).collect::<Attempt<_>>()?));
            }
            Step::Loop(level) => level,
        };
        let band = times.band(3, |inner| Ok((inner.size > 1) == (level.size > 1) && inner.is_parallel(group)?))?;
        let Some(last) = band.last() else {
            return match self.is_small(group)? {
                true => Ok(self.follow_in_block(times, false)?.launched_as_blocks()),
                false => in_order(group, &level, &|body| self.follow(body)).map(sunk),
            };
        };
        if level.size == 1 {
            return self
                .point_kernel(group, &innermost_first(&band))?
                .fill(|point| self.follow_in_thread(&last.inside(point)?));
        }
        let mut tiles = Tree::open(group);
        for (position, level) in band.iter().rev().enumerate().rev() {
            tiles = tiles.map_to_blocks(&level.dim, level.size, position)?;
        }
        Ok(tiles.fill(|tile| self.follow_in_block(&last.inside(tile)?, false))?.launched_as_blocks())
    }

    fn follow_step(&self, group: &Group, step: Step, inner: Follow) -> Attempt<Tree> {
        match step {
            Step::Open => Tree::open(group).in_source_order(self.scop),
            Step::Sequence(parts) => Ok(Tree::sequence(group, parts.iter().map(inner).collect::<Attempt<_>>()?)),
            Step::Loop(level) => in_order(group, &level, inner),
        }
    }

    fn follow_in_block(&self, times: &Times, is_staged: bool) -> Attempt<Tree> {
        let (group, step) = (&times.group, times.step()?);
        if matches!(step, Step::Open) {
            return if is_staged { self.together(group, None) } else { self.block(group) };
        }
        if !is_staged && group.depth() > 1 && group.components().len() == 1 && self.long_counters(group)?.is_empty() {
            return Ok(self.follow_in_block(times, true)?.staged(Cond::FALSE));
        }
        let band = times.band(2, |level| Ok(level.size == 1 && level.is_parallel(group)?))?;
        let Some(last) = band.last() else {
            return self.follow_step(group, step, &|inner| self.follow_in_block(inner, is_staged));
        };
        self.on_threads(group, &innermost_first(&band))?.fill(|point| self.follow_in_thread(&last.inside(point)?))
    }

    fn follow_in_thread(&self, times: &Times) -> Attempt<Tree> {
        self.follow_step(&times.group, times.step()?, &|inner| self.follow_in_thread(inner))
    }
}
