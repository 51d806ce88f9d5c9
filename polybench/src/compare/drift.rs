//! Tells a row's own change from the machine's, by the peers that ran in turns with it and did not change.

use super::rank_test::{RankTest, Shift};
use crate::results::{Results, Row};
use crate::statistics::median;

/// One row, and the run that it is from.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub run: &'a Results,
    pub row: &'a Row,
}

/// Drift does not hit all programs alike. This share of it may be left after the peers' has been taken out.
const UNEVEN_SHARE: f64 = 0.5;

/// All shifts are of the logarithm of the time.
pub struct Evidence {
    /// Net of the drift; or the plain shift, where that must agree and is the weaker.
    pub shift: Shift,
    /// The shift that is nearest to zero, among that one and those against each peer alone.
    pub smallest: Shift,
    /// The size of `shift` on the most cautious reading. It may be negative.
    pub confirmed: f64,
    /// The peers' own shift.
    pub drift: Option<f64>,
    /// How large a change uneven drift could have hidden.
    pub hidden: f64,
}

/// A row that shows the drift, in the old run and in the new one.
type Control<'a> = (&'a Row, &'a Row);

pub fn evidence(test: &mut RankTest, old: Side, new: Side) -> Option<Evidence> {
    let (controls, own) = (controls(old, new), [(old.row, new.row)]);
    let mut shift_against = |controls: &[Control]| {
        let (before, after): (Vec<&Row>, Vec<&Row>) = controls.iter().copied().unzip();
        test.shift(&relative_times(old.row, &before), &relative_times(new.row, &after))
    };
    let drift = drift_by(median, &controls);
    let size_of_drift = drift.map_or(0.0, f64::abs);
    let (mut readings, mut margin) = (vec![shift_against(&controls)?], 0.0);
    if !has_two_full_controls(old, new, &controls) {
        // Either side may have moved, so the controls can excuse a change, but not show one.
        readings.push(shift_against(&[])?);
        margin = size_of_drift;
    }
    let p_value = readings.iter().map(|reading| reading.p_value).fold(0.0, f64::max);
    let shift = Shift { p_value, ..nearest_to_zero(&readings)? };

    let sign = shift.estimate.signum();
    readings.extend(controls.chunks(1).filter_map(shift_against));
    let against_each = readings.iter().map(|reading| sign * reading.estimate).fold(f64::INFINITY, f64::min) - margin;
    // Other programs only slow a machine down, so two runs are most alike at their best.
    let drift_at_best = sign * drift_by(second_fastest, &controls).unwrap_or_default();
    let at_best = sign * drift_by(second_fastest, &own)? - drift_at_best - UNEVEN_SHARE * drift_at_best.max(0.0);
    Some(Evidence {
        shift,
        smallest: nearest_to_zero(&readings)?,
        confirmed: against_each.min(at_best),
        drift,
        hidden: UNEVEN_SHARE * size_of_drift.min(drift_by(median, &own)?.abs()),
    })
}

/// The unchanged peers. If the only one moves together with the tools under test, it is the machine that moved.
fn controls<'a>(old: Side<'a>, new: Side<'a>) -> Vec<Control<'a>> {
    let is_peer = |row: &Row| is_unchanged_peer(&row.tool, old.run, new.run);
    let (peers, others): (Vec<Control>, _) = neighbours(old, new).into_iter().partition(|(_, after)| is_peer(after));
    if peers.is_empty() && is_peer(new.row) { others } else { peers }
}

/// Whether two peers with as many threads ran in all of the row's turns. A peer's own row never counts as having them:
/// if it moves with the machine, only further, it is most likely the one that drift hits hardest.
fn has_two_full_controls(old: Side, new: Side, controls: &[Control]) -> bool {
    let is_full = |(before, after): &&Control| {
        after.threads == new.row.threads
            && before.seconds.len() >= old.row.seconds.len()
            && after.seconds.len() >= new.row.seconds.len()
    };
    !is_unchanged_peer(&new.row.tool, old.run, new.run) && controls.iter().filter(is_full).count() >= 2
}

/// The median of the rows' shifts in one statistic.
fn drift_by(statistic: fn(&[f64]) -> Option<f64>, rows: &[Control]) -> Option<f64> {
    let shift = |(before, after): &Control| Some((statistic(&after.seconds)? / statistic(&before.seconds)?).ln());
    median(&rows.iter().filter_map(shift).collect::<Vec<_>>())
}

/// The very fastest may have had a moment of quiet that the other tools missed.
fn second_fastest(samples: &[f64]) -> Option<f64> {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted.into_iter().take(2).next_back()
}

fn nearest_to_zero(shifts: &[Shift]) -> Option<Shift> {
    shifts.iter().copied().min_by(|one, other| one.estimate.abs().total_cmp(&other.estimate.abs()))
}

fn is_unchanged_peer(tool: &str, old: &Results, new: &Results) -> bool {
    let same_flags = ["no_fma", "cpu"].iter().all(|name| old.setting(name) == new.setting(name));
    same_flags && new.tools.get(tool).is_some_and(|record| record.peer && old.tools.get(tool) == Some(record))
}

/// The other tools' rows for the same kernel that have no more threads, and a time on the CPU in both runs.
fn neighbours<'a>(old: Side<'a>, new: Side<'a>) -> Vec<Control<'a>> {
    // The CPU's speed says nothing about a device's.
    let on_cpu = |row: &Row| row.is_timed() && row.kernel_seconds.is_empty();
    let others = new.run.results.iter().filter(|row| row.kernel == new.row.kernel && row.tool != new.row.tool);
    others
        .filter(|row| on_cpu(new.row) && row.dataset == new.row.dataset && row.threads <= new.row.threads)
        .filter_map(|after| Some((old.run.row(after.key())?, after)))
        .filter(|(before, after)| on_cpu(before) && on_cpu(after) && before.same_problem(after))
        .collect()
}

/// The logarithm of each sample over the peers' samples of the same turn. A peer that stopped early gives its median.
fn relative_times(row: &Row, peers: &[&Row]) -> Vec<f64> {
    let relative = |(turn, seconds): (usize, &f64)| {
        let at_turn = peers.iter().filter_map(|peer| peer.seconds.get(turn).copied().or_else(|| median(&peer.seconds)));
        seconds.ln() - median(&at_turn.map(f64::ln).collect::<Vec<_>>()).unwrap_or_default()
    };
    row.seconds.iter().enumerate().map(relative).collect()
}
