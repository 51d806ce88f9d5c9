//! Pairs of statement instances that must keep their order.

use polyopt_isl::{Result, Set};
use polyopt_model::{Cond, Index};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

/// `{ Source[Var::Counter..] -> Sink[Var::Later..] }`
#[derive(Clone, Debug)]
pub struct Dependence {
    pub source: usize,
    pub sink: usize,
    pub pairs: Set,
    /// The two may run in either order, though not at the same time.
    pub commutes: bool,
    /// What has been asked of `pairs`. Recipes, and then the transformations that they call, ask the same again.
    answers: Rc<RefCell<BTreeMap<Cond, bool>>>,
}

impl Dependence {
    pub fn new(source: usize, sink: usize, pairs: Set, commutes: bool) -> Dependence {
        Dependence { source, sink, pairs, commutes, answers: Rc::default() }
    }

    /// The same pairs, between pieces at other positions.
    pub fn between(&self, source: usize, sink: usize) -> Dependence {
        Dependence { source, sink, ..self.clone() }
    }

    /// With a subset of the pairs, unless that is empty. What held of all pairs holds of these.
    pub fn narrowed_to(&self, pairs: &Set) -> Result<Option<Dependence>> {
        let mut answers = self.answers.borrow().clone();
        answers.retain(|_, holds| *holds);
        Ok(pairs.trimmed()?.map(|pairs| Dependence { pairs, answers: Rc::new(answers.into()), ..*self }))
    }

    /// Whether all pairs satisfy a condition.
    pub fn implies(&self, cond: Cond) -> Result<bool> {
        if let Some(&known) = self.answers.borrow().get(&cond) {
            return Ok(known);
        }
        let holds = self.pairs.implies(&cond)?;
        self.answers.borrow_mut().insert(cond, holds);
        Ok(holds)
    }

    /// How far the sink lies beyond the source.
    pub fn distance(&self, dim: &[Index]) -> Index {
        dim[self.sink].later() - &dim[self.source]
    }

    /// Whether each sink has the position of its source.
    pub fn is_level(&self, dim: &[Index]) -> Result<bool> {
        self.implies(self.distance(dim).equals(0))
    }

    /// Whether no sink lies before its source.
    pub fn is_forward(&self, dim: &[Index]) -> Result<bool> {
        let is_level = self.answers.borrow().get(&self.distance(dim).equals(0)) == Some(&true);
        Ok(is_level || self.implies(self.distance(dim).is_ge(0))?)
    }
}
