//! Decides when the guard may read the parameters that lie in memory.
//!
//! It reads them before it knows that the region leaves them alone. So each read must be one that the original is sure
//! to make, whatever the region's stores then do to the other parameters.

use super::builder::{Builder, Point, Write};
use crate::iterations::parameters::Read;
use crate::reason::{Reason, Result};
use polyopt_isl::Set;
use polyopt_model::{Cond, Source, Var, later};

impl Builder<'_> {
    pub fn guard_loaded_parameters(&mut self) -> Result<()> {
        let reads = self.values.parameters.reads.clone();
        for parameter in 0..self.values.parameters.list.len() {
            let own = || reads.iter().filter(|read| read.parameter == parameter);
            if own().next().is_none() || own().any(|read| read.always_exists) {
                continue;
            }
            let points: Vec<Point> = own().map(|read| self.point_of(read.load)).collect();
            for other in reads.iter().filter(|other| other.parameter != parameter) {
                if self.may_change_before(other, &points)? {
                    return Err(Reason::ChangingSize.at(&self.values.at(other.load).location));
                }
            }
            let is_read = Set::union_of(points.iter().map(|point| point.domain.without_counters()));
            let is_unknown = |var| matches!(var, Var::Param(other) if other >= parameter);
            // The domains themselves hold only under the assumptions.
            let (untested, assumed): (Vec<Cond>, Vec<Cond>) =
                self.assumptions.conds()?.into_iter().partition(|cond| cond.any_var(&mut |var| is_unknown(var)));
            if !untested.is_empty() && self.may_abort_before(&points)? {
                return Err(Reason::CheckBeforeLoad.into());
            }
            let unsure = Set::all().minus(&is_read).exists(is_unknown).simplified().to_cond()?;
            if let Source::Loaded { when, .. } = &mut self.values.parameters.list[parameter].source {
                *when = !unsure & Cond::all(assumed);
            }
        }
        Ok(())
    }

    /// Whether `read` may follow a store to its place while none of `points` has been reached.
    fn may_change_before(&self, read: &Read, points: &[Point]) -> Result<bool> {
        let function = self.region.function;
        let root = |access: usize, position: usize| function.root(function.values[access].operands[position]);
        let may_alias = |write: &&Write| {
            let target = root(write.instruction, usize::from(write.value.is_some()));
            !function.are_distinct(target, root(read.load, 0))
                && !function.have_distinct_types(write.instruction, read.load)
        };
        let writes: Vec<&Point> = self.writes.iter().filter(may_alias).map(|write| &write.at).collect();
        if writes.is_empty() {
            return Ok(false);
        }
        let at = self.point_of(read.load);
        let early = before_all(&at, points);
        Ok(!early.is_empty()? && !early.and(&after_any(&at, writes)).is_empty()?)
    }

    /// Whether a check in an earlier iteration may end the program while none of `points` has been reached.
    fn may_abort_before(&self, points: &[Point]) -> Result<bool> {
        for &block in self.region.blocks.iter().filter(|&&block| self.region.aborts(block)) {
            if !before_all(&self.point(block, self.region.end_of(block)), points).is_empty()? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// The instances of `at` that follow an instance of one of `points`.
fn after_any<'a>(at: &Point, points: impl IntoIterator<Item = &'a Point>) -> Set {
    let after = |point: &Point| point.domain.later().given(&Cond::precedes(&later(&point.time), &at.time));
    Set::union_of(points.into_iter().map(after)).exists(|var| matches!(var, Var::Later(_)))
}

/// The instances of `at` that come before the first of `points`, where there is one.
fn before_all(at: &Point, points: &[Point]) -> Set {
    let is_reached = Set::union_of(points.iter().map(|point| point.domain.without_counters()));
    at.domain.and(&is_reached).minus(&after_any(at, points))
}
