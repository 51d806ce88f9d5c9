//! Checks a whole program by all that it prints.

use super::failure::{Attempt, Failure, OrStatus};
use super::run::Run;
use super::verdict::Verdict;
use crate::arrays::text::{self, Word};
use crate::results::{Agreement, Deviation, Status};
use std::fs;

const TIMER_HINT: &str = "if that is a time, --timer REGEX measures by it";

/// Without the times and the lines that the user has named.
pub struct Printed {
    stdout: String,
    stderr: String,
}

impl Printed {
    pub fn read(run: &Run) -> Attempt<Self> {
        let read = |path| fs::read_to_string(path).or_status(Status::Crashed);
        Ok(Self { stdout: read(run.stdout_path())?, stderr: read(run.dump_path())? })
    }

    pub fn has_dump(&self) -> bool {
        self.stderr.lines().any(|line| line.to_ascii_lowercase().contains("begin dump:"))
    }

    pub fn has_results(&self) -> bool {
        self.words().next().is_some()
    }

    fn words(&self) -> impl Iterator<Item = Word<'_>> {
        text::words("stdout", &self.stdout).chain(text::words("stderr", &self.stderr))
    }
}

/// `expected` and `again` are from two runs of the reference. A word that differs between them is not checked.
/// `relative` is the tolerance of a tool that may round otherwise.
pub fn compare(expected: &Printed, again: &Printed, actual: &Printed, relative: Option<f64>) -> Attempt<Verdict> {
    let [expected, again, actual] = [expected, again, actual].map(|printed| printed.words().collect::<Vec<_>>());
    let is_steady = |at: &usize| again.get(*at).is_some_and(|word| word.is_same_as(&expected[*at]));
    let (steady, varying): (Vec<usize>, Vec<usize>) = (0..expected.len()).partition(is_steady);
    if expected.len() != again.len() || (!varying.is_empty() && !steady.iter().any(|at| expected[*at].has_digit())) {
        let why = "two runs of the reference print other things; --timer and --ignore name what is not a result";
        return Ok(Verdict::Unchecked(why.to_owned()));
    }

    let absolute = relative.unwrap_or_default() * text::scale(&expected);
    let mut largest_difference = None;
    for (wanted, found) in steady.iter().filter_map(|at| Some((&expected[*at], actual.get(*at)?))) {
        if !wanted.is_same_as(found) {
            let difference = relative.and_then(|relative| wanted.rounding_to(found, absolute, relative));
            let difference = difference.ok_or_else(|| mismatch(wanted, found, relative.is_some()))?;
            largest_difference = Some(difference.max(largest_difference.unwrap_or_default()));
        }
    }
    if expected.len() != actual.len() {
        let message = format!("the output differs: expected {} words, found {}", expected.len(), actual.len());
        return Err(Failure::new(Status::Mismatch, message));
    }

    let agreement = largest_difference.zip(relative).map_or(Agreement::Identical, |(largest_difference, relative)| {
        let deviation = Deviation { array: "output".to_owned(), largest_difference, absolute, relative };
        Agreement::WithinTolerance { arrays: vec![deviation] }
    });
    let warning = varying.first().map(|first| {
        let (count, place) = (varying.len(), expected[*first].place);
        let words = if count == 1 { format!("{place} is") } else { format!("{count} words, from {place} on, are") };
        format!("{words} not checked, being different in each run; {TIMER_HINT}")
    });
    Ok(Verdict::Passed { agreement, warning })
}

fn mismatch(wanted: &Word, found: &Word, may_round: bool) -> Failure {
    let shown = |word: &Word| word.text.chars().take(40).flat_map(char::escape_debug).collect::<String>();
    let mut message = format!("{}: expected `{}`, found `{}`", wanted.place, shown(wanted), shown(found));
    if wanted.has_digit() {
        message += &format!("\nhint: {TIMER_HINT}");
        if may_round {
            message += "; if it depends on rounding, try --no-fma";
        }
    }
    Failure::new(Status::Mismatch, message)
}
