//! Fills the templates in `polybench/dashboard`, which escape all that is not a chart.

mod figure;
mod frame;
mod kernel;
mod labels;
mod overview;
mod runs;
mod side_by_side;
mod steps;
mod verdict;

use super::grid::Grid;
use super::options::SiteOptions;
use super::status::Status;
use super::view::{FRONT_PAGE, Page, View};
use crate::generated::Generated;
use crate::history::Archive;
use crate::summary;
use anyhow::Result;
use include_dir::{Dir, include_dir};
use labels::Labels;
use minijinja::{Environment, UndefinedBehavior, Value, context};

static TEMPLATES: Dir = include_dir!("$CARGO_MANIFEST_DIR/dashboard/templates");
static ASSETS: Dir = include_dir!("$CARGO_MANIFEST_DIR/dashboard/assets");

/// The grid with the newest run comes first.
pub fn add_all<'a>(
    grids: &'a [Grid<'a>],
    archive: &'a Archive,
    options: &'a SiteOptions,
    site: &mut Generated,
) -> Result<()> {
    for file in ASSETS.files() {
        site.add(&format!("assets/{}", file.path().display()), file.contents())?;
    }
    let mut templates = templates()?;
    templates.add_global("warnings", Value::from_serialize(&archive.warnings));
    if grids.is_empty() {
        return site.add(FRONT_PAGE, templates.get_template("empty.html")?.render(context! { root => "" })?);
    }
    let histories =
        grids.iter().map(|grid| Labels::new(grid, options.repository.as_deref())).collect::<Result<Vec<_>>>()?;
    let status = Status::new(grids, &archive.unread, options.stale_age());
    templates.add_global("verdict", verdict::contents(&status, &histories));
    histories.iter().try_for_each(|labels| add_history(&templates, grids, options, labels, site))
}

fn templates() -> Result<Environment<'static>> {
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    templates.set_trim_blocks(true);
    templates.set_lstrip_blocks(true);
    templates.add_filter("times", labels::times);
    templates.add_filter("duration", summary::duration);
    for file in TEMPLATES.files() {
        templates.add_template(file.path().to_str().unwrap_or_default(), str::from_utf8(file.contents())?)?;
    }
    Ok(templates)
}

fn add_history<'a>(
    templates: &Environment,
    grids: &'a [Grid<'a>],
    options: &SiteOptions,
    labels: &Labels<'a>,
    site: &mut Generated,
) -> Result<()> {
    let grid = labels.grid;
    let mut add = |path: &str, view, page, contents: Value| {
        let template = templates.get_template(match page {
            Page::Overview => "overview.html",
            Page::Runs => "runs.html",
            Page::SideBySide => "compare.html",
            Page::Kernel(_) => "kernel.html",
        })?;
        let frame = frame::contents(grids, options, labels, view, page, path);
        site.add(path, template.render(context! { ..contents, ..frame })?)
    };
    for view in View::all_of(grid) {
        let overview = overview::contents(labels, view)?;
        if view.threads.is_none() && std::ptr::eq(grid, &grids[0]) {
            add(FRONT_PAGE, view, Page::Overview, overview.clone())?;
        }
        let pages = [
            (Page::Overview, overview),
            (Page::Runs, runs::contents(labels, view)),
            (Page::SideBySide, side_by_side::contents(grids, view)),
        ];
        pages.into_iter().try_for_each(|(page, contents)| add(&view.path(page), view, page, contents))?;
    }
    for (kernel, name) in grid.kernels.iter().enumerate() {
        let (page, panels) = (Page::Kernel(name), kernel::panels(labels, kernel)?);
        for view in View::all_of(grid) {
            add(&view.path(page), view, page, kernel::contents(labels, view, kernel, &panels)?)?;
        }
    }
    Ok(())
}
