//! Geometric means along a history. A kernel that failed or was not chosen counts with its last ratio, so that a mean
//! moves only when a time does.

use super::grid::Grid;
use crate::statistics::geometric_mean;
use serde::Serialize;

#[derive(Clone, Copy, Serialize)]
pub struct Mean {
    pub value: f64,
    /// The kernels that count, those of them whose ratio is from an earlier run, and all kernels.
    pub counted: usize,
    pub earlier: usize,
    pub kernels: usize,
}

/// One for each run.
pub fn over_baseline(grid: &Grid, tool: usize) -> Vec<Option<Mean>> {
    along(grid, tool, |kernel, run| grid.cell(kernel, tool, run)?.speedup)
}

pub fn over_best_other(grid: &Grid, tool: usize) -> Vec<Option<Mean>> {
    along(grid, tool, |kernel, run| Some(grid.best_other(kernel, tool, run)?.1))
}

fn along(grid: &Grid, tool: usize, ratio: impl Fn(usize, usize) -> Option<f64>) -> Vec<Option<Mean>> {
    let mut last_ratios = vec![None; grid.kernels.len()];
    let mean_at = |run: usize| {
        let (mut ratios, mut earlier, mut kernels, mut is_present) = (Vec::new(), 0, 0, false);
        for (kernel, last_ratio) in last_ratios.iter_mut().enumerate() {
            let Some(source) = grid.source(kernel, run) else { continue };
            let fresh = ratio(kernel, run);
            *last_ratio = fresh.or(*last_ratio);
            ratios.extend(*last_ratio);
            earlier += usize::from(fresh.is_none() && last_ratio.is_some());
            kernels += 1;
            is_present |= grid.cell(kernel, tool, source).is_some();
        }
        Some(Mean { value: geometric_mean(&ratios).filter(|_| is_present)?, counted: ratios.len(), earlier, kernels })
    };
    (0..grid.history.runs.len()).map(mean_at).collect()
}
