//! `polyopt bench`.

mod agenda;
mod contest;
mod failure;
mod journal;
mod judge;
mod lineup;
mod options;
mod program;
mod progress;
mod tally;
mod workshop;

pub use options::Options;

use crate::machine::{self, Machine};
use crate::problem::Origin;
use crate::results::Row;
use crate::summary;
use agenda::{Agenda, Item};
use anyhow::{Context, Result};
use contest::Contest;
use journal::Journal;
use lineup::Lineup;
use options::Settings;
use progress::Progress;
use std::io::{self, Write};
use std::path::Path;
use workshop::{Subject, Workshop};

/// Returns whether every row is `ok` or `unavailable`.
pub fn run(options: Options) -> Result<bool> {
    let (interrupted, settings) = if options.resume {
        Journal::interrupted(&options).map(|(journal, settings)| (Some(journal), settings))?
    } else {
        (None, options.settings)
    };
    let machine = Machine::detect(settings.machine.as_deref());
    let problems = settings.selection().problems()?;
    problems.iter().try_for_each(|problem| problem.ensure_fits(machine.memory_bytes.unwrap_or(u64::MAX)))?;
    let workshop = Workshop::open(&settings, options.polyopt.as_deref())?;
    let lineup = Lineup::choose(&settings, &workshop)?;
    if let Some(folder) = &settings.dumps {
        std::fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
    }

    let fresh = Journal::begin(options.out, &settings, machine, &lineup)?;
    let mut journal = match interrupted {
        Some(journal) => journal.continue_as(&fresh.results)?,
        None => fresh,
    };
    // An older file at --out is kept until there are rows to replace it with.
    if !journal.path.is_file() {
        journal.record(Vec::new(), true)?;
    }
    eprintln!("results go to {}; if interrupted, go on with --resume", journal.path.display());

    let subjects: Vec<Subject> = problems.into_iter().map(Subject::from).collect();
    measure_missing_rows(&subjects, &lineup, &settings, &workshop, &mut journal)?;
    io::stdout().write_all(summary::render(&journal.results, options.format)?.as_bytes())?;
    eprint!("{}", summary::remarks(&journal.results));
    Ok(!journal.results.results.iter().any(Row::failed))
}

fn measure_missing_rows(
    subjects: &[Subject],
    lineup: &Lineup,
    settings: &Settings,
    workshop: &Workshop,
    journal: &mut Journal,
) -> Result<()> {
    let missing =
        |subject: &Subject| lineup.entrants.iter().filter(|one| !journal.has(&subject.problem, one)).collect();
    let mut wanted: Vec<(_, Vec<_>)> = subjects.iter().map(|subject| (subject, missing(subject))).collect();
    wanted.retain(|(_, entrants)| !entrants.is_empty());
    let cpus = machine::cpus_by_preference();
    let items = Agenda { settings, workshop, reference: &lineup.reference, cpus: &cpus }.build(&wanted);

    let progress = Progress::start("measuring", items.iter().map(|item| progress::weight(&item.subject.problem)).sum());
    for (index, Item { subject, reference, entries }) in items.iter().enumerate() {
        progress.working_on(&subject.problem.name);
        let mut rows = Contest { settings, subject, reference, reference_entrant: &lineup.reference }.hold(entries)?;
        for row in &mut rows {
            let homes = lineup.entrants.iter().map(|entrant| entrant.tool.home.as_path());
            shorten_paths(row, suite_root(subject).into_iter().chain([workshop.folder()]).chain(homes));
        }
        progress.report(subjects.len() - items.len() + index + 1, subjects.len(), &rows);
        journal.record(rows, true)?;
        progress.advance(progress::weight(&subject.problem));
    }
    journal.record(Vec::new(), false)
}

fn suite_root(subject: &Subject) -> Option<&Path> {
    match &subject.problem.origin {
        Origin::Suite { utilities, .. } => utilities.parent(),
        Origin::BuiltIn(_) => None,
    }
}

/// Results get published, and a compiler's messages are full of this machine's paths.
fn shorten_paths<'a>(row: &mut Row, folders: impl Iterator<Item = &'a Path>) {
    let mut prefixes: Vec<String> = folders.map(|folder| format!("{}/", folder.display())).collect();
    prefixes.sort_by_key(|prefix| std::cmp::Reverse(prefix.len()));
    for text in row.message.iter_mut().chain(&mut row.warnings) {
        *text = prefixes.iter().fold(text.clone(), |text, prefix| text.replace(prefix, ""));
    }
}
