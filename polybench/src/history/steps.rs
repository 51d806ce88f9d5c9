//! Finds a history's steps by comparing each row with its baseline, and keeps regressions open until they are gone.

use super::accepted::Accepted;
use super::archive::Run;
use crate::compare::{Change, Comparator, Floor, RowPair, Shift, Verdict};
use crate::problem::Dataset;
use crate::results::{Key, Row};
use std::collections::HashMap;

/// A change that the noise hid gets this many runs to show itself.
const PATIENCE: usize = 5;

/// A regression, an improvement, or the first failure of a row without a time. Runs are named by their place in the
/// history.
pub struct Step<'a> {
    pub from: Option<usize>,
    pub at: usize,
    pub change: Change<'a>,
    /// The reason for accepting it.
    pub accepted: Option<&'a str>,
    /// It is a fault that is neither accepted nor gone.
    pub open: bool,
    /// For an open slowdown: the run whose time the row must get back to.
    pub target: Option<usize>,
    /// For an open slowdown: how far the row's latest time is from that run's.
    pub remaining: Option<Shift>,
}

impl Step<'_> {
    /// As it is now if it is open, and else as it was found.
    pub fn shift(&self) -> Option<Shift> {
        self.remaining.filter(|_| self.open).or(self.change.shift)
    }

    /// Positive for the worse. Losing or gaining a result outweighs any change of time.
    pub fn size(&self) -> f64 {
        let without_times = if self.change.verdict.is_improvement() { f64::MIN } else { f64::MAX };
        self.shift().map_or(without_times, |shift| shift.estimate)
    }
}

/// All steps, oldest first, and all verdicts on the last run.
pub fn find<'a>(
    runs: &[&'a Run],
    dataset: Dataset,
    accepted: &'a Accepted,
    floor: Floor,
) -> (Vec<Step<'a>>, Vec<Change<'a>>) {
    let (keys, states, steps) = Default::default();
    let mut detector = StepDetector { runs, accepted, comparator: Comparator::new(floor), keys, states, steps };
    let mut latest = Vec::new();
    for (at, run) in runs.iter().enumerate() {
        detector.add_rows(run.results.results.iter().filter(|row| row.dataset == dataset).map(Row::key));
        detector.update_open(at);
        latest = detector.compare(at);
    }
    (detector.steps, latest)
}

#[derive(Clone, Copy, Default)]
struct RowState {
    /// The last run that was meant to have the row.
    last_chosen: Option<usize>,
    /// The run that its next time is compared with.
    baseline: Option<usize>,
}

struct StepDetector<'a, 'b> {
    runs: &'b [&'a Run],
    accepted: &'a Accepted,
    comparator: Comparator,
    /// In the order in which they first appeared.
    keys: Vec<Key<'a>>,
    states: HashMap<Key<'a>, RowState>,
    steps: Vec<Step<'a>>,
}

impl<'a> StepDetector<'a, '_> {
    fn add_rows(&mut self, keys: impl Iterator<Item = Key<'a>>) {
        for key in keys {
            self.states.entry(key).or_insert_with(|| {
                self.keys.push(key);
                RowState::default()
            });
        }
    }

    fn row(&self, run: usize, key: Key) -> Option<&'a Row> {
        self.runs[run].results.row(key)
    }

    fn pair(&self, key: Key<'a>, from: Option<usize>, at: usize) -> RowPair<'a> {
        RowPair { key, old: from.map(|from| &self.runs[from].results), new: &self.runs[at].results }
    }

    fn update_open(&mut self, at: usize) {
        let open = self.steps.iter().filter(|step| step.open);
        let pairs: Vec<RowPair> = open.map(|step| self.pair(step.change.key, step.target, at)).collect();
        let changes = self.comparator.compare(&pairs);
        for (step, change) in self.steps.iter_mut().filter(|step| step.open).zip(changes) {
            step.open = !self.comparator.has_recovered(&change);
            if matches!(change.verdict, Verdict::Slower | Verdict::Noisy) {
                step.remaining = change.shift;
            }
        }
    }

    fn compare(&mut self, at: usize) -> Vec<Change<'a>> {
        let sources: Vec<_> = self.keys.iter().filter_map(|&key| Some((key, self.predecessor(key, at)?))).collect();
        let pairs: Vec<RowPair> = sources.iter().map(|&(key, from)| self.pair(key, from, at)).collect();
        let mut changes = self.comparator.compare(&pairs);
        for (change, (key, mut from)) in changes.iter_mut().zip(sources) {
            let RowState { last_chosen, baseline } = self.states[&key];
            let was_timed = last_chosen.and_then(|run| self.row(run, key)).is_some_and(Row::is_timed);
            let moves = becomes_baseline(change, at - from.unwrap_or(at));
            self.states
                .insert(key, RowState { last_chosen: Some(at), baseline: if moves { Some(at) } else { baseline } });
            if from != last_chosen && !was_timed && change.verdict != Verdict::Slower {
                (change.verdict, change.shift, from) = (Verdict::Fixed, None, last_chosen);
                change.caveats.clear();
            }
            if let (Verdict::NewFailure(status), Some(_)) = (change.verdict, baseline) {
                // It has had a time, before the runs in which it was missing.
                change.verdict = Verdict::Broke(status);
            }
            let is_new_failure = matches!(change.verdict, Verdict::NewFailure(_));
            if change.verdict.is_regression() || change.verdict.is_improvement() || is_new_failure {
                self.add_step(change, from, at);
            }
        }
        changes
    }

    /// The run to compare the row with, if it has one; or nothing, if this run was not meant to have the row.
    fn predecessor(&self, key: Key, at: usize) -> Option<Option<usize>> {
        let RowState { last_chosen, baseline } = self.states[&key];
        let same_selection = |run: &usize| self.runs[*run].selection() == self.runs[at].selection();
        match self.row(at, key) {
            Some(row) if row.is_timed() => Some(baseline.or(last_chosen)),
            Some(_) => Some(last_chosen),
            None => last_chosen.filter(same_selection).filter(|run| self.row(*run, key).is_some()).map(Some),
        }
    }

    fn add_step(&mut self, change: &Change<'a>, from: Option<usize>, at: usize) {
        let accepted =
            self.accepted.reason(&self.runs[at].file, change.key).filter(|_| !change.verdict.is_improvement());
        // One lucky run is no standard to hold the later ones to.
        let previous = self.steps.iter().rfind(|step| step.change.key == change.key);
        let lucky = previous.filter(|step| step.change.verdict == Verdict::Faster && Some(step.at) == from);
        let target = lucky.map_or(from, |step| step.from).filter(|_| change.verdict == Verdict::Slower);
        let open = change.is_fault() && accepted.is_none();
        self.steps.push(Step { from, at, change: change.clone(), accepted, open, target, remaining: None });
    }
}

/// A run that settles nothing must not hide a change between its neighbours.
fn becomes_baseline(change: &Change, runs_since_baseline: usize) -> bool {
    let samples = |row: Option<&Row>| row.map_or(0, |row| row.seconds.len());
    match change.verdict {
        Verdict::TooFewSamples => samples(change.new) >= samples(change.old),
        Verdict::Noisy => runs_since_baseline >= PATIENCE,
        _ => change.new.is_some_and(Row::is_timed),
    }
}
