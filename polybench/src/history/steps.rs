//! Walks along a history, comparing each row with its predecessor and keeping regressions open until they are gone.

use super::{Accepted, Run};
use crate::compare::{Arbiter, Change, Floor, Question, Verdict};
use crate::problem::Dataset;
use crate::results::{Key, Row};
use std::collections::HashMap;

/// A change that the noise hid gets this many runs to show itself.
const PATIENCE: usize = 5;

/// A regression or an improvement. Runs are named by their place in the history.
pub struct Step<'a> {
    pub from: Option<usize>,
    pub at: usize,
    pub change: Change<'a>,
    /// The reason for accepting it.
    pub accepted: Option<&'a str>,
    /// It is a regression that is neither accepted nor gone.
    pub open: bool,
}

#[derive(Default)]
pub struct Course<'a> {
    /// Oldest first.
    pub steps: Vec<Step<'a>>,
    /// All verdicts on the last run.
    pub latest: Vec<Change<'a>>,
}

/// Where one row stands.
#[derive(Clone, Copy, Default)]
struct Trail {
    /// The last run that was meant to have the row.
    asked: Option<usize>,
    /// The run that its next time is compared with.
    baseline: Option<usize>,
}

struct Walk<'a, 'b> {
    runs: &'b [&'a Run],
    accepted: &'a Accepted,
    arbiter: Arbiter,
    /// In the order in which they first appeared.
    keys: Vec<Key<'a>>,
    trails: HashMap<Key<'a>, Trail>,
    /// Each open step, with the run whose time the row must get back to.
    open: Vec<(usize, Option<usize>)>,
    course: Course<'a>,
}

impl<'a> Course<'a> {
    pub fn follow(runs: &[&'a Run], dataset: Dataset, accepted: &'a Accepted, floor: Floor) -> Self {
        let (keys, trails, open, course) = Default::default();
        let mut walk = Walk { runs, accepted, arbiter: Arbiter::new(floor), keys, trails, open, course };
        for (at, run) in runs.iter().enumerate() {
            walk.meet(run.results.results.iter().filter(|row| row.dataset == dataset).map(Row::key));
            walk.close_recovered(at);
            walk.compare(at);
        }
        walk.open.iter().for_each(|(step, _)| walk.course.steps[*step].open = true);
        walk.course
    }

    pub fn open(&self) -> impl Iterator<Item = &Step<'a>> {
        self.steps.iter().filter(|step| step.open)
    }
}

impl<'a> Walk<'a, '_> {
    fn meet(&mut self, keys: impl Iterator<Item = Key<'a>>) {
        for key in keys {
            self.trails.entry(key).or_insert_with(|| {
                self.keys.push(key);
                Trail::default()
            });
        }
    }

    fn row(&self, run: usize, key: Key) -> Option<&'a Row> {
        self.runs[run].results.row(key)
    }

    fn question(&self, key: Key<'a>, from: Option<usize>, at: usize) -> Question<'a> {
        Question { key, old: from.map(|from| &self.runs[from].results), new: &self.runs[at].results }
    }

    fn close_recovered(&mut self, at: usize) {
        let ask = |&(step, good): &(usize, _)| self.question(self.course.steps[step].change.key, good, at);
        let questions: Vec<Question> = self.open.iter().map(ask).collect();
        let mut changes = self.arbiter.answer(&questions).into_iter();
        self.open.retain(|_| !changes.next().is_some_and(|change| self.arbiter.has_recovered(&change)));
    }

    fn compare(&mut self, at: usize) {
        let sources: Vec<_> = self.keys.iter().filter_map(|&key| Some((key, self.predecessor(key, at)?))).collect();
        let questions: Vec<Question> = sources.iter().map(|&(key, from)| self.question(key, from, at)).collect();
        let mut changes = self.arbiter.answer(&questions);
        for (change, (key, from)) in changes.iter_mut().zip(sources) {
            let Trail { asked, baseline } = self.trails[&key];
            let was_down = from != asked && !asked.and_then(|run| self.row(run, key)).is_some_and(Row::is_timed);
            let moves = self.becomes_baseline(change, at - from.unwrap_or(at));
            self.trails.insert(key, Trail { asked: Some(at), baseline: if moves { Some(at) } else { baseline } });
            if was_down && change.verdict != Verdict::Slower {
                *change = Change { verdict: Verdict::Fixed, shift: None, ..*change };
                self.add_step(change, asked, at);
            } else if change.verdict.is_regression() || change.verdict.is_improvement() {
                self.add_step(change, from, at);
            }
        }
        self.course.latest = changes;
    }

    /// The run to compare the row with, if it has one; or nothing, if this run was not meant to have the row.
    fn predecessor(&self, key: Key, at: usize) -> Option<Option<usize>> {
        let Trail { asked, baseline } = self.trails[&key];
        let same_choice = |run: &usize| {
            let (old, new) = (&self.runs[*run].results, &self.runs[at].results);
            ["kernels", "tools", "threads"].iter().all(|name| old.setting(name) == new.setting(name))
        };
        match self.row(at, key) {
            Some(row) if row.is_timed() => Some(baseline.or(asked)),
            Some(_) => Some(asked),
            None => asked.filter(same_choice).filter(|run| self.row(*run, key).is_some()).map(Some),
        }
    }

    /// A run that settles nothing must not hide a change between its neighbours.
    fn becomes_baseline(&self, change: &Change, runs_since_baseline: usize) -> bool {
        let samples = |row: Option<&Row>| row.map_or(0, |row| row.seconds.len());
        match change.verdict {
            Verdict::TooFewSamples => samples(change.new) >= samples(change.old),
            Verdict::Noisy => runs_since_baseline >= PATIENCE,
            _ => change.new.is_some_and(Row::is_timed),
        }
    }

    fn add_step(&mut self, change: &Change<'a>, from: Option<usize>, at: usize) {
        let is_regression = change.verdict.is_regression();
        let accepted = self.accepted.reason(&self.runs[at].file, change.key).filter(|_| is_regression);
        if is_regression && accepted.is_none() {
            // One lucky run is no standard to hold the later ones to.
            let previous = self.course.steps.iter().rfind(|step| step.change.key == change.key);
            let lucky = previous.filter(|step| step.change.verdict == Verdict::Faster && Some(step.at) == from);
            let good = lucky.map_or(from, |step| step.from).filter(|_| change.verdict == Verdict::Slower);
            self.open.push((self.course.steps.len(), good));
        }
        self.course.steps.push(Step { from, at, change: change.clone(), accepted, open: false });
    }
}
