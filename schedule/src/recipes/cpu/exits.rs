//! Nests with an inner loop that ends on its data: threads take an outer loop, and lanes the one that suits them best.

use super::context::{Around, CpuRecipes};
use super::recipe::Recipe;
use crate::cost::cpu::MAX_SUM_LANES;
use crate::transform::Attempt;
use crate::tree::{Dimension, Group, Tree};
use polyopt_model::{Control, Index, Statement};

impl CpuRecipes<'_> {
    /// What has no such loop is scheduled as usual.
    pub(super) fn around_exits(&self, group: &Group, around: Around) -> Attempt<Tree> {
        let statement = |position: usize| &self.scop.statements[group.pieces[position].statement];
        let exits =
            (0..group.pieces.len()).filter(|&position| statement(position).body.control() == Some(Control::Continue));
        let Some(position) = exits.min_by_key(|&position| statement(position).depth) else {
            return self.group(group, around);
        };
        let (exit, tree) = (statement(position), Tree::open(group));
        let mut dims = group.source_dims(self.scop);
        let own = dims.iter().position(|dim| dim[position] == exit.time[2 * exit.depth - 1]);
        dims.truncate(own.unwrap_or(dims.len()));
        if dims.is_empty() {
            return match own {
                Some(_) => tree.in_source_order(self.scop),
                None => tree.distribute(&group.source_parts(self.scop))?.fill(|part| self.around_exits(part, around)),
            };
        }
        let is_last = group.pieces[position].free.len() == dims.len() + 1;
        let lanes = if is_last { self.lanes_around(group, &dims, exit, position)? } else { None };
        match (dims.iter().find(|&dim| Some(dim) != lanes), lanes) {
            (Some(outer), _) if group.is_parallel(outer)? => {
                around.spread(group, outer, 1)?.fill(|body| self.around_exits(body, around.shared()))
            }
            (Some(outer), _) => tree.iterate(outer)?.fill(|body| self.around_exits(body, around)),
            (None, None) => tree.in_source_order(self.scop),
            (None, Some(lanes)) => {
                // In a strip, temporaries fit the stack, where LLVM can keep them in registers.
                let tree = around.spread(group, lanes, MAX_SUM_LANES)?.vectorize(lanes)?.in_source_order(self.scop)?;
                Ok(self.signed(tree.noting("lanes around a loop that ends on data"), Recipe::Exits))
            }
        }
    }

    /// A parallel loop along rows for which the exit is the same, or else the innermost.
    fn lanes_around<'a>(
        &self,
        group: &Group,
        dims: &'a [Dimension],
        exit: &Statement,
        position: usize,
    ) -> Attempt<Option<&'a Dimension>> {
        let steers = |lanes: &Index| lanes.vars().into_iter().any(|var| exit.body.ops.iter().any(|op| op.uses(var)));
        for dim in dims
            .iter()
            .rev()
            .filter(|dim| !steers(&dim[position]) && self.strides(group, dim).suits_vectors())
            .chain(dims.last())
        {
            if group.is_parallel(dim)? {
                return Ok(Some(dim));
            }
        }
        Ok(None)
    }
}
