//! Follows a user's schedule: its first parallel loops make the grid, and those inside a tile go to a block's threads.

use super::Mapper;
use super::host::{in_sequence, sunk};
use crate::given::{Course, Level, Step};
use crate::group::{Axis, Group};
use crate::tree::{Role, Shape, Tree};
use polyopt_isl::Result;
use polyopt_model::Cond;

type Follow<'a> = &'a dyn Fn(&Course) -> Result<Tree>;

impl Mapper<'_> {
    pub fn follow(&self, course: &Course) -> Result<Tree> {
        let group = &course.group;
        let level = match course.step()? {
            Step::Open => return self.host(group, None),
            Step::Sequence(parts) => {
                return Ok(in_sequence(group, parts.iter().map(|part| self.follow(part)).collect::<Result<_>>()?));
            }
            Step::Loop(level) => level,
        };
        let band = course.band(3, |inner| Ok((inner.size > 1) == (level.size > 1) && inner.is_parallel(group)?))?;
        let Some(last) = band.last() else {
            return match self.is_small(group)? {
                true => Ok(self.follow_in_block(course, false)?.launched_as_blocks()),
                false => self.in_order(group, &level, &|body| self.follow(body)).map(sunk),
            };
        };
        if level.size == 1 {
            let axes: Vec<&Axis> = band.iter().rev().map(|level| &level.axis).collect();
            return self.point_kernel(group, &axes, &|point| self.follow_in_thread(&last.inside(point)?));
        }
        let blocks = band.iter().rev().enumerate().map(|(n, level)| (&level.axis, level.size, Role::Blocks(n)));
        let tile = |tile: &Group| self.follow_in_block(&last.inside(tile)?, false);
        Ok(self.nest(group, &blocks.collect::<Vec<_>>(), &tile)?.launched_as_blocks())
    }

    fn in_order(&self, group: &Group, level: &Level, inner: Follow) -> Result<Tree> {
        Tree::looped(group, self.names, &level.axis, level.size, Role::Sequential, |body, _| {
            inner(&level.inside(body)?)
        })
    }

    fn follow_step(&self, group: &Group, step: Step, inner: Follow) -> Result<Tree> {
        match step {
            Step::Open => self.in_one_thread(group),
            Step::Sequence(parts) => Ok(Tree::sequence(group, parts.iter().map(inner).collect::<Result<_>>()?)),
            Step::Loop(level) => self.in_order(group, &level, inner),
        }
    }

    fn follow_in_block(&self, course: &Course, is_staged: bool) -> Result<Tree> {
        let (group, step) = (&course.group, course.step()?);
        if matches!(step, Step::Open) {
            return if is_staged { self.together(group, None) } else { self.block(group) };
        }
        if !is_staged && group.depth() > 1 && group.components().len() == 1 && self.long_counters(group)?.is_empty() {
            let body = Box::new(self.follow_in_block(course, true)?);
            return Ok(Tree::new(group, Shape::Staged { body, usual: Cond::FALSE }));
        }
        let band = course.band(2, |level| Ok(level.size == 1 && level.is_parallel(group)?))?;
        let Some(last) = band.last() else {
            return self.follow_step(group, step, &|inner| self.follow_in_block(inner, is_staged));
        };
        let axes: Vec<&Axis> = band.iter().rev().map(|level| &level.axis).collect();
        self.share_among_threads(group, &axes, &|point| self.follow_in_thread(&last.inside(point)?))
    }

    fn follow_in_thread(&self, course: &Course) -> Result<Tree> {
        self.follow_step(&course.group, course.step()?, &|inner| self.follow_in_thread(inner))
    }
}
