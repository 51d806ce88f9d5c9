//! Runs a built program once, and reads what it computed.

use super::builder::Builder;
use super::device_times;
use super::failure::{Attempt, Failure, OrStatus};
use super::job::{Executable, Job, Purpose};
use super::output::{self, OutputFilter};
use super::run::{Check, Run};
use super::settings::Settings;
use crate::arrays::{self, Array, Dump};
use crate::machine;
use crate::process::{self, Finished};
use crate::results::Status;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

/// `EX_UNAVAILABLE` of sysexits.h. With it, a program for a device says that this machine lacks what it needs.
const EXIT_UNAVAILABLE: i32 = 69;

/// How all programs of a run are started and read.
pub struct Runner<'a> {
    builder: &'a Builder,
    /// In order of preference.
    cpus: Vec<usize>,
    time_limit: Duration,
    arguments: &'a [String],
    filter: OutputFilter,
}

impl<'a> Runner<'a> {
    pub fn new(builder: &'a Builder, settings: &'a Settings) -> anyhow::Result<Self> {
        let (cpus, filter) = (machine::cpus_by_preference(), OutputFilter::new(settings)?);
        Ok(Self { builder, cpus, time_limit: settings.time_limit(), arguments: &settings.arguments, filter })
    }
}

pub struct Program<'a> {
    pub runner: &'a Runner<'a>,
    pub job: Job<'a>,
    pub executable: Executable,
}

