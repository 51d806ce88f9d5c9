//! The results file of a run in progress: begun or resumed, and saved after each kernel.

use super::options::Options;
use super::settings::Settings;
use super::tools::{Configuration, Tools};
use crate::machine::Machine;
use crate::problem::Problem;
use crate::results::{self, DEFAULT_FOLDER, Results, Row, SCHEMA};
use crate::say;
use crate::shard::Shard;
use crate::usage::UsageError;
use anyhow::{Context, Result, bail};
use std::fs;
use std::path::{Path, PathBuf};

pub struct Journal {
    pub path: PathBuf,
    pub results: Results,
}

impl Journal {
    /// The run that `--resume` asks for, and its settings. `given` is what the command line amounts to.
    pub fn interrupted(options: &Options, given: &Settings) -> Result<(Self, Settings)> {
        let journal = match &options.out {
            Some(path) => Self { path: path.clone(), results: Results::load(path)? },
            None => Self::newest_unfinished(options.shard)?,
        };
        let shown = journal.path.display();
        let settings: Settings = serde_json::from_value(journal.results.settings.clone())
            .with_context(|| format!("{shown} does not say how it was run"))?;
        if settings.kernel_revision != given.kernel_revision {
            bail!("cannot resume {shown}: the kernels have changed since\n  hint: start a new run, without --resume");
        }
        let is_other_shard = options.shard.is_some() && options.shard != journal.results.shard;
        if is_other_shard || (options.settings != Settings::default() && *given != settings) {
            let hint = "give --resume alone, with --out, or with the very options of that run";
            return Err(UsageError::new(format!("{shown} was run with other options"), hint).into());
        }
        if !journal.results.unfinished {
            say!("note: the run in {shown}, begun at {}, is already finished", journal.results.started);
        }
        Ok((journal, settings))
    }

    fn newest_unfinished(shard: Option<Shard>) -> Result<Self> {
        let paths = fs::read_dir(DEFAULT_FOLDER).into_iter().flatten().flatten().map(|entry| entry.path());
        let runs = paths.filter_map(|path| Some(Self { results: Results::load(&path).ok()?, path }));
        let is_wanted = |run: &Self| run.results.unfinished && (shard.is_none() || run.results.shard == shard);
        let newest = runs.filter(is_wanted).max_by_key(|run| run.results.started.clone());
        newest.with_context(|| format!("{DEFAULT_FOLDER}/ has no unfinished run\n  hint: name its file with --out"))
    }

    pub fn begin(
        out: Option<PathBuf>,
        settings: &Settings,
        machine: Machine,
        tools: &Tools,
        shard: Option<Shard>,
        all_kernels: Vec<String>,
    ) -> Result<Self> {
        let started = results::now();
        // Shards that start in the same second must not take the same name.
        let suffix = shard.map_or(String::new(), |shard| format!("-shard-{}-of-{}", shard.number, shard.count));
        let subject = settings.dataset.unwrap_or_default().name() + &suffix;
        let path = out.unwrap_or_else(|| results::unused_path(Path::new(DEFAULT_FOLDER), &started, &subject));
        let results = Results {
            schema: SCHEMA,
            started,
            commit: settings.commit().to_owned(),
            unfinished: true,
            shard,
            all_kernels,
            machine,
            load: None,
            settings: serde_json::to_value(settings)?,
            reference: tools.reference.tool.name.clone(),
            tools: tools.records.clone(),
            results: Vec::new(),
        };
        Ok(Self { path, results })
    }

    /// Rows from another machine or compiler must not end up under this run's description.
    pub fn continue_as(self, fresh: &Results) -> Result<Self> {
        let old = &self.results;
        let changed = if old.machine.name != fresh.machine.name {
            format!("it began on `{}`, and this is `{}`", old.machine.name, fresh.machine.name)
        } else if old.commit != fresh.commit {
            format!("it began at commit {}, and this is {}", old.commit, fresh.commit)
        } else if let Some((name, _)) = fresh.tools.iter().find(|(name, tool)| old.tools.get(*name) != Some(tool)) {
            format!("the version or flags of {name} have changed")
        } else {
            return Ok(self);
        };
        bail!("cannot resume {}: {changed}\n  hint: start a new run, without --resume", self.path.display())
    }

    pub fn has(&self, problem: &Problem, config: &Configuration) -> bool {
        let key = (&problem.name, &config.tool.name, config.threads);
        self.results.results.iter().any(|row| (&row.kernel, &row.tool, row.threads) == key)
    }

    pub fn record(&mut self, rows: Vec<Row>, unfinished: bool) -> Result<()> {
        self.results.results.extend(rows);
        self.results.unfinished = unfinished;
        self.results.save(&self.path)
    }
}
