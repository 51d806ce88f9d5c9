//! `polyopt bench`.

mod agenda;
mod contest;
mod device_times;
mod export;
mod failure;
mod journal;
mod judge;
mod lineup;
mod options;
mod program;
mod progress;
mod references;
mod tally;
mod toolchain;
mod workshop;

pub use lineup::Entrant;
pub use options::{DEFAULT_TIMEOUT_SECONDS, MOST_THREADS, Options, Settings};

use crate::machine::{self, Machine};
use crate::problem::Origin;
use crate::results::Results;
use crate::{console, say};
use crate::{files, summary};
use agenda::{Agenda, Item};
use anyhow::{Context, Result, bail};
use contest::Contest;
use export::{Destination, Export};
use journal::Journal;
use lineup::Lineup;
use progress::Progress;
use references::References;
use std::path::Path;
use workshop::{Subject, Workshop};

/// Returns whether every row is `ok` or `unavailable`.
pub fn run(options: Options) -> Result<bool> {
    let format = options.format;
    match carry_out(options)? {
        Outcome::Measured(results) => summary::conclude(&results, format),
        Outcome::NothingTimed { passed } => Ok(passed),
    }
}

/// As [`run`], for a command that prints its own summary.
pub fn measure(options: Options) -> Result<Results> {
    match carry_out(options)? {
        Outcome::Measured(results) => Ok(*results),
        Outcome::NothingTimed { .. } => bail!("these options measure nothing"),
    }
}

/// The tools and thread counts that a run would have, each with what keeps it from running.
pub fn entrants(options: &Options) -> Result<Vec<Entrant>> {
    let workshop = Workshop::open(&options.settings, options.polyopt.as_deref(), None)?;
    Ok(workshop.lineup(&options.settings, &options.more_tools)?.entrants)
}

enum Outcome {
    Measured(Box<Results>),
    NothingTimed { passed: bool },
}

fn carry_out(options: Options) -> Result<Outcome> {
    let untimed = |passed| Outcome::NothingTimed { passed };
    let export = options.from.as_deref().map(Export::open).transpose()?;
    let (interrupted, settings) = settle(&options, export.as_ref())?;
    let problems = export.as_ref().map_or_else(|| settings.selection().problems(), |one| one.problems(&settings))?;
    let shard = interrupted.as_ref().map_or(options.shard, |journal| journal.results.shard);
    let all_kernels = problems.iter().filter(|_| shard.is_some()).map(|problem| problem.name.clone()).collect();
    let problems = match shard {
        Some(shard) => shard.take(problems, progress::weight),
        None => problems,
    };
    let machine = Machine::detect(settings.machine.as_deref());
    if options.export.is_none() && !options.list {
        problems.iter().try_for_each(|problem| problem.ensure_fits(machine.memory_bytes.unwrap_or(u64::MAX)))?;
    }
    let references = options.references.clone().or(export.as_ref().map(Export::references_path));
    let workshop = Workshop::open(&settings, options.polyopt.as_deref(), export)?;
    let lineup = workshop.lineup(&settings, &options.more_tools)?;
    let subjects: Vec<Subject> = problems.into_iter().map(Subject::from).collect();
    let cpus = machine::cpus_by_preference();
    let agenda = Agenda { settings: &settings, workshop: &workshop, reference: &lineup.reference, cpus: &cpus };

    if let Some(folder) = &options.export {
        return Destination::prepare(folder)?.fill(&subjects, &lineup, &agenda).map(untimed);
    }
    if options.list {
        return list_programs(&agenda.build(&wanted(&subjects, |_| lineup.entrants.iter().collect()))).map(untimed);
    }
    let references = references.filter(|_| settings.suite.is_none());
    let mut references = references.as_deref().map(References::open).transpose()?;
    if let Some(references) = references.as_mut().filter(|_| options.references_only) {
        return references.complete(agenda.build(&wanted(&subjects, |_| vec![&lineup.reference])).iter()).map(untimed);
    }

    if let Some(folder) = &settings.dumps {
        std::fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
    }
    let fresh = Journal::begin(options.out, &settings, machine, &lineup, shard, all_kernels)?;
    let mut journal = match interrupted {
        Some(journal) => journal.continue_as(&fresh.results)?,
        None => fresh,
    };
    // An older file at --out is kept until there are rows to replace it with.
    if !journal.path.is_file() {
        journal.record(Vec::new(), true)?;
    }
    say!("results go to {}; if interrupted, go on with --resume", journal.path.display());

    measure_missing_rows(&subjects, &lineup, &agenda, references, &mut journal)?;
    Ok(Outcome::Measured(Box::new(journal.results)))
}

/// The run to resume, if any, and the settings that follow from it, the export and the command line.
fn settle(options: &Options, export: Option<&Export>) -> Result<(Option<Journal>, Settings)> {
    let within_export = |settings: &Settings| export.map_or(Ok(settings.clone()), |export| export.settings(settings));
    let given = within_export(&options.settings)?;
    if options.resume {
        let (journal, settings) = Journal::interrupted(options, &given)?;
        return Ok((Some(journal), within_export(&settings)?));
    }
    Ok((None, if options.export.is_some() { given.for_export() } else { given }))
}

/// Each subject that has entrants, with them.
fn wanted<'a>(
    subjects: &'a [Subject],
    entrants: impl Fn(&Subject) -> Vec<&'a Entrant>,
) -> Vec<(&'a Subject, Vec<&'a Entrant>)> {
    subjects.iter().map(|subject| (subject, entrants(subject))).filter(|(_, entrants)| !entrants.is_empty()).collect()
}

fn list_programs(items: &[Item]) -> Result<bool> {
    for item in items {
        let reference = item.reference.iter().filter(|_| item.times_reference());
        for program in reference.chain(item.entries.iter().flat_map(|entry| entry.programs.iter().flatten())) {
            console::print(&format!("{}\n", program.command_line()?))?;
        }
    }
    Ok(true)
}

fn measure_missing_rows(
    subjects: &[Subject],
    lineup: &Lineup,
    agenda: &Agenda,
    mut references: Option<References>,
    journal: &mut Journal,
) -> Result<()> {
    let missing =
        |subject: &Subject| lineup.entrants.iter().filter(|one| !journal.has(&subject.problem, one)).collect();
    let items = agenda.build(&wanted(subjects, missing));
    if let Some(references) = &mut references {
        // A reference that fails shows in the rows.
        references.complete(items.iter().filter(|item| item.needs_only_digests()))?;
    }

    let progress = Progress::start("measuring", items.iter().map(|item| progress::weight(&item.subject.problem)).sum());
    for (index, item @ Item { subject, reference, entries }) in items.iter().enumerate() {
        progress.working_on(&subject.problem.name);
        let (settings, reference_entrant) = (agenda.settings, agenda.reference);
        let references = references.as_ref().filter(|_| item.needs_only_digests());
        let mut rows = Contest { settings, subject, reference, reference_entrant, references }.hold(entries)?;
        for text in rows.iter_mut().flat_map(|row| row.message.iter_mut().chain(&mut row.warnings)) {
            let homes = lineup.entrants.iter().map(|entrant| entrant.tool.home.as_path());
            let folders = suite_root(subject).into_iter().chain([agenda.workshop.folder()]).chain(homes);
            *text = files::without_folders(text, folders);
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
