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

/// All shifts are of the logarithm of the time.
pub struct Evidence {
    /// Net of the drift. Where the peers cannot be trusted alone, it is the weaker of that and the plain shift.
    pub shift: Shift,
    /// The shift that is nearest to zero, among that one and those against each single peer.
    pub smallest: Shift,
    /// Whether all of those point the same way.
    pub unanimous: bool,
    /// The peers' own shift.
    pub drift: Option<f64>,
}

/// A peer's rows in the old run and in the new one.
type Witness<'a> = (&'a Row, &'a Row);

pub fn weigh(test: &mut RankTest, old: Side, new: Side) -> Option<Evidence> {
    let witnesses = witnesses(old, new);
    let mut against = |witnesses: &[Witness]| {
        let (before, after): (Vec<&Row>, Vec<&Row>) = witnesses.iter().copied().unzip();
        test.shift(&relative_times(old.row, &before), &relative_times(new.row, &after))
    };
    let mut deciding = vec![against(&witnesses)?];
    let singles: Vec<Shift> = witnesses.chunks(1).filter_map(&mut against).collect();
    // With one peer, either of the two may have moved. So it can excuse a change, but not show one.
    let keeps_pace = |(before, after): &&Witness| {
        after.threads == new.row.threads
            && before.seconds.len() >= old.row.seconds.len()
            && after.seconds.len() >= new.row.seconds.len()
    };
    if witnesses.iter().filter(keeps_pace).count() < 2 {
        deciding.extend(against(&[]));
    }

    let p_value = deciding.iter().map(|shift| shift.p_value).fold(0.0, f64::max);
    let shift = Shift { p_value, ..nearest_to_zero(&deciding)? };
    let all = [deciding, singles].concat();
    let own_shift = |(before, after): &Witness| Some((median(&after.seconds)? / median(&before.seconds)?).ln());
    Some(Evidence {
        shift,
        smallest: nearest_to_zero(&all)?,
        unanimous: all.iter().all(|other| other.estimate * shift.estimate > 0.0),
        drift: median(&witnesses.iter().filter_map(own_shift).collect::<Vec<_>>()),
    })
}

fn nearest_to_zero(shifts: &[Shift]) -> Option<Shift> {
    shifts.iter().copied().min_by(|one, other| one.estimate.abs().total_cmp(&other.estimate.abs()))
}

fn witnesses<'a>(old: Side<'a>, new: Side<'a>) -> Vec<Witness<'a>> {
    // The CPU's speed says nothing about a device's.
    if !new.row.kernel_seconds.is_empty() {
        return Vec::new();
    }
    let unchanged_peer = |tool: &str| {
        let same_flags = ["no_fma", "cpu"].iter().all(|name| old.run.setting(name) == new.run.setting(name));
        same_flags
            && new.run.tools.get(tool).is_some_and(|record| record.peer && old.run.tools.get(tool) == Some(record))
    };
    let neighbours = new.run.results.iter().filter(|row| row.kernel == new.row.kernel && row.tool != new.row.tool);
    neighbours
        .filter(|row| row.dataset == new.row.dataset && row.threads <= new.row.threads && unchanged_peer(&row.tool))
        .filter_map(|after| Some((old.run.row(after.key())?, after)))
        .filter(|(before, after)| before.is_timed() && after.is_timed() && before.same_problem(after))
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
