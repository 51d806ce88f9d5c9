//! `polyopt bench`.

mod builder;
mod checker;
mod device_times;
mod export;
mod failure;
mod import;
mod job;
mod journal;
mod kernel_run;
mod load;
mod manifest;
mod options;
mod output;
mod program;
mod progress;
mod references;
mod run;
mod samples;
mod settings;
mod text_check;
mod toolchain;
mod tools;
mod verdict;
mod work_list;

pub use options::Options;
pub use settings::{DEFAULT_TIMEOUT_SECONDS, MOST_THREADS, Settings};
pub use tools::Configuration;

use crate::machine::Machine;
use crate::problem::{Problem, WholeProgram};
use crate::results::Results;
use crate::usage::UsageError;
use crate::{console, files, say, summary};
use anyhow::{Context, Result, bail};
use builder::Builder;
use export::Destination;
use import::Export;
use journal::Journal;
use kernel_run::KernelRun;
use load::LoadMeter;
use program::Runner;
use progress::Progress;
use references::References;
use std::path::Path;
use tools::Tools;
use work_list::{Item, WorkList};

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
pub fn configurations(options: &Options) -> Result<Vec<Configuration>> {
    let builder = Builder::open(&options.settings, options.polyopt.as_deref(), None)?;
    Ok(builder.tools(&options.settings, &options.more_tools)?.configs)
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
    ensure_options_apply(&options, &settings, &problems)?;
    for file in settings.arguments.iter().map(Path::new).filter(|path| path.is_relative() && path.is_file()) {
        say!("warning: programs start in an empty folder, so name {} by its absolute path", file.display());
    }
    let shard = interrupted.as_ref().map_or(options.shard, |journal| journal.results.shard);
    let all_kernels = problems.iter().filter(|_| shard.is_some()).map(|problem| problem.name.clone()).collect();
    let problems = match shard {
        Some(shard) => shard.take(problems, progress::weight),
        None => problems,
    };
    let mut machine = Machine::detect(settings.machine.as_deref());
    if options.export.is_none() && !options.list {
        problems.iter().try_for_each(|problem| problem.ensure_fits(machine.memory_bytes.unwrap_or(u64::MAX)))?;
    }
    let references = options.references.clone().or(export.as_ref().map(Export::references_path));
    let builder = Builder::open(&settings, options.polyopt.as_deref(), export)?;
    let tools = builder.tools(&settings, &options.more_tools)?;
    let runner = Runner::new(&builder, &settings)?;
    let work_list = WorkList { settings: &settings, builder: &builder, runner: &runner, reference: &tools.reference };

    if let Some(folder) = &options.export {
        return Destination::prepare(folder)?.fill(&problems, &tools, &work_list).map(untimed);
    }
    if options.list {
        return list_programs(&work_list.build(&problems, |_| tools.configs.iter().collect())).map(untimed);
    }
    let references = references.filter(|_| problems.iter().all(Problem::is_built_in));
    let mut references = references.as_deref().map(References::open).transpose()?;
    if let Some(references) = references.as_mut().filter(|_| options.references_only) {
        return references.complete(work_list.build(&problems, |_| vec![&tools.reference]).iter()).map(untimed);
    }

    if let Some(folder) = &settings.dumps {
        std::fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
    }
    if options.limits {
        machine.limits = Some(builder.limits()?);
    }
    let fresh = Journal::begin(options.out, &settings, machine, &tools, shard, all_kernels)?;
    let mut journal = match interrupted {
        Some(journal) => journal.continue_as(&fresh.results)?,
        None => fresh,
    };
    // An older file at --out is kept until there are rows to replace it with.
    if !journal.path.is_file() {
        journal.record(Vec::new(), true)?;
    }
    say!("results go to {}; if interrupted, go on with --resume", journal.path.display());

    measure_missing_rows(&problems, &tools, &work_list, references, &mut journal)?;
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

fn ensure_options_apply(options: &Options, settings: &Settings, problems: &[Problem]) -> Result<(), UsageError> {
    if problems.iter().all(Problem::is_built_in) {
        if settings.timer.is_some() || !settings.ignore.is_empty() || !settings.arguments.is_empty() {
            let problem = "--timer, --ignore and arguments after -- are not for the built-in kernels";
            return Err(UsageError::new(problem, "name a source file or a --suite, or leave them out"));
        }
    } else if options.export.is_some() || options.references.is_some() {
        let problem = "--export and --references are for the built-in kernels only";
        return Err(UsageError::new(problem, "leave the option out"));
    }
    Ok(())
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

fn measure_missing_rows<'a>(
    problems: &'a [Problem],
    tools: &'a Tools,
    work_list: &WorkList<'a>,
    mut references: Option<References>,
    journal: &mut Journal,
) -> Result<()> {
    let items =
        work_list.build(problems, |problem| tools.configs.iter().filter(|one| !journal.has(problem, one)).collect());
    if let Some(references) = &mut references {
        // A reference that fails shows in the rows.
        references.complete(items.iter().filter(|item| item.needs_only_digests()))?;
    }

    let progress = Progress::start("measuring", items.iter().map(|item| progress::weight(item.problem)).sum());
    let (meter, earlier_load) = (LoadMeter::start(), journal.results.load);
    for (index, item) in items.iter().enumerate() {
        progress.working_on(&item.problem.name);
        let references = references.as_ref().filter(|_| item.needs_only_digests());
        let mut rows =
            KernelRun { settings: work_list.settings, item, reference: &tools.reference, references }.rows()?;
        for text in rows.iter_mut().flat_map(|row| row.message.iter_mut().chain(&mut row.warnings)) {
            let homes = tools.configs.iter().map(|config| config.tool.home.as_path());
            let sources = item.problem.whole_program().into_iter().flat_map(WholeProgram::folders);
            *text = files::without_folders(text, sources.chain([&*work_list.builder.scratch.path]).chain(homes));
        }
        progress.report(problems.len() - items.len() + index + 1, problems.len(), &rows);
        // A quiet second sitting does not mend the rows of a loaded first one.
        journal.results.load = meter.mean().into_iter().chain(earlier_load).reduce(f64::max);
        journal.record(rows, true)?;
        progress.advance(progress::weight(item.problem));
    }
    journal.record(Vec::new(), false)
}
