//! The runs to choose from for a look side by side. The page's script loads the chosen two.

use crate::dashboard::grid::Grid;
use crate::dashboard::view::{Page, View};
use crate::history::Run;
use minijinja::{Value, context};

pub fn contents<'a>(grids: &'a [Grid<'a>], view: View<'a>) -> Value {
    let group = |grid: &'a Grid<'a>| {
        let runs = grid.history.runs.iter().zip(&grid.run_ids).rev();
        let runs = runs.map(|(run, id)| choice(run, id));
        context! {
            name => grid.history.name(),
            other_page => (!std::ptr::eq(grid, view.grid)).then(|| view.moved_to(grid).path(Page::SideBySide)),
            runs => runs.collect::<Value>(),
        }
    };
    let tools = view.grid.tools.iter().enumerate();
    let hidden = tools.filter(|(tool, _)| view.tools().all(|shown| shown != *tool)).map(|(_, tool)| tool.label());
    context! { histories => grids.iter().map(group).collect::<Value>(), hidden_tools => hidden.collect::<Value>() }
}

fn choice(run: &Run, id: &str) -> Value {
    let is_loaded = run.results.heavy_load().is_some();
    context! { id, date => run.date(), commit => run.results.short_commit(), file => run.file, is_loaded }
}
