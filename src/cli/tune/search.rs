//! Tries one candidate in every nest at each run, since each nest's time is recorded apart.
//!
//! A candidate that looks faster must then win a duel of alternating runs. The best of many still looks better than it
//! is, so at the end it meets the default once more, with fresh runs.

use super::frontier::Frontier;
use super::trials::Trials;
use crate::Report;
use crate::cli::run::Run;
use crate::cli::schedule_files::TunedNest;
use anyhow::{Result, bail};
use indicatif::ProgressBar;
use polyopt_polybench::say;
use polyopt_schedule::{Knob, Settings};
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const MIN_GAIN: f64 = 1.03;
/// Nests with less of the time are not worth a duel.
const MIN_SHARE: f64 = 0.02;
const DUEL_PAIRS: usize = 3;
/// By chance alone, a schedule wins 6 or more of 7 pairs one time in 16, and it must gain `MIN_GAIN` too.
const FINAL_PAIRS: usize = 7;
const FINAL_LOSSES: usize = 1;

struct Contestant {
    /// Its position in the report.
    number: usize,
    label: String,
    shape: (usize, usize),
    frontier: Frontier,
    /// The plans that have been measured, as text. Many settings change nothing.
    plans: HashSet<String>,
    /// A program that has its best schedule, and its time there.
    champion: PathBuf,
    seconds: f64,
    speedup: f64,
}

impl Contestant {
    fn with(&self, settings: &Settings) -> TunedNest {
        let ((statements, depth), speedup) = (self.shape, Some((self.speedup * 1000.0).round() / 1000.0));
        TunedNest { nest: self.label.clone(), statements, depth, settings: settings.clone(), speedup }
    }
}

pub struct Search<'a, 'ctx> {
    trials: &'a Trials<'a, 'ctx>,
    bar: &'a ProgressBar,
    nests: Vec<Contestant>,
    /// The original program's run, which every other must match.
    reference: Option<Run>,
    /// How long the default program takes to build, and to run.
    building: Duration,
    running: Duration,
    candidates: usize,
    is_exhausted: bool,
    is_confirmed: bool,
    pub has_mismatch: bool,
    pub is_default_wrong: bool,
}

fn seconds(run: &Run, number: usize) -> f64 {
    run.regions
        .get(&number)
        .filter(|record| record.calls > 0)
        .map_or(f64::INFINITY, |record| record.seconds().max(1e-9))
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(values.len().saturating_sub(1) / 2).copied().unwrap_or(0.0)
}

fn in_words(settings: &Settings) -> String {
    Vec::from_iter(settings.iter().map(|(knob, value)| format!("{knob} {value}"))).join(", ")
}

impl<'a, 'ctx> Search<'a, 'ctx> {
    pub fn new(trials: &'a Trials<'a, 'ctx>, bar: &'a ProgressBar) -> Self {
        Search {
            trials,
            bar,
            nests: Vec::new(),
            reference: None,
            building: Duration::ZERO,
            running: Duration::ZERO,
            candidates: 0,
            is_exhausted: false,
            is_confirmed: false,
            has_mismatch: false,
            is_default_wrong: false,
        }
    }

    pub fn run(&mut self) -> Result<()> {
        let Some([original, default]) = self.start()? else { return Ok(()) };
        for position in 0..self.nests.len() {
            let time = self.reference.as_ref().map_or(f64::INFINITY, |run| seconds(run, self.nests[position].number));
            self.challenge(position, &original, time, Settings::from([(Knob::NewLoops, 0)]), &Settings::new())?;
        }
        while !self.is_exhausted && self.trials.clock.has(self.building + self.running + self.time_to_win()) {
            self.is_exhausted = !self.round()?;
        }
        self.confirm(&original, &default)
    }

    /// What a candidate's duel and the last one need.
    fn time_to_win(&self) -> Duration {
        self.building + self.running * (2 * (DUEL_PAIRS + FINAL_PAIRS) as u32 + 2)
    }

