//! Sorts what a program printed into its time, polyopt's trace, and the results that are checked.

use super::run::Run;
use super::settings::Settings;
use crate::process::Finished;
use anyhow::{Context, Result, ensure};
use regex::Regex;
use std::fs::File;
use std::hash::{DefaultHasher, Hasher};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;

/// PolyBench's timer prints six decimals, so a tiny kernel can take 0.000000 s.
const TIMER_RESOLUTION: f64 = 1e-6;

/// `--timer` and `--ignore`.
pub struct OutputFilter {
    timer: Option<Regex>,
    ignore: Vec<Regex>,
}

/// The times that a program has printed so far.
#[derive(Default)]
struct Times {
    polybench: Option<f64>,
    own: Option<f64>,
}

impl OutputFilter {
    pub fn new(settings: &Settings) -> Result<Self> {
        let ignore = settings.ignore.iter().map(|pattern| Regex::new(pattern)).collect::<Result<_, _>>()?;
        Ok(Self { timer: settings.timer().map(Regex::new).transpose()?, ignore })
    }

    /// Fills in the run of a whole program.
    pub fn read(&self, finished: &Finished, executable: &Path, is_polybench: bool, run: &mut Run) -> Result<()> {
        // A program may print its `argv[0]`, and each tool's is in another folder.
        let executable = executable.to_string_lossy();
        let results_in = |line: &str, times: &mut Times| self.results_in(&line.replace(&*executable, "program"), times);
        let (mut times, mut digest) = (Times::default(), DefaultHasher::new());
        rewrite(&finished.stdout, &run.stdout_path(), &mut digest, |line| {
            let is_instrument = is_polybench && take_instruments(line, &mut times, run);
            results_in(line, &mut times).map(|rest| if is_instrument { String::new() } else { rest })
        })?;
        rewrite(&finished.stderr, &run.dump_path(), &mut digest, |line| {
            let is_trace = run.take_trace(line).map_err(anyhow::Error::msg)?;
            if is_trace { Ok(String::new()) } else { results_in(line, &mut times) }
        })?;
        let seconds = match &self.timer {
            Some(timer) => times.own.with_context(|| format!("the program printed nothing that matches `{timer}`"))?,
            None if is_polybench => {
                times.polybench.context("the program printed no time; see polybench_print_instruments")?
            }
            None => finished.elapsed.as_secs_f64(),
        };
        run.report.seconds = seconds.max(TIMER_RESOLUTION);
        run.report.digest = Some(digest.finish());
        Ok(())
    }

    /// The line without its times, which add up.
    fn results_in(&self, line: &str, times: &mut Times) -> Result<String> {
        let line = line.strip_suffix('\r').unwrap_or(line);
        for found in self.timer.iter().flat_map(|timer| timer.captures_iter(line)) {
            let text = found.get(1).map_or(&found[0], |group| group.as_str()).trim();
            let seconds = text.parse().unwrap_or(f64::NAN);
            ensure!((0.0..1e12).contains(&seconds), "--timer found `{text}`, which is not a number of seconds");
            *times.own.get_or_insert(0.0) += seconds;
        }
        let rest = self.timer.as_ref().map_or(line.into(), |timer| timer.replace_all(line, " "));
        // An empty line keeps the numbers of the others.
        Ok(if self.ignore.iter().any(|pattern| pattern.is_match(line)) { "\n".to_owned() } else { format!("{rest}\n") })
    }
}

/// Of a built-in kernel's stderr, only the trace counts.
pub fn read_trace(stderr: &Path, run: &mut Run) -> Result<()> {
    for_each_line(stderr, |line| run.take_trace(line).map(drop).map_err(anyhow::Error::msg))
}

/// Returns whether the line is from PolyBench's timer, or from driver/suite.c.
fn take_instruments(line: &str, times: &mut Times, run: &mut Run) -> bool {
    let seconds = line.trim().parse().ok().filter(|seconds: &f64| seconds.is_finite());
    let peak_bytes = line.strip_prefix("peak_bytes ").and_then(|bytes| bytes.parse().ok());
    times.polybench = seconds.or(times.polybench);
    run.report.peak_bytes = peak_bytes.or(run.report.peak_bytes);
    seconds.is_some() || peak_bytes.is_some()
}

fn rewrite(
    from: &Path,
    to: &Path,
    digest: &mut impl Hasher,
    mut change: impl FnMut(&str) -> Result<String>,
) -> Result<()> {
    let mut kept = BufWriter::new(File::create(to)?);
    for_each_line(from, |line| {
        let text = change(line)?;
        digest.write(text.as_bytes());
        Ok(kept.write_all(text.as_bytes())?)
    })?;
    Ok(kept.flush()?)
}

/// Bytes that are not text are escaped, so that they still differ.
fn for_each_line(path: &Path, mut take: impl FnMut(&str) -> Result<()>) -> Result<()> {
    BufReader::new(File::open(path)?).split(b'\n').try_for_each(|line| {
        take(&String::from_utf8(line?).unwrap_or_else(|error| error.as_bytes().escape_ascii().to_string()))
    })
}
