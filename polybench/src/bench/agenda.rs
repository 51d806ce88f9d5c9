//! Builds every program that a run needs, on all cores, before anything is timed.

use super::contest::Entry;
use super::failure::{Attempt, Failure};
use super::lineup::Entrant;
use super::options::Settings;
use super::program::Program;
use super::progress::Progress;
use super::workshop::{Rounding, Subject, Workshop};
use crate::parallel::in_parallel;
use crate::problem::{Dataset, Prototypes};
use crate::results::Status;

/// The programs for one kernel.
pub struct Item<'a> {
    pub subject: &'a Subject,
    pub reference: Attempt<Program<'a>>,
    pub entries: Vec<Entry<'a>>,
}

impl Item<'_> {
    /// The reference's entry is the one without programs of its own.
    pub fn times_reference(&self) -> bool {
        self.entries.iter().any(|entry| entry.programs.is_empty())
    }

    /// Whether there is a program to check, and no reason to run the reference but its digests.
    pub fn needs_only_digests(&self) -> bool {
        !self.times_reference() && self.entries.iter().flat_map(|entry| &entry.programs).any(Result::is_ok)
    }
}

pub struct Agenda<'a> {
    pub settings: &'a Settings,
    pub workshop: &'a Workshop,
    pub reference: &'a Entrant,
    pub cpus: &'a [usize],
}

impl<'a> Agenda<'a> {
    pub fn build(&self, wanted: &[(&'a Subject, Vec<&'a Entrant>)]) -> Vec<Item<'a>> {
        let mut jobs = Vec::new();
        for (subject, entrants) in wanted {
            for entrant in entrants.iter().copied().filter(|entrant| *entrant != self.reference).chain([self.reference])
            {
                jobs.extend(self.prototypes(entrant).into_iter().map(|prototypes| (*subject, entrant, prototypes)));
            }
        }
        let progress = Progress::start(self.workshop.activity(), jobs.len() as u64);
        let programs = in_parallel(&jobs, |&(subject, entrant, prototypes)| {
            let built = self.workshop.build(subject, entrant, prototypes, Rounding::AsAsked);
            progress.advance(1);
            let (workshop, problem, cpus) = (self.workshop, &subject.problem, self.cpus);
            built.map(|executable| Program { workshop, problem, entrant, executable, cpus })
        });

        // They come back in the order of the jobs.
        let mut programs = programs.into_iter();
        let item = |(subject, entrants): &(&'a Subject, Vec<&'a Entrant>)| {
            let entry = |&entrant| {
                let count = if entrant == self.reference { 0 } else { self.prototypes(entrant).len() };
                Entry { entrant, programs: programs.by_ref().take(count).collect() }
            };
            let entries = entrants.iter().map(entry).collect();
            let reference = programs.next().unwrap_or(Err(Failure::new(Status::BuildFailed, "nothing was built")));
            Item { subject, reference, entries }
        };
        wanted.iter().map(item).collect()
    }

    pub fn prototypes(&self, entrant: &Entrant) -> Vec<Prototypes> {
        match (self.settings.prototypes, &entrant.tool.recipe.prototypes) {
            (Some(forced), _) => vec![forced],
            (None, own) if own.is_empty() => vec![Prototypes::Fixed],
            // Polly's builds are most of a MINI run, whose microseconds could not decide between them.
            (None, own) if own.len() > 1 && self.settings.dataset == Some(Dataset::Mini) => vec![Prototypes::Fixed],
            (None, own) => own.clone(),
        }
    }
}
