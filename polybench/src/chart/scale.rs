//! A logarithmic axis with round ticks.

use std::ops::Range;

/// Without this, noise of a percent would fill the chart.
const NARROWEST_RATIO: f64 = 1.3;
const MOST_TICKS: usize = 7;

/// Covers the values, with a margin.
pub fn range(values: impl Iterator<Item = f64>) -> Range<f64> {
    let logarithms = values.map(f64::ln).filter(|value| value.is_finite());
    let (low, high) =
        logarithms.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default();
    let (middle, reach) = (low.midpoint(high), 0.56 * (high - low).max(NARROWEST_RATIO.ln()));
    (middle - reach).exp()..(middle + reach).exp()
}

/// The finest round values that are few enough.
pub fn ticks(range: &Range<f64>) -> Vec<f64> {
    let decades = || range.start.log10().floor() as i32..=range.end.log10().ceil() as i32;
    let multiples = |factors: &[f64], stride: i32| -> Vec<f64> {
        let powers = decades().filter(|decade| decade % stride == 0).map(|decade| 10f64.powi(decade));
        powers.flat_map(|power| factors.iter().map(move |f| f * power)).filter(|tick| range.contains(tick)).collect()
    };
    let ladders: [&[f64]; 5] = [
        &[1.0, 1.1, 1.2, 1.4, 1.6, 1.8, 2.0, 2.2, 2.5, 2.8, 3.0, 3.5, 4.0, 4.5, 5.0, 5.5, 6.0, 7.0, 8.0, 9.0],
        &[1.0, 1.2, 1.5, 2.0, 2.5, 3.0, 4.0, 5.0, 6.0, 8.0],
        &[1.0, 1.5, 2.0, 3.0, 5.0, 7.0],
        &[1.0, 2.0, 5.0],
        &[1.0, 3.0],
    ];
    let candidates = ladders.iter().map(|factors| multiples(factors, 1));
    let mut candidates = candidates.chain((1..100).map(|stride| multiples(&[1.0], stride)));
    candidates.find(|ticks| ticks.len() <= MOST_TICKS).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round_and_few() {
        assert_eq!(ticks(&(0.9..150.0)), [1.0, 2.0, 5.0, 10.0, 20.0, 50.0, 100.0]);
        assert_eq!(ticks(&(0.9..2e7)), [1.0, 1e2, 1e4, 1e6]);
        for value in (0..500).map(|step| 1e-7 * 1.047f64.powi(step)) {
            assert!(ticks(&range([value].into_iter())).len() >= 2, "{value}");
        }
    }
}
