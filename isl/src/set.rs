//! Sets of integer points, described by affine conditions on named variables.

use crate::convert::{both, c_name, fraction, from_isl, integer, to_isl, var_named};
use crate::raw::{BasicSet, BasicSets, MultiAff, PARAM, RawSet, SET, attempt};
use crate::{Error, Result};
use polyopt_model::{Atom, Cond, Index, Var};

/// The values of variables that satisfy a condition. A variable that it does not mention is free.
#[derive(Clone)]
pub struct Set(pub(crate) RawSet);

/// Disjoint sets, each with the values that some functions have there.
type Cases = Vec<(Set, Vec<Index>)>;

/// Stands for a value whose range is asked for.
const PROBE: Var = Var::Later(1 << 20);

impl Set {
    /// The condition must be affine.
    pub fn new(cond: &Cond) -> Set {
        Set(to_isl(cond))
    }

    /// The universe.
    pub fn all() -> Set {
        Set::new(&Cond::TRUE)
    }

    /// The empty set.
    pub fn none() -> Set {
        Set::new(&Cond::FALSE)
    }

    /// The intersection.
    pub fn and(&self, other: &Set) -> Set {
        Set(both(self.0.clone(), other.0.clone()))
    }

    /// The points that meet an affine condition.
    pub fn given(&self, cond: &Cond) -> Set {
        if cond.is_true() { self.clone() } else { self.and(&Set::new(cond)) }
    }

    /// The union.
    pub fn or(&self, other: &Set) -> Set {
        Set(self.0.clone().union(other.0.clone()))
    }

    /// Empty if there are none.
    pub fn union_of(sets: impl IntoIterator<Item = Set>) -> Set {
        sets.into_iter().reduce(|union, set| union.or(&set)).unwrap_or_else(Set::none)
    }

    /// The difference.
    pub fn minus(&self, other: &Set) -> Set {
        Set(self.0.clone().subtract(other.0.clone()))
    }

    /// A simpler set that agrees with this one inside `context`.
    pub fn gist(&self, context: &Set) -> Set {
        Set(self.0.clone().gist(context.0.clone()))
    }

    /// The same points in as few convex pieces and constraints as isl finds.
    pub fn simplified(&self) -> Set {
        Set(self.0.clone().coalesce().remove_redundancies().drop_unused_params())
    }

    /// Whether its constraints need floor divisions.
    pub fn has_divisions(&self) -> Result<bool> {
        self.0.involves_locals()
    }

    /// A superset without strides or divisions.
    pub fn relaxed(&self) -> Set {
        Set(self.0.clone().remove_divs())
    }

    /// A superset without the divisions that isl would have to search for, which can take minutes.
    pub fn with_known_divisions(&self) -> Set {
        Set(self.0.clone().remove_unknown_divs())
    }

    /// A convex superset without strides or divisions.
    pub fn hull(&self) -> Set {
        Set(self.0.clone().remove_divs().simple_hull().into_set())
    }

    /// The same points, as one convex piece if that is possible.
    pub fn convex_if_possible(&self) -> Result<Set> {
        let simple = self.simplified();
        let mut hull = simple.hull();
        if !hull.is_subset(&simple)? {
            // Strides can make a bound hold in all pieces, or make it tighter than it looks in any.
            let conds = simple.relaxed().piece_conds()?;
            let sides = conds.iter().flat_map(Cond::conjuncts).flat_map(|constraint| match constraint {
                Cond::NonNegative(index) => vec![-index.clone()],
                Cond::Zero(index) => vec![-index.clone(), index.clone()],
                _ => Vec::new(),
            });
            for side in std::collections::BTreeSet::from_iter(sides.map(|side| &side - side.constant_term())) {
                if let Some(most) = simple.max(&side)? {
                    hull = hull.given(&side.is_le(most));
                }
            }
        }
        Ok(if hull.is_subset(&simple)? { hull.simplified() } else { simple })
    }

    /// The superset that keeps only the equalities, implied ones included.
    pub fn equalities(&self) -> Set {
        Set(self.0.clone().affine_hull().into_set())
    }

    /// Those that isl's space names.
    pub fn vars(&self) -> Vec<Var> {
        // A poisoned set has no variables, and stays poisoned.
        let count = self.0.count(PARAM).unwrap_or(0);
        (0..count).map_while(|position| var_named(&self.0.name(PARAM, position)).ok()).collect()
    }

    /// The values of the other variables for which some value of the chosen ones is in the set.
    pub fn exists(&self, chosen: impl Fn(Var) -> bool) -> Set {
        let positions = self.vars().into_iter().enumerate().rev().filter(|&(_, var)| chosen(var));
        Set(positions.fold(self.0.clone(), |set, (position, _)| set.project_out(PARAM, position as u32, 1)))
    }

    /// The values of the other variables for which it has an instance.
    pub fn without_counters(&self) -> Set {
        self.exists(|var| matches!(var, Var::Counter(_) | Var::Later(_)))
    }

