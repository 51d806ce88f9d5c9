//! Why a module could not be optimised.

/// Tells the caller's faults from polyopt's.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The module, its target or an option cannot be used.
    #[error("{0}")]
    Input(String),
    /// A fault in polyopt.
    #[error("internal error: {0}")]
    Bug(String),
}
