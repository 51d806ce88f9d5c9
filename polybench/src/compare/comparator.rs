//! Decides what became of each row between two runs.

use super::drift::{self, Evidence, Side};
use super::notes;
use super::rank_test::{self, RankTest, Shift};
use super::verdict::{Change, Verdict};
use crate::results::{Key, Results, Row, Status};

const DEFAULT_PERCENT: f64 = 5.0;

#[derive(Clone, Copy, clap::Args)]
pub struct Floor {
    /// The smallest change that counts
    #[arg(long = "floor", value_name = "PERCENT", default_value_t = DEFAULT_PERCENT, value_parser = parse_percent)]
    pub percent: f64,
}

fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_end_matches('%').parse().ok();
    number.filter(|percent: &f64| percent.is_finite() && *percent >= 0.0).ok_or("expected a percentage such as 5")
}

/// A row to look up in two runs.
#[derive(Clone, Copy)]
pub struct RowPair<'a> {
    pub key: Key<'a>,
    pub old: Option<&'a Results>,
    pub new: &'a Results,
}

pub struct Comparator {
    test: RankTest,
    /// As a shift of the logarithm.
    floor: f64,
}

impl Comparator {
    pub fn new(floor: Floor) -> Self {
        Self { test: RankTest::default(), floor: (floor.percent / 100.0).ln_1p() }
    }

    /// The tests of one call are corrected for their number.
    pub fn compare<'a>(&mut self, pairs: &[RowPair<'a>]) -> Vec<Change<'a>> {
        let (mut changes, evidence): (Vec<Change>, Vec<_>) = pairs.iter().map(|pair| self.measure(pair)).unzip();
        let level = rank_test::corrected_level(evidence.iter().flatten().map(|one| one.shift.p_value).collect());
        for ((change, evidence), pair) in changes.iter_mut().zip(evidence).zip(pairs) {
            if let Some(evidence) = evidence {
                let (verdict, shift) = self.verdict(&evidence, level);
                (change.verdict, change.shift, change.drift) = (verdict, Some(shift), evidence.drift);
            }
            if let Some(old) = pair.old.filter(|_| change.verdict.is_regression() || change.verdict.is_improvement()) {
                change.caveats = notes::caveats(old, pair.new, change);
            }
        }
        changes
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
    fn measure<'a>(&mut self, &RowPair { key, old, new }: &RowPair<'a>) -> (Change<'a>, Option<Evidence>) {
        let is_peer = new.tools.get(key.tool).is_some_and(|tool| tool.peer);
        let side = |run: &'a Results| Some(Side { run, row: run.row(key)? });
        let (old, new) = (old.and_then(side), side(new));
        let (old_row, new_row) = (old.map(|old| old.row), new.map(|new| new.row));
        let settled = verdict_without_times(old_row, new_row);
        let timed = old.zip(new).filter(|_| settled.is_none());
        let evidence = timed.and_then(|(old, new)| drift::evidence(&mut self.test, old, new));
        let verdict = settled.unwrap_or(Verdict::TooFewSamples);
        (
            Change { key, old: old_row, new: new_row, is_peer, verdict, shift: None, drift: None, caveats: Vec::new() },
            evidence,
        )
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
        (Status::Ok, failure) => Verdict::Broke(failure),
        (Status::Unavailable, failure) => Verdict::NewFailure(failure),
        _ => Verdict::StillUntimed,
    })
}
