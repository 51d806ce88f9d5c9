//! What surrounds every page of a history: the tabs, the choices of view, and the footer.

use super::labels::Labels;
use crate::dashboard::grid::Grid;
use crate::dashboard::options::SiteOptions;
use crate::dashboard::view::{Page, View};
use crate::results::{self, distinct};
use minijinja::{Value, context};

pub fn contents<'a>(
    grids: &'a [Grid<'a>],
    options: &SiteOptions,
    labels: &Labels,
    view: View<'a>,
    page: Page,
    path: &str,
) -> Value {
    let (grid, history) = (view.grid, view.grid.history);
    let tab = |(name, target)| context! { name, path => view.path(target), current => target == page };
    let tabs = [("Overview", Page::Overview), ("Runs", Page::Runs), ("Side by side", Page::SideBySide)].map(tab);
    let latest = history.latest();
    context! {
        root => "../".repeat(path.matches('/').count()),
        tabs,
        choices => choices(grids, view, page),
        folder => grid.folder,
        compare_path => view.path(Page::SideBySide),
        history_name => history.name(),
        machine => latest.results.machine,
        baseline => grid.tools[grid.baseline].label(),
        runs => labels.runs,
        floor => options.floor.percent,
        age => context! {
            started => results::timestamp(latest.started),
            limit => options.stale_after,
            stale => latest.started.elapsed().is_ok_and(|age| age > options.stale_age()),
        },
    }
}

/// Each link changes one thing, and keeps the others where it can.
fn choices<'a>(grids: &'a [Grid<'a>], view: View<'a>, page: Page) -> Value {
    let here = view.grid.history;
    let link = |name: &str, target: View| {
        let path = target.path(page);
        context! { name, current => path == view.path(page), path }
    };
    let on = |machine: &'a str| grids.iter().filter(move |grid| grid.history.machine == machine);
    let mut machines = distinct(grids.iter().map(|grid| grid.history.machine));
    machines.sort_unstable();
    let machines = machines.into_iter().filter_map(|machine| {
        let grid = on(machine).find(|grid| grid.history.workload == here.workload).or(on(machine).next())?;
        Some(link(grid.history.machine_name(), view.moved_to(grid)))
    });
    let mut workloads: Vec<_> = on(here.machine).collect();
    workloads.sort_by_key(|grid| (grid.history.dataset as u8, &grid.history.workload));
    let workloads = workloads.into_iter().map(|grid| link(&grid.history.workload, view.moved_to(grid)));
    let threads =
        View::all_of(view.grid).map(|other| link(&other.threads.map_or("all".to_owned(), |n| n.to_string()), other));
    context! {
        machines => machines.collect::<Value>(),
        workloads => workloads.collect::<Value>(),
        threads => threads.collect::<Value>(),
    }
}
