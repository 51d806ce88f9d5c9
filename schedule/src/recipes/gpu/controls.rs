//! Exits on data. A thread takes an inner loop's for itself, and the host takes the others between launches.

use super::GpuRecipes;
use crate::transform::Attempt;
use crate::tree::{Group, Tree};
use polyopt_model::Control;

impl GpuRecipes<'_> {
    pub(super) fn around_controls(&self, group: &Group) -> Attempt<Tree> {
        let (controls, tree) = (self.controls(group), Tree::open(group));
        if controls.is_empty() {
            return self.host(group, None);
        }
        // No dependence keeps a statement on its side of the others.
        let are_loop_exits = controls.iter().all(|&control| control == Control::Continue);
        let outer = group.source_dims(self.scop).into_iter().next();
        let parts = match outer {
            _ if are_loop_exits => group.components_with(&self.tied_by_exits(group)),
            None => group.source_parts(self.scop),
            Some(_) => Vec::new(),
        };
        if parts.len() > 1 {
            let is_plain = |part: &Vec<usize>| self.controls(&group.select(part)).is_empty();
            let runs = parts.chunk_by(|a, b| is_plain(a) && is_plain(b)).map(|run| {
                let mut positions = run.concat();
                positions.sort();
                positions
            });
            return tree.distribute(&Vec::from_iter(runs))?.fill(|part| self.around_controls(part));
        }
        let dims = if are_loop_exits { self.parallel_dims(group)? } else { Vec::new() };
        match outer {
            _ if !dims.is_empty() => {
                let dims = Vec::from_iter(dims.iter().take(3).map(|(_, dim)| dim));
                self.point_kernel(group, &dims)?.in_source_order(self.scop)
            }
            _ if group.depth() == 1 && are_loop_exits => Ok(tree.in_source_order(self.scop)?.launched(1)),
            Some(outer) => tree.iterate(&outer)?.fill(|body| self.around_controls(body)),
            None if group.depth() == 0 => tree.in_source_order(self.scop),
            None => Ok(tree.in_source_order(self.scop)?.launched(1)),
        }
    }

    /// Each exit whose loop is still to be written, with all else that lies in that loop.
    fn tied_by_exits(&self, group: &Group) -> Vec<(usize, usize)> {
        let statement = |position: usize| &self.scop.statements[group.pieces[position].statement];
        let is_open = |&exit: &usize| {
            let own = statement(exit);
            own.body.control() == Some(Control::Continue) && group.pieces[exit].varies(&own.time[2 * own.depth - 1])
        };
        let all = || 0..group.pieces.len();
        let pairs = all().filter(is_open).flat_map(|exit| all().map(move |other| (exit, other)));
        pairs.filter(|&(exit, other)| statement(other).is_in_loop_of(statement(exit))).collect()
    }

    fn controls(&self, group: &Group) -> Vec<Control> {
        group.pieces.iter().filter_map(|piece| self.scop.statements[piece.statement].body.control()).collect()
    }
}