impl Program<'_> {
    pub fn rebuilt_for(&self, purpose: Purpose) -> Attempt<Self> {
        let job = Job { purpose, ..self.job };
        Ok(Self { runner: self.runner, job, executable: self.runner.builder.build(job)? })
    }

    /// Runs for a check, keeping the outputs that it needs, or else only for the time.
    pub fn run(&self, check: Option<Check>) -> Attempt<Run> {
        self.run_within(check, self.runner.time_limit)
    }

    pub fn run_within(&self, check: Option<Check>, limit: Duration) -> Attempt<Run> {
        let mut run = self.new_run()?;
        if self.job.problem.is_built_in() {
            let arrays = check.map(|_| run.raw_path());
            self.run_driver(&mut run, check.unwrap_or(Check::Dump), arrays.as_deref(), limit, &self.runner.cpus)?;
        } else {
            self.run_whole_program(&mut run, check, limit)?;
        }
        Ok(run)
    }

    /// Runs a built-in kernel on any CPU, so that several can run at once, and keeps no outputs.
    pub fn run_for_digest(&self, check: Check) -> Attempt<Run> {
        let mut run = self.new_run()?;
        self.run_driver(&mut run, check, None, self.runner.time_limit, &[])?;
        Ok(run)
    }

    /// A shell command that runs a built-in kernel once, on the stock inputs.
    pub fn command_line(&self) -> Result<String, shlex::QuoteError> {
        let path = self.executable.path.to_string_lossy();
        let sizes: Vec<String> = self.job.problem.size_arguments().collect();
        Ok(format!("{} {} - {}", shlex::try_quote(&path)?, Check::Dump.inputs(), sizes.join(" ")))
    }

    fn new_run(&self) -> Attempt<Run> {
        self.runner.builder.scratch.new_folder().map(Run::new).or_status(Status::Crashed)
    }

    fn run_driver(
        &self,
        run: &mut Run,
        check: Check,
        arrays: Option<&Path>,
        limit: Duration,
        cpus: &[usize],
    ) -> Attempt<()> {
        let mut command = self.command();
        command.arg(check.inputs()).arg(arrays.unwrap_or(Path::new("-"))).args(self.job.problem.size_arguments());
        let finished = self.execute(&mut command, &run.folder.join("run"), limit, cpus)?;
        let stdout = process::start_of(&finished.stdout);
        let report = stdout.lines().rev().find_map(|line| serde_json::from_str(line).ok());
        run.report = report.ok_or(Failure::new(Status::Crashed, "the program ended before its kernel returned"))?;
        run.elapsed = finished.elapsed;
        output::read_trace(&finished.stderr, run).or_status(Status::Crashed)?;
        run.take_off_startup()?;
        match run.report.overrun.as_str() {
            "" => Ok(()),
            array => Err(Failure::new(Status::Mismatch, format!("the kernel wrote outside the array {array}"))),
        }
    }

    fn run_whole_program(&self, run: &mut Run, check: Option<Check>, limit: Duration) -> Attempt<()> {
        let printing = check.map_or("nothing", |check| if check == Check::Dump { "dump" } else { "exact" });
        let mut command = self.command();
        command.env("BENCH_PRINT", printing).args(self.runner.arguments);
        let finished = self.execute(&mut command, &run.folder.join("run"), limit, &self.runner.cpus)?;
        self.runner
            .filter
            .read(&finished, &self.executable.path, self.job.problem.is_polybench(), run)
            .or_status(Status::Crashed)?;
        run.elapsed = finished.elapsed;
        run.report.digest = check.and(run.report.digest);
        Ok(())
    }

    /// Text is slow, so the driver makes a dump only when asked, from the arrays that the run saved.
    pub fn dump_file(&self, run: &Run) -> Attempt<PathBuf> {
        let path = run.dump_path();
        if !path.exists() {
            let mut command = self.command();
            command.arg("dump").arg(run.raw_path()).args(self.job.problem.size_arguments());
            self.execute(&mut command, &path, self.runner.time_limit, &[])?;
        }
        Ok(path)
    }

    pub fn outputs(&self, run: &Run, check: Check) -> Attempt<Vec<Array>> {
        if check == Check::Bits && self.job.problem.is_built_in() {
            return arrays::read_raw(&run.raw_path(), &run.report.arrays).or_status(Status::Crashed);
        }
        let mut arrays = Dump::read(&self.dump_file(run)?).or_status(Status::Mismatch)?.arrays;
        for array in &mut arrays {
            // A triangle has fewer values than its array, and keeps its flat indices.
            let layout = run.report.arrays.iter().find(|layout| layout.name == array.name);
            if let Some(layout) = layout.filter(|layout| layout.shape.iter().product::<usize>() == array.values.len()) {
                let values = std::mem::take(&mut array.values);
                array.values = values.into_shape_with_order(layout.shape.clone()).or_status(Status::Mismatch)?;
            }
        }
        Ok(arrays)
    }

    fn command(&self) -> Command {
        let recipe = &self.job.config.tool.recipe;
        let mut command = Command::new(&self.executable.path);
        command.env("OMP_NUM_THREADS", self.job.config.threads.to_string()).env("OMP_PROC_BIND", "true");
        // A whole program may offload code outside its timer too.
        if recipe.device.is_some() && self.job.problem.is_built_in() {
            command.env(device_times::VARIABLE, "1");
        } else {
            command.env_remove(device_times::VARIABLE);
        }
        for name in &recipe.unset {
            command.env_remove(name);
        }
        let placeholders = self.runner.builder.placeholders(self.job.config);
        command.envs(recipe.env.iter().map(|(name, value)| (name, placeholders.fill(value))));
        command
    }

    fn execute(&self, command: &mut Command, log: &Path, limit: Duration, cpus: &[usize]) -> Attempt<Finished> {
        let has_device = self.job.config.tool.recipe.device.is_some();
        // A device's driver has threads of its own, and the device may be the CPU.
        let pinned = if has_device { 0 } else { self.job.config.threads as usize };
        let cpus = cpus.get(..pinned).unwrap_or(cpus);
        match process::run(command, log, limit, cpus) {
            Ok(finished) if has_device && finished.status.and_then(|exit| exit.code()) == Some(EXIT_UNAVAILABLE) => {
                let stderr = process::start_of(&finished.stderr);
                Err(Failure::new(Status::Unavailable, stderr.trim().lines().last().unwrap_or("there is no device")))
            }
            finished => Failure::unless_succeeded(finished, "the program", Status::Crashed),
        }
    }
}
