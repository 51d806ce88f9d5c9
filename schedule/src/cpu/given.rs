//! Follows a user's schedule: its outermost parallel loop gets the threads, and its innermost one the vectors.

use super::{Around, Scheduler};
use crate::given::{Course, Level, Step};
use crate::group::Group;
use crate::tree::{Role, Tree};
use polyopt_isl::Result;

impl Scheduler<'_> {
    pub(super) fn follow(&self, course: &Course, around: Around) -> Result<Tree> {
        let group = &course.group;
        let level = match course.step()? {
            Step::Open => return self.group(group, around),
            Step::Sequence(parts) => {
                let children = parts.iter().map(|part| self.follow(part, around));
                return Ok(Tree::sequence(group, children.collect::<Result<_>>()?));
            }
            Step::Loop(level) => level,
        };
        // Inside a tile, there is too little work for each barrier.
        let shares = around.has_threads
            && (group.depth() > 1 || self.scop.depth() == 1)
            && !(around.is_tiled && group.pieces[group.leader()].is_small()?);
        let is_parallel = level.is_parallel(group)?;
        if is_parallel && level.is_innermost(group) {
            let vectors = |range: &Group| self.sink(range, &level.axis);
            return if shares { self.ranges(group, &level.axis, vectors) } else { vectors(group) };
        }
        if shares && !is_parallel {
            let is_forward = |level: &Level| {
                let band = std::slice::from_ref(&level.axis);
                Ok(level.size > 1 && group.is_forward(&level.axis)? && group.keeps_all_along(band)?)
            };
            if let [rows, stages] = &course.band(2, is_forward)?[..]
                && !stages.is_parallel(group)?
            {
                self.gain("wavefront of tiles");
                return self.looped(group, &rows.axis, rows.size, Role::Pipelined, |row, _| {
                    self.follow_loop(row, stages, Role::Stages, around.shared())
                });
            }
        }
        match shares && is_parallel {
            true => self.follow_loop(group, &level, Role::Shared, around.shared()),
            false => self.follow_loop(group, &level, Role::Sequential, around),
        }
    }

    fn follow_loop(&self, group: &Group, level: &Level, role: Role, around: Around) -> Result<Tree> {
        let around = if level.size > 1 { around.tiled() } else { around };
        self.looped(group, &level.axis, level.size, role, |body, _| self.follow(&level.inside(body)?, around))
    }
}
