//! Decides what became of each row between two runs.

use super::drift::{self, Evidence, Side};
use super::rank_test::{self, RankTest, Shift};
use crate::results::{Key, Results, Row, Status};
use std::fmt;

const DEFAULT_FLOOR_PERCENT: f64 = 5.0;

#[derive(Clone, Copy, clap::Args)]
pub struct Floor {
    /// The smallest change that counts
    #[arg(long = "floor", value_name = "PERCENT", default_value_t = DEFAULT_FLOOR_PERCENT, value_parser = parse_percent)]
    pub percent: f64,
}

fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_end_matches('%').parse().ok();
    number.filter(|percent: &f64| percent.is_finite() && *percent >= 0.0).ok_or("expected a percentage such as 5")
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Broke(Status),
    Missing,
    Slower,
    Faster,
    Fixed,
    TooFewSamples,
    OtherSizes,
    /// No change was shown, but neither was its absence.
    Noisy,
    Same,
    Added,
    /// It had no time before, and has none now.
    StillUntimed,
}

impl Verdict {
    pub fn is_regression(self) -> bool {
        matches!(self, Self::Broke(_) | Self::Missing | Self::Slower)
    }

    pub fn is_improvement(self) -> bool {
        matches!(self, Self::Faster | Self::Fixed)
    }

    pub fn is_undecided(self) -> bool {
        matches!(self, Self::TooFewSamples | Self::OtherSizes)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Broke(status) => return write!(formatter, "now {status}"),
            Self::Missing => "missing",
            Self::Slower => "slower",
            Self::Faster => "faster",
            Self::Fixed => "fixed",
            Self::TooFewSamples => "too few samples",
            Self::OtherSizes => "other sizes",
            Self::Noisy => "noisy",
            Self::Same => "no change",
            Self::Added => "new",
            Self::StillUntimed => "still no time",
        })
    }
}

/// A row to look up in two runs.
#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub key: Key<'a>,
    pub old: Option<&'a Results>,
    pub new: &'a Results,
}

#[derive(Clone)]
pub struct Change<'a> {
    pub key: Key<'a>,
    pub old: Option<&'a Row>,
    pub new: Option<&'a Row>,
    pub verdict: Verdict,
    /// Of the logarithm of the time, net of the drift.
    pub shift: Option<Shift>,
    pub drift: Option<f64>,
}

impl Change<'_> {
    pub fn amount(&self) -> Option<String> {
        self.shift.map(|shift| percent(shift.estimate))
    }

    pub fn interval(&self) -> Option<String> {
        self.shift.map(|shift| format!("{} to {}", percent(shift.low), percent(shift.high)))
    }
}

/// A shift of the logarithm, as a change in percent.
pub fn percent(shift: f64) -> String {
    // Adding zero turns -0 into 0.
    format!("{:+.1}%", (shift.exp_m1() * 1e3).round() / 10.0 + 0.0)
}

pub struct Arbiter {
    test: RankTest,
    /// As a shift of the logarithm.
    floor: f64,
}

impl Arbiter {
    pub fn new(floor: Floor) -> Self {
        Self { test: RankTest::default(), floor: (floor.percent / 100.0).ln_1p() }
    }

    /// The questions of one call are corrected for their number.
    pub fn answer<'a>(&mut self, questions: &[Question<'a>]) -> Vec<Change<'a>> {
        let weighed: Vec<_> = questions.iter().map(|question| self.weigh(question)).collect();
        let p_values = weighed.iter().filter_map(|(_, evidence)| Some(evidence.as_ref()?.shift.p_value));
        let level = rank_test::corrected_level(p_values.collect());
        let decide = |(change, evidence): (Change<'a>, Option<Evidence>)| {
            let Some(evidence) = evidence else { return change };
            let (verdict, shift) = self.verdict(&evidence, level);
            Change { verdict, shift: Some(shift), drift: evidence.drift, ..change }
        };
        weighed.into_iter().map(decide).collect()
    }

    /// Whether a row that had regressed is as good as it was before, which is the old side of `change`.
    pub fn has_recovered(&self, change: &Change) -> bool {
        match change.verdict {
            Verdict::Same | Verdict::Faster | Verdict::Fixed | Verdict::Added => true,
            Verdict::Noisy => change.shift.is_some_and(|shift| shift.estimate < self.floor),
            _ => false,
        }
    }

    /// The verdict is final only if there is no evidence to go with it.
    fn weigh<'a>(&mut self, &Question { key, old, new }: &Question<'a>) -> (Change<'a>, Option<Evidence>) {
        let side = |run: &'a Results| Some(Side { run, row: run.row(key)? });
        let (old, new) = (old.and_then(side), side(new));
        let (old_row, new_row) = (old.map(|old| old.row), new.map(|new| new.row));
        let settled = verdict_without_times(old_row, new_row);
        let timed = old.zip(new).filter(|_| settled.is_none());
        let evidence = timed.and_then(|(old, new)| drift::weigh(&mut self.test, old, new));
        let verdict = settled.unwrap_or(Verdict::TooFewSamples);
        (Change { key, old: old_row, new: new_row, verdict, shift: None, drift: None }, evidence)
    }

    fn verdict(&self, &Evidence { shift, smallest, confirmed, hidden, .. }: &Evidence, level: f64) -> (Verdict, Shift) {
        let below_floor = smallest.estimate.abs() < self.floor;
        if shift.p_value <= level && confirmed >= self.floor {
            (if shift.estimate > 0.0 { Verdict::Slower } else { Verdict::Faster }, shift)
        } else if shift.least_p_value > level {
            (Verdict::TooFewSamples, smallest)
        } else if below_floor && smallest.high.max(-smallest.low).max(hidden) < 2.0 * self.floor {
            (Verdict::Same, smallest)
        } else {
            (Verdict::Noisy, smallest)
        }
    }
}

fn verdict_without_times(old: Option<&Row>, new: Option<&Row>) -> Option<Verdict> {
    let status = |row: Option<&Row>| row.map_or(Status::Unavailable, |row| row.status);
    Some(match (status(old), status(new)) {
        (Status::Ok, Status::Ok) => return (!old?.same_problem(new?)).then_some(Verdict::OtherSizes),
        (Status::Ok, Status::Unavailable) => Verdict::Missing,
        (Status::Unavailable, Status::Ok) => Verdict::Added,
        (_, Status::Ok) => Verdict::Fixed,
        (_, Status::Unavailable) => Verdict::StillUntimed,
        (Status::Ok | Status::Unavailable, failure) => Verdict::Broke(failure),
        _ => Verdict::StillUntimed,
    })
}
