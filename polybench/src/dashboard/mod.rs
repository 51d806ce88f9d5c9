//! `polyopt dashboard`.

mod downloads;
mod grid;
mod links;
mod page;

use crate::compare::Floor;
use crate::generated::{Generated, Kind};
use crate::history::{Archive, History};
use crate::results::DEFAULT_FOLDER;
use crate::say;
use anyhow::Result;
use grid::Grid;
use page::Publisher;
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

#[derive(clap::Args)]
pub struct SiteOptions {
    /// The folder of the site
    #[arg(short, long = "site", value_name = "SITE_DIR", default_value = "site")]
    pub out: PathBuf,
    #[command(flatten)]
    pub floor: Floor,
    /// Link commits to this repository on GitHub, GitLab or the like
    #[arg(long, value_name = "URL", value_parser = web_address)]
    repository: Option<String>,
    /// Warn when the last run began longer ago than this
    #[arg(long, value_name = "HOURS", default_value_t = 48)]
    stale_after: u32,
}

fn web_address(text: &str) -> Result<String, &'static str> {
    let is_web = ["https://", "http://"].iter().any(|scheme| text.starts_with(scheme));
    let address = text.trim_end_matches('/').trim_end_matches(".git");
    is_web.then(|| address.to_owned()).ok_or("expected an address that starts with https://")
}

pub fn run(options: &Options) -> Result<()> {
    let archive = Archive::load(&options.results)?;
    build(&archive, &History::all_in(&archive, options.site.floor), &options.site)
}

/// Finds what would most likely stop a build, without making one.
pub fn check_folder(folder: &Path) -> Result<()> {
    Generated::open(folder, SITE)?.ensure_replaceable([links::FRONT_PAGE])
}

pub fn build(archive: &Archive, histories: &[History], options: &SiteOptions) -> Result<()> {
    archive.warnings.iter().for_each(|warning| say!("warning: {warning}"));
    let grids: Vec<Grid> = histories.iter().map(Grid::of).collect();
    let mut site = Generated::open(&options.out, SITE)?;
    Publisher::new(&grids, &archive.warnings, options)?.add_pages(&mut site)?;
    grids.iter().try_for_each(|grid| downloads::add(grid, &mut site))?;
    site.publish()?;
    say!("wrote {}; runs in it: {}", options.out.join(links::FRONT_PAGE).display(), archive.runs.len());
    Ok(())
}
