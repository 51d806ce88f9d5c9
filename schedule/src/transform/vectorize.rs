//! Iterations in the lanes of vectors.

use super::refusal::{Attempt, Refusal};
use crate::tree::{Role, Shape, Tree};
use polyopt_model::{Index, Scop};

impl Tree {
    /// With loops inside, this unrolls and jams. In a GPU's thread, the iterations advance in step.
    pub fn vectorize(self, dim: &[Index]) -> Attempt<Tree> {
        self.at_once(dim, 1, Role::Vector)
    }

    /// Unrolls a loop so many times, and jams the copies of the vector loop that is then put inside it.
    pub fn unroll_and_jam(self, dim: &[Index], count: i64) -> Attempt<Tree> {
        self.at_once(dim, 1, Role::Jammed(count))
    }

    /// Lanes, and threads if `is_shared`, each take some terms of a sum whose order is free.
    pub fn reassociate(self, scop: &Scop, is_shared: bool) -> Attempt<Tree> {
        self.fill(|group| match group.is_reduction(scop) {
            true => Ok(Tree::new(group, Shape::Reduction { is_shared })),
            false => Err(Refusal::OtherForm("updates of one element in any order")),
        })
    }
}
