//! Checks and times all tools on one kernel, in turns, so that the machine's drift hits them alike.

use super::checker::Checker;
use super::failure::{Attempt, Failure};
use super::job::Purpose;
use super::program::Program;
use super::references::References;
use super::run::{Check, Run};
use super::samples::Samples;
use super::settings::Settings;
use super::tools::Configuration;
use super::work_list::{Entry, Item};
use crate::files;
use crate::results::{Row, Status};
use crate::summary::duration;
use anyhow::Result;
use std::cell::LazyCell;
use std::fs::File;
use std::io::Read;
use std::time::{Duration, Instant};

/// The trial of a tool's prototypes ends with whichever of these comes first.
const TRIAL_ROUNDS: usize = 3;
const TRIAL_TIME: Duration = Duration::from_millis(500);
/// In seconds. Below these, a step of the timer or the start of a process is about 5% of the time or more.
const SHORTEST_BY_POLYBENCH: f64 = 20e-6;
const SHORTEST_PROCESS: f64 = 20e-3;

pub struct KernelRun<'a> {
    pub settings: &'a Settings,
    pub item: &'a Item<'a>,
    pub reference: &'a Configuration,
    /// Not for a run in which the reference is timed.
    pub references: Option<&'a References>,
}

/// A row in the making.
struct Candidate<'a> {
    entry: &'a Entry<'a>,
    /// The one that is timed, until it fails.
    program: Option<&'a Program<'a>>,
    samples: Samples<'a>,
}

impl<'a> KernelRun<'a> {
    pub fn rows(&self) -> Result<Vec<Row>> {
        let candidate = |entry: &'a Entry| Candidate {
            entry,
            program: None,
            samples: Samples::new(self.item.problem, entry.config, self.settings.runs),
        };
        let mut candidates: Vec<Candidate> = self.item.entries.iter().map(candidate).collect();
        self.check_dumps(&mut candidates)?;
        if self.item.problem.is_polybench() {
            self.check_bits(&mut candidates);
        }
        while candidates.iter().any(|one| one.program.is_some() && one.samples.wants_more()) {
            take_turns(&mut candidates, |program, samples| {
                if samples.wants_more() { samples.add_stock_run(&program.run(None)?) } else { Ok(()) }
            });
        }
        take_turns(&mut candidates, |program, samples| {
            if program.job.config.tool.recipe.trace.is_some() {
                samples.add_traced_run(program.rebuilt_for(Purpose::Traced).and_then(|traced| traced.run(None)));
            }
            Ok(())
        });
        let mut rows: Vec<Row> = candidates.into_iter().map(|candidate| candidate.samples.finish()).collect();
        for row in &mut rows {
            row.warnings.extend(row.time().and_then(|time| self.too_short(time.seconds)));
        }
        Ok(rows)
    }

    /// A warning, if the way in which a whole program is timed says little about so short a time.
    fn too_short(&self, seconds: f64) -> Option<String> {
        let problem = self.item.problem;
        let (shortest, cause) = if problem.is_polybench() {
            (SHORTEST_BY_POLYBENCH, "PolyBench's timer counts whole microseconds")
        } else {
            (SHORTEST_PROCESS, "the time includes starting a process")
        };
        let applies = seconds < shortest && !problem.is_built_in() && self.settings.timer().is_none();
        applies
            .then(|| format!("under {} is too short to compare, since {cause}; use larger sizes", duration(shortest)))
    }

    /// Gives those that pass their program.
    fn check_dumps(&self, candidates: &mut [Candidate<'a>]) -> Result<()> {
        let checker = LazyCell::new(|| self.checker(Check::Dump));
        for Candidate { entry, program: passed, samples } in candidates {
            let start = || {
                let built = built_programs(entry)?;
                let checker = checker.as_ref().map_err(|failure| self.blame(failure, entry.config))?;
                if entry.config == self.reference {
                    return Ok((checker, self.item.reference.as_ref().map_err(Failure::clone)?, None));
                }
                self.fastest(&built).map(|(program, run)| (checker, program, Some(run)))
            };
            let outcome = match start() {
                Ok((checker, program, own)) => {
                    samples.describe(program);
                    if let Ok(run) = own_or_reference(own.as_ref(), checker) {
                        self.keep_dump(program, run)?;
                    }
                    let checked = check(Check::Dump, checker, program, own.as_ref(), samples);
                    checked.and_then(|run| samples.add_stock_run(run)).map(|()| program)
                }
                Err(failure) => Err(failure),
            };
            *passed = outcome.map_err(|failure| samples.fail(failure)).ok();
        }
        Ok(())
    }

    fn check_bits(&self, candidates: &mut [Candidate<'a>]) {
        let checker = LazyCell::new(|| self.checker(Check::Bits));
        take_turns(candidates, |program, samples| {
            let config = program.job.config;
            let checker = checker.as_ref().map_err(|failure| self.blame(failure, config))?;
            let own = (config != self.reference).then(|| program.run(Some(Check::Bits))).transpose()?;
            check(Check::Bits, checker, program, own.as_ref(), samples).map(|run| samples.add_bits_run(run))
        });
    }

    fn checker(&self, check: Check) -> Attempt<Checker<'a>> {
        let reference = self.item.reference.as_ref().map_err(Failure::clone)?;
        let known = self.references.map_or(Ok(None), |references| references.get(reference, check))?;
        let identical = self.item.entries.iter().filter(|entry| entry.config.tool.recipe.identical);
        let stand_ins = identical.flat_map(|entry| entry.programs.iter().flatten()).collect();
        Checker::new(check, reference, known, stand_ins)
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
            let run = program.run_within(Some(Check::Dump), limit);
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
        let path = folder.join(&program.job.config.tool.name).join(format!("{}.dump", self.item.problem.name));
        let dump =
            program.dump_file(run).map_err(|failure| anyhow::anyhow!("cannot make a dump: {}", failure.message))?;
        if self.item.problem.is_polybench() {
            return files::write_by_rename(&path, File::open(dump)?);
        }
        files::write_by_rename(&path, File::open(run.stdout_path())?.chain(File::open(dump)?))
    }

    fn blame(&self, failure: &Failure, config: &Configuration) -> Failure {
        if config == self.reference {
            return failure.clone();
        }
        let reference = &self.reference.tool.name;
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

/// The reference has no run of its own beside the checker's.
fn own_or_reference<'a>(own: Option<&'a Run>, checker: &'a Checker) -> Attempt<&'a Run> {
    own.map_or_else(|| checker.right_run().map(|(_, run)| run), Ok)
}

/// Returns the run that passed.
fn check<'a>(
    check: Check,
    checker: &'a Checker,
    program: &Program,
    own: Option<&'a Run>,
    samples: &mut Samples,
) -> Attempt<&'a Run> {
    let run = own_or_reference(own, checker)?;
    samples.add_trace(run);
    samples.add_verdict(check, own.map_or_else(|| Ok(checker.own_verdict()), |run| checker.compare(program, run))?);
    Ok(run)
}

/// Gives each candidate that has not failed one turn.
fn take_turns<'a>(candidates: &mut [Candidate<'a>], turn: impl Fn(&'a Program<'a>, &mut Samples) -> Attempt<()>) {
    for Candidate { program, samples, .. } in candidates {
        if let Some(Err(failure)) = program.map(|program| turn(program, samples)) {
            samples.fail(failure);
            *program = None;
        }
    }
}
