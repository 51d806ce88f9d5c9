//! Follows a user's schedule: its outermost parallel loop gets the threads, and its innermost one the vectors.

use super::context::{Around, CpuRecipes};
use crate::imported::{Level, Step, Times};
use crate::transform::Attempt;
use crate::tree::Tree;

impl CpuRecipes<'_> {
    pub(super) fn follow(&self, times: &Times, around: Around) -> Attempt<Tree> {
        let (group, tree) = (&times.group, Tree::open(&times.group));
        let level = match times.step()? {
            Step::Open => return self.group(group, around),
            Step::Sequence(parts) => {
                let children = parts.iter().map(|part| self.follow(part, around));
                return Ok(Tree::sequence(group, children.collect::<Attempt<_>>()?));
            }
            Step::Loop(level) => level,
        };
        // Inside a tile, there is too little work to share.
        let shares = around.has_threads
            && (group.depth() > 1 || self.scop.depth() == 1)
            && !(around.is_tiled && group.pieces[group.leader()].is_small()?);
        let is_parallel = level.is_parallel(group)?;
        if is_parallel && level.is_innermost(group) {
            let tree = if shares { tree.parallelize_in_ranges(&level.dim)? } else { tree };
            return tree.fill(|range| self.sink(range, &level.dim));
        }
        if shares && is_parallel {
            return self.follow_inside(tree.parallelize(&level.dim, level.size)?, &level, around.shared());
        }
        let is_forward = |level: &Level| {
            Ok(level.size > 1
                && group.is_forward(&level.dim)?
                && group.keeps_all_along(std::slice::from_ref(&level.dim))?)
        };
        if shares
            && let [rows, stages] = &times.band(2, is_forward)?[..]
            && !stages.is_parallel(group)?
        {
            let wavefront = tree.pipeline(&rows.dim, rows.size)?.stage(&stages.dim, stages.size)?;
            return self.follow_inside(wavefront.noting("wavefront of tiles"), stages, around.shared());
        }
        self.follow_inside(tree.tile(&level.dim, level.size)?, &level, around)
    }

    fn follow_inside(&self, tree: Tree, level: &Level, around: Around) -> Attempt<Tree> {
        let around = if level.size > 1 { around.tiled() } else { around };
        tree.fill(|body| self.follow(&level.inside(body)?, around))
    }
}
