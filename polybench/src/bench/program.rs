//! Runs a built program once, and reads what it computed.

use super::device_times::{self, DeviceTimes};
use super::failure::{Attempt, Failure, OrStatus};
use super::lineup::Entrant;
use super::workshop::{Executable, Workshop};
use crate::arrays::{self, Array, Dump, Layout};
use crate::problem::Problem;
use crate::process::{self, Finished};
use crate::results::Status;
use serde::Deserialize;
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

/// PolyBench's timer prints six decimals, so a tiny kernel can take 0.000000 s.
const SUITE_TIMER_RESOLUTION: f64 = 1e-6;
/// `EX_UNAVAILABLE` of sysexits.h. With it, a program for a device says that this machine lacks what it needs.
const EXIT_UNAVAILABLE: i32 = 69;

#[derive(Clone, Copy, PartialEq)]
pub enum Check {
    /// The printed dump, on the stock inputs.
    Dump,
    /// All bits: of all arrays on irregular inputs, or in an outside suite, of the printed arrays on the stock inputs.
    Bits,
}

impl Check {
    /// The driver's word for a built-in kernel's inputs.
    pub fn inputs(self) -> &'static str {
        if self == Self::Bits { "irregular" } else { "stock" }
    }
}

pub struct Program<'a> {
    pub workshop: &'a Workshop,
    pub problem: &'a Problem,
    pub entrant: &'a Entrant,
    pub executable: Executable,
    /// In order of preference.
    pub cpus: &'a [usize],
}

/// What the driver prints.
#[derive(Default, Deserialize)]
pub struct Report {
    pub seconds: f64,
    pub peak_bytes: Option<u64>,
    /// Of the outputs.
    pub digest: Option<u64>,
    pub underflow: bool,
    overrun: String,
    arrays: Vec<Layout>,
}

/// A finished run, whose files last as long as it does.
pub struct Run {
    pub report: Report,
    /// Of the whole process.
    pub elapsed: Duration,
    /// The versions named in polyopt's trace, and the notes in it.
    pub ran: BTreeSet<String>,
    pub notes: BTreeSet<String>,
    /// Their start-up has been taken off the report's seconds.
    pub device_times: Option<DeviceTimes>,
    folder: PathBuf,
}

impl Drop for Run {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}

impl Run {
    fn raw_path(&self) -> PathBuf {
        self.folder.join("arrays")
    }

    fn dump_path(&self) -> PathBuf {
        self.folder.join("dump.out")
    }

    /// Splits a program's stderr into polyopt's trace and the rest, which in an outside suite is the dump.
    fn sort_stderr(&mut self, stderr: &Path, rest: &mut impl Write) -> io::Result<u64> {
        let mut digest = DefaultHasher::new();
        for line in BufReader::new(File::open(stderr)?).split(b'\n') {
            let line = line?;
            match line.strip_prefix(b"polyopt: ").map(String::from_utf8_lossy) {
                Some(trace) => match trace.split_once(": ") {
                    Some(("note", note)) => self.notes.extend([note.to_owned()]),
                    // A function called `times` has a trace line too.
                    Some(("times", times)) if times.contains('=') => {
                        self.device_times.get_or_insert_default().add_line(times).map_err(io::Error::other)?;
                    }
                    named => self.ran.extend(named.map(|(_function, version)| version.trim().to_owned())),
                },
                None => {
                    digest.write(&line);
                    rest.write_all(&line)?;
                    rest.write_all(b"\n")?;
                }
            }
        }
        rest.flush()?;
        Ok(digest.finish())
    }

    fn take_off_startup(&mut self) -> Attempt<()> {
        let Some(DeviceTimes { startup, kernels }) = self.device_times else { return Ok(()) };
        let whole = self.report.seconds;
        if startup >= whole || kernels > whole {
            let message = format!("a call of {whole} s reported {startup} s of start-up and {kernels} s of kernels");
            return Err(Failure::new(Status::Crashed, message));
        }
        self.report.seconds -= startup;
        Ok(())
    }
}

