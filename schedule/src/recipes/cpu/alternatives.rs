//! Second schedules, for the shapes that the first leaves to the original. The first takes every loop to be long.

use super::context::{Around, CpuRecipes};
use crate::analysis::bounds::{VALUE, values_of};
use crate::transform::{Attempt, Refusal::DoesNotFit, fits};
use crate::tree::{Dimension, Group, Shape, Tree};
use polyopt_model::Var;

#[derive(Clone, Copy)]
pub enum Alternative {
    /// The source's loops, with this one in lanes and all that it holds inside them.
    Lanes(Var),
    /// Passes over a matrix are fused, even where that leaves no loop for threads.
    OnePass,
}

impl Alternative {
    /// For the report.
    pub fn change(self) -> &'static str {
        match self {
            Alternative::Lanes(_) => "an outer loop in vectors where inner ones are short",
            Alternative::OnePass => "loops fused on one thread",
        }
    }
}

impl CpuRecipes<'_> {
    /// What is worth pricing after `first`.
    pub fn alternative(&self, whole: &Group, first: &Tree, leaves_large_sizes: bool) -> Option<Alternative> {
        let leader = &self.scop.statements[whole.pieces[whole.leader()].statement];
        let cells = Vec::from_iter(
            leader.counters().filter(|&counter| leader.body.stores().any(|(_, target)| target.uses(counter))),
        );
        let has_products = first.any(&|shape| matches!(shape, Shape::Contraction(_)));
        match cells[..] {
            _ if self.scop.depends_on_data() => None,
            // Many small products, or pixels with a few channels each.
            [_, .., before, last] if cells.len() < leader.depth => {
                Some(Alternative::Lanes(if has_products { last } else { before }))
            }
            _ => (leaves_large_sizes && whole.depth() == 2 && first.children().len() > 1 && first.uses_threads())
                .then_some(Alternative::OnePass),
        }
    }

    pub fn schedule_as(&self, alternative: Alternative, whole: &Group) -> Attempt<Tree> {
        match alternative {
            Alternative::Lanes(counter) => self.around_the_body(whole, counter, self.outermost()),
            Alternative::OnePass => {
                let tree = self.group(whole, self.outermost().shared())?;
                fits(tree.changes().iter().any(|change| change == super::fusion::FUSED))?;
                Ok(tree)
            }
        }
    }

    fn around_the_body(&self, group: &Group, counter: Var, around: Around) -> Attempt<Tree> {
        let outer = group.source_dims(self.scop).into_iter().next().ok_or(DoesNotFit)?;
        if outer[group.leader()].uses(counter) {
            return self.in_lanes_and_beside(group, &outer);
        }
        match group.is_parallel(&outer)? {
            true => around.spread(group, &outer, 1)?.fill(|body| self.around_the_body(body, counter, around.shared())),
            false => Tree::open(group).iterate(&outer)?.fill(|body| self.around_the_body(body, counter, around)),
        }
    }

    /// The leader's range goes into lanes. What lies beyond it, as a border does, runs in scalars.
    fn in_lanes_and_beside(&self, group: &Group, lanes: &Dimension) -> Attempt<Tree> {
        let leader = &group.pieces[group.leader()];
        let range = values_of(&leader.set, &lanes[group.leader()])
            .hull()
            .gist(&leader.set.without_counters().hull())
            .to_cond()?;
        fits(group.is_parallel(lanes)?)?;
        let (inside, beside) = (
            group.part_where(|piece| range.with(VALUE, &lanes[piece]))?,
            group.part_where(|piece| !range.with(VALUE, &lanes[piece]))?,
        );
        let lanes = inside.source_dims(self.scop).into_iter().next().ok_or(DoesNotFit)?;
        let mut children = vec![Tree::open(&inside).vectorize(&lanes)?.in_source_order(self.scop)?];
        children
            .extend((!beside.pieces.is_empty()).then(|| Tree::open(&beside).in_source_order(self.scop)).transpose()?);
        Ok(Tree::sequence(group, children))
    }
}
