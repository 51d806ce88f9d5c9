//! The runs in a results folder.

use super::accepted::Accepted;
use crate::files;
use crate::parallel::in_parallel;
use crate::results::{self, Results};
use anyhow::{Context, Result};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub struct Run {
    /// The name of its file.
    pub file: String,
    pub started: SystemTime,
    pub results: Results,
}

pub struct Archive {
    /// Oldest first.
    pub runs: Vec<Run>,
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
        let loaded = in_parallel(&paths, |path| Run::load(path));
        let mut runs: Vec<Run> = loaded.into_iter().filter_map(|run| run.map_err(&mut warn).ok()).collect();
        runs.sort_by(|one, other| one.order().cmp(&other.order()));
        let accepted = Accepted::load(&folder).map_err(&mut warn).unwrap_or_default();
        Ok(Self { runs, accepted, warnings })
    }
}

fn is_results_file(path: &Path) -> bool {
    let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    !is_hidden && path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
}

impl Run {
    fn load(path: &Path) -> Result<Self> {
        let (results, shown) = (Results::load_whole(path)?, path.display());
        let started = results.start_time().with_context(|| format!("{shown} does not say when it started, in UTC"))?;
        Ok(Self { file: path.file_name().unwrap_or_default().to_string_lossy().into_owned(), started, results })
    }

    /// Of runs that began within one second, the later has a number added to its name.
    fn order(&self) -> (SystemTime, usize, &str) {
        (self.started, self.file.len(), &self.file)
    }

    /// `YYYY-MM-DD HH:MM`, in UTC.
    pub fn date(&self) -> String {
        results::timestamp(self.started).replace('T', " ").chars().take(16).collect()
    }
}