impl Program<'_> {
    /// Runs for a check, keeping the outputs that it needs, or else only for the time.
    pub fn run(&self, check: Option<Check>, limit: Duration) -> Attempt<Run> {
        let mut run = self.new_run()?;
        if self.problem.is_built_in() {
            let arrays = check.map(|_| run.raw_path());
            self.run_driver(&mut run, check.unwrap_or(Check::Dump), arrays.as_deref(), limit)?;
        } else {
            self.run_whole_program(&mut run, check, limit)?;
        }
        Ok(run)
    }

    /// Runs a built-in kernel on any CPU, so that several can run at once, and keeps no outputs.
    pub fn run_for_digest(&self, check: Check) -> Attempt<Run> {
        let unpinned = Program { cpus: &[], executable: self.executable.clone(), ..*self };
        let mut run = self.new_run()?;
        unpinned.run_driver(&mut run, check, None, self.workshop.time_limit)?;
        Ok(run)
    }

    /// A shell command that runs a built-in kernel once, on the stock inputs.
    pub fn command_line(&self) -> Result<String, shlex::QuoteError> {
        let path = self.executable.path.to_string_lossy();
        let sizes: Vec<String> = self.problem.size_arguments().collect();
        Ok(format!("{} {} - {}", shlex::try_quote(&path)?, Check::Dump.inputs(), sizes.join(" ")))
    }

    fn new_run(&self) -> Attempt<Run> {
        let folder = self.workshop.new_folder()?;
        let (report, elapsed) = (Report::default(), Duration::ZERO);
        Ok(Run { report, elapsed, ran: BTreeSet::new(), notes: BTreeSet::new(), device_times: None, folder })
    }

    fn run_driver(&self, run: &mut Run, check: Check, arrays: Option<&Path>, limit: Duration) -> Attempt<()> {
        let mut command = self.command();
        command.arg(check.inputs()).arg(arrays.unwrap_or(Path::new("-"))).args(self.problem.size_arguments());
        let finished = self.execute(&mut command, &run.folder.join("run"), limit)?;
        let stdout = process::start_of(&finished.stdout);
        let report = stdout.lines().rev().find_map(|line| serde_json::from_str(line).ok());
        run.report = report.ok_or(Failure::new(Status::Crashed, "the program ended before its kernel returned"))?;
        run.elapsed = finished.elapsed;
        run.sort_stderr(&finished.stderr, &mut io::sink()).or_status(Status::Crashed)?;
        run.take_off_startup()?;
        match run.report.overrun.as_str() {
            "" => Ok(()),
            array => Err(Failure::new(Status::Mismatch, format!("the kernel wrote outside the array {array}"))),
        }
    }

    fn run_whole_program(&self, run: &mut Run, check: Option<Check>, limit: Duration) -> Attempt<()> {
        let printing = check.map_or("nothing", |check| if check == Check::Dump { "dump" } else { "exact" });
        let finished = self.execute(self.command().env("BENCH_PRINT", printing), &run.folder.join("run"), limit)?;
        let stdout = process::start_of(&finished.stdout);
        let seconds =
            stdout.lines().rev().find_map(|line| line.trim().parse().ok().filter(|time: &f64| time.is_finite()));
        let no_time = || Failure::new(Status::Crashed, "the program printed no time; see polybench_print_instruments");
        run.report.seconds = seconds.ok_or_else(no_time)?.max(SUITE_TIMER_RESOLUTION);
        run.report.peak_bytes = stdout.lines().find_map(|line| line.strip_prefix("peak_bytes ")?.parse().ok());
        run.elapsed = finished.elapsed;
        let mut dump = BufWriter::new(File::create(run.dump_path()).or_status(Status::Crashed)?);
        let digest = run.sort_stderr(&finished.stderr, &mut dump).or_status(Status::Crashed)?;
        run.report.digest = check.map(|_| digest);
        Ok(())
    }

    /// Text is slow, so the driver makes a dump only when asked, from the arrays that the run saved.
    pub fn dump_file(&self, run: &Run) -> Attempt<PathBuf> {
        let path = run.dump_path();
        if !path.exists() {
            let mut command = self.command();
            command.arg("dump").arg(run.raw_path()).args(self.problem.size_arguments());
            self.execute(&mut command, &path, self.workshop.time_limit)?;
        }
        Ok(path)
    }

    pub fn outputs(&self, run: &Run, check: Check) -> Attempt<Vec<Array>> {
        if check == Check::Bits && self.problem.is_built_in() {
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
        let recipe = &self.entrant.tool.recipe;
        let mut command = Command::new(&self.executable.path);
        command.env("OMP_NUM_THREADS", self.entrant.threads.to_string()).env("OMP_PROC_BIND", "true");
        // A whole program may offload code outside its timer too.
        if recipe.device.is_some() && self.problem.is_built_in() {
            command.env(device_times::VARIABLE, "1");
        } else {
            command.env_remove(device_times::VARIABLE);
        }
        for name in &recipe.unset {
            command.env_remove(name);
        }
        let placeholders = self.workshop.placeholders(self.entrant);
        command.envs(recipe.env.iter().map(|(name, value)| (name, placeholders.fill(value))));
        command
    }

    fn execute(&self, command: &mut Command, log: &Path, limit: Duration) -> Attempt<Finished> {
        let has_device = self.entrant.tool.recipe.device.is_some();
        // A device's driver has threads of its own, and the device may be the CPU.
        let pinned = if has_device { 0 } else { self.entrant.threads as usize };
        let cpus = self.cpus.get(..pinned).unwrap_or(self.cpus);
        match process::run(command, log, limit, cpus) {
            Ok(finished) if has_device && finished.status.and_then(|exit| exit.code()) == Some(EXIT_UNAVAILABLE) => {
                let stderr = process::start_of(&finished.stderr);
                Err(Failure::new(Status::Unavailable, stderr.trim().lines().last().unwrap_or("there is no device")))
            }
            finished => Failure::unless_succeeded(finished, "the program", Status::Crashed),
        }
    }
}
