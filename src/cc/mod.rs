//! `polyopt cc` and `polyopt c++`, which stand in for clang in a build.

use anyhow::{Context, Result};
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Stand in for clang: CC="polyopt cc" make
    Cc { arguments: Vec<OsString> },
}

/// The process's arguments, arranged so that clap leaves those that are meant for clang alone.
pub fn process_arguments() -> Vec<OsString> {
    let mut words: Vec<OsString> = std::env::args_os().collect();
    if words.get(1).is_some_and(|word| word == "cc") {
        words.insert(2, "--".into());
    }
    words
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        let Command::Cc { arguments } = self;
        let clang = std::env::var_os("POLYOPT_CLANG").unwrap_or("clang-22".into());
        let failure = std::process::Command::new(&clang).args(arguments).exec();
        Err(failure).with_context(|| format!("cannot run {}", clang.display()))
    }
}
