//! Why a loop nest cannot be modelled.

use crate::llvm::ir::Location;
use crate::marks::OPT_OUT;

/// What a [`Reason::Budget`] of isl's counts.
pub const ISL_BUDGET: &str = "isl operations";

/// The obstacle, as the report words it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Reason {
    /// One of the others, in the source's own words.
    #[error("{text}")]
    Obstacle { text: String, hint: Option<&'static str> },
    #[error("the call to {0} may have side effects")]
    Call(String),
    #[error("it has a volatile or atomic access")]
    Ordered,
    #[error("the instruction `{0}` is not supported")]
    Instruction(String),
    #[error("it computes in a type other than float, double and integers of up to 64 bits")]
    Type,
    #[error("it has vector code whose scalar loop cannot be recovered")]
    Vectorized,
    #[error("a loop ends on a condition that is not affine in its counters and fixed values")]
    Bound,
    #[error("a loop has several ways out, or none")]
    Exits,
    #[error("its control flow is not a nest of loops and conditions")]
    ControlFlow,
    #[error("a pointer changes inside the nest, or depends on data")]
    Base,
    #[error("no schedule is expected to beat the original loops")]
    NothingToGain,
    #[error("its loops or subscripts depend on data, which schedule files and C output cannot express")]
    DependsOnData,
    #[error("the subscripts of `{0}` do not fit one layout of rows and columns")]
    Subscript(String),
    #[error("`{0}` is written, and has a subscript that is not affine")]
    IndirectWrite(String),
    #[error("`{0}` has a subscript that is not affine, and may overlap an array that is written")]
    IndirectOverlap(String),
    #[error("a store may change a size or a pointer that is needed to find another")]
    ChangingSize,
    #[error("a check may end the program before a size or a pointer is read")]
    CheckBeforeLoad,
    #[error("LLVM rounds a multiply-add differently where it finds constants, which new code would hide")]
    Rounding,
    #[error("LLVM may inline it into a function for a better CPU")]
    BetterCaller,
    #[error("its local arrays would take more stack together than they do in turn")]
    LocalArrays,
    #[error("a condition on data can skip whole loops, which new code would run in full")]
    SkipsLoops,
    #[error("it never repeats, or has no effect")]
    Vanished,
    #[error("the function is marked `{0}`")]
    Attribute(&'static str),
    #[error("the function's name is missing or is not UTF-8")]
    Unnamed,
    #[error("a check that throws or aborts depends on data")]
    DataCheck,
    #[error("it relies on integers that wrap around, or on subscripts that leave their rows")]
    Wraps,
    #[error("it stores nothing")]
    NoEffect,
    #[error("a loop pragma asks that it be left as it is")]
    Pragma,
    #[error("the function is annotated `{}`", OPT_OUT)]
    OptedOut,
    #[error("the function has been optimised by polyopt already")]
    AlreadyOptimized,
    #[error("the function asks for strict floating-point semantics")]
    StrictFloatingPoint,
    #[error("it is over the budget of {0}")]
    Budget(&'static str),
    /// A fault in polyopt.
    #[error("internal error: {0}")]
    Bug(String),
}

impl Reason {
    /// What the user might change.
    pub fn hint(&self) -> Option<&'static str> {
        Some(match self {
            Reason::Obstacle { hint, .. } => (*hint)?,
            Reason::Vectorized => "compile with -fno-vectorize -fno-slp-vectorize -fno-unroll-loops",
            Reason::Rounding => "compile with -ffp-contract=off",
            Reason::BetterCaller => "write the loops in the function that has the `target` attribute",
            _ => return None,
        })
    }

    pub(crate) fn at(self, location: &Option<Location>) -> Rejection {
        Rejection { reason: self, location: location.clone() }
    }
}

/// A reason, with the place in the source that gives it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rejection {
    pub reason: Reason,
    pub location: Option<Location>,
}

impl From<Reason> for Rejection {
    fn from(reason: Reason) -> Rejection {
        reason.at(&None)
    }
}

impl From<polyopt_isl::Error> for Rejection {
    fn from(error: polyopt_isl::Error) -> Rejection {
        match error {
            polyopt_isl::Error::Budget => Reason::Budget(ISL_BUDGET),
            polyopt_isl::Error::Overflow => Reason::Budget("64-bit coefficients"),
            polyopt_isl::Error::Failed(message) => Reason::Bug(message),
        }
        .into()
    }
}

impl std::fmt::Display for Rejection {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}", self.reason)?;
        self.location.iter().try_for_each(|location| write!(f, " ({location})"))
    }
}

pub(crate) type Result<T> = std::result::Result<T, Rejection>;