    /// No two variables of the set may get the same name.
    pub fn renamed(&self, name: impl Fn(Var) -> Var) -> Set {
        let changed = self.vars().into_iter().zip(0..).filter(|&(var, _)| name(var) != var);
        Set(changed.fold(self.0.clone(), |set, (var, position)| set.named(PARAM, position, &c_name(name(var)))))
    }

    /// The same instances as the second of a pair.
    pub fn later(&self) -> Set {
        self.renamed(Var::later)
    }

    /// Whether it has no integer point.
    pub fn is_empty(&self) -> Result<bool> {
        self.0.is_empty()
    }

    /// Whether the other has all its points.
    pub fn is_subset(&self, other: &Set) -> Result<bool> {
        self.0.is_subset(&other.0)
    }

    /// Whether both have the same points.
    pub fn equals(&self, other: &Set) -> Result<bool> {
        Ok(self.is_subset(other)? && other.is_subset(self)?)
    }

    /// Whether some point satisfies `cond`.
    pub fn admits(&self, cond: &Cond) -> Result<bool> {
        Ok(!cond.is_false() && !self.given(cond).is_empty()?)
    }

    /// Whether every point satisfies `cond`.
    pub fn implies(&self, cond: &Cond) -> Result<bool> {
        Ok(!self.admits(&!cond.clone())?)
    }

    /// `index` without the minima, maxima and choices that are decided inside this set.
    pub fn simplify(&self, index: &Index) -> Result<Index> {
        index.rewrite(&mut |factor| {
            let (cond, then, otherwise) = match factor.terms().collect::<Vec<_>>()[..] {
                [(1, [Atom::Min(a, b)])] => (a.is_le(&**b), a, b),
                [(1, [Atom::Max(a, b)])] => (a.is_ge(&**b), a, b),
                [(1, [Atom::Select(c, a, b)])] => ((**c).clone(), a, b),
                _ => return Ok(factor),
            };
            let same = Some(then.equals(&**otherwise)).filter(Cond::is_affine).unwrap_or(Cond::FALSE);
            Ok(if !cond.is_affine() {
                factor
            } else if self.given(&!cond.clone()).implies(&same)? {
                (**then).clone()
            } else if self.given(&cond).implies(&same)? {
                (**otherwise).clone()
            } else {
                factor
            })
        })
    }

    fn nonempty(list: BasicSets) -> Result<Vec<BasicSet>> {
        let mut pieces = Vec::new();
        for position in 0..list.count()? {
            let piece = list.at(position as i32);
            pieces.extend((!piece.is_empty()?).then_some(piece));
        }
        Ok(pieces)
    }

    /// Convex sets, perhaps overlapping, whose union this is. None is empty.
    pub fn pieces(&self) -> Result<Vec<Set>> {
        Ok(Set::nonempty(self.0.basic_sets())?.into_iter().map(|piece| Set(piece.into_set())).collect())
    }

    /// The same points without the empty pieces, unless there are no points.
    pub fn trimmed(&self) -> Result<Option<Set>> {
        let pieces = self.pieces()?;
        Ok(if pieces.len() == self.0.piece_count() as usize {
            Some(self.clone()).filter(|_| !pieces.is_empty())
        } else {
            pieces.into_iter().reduce(|a, b| a.or(&b))
        })
    }

    /// One conjunction for each convex piece.
    pub fn piece_conds(&self) -> Result<Vec<Cond>> {
        Set::nonempty(self.0.clone().compute_divs().basic_sets())?.iter().map(from_isl).collect()
    }

    /// The condition that its points meet.
    pub fn to_cond(&self) -> Result<Cond> {
        Ok(Cond::any(self.piece_conds()?))
    }

    /// The greatest value of an affine index over the whole set, unless it is unbounded or the set is empty.
    pub fn max(&self, index: &Index) -> Result<Option<i64>> {
        let probed = Set(self.given(&index.equals(PROBE)).0.drop_unused_params());
        let all_others_gone = probed.exists(|var| var != PROBE);
        match integer(&all_others_gone.tuple_of(&[PROBE]).dim_max(0)) {
            Err(Error::Overflow) => Ok(None),
            other => other.map(Some),
        }
    }

    /// The most values that `index` takes while only the counters vary, if a constant bounds that.
    pub fn span(&self, index: &Index) -> Result<Option<i64>> {
        Ok(self.and(&self.later()).max(&(index.later() - index))?.map(|distance| distance + 1))
    }

