//! Fills the templates in `polybench/dashboard`, which escape all that is not a chart.

mod figure;
mod frame;
mod kernel;
mod overview;
mod runs;
mod steps;

use super::SiteOptions;
use super::grid::Grid;
use super::links::{FRONT_PAGE, Page, View};
use crate::chart;
use crate::generated::Generated;
use crate::summary;
use anyhow::Result;
use include_dir::{Dir, include_dir};
use minijinja::{Environment, UndefinedBehavior, Value, context};

static TEMPLATES: Dir = include_dir!("$CARGO_MANIFEST_DIR/dashboard/templates");
static ASSETS: Dir = include_dir!("$CARGO_MANIFEST_DIR/dashboard/assets");

pub struct Publisher<'a> {
    templates: Environment<'static>,
    /// The one with the newest run comes first.
    grids: &'a [Grid<'a>],
    warnings: &'a [String],
    options: &'a SiteOptions,
}

/// What all pages of one history share.
struct Shared<'a> {
    grid: &'a Grid<'a>,
    repository: Option<&'a str>,
    /// For each run.
    dates: Vec<String>,
    runs: Vec<Value>,
    /// For each tool, its label and marker.
    tools: Vec<Value>,
}

impl<'a> Shared<'a> {
    fn new(grid: &'a Grid<'a>, repository: Option<&'a str>) -> Result<Self> {
        let dates: Vec<String> = grid.history.runs.iter().map(|run| run.date()).collect();
        let run = |(at, id): (usize, &String)| {
            context! { id, date => dates[at], commit => grid.history.runs[at].results.short_commit() }
        };
        let tool = |at: usize| {
            Ok(context! { label => grid.tools[at].label(), swatch => Value::from_safe_string(chart::swatch(at)?) })
        };
        let runs = grid.run_ids.iter().enumerate().map(run).collect();
        Ok(Self { grid, repository, dates, runs, tools: (0..grid.tools.len()).map(tool).collect::<Result<_>>()? })
    }

    fn tools_in(&self, view: View) -> Vec<Value> {
        view.tools().map(|tool| self.tools[tool].clone()).collect()
    }
}

fn times(ratio: f64) -> String {
    summary::figure(ratio) + "×"
}

impl<'a> Publisher<'a> {
    pub fn new(grids: &'a [Grid<'a>], warnings: &'a [String], options: &'a SiteOptions) -> Result<Self> {
        let mut templates = Environment::new();
        templates.set_undefined_behavior(UndefinedBehavior::SemiStrict);
        templates.set_trim_blocks(true);
        templates.set_lstrip_blocks(true);
        templates.add_filter("times", times);
        templates.add_filter("duration", summary::duration);
        for file in TEMPLATES.files() {
            templates.add_template(file.path().to_str().unwrap_or_default(), str::from_utf8(file.contents())?)?;
        }
        Ok(Self { templates, grids, warnings, options })
    }

    pub fn add_pages(&self, site: &mut Generated) -> Result<()> {
        for file in ASSETS.files() {
            site.add(&format!("assets/{}", file.path().display()), file.contents())?;
        }
        if self.grids.is_empty() {
            let page = self.templates.get_template("empty.html")?;
            return site.add(FRONT_PAGE, page.render(context! { root => "", warnings => self.warnings })?);
        }
        let all_runs = runs::of_all_histories(self.grids);
        self.grids.iter().try_for_each(|grid| self.add_history(grid, &all_runs, site))
    }

    fn add_history(&self, grid: &'a Grid<'a>, all_runs: &Value, site: &mut Generated) -> Result<()> {
        let shared = Shared::new(grid, self.options.repository.as_deref())?;
        let mut add = |path: &str, view, page, contents: Value| {
            let template = self.templates.get_template(match page {
                Page::Overview => "overview.html",
                Page::Runs => "runs.html",
                Page::SideBySide => "compare.html",
                Page::Kernel(_) => "kernel.html",
            })?;
            site.add(path, template.render(context! { ..contents, ..self.frame(&shared, view, page, path) })?)
        };
        for view in View::all_of(grid) {
            let overview = overview::contents(&shared, view)?;
            if view.threads.is_none() && std::ptr::eq(grid, &self.grids[0]) {
                add(FRONT_PAGE, view, Page::Overview, overview.clone())?;
            }
            let side_by_side = context! { floor => self.options.floor.percent, ..runs::side_by_side(view, all_runs) };
            let pages = [
                (Page::Overview, overview),
                (Page::Runs, runs::contents(&shared, view)),
                (Page::SideBySide, side_by_side),
            ];
            pages.into_iter().try_for_each(|(page, contents)| add(&view.path(page), view, page, contents))?;
        }
        for (kernel, name) in grid.kernels.iter().enumerate() {
            let (page, panels) = (Page::Kernel(name), kernel::panels(&shared, kernel)?);
            for view in View::all_of(grid) {
                add(&view.path(page), view, page, kernel::contents(&shared, view, kernel, &panels)?)?;
            }
        }
        Ok(())
    }
}
