//! Loop distribution. Statements that stay in one part are fused by the loops that are then put around it.

use super::refusal::Attempt;
use crate::tree::{Group, Tree};
use polyopt_model::{Cond, Index};

impl Tree {
    /// Runs the pieces at these positions one part after another. Each piece must be in one part.
    pub fn distribute(self, parts: &[Vec<usize>]) -> Attempt<Tree> {
        self.fill(|group| distributed(group, parts))
    }

    /// Into as many parts as the dependences allow.
    pub fn distribute_fully(self) -> Attempt<Tree> {
        self.fill(|group| distributed(group, &group.components()))
    }
}

fn distributed(group: &Group, parts: &[Vec<usize>]) -> Attempt<Tree> {
    let rank = |piece: usize| parts.iter().position(|part| part.contains(&piece));
    match group.dependences.iter().find(|d| !d.commutes && rank(d.sink) < rank(d.source)) {
        Some(dependence) => Err(group.backwards(dependence)),
        None => Ok(Tree::sequence(group, parts.iter().map(|part| Tree::open(&group.select(part))).collect())),
    }
}

impl Group {
    /// That the instances which meet a condition for their piece may run before all others.
    pub fn ensure_first(&self, is_first: impl Fn(usize) -> Cond) -> Attempt<()> {
        for dependence in self.dependences.iter().filter(|dependence| !dependence.commutes) {
            if !dependence.implies(is_first(dependence.source) | !is_first(dependence.sink).map(&mut Index::later))? {
                return Err(self.backwards(dependence));
            }
        }
        Ok(())
    }
}
