//! Loop distribution. Statements that stay in one part are fused by the loops that are then put around it.

use super::refusal::Attempt;
use crate::tree::{Group, Tree};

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
