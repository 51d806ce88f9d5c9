//! Gathers one row's samples, and says when there are enough.

use super::failure::{Attempt, Failure};
use super::program::Program;
use super::run::{Check, Run};
use super::tools::Configuration;
use super::verdict::Verdict;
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
/// The irregular inputs fill every array, so their run lacks the page faults of the stock inputs' scratch arrays. At a
/// few microseconds each, this many are about 1% of the time.
const NEGLIGIBLE_FAULTS_PER_SECOND: f64 = 4000.0;

pub struct Samples<'a> {
    pub row: Row,
    problem: &'a Problem,
    config: &'a Configuration,
    runs: Option<u32>,
    spent: Duration,
    stock_digest: Option<u64>,
    underflow: bool,
    page_faults: u64,
    notes: BTreeSet<String>,
}

impl<'a> Samples<'a> {
    pub fn new(problem: &'a Problem, config: &'a Configuration, runs: Option<u32>) -> Self {
        let recipe = &config.tool.recipe;
        let traces = recipe.trace.is_some() || recipe.compile.iter().any(|step| step.mentions("--trace"));
        let row = Row {
            kernel: problem.name.clone(),
            dataset: problem.dataset,
            tool: config.tool.name.clone(),
            threads: config.threads,
            status: Status::Ok,
            element: Some(problem.element).filter(|_| problem.is_polybench()),
            sizes: problem.size_map(),
            operations: problem.operations(),
            bytes: problem.bytes(),
            ran: traces.then(BTreeSet::new),
            ..Row::default()
        };
        let (spent, notes) = (Duration::ZERO, BTreeSet::new());
        Self { row, problem, config, runs, spent, stock_digest: None, underflow: false, page_faults: 0, notes }
    }

    pub fn describe(&mut self, Program { job, executable, .. }: &Program) {
        self.row.prototypes = Some(job.prototypes).filter(|_| self.problem.is_polybench());
        self.row.compile_seconds = Some(executable.compile_time.as_millis() as f64 / 1e3);
        self.row.summary.clone_from(&executable.summary);
    }

    pub fn add_verdict(&mut self, check: Check, verdict: Verdict) {
        let (agreement, warning) = match verdict {
            Verdict::Passed { agreement, warning } => (Some(agreement), warning),
            Verdict::Unchecked(why) => (None, Some(format!("unchecked: {why}"))),
        };
        self.row.unchecked |= agreement.is_none();
        self.row.warnings.extend(warning.filter(|warning| !self.row.warnings.contains(warning)));
        if check == Check::Dump {
            self.row.dump_check.clone_from(&agreement);
        }
        // A program without PolyBench's printing has only the one check.
        if check == Check::Bits || !self.problem.is_polybench() {
            self.row.bits_check = agreement;
        }
    }

    pub fn add_stock_run(&mut self, run: &Run) -> Attempt<()> {
        // A race need not show in the run that was checked.
        if let Some(digest) = run.report.digest.filter(|_| self.config.tool.recipe.identical)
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
        let spared_faults = self.page_faults.saturating_sub(run.report.page_faults) as f64;
        let depends_on_inputs = self.problem.branches_on_data() || self.underflow || run.report.underflow;
        let same_speed = !depends_on_inputs && spared_faults <= NEGLIGIBLE_FAULTS_PER_SECOND * self.first_sample();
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
        self.page_faults = self.page_faults.max(run.report.page_faults);
        self.add_trace(run);
    }

    pub fn add_trace(&mut self, run: &Run) {
        self.notes.extend(run.notes.iter().cloned());
        if let Some(ran) = &mut self.row.ran {
            ran.extend(run.ran.iter().cloned());
        }
    }

    /// The samples stand even if the traced build fails.
    pub fn add_traced_run(&mut self, run: Attempt<Run>) {
        match run {
            Ok(run) => self.add_trace(&run),
            Err(failure) => {
                self.row.ran = None;
                self.row
                    .warnings
                    .push(format!("it is not known which version ran; with the trace, {}", failure.message));
            }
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
        if let (Status::Ok, Some(device), Some(ran)) = (self.row.status, &self.config.tool.recipe.device, &self.row.ran)
            && !ran.contains(device)
        {
            let why: String = self.notes.iter().map(|note| format!("; {note}")).collect();
            self.row.warnings.push(format!("nothing ran on {device}, so the time is the CPU's{why}"));
        }
        self.row
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::settings::Settings;

    #[test]
    fn the_irregular_run_is_no_sample_where_page_faults_matter() {
        let problem = &Settings::default().selection().problems().unwrap()[0];
        let tool = crate::tool::built_in("".as_ref()).unwrap().remove(0);
        let config = Configuration { tool, threads: 1, obstacle: None };
        let run = |page_faults| {
            let mut run = Run::new(tempfile::tempdir().unwrap().keep());
            (run.report.seconds, run.report.page_faults) = (0.5, page_faults);
            run
        };
        for (stock_faults, irregular_sample) in [(100, Some(1)), (25_000, None)] {
            let mut samples = Samples::new(problem, &config, None);
            assert!(samples.add_stock_run(&run(stock_faults)).is_ok());
            samples.add_bits_run(&run(0));
            assert_eq!(samples.row.irregular_sample, irregular_sample);
        }
    }
}
