//! `--verify`: runs the original and the optimised program, and compares what their regions wrote.

use super::arguments::Arguments;
use super::compare::Comparison;
use crate::{Report, Status};
use anyhow::{Context, Result};
use polyopt_polybench::say;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{IsTerminal, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::{Arc, Mutex};

const FAST_MATH_TOLERANCE: f64 = 1e-6;

struct Run {
    output: Output,
    /// By their position in the report.
    regions: BTreeMap<usize, Record>,
}

#[derive(Default)]
struct Record {
    calls: usize,
    nanoseconds: u64,
    versions: BTreeSet<String>,
    /// For each array, one for each call.
    hashes: BTreeMap<String, Vec<u64>>,
}

/// Prints each region's times and the verdict.
pub fn agree(arguments: &Arguments, report: &Report, programs: [&PathBuf; 2], has_timer: bool) -> Result<bool> {
    let typed = Arc::new(Mutex::new(Vec::new()));
    let (original, optimized) =
        (run(programs[0], arguments, &typed, true)?, run(programs[1], arguments, &typed, false)?);
    let never = Record::default();
    let tolerance = arguments.tolerance.or(arguments.fast_math.then_some(FAST_MATH_TOLERANCE));
    let mut difference = None;
    for (number, nest) in report.scops.iter().enumerate().filter(|(_, nest)| nest.status == Status::Optimized) {
        let [before, after] = [&original, &optimized].map(|run| run.regions.get(&number).unwrap_or(&never));
        let name =
            nest.location.as_ref().map_or(nest.function.clone(), |location| format!("{} ({location})", nest.function));
        if after.calls > 0 {
            let [old, new] = [before, after].map(|record| record.nanoseconds as f64 * 1e-9);
            let versions = Vec::from_iter(after.versions.iter().cloned()).join(" and ");
            say!("{name}: original {old:.4} s, optimised {new:.4} s, {:.1}× (ran: {versions})", old / new.max(1e-9));
        }
        difference = difference
            .or_else(|| first_difference(before, after, tolerance.is_none()).map(|what| format!("{name}: {what}")));
    }

    let (old, new) = (&original.output, &optimized.output);
    let comparison = Comparison { ignore: &arguments.ignore, tolerance, has_timer };
    let status = (old.status != new.status)
        .then(|| format!("the original ended with {}, the optimised program with {}", old.status, new.status));
    let outputs = [comparison.stdout(&old.stdout, &new.stdout), comparison.stderr(&old.stderr, &new.stderr)];
    let differences: Vec<String> = [status, difference].into_iter().chain(outputs).flatten().collect();
    differences.iter().for_each(|difference| say!("mismatch: {difference}"));
    if differences.is_empty() {
        if !old.status.success() {
            say!("note: both programs ended with {}", old.status);
        }
        match tolerance {
            _ if optimized
                .regions
                .values()
                .flat_map(|record| &record.versions)
                .all(|version| version == "original") =>
            {
                say!(
                    "no optimised version ran, so this proved nothing\n  hint: --trace says why, and --force skips the test for enough work"
                );
            }
            Some(tolerance) => say!("verified: the same exit status, and the same output within {tolerance:e}"),
            None => say!("verified: the same bits in every region, the same output and the same exit status"),
        }
    }
    Ok(differences.is_empty())
}

fn first_difference(before: &Record, after: &Record, compares_bits: bool) -> Option<String> {
    if before.calls != after.calls {
        return Some(format!(
            "it ran {} times in the original and {} times after optimising",
            before.calls, after.calls
        ));
    }
    // Callers on several threads finish in any order.
    let sorted = |hashes: &[u64]| {
        hashes.iter().fold(BTreeMap::new(), |mut counts, &hash| {
            *counts.entry(hash).or_insert(0) += 1;
            counts
        })
    };
    before.hashes.iter().filter(|_| compares_bits).find_map(|(array, old)| {
        let new = after.hashes.get(array).map_or(&[][..], Vec::as_slice);
        let call = old.iter().zip(new).take_while(|(old, new)| old == new).count() + 1;
        (sorted(old) != sorted(new)).then(|| format!("the bits written to {array} differ, first in call {call}"))
    })
}

/// The first program reads our standard input, and the second reads what the first was given.
fn run(program: &Path, arguments: &Arguments, typed: &Arc<Mutex<Vec<u8>>>, is_first: bool) -> Result<Run> {
    let records = program.with_extension("records");
    let mut command = Command::new(program);
    command.arg0("program").args(&arguments.program).env("POLYOPT_RECORD", &records);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .context("cannot run the program")?;
    if let Some(mut pipe) = child.stdin.take().filter(|_| !std::io::stdin().is_terminal()) {
        let typed = typed.clone();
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
    let output = child.wait_with_output()?;
    let mut regions: BTreeMap<usize, Record> = BTreeMap::new();
    for line in String::from_utf8_lossy(&std::fs::read(records).unwrap_or_default()).lines() {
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
    Ok(Run { output, regions })
}
