//! A kernel's results as named arrays, and how two sets of them differ.

use ndarray::{ArrayD, Dimension};

/// Every element type of the kernels converts to `f64` exactly.
#[derive(Debug)]
pub struct Array {
    pub name: String,
    pub values: ArrayD<f64>,
}

impl Array {
    /// The mean magnitude of the finite values.
    pub fn scale(&self) -> f64 {
        let sum: f64 = self.values.iter().filter(|value| value.is_finite()).map(|value| value.abs()).sum();
        sum / self.values.len().max(1) as f64
    }

    fn namesake<'a>(&self, others: &'a [Array]) -> Option<&'a Array> {
        others.iter().find(|other| other.name == self.name)
    }
}

/// Under either, any NaN equals any NaN.
#[derive(Clone, Copy)]
pub enum Tolerance {
    SameBits,
    Within { absolute: f64, relative: f64 },
}

impl Tolerance {
    pub fn accepts(self, expected: f64, actual: f64) -> bool {
        let Self::Within { absolute, relative } = self else {
            return expected.to_bits() == actual.to_bits() || (expected.is_nan() && actual.is_nan());
        };
        let distance = distance(expected, actual);
        let allowed = if expected.is_finite() { absolute + relative * expected.abs() } else { absolute };
        // In binary, 1.01 - 1.00 is a little more than 0.01.
        let decimal_slack = if allowed > 0.0 { 2.0 * f64::EPSILON * expected.abs().max(allowed) } else { 0.0 };
        distance <= allowed || (distance.is_finite() && distance <= allowed + decimal_slack)
    }
}

fn distance(expected: f64, actual: f64) -> f64 {
    if expected == actual || (expected.is_nan() && actual.is_nan()) {
        0.0
    } else if expected.is_nan() || actual.is_nan() {
        f64::INFINITY
    } else {
        (expected - actual).abs()
    }
}

/// How far the array of the same name among `others` is from this one, at most.
pub fn largest_difference(array: &Array, others: &[Array]) -> f64 {
    let pairs = array.namesake(others).into_iter().flat_map(|other| array.values.iter().zip(&other.values));
    pairs.map(|(&expected, &actual)| distance(expected, actual)).fold(0.0, f64::max)
}

/// One sentence for each array that differs, is missing or is extra.
pub fn differences(expected: &[Array], actual: &[Array], tolerance: impl Fn(&Array) -> Tolerance) -> Vec<String> {
    let compared = expected.iter().filter_map(|array| match array.namesake(actual) {
        Some(other) => difference(array, other, tolerance(array)),
        None => Some(format!("{}: the array is missing", array.name)),
    });
    let extra = actual.iter().filter(|array| array.namesake(expected).is_none());
    compared.chain(extra.map(|array| format!("{}: the array was not expected", array.name))).collect()
}

fn difference(expected: &Array, actual: &Array, tolerance: Tolerance) -> Option<String> {
    let (name, count) = (&expected.name, expected.values.len());
    if count != actual.values.len() {
        return Some(format!("{name}: expected {count} values, found {}", actual.values.len()));
    }
    let pairs = expected.values.iter().zip(&actual.values).enumerate();
    let mut wrong = pairs.filter(|(_, (expected, actual))| !tolerance.accepts(**expected, **actual));
    let (position, (wanted, found)) = wrong.next()?;
    let index = ndarray::indices(expected.values.shape()).into_iter().nth(position)?;
    let index: String = index.slice().iter().map(|along| format!("[{along}]")).collect();
    Some(format!("{name}{index}: expected {wanted:?}, found {found:?}; {} of {count} values differ", 1 + wrong.count()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::array;

    #[test]
    fn a_difference_names_the_first_index_both_values_and_the_count() {
        let expected = [Array { name: "C".into(), values: array![[1.0, 2.0], [3.0, 4.0]].into_dyn() }];
        let actual = [Array { name: "C".into(), values: array![[1.0, 2.0], [3.5, f64::NAN]].into_dyn() }];
        let found = differences(&expected, &actual, |_| Tolerance::SameBits);
        assert_eq!(found, ["C[1][0]: expected 3.0, found 3.5; 2 of 4 values differ"]);
    }

    #[test]
    fn tolerances_at_their_edges() {
        let within = |absolute, relative| Tolerance::Within { absolute, relative };
        assert!(!Tolerance::SameBits.accepts(0.0, -0.0));
        assert!(Tolerance::SameBits.accepts(f64::NAN, -f64::NAN));
        assert!(within(0.0, 0.0).accepts(0.0, -0.0));
        assert!(within(0.0, 0.0).accepts(f64::INFINITY, f64::INFINITY));
        assert!(within(0.01, 0.0).accepts(1.00, 1.01));
        assert!(within(0.01, 0.0).accepts(123456.78, 123456.79));
        assert!(!within(0.01, 0.0).accepts(1.00, 1.02));
        assert!(within(0.0, 0.1).accepts(100.0, 109.0));
        assert!(!within(1e9, 1.0).accepts(1.0, f64::NAN));
        assert!(!within(1e9, 1.0).accepts(f64::INFINITY, 1.0));
    }
}
