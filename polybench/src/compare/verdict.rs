//! What became of a row between two runs.

use super::rank_test::Shift;
use crate::results::{Key, Row, Status};
use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Broke(Status),
    /// It fails, and was absent or unavailable before.
    NewFailure(Status),
    Missing,
    Slower,
    Faster,
    Fixed,
    TooFewSamples,
    OtherSizes,
    /// No change was shown, but neither was its absence.
    Noisy,
    Same,
    Added,
    /// It had no time before, and has none now.
    StillUntimed,
}

impl Verdict {
    pub fn is_regression(self) -> bool {
        matches!(self, Self::Broke(_) | Self::Missing | Self::Slower)
    }

    pub fn is_improvement(self) -> bool {
        matches!(self, Self::Faster | Self::Fixed)
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Broke(status) => return write!(formatter, "now {status}"),
            Self::NewFailure(status) => return write!(formatter, "new, {status}"),
            Self::Missing => "missing",
            Self::Slower => "slower",
            Self::Faster => "faster",
            Self::Fixed => "fixed",
            Self::TooFewSamples => "too few samples",
            Self::OtherSizes => "other sizes",
            Self::Noisy => "noisy",
            Self::Same => "no change",
            Self::Added => "new",
            Self::StillUntimed => "still no time",
        })
    }
}

#[derive(Clone)]
pub struct Change<'a> {
    pub key: Key<'a>,
    pub old: Option<&'a Row>,
    pub new: Option<&'a Row>,
    pub is_peer: bool,
    pub verdict: Verdict,
    /// Of the logarithm of the time, net of the drift.
    pub shift: Option<Shift>,
    pub drift: Option<f64>,
    /// For a regression or an improvement: what, beside the commits, may have caused it.
    pub caveats: Vec<String>,
}

impl Change<'_> {
    /// Whether it fails a comparison. A peer that has never worked is nobody's regression.
    pub fn is_fault(&self) -> bool {
        self.verdict.is_regression() || (matches!(self.verdict, Verdict::NewFailure(_)) && !self.is_peer)
    }

    /// Whether it is an improvement that the commits can be credited with.
    pub fn is_credited(&self) -> bool {
        self.verdict.is_improvement() && self.caveats.is_empty()
    }
}
