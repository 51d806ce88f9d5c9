//! The runs in a results folder.

use super::accepted::Accepted;
use crate::files;
use crate::parallel::in_parallel;
use crate::results::{self, Results};
use anyhow::{Context, Result};
use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub struct Run {
    /// The name of its file.
    pub file: String,
    pub started: SystemTime,
    pub results: Results,
}

/// A file that is corrupt, unfinished, a shard, or of a newer schema.
pub struct UnreadFile {
    pub file: String,
    /// By its contents, or else its name, or else the time at which it was written.
    pub started: SystemTime,
    pub results: Option<Results>,
}

pub struct Archive {
    /// Oldest first.
    pub runs: Vec<Run>,
    pub unread: Vec<UnreadFile>,
    pub accepted: Accepted,
    /// One for each file that was left out, with its name but not its folder.
    pub warnings: Vec<String>,
}

impl Archive {
    pub fn load(folder: &Path) -> Result<Self> {
        let folder: PathBuf = folder.components().collect();
        let entries = fs::read_dir(&folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut paths: Vec<PathBuf> =
            entries.with_context(|| format!("cannot read the folder {}", folder.display()))?;
        paths.retain(|path| is_results_file(path));
        paths.sort();

        let mut warnings = Vec::new();
        let mut warn = |error: anyhow::Error| {
            warnings.push(files::without_folders(&format!("{error:#}"), [folder.as_path()].into_iter()));
        };
        let (mut runs, mut unread) = (Vec::new(), Vec::new());
        for (path, loaded) in paths.iter().zip(in_parallel(&paths, |path| Run::load(path))) {
            match loaded.map_err(&mut warn) {
                Ok(run) => runs.push(run),
                Err(()) => unread.push(UnreadFile::at(path)),
            }
        }
        runs.sort_by(|one, other| one.order().cmp(&other.order()));
        let accepted = Accepted::load(&folder).map_err(&mut warn).unwrap_or_default();
        Ok(Self { runs, unread, accepted, warnings })
    }
}

fn is_results_file(path: &Path) -> bool {
    let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    !is_hidden && path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

impl UnreadFile {
    fn at(path: &Path) -> Self {
        let (file, results) = (name_of(path), Results::load(path).ok());
        let written = || path.metadata().and_then(|metadata| metadata.modified()).unwrap_or_else(|_| SystemTime::now());
        let started = results.as_ref().and_then(Results::start_time).or_else(|| time_in(&file)).unwrap_or_else(written);
        Self { file, started, results }
    }
}

/// A run's file is named `YYYY-MM-DDThhmmssZ-..`.
fn time_in(name: &str) -> Option<SystemTime> {
    humantime::parse_rfc3339(&format!("{}:{}:{}", name.get(..13)?, name.get(13..15)?, name.get(15..18)?)).ok()
}

impl Run {
    fn load(path: &Path) -> Result<Self> {
        let (results, shown) = (Results::load_whole(path)?, path.display());
        let started = results.start_time().with_context(|| format!("{shown} does not say when it started, in UTC"))?;
        Ok(Self { file: name_of(path), started, results })
    }

    /// Of runs that began within one second, the later has a number added to its name.
    fn order(&self) -> (SystemTime, usize, &str) {
        (self.started, self.file.len(), &self.file)
    }

    /// Whether it came after `other` on the same machine, with a newer revision of the built-in kernels.
    pub fn supersedes(&self, other: &Self) -> bool {
        let revisions = self.results.kernel_revision().zip(other.results.kernel_revision());
        self.started > other.started
            && self.results.machine.name == other.results.machine.name
            && revisions.is_some_and(|(own, theirs)| own > theirs)
    }

    /// The options that choose its rows. A row is not missing from a run with another selection.
    pub fn selection(&self) -> [&Value; 3] {
        ["kernels", "tools", "threads"].map(|name| self.results.setting(name))
    }

    pub fn has_all_kernels(&self) -> bool {
        self.results.setting("kernels").is_null()
    }

    /// `YYYY-MM-DD HH:MM`, in UTC.
    pub fn date(&self) -> String {
        results::timestamp(self.started).replace('T', " ").chars().take(16).collect()
    }
}
