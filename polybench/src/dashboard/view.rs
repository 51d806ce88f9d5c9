//! Which tools a page shows, and where it lies in the site.

use super::grid::Grid;
use super::names::slug;

pub const FRONT_PAGE: &str = "index.html";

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
    pub fn whole(grid: &'a Grid<'a>) -> Self {
        Self { grid, threads: None }
    }

    pub fn all_of(grid: &'a Grid<'a>) -> impl Iterator<Item = Self> {
        let counts = grid.thread_counts.iter().copied().filter(|_| grid.thread_counts.len() > 1);
        [None].into_iter().chain(counts.map(Some)).map(move |threads| Self { grid, threads })
    }

    /// The same choice of threads in another history, if that has it.
    pub fn moved_to(self, grid: &'a Grid<'a>) -> Self {
        Self::all_of(grid).find(|view| view.threads == self.threads).unwrap_or(Self::whole(grid))
    }

    /// The places of its tools in the grid, polyopt first and the peers last. A tool that has only run on one thread
    /// is in every view.
    pub fn tools(self) -> impl Iterator<Item = usize> {
        let tools = &self.grid.tools;
        let is_serial = |name| tools.iter().all(|other| other.name != name || other.threads == 1);
        let shows =
            move |tool: &usize| self.threads.is_none_or(|n| tools[*tool].threads == n || is_serial(tools[*tool].name));
        let mut places: Vec<usize> = (0..tools.len()).filter(shows).collect();
        places.sort_by_key(|&place| (tools[place].role, tools[place].name != "polyopt"));
        places.into_iter()
    }

    /// Its tools that have a speed-up to show.
    pub fn tools_but_baseline(self) -> impl Iterator<Item = usize> {
        self.tools().filter(move |tool| *tool != self.grid.baseline)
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
