//! Optimises the files of a command, and runs its jobs.

use super::compilation::Compilation;
use super::job::Job;
use super::settings::Settings;
use super::unit::Unit;
use anyhow::{Context, Result};
use polyopt_polybench::say;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::{ExitCode, Stdio};

pub struct Build {
    steps: Vec<(Job, Option<Unit>)>,
    /// A copy of standard input, once a front end has used that up.
    input: Option<File>,
}

impl Build {
    pub fn prepare(jobs: Vec<Job>, settings: &Settings, folder: &Path) -> Result<Build> {
        let mut build = Build { steps: Vec::new(), input: None };
        for job in jobs {
            let bitcode = folder.join(format!("{}.bc", build.steps.len()));
            let unit = Compilation::of(&job).map(|compilation| build.optimize(&compilation, settings, &bitcode));
            let unit = unit.transpose()?.flatten();
            build.steps.push((job, unit));
        }
        Ok(build)
    }

    fn optimize(&mut self, compilation: &Compilation, settings: &Settings, bitcode: &Path) -> Result<Option<Unit>> {
        let is_made_here = self.steps.iter().any(|(job, _)| job.output() == Some(compilation.source.as_os_str()));
        if let Some(obstacle) = compilation.obstacle().or(is_made_here.then_some("it is compiled in several steps")) {
            if settings.verbose {
                say!("polyopt: {}: left to clang: {obstacle}", compilation.source.display());
            }
            return Ok(None);
        }
        if compilation.reads_standard_input() && self.input.is_none() {
            let mut copy = tempfile::tempfile().context("cannot make a temporary file")?;
            std::io::copy(&mut std::io::stdin(), &mut copy).context("cannot copy standard input")?;
            self.input = Some(copy);
        }
        Unit::optimize(compilation, self.input()?, settings, bitcode)
    }

    /// Whether any file is half compiled.
    pub fn has_begun(&self) -> bool {
        self.steps.iter().any(|(_, unit)| unit.is_some())
    }

    /// Standard input, from its start.
    pub fn input(&self) -> Result<Stdio> {
        let Some(mut copy) = self.input.as_ref() else { return Ok(Stdio::inherit()) };
        copy.rewind()?;
        Ok(copy.try_clone()?.into())
    }

    /// As in clang, a failed job leaves no output, and only the jobs that need that output are skipped.
    pub fn run(&self) -> Result<ExitCode> {
        let (mut lost, mut succeeded) = (Vec::<&OsStr>::new(), true);
        for (job, unit) in &self.steps {
            if lost.iter().any(|file| job.has(file)) {
                lost.extend(job.output());
            } else if !self.run_step(job, unit.as_ref())? {
                job.output().map(Path::new).into_iter().for_each(remove_stale);
                lost.extend(job.output());
                succeeded = false;
            }
        }
        Ok(if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn run_step(&self, job: &Job, unit: Option<&Unit>) -> Result<bool> {
        let Some(unit) = unit else { return self.run_as_listed(job) };
        let finished = unit.finish()?;
        // Only with the source at hand can the back end's warnings name their places.
        if finished.status.success() && (unit.is_optimized || finished.stderr.is_empty()) {
            for said in [&unit.front_end, &finished] {
                _ = std::io::stderr().write_all(&said.stderr);
                _ = std::io::stdout().write_all(&said.stdout);
            }
            return Ok(true);
        }
        // An error in the source, such as bad inline assembly, shows again, and this time with its place.
        let succeeded = self.run_as_listed(job)?;
        if succeeded && unit.is_optimized {
            unit.disown(&finished);
        }
        Ok(succeeded)
    }

    fn run_as_listed(&self, job: &Job) -> Result<bool> {
        let program = job.program.display();
        let status = job.command().stdin(self.input()?).status().with_context(|| format!("cannot run {program}"))?;
        if status.code().is_none() {
            say!("polyopt: error: {program} ended with {status}");
        }
        Ok(status.success())
    }
}

/// Not `/dev/null` or standard output.
fn remove_stale(output: &Path) {
    if output != Path::new("-") && output.is_file() && !output.starts_with("/dev") {
        _ = std::fs::remove_file(output);
    }
}
