//! The Mann-Whitney test with the Hodges-Lehmann estimate, and the Benjamini-Hochberg correction.

use std::collections::HashMap;

/// The two-sided level of the intervals, and the share of reported changes that may be chance.
pub const LEVEL: f64 = 0.05;
/// Beyond this many pairs of samples, the normal approximation is as good as counting.
const MOST_PAIRS_COUNTED: usize = 2500;
/// All pairs of samples are formed, so a longer series is thinned.
const MOST_SAMPLES: usize = 1000;

/// How far the new values lie above the old ones.
#[derive(Clone, Copy, Debug)]
pub struct Shift {
    pub estimate: f64,
    /// At 95% confidence, or else the widest that the samples give.
    pub low: f64,
    pub high: f64,
    /// Two-sided.
    pub p_value: f64,
    /// What `p_value` would be if every new value lay beyond every old one.
    pub least_p_value: f64,
}

/// Keeps the distribution of the statistic for each pair of sample counts that it has met.
#[derive(Default)]
pub struct RankTest {
    tails: HashMap<(usize, usize), Vec<f64>>,
}

impl RankTest {
    pub fn shift(&mut self, old: &[f64], new: &[f64]) -> Option<Shift> {
        let (old, new) = (thinned(old), thinned(new));
        let mut differences: Vec<f64> = new.iter().flat_map(|new| old.iter().map(move |old| new - old)).collect();
        differences.sort_unstable_by(f64::total_cmp);
        let last = differences.len().checked_sub(1)?;
        let tail = self.tails.entry((old.len(), new.len())).or_insert_with(|| lower_tail(old.len(), new.len()));

        // A tie counts half for each side, rounded against a change.
        let below = differences.partition_point(|difference| *difference < 0.0);
        let above = differences.len() - differences.partition_point(|difference| *difference <= 0.0);
        let statistic = below.min(above) + (differences.len() - below - above).div_ceil(2);
        let dropped = tail.partition_point(|chance| *chance <= LEVEL / 2.0).saturating_sub(1);
        Some(Shift {
            estimate: differences[last / 2].midpoint(differences[last.div_ceil(2)]),
            low: differences[dropped],
            high: differences[last - dropped],
            p_value: (2.0 * tail[statistic]).min(1.0),
            least_p_value: 2.0 * tail[0],
        })
    }
}

fn thinned(values: &[f64]) -> Vec<f64> {
    values.iter().copied().step_by(values.len().div_ceil(MOST_SAMPLES).max(1)).collect()
}

/// For each `u`, the chance that at most `u` of the `n × m` pairs are out of order when nothing has changed.
fn lower_tail(n: usize, m: usize) -> Vec<f64> {
    let pairs = n * m;
    if pairs > MOST_PAIRS_COUNTED {
        let deviation = (pairs as f64 * (n + m + 1) as f64 / 12.0).sqrt();
        let normal = |u: usize| libm::erfc((pairs as f64 / 2.0 - u as f64 - 0.5) / deviation / 2f64.sqrt()) / 2.0;
        return (0..=pairs).map(normal).collect();
    }
    // The numbers of orderings are the coefficients of the product of (1 - q^(m+i)) / (1 - q^i) for i up to n.
    let mut orderings = vec![0i128; pairs + 1];
    orderings[0] = 1;
    for i in 1..=n {
        (m + i..=pairs).rev().for_each(|u| orderings[u] -= orderings[u - m - i]);
        (i..=pairs).for_each(|u| orderings[u] += orderings[u - i]);
    }
    (1..=pairs).for_each(|u| orderings[u] += orderings[u - 1]);
    orderings.iter().map(|count| *count as f64 / orderings[pairs] as f64).collect()
}

/// The largest p-value that counts as significant among these.
pub fn corrected_level(mut p_values: Vec<f64>) -> f64 {
    p_values.sort_unstable_by(f64::total_cmp);
    let level = |rank: usize| LEVEL * rank as f64 / p_values.len().max(1) as f64;
    level((1..=p_values.len()).rev().find(|&rank| p_values[rank - 1] <= level(rank)).unwrap_or(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The largest statistic that is significant at 5%, two-sided.
    fn critical_value(n: usize, m: usize) -> Option<usize> {
        lower_tail(n, m).iter().rposition(|chance| *chance <= 0.025)
    }

    #[test]
    fn critical_values_are_those_of_the_tables() {
        let sizes = [(3, 3), (4, 4), (5, 5), (10, 10), (7, 15), (15, 7), (20, 20)];
        let expected = [None, Some(0), Some(2), Some(23), Some(24), Some(24), Some(127)];
        assert_eq!(sizes.map(|(n, m)| critical_value(n, m)), expected);
    }

    #[test]
    fn the_approximation_takes_over_smoothly() {
        let (counted, approximate) = (lower_tail(50, 50), lower_tail(50, 51));
        assert!((counted[1000] / approximate[1022] - 1.0).abs() < 0.03, "{} {}", counted[1000], approximate[1022]);
    }

    #[test]
    fn estimate_interval_and_p_value() {
        let shift = RankTest::default().shift(&[1.0, 2.0, 3.0, 4.0, 5.0], &[11.0, 12.0, 13.0, 14.0, 15.0]).unwrap();
        assert_eq!((shift.estimate, shift.low, shift.high, shift.p_value), (10.0, 7.0, 13.0, 2.0 / 252.0));
        assert_eq!(RankTest::default().shift(&[1.0; 9], &[1.0; 9]).unwrap().p_value, 1.0);
        assert!(RankTest::default().shift(&[], &[1.0]).is_none());
    }

    #[test]
    fn the_level_falls_with_the_number_of_comparisons_and_rises_with_the_findings() {
        assert_eq!(corrected_level(vec![0.03, 0.5, 0.6, 0.7]), 0.0125);
        assert_eq!(corrected_level(vec![0.02, 0.02, 0.6, 0.7]), 0.025);
    }
}
