//! Where each page lies in the site. Addresses depend on names alone, so links outlast a rebuild.

use super::grid::Grid;
use crate::history::History;

pub const FRONT_PAGE: &str = "index.html";
const LONGEST_SLUG: usize = 48;

#[derive(Clone, Copy, PartialEq)]
pub enum Page<'a> {
    Overview,
    Runs,
    SideBySide,
    Kernel(&'a str),
}

/// A history, with all its tools or with those for one number of threads.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub grid: &'a Grid<'a>,
    pub threads: Option<u32>,
}

impl<'a> View<'a> {
    pub fn all_of(grid: &'a Grid<'a>) -> impl Iterator<Item = Self> {
        let counts = grid.thread_counts.iter().copied().filter(|_| grid.thread_counts.len() > 1);
        [None].into_iter().chain(counts.map(Some)).map(move |threads| Self { grid, threads })
    }

    /// The same choice of threads in another history, if that has it.
    pub fn moved_to(self, grid: &'a Grid<'a>) -> Self {
        Self::all_of(grid).find(|view| view.threads == self.threads).unwrap_or(Self { grid, threads: None })
    }

    /// The places of its tools in the grid. A tool that has only run on one thread is in every view.
    pub fn tools(self) -> impl Iterator<Item = usize> {
        let tools = &self.grid.tools;
        let is_serial = |name| tools.iter().all(|other| other.name != name || other.threads == 1);
        let shows =
            move |tool: &usize| self.threads.is_none_or(|n| tools[*tool].threads == n || is_serial(tools[*tool].name));
        (0..tools.len()).filter(shows)
    }

    /// From the site's root. A kernel that this history lacks leads to its overview.
    pub fn path(self, page: Page) -> String {
        let threads = self.threads.map_or("all".to_owned(), |count| format!("threads-{count}"));
        let file = match page {
            Page::Kernel(name) if self.grid.kernels.contains(&name) => format!("kernels/{}.html", slug(name)),
            Page::Overview | Page::Kernel(_) => FRONT_PAGE.to_owned(),
            Page::Runs => "runs.html".to_owned(),
            Page::SideBySide => "compare.html".to_owned(),
        };
        format!("{}/{threads}/{file}", self.grid.folder)
    }
}

pub fn folder(history: &History) -> String {
    format!("{}/{}", slug(history.machine), slug(&history.workload))
}

pub fn run_id(history: &History, run: usize) -> String {
    let run = history.runs[run];
    let id = slug(run.file.strip_suffix(".json").unwrap_or(&run.file));
    if run.results.datasets().len() > 1 { format!("{id}.{}", history.dataset.name()) } else { id }
}

/// A name that is safe in a path and in an address. If it had to be changed, a checksum keeps it apart from others.
fn slug(name: &str) -> String {
    let words: Vec<&str> = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let plain: String = words.join("-").chars().take(LONGEST_SLUG).collect();
    if plain == name && !name.is_empty() {
        return plain;
    }
    format!("{}_{:08x}", plain.to_lowercase(), crc32fast::hash(name.as_bytes()))
}
