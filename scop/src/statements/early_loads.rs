//! Decides when the guard may read the parameters that lie in memory.
//!
//! It reads them before it knows that the region leaves them alone. So each read must be one that the original is sure
//! to make, whatever the region's stores then do to the other parameters.

use super::builder::{Builder, Point, Write};
use crate::iterations::parameters::Read;
use crate::reason::{Reason, Result};
use polyopt_isl::Set;
use polyopt_model::{Cond, Index, Source, Var, later};

impl Builder<'_> {
    pub fn guard_loaded_parameters(&mut self) -> Result<()> {
        let reads = self.values.parameters.reads.clone();
        for parameter in 0..self.values.parameters.list.len() {
            let own = || reads.iter().filter(|read| read.parameter == parameter);
            if own().next().is_none() || own().any(|read| read.always_exists) {
                continue;
            }
            let points: Vec<Point> = own().map(|read| self.point_of_read(read)).collect();
            for other in reads.iter().filter(|other| other.parameter != parameter) {
                if self.may_change_before(other, &points)? {
                    return Err(Reason::ChangingSize.at(&self.values.at(other.load).location));
                }
            }
            let is_read = Set::union_of(points.iter().map(|point| point.domain.without_counters()));
            let is_unknown = |var| matches!(var, Var::Param(other) if other >= parameter);
            // The domains themselves hold only under the assumptions.
            let assumed =
                self.assumptions.conds()?.into_iter().filter(|cond| !cond.any_var(&mut |var| is_unknown(var)));
            let unsure = Set::all()
                .minus(&is_read)
                .or(&self.aborting_before(&points)?)
                .exists(is_unknown)
                .simplified()
                .to_cond()?;
            if unsure.is_true() && self.region.blocks.iter().any(|&block| self.region.aborts(block)) {
                return Err(Reason::CheckBeforeLoad.into());
            }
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
        let at = self.point_of_read(read);
        let early = before_all(&at, points);
        Ok(!early.is_empty()? && !early.and(&after_any(&at, writes)).is_empty()?)
    }

    /// The parameters with which a check may end the program while none of `points` has been reached.
    fn aborting_before(&mut self, points: &[Point]) -> Result<Set> {
        let (region, mut aborting) = (self.region, Set::none());
        for &block in region.blocks.iter().chain([&region.entry]).filter(|&&block| region.aborts(block)) {
            let early = before_all(&self.point(block, region.end_of(block)), points);
            if !early.is_empty()? {
                aborting =
                    aborting.or(&early.given(&self.values.aborting(block).unwrap_or(Cond::TRUE)).without_counters());
            }
        }
        Ok(aborting)
    }

    fn point_of_read(&self, read: &Read) -> Point {
        let point = self.point_of(read.load);
        let counters = (0..self.region.depth(point.block)).filter(|_| read.is_sample).map(Var::Counter);
        Point {
            domain: point.domain.given(&Cond::all(counters.map(|counter| Index::from(counter).equals(0)))),
            ..point
        }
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
