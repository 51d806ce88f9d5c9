//! Checks and times all tools on one kernel, in turns, so that the machine's drift hits them alike.

use super::failure::{Attempt, Failure};
use super::judge::Judge;
use super::lineup::Entrant;
use super::options::Settings;
use super::program::{Check, Program, Run};
use super::references::References;
use super::tally::Tally;
use super::workshop::Subject;
use crate::files;
use crate::results::{Agreement, Row, Status};
use anyhow::Result;
use std::fs::File;
use std::time::{Duration, Instant};

/// The trial of a tool's prototypes ends with whichever of these comes first.
const TRIAL_ROUNDS: usize = 3;
const TRIAL_TIME: Duration = Duration::from_millis(500);

/// A tool's programs for one kernel: one for each style of prototypes that it may choose from.
pub struct Entry<'a> {
    pub entrant: &'a Entrant,
    pub programs: Vec<Attempt<Program<'a>>>,
}

pub struct Contest<'a> {
    pub settings: &'a Settings,
    pub subject: &'a Subject,
    pub reference: &'a Attempt<Program<'a>>,
    pub reference_entrant: &'a Entrant,
    /// Not for a contest in which the reference is timed.
    pub references: Option<&'a References>,
}

/// A tool that is still in the running.
struct Contender<'a> {
    program: &'a Program<'a>,
    is_reference: bool,
    /// Its place among the entries.
    place: usize,
}

impl<'a> Contest<'a> {
    /// The entry of the reference tool has no programs of its own.
    pub fn hold(&self, entries: &'a [Entry<'a>]) -> Result<Vec<Row>> {
        let problem = &self.subject.problem;
        let mut tallies: Vec<_> =
            entries.iter().map(|entry| Tally::new(problem, entry.entrant, self.settings.runs)).collect();
        let mut contenders = self.check_dumps(entries, &mut tallies)?;

        if !contenders.is_empty() {
            let judge = self.judge(Check::Bits, entries);
            take_turns(&mut contenders, &mut tallies, |contender, tally| {
                let judge = judge.as_ref().map_err(|failure| self.blame(failure, contender.is_reference))?;
                let own =
                    (!contender.is_reference).then(|| self.run(contender.program, Some(Check::Bits))).transpose()?;
                let run = own_or_reference(own.as_ref(), judge)?;
                tally.row.bits_check = Some(agreement(judge, contender, run, tally)?);
                tally.add_bits_run(run);
                Ok(())
            });
        }
        while contenders.iter().any(|contender| tallies[contender.place].wants_more()) {
            take_turns(&mut contenders, &mut tallies, |contender, tally| {
                if tally.wants_more() { tally.add_stock_run(&self.run(contender.program, None)?) } else { Ok(()) }
            });
        }
        Ok(tallies.into_iter().map(Tally::finish).collect())
    }

    /// Returns those that passed.
    fn check_dumps(&self, entries: &'a [Entry<'a>], tallies: &mut [Tally]) -> Result<Vec<Contender<'a>>> {
        let judge = std::cell::LazyCell::new(|| self.judge(Check::Dump, entries));
        let mut contenders = Vec::new();
        for (place, (entry, tally)) in entries.iter().zip(tallies).enumerate() {
            let is_reference = entry.entrant == self.reference_entrant;
            let start = || {
                let built = if is_reference { Vec::new() } else { built_programs(entry)? };
                let judge = judge.as_ref().map_err(|failure| self.blame(failure, is_reference))?;
                if is_reference {
                    return Ok((judge, self.reference.as_ref().map_err(Failure::clone)?, None));
                }
                self.fastest(&built).map(|(program, run)| (judge, program, Some(run)))
            };
            let (judge, program, own) = match start() {
                Ok(started) => started,
                Err(failure) => {
                    tally.fail(failure);
                    continue;
                }
            };
            let run = match own_or_reference(own.as_ref(), judge) {
                Ok(run) => run,
                Err(failure) => {
                    tally.fail(failure);
                    continue;
                }
            };
            let contender = Contender { program, is_reference, place };
            tally.describe(&program.executable);
            self.keep_dump(program, run)?;
            let checked = agreement(judge, &contender, run, tally).map(|agreed| tally.row.dump_check = Some(agreed));
            match checked.and_then(|()| tally.add_stock_run(run)) {
                Ok(()) => contenders.push(contender),
                Err(failure) => tally.fail(failure),
            }
        }
        Ok(contenders)
    }

    fn judge(&self, check: Check, entries: &'a [Entry<'a>]) -> Attempt<Judge<'a>> {
        let reference = self.reference.as_ref().map_err(Failure::clone)?;
        let known = self.references.map_or(Ok(None), |references| references.get(reference, check))?;
        let identical = entries.iter().filter(|entry| entry.entrant.tool.recipe.identical);
        let stand_ins = identical.flat_map(|entry| entry.programs.iter().flatten()).collect();
        Judge::new(check, self.subject, reference, known, stand_ins)
    }

    fn run(&self, program: &Program, check: Option<Check>) -> Attempt<Run> {
        program.run(check, self.settings.time_limit())
    }

    /// Returns the program that wins on the stock inputs, with its last run, which is fit for the dump check.
    fn fastest(&self, programs: &[&'a Program<'a>]) -> Attempt<(&'a Program<'a>, Run)> {
        let started = Instant::now();
        let mut trials: Vec<(f64, Attempt<Run>)> = Vec::new();
        let mut limit = self.settings.time_limit();
        for (turn, program) in programs.iter().cycle().take(TRIAL_ROUNDS * programs.len()).enumerate() {
            let first_round = turn < programs.len();
            if !first_round && (programs.len() == 1 || started.elapsed() > TRIAL_TIME) {
                break;
            }
            let run = program.run(Some(Check::Dump), limit);
            let seconds = run.as_ref().map_or(f64::INFINITY, |run| run.report.seconds);
            // There is no need to wait for a loser.
            limit = run.as_ref().map_or(limit, |run| limit.min(run.elapsed + TRIAL_TIME));
            match trials.get_mut(turn % programs.len()) {
                Some(trial) if run.is_ok() => *trial = (trial.0.min(seconds), run),
                Some(_) => {}
                None => trials.push((seconds, run)),
            }
        }
        let best = programs.iter().zip(trials).min_by(|(_, one), (_, other)| one.0.total_cmp(&other.0));
        let (program, (_, run)) = best.ok_or(Failure::new(Status::BuildFailed, "nothing was built"))?;
        Ok((program, run?))
    }

    fn keep_dump(&self, program: &Program, run: &Run) -> Result<()> {
        let Some(folder) = &self.settings.dumps else { return Ok(()) };
        let path = folder.join(&program.entrant.tool.name).join(format!("{}.dump", program.problem.name));
        let dump =
            program.dump_file(run).map_err(|failure| anyhow::anyhow!("cannot make a dump: {}", failure.message))?;
        files::write_by_rename(&path, File::open(dump)?)
    }

    fn blame(&self, failure: &Failure, is_reference: bool) -> Failure {
        if is_reference {
            return failure.clone();
        }
        let reference = &self.reference_entrant.tool.name;
        Failure::new(failure.status, format!("the reference, {reference}, failed: {}", failure.message))
    }
}

