//! What spoils one row and lets the run go on.

use crate::process::{self, Finished};
use crate::results::Status;
use serde::{Deserialize, Serialize};

const MOST_LINES: usize = 8;
const MOST_COLUMNS: usize = 300;

pub type Attempt<T> = Result<T, Failure>;

#[derive(Clone, Serialize, Deserialize)]
pub struct Failure {
    pub status: Status,
    pub message: String,
}

impl Failure {
    pub fn new(status: Status, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    /// Passes on a child that succeeded. One that did not is a `timeout`, or else has the given status.
    pub fn unless_succeeded(finished: std::io::Result<Finished>, who: &str, status: Status) -> Attempt<Finished> {
        let finished = finished.map_err(|error| Self::new(status, format!("{who} did not start: {error}")))?;
        let Some(exit) = finished.status else {
            let seconds = finished.elapsed.as_secs();
            return Err(Self::new(Status::Timeout, format!("{who} was stopped after {seconds} s; see --timeout")));
        };
        if exit.success() {
            return Ok(finished);
        }
        let stderr = process::start_of(&finished.stderr);
        let lines: Vec<&str> = stderr.lines().filter(|line| !line.trim().is_empty()).collect();
        let first_error = lines.iter().position(|line| line.contains("error") || line.contains("undefined reference"));
        let shown = lines.iter().skip(first_error.unwrap_or(lines.len().saturating_sub(MOST_LINES))).take(MOST_LINES);
        let excerpt: String = shown
            .flat_map(|line| "\n".chars().chain(line.chars().filter(|c| !c.is_control()).take(MOST_COLUMNS)))
            .collect();
        Err(Self::new(status, format!("{who} ended with {exit}{excerpt}")))
    }
}

pub trait OrStatus<T> {
    fn or_status(self, status: Status) -> Attempt<T>;
}

impl<T, E: Into<anyhow::Error>> OrStatus<T> for Result<T, E> {
    fn or_status(self, status: Status) -> Attempt<T> {
        self.map_err(|error| Failure::new(status, format!("{:#}", error.into())))
    }
}
