//! `polyopt dashboard`.

mod downloads;
mod grid;
mod means;
mod names;
mod options;
mod page;
mod status;
mod view;

pub use options::SiteOptions;

use crate::generated::{Generated, Kind};
use crate::history::{Archive, History};
use crate::results::DEFAULT_FOLDER;
use crate::say;
use anyhow::Result;
use grid::Grid;
use std::path::{Path, PathBuf};

const SITE: Kind = Kind { name: "a dashboard", list: ".generated" };

#[derive(clap::Args)]
pub struct Options {
    /// The folder of results files
    #[arg(value_name = "RESULTS_DIR", default_value = DEFAULT_FOLDER)]
    results: PathBuf,
    #[command(flatten)]
    site: SiteOptions,
}

pub fn run(options: &Options) -> Result<()> {
    let archive = Archive::load(&options.results)?;
    build(&archive, &History::all_in(&archive, options.site.floor), &options.site)
}

/// Finds what would most likely stop a build, without making one.
pub fn check_folder(folder: &Path) -> Result<()> {
    Generated::open(folder, SITE)?.ensure_replaceable([view::FRONT_PAGE])
}

pub fn build(archive: &Archive, histories: &[History], options: &SiteOptions) -> Result<()> {
    archive.warnings.iter().for_each(|warning| say!("warning: {warning}"));
    let grids: Vec<Grid> = histories.iter().map(Grid::of).collect();
    let mut site = Generated::open(&options.out, SITE)?;
    page::add_all(&grids, archive, options, &mut site)?;
    grids.iter().try_for_each(|grid| downloads::add(grid, &mut site))?;
    site.publish()?;
    say!("wrote {}; runs in it: {}", options.out.join(view::FRONT_PAGE).display(), archive.runs.len());
    Ok(())
}
