//! Numbers the steps of a contraction with one variable that counts upwards.

use super::Lowering;
use crate::analysis::bounds::{Bounds, VALUE, bounds, values_of};
use crate::analysis::narrow::{counter_of, margin_of};
use crate::tree::Contraction;
use polyopt_isl::{Result, Set};
use polyopt_model::{Cond, Index, Node, Var};

pub struct Steps {
    /// Over the row, the column and the step.
    pub domain: Set,
    pub range: Bounds,
    /// The statement's counters in terms of the step.
    pub counters: Vec<(Var, Index)>,
    pub bindings: Vec<Node>,
}

impl Steps {
    pub fn contain(&self, var: Var) -> Cond {
        Index::from(var).within(&self.range.first, &self.range.last)
    }
}

impl Lowering<'_> {
    /// Each value of `step` stands for a group of so many of the statement's. Groups and several counters need a box.
    pub(super) fn flatten(
        &self,
        instances: &Set,
        contraction: &Contraction,
        (step, group): (Var, i64),
        context: &Set,
    ) -> Result<Steps> {
        let is_step = |var: Var| contraction.is_step(var);
        if let ([(counter, sign)], 1) = (&contraction.steps[..], group) {
            let domain = instances.given(&(Index::from(*counter) * *sign).equals(step)).exists(is_step);
            let range = bounds(&domain.without_counters(), step, context)?;
            return Ok(Steps {
                domain,
                range,
                counters: vec![(*counter, Index::from(step) * *sign)],
                bindings: Vec::new(),
            });
        }
        let [total, count] = [(); 2].map(|()| self.names.fresh());
        let (mut digits, mut rest, mut product) = (Vec::new(), Index::from(step), Index::from(1));
        for (position, &(counter, sign)) in contraction.steps.iter().enumerate().rev() {
            let range = bounds(&values_of(instances, &(Index::from(counter) * sign)), VALUE, context)?;
            let base = range.count().at_least(1);
            digits
                .push((counter, (if position == 0 { rest.clone() } else { rest.modulo(&base) } + range.first) * sign));
            (rest, product) = (rest.floor_div(&base), product * base);
        }
        let (mut counters, last) = (Vec::new(), Index::from(total) - 1);
        for member in 0..group {
            let own = Index::from(step) * group + member;
            counters.extend((group > 1).then(|| (margin_of(member), &last - &own)));
            let own = if member == 0 { own } else { own.at_most(&last) };
            counters
                .extend(digits.iter().map(|(counter, value)| (counter_of(member, *counter), value.with(step, &own))));
        }
        let bindings = vec![Node::Let(total, product), Node::Let(count, Index::from(total).ceil_div(group))];
        let domain = instances.exists(is_step).given(&Index::from(step).within(0, Index::from(count) - 1));
        let range = Bounds { first: 0.into(), last: Index::from(count) - 1, exists: Cond::TRUE, known: Set::all() };
        Ok(Steps { domain, range, counters, bindings })
    }
}
