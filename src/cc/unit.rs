//! Takes one source file through clang's front end, the optimizer and clang's back end.

use super::compilation::Compilation;
use super::job::Job;
use super::settings::Settings;
use super::{isolate, module};
use crate::{Error, Report, Status};
use anyhow::{Context, Result, bail};
use polyopt_polybench::say;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};

/// The exit statuses of the optimizer's process. LLVM ends it with 1 on some errors.
const OPTIMIZED: i32 = 0;
const UNCHANGED: i32 = 10;
const REFUSED: i32 = 11;

/// A file that waits for the back end.
pub struct Unit {
    pub is_optimized: bool,
    source: PathBuf,
    bitcode: PathBuf,
    /// What the front end printed, which is held back until it is sure not to run again.
    pub front_end: Output,
    back_end: Job,
}

fn capture(job: &Job, input: Stdio) -> Result<Output> {
    job.command().stdin(input).output().with_context(|| format!("cannot run {}", job.program.display()))
}

fn warn_of_fault(source: &Path, what: &str) {
    say!(
        "polyopt: warning: {}: {what}; the file is compiled without polyopt\n  \
         hint: if this is a fault in polyopt, please report it, with the file and the command",
        source.display()
    );
}

impl Unit {
    /// `None` leaves the file to clang, which also reports its errors.
    pub fn optimize(
        compilation: &Compilation,
        input: Stdio,
        settings: &Settings,
        bitcode: &Path,
    ) -> Result<Option<Unit>> {
        let (source, add_lines) = (compilation.source, settings.verbose && !compilation.has_debug_info());
        let front_end = capture(&compilation.front_end(bitcode, add_lines), input)?;
        if !front_end.status.success() {
            return Ok(None);
        }
        let work = || match rewrite(source, bitcode, settings, compilation.optimizer(), add_lines) {
            Ok(true) => OPTIMIZED,
            Ok(false) => UNCHANGED,
            Err(fault) if matches!(fault.downcast_ref(), Some(Error::Bug(_))) => {
                warn_of_fault(source, &fault.to_string());
                UNCHANGED
            }
            Err(error) => {
                say!("polyopt: error: {error:#}");
                REFUSED
            }
        };
        // SAFETY: only the optimizer starts threads, and it never runs in this process.
        let status = unsafe { isolate::in_child(work) }.context("cannot start the optimizer")?;
        let is_optimized = match status.code() {
            Some(OPTIMIZED) => true,
            Some(UNCHANGED) if compilation.is_worth_resuming() && !add_lines => false,
            Some(UNCHANGED) => return Ok(None),
            Some(REFUSED) => bail!("cannot optimise {}", source.display()),
            _ => {
                warn_of_fault(source, &format!("the optimizer ended with {status}"));
                return Ok(None);
            }
        };
        let (source, bitcode, back_end) = (source.into(), bitcode.into(), compilation.back_end());
        Ok(Some(Unit { is_optimized, source, bitcode, front_end, back_end }))
    }

    /// Runs the back end.
    pub fn finish(&self) -> Result<Output> {
        capture(&self.back_end, File::open(&self.bitcode).context("cannot read a temporary file")?.into())
    }

    /// Says that the back end failed only on the new code.
    pub fn disown(&self, failure: &Output) {
        let message = String::from_utf8_lossy(&failure.stderr);
        let reason = message.lines().next().map_or(failure.status.to_string(), String::from);
        warn_of_fault(&self.source, &format!("clang cannot compile the new code ({reason})"));
    }
}

/// Whether the bitcode was replaced.
fn rewrite(
    source: &Path,
    bitcode: &Path,
    settings: &Settings,
    optimizer: polyopt_codegen::Optimizer,
    drop_lines: bool,
) -> Result<bool> {
    let original = std::fs::read(bitcode).context("cannot read a temporary file")?;
    let (optimized, report) = module::optimize(&original, &settings.options, optimizer, drop_lines)?;
    // In one piece, since the compilers of a parallel build share the stream.
    _ = std::io::stderr().write_all(describe(source, report, settings.verbose).as_bytes());
    let written = optimized.map(|optimized| std::fs::write(bitcode, optimized)).transpose();
    Ok(written.context("cannot write a temporary file")?.is_some())
}

/// Faults are told even where nothing else is.
fn describe(source: &Path, mut report: Report, verbose: bool) -> String {
    let source = source.display();
    report.notes.clear();
    let heading = if verbose {
        let optimized = report.scops.iter().filter(|nest| nest.status == Status::Optimized).count();
        format!("polyopt: {source}: {optimized} of {} nests optimised\n", report.scops.len())
    } else if report.scops.iter().any(|nest| nest.internal_error) {
        report.scops.retain(|nest| nest.internal_error);
        format!("polyopt: warning: {source}: some loops stay as they were written\n")
    } else {
        return String::new();
    };
    report.to_string().lines().fold(heading, |text, line| text + "  " + line + "\n")
}