    /// Returns the original program and the default one, unless they differ.
    fn start(&mut self) -> Result<Option<[PathBuf; 2]>> {
        let (trials, started) = (self.trials, Instant::now());
        self.bar.set_message("the original and the default");
        let mut analysis = trials.plan([])?;
        if !analysis.models.iter().any(|model| analysis.region(model.number).is_some()) {
            bail!("no loop nest is optimised, so there is nothing to tune\n  hint: `polyopt explain` says why");
        }
        let default = trials.build(&mut analysis, "default", false)?;
        self.building = started.elapsed();
        let original = trials.build(&mut analysis, "original", true)?;
        self.reference = trials.run(&original, Duration::MAX)?;
        let started = Instant::now();
        let Some(run) = self.reference.as_ref().map(|_| trials.run(&default, Duration::MAX)).transpose()?.flatten()
        else {
            bail!(
                "the budget ran out before the original and the default had run once\n  hint: raise --budget, or use a smaller input"
            );
        };
        self.running = started.elapsed();
        if !self.is_right(&analysis.report, &run, "the default schedule") {
            self.is_default_wrong = true;
            return Ok(None);
        }
        let total: f64 = run.regions.values().map(|record| record.seconds()).sum();
        for model in &analysis.models {
            let matters = run
                .regions
                .get(&model.number)
                .is_some_and(|record| record.ran_new_code() && record.seconds() >= MIN_SHARE * total);
            let Some(region) = analysis.region(model.number).filter(|_| matters) else { continue };
            let mut frontier = Frontier::default();
            frontier.advance(Settings::new(), &region.settings);
            self.nests.push(Contestant {
                number: model.number,
                label: model.label.clone(),
                shape: (model.scop.statements.len(), model.scop.depth()),
                frontier,
                plans: HashSet::from([region.plan.to_string()]),
                champion: default.clone(),
                seconds: seconds(&run, model.number),
                speedup: 1.0,
            });
        }
        if self.nests.is_empty() {
            bail!(
                "no optimised version ran, and the program ended with {}\n  hint: give it a real input, with arguments after --",
                run.output.status
            );
        }
        Ok(Some([original, default]))
    }

    fn is_right(&mut self, report: &Report, run: &Run, what: &str) -> bool {
        let differences =
            self.reference.iter().flat_map(|reference| self.trials.verifier.differences(report, reference, run));
        let differences: Vec<String> = differences.collect();
        differences.iter().for_each(|difference| self.bar.suspend(|| say!("mismatch with {what}: {difference}")));
        self.has_mismatch |= !differences.is_empty();
        differences.is_empty()
    }

    /// Returns false once there is nothing left to try.
    fn round(&mut self) -> Result<bool> {
        let proposals: Vec<Option<Settings>> = self.nests.iter_mut().map(|nest| nest.frontier.next()).collect();
        let what = Vec::from_iter(proposals.iter().flatten().map(in_words)).join("; ");
        if what.is_empty() {
            return Ok(false);
        }
        self.bar.set_message(format!("candidate {}: {what}", self.candidates + 1));
        let settings = self
            .nests
            .iter()
            .zip(&proposals)
            .map(|(nest, proposal)| nest.with(proposal.as_ref().unwrap_or(&nest.frontier.best)));
        let mut analysis = self.trials.plan(settings)?;
        let mut entries = Vec::new();
        for (position, (nest, proposal)) in self.nests.iter_mut().zip(proposals).enumerate() {
            let new = proposal
                .zip(analysis.region(nest.number))
                .filter(|(_, region)| nest.plans.insert(region.plan.to_string()));
            entries.extend(new.map(|(proposal, region)| (position, proposal, region.settings.clone())));
        }
        if entries.is_empty() {
            return Ok(true);
        }
        self.candidates += 1;
        let program = self.trials.build(&mut analysis, &format!("candidate{}", self.candidates), false)?;
        if let Some(run) = self.trials.run(&program, self.limit())?
            && self.is_right(&analysis.report, &run, &what)
        {
            for (position, proposal, used) in entries {
                let (nest, time) = (&self.nests[position], seconds(&run, self.nests[position].number));
                self.bar.suspend(|| {
                    say!("{}: {time:.4} s against {:.4} s with {}", nest.label, nest.seconds, in_words(&proposal))
                });
                self.challenge(position, &program, time, proposal, &used)?;
            }
        }
        if self.nests.iter().all(|nest| nest.champion != program) {
            std::fs::remove_file(program)?;
        }
        Ok(true)
    }

    /// A run that takes this long has lost.
    fn limit(&self) -> Duration {
        self.running * 3 + Duration::from_millis(200)
    }

