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
    /// Net of the drift. Where the peers cannot be trusted alone, it is the weaker of that and the plain shift.
    pub shift: Shift,
    /// The shift that is nearest to zero, among that one and those against each single peer.
    pub smallest: Shift,
    /// How much of `shift` every way of looking at it confirms. It may be negative.
    pub confirmed: f64,
    /// The peers' own shift.
    pub drift: Option<f64>,
    /// How large a change uneven drift could have hidden.
    pub hidden: f64,
}

/// A peer's rows in the old run and in the new one.
type Witness<'a> = (&'a Row, &'a Row);

pub fn weigh(test: &mut RankTest, old: Side, new: Side) -> Option<Evidence> {
    let is_peer = |row: &Row| is_unchanged_peer(&row.tool, old.run, new.run);
    let (peers, others): (Vec<Witness>, _) = neighbours(old, new).into_iter().partition(|(_, after)| is_peer(after));
    // If the only peer moves together with the tools under test, it is the machine that moved.
    let witnesses = if peers.is_empty() && is_peer(new.row) { &others } else { &peers };
    let mut against = |witnesses: &[Witness]| {
        let (before, after): (Vec<&Row>, Vec<&Row>) = witnesses.iter().copied().unzip();
        test.shift(&relative_times(old.row, &before), &relative_times(new.row, &after))
    };
    let mut deciding = vec![against(witnesses)?];
    let singles: Vec<Shift> = witnesses.chunks(1).filter_map(&mut against).collect();
    // With one peer, either of the two may have moved. So it can excuse a change, but not show one.
    let keeps_pace = |(before, after): &&Witness| {
        after.threads == new.row.threads
            && before.seconds.len() >= old.row.seconds.len()
            && after.seconds.len() >= new.row.seconds.len()
    };
    let corroborated = peers.iter().filter(keeps_pace).count() >= 2;
    if !corroborated {
        deciding.extend(against(&[]));
    }

    let p_value = deciding.iter().map(|shift| shift.p_value).fold(0.0, f64::max);
    let shift = Shift { p_value, ..nearest_to_zero(&deciding)? };
    let all = [deciding, singles].concat();
    let sign = shift.estimate.signum();
    let drift = drift_by(median, witnesses);
    let size_of_drift = drift.map_or(0.0, f64::abs);
    // Several peers show how unevenly drift hits, and a single one does not. An unchanged peer that moves with the
    // machine, only further, is most likely the one that it hits hardest.
    let margin = if !corroborated || is_peer(new.row) { size_of_drift } else { 0.0 };
    let typical = all.iter().map(|other| sign * other.estimate).fold(f64::INFINITY, f64::min) - margin;
    // Neighbours only slow a machine down, so two runs are most alike at their best.
    let own = [(old.row, new.row)];
    let drift_at_best = sign * drift_by(second_fastest, witnesses).unwrap_or_default();
    let at_best = sign * drift_by(second_fastest, &own)? - drift_at_best - UNEVEN_SHARE * drift_at_best.max(0.0);
    Some(Evidence {
        shift,
        smallest: nearest_to_zero(&all)?,
        confirmed: typical.min(at_best),
        drift,
        hidden: UNEVEN_SHARE * size_of_drift.min(drift_by(median, &own)?.abs()),
    })
}

/// The median of the rows' shifts in one statistic.
fn drift_by(statistic: fn(&[f64]) -> Option<f64>, rows: &[Witness]) -> Option<f64> {
    let shift = |(before, after): &Witness| Some((statistic(&after.seconds)? / statistic(&before.seconds)?).ln());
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
fn neighbours<'a>(old: Side<'a>, new: Side<'a>) -> Vec<Witness<'a>> {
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
