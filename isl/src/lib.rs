//! The part of isl that polyopt uses, behind a safe interface.
//!
//! A [`Set`] is a set of values of named variables. Operations never fail: after an error, such as a
//! spent budget, they yield a poisoned set, and every question asked until the next [`set_budget`]
//! returns that error. So no answer ever rests on a failed step.

mod convert;
mod raw;
mod scheduler;
mod set;
mod text;

pub use raw::{set_budget, version};
pub use scheduler::{Dependence, outer_band};
pub use set::Set;
pub use text::{Reader, Relation};

/// Why isl gave no answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the budget of isl operations is spent")]
    Budget,
    #[error("a coefficient does not fit in 64 bits")]
    Overflow,
    #[error("isl failed: {0}")]
    Failed(String),
}

/// Of a question to isl.
pub type Result<T> = std::result::Result<T, Error>;