    /// `time` is that of the program's first run.
    fn challenge(
        &mut self,
        position: usize,
        program: &Path,
        time: f64,
        settings: Settings,
        used: &Settings,
    ) -> Result<()> {
        let nest = &self.nests[position];
        if time > nest.seconds || !self.trials.clock.has(self.time_to_win()) {
            return Ok(());
        }
        let pairs = self.duel(&nest.champion, program, nest.number, DUEL_PAIRS, 0)?;
        let gain = median(pairs.iter().map(|[old, new]| old / new).collect());
        let has_won = pairs.len() == DUEL_PAIRS && pairs.iter().all(|[old, new]| new < old) && gain >= MIN_GAIN;
        let nest = &mut self.nests[position];
        if !pairs.is_empty() {
            nest.seconds = median(pairs.iter().map(|pair| pair[usize::from(has_won)]).collect());
        }
        if has_won {
            (nest.champion, nest.speedup) = (program.into(), nest.speedup * gain);
            self.bar.suspend(|| say!("{}: best so far, {:.2}×: {}", nest.label, nest.speedup, in_words(&settings)));
            nest.frontier.advance(settings, used);
        }
        Ok(())
    }

    /// Pairs of a nest's times in two programs, until the second has lost too often.
    fn duel(&self, old: &Path, new: &Path, number: usize, count: usize, losses: usize) -> Result<Vec<[f64; 2]>> {
        let mut pairs: Vec<[f64; 2]> = Vec::new();
        while pairs.len() < count && pairs.iter().filter(|[old, new]| new >= old).count() <= losses {
            let Some(runs) = self.pair([old, new], pairs.len())? else { break };
            pairs.push(runs.map(|run| seconds(&run, number)));
        }
        Ok(pairs)
    }

    /// The two take turns to go first.
    fn pair(&self, programs: [&Path; 2], turn: usize) -> Result<Option<[Run; 2]>> {
        let run = |side: usize| self.trials.run(programs[(side + turn) % 2], Duration::MAX);
        let runs = run(0)?.zip(run(1)?);
        Ok(runs.map(|(first, second)| if turn.is_multiple_of(2) { [first, second] } else { [second, first] }))
    }

    fn confirm(&mut self, original: &Path, default: &Path) -> Result<()> {
        if self.winners().is_empty() || !self.trials.clock.has(Duration::ZERO) {
            self.is_confirmed = self.winners().is_empty();
            return Ok(());
        }
        self.bar.set_message("measuring the best against the default again");
        let mut analysis = self.trials.plan(self.winners())?;
        let (best, mut pairs) = (self.trials.build(&mut analysis, "best", false)?, Vec::new());
        while pairs.len() < FINAL_PAIRS {
            let Some(pair) = self.pair([default, &best], pairs.len())? else { return Ok(()) };
            if !self.is_right(&analysis.report, &pair[1], "the best schedules") {
                self.nests.clear();
                return Ok(());
            }
            pairs.push(pair);
        }
        for position in 0..self.nests.len() {
            let nest = &self.nests[position];
            let times = match nest.champion == original {
                // Loops that stay as they are have no record in the other program.
                true => self.duel(default, original, nest.number, FINAL_PAIRS, FINAL_LOSSES)?,
                false => pairs.iter().map(|pair| pair.each_ref().map(|run| seconds(run, nest.number))).collect(),
            };
            let nest = &mut self.nests[position];
            nest.speedup = median(times.iter().map(|[old, new]| old / new).collect());
            if nest.speedup < MIN_GAIN
                || times.iter().filter(|[old, new]| new < old).count() + FINAL_LOSSES < FINAL_PAIRS
            {
                nest.frontier.best.clear();
            }
        }
        self.is_confirmed = true;
        Ok(())
    }

    pub fn winners(&self) -> Vec<TunedNest> {
        self.nests
            .iter()
            .filter(|nest| !nest.frontier.best.is_empty())
            .map(|nest| nest.with(&nest.frontier.best))
            .collect()
    }

    pub fn summary(&self) -> Vec<String> {
        let caveat = if self.is_confirmed { "measured again" } else { "not measured again" };
        let line = |nest: &Contestant| match nest.frontier.best.is_empty() {
            true => format!("{}: nothing proved faster than the default", nest.label),
            false => format!(
                "{}: {:.2}× the default's speed ({caveat}) with {}",
                nest.label,
                nest.speedup,
                in_words(&nest.frontier.best)
            ),
        };
        let count = format!("tried {} candidate{}", self.candidates, if self.candidates == 1 { "" } else { "s" });
        let hint = (!self.is_exhausted && !self.nests.is_empty()).then(|| {
            format!(
                "  hint: more are left; --budget must leave {:.0} s to confirm one",
                self.time_to_win().as_secs_f64().ceil()
            )
        });
        self.nests.iter().map(line).chain([count]).chain(hint).collect()
    }
}
