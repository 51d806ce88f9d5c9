//! Decides when the guard may read the parameters that lie in memory.
//!
//! It reads them before it knows that the region leaves them alone. So each read must be one that the original is sure
//! to make, whatever the region's stores then do to the other parameters.

use super::builder::{Builder, Point, Write};
use crate::iterations::parameters::Read;
use crate::normalize::Forms;
use crate::reason::{Reason, Result};
use polyopt_isl::Set;
use polyopt_model::{Cond, Index, Source, Var, later};

/// In bytes.
const SMALLEST_PAGE: i64 = 4096;
/// Of each loop around a load.
const TRIPS_FOR_A_PROBE: i64 = 32;

impl Builder<'_> {
    pub fn guard_loaded_parameters(&mut self) -> Result<()> {
        let reads = self.values.parameters.reads.clone();
        for parameter in 0..self.values.parameters.list.len() {
            let own = || reads.iter().filter(|read| read.parameter == parameter && read.is_foreseeable);
            if own().next().is_none() {
                self.read_if_it_exists(parameter, &reads)?;
            }
            if own().next().is_none() || own().any(|read| read.always_exists) {
                continue;
            }
            let points: Vec<Point> = own().map(|read| self.point_of_read(read)).collect();
            let mut unchanged = Cond::TRUE;
            for other in reads.iter().filter(|other| other.parameter != parameter) {
                let kept = self
                    .kept_until(other, &points)?
                    .filter(|cond| cond.vars().last().is_none_or(|&last| last < Var::Param(parameter)));
                unchanged = unchanged & kept.ok_or(Reason::ChangingSize.at(&self.values.at(other.load).location))?;
            }
            let is_read = Set::union_of(points.iter().map(|point| point.domain.without_counters()));
            let later = self.known_later(parameter);
            let is_unknown = |var| later.contains(&var);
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
                if self.values.forms == Forms::Literal {
                    return Err(Reason::CheckBeforeLoad.into());
                }
                self.read_if_it_exists(parameter, &reads)?;
                continue;
            }
            if let Source::Loaded { when, .. } = &mut self.values.parameters.list[parameter].source {
                *when = !unsure & Cond::all(assumed) & unchanged;
            }
        }
        Ok(())
    }

    /// The parameters that the guard does not have when it reads this one. Arguments will be put first.
    fn known_later(&self, parameter: usize) -> Vec<Var> {
        let list = &self.values.parameters.list;
        let is_later = |&other: &usize| self.values.forms == Forms::Literal || list[other].source != Source::Argument;
        (parameter..list.len()).filter(is_later).map(Var::Param).collect()
    }

    /// What the original may never read is safe on the page of an earlier parameter. Elsewhere it takes a system call,
    /// which only long loops repay.
    fn read_if_it_exists(&mut self, parameter: usize, reads: &[Read]) -> Result<()> {
        let points = reads.iter().filter(|read| read.parameter == parameter).map(|read| self.point_of_read(read));
        let Some(deepest) = points.max_by_key(|point| point.time.len()) else { return Ok(()) };
        let are_long = Cond::all(
            (0..deepest.time.len() / 2).map(|depth| Index::from(Var::Counter(depth)).is_ge(TRIPS_FOR_A_PROBE - 1)),
        );
        let later = self.known_later(parameter);
        let is_unknown = |var| later.contains(&var);
        let long = deepest.domain.given(&are_long).without_counters().exists(is_unknown).simplified();
        let is_worth_it = long.to_cond()? | long.is_empty()?.into();

        let list = &mut self.values.parameters.list;
        let page = |number: usize, byte: i64| match &list[number].source {
            Source::Loaded { base, offset, .. } if list[*base].row_table().is_none() => {
                Some((offset + Var::Param(*base) + byte).floor_div(SMALLEST_PAGE))
            }
            _ => None,
        };
        let ends = [0, list[parameter].ty.bytes() - 1].map(|byte| page(parameter, byte));
        let is_on = |known: Index| Cond::all(ends.iter().flatten().map(|own| own.equals(&known)));
        let is_beside = Cond::any((0..parameter).filter_map(|other| page(other, 0)).map(is_on));
        if let Source::Loaded { when, probe, .. } = &mut list[parameter].source {
            (*when, *probe) = (is_beside, is_worth_it);
        }
        Ok(())
    }

    /// That `read` follows no store to its place while none of `points` has been reached. `None` if that takes more than a
    /// look at where stores first go.
    fn kept_until(&self, read: &Read, points: &[Point]) -> Result<Option<Cond>> {
        let function = self.region.function;
        let root = |access: usize, position: usize| function.root(function.values[access].operands[position]);
        let may_alias = |write: &&Write| {
            let target = root(write.instruction, usize::from(write.value.is_some()));
            !function.are_distinct(target, root(read.load, 0))
                && !function.have_distinct_types(write.instruction, read.load)
        };
        let (at, parameters, mut kept) = (self.point_of_read(read), &self.values.parameters, Cond::TRUE);
        let mut early = None;
        for write in self.writes.iter().filter(may_alias) {
            let early = early.get_or_insert_with(|| before_all(&at, points));
            if early.is_empty()? || early.and(&after_any(&at, [&write.at])).is_empty()? {
                continue;
            }
            let counters = (0..write.at.time.len() / 2).map(|depth| Index::from(Var::Counter(depth)).equals(0));
            let is_first =
                before_all(&write.at, points).implies(&Cond::all(counters))? && self.values.forms == Forms::All;
            let (Source::Loaded { base, offset, .. }, Some(target)) =
                (&parameters.list[read.parameter].source, self.memory.variables[write.access.array].base)
            else {
                return Ok(None);
            };
            if !is_first || [*base, target].iter().any(|&own| parameters.list[own].row_table().is_some()) {
                return Ok(None);
            }
            let stored = write.access.subscripts[0]
                .substitute(&|var| matches!(var, Var::Counter(_)).then(Index::default))
                + Var::Param(target);
            kept = kept
                & !(stored - offset - Var::Param(*base))
                    .within(1 - write.ty.bytes(), parameters.list[read.parameter].ty.bytes() - 1);
        }
        Ok(Some(kept))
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
