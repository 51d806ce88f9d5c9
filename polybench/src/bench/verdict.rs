//! The outcome of a check that did not fail.

use crate::results::Agreement;

pub enum Verdict {
    Passed {
        agreement: Agreement,
        warning: Option<String>,
    },
    /// There was nothing to compare, for this reason.
    Unchecked(String),
}

impl Verdict {
    pub fn passed(agreement: Agreement) -> Self {
        Self::Passed { agreement, warning: None }
    }
}
