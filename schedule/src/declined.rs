//! Why a region gets no plan.

/// A reason for keeping the original loops, in words for the report.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Declined {
    #[error("no schedule is expected to beat the original loops")]
    NothingToGain,
    #[error("a condition on data can skip work that new code would do")]
    SkipsWork,
    #[error("it is over the budget of isl operations")]
    Budget,
    #[error("its temporaries would take more memory than its arrays")]
    TooMuchStorage,
    #[error("new code could run only if {0}, which is never so")]
    GuardFails(String),
    #[error("its saved schedule keeps the original loops")]
    KeptOriginal,
    /// No code can be written for the target, for this reason.
    #[error("{0}")]
    Unsupported(String),
    /// A user's schedule describes other loops.
    #[error("{0}")]
    Stale(String),
    /// A user's schedule or fact is malformed or illegal.
    #[error("{0}")]
    Refused(String),
    #[error("internal error: {0}")]
    Bug(String),
}

impl From<polyopt_isl::Error> for Declined {
    fn from(error: polyopt_isl::Error) -> Declined {
        match error {
            polyopt_isl::Error::Failed(message) => Declined::Bug(message),
            polyopt_isl::Error::Budget | polyopt_isl::Error::Overflow => Declined::Budget,
        }
    }
}
