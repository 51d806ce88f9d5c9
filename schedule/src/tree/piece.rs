//! Some of one statement's instances.

use crate::cost::cpu::MAX_SHORT_LOOP;
use polyopt_isl::{Result, Set};
use polyopt_model::{Cond, Index, Statement, Var};

/// The instances that fall into the current iteration of the enclosing loops, whose variables the set mentions.
#[derive(Clone, Debug)]
pub struct Piece {
    pub statement: usize,
    pub set: Set,
    /// The counters that still vary.
    pub free: Vec<Var>,
    /// Every counter in terms of the free ones.
    values: Vec<Index>,
}

impl Piece {
    pub fn new(statement: usize, depth: usize, set: Set) -> Result<Piece> {
        let (free, values) =
            ((0..depth).map(Var::Counter).collect(), (0..depth).map(|n| Var::Counter(n).into()).collect());
        Piece { statement, set: Set::all(), free, values }.narrowed_to(set)
    }

    /// `set` is a subset. Its equalities are searched for counters that they fix.
    pub fn narrowed_to(&self, set: Set) -> Result<Piece> {
        let equalities = set.equalities().to_cond()?;
        let mut piece = Piece { set, ..self.clone() };
        equalities.conjuncts().iter().for_each(|equality| piece.learn(equality));
        Ok(piece)
    }

    pub fn given(&self, cond: &Cond) -> Piece {
        let mut piece = Piece { set: self.set.given(cond), ..self.clone() };
        cond.conjuncts().iter().for_each(|part| piece.learn(part));
        piece
    }

    fn learn(&mut self, equality: &Cond) {
        let Cond::Zero(written) = equality else { return };
        let zero = self.resolve(written);
        let solvable = |var: &Var| zero.slope(*var).map(|slope| (*var, slope));
        let candidates: Vec<(Var, i64)> = self.free.iter().filter_map(solvable).collect();
        let Some(&(var, stride)) = candidates.iter().rev().min_by_key(|(_, stride)| stride.unsigned_abs()) else {
            return self.pin_follower(written);
        };
        let value = (zero.with(var, &0.into()) * -stride.signum()).floor_div(stride.abs());
        self.values.iter_mut().for_each(|known| *known = known.with(var, &value));
        self.free.retain(|&free| free != var);
    }

    /// A counter that follows a free one as its quotient may be fixed while that one is not.
    fn pin_follower(&mut self, zero: &Index) {
        for (depth, counter) in self.counters().enumerate() {
            let rest = self.resolve(&zero.with(counter, &0.into()));
            if let Some(slope @ (1 | -1)) =
                zero.slope(counter).filter(|_| !self.free.contains(&counter) && !rest.uses_counters())
            {
                self.values[depth] = rest * -slope;
            }
        }
    }

    /// The same index without the counters that are fixed.
    pub fn resolve(&self, index: &Index) -> Index {
        index.substitute(&|var| if let Var::Counter(n) = var { self.values.get(n).cloned() } else { None })
    }

    pub fn varies(&self, index: &Index) -> bool {
        self.resolve(index).uses_counters()
    }

    pub fn counters(&self) -> impl Iterator<Item = Var> + use<> {
        (0..self.values.len()).map(Var::Counter)
    }

    /// The most values that `index` takes in one iteration of the enclosing loops, if a constant bounds that.
    pub fn span(&self, index: &Index) -> Result<Option<i64>> {
        self.set.span(index)
    }

    /// Whether all positions along a dimension have the same work, since no bound ties it to another counter.
    pub fn is_even_along(&self, position: &Index) -> Result<bool> {
        let mut ties = |bound: &Index| {
            let counters: Vec<Var> =
                self.resolve(bound).vars().into_iter().filter(|var| matches!(var, Var::Counter(_))).collect();
            counters.len() > 1 && counters.iter().any(|&counter| position.uses(counter))
        };
        Ok(!self.set.to_cond()?.any_index(&mut ties))
    }

    /// Whether a counter takes few values in one iteration of the enclosing loops. Having a constant bound is not
    /// enough, since the source's sizes may be constants.
    pub fn is_short(&self, counter: Var) -> Result<bool> {
        Ok(self.span(&counter.into())?.is_some_and(|span| span <= MAX_SHORT_LOOP))
    }

    /// Whether all its loops are short.
    pub fn is_small(&self) -> Result<bool> {
        self.free.iter().try_fold(true, |all, &counter| Ok(all && self.is_short(counter)?))
    }
}

/// The value of a counter that no access uses, where the others fix it: the `pixel` of `3 * pixel + channel`.
pub fn follower(statement: &Statement, counter: Var) -> Option<Index> {
    let bounds = statement.domain.conjuncts().iter();
    let bounds = bounds.filter_map(|part| if let Cond::NonNegative(bound) = part { Some(bound) } else { None });
    let value = bounds.clone().find_map(|upper| {
        let step = -upper.slope(counter).filter(|&slope| slope < -1)?;
        let has_opposite = bounds.clone().any(|lower| (lower + upper).as_constant() == Some(step - 1));
        has_opposite.then(|| upper.with(counter, &0.into()).floor_div(step))
    });
    value.filter(|_| statement.body.accesses().all(|(_, access)| !access.uses(counter)))
}
