//! What surrounds every page: the tabs, the choices of view, and the warnings.

use super::{Publisher, Shared, figure};
use crate::dashboard::links::{Page, View};
use crate::results::distinct;
use minijinja::{Value, context};
use std::time::Duration;

impl<'a> Publisher<'a> {
    pub(super) fn frame(&self, shared: &Shared, view: View<'a>, page: Page, path: &str) -> Value {
        let (grid, history) = (view.grid, view.grid.history);
        let tab = |(name, target)| context! { name, path => view.path(target), current => target == page };
        let tabs = [("Overview", Page::Overview), ("Runs", Page::Runs), ("Side by side", Page::SideBySide)].map(tab);
        let latest = history.latest();
        let limit = Duration::from_secs(u64::from(self.options.stale_after) * 3600);
        context! {
            root => "../".repeat(path.matches('/').count()),
            warnings => self.warnings,
            tabs,
            choices => self.choices(view, page),
            folder => grid.folder,
            compare_path => view.path(Page::SideBySide),
            machine => latest.results.machine,
            workload => history.workload,
            baseline => grid.tools[grid.baseline].label(),
            tools => shared.tools_in(view),
            runs => shared.runs,
            recent_runs => figure::RECENT_RUNS,
            age => context! {
                started => humantime::format_rfc3339_seconds(latest.started).to_string(),
                limit => self.options.stale_after,
                stale => latest.started.elapsed().is_ok_and(|age| age > limit),
            },
        }
    }

    /// Each link changes one thing, and keeps the others where it can.
    fn choices(&self, view: View<'a>, page: Page) -> Value {
        let here = view.grid.history;
        let link = |name: &str, target: View| {
            let path = target.path(page);
            context! { name, current => path == view.path(page), path }
        };
        let on = |machine: &'a str| self.grids.iter().filter(move |grid| grid.history.machine == machine);
        let mut machines = distinct(self.grids.iter().map(|grid| grid.history.machine));
        machines.sort_unstable();
        let machines = machines.into_iter().filter_map(|machine| {
            let grid = on(machine).find(|grid| grid.history.workload == here.workload).or(on(machine).next())?;
            Some(link(if machine.is_empty() { "unnamed" } else { machine }, view.moved_to(grid)))
        });
        let mut workloads: Vec<_> = on(here.machine).collect();
        workloads.sort_by_key(|grid| (grid.history.dataset as u8, &grid.history.workload));
        let workloads = workloads.into_iter().map(|grid| link(&grid.history.workload, view.moved_to(grid)));
        let threads = View::all_of(view.grid)
            .map(|other| link(&other.threads.map_or("all".to_owned(), |n| n.to_string()), other));
        context! {
            machines => machines.collect::<Value>(),
            workloads => workloads.collect::<Value>(),
            threads => threads.collect::<Value>(),
        }
    }
}
