//! Compares what two programs printed, word by word, where that is not a dump.

use super::compare::Tolerance;
use regex::Regex;
use std::fmt;
use std::sync::LazyLock;

/// A number with a fraction or an exponent is a word even if a unit follows it.
static WORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"-?[0-9]+(\.[0-9]+([eE][-+]?[0-9]+)?|[eE][-+][0-9]+)|-?\w+|\S").expect("the pattern is valid")
});

#[derive(Clone, Copy)]
pub struct Word<'a> {
    pub text: &'a str,
    pub place: Place,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Place {
    stream: &'static str,
    line: usize,
    number: usize,
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "word {} in line {} of {}", self.number, self.line, self.stream)
    }
}

pub fn words<'a>(stream: &'static str, text: &'a str) -> impl Iterator<Item = Word<'a>> {
    text.lines().zip(1..).flat_map(move |(text, line)| {
        let word = move |(found, number): (regex::Match<'a>, _)| Word {
            text: found.as_str(),
            place: Place { stream, line, number },
        };
        WORD.find_iter(text).zip(1..).map(word)
    })
}

impl Word<'_> {
    pub fn has_digit(&self) -> bool {
        self.text.contains(|c: char| c.is_ascii_digit())
    }

    /// C libraries print a NaN's sign.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let is_nan = |word: &Self| word.text.trim_start_matches('-').eq_ignore_ascii_case("nan");
        self.text == other.text || (is_nan(self) && is_nan(other))
    }

    /// Its value and one step of its last digit, if it is a number with a fraction or an exponent.
    fn real(&self) -> Option<(f64, f64)> {
        let (digits, exponent) = self.text.split_once(['e', 'E']).unwrap_or((self.text, "0"));
        let decimals = digits.split_once('.').map(|(_, decimals)| decimals.len() as f64);
        let decimals = decimals.or(exponent.starts_with(['-', '+']).then_some(0.0))?;
        Some((self.text.parse().ok()?, 10f64.powf(exponent.parse::<f64>().ok()? - decimals)))
    }

    /// How far `actual` is from this number, if rounding explains that. Integers, such as counts, must be the same.
    pub fn rounding_to(&self, actual: &Self, absolute: f64, relative: f64) -> Option<f64> {
        let step = [self, actual].iter().filter_map(|word| Some(word.real()?.1)).reduce(f64::min)?;
        let (expected, actual) = (self.text.parse().ok()?, actual.text.parse().ok()?);
        let tolerance = Tolerance::Within { absolute: absolute + step, relative };
        tolerance.accepts(expected, actual).then_some((expected - actual).abs())
    }
}

/// The median magnitude of the real numbers, which one huge checksum does not move as it would their mean.
pub fn scale(words: &[Word]) -> f64 {
    let mut magnitudes: Vec<f64> = words.iter().filter_map(|word| Some(word.real()?.0.abs())).collect();
    magnitudes.sort_by(f64::total_cmp);
    magnitudes.get(magnitudes.len().saturating_sub(1) / 2).copied().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_cut_from_their_units_and_hashes_stay_whole() {
        let found: Vec<&str> = words("stdout", "t=0.25s, x[3]: -1e-05\r\n12e4f0").map(|word| word.text).collect();
        assert_eq!(found, ["t", "=", "0.25", "s", ",", "x", "[", "3", "]", ":", "-1e-05", "12e4f0"]);
    }

    #[test]
    fn rounding_explains_one_step_of_the_last_digit_of_a_real_number() {
        let explains = |text| {
            let pair: Vec<Word> = words("stdout", text).collect();
            pair[0].rounding_to(&pair[1], 0.0, 1e-10).is_some()
        };
        for pair in ["1.00 1.01", "3 2.99999", "1.5e+03 1.6e+03", "-0.00 0.00", "1.000000000000 1.000000000050"] {
            assert!(explains(pair), "{pair}");
        }
        for pair in ["1.00 1.02", "3 4", "0.5 0.51234", "1.5e-03 1.7e-03", "1.0 nan", "12e4 13e4", "done failed"] {
            assert!(!explains(pair), "{pair}");
        }
    }
}
