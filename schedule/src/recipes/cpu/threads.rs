//! Where threads are the only gain: they share an outer loop, and run the source's loops inside it.

use super::context::CpuRecipes;
use crate::transform::{Attempt, fits};
use crate::tree::{Group, Note, Tree};

const REASON: &str =
    "no new order pays, but an outer loop carries no dependence. Threads share it, and LLVM takes the loops inside.";

impl CpuRecipes<'_> {
    pub fn source_loops_on_threads(&self, group: &Group) -> Attempt<Tree> {
        fits(self.outermost().has_threads)?;
        let mut tree = self.outer_loop_shared(group)?;
        fits(tree.uses_threads())?;
        tree.notes.push(Note::Reason(REASON));
        Ok(tree)
    }

    fn outer_loop_shared(&self, group: &Group) -> Attempt<Tree> {
        let tree = Tree::open(group);
        match group.source_dims(self.scop).first() {
            _ if group.depth() < 2 => tree.in_source_order(self.scop),
            Some(outer) if group.is_parallel(outer)? => tree.parallelize(outer, 1)?.in_source_order(self.scop),
            Some(outer) => tree.iterate(outer)?.fill(|body| self.outer_loop_shared(body)),
            None => match group.source_parts(self.scop) {
                parts if parts.len() > 1 => tree.distribute(&parts)?.fill(|part| self.outer_loop_shared(part)),
                _ => tree.in_source_order(self.scop),
            },
        }
    }
}
