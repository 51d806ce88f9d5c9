//! Finds a paper's file, among the built-in ones or on disk.

use super::paper::Paper;
use crate::usage::find_named;
use crate::{files, tool};
use anyhow::{Context, Result};
use include_dir::{Dir, include_dir};
use std::path::{Path, PathBuf};

static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/papers");

#[derive(Clone)]
pub struct Source {
    pub name: String,
    pub text: String,
    path: PathBuf,
}

impl Source {
    fn new(path: &Path, text: String) -> Self {
        Self { name: path.file_stem().unwrap_or_default().to_string_lossy().into_owned(), text, path: path.to_owned() }
    }

    pub fn paper(&self) -> Result<Paper> {
        Paper::parse(&self.text, &tool::home_of(&self.path)?).with_context(|| format!("in {}", self.path.display()))
    }
}

pub fn built_in() -> Vec<Source> {
    BUILT_IN.files().map(|file| Source::new(file.path(), String::from_utf8_lossy(file.contents()).into())).collect()
}

/// A built-in paper answers to its name, with or without the venue.
pub fn find(wanted: &str) -> Result<Source> {
    let path = Path::new(wanted);
    if path.is_file() || wanted.contains(['/', '.']) {
        return Ok(Source::new(path, files::read_text(path)?));
    }
    let papers = built_in();
    let without_venue =
        |paper: &&Source| paper.name.rsplit_once('-').is_some_and(|(name, _)| name.eq_ignore_ascii_case(wanted));
    let found = papers.iter().find(without_venue);
    Ok(found.map_or_else(|| find_named("paper", wanted, &papers, |paper| &paper.name), Ok)?.clone())
}

pub fn listing() -> Result<String> {
    built_in().iter().map(|source| Ok(format!("{}\n  {}\n", source.name, source.paper()?.citation))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::statistics::geometric_mean;

    #[test]
    fn polygeists_times_give_the_means_that_it_states_for_polly_and_pluto() {
        let paper = find("Polygeist").unwrap().paper().unwrap();
        let claims = paper.claims.iter().filter(|claim| !claim.column.label().starts_with("polygeist"));
        let means = claims.map(|claim| {
            let (column, over) = paper.sides(claim);
            let speedup = |kernel| paper.seconds(kernel, over).unwrap() / paper.seconds(kernel, column).unwrap();
            let speedups: Vec<f64> = paper.kernels_of(claim).into_iter().map(speedup).collect();
            let mean = format!("{:.2}", geometric_mean(&speedups).unwrap());
            assert_eq!((speedups.len(), mean.parse().ok()), (29, claim.speedup));
            mean
        });
        assert_eq!(means.collect::<Vec<_>>(), ["1.41", "2.34", "3.26", "7.54"]);
    }
}
