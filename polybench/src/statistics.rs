//! Medians, their intervals, and geometric means.

use serde::{Deserialize, Serialize};

const WANTED_CONFIDENCE: f64 = 0.95;
/// The deviation at which PolyBench's own script warns.
pub const NOISY_ABOVE: f64 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Median {
    pub seconds: f64,
    pub low: f64,
    pub high: f64,
    /// The chance that `low..=high` holds the true median. Fewer than six samples cannot reach 0.95.
    pub confidence: f64,
}

impl Median {
    /// The interval comes from order statistics, so it assumes nothing about the distribution.
    pub fn of(samples: &[f64]) -> Option<Self> {
        let mut sorted = samples.to_vec();
        sorted.sort_by(f64::total_cmp);
        let last = sorted.len().checked_sub(1)?;
        let mut narrowing = confidences(sorted.len()).enumerate();
        let widest = narrowing.next()?;
        let enough = narrowing.take_while(|(_, confidence)| *confidence >= WANTED_CONFIDENCE);
        let (dropped, confidence) = enough.last().unwrap_or(widest);
        let seconds = sorted[last / 2].midpoint(sorted[last.div_ceil(2)]);
        Some(Self { seconds, low: sorted[dropped], high: sorted[last - dropped], confidence })
    }

    pub fn is_noisy(&self) -> bool {
        (self.high - self.low) / 2.0 > NOISY_ABOVE * self.seconds
    }
}

/// The confidence of the interval that drops 0, 1, 2, .. samples at each end: one minus two binomial tails.
fn confidences(count: usize) -> impl Iterator<Item = f64> {
    // In logarithms, since 2^-count underflows for a long run.
    let mut log_term = -(count as f64) * std::f64::consts::LN_2;
    let mut tail = 0.0;
    (0..count.div_ceil(2)).map(move |dropped| {
        tail += log_term.exp();
        log_term += ((count - dropped) as f64 / (dropped + 1) as f64).ln();
        1.0 - 2.0 * tail
    })
}

pub fn median(values: &[f64]) -> Option<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let last = sorted.len().checked_sub(1)?;
    Some(sorted[last / 2].midpoint(sorted[last.div_ceil(2)]))
}

pub fn geometric_mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp())
}

/// How a paper makes one time of a row's samples.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Statistic {
    Median,
    Mean,
    Minimum,
    /// Without the fastest and the slowest, as PolyBench's own script has it.
    TrimmedMean,
}

impl Statistic {
    pub fn of(self, samples: &[f64]) -> Option<f64> {
        let mean = |values: &[f64]| (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64);
        let mut sorted = samples.to_vec();
        sorted.sort_by(f64::total_cmp);
        match (self, &sorted[..]) {
            (Self::Median, _) => median(samples),
            (Self::Minimum, _) => sorted.first().copied(),
            (Self::TrimmedMean, [_, inner @ .., _]) if !inner.is_empty() => mean(inner),
            (Self::Mean | Self::TrimmedMean, _) => mean(samples),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Median => "median",
            Self::Mean => "mean",
            Self::Minimum => "minimum",
            Self::TrimmedMean => "trimmed mean",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(count: u32, expected: (f64, f64, f64, f64)) {
        let samples: Vec<f64> = (1..=count).rev().map(f64::from).collect();
        let median = Median::of(&samples).unwrap();
        assert_eq!((median.seconds, median.low, median.high, (median.confidence * 1e3).round() / 1e3), expected);
    }

    #[test]
    fn intervals_are_those_of_the_sign_test() {
        check(1, (1.0, 1.0, 1.0, 0.0));
        check(2, (1.5, 1.0, 2.0, 0.5));
        check(6, (3.5, 1.0, 6.0, 0.969));
        check(10, (5.5, 2.0, 9.0, 0.979));
        check(15, (8.0, 4.0, 12.0, 0.965));
        check(100, (50.5, 40.0, 61.0, 0.965));
        check(2000, (1000.5, 956.0, 1045.0, 0.953));
        assert_eq!(Median::of(&[]), None);
    }

    #[test]
    fn each_statistic_makes_its_own_time() {
        let statistics = [Statistic::Median, Statistic::Mean, Statistic::Minimum, Statistic::TrimmedMean];
        assert_eq!(statistics.map(|one| one.of(&[7.0, 1.0, 87.0, 2.0, 3.0]).unwrap()), [3.0, 20.0, 1.0, 4.0]);
        assert_eq!(Statistic::TrimmedMean.of(&[1.0, 2.0]), Some(1.5));
    }

    #[test]
    fn geometric_mean_of_ratios() {
        assert!((geometric_mean(&[2.0, 8.0]).unwrap() - 4.0).abs() < 1e-12);
        assert_eq!(geometric_mean(&[]), None);
    }
}
