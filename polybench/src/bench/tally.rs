//! Gathers one row's samples, and says when there are enough.

use super::failure::{Attempt, Failure};
use super::lineup::Entrant;
use super::program::Run;
use super::workshop::Executable;
use crate::problem::{Dataset, Problem};
use crate::results::{Row, Status};
use std::collections::BTreeSet;
use std::time::Duration;

/// Without `--runs`, a row is sampled until its programs have run for this long, within the limits below.
const SAMPLING_TIME: Duration = Duration::from_secs(1);
const MOST_SAMPLES: usize = 15;
/// MINI is for a quick check, and six are the fewest that give a 95% interval.
const MOST_SAMPLES_AT_MINI: usize = 6;
const FEWEST_SAMPLES: usize = 3;
const FEWEST_SAMPLES_OF_LONG_KERNEL: usize = 2;
const LONG_KERNEL_SECONDS: f64 = 1.0;
/// Below this, one more run on the stock inputs is cheap.
const IRREGULAR_SAMPLE_SECONDS: f64 = 0.25;

pub struct Tally<'a> {
    pub row: Row,
    problem: &'a Problem,
    entrant: &'a Entrant,
    runs: Option<u32>,
    spent: Duration,
    stock_digest: Option<u64>,
    underflow: bool,
    notes: BTreeSet<String>,
}

impl<'a> Tally<'a> {
    pub fn new(problem: &'a Problem, entrant: &'a Entrant, runs: Option<u32>) -> Self {
        let traces = entrant.tool.recipe.compile.iter().any(|step| step.mentions("--trace"));
        let row = Row {
            kernel: problem.name.clone(),
            dataset: problem.dataset,
            tool: entrant.tool.name.clone(),
            threads: entrant.threads,
            status: Status::Ok,
            element: Some(problem.element),
            sizes: problem.size_map(),
            operations: problem.operations(),
            ran: traces.then(BTreeSet::new),
            ..Row::default()
        };
        let (spent, notes) = (Duration::ZERO, BTreeSet::new());
        Self { row, problem, entrant, runs, spent, stock_digest: None, underflow: false, notes }
    }

    pub fn describe(&mut self, executable: &Executable) {
        self.row.prototypes = Some(executable.prototypes);
        self.row.compile_seconds = Some(executable.compile_time.as_millis() as f64 / 1e3);
        self.row.summary.clone_from(&executable.summary);
    }

    pub fn add_stock_run(&mut self, run: &Run) -> Attempt<()> {
        // A race need not show in the run that was checked.
        if let Some(digest) = run.report.digest.filter(|_| self.entrant.tool.recipe.identical)
            && digest != *self.stock_digest.get_or_insert(digest)
        {
            return Err(Failure::new(Status::Mismatch, "two runs on the same inputs gave different results"));
        }
        self.add_sample(run);
        Ok(())
    }

    /// The run of the second check counts where its time is that of the stock inputs: in an outside suite, which has
    /// no others, and in a kernel that does the same steps on any input and met no slow denormal numbers.
    pub fn add_bits_run(&mut self, run: &Run) {
        let same_speed = !self.problem.branches_on_data() && !self.underflow && !run.report.underflow;
        if !self.problem.is_built_in() && self.wants_more() {
            self.add_sample(run);
        } else if same_speed && self.runs.is_none() && self.first_sample() >= IRREGULAR_SAMPLE_SECONDS {
            self.row.irregular_sample = Some(self.row.seconds.len());
            self.add_sample(run);
        }
    }

    fn add_sample(&mut self, run: &Run) {
        self.row.seconds.push(run.report.seconds);
        self.row.kernel_seconds.extend(run.device_times.map(|times| times.kernels));
        self.row.startup_seconds.extend(run.device_times.map(|times| times.startup));
        self.row.peak_bytes = self.row.peak_bytes.max(run.report.peak_bytes);
        self.spent += run.elapsed;
        self.underflow |= run.report.underflow;
        self.add_trace(run);
    }

    pub fn add_trace(&mut self, run: &Run) {
        self.notes.extend(run.notes.iter().cloned());
        if let Some(ran) = &mut self.row.ran {
            ran.extend(run.ran.iter().cloned());
        }
    }

    fn first_sample(&self) -> f64 {
        self.row.seconds.first().copied().unwrap_or_default()
    }

    pub fn wants_more(&self) -> bool {
        let taken = self.row.seconds.len();
        let most = if self.problem.dataset == Dataset::Mini { MOST_SAMPLES_AT_MINI } else { MOST_SAMPLES };
        match self.runs {
            Some(runs) => taken < runs as usize,
            None if self.first_sample() >= LONG_KERNEL_SECONDS => taken < FEWEST_SAMPLES_OF_LONG_KERNEL,
            None => taken < FEWEST_SAMPLES || (taken < most && self.spent < SAMPLING_TIME),
        }
    }

    pub fn fail(&mut self, failure: Failure) {
        self.row.status = failure.status;
        self.row.message = Some(failure.message);
        self.row.seconds.clear();
        self.row.irregular_sample = None;
        self.drop_device_times();
    }

    fn drop_device_times(&mut self) {
        self.row.kernel_seconds.clear();
        self.row.startup_seconds.clear();
    }

    pub fn finish(mut self) -> Row {
        self.row.median = self.row.time();
        let (offloaded, samples) = (self.row.kernel_seconds.len(), self.row.seconds.len());
        if offloaded > 0 && offloaded < samples {
            self.row.warnings.push(format!("only {offloaded} of {samples} samples ran on the device"));
            self.drop_device_times();
        }
        if let (Status::Ok, Some(device), Some(ran)) =
            (self.row.status, &self.entrant.tool.recipe.device, &self.row.ran)
            && !ran.contains(device)
        {
            let why: String = self.notes.iter().map(|note| format!("; {note}")).collect();
            self.row.warnings.push(format!("nothing ran on {device}, so the time is the CPU's{why}"));
        }
        self.row
    }
}
