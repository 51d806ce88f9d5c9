//! What one run of a program leaves behind.

use super::device_times::DeviceTimes;
use super::failure::{Attempt, Failure};
use crate::arrays::Layout;
use crate::results::Status;
use serde::Deserialize;
use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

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

/// What the driver prints.
#[derive(Default, Deserialize)]
pub struct Report {
    pub seconds: f64,
    pub peak_bytes: Option<u64>,
    /// Of the outputs.
    pub digest: Option<u64>,
    pub underflow: bool,
    #[serde(default)]
    pub page_faults: u64,
    pub overrun: String,
    pub arrays: Vec<Layout>,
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
    pub folder: PathBuf,
}

impl Drop for Run {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}

impl Run {
    pub fn new(folder: PathBuf) -> Self {
        let (report, elapsed) = (Report::default(), Duration::ZERO);
        Self { report, elapsed, ran: BTreeSet::new(), notes: BTreeSet::new(), device_times: None, folder }
    }

    pub fn raw_path(&self) -> PathBuf {
        self.folder.join("arrays")
    }

    pub fn dump_path(&self) -> PathBuf {
        self.folder.join("dump.out")
    }

    /// What a whole program wrote to stdout, less its time. The same of stderr is at [`Self::dump_path`].
    pub fn stdout_path(&self) -> PathBuf {
        self.folder.join("checked.out")
    }

    /// Takes a line of stderr, and returns whether it belongs to polyopt's trace.
    pub fn take_trace(&mut self, line: &str) -> Result<bool, String> {
        let Some(trace) = line.strip_prefix("polyopt: ") else { return Ok(false) };
        match trace.split_once(": ") {
            Some(("note", note)) => self.notes.extend([note.to_owned()]),
            // A function called `times` has a trace line too.
            Some(("times", times)) if times.contains('=') => {
                self.device_times.get_or_insert_default().add_line(times)?
            }
            named => self.ran.extend(named.map(|(_function, version)| version.trim().to_owned())),
        }
        Ok(true)
    }

    pub fn take_off_startup(&mut self) -> Attempt<()> {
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
