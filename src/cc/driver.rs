//! Calls clang's driver.

use super::job::Job;
use anyhow::{Context, Result, ensure};
use polyopt_codegen::Target;
use std::ffi::OsString;
use std::io::IsTerminal;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

pub fn clang_program() -> OsString {
    std::env::var_os("POLYOPT_CLANG").unwrap_or("clang-22".into())
}

fn complaint() -> String {
    format!("cannot run {}; install it, or name another clang in POLYOPT_CLANG", clang_program().display())
}

pub struct Driver {
    is_cxx: bool,
    arguments: Vec<OsString>,
}

/// What clang would do.
#[derive(Default)]
pub struct Listing {
    pub target: Option<Target>,
    pub jobs: Vec<Job>,
}

impl Driver {
    pub fn new(is_cxx: bool, arguments: Vec<OsString>) -> Driver {
        Driver { is_cxx, arguments }
    }

    pub fn add(&mut self, arguments: &[&str]) {
        self.arguments.extend(arguments.iter().map(OsString::from));
    }

    fn command(&self, first: &[&str]) -> Command {
        let mut command = Command::new(clang_program());
        command.args(self.is_cxx.then_some("--driver-mode=g++")).args(first).args(&self.arguments);
        command
    }

    /// Intermediate files get names in `folder`. A command that clang refuses, or would not act on, has no jobs.
    pub fn list_jobs(&self, folder: &Path) -> Result<Listing> {
        if self.arguments.iter().any(|argument| argument == "-###" || argument == "-fdriver-only") {
            return Ok(Listing::default());
        }
        let mut command = self.command(if has_colours() { &["-###", "-fcolor-diagnostics"] } else { &["-###"] });
        let output = command.env("TMPDIR", folder).stdin(Stdio::null()).output().with_context(complaint)?;
        if !output.status.success() {
            return Ok(Listing::default());
        }
        let text = String::from_utf8_lossy(&output.stderr);
        let target = text.lines().find_map(|line| line.strip_prefix("Target: ")).map(Target::named);
        Ok(Listing { target, jobs: Job::parse_all(&output.stderr) })
    }

    /// For what the driver does besides its jobs: its warnings, `-v` and `-MJ`.
    pub fn run_without_jobs(&self) -> Result<()> {
        let status = self.command(&["-fdriver-only"]).stdin(Stdio::null()).status().with_context(complaint)?;
        ensure!(status.success(), "{} ended with {status}", clang_program().display());
        Ok(())
    }

    /// Replaces this process with clang.
    pub fn take_over(&self, input: Stdio) -> anyhow::Error {
        anyhow::Error::new(self.command(&[]).stdin(input).exec()).context(complaint())
    }
}

/// The driver decides this for its jobs, and would only see our pipe.
fn has_colours() -> bool {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    std::io::stderr().is_terminal()
        && variable("NO_COLOR").is_none()
        && variable("TERM").is_some_and(|term| term != "dumb")
}