    /// The points where `vars` are least in dictionary order, for each value of the other variables.
    ///
    /// isl 0.27 fails on some sets with remainders, which then count as too hard.
    pub fn lexmin(&self, vars: &[Var]) -> Result<Set> {
        let least = attempt(u64::MAX, || self.tuple_of(vars).lexmin())?;
        Ok(Set::from_tuple(least.ok_or(Error::Budget)?, vars))
    }
    /// The value of `var` as a function of the variables that are not `hidden`, if an equality gives one.
    pub fn solve(&self, var: Var, hidden: impl Fn(Var) -> bool) -> Result<Option<Index>> {
        let visible = Set(self.0.clone().detect_equalities()).exists(|other| other != var && hidden(other));
        let equalities = visible.equalities().to_cond()?;
        Ok(equalities.conjuncts().iter().find_map(|equality| {
            let Cond::Zero(index) = equality else { return None };
            let coefficient = index.slope(var)?;
            Some((index.with(var, &0.into()) * -coefficient.signum()).floor_div(coefficient.abs()))
        }))
    }

    /// `vars` as functions of the other variables, case by case. `None` if they can have two values at once.
    pub fn functions(&self, vars: &[Var]) -> Result<Option<Cases>> {
        let Some(function) = attempt(u64::MAX, || self.tuple_of(vars).into_function())? else { return Ok(None) };
        let case = |(set, values): (RawSet, MultiAff)| {
            let value = |at| fraction(&values.at(at as i32)).map(|(dividend, divisor)| dividend.floor_div(divisor));
            Ok((Set(set), (0..vars.len()).map(value).collect::<Result<_>>()?))
        };
        function.pieces()?.into_iter().map(case).collect::<Result<_>>().map(Some)
    }

    /// A point with small values for `vars`, the first of them smallest. `None` if the set is empty.
    pub fn example(&self, vars: &[Var]) -> Result<Option<Vec<i64>>> {
        let (mut rest, mut values) = (self.clone(), Vec::new());
        for &var in vars {
            let index = Index::from(var);
            let least = rest.given(&index.is_ge(0)).max(&-index.clone())?.map(|negated| -negated);
            let Some(value) = least.or(rest.max(&index)?) else { return Ok(None) };
            rest = rest.given(&index.equals(value));
            values.push(value);
        }
        Ok((!rest.is_empty()?).then_some(values))
    }

    /// The same points, without the divisions that other constraints decide.
    pub fn tightened(&self) -> Set {
        Set(self.0.clone().detect_equalities()).simplified()
    }

    /// The isl set whose dimensions are `vars`.
    pub(crate) fn tuple_of(&self, vars: &[Var]) -> RawSet {
        let mut set = self.0.clone().with_tuple().add_dims(SET, vars.len() as u32);
        for (var, dimension) in vars.iter().zip(0..) {
            let position = set.find(PARAM, &c_name(var));
            if position >= 0 {
                set = set.equate(PARAM, position, SET, dimension).project_out(PARAM, position as u32, 1);
            }
        }
        set
    }

    pub(crate) fn from_tuple(mut set: RawSet, vars: &[Var]) -> Set {
        for (var, dimension) in vars.iter().zip(0..) {
            let position = set.count(PARAM).unwrap_or(0);
            set = set.add_dims(PARAM, 1).named(PARAM, position, &c_name(var)).equate(
                PARAM,
                position as i32,
                SET,
                dimension,
            );
        }
        Set(set.params())
    }
}

impl std::fmt::Debug for Set {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.to_cond() {
            Ok(cond) => write!(f, "{{ {cond} }}"),
            Err(error) => write!(f, "{{ {error} }}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::set_budget;

    const I: Var = Var::Counter(0);
    const J: Var = Var::Counter(1);
    const N: Var = Var::Param(0);

    fn triangle() -> Set {
        set_budget(1_000_000);
        Set::new(&(Index::from(I).within(0, N) & Index::from(J).within(1, I)))
    }

    #[test]
    fn projection_and_strides_survive_the_way_back() -> Result<()> {
        assert_eq!(triangle().without_counters().simplified().to_cond()?, Index::from(N).is_ge(1));
        let even = triangle().given(&Index::from(I).equals(Index::from(J) * 2)).exists(|var| var == J);
        assert!(Set::new(&even.to_cond()?).equals(&even)?);
        assert!(!even.admits(&Index::from(I).equals(3))?);
        Ok(())
    }

    #[test]
    fn extremes_and_solutions() -> Result<()> {
        assert_eq!(triangle().max(&(Index::from(J) - I))?, Some(0));
        assert_eq!(triangle().max(&J.into())?, None);
        assert_eq!(triangle().lexmin(&[I, J])?.solve(I, |var| var == J)?, Some(1.into()));
        assert_eq!(triangle().solve(I, |var| var == J)?, None);
        Ok(())
    }

    #[test]
    fn a_spent_budget_or_a_product_poisons_every_answer() {
        let set = triangle();
        assert!(set.given(&(Index::from(I) * J).is_ge(0)).is_empty().is_err());
        assert!(set.is_empty().is_err());
        set_budget(3);
        assert_eq!(set.minus(&set.later()).is_empty(), Err(Error::Budget));
    }
}