/// Those that were built, or else why the first was not.
fn built_programs<'a>(entry: &'a Entry<'a>) -> Attempt<Vec<&'a Program<'a>>> {
    let built: Vec<_> = entry.programs.iter().flatten().collect();
    match entry.programs.first() {
        Some(Err(failure)) if built.is_empty() => Err(failure.clone()),
        _ => Ok(built),
    }
}

/// The reference has no run of its own beside the judge's.
fn own_or_reference<'a>(own: Option<&'a Run>, judge: &'a Judge) -> Attempt<&'a Run> {
    own.map_or_else(|| judge.right_run().map(|(_, run)| run), Ok)
}

fn agreement(judge: &Judge, contender: &Contender, run: &Run, tally: &mut Tally) -> Attempt<Agreement> {
    tally.add_trace(run);
    if contender.is_reference {
        return Ok(Agreement::Reference);
    }
    let verdict = judge.judge(contender.program, run)?;
    tally.row.warnings.extend(verdict.warning);
    Ok(verdict.agreement)
}

/// Gives each contender one turn, and drops those that fail.
fn take_turns(
    contenders: &mut Vec<Contender>,
    tallies: &mut [Tally],
    turn: impl Fn(&Contender, &mut Tally) -> Attempt<()>,
) {
    contenders.retain(|contender| {
        let tally = &mut tallies[contender.place];
        turn(contender, tally).map_err(|failure| tally.fail(failure)).is_ok()
    });
}
