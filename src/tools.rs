//! The compilers that polyopt starts.

use std::ffi::OsString;
use std::process::Command;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    Clang,
    Flang,
    Rustc,
    Cargo,
}

impl Tool {
    /// It names another program.
    pub fn variable(self) -> &'static str {
        self.names().0
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Tool::Clang => ("POLYOPT_CLANG", "clang-22"),
            Tool::Flang => ("POLYOPT_FLANG", "flang-22"),
            Tool::Rustc => ("POLYOPT_RUSTC", "rustc"),
            Tool::Cargo => ("POLYOPT_CARGO", "cargo"),
        }
    }

    pub fn program(self) -> OsString {
        std::env::var_os(self.variable()).unwrap_or(self.names().1.into())
    }

    pub fn command(self) -> Command {
        Command::new(self.program())
    }

    /// For a program that did not start.
    pub fn missing(self, error: std::io::Error) -> anyhow::Error {
        let (program, variable) = (self.program(), self.variable());
        anyhow::Error::new(error)
            .context(format!("cannot run {}; install it, or name another in {variable}", program.display()))
    }
}
