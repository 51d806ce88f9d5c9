//! A bar with an estimate on a terminal, and plain lines elsewhere.

use crate::problem::Problem;
use crate::results::Row;
use crate::say;
use crate::summary::duration;
use indicatif::{ProgressBar, ProgressStyle};
use std::time::Duration;

pub struct Progress(ProgressBar);

/// A guess at a kernel's share of the run: a fixed part for its short samples, and its operations.
pub fn weight(problem: &Problem) -> u64 {
    1000 + (problem.operations().unwrap_or_default() / 1e6) as u64
}

impl Progress {
    pub fn start(activity: &'static str, total: u64) -> Self {
        let style = ProgressStyle::with_template("{prefix} {bar:30} {percent:>3}%  {elapsed}, about {eta} left  {msg}");
        let bar = ProgressBar::new(total).with_prefix(activity);
        bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        if bar.is_hidden() {
            say!("{activity}");
        } else {
            bar.enable_steady_tick(Duration::from_secs(1));
        }
        Self(bar)
    }

    pub fn working_on(&self, name: &str) {
        self.0.set_message(name.to_owned());
    }

    pub fn advance(&self, amount: u64) {
        self.0.inc(amount);
    }

    pub fn report(&self, done: usize, total: usize, rows: &[Row]) {
        let outcome = |row: &Row| match (row.time(), row.kernel_time()) {
            (Some(time), Some(kernels)) => {
                format!("{} ({} without transfers)", duration(time.seconds), duration(kernels))
            }
            (Some(time), None) => duration(time.seconds),
            (None, _) => row.status.to_string(),
        };
        let outcomes: Vec<_> = rows.iter().map(|row| format!("{} {}", row.label(), outcome(row))).collect();
        let kernel = rows.first().map_or("", |row| &row.kernel);
        self.say(&format!("[{done}/{total}] {kernel}: {}", outcomes.join(", ")));
    }

    pub fn say(&self, line: &str) {
        self.0.suspend(|| say!("{line}"));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
