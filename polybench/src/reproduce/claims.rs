//! The verdict on each of a paper's claims.

use super::figures::{Column, Figures};
use super::paper::Claim;
use super::tables::times;
use crate::chart::Pair;
use crate::summary::Table;

pub fn table(figures: &Figures) -> Option<Table> {
    let claims = &figures.protocol.paper.claims;
    let header = ["claim", "stated", "published", "measured", "kernels", "verdict"];
    let mut table = Table::new("Claims".to_owned(), header.map(str::to_owned).into_iter());
    claims.iter().for_each(|claim| table.add(cells(figures, claim).into_iter()));
    (!claims.is_empty()).then_some(table)
}

fn cells(figures: &Figures, claim: &Claim) -> [String; 6] {
    let paper = figures.protocol.paper;
    let ((column, over), kernels) = (paper.sides(claim), paper.kernels_of(claim));
    let means = figures.means(&kernels, column, over);
    let pairs: Vec<Pair> = kernels.iter().map(|kernel| figures.speedup(kernel, column, over)).collect();
    let timed = if means.pair.measured.is_some() { means.kernels } else { 0 };
    // What the paper states holds for all of its kernels, not for those that it has times for.
    let expected = claim.speedup.filter(|_| timed == kernels.len()).or(means.pair.published);

    let has_failed =
        |kernel: &&str| [column, over].iter().filter_map(|at| figures.row(kernel, *at)).any(|row| row.failed());
    let departures = departures(figures, [column, over], &pairs);
    let verdict = match (expected, means.pair.measured) {
        (_, None) if kernels.iter().any(has_failed) => "not tested (failed to run)".to_owned(),
        (_, None) => "not tested (not run)".to_owned(),
        _ if !departures.is_empty() => format!("not tested ({})", departures.join(", ")),
        (None, _) => "not tested (no published figure)".to_owned(),
        (Some(expected), Some(measured)) => verdict(expected, measured, claim.tolerance_percent).to_owned(),
    };
    let count = format!("{timed} of {}", kernels.len());
    let (published, measured) = (times(means.pair.published), times(means.pair.measured));
    [claim.text.to_string(), times(claim.speedup), published, measured, count, verdict]
}

/// The ways in which the run was another experiment than the paper's. `pairs` has each kernel's speed-ups.
fn departures(figures: &Figures, sides: [usize; 2], pairs: &[Pair]) -> Vec<&'static str> {
    let columns = sides.map(|side| &figures.columns[side]);
    let lacks_cores = |column: &&Column| column.published_threads > Some(figures.results.machine.cores as u32);
    let has_fewer_threads = columns.iter().any(|column| column.other_threads().is_some());
    let departures = [
        (figures.protocol.dataset != figures.protocol.paper.dataset, "other data set"),
        (has_fewer_threads, "fewer threads"),
        (!has_fewer_threads && columns.iter().any(lacks_cores), "fewer cores"),
        (pairs.iter().any(|pair| pair.published.is_some() && pair.measured.is_none()), "fewer kernels"),
    ];
    departures.into_iter().filter_map(|(applies, departure)| applies.then_some(departure)).collect()
}

fn verdict(expected: f64, measured: f64, tolerance_percent: f64) -> &'static str {
    let are_close = |one: f64, other: f64| (one / other).max(other / one) <= 1.0 + tolerance_percent / 100.0;
    // A ratio near one has no direction: it says that the two are on a par.
    let direction = |ratio: f64| (!are_close(ratio, 1.0)).then_some(ratio > 1.0);
    if are_close(expected, measured) {
        "reproduced"
    } else if direction(expected).is_some() && direction(expected) == direction(measured) {
        "same direction"
    } else {
        "not reproduced"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn verdicts_go_by_the_ratio_and_then_by_the_side_of_one() {
        let cases = [
            (2.0, 2.29, "reproduced"),
            (2.0, 1.75, "reproduced"),
            (2.0, 2.31, "same direction"),
            (2.0, 1.2, "same direction"),
            (0.5, 0.1, "same direction"),
            (2.0, 1.05, "not reproduced"),
            (2.0, 0.5, "not reproduced"),
            (1.01, 1.5, "not reproduced"),
            (1.1, 0.9, "not reproduced"),
        ];
        for (expected, measured, wanted) in cases {
            assert_eq!(verdict(expected, measured, 15.0), wanted, "{expected} and {measured}");
        }
    }
}
