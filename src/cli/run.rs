//! Runs builds that record their regions' times and results.

use super::flags::Program;
use anyhow::{Context, Result};
use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{IsTerminal, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Output, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

const POLLING: Duration = Duration::from_millis(5);

pub struct Run {
    pub output: Output,
    /// By their position in the report.
    pub regions: BTreeMap<usize, Record>,
}

#[derive(Default)]
pub struct Record {
    pub calls: usize,
    pub nanoseconds: u64,
    pub versions: BTreeSet<String>,
    /// For each array, one for each call.
    pub hashes: BTreeMap<String, Vec<u64>>,
}

impl Record {
    pub fn seconds(&self) -> f64 {
        self.nanoseconds as f64 * 1e-9
    }

    pub fn ran_new_code(&self) -> bool {
        self.versions.iter().any(|version| version != "original")
    }
}

pub struct Runner<'a> {
    program: &'a Program,
    typed: Arc<Mutex<Vec<u8>>>,
    has_run: Cell<bool>,
}

impl<'a> Runner<'a> {
    pub fn new(program: &'a Program) -> Runner<'a> {
        Runner { program, typed: Arc::default(), has_run: Cell::new(false) }
    }

    /// `None` if `gives_up` came true first.
    pub fn run(&self, executable: &Path, gives_up: impl Fn() -> bool) -> Result<Option<Run>> {
        let [records, stdout, stderr] = ["records", "stdout", "stderr"].map(|kind| executable.with_extension(kind));
        File::create(&records)?;
        let mut command = Command::new(executable);
        command.arg0("program").args(&self.program.arguments).env("POLYOPT_RECORD", &records);
        command.stdin(Stdio::piped()).stdout(File::create(&stdout)?).stderr(File::create(&stderr)?);
        let mut child = command.spawn().context("cannot run the program")?;
        self.feed(&mut child);
        let status = loop {
            match child.try_wait()? {
                _ if gives_up() => return Ok(child.kill().and_then(|()| child.wait()).map(|_| None)?),
                Some(status) => break status,
                None => std::thread::sleep(POLLING),
            }
        };
        let output = Output { status, stdout: take(&stdout)?, stderr: take(&stderr)? };
        Ok(Some(Run { output, regions: regions(&take(&records)?) }))
    }

    /// The first program reads our standard input, and the others read what the first was given.
    fn feed(&self, child: &mut Child) {
        let is_first = !self.has_run.replace(true);
        if let Some(mut pipe) = child.stdin.take().filter(|_| !std::io::stdin().is_terminal()) {
            let typed = self.typed.clone();
            // Never joined: a program that reads nothing must not wait for input that never ends.
            std::thread::spawn(move || -> Option<()> {
                if !is_first {
                    let given = typed.lock().ok()?.clone();
                    return pipe.write_all(&given).ok();
                }
                let mut chunk = [0; 1 << 16];
                loop {
                    let count = std::io::stdin().read(&mut chunk).ok().filter(|&count| count > 0)?;
                    typed.lock().ok()?.extend(&chunk[..count]);
                    pipe.write_all(&chunk[..count]).ok()?;
                }
            });
        }
    }
}

fn take(path: &Path) -> std::io::Result<Vec<u8>> {
    std::fs::read(path).and_then(|bytes| std::fs::remove_file(path).map(|()| bytes))
}

fn regions(records: &[u8]) -> BTreeMap<usize, Record> {
    let mut regions: BTreeMap<usize, Record> = BTreeMap::new();
    for line in String::from_utf8_lossy(records).lines() {
        let mut fields = line.splitn(4, ' ');
        let value = fields.next().and_then(|hex| u64::from_str_radix(hex, 16).ok());
        let Some((value, region)) = value.zip(fields.next().and_then(|number| number.parse().ok())) else { continue };
        let record = regions.entry(region).or_default();
        match (fields.next(), fields.next().unwrap_or_default()) {
            (Some("time"), _) => {
                (record.calls, record.nanoseconds) = (record.calls + 1, record.nanoseconds.saturating_add(value))
            }
            (Some("ran"), version) => drop(record.versions.insert(version.into())),
            (_, array) => record.hashes.entry(array.into()).or_default().push(value),
        }
    }
    regions
}
